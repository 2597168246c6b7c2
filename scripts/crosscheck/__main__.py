"""`make crosscheck`."""

import sys
from collections import Counter
from pathlib import Path

import click

from crosscheck.comparison import attack_of, by_cell, compare
from crosscheck.sample import generate, pair, service, write_sample
from n32verify.engines.registry import ENGINE_NAMES
from n32verify.errors import InputError
from n32verify.protocol.problem import Problem
from n32verify.runner.decide import decide
from n32verify.runner.installation import is_installed
from n32verify.runner.results import HOLDING, Progress, Result, Verdict
from n32verify.runner.settings import DEFAULT_BOUND, Settings

_OUTCOMES = ("proved", "bounded", "forgery", "replay", "disclosure", "unknown", "vacuous", "error")
_OUTCOMES_OF_PAIRS = ("proved", "distinguisher", "unknown", "vacuous", "error")
_POSITIVE = click.IntRange(min=1)


@click.command()
@click.option("--count", type=_POSITIVE, default=500, help="How many protocols.")
@click.option("--first", type=click.IntRange(min=0), default=0, help="The first seed.")
@click.option("--forms", is_flag=True, help="Protocols with branches, reveals, deadlines, channels and xor.")
@click.option("--pairs", is_flag=True, help="Protocols of both kinds with an `either`: are the sides alike?")
@click.option("--engine", type=click.Choice(ENGINE_NAMES), multiple=True, help="By default, all.")
@click.option("--bound", type=_POSITIVE, default=DEFAULT_BOUND, help="Instances per role for the search.")
@click.option("--jobs", type=_POSITIVE, help="By default, one for each CPU.")
@click.option("--timeout", default=10.0, help="Seconds for one job.")
@click.option("--cache/--no-cache", default=True, help="Reuse the provers' earlier output.")
@click.option(
    "--out", type=click.Path(path_type=Path), default="reports/crosscheck", help="Where the protocols go."
)
def crosscheck(
    count: int,
    first: int,
    forms: bool,
    pairs: bool,
    engine: tuple[str, ...],
    bound: int,
    jobs: int | None,
    timeout: float,
    cache: bool,
    out: Path,
) -> None:
    """Decide random protocols with each engine, replay every attack, and fail on any contradiction."""
    engines = tuple(dict.fromkeys(engine or ENGINE_NAMES))
    for name in engines:
        if not is_installed(name):
            raise InputError(f"{name} is not installed", hint="name the others with --engine")
    settings = Settings(jobs=jobs, timeout=timeout, bound=bound, use_cache=cache)
    problems = write_sample(
        out, range(first, first + count), pair if pairs else service if forms else generate
    )
    results = decide(problems, engines, settings, _show_progress if sys.stderr.isatty() else None)
    faults = compare(problems, results)
    print(*_summary(problems, engines, results), sep="\n")
    for fault in faults:
        print(f"{fault.cell.property}: {fault.message}")
    print(f"Contradictions: {len(faults)}")
    if faults:
        print(f"To see the first: n32verify verify --suite {out} {faults[0].cell.model}")
        sys.exit(1)


def _show_progress(progress: Progress) -> None:
    end = "\n" if progress.done == progress.total else ""
    print(f"\r{progress.done} of {progress.total} jobs", end=end, file=sys.stderr, flush=True)


def _summary(problems: list[Problem], engines: tuple[str, ...], results: list[Result]) -> list[str]:
    by_id = {problem.protocol.id: problem for problem in problems}
    counts = Counter((result.engine, _outcome(result)) for result in results)
    cells = by_cell(results).values()
    decided = Counter(sum(result.verdict is not Verdict.UNKNOWN for result in cell) for cell in cells)
    holding = [
        cell for cell in cells if any(r.verdict in HOLDING for r in cell) and not any(r.trace for r in cell)
    ]
    checked = sum(any(result.certificate for result in cell) for cell in holding)
    attacks = (attack_of(by_id[result.cell.model], result) for result in results)
    outcomes = _OUTCOMES_OF_PAIRS if problems[0].is_equivalence else _OUTCOMES
    return [
        f"{len(problems)} protocols, {len(cells)} properties",
        " " * 8 + "".join(f"{outcome:>14}" for outcome in outcomes),
        *(f"{name:8}" + "".join(f"{counts[name, each]:14}" for each in outcomes) for name in engines),
        *(f"Decided by {number} of the engines: {decided[number]}" for number in sorted(decided)[::-1]),
        f"Checked proofs: {checked} of the {len(holding)} properties that hold",
        f"Attacks that need group algebra: {sum(bool(a and a.needs_group_algebra) for a in attacks)}",
    ]


def _outcome(result: Result) -> str:
    return result.trace.kind if result.trace else result.verdict


if __name__ == "__main__":
    try:
        crosscheck()
    except InputError as error:
        print(error, file=sys.stderr)
        sys.exit(2)
