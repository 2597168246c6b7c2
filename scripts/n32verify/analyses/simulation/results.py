"""What `simulate` finds, as plain data. It needs none of the `cost` extra."""

from collections.abc import Sequence
from enum import StrEnum
from statistics import quantiles
from typing import NamedTuple

from n32verify.analyses.cost.settings import Route
from n32verify.analyses.performance_claims import Figures, PerformanceEntry
from n32verify.analyses.simulation.openssl.results import Yardstick
from n32verify.protocol.frozen import frozen
from n32verify.protocol.problem import AttackKind


@frozen
class Percentiles:
    """Milliseconds."""

    p5: float
    p50: float
    p95: float
    p99: float

    @classmethod
    def of(cls, samples: Sequence[float]) -> "Percentiles | None":
        if not samples:
            return None
        cuts = quantiles(samples, n=100, method="inclusive") if len(samples) > 1 else [*samples] * 99
        return cls(*(cuts[each - 1] for each in (5, 50, 95, 99)))


@frozen
class CpuTime:
    """Microseconds for one connection, in both processes."""

    cryptography: float
    interpreter: float
    transport: float
    """The rest: sockets, frames and the event loop."""

    @property
    def total(self) -> float:
        return self.cryptography + self.interpreter + self.transport


@frozen
class Level:
    load: int
    connections: int
    failures: int
    causes: dict[str, int]
    per_second: float
    latency: Percentiles | None
    """From the client's `connect` to its last step."""
    cpu: CpuTime | None


@frozen
class Memory:
    """Bytes of the server's Python heap."""

    per_connection: int
    """At its last step, with all that it has computed."""
    idle: int
    """The part of that which an open socket takes before any step."""
    per_unused_ticket: int | None
    """None where the server keeps nothing for a connection to come."""


@frozen
class Copies:
    sent: int
    accepted: int
    carries_request: bool
    causes: dict[str, int]


@frozen
class LoadResult:
    name: str
    levels: tuple[Level, ...]
    memory: Memory | None
    """None if a connection failed while it was weighed."""
    copies: Copies | None
    """None if the client waits for the server's process before it sends, so that no flight can be copied."""


class Transport(NamedTuple):
    """The network model's assumptions about TCP. Times are in milliseconds."""

    segment_bytes: int = 1460
    header_bytes: int = 40
    initial_window: int = 10
    duplicate_acknowledgements: int = 3
    least_timeout: int = 200
    data_retries: int = 15
    syn_timeout: int = 1000
    syn_retries: int = 6


TCP = Transport()


@frozen
class Journey:
    """One run over one route, simulated. Times count from `connect`, in the trials that completed."""

    name: str
    route: Route
    trials: int
    failures: int
    """Trials in which TCP gave up."""
    request: Percentiles | None
    """Until the server has opened the first request."""
    reply: Percentiles | None
    first_session: Percentiles | None
    """Until the client's first instance has ended, where a run also resumes that session."""
    end: Percentiles | None


class Staging(StrEnum):
    SUCCEEDS = "succeeds"
    FAILS = "fails"
    IMPOSSIBLE = "cannot be staged"


@frozen
class Performance:
    staging: Staging
    detail: str


@frozen
class Twin:
    model: str
    scenario: str
    performance: Performance


@frozen
class StagedAttack:
    model: str
    scenario: str
    property: str
    kind: AttackKind
    leaks: tuple[str, ...]
    """What the endpoints hand to the attacker."""
    performance: Performance
    twins: tuple[Twin, ...]


@frozen
class Attacks:
    staged: tuple[StagedAttack, ...]
    left_out: dict[str, str]
    """Models, with the reason."""

    @property
    def surprises(self) -> int:
        """Real bytes disagree with the record."""
        twins = (twin.performance.staging is Staging.SUCCEEDS for each in self.staged for twin in each.twins)
        return sum(each.performance.staging is Staging.FAILS for each in self.staged) + sum(twins)


class Part(StrEnum):
    LOAD = "load"
    NETWORK = "network"
    OPENSSL = "openssl"
    ATTACKS = "attacks"


@frozen
class Plan:
    parts: frozenset[Part]
    loads: tuple[int, ...]
    connections: int
    routes: tuple[Route, ...]
    trials: int
    seed: int
    with_papers_runs: bool
    """Those that the settings add to a default run."""


@frozen
class Simulation:
    plan: Plan
    load: tuple[LoadResult, ...]
    journeys: tuple[Journey, ...]
    yardstick: Yardstick | None
    attacks: Attacks | None
    figures: Figures
    claims: dict[str, tuple[PerformanceEntry, ...]]
    """By paper."""
