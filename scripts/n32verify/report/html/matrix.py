"""Tables of verdicts. Engines share a line of a cell only when they say the very same."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from n32verify.language.suite import Model
from n32verify.protocol.properties import Property
from n32verify.protocol.scenarios import Scenario
from n32verify.report.html.paths import model_path
from n32verify.report.standings import Standing, Standings
from n32verify.runner.results import Cell, Verdict

_MOST_COLUMNS = 9
_SIGNS: dict[object, str] = {Verdict.PROVED: "✓", Verdict.ATTACK: "✗"}


@dataclass(frozen=True)
class Mark:
    words: str
    style: str
    remark: str = ""
    page: str = ""
    engines: str = ""


@dataclass(frozen=True)
class Row:
    title: str
    caption: str
    page: str
    cells: tuple[tuple[Mark, ...], ...]


@dataclass(frozen=True)
class Band:
    """Rows under one heading."""

    title: str
    caption: str
    note: str
    page: str
    rows: tuple[Row, ...]


@dataclass(frozen=True)
class Matrix:
    corner: str
    columns: tuple[Property, ...]
    bands: tuple[Band, ...]


def mark(standing: Standing, page: str = "") -> Mark:
    words, style, remark = standing.words, standing.state.replace(" ", "-"), ""
    if standing.state is Verdict.ATTACK and (account := standing.account):
        style = "attack" if account.is_grave else "limited"
        remark = account.label + (", needs group algebra" if account.needs_group_algebra else "")
    return Mark(f"{_SIGNS.get(standing.state, '')} {words}".strip(), style, remark, page, standing.title)


class Matrices:
    def __init__(self, standings: Standings, pages: Mapping[tuple[Cell, str], str]) -> None:
        self._standings = standings
        self._pages = pages
        self._marks: dict[Cell, tuple[Mark, ...]] = {}

    def marks(self, cell: Cell) -> tuple[Mark, ...]:
        if cell not in self._marks:
            self._marks[cell] = self._lines(cell)
        return self._marks[cell]

    def _lines(self, cell: Cell) -> tuple[Mark, ...]:
        is_live = bool(self._standings.outcome.results)
        engines: dict[tuple[Mark, bool], list[str]] = {}
        for standing in self._standings.cells.get(cell, ()):
            line = replace(mark(standing, self._pages.get((cell, standing.engine), "")), engines="")
            engines.setdefault((line, is_live and standing.is_recorded), []).append(standing.title)
        return tuple(
            replace(line, engines=", ".join(titles) + (" (recorded)" if is_recorded else ""))
            for (line, is_recorded), titles in engines.items()
        )

    def by_scenario(self, models: Sequence[Model]) -> Matrix:
        """Compares models: a band for each scenario."""
        columns = self._columns(models)
        bands = []
        for scenario in self._scenarios(models):
            asking = [model for model in models if scenario in self._scenarios([model])]
            rows = tuple(
                Row(
                    model.protocol.title,
                    model.id,
                    model_path(model.id),
                    self._cells(model, scenario, columns),
                )
                for model in asking
            )
            bands.append(Band(scenario.title or scenario.id, scenario.id, scenario.statement, "", rows))
        return Matrix("Protocol", columns, tuple(bands))

    def by_model(self, models: Sequence[Model], headed: bool = True) -> Matrix:
        """A band for each model, with its lesson."""
        columns = self._columns(models)
        bands = []
        for model in models:
            scenarios = self._scenarios([model])
            rows = tuple(Row(s.title or s.id, s.id, "", self._cells(model, s, columns)) for s in scenarios)
            title = model.protocol.title if headed else ""
            bands.append(Band(title, model.id, model.protocol.notes.lesson, model_path(model.id), rows))
        return Matrix("Scenario", columns, tuple(bands))

    def alike(self, models: Iterable[Model]) -> list[list[Model]]:
        """Splits models into runs that ask much the same, so that no table is mostly empty or too wide."""
        runs: list[list[Model]] = []
        for model in models:
            own, so_far = set(self._columns([model])), set(self._columns(runs[-1] if runs else []))
            if own & so_far and len(own | so_far) <= max(_MOST_COLUMNS, len(own), len(so_far)):
                runs[-1].append(model)
            else:
                runs.append([model])
        return runs

    def _asked(self, models: Sequence[Model]) -> Iterable[tuple[Scenario, Property]]:
        for model in models:
            for problem in model.problems:
                for prop in problem.properties:
                    if Cell(model.id, problem.scenario.id, prop.id) in self._standings.cells:
                        yield problem.scenario, prop

    def _columns(self, models: Sequence[Model]) -> tuple[Property, ...]:
        return tuple(dict.fromkeys(prop for _, prop in self._asked(models)))

    def _scenarios(self, models: Sequence[Model]) -> tuple[Scenario, ...]:
        return tuple(dict.fromkeys(scenario for scenario, _ in self._asked(models)))

    def _cells(
        self, model: Model, scenario: Scenario, columns: Sequence[Property]
    ) -> tuple[tuple[Mark, ...], ...]:
        return tuple(self.marks(Cell(model.id, scenario.id, prop.id)) for prop in columns)
