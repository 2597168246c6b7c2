"""Both experiments, as a job that `runner.worker` can perform."""

from collections.abc import Callable, Iterator
from pathlib import Path

from n32verify.analyses.simulation.openssl.programs import NotMeasured, OpenSSL
from n32verify.analyses.simulation.openssl.results import Yardstick
from n32verify.protocol.frozen import frozen


@frozen
class MeasuringJob:
    program: Path
    rounds: int
    rtt: float

    def perform(self, folder: Path, patience: float, progress: Callable[[str], None]) -> Yardstick:
        try:
            return self._measure(OpenSSL(self.program, folder, patience), progress)
        except NotMeasured as error:
            return Yardstick(not_run=str(error))
        except Exception as error:
            return Yardstick(not_run=f"OpenSSL could not be measured: {type(error).__name__}: {error}")

    def _measure(self, openssl: OpenSSL, progress: Callable[[str], None]) -> Yardstick:
        # Python can be built without `ssl`.
        import ssl

        from n32verify.analyses.simulation.openssl.connections import measure_connections
        from n32verify.analyses.simulation.openssl.first_requests import measure_first_requests

        def rounds(subject: str) -> Iterator[int]:
            for number in range(1, self.rounds + 1):
                progress(f"OpenSSL: {subject}, round {number} of {self.rounds}")
                yield number

        version = openssl.version()
        progress("OpenSSL: making certificates")
        openssl.make_certificates()
        return Yardstick(
            version=version,
            library=ssl.OPENSSL_VERSION,
            rounds=self.rounds,
            rtt=self.rtt,
            connections=measure_connections(openssl, rounds("new and reused connections")),
            first_requests=measure_first_requests(openssl, rounds("first requests"), self.rtt),
        )
