"""Measures real OpenSSL on loopback, as a yardstick for the papers' figures and for ours.

The measuring is a job of one of the runner's workers, which ends the programs that it started and removes
the keys even if this process is killed.
"""

import math
import pickle
import shutil
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from n32verify.analyses.simulation.openssl.job import MeasuringJob
from n32verify.analyses.simulation.openssl.results import Connection, FirstRequest, Yardstick
from n32verify.errors import InputError
from n32verify.runner.launch import start_worker
from n32verify.runner.process_tree import ProcessTree

__all__ = ["ROUNDS", "Connection", "FirstRequest", "Yardstick", "measure_openssl"]

ROUNDS = 40
PATIENCE = 15.0
"""Seconds for any one wait, on top of the relay's delay."""


def measure_openssl(progress: Callable[[str], None], rounds: int = ROUNDS, rtt: float = 21.0) -> Yardstick:
    """`rtt` is the relay's round trip in milliseconds. If OpenSSL cannot be measured, `not_run` says why."""
    if rounds < 2:
        raise InputError(f"quartiles need at least 2 rounds, not {rounds}")
    if not 0 <= rtt < math.inf:
        raise InputError(f"a round trip must be 0 or more milliseconds, not {rtt:g}")
    if not (program := shutil.which("openssl")):
        return Yardstick(not_run="`openssl` is not on PATH")
    job = MeasuringJob(Path(program).absolute(), rounds, rtt)
    with tempfile.TemporaryDirectory(prefix="n32verify-openssl-") as home:
        return _in_worker(job, Path(home), PATIENCE + 3 * rtt / 1000, progress)


def _in_worker(job: MeasuringJob, home: Path, patience: float, progress: Callable[[str], None]) -> Yardstick:
    with tempfile.TemporaryFile() as errors, ThreadPoolExecutor(1) as reader:
        worker = start_worker(home, errors)
        assert worker.stdin and worker.stdout
        try:
            with suppress(BrokenPipeError):
                pickle.dump(pickle.dumps((job, home / "keys", patience)), worker.stdin)
                worker.stdin.flush()
            while True:
                try:
                    # The job's own waits run out first, and say what they waited for.
                    answer = pickle.loads(reader.submit(pickle.load, worker.stdout).result(4 * patience))
                except (EOFError, TimeoutError):
                    errors.seek(0)
                    *_, cause = "it gave no answer", *errors.read().decode(errors="replace").splitlines()
                    return Yardstick(not_run=f"the measuring process failed: {cause}")
                if isinstance(answer, Yardstick):
                    return answer
                progress(answer)
        finally:
            ProcessTree(worker.pid).kill()
            worker.wait()
            worker.stdout.close()
            with suppress(BrokenPipeError):
                worker.stdin.close()
