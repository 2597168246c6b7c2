"""A seeded discrete-event model (SimPy) of an honest run over TCP, from its measured times and its sizes.

TCP is NewReno (RFC 5681, 6582) without window inflation, with RFC 6928's initial window and Linux's timers.
"""

import math
from collections.abc import Callable, Generator, Mapping
from itertools import cycle, islice
from random import Random
from typing import Any, NamedTuple

from simpy import Environment, Event

from n32verify.analyses.cost.instructions import StepId
from n32verify.analyses.cost.program import CompiledRun
from n32verify.analyses.cost.settings import Route
from n32verify.analyses.cost.tally import timeline
from n32verify.analyses.cost.timing import TimedRun
from n32verify.analyses.simulation.results import TCP, Journey, Percentiles


class _Link:
    """One direction: a queue before a wire of limited bandwidth, on which packets keep their order."""

    def __init__(self, clock: Environment, route: Route, chance: Random) -> None:
        self._clock, self._route, self._chance = clock, route, chance
        self._free_at = self._last_arrival = 0.0

    def on_wire(self, payload: int) -> float:
        return 8 * (payload + TCP.header_bytes) / self._route.bandwidth if self._route.bandwidth else 0

    def flight(self) -> float | None:
        """None for a packet that is lost."""
        route = self._route
        if route.loss and self._chance.random() < route.loss / 100:
            return None
        return route.rtt / 2 + (self._chance.expovariate(1 / route.jitter) if route.jitter else 0)

    def carry(self, payload: int, arrive: Callable[[], None]) -> None:
        """A bare acknowledgement takes no bandwidth: it would mostly ride on data."""
        now = self._clock.now
        if payload:
            self._free_at = max(now, self._free_at) + self.on_wire(payload)
        if (flight := self.flight()) is not None:
            self._last_arrival = max(self._last_arrival, max(now, self._free_at) + flight)
            _later(self._clock, self._last_arrival - now, arrive)


def _later(clock: Environment, delay: float, action: Callable[[], None]) -> None:
    clock.timeout(delay).callbacks.append(lambda _: action())


class _Stream:
    """One direction of a connection, both its ends. It counts in segments."""

    reverse: "_Stream"

    def __init__(self, clock: Environment, route: Route, chance: Random) -> None:
        self._clock, self.link = clock, _Link(clock, route, chance)
        sample = route.rtt + 2 * route.jitter + self.link.on_wire(TCP.segment_bytes)
        self._timeout = sample + max(TCP.least_timeout, 2 * sample)
        self._segments: list[tuple[int, Event | None]] = []
        """The size of each, and for the last of a message the event of its delivery."""
        self._window, self._threshold = float(TCP.initial_window), math.inf
        self._next = self._acknowledged = self._recover = self._duplicates = self._retries = self._timer = 0
        self._arrived: set[int] = set()
        self.delivered = 0

    def send(self, size: int, delivery: Event) -> None:
        whole, last = divmod(max(size, 1) - 1, TCP.segment_bytes)
        self._segments += [*[(TCP.segment_bytes, None)] * whole, (last + 1, delivery)]
        self._pump()

    def _pump(self) -> None:
        while self._next < min(len(self._segments), self._acknowledged + int(self._window)):
            if self._next == self._acknowledged:
                self._restart_timer()
            self._transmit(self._next)
            self._next += 1

    def _transmit(self, index: int) -> None:
        acknowledges = self.reverse.delivered
        self.link.carry(self._segments[index][0], lambda: self._arrive(index, acknowledges))

    def _arrive(self, index: int, acknowledges: int) -> None:
        self.reverse.acknowledge(acknowledges, is_bare=False)
        self._arrived.add(index)
        while self.delivered in self._arrived:
            if delivery := self._segments[self.delivered][1]:
                delivery.succeed()
            self.delivered += 1
        delivered = self.delivered
        self.reverse.link.carry(0, lambda: self.acknowledge(delivered, is_bare=True))

    def acknowledge(self, count: int, *, is_bare: bool) -> None:
        if count > self._acknowledged:
            for _ in range(count - self._acknowledged):
                self._window += 1 if self._window < self._threshold else 1 / self._window
            self._acknowledged, self._next = count, max(self._next, count)
            self._duplicates = self._retries = 0
            self._restart_timer()
            if count < min(self._recover, self._next):
                self._transmit(count)
            self._pump()
        elif is_bare and count == self._acknowledged < self._next:
            self._duplicates += 1
            if self._duplicates == TCP.duplicate_acknowledgements and count >= self._recover:
                self._window = self._threshold = max((self._next - count) / 2, 2)
                self._recover = self._next
                self._transmit(count)

    def _restart_timer(self) -> None:
        self._timer = timer = self._timer + 1
        _later(self._clock, self._timeout * 2**self._retries, lambda: self._expire(timer))

    def _expire(self, timer: int) -> None:
        if timer == self._timer and self._acknowledged < self._next and self._retries < TCP.data_retries:
            self._threshold = max((self._next - self._acknowledged) / 2, 2)
            self._window, self._next, self._recover = 1, self._acknowledged, 0
            self._retries += 1
            self._pump()


def _setup_time(link: _Link) -> float | None:
    """Until the client has a SYN-ACK. None if it gives up."""
    best = math.inf
    for attempt in range(TCP.syn_retries + 1):
        if (start := TCP.syn_timeout * (2**attempt - 1)) >= best:
            break
        if (there := link.flight()) is not None and (back := link.flight()) is not None:
            best = min(best, start + there + back + 2 * link.on_wire(0))
    return best if best < math.inf else None


class _Action(NamedTuple):
    place: StepId
    awaited: tuple[tuple[StepId, StepId | None], ...]
    """Each cause, with this step if it comes over the network."""
    messages: tuple[tuple[StepId, tuple[str, str], int], ...]
    """The step that receives each, the two parties, and its size."""
    is_awaited: bool


class NetworkModel:
    def __init__(self, program: CompiledRun) -> None:
        # A setup is over beforehand, unless it waits for a session. As in `cost`, it takes no time.
        live = [place for place, time in timeline(program, {}, 0).items() if time >= 0]
        self._setups = {id for id, each in program.execution.instances.items() if each.role.is_setup}
        known = set(live)
        awaited = {place: [each for each in program.awaited_by(place) if each in known] for place in live}
        self.steps = len(live)
        self._scripts: dict[str, list[_Action]] = {}
        for place in live:
            followers = [each for each in live if place in awaited[each]]
            messages = tuple(
                (each, (program.party(place), program.party(each)), program.bytes_of(place))
                for each in followers
                if program.sends(place)
            )
            waits = tuple((each, place if program.sends(each) else None) for each in awaited[place])
            action = _Action(place, waits, messages, bool(followers))
            self._scripts.setdefault(place.instance, []).append(action)

    def trial(self, route: Route, durations: Mapping[StepId, float], chance: Random) -> dict[StepId, float]:
        """When each step is done that ever is, in milliseconds from the client's `connect`."""
        if (connected := _setup_time(_Link(Environment(), route, chance))) is None:
            return {}
        clock, done = Environment(connected), dict[StepId, float]()
        streams: dict[tuple[str, str], _Stream] = {}
        events: dict[tuple[StepId, StepId | None], Event] = {}

        def event(cause: StepId, receiver: StepId | None) -> Event:
            return events.get((cause, receiver)) or events.setdefault((cause, receiver), clock.event())

        def stream(parties: tuple[str, str]) -> _Stream:
            if parties not in streams:
                there, back = _Stream(clock, route, chance), _Stream(clock, route, chance)
                there.reverse, back.reverse = back, there
                streams[parties[::-1]], streams[parties] = back, there
            return streams[parties]

        def run(script: list[_Action]) -> Generator[Event, Any, None]:
            busy_until = connected
            for action in script:
                for cause, receiver in action.awaited:
                    yield event(cause, receiver)
                    busy_until = max(busy_until, clock.now)
                if action.place.instance not in self._setups:
                    busy_until += durations.get(action.place, 0)
                done[action.place] = busy_until
                if action.is_awaited:
                    yield clock.timeout(max(0, busy_until - clock.now))
                    event(action.place, None).succeed()
                for receiver, parties, size in action.messages:
                    stream(parties).send(size, event(action.place, receiver))

        for script in self._scripts.values():
            clock.process(run(script))
        clock.run()
        return done


def journey(run: TimedRun, route: Route, trials: int, seed: int) -> Journey:
    """Each trial takes the times of the next round that was measured. Without chance, one each is enough."""
    model, marks, chance = NetworkModel(run.tally.program), run.tally.milestones, Random(seed)
    rounds = [{place: time / 1000 for place, time in run.by_step(times).items()} for times in run.rounds]
    count = trials if route.is_random else min(trials, len(rounds))
    first = marks.first_sent and marks.first_sent.instance
    timelines = [model.trial(route, durations, chance) for durations in islice(cycle(rounds), count)]
    complete = [done for done in timelines if len(done) == model.steps]

    def until(place: StepId | None) -> Percentiles | None:
        return Percentiles.of([done[place] for done in complete]) if place else None

    return Journey(
        name=run.tally.name,
        route=route,
        trials=count,
        failures=count - len(complete),
        request=until(marks.request_opened),
        reply=until(marks.reply_opened),
        first_session=until(max(each for each in run.tally.program.order if each.instance == first)),
        end=Percentiles.of([max(done.values()) for done in complete]),
    )
