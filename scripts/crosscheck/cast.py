"""The roles, keys and stores of a random protocol, and how keys reach the roles."""

from itertools import count

from crosscheck.dice import Dice
from crosscheck.party import Party, call, share
from n32verify.protocol.terms import TUPLE, Name, Term, Text, rewrite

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


class Cast:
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
