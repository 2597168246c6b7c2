import os
import subprocess
import sys
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import get_args

import pytest

import crosscheck
from crosscheck.comparison import attack_of, compare
from crosscheck.sample import generate, write_sample
from n32verify.protocol import steps
from n32verify.protocol.problem import PropertyKind, Timing
from n32verify.protocol.terms import POWER, App, subterms
from n32verify.runner.decide import decide
from n32verify.runner.honest_runs import honest_run_fault, honest_runs
from n32verify.runner.results import Verdict
from n32verify.runner.settings import Settings
from support.search_examples import Examples, results_of

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def problems(tmp_path_factory):
    return write_sample(tmp_path_factory.mktemp("sample"), range(80))


@pytest.fixture(scope="module")
def searched(problems):
    return [result for problem in problems for result in results_of(problem)]


def run_crosscheck(*arguments, **variables):
    environment = {**os.environ, "PYTHONPATH": str(Path(crosscheck.__file__).parent.parent), **variables}
    command = [sys.executable, "-m", "crosscheck", *map(str, arguments)]
    return subprocess.run(command, env=environment, capture_output=True, text=True, check=False)


def test_the_sample_has_every_construct(problems):
    used = [step for problem in problems for _, step in problem.protocol.all_steps()]
    assert {type(step) for step in used} == set(get_args(steps.Step)) - {steps.Unmatched}
    assert {step.many for step in used if isinstance(step, steps.Start)} == {True, False}
    assert {step.equal for step in used if isinstance(step, steps.Check)} == {True, False}
    assert any(step.peers for step in used if isinstance(step, steps.Claim))
    terms = subterms(*(term for step in used for term in step.terms))
    assert any(term.symbol == POWER for term in terms if isinstance(term, App))
    kinds = {prop.kind for problem in problems for prop in problem.properties}
    assert kinds == set(PropertyKind) - {PropertyKind.INDISTINGUISHABILITY}
    leaks = [leak for problem in problems for leak in problem.scenario.leaks]
    assert {leak.timing for leak in leaks} == {Timing.BEFORE, Timing.AFTER}
    assert {leak.role is None for leak in leaks} == {True, False}
    assert any(problem.scenario.weaknesses for problem in problems)


def test_each_honest_run_completes(problems):
    assert not any(honest_run_fault(honest_runs(problem.protocol)) for problem in problems)


def test_the_search_decides_the_sample_and_the_verdicts_are_mixed(problems, searched):
    outcomes = Counter(result.trace.kind if result.trace else result.verdict for result in searched)
    assert all(result.excused_by for result in searched if result.verdict is Verdict.UNKNOWN)
    assert outcomes.pop("unknown", 0) < len(searched) / 20
    assert outcomes.pop("bounded", 0) < outcomes["proved"] / 20
    assert set(outcomes) == {"proved", "forgery", "replay", "disclosure"}
    assert min(outcomes.values()) > len(searched) / 20
    assert not compare(problems, searched)


# On a few seeds a prover does not end. None of them is here, so that no test waits for a timeout.
@pytest.mark.parametrize(
    ("engine", "seeds"),
    [
        pytest.param("proverif", range(40), marks=pytest.mark.proverif),
        pytest.param("tamarin", range(5, 15), marks=pytest.mark.tamarin),
    ],
)
def test_the_quick_set_has_no_contradiction(problems, searched, engine, seeds):
    results = decide([problems[seed] for seed in seeds], [engine], Settings(jobs=1, timeout=60))
    assert not compare(problems, searched + results)
    assert sum(result.verdict is Verdict.UNKNOWN for result in results) < len(results) / 4


def test_an_attack_beyond_the_bound_contradicts_nothing(problems, searched):
    def is_twofold(result):
        return result.trace and any(move.actor.endswith("#2") for move in result.trace.moves)

    attack = replace(next(filter(is_twofold, searched)), engine="proverif")
    holds = replace(attack, engine="embedded", verdict=Verdict.BOUNDED, trace=None)
    assert not compare(problems, [attack, replace(holds, bound=1)])
    assert [fault.suspect for fault in compare(problems, [attack, replace(holds, bound=3)])] == ["embedded"]


def test_an_attack_that_needs_group_algebra_binds_every_engine(tmp_path):
    problem = Examples(tmp_path).problem("role a:; new x; new public e; secret s: g^x; send g^x^e", "secret")
    (found,) = results_of(problem)
    assert attack_of(problem, found).needs_group_algebra
    holding = {"embedded": Verdict.BOUNDED, "proverif": Verdict.PROVED, "tamarin": Verdict.PROVED}
    proofs = [replace(found, engine=engine, verdict=holding[engine], trace=None) for engine in holding]
    assert [fault.suspect for fault in compare([problem], [found, *proofs])] == list(holding)


def test_many_attacks_on_the_key_exchanges_need_group_algebra(tmp_path):
    exchanges = write_sample(tmp_path, range(241, 341, 4))
    attacks = [attack_of(problem, result) for problem in exchanges for result in results_of(problem)]
    assert sum(attack.needs_group_algebra for attack in attacks if attack) >= len(exchanges) / 4


def test_the_command_counts_and_writes_the_same_protocols_in_any_process(tmp_path):
    run = run_crosscheck(
        "--first", 7, "--count", 3, "--engine", "embedded", "--out", tmp_path, PYTHONHASHSEED="5"
    )
    assert (run.returncode, run.stderr) == (0, "")
    assert run.stdout.startswith("3 protocols")
    assert run.stdout.endswith("Contradictions: 0\n")
    assert (tmp_path / "models/random-8.handshake").read_text(encoding="utf-8") == generate(8).description


def test_the_command_does_not_pass_without_a_prover(tmp_path):
    run = run_crosscheck("--count", 1, "--out", tmp_path, PATH=str(tmp_path))
    assert run.returncode == 2
    assert "proverif is not installed" in run.stderr
