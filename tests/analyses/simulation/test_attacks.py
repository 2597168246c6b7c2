import re

import pytest

pytest.importorskip("cryptography")

from n32verify.analyses.cost.settings import read_settings
from n32verify.analyses.simulation.attacker import perform
from n32verify.analyses.simulation.attacks import stage_attacks
from n32verify.analyses.simulation.results import Staging
from n32verify.analyses.variants import attacks_of
from n32verify.checker.replay import Attack
from n32verify.runner.honest_runs import honest_runs


@pytest.fixture(scope="module")
def staged(suite, hosts):
    models = [suite.load(each) for each in suite.model_ids]
    attacks = stage_attacks(suite, models, read_settings(suite), hosts[0], lambda _: None)
    assert not attacks.left_out
    return {f"{each.model} {each.scenario} {each.property}": each for each in attacks.staged}


@pytest.mark.slow
def test_every_recorded_attack_succeeds_and_none_on_a_twin(suite, staged):
    assert len(staged) == sum(len(list(attacks_of(suite, each))) for each in suite.model_ids)
    assert [name for name, each in staged.items() if each.performance.staging is not Staging.SUCCEEDS] == []
    assert Staging.SUCCEEDS not in {
        twin.performance.staging for each in staged.values() for twin in each.twins
    }


@pytest.mark.slow
@pytest.mark.parametrize(
    ("cell", "evidence", "twin", "stop"),
    [
        (
            "0rtt no-leak once",
            "server#1 and server#2 both came to `executed`",
            "0rtt-fs",
            "server#2 stops at `take",
        ),
        (
            "0rtt late-leak Q4",
            r"computed \w{16}… \(32 B\), which is the `AppData1`",
            "0rtt-fs",
            "does not open",
        ),
        ("psk-only late-leak Q5", "the `AppData2` of server#1", "psk-dhe", "recipe fails"),
        ("full/server-skips-plmn late-leak Q3", "nobody began", "full", "`check client_plmn`"),
        (
            "0rtt-fs/algorithm-7 late-leak once",
            "both came",
            "0rtt-fs/algorithm-7-atomic",
            "`unique commitments`",
        ),
        ("0rtt-fs/algorithm-7 store-leak Q4-delivered", "computed", "0rtt-fs", "no longer has the entry"),
        ("0rtt-fs/kept-ticket-key late-leak Q4", "computed", "0rtt-fs", "does not leak"),
        (
            "5g-aka/linkability no-leak unlinkable",
            "on the left, ue#1 stops .*; on the right, both recipes give",
            "5g-aka/bound-challenge",
            "both sides are alike: both recipes give",
        ),
    ],
)
def test_a_twin_stops_the_attack_at_its_repair(staged, cell, evidence, twin, stop):
    assert re.search(evidence, staged[cell].performance.detail)
    (performance,) = (each.performance for each in staged[cell].twins if each.model == twin)
    assert performance.staging is Staging.FAILS and stop in performance.detail


@pytest.mark.parametrize("model", ["full", "0rtt-fs", "0rtt-fs/lifetime", "5g-aka"])
def test_an_honest_run_is_judged_to_break_nothing(suite, hosts, model):
    loaded = suite.load(model)
    problem, stand_ins = loaded.problems[0], read_settings(suite).stand_ins
    execution = honest_runs(loaded.protocol)[0].execution
    for prop in problem.properties:
        for kind in prop.attack_kinds:
            found = perform(
                hosts[0], problem, stand_ins, Attack(kind, execution, (), (), None, (problem, prop))
            )
            assert found.detail == f"every move is made, but there is no {kind}"


def test_a_secret_that_the_scenario_keeps_is_not_handed_over(suite, hosts):
    (attack,) = (
        each.attack for cell, each in attacks_of(suite, "psk-only") if cell[1:] == ("late-leak", "Q4")
    )
    problem = suite.load("psk-only").problem("no-leak")
    found = perform(hosts[0], problem, {}, attack)
    assert (found.staging, found.detail) == (Staging.FAILS, "what setup#1 makes by `new psk` does not leak")
