"""From problems to results."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

from n32verify.protocol.model import Protocol
from n32verify.protocol.problem import Problem
from n32verify.runner.catalog import EMBEDDED, prover, text_hash
from n32verify.runner.jobs import Job, ProofJob, SearchJob
from n32verify.runner.progress import Progress
from n32verify.runner.results import Result, Verdict
from n32verify.runner.run import Planned, run_jobs
from n32verify.runner.settings import DEFAULT_BOUND, Settings
from n32verify.traces.honest import honest_runs


def decide(
    problems: Iterable[Problem],
    engines: Iterable[str],
    settings: Settings,
    progress: Callable[[Progress], None] | None = None,
) -> list[Result]:
    """A result for each problem, engine and unwaived property, in that order.

    An engine that fails gives `unknown` or `error`; nothing that it does raises an exception.
    """
    return run_jobs(list(_plan(problems, tuple(dict.fromkeys(engines)), settings)), settings, progress)


def _plan(problems: Iterable[Problem], engines: tuple[str, ...], settings: Settings) -> Iterator[Planned]:
    protocol: Protocol | None = None
    stuck = ""
    for problem in problems:
        if problem.protocol is not protocol:
            protocol = problem.protocol
            stuck = next((run.stuck for run in honest_runs(protocol) if run.stuck), "")
        for engine in engines:
            if (unwaived := problem.for_engine(engine)).properties:
                job = _job(unwaived, engine, settings)
                yield job, job.failure(Verdict.VACUOUS, stuck) if stuck else None


def _job(problem: Problem, engine: str, settings: Settings) -> Job:
    common: dict[str, Any] = {
        "model": problem.protocol.id,
        "scenario": problem.scenario.id,
        "engine": engine,
        "properties": tuple(prop.id for prop in problem.properties),
        "problem": problem,
    }
    if engine == EMBEDDED:
        from n32verify.engines.embedded import searched_text

        text = searched_text(problem)
        bound = settings.bound or problem.protocol.bound or DEFAULT_BOUND
        return SearchJob(**common, model_hash=text_hash(text), size=len(text), bound=bound)
    tool = prover(engine)
    model = tool.generate(problem)
    text = tool.without_comments(model)
    name = f"model{tool.suffix}"
    return ProofJob(
        **common,
        model_hash=text_hash(text),
        size=len(text),
        files={name: model.encode("utf-8", "replace")},
        arguments=tuple(tool.arguments(name)),
    )
