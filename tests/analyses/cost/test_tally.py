import subprocess
import sys

import pytest

from n32verify.analyses.cost.operations import Operation
from n32verify.analyses.cost.settings import read_settings
from n32verify.analyses.cost.tally import ServerState, tallies
from n32verify.errors import InputError
from n32verify.language.suite import Suite
from support.cost_models import description, tally_of


@pytest.mark.parametrize(
    ("model", "client", "server", "before_request"),
    [("full", 5, 5, 1), ("psk-only", 0, 0, 1), ("psk-dhe", 2, 2, 1), ("0rtt", 2, 2, 0), ("0rtt-fs", 3, 3, 0)],
)
def test_public_key_operations_and_round_trips(suite, model, client, server, before_request):
    tally = tally_of(suite, model)
    assert (tally.client.public_key_operations, tally.server.public_key_operations) == (client, server)
    assert tally.round_trips_before_request == before_request
    assert tally.round_trips_to_reply == 2


def test_ticket_issue_is_apart_and_recurs(suite):
    tally = tally_of(suite, "0rtt-fs")
    (issuer,) = (work for work in tally.setups if work.public_key_operations)
    assert issuer.operations[Operation.DH_KEY] == 1
    assert issuer.per_connection
    assert tally.server.operations[Operation.DH_KEY] == 1
    assert tally.server_state == ServerState(credentials=0, reusable=0, single_use=32 + 3 * 34, added=0)


def test_a_ticket_that_is_marked_as_used_recurs_too(suite):
    marked, reusable = (tally_of(suite, f"0rtt-fs/{each}") for each in ("racy-cache", "algorithm-7"))
    assert (marked.server_state.single_use, reusable.server_state.single_use) == (134, 0)
    assert "issuer#1" in marked.program.recurring - reusable.program.recurring


def test_a_channel_carries_messages_and_keeps_no_state(suite):
    text = description(
        'send request on core["a long address"]: AppData1',
        "receive request on core: request\n  new AppData2\n  secret AppData2\n  send reply on core: AppData2",
        "channel core: confidential",
    ).replace("role server", "  receive reply on core: reply\nrole server")
    tally = tally_of(suite, text)
    assert (tally.client.bytes_sent, tally.server.bytes_sent, tally.round_trips_to_reply) == (32, 32, 1)
    assert tally.server_state == ServerState(credentials=32, reusable=0, single_use=0, added=0)


def test_certificates_are_made_once(suite):
    tally = tally_of(suite, "full")
    assert not any(work.per_connection for work in tally.setups)
    assert Operation.CURVE_KEY not in tally.server.operations
    assert tally.server_state.credentials == 65 + 32 + 32 + (2 + 34 + 67 + 74)


def test_a_value_needed_twice_is_computed_once_and_claims_cost_nothing(suite):
    text = description(
        'event done(hash(key))\n  send (hmac(key, hash(AppData1)), seal(key, hash(AppData1), "x"))',
        "receive _",
    )
    tally = tally_of(suite, text)
    assert tally.client.operations == {
        Operation.RANDOM: 1,
        Operation.HASH: 1,
        Operation.HMAC: 1,
        Operation.SEAL: 1,
    }
    assert tally.client.bytes_sent == (2 + 32) + (2 + 1 + 16)
    assert tally.round_trips_to_reply is None


def test_a_replay_cache_grows(suite):
    text = description("send hash(AppData1)", "receive tag\n  unique seen[tag]", "store seen")
    assert tally_of(suite, text).server_state == ServerState(
        credentials=32, reusable=0, single_use=0, added=32
    )


@pytest.mark.parametrize("declaration", ["function blind(x, y)", "function hkdf_expand_label(x, y)"])
def test_a_primitive_without_a_meaning_is_named_with_its_place(suite, declaration):
    name = declaration.split()[1].partition("(")[0]
    with pytest.raises(InputError, match=f"`{name}` has no concrete meaning") as raised:
        tally_of(suite, description(f"send {name}(key, AppData1)", "receive _", declaration))
    assert raised.value.location.text == declaration


def test_a_stuck_run_is_refused(suite):
    with pytest.raises(InputError, match="honest run sticks"):
        tally_of(suite, description("send hash(AppData1)", "receive tag\n  check tag: tag == hash(key)"))


def test_each_honest_run_is_costed(suite):
    extra = "role other (key):\n  receive tag\n  send hash(tag)\nrun client, server\nrun client, other"
    text = description("send hash(AppData1)", "receive _", extra).replace(
        "  start server(key)", "  start server(key)\n  start other(key)"
    )
    first, second = tallies(suite.parse(text, "tiny").protocol, read_settings(suite))
    assert (first.server.bytes_sent, second.server.bytes_sent) == (0, 32)
    assert first.name != second.name


def test_tallies_need_no_cryptography():
    code = """
import sys
sys.modules["cryptography"] = None
from n32verify.analyses.cost.settings import read_settings
from n32verify.analyses.cost.tally import tallies
from n32verify.language.suite import SHIPPED, Suite
suite = Suite(SHIPPED)
print(tallies(suite.load("full").protocol, read_settings(suite))[0].public_key_operations)
"""
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "10\n"


def test_a_suite_without_the_default_models_costs_its_own(tmp_path):
    (tmp_path / "models").mkdir()
    (tmp_path / "models" / "tiny.handshake").write_text(description("send key", "receive _"), "utf-8")
    assert read_settings(Suite(tmp_path)).models == ("tiny",)


@pytest.mark.parametrize("rtt", ["0", "-3", "nan", "true", '"33"'])
def test_a_bad_route_is_reported_at_its_line(tmp_path, rtt):
    (tmp_path / "lemmas" / "papers").mkdir(parents=True)
    (tmp_path / "lemmas" / "papers" / "cost.toml").write_text(f"format = 1\n[route]\nnear = {rtt}\n", "utf-8")
    with pytest.raises(InputError, match=r"cost.toml:3:1: error: `near` must be a positive number"):
        read_settings(Suite(tmp_path))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("request =", "reqest =", "unknown key `reqest`(?s:.*)did you mean `request`"),
        ('"full", "psk', '1, "psk', "each item of `models` must be a string"),
        ('baseline = "0rtt"', 'baseline = "1rtt"', "the baseline `1rtt` has no figures"),
        ("sending = 52", "sending = inf", "`sending` must be a positive number"),
        ("receiving = 143", 'receiving = "fast"', "`receiving` must be a positive number"),
    ],
)
def test_a_mistake_in_the_settings_is_reported_at_its_line(suite, tmp_path, old, new, message):
    (tmp_path / "lemmas" / "papers").mkdir(parents=True)
    shipped = (suite.root / "lemmas/papers/cost.toml").read_text("utf-8")
    (tmp_path / "lemmas/papers/cost.toml").write_text(shipped.replace(old, new), "utf-8")
    with pytest.raises(InputError, match=message) as raised:
        read_settings(Suite(tmp_path))
    assert new in raised.value.location.text
