"""Times the cryptographic calls of honest runs, and sets the ratios of those times beside published ones.

Nothing that the interpreter does between the calls is timed.
"""

import gc
import os
import platform
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from importlib.util import find_spec
from operator import add, truediv
from statistics import median, quantiles
from typing import Any, NamedTuple

from n32verify.analyses.cost.instructions import Instruction, StepId
from n32verify.analyses.cost.operations import Operation
from n32verify.analyses.cost.program import execute
from n32verify.analyses.cost.settings import Published, Reference, Route
from n32verify.analyses.cost.tally import Tally, Work, timeline
from n32verify.errors import InputError
from n32verify.protocol.frozen import frozen

Clock = Callable[[], int]


class _Call(NamedTuple):
    function: Callable[..., Any]
    arguments: list[Any]
    is_slow: bool = False


_COARSEST_TICK_NS = 20_000
SLOW_ROUNDS = 5
"""A slow operation is timed in this many rounds, and later rounds repeat those times."""
AGREEMENT = 0.1
"""Two ratios agree when they differ by at most this share of the published one."""


@frozen
class Quartiles:
    """Microseconds. Order statistics, which a round that was interrupted does not move."""

    lower_quartile: float
    median: float
    upper_quartile: float

    @classmethod
    def of(cls, samples: Iterable[float]) -> "Quartiles":
        return cls(*quantiles(samples, method="inclusive"))


@frozen
class TimedRun:
    tally: Tally
    calls: tuple[Instruction, ...]
    rounds: tuple[tuple[float, ...], ...]
    """The microseconds of each call, in each round."""

    def cpu(self, *works: Work) -> Quartiles:
        return Quartiles.of(self.cpu_by_round(works))

    def time_to(self, place: StepId, rtt: float) -> Quartiles:
        """Along the critical path, with `rtt` in microseconds."""
        return Quartiles.of(done[place] for done in self.timelines(rtt))

    def milliseconds_to(self, place: StepId, route: Route) -> float:
        return self.time_to(place, route.rtt * 1000).median / 1000

    def cpu_by_round(self, works: Iterable[Work], operations: Iterable[Operation] = Operation) -> list[float]:
        instances, wanted = {instance for work in works for instance in work.instances}, set(operations)
        chosen = [
            index
            for index, call in enumerate(self.calls)
            if call.place.instance in instances and call.operation in wanted
        ]
        return [sum(times[index] for index in chosen) for times in self.rounds]

    def timelines(self, rtt: float) -> Iterator[dict[StepId, float]]:
        return (timeline(self.tally.program, self.by_step(times), rtt) for times in self.rounds)

    def by_step(self, times: Sequence[float]) -> dict[StepId, float]:
        durations: dict[StepId, float] = defaultdict(float)
        for call, duration in zip(self.calls, times, strict=True):
            durations[call.place] += duration
        return durations


@frozen
class Measurement:
    runs: tuple[TimedRun, ...]
    rounds: int
    clock: str
    platform: str

    def operation_times(self) -> dict[Operation, Quartiles]:
        samples: dict[object, list[float]] = defaultdict(list)
        for run in self.runs:
            for call, times in zip(run.calls, zip(*run.rounds, strict=True), strict=True):
                samples[call.operation] += times
        return {
            operation: Quartiles.of(samples[operation]) for operation in Operation if operation in samples
        }


def require(*packages: str) -> None:
    if missing := next((each for each in packages if not find_spec(each)), None):
        raise InputError(
            f"measuring needs the `{missing}` package, which is not installed",
            hint='it is in the `cost` extra: in a clone, pip install ".[cost]"',
        )


def measure(tallies: Sequence[Tally], rounds: int, clock: Clock | None = None) -> Measurement:
    """Executes each run once, and then repeats the calls that it made, with the same arguments.

    Each round takes the runs in turn, so that a change in the machine's load falls on all of them alike.
    """
    require("cryptography")
    from n32verify.analyses.cost.primitives import primitives

    functions = primitives()
    instructions: list[tuple[Instruction, ...]] = []
    calls: list[list[_Call]] = []
    for tally in tallies:
        results = execute(tally.program, functions)
        made = [
            (each, each.operation)
            for each in tally.program.instructions
            if isinstance(each.operation, Operation)
        ]
        instructions.append(tuple(each for each, _ in made))
        calls.append(
            [
                _Call(functions[operation], [results[slot] for slot in each.inputs], operation.is_slow)
                for each, operation in made
            ]
        )
    clock = clock or _best_clock()
    samples = _sample(calls, rounds, clock)
    return Measurement(
        runs=tuple(map(TimedRun, tallies, instructions, samples)),
        rounds=rounds,
        clock="thread CPU time" if clock is time.thread_time_ns else "elapsed time",
        platform=platform_text(),
    )


def _best_clock() -> Clock:
    """The thread's CPU clock ignores other processes, but some systems advance it only in long ticks."""
    clock = time.thread_time_ns
    ticks = []
    for _ in range(5):
        start = clock()
        while (now := clock()) == start:
            pass
        ticks.append(now - start)
    return clock if min(ticks) < _COARSEST_TICK_NS else time.perf_counter_ns


def _sample(runs: list[list[_Call]], rounds: int, clock: Clock) -> list[tuple[tuple[float, ...], ...]]:
    idle = [_Call(lambda *_: None, [b"", b""])] * 9
    samples: list[list[tuple[float, ...]]] = [[] for _ in runs]
    was_collecting = gc.isenabled()
    gc.disable()
    try:
        for number in range(rounds):
            overhead = median(_nanoseconds(idle, clock))
            for calls, kept in zip(runs, samples, strict=True):
                quick = [call for call in calls if not call.is_slow]
                _nanoseconds(quick, clock)  # Warms the caches, so that the order of the runs does not matter.
                timed = _nanoseconds(calls if number < SLOW_ROUNDS else quick, clock)
                times = [max(0, each - overhead) / 1000 for each in timed]
                for index in (i for i, call in enumerate(calls) if call.is_slow and number >= SLOW_ROUNDS):
                    times.insert(index, kept[number % SLOW_ROUNDS][index])
                kept.append(tuple(times))
    finally:
        if was_collecting:
            gc.enable()
    return [tuple(kept) for kept in samples]


def _nanoseconds(calls: list[_Call], clock: Clock) -> list[int]:
    times = []
    for function, arguments, _ in calls:
        start = clock()
        function(*arguments)
        times.append(clock() - start)
    return times


def platform_text() -> str:
    from cryptography import __version__
    from cryptography.hazmat.backends.openssl import backend

    library = " ".join(backend.openssl_version_text().split()[:2])
    machine = f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores"
    return f"cryptography {__version__}, {library}, Python {platform.python_version()}, {machine}"


@frozen
class ComparedOption:
    model: str
    published: Published
    sending: float
    receiving: float
    """The measured calls, added up as the reference defines its two latencies, with no network delay."""
    published_ratio: float
    cpu_ratio: Quartiles
    """Of all parties together."""
    latency_ratio: float
    explanation: str


@frozen
class Comparison:
    reference: Reference
    options: tuple[ComparedOption, ...]
    """In the reference's order."""


@frozen
class _Figures:
    """Each list has one figure for each round."""

    tally: Tally
    cpu: list[float]
    public_key_cpu: list[float]
    sending: list[float]
    receiving: list[float]

    @property
    def latency(self) -> list[float]:
        return list(map(add, self.sending, self.receiving))


def compare(measurement: Measurement, reference: Reference | None) -> Comparison | None:
    """None unless the baseline and another of the reference's options were measured."""
    if not reference:
        return None
    runs = {run.tally.name: run for run in measurement.runs}
    known = {model: each for model in reference.options if model in runs and (each := _figures(runs[model]))}
    base = known.get(reference.baseline)
    if not base or len(known) < 2 or not all(base.cpu + base.latency):
        return None
    return Comparison(reference, tuple(_compared(each, base, reference) for each in known.values()))


def _figures(run: TimedRun) -> _Figures | None:
    marks, parties = run.tally.milestones, run.tally.parties
    if not (marks.first_sent and marks.first_answered and marks.request_sent):
        return None
    timelines = list(run.timelines(rtt=0))
    return _Figures(
        tally=run.tally,
        cpu=run.cpu_by_round(parties),
        public_key_cpu=run.cpu_by_round(parties, (each for each in Operation if each.is_public_key)),
        sending=[done[marks.request_sent] for done in timelines],
        receiving=[done[marks.first_answered] - done[marks.first_sent] for done in timelines],
    )


def _ratio(own: list[float], base: list[float]) -> Quartiles:
    """Within each round, so that the machine's load at that moment cancels."""
    return Quartiles.of(map(truediv, own, base))


def _compared(own: _Figures, base: _Figures, reference: Reference) -> ComparedOption:
    published = reference.options[own.tally.name]
    published_ratio = published.total / reference.options[reference.baseline].total
    cpu_ratio, latency_ratio = _ratio(own.cpu, base.cpu), _ratio(own.latency, base.latency).median
    sentences = [_work(own, base)]
    if own is not base:
        sentences += _gap(own, base, reference, published_ratio)
    return ComparedOption(
        model=own.tally.name,
        published=published,
        sending=median(own.sending),
        receiving=median(own.receiving),
        published_ratio=published_ratio,
        cpu_ratio=cpu_ratio,
        latency_ratio=latency_ratio,
        explanation=" ".join([*sentences, published.note]).strip(),
    )


def _work(own: _Figures, base: _Figures) -> str:
    count, base_count = own.tally.public_key_operations, base.tally.public_key_operations
    cpu = median(own.cpu)
    operations = f"{count or 'no'} public-key operation{'s' if count > 1 else ''}"
    if count and cpu:
        time = f"spends {median(own.public_key_cpu) / cpu:.0%} of its {cpu:.0f} µs on such work"
    else:
        time = f"takes {cpu:.0f} µs"
    if own is base:
        return f"The baseline does {operations}, and {time}."
    against = "as many as the baseline" if count == base_count else f"against the baseline's {base_count}"
    return f"It does {operations}, {against}, and {time}."


def _gap(own: _Figures, base: _Figures, reference: Reference, published: float) -> list[str]:
    table = reference.title
    cpu, latency = _ratio(own.cpu, base.cpu).median, _ratio(own.latency, base.latency).median

    def agrees(ratio: float) -> bool:
        return abs(ratio - published) <= AGREEMENT * published

    def against_published(figures: _Figures) -> str:
        measured, total = median(figures.latency), reference.options[figures.tally.name].total
        return f"{measured:.0f} µs here against {total:g}"

    if agrees(cpu):
        return [f"Its CPU ratio, {cpu:.2f}, is within {AGREEMENT:.0%} of {table}'s {published:.2f}."]
    gap = f"Its CPU ratio is {cpu:.2f}, where {table} has {published:.2f}."
    counting = f"Added up as in {table}, the ratio is {latency:.2f}."
    if own.tally.round_trips_before_request:
        twice = f"the sum of the latencies counts {median(own.receiving):.0f} µs twice"
        counting = (
            f"Its request waits for the server, so {twice}; added up that way, the ratio is {latency:.2f}."
        )
    if agrees(latency):
        return [gap, counting, f"That is within {AGREEMENT:.0%}: the way of counting accounts for the gap."]
    rest = (
        f"The way of counting does not explain the whole gap: its latency is {against_published(own)}, "
        f"and the baseline's is {against_published(base)}."
    )
    return [gap, counting, rest]
