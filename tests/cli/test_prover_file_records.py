"""A record for each set of flags, and verdicts that are accepted as less than a proof."""

import json
from pathlib import Path

import pytest

from support.scratch_suite import command

MODES = """\
theory Modes begin
rule Make: [ Fr(~k) ] --[ Made(~k) ]-> [ !Stored(~k) ]
#ifdef STOLEN
rule Steal: [ !Stored(k) ] --> [ Out(k) ]
#endif
lemma secret: "All k #i. Made(k) @ i ==> not Ex #j. K(k) @ j"
end
"""
SLOW = MODES.replace(
    "lemma",
    """rule Begin: [ Fr(~x) ] --[ Began(~x) ]-> [ Turn(~x) ]
rule Again: [ Turn(x) ] --[ Turned(x) ]-> [ Turn(x) ]
lemma endless: "All x #i. Turned(x) @ i ==> Ex #j. Began(x) @ j"
lemma""",
)
ILL_FORMED = MODES.replace("#ifdef", "rule Odd: [ Unmade(x) ] --> [ ]\n#ifdef")
SECRET = "free c: channel. free s: bitstring [private]. event e. query attacker(s). process event e"
AXIOM = SECRET.replace("query", "axiom event(e) ==> false. query")
BALLOT = "free c: channel. const a, b: bitstring. process new k: bitstring; out(c, choice[a, b])"
HIDDEN_BALLOT = BALLOT.replace("out(c", "new d: channel; out(d")


@pytest.fixture(autouse=True)
def _folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(text):
    path = Path("m.spthy" if text.startswith("theory") else "m.pv")
    path.write_text(text)
    return path


def verdicts(*arguments):
    run = command("verify", *arguments)
    results = json.loads(Path("reports/latest/results.json").read_text())["results"]
    return run.status, {each["model"]: each["verdict"] for each in results}


def records():
    return sorted(each.name.removesuffix(".toml") for each in Path("expected").iterdir())


@pytest.mark.tamarin
def test_each_set_of_flags_has_a_record():
    assert command("accept", write(MODES)).status == 0
    unrecorded = command("verify", "m.spthy", "--define", "OTHER")
    assert unrecorded.status == 1 and "accept m.spthy --define OTHER" in " ".join(unrecorded.out.split())
    assert command("accept", "m.spthy", "--define", "STOLEN").status == 0
    both = {"m.spthy": "proved", "m+STOLEN.spthy": "attack"}
    assert verdicts() == verdicts("m.spthy") == (0, both)
    assert verdicts("m+STOLEN.spthy") == verdicts("m.spthy", "--define", "STOLEN")
    assert verdicts("m.spthy", "--no-flags") == (0, {"m.spthy": "proved"})
    write(MODES.replace("Out(k)", ""))
    assert verdicts() == (1, dict.fromkeys(both, "proved"))


@pytest.mark.tamarin
def test_the_first_set_keeps_the_files_id_and_options_are_recorded():
    flags = ("--define", "STOLEN", "--define", "A", "--auto-sources")
    assert command("accept", write(MODES), *flags, "--derivcheck-timeout", "9").status == 0
    assert command("accept", "m.spthy", "--auto-sources", "--define", "A", "--define", "STOLEN").status == 0
    assert "auto_sources = true\nderivcheck_timeout = 9\n" in Path("expected/m.spthy.toml").read_text()
    assert command("accept", "m.spthy", "--no-flags").status == 0
    assert command("accept", "m.spthy", "--diff").status == 0
    assert records() == ["m+diff.spthy", "m+no-flags.spthy", "m.spthy"]
    run = command("verify")
    assert run.status == 0 and "Observational_equivalence" in run.out and "--auto-sources" in run.out


@pytest.mark.tamarin
def test_turning_the_derivation_check_off_is_a_loss():
    assert command("accept", write(MODES)).status == 0
    assert "--allow-loss" in command("accept", "m.spthy", "--derivcheck-timeout", "0").out
    assert "derivcheck" not in Path("expected/m.spthy.toml").read_text()


@pytest.mark.proverif
def test_another_library_is_another_set_unless_the_first_is_gone():
    for name in ("one", "two"):
        Path(f"{name}.pvl").write_text("free c: channel.")
    write(SECRET.removeprefix("free c: channel."))
    for name in ("one.pvl", "./one", "two"):
        assert command("accept", "m.pv", "--lib", name).status == 0
    assert records() == ["m+two.pv", "m.pv"]
    Path("one.pvl").rename("three.pvl")
    assert command("accept", "m.pv", "--lib", "three").status == 0
    assert (records(), command("verify").status) == (["m+two.pv", "m.pv"], 0)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--diff"], "`--diff` is for your own"),
        (["m.spthy", "--no-flags", "--diff"], "contradicts"),
        (["m.spthy", "--derivcheck-timeout", "-1"], "negative"),
    ],
)
def test_flags_that_make_no_sense_are_refused(arguments, message):
    write(MODES)
    run = command("verify", *arguments)
    assert run.status == 2 and message in run.err


@pytest.mark.tamarin
def test_one_property_is_proved_without_the_others():
    assert verdicts(write(SLOW), "--property", "secret", "--timeout", "60") == (0, {"m.spthy": "proved"})
    assert "endless (all-traces): analysis incomplete" in next(Path("reports").rglob("*.txt")).read_text()


@pytest.mark.parametrize(
    ("plain", "reserved", "verdict", "cause"),
    [
        pytest.param(SECRET, AXIOM, "conditional", "axiom event(e) ==> false", marks=pytest.mark.proverif),
        pytest.param(HIDDEN_BALLOT, BALLOT, "unknown", "cannot be proved", marks=pytest.mark.proverif),
        pytest.param(MODES, ILL_FORMED, "conditional", "Unmade", marks=pytest.mark.tamarin),
    ],
    ids=["axiom", "cannot-be-proved", "warning"],
)
def test_less_than_a_proof_is_accepted_as_what_it_is(plain, reserved, verdict, cause):
    path = write(reserved)
    assert verdicts(path) == (1, {path.name: verdict})
    assert command("accept", path).status == 0
    record = Path(f"expected/{path}.toml").read_text()
    assert f'= "{verdict}"' in record and cause in record and "\nproved" not in record
    assert verdicts() == (0, {path.name: verdict})
    assert command("report", "--out", "recorded").status == 0
    page = Path("recorded/index.html").read_text().partition('id="prover-files"')[2].partition("</table>")[0]
    assert f"badge {verdict}" in page.partition("<table>")[2] and "badge proved" not in page
    write(plain)
    assert verdicts() == (1, {path.name: "proved"})
    assert command("accept").status == 0
    write(reserved)
    assert verdicts() == (1, {path.name: verdict})
    assert (command("accept").status, command("accept", "--allow-loss").status) == (1, 0)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        pytest.param(AXIOM, AXIOM.replace("axiom event(e)", "axiom attacker(s)"), marks=pytest.mark.proverif),
        pytest.param(ILL_FORMED, ILL_FORMED.replace("Unmade", "Other"), marks=pytest.mark.tamarin),
    ],
    ids=["axiom", "warning"],
)
def test_another_condition_is_a_loss(before, after):
    assert command("accept", write(before)).status == 0
    assert command("verify", write(after)).out.endswith("FAILED: assumptions changed.\n")
    assert command("accept").status == 1


@pytest.mark.proverif
def test_a_record_cannot_pass_off_a_reserved_verdict_as_a_proof():
    assert command("accept", write(AXIOM)).status == 0
    record = Path("expected/m.pv.toml")
    record.write_text(record.read_text().replace('= "conditional"', '= "holds"'))
    assert "evidence lacking" in command("verify").out.splitlines()[-1]


@pytest.mark.proverif
def test_a_syntax_error_that_swallows_a_query_is_not_taken_for_its_loss():
    text = SECRET.replace("event e.", "query attacker(c). event e.")
    assert command("accept", write(text)).status == 0
    run = command("verify", write(text.replace("event e.", "event e")))
    assert "Syntax error" in run.out and run.out.endswith("FAILED: engine failed.\n")


@pytest.mark.tamarin
def test_every_set_follows_a_move_and_outlives_the_first_record():
    assert command("accept", write(MODES)).status == 0
    assert command("accept", "m.spthy", "--define", "STOLEN").status == 0
    Path("models").mkdir()
    Path("m.spthy").rename("models/m.spthy")
    both = (0, {"m.spthy": "proved", "m+STOLEN.spthy": "attack"})
    assert verdicts() == both
    assert command("accept", "models/m.spthy", "--define", "STOLEN").status == 0
    assert verdicts() == verdicts("m.spthy") == both
    Path("expected/m.spthy.toml").unlink()
    assert verdicts("m.spthy") == (0, {"m+STOLEN.spthy": "attack"})
    advice = " ".join(command("verify", "m.spthy", "--no-flags").out.split())
    assert "accept models/m.spthy --no-flags" in advice


@pytest.mark.proverif
def test_a_premise_that_is_no_longer_shown_to_be_reached_is_a_loss():
    text = "free s: bitstring. event e. event f. query event(e) ==> event(f). process event f; event e"
    assert command("accept", write(text)).status == 0
    stuck = "process new d: channel; out(d, s) | in(d, x: bitstring); in(d, y: bitstring);"
    assert command("verify", write(text.replace("process", stuck))).out.endswith("assumptions changed.\n")
    assert command("accept").status == 1
