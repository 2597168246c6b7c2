"""The jobs that `init` writes: lints them, and runs their shell steps against a local git URL."""

import os
import re
import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path
from xml.etree import ElementTree

import pip
import pytest

from n32verify import origin
from n32verify.engines.registry import PROVERS
from n32verify.resources import SHIPPED
from support.clones import GITHUB, GITLAB, commit_all, git, github_job, gitlab_job
from support.scratch_suite import command

pytestmark = pytest.mark.slow

SOURCE = "git+https://example.org/n32verify@v1.0"
PROVER_INSTALLERS = ("apt-get", "opam", "curl", "sha256sum", "tar", "ln")
each_job = pytest.mark.parametrize("job", [github_job, gitlab_job])


class Image:
    """A Python with pip and n32verify's dependencies, and with no n32verify and no package index."""

    def __init__(self, folder):
        venv.create(folder, symlinks=True)
        libraries = folder / "libraries"
        libraries.mkdir()
        for path in Path(pip.__file__).parents[1].iterdir():
            if "n32verify" not in path.name:
                (libraries / path.name).symlink_to(path)
        site = sysconfig.get_path("purelib", "venv", {"base": str(folder)})
        Path(site, "libraries.pth").write_text(str(libraries))
        self.folder = folder
        self.replace(["pip"], 'exec python -m pip "$@"')
        self.replace(PROVER_INSTALLERS, "echo a prover is being installed; exit 1")
        self.summary = folder / "summary.md"
        self.environment = {
            "PATH": os.pathsep.join([str(folder / "bin"), str(Path(shutil.which("git")).parent), os.defpath]),
            "HOME": str(folder),
            "TMPDIR": str(folder),
            "GITHUB_STEP_SUMMARY": str(self.summary),
            "PIP_CONFIG_FILE": os.devnull,
            "PIP_NO_INDEX": "1",
            # pip reads these two backwards: 0 turns the thing off.
            "PIP_NO_BUILD_ISOLATION": "0",
            "PIP_NO_COMPILE": "0",
        }

    def replace(self, programs, script):
        for program in programs:
            (self.folder / "bin" / program).write_text(f"#!/bin/sh\n{script}\n")
            (self.folder / "bin" / program).chmod(0o755)

    def run(self, checkout, variables, steps):
        """Returns the first failing status, and all output."""
        status, output = 0, ""
        for script, always in steps:
            if always or not status:
                step = subprocess.run(
                    ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", script],
                    cwd=checkout,
                    env=self.environment | variables,
                    capture_output=True,
                    text=True,
                )
                status, output = status or step.returncode, output + step.stdout + step.stderr
        return status, output


@pytest.fixture(scope="module")
def started(tmp_path_factory):
    """A suite from an n32verify that was installed from a git URL, whose branch has broken since."""
    home = tmp_path_factory.mktemp("author")
    upstream = home / 'the $USER\'s "n32verify"'
    for folder in ("scripts/n32verify", "templates", "lemmas", "models"):
        shutil.copytree(SHIPPED / folder, upstream / folder, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(SHIPPED / name, upstream)
    commit = commit_all(upstream)
    script = 'pip install --quiet "$URL"; n32verify init suite'
    status, said = Image(home / "image").run(home, {"URL": f"git+{upstream.as_uri()}"}, [(script, False)])
    assert status == 0, said
    assert f"install n32verify from git+{upstream.as_uri()}@{commit}\n" in said
    assert "works only there" in said
    (upstream / "pyproject.toml").write_text("broken")
    commit_all(upstream)
    commit_all(home / "suite")
    return home / "suite"


@pytest.mark.skipif(sys.platform != "linux", reason="the jobs run on Linux")
@each_job
def test_a_job_passes_on_a_new_suite_and_fails_on_a_broken_one(started, tmp_path, job):
    checkout, image = tmp_path / "fork", Image(tmp_path / "image")
    git(tmp_path, "clone", "--quiet", started, checkout)
    variables, steps = job(checkout)

    def failures():
        return int(ElementTree.parse(checkout / "reports/latest/junit.xml").getroot().get("failures"))

    status, output = image.run(checkout, variables, steps)
    assert (status, "PASSED: 6 cells of 1 model" in output, failures()) == (0, True, 0), output
    assert git(checkout, "status", "--porcelain") == ""

    image.replace(["pip"], "")
    for prover in PROVERS:
        status, output = image.run(checkout, variables | {"N32VERIFY_PROVERS": prover}, steps[:3])
        assert (status, "a prover is being installed" in output) == (1, True), output
    # An installation that seems to work must not leave the search to pass alone.
    image.replace(PROVER_INSTALLERS, "")
    if not any(shutil.which(each.executable, path=image.environment["PATH"]) for each in PROVERS.values()):
        status, output = image.run(checkout, variables | {"N32VERIFY_PROVERS": "proverif tamarin"}, steps)
        assert (status, "FAILED: prover missing" in output) == (3, True), output

    model = checkout / "models/example.handshake"
    model.write_text(model.read_text().replace("  check tag: tag == hmac(psk, (g^x, Y))\n", ""))
    status, output = image.run(checkout, variables, steps)
    assert (status, "verdict changed" in output, failures() > 0) == (1, True, True), output
    if job is github_job:
        assert re.findall("PASSED|FAILED: verdict", image.summary.read_text()) == [
            "PASSED",
            "FAILED: verdict",
        ]

    # Without `--suite`, the shipped suite would run in place of one that has moved.
    (checkout / "my suite").mkdir()
    git(checkout, "restore", "models")
    git(checkout, "mv", "models", "lemmas", "expected", "my suite")
    status, output = image.run(checkout, variables, steps)
    assert (status, "is not a suite" in output) == (2, True), output
    assert image.run(checkout, variables | {"N32VERIFY_SUITE": "my suite"}, steps)[0] == 0


@each_job
def test_with_no_known_source_init_says_so_and_the_job_installs_nothing(tmp_path, monkeypatch, job):
    monkeypatch.setattr(origin, "SHIPPED", tmp_path)
    run = command("init", tmp_path / "suite")
    assert (run.status, "does not record where it came from" in run.out, "--from" in run.out) == (
        0,
        True,
        True,
    )
    status, output = Image(tmp_path / "image").run(tmp_path / "suite", *job(tmp_path / "suite"))
    assert status and output.count("\n") == 1 and "N32VERIFY_SOURCE: is empty" in output


@pytest.mark.skipif(not shutil.which("actionlint"), reason="actionlint is not on PATH")
def test_the_workflow_passes_actionlint(tmp_path):
    assert command("init", tmp_path, "--from", "ssh://me:pw@example.org/${{ github.token }}").status == 0
    run = subprocess.run(["actionlint", GITHUB], cwd=tmp_path, capture_output=True, text=True)
    assert (run.returncode, run.stdout) == (0, "")


def test_the_jobs_need_nothing_that_a_fork_lacks_and_hold_no_password(tmp_path):
    run = command("init", tmp_path, "--from", SOURCE.replace("//", "//me:hunter2@"))
    for text in (run.out, (tmp_path / GITHUB).read_text(), (tmp_path / GITLAB).read_text()):
        assert SOURCE in text and "credentials or query were left out" in text
        assert not re.search(r"hunter2|\$\{\{|vars\.|secrets\.", text)
    wanted = {"N32VERIFY_SOURCE": SOURCE, "N32VERIFY_SUITE": ".", "N32VERIFY_PROVERS": ""}
    assert github_job(tmp_path)[0] == gitlab_job(tmp_path)[0] == wanted


def test_the_jobs_install_tested_versions():
    text = (SHIPPED / "templates/starter/job.j2").read_text(encoding="utf-8")
    for program in (each for prover in PROVERS.values() for each in (prover.program, *prover.helpers)):
        [version] = re.findall(rf"{program.executable}[-.=](\d[\d.]*)", text)
        assert version in program.tested_versions


def test_a_bad_source_writes_nothing(tmp_path):
    assert command("init", tmp_path, "--from", "n32verify==0.2.0").status == 2
    assert list(tmp_path.iterdir()) == []


def test_a_pipeline_of_your_own_gets_a_job_to_include(tmp_path):
    (tmp_path / GITLAB).write_text("mine")
    run = command("init", tmp_path, "--from", SOURCE)
    assert "Add `include: .gitlab/n32verify.yml` to your .gitlab-ci.yml." in run.out
    assert (tmp_path / GITLAB).read_text() == "mine"
    assert gitlab_job(tmp_path, ".gitlab/n32verify.yml")[0]["N32VERIFY_SOURCE"] == SOURCE


def test_a_suite_below_the_top_of_its_repository_is_told_what_to_change(tmp_path):
    commit_all(tmp_path)
    assert '`N32VERIFY_SUITE: "spec/n32"`' in command("init", tmp_path / "spec/n32", "--from", SOURCE).out
    assert "N32VERIFY_SUITE" not in command("init", tmp_path, "--from", SOURCE).out


def test_ci_only_needs_a_suite_and_replaces_no_job(tmp_path):
    assert "is not a suite" in command("init", tmp_path, "--ci-only").err
    assert command("init", tmp_path, "--from", SOURCE).status == 0
    (tmp_path / GITHUB).unlink()
    run = command("init", tmp_path, "--ci-only", "--from", f"{SOURCE}.1")
    assert (run.status, run.out.count("Wrote"), f"Kept your {tmp_path / GITLAB}" in run.out) == (0, 1, True)
    assert [job(tmp_path)[0]["N32VERIFY_SOURCE"] for job in (github_job, gitlab_job)] == [
        f"{SOURCE}.1",
        SOURCE,
    ]


@pytest.mark.proverif
def test_the_jobs_of_a_suite_with_prover_files_get_their_prover(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("own.pv").write_text("free s: bitstring [private].\nquery attacker(s).\nprocess 0\n")
    assert command("accept", "own.pv").status == 0
    assert command("init", "--ci-only", "--from", SOURCE).status == 0
    assert github_job(tmp_path)[0]["N32VERIFY_PROVERS"] == "proverif"
    assert not Path("models").exists()
