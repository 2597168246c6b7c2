"""Reads and writes the records in `expected/`. `RecordStore.accept` is the only writer."""

import shlex
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Generic, TypeVar

import msgspec

from n32verify.cache import remember
from n32verify.errors import InputError
from n32verify.files import write_atomically
from n32verify.gate.diagnostics import (
    LOSS,
    Change,
    Diagnostic,
    GateResult,
    failing,
    if_intended,
    mismatch,
    suite_arguments,
)
from n32verify.gate.schema import MutantRecord, Record, RecordError, ThreatRecord, VerdictRecord
from n32verify.language.discovery import MOST_RECORD_BYTES
from n32verify.language.suite import Model, Suite
from n32verify.language.text import Source, read_text
from n32verify.language.toml_file import TomlFile, toml_text
from n32verify.protocol.frozen import frozen
from n32verify.resources import IS_BUNDLED, SHIPPED
from n32verify.runner.results import Cell

_R = TypeVar("_R", bound=Record)

_ONE_TO_A_LINE = ("moves", "assumptions")
_WORDING_KEYS = ("statements", "leak", "claim", "values")


@frozen
class RecordStore(Generic[_R]):
    """The records of one kind in one suite."""

    suite: Suite
    kind: type[_R]

    def path(self, model_id: str) -> Path:
        return self.suite.root / "expected" / f"{model_id}{self.kind.suffix}"

    @property
    def recorded_ids(self) -> list[str]:
        folder = self.suite.root / "expected"
        paths = folder.rglob(f"[!.]*{self.kind.suffix}")
        return sorted(path.relative_to(folder).with_suffix("").as_posix() for path in paths)

    @property
    def model_ids(self) -> list[str]:
        """Those with a record and a description, in the suite's order."""
        recorded = self.recorded_ids
        return [name for name in self.suite.model_ids if name in recorded]

    def read(self, model_id: str) -> _R | None:
        if not (path := self.path(model_id)).is_file():
            return None
        source = Source(path, read_text(path, MOST_RECORD_BYTES))
        key = ("record", self.kind.suffix, source.text)
        record = remember(key, self.kind, lambda: TomlFile.parse(source).decode(self.kind))
        try:
            record.check()
        except RecordError as error:
            raise TomlFile.parse(source).error(str(error), *error.keys, hint=error.hint) from None
        return record

    def record_of(self, model: Model) -> _R | None:
        """A description outside the suite has none, even if it has the id of one inside."""
        return self.read(model.id) if self.suite.holds(model) else None

    def accept(
        self,
        result: GateResult[Any],
        model_id: str,
        record: _R | None,
        changes: Iterable[Change],
        *,
        allow_loss: bool,
        is_unchanged: bool = False,
    ) -> None:
        """Writes the record whole, or for None removes it. A failure of the model forbids both."""
        distinct = list(dict.fromkeys(changes))
        losses = [change for change in distinct if change.is_loss and not allow_loss]
        if losses or any(each.model in ("", model_id) for each in failing(result.diagnostics)):
            result.refused_losses += losses
            result.refused.append(model_id)
            return
        result.changes += distinct
        path = self.path(model_id)
        if record is None:
            with suppress(FileNotFoundError):
                path.unlink()
                result.removed.append(path)
        elif is_unchanged:
            result.unchanged.append(model_id)
        else:
            write_atomically(path, record_text(record))
            result.written.append(path)

    def accept_analysis(
        self,
        result: GateResult[Any],
        model_id: str,
        record: _R,
        losses: Iterable[Change],
        *,
        allow_loss: bool,
    ) -> None:
        """An analysis lists no changes, so a refused loss becomes a diagnostic."""
        self.accept(result, model_id, record, losses, allow_loss=allow_loss)
        refused = (each for each in result.refused_losses if each.cell.model == model_id)
        result.add(mismatch(each.cell, LOSS, each.text, self.advice(loses=True)) for each in refused)

    def select(self, names: Sequence[str], *, to_accept: bool = False) -> list[Model]:
        """The descriptions that an analysis is to run on. No names means all that have a record."""
        if not names and not self.recorded_ids:
            message = f"no model is named, and none has a {self.kind.suffix} file in expected/"
            example = next(iter(self.suite.model_ids), "MODEL")
            raise InputError(message, hint=f"name one: `n32verify {self.kind.command} {example}`")
        models: dict[str, Model] = {}
        for model in map(self.suite.load, names or self.model_ids):
            check_distinct(model.id, models.setdefault(model.id, model).path, model.path)
            if model.protocol.sides:
                message = (
                    f"`{self.kind.command}` takes a description with one side, and `{model.id}` says `either`"
                )
                raise InputError(message, hint="run it on a parent or a variant that has no `either`")
            if to_accept:
                check_in_suite(self.suite, model)
        return list(models.values())

    def orphans(self) -> Iterator[Diagnostic]:
        """On the records whose description is gone."""
        for name in self.recorded_ids:
            if name not in self.suite.model_ids:
                yield self.orphan(name, "If you meant this, delete the file.")

    def orphan(self, model_id: str, advice: str) -> Diagnostic:
        message = f"expected/{model_id}{self.kind.suffix} speaks of a model that is gone"
        return mismatch(Cell(model_id, "", ""), "model missing", message, advice)

    def command_line(self, model: Model) -> str:
        """The command that analyses the model again."""
        name = model.id if self.suite.holds(model) else str(model.path)
        return shlex.join(("n32verify", self.kind.command, name))

    def advice(self, *flags: str, loses: bool = False) -> str:
        """How to accept what an analysis has found."""
        words = ("n32verify", self.kind.command, *suite_arguments(self.suite), "--accept", *flags)
        return if_intended(shlex.join(words), loses=loses)


def verdict_records(suite: Suite) -> RecordStore[VerdictRecord]:
    return RecordStore(suite, VerdictRecord)


def threat_records(suite: Suite) -> RecordStore[ThreatRecord]:
    return RecordStore(suite, ThreatRecord)


def mutant_records(suite: Suite) -> RecordStore[MutantRecord]:
    return RecordStore(suite, MutantRecord)


def check_writable(suite: Suite, was_named: bool) -> None:
    """The shipped suite may be changed in its checkout, but not by someone who only fell back on it."""
    if suite.is_shipped and (IS_BUNDLED or not (was_named or Path.cwd().resolve().is_relative_to(SHIPPED))):
        raise InputError(
            "`accept` does not change the suite that ships with n32verify",
            hint="`n32verify init DIR` starts a suite of your own; run `accept` in it, or with `--suite DIR`",
        )


def check_in_suite(suite: Suite, model: Model) -> None:
    if not suite.holds(model):
        message = f"{model.path} is not part of the suite, so it can have no expected file"
        raise InputError(message, hint=f"move it into {suite.root / 'models'}")


def check_distinct(model_id: str, first: Path, second: Path) -> None:
    if first.resolve() != second.resolve():
        message = f"{first} and {second} would both be reported as `{model_id}`"
        raise InputError(message, hint="rename one, or take them one after the other")


def record_text(record: Record) -> str:
    """The wording comes last, after the verdicts that a reviewer looks for."""
    data = {"format": record.format, **msgspec.to_builtins(record)}
    data |= {key: data.pop(key) for key in _WORDING_KEYS if key in data}
    command = record.command if isinstance(record, VerdictRecord) else f"{record.command} --accept"
    header = f"# Written by `n32verify {command}`. Review it, but do not edit it.\n"
    return header + toml_text(data, _ONE_TO_A_LINE)
