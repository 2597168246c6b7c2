"""Native models, which users wrote in a prover's language, as jobs. No attack on one is replayed."""

import hashlib
import math
import subprocess
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from n32verify import cache
from n32verify.engines.declaration import ExternalEngine
from n32verify.engines.interface import Answer, Finding, Output
from n32verify.engines.native import Bundle, NativeFlags, NativeModel
from n32verify.engines.registry import PROVER_SUFFIXES, PROVERS, engine_of
from n32verify.errors import InputError
from n32verify.files import write_atomically
from n32verify.language.text import Source, read_text
from n32verify.runner.installation import find_executable, output_of
from n32verify.runner.jobs import Completion, Job, ProverJob, Recording, whole_lines
from n32verify.runner.results import NATIVE_SCENARIO, Cell, Result, Verdict
from n32verify.runner.settings import MEGABYTE
from n32verify.runner.verdicts import VERDICTS

_PREMISES = "premises"
_PARSER_PATIENCE = 20.0
_read = partial(read_text, most_bytes=64 * MEGABYTE)


def is_native_model(name: str) -> bool:
    return engine_of(name) is not None


def load_native_model(path: Path, model_id: str, flags: NativeFlags | None = None) -> NativeModel:
    """No prover is needed. If one is installed, it says what is wrong with a file that we cannot read."""
    engine = engine_of(path)
    if engine is None:
        kinds = " nor ".join(f"a `{suffix}`" for suffix in PROVER_SUFFIXES)
        raise InputError(f"{path} is neither {kinds} file")
    reader, flags = engine.load_native_reader(), flags or NativeFlags()
    bundle = Bundle(_read, reader.legible)
    try:
        return reader.read_file(path, model_id, bundle, flags)
    except InputError as guess:
        raise _provers_error(engine, path, bundle, flags) or guess from None


def _provers_error(
    engine: ExternalEngine, path: Path, bundle: Bundle, flags: NativeFlags
) -> InputError | None:
    program, reader = find_executable(engine.executable), engine.load_native_reader()
    if program is None or path not in bundle:
        return None
    with suppress(OSError, subprocess.TimeoutExpired), TemporaryDirectory() as folder:
        for name, content in bundle.files().items():
            write_atomically(Path(folder, name), content)
        printed = output_of([program, *reader.parsing(path, bundle, flags)], _PARSER_PATIENCE, Path(folder))
        if error := reader.syntax_error(printed):
            where, message = error
            named = Path(folder, where.path).resolve()
            for source in bundle.sources:
                if Path(folder, bundle.name(source)).resolve() == named:
                    location = Source(source, _read(source)).at(where.line, where.column)
                    return InputError(f"{engine.title} says: {message}", location)
    return None


def native_cells(file: NativeModel) -> tuple[Cell, ...]:
    return tuple(Cell(file.id, NATIVE_SCENARIO, query.name) for query in file.queries)


@dataclass(frozen=True, kw_only=True)
class NativeJob(ProverJob):
    """Only the prover's output is cached: reading it again costs next to nothing."""

    file: NativeModel

    @classmethod
    def of(cls, file: NativeModel, scenario: str = NATIVE_SCENARIO) -> "NativeJob":
        return cls(
            model=file.id,
            scenario=scenario,
            engine=file.engine,
            properties=file.asked,
            statements={query.name: query.statement for query in file.queries},
            model_hash=file.model_hash,
            size=sum(len(content) for name, content in file.files.items() if is_native_model(name)),
            files=file.files,
            arguments=file.arguments,
            working_folder=file.working_folder,
            runs_programs=file.runs_programs,
            file=file,
        )

    @property
    def flags(self) -> tuple[str, ...]:
        """With every byte of the files, so that the cache does not rest on our idea of what a comment is."""
        digests = (hashlib.sha256(content).hexdigest() for content in self.files.values())
        # No other file need say what those beside an oracle are called.
        return (*self.arguments, *digests, *(self.files if self.runs_programs else ()))

    def arguments_within(self, seconds: float) -> tuple[str, ...]:
        """A part may have little time. It had better be stopped, and get more, than leave a check undone."""
        return self.file.arguments_within(math.inf if self.is_part else seconds)

    def sequels(self, printed: str) -> list[Job]:
        """What was not printed is asked again in parts, so that a slow query costs only itself."""
        finished = self.file.read_stopped(whole_lines(printed))
        groups = self.file.parts()
        parts = [self._part(names) for names in groups if groups[1:] and not set(names) <= set(finished)]
        return [*self._reading(printed), *parts]

    def _part(self, names: Sequence[str]) -> "NativeJob":
        needed = frozenset(other for name in names for other in self.file.rests_on(name))
        return replace(self.of(self.file.only(names), self.scenario), is_part=True, rests_on=needed)

    def from_cache(self, version: str) -> Completion | None:
        recording = cache.load(self._recording_key(version), Recording)
        done = recording and self._read(replace(recording, version=version), cached=True)
        return done if done and not done.has_failed else None

    def with_recording(self, version: str) -> "NativeJob":
        return self

    def keep(self, done: Completion) -> None:
        run = done.recording
        if run and not (done.has_failed or done.is_partial or self.file.was_hurried(run.text)):
            cache.store(self._recording_key(run.version), run)

    def read_results(self, output: Output) -> dict[str, Result]:
        return self._results(self.file.read_results(output), output.text)

    def read_stopped(self, printed: str) -> dict[str, Result]:
        return self._results(self.file.read_stopped(printed), printed)

    def _results(self, findings: Mapping[str, Finding], printed: str) -> dict[str, Result]:
        warnings, title = self.file.read_warnings(printed), PROVERS[self.engine].title
        assumed = (*self.file.assumptions, *(f"warning: {each.text}" for each in warnings))
        return {
            name: replace(
                self.result(
                    name, VERDICTS[each.answer], self.file.with_conditions(each, warnings, title).detail
                ),
                assumptions=(*assumed, *[f"undecided: {each.last_word}"] * bool(each.last_word)),
                doubts=tuple(str(warning) for warning in warnings if warning.is_serious),
                is_reserved=each.answer is Answer.CONDITIONAL or bool(each.last_word),
            )
            for name, each in findings.items()
        }

    def attacks_replay(self, results: list[Result]) -> bool:
        return True


class VacuityCheck:
    """The second job on a file: whether runs reach the premises of what the first has proved."""

    def __init__(self, copy: NativeModel, originals: Mapping[str, str]) -> None:
        self.job = NativeJob.of(copy, _PREMISES)
        self._originals = originals

    @classmethod
    def of(cls, file: NativeModel, results: Sequence[Result]) -> "VacuityCheck | None":
        own = (each for each in results if each.cell.model == file.id and _is_proof(each))
        found = file.premise_model([each.cell.property for each in own])
        return found and cls(*found)

    def applied(self, results: Sequence[Result], answers: Sequence[Result]) -> list[Result]:
        """`answers` are those of the second jobs, in which an attack is a run that reaches the premise."""
        by_cell = {
            Cell(self.job.model, NATIVE_SCENARIO, self._originals[each.cell.property]): each
            for each in answers
            if each.cell.model == self.job.model
        }
        return [
            _checked(each, by_cell[each.cell]) if each.cell in by_cell and _is_proof(each) else each
            for each in results
        ]


def _is_proof(result: Result) -> bool:
    return result.verdict in (Verdict.PROVED, Verdict.CONDITIONAL)


def _checked(proof: Result, premise: Result) -> Result:
    if premise.verdict is Verdict.ATTACK:
        return proof
    asked = premise.cell.property.partition(" ==> false")[0]
    if _is_proof(premise):
        cause = f"it holds only because no run reaches `{asked}`; if none may, conclude `==> false` instead"
        return replace(proof, verdict=Verdict.VACUOUS, detail=cause, is_reserved=False)
    why = f" ({premise.detail})" * premise.is_undecided
    doubt = (
        f"it may be vacuous: {PROVERS[proof.engine].title} cannot tell whether a run reaches `{asked}`{why}"
    )
    assumptions = (*(proof.assumptions or ()), "a run reaches its premise")
    return replace(proof, detail="; ".join(filter(None, (doubt, proof.detail))), assumptions=assumptions)
