"""Finds the models, cells and engines that a command line means, and hands them to the runner."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from n32verify.engines.native import NativeFlags, NativeModel
from n32verify.engines.registry import (
    ENGINE_NAMES,
    ENGINE_TITLES,
    PROVER_NAMES,
    PROVER_SUFFIXES,
)
from n32verify.errors import InputError, suggestion
from n32verify.gate.diagnostics import Diagnostic, Severity, suite_arguments
from n32verify.gate.expected import ExpectedFile, read_record, recorded_ids
from n32verify.gate.native import NativeSubject
from n32verify.gate.native_files import NativeFiles
from n32verify.gate.store import check_distinct
from n32verify.gate.subject import Description, Subject
from n32verify.language.suite import Model, Suite
from n32verify.protocol.frozen import frozen
from n32verify.protocol.problem import Problem, written_scenario
from n32verify.runner.decide import available_engines, decide
from n32verify.runner.native_models import is_native_model
from n32verify.runner.results import NOT_INSTALLED, NOT_SELECTED, Cell, Progress, Result
from n32verify.runner.settings import Settings

Watcher = Callable[[Progress], None]


@frozen(kw_only=True)
class Selection:
    suite: Suite
    names: tuple[str, ...] = ()
    """As the user gave them."""
    flags: tuple[str, ...] = ()
    """Those for native models, as on the command line."""
    subjects: tuple[Subject, ...]
    scenarios: tuple[str, ...] = ()
    properties: tuple[str, ...] = ()
    """Empty means all, here and for scenarios."""
    orphans: tuple[str, ...] = ()
    """Ids that have an expected file and no model."""
    unaccepted: tuple[str, ...] = ()
    """Models of the suite that are left out because they have no expected file."""

    def includes(self, cell: Cell) -> bool:
        return (
            not self.scenarios
            or not {cell.scenario, written_scenario(cell.scenario)}.isdisjoint(self.scenarios)
        ) and (not self.properties or cell.property in self.properties)

    def cells(self, subject: Subject) -> list[Cell]:
        return [cell for cell in subject.cells if self.includes(cell)]

    @property
    def models(self) -> tuple[Model, ...]:
        return tuple(each.model for each in self.subjects if isinstance(each, Description))

    @property
    def native_models(self) -> list[NativeModel]:
        """Each with only its selected queries."""
        return [
            each.model.only([cell.property for cell in cells])
            for each in self.subjects
            if isinstance(each, NativeSubject) and (cells := self.cells(each))
        ]

    @property
    def problems(self) -> list[Problem]:
        """Whole: a job decides all properties of its scenario, so that its hash is the recorded one."""
        return [
            subject.model.problem(scenario)
            for subject in self.subjects
            if isinstance(subject, Description)
            for scenario in dict.fromkeys(cell.scenario for cell in self.cells(subject))
        ]


def select(
    suite: Suite,
    names: Sequence[str] = (),
    scenarios: Sequence[str] = (),
    properties: Sequence[str] = (),
    *,
    flags: NativeFlags | None = None,
    no_flags: bool = False,
    with_unaccepted: bool = False,
    must_be_gated: bool = False,
) -> Selection:
    """No names means all that `expected/` lists, and `with_unaccepted` adds the rest of `models/`.

    With `must_be_gated`, a file named by path lacks its expected file as any other model would.
    """
    given = tuple(names)
    recorded = recorded_ids(suite.root)
    files = NativeFiles(suite, flags or NativeFlags(), no_flags)
    if files.words and not any(map(is_native_model, given)):
        message = f"`{files.words[0]}` is for your own {' and '.join(PROVER_SUFFIXES)} files"
        raise InputError(message, hint="name the file too")
    new_files = files.unrecorded if not names or any(map(is_native_model, names)) else {}
    listed = dict.fromkeys((*suite.model_ids, *recorded, *new_files))
    left_out = () if names or with_unaccepted else listed
    unaccepted = tuple(name for name in left_out if name not in recorded)
    found: dict[str, list[Subject]] = {}
    for name in names or (name for name in listed if name not in unaccepted):
        is_path = name not in listed or (name in given and is_native_model(name) and Path(name).is_file())
        found[name] = _subjects(suite, files, name, is_path=is_path, is_given=name in given)
    orphans = [name for name, each in found.items() if not each]
    subjects = _distinct(subject for each in found.values() for subject in each)
    for subject in subjects:
        subject.is_gated |= must_be_gated
        if properties and isinstance(subject, NativeSubject):
            subject.is_narrowed = any(cell.property not in properties for cell in subject.cells)
    records = [each.record for each in subjects] + [read_record(suite.root, name) for name in orphans]
    _check_filters(suite, subjects, records, scenarios, properties)
    return Selection(
        suite=suite,
        names=given,
        flags=files.words,
        subjects=subjects,
        scenarios=tuple(scenarios),
        properties=tuple(properties),
        orphans=tuple(orphans),
        unaccepted=unaccepted,
    )


@frozen
class EngineChoice:
    running: tuple[str, ...]
    not_run: Mapping[str, str]
    missing: tuple[str, ...] = ()
    """Asked for, and not installed."""
    is_strict: bool = False
    """No engine may give up, even on a cell that another has settled."""

    @property
    def provers(self) -> list[str]:
        return [name for name in self.running if name in PROVER_NAMES]

    def diagnostics(self) -> Iterator[Diagnostic]:
        for engine in self.missing:
            yield Diagnostic(
                severity=Severity.FAILURE,
                heading="prover missing",
                message=f"{ENGINE_TITLES[engine]} is required and not installed",
                advice="`n32verify doctor` says how to install it.",
                engine=engine,
            )


def choose_engines(names: Sequence[str], require_provers: bool, settings: Settings) -> EngineChoice:
    """No names means all that are installed. `require_provers` asks for both, unless `names` picks one."""
    for name in names:
        if name not in ENGINE_NAMES:
            raise InputError(f"there is no engine `{name}`", hint=suggestion(name, ENGINE_NAMES))
    required = set(names)
    if require_provers and required.isdisjoint(PROVER_NAMES):
        required.update(PROVER_NAMES)
    wanted = required if names else set(ENGINE_NAMES)
    installed = available_engines(settings)
    running = tuple(name for name in ENGINE_NAMES if name in wanted and name in installed)
    idle = [name for name in ENGINE_NAMES if name not in running]
    return EngineChoice(
        running,
        {name: NOT_INSTALLED if name in wanted else NOT_SELECTED for name in idle},
        tuple(name for name in idle if name in required),
        is_strict=require_provers,
    )


def fitted(engines: EngineChoice, selection: Selection) -> EngineChoice:
    """A native model needs its own prover and no other: surely so when it is named, or is all there is."""
    needed = {file.engine for file in selection.native_models}
    relevant = set(engines.not_run) if selection.models or not needed else needed
    required = {*engines.missing, *(needed if selection.names or not selection.models else ())}
    not_run = {engine: reason for engine, reason in engines.not_run.items() if engine in relevant}
    missing = (engine for engine, reason in not_run.items() if engine in required and reason == NOT_INSTALLED)
    return replace(engines, not_run=not_run, missing=tuple(missing))


def run(
    selection: Selection, engines: EngineChoice, settings: Settings, progress: Watcher | None
) -> list[Result]:
    where = suite_arguments(selection.suite)
    arguments = {subject.id: (*subject.arguments, *where) for subject in selection.subjects}
    settings = replace(settings, model_arguments=arguments)
    return decide(
        selection.problems, engines.running, settings, progress, native_models=selection.native_models
    )


def _subjects(suite: Suite, files: NativeFiles, name: str, *, is_path: bool, is_given: bool) -> list[Subject]:
    """Empty for an id that only `expected/` still knows."""
    if is_path:
        return [*files.at(Path(name))] if is_native_model(name) else [_description(suite, name)]
    return [_description(suite, name)] if name in suite.model_ids else [*files.by_id(name, is_given=is_given)]


def _description(suite: Suite, name: str) -> Description:
    model = suite.load(name)
    record = read_record(suite.root, model.id) if suite.holds(model) else None
    is_gated = record is not None or name in suite.model_ids
    return Description(
        id=model.id,
        path=model.path,
        model=model,
        record=record,
        is_gated=is_gated,
        arguments=(model.id if is_gated else name,),
    )


def _distinct(subjects: Iterable[Subject]) -> tuple[Subject, ...]:
    by_id: dict[str, Subject] = {}
    for subject in subjects:
        check_distinct(subject.id, by_id.setdefault(subject.id, subject).path, subject.path)
    return tuple(by_id.values())


def _check_filters(
    suite: Suite,
    subjects: Iterable[Subject],
    records: Iterable[ExpectedFile | None],
    scenarios: Sequence[str],
    properties: Sequence[str],
) -> None:
    cells = [cell for subject in subjects for cell in subject.cells]
    cells += [cell for record in records if record for cell in record.expectations]
    for sort, wanted, used, stated in (
        ("scenario", scenarios, {cell.scenario for cell in cells}, suite.lemmas.scenarios),
        ("property", properties, {cell.property for cell in cells}, suite.lemmas.properties),
    ):
        for name in wanted:
            if name not in used and name not in stated:
                raise InputError(f"there is no {sort} `{name}`", hint=suggestion(name, used or stated))
