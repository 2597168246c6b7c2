"""Starts a worker in a session of its own, so that Ctrl-C reaches only the runner, which stops it in order.

A new interpreter takes far longer to import our code than a short search takes to run, so the worker is a
fork of this process where that is safe.
"""

import gc
import os
import signal
import subprocess
import sys
import traceback
from pathlib import Path
from typing import IO, NoReturn

import psutil

from n32verify.runner.settings import MEGABYTE
from n32verify.runner.worker import serve

# What a fork inherits counts against the memory cap of its jobs.
_LARGEST_FORK = 48 * MEGABYTE


def start_worker(home: Path, errors: IO[bytes]) -> "subprocess.Popen[bytes] | Fork":
    if _can_fork():
        return Fork(home, errors)
    return start_module("n32verify.runner.worker", str(home), errors=errors)


def start_module(name: str, *arguments: str, errors: IO[bytes] | None = None) -> "subprocess.Popen[bytes]":
    """In a new interpreter that finds the same code as this one, with pipes to it."""
    search_path = os.pathsep.join(str(Path(folder).absolute()) for folder in sys.path)
    return subprocess.Popen(
        [sys.executable, "-P", "-m", name, *arguments],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=errors,
        env={**os.environ, "PYTHONPATH": search_path},
        start_new_session=True,
    )


def _can_fork() -> bool:
    """Another thread may hold a lock that the fork would wait on for ever. On macOS no fork is safe."""
    own = psutil.Process()
    return sys.platform == "linux" and own.num_threads() == 1 and own.memory_info().rss <= _LARGEST_FORK


class Fork:
    """As much of `Popen` as the pool uses."""

    def __init__(self, home: Path, errors: IO[bytes]) -> None:
        requests, to_worker = os.pipe()
        from_worker, answers = os.pipe()
        self.stdin, self.stdout = os.fdopen(to_worker, "wb"), os.fdopen(from_worker, "rb")
        # Until it has let go of the runner's handlers, a signal would unwind the runner's stack in the fork.
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
        try:
            self.pid = os.fork()
            if not self.pid:
                _become_worker(home, (requests, answers, errors.fileno()), mask)
        finally:
            os.close(requests)
            os.close(answers)
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)

    def wait(self) -> int:
        try:
            return os.waitstatus_to_exitcode(os.waitpid(self.pid, 0)[1])
        except ChildProcessError:
            # With SIGCHLD ignored, the status is lost.
            return 0


def _become_worker(home: Path, streams: tuple[int, int, int], mask: set[int | signal.Signals]) -> NoReturn:
    import fcntl

    try:
        os.setsid()
        # The runner's objects are never collected here, so none closes a file or removes a folder.
        gc.freeze()
        # If the runner lacked a standard stream, one of these has its number.
        for number, stream in enumerate([fcntl.fcntl(each, fcntl.F_DUPFD, 3) for each in streams]):
            os.dup2(stream, number)
        os.closerange(3, max(int(each.name) for each in Path("/proc/self/fd").iterdir()) + 1)
        signal.set_wakeup_fd(-1)
        for each in signal.valid_signals():
            if callable(signal.getsignal(each)):
                signal.signal(each, signal.SIG_DFL)
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        serve(home)
    except BaseException:
        os.write(2, traceback.format_exc().encode(errors="replace"))
    finally:
        os._exit(1)
