from collections import Counter
from dataclasses import replace

import pytest

from crosscheck.comparison import compare
from crosscheck.sample import pair, write_sample
from n32verify.runner.decide import decide
from n32verify.runner.equivalence import searched
from n32verify.runner.honest_runs import honest_run_fault, honest_runs
from n32verify.runner.results import Verdict
from n32verify.runner.settings import Settings

pytestmark = pytest.mark.slow

# ProVerif ends on each of these at once.
QUICK = (0, 2, 4, 7, 8, 9, 11, 12, 14, 15)


@pytest.fixture(scope="module")
def problems(tmp_path_factory):
    return write_sample(tmp_path_factory.mktemp("sample"), range(40), pair)


@pytest.fixture(scope="module")
def found(problems):
    return [result for seed in QUICK for result in searched(problems[seed], 2).values()]


def test_each_pair_has_two_sides_whose_honest_runs_complete(problems):
    assert all(each.is_equivalence and not honest_run_fault(honest_runs(each.protocol)) for each in problems)
    assert {each.scenario.is_passive for each in problems} == {True, False}


def test_a_proof_beside_a_distinguisher_is_a_contradiction(problems, found):
    attack = next(each for each in found if each.trace)
    proof = replace(attack, engine="proverif", verdict=Verdict.PROVED, trace=None)
    assert [fault.suspect for fault in compare(problems, [attack, proof])] == ["proverif"]


@pytest.mark.proverif
def test_the_quick_set_has_proofs_and_attacks_and_no_contradiction(problems, found):
    results = decide([problems[seed] for seed in QUICK], ["proverif"], Settings(jobs=1, timeout=60))
    verdicts = Counter(each.verdict for each in results)
    assert min(verdicts[Verdict.PROVED], verdicts[Verdict.ATTACK]) >= 3
    assert not compare(problems, found + results)
