"""Tamarin's diff-equivalence against the checker: it proves no pair that a replayed test tells apart."""

import pytest

from n32verify.engines.interface import Answer, Output
from n32verify.engines.tamarin.prover import Tamarin
from n32verify.runner.generation import render
from support.pairs import ALIKE, DISTINGUISHABLE, GUESS, pair
from support.tamarin_examples import run


def answer(problem, folder):
    finding = Tamarin().read(problem, run(problem, folder))["unlinkable"]
    assert finding.answer is not Answer.ERROR, finding.detail
    return finding.answer


DECLINED = {
    "`unique` in r": ('store s\nrole r:; receive x; unique s[x]; send either("a", "b")',),
    "`absent` in r": ('store s\nrole r:; receive x; absent s[x]; put s[x]; send either("a", "b")',),
    "the `else` of a step on a store in r": (
        'store s\nrole r:; put s["a"]; receive x; if take s[x]:;   send either("a", "b"); else:;   send "no"',
    ),
    "deadlines": ('role r:; new deadline d; check c: before d; send either("a", "b")',),
    "late leaks": ("role r:; new k : long-term; new n; send hash(either(k, n))", "late-leak"),
}


@pytest.mark.tamarin
@pytest.mark.parametrize("name", DISTINGUISHABLE)
def test_a_pair_that_the_checker_tells_apart_is_falsified(suite, tmp_path, name):
    body, _, *scenario = DISTINGUISHABLE[name]
    assert answer(pair(suite, body, *scenario), tmp_path) is Answer.BROKEN


@pytest.mark.tamarin
@pytest.mark.parametrize("name", ALIKE)
def test_a_pair_that_is_alike_is_proved(suite, tmp_path, name):
    assert answer(pair(suite, *ALIKE[name]), tmp_path) is Answer.HOLDS


@pytest.mark.parametrize("construct", DECLINED)
def test_what_needs_a_restriction_is_declined_by_name(suite, construct):
    model = render(pair(suite, *DECLINED[construct]), "tamarin")
    assert model.declined.endswith(construct)
    assert not model.text


def test_the_theory_has_its_statement_and_its_command_and_no_second_theory(suite):
    problem, prover = pair(suite, GUESS), Tamarin()
    model = render(problem, "tamarin")
    assert prover.statements(problem)["unlinkable"] in model.text
    assert prover.restrictions(problem) == []
    assert "--diff" in model.arguments
    assert "--diff" in model.text
    assert prover.narrowed(model.arguments, problem, ["unlinkable"]) == model.arguments
    assert model.reachability is None


SUMMARY = "summary of summaries:\n"
RESULT = "  DiffLemma:  Observational_equivalence : {} (9 steps)\n"


@pytest.mark.parametrize(
    ("status", "text", "expected"),
    [
        (0, SUMMARY + RESULT.format("verified"), Answer.HOLDS),
        (0, SUMMARY + RESULT.format("falsified - found trace"), Answer.BROKEN),
        (0, SUMMARY + RESULT.format("analysis incomplete"), Answer.UNKNOWN),
        (0, RESULT.format("verified") + SUMMARY, Answer.ERROR),
        (1, SUMMARY + RESULT.format("verified"), Answer.ERROR),
        (
            0,
            SUMMARY + "  WARNING: 1 wellformedness check failed!\n" + RESULT.format("verified"),
            Answer.ERROR,
        ),
    ],
)
def test_only_a_clean_verified_is_a_proof(suite, status, text, expected):
    assert Tamarin().read(pair(suite, GUESS), Output(status, text))["unlinkable"].answer is expected
