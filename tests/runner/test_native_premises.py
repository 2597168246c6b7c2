"""The second job on a ProVerif file, and the copies that ask only some of its queries."""

import pytest

from n32verify.runner.decide import decide
from n32verify.runner.native_models import NativeJob
from n32verify.runner.settings import Settings
from support.fake_provers import native_model

HEAD = """\
free c: channel. free s: bitstring [private]. const a: bitstring. table t(bitstring).
event begun(bitstring). event done(bitstring). event other.
"""
RUNS = "event begun(a); insert t(a); event other; event done(a)"
STICKS = "event begun(a); event other; in(c, =s); insert t(a); event done(a)"


def model(folder, declarations, process="0"):
    return native_model(folder, text=f"{HEAD}{declarations}\nprocess {process}")


def results(file):
    return decide([], ["proverif"], Settings(jobs=1), native_models=[file])


@pytest.mark.proverif
@pytest.mark.parametrize(
    "declarations",
    [
        "query x: bitstring; event(done(x)) ==> event(begun(x)).",
        "query x: bitstring; inj-event(done(x)) ==> inj-event(begun(x)) [induction].",
        "query x: bitstring, i, j: time; (event(done(x))@i ==> event(begun(x))@j && j < i).",
        "query x: bitstring; (event(other) && event(done(x))) && attacker(x) ==> event(begun(x)).",
        "query x: bitstring; table(t(x)) ==> event(begun(x)).",
        "query let y = a in event(done(y)) ==> event(begun(y)).",
        "query y <- a; event(done(y)) ==> event(begun(y)); putbegin event: other.",
        "query x, y: bitstring; event(done(x)) && event(done(y)) ==> x = y.",
        "def Q(e) { query x: bitstring; event(e(x)) ==> event(begun(x)). } expand Q(done).",
        "query event(done(a)) ==> false || event(other).",
    ],
)
def test_a_correspondence_is_vacuous_when_no_run_reaches_its_premise(tmp_path, declarations):
    [reached], [stuck] = (results(model(tmp_path, declarations, each)) for each in (RUNS, STICKS))
    assert (reached.verdict, reached.detail, stuck.verdict) == ("proved", "", "vacuous")


@pytest.mark.proverif
def test_each_correspondence_gets_the_answer_on_its_own_premise(tmp_path):
    (tmp_path / "default.pvl").write_text("event never. event seen. query event(never) ==> event(seen).")
    declarations = """def Q(e) { query x: bitstring; attacker(s); event(e(x)) ==> event(other). }
        expand Q(done). weaksecret s. expand Q(begun). query event(other) ==> event(begun(a))."""
    found = [each.verdict for each in results(model(tmp_path, declarations, STICKS))]
    assert found == ["vacuous", "proved", "vacuous", "proved", "proved", "attack", "proved"]


@pytest.mark.parametrize(
    "query",
    [
        "attacker(s)",
        "event(done(a))",
        "event(done(a)) ==> false",
        "attacker(s) ==> event(other)",
        "secret s",
        "==>",
    ],
)
def test_what_is_meant_not_to_happen_needs_no_second_job(tmp_path, query):
    file = model(tmp_path, f"query {query}.")
    assert file.premise_model(file.asked) is None


@pytest.mark.proverif
def test_a_premise_that_is_not_decided_leaves_the_proof_with_a_doubt(tmp_path):
    text = "set reconstructTrace = false. query event(done(a)) ==> event(other)."
    [result] = results(model(tmp_path, text, RUNS))
    assert result.verdict == "proved"
    assert result.detail == "it may be vacuous: ProVerif cannot tell whether a run reaches `event(done)`"


@pytest.mark.proverif
def test_a_restriction_or_an_axiom_can_make_it_vacuous(tmp_path):
    for keyword in ("restriction", "axiom"):
        text = f"{keyword} event(other) ==> false. query event(done(a)) ==> event(begun(s))."
        assert [each.verdict for each in results(model(tmp_path, text, RUNS))] == ["vacuous"]


def test_a_copy_for_some_queries_keeps_their_declarations_and_every_line(tmp_path):
    file = model(
        tmp_path, "query attacker(s);\n attacker(a).\nquery (* é *)\n event(other) ==> event(done(a))."
    )
    assert file.parts() == [("attacker(s)", "attacker(a)"), ("event(other) ==> event(done)",)]
    whole, first, last = (each.files["model.pv"] for each in (file, *map(file.only, file.parts())))
    assert (b"attacker(a)" in first, b"==>" in first, b"attacker" in last, b"==>" in last) == (1, 0, 0, 1)
    assert {each.count(b"\n") for each in (first, last)} == {whole.count(b"\n")}
    copy, originals = file.only(file.parts()[1]).premise_model(file.asked)
    assert originals == {"event(other) ==> false": "event(other) ==> event(done)"}
    assert b"done(a)" not in copy.files["model.pv"]


@pytest.mark.proverif
def test_a_stopped_job_asks_the_open_declarations_one_by_one(tmp_path):
    file = model(tmp_path, "query attacker(s). query event(other). query attacker(a).", RUNS)
    reading, *parts = NativeJob.of(file).sequels("RESULT not attacker(s[]) is true.\n")
    assert reading.stopped_output
    assert [part.properties for part in parts] == [("event(other)",), ("attacker(a)",)]
    [alone] = results(parts[1].file)
    assert (alone.verdict, alone.output.count("\nRESULT ")) == ("attack", 1)
