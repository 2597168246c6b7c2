"""What a property asks under a scenario, and how that differs from what was accepted.

Its ids stay the same when a lemma file or a role weakens it, so every record keeps the wording too.
"""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

from n32verify.gate.claims import ClaimSummary, ProtocolClaims, claim_changes
from n32verify.gate.dataflow import step_name
from n32verify.gate.diagnostics import Diagnostic, mismatch
from n32verify.protocol.frozen import frozen
from n32verify.protocol.problem import Leak, Problem, Property, Scenario, Timing, used_under
from n32verify.protocol.steps import New, Put
from n32verify.runner.generation import text_hash
from n32verify.runner.results import Cell

TIMINGS = (Timing.NEVER, Timing.AFTER, Timing.BEFORE)
"""Each allows every attack that those before it allow."""

Question = tuple[str, str]
"""A scenario, which may be empty, and a property."""
Leaks = frozenset[tuple[str, Timing]]
"""Each secret, as `role: new x` or `role: put store`, and when it leaks."""

_LEAK = re.compile(r"([^@\s]+)(?:@(\S+))? leaks (after|before|anytime)")
_PASSIVE = "passive attacker"
_UNCERTAIN = "the description has changed, and its record is too old to say whether the claims have"


@frozen(kw_only=True)
class Wording:
    """A part that a record lacks is empty, and is not compared."""

    statement: str = ""
    """The property's kind and label, and the scenario's leaks and weaknesses. Or a native model's query."""
    claims: tuple[ClaimSummary, ...] = ()
    leaks: Leaks = frozenset()
    """The statement's classes do not say which secrets leak, since a secret can lose its class."""


@frozen
class Rewording:
    pairs: tuple[tuple[str, str], ...]
    """The old and the new text of each part that changed. Either may be empty."""
    may_weaken: bool = True
    """False where the cell only asks for more."""

    @property
    def is_certain(self) -> bool:
        return bool(self.pairs)

    def diagnostic(self, cell: Cell, advice: str) -> Diagnostic:
        if not self.is_certain:
            first = "Accept the description once as it was, and only the edits that reword a claim will fail."
            return mismatch(cell, "query may be reworded", _UNCERTAIN, f"{first}\n{advice}")
        lines = (
            f"{sign} {text}" for pair in self.pairs for sign, text in zip("-+", pair, strict=True) if text
        )
        message = "the query is not the one that was accepted"
        return mismatch(cell, "query reworded", message, advice, difference=lines)

    def __str__(self) -> str:
        changes = (" -> ".join(f"`{text}`" if text else "nothing" for text in pair) for pair in self.pairs)
        return f"reworded: {'; '.join(changes)}" if self.pairs else _UNCERTAIN


POSSIBLE_REWORDING = Rewording(())


@frozen
class PosedQuestion:
    """A question as today's description asks it."""

    problem: Problem
    prop: Property
    claims: ProtocolClaims
    widest: Problem | None = None
    """Where an analysis tries many scenarios: the one in which most leaks."""

    @property
    def _claims(self) -> ProtocolClaims:
        return self.claims.posed(self.problem.protocol)

    @property
    def statement(self) -> str:
        """Without titles, and without the scenario's leaks that take nothing from this model."""
        scenario = self.problem.scenario
        leaks = (
            f"{leak.secret_class}{f'@{leak.role}' if leak.role else ''} leaks {leak.timing}"
            for leak in scenario.leaks
            if self._takes_something(leak)
        )
        asked = f"{self.prop.kind} of {self.prop.label or 'the two sides'}"
        return "; ".join((asked, *sorted({*leaks, *scenario.grants}), *[_PASSIVE] * scenario.is_passive))

    @property
    def wording(self) -> Wording:
        timings = self._timings()
        # Where nothing leaks, there is nothing to lose.
        leaks = frozenset(timings.items() if set(timings.values()) - {Timing.NEVER} else ())
        return Wording(statement=self.statement, claims=tuple(self._claims.of(self.prop)), leaks=leaks)

    def rewording(self, old: Wording) -> Rewording | None:
        changes = list(claim_changes(old.claims, self._claims, self.prop)) if old.claims else []
        pairs, may_weaken = [each.texts for each in changes], any(each.may_weaken for each in changes)
        if old.statement not in ("", now := self.statement):
            gains = set(self._gains(old.statement))
            # Since records without claims were written, shipped scenarios have come to take more.
            if min(gains) < 0 or (max(gains) > 0 and old.claims):
                pairs.insert(0, (old.statement, now))
                may_weaken |= min(gains) < 0
        spared = self._spared_secrets(dict(old.leaks))
        return Rewording((*pairs, *spared), may_weaken or bool(spared)) if pairs or spared else None

    def _gains(self, statement: str) -> Iterator[int]:
        """Above 0 for each thing that the attacker has gained since the statement, and below for a loss."""
        old, new = stated_scenario(statement, self.problem.scenario), self.problem.scenario
        is_same_property = statement.partition("; ")[0] == self.statement.partition("; ")[0]
        # A selector such as `g^_` takes only what no class does, so it may fall idle and still hold.
        needed = (leak for leak in old.leaks if not used_under(leak.secret_class) or leak not in new.leaks)
        yield 0 if is_same_property and all(map(self._takes_something, needed)) else -1
        yield old.is_passive - new.is_passive
        for grant in old.grants | new.grants:
            yield (grant in new.grants) - (grant in old.grants)
        for role, classes in self._classes():
            yield new.reveals(classes, role) - old.reveals(classes, role)
            yield TIMINGS.index(new.timing(classes, role)) - TIMINGS.index(old.timing(classes, role))

    def _spared_secrets(self, old: Mapping[str, Timing]) -> list[tuple[str, str]]:
        """The old and the new text of each secret that now leaks later or never."""
        new = self._timings()
        pairs = [(secret, secret) for secret in new if secret in old]
        # One that is gone may have been renamed. Those that leak earliest are paired first.
        pairs += zip(_only_in(old, new), _only_in(new, old), strict=False)
        return [
            (_leak_text(was, old[was]), _leak_text(now, new[now]))
            for was, now in pairs
            if TIMINGS.index(new[now]) < TIMINGS.index(old[was])
        ]

    def _timings(self) -> dict[str, Timing]:
        problem = self.widest or self.problem
        return {
            f"{role.name}: {step_name(step)}": problem.leak_of(role, step)
            for role, step in problem.protocol.all_steps()
            if (isinstance(step, Put) or (isinstance(step, New) and not step.public)) and not step.is_implied
        }

    def _takes_something(self, leak: Leak) -> bool:
        return any(
            leak.secret_class in classes and leak.role in (None, role) for role, classes in self._classes()
        )

    def _classes(self) -> Iterable[tuple[str, tuple[str, ...]]]:
        """Each secret's role and classes."""
        protocol = self.problem.protocol
        return (
            (role.written_name, protocol.classes_of(step))
            for role, step in protocol.all_steps()
            if isinstance(step, New | Put)
        )


def spelled(question: Question) -> str:
    scenario, prop = question
    return f"{prop} under {scenario}" if scenario else prop


def rewordings(
    recorded: Mapping[Question, Wording], today: Mapping[Question, PosedQuestion]
) -> dict[Question, Rewording]:
    return {key: found for key, posed in today.items() if (found := posed.rewording(recorded[key]))}


def stated_scenario(statement: str, scenario: Scenario) -> Scenario:
    """The scenario with the leaks, weaknesses and open channels of the statement in place of its own."""
    parts = statement.split("; ")[1:]
    leaks = (Leak(each[1], Timing(each[3]), each[2]) for each in map(_LEAK.fullmatch, parts) if each)
    weaknesses, reads, writes = (
        tuple(
            part.removeprefix(kind) for part in parts if part.startswith(kind) and not _LEAK.fullmatch(part)
        )
        for kind in ("weakness ", "read ", "write ")
    )
    return replace(
        scenario,
        leaks=tuple(leaks),
        weaknesses=weaknesses,
        reads=reads,
        writes=writes,
        is_passive=_PASSIVE in parts,
    )


def first_search_hash(problem: Problem) -> str:
    """The search's hash in release 0.1.0. A record without claims shows by it that nothing was edited."""
    from n32verify.engines.embedded import written_text

    return text_hash(written_text(problem))


def _only_in(timings: Mapping[str, Timing], others: Mapping[str, Timing]) -> list[str]:
    return sorted(timings.keys() - others.keys(), key=lambda s: (-TIMINGS.index(timings[s]), s))


def _leak_text(secret: str, timing: Timing) -> str:
    return f"{secret} {'never leaks' if timing is Timing.NEVER else f'leaks {timing}'}"
