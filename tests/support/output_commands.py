"""A quick run of each command that writes to `--out`, in the scratch suite."""

from importlib.util import find_spec

import pytest

from support.scratch_suite import command

_ARGUMENTS = {
    "verify": ("--jobs", "1"),
    "threats": ("badge", "--jobs", "1"),
    "mutate": ("badge", "--jobs", "1"),
    "cost": ("badge", "--rounds", "5"),
    "simulate": ("badge", "--only", "network", "--rtt", "10"),
}
RUNS = tuple(_ARGUMENTS)
WRITERS = (*RUNS, "report", "generate", "dossier")
MAIN_FILE = {
    "verify": "index.html",
    "threats": "threats.html",
    "mutate": "mutants.html",
    "cost": "cost.html",
    "simulate": "simulation.html",
    "report": "index.html",
    "generate": "badge/no-leak.pv",
    "dossier": "dossier.html",
}


def run(name, *more):
    if name in ("cost", "simulate") and not find_spec("cryptography"):
        pytest.skip("cryptography is not installed")
    return command(name, *_ARGUMENTS.get(name, ()), *more)
