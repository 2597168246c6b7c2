"""Runs jobs in worker processes on this machine, each within its caps and all within the resource limits.

The standard library's pools cannot stop one job with all the processes that it has started.
"""

import os
import pickle
import shutil
import tempfile
import time
from collections import deque
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from queue import Empty, SimpleQueue
from threading import Thread
from typing import IO, NamedTuple, Protocol, cast

from n32verify.cache import cache_folder
from n32verify.runner.jobs import LOG_NAME, Completion, Job, SearchJob, decoded, ending
from n32verify.runner.limits import ResourceLimits, broken_cap, resource_limits, size_text
from n32verify.runner.results import Cell, Result, Verdict
from n32verify.runner.salvage import Salvage, with_finished
from n32verify.runner.settings import MEGABYTE, Settings

_TICK = 0.05
_LONGEST_SCAN_INTERVAL = 1.0
_LARGEST_LOG = 256 * MEGABYTE
_KEPT_OF_A_LOG = 2 * MEGABYTE
_SALVAGED_OF_A_LOG = 32 * MEGABYTE
_ROOM_FOR_A_JOB = 64 * MEGABYTE
# Python seldom gives memory back, and what a worker keeps would count against its next job.
_LARGEST_IDLE_WORKER = 128 * MEGABYTE

_Inbox = SimpleQueue[tuple["_Worker", bytes | None]]
"""Pickled completions and single results as they arrive; None when a worker has ended."""


class Ticket(NamedTuple):
    number: int
    job: Job
    memory: int
    """Bytes that it is expected to need."""


class Observer(Protocol):
    def running(self, tickets: Iterable[Ticket]) -> None:
        """Called often. An exception raised here stops the run."""

    def finished(self, ticket: Ticket, done: Completion) -> None: ...


class _Worker:
    """One worker process, seen from the pool."""

    def __init__(self, inbox: _Inbox) -> None:
        from n32verify.runner.launch import Fork, start_worker
        from n32verify.runner.process_tree import ProcessTree

        self._home = _new_work_folder()
        self._folder = self._home / "job"
        self._errors = self._home / "worker.log"
        self._started = self._next_scan = time.monotonic()
        self.memory = self.peak_memory = 0
        self.timeout = 0.0
        self.finished: dict[Cell, Result] = {}
        """What its job has handed over so far."""
        with self._errors.open("wb") as errors:
            self._process = start_worker(self._home, errors)
        self._tree = ProcessTree(self._process.pid)
        self._is_alone = isinstance(self._process, Fork)
        """A fork that has only searched. Looking for its children can take longer than the search."""
        self._requests: SimpleQueue[bytes | None] = SimpleQueue()
        self._unstarted: list[Callable[[], None]] = [partial(self._listen, inbox), self._speak]

    def connect(self) -> None:
        """Only once its peers have started too, since a process with threads cannot fork them."""
        while self._unstarted:
            Thread(target=self._unstarted.pop(), daemon=True).start()

    def _speak(self) -> None:
        with suppress(OSError), cast(IO[bytes], self._process.stdin) as stream:
            while (request := self._requests.get()) is not None:
                pickle.dump(request, stream)
                stream.flush()

    def _listen(self, inbox: _Inbox) -> None:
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
        self.timeout, self.finished = seconds, {}
        self._is_alone &= isinstance(job, SearchJob)
        self._requests.put(pickle.dumps((job, self._folder, seconds)))

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._started

    def measure(self) -> None:
        # Processes mostly start at the beginning of a job, so the scans thin out.
        if not self._is_alone and time.monotonic() >= self._next_scan:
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

    def printed(self) -> str:
        """The start of the prover's output. Unlike the log it has no gap, so results can be read from it."""
        with suppress(OSError), (self._folder / LOG_NAME).open("rb") as file:
            return decoded(file.read(_SALVAGED_OF_A_LOG))
        return ""

    def tidy(self, job: Job) -> None:
        """After a job: whatever it left running or lying about goes."""
        # The search starts no process, and looking for one can take longer than the search.
        if not isinstance(job, SearchJob):
            self._tree.kill(with_root=False)
        self.memory = self._tree.memory()
        shutil.rmtree(self._folder, ignore_errors=True)

    def close(self) -> int:
        """The worker's exit status."""
        if self._is_alone:
            self._tree.kill_members()
        else:
            self._tree.kill()
        self._requests.put(None)
        shutil.rmtree(self._home, ignore_errors=True)
        return self._process.wait()


class Pool:
    def __init__(self, settings: Settings, observer: Observer) -> None:
        self._settings = settings
        self._observer = observer
        self._inbox = _Inbox()
        self._waiting: deque[Ticket] = deque()
        self._busy: dict[_Worker, Ticket] = {}
        self._idle: list[_Worker] = []
        self._salvages: dict[int, Salvage] = {}
        """By the number of a stopped job's ticket, which its sequels take in turn."""

    @cached_property
    def _allowed(self) -> ResourceLimits:
        return resource_limits()

    def run(self, tickets: Iterable[Ticket]) -> None:
        """Start them in this order. However this ends, no process is left."""
        self._waiting.extend(tickets)
        next_check = time.monotonic() + _TICK
        try:
            while self._waiting or self._busy:
                while self._waiting and self._has_room_for(self._waiting[0]):
                    self._start(self._waiting.popleft())
                for worker in self._busy:
                    worker.connect()
                self._observer.running(self._busy.values())
                self._collect()
                if time.monotonic() >= next_check:
                    self._enforce_caps()
                    next_check = time.monotonic() + _TICK
        finally:
            for worker in (*self._busy, *self._idle):
                worker.close()

    def _has_room_for(self, ticket: Ticket) -> bool:
        if len(self._busy) >= (self._settings.jobs or self._allowed.cpus):
            return False
        promised = sum(max(worker.memory, running.memory) for worker, running in self._busy.items())
        return not self._busy or promised + ticket.memory <= self._allowed.shared_memory

    def _start(self, ticket: Ticket) -> None:
        try:
            worker = self._idle.pop() if self._idle else _Worker(self._inbox)
        except OSError as error:
            self._conclude(ticket, ticket.job.failure(Verdict.ERROR, f"no worker could start: {error}"), 0.0)
            return
        self._busy[worker] = ticket
        salvage = self._salvages.get(ticket.number)
        worker.start(ticket.job, salvage.seconds if salvage else self._settings.timeout)

    def _collect(self) -> None:
        """Wait a moment for a job to end, and take all that have."""
        patience = _TICK if self._busy else 0.0
        while True:
            try:
                worker, message = self._inbox.get(timeout=patience)
            except Empty:
                return
            patience = 0.0
            if worker in self._busy and message is not None:
                if isinstance(answer := pickle.loads(message), Result):
                    worker.finished[answer.cell] = answer
                else:
                    self._finish(worker, answer)
            elif worker in self._busy:
                self._stop(worker, Verdict.ERROR, "")
            elif worker in self._idle:
                self._idle.remove(worker)
                worker.close()

    def _finish(self, worker: _Worker, done: Completion) -> None:
        worker.tidy(self._busy[worker].job)
        self._idle.append(worker)
        ticket = self._busy.pop(worker)
        if worker.memory > min(_LARGEST_IDLE_WORKER, self._settings.memory // 2):
            self._idle.pop().close()
        done = done._replace(peak_memory=max(worker.peak_memory, worker.memory))
        self._conclude(ticket, with_finished(done, worker.finished.values()), worker.seconds)

    def _stop(self, worker: _Worker, verdict: Verdict, cause: str) -> None:
        text, printed, seconds = worker.log(), worker.printed(), worker.seconds
        status = worker.close()
        ticket = self._busy.pop(worker)
        cause = cause or f"the job's worker {ending(status)}"
        done = ticket.job.failure(verdict, cause, output=text, seconds=seconds)
        done = done._replace(peak_memory=worker.peak_memory)
        is_capped = verdict is Verdict.UNKNOWN
        if is_capped and ticket.number not in self._salvages:
            salvage = Salvage(ticket.job, done, worker.finished.values(), printed, self._settings.timeout)
            self._go_on(ticket, salvage)
        else:
            self._conclude(ticket, done, seconds, was_stopped=is_capped)

    def _conclude(
        self, ticket: Ticket, done: Completion, seconds: float, *, was_stopped: bool = False
    ) -> None:
        if salvage := self._salvages.pop(ticket.number, None):
            salvage.note(done, seconds, was_stopped=was_stopped)
            self._go_on(ticket, salvage)
        else:
            self._observer.finished(ticket, done)

    def _go_on(self, ticket: Ticket, salvage: Salvage) -> None:
        if sequel := salvage.sequel:
            self._salvages[ticket.number] = salvage
            self._waiting.appendleft(ticket._replace(job=sequel))
        else:
            self._observer.finished(ticket._replace(job=salvage.job), salvage.completion)

    def _enforce_caps(self) -> None:
        for worker in list(self._busy):
            worker.measure()
            if cause := self._broken_cap(worker):
                self._stop(worker, Verdict.UNKNOWN, cause)
        while (
            len(self._busy) > 1 and sum(worker.memory for worker in self._busy) > self._allowed.shared_memory
        ):
            # Together they are too large. The youngest has least to lose, and starts again alone.
            youngest = next(reversed(self._busy))
            youngest.close()
            self._waiting.append(self._busy.pop(youngest)._replace(memory=self._allowed.shared_memory))

    def _broken_cap(self, worker: _Worker) -> str:
        if worker.log_size() > _LARGEST_LOG:
            return f"the prover printed more than {size_text(_LARGEST_LOG)}"
        settings = replace(self._settings, timeout=worker.timeout)
        return broken_cap(worker.seconds, worker.memory, settings, self._allowed)


def _excerpt(path: Path) -> str:
    """All of a file, or the two ends of a huge one."""
    with suppress(OSError), path.open("rb") as file:
        start = file.read(_KEPT_OF_A_LOG)
        omitted = max(0, path.stat().st_size - 2 * _KEPT_OF_A_LOG)
        file.seek(omitted, os.SEEK_CUR)
        gap = f"\n[{omitted} bytes left out]\n".encode() if omitted else b""
        return decoded(start + gap + file.read(_KEPT_OF_A_LOG))
    return ""


def _new_work_folder() -> Path:
    """In the cache folder; only when that is unwritable or nearly full, in the system's temporary folder."""
    parent = cache_folder() / "work"
    with suppress(OSError):
        parent.mkdir(parents=True, exist_ok=True)
        if shutil.disk_usage(parent).free >= _ROOM_FOR_A_JOB:
            return Path(tempfile.mkdtemp(dir=parent))
    return Path(tempfile.mkdtemp(prefix="n32verify-"))
