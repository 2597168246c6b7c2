import re
import shutil
from dataclasses import replace
from xml.etree import ElementTree

import pytest

from n32verify.analyses.cell_status import resolve_statuses
from n32verify.analyses.verify import outcome_of, recorded_outcome
from n32verify.errors import InputError
from n32verify.gate.selection import EngineChoice, select
from n32verify.language.suite import Suite
from n32verify.output.reports import SITE, safe_path
from n32verify.report.html.attack_page import attack_files
from n32verify.report.html.layout import Section, render
from n32verify.report.html.site import Site
from n32verify.runner.results import Cell, Result, Verdict
from n32verify.traces.text import read_trace
from support.report_examples import (
    HOSTILE,
    SUITE,
    account_of,
    broken_links,
    detailed,
    files_in,
    found,
    links_in,
    make_hostile,
    text_of,
    write_site,
)
from support.scratch_suite import (
    DISCLOSED,
    HARMLESS,
    KEPT,
    NO_REPLAY,
    ONE_SIDED_KEY,
    REPLAYED,
    ScratchSuite,
    saying,
)

pytestmark = pytest.mark.slow

ALL = ("proverif", "tamarin", "embedded")
WAIVER = ("use crypto\n", 'use crypto\nwaive tamarin pin-secret under no-leak "It runs out of memory."\n')
VARIANT = """\
variant "Badge with a cache" of badge
lesson "Remember each code."
store seen
in door:
  before end shown:
    unique seen[code]
"""
REQUIREMENTS = """\
format = 1
source = "the manual"
models = ["badge"]
[[requirement]]
title = "Privacy"
properties = ["pin-secret"]
scenarios = ["no-leak"]
[[requirement]]
title = "Everything"
properties = ["pin-secret", "shown"]
scenarios = ["no-leak"]
reported = { badge = "supported" }
"""


@pytest.fixture
def scratch(tmp_path):
    return ScratchSuite(tmp_path / "suite")


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


def lines(outcome, cell, by_engine=True):
    tables = Site(detailed(outcome)).tables
    return [
        (badge.text, badge.engines) for badge in (tables.by_engine() if by_engine else tables).badges(cell)
    ]


def test_each_attack_has_a_page_and_a_chart_and_no_link_is_broken(scratch, out):
    scratch.write("models/badge/cache.handshake", VARIANT)
    outcome = scratch.verify(*ALL, names=("badge", "badge/cache"), tamper=lambda r: replace(r, output="raw"))
    pages = write_site(outcome, out)
    assert set(pages) == {(r.cell, r.engine) for r in outcome.results if r.verdict is Verdict.ATTACK}
    assert {pages[REPLAYED, engine] for engine in ALL} == {"attacks/badge/no-leak/shown.html"}
    files = files_in(out)
    assert broken_links(files) == []
    linked = {path for name, content in files.items() for path, _ in links_in(name, content)}
    forwarding = {name for name, content in files.items() if b'http-equiv="refresh"' in content}
    assert {name for name in files if name.endswith((".html", ".txt"))} - forwarding <= linked
    assert ElementTree.parse(out / "attacks/badge/no-leak/shown.svg").getroot().tag.endswith("}svg")


def test_an_attack_page_says_what_was_asked_who_found_it_and_how_to_see_it_again(scratch, out, monkeypatch):
    monkeypatch.chdir(scratch.root)
    write_site(
        scratch.verify("proverif", names=["badge"], tamper=lambda r: replace(r, output="RESULT 42")), out
    )
    text = text_of(out / "attacks/badge/no-leak/shown.html")
    assert "No leak. The attacker controls the network" in text
    assert "ProVerif1.0 No leak ✗ attack this one this run" in text
    assert "Tamarin No leak not run not installed" in text
    assert "n32verify verify badge --scenario no-leak --property shown" in text
    assert "RESULT 42" in text
    assert re.search(r"1. new pin .* 2. receive badge: sealed .* ✗ end shown\(key, code\)", text)


def test_different_verdicts_never_share_a_line(scratch):
    assert lines(scratch.verify(*ALL, names=["badge"]), KEPT) == [
        ("✓ proved", "ProVerif, Tamarin"),
        ("bounded (3)", "Embedded"),
    ]
    for verdict in (Verdict.VACUOUS, Verdict.UNKNOWN, Verdict.ERROR):
        outcome = scratch.verify(*ALL, names=["badge"], tamper=saying(verdict, KEPT, "tamarin"))
        assert lines(outcome, KEPT)[:2] == [("✓ proved", "ProVerif"), (verdict.value, "Tamarin")]


def test_a_cell_shows_its_strongest_verdict_once_unless_that_hides_a_doubt(scratch, out):
    outcome = scratch.verify(*ALL, names=["badge"])
    assert lines(outcome, KEPT, by_engine=False) == [("✓ proved", "")]
    write_site(outcome, out)
    assert 'href="protocols/badge.html#engines">✓' in (out / "index.html").read_text("utf-8")
    assert "✓ proved ProVerif, Tamarin bounded (3) Embedded" in text_of(out / "protocols/badge.html")
    for verdict, cell in ((Verdict.VACUOUS, KEPT), (Verdict.ERROR, KEPT), (Verdict.PROVED, REPLAYED)):
        outcome = scratch.verify(*ALL, names=["badge"], tamper=saying(verdict, cell, "tamarin"))
        assert lines(outcome, cell, by_engine=False) == lines(outcome, cell)


def test_equal_charts_are_one_page_and_each_cell_keeps_its_address(scratch, out):
    pages = write_site(scratch.verify(*ALL, names=["badge"]), out)
    later = REPLAYED._replace(scenario="late-leak")
    assert pages[later, "tamarin"] == pages[REPLAYED, "proverif"] == "attacks/badge/no-leak/shown.html"
    assert "Also under Late leak." in text_of(out / pages[REPLAYED, "proverif"])
    stub = (out / "attacks/badge/late-leak/shown.html").read_text("utf-8")
    assert 'content="0; url=../../../attacks/badge/no-leak/shown.html"' in stub
    assert sorted(path.name for path in (out / "attacks").rglob("*.svg")) == ["pin-secret.svg", "shown.svg"]


def test_recorded_evidence_is_told_from_live_and_from_stale(scratch, out):
    scratch.accept(*ALL)
    assert lines(scratch.verify("embedded"), KEPT)[0] == ("✓ proved", "ProVerif, Tamarin (recorded)")
    scratch.edit(*HARMLESS)
    outcome = scratch.verify("embedded")
    assert lines(outcome, KEPT) == [("stale", "ProVerif, Tamarin"), ("bounded (3)", "Embedded")]
    write_site(outcome, out)
    text = text_of(out / "index.html")
    assert "Not as expected" in text and "Rerun needed" in text
    assert "ProVerif not run (not installed); stale evidence on 4 questions" in text


def test_a_recorded_attack_that_no_longer_replays_has_no_page(scratch, out):
    scratch.accept(*ALL)
    scratch.edit(*NO_REPLAY)
    outcome = recorded_outcome(Suite(scratch.root))
    assert {cell for cell, _ in write_site(outcome, out)} == {DISCLOSED}
    assert lines(outcome, REPLAYED) == [("stale", "ProVerif, Tamarin, Embedded")]


def test_waivers_and_causes_are_shown(scratch, out):
    scratch.edit(*WAIVER)
    gave_up = saying(Verdict.UNKNOWN, DISCLOSED, "proverif", detail="time ran out", command="proverif x.pv")
    outcome = scratch.verify(*ALL, names=["badge"], tamper=gave_up)
    write_site(outcome, out)
    assert ("waived", "Tamarin") in lines(outcome, KEPT)
    text = text_of(out / "index.html")
    assert "Tamarin waived It runs out of memory." in text
    assert "ProVerif unknown time ran out" in text and "proverif x.pv" in text
    assert "Gave up on a settled cell" in text
    assert "waived for Tamarin: It runs out of memory." in text_of(out / "protocols/badge.html")


def test_a_variant_shows_its_lesson_and_its_edit(scratch, out):
    scratch.write("models/badge/cache.handshake", VARIANT)
    write_site(scratch.verify("embedded", names=["badge/cache"]), out)
    assert "Remember each code." in text_of(out / "index.html")
    text = text_of(out / "protocols/badge/cache.html")
    assert (
        'How it differs from Badge In door code = open(key, "0", sealed) + unique seen[code] Verdicts' in text
    )


def test_a_model_page_has_the_sources_the_key_schedule_and_the_generated_models(out):
    model = SUITE.load("psk-dhe")
    write_site(outcome_of(select(SUITE, ["psk-dhe"], ["no-leak"], ["Q2"]), EngineChoice((), {}), ()), out)
    text = text_of(out / "protocols/psk-dhe.html")
    assert all(note in text for note in (*model.protocol.notes.omits, *model.protocol.notes.adds))
    assert all(
        f"{step.text} {step.source}".strip() in text for role in model.protocol.roles for step in role.steps
    )
    assert "early_secret(psk) = hkdf_extract(zeros, psk) RFC 8446, 7.1" in text
    assert "vSEPP sends first_flight to hSEPP" in text
    assert "inj-event" in text and "rule " in text


def test_an_honest_run_that_sticks_is_drawn_as_far_as_it_goes(scratch, out):
    scratch.edit(*ONE_SIDED_KEY)
    write_site(outcome_of(select(Suite(scratch.root), ["badge"]), EngineChoice((), {}), ()), out)
    assert "The run sticks" in text_of(out / "protocols/badge.html")


def test_an_attack_that_needs_group_algebra_is_labelled_and_wins(scratch, out):
    description = 'protocol "Shares"\nverify pin-secret under no-leak\nrole a:\n  new x\n  new public e\n'
    scratch.write("models/shares.handshake", description + "  secret pin: g^x\n  send g^x^e\n")
    moves = ["a#1 opens", "a#1 claims pin", "a#1 sends m1", "attacker reveals m1^%inverse(a#1.n2)"]
    cell = Cell("shares", "no-leak", "pin-secret")
    results = [
        Result(cell=cell, engine="proverif", verdict=Verdict.PROVED),
        Result(cell=cell, engine="tamarin", verdict=Verdict.ATTACK, trace=read_trace("disclosure", moves)),
    ]
    outcome = outcome_of(select(Suite(scratch.root), ["shares"]), EngineChoice(ALL[:2], {}), results)
    page = write_site(outcome, out)[cell, "tamarin"]
    assert "disclosure, passive, needs group algebra" in text_of(out / "index.html")
    assert "Needs group algebra." in text_of(out / page)
    assert outcome.statuses[cell].strongest.engine == "tamarin"


def test_a_prover_file_is_labelled(scratch, out):
    cell = Cell("../my file.pv", "as-written", "not attacker(s[]) / <b>")
    result = Result(
        cell=cell, engine="proverif", verdict=Verdict.ATTACK, statement="query attacker(s).", output="x"
    )
    empty = outcome_of(select(Suite(scratch.root)), EngineChoice((), {}), ())
    nothing = {"models": (), "expectations": {}, "stale": (), "diagnostics": (), "engines_not_run": {}}
    statuses = resolve_statuses([cell], results=[result], replayed=lambda *_: None, **nothing)
    assert write_site(replace(empty, statuses=statuses, results=(result,), diagnostics=()), out) == {}
    text = text_of(out / "index.html")
    assert "not replayed, and of their proofs only correspondences are checked" in text
    assert f"{cell.property} query attacker(s). ✗ attack ProVerif" in text
    assert sorted(path.name for path in out.parent.iterdir()) == ["out", "suite"]


def test_requirements_follow_from_the_verdicts(scratch):
    scratch.write("lemmas/papers/requirements.toml", REQUIREMENTS)

    def statuses(*engines, **options):
        table = detailed(scratch.verify(*engines, names=["badge"], **options)).details.requirements
        return [result.status for _, (result,) in table.rows]

    assert statuses(*ALL) == ["met", "not met"]
    assert statuses("embedded") == ["met within the bound", "not met"]
    assert statuses(*ALL, properties=["pin-secret"]) == ["met", "undecided"]
    assert statuses(*ALL, tamper=saying(Verdict.VACUOUS, KEPT, "tamarin"))[0] == "undecided"
    scratch.edit('["pin-secret"]', '["pin-secrets"]', "lemmas/papers/requirements.toml")
    with pytest.raises(InputError, match=r"(?s)requirements.toml:6:.*did you mean `pin-secret`"):
        statuses("embedded")


def test_recorded_pages_are_the_same_in_another_place_and_without_the_cache(scratch, tmp_path, monkeypatch):
    scratch.accept(*ALL)
    write_site(recorded_outcome(Suite(scratch.root)), tmp_path / "one")
    monkeypatch.setenv("N32VERIFY_CACHE", str(tmp_path / "empty cache"))
    write_site(recorded_outcome(Suite(shutil.copytree(scratch.root, tmp_path / "copy"))), tmp_path / "two")
    assert files_in(tmp_path / "one") == files_in(tmp_path / "two")
    assert not any(str(tmp_path).encode() in content for content in files_in(tmp_path / "one").values())


@pytest.mark.parametrize(
    "change",
    [
        lambda result: replace(result, version="2.0"),
        lambda result: replace(result, output="other output"),
        lambda result: replace(result, bound=5),
        saying(Verdict.UNKNOWN, KEPT, "embedded"),
        ("Badge", "Pass", "models/badge.handshake"),
        ("  new pin\n", '  new pin @ "manual"\n', "models/badge.handshake"),
        ("PIN secret", "Code secret", "lemmas/badge.toml"),
        ("format = 1\n", 'format = 1\n[class]\nlong-term = "the master key"\n', "lemmas/badge.toml"),
    ],
)
def test_cached_pages_follow_each_change(scratch, tmp_path, monkeypatch, change):
    def pages(name, tamper=None):
        write_site(scratch.verify("embedded", names=["badge"], tamper=tamper), tmp_path / name)
        return {path: text for path, text in files_in(tmp_path / name).items() if path.startswith("attacks")}

    before = pages("before")
    tamper = change if callable(change) else scratch.edit(*change)
    warm = pages("warm", tamper)
    monkeypatch.setenv("N32VERIFY_CACHE", str(tmp_path / "empty cache"))
    assert warm == pages("cold", tamper) != before


def test_unchanged_models_are_not_drawn_again(scratch, out, monkeypatch):
    write_site(scratch.verify("embedded", names=["badge"]), out)
    before = files_in(out)
    monkeypatch.delattr("n32verify.report.html.pages._attack_files")
    write_site(
        scratch.verify("embedded", names=["badge"], tamper=lambda r: replace(r, cached=True, seconds=1)), out
    )
    assert files_in(out) == before


def test_a_new_report_removes_the_old_pages_and_nothing_else(scratch, out):
    write_site(scratch.verify("embedded", names=["badge"]), out)
    (out / "attacks/notes.txt").write_text("mine")
    scratch.edit(*NO_REPLAY)
    write_site(scratch.verify("embedded", names=["badge"]), out)
    assert not (out / "attacks/badge/no-leak").exists()
    SITE.folder(out).clear()
    assert files_in(out) == {"attacks/notes.txt": b"mine"}


def test_markup_in_a_description_stays_text(scratch, out):
    make_hostile(scratch)
    write_site(scratch.verify("embedded", names=["badge"], tamper=lambda r: replace(r, output=HOSTILE)), out)
    for name, content in files_in(out).items():
        assert b"<script" not in content or name.endswith(".txt")
        if name.endswith(".svg"):
            assert HOSTILE in ElementTree.fromstring(content)[0].text
    assert HOSTILE in text_of(out / "index.html")


def test_other_analyses_can_add_a_section_and_an_attack_page(scratch, out):
    cell = ("0rtt", "late-leak", "Q4")
    arguments = (SUITE.load("0rtt"), [found(*cell)[0]], account_of(*cell))

    def section(site):
        site.folder.add(
            attack_files("more/x.html", *arguments, found_by="a sweep", command="sweep", links=())
        )
        return Section("more", "More", render("legend.html"))

    write_site(scratch.verify("embedded", names=["badge"]), out, [section])
    assert '<h2 id="more">More</h2>' in (out / "index.html").read_text(encoding="utf-8")
    assert "Found by a sweep." in text_of(out / "more/x.html")


def test_a_trace_that_does_not_replay_gets_no_page(scratch, out):
    def cut_short(result):
        return replace(result, trace=result.trace and replace(result.trace, moves=result.trace.moves[1:]))

    outcome = scratch.verify("embedded", names=["badge"], tamper=cut_short)
    assert write_site(outcome, out) == {}
    assert lines(outcome, REPLAYED) == [("error", "Embedded")]


def test_paths_are_safe_and_distinct():
    names = ["a b", "a-b", "a?b", "..", ".", "", "é", "x" * 300, "C:\\a"]
    paths = {safe_path(name) for name in names}
    assert len(paths) == len(names)
    assert all(re.fullmatch(r"[\w-]{1,90}", path, re.ASCII) for path in paths)
