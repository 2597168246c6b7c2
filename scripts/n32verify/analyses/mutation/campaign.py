"""Runs the engines on each mutant of a model, to find which of the model's properties catch it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from n32verify.analyses.deciding import Decider, disagreement, failure
from n32verify.analyses.mutation.mutants import Mutant, Mutator
from n32verify.analyses.mutation.operators import Mutation
from n32verify.checker.replay import replay
from n32verify.checker.trace import Trace
from n32verify.engines.registry import EMBEDDED
from n32verify.gate.diagnostics import Diagnostic, failing
from n32verify.gate.evidence import Abstention
from n32verify.gate.giving_up import settled_note
from n32verify.gate.judgement import results_by_cell
from n32verify.gate.schema import MutantStatus
from n32verify.gate.wording import Question
from n32verify.language.suite import Model
from n32verify.protocol.problem import AttackKind, Problem, Property, PropertyKind
from n32verify.runner.honest_runs import honest_runs
from n32verify.runner.results import DECIDED, HOLDING, Cell, Result, Verdict
from n32verify.runner.settings import Settings


@dataclass(frozen=True)
class CatchingAttack:
    question: Question
    engine: str
    trace: Trace


@dataclass
class Trial:
    mutation: Mutation
    mutant: Mutant
    stuck: str = ""
    vacuous: Result | None = None
    """On a claim in a branch that the mutation has closed."""
    catches: list[Question] = field(default_factory=list)
    attack: CatchingAttack | None = None
    verdicts: dict[Question, Verdict] = field(default_factory=dict)
    """The strongest so far, for each question that has not caught it. None of them is `attack`."""

    @property
    def status(self) -> MutantStatus:
        if self.stuck or (self.vacuous and not self.catches):
            return MutantStatus.STUCK
        if self.catches:
            return MutantStatus.CAUGHT
        return (
            MutantStatus.SURVIVED if set(self.verdicts.values()) <= set(HOLDING) else MutantStatus.UNDECIDED
        )

    @property
    def strength(self) -> Verdict:
        """Of a survivor: `proved` only if every question is."""
        return Verdict.PROVED if set(self.verdicts.values()) == {Verdict.PROVED} else Verdict.BOUNDED

    def note(self, result: Result) -> None:
        question = result.cell.scenario, result.cell.property
        if result.trace:
            if question not in self.catches:
                self.catches.append(question)
            self.attack = self.attack or CatchingAttack(question, result.engine, result.trace)
        elif result.verdict is Verdict.VACUOUS and result.engine == EMBEDDED:
            self.vacuous = result
        elif result.verdict is Verdict.PROVED or self.verdicts.get(question) not in HOLDING:
            self.verdicts[question] = result.verdict


@dataclass
class Campaign:
    model: Model
    guarded: dict[Question, bool] = field(default_factory=dict)
    """The questions that can catch a mutant; true where the original has a replay, but no forgery."""
    bound: int | None = None
    has_run: bool = False
    """False where the original itself is vacuous or undecided, so that its mutants would show nothing."""
    settings: Settings | None = None
    """The caps and cache for its mutants' honest runs."""

    @cached_property
    def mutator(self) -> Mutator:
        return Mutator(self.model.protocol)

    @cached_property
    def trials(self) -> dict[str, Trial]:
        trials = {
            name: Trial(each, self.mutator.mutant(name)) for name, each in self.mutator.mutations.items()
        }
        for trial in trials.values():
            runs = honest_runs(trial.mutant.protocol, self.settings)
            trial.stuck = next((run.stuck for run in runs if run.stuck), "")
        return trials

    def cell(self, mutant: str, question: Question) -> Cell:
        """As a diagnostic names a question on a mutant."""
        return Cell(self.model.id, question[0], f"{mutant} {question[1]}")

    def having(self, *statuses: MutantStatus) -> list[Trial]:
        return [trial for trial in self.trials.values() if trial.status in statuses]

    def problems(self, trial: Trial) -> Iterator[Problem]:
        """Where the original has a replay, only plain agreement is asked."""
        for problem in self.model.problems:
            asked = tuple(
                replace(prop, kind=PropertyKind.AGREEMENT) if self.guarded[question] else prop
                for prop in problem.properties
                if (question := (problem.scenario.id, prop.id)) in self.guarded
            )
            if asked:
                yield trial.mutant.posed(replace(problem, properties=asked))

    def question(self, trial: Trial, scenario: str, prop: str) -> tuple[Problem, Property]:
        """As the model states it, asked of the mutant."""
        problem = trial.mutant.posed(self.model.problem(scenario))
        return problem, next(each for each in problem.properties if each.id == prop)


def run_campaigns(
    campaigns: Sequence[Campaign], provers: Sequence[str], decider: Decider
) -> list[Diagnostic]:
    """The search tries every mutant whose honest run completes, and the provers those that it leaves."""
    diagnostics = list(_study_originals(campaigns, (EMBEDDED, *provers), decider))
    for campaign in campaigns:
        campaign.has_run = not any(each.model == campaign.model.id for each in failing(diagnostics))
        campaign.settings = decider.settings
    tried: list[tuple[Campaign, Trial, Result]] = []
    for engines in ([EMBEDDED], provers):
        jobs = [
            (campaign, trial, problem, engine)
            for campaign in campaigns
            if campaign.has_run
            for trial in campaign.having(MutantStatus.SURVIVED, MutantStatus.UNDECIDED)
            for problem in campaign.problems(trial)
            for engine in engines
        ]
        answers = decider.answers([job[2:] for job in jobs])
        for (campaign, trial, _, _), results in zip(jobs, answers, strict=True):
            for result in results:
                trial.note(result)
                tried.append((campaign, trial, result))
        decider = decider.after_search(
            (Cell(campaign.model.id, "", name), trial.status)
            for campaign in campaigns
            if campaign.has_run
            for name, trial in campaign.trials.items()
        )
    by_cell = results_by_cell(result for _, _, result in tried)
    for campaign, trial, result in tried:
        diagnostics += _faults(campaign, trial, result, by_cell[result.cell])
    return diagnostics


def guard_of(prop: Property, results: Sequence[Result]) -> bool | None:
    """Which attacks on a mutant would be new in this cell, given the original model's results.

    False: the property holds, so any attack is new. True: it has only a replay, so a forgery is new.
    None: it is undecided or already fully broken, so it cannot catch a mutant.
    """
    kinds = {result.trace.kind for result in results if result.trace}
    if not kinds:
        return False if any(result.verdict in HOLDING for result in results) else None
    return True if kinds == {AttackKind.REPLAY} and AttackKind.FORGERY in prop.attack_kinds else None


def _study_originals(
    campaigns: Sequence[Campaign], engines: Sequence[str], decider: Decider
) -> Iterator[Diagnostic]:
    posed = [(campaign, problem) for campaign in campaigns for problem in campaign.model.problems]
    answers = iter(decider.answers([(problem, engine) for _, problem in posed for engine in engines]))
    for campaign, problem in posed:
        results = [result for _ in engines for result in next(answers)]
        campaign.bound = results[0].bound
        by_cell = results_by_cell(results)
        for prop in problem.properties:
            guard = guard_of(prop, [result for result in results if result.cell.property == prop.id])
            if guard is not None:
                campaign.guarded[problem.scenario.id, prop.id] = guard
        for result in results:
            yield from _undecided(campaign, result, result.cell, by_cell[result.cell])


def _faults(
    campaign: Campaign, trial: Trial, result: Result, others: Sequence[Result]
) -> Iterator[Diagnostic]:
    """An attack that another engine should have found, or a failure that leaves the mutant's status open."""
    _, scenario, prop = result.cell
    cell = campaign.cell(trial.mutation.id, (scenario, prop))
    if result.trace:
        for other in (each for each in others if each.verdict in HOLDING):
            attack = replay(*campaign.question(trial, scenario, prop), result.trace)
            yield from disagreement(cell, other, result.engine, attack)
    elif not (trial.vacuous and result.verdict is Verdict.VACUOUS):
        yield from _undecided(campaign, result, cell, others, is_caught=bool(trial.catches))


def _undecided(
    campaign: Campaign, result: Result, cell: Cell, others: Sequence[Result], *, is_caught: bool = False
) -> Iterator[Diagnostic]:
    """An attack on any of its properties settles a mutant."""
    if result.verdict in DECIDED:
        return
    abstention = Abstention.of(result, has_powers=campaign.model.protocol.has_powers)
    if result.verdict is Verdict.ERROR or not (is_caught or abstention.is_covered_by(others)):
        yield failure(result, cell)
    elif result.gave_up:
        yield settled_note(result, cell)
