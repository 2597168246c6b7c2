"""A role in the making. It tracks which values of the honest run it knows, and writes its steps from that."""

from crosscheck.dice import Dice
from n32verify.protocol.terms import GENERATOR, POWER, TUPLE, App, Name, Term, Var, show

TRANSPARENT = (TUPLE, "Box")
_SLOPPINESS = 0.08
"""How often a role leaves out a comparison that it could make."""


def call(symbol: str, *args: Term) -> App:
    return App(symbol, args)


def share(exponent: Term) -> App:
    return call(POWER, GENERATOR, exponent)


class Party:
    def __init__(self, dice: Dice, name: str, keyword: str = "role") -> None:
        self.name = name
        self.known: dict[Term, Term] = {}
        """The variable that holds each value."""
        self.steps: list[str] = []
        self.peer: Term | None = None
        self._dice = dice
        self._keyword = keyword
        self._parameters: list[Term] = []
        self._serial = 0

    def lines(self) -> list[str]:
        parameters = f" ({', '.join(map(show, self._parameters))})" if self._parameters else ""
        return [f"{self._keyword} {self.name}{parameters}:", *(f"  {step}" for step in self.steps)]

    def new(self, stem: str, quality: str = "", secret_class: str = "") -> Term:
        variable = self._fresh(stem)
        words = ("new", quality, variable.name, secret_class and f": {secret_class}")
        self.steps.append(" ".join(filter(None, words)))
        value = Name(self.name, variable.name)
        self.known[value] = variable
        return value

    def take_parameters(self, values: list[Term]) -> None:
        self._parameters = [self._bind(value) for value in values]

    def expression(self, value: Term) -> Term | None:
        """How the role computes a value, if it can."""
        if value in self.known:
            return self.known[value]
        if not isinstance(value, App):
            return None if isinstance(value, Name) else value
        ways = [value.args]
        if value.symbol == POWER and isinstance(base := value.args[0], App) and base.symbol == POWER:
            ways.append((share(value.args[1]), base.args[1]))
        for way in ways:
            parts = [part for part in map(self.expression, way) if part is not None]
            if len(parts) == len(way):
                return call(value.symbol, *parts)
        return None

    def can_make(self, value: Term) -> bool:
        return self.expression(value) is not None

    def text(self, *values: Term) -> str:
        expressions = [self.expression(value) for value in values]
        return ", ".join(show(each) for each in expressions if each is not None)

    def accept(self, layout: str, *values: Term) -> None:
        """Writes a step with a pattern for each value, then opens and checks what it can."""
        unopened: list[tuple[App, Term]] = []
        self.steps.append(layout.format(*[self._pattern(value, unopened) for value in values]))
        for value, variable in unopened:
            self._examine(value, variable)

    def _pattern(self, value: Term, unopened: list[tuple[App, Term]]) -> str:
        if isinstance(value, App) and value.symbol in TRANSPARENT:
            parts = ", ".join([self._pattern(part, unopened) for part in value.args])
            shape = f"({parts})" if value.symbol == TUPLE else f"{value.symbol}({parts})"
            return f"{shape} as {self._bind(value)}" if self._dice.chance(0.1) else shape
        opaque = isinstance(value, App) and bool(value.args)
        if self._dice.chance(_SLOPPINESS) and self.can_make(value):
            return "_"
        if self.can_make(value) and (not opaque or self._dice.chance(0.3)):
            return self.text(value)
        variable = self._fresh("v")
        if isinstance(value, App) and opaque:
            unopened.append((value, variable))
        else:
            self.known[value] = variable
        return variable.name

    def _examine(self, value: App, variable: Term) -> None:
        opening = self._opening(value, variable)
        if opening and (not self.can_make(value) or self._dice.chance(0.7)):
            self._open(*opening)
        elif value.symbol == "sign" and self.can_make(call(TUPLE, call("pk", value.args[0]), value.args[1])):
            key_and_data = self.text(call("pk", value.args[0]), value.args[1])
            self.check(f"verify({key_and_data}, {variable})")
        elif self.can_make(value):
            self.check(f"{variable} == {self.text(value)}")
        self.known.setdefault(value, variable)

    def _opening(self, value: App, variable: Term) -> tuple[str, Term] | None:
        *others, content = value.args
        destructor = {"seal": "open", "encrypt": "decrypt", "stamp": "recover"}.get(value.symbol)
        if value.symbol == "stamp":
            others = [call("pk", others[0])]
        elif value.symbol == "encrypt" and isinstance(others[0], App):
            others = list(others[0].args)
        if destructor is None or not all(map(self.can_make, others)):
            return None
        return f"{destructor}({self.text(*others)}, {variable})", content

    def _open(self, opened: str, content: Term) -> None:
        if isinstance(content, App) and content.symbol in TRANSPARENT:
            self.accept(f"{{}} = {opened}", content)
        elif self.can_make(content):
            self.check(f"{opened} == {self.text(content)}")
        else:
            variable = self._fresh("v")
            self.steps.append(f"{variable} = {opened}")
            if isinstance(content, App):
                self._examine(content, variable)
            self.known.setdefault(content, variable)

    def check(self, test: str) -> None:
        self.steps.append(f"check {self._fresh('c')}: {test}")

    def _bind(self, value: Term) -> Var:
        variable = self._fresh("v")
        self.known.setdefault(value, variable)
        return variable

    def _fresh(self, stem: str) -> Var:
        self._serial += 1
        return Var(f"{stem}{self._serial}")
