"""Models by properties, for the terminal and summary.md.

A matrix has one row of strongest verdicts for each model. In full, engines share a row only if
they say the same.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from n32verify.analyses.cell_status import CANNOT_PROVE, Absence, EngineStatus
from n32verify.analyses.outcome import Outcome
from n32verify.engines.registry import EMBEDDED, ENGINE_NAMES, ENGINE_TITLES
from n32verify.protocol.frozen import frozen
from n32verify.report.wording import AS_WRITTEN, capitalised, count, listed
from n32verify.runner.results import Cell, Verdict

NO_VERDICT = "none"

_LIVE, _CURRENT, _OUTDATED = "", "current", "OUTDATED, for an earlier model"
_PARTLY_OUTDATED = "partly OUTDATED"


@frozen
class MatrixRow:
    model: str
    source: str
    """Who says so, and whether just now: the engines with their versions."""
    rank: tuple[bool, int, int]
    """What ran comes before what is recorded, and provers before the search."""
    words: Mapping[str, str]
    """By property."""
    failing: frozenset[str] = frozenset()
    """The properties whose verdict fails the run."""
    conditional: frozenset[str] = frozenset()
    """Those that hold only under conditions."""

    def has_conditions(self, prop: str) -> bool:
        return prop in self.conditional and self.words[prop] in (Verdict.PROVED, Verdict.BOUNDED)


@frozen
class Matrix:
    group: str
    scenario: str
    properties: tuple[str, ...]
    rows: tuple[MatrixRow, ...]
    shown_by: str = ""
    """Who showed what. Without it, each row names its source."""

    @property
    def rows_by_source(self) -> dict[str, list[MatrixRow]]:
        sections = defaultdict(list)
        for row in sorted(self.rows, key=lambda each: each.rank):
            sections[row.source].append(row)
        return sections


def matrices(outcome: Outcome, *, in_full: bool = False) -> list[Matrix]:
    """One for each group, scenario, and family of models that ask much the same."""
    titles = {model: group.title for group in outcome.groups for model in group.models}
    sheets: dict[str, dict[str, dict[str, list[Cell]]]] = defaultdict(lambda: defaultdict(dict))
    for cell in outcome.cells:
        group = (
            titles.get(cell.model, "")
            if cell.model in outcome.models_by_id
            else f"Prover files: {AS_WRITTEN}"
        )
        sheets[group][cell.scenario].setdefault(cell.model, []).append(cell)
    found = [
        _matrix(outcome, Matrix(group, scenario, names, ()), [models[model] for model in family], in_full)
        for group, scenarios in sheets.items()
        for scenario, models in scenarios.items()
        for names, family in _families(models)
    ]
    groups, order = list(sheets), list(dict.fromkeys(cell.model for cell in outcome.cells))
    return sorted(found, key=lambda matrix: (groups.index(matrix.group), order.index(matrix.rows[0].model)))


def _matrix(outcome: Outcome, empty: Matrix, models: Sequence[Sequence[Cell]], in_full: bool) -> Matrix:
    """One in which a cell is in doubt, or fails, is always in full."""
    cells = [cell for own in models for cell in own]
    if in_full or not all(cell in outcome.questions and outcome.statuses[cell].is_plain for cell in cells):
        return replace(empty, rows=tuple(row for own in models for row in _rows(outcome, own)))
    rows = (
        MatrixRow(
            own[0].model,
            "",
            (False, 0, 0),
            {cell.property: str(outcome.statuses[cell].verdict) for cell in own},
            conditional=_conditional(outcome, own),
        )
        for own in models
    )
    return replace(empty, rows=tuple(rows), shown_by=shown_by(outcome, cells))


def _conditional(outcome: Outcome, cells: Iterable[Cell]) -> frozenset[str]:
    return frozenset(
        cell.property for cell in cells if outcome.details and cell in outcome.details.conditions
    )


def shown_by(outcome: Outcome, cells: Collection[Cell]) -> str:
    """The engines behind the strongest verdicts on these cells, and where each says something else."""
    said: dict[bool, list[str]] = {True: [], False: []}
    excused = []
    for engine in ENGINE_NAMES:
        own = [
            (each, status.verdict)
            for status in map(outcome.statuses.__getitem__, cells)
            if (each := status.of(engine))
        ]
        if not any(each.verdict or each.state is Absence.WAIVED for each, _ in own):
            continue
        agreeing = [each for each, strongest in own if each.state is strongest]
        others = Counter(each.words for each, strongest in own if each.state is not strongest)
        if all(each.excuse or not each.verdict for each, _ in own):
            excused.append(f"{capitalised(ENGINE_TITLES[engine])}: {listed(others)}.")
            continue
        remarks = ["proofs checked here"] * any(each.is_checked_proof for each in agreeing)
        remarks += (f"{words} on {count(n, 'cell')}" for words, n in others.items() if words != CANNOT_PROVE)
        if bound := next((each.bound for each in agreeing if each.state is Verdict.BOUNDED), None):
            remarks.insert(0, f"bounded at {count(bound, 'instance')} per role")
        is_new = not outcome.results or any(each.is_live for each, _ in own)
        said[is_new].append(ENGINE_TITLES[engine] + f" ({'; '.join(remarks)})" * bool(remarks))
    openings = {True: "Shown by", False: "Recorded from"}
    shown = (f"{openings[is_new]} {listed(names)}." for is_new, names in said.items() if names)
    return " ".join([*shown, *excused])


def _families(models: Mapping[str, Sequence[Cell]]) -> Iterator[tuple[tuple[str, ...], list[str]]]:
    families: list[tuple[dict[str, None], list[str]]] = []
    for model, cells in models.items():
        asked = dict.fromkeys(cell.property for cell in cells)
        for names, members in families:
            if asked.keys() <= names.keys() or names.keys() <= asked.keys():
                names.update(asked)
                members.append(model)
                break
        else:
            families.append((asked, [model]))
    return ((tuple(names), members) for names, members in families)


def _rows(outcome: Outcome, cells: Sequence[Cell]) -> list[MatrixRow]:
    """Of one model under one scenario. An engine's row is from this run or from the record, never both."""
    model, names = cells[0].model, [cell.property for cell in cells]
    alike: dict[tuple[str, bool, tuple[str, ...], frozenset[str]], list[EngineStatus]] = defaultdict(list)
    for engine in ENGINE_NAMES:
        own = {cell.property: each for cell in cells if (each := outcome.statuses[cell].of(engine))}
        ran = any(each.is_live for each in own.values())
        origin = _LIVE if ran else _recorded_origin(own.values())
        shown = {name: each for name, each in own.items() if each.verdict and each.is_live == ran}
        adds_nothing = engine == EMBEDDED and origin == _CURRENT and outcome.results
        if shown and not adds_nothing:
            words = {name: str(each.state) for name, each in own.items() if each.state is Absence.WAIVED}
            words |= {name: each.excuse or str(each.state) for name, each in shown.items()}
            failing = frozenset(name for name, each in shown.items() if each.fails)
            key = (origin, engine == EMBEDDED, tuple(words.get(name, NO_VERDICT) for name in names), failing)
            alike[key].append(max(shown.values(), key=lambda each: each.state is Verdict.BOUNDED))
    rows = [
        MatrixRow(
            model,
            _source(origin, engines),
            (origin != _LIVE, -len(engines), ENGINE_NAMES.index(engines[0].engine)),
            dict(zip(names, said, strict=True)),
            failing,
            _conditional(outcome, cells),
        )
        for (origin, _, said, failing), engines in alike.items()
    ]
    return rows or [MatrixRow(model, "No engine", (True, 0, 0), dict.fromkeys(names, Absence.NOT_RUN))]


def _recorded_origin(statuses: Collection[EngineStatus]) -> str:
    if all(each.state is not Absence.STALE for each in statuses):
        return _CURRENT
    return _PARTLY_OUTDATED if any(each.is_recorded for each in statuses) else _OUTDATED


def _source(origin: str, engines: Sequence[EngineStatus]) -> str:
    who = listed(map(_engine, engines))
    return f"Recorded from {who}: {origin}" if origin else capitalised(who)


def _engine(status: EngineStatus) -> str:
    title = ENGINE_TITLES[status.engine]
    if status.engine != EMBEDDED:
        return f"{title} {status.version}".strip()
    is_bounded = status.state is Verdict.BOUNDED and status.bound
    return f"{title}, bounded at {count(status.bound or 0, 'instance')} per role" if is_bounded else title
