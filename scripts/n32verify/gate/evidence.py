"""Recorded verdicts, and the rules for weighing one engine's verdict against another's.

The rules say how strong a guarantee is, when an engine has missed an attack, and when one engine makes up
for another that cannot decide a cell. `verify`, `threats` and `mutate` all use them.
"""

import math
from collections import Counter
from collections.abc import Iterable
from typing import TypeAlias

from n32verify.checker.replay import Attack
from n32verify.checker.trace import Trace
from n32verify.engines.declaration import DiffieHellman
from n32verify.engines.registry import ENGINES
from n32verify.protocol.frozen import frozen
from n32verify.runner.results import HOLDING, SETTLING, Result, Verdict


@frozen(kw_only=True)
class Evidence:
    """What `expected/` keeps of a result."""

    engine: str
    verdict: Verdict
    version: str
    model_hash: str
    bound: int | None = None
    trace: Trace | None = None
    assumptions: tuple[str, ...] | None = None
    """Those of a native model, with the prover's warnings. None if they were not recorded."""

    @classmethod
    def of(cls, opinion: "Opinion") -> "Evidence":
        return cls(
            engine=opinion.engine,
            verdict=opinion.verdict,
            version=opinion.version,
            model_hash=opinion.model_hash,
            bound=opinion.bound,
            trace=opinion.trace,
            assumptions=opinion.assumptions,
        )

    def is_superseded_by(self, today: "Opinion") -> bool:
        """Whether its engine has run again, and got at least as far."""
        covered = math.inf if self.verdict is Verdict.PROVED else self.bound or 0
        return today.engine == self.engine and not (
            today.verdict is Verdict.BOUNDED and (today.bound or 0) < covered
        )


Opinion: TypeAlias = Result | Evidence
"""One engine's verdict on one property, from this run or from a record."""


def strength(verdict: Verdict, bound: int | None) -> float:
    """How many instances per role the guarantee covers. A guarantee is lost when this falls."""
    return math.inf if verdict is Verdict.PROVED else (bound or 1) if verdict is Verdict.BOUNDED else 0


def strength_text(instances: float) -> str:
    return "proved" if instances == math.inf else f"bounded (bound {instances})"


def why_out_of_reach(opinion: Opinion, attack: Attack) -> str:
    """Why the engine could not have found the attack. Empty if it should have."""
    if attack.needs_group_algebra and _may_lack_algebra(opinion):
        return "needs products or inverses of exponents"
    if opinion.verdict is Verdict.BOUNDED and opinion.bound is not None:
        counts = Counter(instance.role.name for instance in attack.execution.instances.values())
        role, needed = counts.most_common(1)[0]
        if needed > opinion.bound:
            return f"needs {needed} instances of `{role}`, and the bound is {opinion.bound}"
    return ""


def misses(opinion: Opinion, attack: Attack | None) -> bool:
    """Whether it holds despite an attack within its reach. An attack with no trace, None, always is."""
    return opinion.verdict in HOLDING and not (attack and why_out_of_reach(opinion, attack))


@frozen
class Abstention:
    """An engine leaves a cell to the others: it lacks a theory, has given up, or is waived."""

    deciders: frozenset[str]
    verdicts: tuple[Verdict, ...]
    """One of the deciders must have given one of these."""
    needs_algebra: bool

    @classmethod
    def of(cls, result: Result, *, has_powers: bool) -> "Abstention":
        """Nothing covers an `error`. A bounded search covers a lack of theory, but not giving up."""
        others = frozenset(ENGINES) - {result.engine}
        if result.gave_up:
            return cls(others, SETTLING, needs_algebra=has_powers)
        return cls(others, result.excused_by, needs_algebra=True)

    @classmethod
    def by_waiver(cls, waived: Iterable[str]) -> "Abstention":
        """A bounded search cannot stand in for a prover."""
        return cls(frozenset(ENGINES).difference(waived), SETTLING, needs_algebra=False)

    def is_covered_by(self, opinions: Iterable[Opinion]) -> bool:
        """The caller passes only those that count: it knows which are current, and which traces replay."""
        return any(
            each.engine in self.deciders
            and each.verdict in self.verdicts
            and (each.verdict is not Verdict.ATTACK or each.trace is not None)
            and not (self.needs_algebra and _may_lack_algebra(each))
            for each in opinions
        )


def standing(live: Iterable[Opinion], recorded: Iterable[Opinion]) -> list[Opinion]:
    """Without the records of engines that now say `unknown`, or two such would cover each other."""
    today = list(live)
    silent = {each.engine for each in today if each.verdict is Verdict.UNKNOWN}
    return [*today, *(each for each in recorded if each.engine not in silent)]


def _may_lack_algebra(opinion: Opinion) -> bool:
    """A record does not say whether a proof with only one equation was checked against the whole algebra."""
    is_recorded_proof = isinstance(opinion, Evidence) and opinion.verdict is not Verdict.ATTACK
    return is_recorded_proof and ENGINES[opinion.engine].diffie_hellman is DiffieHellman.ONE_EQUATION
