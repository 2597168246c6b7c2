import json
import os
import re
import signal
import subprocess
import sys

import pytest

import n32verify
from n32verify.cli.options import RunOptions
from n32verify.engines.registry import PROVER_NAMES
from support.fake_provers import FakeProVerif, wait_until
from support.scratch_suite import BADGE, ONE_SIDED_KEY, PIN_IN_CLEAR, ScratchSuite, command

pytestmark = pytest.mark.slow

EMBEDDED = ("--engine", "embedded")
REPORTS = ("index.html", "summary.md", "junit.xml", "results.json")
PROGRAM = (sys.executable, "-m", "n32verify")


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    """The current folder, on a machine with no prover."""
    suite = ScratchSuite(tmp_path / "my suite")
    monkeypatch.chdir(suite.root)
    monkeypatch.setenv("PATH", str(tmp_path / "nothing"))
    return suite


@pytest.fixture
def accepted(scratch):
    assert command("accept").status == 0
    return scratch


def test_verify_writes_the_reports_of_the_contract(accepted):
    run = command("verify", "--out", "out")
    assert run.status == 0
    assert "Not run: ProVerif and Tamarin (not installed)." in run.out
    assert all((accepted.root / "out" / name).is_file() for name in REPORTS)
    document = json.loads(accepted.read("out/results.json"))
    assert (document["format"], len(document["results"])) == (1, 4)
    for result in document["results"]:
        assert {"model", "scenario", "property", "engine", "verdict", "seconds", "cached"} < set(result)
        assert (result["trace"] is not None) == (result["verdict"] == "attack")
        assert result["trace"] is None or (accepted.root / "out" / result["trace"]).is_file()


def test_a_failed_run_leaves_no_green_report_and_spares_other_files(accepted):
    command("verify")
    accepted.write("reports/latest/notes.txt", "mine")
    accepted.edit("new pin", "new pin pin")
    run = command("verify")
    assert run.status == 2
    assert "badge.handshake:11:" in run.err
    assert [path.name for path in (accepted.root / "reports/latest").rglob("*")] == ["notes.txt"]


def test_a_crashed_prover_gives_its_log_until_the_next_run(accepted, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", FakeProVerif(tmp_path / "bin").install("echo Segfault; exit 139").search_path)
    run = command("verify", "--scenario", "no-leak")
    assert (run.status, "Reproduce: " in run.out) == (3, True)
    log = re.search("Log: (.*)", run.out)[1]
    assert "Segfault" in accepted.read(log)
    assert command("verify", *EMBEDDED).status == 0
    assert not (accepted.root / log).exists()


def test_a_one_sided_key_is_vacuous_and_cannot_be_accepted(scratch):
    scratch.edit(*ONE_SIDED_KEY)
    run = command("verify", "models/badge.handshake")
    assert (run.status, run.out.splitlines()[-1]) == (1, "FAILED: vacuous.")
    assert command("accept", "--allow-loss").status == 1
    assert not (scratch.root / "expected").exists()


@pytest.mark.parametrize(
    "flags", [["--require-provers"], ["--engine", "tamarin"], [*EMBEDDED, "--require-provers"]]
)
@pytest.mark.parametrize("name", ["verify", "accept"])
def test_a_required_prover_must_be_there(scratch, name, flags):
    scratch.accept("embedded")
    run = command(name, *flags)
    assert run.status == 3
    assert "Tamarin is required and not installed" in run.out


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["verify", "bagde"], "did you mean `badge`?"),
        (["verify", "badge", "--scenario", "late-leek"], "did you mean `late-leak`?"),
        (["verify", "badge", "--property", "pinsecret"], "did you mean `pin-secret`?"),
        (["verify", "--engine", "ProVerif"], "did you mean `proverif`?"),
        (["verify", "--bound", "0"], "must be greater than 0"),
        (["verify", "--memory", "lots"], "is not a size"),
        (["verify", "--suite", "nowhere"], "is not a suite"),
        (["verify", "missing.handshake"], "missing.handshake"),
        (["verify", "missing.pv"], "missing.pv"),
        (["verify", "badge", "--define", "X"], "for your own"),
        (["verify", "--out", "lemmas/badge.toml"], "is not a folder"),
        (["generate", "--scenario", "noleak"], "did you mean `no-leak`?"),
        (["generate", "--out", "lemmas/badge.toml"], "lemmas/badge.toml"),
        (["accept", "loose.handshake"], "is not part of the suite"),
        (["init", "."], "is a suite already"),
    ],
)
def test_bad_input_is_named(scratch, arguments, said):
    scratch.write("loose.handshake", BADGE)
    run = command(*arguments)
    assert run.status == 2
    assert said in run.err


@pytest.mark.parametrize(
    ("size", "megabytes"), [("500M", 500), ("2", 2048), ("1.5 GiB", 1536), ("2gb", 2048)]
)
def test_sizes(size, megabytes):
    assert RunOptions(memory=size).settings().memory == megabytes * 2**20


def test_accept_does_not_fall_back_on_the_shipped_suite(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run = command("accept", "nspk", *EMBEDDED, "--scenario", "early-leak")
    assert run.status == 2
    assert "n32verify init" in run.err


def test_accept_bypasses_the_cache(accepted, monkeypatch):
    from n32verify.gate import selection

    seen = []
    monkeypatch.setattr(selection, "decide", lambda *given, **_: seen.append(given[2].use_cache) or [])
    command("accept")
    assert seen == [False]


def test_report_refuses_outdated_evidence_and_keeps_the_published_pages(scratch):
    scratch.accept("embedded")
    assert command("report").status == 0
    published = scratch.read("reports/published/index.html")
    scratch.edit(*PIN_IN_CLEAR)
    assert command("report").status == 1
    assert scratch.read("reports/published/index.html") == published


def test_init_starts_a_suite_that_passes_and_overwrites_nothing(tmp_path):
    (tmp_path / ".gitignore").write_text("mine")
    assert command("init", tmp_path).status == 0
    assert (tmp_path / ".gitignore").read_text() == "mine"
    assert command("verify", *EMBEDDED, "--suite", tmp_path, "--out", tmp_path / "out").status == 0


def test_the_python_api(accepted):
    outcome = n32verify.verify("badge", properties=["shown"], settings=n32verify.Settings(bound=2))
    assert outcome.status == 0
    assert {(each.verdict, each.bound) for each in outcome.results} == {(n32verify.Verdict.ATTACK, 2)}
    with pytest.raises(n32verify.InputError):
        n32verify.verify("nothing")


def test_help_loads_no_engine():
    run = subprocess.run(
        [sys.executable, "-X", "importtime", *PROGRAM[1:], "--help"], capture_output=True, text=True
    )
    assert "verify" in run.stdout
    assert "n32verify.cli.verify" in run.stderr
    assert not [name for name in ("n32verify.runner", "lark", "jinja2") if name in run.stderr]
    # The help names the provers, so it reads their declarations.
    loaded = {word for word in run.stderr.split() if word.startswith("n32verify.engines.")}
    assert loaded == {f"n32verify.engines.{name}" for name in ("registry", "declaration", *PROVER_NAMES)}


def test_an_ascii_pipe_gets_plain_text(accepted):
    accepted.edit("PIN secret", "Clé secrète", "lemmas/badge.toml")
    locale = {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}
    run = subprocess.run([*PROGRAM, "verify"], capture_output=True, env=os.environ | locale)
    assert run.returncode == 0
    assert run.stdout.isascii()
    assert b"\x1b" not in run.stdout
    assert "Clé secrète" in accepted.read("reports/latest/index.html")


@pytest.mark.parametrize(("variables", "has_colour"), [({}, True), ({"NO_COLOR": "1"}, False)])
def test_no_color(scratch, monkeypatch, variables, has_colour):
    monkeypatch.delenv("NO_COLOR", raising=False)
    for name, value in {"FORCE_COLOR": "1", "TERM": "xterm", **variables}.items():
        monkeypatch.setenv(name, value)
    assert ("\x1b[" in command("verify").out) == has_colour


def test_watch_reruns_on_save_and_survives_a_mistake(accepted):
    log = accepted.root / "log"
    with log.open("w") as stream:
        # A shell starts a background job with SIGINT ignored, and children inherit that.
        watcher = subprocess.Popen(
            [*PROGRAM, "verify", "--watch"],
            stdout=stream,
            stderr=stream,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )

    def after_run(number):
        wait_until(lambda: log.read_text().count("Watching") >= number)
        return log.read_text().split("Watching")[number - 1]

    try:
        assert "PASSED" in after_run(1)
        accepted.edit("use crypto", "use krypto")
        assert "did you mean `crypto`?" in after_run(2)
        accepted.write("models/badge.handshake", BADGE.replace(*PIN_IN_CLEAR))
        assert "FAILED: verdict changed" in after_run(3)
        watcher.send_signal(signal.SIGINT)
        assert watcher.wait(30) == 130
        assert "Traceback" not in log.read_text()
    finally:
        watcher.kill()
