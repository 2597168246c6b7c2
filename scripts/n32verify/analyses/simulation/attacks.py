"""Stages each recorded attack of some models, and then the same moves against their repaired twins."""

from collections.abc import Callable, Iterator, Sequence

from n32verify.analyses.cost.settings import CostSettings
from n32verify.analyses.simulation.attacker import perform
from n32verify.analyses.simulation.hosts import Host
from n32verify.analyses.simulation.results import Attacks, StagedAttack, Twin
from n32verify.analyses.variants import attacks_of, variant_attack
from n32verify.checker.machine import ReplayError
from n32verify.checker.replay import Attack
from n32verify.gate.expected import read_record
from n32verify.language.suite import Model, Suite
from n32verify.protocol.problem import Problem
from n32verify.runner.results import Cell


def stage_attacks(
    suite: Suite, models: Sequence[Model], settings: CostSettings, host: Host, progress: Callable[[str], None]
) -> Attacks:
    staged, left_out = list[StagedAttack](), {}
    for model in models:
        progress(f"the attacks on {model.id}")
        if not suite.holds(model) or read_record(suite.root, model.id) is None:
            left_out[model.id] = "it has no record in expected/"
            continue
        try:
            recorded = list(attacks_of(suite, model.id))
        except ReplayError as error:
            left_out[model.id] = f"its record is out of date: {error}"
            continue
        relatives = _relatives(suite, model, settings) if recorded else []
        staged += (_staged(suite, cell, each.attack, relatives, settings, host) for cell, each in recorded)
    return Attacks(tuple(staged), left_out)


def _staged(
    suite: Suite, cell: Cell, attack: Attack, relatives: Sequence[Model], settings: CostSettings, host: Host
) -> StagedAttack:
    twins = (
        Twin(twin.protocol.id, twin.scenario.id, perform(host, twin, settings.stand_ins, attack))
        for twin in _twins(suite, cell, attack, relatives)
    )
    performance = perform(host, attack.replayed[0], settings.stand_ins, attack)
    return StagedAttack(*cell, attack.kind, attack.shape.leaks, performance, tuple(twins))


def _relatives(suite: Suite, model: Model, settings: CostSettings) -> list[Model]:
    children = (id for id, parent in suite.descendants([model.id]).items() if parent == model.id)
    parent = model.protocol.parent if model.protocol.parent in suite.model_ids else None
    ids = (settings.simulation.twin.get(model.id), parent, *children)
    return [suite.load(id) for id in dict.fromkeys(ids) if id]


def _twins(suite: Suite, cell: Cell, attack: Attack, relatives: Sequence[Model]) -> Iterator[Problem]:
    """Those in which the property is recorded to hold, under a scenario that allows this attack."""
    needs = variant_attack(cell, attack)
    for relative in relatives:
        record = read_record(suite.root, relative.id)
        for problem in sorted(relative.problems, key=lambda each: each.scenario.id != cell.scenario):
            expected = record and record.expectations.get(
                Cell(relative.id, problem.scenario.id, cell.property)
            )
            if expected and expected.holds and needs.works_under(problem.scenario):
                yield problem
                break
