"""`lemmas/survivors/*.toml`: why a mutant survives, and how to show that this is the reason."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from n32verify.analyses.mutation.mutants import Mutant, Mutator
from n32verify.analyses.records import choice_at, tables_at
from n32verify.errors import InputError, suggestion
from n32verify.language.suite import Model, Suite
from n32verify.language.toml_file import Key, TomlFile
from n32verify.protocol.problem import Problem
from n32verify.protocol.scenarios import Leak, Scenario, Timing

FOLDER = "lemmas/survivors"

_CONDITIONS = ("with", "under", "after", "before", "in_variant")


@dataclass(frozen=True, kw_only=True)
class Explanation:
    models: tuple[str, ...]
    mutants: tuple[str, ...]
    reason: str
    written_by: str
    caught_by: str = ""
    """The property that catches the mutant under the conditions below. Without it, nothing is checked."""
    others: tuple[str, ...] = ()
    """Mutations that take away what makes this one harmless."""
    scenario: str = ""
    leaks: tuple[Leak, ...] = ()
    variant: str = ""
    file: TomlFile
    keys: tuple[Key, ...]

    def error(self, message: str, *keys: Key, hint: str = "") -> InputError:
        return self.file.error(message, *self.keys, *keys, hint=hint)


@dataclass(frozen=True)
class Demonstration:
    """Two problems that differ in one mutation. It succeeds if only the second has the attack."""

    host: Model
    mutant: Mutant
    control: Problem
    test: Problem


class Demonstrations:
    """Builds those of one model's explanations."""

    def __init__(self, suite: Suite, model: Model, mutator: Mutator) -> None:
        self._suite = suite
        self._model = model
        self._hosts = {"": (model, mutator)}

    def of(self, explanation: Explanation, mutant_id: str) -> Demonstration | str:
        """Or else, why the explanation does not fit today's model."""
        if explanation.variant not in self._hosts:
            if (name := f"{self._model.id}/{explanation.variant}") not in self._suite.model_ids:
                return f"there is no model `{name}`"
            variant = self._suite.load(name)
            self._hosts[explanation.variant] = variant, Mutator(variant.protocol)
        host, mutator = self._hosts[explanation.variant]
        for each in (*explanation.others, mutant_id):
            if each not in mutator.mutations:
                return f"`{host.id}` has no mutant `{each}`"
        properties = [
            p for problem in host.problems for p in problem.properties if p.id == explanation.caught_by
        ]
        if not properties:
            return f"`{host.id}` does not ask {explanation.caught_by}"
        problem = Problem(host.protocol, self._scenario(explanation, host), (properties[0],))
        mutant = mutator.mutant(*explanation.others, mutant_id)
        return Demonstration(
            host, mutant, mutator.mutant(*explanation.others).posed(problem), mutant.posed(problem)
        )

    def _scenario(self, explanation: Explanation, host: Model) -> Scenario:
        named = explanation.scenario
        base = self._suite.lemmas.scenarios[named] if named else host.problems[0].scenario
        if not explanation.leaks:
            return base
        title = ", ".join(map(spelled, explanation.leaks))
        return replace(
            base, id=f"{base.id}-and-more", title=title, statement="", leaks=(*base.leaks, *explanation.leaks)
        )


def spelled(leak: Leak) -> str:
    return f"{leak.secret_class}{f'@{leak.role}' if leak.role else ''} {leak.timing}"


def read_explanations(suite: Suite) -> dict[str, dict[str, Explanation]]:
    """By model, then by mutant."""
    found: dict[str, dict[str, Explanation]] = {}
    paths = (path for path in (suite.root / FOLDER).glob("*.toml") if not path.name.startswith("."))
    for file in map(TomlFile.read, sorted(paths)):
        for explanation in _explanations(suite, file):
            for model in explanation.models:
                for index, mutant in enumerate(explanation.mutants):
                    first = found.setdefault(model, {}).setdefault(mutant, explanation)
                    if first is not explanation:
                        hint = f"remove one; the first is at {first.file.locate(*first.keys)}"
                        raise explanation.error(
                            f"`{mutant}` of `{model}` is explained twice", "mutants", index, hint=hint
                        )
    return found


def _explanations(suite: Suite, file: TomlFile) -> Iterator[Explanation]:
    file.allow_only(("format", "written_by", "explanation"))
    for keys in tables_at(file, ("models", "mutants", "reason", "caught_by", *_CONDITIONS), "explanation"):
        table = file.get(dict, *keys)
        for name in ("models", "mutants"):
            if not file.get(list, *keys, name):
                raise file.error(f"`{name}` is empty", *keys, name, hint="list at least one")
        if not (reason := " ".join(file.get(str, *keys, "reason").split())):
            raise file.error("the reason is empty", *keys, "reason", hint="say why the mutant survives")
        stated = [name for name in _CONDITIONS if table.get(name)]
        if stated and not table.get("caught_by"):
            hint = "add `caught_by`, the property that then catches the mutant"
            raise file.error(f"`{stated[0]}` checks nothing without `caught_by`", *keys, stated[0], hint=hint)
        yield Explanation(
            models=file.strings(*keys, "models"),
            mutants=file.strings(*keys, "mutants"),
            reason=reason,
            written_by=file.get(str, "written_by", default=""),
            caught_by=choice_at(file, suite.lemmas.properties, *keys, "caught_by")
            if "caught_by" in table
            else "",
            others=file.strings(*keys, "with"),
            scenario=choice_at(file, suite.lemmas.scenarios, *keys, "under") if "under" in table else "",
            leaks=(*_leaks(suite, file, keys, Timing.AFTER), *_leaks(suite, file, keys, Timing.BEFORE)),
            variant=file.get(str, *keys, "in_variant", default=""),
            file=file,
            keys=keys,
        )


def _leaks(suite: Suite, file: TomlFile, keys: tuple[Key, ...], timing: Timing) -> Iterator[Leak]:
    for index, text in enumerate(file.strings(*keys, timing.value)):
        name, _, role = text.partition("@")
        if name not in suite.lemmas.classes:
            hint = suggestion(name, suite.lemmas.classes)
            raise file.error(f"unknown class `{name}`", *keys, timing.value, index, hint=hint)
        yield Leak(name, timing, role or None)
