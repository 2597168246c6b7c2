from functools import cache
from itertools import combinations
from xml.etree import ElementTree

import pytest

from n32verify.checker.replay import replay
from n32verify.language.suite import Suite
from n32verify.report.html.svg import Figure
from n32verify.report.sequence_chart import Box
from n32verify.report.story.scenes import Delivery
from n32verify.report.story.summary import tell_attack
from n32verify.runner.equivalence import searched
from n32verify.traces.text import read_trace
from support.report_examples import SUITE
from support.two_sided_doors import DOORS, door_suite


@pytest.fixture(scope="module")
def told(tmp_path_factory):
    doors = Suite(door_suite(tmp_path_factory.mktemp("doors")))

    @cache
    def account(model, scenario="", moves=()):
        suite = doors if model in DOORS else SUITE
        problem = suite.load(model).problem(scenario) if scenario else suite.load(model).problems[0]
        (prop,) = problem.properties
        trace = read_trace(prop.attack_kinds[0], moves) if moves else searched(problem, 3)[prop.id].trace
        return tell_attack(problem.protocol, prop, replay(problem, prop, trace), suite.lemmas.classes)

    return account


def marked(story, mark):
    return [scene.number for scene in story.scenes if getattr(scene, mark)]


@pytest.mark.parametrize(
    ("model", "observation"),
    [
        ("silent", "On the left, Door answers with `welcome`. On the right, Door stays silent."),
        ("constant", 'On the left, Door\'s `mood` is `"glad"`. On the right, it is `"sad"`.'),
        ("form", "On the left, Door's `reply` is an `Open` message. On the right, it has another form."),
        ("channel", "equals the `hash` that the attacker computes from Door's `note` on `wire`."),
        ("leak", "computes from the leaked `key` and Door's `tag`. On the right, the two differ."),
        ("0rtt/ticket-linkability", "the `id` in Later vSEPP's `first_flight` equals the `id` in vSEPP's"),
    ],
)
def test_the_observation_is_in_words(told, model, observation):
    assert observation in told(model).explanation


@pytest.mark.parametrize(
    ("model", "step", "on_the_right"),
    [
        ("silent", 3, "Door finds that `key == favourite` fails."),
        ("stops", 2, "Alarm stops, since `check armed: key == either(key, hash(key))` fails."),
        ("rejects", 3, "Alarm rejects the message, and stops."),
        ("form", 3, "Door sends `Shut`."),
        ("lookup", 4, "Door finds that `read guests[favourite] as guest` fails."),
    ],
)
def test_the_runs_part_at_the_first_step_that_differs(told, model, step, on_the_right):
    account = told(model)
    assert account.parting.startswith(f"The runs part at step {step}. ")
    assert account.parting.endswith(f"On the right, {on_the_right}")
    assert [marked(story, "is_parting") for story in account.stories] == [[step], [step]]


def test_runs_that_are_alike_mark_only_what_the_test_uses(told):
    account = told("leak")
    assert account.headline.endswith("once the long-term key leaks")
    assert account.parting.endswith("The test uses step 3 and step 5.")
    for story in account.stories:
        assert (marked(story, "is_parting"), marked(story, "is_tested")) == ([], [3, 5])


def test_a_replayed_challenge_draws_two_kinds_of_failure(told):
    account = told("5g-aka/linkability", "no-leak")
    assert account.explanation.endswith("is `MacFailure`. On the left, it is a `SyncFailure` message.")
    assert "the right side has `other_supi` and `other_k`" in account.difference
    assert not account.summary.is_passive
    assert [story.scenes[-1].picture.heading for story in account.stories] == [
        "The test fails",
        "The test holds",
    ]
    assert all(Delivery.REPLAYED in [scene.delivery for scene in story.scenes] for story in account.stories)


def test_an_active_attacker_is_said_to_decrypt(told):
    account = told("full/server-identity", "no-leak")
    assert "that the attacker decrypts from hSEPP's `server_flight`" in account.explanation
    assert "send messages of its own" in account.needs[0]
    assert (
        account.stories[1].scenes[-1].derivation[-1]
        == "It compares. `other_certificate` is not `certificate`."
    )


@pytest.mark.parametrize(
    ("model", "scenario", "test", "observation"),
    [
        ("form", "no-leak", "evaluates door#1.m1.2", "On the right, Door's `reply` is a `Shut` message."),
        (
            "form",
            "no-leak",
            "compares (door#1.m1.2, door#1.m1.2)",
            "On the left, the attacker cannot get the `y`",
        ),
        ("silent", "no-leak", 'evaluates seal(a1, "0", door#1.m1)', "On the right, Door stays silent."),
    ],
)
def test_a_test_that_the_search_would_not_choose_is_told_too(told, model, scenario, test, observation):
    opening = ("setup#1 opens", "badge#1 opens setup#1", "door#1 opens setup#1")
    idle = ("badge#1 receives a1", "door#1 receives badge#1.m1", "door#1 receives badge#1.m1")
    account = told(model, scenario, (*opening, *idle, f"attacker {test}"))
    assert observation in account.explanation
    assert "Badge is not waiting for a message." in [scene.sentence for scene in account.stories[1].scenes]


@pytest.mark.parametrize("cell", [("leak",), ("rejects",), ("5g-aka/linkability", "no-leak")])
def test_both_sides_fit_their_charts_and_one_file(told, cell):
    figure = Figure.of(told(*cell).stories, "Title")
    for chart in (chart for panel in figure.panels for chart in (panel.chart, panel.for_phone)):
        boxes = [[shape for shape in layer.shapes if isinstance(shape, Box)] for layer in chart.layers[1:]]
        assert all(0 <= box.x <= chart.width - box.width for own in boxes for box in own)
        for upper, lower in combinations(boxes, 2):
            assert max(box.y + box.height for box in upper) <= min(box.y for box in lower)
    left, right = ([layer.top for layer in panel.chart.layers] for panel in figure.panels)
    assert all(one == other for one, other in zip(left, right, strict=False))
    svg = ElementTree.fromstring(figure.file)
    assert {"Left side", "Right side", "The test holds", "The test fails"} <= set(svg.itertext())
    assert int(svg.get("width")) > sum(panel.chart.width for panel in figure.panels)
