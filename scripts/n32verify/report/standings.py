"""Where each engine stands on each cell: its verdict of this run, else its record, else why there is none."""

from dataclasses import dataclass
from enum import StrEnum

from n32verify.gate.outcome import Outcome
from n32verify.protocol.problem import Problem
from n32verify.protocol.properties import Property
from n32verify.report.story.summary import Account, tell_attack
from n32verify.runner.catalog import ENGINE_NAMES
from n32verify.runner.results import Cell, Result, Verdict
from n32verify.traces.machine import ReplayError
from n32verify.traces.replay import replay
from n32verify.traces.trace import Trace

ENGINE_TITLES = {"proverif": "ProVerif", "tamarin": "Tamarin", "embedded": "Embedded"}


class Absence(StrEnum):
    """Why an engine has no verdict that counts."""

    STALE = "stale"
    WAIVED = "waived"
    NOT_RUN = "not run"


@dataclass(frozen=True, kw_only=True)
class Standing:
    engine: str
    state: Verdict | Absence
    detail: str = ""
    version: str = ""
    model_hash: str = ""
    bound: int | None = None
    trace: Trace | None = None
    account: Account | None = None
    """Of the trace, replayed on today's description."""
    result: Result | None = None
    """None when the engine did not run now."""

    @property
    def title(self) -> str:
        return ENGINE_TITLES.get(self.engine, self.engine)

    @property
    def is_recorded(self) -> bool:
        return self.result is None and isinstance(self.state, Verdict)

    @property
    def origin(self) -> str:
        if self.result is None:
            return "the accepted results" if self.version else ""
        return "this run, from the cache" if self.result.cached else "this run"

    @property
    def words(self) -> str:
        return f"bounded ({self.bound})" if self.state is Verdict.BOUNDED and self.bound else self.state.value


class Standings:
    def __init__(self, outcome: Outcome) -> None:
        self.outcome = outcome
        self.models = {model.id: model for model in outcome.models}
        self.questions: dict[Cell, tuple[Problem, Property]] = {
            Cell(model.id, problem.scenario.id, prop.id): (problem, prop)
            for model in outcome.models
            for problem in model.problems
            for prop in problem.properties
        }
        self._results = {(result.cell, result.engine): result for result in outcome.results}
        self._accounts: dict[tuple[Cell, Trace], Account | None] = {}
        self.cells = {cell: self._of_cell(cell) for cell in outcome.cells}

    def strongest(self, cell: Cell) -> Standing | None:
        """An attack if there is one, else a proof, else a bounded result. None if the cell is in doubt."""
        by_state = {standing.state: standing for standing in reversed(self.cells.get(cell, ()))}
        if Verdict.ATTACK in by_state:
            return by_state[Verdict.ATTACK]
        if Verdict.VACUOUS in by_state or Verdict.ERROR in by_state:
            return None
        return by_state.get(Verdict.PROVED) or by_state.get(Verdict.BOUNDED)

    def statement(self, cell: Cell) -> str:
        """The query of a user's own prover file."""
        live = (standing.result.statement for standing in self.cells[cell] if standing.result)
        expectation = self.outcome.expectations.get(cell)
        return next(filter(None, live), expectation.statement if expectation else "")

    def _of_cell(self, cell: Cell) -> tuple[Standing, ...]:
        standings = tuple(self._of_engine(cell, engine) for engine in ENGINE_NAMES)
        if cell.model in self.models:
            return standings
        # A prover's own file is nothing to the other engines.
        return tuple(standing for standing in standings if standing.state is not Absence.NOT_RUN)

    def _of_engine(self, cell: Cell, engine: str) -> Standing:
        if (reason := self.outcome.waivers.get((cell, engine))) is not None:
            return Standing(engine=engine, state=Absence.WAIVED, detail=reason)
        result = self._results.get((cell, engine))
        expectation = self.outcome.expectations.get(cell)
        records = (each for each in (expectation.evidence if expectation else ()) if each.engine == engine)
        found = result or next(records, None)
        if found is None:
            return Standing(
                engine=engine, state=Absence.NOT_RUN, detail=self.outcome.engines_not_run.get(engine, "")
            )
        account = self._account(cell, found.trace)
        state: Verdict | Absence = found.verdict
        detail = result.detail if result else ""
        if found.verdict is Verdict.ATTACK and cell in self.questions and account is None:
            state = Verdict.ERROR if result else Absence.STALE
            detail = "its attack does not replay on today's description"
        elif result is None and (cell, engine) in self.outcome.stale:
            state, detail = Absence.STALE, f"`{found.verdict}` was recorded for another model than today's"
        return Standing(
            engine=engine,
            state=state,
            detail=detail,
            version=found.version,
            model_hash=found.model_hash,
            bound=found.bound,
            trace=found.trace if account else None,
            account=account,
            result=result,
        )

    def _account(self, cell: Cell, trace: Trace | None) -> Account | None:
        if trace is None or cell not in self.questions:
            return None
        if (cell, trace) not in self._accounts:
            problem, prop = self.questions[cell]
            try:
                attack = replay(problem, prop, trace)
            except ReplayError:
                self._accounts[cell, trace] = None
            else:
                classes = self.outcome.suite.lemmas.classes
                self._accounts[cell, trace] = tell_attack(problem.protocol, prop, attack, classes)
        return self._accounts[cell, trace]
