from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from n32verify.analyses.cost import timing
from n32verify.analyses.cost.encoding import join, parts_of, split
from n32verify.analyses.cost.instructions import Instruction, Plumbing
from n32verify.analyses.cost.operations import SCHEMES, Operation
from n32verify.analyses.cost.program import execute
from n32verify.analyses.cost.settings import read_settings
from n32verify.analyses.cost.tally import tallies
from n32verify.analyses.cost.timing import compare
from n32verify.errors import InputError
from support.cost_models import description, tally_of, with_settings

primitives = pytest.importorskip("n32verify.analyses.cost.primitives", exc_type=ImportError).primitives

OPTIONS = ["full", "psk-only", "psk-dhe", "0rtt", "0rtt-fs"]
ENCRYPTION = description(
    "send encrypt(pk(key), (AppData1, g))", "receive box\n  (request, g) = decrypt(key, box)"
)
KEM = description("send encapsulate(kem_pk(key), AppData1)", "receive box\n  request = decapsulate(key, box)")


def sends(program):
    return [index for index, each in enumerate(program.instructions) if each.operation is Plumbing.SEND]


@pytest.mark.parametrize("model", [ENCRYPTION, KEM], ids=["encryption", "kem"])
def test_the_counted_bytes_are_those_really_sent(suite, model):
    check_sizes(tally_of(suite, model))


def test_every_shipped_model_runs_and_sends_the_counted_bytes(suite):
    for model in suite.model_ids:
        for tally in tallies(suite.load(model).protocol, read_settings(suite)):
            check_sizes(tally)


def check_sizes(tally):
    results = execute(tally.program, primitives())
    for work in (*tally.parties, *tally.setups):
        own = (
            i for i in sends(tally.program) if tally.program.instructions[i].place.instance in work.instances
        )
        assert sum(len(results[index]) for index in own) == work.bytes_sent


@pytest.mark.parametrize("model", OPTIONS)
def test_a_bit_flipped_in_any_message_stops_the_run(suite, model):
    program = tally_of(suite, model).program
    # With the same randomness, a message of the first run is valid in the second.
    repeatable = primitives()
    results = execute(program, repeatable)
    fixed = [
        Instruction(each.place, Plumbing.LITERAL, data=result)
        if each.operation in (Operation.RANDOM, Operation.SIGN)
        else each
        for each, result in zip(program.instructions, results, strict=True)
    ]

    def run_with(index, message):
        changed = [
            *fixed[:index],
            Instruction(fixed[index].place, Plumbing.LITERAL, data=message),
            *fixed[index + 1 :],
        ]
        execute(replace(program, instructions=tuple(changed)), repeatable)

    received = [index for index in sends(program) if fixed[index].place in program.causes.values()]
    assert len(received) >= 5
    for index in received:
        message = results[index]
        run_with(index, message)
        for at in (0, 10, len(message) // 2, len(message) - 2):
            with pytest.raises(InputError, match="stops at"):
                run_with(index, message[:at] + bytes([message[at] ^ 1]) + message[at + 1 :])


@pytest.mark.parametrize(
    ("model", "operation", "where"),
    [("full", Operation.SIGN, "check server_certificate"), ("psk-dhe", Operation.HMAC, "check binder")],
)
def test_signatures_and_macs_are_really_checked(suite, model, operation, where):
    functions = primitives()
    honest, fresh = functions[operation], functions[Operation.RANDOM]
    functions[operation] = lambda key, _data: honest(key, fresh())
    with pytest.raises(InputError, match=f"stops at `{where}`"):
        execute(tally_of(suite, model).program, functions)


@given(st.binary(max_size=2), st.lists(st.binary(max_size=300), min_size=1, max_size=5))
def test_tuples_come_apart_only_at_their_own_length(header, parts):
    data = join(header, parts)
    assert split(header, len(parts), data) == parts
    for count in (len(parts) - 1, len(parts) + 1):
        with pytest.raises(ValueError, match="shape"):
            split(header, count, data)


@pytest.mark.parametrize("header", [b"", b"\x80\x01"])
@pytest.mark.parametrize("size", [0, 1, 32_767, 32_768, 70_000])
def test_bytes_come_apart_without_knowing_their_shape(header, size):
    assert parts_of(join(header, [bytes(size), b"x"])) == [bytes(size), b"x"]


@pytest.mark.parametrize("scheme", SCHEMES)
def test_each_scheme_signs_and_refuses_another_text(suite, scheme):
    (tally,) = tallies(suite.load("full").protocol, read_settings(suite), [scheme])
    check_sizes(tally)
    own = SCHEMES[scheme]
    assert (tally.client.operations[own.sign], tally.client.operations[own.verify]) == (1, 2)
    assert tally.client.bytes_sent - own.key_bytes - 2 * own.signature_bytes in (262, 266)
    functions = primitives()
    sign = functions[own.sign]
    functions[own.sign] = lambda key, data: sign(key, data + b"!")
    with pytest.raises(InputError, match="the signature does not verify"):
        execute(tally.program, functions)


def test_a_key_that_decrypts_stays_on_the_curve(suite):
    (tally,) = tallies(suite.load("ssl-aka").protocol, read_settings(suite), ["ml-dsa-44"])
    check_sizes(tally)
    assert {Operation.DECRYPT, Operation.ML_DSA_VERIFY} <= tally.server.operations.keys()


def test_a_slow_operation_is_timed_in_five_rounds(suite, monkeypatch):
    functions, calls = primitives(), []
    key = functions[Operation.RSA_KEY](b"")
    functions[Operation.RSA_KEY] = lambda secret: calls.append(secret) or key
    monkeypatch.setattr("n32verify.analyses.cost.primitives.primitives", lambda: functions)
    (run,) = timing.measure(tallies(suite.load("full").protocol, read_settings(suite), ["rsa"]), 8).runs
    slow = [index for index, call in enumerate(run.calls) if call.operation is Operation.RSA_KEY]
    assert len(calls) == len(slow) * (1 + 5)
    assert all(run.rounds[7][index] == run.rounds[2][index] for index in slow)
    assert {len(times) for times in run.rounds} == {len(run.calls)}


FUNCTIONS = """format = 1
[function]
senc = { primitive = "seal", arguments = [2, 1] }
sdec = { primitive = "open", arguments = [2, 1] }
puf = { bytes = 5 }
left = { primitive = "hmac", bytes = 8 }
right = { primitive = "hmac", bytes = 8 }
"""
DECLARED = """function senc(m, k)
destructor sdec(senc(m, k), k) = m
function puf(x)
function left(k, a, b)
function right(k, a, b)
function prf(k, x)"""


def test_functions_stand_for_what_the_settings_say(tmp_path):
    text = description(
        'send senc(AppData1, key), puf(key), left(key, "a", "b"), prf(key, "a")',
        "receive box, puf(key), tag, _\n  request = sdec(box, key)\n"
        '  check apart: tag != right(key, "a", "b")',
        DECLARED,
    )
    tally = tally_of(with_settings(tmp_path, FUNCTIONS), text)
    check_sizes(tally)
    assert tally.client.bytes_sent == (2 + 48) + (2 + 5) + (2 + 8) + (2 + 32)
    assert tally.client.operations == {Operation.RANDOM: 1, Operation.HMAC: 2, Operation.SEAL: 1}


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ("{}", "needs a `primitive`, or its size"),
        ('{ primitive = "hmak" }', "did you mean `hmac`"),
        ("{ bytes = 0 }", "`bytes` must be a whole number from 1"),
        ('{ primitive = "seal", bytes = 4 }', "has a size of its own"),
        ('{ primitive = "seal" }', "needs a key and a text"),
        ('{ primitive = "open" }', "is a destructor"),
        ('{ primitive = "hash", arguments = [2] }', "has no argument 2"),
    ],
)
def test_a_meaning_that_does_not_fit_is_named(tmp_path, entry, message):
    own = with_settings(tmp_path, f"format = 1\n[function]\npuf = {entry}\n")
    with pytest.raises(InputError, match=message):
        tally_of(own, description("send puf(key)", "receive _", "function puf(x)"))


@pytest.fixture
def measured(suite, monkeypatch):
    """On a clock by which a public-key operation takes 100 µs, and reading the clock 1 µs."""
    now = [0]

    def charged(operation, function):
        def call(*arguments):
            now[0] += 100_000 * operation.is_public_key
            return function(*arguments)

        return call

    def clock():
        now[0] += 1000
        return now[0]

    functions = {operation: charged(operation, function) for operation, function in primitives().items()}
    monkeypatch.setattr("n32verify.analyses.cost.primitives.primitives", lambda: functions)
    return timing.measure([tally_of(suite, model) for model in OPTIONS], 5, clock)


def test_only_the_calls_are_timed(measured):
    assert [run.cpu(run.tally.server).median for run in measured.runs] == [500, 0, 200, 200, 300]


def test_the_reply_takes_the_critical_path(measured):
    full, _, psk_dhe, early, _ = measured.runs
    assert full.time_to(full.tally.milestones.reply_opened, 33_000).median == 66_000 + 1000
    assert psk_dhe.time_to(psk_dhe.tally.milestones.earliest_reply, 33_000).median == 66_000 + 400
    assert early.time_to(early.tally.milestones.request_opened, 33_000).median == 16_500 + 100
    assert early.time_to(early.tally.milestones.earliest_reply, 33_000).median == 33_000 + 400
    assert early.time_to(early.tally.milestones.reply_opened, 33_000).median == 66_000 + 400


def test_the_explanation_follows_the_measurement(suite, measured):
    options = {each.model: each for each in compare(measured, read_settings(suite).reference).options}
    assert [round(each.published_ratio, 2) for each in options.values()] == [1, 1.17, 1.34, 1.72, 8.40]
    psk_dhe, full = options["psk-dhe"], options["full"]
    assert (psk_dhe.cpu_ratio.median, psk_dhe.sending, psk_dhe.receiving) == (1, 400, 300)
    assert "the ratio is 1.75. That is within 10%" in psk_dhe.explanation
    assert full.latency_ratio == (1000 - 200 + 700) / 400
    assert "does not explain the whole gap" in full.explanation


def test_nothing_is_compared_without_the_baseline(suite, measured):
    without = replace(measured, runs=measured.runs[:3])
    assert compare(without, read_settings(suite).reference) is None
