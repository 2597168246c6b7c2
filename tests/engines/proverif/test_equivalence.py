"""ProVerif's diff-equivalence against the checker: it proves no pair that a replayed test tells apart."""

import pytest

from n32verify.engines.interface import Output
from n32verify.engines.proverif.equivalence_algebra import tampering_matters, uncovered_algebra
from n32verify.engines.proverif.prover import ProVerif
from n32verify.runner.generation import render
from n32verify.runner.results import Verdict
from n32verify.runner.verdicts import results_from
from support.pairs import ALIKE, DISTINGUISHABLE, GUESS, WITH_RESTRICTIONS, XOR, pair
from support.proverif_examples import run

PAIRS = DISTINGUISHABLE | WITH_RESTRICTIONS
EXCHANGE = (
    "setup:; new k; start many r(k); start many q(k)\n"
    "role r(k):; new x; send g^x; receive Y; check other: Y != g; send hmac(k, {})\n"
    "role q(k):; new y; send g^y; receive X; send hmac(k, {})"
)


def result_of(problem, output):
    return results_from(problem, "proverif", ProVerif().read(problem, output))["unlinkable"]


def decided(problem, folder):
    return result_of(problem, run(ProVerif().generate(problem), folder))


@pytest.mark.proverif
@pytest.mark.parametrize("name", [name for name, (body, *_) in PAIRS.items() if XOR not in body])
def test_a_pair_that_the_checker_tells_apart_is_not_proved(suite, tmp_path, name):
    body, _, *scenario = PAIRS[name]
    assert decided(pair(suite, body, *scenario), tmp_path).verdict in (Verdict.ATTACK, Verdict.UNKNOWN)


@pytest.mark.proverif
@pytest.mark.parametrize("name", ["strings", "open", "answer on one side", "late leak"])
def test_its_trace_leads_to_an_attack(suite, tmp_path, name):
    body, _, *scenario = PAIRS[name]
    assert decided(pair(suite, body, *scenario), tmp_path).verdict is Verdict.ATTACK


@pytest.mark.proverif
@pytest.mark.parametrize(
    "name", [name for name, (body, *_) in ALIKE.items() if XOR not in body and "nobody notices" not in name]
)
def test_a_pair_that_is_alike_is_proved(suite, tmp_path, name):
    assert decided(pair(suite, *ALIKE[name]), tmp_path).verdict is Verdict.PROVED


@pytest.mark.proverif
@pytest.mark.parametrize(
    "body",
    [
        'role r:; if either("a", "b") == "a":;   send "x"; else:;   send "x"',
        *ALIKE["check that nobody notices"],
    ],
)
def test_a_failed_diff_equivalence_without_a_test_is_unknown(suite, tmp_path, body):
    result = decided(pair(suite, body), tmp_path)
    assert result.verdict is Verdict.UNKNOWN and "no test was found" in result.detail


@pytest.mark.proverif
@pytest.mark.parametrize("scenario", ["no-leak", "eavesdropper"])
@pytest.mark.parametrize(
    "timed", ["check c: before {}", "check c: after {}", 'put s["a"] until {}; read s["a"]']
)
def test_the_sides_are_alike_only_if_they_mind_the_same_deadline(suite, tmp_path, timed, scenario):
    """The attacker lets `d` pass and not `e`, and sees whether the role answers."""
    body = f'store s\nrole r:; new deadline d, e; new k; {timed}; send hmac(k, either("a", "b"))'
    verdicts = [
        decided(pair(suite, body.format(each), scenario), tmp_path).verdict for each in ("d", "either(d, e)")
    ]
    assert verdicts == [Verdict.PROVED, Verdict.UNKNOWN]


def test_xor_is_declined(suite):
    assert "xor" in render(pair(suite, ALIKE["masked string"][0]), "proverif").declined


@pytest.mark.parametrize(
    ("client", "server", "matters"),
    [("either(Y^x, x)", "X^y", True), ("(either(Y^x, x), g^x, Y)", "(X^y, X, g^y)", False)],
)
def test_raising_both_shares_matters_unless_the_shares_are_covered(suite, client, server, matters):
    assert tampering_matters(pair(suite, EXCHANGE.format(client, server))) is matters


@pytest.mark.parametrize(
    ("body", "gap"),
    [
        ("role r:; new public x; new y; send either(g^x, g^y)", "may know or choose the exponent"),
        ("role r:; new x, y; receive Y; send either(Y^x, Y^y)", "which is no share"),
        ("role r:; new x, y, z; receive Y; k = Y^x; send hash(either(k^y, z))", "power of a shared secret"),
    ],
)
def test_a_proof_with_too_little_algebra_does_not_count(suite, body, gap):
    problem = pair(suite, body)
    result = result_of(problem, Output(0, "RESULT Observational equivalence is true.\n"))
    assert result.verdict is Verdict.UNKNOWN and gap in result.detail and gap in uncovered_algebra(problem)


@pytest.mark.parametrize(
    ("status", "text", "verdict"),
    [
        (0, "RESULT Observational equivalence is true.", "proved"),
        (0, "RESULT Diff-equivalence is true.", "proved"),
        (0, "RESULT Diff-equivalence is false.", "unknown"),
        (0, "RESULT Observational equivalence cannot be proved.", "unknown"),
        (0, "RESULT not attacker(k[]) is true.", "error"),
        (2, "RESULT Observational equivalence is true.", "error"),
    ],
)
def test_only_a_true_equivalence_is_a_proof(suite, status, text, verdict):
    assert result_of(pair(suite, GUESS), Output(status, text + "\n")).verdict == verdict
