"""Tells a distinguisher's schedule on each side, and finds the scene at which the two runs part."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace

from n32verify.checker.experiment import TESTS, Experiment, Way, recipes_of
from n32verify.checker.machine import Running
from n32verify.checker.replay import Attack, Distinction, SideRun, Theft
from n32verify.checker.trace import Action, Event, Execution, Move
from n32verify.protocol.frozen import frozen
from n32verify.protocol.problem import SecretClass
from n32verify.protocol.sides import Side
from n32verify.protocol.signature import Signature
from n32verify.protocol.steps import ELSE, Lookup, New, Put, Receive
from n32verify.protocol.terms import ATTACKER, TUPLE, App, Name, Term, Var, substitute, variables
from n32verify.report.specification import side_values
from n32verify.report.story.attack import AttackNarrator
from n32verify.report.story.names import parts_of
from n32verify.report.story.narration import label_of, value_of
from n32verify.report.story.observation import observe
from n32verify.report.story.scenes import Note, Provisioning, Story, Tone, coded
from n32verify.report.wording import capitalised, listed
from n32verify.traces.interference import Interference

# No execution has a move of this kind, so it can stand for what a session fails to do. Its subject says what.
_LAPSE = Action.RUNS


@frozen
class TwoRuns:
    narrator: AttackNarrator
    """Of the side on which the test holds."""
    stories: tuple[Story, ...]
    observation: str
    parting: str
    """Where the runs part, or else which steps the test uses."""


def tell_sides(attack: Attack, classes: Mapping[str, SecretClass]) -> TwoRuns:
    distinction, (problem, _, trace) = attack.distinction, attack.replayed
    assert distinction
    experiments = [Experiment.of(problem)]
    for move in trace.moves[:-1]:
        experiments.append(experiments[-1].after(move))
    executions = _executions(distinction, experiments)
    needed = _interference(trace.moves, distinction.runs[distinction.holds_on])
    narrators = {side: _SideNarrator(attack, side, executions[side], needed, classes) for side in Side}
    seen = observe(distinction, narrators)
    pairs = enumerate(zip(*(each.outline() for each in narrators.values()), strict=False), 1)
    number = next((number for number, (left, right) in pairs if left != right), 0)
    stories = tuple(narrators[side].concluded(seen.on(side), number) for side in Side)
    parting = _parting(narrators, number) if number else _alike(stories[0])
    if any(len(ways) > 1 for ways in experiments[-1].ways.values()):
        parting += (
            " A lookup can find several entries, so these are not the only runs: "
            f"the test fails in every run of the {distinction.holds_on.other} side."
        )
    return TwoRuns(narrators[distinction.holds_on], stories, seen.text, parting)


def _parting(narrators: Mapping[Side, "_SideNarrator"], number: int) -> str:
    """Another branch says more than what is done in it."""
    deeds, reasons = zip(*(narrators[side].deed(number - 1) for side in Side), strict=True)
    left, right = reasons if all(reasons) and reasons[0] != reasons[1] else deeds
    return f"The runs part at step {number}. On the left, {left}. On the right, {right}."


def _alike(story: Story) -> str:
    used = [f"step {scene.number}" for scene in story.scenes if scene.is_tested]
    alike = "The runs are alike step for step, and differ only in their values."
    return alike + f" The test uses {listed(used)}." * bool(used)


class _SideNarrator(AttackNarrator):
    # Nothing runs a distinguisher again with more messages delivered.
    if_it_arrives = ""
    passive_caption = "changes no message"

    def __init__(
        self,
        attack: Attack,
        side: Side,
        execution: Execution,
        needed: Interference,
        classes: Mapping[str, SecretClass],
    ) -> None:
        assert attack.distinction
        problem, prop, _ = attack.replayed
        self._side, self._distinction, self._problem = side, attack.distinction, problem
        self._causes: dict[int, Event] = {}
        """The event behind each scene, by its index."""
        handles = attack.distinction.runs[side].handles
        recorded = frozenset(handles[each] for each in needed.recorded if each in handles)
        own = replace(attack, execution=execution, thefts=tuple(_thefts(execution)))
        super().__init__(problem.sides[side].protocol, prop, own, classes, replace(needed, recorded=recorded))

    def is_told(self, index: int, event: Event) -> bool:
        return event.move.action is _LAPSE

    def event(self, index: int, event: Event) -> None:
        first = len(self.scenes)
        if event.move.action is _LAPSE:
            lane = event.move.actor
            self.add(Note(lane, event.move.subject), f"{self._who(lane)} {event.move.subject}.")
        elif event.move.action not in TESTS:
            super().event(index, event)
        self._causes |= dict.fromkeys(range(first, len(self.scenes)), event)

    def _who(self, lane: str) -> str:
        return "The attacker" if lane == ATTACKER else self.cast.actors[lane]

    def outline(self) -> Iterator[object]:
        """For each scene and for the test, what is the same on both sides for as long as they run alike."""
        for event in map(self._causes.get, range(len(self.scenes))):
            if event is None:
                yield None
            elif event.move.action is _LAPSE:
                yield event.move
            elif event.step is None or event.timing or event.move.action is Action.RECEIVES:
                yield event.move.actor, event.move.action
            else:
                is_sent = event.move.action is Action.SENDS
                form = is_sent and _form(self.protocol.signature, value_of(event))
                yield event.move.actor, event.move.action, event.step.location, self.checked(event), form
        yield TESTS

    def deed(self, index: int) -> tuple[str, str]:
        """Two clauses on a scene: what is done, and what the session has found before, if anything."""
        scene, event = self.scenes[index], self._causes.get(index)
        if event is None:
            return "provisioning goes on" if isinstance(
                scene.picture, Provisioning
            ) else "no more happens", ""
        who, deed = self._who(event.move.actor), scene.sentence.removesuffix(".")
        if event.move.action is Action.SENDS:
            content = self.names.content(value_of(event))
            deed = f"{who} sends `{content}`{self.checked(event)}"
        found = deed.partition(", since it ")[2]
        return deed.replace("The ", "the ", deed.startswith("The ")), found and f"{who} {found}"

    def concluded(self, observation: str, parting: int) -> Story:
        """With the test as its last scene."""
        run, test = self._distinction.runs[self._side], self._distinction.test
        heading = f"The test {'holds' if self._side is self._distinction.holds_on else 'fails'}"
        pairs = zip(recipes_of(test), run.values, strict=True)
        known = {_on(run, recipe): value for recipe, value in pairs if value is not None}
        # The last line would only put the tuple together.
        derivation = self.derivation(App(TUPLE, tuple(known)))[:-1]
        if len(run.values) == 2 and None not in run.values:
            one, other = (self.names.of(each) for each in run.values if each is not None)
            result = f"Both are `{one}`" if run.values[0] is run.values[1] else f"`{one}` is not `{other}`"
            derivation += (f"It compares. {result}.",)
        sentence = f"On the {self._side}, {observation}."
        values = [part for value in known.values() for part in parts_of(value)]
        self.add(Note(ATTACKER, capitalised(observation), Tone.BREACH, heading), sentence, values, derivation)
        used = {self.scene_of.get(run.handles.get(each, "")) for each in variables(*recipes_of(test))}
        scenes = (
            replace(each, is_tested=each.number in used, is_parting=each.number == parting)
            for each in self.scenes
        )
        caption = f"with {coded(side_values(self._problem.protocol, self._side))}"
        return Story(self.story.lanes, tuple(scenes), self._side, caption)


def _form(signature: Signature, value: Term) -> object:
    """As much of a message as anyone can see without a key."""
    if isinstance(value, App) and (not value.args or signature.is_transparent(value.symbol)):
        return value.symbol, *(_form(signature, each) for each in value.args)
    return None if isinstance(value, App | Name) else value


def _on(run: SideRun, recipe: Term) -> Term:
    return substitute(recipe, {name: Var(run.handles.get(name, name)) for name in variables(recipe)})


def _executions(distinction: Distinction, experiments: list[Experiment]) -> dict[Side, Execution]:
    """With what leaves no event: a message that is refused, a session that stops or is silent, the test."""
    told: dict[Side, list[Event]] = {side: [] for side in Side}
    for index, move in enumerate(experiments[-1].moves):
        parts = {
            side: run.execution.events[(0, *run.ends)[index] : run.ends[index]]
            for side, run in distinction.runs.items()
        }
        sent = {side: sum(map(_is_output, part)) for side, part in parts.items()}
        for side, run in distinction.runs.items():
            before, after = (_way(each, side, run) for each in experiments[index : index + 2])
            told[side] += parts[side]
            told[side] += _lapses(move, run, before, after, parts[side], sent[side] < sent[side.other])
    executions = {}
    for side, run in distinction.runs.items():
        assert distinction.test.recipe
        test = Event(replace(distinction.test, recipe=_on(run, distinction.test.recipe)))
        thefts = run.execution.events[(0, *run.ends)[-1] :]
        executions[side] = replace(run.execution, events=(*told[side], *thefts, test))
    return executions


def _is_output(event: Event) -> bool:
    return event.move.action in (Action.SENDS, Action.PUTS)


def _way(experiment: Experiment, side: Side, run: SideRun) -> Way:
    """The one that goes on to be this run."""
    ends = run.ends[: len(experiment.moves)]
    moves = [event.move for event in run.execution.events[: (0, *ends)[-1]]]
    ways = (way for way in experiment.ways[side] if way.ends == ends)
    return next(way for way in ways if [event.move for event in way.machine.events] == moves)


def _lapses(
    move: Move, run: SideRun, before: Way, after: Way, events: tuple[Event, ...], is_quieter: bool
) -> Iterator[Event]:
    def lapse(deed: str, actor: str = move.actor) -> Event:
        return Event(Move(actor, _LAPSE, deed))

    earlier, state = before.machine.running.get(move.actor), after.machine.running.get(move.actor)
    if state is None:
        if move.action is Action.OPENS:
            yield lapse(f"finds that nothing has started `{move.actor.partition('#')[0]}`", ATTACKER)
    elif move.recipe and not any(each.move.action is Action.RECEIVES for each in events):
        step = state.next_step if earlier and not earlier.stop else None
        (message,) = after.values(replace(move, action=Action.EVALUATES))
        awaited = step if isinstance(step, Receive) else None
        yield Event(replace(move, recipe=_on(run, move.recipe)), awaited, message)
        yield lapse("rejects the message, and stops" if awaited else "is not waiting for a message")
    elif state.stop and not (earlier and earlier.stop):
        yield lapse(_stop(state))
    elif is_quieter:
        yield lapse(_silence(state))


def _stop(state: Running) -> str:
    assert state.next_step
    return f"stops, since `{state.next_step.text.removeprefix(ELSE) or state.next_step.name}` fails"


def _silence(state: Running) -> str:
    if isinstance(step := state.next_step, Lookup):
        return f"waits in vain at `{step.text or step.name}`"
    found = [each.told for each in state.role.steps[state.moved_to : state.position] if each.told]
    return "stays silent" + f", since it {' and '.join(dict.fromkeys(found))}" * bool(found)


def _thefts(execution: Execution) -> Iterator[Theft]:
    putters = {e.move.subject: e.move.actor for e in execution.events if e.move.action is Action.PUTS}
    for index, event in enumerate(execution.events):
        if event.timing and event.value and isinstance(event.step, New | Put):
            owner = event.value.owner if isinstance(event.value, Name) else putters[event.move.subject]
            role = execution.instances[owner].role
            yield Theft(index, event.step, role.written_name, event.value, event.timing)


def _interference(moves: tuple[Move, ...], run: SideRun) -> Interference:
    """From the schedule, so that it is the same on both sides. Messages go by the schedule's handles."""
    sends = {e.move.subject: e for e in run.execution.events if e.move.action is Action.SENDS}
    messages = {name: sends[handle] for name, handle in run.handles.items() if handle in sends}
    deliveries: Counter[str] = Counter()
    partners: dict[tuple[str, str], set[str]] = {}
    used: set[str] = set()
    builds = False
    for move in moves:
        if move.action is Action.RECEIVES and isinstance(move.recipe, Var) and move.recipe.name in messages:
            deliveries[move.recipe.name] += 1
            ends = (move.actor, messages[move.recipe.name].move.actor)
            for one, other in (ends, ends[::-1]):
                partners.setdefault((one, other.partition("#")[0]), set()).add(other)
        elif move.recipe is not None:
            builds |= move.action is Action.RECEIVES
            used.update(variables(move.recipe))
    replayed = {name for name, times in deliveries.items() if times > 1}
    is_crossed = any(len(each) > 1 or one in each for (one, _), each in partners.items())
    is_passed_off = any(
        len({label_of(event.step), label_of(sends[recipe.name].step)} - {""}) > 1
        for event in run.execution.events
        if isinstance(recipe := event.move.recipe, Var) and recipe.name in sends
    )
    return Interference(
        recorded=frozenset(replayed | (used & messages.keys())),
        blocked=frozenset(),
        silenced=(),
        steers=is_passed_off or (is_crossed and not replayed),
        replays=bool(replayed),
        builds=builds,
    )
