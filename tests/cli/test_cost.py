import json
import sys

import pytest

from n32verify.cli import main
from support.cost_models import description


def run(*arguments):
    with pytest.raises(SystemExit) as stop:
        main(["cost", "--rounds", "5", *map(str, arguments)])
    return stop.value.code


def test_the_five_options_by_default(suite, tmp_path, capsys):
    pytest.importorskip("cryptography")
    assert run("--suite", suite.root, "--out", tmp_path) == 0
    document = json.loads((tmp_path / "cost.json").read_text("utf-8"))
    assert [each["model"] for each in document["runs"]] == ["full", "psk-only", "psk-dhe", "0rtt", "0rtt-fs"]
    for each in document["runs"]:
        assert [latency["rtt_ms"] for latency in each["latency"]] == [33, 134]
        assert all(latency["first_reply_ms"] > 2 * latency["rtt_ms"] for latency in each["latency"])
    page = (tmp_path / "cost.html").read_text("utf-8")
    assert page.count('<rect class="published"') == 5 + 1
    assert ">8.40</text>" in page
    assert "Beside Table 5" in capsys.readouterr().out


def test_only_a_run_that_signs_gets_a_row_for_each_scheme(suite, tmp_path):
    pytest.importorskip("cryptography")
    schemes = ("--signature", "ECDSA", "--signature", "ml-dsa-44")
    assert run("full", "pq-resumption", *schemes, "--suite", suite.root, "--out", tmp_path) == 0
    runs = json.loads((tmp_path / "cost.json").read_text("utf-8"))["runs"]
    assert [(each["name"], each["signature"]) for each in runs] == [
        ("full", "ecdsa"),
        ("full (ml-dsa-44)", "ml-dsa-44"),
        ("pq-resumption", None),
    ]


def test_a_description_by_path_stays_text(tmp_path, capsys):
    pytest.importorskip("cryptography")
    path = tmp_path / "a&b[red].handshake"
    path.write_text(description('send seal(key, "0", AppData1)', "receive _"), "utf-8")
    assert run(path, "--rtt", 10, "--out", tmp_path) == 0
    assert "a&b[red]" in capsys.readouterr().out
    assert "a&amp;b[red]" in (tmp_path / "cost.html").read_text("utf-8")
    document = json.loads((tmp_path / "cost.json").read_text("utf-8"))
    assert document["comparison"] is None
    assert document["runs"][0]["latency"][0]["first_reply_ms"] is None


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--rtt", "-1"], "--rtt must be"),
        (["--rtt", "nan"], "--rtt must be"),
        (["--rounds", "1"], "--rounds must be"),
        (["--signature", "falcon"], "choose from ecdsa, ml-dsa-44, rsa, slh-dsa"),
        (["psk-dh"], "did you mean `psk-dhe`"),
    ],
)
def test_bad_input(suite, tmp_path, capsys, arguments, message):
    assert run(*arguments, "--suite", suite.root, "--out", tmp_path) == 2
    assert message in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


def test_a_missing_extra_is_named(suite, tmp_path, capsys, monkeypatch):
    monkeypatch.setitem(sys.modules, "cryptography", None)
    assert run("psk-only", "--suite", suite.root, "--out", tmp_path) == 2
    assert "needs the `cryptography` package" in capsys.readouterr().err
