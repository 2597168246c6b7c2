"""Times the cryptographic calls of honest runs, and nothing that the interpreter does between them."""

import gc
import platform
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from statistics import median, quantiles
from typing import Any

from n32verify.analyses.cost.interpreter import execute
from n32verify.analyses.cost.operations import Operation
from n32verify.analyses.cost.program import Instruction, Place
from n32verify.analyses.cost.tally import Tally, Work
from n32verify.analyses.cost.timeline import timeline
from n32verify.errors import InputError

Clock = Callable[[], int]
_Call = tuple[Callable[..., Any], list[Any]]

_COARSEST_TICK_NS = 20_000


@dataclass(frozen=True)
class Spread:
    """Microseconds. Order statistics, which a round that was interrupted does not move."""

    lower_quartile: float
    median: float
    upper_quartile: float

    @classmethod
    def of(cls, samples: Iterable[float]) -> "Spread":
        return cls(*quantiles(samples, method="inclusive"))


@dataclass(frozen=True)
class Timed:
    tally: Tally
    calls: tuple[Instruction, ...]
    rounds: tuple[tuple[float, ...], ...]
    """The microseconds of each call, in each round."""

    def cpu(self, *works: Work) -> Spread:
        return Spread.of(self.cpu_by_round(works))

    def time_to(self, place: Place, rtt: float) -> Spread:
        """Along the critical path, with `rtt` in microseconds."""
        return Spread.of(done[place] for done in self.timelines(rtt))

    def cpu_by_round(self, works: Iterable[Work], operations: Iterable[Operation] = Operation) -> list[float]:
        instances, wanted = {instance for work in works for instance in work.instances}, set(operations)
        chosen = [
            index
            for index, call in enumerate(self.calls)
            if call.place.instance in instances and call.operation in wanted
        ]
        return [sum(times[index] for index in chosen) for times in self.rounds]

    def timelines(self, rtt: float) -> Iterator[dict[Place, float]]:
        return (timeline(self.tally.program, self._by_step(times), rtt) for times in self.rounds)

    def _by_step(self, times: Sequence[float]) -> dict[Place, float]:
        durations: dict[Place, float] = defaultdict(float)
        for call, duration in zip(self.calls, times, strict=True):
            durations[call.place] += duration
        return durations


@dataclass(frozen=True)
class Measurement:
    runs: tuple[Timed, ...]
    rounds: int
    clock: str
    platform: str

    def operation_times(self) -> dict[Operation, Spread]:
        samples: dict[object, list[float]] = defaultdict(list)
        for run in self.runs:
            for call, times in zip(run.calls, zip(*run.rounds, strict=True), strict=True):
                samples[call.operation] += times
        return {operation: Spread.of(samples[operation]) for operation in Operation if operation in samples}


def measure(tallies: Sequence[Tally], rounds: int, clock: Clock | None = None) -> Measurement:
    """Executes each run once, and then repeats the calls that it made, with the same arguments.

    Each round takes the runs in turn, so that a change in the machine's load falls on all of them alike.
    """
    if not find_spec("cryptography"):
        raise InputError(
            "measuring needs the `cryptography` package, which is not installed",
            hint="it is the `cost` extra: pip install cryptography",
        )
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
            [(functions[operation], [results[slot] for slot in each.inputs]) for each, operation in made]
        )
    clock = clock or _best_clock()
    samples = _sample(calls, rounds, clock)
    return Measurement(
        runs=tuple(map(Timed, tallies, instructions, samples)),
        rounds=rounds,
        clock="thread CPU time" if clock is time.thread_time_ns else "elapsed time",
        platform=_platform(),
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
    idle: list[_Call] = [(lambda *_: None, [b"", b""])] * 9
    samples: list[list[tuple[float, ...]]] = [[] for _ in runs]
    was_collecting = gc.isenabled()
    gc.disable()
    try:
        for _ in range(rounds):
            overhead = median(_nanoseconds(idle, clock))
            for calls, kept in zip(runs, samples, strict=True):
                _nanoseconds(calls, clock)  # Warms the caches, so that the order of the runs does not matter.
                kept.append(tuple(max(0, each - overhead) / 1000 for each in _nanoseconds(calls, clock)))
    finally:
        if was_collecting:
            gc.enable()
    return [tuple(kept) for kept in samples]


def _nanoseconds(calls: list[_Call], clock: Clock) -> list[int]:
    times = []
    for function, arguments in calls:
        start = clock()
        function(*arguments)
        times.append(clock() - start)
    return times


def _platform() -> str:
    from cryptography import __version__
    from cryptography.hazmat.backends.openssl import backend

    library = " ".join(backend.openssl_version_text().split()[:2])
    machine = f"{platform.system()} {platform.machine()}"
    return f"cryptography {__version__}, {library}, Python {platform.python_version()}, {machine}"
