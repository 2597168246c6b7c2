"""The random protocols with branches, reveals, deadlines, channels, private ids and xor."""

from collections import Counter
from random import Random

import pytest

from crosscheck.comparison import compare
from crosscheck.sample import service, write_sample
from n32verify.protocol import steps
from n32verify.runner.decide import decide
from n32verify.runner.honest_runs import honest_run_fault, honest_runs
from n32verify.runner.results import HOLDING, Verdict
from n32verify.runner.settings import Settings
from support.random_attacks import random_attacks
from support.search_examples import results_of

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def problems(tmp_path_factory):
    return write_sample(tmp_path_factory.mktemp("sample"), range(40), service)


@pytest.fixture(scope="module")
def searched(problems):
    return [result for problem in problems for result in results_of(problem)]


def test_the_sample_has_every_form_and_its_honest_runs_complete(problems):
    protocols = [problem.protocol for problem in problems]
    for has in ("clock", "reveal_label", "channels", "has_xor", "is_approximated"):
        assert any(getattr(protocol, has) for protocol in protocols), has
    assert any(list(protocol.steps(steps.Unmatched)) for protocol in protocols)
    assert any(step.honest and not step.public for each in protocols for _, step in each.steps(steps.New))
    assert not any(honest_run_fault(honest_runs(protocol)) for protocol in protocols)


def test_the_verdicts_are_mixed(problems, searched):
    outcomes = Counter(result.trace.kind if result.trace else result.verdict for result in searched)
    assert min(outcomes[each] for each in ("proved", "forgery", "replay", "disclosure")) >= 5
    assert outcomes["unknown"] < len(searched) / 8
    assert not compare(problems, searched)


def test_no_random_walk_breaks_what_holds(problems, searched):
    holding = {result.cell.property for result in searched if result.verdict in HOLDING}
    broken = {
        prop.id for seed, problem in enumerate(problems) for prop, _ in random_attacks(problem, Random(seed))
    }
    assert len(broken) >= 20 and not broken & holding


@pytest.mark.parametrize(
    "engine", [pytest.param(name, marks=getattr(pytest.mark, name)) for name in ("proverif", "tamarin")]
)
def test_a_prover_contradicts_nothing(problems, searched, engine):
    results = decide(problems[:6], [engine], Settings(jobs=1, timeout=20))
    assert not compare(problems, searched + results)
    assert sum(result.verdict is Verdict.UNKNOWN for result in results) < len(results) / 2
