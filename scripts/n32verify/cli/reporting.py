"""The life of a run's report: the earlier one goes first, and a run that breaks off leaves none."""

import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from n32verify.cli.options import LATEST, PUBLISHED, out_folder
from n32verify.errors import InputError
from n32verify.output.reports import COST, MUTANTS, SIMULATION, SITE, THREATS, ReportKind
from n32verify.protocol.frozen import frozen

if TYPE_CHECKING:
    from n32verify.gate.selection import Selection

_KINDS = {"verify": SITE, "threats": THREATS, "mutate": MUTANTS, "cost": COST, "simulate": SIMULATION}


@frozen
class RunReport:
    kind: ReportKind
    out: Path
    earlier: Sequence[Path]
    """The files of the report that was withdrawn."""

    @property
    def page(self) -> Path:
        return self.out / self.kind.page

    @property
    def log_folder(self) -> Path | None:
        return self.kind.log_folder(self.out)

    def check(self, pages: Iterable[str] = (), folders: Sequence[str] = ()) -> None:
        """Refuses before the work starts. A page that was edited in one of the `folders` is in the way."""
        folder = self.kind.folder(self.out)
        starts = tuple(f"{name}/" for name in folders)
        edited = (path for path in folder.edited_files() if path.startswith(starts))
        folder.check((self.kind.page, *self.kind.data, *pages, *edited), folders)

    def write(self, files: Mapping[str, str | bytes]) -> list[Path]:
        """Returns the files of the earlier report that this one lacks."""
        try:
            pruned = self.kind.folder(self.out).write(files)
        except (OSError, InputError):
            # The verdicts are on the screen by now, and must not be its last word.
            print("FAILED: the report could not be written.", flush=True)
            raise
        return sorted({*self.earlier, *pruned} - {self.out / path for path in files})


@contextmanager
def run_report(kind: ReportKind, out: Path | None) -> Iterator[RunReport]:
    """Enter it before anything can fail, and leave it when the last line is printed."""
    out = out_folder(out, LATEST)
    try:
        earlier = kind.folder(out).clear()
        kind.clear_logs(out)
        yield RunReport(kind, out, earlier)
        sys.stdout.flush()
    except BaseException:
        with suppress(OSError):
            kind.folder(out).clear()
        raise


def foreseen_pages(selection: "Selection", engines: Sequence[str]) -> Iterator[str]:
    """Those that `verify` may write, as far as they are known before its verdicts."""
    from n32verify.engines.registry import PROVER_NAMES
    from n32verify.output.certificates import certificate_path
    from n32verify.report.html.layout import (
        REPEATED,
        attack_path,
        chart_path,
        model_path,
        output_path,
        proof_path,
    )

    described = {model.id for model in selection.models}
    for subject in selection.subjects:
        cells = selection.cells(subject)
        yield from (output_path(cell, name) for cell in cells for name in engines if name in PROVER_NAMES)
        if subject.id in described:
            attacks = (attack_path(cell, name) for cell in cells for name in ("", REPEATED, *engines))
            for page in (model_path(subject.id), *attacks):
                yield from (page, chart_path(page))
            yield from (path(cell) for cell in cells for path in (proof_path, certificate_path))


def withdraw_run_report(out: Path) -> list[Path]:
    """Removes a report that `verify` left. Pages from `expected/` alone are no verdict on a run, and stay."""
    folder = SITE.folder(out)
    return folder.clear() if set(SITE.data) & set(folder.own_files()) else []


def withdraw_by_arguments(arguments: Sequence[str], commands: Sequence[str]) -> None:
    """The parser may have rejected the arguments, so the command and `--out` are picked from them by hand."""
    command = next((word for word in arguments if word in commands), "")
    out = None
    for word, following in zip(arguments, (*arguments[1:], None), strict=False):
        if word == "--":
            break
        if word.startswith("--out="):
            out = Path(word.removeprefix("--out="))
        elif word == "--out" and following is not None:
            out = Path(following)
    with suppress(OSError):
        if command in _KINDS:
            _KINDS[command].folder(out_folder(out, LATEST)).clear()
        elif command == "report":
            withdraw_run_report(out_folder(out, PUBLISHED))
