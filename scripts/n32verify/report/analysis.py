"""What the reports of `threats` and `mutate` share."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from rich.console import Console

from n32verify.analyses.records import Records
from n32verify.errors import InputError
from n32verify.gate.outcome import Outcome
from n32verify.gate.remark import Remark
from n32verify.language.suite import Model
from n32verify.report.console import say, say_unwrapped
from n32verify.report.html.folder import remove_site
from n32verify.report.terminal import print_remarks
from n32verify.report.wording import listed


@dataclass(frozen=True)
class RunFiles:
    """What one command leaves in `--out`: a page, a data file, and a folder of attack pages."""

    name: str

    @property
    def page(self) -> str:
        return f"{self.name}.html"

    @property
    def data(self) -> str:
        return f"{self.name}.json"

    def clear(self, out: Path) -> None:
        """Before anything can fail, so that no earlier report outlives a failed run."""
        if out.exists() and not out.is_dir():
            raise InputError(f"{out} is not a folder", hint="give `--out` a folder for the reports")
        for name in (self.page, self.data):
            (out / name).unlink(missing_ok=True)
        remove_site(out / self.name)


def recorded_models(outcome: Outcome, records: Records) -> list[Model]:
    """Those whose records the index shows. A run of only some models leaves them out, to stay quick."""
    held = {model.id: model for model in outcome.models if outcome.suite.holds(model)}
    if outcome.results and not held.keys() >= set(outcome.suite.model_ids):
        return []
    return [held[name] for name in records.model_ids if name in held]


def print_ending(
    console: Console, remarks: Sequence[Remark], gated: Sequence[str], written: Sequence[Path], page: Path
) -> None:
    print_remarks(console, remarks)
    for path in written:
        say_unwrapped(console, f"Wrote {path}")
    say_unwrapped(console, f"Report: {page}")
    if remarks:
        say(
            console,
            f"FAILED: {'; '.join(dict.fromkeys(each.heading for each in remarks))}.",
            "bold red",
            hang=2,
        )
    elif gated and not written:
        say(console, f"PASSED: {listed(gated)}, as expected.", "bold green", hang=2)
