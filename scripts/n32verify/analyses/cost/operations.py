"""The cryptographic operations that are counted and timed, and the signature schemes to choose from."""

from collections.abc import Callable
from enum import StrEnum
from typing import Any, NamedTuple

TAG_BYTES = 16
POINT_BYTES = 65
KEM_KEY_BYTES = 1184
KEM_CIPHERTEXT_BYTES = 1088


class Operation(StrEnum):
    DH_KEY = "X25519 key generation"
    DH_EXCHANGE = "X25519 exchange"
    CURVE_KEY = "P-256 key generation"
    SIGN = "ECDSA P-256 signature"
    VERIFY = "ECDSA P-256 verification"
    RSA_KEY = "RSA-2048 key generation"
    RSA_SIGN = "RSA-2048 PSS signature"
    RSA_VERIFY = "RSA-2048 PSS verification"
    ML_DSA_KEY = "ML-DSA-44 key generation"
    ML_DSA_SIGN = "ML-DSA-44 signature"
    ML_DSA_VERIFY = "ML-DSA-44 verification"
    SLH_DSA_KEY = "SLH-DSA-SHA2-128f key generation"
    SLH_DSA_SIGN = "SLH-DSA-SHA2-128f signature"
    SLH_DSA_VERIFY = "SLH-DSA-SHA2-128f verification"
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
    def is_one_way(self) -> bool:
        return self in (Operation.HASH, Operation.HMAC, Operation.EXTRACT, Operation.EXPAND)

    @property
    def is_public_key(self) -> bool:
        return not self.is_one_way and self not in (Operation.RANDOM, Operation.SEAL, Operation.OPEN)

    @property
    def is_slow(self) -> bool:
        """It takes milliseconds, not microseconds."""
        return self is Operation.RSA_KEY or self in SCHEMES["slh-dsa"].operations


Primitives = dict[Operation, Callable[..., Any]]


class Scheme(NamedTuple):
    key: Operation
    sign: Operation
    verify: Operation
    key_bytes: int
    signature_bytes: int

    @property
    def operations(self) -> tuple[Operation, ...]:
        return self.key, self.sign, self.verify


DEFAULT_SCHEME = "ecdsa"
SCHEMES = {
    # The longest DER form. Shorter signatures are padded, so that sizes do not vary.
    DEFAULT_SCHEME: Scheme(Operation.CURVE_KEY, Operation.SIGN, Operation.VERIFY, POINT_BYTES, 72),
    "rsa": Scheme(Operation.RSA_KEY, Operation.RSA_SIGN, Operation.RSA_VERIFY, 256, 256),
    "ml-dsa-44": Scheme(Operation.ML_DSA_KEY, Operation.ML_DSA_SIGN, Operation.ML_DSA_VERIFY, 1312, 2420),
    "slh-dsa": Scheme(Operation.SLH_DSA_KEY, Operation.SLH_DSA_SIGN, Operation.SLH_DSA_VERIFY, 32, 17088),
}
