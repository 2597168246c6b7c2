"""No command deletes or overwrites a file that it did not write."""

import hashlib
import re
import shutil
import zipfile
from pathlib import Path

import pytest

from support.fake_provers import FakeProVerif
from support.output_commands import MAIN_FILE, RUNS, WRITERS, run
from support.report_examples import files_in
from support.scratch_suite import NO_REPLAY, command

pytestmark = pytest.mark.slow

NAMES = "index.html summary.md junit.xml results.json threats.html threats.json mutants.html mutants.json"
OURS_BY_NAME = (
    *NAMES.split(),
    "cost.html",
    "cost.json",
    "simulation.html",
    "badge/no-leak.pv",
    "logs/x.0123abcd/output.log",
)


@pytest.mark.parametrize("name", WRITERS)
@pytest.mark.parametrize("more", [(), ("typo",), ("--no-such-flag",)])
def test_files_with_our_names_and_a_list_of_them_are_left_alone(accepted, tmp_path, name, more):
    for path in (*OURS_BY_NAME, "thesis.tex", "protocols/mine.html", "threats/a/b.html", "mutants/a/b.html"):
        accepted.write(path, "mine")
    for path in ("pages.txt", "threats/pages.txt", "mutants/pages.txt"):
        accepted.write(path, "../thesis.tex\na/b.html\nindex.html\nprotocols/mine.html\nthesis.tex\n")
    before = files_in(tmp_path)
    assert run(name, *more, "--out", ".").status == 2
    assert files_in(tmp_path) == before


@pytest.mark.parametrize("name", WRITERS)
def test_a_file_that_was_edited_is_refused(accepted, name):
    assert [run(name, "--out", "out").status for _ in range(2)] == [0, 0]
    path = f"out/{MAIN_FILE[name]}"
    accepted.write(path, edited := accepted.read(path).replace("Badge", "My badge") + " ")
    for _ in range(2):
        refusal = run(name, "--out", "out")
        assert (refusal.status, f"{path} is in the way" in refusal.err) == (2, True)
        assert accepted.read(path) == edited
    Path(path).unlink()
    assert run(name, "--out", "out").status == 0


@pytest.mark.parametrize(
    ("name", "place"),
    [
        ("verify", "results.json"),
        ("verify", "attacks"),
        ("verify", "protocols/badge.html"),
        ("verify", "attacks/badge/no-leak/shown.svg"),
        ("threats", "threats"),
        ("threats", "threats.json"),
        ("mutate", "mutants/badge"),
    ],
)
def test_the_refusal_comes_before_any_job(accepted, monkeypatch, name, place):
    monkeypatch.delattr("n32verify.runner.decide.run_jobs")
    accepted.write(f"out/{place}", "mine")
    refusal = run(name, "--out", "out")
    assert (refusal.status, f"out/{place} is in the way" in refusal.err) == (2, True)


def test_the_commands_share_a_folder_with_each_other_and_with_the_user(accepted):
    mine = dict.fromkeys(("pages.txt", "logs", "attacks/badge/no-leak/notes.html"), b"mine")
    for name in mine:
        accepted.write(f"reports/latest/{name}", "mine")
    assert [run(name).status for name in RUNS] == [0] * len(RUNS)
    for name in RUNS:
        assert Path("reports/latest", MAIN_FILE[name]).is_file()
        assert run(name, "typo").status == 2
    assert files_in(Path("reports/latest")) == mine


def test_pages_that_a_report_no_longer_has_are_named(accepted):
    for name in ("verify", "report"):
        run(name)
    accepted.edit(*NO_REPLAY)
    accepted.accept("embedded")
    assert "Removed reports/latest/attacks/badge/no-leak/shown.html\n" in run("verify").out
    assert "Removed reports/published/attacks/badge/no-leak/shown.html\n" in run("report").out


def test_generate_prunes_on_request_and_only_what_it_wrote(accepted):
    run("generate")
    accepted.write("generated/badge/by-hand.pv", "process 0")
    shutil.copy("generated/badge/no-leak.spthy", "generated/badge/copy.spthy")
    accepted.write("generated/badge/late-leak.spthy", "edited")
    accepted.edit("no-leak, late-leak", "no-leak")
    assert "Removed" not in run("generate").out
    said = run("generate", "--prune", "--engine", "tamarin").out
    assert re.findall("Removed (.*)", said) == ["generated/badge/late-leak.reachability.spthy"]
    said = run("generate", "--prune").out
    assert re.findall("Removed (.*)", said) == ["generated/badge/late-leak.pv"]
    kept = ["by-hand.pv", "copy.spthy", "late-leak.spthy"]
    assert re.findall("Kept generated/badge/(.*?):", said) == kept
    current = {"no-leak.pv", "no-leak.spthy", "no-leak.reachability.spthy"}
    assert set(files_in(Path("generated/badge"))) == {*kept, *current}


@pytest.mark.parametrize("was_ours", [False, True])
def test_a_zip_that_is_not_as_a_dossier_had_it_stays(accepted, tmp_path, was_ours):
    if was_ours:
        run("dossier", "--out", "paper")
    with zipfile.ZipFile("paper.zip", "a") as archive:
        archive.writestr("paper.tex", "mine")
    before = files_in(tmp_path)
    refusal = run("dossier", "--out", "paper")
    assert (refusal.status, "paper.zip is in the way" in refusal.err) == (2, True)
    assert files_in(tmp_path) == before


def test_a_dossier_stays_ours_when_it_is_moved_and_needs_no_manifest(accepted):
    run("dossier", "--out", "one/a")
    Path("one/a").rename("one/b")
    Path("one/a.zip").rename("one/b.zip")
    accepted.edit(*NO_REPLAY)
    accepted.accept("embedded")
    assert "Removed one/b/charts/badge/no-leak/shown.svg" in run("dossier", "--out", "one/b").out
    assert sorted(path.name for path in Path("one").iterdir()) == ["b", "b.zip"]
    assert command("dossier", "--check", "one/b").status == 0


def test_a_users_own_list_of_hashes_makes_no_dossier(accepted):
    names = ("dossier.bib", "dossier.html", "rerun.sh")
    for name in names:
        accepted.write(f"out/{name}", "mine")
    accepted.write("out/SHA256SUMS", "".join(f"{hashlib.sha256(b'mine').hexdigest()}  {n}\n" for n in names))
    before = files_in(accepted.root)
    assert run("dossier", "--out", "out").status == 2
    assert files_in(accepted.root) == before


def test_work_in_the_folder_of_a_failed_job_outlives_the_next_runs(accepted, tmp_path, monkeypatch):
    def failed_log(name, *more):
        # The real ProVerif may have left its answer on this model in the cache.
        return Path(re.search("Log: (.*)", run(name, "--no-cache", *more).out)[1])

    monkeypatch.setenv("PATH", FakeProVerif(tmp_path / "bin").install("echo Segfault; exit 139").search_path)
    of_threats = failed_log("threats")
    folder = failed_log("verify", "--scenario", "no-leak").parent
    for name in ("model.pv", "notes.txt"):
        (folder / name).write_text("mine")
    elsewhere = failed_log("verify", "--scenario", "no-leak")
    assert "Segfault" in elsewhere.read_text() and elsewhere.parent != folder
    assert {path.name: path.read_text() for path in folder.glob("[!.]*")} == dict.fromkeys(
        ("model.pv", "notes.txt"), "mine"
    )
    assert of_threats.is_file()


@pytest.mark.parametrize("place", ["lemmas", ".github", "expected"])
def test_init_writes_nothing_if_a_file_stands_where_a_folder_must_go(tmp_path, place):
    (tmp_path / place).write_text("mine")
    refusal = command("init", tmp_path)
    assert (refusal.status, f"{place} is in the way" in refusal.err) == (2, True)
    assert [path.name for path in tmp_path.iterdir()] == [place]


def test_init_follows_no_link_and_completes_a_start_that_was_cut_short(tmp_path):
    (tmp_path / ".gitignore").symlink_to("elsewhere")
    assert command("init", tmp_path).status == 0
    whole = files_in(tmp_path)
    assert not [name for name in whole if "elsewhere" in name or ".n32verify-" in name]
    assert "is a suite already" in command("init", tmp_path).err
    for name in ("expected/example.toml", "lemmas/example.toml"):
        (tmp_path / name).unlink()
    assert command("init", tmp_path).status == 0
    assert files_in(tmp_path) == whole
