"""Runs the `openssl` program, and notes when each line of its output came."""

import re
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from queue import Empty, SimpleQueue
from threading import Thread

from n32verify.protocol.frozen import frozen

KEYS = {"ECDSA": "ec -pkeyopt ec_paramgen_curve:P-256", "RSA": "rsa:2048"}

# Our own, so that the system's configuration does not change the certificates' size.
_CONFIGURATION = """\
[req]
distinguished_name = name
[name]
[ca]
basicConstraints = critical, CA:true
keyUsage = critical, keyCertSign
[party]
basicConstraints = CA:false
subjectAltName = IP:127.0.0.1
"""


class NotMeasured(Exception):
    """OpenSSL did not do what was to be measured. The message is for the user."""


class Program:
    """A running `openssl`."""

    def __init__(self, name: str, process: "subprocess.Popen[bytes]", patience: float) -> None:
        self._name, self._process, self._patience = f"`openssl {name}`", process, patience
        self._lines: SimpleQueue[tuple[float, str] | None] = SimpleQueue()
        self._seen: list[str] = []
        Thread(target=self._read, daemon=True).start()

    def expect(self, pattern: str) -> tuple[float, re.Match[str]]:
        """The next line that matches, and its time by `perf_counter`."""
        for moment, line in self._output():
            if found := re.search(pattern, line):
                return moment, found
        raise self._failure()

    def finish(self) -> list[str]:
        lines = [line for _, line in self._output()]
        with suppress(subprocess.TimeoutExpired):
            if self._process.wait(self._patience) == 0:
                return lines
        raise self._failure()

    def say(self, line: str) -> None:
        assert self._process.stdin
        self._process.stdin.write(f"{line}\n".encode())
        self._process.stdin.flush()

    def _read(self) -> None:
        assert self._process.stdout
        with self._process.stdout as stream:
            for line in stream:
                self._lines.put((time.perf_counter(), line.decode(errors="replace").strip()))
        self._lines.put(None)

    def _output(self) -> Iterator[tuple[float, str]]:
        self._seen = []
        deadline = time.monotonic() + self._patience
        with suppress(Empty):
            while (left := deadline - time.monotonic()) > 0:
                if not (entry := self._lines.get(timeout=left)):
                    return
                self._seen.append(entry[1])
                yield entry
        raise NotMeasured(f"{self._name} did not answer within {self._patience:.0f} s")

    def _failure(self) -> NotMeasured:
        lines = [line for line in self._seen if line] or ["it printed nothing"]
        cause = next((line for line in lines if re.search("error|option", line, re.IGNORECASE)), lines[-1])
        return NotMeasured(f"{self._name} failed: {cause[:200]}")


@frozen
class OpenSSL:
    program: Path
    folder: Path
    patience: float
    """Seconds for any one wait."""

    @contextmanager
    def start(self, arguments: str) -> Iterator[Program]:
        """Its standard input stays open, for s_server and s_client hang up when it ends."""
        words = arguments.split()
        process = subprocess.Popen(
            [self.program, *words],
            cwd=self.folder,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        )
        assert process.stdin
        with process.stdin:
            try:
                yield Program(words[0], process, self.patience)
            finally:
                process.kill()
                process.wait()

    def run(self, arguments: str) -> list[str]:
        with self.start(arguments) as program:
            return program.finish()

    def version(self) -> str:
        lines = self.run("version") or ["nameless"]
        # Warnings may come first.
        if not lines[-1].startswith("OpenSSL "):
            raise NotMeasured(f"`openssl` is {lines[-1][:200]}, and early data needs OpenSSL 1.1.1 or later")
        return lines[-1].partition(" (Library")[0]

    def make_certificates(self) -> None:
        """For each kind of key: a CA, and a client and a server under it, as in `RSA-server.pem`."""
        (self.folder / "config").write_text(_CONFIGURATION)
        for kind, key in KEYS.items():
            new, ca = f"req -config config -nodes -newkey {key}", f"{kind}-ca"
            self.run(f"{new} -x509 -extensions ca -subj /CN=ca -keyout {ca}.key -out {ca}.pem")
            for serial, role in enumerate(("client", "server"), 1):
                self.run(f"{new} -subj /CN={role} -keyout {kind}-{role}.key -out request.pem")
                self.run(
                    f"x509 -req -in request.pem -CA {ca}.pem -CAkey {ca}.key -set_serial {serial}"
                    f" -extfile config -extensions party -out {kind}-{role}.pem"
                )
