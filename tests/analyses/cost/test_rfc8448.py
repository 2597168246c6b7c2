"""The macros of models/tls13.library, evaluated with real cryptography, give the secrets of RFC 8448."""

import tomllib
from pathlib import Path

import pytest

from n32verify.analyses.cost.instructions import Plumbing, Translator, execute_one
from n32verify.analyses.cost.meanings import Meanings
from n32verify.language.suite import Suite
from n32verify.protocol.steps import Let

primitives = pytest.importorskip("n32verify.analyses.cost.primitives", exc_type=ImportError).primitives

RFC = {
    section: {name: bytes.fromhex(text) for name, text in values.items()}
    for section, values in tomllib.loads(Path(__file__).with_name("rfc8448.toml").read_text("utf-8")).items()
}
AES_128_KEY_BYTES = 16
BINDER_LIST_BYTES = 2 + 1 + 32

SCHEDULE = """
  client_share = g^client_private
  server_share = g^server_private
  shared = server_share^client_private
  early = early_secret(psk_in)
  handshake = handshake_secret(early, client_share^server_private)
  c_hs_traffic = client_handshake_secret(handshake, to_server_hello)
  s_hs_traffic = server_handshake_secret(handshake, to_server_hello)
  s_hs_key = write_key(s_hs_traffic)
  server_finished = finished(s_hs_traffic, before_server_finished)
  master = master_secret(handshake)
  c_ap_traffic = client_application_secret(master, to_server_finished)
  s_ap_traffic = server_application_secret(master, to_server_finished)
  c_ap_key = write_key(c_ap_traffic)
  s_ap_key = write_key(s_ap_traffic)
  exp_master = exporter_secret(master, to_server_finished)
  client_finished = finished(c_hs_traffic, before_client_finished)
  res_master = resumption_secret(master, to_client_finished)
"""
FULL = "\n  psk_in = zeros" + SCHEDULE + "  psk = resumption_psk(res_master, ticket_nonce)\n"
RESUMED = f"""{SCHEDULE}
  binder = psk_binder(psk_in, partial_hello)
  c_e_traffic = early_traffic_secret(early, client_hello)
  c_e_key = write_key(c_e_traffic)
"""
MESSAGES = {
    "client_hello",
    "server_hello",
    "extensions",
    "certificate",
    "certificate_verify",
    "end_of_early_data",
}
INPUTS = MESSAGES | {"client_private", "server_private", "ticket_nonce"}


def evaluate(signature, term, values, functions):
    """The bytes of one term, which may use macros, with these bytes for its variables."""
    instructions, results = [], []
    translator = Translator(Meanings(signature), instructions)
    translator.variables = {
        name: translator.emit(Plumbing.LITERAL, data=data) for name, data in values.items()
    }
    slot = translator.term(term)
    for instruction in instructions:
        results.append(execute_one(instruction, results, functions))
    return bytes(results[slot])


def inputs_of(section):
    """The RFC's private keys and messages, and its transcripts as their concatenation."""
    rfc = RFC[section]

    def finished_message(name):
        return b"\x14\x00\x00\x20" + rfc[name]

    hellos = rfc["client_hello"] + rfc["server_hello"]
    offer = hellos + rfc["extensions"] + rfc.get("certificate", b"") + rfc.get("certificate_verify", b"")
    flight = offer + finished_message("server_finished")
    answer = flight + rfc.get("end_of_early_data", b"")
    return {name: rfc[name] for name in sorted(INPUTS & rfc.keys())} | {
        "partial_hello": rfc["client_hello"][:-BINDER_LIST_BYTES],
        "to_server_hello": hellos,
        "before_server_finished": offer,
        "to_server_finished": flight,
        "before_client_finished": answer,
        "to_client_finished": answer + finished_message("client_finished"),
    }


def derive(suite, bindings, inputs):
    header = 'protocol "Key schedule"\nuse tls13\nverify Q4 under no-leak\nrole schedule:\n'
    text = f"{header}  new {', '.join(inputs)}, AppData1\n  secret AppData1{bindings}"
    protocol = suite.parse(text, "schedule").protocol
    values = dict(inputs)
    for _, step in protocol.steps(Let):
        values[step.name] = evaluate(protocol.signature, step.term, values, primitives(AES_128_KEY_BYTES))
    return values


def differing(section, derived):
    return {name for name, value in RFC[section].items() if name not in INPUTS and derived[name] != value}


def test_section_3_simple_handshake(suite):
    assert differing("section-3", derive(suite, FULL, inputs_of("section-3"))) == set()


def test_section_4_resumes_with_the_psk_derived_in_section_3(suite):
    psk = derive(suite, FULL, inputs_of("section-3"))["psk"]
    assert differing("section-4", derive(suite, RESUMED, inputs_of("section-4") | {"psk_in": psk})) == set()


def test_a_wrong_label_in_the_library_is_noticed(suite, tmp_path):
    library = (suite.root / "models" / "tls13.library").read_text("utf-8")
    (tmp_path / "models").mkdir()
    (tmp_path / "models" / "tls13.library").write_text(
        library.replace("c ap traffic", "c app traffic"), "utf-8"
    )
    derived = derive(Suite(tmp_path), FULL, inputs_of("section-3"))
    assert differing("section-3", derived) == {"c_ap_traffic", "c_ap_key"}
