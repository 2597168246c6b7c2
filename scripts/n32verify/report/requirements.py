"""A paper's security requirements, judged from the verdicts on the queries that make them up."""

from dataclasses import dataclass
from enum import StrEnum

from n32verify.errors import suggestion
from n32verify.language.suite import Model, Suite
from n32verify.language.toml_file import TomlFile
from n32verify.report.standings import Standing, Standings
from n32verify.runner.results import Cell, Verdict

REQUIREMENTS_FILE = "lemmas/papers/requirements.toml"


@dataclass(frozen=True)
class Requirement:
    title: str
    properties: tuple[str, ...]
    scenarios: tuple[str, ...]
    reported: dict[str, str]
    """What the paper says, by model."""


class Status(StrEnum):
    MET = "met"
    MET_WITHIN_BOUND = "met within the bound"
    NOT_MET = "not met"
    UNDECIDED = "undecided"


@dataclass(frozen=True)
class Judgement:
    status: Status
    attacks: tuple[tuple[Cell, Standing], ...]
    reported: str

    @property
    def style(self) -> str:
        """That of the badge of the verdict behind it."""
        if self.attacks:
            return (
                "attack" if any(each.gist and each.gist.is_grave for _, each in self.attacks) else "limited"
            )
        return {Status.MET: "proved", Status.MET_WITHIN_BOUND: "bounded"}.get(self.status, "not-run")


@dataclass(frozen=True)
class RequirementsTable:
    source: str
    models: tuple[Model, ...]
    rows: tuple[tuple[Requirement, tuple[Judgement, ...]], ...]


def requirements_table(standings: Standings) -> RequirementsTable | None:
    """None when the suite states no requirements, or none of their models is in the outcome."""
    suite = standings.outcome.suite
    if not (suite.root / REQUIREMENTS_FILE).is_file():
        return None
    file = TomlFile.read(suite.root / REQUIREMENTS_FILE)
    file.allow_only(("format", "source", "models", "requirement"))
    requirements = [_read(file, number, suite) for number in range(len(file.get(list, "requirement")))]
    present = (standings.models.get(model) for model in file.strings("models"))
    models = tuple(model for model in present if model and suite.holds(model))
    rows = tuple((each, tuple(judge(each, model.id, standings) for model in models)) for each in requirements)
    return RequirementsTable(file.get(str, "source"), models, rows) if models else None


def judge(requirement: Requirement, model: str, standings: Standings) -> Judgement:
    cells = [
        Cell(model, scenario, prop) for scenario in requirement.scenarios for prop in requirement.properties
    ]
    found = {cell: standings.strongest(cell) for cell in cells}
    attacks = tuple((cell, each) for cell, each in found.items() if each and each.state is Verdict.ATTACK)
    states = {each.state if each else None for each in found.values()}
    if attacks:
        status = Status.NOT_MET
    elif None in states:
        status = Status.UNDECIDED
    else:
        status = Status.MET if states == {Verdict.PROVED} else Status.MET_WITHIN_BOUND
    return Judgement(status, attacks, requirement.reported.get(model, ""))


def _read(file: TomlFile, number: int, suite: Suite) -> Requirement:
    keys = ("requirement", number)
    file.allow_only(("title", "properties", "scenarios", "reported"), *keys)
    file.allow_only(file.strings("models"), *keys, "reported")

    def ids(key: str, noun: str, known: list[str]) -> tuple[str, ...]:
        named = file.strings(*keys, key)
        if not named:
            raise file.error(f"a requirement needs at least one {noun}", *keys, key)
        for index, name in enumerate(named):
            if name not in known:
                raise file.error(
                    f"there is no {noun} `{name}`", *keys, key, index, hint=suggestion(name, known)
                )
        return named

    reported = file.get(dict, *keys, "reported", default={})
    return Requirement(
        file.get(str, *keys, "title"),
        ids("properties", "property", list(suite.lemmas.properties)),
        ids("scenarios", "scenario", list(suite.lemmas.scenarios)),
        {model: file.get(str, *keys, "reported", model) for model in reported},
    )
