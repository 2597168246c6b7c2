import io
import json
from dataclasses import replace

import docx
import pytest

from n32verify.analyses.details import with_details
from n32verify.analyses.dossier import published_outcome
from n32verify.analyses.verify import outcome_of
from n32verify.engines.registry import prover
from n32verify.gate.acceptance import record_results
from n32verify.gate.selection import EngineChoice, select
from n32verify.language.suite import Suite
from n32verify.runner.decide import decide
from n32verify.runner.generation import model_hash
from n32verify.runner.results import NOT_INSTALLED, Verdict
from n32verify.runner.settings import Settings
from support.report_examples import HOSTILE, broken_links, rendered, text_of
from support.scratch_suite import command
from support.two_sided_doors import door_suite

ENGINES = EngineChoice(("proverif", "embedded"), {"tamarin": NOT_INSTALLED})
REQUIREMENTS = """\
format = 1
source = "Door manual"
models = ["hidden"]
[[requirement]]
title = "Secrecy"
properties = ["code-secret"]
scenarios = ["no-leak"]
"""
DECISIONS = 'format = 1\nsource = "Door manual"\nscenarios = ["no-leak"]\n[assessment]\nhidden = "Fine."\n'
FINDING = """\
format = 1
[[finding]]
title = "The code falls with the key."
says = "On either side."
fails = ["hidden late-leak.left code-secret"]
"""


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """The search runs, and ProVerif is taken to prove what the search leaves open."""
    root = door_suite(tmp_path_factory.mktemp("doors"), ["silent", "hidden"])
    (root / "models/contents.toml").write_text(FINDING)
    (root / "lemmas/papers").mkdir()
    (root / "lemmas/papers/requirements.toml").write_text(REQUIREMENTS)
    (root / "lemmas/papers/decisions.toml").write_text(DECISIONS)
    selection = select(Suite(root), [], with_unaccepted=True)
    results = []
    for problem in selection.problems:
        for each in decide([problem], ["embedded"], Settings()):
            verdict = Verdict.ATTACK if each.trace else Verdict.PROVED
            own = {"model_hash": model_hash(problem, "proverif"), "certificate": None, "bound": None}
            results += [
                each,
                replace(each, engine="proverif", verdict=verdict, detail="", excused_by=(), **own),
            ]
    assert not record_results(selection, ENGINES, results, allow_loss=False).status
    return root, results


def drawn(outcome, folder):
    files = rendered(outcome)
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    return files


@pytest.fixture(scope="module")
def live(run, tmp_path_factory):
    suite, folder = Suite(run[0]), tmp_path_factory.mktemp("live")
    outcome = with_details(outcome_of(select(suite, []), ENGINES, run[1]), suite)
    assert not outcome.status and not broken_links(drawn(outcome, folder))
    return folder


def test_the_attack_has_a_chart_and_steps_for_each_side(live):
    page = live / "attacks/silent/no-leak/unlinkable.html"
    text = text_of(page)
    assert "On the left, Door answers with welcome. On the right, Door stays silent." in text
    assert "the left side has key, and the right side has other_key" in text
    assert page.read_text("utf-8").count('class="wide side"') == 2
    assert "Left side, with key" in text and "Right side, with other_key" in text


def test_a_proof_carries_its_conditions_and_the_passive_one_says_so(live):
    conditions = json.loads((live / "results.json").read_text())["conditions"]
    said = {
        (each["scenario"], word)
        for each in conditions
        for word in ("passive", "lengths")
        if word in each["text"]
    }
    assert said == {("eavesdropper", "passive"), ("eavesdropper", "lengths"), ("no-leak", "lengths")}
    for name in ("protocols/hidden.html", "index.html"):
        assert "only against a passive attacker" in text_of(live / name)
    assert "only against a passive attacker" in (live / "summary.md").read_text("utf-8")


def test_a_search_that_finds_no_test_beside_a_proof_is_no_trouble(live):
    terminal = " ".join((live / "terminal").read_text("utf-8").split())
    assert "Shown by ProVerif. The embedded search: no test found." in terminal and "unknown" not in terminal
    assert "Waived and undecided" not in text_of(live / "index.html")
    assert 'class="badge unknown"' not in (live / "protocols/hidden.html").read_text("utf-8")
    assert (live / "junit.xml").read_text().count('<skipped message="it found no test') == 2
    results = json.loads((live / "results.json").read_text())["results"]
    assert {each["verdict"] for each in results if each["abstained"]} == {"unknown"}
    attack = next(each for each in results if each["model"] == "silent")
    assert attack["kind"] == "distinguisher" and (live / attack["trace"]).is_file()


def test_each_side_has_its_honest_run_and_its_verdicts(live):
    text = text_of(live / "protocols/hidden.html")
    for side in ("left", "right"):
        assert f"The honest run of the {side} side" in text and f"Late leak, {side} side" in text
    assert "late leak, left side" in text_of(live / "index.html")


def test_requirements_and_decisions_take_both_sides(live):
    text = text_of(live / "index.html")
    assert "met, under conditions" in text and "To be ruled out: late leak, right side." in text


def test_the_dossier_holds_both_sides_and_checks(run, tmp_path):
    assert command("dossier", "--suite", run[0], "--out", tmp_path / "d").status == 0
    assert command("dossier", "--check", tmp_path / "d").status == 0
    text = text_of(tmp_path / "d/dossier.html")
    for words in ("Formally, indistinguishability: The left side", "Door stays silent", "cannot prove it"):
        assert words in text
    assert 'id="proof:hidden/no-leak.left/code-secret"' in (tmp_path / "d/dossier.html").read_text("utf-8")
    assert "passive = true" in (tmp_path / "d/suite/lemmas/lemmas.toml").read_text()
    word = docx.Document(io.BytesIO((tmp_path / "d/dossier.docx").read_bytes()))
    captions = [each.text for each in word.paragraphs if "attack:silent" in each.text]
    assert [each.rpartition(", ")[2] for each in captions] == ["left side", "right side"]


def test_a_prover_that_declines_gives_its_reason_and_no_model(tmp_path, monkeypatch):
    monkeypatch.setenv("N32VERIFY_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(type(prover("tamarin")), "declines", lambda *_: "it is shy")
    root = door_suite(tmp_path / "doors", ["constant"])
    assert command("accept", "--suite", root, "--engine", "embedded").status == 0
    files = drawn(published_outcome(Suite(root)), tmp_path / "out")
    assert "Tamarin declines no-leak and has no model there, since it is shy." in text_of(
        tmp_path / "out/protocols/constant.html"
    )
    assert "Tamarin declines constant, since it is shy." in text_of(tmp_path / "out/dossier.html")
    assert not [name for name in files if name.endswith(".spthy")]


def test_a_prover_that_abstains_beside_an_attack_is_no_trouble(run):
    def abstaining(result):
        if (result.engine, result.cell.model) != ("proverif", "silent"):
            return result
        return replace(result, verdict=Verdict.UNKNOWN, trace=None, excused_by=(Verdict.ATTACK,))

    outcome = outcome_of(select(Suite(run[0]), ["silent"]), ENGINES, map(abstaining, run[1]))
    (status,) = outcome.statuses.values()
    assert status.is_plain and status.of("proverif").words == "no proof"
    assert status.of("tamarin").words == "not run"


def test_text_in_an_either_stays_text(tmp_path):
    root = door_suite(tmp_path / "doors", ["constant"])
    path = root / "models/constant.handshake"
    path.write_text(path.read_text().replace("glad", HOSTILE))
    assert command("accept", "--suite", root, "--engine", "embedded").status == 0
    files = rendered(published_outcome(Suite(root)))
    pages = [content for name, content in files.items() if name.endswith((".html", ".svg"))]
    assert any(b"&lt;script&gt;" in each for each in pages) and not any(b"<script>" in each for each in pages)
