"""Each example of docs/how-to.md and docs/privacy.md has the verdicts that it states."""

import re

import pytest

from n32verify.language.suite import Suite
from n32verify.protocol.problem import AttackKind
from n32verify.resources import SHIPPED
from n32verify.runner.equivalence import searched
from n32verify.runner.honest_runs import honest_run_fault, honest_runs
from n32verify.traces.text import read_trace
from support.search_examples import results_of

PAGE = (SHIPPED / "docs/how-to.md").read_text(encoding="utf-8")
EXAMPLES = {text.split('"')[1]: text for text in re.findall(r"```handshake\n(.*?)```", PAGE, re.DOTALL)}
SWAPPED = "  check fresh: before lifetime\n  unique seen[data] until lifetime\n"


@pytest.fixture(scope="module")
def verdicts(tmp_path_factory):
    root = tmp_path_factory.mktemp("how-to")
    (root / "lemmas").mkdir()
    (root / "lemmas/own.toml").write_text(re.search(r"```toml\n(.*?)```", PAGE, re.DOTALL)[1], "utf-8")

    def of(text):
        model = Suite(root).parse(text, "example")
        assert honest_run_fault(honest_runs(model.protocol)) is None
        return [
            f"{each.scenario.id}: " + ", ".join(f"{r.cell.property} {r.verdict}" for r in results_of(each))
            for each in model.problems
        ]

    return of


@pytest.mark.parametrize("title", EXAMPLES)
def test_an_example_has_its_verdicts(verdicts, title):
    assert verdicts(EXAMPLES[title]) == re.findall(r"^# (.*)", EXAMPLES[title], re.MULTILINE)


@pytest.mark.parametrize(
    ("title", "old", "new", "verdict"),
    [
        ("One bad operator", "unless revealed", "unless ever revealed", "compromise: kept proved"),
        ("A cache that forgets", "".join(SWAPPED.splitlines(True)[::-1]), SWAPPED, "no-leak: single attack"),
        ("Ask the core network", ", bound", "", "no-leak: kept proved, authentic attack"),
    ],
)
def test_the_edits_that_it_suggests(verdicts, title, old, new, verdict):
    assert verdict in verdicts(EXAMPLES[title].replace(old, new))


def test_the_example_of_privacy_has_its_trace_and_its_repair(suite):
    page = (SHIPPED / "docs/privacy.md").read_text(encoding="utf-8")
    text, moves = re.findall(r"```\w*\n(.*?)```", page, re.DOTALL)
    repaired = text.replace("  send beacon: hash(id)", "  new salt\n  send beacon: hash((id, salt))")
    found, none = (
        searched(suite.parse(each, "beacon").problems[0], 2)["unlinkable"] for each in (text, repaired)
    )
    assert found.trace == read_trace(AttackKind.DISTINGUISHER, moves.splitlines())
    assert none.trace is None
