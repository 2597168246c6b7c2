import sys

import pytest

from bench.__main__ import main
from bench.benchmark import Benchmark
from bench.measuring import BenchError, OutOfTimeError, measure
from bench.sections import start_up
from n32verify.resources import SHIPPED
from n32verify.runner.generation import rendering
from support.fake_provers import SEALED

pytestmark = pytest.mark.slow


@pytest.fixture
def small_suite(tmp_path):
    (tmp_path / "models").mkdir()
    (tmp_path / "models" / "sealed.handshake").write_text(SEALED)
    return f"--suite={tmp_path}"


def test_a_child_that_nobody_waits_for_is_counted(tmp_path):
    child = (
        "import time\nheld = b'x' * (60 << 20)\nwhile time.process_time() < 0.3: pass\nprint(flush=True)\n"
    )
    parent = (
        "import subprocess, sys, time\n"
        f"child = subprocess.Popen([sys.executable, '-c', {child + 'time.sleep(60)'!r}], stdout=-1)\n"
        "child.stdout.readline(); time.sleep(1)"
    )
    usage = measure([sys.executable, "-c", parent], tmp_path)
    assert usage.cpu >= 0.25
    assert usage.memory >= 60 << 20


def test_a_command_shorter_than_a_clock_tick_has_a_cost(tmp_path):
    assert all(measure(["true"], tmp_path).cpu > 0 for _ in range(3))


def test_a_failed_command_gives_no_figure(tmp_path):
    with pytest.raises(BenchError, match="status 4"):
        measure([sys.executable, "-c", "raise SystemExit(4)"], tmp_path)


@pytest.mark.proverif
def test_each_prover_run_is_measured_once_for_all_sections(small_suite, suite, tmp_path, capsys):
    problem = suite.parse(SEALED, "sealed").problem("late-leak")
    (tmp_path / "sealed.late-leak.pv").write_text(rendering(problem, "proverif").text, encoding="utf-8")
    assert main([str(tmp_path), small_suite, "--prover=proverif", "--section=provers", "--section=cold"]) == 0
    printed = capsys.readouterr()
    assert "| all with a reference |" in printed.out
    assert "| the provers, one file after another | 1 |" in printed.out
    assert printed.err.count("running proverif") == 2


def test_scaling_runs_ten_times_the_jobs_without_any_prover(small_suite, monkeypatch, capsys):
    monkeypatch.setenv("PATH", "")
    assert main([small_suite, "--section=scaling"]) == 0
    assert "| 10 times the suite | 20 |" in capsys.readouterr().out


def test_a_missing_reference_folder_is_bad_input(tmp_path, capsys):
    assert main([str(tmp_path / "absent")]) == 2
    assert "is not a folder" in capsys.readouterr().err


def test_the_sweep_of_leaks_is_measured_against_the_exhaustive_one(small_suite, monkeypatch, capsys):
    monkeypatch.setenv("PATH", "")
    assert main([small_suite, "--section=threats"]) == 0
    assert "| sealed | 3 | 2 | 1 |" in capsys.readouterr().out


def test_the_help_meets_its_target_although_it_reads_the_engines_declarations(suite, tmp_path):
    bench = Benchmark(
        suite=suite, named_models=(), scenarios=(), provers=(), reference=None, scratch=tmp_path
    )
    assert "`--help` loads no engine: met" in start_up(bench)


@pytest.mark.parametrize(
    ("prover", "arguments"),
    [
        ("proverif", "-lib a.pvl sealed.no-leak.pv"),
        ("tamarin", "sealed.no-leak.spthy --prove --saturation=0"),
    ],
)
def test_a_reference_model_gets_its_provers_arguments(suite, tmp_path, monkeypatch, prover, arguments):
    for name in ("a.pvl", "sealed.no-leak.pv", "sealed.no-leak.spthy"):
        (tmp_path / name).touch()
    monkeypatch.setattr("bench.benchmark.measure", lambda command, folder: " ".join(command[1:]))
    bench = Benchmark(
        suite=suite, named_models=(), scenarios=(), provers=(), reference=tmp_path, scratch=tmp_path
    )
    assert bench.reference_run(suite.parse(SEALED, "sealed").problems[0], prover).startswith(arguments)


def test_a_command_that_outlasts_its_time_gives_no_figure(tmp_path):
    with pytest.raises(OutOfTimeError):
        measure([sys.executable, "-c", "import time; time.sleep(300)"], tmp_path, seconds=0.1)


def test_without_the_baseline_no_ratio_is_given(monkeypatch, capsys):
    monkeypatch.setenv("PATH", "")
    assert main(["--section=command"]) == 0
    printed = capsys.readouterr().out
    assert "Not measured: git has no commit 21c1a15 here" in printed and "|" not in printed


def test_a_baseline_that_is_no_checkout_is_bad_input(tmp_path, capsys):
    assert main([f"--baseline={tmp_path}", "--section=command"]) == 2
    assert "is no checkout of n32verify" in capsys.readouterr().err


def test_the_baseline_runs_its_own_code(tmp_path, capsys):
    (package := tmp_path / "scripts" / "n32verify").mkdir(parents=True)
    (package / "__init__.py").write_text("raise ImportError('of the baseline')")
    assert main([f"--baseline={tmp_path}", "--section=command"]) == 3
    assert "ImportError: of the baseline" in capsys.readouterr().err


def test_the_search_is_compared_with_the_baseline_and_with_scyther(
    small_suite, tmp_path, monkeypatch, capsys
):
    (tmp_path / "sealed.spdl").touch()
    (tmp_path / "scyther").write_text('#!/bin/sh\necho "$@" > arguments; exit 3\n')
    (tmp_path / "scyther").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    assert main([f"--baseline={SHIPPED}", f"--protocols={tmp_path}", "--section=proofs"]) == 0
    row = capsys.readouterr().out.strip().splitlines()[-1]
    assert row.startswith("| sealed | 1 attack, 1 proved |") and row.count(" ms |") == 3
    assert (tmp_path / "arguments").read_text() == "--unbounded sealed.spdl\n"


def test_the_sets_of_independent_pairs_of_keys_are_counted(monkeypatch, capsys):
    monkeypatch.setenv("PATH", "")
    assert main([f"--baseline={SHIPPED}", "--section=pairs", "--pairs=2"]) == 0
    assert "| 2 | 6 |" in capsys.readouterr().out


def test_the_language_server_is_measured_from_an_editors_side(small_suite, monkeypatch, capsys):
    monkeypatch.setenv("PATH", "")
    monkeypatch.setattr("bench.editing._ROUNDS", 1)
    monkeypatch.setattr("bench.editing._PAUSE", 0)
    assert main([small_suite, "--section=editor"]) == 0
    printed = capsys.readouterr().out
    assert "| an error, after a change |" in printed and "| verdicts, after a save |" in printed
