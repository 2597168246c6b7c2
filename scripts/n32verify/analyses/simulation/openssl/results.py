"""What was measured of real OpenSSL. Times are in microseconds, unless a field says otherwise."""

from n32verify.analyses.cost.timing import Quartiles
from n32verify.protocol.frozen import frozen


@frozen
class Connection:
    name: str
    new: Quartiles
    """To connect, shake hands, send one request and have its reply."""
    reused: Quartiles
    """To send one request on an open connection and have its reply."""
    handshake_bytes: int
    """TLS records in both directions, without TCP's headers."""


@frozen
class FirstRequest:
    name: str
    server: Quartiles
    """From the ClientHello's arrival until the server has the request."""
    client: Quartiles
    """From sending the ClientHello until sending the request, or for 0-RTT until the ServerHello arrives."""
    since_hello: Quartiles
    """From sending the ClientHello until the server has the request."""
    round_trips: int
    """The server's flights that the client had before it sent the request."""


@frozen
class Yardstick:
    version: str = ""
    """Of the `openssl` program."""
    library: str = ""
    """The version of OpenSSL in Python's `ssl` module."""
    not_run: str = ""
    """Why nothing was measured. The other fields are then empty."""
    rounds: int = 0
    rtt: float = 0.0
    """Milliseconds."""
    connections: tuple[Connection, ...] = ()
    first_requests: tuple[FirstRequest, ...] = ()
