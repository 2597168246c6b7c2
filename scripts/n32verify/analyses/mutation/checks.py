"""Mutations that make a role less careful: a check that is skipped, and a take that is only a read."""

from collections.abc import Iterator
from dataclasses import fields, replace

from n32verify.analyses.mutation.anatomy import Anatomy
from n32verify.analyses.mutation.mutation import Mutation, Operator, with_distinct_names
from n32verify.analyses.mutation.places import Place, Visit
from n32verify.protocol import steps
from n32verify.protocol.model import Role
from n32verify.protocol.patterns import Bind, Equal, Shape, bound_by
from n32verify.protocol.signature import Destructor
from n32verify.protocol.terms import TUPLE, App, show, subterms, variables


def dropped_checks(anatomy: Anatomy) -> list[Mutation]:
    return with_distinct_names(_dropped_checks(anatomy))


def takes_as_reads(anatomy: Anatomy) -> Iterator[Mutation]:
    """All takes of a store change together, since a store cannot have both takes and reads."""
    takes = [visit for visit in anatomy.visits if isinstance(visit.part, steps.Take)]
    for store in anatomy.protocol.stores:
        places = [v.place for v in takes if isinstance(v.part, steps.Take) and v.part.store == store.name]
        if places:
            yield Mutation(
                operator=Operator.TAKE_AS_READ,
                name=store.name,
                summary=f"an entry of `{store.name}` stays there when it is taken",
                changes=dict.fromkeys(places, _as_read),
            )


def label_of(step: steps.Step) -> str:
    """`binder` for `check binder`, and `tickets-2` for `put tickets 2`."""
    return "-".join(step.name.split()[1:]) or step.name


def _as_read(take: steps.Take) -> steps.Read:
    read = steps.Read(**{each.name: getattr(take, each.name) for each in fields(take)})
    return replace(read, name=take.name.replace("take", "read", 1))


def _dropped_checks(anatomy: Anatomy) -> Iterator[Mutation]:
    for serial, visit in enumerate(anatomy.visits):
        role, part = anatomy.protocol.role(visit.place.role), visit.part
        if isinstance(part, steps.Check):
            yield _skipped(visit.place, label_of(part), f"`{part.name}`")
        elif isinstance(part, steps.Unique | steps.Absent):
            yield _skipped(visit.place, part.name.replace(" ", "-"), f"`{part.name}`")
        elif isinstance(part, steps.Let) and (test := _bare_test(anatomy, role, part)):
            name = f"{test}-{_latest_input(role, visit.place.step)}"
            yield _skipped(visit.place, name, f"`{role.steps[visit.place.step].text}`")
        elif isinstance(part, Equal):
            yield _unmatched(anatomy, role, visit, part, Bind(f"_{_wildcards(role) + serial}"))


def _skipped(place: Place, name: str, what: str) -> Mutation:
    return Mutation(
        operator=Operator.DROP_CHECK,
        name=f"{place.role}/{name}",
        summary=f"`{place.role}` skips {what}",
        removed=(place,),
    )


def _bare_test(anatomy: Anatomy, role: Role, step: steps.Let) -> str:
    """The destructor of a binding whose result is never used: all that it does is to check."""
    used = variables(*(term for other in role.steps for term in other.terms))
    if any(variable in used for variable in bound_by(step.pattern)):
        return ""
    calls = (term.symbol for term in subterms(step.term) if isinstance(term, App))
    return next((call for call in calls if isinstance(anatomy.signature.get(call), Destructor)), "")


def _unmatched(anatomy: Anatomy, role: Role, visit: Visit, pattern: Equal, wildcard: Bind) -> Mutation:
    step, parent, index = visit.step, visit.ancestors[-1], visit.place.path[-1]
    label = _latest_input(role, visit.place.step + 1)
    if isinstance(parent, Shape) and parent.symbol != TUPLE:
        field = anatomy.parameter(parent.symbol, index)
    elif isinstance(parent, steps.Lookup):
        field = ("key", "value")[index]
    else:
        field = anatomy.head(role.name, pattern.term) or f"part-{index + 1}"
    where = f"`{step.name}`" if isinstance(step, steps.Lookup) else f"`{label}`"
    return Mutation(
        operator=Operator.DROP_CHECK,
        name=f"{role.name}/{label}.{field}",
        summary=f"`{role.name}` accepts anything in place of `{show(pattern.term)}` in {where}",
        changes={visit.place: lambda _: wildcard},
    )


def _latest_input(role: Role, before: int) -> str:
    inputs = [step for step in role.steps[:before] if isinstance(step, steps.Receive | steps.Lookup)]
    return label_of(inputs[-1]) if inputs else "parameters"


def _wildcards(role: Role) -> int:
    return sum(len(bound_by(pattern)) for step in role.steps for pattern in step.patterns)
