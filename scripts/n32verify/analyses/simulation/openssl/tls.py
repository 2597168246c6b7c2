"""The TLS settings that both experiments share, and the check of what was negotiated."""

import ssl
from pathlib import Path

from n32verify.analyses.simulation.openssl.programs import NotMeasured

REQUEST = "POST /n32f-forward ".ljust(255, "x").encode() + b"\n"
GROUP = "prime256v1"
"""Fixed, because OpenSSL's default changes: since 3.5 it is a post-quantum hybrid."""

_VERSIONS = {"1.2": ssl.TLSVersion.TLSv1_2, "1.3": ssl.TLSVersion.TLSv1_3}
# DER: the curve P-256, and the head of an RSA key with a 2048-bit modulus.
_KEY_MARKS = {
    "ECDSA": bytes.fromhex("06082a8648ce3d030107"),
    "RSA": bytes.fromhex("06092a864886f70d01010105000382010f"),
}


def cipher_suite(version: str, key: str) -> str:
    return f"ECDHE-{key}-AES256-GCM-SHA384" if version == "1.2" else "TLS_AES_256_GCM_SHA384"


def context_of(role: str, version: str, key: str, folder: Path) -> ssl.SSLContext:
    """It demands the peer's certificate, and has no tickets."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER if role == "server" else ssl.PROTOCOL_TLS_CLIENT)
    context.minimum_version = context.maximum_version = _VERSIONS[version]
    # Python cannot choose among TLS 1.3's suites, but ours is OpenSSL's first.
    context.set_ciphers(cipher_suite("1.2", key))
    context.set_ecdh_curve(GROUP)
    context.load_cert_chain(folder / f"{key}-{role}.pem", folder / f"{key}-{role}.key")
    context.load_verify_locations(folder / f"{key}-ca.pem")
    context.verify_mode = ssl.CERT_REQUIRED
    context.options |= ssl.OP_NO_TICKET
    if role == "server":
        context.num_tickets = 0
    return context


def check_negotiated(connection: ssl.SSLSocket, version: str, key: str) -> None:
    """A full handshake of this version and suite, in which the peer showed a certificate for such a key."""
    suite, *_ = connection.cipher() or ("no cipher suite",)
    if connection.version() != f"TLSv{version}" or suite != cipher_suite(version, key):
        fault = f"negotiated {connection.version()} with {suite}"
    elif connection.session_reused:
        fault = "resumed a session"
    elif _KEY_MARKS[key] not in (connection.getpeercert(binary_form=True) or b""):
        fault = f"got no {key} certificate from the {'client' if connection.server_side else 'server'}"
    else:
        return
    raise NotMeasured(f"asked for TLS {version} with {key}, OpenSSL {fault}")
