"""Says in words what a distinguisher's test shows on each side, for a reader who does not read recipes."""

from collections.abc import Mapping
from typing import NamedTuple

from n32verify.checker.experiment import recipes_of
from n32verify.checker.machine import evaluate_recipe
from n32verify.checker.replay import Distinction
from n32verify.checker.trace import Action, Event
from n32verify.protocol.sides import Side
from n32verify.protocol.signature import Function
from n32verify.protocol.steps import Put
from n32verify.protocol.terms import TUPLE, App, Name, Term, Var, show, subterms, variables
from n32verify.report.story.attack import AttackNarrator
from n32verify.report.story.narration import label_of
from n32verify.report.wording import listed_once


class Observation(NamedTuple):
    """Three clauses."""

    holds_on: Side
    holding: str
    failing: str
    failing_in_short: str = ""
    """For right after `holding`."""

    def on(self, side: Side) -> str:
        return self.holding if side is self.holds_on else self.failing

    @property
    def text(self) -> str:
        failing = self.failing_in_short or self.failing
        return f"On the {self.holds_on}, {self.holding}. On the {self.holds_on.other}, {failing}."


def observe(distinction: Distinction, narrators: Mapping[Side, AttackNarrator]) -> Observation:
    observer, recipes = _Observer(distinction, narrators[distinction.holds_on]), recipes_of(distinction.test)
    clauses = observer.comparison(*recipes) if recipes[1:] else observer.evaluation(*recipes)
    return Observation(distinction.holds_on, *clauses)


class _Observer:
    """Things are named as on the side on which the test holds, since all of them are there."""

    def __init__(self, distinction: Distinction, narrator: AttackNarrator) -> None:
        self._narrator, self._signature = narrator, narrator.protocol.signature
        run, self._other = (distinction.runs[s] for s in (distinction.holds_on, distinction.holds_on.other))
        knowledge, events = run.execution.knowledge, run.execution.events
        self._frame = {name: knowledge[handle] for name, handle in run.handles.items() if handle in knowledge}
        self._sends, self._other_sends = (
            {
                name: event
                for name, handle in each.handles.items()
                for event in each.execution.events
                if (event.move.action, event.move.subject) == (Action.SENDS, handle)
            }
            for each in (run, self._other)
        )
        stolen = {event.move.subject: event for event in events if event.timing}
        self._thefts = {name: stolen[handle] for name, handle in run.handles.items() if handle in stolen}
        self._events = events

    def comparison(self, one: Term, other: Term) -> tuple[str, ...]:
        values = self._other.values
        if not variables(one):
            one, other, values = other, one, values[::-1]
        for whole, rebuilt in ((one, other), (other, one)):
            parts = rebuilt.args if isinstance(rebuilt, App) else ()
            if parts and parts == tuple(App(f".{n}", (whole,)) for n in range(1, len(parts) + 1)):
                return self.evaluation(parts[0])
        first, second = self._phrase(one), self._phrase(other)
        holding = f"{first} {'equals' if variables(other) else 'is'} {second}"
        if absence := self._absence(one, other):
            return holding, absence
        if values[0] is None or values[1] is None:
            return holding, f"the attacker cannot get {second if values[0] is not None else first}"
        if variables(other):
            return holding, f"{first} differs from {second}", "the two differ"
        found = self._sort(values[0]) or "something else"
        return holding, f"{first} is {found}", f"it is {found}"

    def evaluation(self, recipe: Term) -> tuple[str, ...]:
        if isinstance(recipe, Var) and (sending := self._sends.get(recipe.name)):
            who, label = self._narrator.actor(sending), self._narrator.message(sending)
            deed = f"answers with {label}" if self._is_answer(sending) else f"sends {label}"
            return f"{who} {deed}", self._absence(recipe) or f"{who} does not"
        if isinstance(recipe, Var):
            return f"the attacker gets {self._phrase(recipe)}", "the attacker gets nothing in its place"
        assert isinstance(recipe, App)
        if recipe.symbol.startswith("."):
            whole = self._phrase(recipe.args[0])
            holding = f"{whole} is {self._sort(self._value(recipe.args[0]))}"
            clauses = holding, f"{whole} has another form", "it has another form"
        else:
            deed = f"`{recipe.symbol}` on {listed_once(map(self._phrase, filter(variables, recipe.args)))}"
            clauses = f"the attacker can use {deed}", f"the attacker cannot use {deed}", "that fails"
        return (clauses[0], absence) if (absence := self._absence(recipe)) else clauses

    def _absence(self, *recipes: Term) -> str:
        """Of a message that the other side does not have."""
        for name in (each for each in variables(*recipes) if each not in self._other.handles):
            if sending := self._sends.get(name):
                has_spoken = any(each.move.actor == sending.move.actor for each in self._other_sends.values())
                return f"{self._narrator.actor(sending)} {'sends no more' if has_spoken else 'stays silent'}"
        return ""

    def _value(self, recipe: Term) -> Term:
        return evaluate_recipe(self._signature, self._frame, recipe)

    def _sort(self, value: Term) -> str:
        """What anyone can see of a value."""
        if isinstance(value, Name):
            return ""
        if not isinstance(value, App) or not value.args:
            return f"`{show(value)}`"
        if value.symbol == TUPLE:
            return f"a tuple of {len(value.args)} parts"
        article = "an" if value.symbol[0].lower() in "aeio" else "a"
        return f"{article} `{value.symbol}` message" if self._signature.is_transparent(value.symbol) else ""

    def _phrase(self, recipe: Term) -> str:
        if not variables(recipe):
            return f"`{show(recipe)}`"
        if isinstance(recipe, Var):
            return self._handle(recipe.name)
        assert isinstance(recipe, App)
        path = self._path(recipe)
        if isinstance(source := path[-1], Var):
            whole, name = self._handle(source.name), self._part_name(recipe, source.name)
            part = f"the `{name}`" if name else "a part"
            if all(isinstance(each, App) and each.symbol.startswith(".") for each in path[:-1]):
                return f"{part} {'in' if name else 'of'} {whole}"
            return f"{part} that the attacker decrypts from {whole}"
        sources = listed_once(map(self._handle, variables(recipe)))
        made = f"the `{recipe.symbol}`" if recipe.symbol.isidentifier() else "a value"
        return f"{made} that the attacker computes from {sources}"

    def _path(self, recipe: Term) -> list[Term]:
        """The recipe, what it takes its value out of, and so on."""
        value = self._value(recipe)
        arguments = recipe.args if isinstance(recipe, App) else ()
        holders = (each for each in arguments if variables(each) and value in subterms(self._value(each)))
        return [recipe, *self._path(holder)] if (holder := next(holders, None)) else [recipe]

    def _part_name(self, recipe: App, handle: str) -> str:
        """The sender's variable for it, or else the field of its message."""
        value = self._value(recipe)
        if sending := self._sends.get(handle):
            own = self._narrator.execution.instances[sending.move.actor].values.items()
            if name := next((name for name, each in own if each is value and not name.startswith("_")), ""):
                return name
        whole = self._value(recipe.args[0]) if recipe.symbol.startswith(".") else None
        if isinstance(whole, App) and isinstance(message := self._signature.get(whole.symbol), Function):
            return message.parameters[int(recipe.symbol[1:]) - 1]
        if value in self._narrator.names:
            return self._narrator.names.of(value)
        return value.symbol if isinstance(value, App) and value.symbol.isidentifier() else ""

    def _handle(self, name: str) -> str:
        narrator = self._narrator
        if sending := self._sends.get(name):
            label, twin = label_of(sending.step), self._other_sends.get(name, sending)
            sort = "answer" if self._is_answer(sending) else "message"
            is_named = label and label == label_of(twin.step)
            return f"{narrator.actor(sending)}'s {f'`{label}`' if is_named else sort}"
        if name not in self._frame:
            return f"its own `{name}`"
        if (theft := self._thefts.get(name)) is None:
            return f"the public `{narrator.names.of(self._frame[name])}`"
        if channel := narrator.channel_of(theft.step):
            put = (Action.PUTS, theft.move.subject)
            putting = next(each for each in self._events if (each.move.action, each.move.subject) == put)
            return f"{narrator.actor(putting)}'s `{label_of(theft.step)}` on `{channel.name}`"
        if isinstance(theft.step, Put):
            return f"a leaked entry of `{theft.step.store}`"
        return f"the leaked `{narrator.names.of(self._frame[name])}`"

    def _is_answer(self, sending: Event) -> bool:
        earlier = self._events[: self._events.index(sending)]
        return any((e.move.actor, e.move.action) == (sending.move.actor, Action.RECEIVES) for e in earlier)
