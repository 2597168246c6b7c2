"""Branches, reveals, deadlines, channels, private ids and xor mean the same to every engine."""

import pytest

from n32verify.analyses.cost.settings import read_settings
from n32verify.analyses.cost.tally import tallies
from n32verify.analyses.mutation.mutants import Mutator
from n32verify.analyses.threats.frontier import Space
from n32verify.checker.replay import replay
from n32verify.report.sequence_chart import lay_out
from n32verify.report.story.scenes import Transfer
from n32verify.report.story.summary import tell_attack
from n32verify.runner.decide import decide
from n32verify.runner.honest_runs import honest_run_fault, honest_runs
from n32verify.runner.settings import Settings
from support.form_cases import CASES, PAIR, Forms
from support.search_examples import results_of


@pytest.fixture(scope="module")
def forms(tmp_path_factory):
    return Forms(tmp_path_factory.mktemp("forms"))


def check(case, result):
    outcome = result.trace.kind if result.trace else result.verdict
    assert outcome == case.verdict or (outcome == "unknown" and result.engine in case.abstaining), (
        result.detail
    )


def account_of(forms, name):
    problem = forms.problem(CASES[name])
    (prop,), (result,) = problem.properties, results_of(problem)
    return tell_attack(
        problem.protocol, prop, replay(problem, prop, result.trace), forms.suite.lemmas.classes
    )


@pytest.mark.parametrize("name", CASES)
def test_the_search(forms, name):
    problem = forms.problem(CASES[name])
    assert honest_run_fault(honest_runs(problem.protocol)) is None
    (result,) = results_of(problem)
    check(CASES[name], result)
    if result.trace:
        assert lay_out(account_of(forms, name).story).height > 0


@pytest.mark.parametrize("name", CASES)
@pytest.mark.parametrize(
    "engine", [pytest.param(name, marks=getattr(pytest.mark, name)) for name in ("proverif", "tamarin")]
)
def test_the_provers(forms, engine, name):
    (result,) = decide([forms.problem(CASES[name])], [engine], Settings(jobs=1, timeout=20))
    check(CASES[name], result)


@pytest.mark.parametrize(
    ("name", "sentence", "need"),
    [
        (
            "no forward secrecy",
            "The long-term key (`k`) is revealed. The runs go on.",
            "while the runs go on",
        ),
        ("a cache that forgets before the ticket", "has passed", "To wait until"),
        (
            "a scenario reads a channel",
            "The attacker reads a message on `core`",
            "To read the channel `core`.",
        ),
        ("a scenario writes to a channel", "and sends it to b on `core`.", "To write to the channel `core`."),
        ("replies are swapped", "sends `ask` to b on `core`.", "No secret has to leak."),
        ("else of a decryption is reached", 'finds that `m = open(k, "0", c)` fails', "messages of its own"),
    ],
)
def test_what_an_attack_page_says(forms, name, sentence, need):
    account = account_of(forms, name)
    assert sentence in " ".join(scene.sentence for scene in account.story.scenes)
    assert need in " ".join(account.needs)
    assert {lane.party for lane in account.story.lanes} <= {"a", "b", "Attacker"}


def test_a_message_on_a_channel_is_one_arrow(forms):
    pictures = [scene.picture for scene in account_of(forms, "replies are swapped").story.scenes]
    arrows = [each for each in pictures if isinstance(each, Transfer)]
    assert [each.label for each in arrows] == ["ask on core", "reply on core"]
    assert all(each.sender and each.receiver and each.delivery is None for each in arrows)


def test_a_mutation_changes_every_path_and_keeps_the_tags(forms):
    body = f"{PAIR} | role a (k):; send m: hash(k) | role b (k):; receive m: x; check x: x == hash(k)"
    mutator = Mutator(forms.model(f"{body}; if x == k:; > send x; new s; secret s").protocol)
    assert [id for id in mutator.mutations if id.startswith("drop-check")] == [
        "drop-check/b/x",
        "drop-check/b/if-1",
    ]
    assert not any(
        step.name == "check x" for _, step in mutator.mutant("drop-check/b/x").protocol.all_steps()
    )

    problem = forms.problem(CASES["the peer's reveal excuses, and one's own is harmless"])
    reused = Mutator(problem.protocol.described).mutant("reuse/setup/long-term").posed(problem)
    (result,) = results_of(reused)
    # Only a key that two parties share is a way round the excuse.
    assert sum(move.actor.startswith("setup#") and move.action == "opens" for move in result.trace.moves) == 2


def test_the_threats_of_a_role_with_branches_have_one_axis(forms):
    model = forms.model(
        "role a:; new s : ephemeral; secret s; receive x; if x == g:; > send x | role b:; send g"
    )
    assert [str(axis) for axis in Space(model).axes] == ["ephemeral@a"]


@pytest.mark.parametrize("name", ["a mask does not authenticate", "replies are swapped"])
def test_cost_counts_sums_and_messages_on_channels(forms, name):
    (tally,) = tallies(forms.problem(CASES[name]).protocol, read_settings(forms.suite))
    assert tally.client.bytes_sent >= 32


@pytest.mark.parametrize(("nonce", "is_stuck"), [("0", False), ("1", True)])
def test_a_role_that_the_honest_branch_starts_must_finish(forms, nonce, is_stuck):
    model = forms.model(
        'role a:; send m: "go" | role b:; receive m: x; new k, s; secret s; send c: seal(k, "0", s);'
        ' if x == "go":; > start c(k); else:; > stop'
        f' | role c (k):; receive c: sealed; text = open(k, "{nonce}", sealed); send text'
    )
    assert bool(honest_run_fault(honest_runs(model.protocol))) == is_stuck
