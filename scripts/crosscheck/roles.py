"""The roles of a random protocol: what each knows, the steps that it writes, and how keys reach it."""

from collections.abc import Sequence
from itertools import count
from random import Random
from typing import NamedTuple, TypeVar

from n32verify.protocol.problem import PropertyKind
from n32verify.protocol.terms import GENERATOR, POWER, TUPLE, App, Name, Term, Text, Var, rewrite, show

_Item = TypeVar("_Item")
TRANSPARENT = (TUPLE, "Box")
_SLOPPINESS = 0.08
"""How often a role leaves out a comparison that it could make."""
BYSTANDERS = ("rogue", "oracle")
"""Roles that are in no honest run."""

# What a careless service does with a key, which it calls `v1`.
_SHARED_KEY_SERVICES = (
    ("receive x", 'send seal(v1, "0", x)'),
    ("receive x", 'send hmac(v1, ("a", x))'),
    ("receive x", '(y, _) = open(v1, "0", x)', "send y"),
    ("receive x", 'y = open(v1, "1", x)', 'send seal(v1, "0", y)'),
    ("receive x", 'y = open(v1, "0", x)', 'send seal(v1, "0", (tag, y))'),
)
_PRIVATE_KEY_SERVICES = (
    ("receive x", "send sign(v1, (tag, x))"),
    ("receive x", "new n", "send stamp(v1, (x, n))"),
    ("receive x", "(_, y) = decrypt(v1, x)", "send y"),
    ("receive x", "(z, y) = decrypt(v1, x)", "send encrypt(z, y)"),
)
_EXPONENT_SERVICES = (("receive x", "send x^v1"), ("receive x", "send hash(x^v1)"))


class RandomProtocol(NamedTuple):
    id: str
    description: str
    properties: dict[str, PropertyKind]
    """By label."""
    scenario: dict[str, list[str]]
    is_passive: bool = False


class Dice(Random):
    def chance(self, probability: float) -> bool:
        return self.random() < probability

    def some(self, items: Sequence[_Item], *likely_counts: int) -> list[_Item]:
        return self.sample(items, min(len(items), self.choice(likely_counts)))


def call(symbol: str, *args: Term) -> App:
    return App(symbol, args)


def share(exponent: Term) -> App:
    return call(POWER, GENERATOR, exponent)


class Party:
    """A role in the making. It tracks which values of the honest run it knows, and writes steps from that."""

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


class Roster:
    """The roles, keys and stores of one protocol."""

    def __init__(self, dice: Dice) -> None:
        self._dice = dice
        self._serial = count(1)
        self._twins: dict[Term, Term] = {}
        self.roles: list[Party] = []
        self.stores: list[str] = []
        self.leakable: list[tuple[str, str]] = []
        """Classes of secret, each with a role that makes one."""
        self.shared_keys: list[Term] = []
        self.private_keys: list[Term] = []
        self.exponents: list[Term] = []
        self.uses_powers = dice.chance(0.25)

    def numbered(self, stem: str) -> str:
        return f"{stem}{next(self._serial)}"

    def store(self, writer: Party | None = None) -> str:
        """If it has a writer, its entries can leak."""
        name = self.numbered("store")
        self.stores.append(f"store {name} : ticket-store" if writer else f"store {name}")
        self.leakable += [("ticket-store", writer.name)] if writer else []
        return name

    def key(self, maker: Party, secret_class: str, kind: list[Term]) -> Term:
        self.leakable.append((secret_class, maker.name))
        kind.append(maker.new("x" if kind is self.exponents else "key", secret_class=secret_class))
        return kind[-1]

    def is_key(self, value: Term) -> bool:
        return value in (*self.shared_keys, *self.private_keys, *self.exponents)

    def differ(self, one: Term, other: Term) -> bool:
        """In the honest run."""
        one, other = (rewrite(value, lambda part: self._twins.get(part, part)) for value in (one, other))
        return one is not other

    def parties(self) -> list[Party]:
        """The roles that talk, with their setups."""
        parties = self._enrolled_parties() if self._dice.chance(0.3) else self._provisioned_parties()
        if self._dice.chance(0.15):
            self._add_oracle(self.roles[0])
        return parties

    def _add_oracle(self, setup: Party) -> None:
        key = self._dice.choice([value for value in setup.known if self.is_key(value)])
        oracle = self._role("oracle")
        self._start(setup, oracle, [key])
        if key in self.shared_keys:
            oracle.steps += self._dice.choice(_SHARED_KEY_SERVICES)
        else:
            oracle.steps += self._dice.choice(
                _EXPONENT_SERVICES if key in self.exponents else _PRIVATE_KEY_SERVICES
            )

    def _role(self, name: str, keyword: str = "role") -> Party:
        self.roles.append(Party(self._dice, name, keyword))
        return self.roles[-1]

    def _provisioned_parties(self) -> list[Party]:
        """One setup deals out keys to two or three roles."""
        dice, setup = self._dice, self._role("dealer", "setup")
        parties = [self._role(name) for name in ("alice", "bob", "carol")[: 2 + dice.chance(0.2)]]
        gifts: list[list[Term]] = [[] for _ in parties]
        for index in range(len(parties) if len(parties) > 2 else dice.choice((1, 1, 2))):
            owner, other = dice.sample([gifts[index], gifts[(index + 1) % len(gifts)]], 2)
            kind = dice.choice((self.shared_keys, self.shared_keys, self.private_keys))
            kind = self.exponents if self.uses_powers and dice.chance(0.3) else kind
            key = self.key(setup, "long-term", kind)
            public = share(key) if kind is self.exponents else call("pk", key)
            owner.append(key)
            other.append(key if kind is self.shared_keys else public)
            if kind is not self.shared_keys and dice.chance(0.8):
                setup.steps.append(f"send {setup.text(public)}")
        names = [setup.new("id", dice.choice(("public", "honest")))] if dice.chance(0.3) else []
        for party, gift in zip(parties, gifts, strict=True):
            self._hand_over(setup, party, gift + names)
        return parties

    def _enrolled_parties(self) -> list[Party]:
        """Each role looks up its peer, who may be the attacker's, in a directory of public keys."""
        directory = self.store()
        setups = [self._role(name, "setup") for name in ("enrol", "admit")[: 1 + self._dice.chance(0.4)]]
        parties = [self._role("alice"), self._role("bob")]
        entries = []
        for setup in setups:
            name, key = setup.new("id", "honest"), self.key(setup, "long-term", self.private_keys)
            setup.steps.append(f"put {directory}[{setup.text(name)}] = {setup.text(call('pk', key))}")
            setup.steps.append(f"send {setup.text(call('pk', key))}")
            entries.append((name, key))
        if len(setups) == 1:
            # One setup serves both roles, and the narration treats it as two.
            entries.append((Name("twin", "id"), Name("twin", "key")))
            self.private_keys.append(entries[1][1])
            self._twins = dict(zip(entries[1], entries[0], strict=True))
            setups[0].known |= {twin: setups[0].known[own] for twin, own in self._twins.items()}
        for party, setup, own, (name, key) in zip(parties, setups * 2, entries, entries[::-1], strict=False):
            self._start(setup, party, list(own))
            party.accept(f"read {directory}[{{}}] as {{}}", name, call("pk", key))
            party.peer = name
        if self._dice.chance(0.7):
            rogue = self._role("rogue", "setup")
            rogue.steps += ["receive key", "new public id", f"put {directory}[id] = key"]
        return parties

    def successor(self, party: Party) -> Party:
        """Another role goes on where this one stops, with most of what it knows."""
        successor = self._role(self.numbered(f"{party.name}_"))
        kept = [value for value in party.known if value is party.peer or self._dice.chance(0.8)]
        self._hand_over(party, successor, kept or [Text("go")])
        successor.peer = party.peer
        return successor

    def _hand_over(self, giver: Party, taker: Party, values: list[Term]) -> None:
        if self._dice.chance(0.65):
            self._start(giver, taker, values)
        else:
            self.through_store(giver, taker, call(TUPLE, *values) if len(values) > 1 else values[0])

    def _start(self, giver: Party, taker: Party, values: list[Term]) -> None:
        many = "many " if self._dice.chance(0.75) else ""
        giver.steps.append(f"start {many}{taker.name}({giver.text(*values)})")
        taker.take_parameters(values)

    def through_store(self, giver: Party, taker: Party, value: Term) -> None:
        dice, store = self._dice, self.store(giver)
        common = [each for each in giver.known if taker.can_make(each)]
        key = giver.new("id", "public") if dice.chance(0.4) else dice.choice(common or [Text("key")])
        giver.steps += [f"put {store}[{giver.text(key)}] = {giver.text(value)}"] * (1 + dice.chance(0.1))
        taker.accept(f"{dice.choice(('read', 'take'))} {store}[{{}}] as {{}}", key, value)
