"""Constants, tuples and messages as bytes.

A constant or a message has a two-byte code, and each part of a tuple or message a two-byte length before it.
No code is a length, so bytes can be taken apart without knowing their shape.
"""

from collections.abc import Iterable, Sequence

from n32verify.protocol.signature import Signature
from n32verify.protocol.terms import GENERATOR, TRUE, TUPLE

SECRET_BYTES = 32
"""A fresh name, a hash, a MAC, a derived key, an X25519 share or secret."""
TRUE_BYTES = b"\x01"
CONSTANTS = {
    TUPLE: b"",
    GENERATOR.symbol: b"\x09".ljust(SECRET_BYTES, b"\x00"),  # RFC 7748, 4.1
    TRUE.symbol: TRUE_BYTES,
    "zeros": bytes(SECRET_BYTES),  # RFC 8446, 7.1
    "none": b"",
}
_FIELD_BYTES = 2
_LONG = 0x8000
"""In place of a length: the length follows in four bytes. The codes lie above it."""
_LONG_BYTES = 4
_MISSHAPEN = "the bytes do not have the pattern's shape"


def code(signature: Signature, symbol: str) -> bytes:
    """The bytes of a constant, or those that start a tuple or message."""
    if symbol in CONSTANTS:
        return CONSTANTS[symbol]
    return (_LONG + 1 + [function.name for function in signature.functions].index(symbol)).to_bytes(
        _FIELD_BYTES
    )


def _length(size: int) -> bytes:
    if size < _LONG:
        return size.to_bytes(_FIELD_BYTES)
    return _LONG.to_bytes(_FIELD_BYTES) + size.to_bytes(_LONG_BYTES)


def join(header: bytes, parts: Sequence[bytes]) -> bytes:
    return header + b"".join([_length(len(part)) + part for part in parts])


def joined_size(header: bytes, sizes: Iterable[int]) -> int:
    return len(header) + sum(len(_length(size)) + size for size in sizes)


def split(header: bytes, count: int, data: bytes) -> list[bytes]:
    parts = _parts(data, len(header))
    if len(parts) != count or not data.startswith(header):
        raise ValueError(_MISSHAPEN)
    return parts


def parts_of(data: bytes) -> list[bytes]:
    """Of any tuple or message. Other bytes have none."""
    return _parts(data, _FIELD_BYTES if int.from_bytes(data[:_FIELD_BYTES]) > _LONG else 0)


def _parts(data: bytes, at: int) -> list[bytes]:
    parts = []
    while at < len(data):
        size, start = int.from_bytes(data[at : at + _FIELD_BYTES]), at + _FIELD_BYTES
        if size > _LONG:
            return []
        if size == _LONG:
            size, start = int.from_bytes(data[start : start + _LONG_BYTES]), start + _LONG_BYTES
        at = start + size
        parts.append(data[start:at])
    return parts if at == len(data) else []
