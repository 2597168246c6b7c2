"""What a description's functions stand for on real bytes: an operation, its arguments, and its size."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import field, replace
from functools import cache
from typing import NamedTuple

from n32verify.analyses.cost.encoding import CONSTANTS, SECRET_BYTES, code, joined_size
from n32verify.analyses.cost.operations import (
    DEFAULT_SCHEME,
    KEM_CIPHERTEXT_BYTES,
    KEM_KEY_BYTES,
    POINT_BYTES,
    SCHEMES,
    TAG_BYTES,
    Operation,
)
from n32verify.errors import InputError
from n32verify.protocol.frozen import frozen
from n32verify.protocol.signature import Destructor, Signature, Symbol
from n32verify.protocol.terms import POWER, XOR, App, Name, Term, Text, subterms


class Argument(NamedTuple):
    """One argument of an operation, made of these arguments of the function."""

    positions: tuple[int, ...]
    header: bytes = b""

    @property
    def is_plain(self) -> bool:
        """If not, they are joined under the header."""
        return len(self.positions) == 1 and not self.header


@frozen
class Meaning:
    arguments: tuple[Argument, ...]
    operation: Operation | None
    """None for a public key, which generating the key pair yields, and for a function with only a size."""
    size: Callable[..., int] | None
    """The bytes of the result, from those of the arguments. None for a destructor."""
    key_pair: Operation | None = None
    """How the first argument becomes a private key, if it is one."""
    resized: int = 0
    """The result is hashed to this length."""


class StandIn(NamedTuple):
    """What a settings file says of a function that is no primitive."""

    primitive: str = ""
    size: int = 0
    arguments: tuple[int, ...] = ()
    """In the primitive's order, counted from 1."""


@cache
def primitives_under(scheme_name: str) -> dict[str, Meaning]:
    scheme = SCHEMES[scheme_name]
    one, two, three = (tuple(Argument((each,)) for each in range(arity)) for arity in (1, 2, 3))
    return {
        "hash": Meaning(one, Operation.HASH, lambda _: SECRET_BYTES),
        "hmac": Meaning(two, Operation.HMAC, lambda *_: SECRET_BYTES),
        "hkdf_extract": Meaning(two, Operation.EXTRACT, lambda *_: SECRET_BYTES),
        "hkdf_expand_label": Meaning(three, Operation.EXPAND, lambda *_: SECRET_BYTES),
        "seal": Meaning(three, Operation.SEAL, lambda _key, _nonce, text: text + TAG_BYTES),
        "open": Meaning(three, Operation.OPEN, None),
        "pk": Meaning(one, None, lambda _: scheme.key_bytes, scheme.key),
        "sign": Meaning(two, scheme.sign, lambda *_: scheme.signature_bytes, scheme.key),
        "verify": Meaning(three, scheme.verify, None),
        "encrypt": Meaning(two, Operation.ENCRYPT, lambda _, text: POINT_BYTES + text + TAG_BYTES),
        "decrypt": Meaning(two, Operation.DECRYPT, None, Operation.CURVE_KEY),
        "kem_pk": Meaning(one, None, lambda _: KEM_KEY_BYTES, Operation.KEM_KEY),
        "encapsulate": Meaning(
            two, Operation.ENCAPSULATE, lambda _, text: KEM_CIPHERTEXT_BYTES + text + TAG_BYTES
        ),
        "decapsulate": Meaning(two, Operation.DECAPSULATE, None, Operation.KEM_KEY),
    }


PRIMITIVES = primitives_under(DEFAULT_SCHEME)


@frozen
class Meanings:
    signature: Signature
    stand_ins: Mapping[str, StandIn] = field(default_factory=dict)
    scheme: str = DEFAULT_SCHEME
    encryption_keys: frozenset[Term] = frozenset()
    """Private and public. They stay on P-256, since a scheme for signatures cannot decrypt."""

    def under(self, scheme: str, values: Iterable[Term]) -> "Meanings":
        """With another signature scheme, for a run that has these values."""
        keys: set[Term] = set()
        for call in (each for each in subterms(*values) if isinstance(each, App) and each.args):
            stand_in = self.stand_ins.get(call.symbol) or StandIn(call.symbol)
            if stand_in.primitive == "encrypt" and isinstance(key := self.key_of(call), App):
                keys |= {key, *key.args}
        return replace(self, scheme=scheme, encryption_keys=frozenset(keys))

    def key_of(self, call: App) -> Term:
        return call.args[self._meaning(call.symbol, DEFAULT_SCHEME).arguments[0].positions[0]]

    def of(self, call: App, ground: Callable[[Term], Term] = lambda term: term) -> Meaning:
        is_on_curve = self.encryption_keys and ground(self.key_of(call)) in self.encryption_keys
        return self._meaning(call.symbol, DEFAULT_SCHEME if is_on_curve else self.scheme)

    def _meaning(self, name: str, scheme: str) -> Meaning:
        """A primitive is known by its name, its kind and its number of arguments."""
        symbol, primitives = self.signature.get(name), primitives_under(scheme)
        assert symbol
        if stand_in := self.stand_ins.get(name):
            return _standing_in(symbol, stand_in, primitives)
        meaning = primitives.get(name)
        if meaning and _is_of_kind(symbol, meaning) and symbol.arity == len(meaning.arguments):
            return meaning
        example = 'primitive = "open"' if isinstance(symbol, Destructor) else 'primitive = "hmac", bytes = 16'
        raise InputError(
            f"`{name}` has no concrete meaning, so a run that uses it cannot be costed",
            symbol.location,
            hint=f"give it one under [function] in lemmas/papers/cost.toml: `{name} = {{ {example} }}`",
        )

    def size_of(self, value: Term) -> int:
        """The length of a ground term's bytes, without computing them."""
        sizes: dict[Term, int] = {}
        for term in subterms(value):
            if isinstance(term, Text):
                sizes[term] = len(term.value.encode())
            elif isinstance(term, Name):
                sizes[term] = SECRET_BYTES
            else:
                assert isinstance(term, App)
                sizes[term] = self._size_of_call(term, [sizes[part] for part in term.args])
        return sizes[value]

    def _size_of_call(self, call: App, parts: list[int]) -> int:
        name = call.symbol
        if name == XOR:
            return max(parts)
        if name == POWER or (self.signature.get(name) is None and name not in CONSTANTS):
            return SECRET_BYTES  # or a product of exponents
        if not parts or self.signature.is_transparent(name):
            return joined_size(code(self.signature, name), parts)
        meaning = self.of(call)
        assert meaning.size
        sizes = ((each, [parts[position] for position in each.positions]) for each in meaning.arguments)
        return meaning.size(
            *(own[0] if each.is_plain else joined_size(each.header, own) for each, own in sizes)
        )


def _is_of_kind(symbol: Symbol, meaning: Meaning) -> bool:
    return isinstance(symbol, Destructor) == (meaning.size is None)


def _standing_in(symbol: Symbol, stand_in: StandIn, primitives: Mapping[str, Meaning]) -> Meaning:
    """The key comes first and the text last. What lies between, or is left over, is joined."""

    def unfit(why: str) -> InputError:
        message = f"`{symbol.name}` does not fit its entry under [function] in lemmas/papers/cost.toml: {why}"
        return InputError(message, symbol.location)

    positions = tuple(each - 1 for each in stand_in.arguments) or tuple(range(symbol.arity))
    if max(positions) >= symbol.arity:
        raise unfit(f"it has no argument {max(positions) + 1}")
    meaning = primitives.get(stand_in.primitive) or Meaning((Argument(()),), None, lambda _: stand_in.size)
    if not _is_of_kind(symbol, meaning):
        raise unfit(f"only one of it and `{stand_in.primitive or 'a size'}` is a destructor")
    shapes = (
        [positions],
        [positions[:1], positions[1:]],
        [positions[:1], positions[1:-1], positions[1:][-1:]],
    )
    *first, last = shapes[len(meaning.arguments) - 1]
    is_one_way = meaning.operation.is_one_way if meaning.operation else not meaning.key_pair
    if not (last or is_one_way):
        raise unfit(f"`{stand_in.primitive}` needs a key and a text")
    # Its name keeps two functions apart that stand for one hash.
    arguments = (*map(Argument, first), Argument(last, symbol.name.encode() if is_one_way else b""))
    size = (lambda *_: stand_in.size) if stand_in.size else meaning.size
    return replace(meaning, arguments=arguments, size=size, resized=stand_in.size)
