"""The client and the server of a load test, each in a process of its own, which talk over loopback TCP.

A frame is a step's number in the run, a length, and the step's values. The client's first frame has the
number of its connection, and the server's last says that it ran to its end.
"""

import asyncio
import gc
import struct
import time
import tracemalloc
from asyncio import Barrier, StreamReader, StreamWriter
from collections import Counter
from collections.abc import AsyncIterator, Callable, Iterable, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from n32verify.analyses.cost.encoding import join, parts_of
from n32verify.analyses.cost.instructions import StepId
from n32verify.analyses.cost.operations import Operation
from n32verify.analyses.cost.primitives import primitives
from n32verify.analyses.simulation.endpoint import Endpoint, Refused, Values
from n32verify.analyses.simulation.hosts import LOOPBACK, PATIENCE, Service
from n32verify.analyses.simulation.schedule import KEY_PAIRS, SHARED, Kit, Schedule, Secret, Side, Turn, Walk
from n32verify.protocol import steps

_HEADER = struct.Struct("!HI")
_NUMBER = struct.Struct("!I")
_DONE = b"\x01"
_LONGEST_FRAME = 2**24
_BACKLOG = 1024


@dataclass
class Log:
    """What one side saw of a batch of connections. Times are in seconds."""

    completed: int = 0
    abandoned: int = 0
    """The other side hung up while it waited for a message."""
    refusals: Counter[str] = field(default_factory=Counter)
    latencies: list[float] = field(default_factory=list)
    in_steps: list[float] = field(default_factory=list)
    in_cryptography: list[float] = field(default_factory=list)
    """These three have an item for each connection that was completed."""
    cpu: float = 0
    elapsed: float = 0
    heap: list[int] = field(default_factory=list)


class _Peer(Service):
    def __init__(self, schedule: Schedule, own: Side, other: Side) -> None:
        self._program = program = schedule.program
        self._side = own
        self._forwarded = {place: program.order.index(place) for place in other.foreign}
        self._foreign = {program.order.index(place): place for place in own.foreign}
        self._awaited = [own.foreign.intersection(program.awaited_by(turn.place)) for turn in own.turns]
        self._functions, self._in_cryptography = primitives(), 0.0
        self._key_pairs: dict[Secret, Any] = {}
        self._single_use: dict[Secret, Any] = {}
        timed = {each: partial(self._timed, function) for each, function in self._functions.items()}
        ready = {each: partial(self._key_pair, each) for each in KEY_PAIRS}
        self._endpoint = Endpoint(program.protocol, program.meanings, {**timed, **ready})
        self._given: dict[int, dict[StepId, Values]] = {}
        self._log = Log()

    async def install(self, kits: Iterable[Kit]) -> None:
        for kit in kits:
            for place, values in kit.made.items():
                if not self._stores(place, values, kit.number):
                    self._given.setdefault(kit.number, {})[place] = values
            ring = self._key_pairs if kit.number == SHARED else self._single_use
            ring.update((each, self._functions[each[0]](each[1])) for each in kit.secrets)

    def _stores(self, place: StepId, values: Values, number: int) -> bool:
        step = self._program.step(place)
        if not isinstance(step, steps.Put | steps.Unique) or self._program.sends(place):
            return False
        self._endpoint.record(step, values, (number, place))
        return True

    def _timed(self, function: Callable[..., Any], *arguments: Any) -> Any:
        start = time.perf_counter()
        try:
            return function(*arguments)
        finally:
            self._in_cryptography += time.perf_counter() - start

    def _key_pair(self, operation: Operation, secret: bytes) -> Any:
        """As in `cost`, a pair that a setup generated is ready."""
        ready = self._key_pairs.get((operation, secret)) or self._single_use.pop((operation, secret), None)
        return ready or self._timed(self._functions[operation], secret)

    def _walk(self, number: int) -> Walk:
        own = self._given.get(number, {})
        walk = Walk(self._endpoint, number, self._given.get(SHARED, {}) | own)
        for place in [
            each for each in own if isinstance(s := self._program.step(each), steps.Start) and not s.many
        ]:
            del own[place]
        return walk

    async def _converse(self, walk: Walk, reader: StreamReader, writer: StreamWriter) -> tuple[float, float]:
        """Runs its steps. Returns the seconds in them, and those of that in cryptography."""
        in_steps = in_cryptography = 0.0
        for turn, awaited in zip(self._side.turns, self._awaited, strict=True):
            while awaited and not awaited <= walk.made.keys():
                await self._read_frame(walk, reader)
            start, before = time.perf_counter(), self._in_cryptography
            frame = self._take(walk, turn)
            in_steps += time.perf_counter() - start
            in_cryptography += self._in_cryptography - before
            if frame:
                writer.write(frame)
            if not turn.is_message and isinstance(turn.role.steps[turn.place.step], steps.StoreStep):
                # As if the store were a service. Otherwise one thread would make any two steps atomic.
                await asyncio.sleep(0)
        return in_steps, in_cryptography

    def _take(self, walk: Walk, turn: Turn) -> bytes:
        """The frame for the other side, if it needs this step's values."""
        try:
            made = walk.take(turn)
        except Refused as refusal:
            raise Refused(f"{turn.role.name} stops at {refusal}") from None
        if turn.place not in self._forwarded:
            return b""
        payload = join(b"", made)
        return _HEADER.pack(self._forwarded[turn.place], len(payload)) + payload

    async def _read_frame(self, walk: Walk, reader: StreamReader) -> None:
        index, size = _HEADER.unpack(await reader.readexactly(_HEADER.size))
        if index not in self._foreign or size > _LONGEST_FRAME:
            raise Refused("a frame is none of the run's")
        place = self._foreign[index]
        walk.made[place] = tuple(parts_of(await reader.readexactly(size)))
        self._stores(place, walk.made[place], walk.number)

    @asynccontextmanager
    async def _attempt(self) -> AsyncIterator[None]:
        """Of one connection. A side that only sees the other hang up has no cause to log."""
        try:
            async with asyncio.timeout(PATIENCE):
                yield
        except Refused as refusal:
            self._log.refusals[str(refusal)] += 1
        except TimeoutError:
            self._log.refusals[f"no answer within {PATIENCE} s"] += 1
        except EOFError:
            self._log.abandoned += 1
        except (ConnectionResetError, BrokenPipeError):
            pass
        except OSError as error:
            self._log.refusals[str(error.strerror or error)] += 1

    def _completed(self, spent: tuple[float, float]) -> None:
        self._log.completed += 1
        self._log.in_steps.append(spent[0])
        self._log.in_cryptography.append(spent[1])


class Server(_Peer):
    def __init__(self, schedule: Schedule) -> None:
        super().__init__(schedule, schedule.server, schedule.client)
        self._listener: asyncio.Server | None = None
        self._handlers: set[asyncio.Task[Any] | None] = set()
        self._arrival: Barrier | None = None
        self._departure: Barrier | None = None

    async def listen(self) -> int:
        self._listener = await asyncio.start_server(self._handle, LOOPBACK, 0, backlog=_BACKLOG)
        return int(self._listener.sockets[0].getsockname()[1])

    async def close(self) -> None:
        tracemalloc.stop()
        if self._listener:
            self._listener.close()

    async def expect(self, together: int = 0, *, weigh: bool = False) -> None:
        """Starts a batch. `together` connections wait for each other, and to be weighed at their end too."""
        self._log = Log(cpu=time.process_time())
        self._arrival = Barrier(together) if together else None
        self._departure = Barrier(together) if weigh else None
        if weigh:
            await self.weigh()

    async def weigh(self) -> int:
        """The bytes that Python has allocated and kept, since the first call in this batch."""
        if not tracemalloc.is_tracing():
            tracemalloc.start()
        gc.collect()
        return tracemalloc.get_traced_memory()[0]

    async def report(self) -> Log:
        await asyncio.gather(*filter(None, self._handlers))
        tracemalloc.stop()
        self._log.cpu = time.process_time() - self._log.cpu
        return self._log

    async def _handle(self, reader: StreamReader, writer: StreamWriter) -> None:
        self._handlers.add(asyncio.current_task())
        spent = walk = None
        async with self._attempt():
            (number,) = _NUMBER.unpack(await reader.readexactly(_NUMBER.size))
            await self._gather(self._arrival)
            spent = await self._converse(walk := self._walk(number), reader, writer)
        async with self._attempt():
            await self._gather(self._departure)
        if spent:
            self._completed(spent)
            writer.write(_DONE)
        del walk  # Only now, so that it is weighed.
        writer.close()
        self._handlers.discard(asyncio.current_task())

    async def _gather(self, barrier: Barrier | None) -> None:
        if barrier:
            if self._departure and barrier.n_waiting == barrier.parties - 1:
                self._log.heap.append(await self.weigh())
            await barrier.wait()


class Client(_Peer):
    def __init__(self, schedule: Schedule, port: int) -> None:
        super().__init__(schedule, schedule.client, schedule.server)
        self._port = port

    async def connect(self, numbers: Sequence[int], at_once: int) -> Log:
        """A closed loop: each of `at_once` users starts a connection when its last has ended."""
        self._log, pending = Log(), iter(numbers)

        async def user() -> None:
            for number in pending:
                await self._connection(number)

        cpu, start = time.process_time(), time.perf_counter()
        await asyncio.gather(*(user() for _ in range(at_once)))
        self._log.cpu, self._log.elapsed = time.process_time() - cpu, time.perf_counter() - start
        return self._log

    async def _connection(self, number: int) -> None:
        start = time.perf_counter()
        async with self._attempt(), self._stream() as (reader, writer):
            writer.write(_NUMBER.pack(number))
            spent = await self._converse(self._walk(number), reader, writer)
            latency = time.perf_counter() - start
            if await reader.read() == _DONE:
                self._completed(spent)
                self._log.latencies.append(latency)

    async def repeat(self, number: int, copies: int) -> Log:
        """Sends the same bytes on each connection: all that it sends before it first waits for the server."""
        self._log, walk, flight = Log(), self._walk(number), _NUMBER.pack(number)
        for turn, awaited in zip(self._side.turns, self._awaited, strict=True):
            if awaited:
                break
            flight += self._take(walk, turn)

        async def copy() -> None:
            async with self._attempt(), self._stream() as (reader, writer):
                writer.write(flight)
                writer.write_eof()
                await reader.read()

        await asyncio.gather(*(copy() for _ in range(copies)))
        return self._log

    @asynccontextmanager
    async def _stream(self) -> AsyncIterator[tuple[StreamReader, StreamWriter]]:
        reader, writer = await asyncio.open_connection(LOOPBACK, self._port)
        try:
            yield reader, writer
        finally:
            writer.close()
            with suppress(OSError):
                await writer.wait_closed()
