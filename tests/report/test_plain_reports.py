import io
import json
import re
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import pytest
from rich.console import Console

from n32verify.gate.diagnostics import Severity, about
from n32verify.report import wording
from n32verify.report.files import junit_xml, results_json, summary_markdown
from n32verify.report.terminal import print_acceptance, print_outcome, print_verdict
from n32verify.runner.results import Cell, Verdict
from support.scratch_suite import HARMLESS, KEPT, PIN_IN_CLEAR, ScratchSuite, saying

ALL = ("proverif", "tamarin", "embedded")
HOSTILE = "<script>[bold]|*x*\x1b[31m\x00</script>"


@pytest.fixture
def accepted(tmp_path):
    scratch = ScratchSuite(tmp_path)
    scratch.accept(*ALL)
    return scratch


def print_in_full(console, outcome):
    print_outcome(console, outcome, in_full=True)


def print_run(console, outcome):
    print_outcome(console, outcome)
    print_verdict(console, outcome, Path("index.html"))


def printed(what, width=80, printer=print_run):
    console = Console(file=io.StringIO(), width=width, soft_wrap=True)
    printer(console, what)
    return console.file.getvalue()


def test_a_scenario_has_one_matrix_and_a_line_on_who_showed_what(accepted):
    assert printed(accepted.verify(*ALL, scenarios=["no-leak"])).startswith(
        "Protocols\n"
        "no-leak    shown    pin-secret\n"
        "    badge  attack   proved\n"
        "  Shown by ProVerif, Tamarin and the embedded search (bounded (3) on 1 cell).\n\n"
    )


def test_a_bounded_result_alone_is_never_printed_as_proved(tmp_path):
    text = printed(ScratchSuite(tmp_path).verify("embedded", names=["badge"], scenarios=["no-leak"]))
    assert "    badge  attack   bounded\n" in text and "proved" not in text


def test_on_request_each_engine_has_its_rows(accepted):
    assert printed(accepted.verify(*ALL, scenarios=["no-leak"]), printer=print_in_full).startswith(
        "Protocols\n"
        "no-leak    shown    pin-secret\n"
        "  ProVerif 1.0 and Tamarin 1.0\n"
        "    badge  attack   proved\n"
        "  The embedded search, bounded at 3 instances per role\n"
        "    badge  attack   bounded\n"
    )


def test_provers_that_differ_get_a_row_each(accepted):
    text = printed(
        accepted.verify(*ALL, scenarios=["no-leak"], tamper=saying(Verdict.ERROR, KEPT, "tamarin"))
    )
    assert "  ProVerif 1.0\n    badge  attack   proved\n  Tamarin 1.0\n    badge  attack   error!\n" in text
    assert text.endswith("FAILED: engine failed.\n")


def test_without_provers_their_recorded_evidence_is_shown_as_such(accepted):
    text = printed(accepted.verify("embedded"))
    assert "  Shown by the embedded search. Recorded from ProVerif and Tamarin.\n" in text
    assert "Not run: ProVerif and Tamarin (not installed)." in text
    accepted.edit(*HARMLESS)
    text = printed(accepted.verify("embedded"))
    assert "OUTDATED, for an earlier model\n    badge  stale    stale\n" in text
    assert ": current" not in text


def test_a_narrow_window_gets_lists(accepted):
    accepted.edit("[property.shown]", "[property.a-property-with-a-very-long-name]", "lemmas/badge.toml")
    accepted.edit("verify shown", "verify a-property-with-a-very-long-name")
    accepted.accept(*ALL, allow_loss=True)
    for printer, line in (
        (print_run, "  proved   pin-secret"),
        (print_in_full, "  proved   bounded  pin-secret"),
    ):
        lines = printed(accepted.verify(*ALL), 52, printer).splitlines()
        assert line in lines and max(map(len, lines)) <= 52


def test_long_variant_names_are_shortened_under_their_parent(accepted):
    accepted.write("models/badge/with-a-longer-name.handshake", 'variant "V" of badge\n')
    accepted.accept(*ALL)
    text = printed(accepted.verify(*ALL), width=44)
    assert "    badge                 attack  proved\n     /with-a-longer-name  attack  proved\n" in text


def test_diagnostics_are_gathered_without_claiming_other_combinations():
    def diagnostic(scenario, name, engine):
        return about(Cell("m", scenario, name), Severity.MISMATCH, "changed", "so", engine=engine)

    diagnostics = [diagnostic(s, p, e) for s in "st" for p in "PQ" for e in ("proverif", "tamarin")]
    (topic,) = wording.topics([*diagnostics, diagnostic("u", "P", "tamarin")])
    places = [group.place for group in topic.groups]
    assert places == ["m P, Q under s, t (ProVerif, Tamarin)", "m P under u (Tamarin)"]


def test_accept_lists_lost_guarantees_first(accepted):
    accepted.edit(*PIN_IN_CLEAR)
    text = printed(accepted.accept(*ALL, allow_loss=True), printer=print_acceptance)
    assert text.startswith(
        "Guarantees lost\n  badge pin-secret under no-leak: proved -> attack (disclosure)\n"
    )


def test_waivers_show_in_every_report(tmp_path):
    scratch = ScratchSuite(tmp_path)
    scratch.edit("setup:", 'waive tamarin pin-secret under no-leak "too slow"\n\nsetup:')
    scratch.accept(*ALL)
    outcome = scratch.verify(*ALL)
    for text in (printed(outcome), summary_markdown(outcome), junit_xml(outcome), results_json(outcome, {})):
        assert "too slow" in text
    assert "Tamarin (waived on 1 cell)" in printed(outcome)


def test_junit_counts_what_failed_and_what_did_not_run(accepted):
    def tally(outcome):
        root = ElementTree.fromstring(junit_xml(outcome))
        skipped = sum(int(suite.get("skipped")) for suite in root)
        return [*(int(root.get(name)) for name in ("tests", "failures", "errors")), skipped]

    assert tally(accepted.verify(*ALL)) == [12, 0, 0, 0]
    assert tally(accepted.verify("embedded")) == [12, 0, 0, 8]
    assert tally(accepted.verify(*ALL, tamper=saying(Verdict.UNKNOWN, KEPT, "tamarin"))) == [12, 0, 1, 0]
    assert tally(accepted.verify(*ALL, scenarios=["early-leak"])) == [1, 1, 0, 0]
    accepted.edit(*HARMLESS)
    assert tally(accepted.verify("proverif", "embedded")) == [14, 2, 0, 4]


def test_junit_has_only_what_jenkins_accepts(accepted):
    """Its xUnit plugin refuses a whole file for one attribute that junit-10.xsd lacks."""
    counts = {"name", "tests", "failures", "errors", "time"}
    attributes = {
        "testsuites": counts,
        "testsuites/testsuite": counts | {"skipped"},
        "testsuites/testsuite/testcase": {"classname", "name", "time"},
        "testsuites/testsuite/testcase/failure": {"type", "message"},
        "testsuites/testsuite/testcase/error": {"type", "message"},
        "testsuites/testsuite/testcase/skipped": {"message"},
        "testsuites/testsuite/testcase/system-out": set(),
    }
    seen = {}

    def visit(element, path):
        seen.setdefault(path, set()).update(element.attrib)
        assert re.fullmatch(r"\d+\.\d{3}", element.get("time", "0.000"))
        for child in element:
            visit(child, f"{path}/{child.tag}")

    not_xml = HOSTILE + "\ufffe\udc80]]>"
    outcomes = [accepted.verify(*ALL, tamper=saying(Verdict.ERROR, KEPT, "tamarin", detail=not_xml))]
    accepted.edit(*PIN_IN_CLEAR)
    for outcome in (*outcomes, accepted.verify("embedded")):
        root = ElementTree.fromstring(junit_xml(outcome).encode())
        visit(root, root.tag)
    assert seen == attributes


def test_results_json_keeps_recorded_evidence_out_of_the_results(accepted):
    accepted.edit(*HARMLESS)
    document = json.loads(results_json(accepted.verify("embedded"), {}))
    assert {each["engine"] for each in document["results"]} == {"embedded"}
    assert (document["status"], {each["current"] for each in document["recorded"]}) == (1, {False})


def test_users_text_stays_text(accepted):
    outcome = accepted.verify(*ALL, tamper=saying(Verdict.ERROR, KEPT, "tamarin", detail=HOSTILE))
    outcome = replace(outcome, diagnostics=(replace(outcome.diagnostics[0], difference=("```", HOSTILE)),))
    assert "<script>[bold]|*x* [31m </script>" in printed(outcome)
    assert "<script>" in ElementTree.fromstring(junit_xml(outcome)).find(".//error").get("message")
    summary = summary_markdown(outcome)
    assert r"&lt;script>\[bold\]\|\*x\* \[31m &lt;/script>" in summary
    assert "````diff\n```\n" in summary


def test_a_recorded_attack_that_does_not_replay_is_stale_in_every_report(accepted):
    record = accepted.read()
    theft = next(line for line in record.splitlines(keepends=True) if "attacker steals" in line)
    accepted.write("expected/badge.toml", record.replace(theft, ""))
    outcome = accepted.verify("embedded", scenarios=["late-leak"], properties=["pin-secret"])
    for text in (printed(outcome), summary_markdown(outcome)):
        assert "OUTDATED" in text and " stale" in text and ": current" not in text
    recorded = json.loads(results_json(outcome, {}))["recorded"]
    assert [each["current"] for each in recorded if each["property"] == "pin-secret"] == [False] * 3


def test_an_engine_that_is_waived_on_every_cell_is_not_said_to_have_shown_any(tmp_path):
    scratch = ScratchSuite(tmp_path)
    scratch.edit("setup:", 'waive tamarin shown, pin-secret under no-leak, late-leak "too slow"\n\nsetup:')
    scratch.accept(*ALL)
    text = printed(scratch.verify(*ALL))
    assert "Tamarin: waived." in " ".join(text.split()) and "Tamarin (waived" not in text
