"""Times the first request under 2, 1 and 0 round trips, as in Table II of Goncharskyi et al.

The server is s_server, which has the request when it prints it. The other times are the relay's. The client
is Python's `ssl`, since a new s_client loads its algorithms in mid-handshake. Only s_client can send early
data, and it has done its loading for that before its first byte leaves.
"""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from itertools import groupby

from n32verify.analyses.cost.timing import Quartiles
from n32verify.analyses.simulation.hosts import LOOPBACK
from n32verify.analyses.simulation.openssl.programs import NotMeasured, OpenSSL, Program
from n32verify.analyses.simulation.openssl.relay import Segment, connect, relay
from n32verify.analyses.simulation.openssl.results import FirstRequest
from n32verify.analyses.simulation.openssl.tls import (
    GROUP,
    REQUEST,
    check_negotiated,
    cipher_suite,
    context_of,
)
from n32verify.protocol.frozen import frozen

_KEY = "ECDSA"
_APPLICATION_DATA = 23
_HEADER = 5


@frozen
class _Sample:
    server: float
    client: float
    since_hello: float
    round_trips: int


def measure_first_requests(openssl: OpenSSL, rounds: Iterable[int], rtt: float) -> tuple[FirstRequest, ...]:
    with ExitStack() as stack:
        modes: dict[str, _FullHandshake | _EarlyData] = {
            "2-RTT": _FullHandshake(openssl, stack, "1.2"),
            "1-RTT": _FullHandshake(openssl, stack, "1.3"),
            "0-RTT": _EarlyData(openssl, stack),
        }
        for mode in modes.values():
            _sample(mode, 0, openssl.patience)  # Warms the server up.
        samples = [[_sample(mode, rtt, openssl.patience) for mode in modes.values()] for _ in rounds]
    return tuple(map(_row, modes, zip(*samples, strict=True)))


def _start_server(openssl: OpenSSL, stack: ExitStack, options: str) -> tuple[Program, int]:
    keys = f"-cert {_KEY}-server.pem -key {_KEY}-server.key"
    server = stack.enter_context(openssl.start(f"s_server -accept {LOOPBACK}:0 {keys} {options}"))
    _, listening = server.expect(r"^ACCEPT .*:(\d+)")
    return server, int(listening[1])


class _FullHandshake:
    def __init__(self, openssl: OpenSSL, stack: ExitStack, version: str) -> None:
        self._version, self._patience = version, openssl.patience
        self._context = context_of("client", version, _KEY, openssl.folder)
        # A ticket could overtake the request, and be counted as a flight that the client waited for.
        self.server, self.port = _start_server(openssl, stack, "-num_tickets 0")

    @contextmanager
    def request(self, port: int) -> Iterator[None]:
        with self._context.wrap_socket(connect(port, self._patience), server_hostname=LOOPBACK) as connection:
            connection.sendall(REQUEST)
            yield
            check_negotiated(connection, self._version, _KEY)


class _EarlyData:
    """As in the paper, the server does not guard against replay, so one ticket serves every round."""

    def __init__(self, openssl: OpenSSL, stack: ExitStack) -> None:
        self._openssl = openssl
        self.server, self.port = _start_server(openssl, stack, "-early_data -no_anti_replay -num_tickets 1")
        (openssl.folder / "request").write_bytes(REQUEST)
        with openssl.start(self._client(self.port, "-sess_out ticket.pem")) as client:
            self.server.expect("^CIPHER is")
            # This follows the ticket, so the client has saved that by the time that it prints this.
            self.server.say("ticket sent")
            client.expect("ticket sent")

    @contextmanager
    def request(self, port: int) -> Iterator[None]:
        with self._openssl.start(self._client(port, "-sess_in ticket.pem -early_data request")) as client:
            _, outcome = client.expect("^Early data was (.*)")
            if outcome[1] != "accepted":
                raise NotMeasured(f"OpenSSL's early data was {outcome[1]}")
            yield

    @staticmethod
    def _client(port: int, options: str) -> str:
        choices = f"-tls1_3 -ciphersuites {cipher_suite('1.3', _KEY)} -groups {GROUP}"
        trust = f"-CAfile {_KEY}-ca.pem -verify_return_error"
        return f"s_client -connect {LOOPBACK}:{port} {choices} {trust} {options}"


def _sample(mode: _FullHandshake | _EarlyData, rtt: float, patience: float) -> _Sample:
    with relay(mode.port, rtt, patience) as (port, passed), mode.request(port):
        had, _ = mode.server.expect(REQUEST.decode().strip())
    hello, request = passed[0], request_segment(passed)
    round_trips = flights_before(request, passed)
    ready = request.sent if round_trips else next(each.arrived for each in passed if not each.from_client)
    return _Sample(had - hello.arrived, ready - hello.sent, had - hello.sent, round_trips)


def request_segment(passed: Sequence[Segment]) -> Segment:
    """The one that ends the request's record, which is known from TLS 1.3's Finished by its length."""
    unread = b""
    for segment in (each for each in passed if each.from_client):
        unread += segment.data
        while len(unread) >= (end := _HEADER + int.from_bytes(unread[3:_HEADER])):
            if unread[0] == _APPLICATION_DATA and end > _HEADER + len(REQUEST):
                return segment
            unread = unread[end:]
    raise NotMeasured("the relay did not see the request")


def flights_before(request: Segment, passed: Sequence[Segment]) -> int:
    """The server's flights. A flight is all that one end sends before the other sends again."""
    earlier = passed[: passed.index(request)]
    return sum(not from_client for from_client, _ in groupby(each.from_client for each in earlier))


def _row(name: str, samples: Sequence[_Sample]) -> FirstRequest:
    counts = sorted({each.round_trips for each in samples})
    if len(counts) > 1:
        raise NotMeasured(f"OpenSSL's {name} handshake took from {counts[0]} to {counts[-1]} round trips")
    return FirstRequest(
        name=name,
        server=Quartiles.of(each.server * 1e6 for each in samples),
        client=Quartiles.of(each.client * 1e6 for each in samples),
        since_hello=Quartiles.of(each.since_hello * 1e6 for each in samples),
        round_trips=counts[0],
    )
