"""Terms as bytes: a two-byte code for a constant or message, and a two-byte length before each part."""

from collections.abc import Sequence

from n32verify.analyses.cost.operations import SECRET_BYTES, meaning_of
from n32verify.protocol.signature import Signature
from n32verify.protocol.terms import GENERATOR, POWER, TRUE, TUPLE, App, Name, Term, Text, subterms

FIELD_BYTES = 2
TRUE_BYTES = b"\x01"
_CONSTANTS = {
    TUPLE: b"",
    GENERATOR.symbol: b"\x09".ljust(SECRET_BYTES, b"\x00"),  # RFC 7748, 4.1
    TRUE.symbol: TRUE_BYTES,
    "zeros": bytes(SECRET_BYTES),  # RFC 8446, 7.1
    "none": b"",
}


def code(signature: Signature, symbol: str) -> bytes:
    """The bytes of a constant, or those that start a tuple or message."""
    if symbol in _CONSTANTS:
        return _CONSTANTS[symbol]
    return [function.name for function in signature.functions].index(symbol).to_bytes(FIELD_BYTES)


def join(header: bytes, parts: Sequence[bytes]) -> bytes:
    if any(len(part) >= 256**FIELD_BYTES for part in parts):
        raise ValueError("a part of a tuple or message is longer than 65,535 bytes")
    return header + b"".join(len(part).to_bytes(FIELD_BYTES) + part for part in parts)


def split(header: bytes, count: int, data: bytes) -> tuple[bytes, ...]:
    parts, at = [], len(header)
    for _ in range(count):
        start = at + FIELD_BYTES
        at = start + int.from_bytes(data[at:start])
        parts.append(data[start:at])
    if at != len(data) or not data.startswith(header):
        raise ValueError("the bytes do not have the pattern's shape")
    return tuple(parts)


def size_of(signature: Signature, value: Term) -> int:
    """The length of a ground term's bytes, without computing them."""
    sizes: dict[Term, int] = {}
    for term in subterms(value):
        if isinstance(term, Text):
            sizes[term] = len(term.value.encode())
        elif isinstance(term, Name):
            sizes[term] = SECRET_BYTES
        else:
            assert isinstance(term, App)
            sizes[term] = _size_of_call(signature, term.symbol, [sizes[part] for part in term.args])
    return sizes[value]


def _size_of_call(signature: Signature, name: str, parts: list[int]) -> int:
    symbol = signature.get(name)
    if name == POWER or (symbol is None and name not in _CONSTANTS):  # or a product of exponents
        return SECRET_BYTES
    if not parts or signature.is_transparent(name):
        return len(code(signature, name)) + sum(FIELD_BYTES + part for part in parts)
    assert symbol
    size = meaning_of(symbol).size
    assert size
    return size(*parts)
