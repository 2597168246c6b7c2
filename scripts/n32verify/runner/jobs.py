"""A job is all that one engine needs to decide one problem: plain data, which can travel to any worker.

It knows how to run, and under which keys the cache holds its results and its prover's output.
"""

import signal
import subprocess
import time
import traceback
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from n32verify import cache
from n32verify.checker.trace import Trace
from n32verify.engines.interface import Answer, Finding, Output
from n32verify.engines.registry import PROVERS, prover
from n32verify.files import write_atomically
from n32verify.protocol.certificate import Certificate
from n32verify.protocol.problem import AttackKind, Problem
from n32verify.runner.generation import Rendering
from n32verify.runner.installation import Installation, inspect_once, prover_environment
from n32verify.runner.results import Cell, Result, Verdict
from n32verify.runner.verdicts import replays, results_from, results_so_far
from n32verify.traces.text import TraceSyntaxError, read_trace, write_trace
from n32verify.version import __version__

# Engines mostly find the same canonical trace, so one replay serves them all.
_replays_cached = lru_cache(maxsize=64)(replays)

LOG_NAME = "output.log"
# The search stops itself in time to replay and report what it has found so far.
_SEARCH_SHARE = 0.9
# The sequels of a stopped job get this share of its time, or these seconds if that is more.
_SEQUEL_SHARE = 0.25
_SEQUEL_SECONDS = 30.0
# The release that first stored a prover's output in this form. Changing it makes every user prove again.
_RECORDING_FORMAT = "0.2.0"


@dataclass(frozen=True, kw_only=True)
class Recording(Output):
    """One run of a prover, as the cache holds it."""

    seconds: float
    version: str = ""


class Completion(NamedTuple):
    """What comes back from a worker."""

    results: list[Result]
    recording: Recording | None = None
    """Only when a prover has just run."""
    peak_memory: int = 0
    is_partial: bool = False
    """A cap cut the work short, so that a run with more room could say more."""

    @property
    def has_failed(self) -> bool:
        return any(result.is_undecided for result in self.results)


HandOver = Callable[[Result], None]
"""Takes a result that is to stand if the job is stopped."""

_StoredTrace = tuple[AttackKind, tuple[str, ...]]


class _StoredResults(NamedTuple):
    verdicts: dict[str, tuple[Verdict, str, _StoredTrace | None, Certificate | None]]
    output: str
    seconds: float


@dataclass(frozen=True, kw_only=True)
class Job(ABC):
    model: str
    scenario: str
    engine: str
    properties: tuple[str, ...]
    model_hash: str
    size: int
    """Characters of the model, by which the work is guessed before it has been measured."""
    bound: int | None = None
    statements: Mapping[str, str] = field(default_factory=dict)
    """Only for a native model: the wording of each query."""
    is_part: bool = False
    """It is a sequel that proves only its `properties`, and not all that its model asks."""
    rests_on: frozenset[str] | None = None
    """Of a part that may get a job's whole time to itself: the other properties that it must decide too."""

    @property
    def label(self) -> str:
        return f"{self.model} {self.scenario} ({self.engine})"

    @property
    def questions(self) -> tuple[object, ...]:
        """With the engine's answer, they decide the results."""
        return self.properties

    @property
    @abstractmethod
    def flags(self) -> tuple[str, ...]:
        """With the model and the engine's version, they decide the answer."""

    @abstractmethod
    def perform(self, folder: Path, seconds: float, hand_over: HandOver | None = None) -> Completion:
        """In a worker, whose parent enforces the caps and owns the folder."""

    @abstractmethod
    def attacks_replay(self, results: list[Result]) -> bool:
        """Whether the attacks among cached results still stand."""

    def sequels(self, printed: str) -> list["Job"]:
        """The jobs that recover what this one had finished when it was stopped, having printed this."""
        return []

    def seconds_for_sequels(self, timeout: float) -> float:
        """For all of them together."""
        return max(_SEQUEL_SHARE * timeout, _SEQUEL_SECONDS)

    def result(self, prop: str, verdict: Verdict, detail: str, trace: Trace | None = None) -> Result:
        cell = Cell(self.model, self.scenario, prop)
        return Result(cell=cell, engine=self.engine, verdict=verdict, detail=detail, trace=trace)

    def completion(self, results: Iterable[Result], **fields: Any) -> Completion:
        """Each result gets what the job knows, and these fields of `Result`."""
        fields |= {"model_hash": self.model_hash, "bound": self.bound}
        return Completion(
            [replace(r, statement=self.statements.get(r.cell.property, ""), **fields) for r in results]
        )

    def failure(self, verdict: Verdict, cause: str, **fields: Any) -> Completion:
        return self.completion((self.result(prop, verdict, cause) for prop in self.properties), **fields)

    def crash(self, error: Exception, output: str = "") -> Completion:
        cause = f"n32verify itself failed: {type(error).__name__}: {error}"
        return self.failure(Verdict.ERROR, cause, output=output + "".join(traceback.format_exception(error)))

    def from_cache(self, version: str) -> Completion | None:
        """With its attacks replayed."""
        stored = cache.load(self._results_key(version), _StoredResults)
        if stored is None or tuple(stored.verdicts) != self.properties:
            return None
        try:
            found = [
                replace(
                    self.result(prop, verdict, detail, read_trace(*trace) if trace else None),
                    certificate=proof,
                )
                for prop, (verdict, detail, trace, proof) in stored.verdicts.items()
            ]
        except (TraceSyntaxError, ValueError):
            return None
        done = self.completion(
            found, version=version, output=stored.output, seconds=stored.seconds, cached=True
        )
        return done if not done.has_failed and self.attacks_replay(done.results) else None

    def with_recording(self, version: str) -> "Job":
        """If the cache holds its prover's output, the job only reads that again."""
        return self

    def keep(self, done: Completion) -> None:
        """Cache it, unless any of it is undecided or was cut short."""
        if done.has_failed or done.is_partial or not done.results:
            return
        verdicts = {
            r.cell.property: (r.verdict, r.detail, _write_trace(r.trace), r.certificate) for r in done.results
        }
        first = done.results[0]
        cache.store(self._results_key(first.version), _StoredResults(verdicts, first.output, first.seconds))
        if done.recording:
            cache.store(self._recording_key(first.version), done.recording)

    def _recording_key(self, version: str) -> cache.Key:
        """None of our own code is in it: a proof can take hours."""
        return "output", self.engine, version, self.model_hash, self.flags, _RECORDING_FORMAT

    def _results_key(self, version: str) -> cache.Key:
        return "results", self._recording_key(version), self.questions, cache.code_fingerprint()


def _write_trace(trace: Trace | None) -> _StoredTrace | None:
    return (trace.kind, tuple(write_trace(trace))) if trace else None


@dataclass(frozen=True, kw_only=True)
class DescriptionJob(Job):
    problem: Problem

    @property
    def questions(self) -> tuple[object, ...]:
        """Properties can share a query, so a model's text does not tell what each of them means."""
        return tuple((prop.id, prop.kind, prop.label) for prop in self.problem.properties)

    def attacks_replay(self, results: list[Result]) -> bool:
        return all(
            result.trace is not None and _replays_cached(self.problem, prop, result.trace)
            for prop, result in zip(self.problem.properties, results, strict=True)
            if result.verdict is Verdict.ATTACK
        )


@dataclass(frozen=True, kw_only=True)
class SearchJob(DescriptionJob):
    bound: int
    is_strict: bool
    """The user has stated the bound, so an attack beyond it does not count."""

    @property
    def questions(self) -> tuple[object, ...]:
        """A certificate names destructors, and the model's hash does not."""
        return *super().questions, *(rule.name for rule in self.problem.destructors)

    @property
    def flags(self) -> tuple[str, ...]:
        return ("--bound", str(self.bound)) if self.is_strict else ()

    def perform(self, folder: Path, seconds: float, hand_over: HandOver | None = None) -> Completion:
        from n32verify.engines.embedded import search

        started, allowed = time.monotonic(), _SEARCH_SHARE * seconds
        if self.problem.is_equivalence:
            from n32verify.runner.equivalence import searched

            found = searched(self.problem, self.bound, started + allowed).values()
            return self.completion(found, version=__version__, seconds=time.monotonic() - started)
        checked: dict[str, tuple[Finding, Result]] = {}

        def check(prop: str, finding: Finding) -> Result:
            if prop not in checked or checked[prop][0] is not finding:
                checked[prop] = finding, results_so_far(self.problem, self.engine, {prop: finding})[prop]
                if hand_over:
                    hand_over(*self.completion([checked[prop][1]], version=__version__).results)
            return checked[prop][1]

        findings = search(self.problem, self.bound, allowed, is_strict=self.is_strict, on_finding=check)
        results, spent = [check(*each) for each in findings.items()], time.monotonic() - started
        # With more time, it might have gone on from a bounded result to a proof.
        is_partial = spent >= allowed and any(each.verdict is Verdict.BOUNDED for each in results)
        return self.completion(results, version=__version__, seconds=spent)._replace(is_partial=is_partial)


@dataclass(frozen=True, kw_only=True)
class ProverJob(Job):
    files: Mapping[str, bytes]
    """By their paths in the working folder."""
    arguments: tuple[str, ...]
    recording: Recording | None = None
    """When our own code has changed but the model has not, reading the old output again saves the proof."""
    stopped_output: str = ""
    """Of a sequel that starts no prover, and reads what one had printed."""
    working_folder: str = ""
    runs_programs: bool = False
    """As in `NativeModel`."""

    @property
    def flags(self) -> tuple[str, ...]:
        return self.arguments

    @abstractmethod
    def read_results(self, output: Output) -> dict[str, Result]: ...

    @abstractmethod
    def read_stopped(self, printed: str) -> dict[str, Result]:
        """Only for the properties that were finished."""

    @abstractmethod
    def arguments_within(self, seconds: float) -> tuple[str, ...]:
        """Those of the run itself. What they add to `arguments` never changes a verdict that is decided."""

    def sequels(self, printed: str) -> list[Job]:
        """A prover that prints its results only at its end is run again, on one property at a time."""
        job = replace(self, recording=None)
        if PROVERS[self.engine].result_mark:
            return self._reading(printed)
        parts: list[Job] = [replace(job, properties=(each,), is_part=True) for each in self.properties]
        return parts if len(parts) > 1 else []

    def _reading(self, printed: str) -> list[Job]:
        """The sequel that reads the results among what was printed, if there are any."""
        mark, lines = PROVERS[self.engine].result_mark, whole_lines(printed)
        has_results = mark and f"\n{mark}" in f"\n{lines}"
        return [replace(self, recording=None, stopped_output=lines)] if has_results else []

    def seconds_for_sequels(self, timeout: float) -> float:
        """Proving again never takes longer than the job itself could."""
        seconds = super().seconds_for_sequels(timeout)
        return seconds if PROVERS[self.engine].result_mark else min(seconds, timeout)

    def with_recording(self, version: str) -> "ProverJob":
        recording = cache.load(self._recording_key(version), Recording)
        return replace(self, recording=replace(recording, version=version)) if recording else self

    def perform(self, folder: Path, seconds: float, hand_over: HandOver | None = None) -> Completion:
        if self.stopped_output:
            return self.completion(self.read_stopped(self.stopped_output).values())
        if self.recording and not (done := self._read(self.recording, cached=True)).has_failed:
            return done
        installation = inspect_once(self.engine)
        if installation.fault:
            return self.failure(Verdict.ERROR, installation.fault, output=installation.output)
        return self._prove(installation, folder, seconds)

    @property
    def runs(self) -> tuple[tuple[str, ...], ...]:
        """The prover's arguments, for each time that it runs."""
        return (self.arguments,)

    def _prove(self, installation: Installation, folder: Path, seconds: float) -> Completion:
        recording = self._run(installation, folder, self.arguments_within(seconds))
        return self._read(recording, cached=False)._replace(recording=recording)

    def _run(self, installation: Installation, folder: Path, arguments: tuple[str, ...]) -> Recording:
        started = time.monotonic()
        for name, content in self.files.items():
            write_atomically(folder / name, content)
            if self.runs_programs:
                (folder / name).chmod(0o700)
        with (folder / LOG_NAME).open("wb") as log:
            status = subprocess.call(
                [installation.path, *arguments],
                cwd=folder / self.working_folder,
                env=prover_environment(),
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=subprocess.STDOUT,
            )
        written = (name for name in prover(self.engine).output_files if (folder / name).is_file())
        files = {name: decoded((folder / name).read_bytes()) for name in written}
        text = decoded((folder / LOG_NAME).read_bytes())
        return Recording(
            status, text, files, seconds=time.monotonic() - started, version=installation.version
        )

    def _read(self, run: Recording, *, cached: bool) -> Completion:
        fields = {"version": run.version, "output": run.text, "seconds": run.seconds, "cached": cached}
        if run.status < 0:
            return self.failure(Verdict.ERROR, f"{PROVERS[self.engine].title} {ending(run.status)}", **fields)
        results = self.read_results(run)
        return self.completion((results[each] for each in self.properties), **fields)


@dataclass(frozen=True, kw_only=True)
class ProofJob(ProverJob, DescriptionJob):
    reachability: Rendering | None = None
    use_cache: bool = True

    @property
    def runs(self) -> tuple[tuple[str, ...], ...]:
        return (self.arguments, self.reachability.arguments) if self.reachability else (self.arguments,)

    def _prove(self, installation: Installation, folder: Path, seconds: float) -> Completion:
        """An attack needs no second model. Scenarios mostly have the same one, and share its output."""
        run = self._run(installation, folder, self.arguments_within(seconds))
        if (model := self.reachability) is None or run.status or self._breaks_all(run):
            return self._read(run, cached=False)._replace(recording=run)
        key = "output", self.engine, installation.version, model.hash, model.arguments, _RECORDING_FORMAT
        earlier = cache.load(key, Recording) if self.use_cache else None
        second = earlier or replace(self._run(installation, folder, model.arguments), files={})
        spent = run.seconds + (0 if earlier else second.seconds)
        both = replace(run, status=second.status, text=run.text + second.text, seconds=spent)
        done = self._read(both, cached=False)._replace(recording=both)
        if not earlier and not done.has_failed:
            cache.store(key, second)
        return done

    def _breaks_all(self, run: Recording) -> bool:
        findings = prover(self.engine).read(self.problem, run)
        return all(findings[each].answer is Answer.BROKEN for each in self.properties)

    def read_results(self, output: Output) -> dict[str, Result]:
        return results_from(self.problem, self.engine, prover(self.engine).read(self.problem, output))

    def read_stopped(self, printed: str) -> dict[str, Result]:
        return results_so_far(
            self.problem, self.engine, prover(self.engine).read_stopped(self.problem, printed)
        )

    def arguments_within(self, seconds: float) -> tuple[str, ...]:
        if not self.is_part:
            return self.arguments
        return tuple(prover(self.engine).narrowed(self.arguments, self.problem, self.properties))


def decoded(printed: bytes) -> str:
    return printed.decode("utf-8", "backslashreplace").replace("\r\n", "\n")


def whole_lines(printed: str) -> str:
    return printed[: printed.rfind("\n") + 1]


def ending(status: int) -> str:
    """How a process ended, as a predicate."""
    if status >= 0:
        return f"exited with status {status}"
    name = next((each.name for each in signal.Signals if each == -status), f"signal {-status}")
    return f"was killed by {name}" + (", perhaps for want of memory" if name == "SIGKILL" else "")
