"""A relay on loopback that delays one connection, and notes what passed and when."""

import select
import socket
import time
from collections import deque
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

from n32verify.analyses.simulation.hosts import LOOPBACK
from n32verify.protocol.frozen import frozen


@frozen
class Segment:
    """What one read gave. Times are by `perf_counter`."""

    from_client: bool
    data: bytes
    sent: float
    arrived: float


def listen(patience: float) -> socket.socket:
    listener = socket.create_server((LOOPBACK, 0))
    listener.settimeout(patience)
    return listener


def accept(listener: socket.socket) -> socket.socket:
    connection, _ = listener.accept()
    connection.settimeout(listener.gettimeout())
    return _without_nagle(connection)


def connect(port: int, patience: float) -> socket.socket:
    return _without_nagle(socket.create_connection((LOOPBACK, port), patience))


def _without_nagle(connection: socket.socket) -> socket.socket:
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return connection


@contextmanager
def relay(server_port: int, rtt: float, patience: float) -> Iterator[tuple[int, list[Segment]]]:
    """Gives the port for the client, which must hang up within the block, and the list of what passed.

    `rtt` is in milliseconds. TCP's own handshake is not delayed.
    """
    passed: list[Segment] = []

    def serve() -> None:
        with accept(listener) as client:
            _forward(client, server, rtt / 2000, passed)
        with suppress(OSError):
            server.shutdown(socket.SHUT_RDWR)

    with (
        listen(patience) as listener,
        connect(server_port, patience) as server,
        ThreadPoolExecutor(1) as pool,
    ):
        port, serving = listener.getsockname()[1], pool.submit(serve)
        try:
            yield port, passed
        except BaseException:
            # The relay may still wait for a client that never came.
            with suppress(OSError):
                connect(port, patience).close()
            raise
        serving.result()


def _forward(client: socket.socket, server: socket.socket, delay: float, passed: list[Segment]) -> None:
    """Until either end hangs up, and what was under way has arrived."""
    under_way: deque[tuple[float, bool, bytes]] = deque()
    ends = [client, server]
    while ends or under_way:
        wait = max(0, under_way[0][0] + delay - time.perf_counter()) if under_way else client.gettimeout()
        if ends:
            # `select` waits to the microsecond, where `selectors` and `asyncio` round up to a millisecond.
            readable, _, _ = select.select(ends, [], [], wait)
            if not (readable or under_way):
                raise TimeoutError("neither end sent anything to the relay")
            for end in readable:
                if data := _receive(end):
                    under_way.append((time.perf_counter(), end is client, data))
                else:
                    ends = []
        else:
            time.sleep(wait or 0)
        while under_way and under_way[0][0] + delay <= (now := time.perf_counter()):
            sent, from_client, data = under_way.popleft()
            passed.append(Segment(from_client, data, sent, now))
            with suppress(ConnectionError):
                (server if from_client else client).sendall(data)


def _receive(end: socket.socket) -> bytes:
    try:
        return end.recv(1 << 16)
    except ConnectionError:
        return b""
