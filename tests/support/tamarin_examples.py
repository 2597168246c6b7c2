"""Runs Tamarin on small descriptions, and replays its attacks."""

import json
import os
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

from n32verify.engines.interface import Output
from n32verify.engines.tamarin import TAMARIN
from n32verify.engines.tamarin.prover import Tamarin
from n32verify.language.suite import Suite
from n32verify.resources import SHIPPED
from n32verify.runner.generation import render
from support.prover_verdicts import verdicts_of
from support.proverif_examples import problem_of

RECORDINGS = Path(__file__).parent.parent / "engines" / "tamarin" / "recorded"

REQUEST = """
store keys
setup:
  new public id
  new k
  put keys[id] = k
  start client(id, k)
role client(id, k):
  new n
  begin executed(k, n)
  send id, seal(k, id, n)
role server:
  receive id, sealed
  read keys[id] as k
  n = open(k, id, sealed)
  end executed(k, n)
  send n
"""

ALGEBRA = """
role keeper:
  new public x, y
  new AppData1
  secret AppData1
  receive Y
  check root: (Y^x)^y == g
  send AppData1
"""

RECORDED = {
    "request": (REQUEST, {"agree": "holds", "injective": "replay"}),
    "algebra": (ALGEBRA, {"secret": "disclosure"}),
}


def run(problem, folder):
    """Both theories, as the runner runs them."""
    model = render(problem, TAMARIN.name)
    runs = [_run(each, folder) for each in (model, model.reachability) if each]
    written = (folder / name for name in Tamarin.output_files)
    files = {path.name: path.read_text("utf-8") for path in written if path.exists()}
    return Output(max(each.returncode for each in runs), "".join(each.stdout for each in runs), files)


def _run(model, folder):
    (folder / model.file_name).write_text(model.text, encoding="utf-8")
    return subprocess.run(
        [TAMARIN.executable, *model.arguments],
        cwd=folder,
        env={**os.environ, "LC_ALL": "C.UTF-8"},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        timeout=60,
    )


def verdicts(problem, output):
    return verdicts_of(Tamarin(), problem, output)


def decide(problem, folder):
    return verdicts(problem, run(problem, folder))


def recorded_problem(suite, name):
    return problem_of(suite, *RECORDED[name])


def recorded_output(name):
    text, traces = ((RECORDINGS / f"{name}{suffix}").read_text("utf-8") for suffix in (".txt", ".json"))
    return Output(0, text, {"traces.json": traces})


def record(name):
    """Keeps the output whole, and the traces without their indentation."""
    with TemporaryDirectory() as folder:
        output = run(recorded_problem(Suite(SHIPPED), name), Path(folder))
    traces = json.dumps(json.loads(output.files["traces.json"]), separators=(",", ":"))
    (RECORDINGS / f"{name}.txt").write_text(output.text, encoding="utf-8")
    (RECORDINGS / f"{name}.json").write_text(traces + "\n", encoding="utf-8")


if __name__ == "__main__":
    for name in RECORDED:
        record(name)
