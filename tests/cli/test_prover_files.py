import json

import pytest

from support.scratch_suite import command

LIBRARY = "free c: channel.\n"
MODEL = "free s, t: bitstring [private].\nquery attacker(s).\nquery attacker(t).\nprocess out(c, t)\n"
THEORY = """\
theory Small begin
rule Make: [ Fr(~s) ] --[ Made(~s) ]-> [ ]
#ifdef LEAK
rule Leak: [ Fr(~s) ] --[ Made(~s) ]-> [ Out(~s) ]
#endif
lemma secret: "All s #i. Made(s) @ i ==> not Ex #j. K(s) @ j"
end
"""


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "net.pvl").write_text(LIBRARY)
    (tmp_path / "my model.pv").write_text(MODEL)
    return tmp_path


@pytest.fixture
def accepted(folder):
    assert command("accept", "my model.pv", "--lib", "net.pvl").status == 0
    return folder


@pytest.mark.proverif
def test_an_accepted_file_is_gated_with_its_library_and_labelled(accepted):
    run = command("verify")
    assert run.status == 0
    assert "  proved   attacker(s)\n  attack   attacker(t)\n" in run.out
    for name in ("summary.md", "junit.xml"):
        assert (
            "not replayed, and only correspondences are checked for vacuity"
            in (accepted / "reports/latest" / name).read_text()
        )
    results = json.loads((accepted / "reports/latest/results.json").read_text())["results"]
    assert [(each["trace"], each["checked"]) for each in results] == [(None, False)] * 2


@pytest.mark.proverif
def test_a_deleted_query_or_file_fails(accepted):
    (accepted / "my model.pv").write_text(MODEL.replace("query attacker(s).\n", ""))
    assert command("verify").out.endswith("FAILED: property missing.\n")
    assert command("accept").status == 1
    (accepted / "my model.pv").unlink()
    assert command("verify").out.endswith("FAILED: model missing.\n")


@pytest.mark.proverif
def test_an_edited_library_outdates_the_evidence(accepted, monkeypatch):
    (accepted / "net.pvl").write_text(LIBRARY.replace("channel", "channel [private]"))
    assert command("verify").out.endswith("FAILED: verdict changed.\n")
    monkeypatch.setenv("PATH", "")
    assert command("verify").out.endswith("FAILED: prover missing; rerun needed.\n")


@pytest.mark.proverif
def test_a_file_with_no_expected_file_fails_on_an_attack(folder):
    assert command("verify", "my model.pv", "--lib", "net.pvl").status == 1
    assert command("verify", "my model.pv", "--lib", "net.pvl", "--property", "attacker(s)").status == 0


def test_without_its_prover_a_file_does_not_pass(folder, monkeypatch):
    monkeypatch.setenv("PATH", "")
    run = command("verify", "my model.pv", "--lib", "net.pvl")
    assert (run.status, run.out.splitlines()[-1]) == (3, "FAILED: prover missing.")
    assert "not run" in run.out
    assert "Tamarin" not in run.out


@pytest.mark.tamarin
def test_a_reworded_lemma_fails_and_flags_are_remembered(folder):
    (folder / "small.spthy").write_text(THEORY)
    assert command("accept", "small.spthy", "--define", "LEAK").status == 0
    assert 'secret = "attack"' in (folder / "expected/small.spthy.toml").read_text()
    (folder / "small.spthy").write_text(THEORY.replace("not Ex #j. K(s) @ j", "F"))
    assert command("verify").out.endswith("FAILED: query reworded.\n")
