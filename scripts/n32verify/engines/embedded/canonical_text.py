"""Writes all that the search depends on as text. Its hash stands for the model in `expected/` and in the
cache, as that of a generated model does for a prover.
"""

from typing import assert_never

from n32verify.protocol import steps
from n32verify.protocol.model import Role
from n32verify.protocol.problem import Problem, PropertyKind
from n32verify.protocol.terms import App, Term
from n32verify.protocol.unfolding import Unfolded, unfold


def searched_text(problem: Problem) -> str:
    """For hashes and the cache. Titles, notes, sources and the layout of the description leave no mark."""
    lines = ["exponents form a group"] if problem.protocol.has_powers else []
    lines += ["the attacker is passive"] * problem.scenario.is_passive
    for prop in problem.properties:
        parts = problem.secret_parts(prop) if prop.kind is PropertyKind.SECRECY else ()
        lines += (f"property {prop.id} claims {part.form}" for part in parts if part.path)
    return written_text(problem) + "".join(f"{line}\n" for line in lines)


def written_text(problem: Problem) -> str:
    """What the description says, without how the search reads it. Stored hashes depend on this spelling."""
    text = _SharedTerms()
    signature = problem.protocol.signature
    text.lines += (f"message {f.name}" for f in signature.functions if f.transparent)
    for rule in problem.destructors:
        text.lines.append(f"rule {text.of(*rule.arguments)} = {text.of(rule.result)}")
    for role in problem.protocol.roles:
        text.lines.append(f"role {role.name}({', '.join(role.parameters)})")
        for unfolded in unfold(role, signature):
            text.lines.append(_step(text, problem, role, unfolded))
    text.lines += (f"property {prop.id} {prop.kind} {prop.label}" for prop in problem.properties)
    return "\n".join(text.lines) + "\n"


def _step(text: "_SharedTerms", problem: Problem, role: Role, unfolded: Unfolded) -> str:
    step = unfolded.step
    words = [type(step).__name__.lower()]
    match step:
        case steps.New():
            words += ["public"] * step.public + ["honest"] * step.honest
            words.append(f"leaks-{problem.leak_of(role, step)}")
        case steps.Put():
            words += [f"leaks-{problem.leak_of(role, step)}", step.store]
        case steps.Read() | steps.Take() | steps.Unique() | steps.Absent():
            words.append(step.store)
            words += (
                [f"while-empty {step.while_empty}"]
                if isinstance(step, steps.Read) and step.while_empty
                else []
            )
        case steps.Unmatched():
            words.append(f"form({text.of(*step.form.parts)})")
        case steps.Begin() | steps.End() | steps.Secret():
            words.append(step.label)
        case steps.Start():
            words += ["many"] * step.many + [step.role]
        case steps.Let() | steps.Check() | steps.Send() | steps.Receive():
            pass
        case _:
            assert_never(step)
    words.append(f"({text.of(*unfolded.terms)})")
    words += (f"if honest {text.of(peer)}" for peer in unfolded.peers)
    for excuse in problem.protocol.excuses(unfolded):
        words.append(
            f"unless {'ever ' * excuse.is_ever}{problem.protocol.reveal_label} {text.of(excuse.tag)}"
        )
    words += (f"equal({text.of(*sides)})" for sides in unfolded.equations)
    words += (f"unequal({text.of(*sides)})" for sides in unfolded.disequations)
    return " ".join(words)


class _SharedTerms:
    """Each call is written once and numbered, since a key schedule written out would be huge."""

    def __init__(self) -> None:
        self.lines: list[str] = []
        self._numbers: dict[Term, str] = {}

    def of(self, *terms: Term) -> str:
        return ", ".join(map(self._term, terms))

    def _term(self, term: Term) -> str:
        if not isinstance(term, App):
            return repr(term)
        if term not in self._numbers:
            call = f"{term.symbol}({self.of(*term.args)})"
            self._numbers[term] = f"#{len(self._numbers) + 1}"
            self.lines.append(f"{self._numbers[term]} = {call}")
        return self._numbers[term]
