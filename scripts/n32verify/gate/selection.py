"""From what the user asked for to the models and cells that are meant."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from n32verify.errors import InputError, suggestion
from n32verify.gate.expected_file import Record, read_record, recorded_ids
from n32verify.gate.prover_files import ProverFile, ProverFlags, prover_file, recorded_file
from n32verify.gate.subject import Description, Subject
from n32verify.language.suite import Model, Suite
from n32verify.protocol.problem import Problem
from n32verify.runner.own_files import OwnFile, is_own_file
from n32verify.runner.results import Cell


@dataclass(frozen=True, kw_only=True)
class Selection:
    suite: Suite
    names: tuple[str, ...] = ()
    """As the user gave them."""
    subjects: tuple[Subject, ...]
    scenarios: tuple[str, ...] = ()
    properties: tuple[str, ...] = ()
    """Empty means all, here and for scenarios."""
    orphans: tuple[str, ...] = ()
    """Ids that have an expected file and no model."""
    unaccepted: tuple[str, ...] = ()
    """Descriptions of the suite that are left out because they have no expected file."""

    def includes(self, cell: Cell) -> bool:
        return (not self.scenarios or cell.scenario in self.scenarios) and (
            not self.properties or cell.property in self.properties
        )

    def cells(self, subject: Subject) -> list[Cell]:
        return [cell for cell in subject.cells if self.includes(cell)]

    @property
    def models(self) -> tuple[Model, ...]:
        return tuple(each.model for each in self.subjects if isinstance(each, Description))

    @property
    def prover_files(self) -> list[OwnFile]:
        return [each.file for each in self.subjects if isinstance(each, ProverFile) and self.cells(each)]

    @property
    def problems(self) -> list[Problem]:
        """Whole: a job decides all properties of its scenario, so that its hash is the recorded one."""
        return [
            subject.model.problem(scenario)
            for subject in self.subjects
            if isinstance(subject, Description)
            for scenario in dict.fromkeys(cell.scenario for cell in self.cells(subject))
        ]


def find_suite(folder: Path | None, names: Sequence[str] = ()) -> Suite:
    """As `Suite.find`, but a folder with only prover files is a suite too."""
    root = folder or Path()
    has_prover_files = any(map(is_own_file, recorded_ids(root))) or (names and all(map(is_own_file, names)))
    return Suite(root) if has_prover_files and root.is_dir() else Suite.find(folder)


def select(
    suite: Suite,
    names: Sequence[str] = (),
    scenarios: Sequence[str] = (),
    properties: Sequence[str] = (),
    *,
    flags: ProverFlags | None = None,
    with_unaccepted: bool = False,
    must_be_gated: bool = False,
) -> Selection:
    """No names means all that `expected/` lists, and `with_unaccepted` adds the other descriptions.

    With `must_be_gated`, a file named by path lacks its expected file as any other model would.
    """
    given = tuple(names)
    recorded = recorded_ids(suite.root)
    left_out = () if names or with_unaccepted else suite.model_ids
    unaccepted = tuple(name for name in left_out if name not in recorded)
    if not names:
        names = [name for name in dict.fromkeys((*suite.model_ids, *recorded)) if name not in unaccepted]
    found = {name: _subject(suite, name, recorded, flags or ProverFlags()) for name in names}
    orphans = [name for name, subject in found.items() if subject is None]
    subjects = _distinct(filter(None, found.values()))
    if flags and flags != ProverFlags() and not any(map(is_own_file, given)):
        raise InputError(
            "`--lib` and `--define` are for your own .pv and .spthy files", hint="name the file too"
        )
    for subject in subjects:
        subject.is_gated |= must_be_gated
    records = [each.record for each in subjects] + [read_record(suite.root, name) for name in orphans]
    _check_filters(suite, subjects, records, scenarios, properties)
    return Selection(
        suite=suite,
        names=given,
        subjects=subjects,
        scenarios=tuple(scenarios),
        properties=tuple(properties),
        orphans=tuple(orphans),
        unaccepted=unaccepted,
    )


def suite_arguments(suite: Suite) -> tuple[str, ...]:
    """What a command needs in order to find this suite from the current folder."""
    is_here = suite.root.resolve() == Path.cwd().resolve()
    if is_here or suite.root.resolve() == find_suite(None).root.resolve():
        return ()
    return ("--suite", str(suite.root))


def _subject(suite: Suite, name: str, recorded: Sequence[str], flags: ProverFlags) -> Subject | None:
    """None for an id that only `expected/` still knows."""
    if name in suite.model_ids:
        return _description(suite, name)
    if name in recorded and (path := recorded_file(suite, name)):
        return prover_file(suite, path, flags, name)
    if name in recorded and not (is_own_file(name) and Path(name).is_file()):
        return None
    return prover_file(suite, Path(name), flags) if is_own_file(name) else _description(suite, name)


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
        first = by_id.setdefault(subject.id, subject)
        if first.path.resolve() != subject.path.resolve():
            raise InputError(
                f"{first.path} and {subject.path} would both be reported as `{subject.id}`",
                hint="rename one, or verify them one after the other",
            )
    return tuple(by_id.values())


def _check_filters(
    suite: Suite,
    subjects: Iterable[Subject],
    records: Iterable[Record | None],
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
