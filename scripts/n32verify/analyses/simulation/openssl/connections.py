"""Times a new and a reused connection under mutual TLS: the cold and the warm start of Zeidler et al.

Both ends are Python's `ssl`. s_client makes one connection for each process, and s_server cannot serve
without TLS, so that the baseline would have another server than the rest.
"""

import socket
import ssl
import time
from collections.abc import Iterable, Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import contextmanager
from statistics import median

from n32verify.analyses.cost.timing import Quartiles
from n32verify.analyses.simulation.hosts import LOOPBACK
from n32verify.analyses.simulation.openssl.programs import KEYS, NotMeasured, OpenSSL
from n32verify.analyses.simulation.openssl.relay import accept, connect, listen, relay
from n32verify.analyses.simulation.openssl.results import Connection
from n32verify.analyses.simulation.openssl.tls import REQUEST, check_negotiated, context_of

_REUSES = 9


def measure_connections(openssl: OpenSSL, rounds: Iterable[int]) -> tuple[Connection, ...]:
    with listen(openssl.patience) as listener, ThreadPoolExecutor(1) as pool:
        choices = [None, *((version, key) for version in ("1.2", "1.3") for key in KEYS)]
        pairs = [_Pair(openssl, listener, pool, choice) for choice in choices]
        # This also warms OpenSSL up, which loads each algorithm at its first use.
        sizes = [pair.handshake_bytes() for pair in pairs]
        samples = [[pair.sample() for pair in pairs] for _ in rounds]
    return tuple(
        Connection(pair.name, Quartiles.of(new for new, _ in own), Quartiles.of(old for _, old in own), size)
        for pair, size, own in zip(pairs, sizes, zip(*samples, strict=True), strict=True)
    )


class _Pair:
    """A client, and a server that echoes, with a choice of version and key or without TLS."""

    def __init__(
        self, openssl: OpenSSL, listener: socket.socket, pool: Executor, choice: tuple[str, str] | None
    ) -> None:
        self.name = "TLS {}, {}".format(*choice) if choice else "no TLS"
        self._patience, self._listener, self._pool, self._choice = openssl.patience, listener, pool, choice
        self._port = listener.getsockname()[1]
        self._client = context_of("client", *choice, openssl.folder) if choice else None
        self._server = context_of("server", *choice, openssl.folder) if choice else None

    def handshake_bytes(self) -> int:
        with self._serving(0), relay(self._port, 0, self._patience) as (port, passed):
            self._connect(port).close()
        return sum(len(segment.data) for segment in passed)

    def sample(self) -> tuple[float, float]:
        """The microseconds of a new connection, and of reusing it."""
        with self._serving(1 + _REUSES):
            start = time.perf_counter()
            with self._connect(self._port) as connection:
                _exchange(connection)
                new = time.perf_counter() - start
                reused = median(_exchange(connection) for _ in range(_REUSES))
                self._check(connection)
        return new * 1e6, reused * 1e6

    def _connect(self, port: int) -> socket.socket:
        connection = connect(port, self._patience)
        return self._client.wrap_socket(connection, server_hostname=LOOPBACK) if self._client else connection

    @contextmanager
    def _serving(self, requests: int) -> Iterator[None]:
        """The server's end is checked afterwards, so that no figure holds the check."""
        serving = self._pool.submit(self._serve, requests)
        yield
        with serving.result() as connection:
            self._check(connection)

    def _serve(self, requests: int) -> socket.socket:
        connection = accept(self._listener)
        if self._server:
            connection = self._server.wrap_socket(connection, server_side=True)
        for _ in range(requests):
            connection.sendall(_receive(connection))
        return connection

    def _check(self, connection: socket.socket) -> None:
        if self._choice:
            assert isinstance(connection, ssl.SSLSocket)
            check_negotiated(connection, *self._choice)


def _exchange(connection: socket.socket) -> float:
    start = time.perf_counter()
    connection.sendall(REQUEST)
    _receive(connection)
    return time.perf_counter() - start


def _receive(connection: socket.socket) -> bytes:
    data = b""
    while len(data) < len(REQUEST) and (more := connection.recv(len(REQUEST))):
        data += more
    if data != REQUEST:
        raise NotMeasured("a request did not arrive as it was sent")
    return data
