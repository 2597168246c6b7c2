"""`mutate`: tries each model's mutants, and says how they differ from the record and what is lost."""

import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from n32verify.analyses.deciding import Decider
from n32verify.analyses.mutation.campaign import Campaign, CatchingAttack, Trial, run_campaigns
from n32verify.analyses.mutation.explanations import (
    FOLDER,
    Explanation,
    Review,
    demonstrate,
    read_explanations,
)
from n32verify.analyses.mutation.operators import Operator
from n32verify.checker.replay import Attack, replay
from n32verify.checker.trace import Trace
from n32verify.engines.registry import EMBEDDED
from n32verify.gate.claims import ProtocolClaims
from n32verify.gate.diagnostics import (
    ACCEPT,
    Change,
    Diagnostic,
    GateResult,
    if_intended,
    mismatch,
    suite_arguments,
)
from n32verify.gate.giving_up import SETTLED, Decided, enforced, lapsed, losses
from n32verify.gate.schema import CatchTable, DemonstrationTable, MutantRecord, MutantStatus
from n32verify.gate.selection import EngineChoice, select
from n32verify.gate.store import RecordStore
from n32verify.gate.wording import PosedQuestion, Question, Rewording, rewordings, spelled
from n32verify.language.lemmas import Lemmas
from n32verify.language.suite import Model, Suite
from n32verify.protocol.problem import Problem, Property
from n32verify.runner.generation import model_hash, text_hash
from n32verify.runner.results import Cell, Verdict
from n32verify.runner.verdicts import replays
from n32verify.traces.text import write_trace
from n32verify.version import __version__


@dataclass(frozen=True, kw_only=True)
class MutantResult:
    id: str
    operator: Operator
    summary: str
    status: MutantStatus
    stuck: str
    """Where the honest run sticks, or which claim no run reaches."""
    catches: tuple[Question, ...]
    attack: CatchingAttack | None
    strength: Verdict
    """Of a survivor."""
    explanation: Explanation | None
    author: str
    is_checked: bool
    """A demonstration has borne the explanation out."""


@dataclass(frozen=True)
class MutantAttack:
    """The attack that catches a mutant, or that bears out its explanation."""

    host: Model
    problem: Problem
    prop: Property
    trace: Trace
    engine: str
    attack: Attack
    """The trace, replayed."""


@dataclass(frozen=True, kw_only=True)
class Mutants:
    """The finished result for one model."""

    model: Model
    lemmas: Lemmas
    bound: int | None
    guarded: Mapping[Question, bool]
    """The questions that can catch a mutant; true where the original has a replay, but no forgery."""
    results: Mapping[str, MutantResult]
    attacks: Mapping[str, MutantAttack]
    """By mutant."""
    command: str
    """It mutates the model again."""


def mutate_models(
    store: RecordStore[MutantRecord],
    names: Sequence[str],
    engines: EngineChoice,
    decider: Decider,
    *,
    accept: bool = False,
    allow_loss: bool = False,
) -> GateResult[Mutants]:
    """A model whose own verdicts cannot be decided has no result."""
    suite, explanations = store.suite, read_explanations(store.suite)
    explained = [name for name in suite.model_ids if name in explanations]
    models = store.select(names or [*dict.fromkeys((*store.model_ids, *explained))], to_accept=accept)
    records = {model.id: store.record_of(model) for model in models}
    gate = GateResult[Mutants]((*engines.diagnostics(), *(() if names else store.orphans())))
    for name in () if names else (name for name in explanations if name not in explained):
        message = f"{FOLDER}/ speaks of a model that is gone"
        gate.add([mismatch(Cell(name, "", ""), "model missing", message, "Remove it from the explanations.")])
    decider = decider.without_cache() if accept else decider
    campaigns = [Campaign(model) for model in models]
    said = list(enforced(run_campaigns(campaigns, engines.provers, decider), is_strict=engines.is_strict))
    said = _held_to_verdict_records(store.suite, models, said)
    reviews = {
        each.model.id: Review(
            suite, each, explanations.get(each.model.id, {}) if suite.holds(each.model) else {}
        )
        for each in campaigns
        if each.has_run
    }
    baselines = {
        name: _RecordedMutants(store, each, record)
        for name, each in reviews.items()
        if (record := records[name])
    }
    decided = () if accept else {each for old in baselines.values() for each in old.decided}
    gate.add(enforced(said, decided=decided, advice=store.advice(loses=True)))
    lapses = {
        name: list(old.adopt_catches(without=lapsed(said, old.decided))) for name, old in baselines.items()
    }
    gate.add(demonstrate(list(reviews.values()), decider))
    for name, review in reviews.items():
        if old := baselines.get(name):
            lapses[name] += old.adopt_demonstrations()
            if accept:
                old.adopt_proofs()
        gate.analyses.append(_finished(store, review))
        if accept or review.explanations or old:
            gate.gated.append(name)
            gate.add(review.faults())
        if accept:
            lost = [*old.losses, *losses(said, old.decided)] if old else []
            store.accept_analysis(gate, name, _record(review), lost, allow_loss=allow_loss)
        elif old:
            gate.add(list(old.differences()) or lapses[name])
    return gate


def recorded_mutants(
    store: RecordStore[MutantRecord], model: Model
) -> tuple[Mutants | None, list[Diagnostic]] | None:
    """No engine runs: the traces are replayed, and the hash compared. An outdated one gives diagnostics."""
    if (record := store.record_of(model)) is None:
        return None
    campaign = Campaign(model, dict(record.guarded), record.bound, has_run=True)
    review = Review(store.suite, campaign, read_explanations(store.suite).get(model.id, {}))
    old = _RecordedMutants(store, review, record)
    for name, trial in campaign.trials.items():
        trial.catches, trial.attack = list(old.catches.get(name, ())), old.attacks.get(name)
        trial.verdicts = dict.fromkeys(
            record.guarded, Verdict.PROVED if name in record.proved else Verdict.BOUNDED
        )
    diagnostics = list(old.differences())
    if not diagnostics and _searched_hash(review) != record.sha256:
        message = "the record of the mutants is for other models or explanations than today's"
        diagnostics.append(old.diagnostic("rerun needed", message))
    if not diagnostics:
        review.shown = {name: trace for name, trace in old.shown.items() if name in review.demonstrations}
        diagnostics = [*old.adopt_catches(), *old.adopt_demonstrations(), *review.faults()]
    return None if diagnostics else _finished(store, review), diagnostics


def _held_to_verdict_records(
    suite: Suite, models: Sequence[Model], diagnostics: list[Diagnostic]
) -> list[Diagnostic]:
    """An original's cells are those of `verify`, whose record says which engines had decided them."""
    noted = {each.model for each in diagnostics if each.heading == SETTLED}
    for name in (model.id for model in models if model.id in noted and suite.holds(model)):
        (subject,) = select(suite, [name]).subjects
        command = ACCEPT.format(models=shlex.join((name, *suite_arguments(suite))))
        advice = if_intended(command, loses=True)
        diagnostics = list(enforced(diagnostics, decided=subject.decided, advice=advice))
    return diagnostics


def _finished(store: RecordStore[MutantRecord], review: Review) -> Mutants:
    campaign, results, attacks = review.campaign, {}, {}
    for name, trial in campaign.trials.items():
        written = review.explanations.get(name)
        results[name] = MutantResult(
            id=name,
            operator=trial.mutation.operator,
            summary=trial.mutation.summary,
            status=trial.status,
            stuck=trial.vacuous.detail if trial.vacuous and not trial.catches else trial.stuck,
            catches=tuple(trial.catches),
            attack=trial.attack,
            strength=trial.strength,
            explanation=written.explanation if written else None,
            author=written.author if written else "",
            is_checked=name in review.shown,
        )
        if found := trial.attack:
            problem, prop = campaign.question(trial, *found.question)
            attacks[name] = MutantAttack(
                campaign.model, problem, prop, found.trace, found.engine, replay(problem, prop, found.trace)
            )
        elif trace := review.shown.get(name):
            shown = review.demonstrations[name]
            problem, prop = shown.test, shown.test.properties[0]
            attacks[name] = MutantAttack(
                shown.host, problem, prop, trace, EMBEDDED, replay(problem, prop, trace)
            )
    return Mutants(
        model=campaign.model,
        lemmas=store.suite.lemmas,
        bound=campaign.bound,
        guarded=campaign.guarded,
        results=results,
        attacks=attacks,
        command=store.command_line(campaign.model),
    )


def _questions(campaign: Campaign) -> dict[Question, PosedQuestion]:
    claims = ProtocolClaims(campaign.model.protocol)
    return {
        question: PosedQuestion(problem, prop, claims)
        for problem in campaign.model.problems
        for prop in problem.properties
        if (question := (problem.scenario.id, prop.id)) in campaign.guarded
    }


def _searched_hash(review: Review) -> str:
    """Of what the search ran on. A mutant's scenarios differ as the original's do, so one will do."""
    originals, trials = review.campaign.model.problems, review.campaign.trials.values()
    problems = [
        *originals,
        *(trial.mutant.posed(originals[0]) for trial in trials if not trial.stuck),
        *(each.control for each in review.demonstrations.values()),
    ]
    return text_hash(" ".join(model_hash(problem, EMBEDDED) for problem in problems))


def _record(review: Review) -> MutantRecord:
    campaign = review.campaign
    catches = (
        CatchTable(
            name,
            tuple(map(spelled, dict.fromkeys([found.question, *trial.catches]))),
            found.engine,
            kind=found.trace.kind,
            moves=write_trace(found.trace),
        )
        for name, trial in campaign.trials.items()
        if (found := trial.attack)
    )
    shown = (DemonstrationTable(name, kind=t.kind, moves=write_trace(t)) for name, t in review.shown.items())
    return MutantRecord(
        version=__version__,
        bound=campaign.bound or 0,
        sha256=_searched_hash(review),
        holding=tuple(spelled(each) for each, was_replay in campaign.guarded.items() if not was_replay),
        replayed=tuple(spelled(each) for each, was_replay in campaign.guarded.items() if was_replay),
        status_names={name: trial.status.value for name, trial in campaign.trials.items()},
        proved=tuple(
            t.mutation.id for t in campaign.having(MutantStatus.SURVIVED) if t.strength is Verdict.PROVED
        ),
        catch=tuple(catches),
        demonstration=tuple(shown),
    ).with_wordings({key: posed.wording for key, posed in _questions(campaign).items()})


class _RecordedMutants:
    """A record, held against today's campaign."""

    def __init__(self, store: RecordStore[MutantRecord], review: Review, record: MutantRecord) -> None:
        self._store, self._review, self._campaign, self._record = store, review, review.campaign, record
        self._cell = Cell(review.campaign.model.id, "", "")
        self.catches = {c.mutant: [q for q in record.guarded if q in c.questions] for c in record.catch}
        self.attacks = {c.mutant: CatchingAttack(c.questions[0], c.engine, c.trace) for c in record.catch}
        self.shown = {each.mutant: each.trace for each in record.demonstration}

    def diagnostic(self, heading: str, message: str, *, loses: bool = False) -> Diagnostic:
        return mismatch(self._cell, heading, message, self._store.advice(loses=loses))

    @property
    def decided(self) -> set[tuple[Cell, str]]:
        """The record names an engine only for the attack that catches a mutant."""
        return {
            (self._campaign.cell(name, each.question), each.engine) for name, each in self.attacks.items()
        }

    def adopt_catches(self, without: Decided = ()) -> Iterator[Diagnostic]:
        """Recorded attacks that still replay stay as they are, so a prover's catch stands without it."""
        for name, found in self.attacks.items():
            if (trial := self._campaign.trials.get(name)) is None or trial.stuck:
                continue
            if (self._campaign.cell(name, found.question), found.engine) in without:
                continue
            if not self._still_catches(trial, found):
                yield self.diagnostic(
                    "trace no longer replays", f"the recorded attack on `{name}` no longer works"
                )
                continue
            if found.engine != EMBEDDED and not trial.catches:
                trial.catches = [each for each in self.catches[name] if each in self._campaign.guarded]
            if found.question in trial.catches:
                trial.attack = found

    def _still_catches(self, trial: Trial, found: CatchingAttack) -> bool:
        return any(
            replays(problem, prop, found.trace)
            for problem in self._campaign.problems(trial)
            for prop in problem.properties
            if (problem.scenario.id, prop.id) == found.question
        )

    def adopt_demonstrations(self) -> Iterator[Diagnostic]:
        for name, each in self._review.demonstrations.items():
            if name not in self.shown or not replays(each.test, each.test.properties[0], self.shown[name]):
                message = f"no recorded attack bears out the explanation of `{name}`"
                yield self.diagnostic("trace no longer replays", message)
            elif name in self._review.shown:
                self._review.shown[name] = self.shown[name]

    @cached_property
    def _proofs_stand(self) -> bool:
        """A survivor was proved for these mutants and these cells, whichever engine runs today."""
        is_asked_alike = self._campaign.guarded == self._record.guarded
        return is_asked_alike and _searched_hash(self._review) == self._record.sha256

    def _has_lost_proof(self, name: str, trial: Trial) -> bool:
        return name in self._record.proved and trial.strength is not Verdict.PROVED and not self._proofs_stand

    def adopt_proofs(self) -> None:
        """So that a prover's proof is kept without it."""
        if self._proofs_stand:
            for trial in self._campaign.having(MutantStatus.SURVIVED):
                if trial.mutation.id in self._record.proved:
                    trial.verdicts = dict.fromkeys(trial.verdicts, Verdict.PROVED)

    def differences(self) -> Iterator[Diagnostic]:
        loses = bool(self.losses)
        for question, each in self._rewordings.items():
            yield each.diagnostic(Cell(self._cell.model, *question), self._store.advice(loses=loses))
        if self._campaign.guarded != self._record.guarded:
            message = "the cells that can catch a mutant are not the recorded ones"
            yield self.diagnostic("original changed", message, loses=loses)
        for name in {**self._record.statuses, **self._campaign.trials}:
            for change in self._mutant_changes(name):
                yield self.diagnostic("mutants changed", f"`{name}` {change}", loses=loses)

    def _mutant_changes(self, name: str) -> Iterator[str]:
        trial, old = self._campaign.trials.get(name), self._record.statuses.get(name)
        if trial is None or old is None:
            yield "is new" if trial else "is gone"
        elif trial.status not in (old, MutantStatus.UNDECIDED):
            yield f"was `{old}`, and is `{trial.status}`"
        elif trial.status is MutantStatus.SURVIVED and self._has_lost_proof(name, trial):
            yield "was proved, and is only bounded"
        elif trial.status is MutantStatus.CAUGHT and self._campaign.guarded == self._record.guarded:
            before, now = set(self.catches[name]), set(trial.catches)
            for verb, questions in (("no longer", before - now), ("now also", now - before)):
                if questions:
                    yield f"is {verb} caught by {', '.join(sorted(map(spelled, questions)))}"

    @cached_property
    def _rewordings(self) -> dict[Question, Rewording]:
        today = _questions(self._campaign)
        if self._record.claim:
            return rewordings(self._record.wordings, today)
        # This record's one hash changes with an upgrade too, so the record of the verdicts speaks for it.
        (subject,) = select(self._store.suite, [self._cell.model]).subjects
        return {each: found for each in today if (found := subject.rewording(Cell(subject.id, *each)))}

    @property
    def losses(self) -> list[Change]:
        """What the record shows, and today's campaign does not."""
        return [Change(self._cell, text, is_loss=True) for text in self._lost()]

    def _lost(self) -> Iterator[str]:
        campaign, record = self._campaign, self._record
        if (campaign.bound or 0) < record.bound:
            yield f"the bound was {record.bound}, and is {campaign.bound}"
        for question, was_replay in record.guarded.items():
            if question not in campaign.guarded:
                yield f"{spelled(question)} is broken or no longer asked"
            elif campaign.guarded[question] and not was_replay:
                yield f"{spelled(question)} held, and has a replay"
        for question, each in self._rewordings.items():
            if each.may_weaken:
                yield f"{spelled(question)}: {each}"
        for name, old in record.statuses.items():
            if (trial := campaign.trials.get(name)) is None:
                if old is MutantStatus.CAUGHT:
                    yield f"`{name}` was caught, and is gone"
            elif trial.status is MutantStatus.SURVIVED and old is not MutantStatus.SURVIVED:
                yield f"`{name}` was `{old}`, and is `{trial.status}`"
            elif trial.status is MutantStatus.SURVIVED:
                if self._has_lost_proof(name, trial):
                    yield f"`{name}` was proved, and is only bounded"
            elif trial.status is old is MutantStatus.CAUGHT:
                gone = (q for q in self.catches[name] if q in campaign.guarded and q not in trial.catches)
                if cells := sorted(map(spelled, gone)):
                    yield f"`{name}` is no longer caught by {', '.join(cells)}"
