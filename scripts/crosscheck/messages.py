"""Random messages that a sender can build."""

from crosscheck.cast import Cast
from crosscheck.dice import Dice
from crosscheck.party import TRANSPARENT, Party, call, share
from n32verify.protocol.terms import POWER, TUPLE, App, Term, Text

SYMBOLS = """\
use crypto
constant tag
message Box(first, second)
function stamp(key, data)
destructor recover(pk(key), stamp(key, data)) = data
define derive(key, data) = hmac(key, hash(data))
weakness factor(pk(key)) = key
weakness invert(hash(data)) = data
weakness crack(seal(key, nonce, data)) = data"""
WEAKNESSES = {"factor": "pk", "invert": "hash", "crack": "seal"}
"""Each with the function that it undoes."""
TAG = App("tag")


def in_clear(message: Term) -> list[Term]:
    if not isinstance(message, App) or message.symbol not in TRANSPARENT:
        return [message]
    return [value for part in message.args for value in in_clear(part)]


class Composer:
    def __init__(self, dice: Dice, cast: Cast) -> None:
        self._dice = dice
        self._cast = cast

    def message(self, sender: Party, receiver: Party, items: list[Term]) -> Term:
        dice = self._dice
        tags = dice.some([Text("a"), Text("b"), TAG], 0, 0, 1)
        message = self._group([*tags, *dice.sample(items, len(items))])
        for _ in range(dice.choice((0, *[1] * 8, 2, 2, 2))):
            message = dice.choice(self._wrappings(sender, receiver, message) or [message])
        shares = [share(x) for x in self._cast.exponents if share(x) in items]
        return self._group([*shares, message]) if shares and dice.chance(0.6) else message

    def symmetric_keys(self, party: Party) -> list[Term]:
        exponents = self._cast.exponents
        agreed = [call(POWER, share(x), y) for index, x in enumerate(exponents) for y in exponents[:index]]
        keys = [key for key in (*self._cast.shared_keys, *agreed, *agreed) if party.can_make(key)]
        if len(keys) > 1 and self._dice.chance(0.3):
            return [call("derive", keys[0], keys[-1])]
        return [call("hash", key) if self._dice.chance(0.15) else key for key in keys]

    def _group(self, items: list[Term]) -> Term:
        if len(items) > 2 and self._dice.chance(0.3):
            items = [items[0], self._group(items[1:])]
        if len(items) == 2 and self._dice.chance(0.25):
            return call("Box", *items)
        return call(TUPLE, *items) if len(items) > 1 else items[0]

    def _wrappings(self, sender: Party, receiver: Party, body: Term) -> list[Term]:
        """Mostly those that the receiver can undo or check. The others it may pass on."""
        dice = self._dice
        if dice.chance(0.04):
            return [call(TUPLE, body, call("hash", body))]
        found: list[tuple[Term, Term]] = []
        for key in self.symmetric_keys(sender):
            found += [(call("seal", key, Text(dice.choice("001")), body), key)] * 2
            found.append((call(TUPLE, body, call(dice.choice(("hmac", "derive")), key, body)), key))
        for key in self._cast.private_keys:
            public = call("pk", key)
            found += [(call("encrypt", public, body), key)] * 2
            found.append((call(TUPLE, body, call("sign", key, body)), public))
            found.append((call("stamp", key, body), public))
        careless = dice.chance(0.12)
        return [term for term, key in found if sender.can_make(term) and (careless or receiver.can_make(key))]
