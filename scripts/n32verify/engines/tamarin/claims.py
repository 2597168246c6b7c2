"""The actions of `begin`, `end` and `secret` steps, and the lemmas over them."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations_with_replacement

from n32verify.engines.tamarin.blocks import Block, Item
from n32verify.engines.tamarin.facts import Fact, Formula
from n32verify.engines.tamarin.program import Program
from n32verify.engines.tamarin.shapes import Shape, common_shape
from n32verify.engines.tamarin.solving import is_power
from n32verify.engines.tamarin.vocabulary import Vocabulary
from n32verify.protocol import steps
from n32verify.protocol.model import Role
from n32verify.protocol.properties import AttackKind, Property


@dataclass(frozen=True)
class Reach:
    """How one claim is shown reachable."""

    claim: str
    """The step and its role, in words."""
    lemma: Formula | None
    """None if no rule has the claim, because an earlier step can never pass."""
    is_own: bool = True
    """False if the lemma is about a later claim of the role, which implies this one."""


class Claims:
    def __init__(self, program: Program, words: Vocabulary) -> None:
        self._program, self._words = program, words
        events: dict[str, list[Item]] = {}
        for _, item, step in program.items(steps.Step):
            if isinstance(step, steps.Begin | steps.End):
                events.setdefault(step.label, []).append(item)
        # Powers are not free: g^(x*y) = g^(y*x).
        self._shapes: dict[str, Shape] = {
            label: common_shape([item.value for item in items], keeps=lambda call: not is_power(call))
            for label, items in events.items()
        }
        has_honest = any(step.honest for _, _, step in program.items(steps.New))
        self._claims = [found for found in program.items(steps.Claim) if has_honest or not found[2].peers]

    def actions(self, block: Block, item: Item) -> list[Fact]:
        step = item.step
        if isinstance(step, steps.Begin):
            return [Fact(self._words.fact("Begin", step.label), self._shapes[step.label].parts(item.value))]
        assert isinstance(step, steps.Claim)
        values = item.terms if isinstance(step, steps.Secret) else self._shapes[step.label].parts(item.value)
        facts = [Fact(self._fact_name(step), (*item.peers, *values))]
        own = (claim for other, _, claim in self._claims if other.role is block.role)
        if any(self._last_implying(block.role, claim) is step for claim in own):
            facts.append(Fact(self._words.fact("Reach", block.role.name, item.index + 1), item.peers))
        return facts

    def lemmas(self, prop: Property) -> dict[AttackKind, Formula]:
        """One for each way to break the property, unless no claim of it can count."""
        wanted = [step for _, step in self._program.problem.claims(prop)]
        by_fact = {self._fact_name(s): s for _, _, s in self._claims if any(s is step for step in wanted)}
        writers = {
            AttackKind.FORGERY: (
                "agreement",
                "Each end follows a begin with the same arguments.",
                self._agreement,
            ),
            AttackKind.REPLAY: ("once", "No two ends have the same arguments.", self._at_most_once),
            AttackKind.DISCLOSURE: ("secrecy", "The attacker never knows the secret.", self._secrecy),
        }
        lemmas = {}
        for kind in prop.attack_kinds if by_fact else ():
            suffix, about, write = writers[kind]
            name = self._words.fact("", prop.id, suffix)
            lemmas[kind] = Formula(name, about, _conjunction(write(list(by_fact.values()))))
        return lemmas

    def reachability(self, prop: Property) -> list[Reach]:
        found = []
        for role, step in self._program.problem.claims(prop):
            last = self._last_implying(role, step)
            lemma = self._reachable(role, last) if last else None
            found.append(Reach(f"`{step.name}` of {role.name}", lemma, last is step))
        return found

    def _last_implying(self, role: Role, step: steps.Claim) -> steps.Claim | None:
        """The role's last claim that counts only if this one does."""
        own = [(item, claim) for block, item, claim in self._claims if block.role is role]
        peers = next((set(item.peers) for item, claim in own if claim is step), None)
        if peers is None:
            return None
        # Peers may be written alike, or be found equal by a check.
        return next(
            c for item, c in reversed(own) if set(step.peers) <= set(c.peers) or peers <= set(item.peers)
        )

    def _reachable(self, role: Role, step: steps.Claim) -> Formula:
        number = next(index for index, each in enumerate(role.steps, 1) if each is step)
        peers = _numbered("peer", len(step.peers))
        bound, atoms = _guarded(self._words.fact("Reach", role.name, number), peers, [], "i")
        about = f"Some run reaches `{step.name}` of {role.name}{' with honest peers' if peers else ''}"
        about += ", and so the claims before it."
        name = self._words.fact("Reachable", f"{role.name}_{step.label}", number)
        return Formula(
            name,
            about,
            (f"Ex {' '.join(bound)}. {' & '.join(atoms)}",),
            exists_trace=True,
            attribute="heuristic={honest_run}",
        )

    def _fact_name(self, step: steps.Claim) -> str:
        """Claims of one label that name different numbers of peers need different facts."""
        kind = "Secret" if isinstance(step, steps.Secret) else "End"
        alike = (s for _, _, s in self._program.items(type(step)) if s.label == step.label)
        if len({len(s.peers) for s in alike}) == 1:
            return self._words.fact(kind, step.label)
        return self._words.fact(kind, step.label, len(step.peers))

    def _claim(self, step: steps.Claim, time: str = "i", peer: str = "peer") -> tuple[list[str], list[str]]:
        return _guarded(self._fact_name(step), _numbered(peer, len(step.peers)), self._values(step), time)

    def _values(self, step: steps.Claim) -> list[str]:
        if isinstance(step, steps.Secret):
            return ["secret"]
        return _numbered("a", len(self._shapes[step.label].holes))

    def _agreement(self, ends: Sequence[steps.Claim]) -> list[list[str]]:
        label = ends[0].label
        begin = f"{self._words.fact('Begin', label)}({', '.join(self._values(ends[0]))})"
        begun = any(step.label == label for _, _, step in self._program.items(steps.Begin))
        return [
            _implication(*self._claim(end), f"Ex #j. {begin} @ #j & #j < #i" if begun else "F")
            for end in ends
        ]

    def _at_most_once(self, ends: Sequence[steps.Claim]) -> list[list[str]]:
        found = []
        for first, second in combinations_with_replacement(ends, 2):
            (bound, atoms), (more_bound, more_atoms) = self._claim(first), self._claim(second, "j", "other")
            found.append(_implication([*bound, *more_bound], [*atoms, *more_atoms], "#i = #j"))
        return found

    def _secrecy(self, secrets: Sequence[steps.Claim]) -> list[list[str]]:
        return [_implication(*self._claim(secret), "not (Ex #j. K(secret) @ #j)") for secret in secrets]


def _numbered(word: str, count: int) -> list[str]:
    return [word] if count == 1 else [f"{word}{number}" for number in range(1, count + 1)]


def _guarded(fact: str, peers: list[str], values: list[str], time: str) -> tuple[list[str], list[str]]:
    """The variables and atoms which say that a claim is made and counts."""
    bound = [*peers, *values, f"#{time}", *(f"#{peer}_made" for peer in peers)]
    honest = [f"Honest({peer}) @ #{peer}_made" for peer in peers]
    return bound, [f"{fact}({', '.join((*peers, *values))}) @ #{time}", *honest]


def _implication(bound: list[str], atoms: list[str], conclusion: str) -> list[str]:
    ordered = sorted(dict.fromkeys(bound), key=lambda variable: variable.startswith("#"))
    premises = [f"  {'& ' if index else '  '}{atom}" for index, atom in enumerate(atoms)]
    return [f"All {' '.join(ordered)}.", *premises, f"  ==> {conclusion}"]


def _conjunction(formulas: list[list[str]]) -> tuple[str, ...]:
    if len(formulas) == 1:
        return tuple(formulas[0])
    lines: list[str] = []
    for first, *rest in formulas:
        lines += [f"{'& ' if lines else '  '}({first}", *(f"   {line}" for line in rest)]
        lines[-1] += ")"
    return tuple(lines)
