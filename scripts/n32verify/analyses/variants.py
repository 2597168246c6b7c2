"""The variants of a report's models, with their attacks: from the run, or else from `expected/`.

A recorded attack needs no hash and no engine. It counts if it replays on today's variant.
"""

from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from n32verify.cache import remember
from n32verify.checker.machine import ReplayError
from n32verify.checker.replay import Attack, replay
from n32verify.errors import InputError
from n32verify.gate.expected import read_record
from n32verify.gate.store import verdict_records
from n32verify.language.suite import Model, Suite
from n32verify.protocol.problem import AttackKind, Scenario, Timing
from n32verify.protocol.signature import Destructor
from n32verify.protocol.steps import New, Put
from n32verify.protocol.terms import App, subterms
from n32verify.runner.results import Cell


class Theft(NamedTuple):
    classes: tuple[str, ...]
    role: str
    timing: Timing

    def is_allowed(self, scenario: Scenario) -> bool:
        if self.timing is Timing.ANYTIME and scenario.reveals(self.classes, self.role):
            return True
        return scenario.timing(self.classes, self.role) in (self.timing, Timing.BEFORE)


class VariantAttack(NamedTuple):
    cell: Cell
    kind: AttackKind
    thefts: tuple[Theft, ...]
    grants: tuple[str, ...]
    is_passive: bool = False

    def works_under(self, scenario: Scenario) -> bool:
        """Whether that scenario gives the attacker all that this attack uses."""
        if scenario.is_passive and not self.is_passive:
            return False
        return scenario.id == self.cell.scenario or (
            scenario.grants.issuperset(self.grants) and all(each.is_allowed(scenario) for each in self.thefts)
        )


class Variant(NamedTuple):
    """Plain data, so that a run of its parent alone can cache it, and need not load it."""

    id: str
    parent: str
    title: str
    lesson: str
    cells: tuple[Cell, ...]
    attacks: tuple[VariantAttack, ...]
    is_usable: bool = True
    """If not, it does not load, has no record, or has an attack that no longer replays."""


class RecordedAttack(NamedTuple):
    model: Model
    engine: str
    attack: Attack


class OutsideVariants(NamedTuple):
    """Those that are no part of the run."""

    found: tuple[Variant, ...] = ()
    key: tuple[str, ...] = ()
    """It changes with anything that they rest on."""


def cells_of(model: Model) -> tuple[Cell, ...]:
    return tuple(Cell(model.id, each.scenario.id, p.id) for each in model.problems for p in each.properties)


def variant_of(model: Model, attacks: Mapping[Cell, Attack]) -> Variant:
    protocol = model.protocol
    found = tuple(variant_attack(cell, attack) for cell, attack in attacks.items())
    return Variant(
        model.id, protocol.parent or "", protocol.title, protocol.notes.lesson, cells_of(model), found
    )


def variant_attack(cell: Cell, attack: Attack) -> VariantAttack:
    protocol, execution = attack.replayed[0].protocol, attack.execution
    thefts, grants = [], set()
    for each in attack.thefts:
        store = None if isinstance(each.step, New) else protocol.store(each.step.store)
        if not store or not store.channel:
            thefts.append(Theft(protocol.classes_of(each.step), each.owner, each.timing))
        elif store.channel.is_confidential:
            grants.add(f"read {store.channel.name}")
    for event in (each for each in execution.events if not each.timing):
        if isinstance(event.step, Put) and execution.instances[event.move.actor].role.is_attackers:
            channel = protocol.store(event.step.store).channel
            grants |= {f"write {channel.name}"} if channel and channel.is_authentic else set()
    moves = attack.replayed[2].moves
    terms = subterms(*(move.recipe for move in moves if move.recipe is not None))
    symbols = (protocol.signature.get(term.symbol) for term in terms if isinstance(term, App))
    grants |= {f"weakness {each.name}" for each in symbols if isinstance(each, Destructor) and each.weakness}
    return VariantAttack(
        cell, attack.kind, tuple(thefts), tuple(sorted(grants)), attack.replayed[0].scenario.is_passive
    )


def outside_variants(suite: Suite, parents: Collection[str], inside: Collection[str]) -> OutsideVariants:
    """All that derive from `parents`, however indirectly, less those `inside`."""
    if not parents or set(suite.model_ids) <= set(inside):
        return OutsideVariants()
    key = (
        suite.fingerprint(verdict_records(suite).path(id) for id in suite.model_ids),
        *parents,
        "",
        *inside,
    )

    def gather() -> OutsideVariants:
        found = []
        for id, parent in suite.descendants(parents).items():
            if id not in inside:
                try:
                    attacks = {cell: each.attack for cell, each in attacks_of(suite, id)}
                    found.append(variant_of(suite.load(id), attacks))
                except (InputError, ReplayError):
                    found.append(Variant(id, parent, id, "", (), (), is_usable=False))
        return OutsideVariants(tuple(found), key)

    return remember(("variants", *key), OutsideVariants, gather)


def recorded_attacks(suite: Suite, variants: Iterable[Variant]) -> dict[Cell, RecordedAttack]:
    found: dict[Cell, RecordedAttack] = {}
    for variant in (each for each in variants if each.attacks):
        # A file may have been saved since it was read.
        with suppress(InputError, ReplayError):
            found.update(attacks_of(suite, variant.id))
    return found


def attacks_of(suite: Suite, id: str) -> Iterator[tuple[Cell, RecordedAttack]]:
    if (record := read_record(suite.root, id)) is None:
        raise InputError(f"`{id}` has no record")
    model = suite.load(id)
    for problem in model.problems:
        for prop in problem.properties:
            expectation = record.expectations.get(cell := Cell(id, problem.scenario.id, prop.id))
            evidence = (
                next((each for each in expectation.evidence if each.trace), None) if expectation else None
            )
            if evidence and evidence.trace:
                yield cell, RecordedAttack(model, evidence.engine, replay(problem, prop, evidence.trace))


def with_variants(suite: Suite, names: Collection[str]) -> list[str]:
    """The models that are named, and after them their variants that have a record."""
    ids = [name if name in suite.model_ids else suite.id_of(Path(name)) or "" for name in names]
    recorded = verdict_records(suite).recorded_ids
    return [*names, *(id for id in suite.descendants(ids) if id in recorded and id not in ids)]
