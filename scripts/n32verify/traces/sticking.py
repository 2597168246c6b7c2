"""Says why an honest run sticks: the step, and the subterm in which the two sides differ."""

from collections.abc import Iterator, Sequence

from n32verify.protocol import steps
from n32verify.protocol.folding import Folder
from n32verify.protocol.terms import POWER, TUPLE, App, Name, Term, show, subterms
from n32verify.traces.forwarding import Rank, attempt, choices
from n32verify.traces.machine import Machine, Running
from n32verify.traces.values import Stop

_MOST_SYMBOLS_SHOWN = 24


def explain(machine: Machine, unfinished: Sequence[str], actors: Sequence[str]) -> str:
    """The likeliest cause is a failure on a message that was meant for the instance, however far it got."""
    failures = [failure for actor in actors for failure in _failures(machine, actor)]
    failures = [failure for failure in failures if failure[0][0] <= Rank.MEANT or failure[1] in unfinished]
    starved = [actor for actor in unfinished if all(c.rank is Rank.STRAY for c in choices(machine, actor))]
    if failures and (min(rank for (rank, _), *_ in failures) <= Rank.MEANT or not starved):
        _, actor, after, stop = min(failures, key=lambda failure: failure[0])
        state = after.running[actor]
        return f"{_where(state)}: {stop}{_difference(after, actor, stop)}"
    actor = min(starved or unfinished, key=lambda each: _waits_for_a_message(machine, each))
    if actor not in machine.running:
        return f"the honest run sticks: nothing that runs starts role `{actor.partition('#')[0]}`"
    step = machine.running[actor].next_step
    lack = (
        f"the store `{step.store}` has no entry for it"
        if isinstance(step, steps.Lookup)
        else "nothing is sent to it"
    )
    return f"{_where(machine.running[actor])}: {lack}"


def _waits_for_a_message(machine: Machine, actor: str) -> bool:
    """That is more often the effect of a mistake than its place."""
    return actor in machine.running and isinstance(machine.running[actor].next_step, steps.Receive)


def _failures(machine: Machine, actor: str) -> Iterator[tuple[tuple[int, int], str, Machine, Stop]]:
    for choice in choices(machine, actor):
        after, stop = attempt(machine, choice.move)
        if stop and actor in after.running:
            progress = after.running[actor].position - max(choice.position, 0)
            yield (choice.rank, -progress), actor, after, stop


def _where(state: Running) -> str:
    step = state.next_step
    assert step is not None
    what = step.text if isinstance(step, steps.Let) and step.text else step.name
    place = f" ({step.location})" if step.location else ""
    return f"the honest run sticks in role `{state.role.name}` at `{what}`{place}"


def _difference(machine: Machine, actor: str, stop: Stop) -> str:
    if stop.sides is None:
        return ""
    folder = Folder(machine.problem.protocol.signature)
    context, *sides = _first_difference(folder, *map(folder.fold, stop.sides))
    owners = [_owner(machine, side, actor) for side in stop.sides]
    told = [_told(machine, folder, side, owner) for side, owner in zip(sides, owners, strict=True)]
    where = f"In {context}, " if context else "Here "
    if owners[0] == owners[1]:
        return f". {where}{told[0]} is not {told[1]}"
    has = [
        f"`{machine.running[owner].role.name}` has {text}" for owner, text in zip(owners, told, strict=True)
    ]
    return f". {where}{has[owners[0] != actor]} where {has[owners[0] == actor]}"


def _first_difference(folder: Folder, left: Term, right: Term) -> tuple[str, Term, Term]:
    """A power is shown whole: the order of its exponents means nothing."""
    context = ""
    while isinstance(left, App) and isinstance(right, App) and left.symbol != POWER:
        if left.symbol != right.symbol:
            right = folder.refold(right, left.symbol)
            left = folder.refold(left, right.symbol)
        if (left.symbol, len(left.args)) != (right.symbol, len(right.args)):
            break
        position = [a is b for a, b in zip(left.args, right.args, strict=True)].index(False)
        if left.symbol != TUPLE:
            context = f"argument {position + 1} of `{left.symbol}`"
        left, right = left.args[position], right.args[position]
    return context, left, right


def _owner(machine: Machine, side: Term, actor: str) -> str:
    """Whose doing one side of a failed comparison is: another instance's if it came from there."""
    for event in reversed(machine.events):
        passed_on = event.move.actor != actor and isinstance(event.step, steps.Send | steps.Put)
        if passed_on and event.value and side in subterms(event.value):
            return event.move.actor
    return actor


def _told(machine: Machine, folder: Folder, side: Term, owner: str) -> str:
    names: dict[Term, str] = {term: term.variable for term in subterms(side) if isinstance(term, Name)}
    for variable, value in reversed(machine.running[owner].values.items()):
        if not variable.startswith("_"):
            names[folder.fold(value)] = variable
    if isinstance(side, Name):
        return f"`{side.variable}` of {side.owner}"
    sizes: dict[Term, int] = {}
    for term in subterms(side):
        parts = term.args if isinstance(term, App) and (term is side or term not in names) else ()
        sizes[term] = 1 + sum(sizes[part] for part in parts)
        if sizes[term] > _MOST_SYMBOLS_SHOWN and term is not side:
            names[term], sizes[term] = "...", 1
    return f"`{names[side]} = {show(side, names)}`" if side in names else f"`{show(side, names)}`"
