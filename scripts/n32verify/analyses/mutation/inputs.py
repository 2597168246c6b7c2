"""Mutations that leave one input out of a key or a transcript.

The input becomes the empty string. Constants are left alone: another constant in their place would keep
values apart just as well.
"""

from collections import Counter
from collections.abc import Hashable, Iterator
from dataclasses import dataclass

from n32verify.analyses.mutation.anatomy import Anatomy, sharing_a_key
from n32verify.analyses.mutation.mutation import Mutation, Operator, numbered
from n32verify.analyses.mutation.places import Visit
from n32verify.protocol import steps
from n32verify.protocol.patterns import Bind
from n32verify.protocol.signature import Destructor
from n32verify.protocol.terms import TUPLE, App, Term, Text, Var, show, variables

_NOTHING = Text("")


@dataclass(frozen=True)
class _Site:
    visit: Visit
    input: Term
    whole: App
    """The call or tuple that the input goes into."""
    call: App | None
    """The nearest call around it. None in a tuple that is bound to a variable."""
    slots: tuple[int, ...]
    """The argument of the call, then the parts of the tuples on the way down."""

    @property
    def role(self) -> str:
        return self.visit.place.role


def dropped_inputs(anatomy: Anatomy) -> Iterator[Mutation]:
    """Each input on all sides that compute the same value in an honest run, then on each side alone."""
    groups = _groups(anatomy, list(_sites(anatomy)))
    for group, name in zip(groups, _names(anatomy, groups), strict=True):
        roles = list(dict.fromkeys(site.role for site in group))
        yield _mutation(name, group)
        for role in roles if len(roles) > 1 else ():
            yield _mutation(name, [site for site in group if site.role == role], role)


def _mutation(name: str, sites: list[_Site], side: str = "") -> Mutation:
    first, step = sites[0], sites[0].visit.step
    roles = [f"`{role}`" for role in dict.fromkeys(site.role for site in sites)]
    who = f"{', '.join(roles[:-1])} and {roles[-1]} leave" if roles[1:] else f"{roles[0]} leaves"
    target = f"`{show(first.call) if first.call else step.name}`"
    return Mutation(
        operator=Operator.DROP_INPUT,
        name=name,
        side=side,
        summary=f"{'only ' * bool(side)}{who} `{show(first.input)}` out of {target}",
        changes={site.visit.place: lambda _: _NOTHING for site in sites},
    )


def _sites(anatomy: Anatomy) -> Iterator[_Site]:
    transcripts = _transcripts(anatomy)
    for visit in anatomy.visits:
        term, whole = visit.part, visit.ancestors[-1] if visit.ancestors else None
        if not (isinstance(term, Term) and isinstance(whole, App) and variables(term)):
            continue
        if isinstance(visit.step, steps.Begin | steps.Claim):
            continue
        call, slots = _enclosing_call(visit)
        if call is None:
            is_input = (visit.place.role, _bound_tuple(visit.step)) in transcripts
        elif whole is call:
            is_input = anatomy.is_derivation(call.symbol)
        else:
            is_input = _digests(anatomy, call, slots[0])
        if is_input:
            yield _Site(visit, term, whole, call, slots)


def _enclosing_call(visit: Visit) -> tuple[App | None, tuple[int, ...]]:
    slots: tuple[int, ...] = ()
    for ancestor, index in zip(reversed(visit.ancestors), reversed(visit.place.path), strict=True):
        if not isinstance(ancestor, App):
            break
        slots = (index, *slots)
        if ancestor.symbol != TUPLE:
            return ancestor, slots
    return None, slots


def _digests(anatomy: Anatomy, call: App, index: int) -> bool:
    """Whether the call only depends on the argument, as a signature does, and does not carry it."""
    rule = anatomy.signature.get(call.symbol)
    if isinstance(rule, Destructor):
        return rule.arguments[index] is not rule.sealed
    return rule is not None and not anatomy.carries(call, index)


def _bound_tuple(step: steps.Step) -> str:
    if isinstance(step, steps.Let) and isinstance(step.pattern, Bind) and isinstance(step.term, App):
        return step.pattern.variable if step.term.symbol == TUPLE else ""
    return ""


def _transcripts(anatomy: Anatomy) -> set[tuple[str, str]]:
    """The variables that a role digests, alone or as parts of a tuple."""
    digested: set[tuple[str, str]] = set()
    for visit in reversed(anatomy.visits):
        if isinstance(visit.part, Var):
            role, (call, slots) = visit.place.role, _enclosing_call(visit)
            if _digests(anatomy, call, slots[0]) if call else (role, _bound_tuple(visit.step)) in digested:
                digested.add((role, visit.part.name))
    return digested


def _groups(anatomy: Anatomy, sites: list[_Site]) -> list[list[_Site]]:
    """A role that is in no honest run goes with those that write the same."""
    values = [list(anatomy.honest_values(site.role, site.whole)) for site in sites]
    written = [(site.whole, site.slots[-1]) for site in sites]
    forms = [
        (site.call.symbol, site.slots) if site.call else each
        for site, each in zip(sites, written, strict=True)
    ]
    unrun = {form for form, own in zip(forms, values, strict=True) if not own}
    keys: list[list[Hashable]] = [
        [*((value, site.whole.symbol, site.slots[-1]) for value in own), *({form} & unrun)]
        for site, own, form in zip(sites, values, forms, strict=True)
    ]
    return [[sites[index] for index in members] for members in sharing_a_key(keys)]


def _names(anatomy: Anatomy, groups: list[list[_Site]]) -> list[str]:
    """`finished/transcript`; where that fits two, `finished-of-client_secret/transcript`."""
    tuples = list(dict.fromkeys(g[0].visit.place[:2] for g in groups if g[0].call is None))
    wholes = [
        first.call.symbol if first.call else f"transcript-{tuples.index(first.visit.place[:2]) + 1}"
        for first, *_ in groups
    ]
    calls = Counter(symbol for symbol, _ in {(g[0].call.symbol, g[0].call) for g in groups if g[0].call})
    names = []
    for group, whole in zip(groups, wholes, strict=True):
        first = group[0]
        parts = [str(slot + 1) for slot in first.slots]
        if first.call:
            parts[0] = anatomy.parameter(first.call.symbol, first.slots[0])
            if calls[whole] > 1 and (base := anatomy.head(first.role, first.call.args[0])):
                whole = f"{whole}-of-{base}"
        if first.whole is not first.call:
            parts[-1] = next(filter(None, (anatomy.head(s.role, s.input) for s in group)), parts[-1])
        names.append(f"{whole}/{'.'.join(parts)}")
    return numbered(names)
