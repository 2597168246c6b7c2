import pytest
from click.testing import CliRunner

from n32verify.cli import app
from n32verify.engines.registry import PROVERS
from support.fake_provers import FakeProVerif

pytestmark = pytest.mark.slow


def doctor(*arguments):
    result = CliRunner().invoke(app, ["doctor", *arguments], catch_exceptions=False)
    return result.exit_code, " ".join(result.output.split())


@pytest.fixture
def no_provers(tmp_path, monkeypatch):
    (tmp_path / "bin").mkdir()
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    return tmp_path / "bin"


@pytest.mark.proverif
@pytest.mark.tamarin
def test_the_real_provers_answer_rightly():
    status, text = doctor("--require-provers")
    assert status == 0
    assert text.count("true model proved, as it should be false model attack, as it should be") == 3


def test_missing_provers_get_their_packages(no_provers):
    status, text = doctor()
    assert status == 0
    for words in ("nixpkgs.proverif", "opam install", "brew install tamarin", "pacman -S tamarin-prover"):
        assert words in text
    assert "true model proved, as it should be" in text
    assert doctor("--require-provers")[0] == 3


@pytest.mark.parametrize(
    ("manager", "packages"),
    [
        ("apt", "opam pkg-config libgtk2.0-dev libexpat1-dev"),
        ("Homebrew", "opam pkgconf gtk+ expat"),
        ("pacman", "opam base-devel gtk2"),
    ],
)
def test_proverif_from_opam_comes_with_what_lablgtk_needs(manager, packages):
    """The packages are the `depexts` of opam's conf-gtk2 and conf-pkg-config."""
    program = PROVERS["proverif"].program
    line = program.install_hints[manager]
    assert set(packages.split()) <= set(line.replace(",", "").split())
    assert f'opam init && opam install proverif.{program.tested_versions[-1]} && eval "$(opam env)"' in line


def test_an_untested_prover_that_answers_wrongly_fails(no_provers):
    FakeProVerif(no_provers).install("exit 0", version="9.1")
    status, text = doctor()
    assert status == 3
    assert "9.1 (untested; tested: 2.05)" in text
    assert "true model WRONG: error, not proved" in text


@pytest.mark.parametrize(
    ("printed", "problem"),
    [
        ("", "`maude` is not on PATH"),
        ("'maude --version' returned unsupported version '3.2'", "Tamarin does not support Maude 3.2"),
    ],
)
def test_tamarin_needs_a_maude_that_it_supports(no_provers, printed, problem):
    (no_provers / "tamarin-prover").write_text(f'#!/bin/sh\necho "tamarin-prover 1.10.0 {printed}"\n')
    (no_provers / "tamarin-prover").chmod(0o755)
    status, text = doctor()
    assert status == 3
    assert f"problem {problem} with Nix nix-env -iA nixpkgs.maude" in text
