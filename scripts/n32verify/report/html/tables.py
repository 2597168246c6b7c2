"""Lays out cell statuses as tables.

A cell shows its strongest verdict, unless that would hide a doubt. Engines then share a line only when
they say the very same.
"""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property

from n32verify.analyses.cell_status import Absence, EngineStatus
from n32verify.analyses.outcome import Details, Model, Outcome
from n32verify.engines.registry import ENGINE_NAMES
from n32verify.protocol.frozen import frozen
from n32verify.protocol.problem import Property, Scenario
from n32verify.report.conditions import MARK, ModelConditions, arrange
from n32verify.report.html.layout import model_path
from n32verify.report.story.summary import AttackSummary
from n32verify.report.wording import gathered, property_name
from n32verify.runner.results import Cell, Verdict

CHECKED_HERE = "checked here"

_MOST_COLUMNS = 9
_MOST_ON_A_PHONE = 7
_SIGNS: dict[object, str] = {Verdict.PROVED: "✓", Verdict.ATTACK: "✗"}


@frozen
class Badge:
    """How a status is drawn."""

    words: str
    style: str
    summary: str = ""
    page: str = ""
    engines: str = ""
    sign: str = ""
    """It stands for the words where there is no room for them."""
    has_conditions: bool = False

    @property
    def text(self) -> str:
        return " ".join(filter(None, (self.sign, self.words, MARK * self.has_conditions)))


@frozen
class TableRow:
    title: str
    caption: str
    page: str
    cells: tuple[tuple[Badge, ...], ...]


@frozen
class Band:
    """Rows under one heading, or under none."""

    rows: tuple[TableRow, ...]
    title: str = ""
    caption: str = ""
    note: str = ""
    page: str = ""


@frozen
class VerdictTable:
    columns: tuple[Property, ...]
    bands: tuple[Band, ...]
    conditions: tuple[ModelConditions, ...]
    scenario: Scenario | None = None
    """Its rows are then models; otherwise they are scenarios."""

    @property
    def is_broad(self) -> bool:
        """It may not fit even a wide window."""
        return len(self.columns) > _MOST_COLUMNS

    @property
    def fits_a_phone(self) -> bool:
        """Each cell is one sign."""
        badges = (badge for band in self.bands for row in band.rows for cell in row.cells for badge in cell)
        return len(self.columns) <= _MOST_ON_A_PHONE and all(
            each.sign and not each.engines for each in badges
        )


@frozen
class VerdictTables:
    outcome: Outcome
    summaries: Mapping[tuple[Cell, str], AttackSummary]
    pages: Mapping[tuple[Cell, str], str]
    """Of attacks and proofs. These two are by cell and engine."""
    address: Callable[[Cell], str]
    model_address: Callable[[str], str] = model_path
    engines: Collection[str] | None = None
    """With these, each cell shows what each of them says."""

    def by_engine(self, engines: Collection[str] = ENGINE_NAMES) -> "VerdictTables":
        return replace(self, engines=engines)

    @cached_property
    def _details(self) -> Details:
        assert self.outcome.details
        return self.outcome.details

    @cached_property
    def _shown_engines(self) -> Collection[str]:
        """One that is absent from every cell is named once, on the index."""
        everywhere = (each for status in self.outcome.statuses.values() for each in status.engines)
        present = {each.engine for each in everywhere if each.state is not Absence.NOT_RUN}
        return present.intersection(wanted := self.engines or ENGINE_NAMES) or wanted

    def badge(self, cell: Cell, status: EngineStatus) -> Badge:
        badge = Badge(
            status.words,
            (Absence.NOT_RUN if status.excuse else status.state).replace(" ", "-"),
            CHECKED_HERE * status.is_checked_proof,
            self.pages.get((cell, status.engine), ""),
            sign=_SIGNS.get(status.state, ""),
            has_conditions=status.state in (Verdict.PROVED, Verdict.BOUNDED)
            and cell in self._details.conditions,
        )
        if status.state is Verdict.ATTACK and (summary := self.summaries.get((cell, status.engine))):
            return replace(badge, style="attack" if summary.is_grave else "limited", summary=summary.label)
        return badge

    def badges(self, cell: Cell) -> tuple[Badge, ...]:
        """A cell that was not asked has none."""
        if (status := self.outcome.statuses.get(cell)) is None:
            return ()
        if self.engines is None and status.is_plain and status.strongest and cell in self.outcome.questions:
            badge = self.badge(cell, status.strongest)
            return (
                replace(
                    badge, page=self.address(cell), summary=badge.summary * bool(status.strongest.attack)
                ),
            )
        titles = gathered(
            ((self.badge(cell, each), each.is_recorded and bool(self.outcome.results)), each.title)
            for each in status.engines
            if each.engine in self._shown_engines
        )
        return tuple(
            replace(badge, engines=", ".join(own) + " (recorded)" * is_recorded)
            for (badge, is_recorded), own in titles.items()
        )

    def conditions(self, cells: Iterable[Cell]) -> tuple[ModelConditions, ...]:
        conditions = (
            (self.outcome.models_by_id[cell.model], property_name(self.outcome.questions[cell][1]), each)
            for cell in cells
            for each in self._details.conditions.get(cell, ())
        )
        return arrange(conditions, self.address)

    def _conditions(self, models: Sequence[Model], under: Sequence[Scenario]) -> tuple[ModelConditions, ...]:
        ids, scenarios = {each.id for each in models}, {each.id for each in under}
        return self.conditions(
            c for c in self._details.conditions if c.model in ids and c.scenario in scenarios
        )

    def by_scenario(self, models: Sequence[Model]) -> list[VerdictTable]:
        """Compares models: a table for each scenario."""
        tables = []
        for scenario in self._scenarios(models):
            columns = self._columns(models, [scenario])
            rows = tuple(
                TableRow(
                    each.protocol.title,
                    each.id,
                    self.model_address(each.id),
                    self._cells(each, scenario, columns),
                )
                for each in models
                if scenario in self._scenarios([each])
            )
            tables.append(
                VerdictTable(columns, (Band(rows),), self._conditions(models, [scenario]), scenario)
            )
        return tables

    def by_model(
        self, models: Sequence[Model], headed: bool = True, under: Sequence[Scenario] = ()
    ) -> VerdictTable:
        """A band for each model, with its lesson. With no scenarios, it has all."""
        under = under or self._scenarios(models)
        columns = self._columns(models, under)
        bands = []
        for model in models:
            scenarios = [each for each in self._scenarios([model]) if each in under]
            rows = tuple(
                TableRow(s.title or s.id, s.id, "", self._cells(model, s, columns)) for s in scenarios
            )
            heading = (model.protocol.title, model.id, model.protocol.notes.lesson, model_path(model.id))
            bands.append(Band(rows, *heading) if headed else Band(rows))
        return VerdictTable(columns, tuple(bands), self._conditions(models, under))

    def alike(self, models: Iterable[Model]) -> list[list[Model]]:
        """Sorts models into lists that ask much the same, so that no table is mostly empty or too wide."""
        lists: list[tuple[set[Property], list[Model]]] = []
        for model in models:
            own = set(self._columns([model]))
            for columns, members in lists:
                fits = len(own | columns) <= max(_MOST_COLUMNS, len(own), len(columns))
                if fits and 2 * len(own & columns) >= min(len(own), len(columns)):
                    columns |= own
                    members.append(model)
                    break
            else:
                lists.append((own, [model]))
        return [members for _, members in lists]

    def _asked(self, models: Sequence[Model]) -> Iterable[tuple[Scenario, Property]]:
        for model in models:
            for problem in model.problems:
                for prop in problem.properties:
                    if Cell(model.id, problem.scenario.id, prop.id) in self.outcome.statuses:
                        yield problem.scenario, prop

    def _columns(self, models: Sequence[Model], under: Sequence[Scenario] = ()) -> tuple[Property, ...]:
        """In the order of the lemma files."""
        asked = {prop.id: prop for scenario, prop in self._asked(models) if not under or scenario in under}
        order = dict.fromkeys([*self._details.lemmas.properties, *asked])
        return tuple(asked[id] for id in order if id in asked)

    def _scenarios(self, models: Sequence[Model]) -> tuple[Scenario, ...]:
        return tuple(dict.fromkeys(scenario for scenario, _ in self._asked(models)))

    def _cells(
        self, model: Model, scenario: Scenario, columns: Sequence[Property]
    ) -> tuple[tuple[Badge, ...], ...]:
        return tuple(self.badges(Cell(model.id, scenario.id, prop.id)) for prop in columns)
