"""What `make report` writes for the shipped suite. It is slow to build, so one test checks all of it."""

import re
import subprocess

import docx
import pytest

from n32verify.analyses.ledger import read_papers
from n32verify.gate.expected import read_record
from n32verify.report.html.layout import attack_path
from n32verify.resources import SHIPPED
from support.report_examples import broken_links, files_in, links_in, text_of
from support.scratch_suite import command

pytestmark = pytest.mark.slow

REPLAY_CONDITIONS = ("two replicas", "a cache that can race", "retransmission")


def test_the_report_of_the_shipped_suite(suite, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", "")
    site, results = tmp_path / "site", tmp_path / "results"
    run = command("report", "--suite", SHIPPED, "--out", site, "--markdown", results)
    assert run.status == 0, run.out + run.err
    monkeypatch.undo()
    files = files_in(site)
    assert broken_links(files) == []
    assert not [name for name, content in files.items() if str(SHIPPED).encode() in content]
    check_the_results_page(results)
    check_that_every_attack_has_a_chart(suite, files)
    check_that_every_citation_is_a_link(suite, site, files)
    check_the_first_screen(site)
    check_the_conditions(site)
    check_the_dossier(site, files)


def check_the_results_page(folder):
    fresh, committed = files_in(folder), files_in(SHIPPED / "reports/results")
    stale = sorted(name for name in fresh | committed if fresh.get(name) != committed.get(name))
    assert not stale, "run `make report` and commit reports/results/"
    assert sum(map(len, fresh.values())) < 1_000_000
    text = fresh["README.md"].decode()
    targets = set(re.findall(r"\]\(([^)]+)\)", text))
    assert targets == {
        *(f"#{id}" for id in re.findall('<a id="(.*?)"', text)),
        *(n for n in fresh if ".svg" in n),
    }
    assert "no longer bear" not in text


def check_that_every_attack_has_a_chart(suite, files):
    records = (read_record(suite.root, id).expectations for id in suite.model_ids)
    attacked = [cell for record in records for cell, each in record.items() if not each.holds]
    assert len(attacked) > 130
    for path in map(attack_path, attacked):
        if b"<svg" not in files[path]:
            ((path, _),) = links_in(path, files[path])
        assert b"<svg" in files[path]


def check_that_every_citation_is_a_link(suite, site, files):
    ledger = files["ledger.html"].decode()
    rows = dict(re.findall(r'<tr id="(\w+)">(.*?)</tr>', ledger, re.DOTALL))
    for claim in (claim for paper in read_papers(suite) for claim in paper.claims):
        links = re.findall(r'href="(?:attacks/|proofs/|protocols/\S+#engines)', rows[claim.id])
        assert len(links) >= len(claim.cells), claim.id
    citations = re.findall(
        r'<div class="cited">.*?</strong>.*?:(.*?)</div>', ledger + files["index.html"].decode(), re.DOTALL
    )
    assert len(citations) > 150 and {re.sub(r"<a .*?</a>|[\s,.]", "", each) for each in citations} == {""}
    replays = re.findall(r'href="(attacks/[^"]+)"', rows["L12"])
    assert len(replays) == 4 and all("the first flight twice" in text_of(site / each) for each in replays)
    for name in (name for name in files if re.fullmatch(r"mutation/[^/]+\.html", name)):
        caught = int(re.search(r"(\d+) caught", text_of(site / name))[1])
        assert files[name].count(b'<a class="badge attack" href="../mutation/') == caught > 0
    assert all(("index.html", "") in links_in(name, files[name]) for name in ("ledger.html", "dossier.html"))


def check_the_first_screen(site):
    opening = text_of(site / "index.html").partition("The requirements of")[0]
    stated = re.findall(
        r'\[\[finding]]\ntitle = "(.*)"', (SHIPPED / "models/contents.toml").read_text("utf-8")
    )
    order = ["TLS 1.3", "doi.org/10.3390/s25196144", *stated, "Late leak.", "✓ proved"]
    assert len(stated) > 5 and sorted(order, key=opening.index) == order


def check_the_conditions(site):
    tables = docx.Document(str(site / "dossier/dossier.docx")).tables
    word = [[cell.text for cell in row.cells] for table in tables for row in table.rows]
    assert (
        next(row for row in word if row[0].startswith("Defence against replay"))[-1]
        == "met, under conditions †"
    )
    unmet = " ".join(row[1] for row in word if row[0] == "0-RTT FS" and "Defence against replay" in row[2])
    pages = ("index.html", "dossier.html", "protocols/0rtt-fs.html", "proofs/0rtt-fs/no-leak/once.html")
    for text in (unmet, *(text_of(site / each) for each in pages)):
        assert all(f"0-RTT FS with {each}" in text for each in REPLAY_CONDITIONS)
    for page in ("index.html", "dossier.html", "protocols/psk-only.html", "proofs/psk-only/quantum/Q4.html"):
        assert all(
            each in text_of(site / page) for each in ("nothing leaks at all", "where the PSK comes from")
        )


def check_the_dossier(site, files):
    subprocess.run(["sha256sum", "--quiet", "-c", "SHA256SUMS"], cwd=site / "dossier", check=True)
    assert b"author = {{The n32verify authors}}" in files["dossier/dossier.bib"]
    references = text_of(site / "dossier.html").rpartition("6.4 References")[2]
    assert "[RFC 8446] E. Rescorla" in references and "[Lastre et al. 2025] Jhury Kevin Lastre" in references
    # A source that names no reference would stand in the list without one.
    assert b"<li><b>[" in files["dossier.html"] and not re.search(
        rb"<li>(?!<b>)", files["dossier.html"].rpartition(b'id="references"')[2]
    )
