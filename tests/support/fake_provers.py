"""Shell scripts that stand in for ProVerif, and small inputs for them."""

import os
import time
from dataclasses import dataclass
from pathlib import Path

import psutil

from n32verify.engines.native import NativeFlags
from n32verify.runner.native_models import load_native_model

PROVES = """cat <<END
Verification summary:

Query not attacker(s[]) is true.

Query not attacker(t[]) is true.

--------------------------------------------------------------
END"""

TWO_QUERIES = "free s, t: bitstring [private].\nquery attacker(s); attacker(t).\nprocess 0\n"

SEALED = """\
protocol "Sealed"
use crypto
verify Q4 under no-leak, late-leak

setup:
  new key : long-term
  start many sender(key)
  start many reader(key)

role sender (key):
  new AppData1
  secret AppData1
  send seal(key, "0", AppData1)

role reader (key):
  receive record
  text = open(key, "0", record)
"""


@dataclass
class FakeProVerif:
    """In a script, `note PID` records a process and `$HERE` is its folder."""

    folder: Path

    def install(self, script, version="2.05"):
        self.folder.mkdir(exist_ok=True)
        path = self.folder / "proverif"
        path.unlink(missing_ok=True)
        path.write_text(
            f"#!/bin/sh\nHERE='{self.folder}'\n"
            f'[ "$1" = -help ] && echo asked >> "$HERE/asked" && echo "Proverif {version}." && exit\n'
            'note() { echo "$1" >> "$HERE/pids"; }\n'
            f'note $$\necho "$@" >> "$HERE/runs"\n{script}\n'
        )
        path.chmod(0o755)
        return self

    @property
    def search_path(self):
        return f"{self.folder}{os.pathsep}{os.environ['PATH']}"

    def lines(self, name):
        path = self.folder / name
        return path.read_text().splitlines() if path.exists() else []

    @property
    def runs(self):
        return self.lines("runs")

    def survivors(self):
        return [pid for pid in map(int, self.lines("pids")) if is_alive(pid)]


def is_alive(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def native_model(folder, name="model.pv", text=TWO_QUERIES, **options):
    path = folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")
    return load_native_model(path, name, NativeFlags(**options))


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
