import pytest

from n32verify.checker.trace import Action
from n32verify.resources import SHIPPED
from n32verify.traces.honest import search_honest_runs


def test_every_shipped_model_runs_with_messages_only_forwarded(suite):
    for model_id in suite.model_ids:
        protocol = suite.load(model_id).protocol
        for run in (run for side in protocol.sides or [protocol] for run in search_honest_runs(side)):
            events = run.execution.events
            sent = {event.value for event in events if event.move.action is Action.SENDS}
            assert run.stuck == run.gave_up == "", model_id
            assert all(event.value in sent for event in events if event.move.action is Action.RECEIVES)
            assert all(event.counts for event in events)


ONE_SIDED = {
    "a key's input": (
        "psk-dhe",
        ("early_secret(psk), X^y)", "early_secret(psk), zeros)"),
        [
            "role `client`",
            "open(write_key(server_secret)",
            "argument 2 of `handshake_secret`",
            "`g^x^y`",
            "`zeros`",
        ],
    ),
    "the wrong direction's key": (
        "psk-dhe",
        ("client_key = write_key(client_app", "client_key = write_key(server_app"),
        ["`server` has `client_application_secret(master, transcript)` where `client` has `server_appl"],
    ),
    "a nonce left out": (
        "0rtt-fs",
        ("X^z, nonce)", "X^z, id)"),
        ["role `server` at `request = open(", "argument 3 of `forward_early_secret`", "`id`", "`nonce`"],
    ),
    "a check": (
        "0rtt",
        ("binder == psk_binder(psk", "binder == psk_binder(id"),
        ["`check binder` (t.handshake:", "argument 1 of `psk_binder`"],
    ),
    "a signature's context": (
        "full",
        ("sign(key, server_signed(", "sign(key, client_signed("),
        ["`check server_verify`", "`client` has `server_signed(offer)`", "`client_signed(offer)`"],
    ),
    "a missing part": (
        "psk-only",
        ("send first_flight: hello, binder", "send first_flight: hello"),
        ["role `server` at `receive first_flight`", "pattern's form"],
    ),
    "an empty store": (
        "psk-only",
        ("put sessions[id] = psk", "send g"),
        ["role `server` at `read sessions`", "has no entry"],
    ),
    "a peer who is not honest": (
        "full",
        ("new honest plmn", "new public plmn"),
        ["role `server` at `end client_flight`", "does not count"],
    ),
}


@pytest.mark.parametrize(("model", "edit", "told"), ONE_SIDED.values(), ids=ONE_SIDED)
def test_a_run_that_sticks_names_the_step_and_the_difference(suite, model, edit, told):
    text = (SHIPPED / f"models/{model}.handshake").read_text(encoding="utf-8")
    (run,) = search_honest_runs(suite.parse(text.replace(*edit, 1), "t").protocol)
    for part in told:
        assert part in run.stuck


def test_a_claim_that_only_the_attacker_can_reach_is_not_an_honest_run(suite):
    roles = 'role a:\n  receive "hello"\n  new AppData1\n  secret AppData1\n'
    (run,) = search_honest_runs(suite.parse('protocol "T"\nverify Q4 under no-leak\n' + roles, "t").protocol)
    assert run.stuck.endswith("nothing is sent to it")
