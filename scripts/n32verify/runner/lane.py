"""One worker process, seen from the runner."""

import os
import pickle
import shutil
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from queue import SimpleQueue
from threading import Thread
from typing import IO, cast

from n32verify.runner.folders import new_work_folder
from n32verify.runner.jobs import LOG_NAME, Job, decoded
from n32verify.runner.settings import MEGABYTE
from n32verify.runner.tree import ProcessTree

_LONGEST_SCAN_INTERVAL = 1.0
_KEPT_OF_A_LOG = 2 * MEGABYTE

Inbox = SimpleQueue[tuple["Lane", bytes | None]]
"""Pickled reports as they arrive; None when a worker has ended."""


class Lane:
    def __init__(self, inbox: Inbox) -> None:
        self._home = new_work_folder()
        self._folder = self._home / "job"
        self._errors = self._home / "worker.log"
        self._started = self._next_scan = time.monotonic()
        self.memory = self.peak_memory = 0
        search_path = os.pathsep.join(str(Path(folder).absolute()) for folder in sys.path)
        with self._errors.open("wb") as errors:
            # In a session of its own, Ctrl-C reaches the runner alone, which then stops things in order.
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", "n32verify.runner.worker", str(self._home)],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=errors,
                env={**os.environ, "PYTHONPATH": search_path},
                start_new_session=True,
            )
        self._tree = ProcessTree(self._process.pid)
        self._requests: SimpleQueue[bytes | None] = SimpleQueue()
        Thread(target=self._speak, daemon=True).start()
        Thread(target=self._listen, args=(inbox,), daemon=True).start()

    def _speak(self) -> None:
        with suppress(OSError), cast(IO[bytes], self._process.stdin) as stream:
            while (request := self._requests.get()) is not None:
                pickle.dump(request, stream)
                stream.flush()

    def _listen(self, inbox: Inbox) -> None:
        with (
            suppress(EOFError, OSError, pickle.UnpicklingError),
            cast(IO[bytes], self._process.stdout) as stream,
        ):
            while True:
                inbox.put((self, pickle.load(stream)))
        inbox.put((self, None))

    def start(self, job: Job, seconds: float) -> None:
        self._started = self._next_scan = time.monotonic()
        self.memory = self.peak_memory = 0
        self._requests.put(pickle.dumps((job, self._folder, seconds)))

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._started

    def measure(self) -> None:
        # Processes mostly start at the beginning of a job, so the scans thin out.
        if time.monotonic() >= self._next_scan:
            self._tree.refresh()
            self._next_scan = time.monotonic() + min(self.seconds / 4, _LONGEST_SCAN_INTERVAL)
        self.memory = self._tree.memory()
        self.peak_memory = max(self.peak_memory, self.memory)

    def log_size(self) -> int:
        try:
            return (self._folder / LOG_NAME).stat().st_size
        except OSError:
            return 0

    def log(self) -> str:
        """What the prover and the worker have printed so far."""
        return "".join(_excerpt(path) for path in (self._folder / LOG_NAME, self._errors))

    def tidy(self) -> None:
        """After a job: whatever it left running or lying about goes."""
        self._tree.kill(with_root=False)
        self.memory = self._tree.memory()
        shutil.rmtree(self._folder, ignore_errors=True)

    def close(self) -> int:
        """The worker's exit status."""
        self._tree.kill()
        self._requests.put(None)
        shutil.rmtree(self._home, ignore_errors=True)
        return self._process.wait()


def _excerpt(path: Path) -> str:
    """All of a file, or the two ends of a huge one."""
    with suppress(OSError), path.open("rb") as file:
        start = file.read(_KEPT_OF_A_LOG)
        omitted = max(0, path.stat().st_size - 2 * _KEPT_OF_A_LOG)
        file.seek(omitted, os.SEEK_CUR)
        gap = f"\n[{omitted} bytes left out]\n".encode() if omitted else b""
        return decoded(start + gap + file.read(_KEPT_OF_A_LOG))
    return ""
