"""Puts the verdicts that findings, requirements, decisions and claims cite into words, with links."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from itertools import groupby

from n32verify.analyses.requirements import Requirement, RequirementResult, RequirementStatus
from n32verify.protocol.frozen import frozen
from n32verify.protocol.problem import AttackKind, Scenario, written_scenario
from n32verify.protocol.sides import Side
from n32verify.report.conditions import MARK, ModelConditions, arrange
from n32verify.report.html.layout import model_path
from n32verify.report.html.site import Site
from n32verify.report.html.tables import Badge
from n32verify.report.wording import listed, property_code, property_name, scenario_name
from n32verify.runner.results import Cell, Verdict

Link = tuple[str, str]
"""Its text, and its address if it has one."""


@frozen
class Cited:
    """Cells of one model with one verdict."""

    model: str
    scenarios: tuple[str, ...]
    verdict: str
    properties: tuple[Link, ...]
    has_conditions: bool
    is_mild: bool
    """They are all attacks at the signalling level."""

    @property
    def under(self) -> str:
        return listed(self.scenarios)


@frozen
class Citer:
    site: Site
    address: Callable[[Cell, AttackKind | None], str]
    model_address: Callable[[str], str] = model_path

    def cells(self, cells: Iterable[Cell], kind: AttackKind | None = None) -> list[Cited]:
        """`kind` is that of the attacks to prefer."""
        cited, details = [], self.site.details
        for (model, scenario), group in groupby(cells, key=lambda cell: cell[:2]):
            by_verdict: dict[str, list[Cell]] = {}
            for cell in group:
                status = details.cited.strongest(cell)
                words = status.words if status else details.cited.verdict(cell) or "no verdict"
                by_verdict.setdefault(words, []).append(cell)
            for words, alike in by_verdict.items():
                links = tuple((self.name(cell.property), self.address(cell, kind)) for cell in alike)
                has_conditions = any(cell in details.conditions for cell in alike)
                cited.append(
                    Cited(
                        model,
                        (self.scenario(scenario),),
                        words,
                        links,
                        has_conditions,
                        all(map(self._is_mild, alike)),
                    )
                )
        return cited

    def _is_mild(self, cell: Cell) -> bool:
        return (finder := self.site.finder(cell)) is not None and not self.site.summaries[finder].is_grave

    def attacks(self, cells: Iterable[Cell]) -> list[Cited]:
        return self.cells(cell for cell in cells if self.site.details.cited.verdict(cell) is Verdict.ATTACK)

    def across_scenarios(self, cells: Iterable[Cell]) -> list[Cited]:
        """Scenarios with one verdict on the same properties share a line, with the last one's links."""
        merged: dict[tuple[str, ...], Cited] = {}
        for each in self.cells(cells):
            key = (each.verdict, *(name for name, _ in each.properties))
            if earlier := merged.get(key):
                has_conditions = earlier.has_conditions or each.has_conditions
                each = replace(
                    each, scenarios=(*earlier.scenarios, *each.scenarios), has_conditions=has_conditions
                )
            merged[key] = each
        return list(merged.values())

    def evidence(self, cells: Iterable[Cell]) -> list[Link]:
        """For a finding: one link for each model, or if there is only one model, for each property."""
        cells = list(cells)
        is_one_model = len({cell.model for cell in cells}) == 1 < len({cell.property for cell in cells})
        links: dict[str, str] = {}
        for cell in cells:
            text = self.title(cell.model)
            if is_one_model:
                text = self.name(cell.property)
            elif cell.model not in self.site.details.cited.variants:
                text += f", {self.scenario(cell.scenario)}"
            links.setdefault(text, self.address(cell, None))
        return list(links.items())

    def repairs(self, cells: Iterable[Cell]) -> list[Link]:
        return [(self.title(id), self.page(id)) for id in dict.fromkeys(cell.model for cell in cells)]

    def requirement(self, requirement: Requirement, result: RequirementResult) -> Badge:
        if result.attacks:
            is_grave = any(self.site.summaries[self._finder(c, requirement)].is_grave for c in result.attacks)
            return Badge(result.status, "attack" if is_grave else "limited")
        styles = {RequirementStatus.MET: "proved", RequirementStatus.MET_WITHIN_BOUND: "bounded"}
        words = f"{result.status}, under conditions {MARK}" if result.conditions else result.status
        return Badge(words, styles.get(result.status, "not-run"))

    def scope(self, requirement: Requirement) -> str:
        properties = (self.site.details.lemmas.properties[id] for id in requirement.properties)
        names = (property_code(each) or property_name(each) for each in properties)
        return f"{', '.join(names)}; {listed(map(self.scenario, requirement.scenarios))}"

    def breaches(self, requirement: Requirement, result: RequirementResult) -> list[tuple[str, str, str]]:
        """Each broken property's name, the sort of its attack, and its address."""
        return [
            (
                self.name(cell.property),
                self.site.summaries[self._finder(cell, requirement)].label,
                self.address(cell, requirement.kind),
            )
            for cell in result.attacks
        ]

    def _finder(self, cell: Cell, requirement: Requirement) -> tuple[Cell, str]:
        finder = self.site.finder(cell, requirement.kind)
        assert finder
        return finder

    def requirement_conditions(self) -> tuple[ModelConditions, ...]:
        table = self.site.details.requirements
        conditions = (
            (model, requirement.title, condition)
            for column, model in enumerate(table.models if table else ())
            for requirement, results in (table.rows if table else ())
            for condition in results[column].conditions
        )
        return arrange(conditions, lambda cell: self.address(cell, None))

    def page(self, model: str) -> str:
        return self.model_address(model) if model in self.site.outcome.models_by_id else ""

    def title(self, model: str) -> str:
        cited = self.site.details.cited
        if model in cited.variants:
            return cited.variants[model].title
        return cited.models[model].protocol.title if model in cited.models else ""

    def scenario(self, id: str) -> str:
        return scenario_name(self.scenario_of(id))

    def scenario_of(self, id: str) -> Scenario:
        scenario, side = self.site.details.lemmas.scenarios[written_scenario(id)], id.partition(".")[2]
        return scenario.on(Side(side)) if side in tuple(Side) else scenario

    def name(self, prop: str) -> str:
        return property_name(self.site.details.lemmas.properties[prop])
