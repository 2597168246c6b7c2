"""The properties that hold of the further protocols could fail: each notices a fault planted for it."""

import pytest

from n32verify.engines.embedded import search
from n32verify.engines.interface import Answer
from n32verify.traces.construction import trace_from

# The model, the scenario, the property, then each role with its edits.
FAULTS = [
    ("n32", "no-leak", "capability-offer", {"control_server": "drop check client_plmn"}),
    ("n32", "no-leak", "capability-choice", {"control_client": "drop check server_plmn"}),
    ("n32", "no-leak", "exported-key-secret", {"control_client": "drop check server_verify"}),
    ("n32", "no-leak", "next-ticket-authentic", {"control_client": "drop check server_certificate"}),
    ("n32", "no-leak", "next-psk-secret", {"control_server": "drop check client_verify"}),
    ("n32", "no-leak", "Q2", {"control_client": "drop check server_verify"}),
    ("n32", "no-leak", "Q3", {"control_server": "drop check client_certificate"}),
    (
        "n32",
        "no-leak",
        "Q1",
        {"server": "replace take tickets:\n  read tickets[id] as (peer, plmn, capabilities, psk, z, nonce)"},
    ),
    ("mixed", "no-leak", "mode-agreed", {"early_client": "drop check early_data"}),
    ("mixed", "late-leak", "dhe-data-secret", {"dhe_server": "after new y:\n  send slip: y"}),
    ("prins", "no-leak", "fields-secret", {"sender": "after key:\n  send slip: key"}),
    ("prins", "no-leak", "message-authentic", {"receiver": "drop check plmn"}),
    ("prins", "no-leak", "changes-permitted", {"receiver": "drop check first_policy"}),
    ("prins", "no-leak", "changes-permitted", {"receiver": "drop check second_policy"}),
    ("prins", "no-leak", "first-change-attributable", {"receiver": "drop check first_tag"}),
    ("prins", "no-leak", "second-change-attributable", {"receiver": "drop check second_signature"}),
    ("tls12", "no-leak", "Q2", {"client": "drop check key_exchange"}),
    ("tls12", "no-leak", "Q3", {"server": "drop check client_verify"}),
    ("tls12", "no-leak", "token-secret", {"client": "drop check server_name"}),
    (
        "tls12",
        "no-leak",
        "token-holder",
        {"server": "drop check token_signature through check token_subject"},
    ),
    ("downgrade", "broken-tls12", "client-not-downgraded", {"client12": "drop check key_exchange"}),
    ("downgrade", "broken-tls12", "server-not-downgraded", {"server12": "drop check client_verify"}),
    ("pq-resumption", "no-leak", "identity-bound", {"server": "drop check extension"}),
    ("pq-resumption/static-kem", "no-leak", "Q1", {"server": "drop unique replay_cache"}),
    ("pq-resumption/static-kem", "server-breach", "stek-secret", {}),
    ("pq-resumption/signed-hello", "stolen-ticket", "identity-bound", {"server": "drop check proof"}),
    ("ssl-aka", "no-leak", "certificate-holder", {"sgsn": "drop check client_verify"}),
    ("ssl-aka/one-ca", "no-leak", "ptmsi-authentic", {}),
    ("umts-aka", "stolen-vector", "challenge-once", {"mobile": "drop unique used_sequences"}),
    ("umts-aka", "late-leak", "subscriber-key-secret", {}),
]


def faulty_variant(model, scenario, prop, edits):
    lines = [f'variant "Faulty" of {model}', f"verify {prop} under {scenario}"]
    for role, edit in edits.items():
        lines += [f"in {role}:", *(f"  {line}" for line in edit.splitlines())]
    return "\n".join(lines) + "\n"


@pytest.mark.parametrize(("model", "scenario", "prop", "edits"), FAULTS)
def test_the_property_notices_the_fault(suite, model, scenario, prop, edits):
    problem = suite.parse(faulty_variant(model, scenario, prop, edits), "faulty").problem(scenario)

    finding = search(problem, 2, 60)[prop]

    assert finding.answer is Answer.BROKEN
    assert trace_from(problem, problem.properties[0], finding.witness)
