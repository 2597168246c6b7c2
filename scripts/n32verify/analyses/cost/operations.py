"""The concrete operations that the libraries' primitives stand for."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum

from n32verify.errors import InputError
from n32verify.protocol.signature import Destructor, Function, Symbol

SECRET_BYTES = 32
"""A fresh name, a hash, a MAC, a derived key, an X25519 share or secret."""
TAG_BYTES = 16
POINT_BYTES = 65
SIGNATURE_BYTES = 72
"""The longest DER form. Shorter ones are padded, so that sizes do not vary."""
KEM_KEY_BYTES = 1184
KEM_CIPHERTEXT_BYTES = 1088


class Operation(StrEnum):
    DH_KEY = "X25519 key generation"
    DH_EXCHANGE = "X25519 exchange"
    CURVE_KEY = "P-256 key generation"
    SIGN = "ECDSA P-256 signature"
    VERIFY = "ECDSA P-256 verification"
    ENCRYPT = "ECIES P-256 encryption"
    DECRYPT = "ECIES P-256 decryption"
    KEM_KEY = "ML-KEM-768 key generation"
    ENCAPSULATE = "ML-KEM-768 encapsulation"
    DECAPSULATE = "ML-KEM-768 decapsulation"
    RANDOM = "random bytes"
    HASH = "SHA-256"
    HMAC = "HMAC-SHA256"
    EXTRACT = "HKDF-SHA256 extract"
    EXPAND = "HKDF-SHA256 expand"
    SEAL = "AES-256-GCM seal"
    OPEN = "AES-256-GCM open"

    @property
    def is_public_key(self) -> bool:
        return self not in _SYMMETRIC


_SYMMETRIC = frozenset(
    {
        Operation.RANDOM,
        Operation.HASH,
        Operation.HMAC,
        Operation.EXTRACT,
        Operation.EXPAND,
        Operation.SEAL,
        Operation.OPEN,
    }
)


@dataclass(frozen=True)
class Meaning:
    arity: int
    operation: Operation | None
    """None for a public key, which generating the key pair yields."""
    size: Callable[..., int] | None
    """The bytes of the result, from those of the arguments. None for a destructor."""
    key_pair: Operation | None = None
    """How the first argument becomes a private key, if it is one."""


MEANINGS = {
    "hash": Meaning(1, Operation.HASH, lambda _: SECRET_BYTES),
    "hmac": Meaning(2, Operation.HMAC, lambda *_: SECRET_BYTES),
    "hkdf_extract": Meaning(2, Operation.EXTRACT, lambda *_: SECRET_BYTES),
    "hkdf_expand_label": Meaning(3, Operation.EXPAND, lambda *_: SECRET_BYTES),
    "seal": Meaning(3, Operation.SEAL, lambda _key, _nonce, text: text + TAG_BYTES),
    "open": Meaning(3, Operation.OPEN, None),
    "pk": Meaning(1, None, lambda _: POINT_BYTES, Operation.CURVE_KEY),
    "sign": Meaning(2, Operation.SIGN, lambda *_: SIGNATURE_BYTES, Operation.CURVE_KEY),
    "verify": Meaning(3, Operation.VERIFY, None),
    "encrypt": Meaning(2, Operation.ENCRYPT, lambda _, text: POINT_BYTES + text + TAG_BYTES),
    "decrypt": Meaning(2, Operation.DECRYPT, None, Operation.CURVE_KEY),
    "kem_pk": Meaning(1, None, lambda _: KEM_KEY_BYTES, Operation.KEM_KEY),
    "encapsulate": Meaning(2, Operation.ENCAPSULATE, lambda _, text: KEM_CIPHERTEXT_BYTES + text + TAG_BYTES),
    "decapsulate": Meaning(2, Operation.DECAPSULATE, None, Operation.KEM_KEY),
}


def meaning_of(symbol: Symbol) -> Meaning:
    """A primitive is known by its name, its kind and its number of arguments."""
    meaning = MEANINGS.get(symbol.name)
    if meaning and meaning.size and isinstance(symbol, Function) and len(symbol.parameters) == meaning.arity:
        return meaning
    if (
        meaning
        and not meaning.size
        and isinstance(symbol, Destructor)
        and len(symbol.arguments) == meaning.arity
    ):
        return meaning
    raise InputError(
        f"`{symbol.name}` has no concrete meaning, so a run that uses it cannot be costed",
        symbol.location,
        hint="`define` it over the libraries' primitives: " + ", ".join(MEANINGS),
    )
