"""Judges a paper's security requirements by the verdicts on the properties that make them up."""

from collections.abc import Collection
from enum import StrEnum

from n32verify.analyses.cell_status import SuiteResults
from n32verify.analyses.conditions import Condition, Conditions, other_scenarios
from n32verify.analyses.variants import cells_of
from n32verify.errors import suggestion
from n32verify.language.suite import Model, Suite
from n32verify.language.toml_file import Document, Key, Table, TomlFile
from n32verify.protocol.frozen import frozen
from n32verify.protocol.problem import AttackKind
from n32verify.protocol.sides import Side
from n32verify.runner.results import Cell, Verdict

REQUIREMENTS_FILE = "lemmas/papers/requirements.toml"


class Requirement(Table, frozen=True):
    title: str
    properties: tuple[str, ...] = ()
    scenarios: tuple[str, ...] = ()
    kind: AttackKind | None = None
    """Of the attacks that it is about, which are cited where a cell has several."""
    related: tuple[str, ...] = ()
    """Properties that do not decide it, but whose conditions are its conditions too."""
    reported: dict[str, str] = {}  # noqa: RUF012  msgspec copies it.
    """What the paper says, by model."""

    def cells(self, model: str, properties: Collection[str] = ()) -> list[Cell]:
        return [
            Cell(model, under, prop) for under in self.scenarios for prop in properties or self.properties
        ]


class Requirements(Document, frozen=True):
    source: str
    requirement: tuple[Requirement, ...]
    models: tuple[str, ...] = ()


class RequirementStatus(StrEnum):
    MET = "met"
    MET_WITHIN_BOUND = "met within the bound"
    NOT_MET = "not met"
    UNDECIDED = "undecided"


@frozen
class RequirementResult:
    status: RequirementStatus
    attacks: tuple[Cell, ...]
    conditions: tuple[Condition, ...]
    reported: str


@frozen
class RequirementsTable:
    source: str
    models: tuple[Model, ...]
    rows: tuple[tuple[Requirement, tuple[RequirementResult, ...]], ...]


def read_requirements(suite: Suite, models: Collection[str]) -> Requirements | None:
    """None when the suite states none, or none for any of these models."""
    if not (suite.root / REQUIREMENTS_FILE).is_file():
        return None
    file = TomlFile.read(suite.root / REQUIREMENTS_FILE)
    stated = file.decode(Requirements)
    for number, each in enumerate(stated.requirement):
        here = ("requirement", number)
        file.check_keys(stated.models, *here, "reported")
        _check_ids(file, "property", each.properties, suite.lemmas.properties, *here, "properties")
        _check_ids(file, "scenario", each.scenarios, suite.lemmas.scenarios, *here, "scenarios")
        if each.related:
            _check_ids(file, "property", each.related, suite.lemmas.properties, *here, "related")
    return stated if any(id in models for id in stated.models) else None


def requirements_table(
    stated: Requirements, results: SuiteResults, conditions: Conditions
) -> RequirementsTable:
    models = tuple(results.models[id] for id in stated.models if id in results.models)
    covered = {scenario for each in stated.requirement for scenario in each.scenarios}
    rows = (
        (each, tuple(_judge(each, m, results, conditions, covered) for m in models))
        for each in stated.requirement
    )
    return RequirementsTable(stated.source, models, tuple(rows))


def _check_ids(file: TomlFile, noun: str, ids: tuple[str, ...], known: Collection[str], *keys: Key) -> None:
    if not ids:
        raise file.error(f"a requirement needs at least one {noun}", *keys)
    for index, id in enumerate(ids):
        if id not in known:
            raise file.error(f"there is no {noun} `{id}`", *keys, index, hint=suggestion(id, known))


def _by_side(model: Model, cells: list[Cell]) -> list[Cell]:
    """What is asked of each side by itself must hold on both."""
    asked = set(cells_of(model))
    sided = ([cell._replace(scenario=f"{cell.scenario}.{side}") for side in Side] for cell in cells)
    return [
        each for cell, own in zip(cells, sided, strict=True) for each in (own if own[0] in asked else [cell])
    ]


def _judge(
    requirement: Requirement,
    model: Model,
    results: SuiteResults,
    conditions: Conditions,
    covered: Collection[str],
) -> RequirementResult:
    """An attack under a scenario that some requirement covers shows in that row, and is no condition."""
    cells, reported = _by_side(model, requirement.cells(model.id)), requirement.reported.get(model.id, "")
    verdicts = set(map(results.verdict, cells))
    if Verdict.ATTACK in verdicts:
        return RequirementResult(RequirementStatus.NOT_MET, tuple(filter(results.kind, cells)), (), reported)
    if None in verdicts:
        return RequirementResult(RequirementStatus.UNDECIDED, (), (), reported)
    related = _by_side(model, requirement.cells(model.id, (*requirement.properties, *requirement.related)))
    found = [each for cell in related for each in conditions.get(cell, ())]
    found += (
        each for prop in requirement.properties for each in other_scenarios(results, model, prop, covered)
    )
    status = RequirementStatus.MET if verdicts == {Verdict.PROVED} else RequirementStatus.MET_WITHIN_BOUND
    return RequirementResult(status, (), tuple(dict.fromkeys(found)), reported)
