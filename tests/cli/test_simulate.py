import io
import json
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest
from rich.console import Console

from n32verify.report.cost.tables import CostTable, show_table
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
        ("--record --connections 1", "takes a whole run"),
        ("--record --trials 1", "takes a whole run"),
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


def settings(text):
    Path("lemmas/papers").mkdir()
    Path("lemmas/papers/cost.toml").write_text(f"format = 1\n{text}\n", "utf-8")


def staged():
    assert command("accept", "--engine", "embedded").status == 0
    done = command("simulate", "--only", "attacks")
    assert done.status == 0
    return data()["measured"]["attacks"]["staged"]


def test_a_twin_that_only_renames_a_value_does_not_fit():
    text = description('send seal(key, "0", AppData1)', "receive _")
    Path("models/tiny.handshake").write_text(text.replace("new key", "new public key"), "utf-8")
    Path("models/other.handshake").write_text(text.replace("key", "psk"), "utf-8")
    settings('[simulation]\ntwin = { tiny = "other" }')
    ((twin,),) = (each["twins"] for each in staged())
    assert twin["performance"] == {
        "staging": "cannot be staged",
        "detail": "setup#1 has no step `new key` here",
    }


def test_the_padding_of_xor_is_not_blamed_on_the_record():
    write(f'send xor(AppData1, key), xor("{"x" * 40}", key)', "receive _", "use xor")
    (attack,) = staged()
    assert attack["performance"]["staging"] == "cannot be staged"
    assert "different lengths" in attack["performance"]["detail"]


def test_a_misspelt_twin_is_an_error():
    write("send AppData1", "receive _")
    settings('[simulation]\ntwin = { tiny = "tinny" }')
    assert command("accept", "--engine", "embedded").status == 0
    done = command("simulate", "--only", "attacks")
    assert done.status == 2 and "no model `tinny`" in done.err


def test_a_first_message_to_a_setup_is_refused():
    write("send enrol: key", "new name", "setup registrar:\n  receive enrol: _")
    done = command("simulate", "--only", "network")
    assert done.status == 2 and "the setup `registrar` receives the first message" in done.err


def test_the_network_model_needs_a_route():
    write("send key", "receive _")
    settings("")
    done = command("simulate", "--only", "network")
    assert done.status == 2 and "needs a route" in done.err


def test_the_notes_count_what_was_run():
    write("send key", "receive _")
    flags = ("--only", "load", "--only", "network", "--load", "9", "--rtt", "9", "--loss", "90", *QUICK)
    assert command("simulate", *flags).status == 0
    assert "4 connections at each load, and at least the load" in page()
    assert "5 trials, without those that gave up" in page()


def test_a_route_has_the_range_of_the_flag():
    write("send key", "receive _")
    settings("[route]\nfar = 1e300")
    assert "`far` must be from 0 to 3600000 milliseconds" in command("simulate").err


@pytest.mark.parametrize("columns", range(30, 100, 7))
def test_no_figure_is_broken_on_a_narrow_terminal(columns):
    row = ("psk-only", *(f"{each},234.56" for each in range(7)))
    console = Console(width=columns, file=io.StringIO())
    show_table(console, CostTable("", "", ("Model", *["Median time, ms"] * 7), (row,)))
    assert all(cell in console.file.getvalue() for cell in row)


@pytest.mark.slow
def test_a_suite_of_only_the_five_options_needs_no_other_model(suite):
    for each in ("full", "psk-only", "psk-dhe", "0rtt", "0rtt-fs"):
        shutil.copy(suite.root / f"models/{each}.handshake", "models")
    assert command("simulate", "--only", "network", "--route", "tokyo").status == 0
    assert len(data()["simulated"]["runs"]) == 5 + 3
