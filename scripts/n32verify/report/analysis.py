"""What the reports of `threats` and `mutate` share."""

from dataclasses import dataclass, replace
from pathlib import Path

from n32verify.analyses.mutation.gating import recorded_mutants
from n32verify.analyses.mutation.record import mutant_records
from n32verify.analyses.records import Records
from n32verify.analyses.threats.gating import recorded_threats
from n32verify.analyses.threats.record import threat_records
from n32verify.errors import InputError
from n32verify.gate.outcome import Outcome
from n32verify.language.suite import Model
from n32verify.report.html.folder import remove_site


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


def with_analysis_remarks(outcome: Outcome) -> Outcome:
    """Adds what is out of date in the models' records of threats and mutants."""
    remarks = list(outcome.remarks)
    for records, check in (
        (threat_records(outcome.suite), recorded_threats),
        (mutant_records(outcome.suite), recorded_mutants),
    ):
        for model in recorded_models(outcome, records):
            if recorded := check(records, model):
                remarks += recorded[1]
    return replace(outcome, remarks=tuple(remarks))
