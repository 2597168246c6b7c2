"""The operations, by the `cryptography` package, and SLH-DSA by `pqcrypto`. A failure is a ValueError.

The language is untyped, so a key or nonce that has not the algorithm's length is first hashed to it.
"""

import os
from collections.abc import Callable
from functools import cache, partial
from importlib import import_module
from typing import Any, NamedTuple

from cryptography.exceptions import InvalidSignature, InvalidTag
from cryptography.hazmat.primitives import hashes, hmac
from cryptography.hazmat.primitives.asymmetric import ec, padding, rsa, x25519
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.kdf.hkdf import HKDFExpand
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

from n32verify.analyses.cost.encoding import SECRET_BYTES, TRUE_BYTES
from n32verify.analyses.cost.operations import (
    DEFAULT_SCHEME,
    KEM_CIPHERTEXT_BYTES,
    POINT_BYTES,
    SCHEMES,
    Operation,
    Primitives,
)
from n32verify.errors import InputError

_SHA256 = hashes.SHA256()
_CURVE = ec.SECP256R1()
_CURVE_ORDER = 0xFFFFFFFF00000000FFFFFFFFFFFFFFFFBCE6FAADA7179E84F3B9CAC2FC632551
_ECDSA = ec.ECDSA(_SHA256)
_PSS = padding.PSS(padding.MGF1(_SHA256), padding.PSS.DIGEST_LENGTH)  # RFC 8446, 4.2.3
_RSA_EXPONENT = 65537
_ML_KEM = "cryptography.hazmat.primitives.asymmetric.mlkem"
_ML_DSA = "cryptography.hazmat.primitives.asymmetric.mldsa"
_SLH_DSA = "pqcrypto.sign.slh_dsa_sha2_128f"
_NONCE_BYTES = 12
_LONGEST_LABEL = 255 - len(b"tls13 ")


class KeyPair(NamedTuple):
    private: Any
    public: bytes


def primitives(write_key_bytes: int = SECRET_BYTES) -> Primitives:
    """`write_key_bytes` is the cipher suite's key length, which the label `key` asks for (RFC 8446, 7.3)."""
    return {
        Operation.DH_KEY: _dh_key,
        Operation.DH_EXCHANGE: _dh_exchange,
        Operation.CURVE_KEY: _curve_key,
        Operation.SIGN: _sign,
        Operation.VERIFY: _verify,
        Operation.RSA_KEY: _rsa_key,
        Operation.RSA_SIGN: lambda key, data: key.private.sign(data, _PSS, _SHA256),
        Operation.RSA_VERIFY: _rsa_verify,
        Operation.ML_DSA_KEY: _ml_dsa_key,
        Operation.ML_DSA_SIGN: lambda key, data: key.private.sign(data),
        Operation.ML_DSA_VERIFY: _ml_dsa_verify,
        Operation.SLH_DSA_KEY: _slh_dsa_key,
        Operation.SLH_DSA_SIGN: lambda key, data: _module(_SLH_DSA).sign(key.private, data),
        Operation.SLH_DSA_VERIFY: _slh_dsa_verify,
        Operation.ENCRYPT: _encrypt,
        Operation.DECRYPT: _decrypt,
        Operation.KEM_KEY: _kem_key,
        Operation.ENCAPSULATE: _encapsulate,
        Operation.DECAPSULATE: _decapsulate,
        Operation.RANDOM: partial(os.urandom, SECRET_BYTES),
        Operation.HASH: _hash,
        Operation.HMAC: _hmac,
        Operation.EXTRACT: _hmac,  # RFC 5869, 2.2
        Operation.EXPAND: partial(_expand_label, write_key_bytes),
        Operation.SEAL: _seal,
        Operation.OPEN: _open,
    }


def _hash(data: bytes) -> bytes:
    digest = hashes.Hash(_SHA256)
    digest.update(data)
    return digest.finalize()


def _hmac(key: bytes, data: bytes) -> bytes:
    mac = hmac.HMAC(key, _SHA256)
    mac.update(data)
    return mac.finalize()


def _key(data: bytes) -> bytes:
    return data if len(data) == SECRET_BYTES else _hash(data)


def _short(data: bytes) -> bytes:
    return data if len(data) <= _LONGEST_LABEL else _hash(data)


def _expand_label(write_key_bytes: int, base: bytes, label: bytes, context: bytes) -> bytes:
    length = write_key_bytes if label == b"key" else SECRET_BYTES
    label, context = b"tls13 " + _short(label), _short(context)
    info = b"%b%c%b%c%b" % (length.to_bytes(2), len(label), label, len(context), context)
    return HKDFExpand(_SHA256, length, info).derive(base)


def _nonce(data: bytes) -> bytes:
    return data.rjust(_NONCE_BYTES, b"\x00") if len(data) <= _NONCE_BYTES else _hash(data)[:_NONCE_BYTES]


def _seal(key: bytes, nonce: bytes, plaintext: bytes) -> bytes:
    return AESGCM(_key(key)).encrypt(_nonce(nonce), plaintext, None)


def _open(key: bytes, nonce: bytes, ciphertext: bytes) -> bytes:
    try:
        return AESGCM(_key(key)).decrypt(_nonce(nonce), ciphertext, None)
    except InvalidTag:
        raise ValueError("the ciphertext does not open") from None


def _dh_key(secret: bytes) -> KeyPair:
    private = x25519.X25519PrivateKey.from_private_bytes(_key(secret))
    return KeyPair(private, private.public_key().public_bytes_raw())


def _dh_exchange(key: KeyPair, share: bytes) -> Any:
    return key.private.exchange(x25519.X25519PublicKey.from_public_bytes(_key(share)))


def _curve_key(secret: bytes) -> KeyPair:
    private = ec.derive_private_key(int.from_bytes(_key(secret)) % (_CURVE_ORDER - 1) + 1, _CURVE)
    return KeyPair(private, private.public_key().public_bytes(Encoding.X962, PublicFormat.UncompressedPoint))


def _point(data: bytes) -> ec.EllipticCurvePublicKey:
    try:
        return ec.EllipticCurvePublicKey.from_encoded_point(_CURVE, data)
    except ValueError:
        raise ValueError("the bytes are no point of P-256") from None


def _sign(key: KeyPair, data: bytes) -> Any:
    return key.private.sign(data, _ECDSA).ljust(SCHEMES[DEFAULT_SCHEME].signature_bytes, b"\x00")


def _verify(public_key: bytes, data: bytes, signature: bytes) -> bytes:
    der_length = 2 + int.from_bytes(signature[1:2])
    return _verified(InvalidSignature, _point(public_key).verify, signature[:der_length], data, _ECDSA)


def _verified(failure: type[Exception], verify: Callable[..., None], *arguments: object) -> bytes:
    try:
        verify(*arguments)
    except failure:
        raise ValueError("the signature does not verify") from None
    return TRUE_BYTES


def _rsa_key(_secret: bytes) -> KeyPair:
    """The library takes no seed. A run generates each pair only once, so it needs none."""
    size = SCHEMES["rsa"].key_bytes
    private = rsa.generate_private_key(_RSA_EXPONENT, 8 * size)
    return KeyPair(private, private.public_key().public_numbers().n.to_bytes(size))


def _rsa_verify(public_key: bytes, data: bytes, signature: bytes) -> bytes:
    key = rsa.RSAPublicNumbers(_RSA_EXPONENT, int.from_bytes(public_key)).public_key()
    return _verified(InvalidSignature, key.verify, signature, data, _PSS, _SHA256)


def _ml_dsa_key(secret: bytes) -> KeyPair:
    private = _module(_ML_DSA).MLDSA44PrivateKey.from_seed_bytes(_key(secret))
    return KeyPair(private, private.public_key().public_bytes_raw())


def _ml_dsa_verify(public_key: bytes, data: bytes, signature: bytes) -> bytes:
    key = _module(_ML_DSA).MLDSA44PublicKey.from_public_bytes(public_key)
    return _verified(InvalidSignature, key.verify, signature, data)


def _slh_dsa_key(_secret: bytes) -> KeyPair:
    public, private = _module(_SLH_DSA).keygen()
    return KeyPair(private, public)


def _slh_dsa_verify(public_key: bytes, data: bytes, signature: bytes) -> bytes:
    failure = _module("pqcrypto").InvalidSignatureError
    return _verified(failure, _module(_SLH_DSA).verify, public_key, data, signature)


def _encrypt(public_key: bytes, plaintext: bytes) -> bytes:
    ephemeral = _curve_key(os.urandom(SECRET_BYTES))
    shared = ephemeral.private.exchange(ec.ECDH(), _point(public_key))
    return ephemeral.public + _seal(_hmac(ephemeral.public, shared), b"", plaintext)


def _decrypt(key: KeyPair, ciphertext: bytes) -> bytes:
    share, sealed = ciphertext[:POINT_BYTES], ciphertext[POINT_BYTES:]
    return _open(_hmac(share, key.private.exchange(ec.ECDH(), _point(share))), b"", sealed)


@cache
def _module(name: str) -> Any:
    """The post-quantum algorithms are loaded only by a run that uses them."""
    try:
        return import_module(name)
    except ImportError:
        hint = f"pip install --upgrade {name.partition('.')[0]}"
        raise InputError(f"this run needs `{name}`, which is not installed", hint=hint) from None


def _kem_key(secret: bytes) -> KeyPair:
    private = _module(_ML_KEM).MLKEM768PrivateKey.from_seed_bytes(_hmac(secret, b"d") + _hmac(secret, b"z"))
    return KeyPair(private, private.public_key().public_bytes_raw())


def _encapsulate(public_key: bytes, shared: bytes) -> Any:
    """The description chooses the shared secret, so ML-KEM's own secret wraps it."""
    wrapping, ciphertext = _module(_ML_KEM).MLKEM768PublicKey.from_public_bytes(public_key).encapsulate()
    return ciphertext + _seal(wrapping, b"", shared)


def _decapsulate(key: KeyPair, ciphertext: bytes) -> bytes:
    wrapping = key.private.decapsulate(ciphertext[:KEM_CIPHERTEXT_BYTES])
    return _open(wrapping, b"", ciphertext[KEM_CIPHERTEXT_BYTES:])
