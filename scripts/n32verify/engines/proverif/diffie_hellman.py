"""Diffie-Hellman in ProVerif, which has only the equation (g^x)^y = (g^y)^x: its declaration, where it makes
different terms equal, and how to keep its cost down.
"""

from n32verify.engines.proverif.equivalence_algebra import tampering_matters
from n32verify.engines.proverif.syntax import (
    Names,
    code,
    comment,
    commented,
    typed,
)
from n32verify.protocol import steps
from n32verify.protocol.model import Protocol, Role
from n32verify.protocol.problem import Problem, Timing
from n32verify.protocol.terms import (
    GENERATOR,
    POWER,
    App,
    Var,
    is_power,
    subterms,
)

ONE_EQUATION = (
    "Algebra: the rules below, and of Diffie-Hellman only (g^x)^y = (g^y)^x. The attacker has no products or "
    "inverses of exponents, so a proof of this file alone says nothing of attacks that need them."
)
FOR_EQUIVALENCE = (
    "Algebra: the rules below. They cover all of Diffie-Hellman if exponents stay secret and the attacker "
    "gets no power but shares. n32verify counts a proof only where it has checked that."
)


def equation_lines(names: Names) -> list[str]:
    if not names.has_powers:
        return []
    g, exp = names.symbol(GENERATOR.symbol), names.power
    x, y = names.variable("x"), names.variable("y")
    swap = f"{exp}({exp}({g}, {x}), {y}) = {exp}({exp}({g}, {y}), {x})"
    return [
        f"const {g}: bitstring.",
        f"fun {exp}(bitstring, bitstring): bitstring.",
        f"equation forall {', '.join(typed((x, y)))}; {swap}.",
    ]


def equivalence_lines(problem: Problem, names: Names) -> list[str]:
    if not (names.has_powers and problem.is_equivalence):
        return []
    g, exp = names.symbol(GENERATOR.symbol), names.power
    x, y, e = map(names.variable, "xye")
    swap = f"{exp}({exp}({exp}({g}, {x}), {e}), {y}) = {exp}({exp}({exp}({g}, {y}), {e}), {x})"
    neutral = commented(f"const {names.ours('neutral')}: bitstring.", "a role stops at this element")
    if not tampering_matters(problem):
        return [neutral, comment("Raising both shares to one exponent makes no two keys equal here.")]
    tampering = comment("The attacker can raise both shares to one exponent of its own.")
    return [neutral, tampering, code(f"equation forall {', '.join(typed((x, y, e)))}; {swap}.")]


def unique_key_restriction(names: Names, event: str) -> str:
    """ProVerif matches a premise letter by letter, but reads `<>` modulo the equation."""
    key1, key2, first, second = bound = [*map(names.variable, ("key1", "key2", "stamp1", "stamp2"))]
    both = f"event({event}({key1}, {first})) && event({event}({key2}, {second}))"
    return code(f"restriction {', '.join(typed(bound))}; {both} ==> {key1} <> {key2} || {first} = {second}.")


def may_commute(one: App, other: App) -> bool:
    """Whether they can be equal though their arguments differ, as Y^x and X^y are if X and Y are shares."""
    return one.symbol == POWER and not (one.args[0] is GENERATOR and other.args[:1] == (GENERATOR,))


def postponed_powers(problem: Problem, names: Names) -> list[str]:
    """`noselect` changes only the order of resolution. A starred variable matches any term, and another
    matches only a variable."""
    if not names.has_powers or problem.is_equivalence:
        return []
    g, exp = names.symbol(GENERATOR.symbol), names.power
    x, y = names.variable("x"), names.variable("y")
    has_late_leaks = any(timing is Timing.AFTER for *_, timing in problem.leaks())
    powers = [
        ((x,), f"{exp}({g}, {x})"),
        ((x, y), f"{exp}({x}, *{y})"),
        ((x, y), f"{exp}({exp}({g}, {x}), *{y})"),
        ((x, y), f"{exp}({exp}({g}, *{y}), {x})"),
    ]
    return [
        code(f"noselect {', '.join(typed(bound))}; attacker({power}){phase} [ignoreAFewTimes].")
        for phase in ((" phase 0", " phase 1") if has_late_leaks else ("",))
        for bound, power in powers
    ]


def name_arguments(protocol: Protocol, role: Role, *, is_equivalence: bool) -> list[tuple[str, ...] | None]:
    """For each step, the inputs that ProVerif is to record with a fresh name; None for all of them.

    Any list is sound. With all, ciphertexts too, a second handshake's names nest the whole of the first.
    Precise actions keep sessions apart, so where a role receives shares, these are enough. Other roles keep
    the whole list: by names that nest, ProVerif notices a loop, and stops unrolling it. With channels only
    a connection's id has inputs, since each hop would nest all the hops before it. An equivalence also needs
    the role's first input: a name that two requests seem to share gives the attacker a test that no run has.
    """
    if protocol.channels:
        first = next((n for n, step in enumerate(role.steps) if steps.is_input(step)), len(role.steps))
        request = tuple(name for step in role.steps[first:][:1] for name in step.matched_variables)
        return [
            (None if step.is_implied else request * (is_equivalence and n > first))
            if isinstance(step, steps.New)
            else ()
            for n, step in enumerate(role.steps)
        ]
    terms = subterms(*(protocol.signature.expand(term) for step in role.steps for term in step.terms))
    bases = {term.args[0] for term in terms if is_power(term)}
    if bases <= {GENERATOR} or _feeds_itself(protocol, role):
        return [None] * len(role.steps)
    known, has_inputs = list(role.parameters), _inherits_inputs(protocol, role)
    arguments = []
    for step in role.steps:
        arguments.append(tuple(name for name in known if Var(name) in bases) if has_inputs else None)
        known += step.matched_variables
        has_inputs |= steps.is_input(step)
    return arguments


def _inherits_inputs(protocol: Protocol, role: Role) -> bool:
    parents = {parent.name for parent, start in protocol.steps(steps.Start) if start.role == role.name}
    return any(
        any(map(steps.is_input, parent.steps)) or _inherits_inputs(protocol, parent)
        for parent in map(protocol.role, parents)
    )


def _feeds_itself(protocol: Protocol, role: Role) -> bool:
    """Whether what an instance puts or starts can lead to an entry that another looks up."""
    reached: set[str] = set()
    pending = [role]
    while pending:
        writer = pending.pop()
        stores = {step.store for step in writer.steps if isinstance(step, steps.Put)}
        fed = {reader.name for reader, step in protocol.steps(steps.Lookup) if step.store in stores}
        fed |= {step.role for step in writer.steps if isinstance(step, steps.Start)}
        pending += map(protocol.role, fed - reached)
        reached |= fed
    return role.name in reached
