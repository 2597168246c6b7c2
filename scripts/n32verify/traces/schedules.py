"""Makes the moves of a schedule for both sides: from a run of one side, or as guesses at the next."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import count, islice

from n32verify.checker.experiment import Experiment, Way, is_late
from n32verify.checker.machine import ReplayError, Running
from n32verify.checker.trace import Action, Move
from n32verify.checker.values import ATTACKER_NAME, Stop
from n32verify.protocol import steps
from n32verify.protocol.model import Protocol, Role
from n32verify.protocol.sides import Side
from n32verify.protocol.steps import Alias, Bind, Equal, Pattern, Shape
from n32verify.protocol.terms import (
    ATTACKER,
    GENERATOR,
    NEUTRAL,
    POWER,
    App,
    Name,
    Term,
    Text,
    Var,
    is_power,
    rewrite,
    substitute,
    subterms,
    variables,
)
from n32verify.protocol.theories import normal_form
from n32verify.traces.static_equivalence import Saturation
from n32verify.traces.witness import Lead, Session

_MOST_KNOWN_VALUES = 12
"""That are tried in each place of a message."""


def following(experiment: Experiment, lead: Lead, bound: int) -> Iterator[Experiment]:
    """After each move, as far as the lead can be followed."""
    sessions = {each.key: each for each in lead.witness.sessions}
    ids: dict[str, str] = {}
    own_names: dict[Term, Term] = {}

    def renamed(term: Term) -> Term:
        if isinstance(term, Name):
            if term.owner in ids:
                return Name(ids[term.owner], term.variable)
            return own_names.setdefault(term, Name(ATTACKER, f"a{len(own_names) + 1}"))
        return normal_form(term.symbol, term.args) if isinstance(term, App) else term

    def opening(session: Session) -> Move:
        role = lead.protocol.role(session.role)
        subject = ""
        if session.parent is not None:
            script = lead.protocol.role(sessions[session.parent].role).steps[: session.start_step or 0]
            earlier = sum(isinstance(each, steps.Start) and each.role == role.name for each in script)
            subject = _start_name(ids.get(session.parent, "?"), earlier + 1)
        ids[session.key] = _next_id(experiment, role.name if role.is_attackers else role.written_name)
        return Move(ids[session.key], Action.OPENS, subject)

    with suppress(ReplayError):
        for advance in lead.witness.advances:
            if advance.session not in ids:
                if number_of(move := opening(sessions[advance.session])) > bound:
                    return
                yield (experiment := experiment.after(move))
            if advance.value is None:
                continue
            actor = ids[advance.session]
            step = lead.protocol.role(sessions[advance.session].role).steps[advance.step]
            waiting = (way for way in experiment.ways[lead.side] if _waits_at(way, actor, step.name))
            if isinstance(step, steps.Lookup) and any(waiting):
                yield (experiment := experiment.after(Move(actor, Action.RUNS)))
            elif isinstance(step, steps.Receive):
                value = rewrite(advance.value, renamed)
                if recipe := next(filter(None, (_knowledge(way).recipe(value) for way in waiting)), None):
                    yield (experiment := experiment.after(Move(actor, Action.RECEIVES, recipe=recipe)))


def _waits_at(way: Way, actor: str, step: str) -> bool:
    state = way.machine.running.get(actor)
    return bool(state and not state.stop and state.next_step and state.next_step.name == step)


def _knowledge(way: Way) -> Saturation:
    return Saturation(way.machine.problem, {k: v for k, v in way.frame.items() if not is_late(k)})


def _start_name(parent: str, ordinal: int) -> str:
    return parent + f".s{ordinal}" * (ordinal > 1)


def _next_id(experiment: Experiment, role: str) -> str:
    opened = sum(m.action is Action.OPENS and m.actor.partition("#")[0] == role for m in experiment.moves)
    return f"{role}#{opened + 1}"


def number_of(move: Move) -> int:
    """Among the instances of its role."""
    return int(move.actor.partition("#")[2])


def _waiting(experiment: Experiment) -> Iterator[tuple[Way, str, Running, steps.Step]]:
    for way in (experiment.ways[side][0] for side in Side):
        states = way.machine.running.items()
        yield from (
            (way, id, each, each.next_step) for id, each in states if each.next_step and not each.stop
        )


def _deliveries(experiment: Experiment) -> Iterator[Move]:
    """Of a message that was sent, or of an entry that has come meanwhile."""
    for way, actor, state, step in _waiting(experiment):
        if isinstance(step, steps.Receive):
            for handle, message in way.frame.items():
                if not is_late(handle) and _bindings(way, state, step.pattern, message) is not None:
                    yield Move(actor, Action.RECEIVES, recipe=Var(handle))
        elif isinstance(step, steps.Lookup) and way.machine.entries(step.store):
            yield Move(actor, Action.RUNS)


def _openings(experiment: Experiment) -> Iterator[Move]:
    roles = experiment.paths[Side.LEFT].first_paths
    roots = (role.name for role in experiment.problem.protocol.roots if role.name in roles)
    yield from (Move(_next_id(experiment, name), Action.OPENS) for name in roots)
    for machine in (experiment.ways[side][0].machine for side in Side):
        ordinals: Counter[tuple[str, str]] = Counter()
        for handle, made in machine.made.items():
            if isinstance(made.step, steps.Start) and (role := made.step.role) in roles:
                ordinals[made.actor, role] += 1
                if handle in machine.usable_starts(role):
                    start = _start_name(made.actor, ordinals[made.actor, role])
                    yield Move(_next_id(experiment, role), Action.OPENS, start)


def _forged_deliveries(experiment: Experiment) -> Iterator[Move]:
    used = variables(*filter(None, (each.recipe for each in experiment.moves)))
    first_free = 1 + max((int(each[1:]) for each in used if ATTACKER_NAME.fullmatch(each)), default=0)
    for way, actor, state, step in () if experiment.problem.scenario.is_passive else _waiting(experiment):
        if isinstance(step, steps.Receive):
            recipes = _forgeries(experiment.problem.protocol, way, state, step, first_free)
            yield from (Move(actor, Action.RECEIVES, recipe=each) for each in recipes)


Deviation = Callable[[Experiment], Iterator[Move]]
DEVIATIONS: tuple[tuple[int, Deviation], ...] = ((2, _deliveries), (3, _openings), (5, _forged_deliveries))
"""Each with its cost in the search."""


def _bindings(way: Way, state: Running, pattern: Pattern, message: Term) -> dict[str, Term] | None:
    values = dict(state.values)
    try:
        way.machine.evaluator.pattern(pattern, message, values)
    except Stop:
        return None
    return {name: values[name] for name in steps.bound_by(pattern)}


def _forgeries(
    protocol: Protocol, way: Way, state: Running, step: steps.Receive, first_free: int
) -> Iterator[Term]:
    """All new; a message that was sent, with one part new; and all new but one known or guessed part."""
    knowledge, names = _knowledge(way), (Name(ATTACKER, f"a{number}") for number in count(first_free))
    bases = _bases(way, state.role)
    places = [each for each in step.matched_variables if _is_open(step.pattern, each)]
    fresh: dict[str, Term] = {
        each: App(POWER, (GENERATOR, next(names))) if each in bases else next(names) for each in places
    }
    sent = filter(None, (_bindings(way, state, step.pattern, each) for each in way.frame.values()))
    atoms = (each for each in reversed([*knowledge.known]) if not knowledge.is_whole(each))
    known = list(islice(atoms, _MOST_KNOWN_VALUES))
    known += (each for each in subterms(*protocol.eithers) if isinstance(each, Text))
    choices = [fresh, *({**each, place: fresh[place]} for each in sent for place in places)]
    choices += ({**fresh, place: each} for place in places for each in known)
    for chosen in (*choices, *({**fresh, place: NEUTRAL} for place in places if place in bases)):
        with suppress(Stop):
            message = _filled(step.pattern, {**state.values, **chosen}, way.machine.evaluator.term)
            yield from filter(None, [knowledge.recipe(message)])


def _bases(way: Way, role: Role) -> set[str]:
    terms = (
        way.machine.problem.protocol.signature.expand(term) for step in role.steps for term in step.terms
    )
    return {
        base.name for each in subterms(*terms) if is_power(each) and isinstance(base := each.args[0], Var)
    }


def _is_open(pattern: Pattern, variable: str) -> bool:
    """Whether the variable accepts anything, and is not the name of a whole."""
    if isinstance(pattern, Shape):
        return any(_is_open(part, variable) for part in pattern.parts)
    return _is_open(pattern.pattern, variable) if isinstance(pattern, Alias) else pattern == Bind(variable)


def _filled(
    pattern: Pattern, values: dict[str, Term], evaluate: Callable[[Term, Mapping[str, Term]], Term]
) -> Term:
    match pattern:
        case Bind(variable):
            return values[variable]
        case Equal(term):
            return evaluate(term, values)
        case Shape(symbol, parts):
            return App(symbol, tuple([_filled(part, values, evaluate) for part in parts]))
        case Alias(inner, variable):
            values[variable] = _filled(inner, values, evaluate)
            return values[variable]


def renumbered(moves: Sequence[Move]) -> Iterator[Move]:
    """Instances and the attacker's names are numbered by first use."""
    ids: dict[str, str] = {ATTACKER: ATTACKER}
    opened: Counter[str] = Counter()
    own_names: dict[str, str] = {}

    def renamed(handle: str) -> str:
        if ATTACKER_NAME.fullmatch(handle):
            return own_names.setdefault(handle, f"a{len(own_names) + 1}")
        actor, dot, rest = handle.partition(".")
        return ids.get(actor, actor) + dot + rest

    for move in moves:
        if move.action is Action.OPENS:
            opened[role := move.actor.partition("#")[0]] += 1
            ids[move.actor] = f"{role}#{opened[role]}"
        recipe = move.recipe and substitute(move.recipe, {v: Var(renamed(v)) for v in variables(move.recipe)})
        yield replace(move, actor=ids[move.actor], subject=renamed(move.subject), recipe=recipe)
