import pytest

from n32verify.checker.replay import replay
from n32verify.checker.trace import Action
from n32verify.runner.equivalence import searched
from n32verify.runner.results import Verdict
from support.pairs import ALIKE, DISTINGUISHABLE, WITH_RESTRICTIONS, pair

PAIRS = DISTINGUISHABLE | WITH_RESTRICTIONS
BEYOND_THE_SEARCH = {
    "destructor of the attacker's own term",
    "destructor of a function that no role uses",
    "power in a claim",
    "sum in a check",
}


@pytest.mark.parametrize("name", [each for each in PAIRS if each not in BEYOND_THE_SEARCH])
def test_the_search_finds_a_test_that_replays(suite, name):
    body, _, *scenario = PAIRS[name]
    problem = pair(suite, body, *scenario)
    result = searched(problem, 2)["unlinkable"]
    assert result.verdict is Verdict.ATTACK
    assert replay(problem, problem.properties[0], result.trace).distinction


@pytest.mark.parametrize("name", ALIKE)
def test_without_an_attack_it_says_unknown_and_never_bounded(suite, name):
    assert searched(pair(suite, *ALIKE[name]), 1)["unlinkable"].verdict is Verdict.UNKNOWN


def test_it_stays_within_its_bound(suite):
    problem = pair(suite, "setup:; new a; start many r(a)\nrole r(a):; new b; send hash(either(a, b))")
    assert [searched(problem, bound)["unlinkable"].verdict for bound in (1, 2)] == ["unknown", "attack"]


def test_it_finds_the_published_replay_of_a_challenge_in_5g_aka(suite):
    problem = suite.load("5g-aka/linkability").problem("no-leak")
    trace = searched(problem, 3)["unlinkable"].trace
    received = {}
    for move in (each for each in trace.moves if each.action is Action.RECEIVES):
        received.setdefault(move.actor.partition("#")[0], move.recipe)
    assert received["ue"] is received["first_ue"]
    runs = replay(problem, problem.properties[0], trace).distinction.runs
    answers = [
        [e.value for e in run.execution.events if e.move.action is Action.SENDS][-1] for run in runs.values()
    ]
    assert [each.symbol for each in answers] == ["SyncFailure", "MacFailure"]
