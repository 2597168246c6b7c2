"""A user's own .pv or .spthy file, as the gate sees it."""

import os
from dataclasses import dataclass
from pathlib import Path

from n32verify.errors import InputError
from n32verify.gate.expected_file import Invocation, read_record
from n32verify.gate.subject import Subject
from n32verify.language.suite import Suite
from n32verify.runner.own_files import OwnFile, load_own_file, own_cells
from n32verify.runner.results import Cell


@dataclass(frozen=True)
class ProverFlags:
    """From the command line. Those that are not given come from the expected file."""

    libraries: tuple[Path, ...] = ()
    defines: tuple[str, ...] = ()


@dataclass(kw_only=True)
class ProverFile(Subject):
    file: OwnFile
    flags: ProverFlags
    namesake: Path | None
    """Another file that has this one's id in `expected/`."""

    @property
    def cells(self) -> tuple[Cell, ...]:
        return own_cells(self.file)

    def engines(self, cell: Cell) -> tuple[str, ...]:
        return (self.file.engine,)

    def model_hash(self, cell: Cell, engine: str) -> str:
        return self.file.model_hash

    def statement(self, cell: Cell) -> str:
        return next(query.statement for query in self.file.queries if query.name == cell.property)

    def check_acceptable(self, suite: Suite) -> None:
        if self.namesake:
            message = f"expected/{self.id}.toml speaks of {self.namesake}, not of {self.path}"
            raise InputError(message, hint="rename one of the two")

    def invocation(self, suite: Suite) -> Invocation:
        libraries = tuple(_relative(path, suite) for path in self.flags.libraries)
        return Invocation(_relative(self.path, suite), libraries, self.flags.defines)


def recorded_file(suite: Suite, model_id: str) -> Path | None:
    """The prover file that an expected file speaks of, if it is still there."""
    record = read_record(suite.root, model_id)
    path = suite.root / record.invocation.file if record and record.invocation else None
    return path if path and path.is_file() else None


def prover_file(suite: Suite, path: Path, flags: ProverFlags, model_id: str = "") -> ProverFile:
    model_id = model_id or _id(suite, path)
    known = recorded_file(suite, model_id)
    namesake = known if known and known.resolve() != path.resolve() else None
    record = None if namesake else read_record(suite.root, model_id)
    if record and record.invocation:
        flags = ProverFlags(
            flags.libraries or tuple(suite.root / library for library in record.invocation.libraries),
            flags.defines or record.invocation.defines,
        )
    return ProverFile(
        id=model_id,
        path=path,
        record=record,
        is_gated=record is not None,
        arguments=(
            str(path),
            *(word for library in flags.libraries for word in ("--lib", str(library))),
            *(word for define in flags.defines for word in ("--define", define)),
        ),
        file=load_own_file(path, model_id, flags.libraries, flags.defines),
        flags=flags,
        namesake=namesake,
    )


def _id(suite: Suite, path: Path) -> str:
    """It keeps its suffix, so that x.pv, x.spthy and the description x stay apart."""
    for folder in (suite.root / "models", suite.root):
        if path.resolve().is_relative_to(folder.resolve()):
            return path.resolve().relative_to(folder.resolve()).as_posix()
    return path.name


def _relative(path: Path, suite: Suite) -> str:
    try:
        return Path(os.path.relpath(path.resolve(), suite.root.resolve())).as_posix()
    except ValueError:  # On another Windows drive.
        return path.resolve().as_posix()
