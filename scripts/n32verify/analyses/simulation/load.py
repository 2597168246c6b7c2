"""The load test of one honest run: throughput, latency, memory, and many copies of one first flight."""

from collections.abc import Callable, Sequence
from itertools import islice, takewhile
from statistics import median

from n32verify.analyses.cost.primitives import primitives
from n32verify.analyses.cost.tally import Tally
from n32verify.analyses.simulation.hosts import Host
from n32verify.analyses.simulation.peers import Client, Log, Server
from n32verify.analyses.simulation.results import Copies, CpuTime, Level, LoadResult, Memory, Percentiles
from n32verify.analyses.simulation.schedule import Schedule, kits

COPIES = 100
_WARM_UP = 10
_WEIGHED = 100


class LoadTest:
    def __init__(self, tally: Tally, client: Host, server: Host) -> None:
        self._tally, self._client, self._server = tally, client, server
        self._schedule = Schedule.of(tally)
        self._kits = kits(self._schedule, primitives())
        server.start(Server, self._schedule)
        client.start(Client, self._schedule, server.call(Server.listen))
        self._provide(1)
        self._batch(_WARM_UP, 1)

    def run(self, loads: Sequence[int], connections: int, progress: Callable[[str], None]) -> LoadResult:
        levels = []
        for load in loads:
            progress(f"{self._tally.name} at a load of {load}")
            levels.append(self._level(load, max(load, connections)))
        return LoadResult(self._tally.name, tuple(levels), self._memory(), self._copies())

    def _provide(self, count: int) -> list[int]:
        """Runs the setups for that many connections. The time of this is in no figure."""
        made = list(islice(self._kits, count))
        self._client.call(Client.install, [*map(self._schedule.client.share_of, made)])
        self._server.call(Server.install, [*map(self._schedule.server.share_of, made)])
        return [kit.number for kit in made]

    def _batch(self, count: int, load: int, *, weigh: bool = False) -> tuple[Log, Log]:
        numbers = self._provide(count)
        self._server.call(Server.expect, count if weigh else 0, weigh=weigh)
        return self._client.call(Client.connect, numbers, load), self._server.call(Server.report)

    def _level(self, load: int, count: int) -> Level:
        client, server = logs = self._batch(count, load)
        return Level(
            load=load,
            connections=count,
            failures=count - client.completed,
            causes=dict(client.refusals + server.refusals),
            per_second=client.completed / client.elapsed,
            latency=Percentiles.of([1000 * each for each in client.latencies]),
            cpu=_cpu_time(logs, count) if client.completed else None,
        )

    def _memory(self) -> Memory | None:
        _, server = self._batch(_WEIGHED, _WEIGHED, weigh=True)
        if server.completed < _WEIGHED:
            return None
        idle, full = (each // _WEIGHED for each in server.heap)
        if not any(each.instance in self._tally.program.recurring for each in self._schedule.server.provided):
            return Memory(full, idle, None)
        before = self._server.call(Server.weigh)
        self._provide(_WEIGHED)
        grown = self._server.call(Server.weigh) - before
        self._server.call(Server.report)
        return Memory(full, idle, grown // _WEIGHED)

    def _copies(self) -> Copies | None:
        program, side = self._tally.program, self._schedule.client
        flight = takewhile(lambda turn: side.foreign.isdisjoint(program.awaited_by(turn.place)), side.turns)
        if all(turn.place != self._tally.milestones.first_sent for turn in flight):
            return None
        (number,) = self._provide(1)
        self._server.call(Server.expect, COPIES)
        client, server = self._client.call(Client.repeat, number, COPIES), self._server.call(Server.report)
        is_early = self._tally.round_trips_before_request == 0
        return Copies(
            COPIES, server.completed + server.abandoned, is_early, dict(client.refusals + server.refusals)
        )


def _cpu_time(logs: Sequence[Log], count: int) -> CpuTime:
    """The steps are timed by the wall clock, so medians keep other processes' time out."""
    cryptography = sum(median(log.in_cryptography) for log in logs)
    in_steps = sum(median(log.in_steps) for log in logs)
    rest = max(0, sum(log.cpu for log in logs) / count - in_steps)
    return CpuTime(*(1e6 * each for each in (cryptography, in_steps - cryptography, rest)))
