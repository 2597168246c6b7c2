"""The operator's decision table: what each option guarantees, what that rests on, and what it costs."""

from collections.abc import Iterator

from n32verify.analyses.cell_status import SuiteResults
from n32verify.analyses.variants import Variant, cells_of
from n32verify.cache import remember
from n32verify.errors import suggestion
from n32verify.language.suite import Model, Suite
from n32verify.language.toml_file import Document, TomlFile
from n32verify.protocol.frozen import frozen
from n32verify.protocol.problem import written_scenario
from n32verify.runner.results import Cell, Verdict

DECISIONS_FILE = "lemmas/papers/decisions.toml"


class Choices(Document, frozen=True):
    source: str
    assessment: dict[str, str]
    """What the paper makes of each model."""
    scenarios: tuple[str, ...] = ()


@frozen
class VariantEffect:
    """How a variant's verdicts differ from its parent's."""

    variant: Variant
    lost: tuple[Cell, ...]
    gained: tuple[Cell, ...]


@frozen
class RunCost:
    """What the table shows of a `Tally`. A pair is the client's figure and the server's."""

    name: str
    round_trips_before_request: float | None
    public_key_operations: tuple[int, int]
    bytes_sent: tuple[int, int]
    server_state: str


@frozen
class Decision:
    model: Model
    assessment: str
    kept: tuple[Cell, ...]
    broken: tuple[Cell, ...]
    undecided: tuple[Cell, ...]
    exposed: tuple[Cell, ...]
    """Attacks, under its other scenarios, on a property that it keeps."""
    pitfalls: tuple[VariantEffect, ...]
    remedies: tuple[VariantEffect, ...]
    unseen_variants: int
    """How many of its variants have cells with no verdict in this report."""
    costs: tuple[RunCost, ...]


@frozen
class DecisionTable:
    source: str
    rows: tuple[Decision, ...]


def read_choices(suite: Suite) -> Choices | None:
    if not (suite.root / DECISIONS_FILE).is_file():
        return None
    file = TomlFile.read(suite.root / DECISIONS_FILE)
    choices = file.decode(Choices)
    file.check_keys(suite.model_ids, "assessment")
    for index, name in enumerate(choices.scenarios):
        if name not in suite.lemmas.scenarios:
            hint = suggestion(name, suite.lemmas.scenarios)
            raise file.error(f"there is no scenario `{name}`", "scenarios", index, hint=hint)
    return choices


def decision_table(suite: Suite, choices: Choices, results: SuiteResults) -> DecisionTable | None:
    """None if no option has results."""
    models = (results.models[id] for id in choices.assessment if id in results.models)
    rows = tuple(_decision(model, suite, choices, results) for model in models)
    return DecisionTable(choices.source, rows) if rows else None


def _decision(model: Model, suite: Suite, choices: Choices, results: SuiteResults) -> Decision:
    cells = [cell for cell in cells_of(model) if written_scenario(cell.scenario) in choices.scenarios]
    variants = list(_descendants(model.id, results))
    kept = tuple(filter(results.holds, cells))
    undecided = tuple(cell for cell in cells if results.verdict(cell) is None)
    attacked = [cell for cell in cells_of(model) if results.verdict(cell) is Verdict.ATTACK]
    broken = tuple(cell for cell in attacked if cell in cells)
    guarded = {cell.property for cell in kept}
    guaranteed = guarded - {cell.property for cell in broken}
    effects = [_effect(variant, results, guaranteed) for variant in variants]
    return Decision(
        model=model,
        assessment=choices.assessment[model.id],
        kept=kept,
        broken=broken,
        undecided=undecided,
        exposed=tuple(cell for cell in attacked if cell not in cells and cell.property in guarded),
        pitfalls=tuple(effect for effect in effects if effect.lost),
        remedies=tuple(effect for effect in effects if effect.gained and not effect.lost),
        unseen_variants=sum(None in map(results.verdict, each.cells) for each in variants),
        costs=() if undecided or model.protocol.sides else _costs(model, suite),
    )


def _costs(model: Model, suite: Suite) -> tuple[RunCost, ...]:
    from n32verify.analyses.cost.settings import read_settings

    settings = read_settings(suite)

    def count() -> tuple[RunCost, ...]:
        from n32verify.analyses.cost.tally import tallies

        return tuple(
            RunCost(
                name=each.name,
                round_trips_before_request=each.round_trips_before_request,
                public_key_operations=(each.client.public_key_operations, each.server.public_key_operations),
                bytes_sent=(each.client.bytes_sent, each.server.bytes_sent),
                server_state=str(each.server_state),
            )
            for each in tallies(model.protocol, settings)
        )

    return remember(("costs", model.protocol, settings), tuple[RunCost, ...], count)


def _descendants(parent: str, results: SuiteResults) -> Iterator[Variant]:
    for variant in (each for each in results.variants.values() if each.parent == parent):
        yield variant
        yield from _descendants(variant.id, results)


def _effect(variant: Variant, results: SuiteResults, guaranteed: set[str]) -> VariantEffect:
    """A cell that the parent does not ask is lost if it has an attack on a `guaranteed` property."""
    parent = results.variants.get(variant.parent)
    asked = parent.cells if parent else cells_of(results.models[variant.parent])

    def inherited(cell: Cell) -> Cell:
        """A parent with one side stands for both."""
        same = cell._replace(model=variant.parent)
        return same if same in asked else same._replace(scenario=written_scenario(cell.scenario))

    pairs = [(cell, inherited(cell)) for cell in variant.cells]

    def held(cell: Cell) -> bool:
        return results.verdict(cell) is not Verdict.ATTACK if cell in asked else cell.property in guaranteed

    lost = (new for new, old in pairs if held(old) and results.verdict(new) is Verdict.ATTACK)
    gained = (new for new, old in pairs if results.holds(new) and results.verdict(old) is Verdict.ATTACK)
    return VariantEffect(variant, tuple(lost), tuple(gained))
