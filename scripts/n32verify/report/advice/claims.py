"""Reads the published claims in `lemmas/papers/claims/`."""

from dataclasses import dataclass

from n32verify.errors import suggestion
from n32verify.language.suite import Suite
from n32verify.language.toml_file import Key, TomlFile
from n32verify.runner.results import Cell

CLAIMS_FOLDER = "lemmas/papers/claims"


@dataclass(frozen=True)
class Condition:
    needs: str
    without: tuple[Cell, ...]
    """Cells of a model that lacks it. The condition matters if one of them is an attack."""


@dataclass(frozen=True, kw_only=True)
class Claim:
    id: str
    where: str
    says: str
    holds: tuple[Cell, ...]
    fails: tuple[Cell, ...]
    conditions: tuple[Condition, ...]
    repaired: tuple[Cell, ...]
    """The same questions, asked of a repaired twin."""
    note: str

    @property
    def cells(self) -> tuple[Cell, ...]:
        unmet = (cell for condition in self.conditions for cell in condition.without)
        return (*self.holds, *self.fails, *unmet, *self.repaired)


@dataclass(frozen=True)
class Paper:
    name: str
    citation: str
    claims: tuple[Claim, ...]


def read_papers(suite: Suite) -> tuple[Paper, ...]:
    return tuple(
        _paper(TomlFile.read(path), suite) for path in sorted((suite.root / CLAIMS_FOLDER).glob("*.toml"))
    )


def _paper(file: TomlFile, suite: Suite) -> Paper:
    file.allow_only(("format", "paper", "citation", "claim"))
    claims = tuple(_claim(file, suite, "claim", number) for number in range(len(file.get(list, "claim"))))
    return Paper(file.get(str, "paper"), file.get(str, "citation"), claims)


def _claim(file: TomlFile, suite: Suite, *here: Key) -> Claim:
    file.allow_only(("id", "where", "says", "holds", "fails", "condition", "repaired", "note"), *here)
    conditions = []
    for number in range(len(file.get(list, *here, "condition", default=[]))):
        keys = (*here, "condition", number)
        file.allow_only(("needs", "without"), *keys)
        conditions.append(Condition(file.get(str, *keys, "needs"), _cells(file, suite, *keys, "without")))
    claim = Claim(
        id=file.get(str, *here, "id"),
        where=file.get(str, *here, "where"),
        says=file.get(str, *here, "says"),
        holds=_cells(file, suite, *here, "holds"),
        fails=_cells(file, suite, *here, "fails"),
        conditions=tuple(conditions),
        repaired=_cells(file, suite, *here, "repaired"),
        note=file.get(str, *here, "note", default=""),
    )
    if not (claim.holds or claim.fails or claim.note):
        hint = "list cells under `holds` or `fails`, or say in a `note` why it is not modelled"
        raise file.error(f"nothing decides the claim `{claim.id}`", *here, hint=hint)
    return claim


def _cells(file: TomlFile, suite: Suite, *keys: Key) -> tuple[Cell, ...]:
    cells = []
    for index, text in enumerate(file.strings(*keys)):
        if len(words := text.split()) < 3:
            raise file.error(
                f"`{text}` names no cell", *keys, index, hint="write `MODEL SCENARIO PROPERTY ...`"
            )
        model, scenario, *properties = words
        lemmas = suite.lemmas
        named = [(model, suite.model_ids), (scenario, tuple(lemmas.scenarios))]
        for name, known in (*named, *((prop, tuple(lemmas.properties)) for prop in properties)):
            if name not in known:
                raise file.error(f"the suite has no `{name}`", *keys, index, hint=suggestion(name, known))
        cells += [Cell(model, scenario, prop) for prop in properties]
    return tuple(cells)
