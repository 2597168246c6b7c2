import json
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

from support.cost_models import description
from support.scratch_suite import command

pytest.importorskip("cryptography")
pytest.importorskip("simpy")

QUICK = ("--connections", "4", "--trials", "5")
LEMMAS = 'format = 1\n[scenario.broken]\nweaknesses = ["invert"]\n'


@pytest.fixture(autouse=True)
def _own_suite(tmp_path, monkeypatch):
    for folder in ("models", "lemmas"):
        (tmp_path / folder).mkdir()
    monkeypatch.chdir(tmp_path)


def data():
    return json.loads(Path("reports/latest/simulation.json").read_text("utf-8"))


def page():
    return Path("reports/latest/simulation.html").read_text("utf-8")


def write(client, server, declarations="", name="tiny", scenario="no-leak"):
    text = description(client, server, declarations).replace("no-leak", scenario)
    Path(f"models/{name}.handshake").write_text(text, "utf-8")


@pytest.mark.slow
def test_the_default_run_without_openssl(suite, monkeypatch):
    monkeypatch.setenv("PATH", "")
    before = psutil.Process().children(recursive=True)
    done = command("simulate", "--suite", str(suite.root), "--out", "reports/latest", *QUICK)
    assert done.status == 0 and "OpenSSL: not run" in done.out and "no TLS implementation" in done.out
    assert psutil.Process().children(recursive=True) == before
    load = data()["measured"]["load"]
    assert [each["copies"]["accepted"] for each in load] == [100, 100, 100, 100, 1]
    assert {(level["load"], level["failures"]) for each in load for level in each["levels"]} == {
        (each, 0) for each in (1, 5, 10, 20, 50, 100)
    }
    for claim in data()["claims"]:
        assert (claim["status"] == "not run") == (claim["series"] or "").startswith("openssl"), claim
    assert "is not on PATH" in page()


def test_the_flags_make_the_routes(suite):
    flags = ("--route", "GPRS", "--rtt", "20", "--loss", "3", "--only", "network", *QUICK)
    assert (
        command("simulate", "0rtt", "--suite", str(suite.root), "--out", "reports/latest", *flags).status == 0
    )
    routes = [each["route"] for each in data()["simulated"]["runs"]]
    assert [(each["rtt"], each["loss"], each["bandwidth"]) for each in routes] == [
        (803, 3, 27),
        (803, 3, 36),
        (20, 3, None),
    ]
    assert data()["measured"] == {"load": [], "openssl": None, "attacks": None}
    assert not any(" on GPRS" in name for name in data()["series"])


def test_a_name_stays_text():
    write('send seal(key, "0", AppData1)', "receive _", name="a&b<i>[red]")
    done = command("simulate", "--only", "load", "--only", "network", "--attacks", "--load", "2", *QUICK)
    assert done.status == 0 and "a&b<i>[red]" in done.out and "has no record" in done.out
    assert "<i>" not in page() and "a&amp;b&lt;i&gt;[red]" in page()


def test_a_broken_primitive_is_named():
    Path("lemmas/own.toml").write_text(LEMMAS, "utf-8")
    write("send hash(AppData1)", "receive _", "weakness invert(hash(x)) = x", scenario="broken")
    assert command("accept", "--engine", "embedded").status == 0
    done = command("simulate", "--only", "attacks")
    assert done.status == 0 and "cannot be staged: it needs a broken primitive, `invert`" in done.out


def test_an_attack_that_real_bytes_do_not_bear_out_fails_the_run():
    write(
        'receive proof\n  check proof: proof == encrypt(pk("k"), "x")\n  send AppData1',
        'send encrypt(pk("k"), "x")',
    )
    assert command("accept", "--engine", "embedded").status == 0
    done = command("simulate", "--only", "attacks")
    assert (
        done.status == 1 and "UNEXPECTED: tiny no-leak Q4: fails: client#1 stops at `check proof`" in done.out
    )
    assert data()["measured"]["attacks"]["staged"][0]["performance"]["staging"] == "fails"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--load 0", "--load must be from 1 to 500"),
        ("--connections 0", "--connections must be"),
        ("--trials 0", "--trials must be"),
        ("--loss 100", "--loss must be from 0 to 99 percent"),
        ("--jitter nan", "--jitter must be"),
        ("--bandwidth 0", "--bandwidth must be"),
        ("--rtt -1", "--rtt must be"),
        ("--route mars", "no preset has `mars`"),
        ("--only lode", "did you mean `load`"),
        ("--record --only load", "takes a whole run"),
    ],
)
def test_bad_input(arguments, message):
    write("send key", "receive _")
    done = command("simulate", *arguments.split())
    assert done.status == 2 and message in done.err
    assert not Path("reports").exists()


def test_a_missing_extra_is_named(monkeypatch):
    write("send key", "receive _")
    monkeypatch.setitem(sys.modules, "simpy", None)
    assert "needs the `simpy` package" in command("simulate").err


@pytest.mark.slow
@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_no_process_is_left_when_it_is_stopped(ending):
    write("send hash(AppData1)", "receive _")
    words = [sys.executable, "-m", "n32verify", "simulate", "--only", "load", "--connections", "20000"]
    with subprocess.Popen(words, stderr=subprocess.PIPE, text=True) as process:
        assert "at a load of 1" in process.stderr.readline()
        children = psutil.Process(process.pid).children(recursive=True)
        process.send_signal(ending)
    assert len(children) == 2
    deadline = time.monotonic() + 60
    while any(each.is_running() and each.status() != psutil.STATUS_ZOMBIE for each in children):
        assert time.monotonic() < deadline
        time.sleep(0.05)
