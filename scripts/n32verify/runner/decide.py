"""Decides problems: plans a job for each engine, takes what it can from the cache, and runs the rest.

The search's jobs start first, since their verdicts are shown while the provers work. Then the longest do,
so that no long job is left to run alone at the end. That is LPT scheduling (Graham, "Bounds on
multiprocessing timing anomalies", 1969).
"""

import re
import signal
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any, NamedTuple, NoReturn

from n32verify import cache
from n32verify.engines.native import NativeModel
from n32verify.engines.registry import EMBEDDED, ENGINE_NAMES, ENGINES
from n32verify.errors import InputError
from n32verify.protocol.problem import Problem
from n32verify.runner.generation import Rendering, render, rendering
from n32verify.runner.honest_runs import honest_run_fault, honest_runs
from n32verify.runner.installation import installed_version, is_installed, note_version
from n32verify.runner.jobs import Completion, Job, ProofJob, ProverJob, SearchJob
from n32verify.runner.native_models import NativeJob, VacuityCheck
from n32verify.runner.pool import Pool, Ticket
from n32verify.runner.reproduction import keep_failure, rerun_command
from n32verify.runner.results import SETTLING, Progress, Result, Searched, Verdict
from n32verify.runner.settings import DEFAULT_BOUND, MEGABYTE, Settings

if TYPE_CHECKING:
    from n32verify.runner.cluster import Cluster

Planned = tuple[Job, Completion | None]
"""A job, with its results if they are settled before any engine starts."""

# A worker's folder, or that of a failed job's log.
_OWN_FOLDER = re.compile(rf"tmp\w{{8}}|.*\.(?:{'|'.join(ENGINE_NAMES)})\.[0-9a-f]{{8}}")


class Effort(NamedTuple):
    seconds: float
    memory: int


def decide(
    problems: Iterable[Problem],
    engines: Iterable[str],
    settings: Settings,
    progress: Callable[[Progress], None] | None = None,
    native_models: Iterable[NativeModel] = (),
    searched: Searched = (),
) -> list[Result]:
    """A result for each problem, engine and unwaived property, in that order; then those of the files.

    An engine that fails or is missing gives `unknown` or `error`. `searched` is for `progress` to show, if
    the search has run before.
    """
    chosen = tuple(dict.fromkeys(engines))
    unwaived = ((problem.for_engine(engine), engine) for problem in problems for engine in chosen)
    planned = [_plan(problem, engine, settings) for problem, engine in unwaived if problem.properties]
    files = [file for file in native_models if file.engine in chosen]
    results = run_jobs([*planned, *((NativeJob.of(f), None) for f in files)], settings, progress, searched)
    if checks := [check for file in files if (check := VacuityCheck.of(file, results))]:
        answers = run_jobs([(check.job, None) for check in checks], settings, progress)
        for check in checks:
            results = check.applied(results, answers)
    return results


def available_engines(settings: Settings) -> tuple[str, ...]:
    """Those that are installed where the jobs will run."""
    if not settings.scheduler:
        return tuple(filter(is_installed, ENGINE_NAMES))
    with _open_cluster(settings) as cluster:
        return tuple(filter(cluster.version, ENGINE_NAMES))


def _plan(problem: Problem, engine: str, settings: Settings) -> Planned:
    """Without its honest runs a model is not even generated, which can take far longer than the search."""
    if fault := honest_run_fault(honest_runs(problem.protocol, settings)):
        job = _job(problem, engine, Rendering("", ""), settings)
        return job, job.failure(*fault)
    try:
        model = rendering(problem, engine) if settings.use_cache else render(problem, engine)
    except InputError:
        raise
    except Exception as error:
        # One model that cannot be generated must not cost the results of all the others.
        job = _job(problem, engine, Rendering("", ""), settings)
        return job, job.crash(error)
    job = _job(problem, engine, model, settings)
    if model.declined:
        return job, job.failure(Verdict.UNKNOWN, f"it declines, since {model.declined}", excused_by=SETTLING)
    return job, None


def _job(problem: Problem, engine: str, model: Rendering, settings: Settings) -> Job:
    common: dict[str, Any] = {
        "model": problem.protocol.id,
        "scenario": problem.scenario.id,
        "engine": engine,
        "properties": tuple(prop.id for prop in problem.properties),
        "model_hash": model.hash,
        "size": len(model.text),
        "problem": problem,
    }
    if engine == EMBEDDED:
        stated = settings.bound or problem.protocol.bound
        return SearchJob(**common, bound=stated or DEFAULT_BOUND, is_strict=stated is not None)
    models = filter(None, (model, model.reachability))
    files = {each.file_name: each.text.encode("utf-8", "replace") for each in models}
    return ProofJob(
        **common,
        files=files,
        arguments=model.arguments,
        reachability=model.reachability,
        use_cache=settings.use_cache,
    )


def run_jobs(
    planned: Sequence[Planned],
    settings: Settings,
    progress: Callable[[Progress], None] | None = None,
    searched: Searched = (),
) -> list[Result]:
    """The results, in the order of the jobs and of their properties."""
    with _termination_as_exception():
        run = _Schedule(planned, settings, progress, searched)
        if settings.scheduler:
            with _open_cluster(settings) as cluster:
                cluster.run(run.tickets(cluster.version), run)
        else:
            Pool(settings, run).run(run.tickets(lambda engine: installed_version(engine, settings.timeout)))
        return run.results()


def expected_effort(job: Job) -> Effort:
    """As measured when this model last ran, edited or not. It decides only when the job starts."""
    if isinstance(job, ProverJob) and job.recording:
        return Effort(0.0, ENGINES[EMBEDDED].megabytes * MEGABYTE)
    engine = ENGINES[job.engine]
    guess = Effort(engine.seconds_per_character * job.size, engine.megabytes * MEGABYTE)
    return cache.load(("effort", job.label), Effort) or guess


def note_effort(job: Job, effort: Effort) -> None:
    cache.store(("effort", job.label), effort)


def _open_cluster(settings: Settings) -> AbstractContextManager["Cluster"]:
    if find_spec("distributed") is None:
        hint = 'install the `cluster` extra: `pip install ".[cluster]"` in the checkout'
        raise InputError("--scheduler needs Dask, which is not installed", hint=hint)
    from n32verify.runner.cluster import connected

    return connected(settings)


class _Schedule:
    """Hands the jobs to a pool or a cluster, and observes it: caches and collects what comes back."""

    def __init__(
        self,
        planned: Sequence[Planned],
        settings: Settings,
        progress: Callable[[Progress], None] | None,
        searched: Searched = (),
    ) -> None:
        self._planned = planned
        self._settings = settings
        self._progress = progress
        self._shown: Progress | None = None
        self._versions: dict[str, str] = {}
        self._results: dict[int, list[Result]] = {}
        self._searching = {number for number, (job, _) in enumerate(planned) if job.engine == EMBEDDED}
        self._searched = searched
        # Read before any worker loads the code, so that an edit in mid-run is not credited with old results.
        cache.code_fingerprint()

    def tickets(self, version_of: Callable[[str], str]) -> list[Ticket]:
        """Settle what needs no engine. The rest is returned in the order in which it is to start."""
        self._versions = {
            name: version_of(name) for name in dict.fromkeys(j.engine for j, _ in self._planned)
        }
        waiting = []
        for number, (job, done) in enumerate(self._planned):
            version = self._versions[job.engine]
            if done is None and self._settings.use_cache and version:
                done = job.from_cache(version)
                job = job if done else job.with_recording(version)
            if done is None:
                effort = expected_effort(job)
                waiting.append((effort.seconds, Ticket(number, job, effort.memory)))
            else:
                self._record(number, job, done)
        waiting.sort(key=lambda entry: (entry[1].job.engine != EMBEDDED, -entry[0]))
        return [ticket for _, ticket in waiting]

    def running(self, tickets: Iterable[Ticket]) -> None:
        jobs = [ticket.job for ticket in tickets]
        is_proving = any(isinstance(job, ProverJob) and not job.recording for job in jobs)
        if is_proving and not self._searched and self._searching <= self._results.keys():
            results = (each for number in sorted(self._searching) for each in self._results[number])
            self._searched = tuple((each.cell, each.verdict) for each in results)
        labels, searched = tuple(job.label for job in jobs), self._searched if is_proving else ()
        now = Progress(len(self._results), len(self._planned), labels, searched)
        if self._progress and now != self._shown:
            self._shown = now
            self._progress(now)

    def finished(self, ticket: Ticket, done: Completion) -> None:
        job = ticket.job
        # Version and time are the job's, so any of its results will do.
        if fresh := next((result for result in done.results if not result.cached), None):
            if not self._settings.scheduler and fresh.version not in ("", self._versions[job.engine]):
                # A wrapper script stays the same file when the program behind it changes.
                note_version(job.engine, fresh.version)
                self._versions[job.engine] = fresh.version
            if fresh.seconds:
                note_effort(job, Effort(fresh.seconds, done.peak_memory))
        job.keep(done)
        cache.prune(_OWN_FOLDER)
        self._record(ticket.number, job, done)

    def _record(self, number: int, job: Job, done: Completion) -> None:
        command = rerun_command(job, self._settings)
        log, failed_command = keep_failure(job, done, self._settings) if done.has_failed else ("", "")
        self._results[number] = [
            replace(
                result,
                version=result.version or self._versions[job.engine],
                log=log if result.is_undecided else "",
                command=failed_command if result.is_undecided else command,
            )
            for result in done.results
        ]

    def results(self) -> list[Result]:
        self.running(())
        return [result for number in range(len(self._planned)) for result in self._results[number]]


@contextmanager
def _termination_as_exception() -> Iterator[None]:
    """SIGTERM and SIGHUP unwind the stack as Ctrl-C does, unless the program handles them itself."""

    def terminate(number: int, _: object) -> NoReturn:
        raise SystemExit(128 + number)

    is_main = threading.current_thread() is threading.main_thread()
    wanted = (each for each in signal.Signals if is_main and each.name in ("SIGTERM", "SIGHUP"))
    unhandled = [each for each in wanted if signal.getsignal(each) is signal.SIG_DFL]
    for each in unhandled:
        signal.signal(each, terminate)
    try:
        yield
    finally:
        for each in unhandled:
            signal.signal(each, signal.SIG_DFL)
