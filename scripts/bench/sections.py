"""The sections of the benchmark. Each yields Markdown tables, and its docstring is its line in `--help`."""

import json
import re
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from uuid import uuid4

from bench import children
from bench.benchmark import Benchmark, label
from bench.measuring import BenchError, Usage, measure
from bench.tables import ABSENT, megabytes, ratio, seconds, table, target
from n32verify.cache import CACHE_VARIABLE
from n32verify.engines.registry import PROVERS
from n32verify.files import write_atomically
from n32verify.language.text import Source
from n32verify.report.wording import count
from n32verify.runner.limits import resource_limits
from n32verify.runner.settings import DEFAULT_BOUND, DEFAULT_TIMEOUT, GIGABYTE, MEGABYTE

_LARGEST_JOB = 2 * GIGABYTE
_COLD_SHARE = 0.6
_REPEATS = 3
_BOUNDS = (2, 3, 4, 5)
_FASTEST = min(PROVERS.values(), key=lambda each: each.seconds_per_character)
_SPEED_UP = 10
_LARGEST_SEARCH = 200 * MEGABYTE
_FACTOR = 10
# The engine's time is not what is measured, so it gets the least work that still gives traces.
_SCALING_BOUND = 1
_NOISE = 1.1


def against_reference(bench: Benchmark) -> Iterator[str]:
    """Each prover's CPU time and memory on the generated models and on the reference models."""
    for name in bench.provers:
        rows = []
        ours = theirs = 0.0
        for problem in bench.problems_of(name):
            usage, reference = bench.generated(problem, name), bench.reference_run(problem, name)
            compared = [ABSENT] * 3
            if reference:
                ours, theirs = ours + usage.cpu, theirs + reference.cpu
                compared = [
                    seconds(reference.cpu),
                    megabytes(reference.memory),
                    ratio(usage.cpu, reference.cpu),
                ]
            rows.append([label(problem), seconds(usage.cpu), megabytes(usage.memory), *compared])
        is_small = all(bench.generated(each, name).memory < _LARGEST_JOB for each in bench.problems_of(name))
        caption = (
            f"{PROVERS[name].title}, one file after another. {target('Every job under 2 GB', is_small)}."
        )
        if theirs:
            rows.append(["all with a reference", seconds(ours), "", seconds(theirs), "", ratio(ours, theirs)])
            caption += f" {target('CPU ratio at most 1.0', ours <= theirs)}."
        head = ("Model", "CPU", "Peak memory", "Reference CPU", "Reference memory", "CPU ratio")
        yield table(caption, head, rows)


def cold_run(bench: Benchmark) -> Iterator[str]:
    """`verify` with an empty cache, against the provers on the same files one after another."""
    serial = [bench.generated(each, name) for name in bench.provers for each in bench.problems_of(name)]
    if not serial:
        return
    total = sum(usage.wall for usage in serial)
    cold = bench.verify(bench.scenarios, {CACHE_VARIABLE: str(bench.scratch / "cold-cache")})
    caption = f"Cold run on {resource_limits().cpus} CPUs; the longest file alone takes "
    caption += f"{seconds(max(usage.wall for usage in serial))}. "
    caption += f"{target(f'Ratio at most {_COLD_SHARE}', cold.usage.wall <= _COLD_SHARE * total)}."
    rows = [
        ["the provers, one file after another", len(serial), seconds(total), ratio(total, total)],
        [
            "`verify`, with the embedded search, replay and reports",
            len(cold.jobs()),
            seconds(cold.usage.wall),
            ratio(cold.usage.wall, total),
        ],
    ]
    yield table(caption, ("Run", "Jobs", "Wall time", "Ratio"), rows)


def warm_run(bench: Benchmark) -> Iterator[str]:
    """`verify` with nothing changed, and after an edit. It uses your cache: run `make verify` first."""
    bench.verify(())
    warm = min((bench.verify(()) for _ in range(_REPEATS)), key=lambda run: run.usage.wall)
    edited = min(bench.models, key=lambda name: len(bench.suite.load(name).sources[0].text))
    after = bench.verify(bench.scenarios, root=copy_with_an_edit(bench, edited))
    rerun = {model for model, _, _ in after.jobs(only_run=True)}
    caption = (
        f"Warm run. {target('No job starts when nothing changed', not warm.jobs(only_run=True))}. "
        f"{target('Only the edited model runs', rerun == {edited})}."
    )
    scope = ", ".join(bench.scenarios) or "all scenarios"
    runs = {
        f"nothing changed, all scenarios (best of {_REPEATS})": warm,
        f"`{edited}` edited, {scope}": after,
    }
    rows = [
        [name, len(run.jobs()), len(run.jobs(only_run=True)), seconds(run.usage.wall)]
        for name, run in runs.items()
    ]
    yield table(caption, ("Run", "Jobs", "Jobs started", "Wall time"), rows)


def copy_with_an_edit(bench: Benchmark, model: str) -> Path:
    root = bench.scratch / f"edited-{uuid4().hex}"
    for folder in ("models", "lemmas", "expected"):
        if (bench.suite.root / folder).is_dir():
            shutil.copytree(bench.suite.root / folder, root / folder)
    source = bench.suite.load(model).sources[0]
    write_atomically(root / source.path.relative_to(bench.suite.root), with_new_step(source))
    return root


def with_new_step(source: Source, term: str = "") -> str:
    """It sends the term, or else a string that no cache has seen."""
    step = "send bench_edit: " + (term or f'"{uuid4().hex}"')
    text, edits = re.subn(
        r"^(setup.*:.*\n)( +)", rf"\1\2{step}\n\2", source.text, count=1, flags=re.MULTILINE
    )
    if not edits:
        raise BenchError(f"{source.path.stem} has no setup to edit")
    return text


def search_speed(bench: Benchmark) -> Iterator[str]:
    """The search against the fastest prover, its growth with the bound, and the start-up of the command."""
    runs = {bound: _search(bench, bound) for bound in _BOUNDS}
    rows = [
        [bound, seconds(f["cpu"]), megabytes(usage.memory), f["attacks"], f["bounded"], _undecided(f)]
        for bound, (usage, f) in runs.items()
    ]
    usage, figures = runs[DEFAULT_BOUND]
    caption = f"The search on {count(len(bench.problems), 'problem')}, in one process. "
    caption += f"{target(f'Under 200 MB at bound {DEFAULT_BOUND}', usage.memory < _LARGEST_SEARCH)}."
    yield table(caption, ("Bound", "CPU", "Peak memory", "Attacks", "Bounded", "Undecided"), rows)
    if _FASTEST.name in bench.provers:
        yield _against_fastest(bench, usage, figures["cpu"])
    yield start_up(bench)


def _search(bench: Benchmark, bound: int) -> tuple[Usage, dict[str, float]]:
    command = children.command(
        "search", bench.suite.root, bench.problems, bound=bound, seconds=DEFAULT_TIMEOUT
    )
    usage = measure(command, bench.scratch)
    return usage, json.loads(usage.text)


def _undecided(figures: dict[str, float]) -> float:
    return figures["cells"] - figures["attacks"] - figures["bounded"]


def _against_fastest(bench: Benchmark, process: Usage, searching: float) -> str:
    references = [bench.reference_run(problem, _FASTEST.name) for problem in bench.problems]
    if has_reference := all(references):
        baseline = sum(usage.cpu for usage in references if usage)
    else:
        baseline = sum(bench.generated(each, _FASTEST.name).cpu for each in bench.problems_of(_FASTEST.name))
    runs = {
        f"{_FASTEST.title} on the {'reference' if has_reference else 'generated'} models": baseline,
        "the search": searching,
        "the search, with starting Python and reading the descriptions": process.cpu,
    }
    caption = f"The search at bound {DEFAULT_BOUND} against {_FASTEST.title}."
    if has_reference:
        caption += f" {target(f'At least {_SPEED_UP} times faster', baseline >= _SPEED_UP * searching)}."
    rows = [[name, seconds(cpu), f"{baseline / cpu:.1f}"] for name, cpu in runs.items()]
    return table(caption, ("Run", "CPU", "Times faster"), rows)


def start_up(bench: Benchmark) -> str:
    program = [sys.executable, "-m", "n32verify", "--help"]
    imports = measure([sys.executable, "-X", "importtime", *program[1:]], bench.scratch).text
    runs = {"`python -c pass`": [sys.executable, "-c", "pass"], "`n32verify --help`": program}
    rows = [[name, seconds(measure(command, bench.scratch).cpu)] for name, command in runs.items()]
    # The help names the provers, so it reads their declarations.
    loaded = set(re.findall(r"n32verify\.engines\.(\S+)", imports)) - {"registry", "declaration", *PROVERS}
    caption = f"Start-up. {target('`--help` loads no engine', not loaded)}."
    return table(caption, ("Command", "CPU"), rows)


def runner_scaling(bench: Benchmark) -> Iterator[str]:
    """The runner's process alone, on the whole suite and on ten copies of it."""
    models = bench.named_models or bench.suite.model_ids
    problems = [problem for name in models for problem in bench.suite.load(name).problems]
    runs = []
    for copies in (1, _FACTOR):
        command = children.command("decide", bench.suite.root, problems, copies=copies, bound=_SCALING_BOUND)
        usage = measure(command, bench.scratch, {CACHE_VARIABLE: str(bench.scratch / f"cache-{copies}")})
        runs.append(json.loads(usage.text))
    small, large = runs
    columns = ("jobs", "cpu", "memory", "growth")
    is_linear = all(large[name] <= _NOISE * _FACTOR * small[name] for name in ("cpu", "memory"))
    caption = "The runner's own process with an empty cache; "
    caption += f"the embedded search at bound {_SCALING_BOUND} does the jobs. "
    caption += f"{target('Time and memory grow no faster than the jobs, within 10%', is_linear)}."
    rows = [
        [name, run["jobs"], seconds(run["cpu"]), megabytes(run["memory"]), megabytes(run["growth"])]
        for name, run in zip(("the suite", f"{_FACTOR} times the suite"), runs, strict=True)
    ]
    rows.append(["ratio", *(ratio(large[name], small[name]) for name in columns)])
    yield table(caption, ("Run", "Jobs", "CPU", "Peak memory", "Of it, added by the run"), rows)


def threat_sweep(bench: Benchmark) -> Iterator[str]:
    """The sweep of leaks against the exhaustive one, both with the embedded search."""
    rows = []
    points = prover_points = 0
    for model in bench.models:
        (swept_cpu, swept), (full_cpu, full) = (_sweep(bench, model, each) for each in (False, True))
        if swept["verdicts"] != full["verdicts"]:
            raise BenchError(f"the sweep of {model} and the exhaustive one give different verdicts")
        points, prover_points = points + full["jobs"], prover_points + swept["prover_points"]
        times = [seconds(swept_cpu), seconds(full_cpu), ratio(full_cpu, swept_cpu)]
        rows.append([model, full["jobs"], swept["jobs"], swept["prover_points"], *times])
    caption = "The sweep of leaks, whose verdicts equal the exhaustive ones. "
    caption += f"{target('Provers on at most a quarter of all points', 4 * prover_points <= points)}."
    head = ("Model", "Points", "Searches", "Points for provers", "Sweep", "Exhaustive", "Times faster")
    yield table(caption, head, rows)


def _sweep(bench: Benchmark, model: str, is_exhaustive: bool) -> tuple[float, dict[str, Any]]:
    problems = list(bench.suite.load(model).problems[:1])
    command = children.command("threats", bench.suite.root, problems, is_exhaustive=is_exhaustive)
    usage = measure(command, bench.scratch, {CACHE_VARIABLE: str(bench.scratch / "threats-cache")})
    return usage.cpu, json.loads(usage.text)
