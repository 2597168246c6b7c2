"""Runs one search at a time in a process of its own, and keeps the next process ready."""

import asyncio
import os
import subprocess
import sys
from collections.abc import AsyncGenerator, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, cast

import msgspec
import psutil

from n32verify.language.suite import Suite
from n32verify.lsp.answers import Answer, Request

# Starting a spare takes a core for a moment, and most verdicts are in by then.
_SPARE_AFTER = 0.6
_PATIENCE = 3.0
_LOW_PRIORITY = getattr(psutil, "IDLE_PRIORITY_CLASS", 10)

_Process = subprocess.Popen[bytes]


class Searcher:
    def __init__(self) -> None:
        self._spare: _Process | None = None
        self._started: list[_Process] = []
        """All that may be alive."""
        self._hurrying: _Process | None = None

    def prepare(self) -> _Process:
        self._started = [each for each in self._started if each.poll() is None]
        if self._spare is None or self._spare not in self._started:
            self._spare = subprocess.Popen(
                [sys.executable, "-P", "-m", "n32verify.lsp.search", str(os.getpid())],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                env={**os.environ, "PYTHONPATH": os.pathsep.join(str(Path(p).absolute()) for p in sys.path)},
            )
            self._started.append(self._spare)
        return self._spare

    async def answers(self, suite: Suite, path: Path) -> AsyncGenerator[Answer, None]:
        """Closing or cancelling it stops the search. If the process dies, no answer is final."""
        buffers = [(bytes(p), text.encode(errors="surrogatepass")) for p, text in suite.buffers.texts.items()]
        request = msgspec.json.encode(Request(bytes(path), bytes(suite.root), buffers))
        with self._taken() as process:
            await asyncio.to_thread(_send, process, request)
            while (line := await asyncio.to_thread(cast(IO[bytes], process.stdout).readline)).endswith(b"\n"):
                yield msgspec.json.decode(line, type=Answer)

    @contextmanager
    def _taken(self) -> Iterator[_Process]:
        process, self._spare = self.prepare(), None
        self._hurrying = process
        loop = asyncio.get_running_loop()
        loop.call_later(_SPARE_AFTER, self.prepare)
        try:
            yield process
        finally:
            # The runner takes this signal as Ctrl-C, and stops its worker.
            process.terminate()
            loop.call_later(_PATIENCE, process.kill)

    def give_way(self) -> None:
        """Lowers the running search's priority. Until the user types, it is what they wait for."""
        process, self._hurrying = self._hurrying, None
        if process and process.poll() is None:
            with suppress(psutil.Error):
                for each in (search := psutil.Process(process.pid), *search.children()):
                    each.nice(_LOW_PRIORITY)

    def close(self) -> None:
        for process in self._started:
            process.terminate()
        for process in self._started:
            with suppress(subprocess.TimeoutExpired):
                process.wait(_PATIENCE)
            process.kill()


def _send(process: _Process, request: bytes) -> None:
    with suppress(OSError), cast(IO[bytes], process.stdin) as stream:
        stream.write(request + b"\n")
