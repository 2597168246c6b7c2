"""Lets the attacker take single secrets while the runs go on.

Whoever makes such a secret starts a role of the attacker's, which it may run at any time or never. That role
records each tag of the secret with a `begin`, and then sends it. A claim looks for those records.
"""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from n32verify.language.stores import unused
from n32verify.protocol import steps
from n32verify.protocol.model import Protocol, Role
from n32verify.protocol.problem import Scenario, Timing
from n32verify.protocol.steps import Equal
from n32verify.protocol.terms import TUPLE, App, Term, Var, show

Drawn = Mapping[tuple[str, str], steps.New]
"""By role and step: where a mutant reads a value that the original makes."""

_ENTRY = ("_key", "_value", "_deadline")


def with_reveals(protocol: Protocol, scenario: Scenario, drawn: Drawn) -> Protocol:
    if all(leak.timing is not Timing.ANYTIME for leak in scenario.leaks):
        return protocol
    labels = {step.label for _, step in protocol.all_steps() if isinstance(step, steps.Begin | steps.Claim)}
    label, taken = unused("revealed", labels), {role.name for role in protocol.roles}
    pools = {step.store for role, step in protocol.steps(steps.Read) if (role.name, step.name) in drawn}
    helpers: list[Role] = []

    def script(role: Role) -> Iterator[steps.Step]:
        number = 0
        for step in role.steps:
            yield step
            maker = drawn.get((role.name, step.name), step)
            if not isinstance(maker, steps.New | steps.Put) or role.name in pools:
                continue
            if scenario.reveals(protocol.classes_of(maker), role.written_name):
                # Traces name roles, and must outlive the renaming of a variable.
                number += 1
                name = unused(f"reveal_{role.name}" + f"_{number}" * (number > 1), taken)
                tags = _handed_over(protocol, maker)
                helpers.append(_helper(protocol, name, role, maker, len(tags), label))
                text = f"the attacker may reveal {', '.join(map(show, tags))}"
                yield steps.Start(
                    name=f"start {name}",
                    role=name,
                    args=tags,
                    text=text,
                    location=step.location,
                    is_implied=True,
                )

    roles = [replace(role, steps=tuple(script(role))) for role in protocol.roles]
    return replace(protocol, roles=(*roles, *helpers), reveal_label=label) if helpers else protocol


def _handed_over(protocol: Protocol, maker: steps.New | steps.Put) -> tuple[Term, ...]:
    """A name and its tags; or an entry's key and value, and its deadline if it has one."""
    if isinstance(maker, steps.New):
        return Var(maker.variable), *maker.tags
    if protocol.store(maker.store).expires and isinstance(maker.value, App):
        return maker.key, *maker.value.args
    return maker.key, maker.value


def _helper(
    protocol: Protocol, name: str, owner: Role, maker: steps.New | steps.Put, size: int, label: str
) -> Role:
    is_name = isinstance(maker, steps.New)
    parameters = ("_secret", *(f"_tag{n}" for n in range(1, size))) if is_name else _ENTRY[:size]
    values = tuple(map(Var, parameters))
    script: list[steps.Step] = [
        steps.Begin(name=f"begin {label}" + f" {n}" * (n > 1), label=label, args=(tag,))
        for n, tag in enumerate(values if is_name else values[:2], 1)
    ]
    secret: Term = values[0]
    if isinstance(maker, steps.Put):
        store, (key, value, *deadline) = maker.store, values
        entry = App(TUPLE, (value, *deadline)) if deadline else value
        secret = App(TUPLE, (key, entry))
        is_taken = any(step.store == store for _, step in protocol.steps(steps.Take))
        lookup = steps.Take if is_taken else steps.Read
        script.append(
            lookup(name=f"{lookup.__name__.lower()} {store}", store=store, key=Equal(key), value=Equal(entry))
        )
        script += [steps.Put(name=f"put {store}", store=store, key=key, value=entry)] * is_taken
        script += (
            steps.Absent(name=f"absent {protocol.clock}", store=protocol.clock, key=d) for d in deadline
        )
    script.append(steps.Send(name="send", term=secret))
    text = f"the attacker reveals `{maker.name}` of {owner.written_name}"
    return Role(
        name=name,
        parameters=parameters,
        steps=tuple(replace(step, text=text, location=maker.location, is_implied=True) for step in script),
        is_setup=True,
        family=owner.written_name,
        is_attackers=True,
        reveals=maker,
        location=maker.location,
    )
