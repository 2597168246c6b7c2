"""What is committed beside the sources is what they give today."""

import re

import pytest

from n32verify.analyses.verify import recorded_outcome
from n32verify.engines.registry import ENGINE_NAMES
from n32verify.resources import SHIPPED
from support.scratch_suite import command

pytestmark = pytest.mark.slow

OPTIONS = ("full", "psk-only", "psk-dhe", "0rtt", "0rtt-fs")
# Ids that are also everyday words count only where they stand in quotes.
EVERYDAY_WORDS = {"full", "mixed", "tickets", "downgrade", "dh"}
PROTOCOL_WORDS = (
    "0-RTT",
    "ClientHello",
    "ServerHello",
    "Needham",
    "[vh]SEPP",
    "PLMN",
    "IMSI",
)


@pytest.fixture(scope="module")
def recorded(suite):
    return recorded_outcome(suite)


def files_in(folder):
    return {
        path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()
    }


def test_no_template_or_source_file_names_a_protocol(suite):
    ids = [re.escape(model) for model in suite.model_ids if model not in EVERYDAY_WORDS]
    bare = rf"(?<![\w-])(?:{'|'.join((*ids, *PROTOCOL_WORDS))})(?![\w-])"
    quoted = rf"""["'](?:{"|".join(EVERYDAY_WORDS)})["']"""
    paths = [*(SHIPPED / "scripts").rglob("*.py"), *(SHIPPED / "templates").rglob("*.*")]
    paths = [path for path in paths if path.parent.name != "openssl"]  # It measures real TLS, not a model.
    assert len(paths) > 100
    found = [
        (path.relative_to(SHIPPED).as_posix(), word)
        for path in paths
        for word in re.findall(f"{bare}|{quoted}", path.read_text(encoding="utf-8"))
    ]
    assert found == []


def test_the_evidence_is_current_and_every_trace_replays(suite, recorded):
    assert [(each.model, each.scenario, each.engine, each.heading) for each in recorded.diagnostics] == []
    assert {cell.model for cell in recorded.cells} == set(suite.model_ids)


def test_every_engine_has_decided_every_cell_that_is_not_waived(suite, recorded):
    """Of two sides, only a prover shows that they are alike, and the search is to find each attack."""

    def engines(cell):
        if not suite.load(cell.model).protocol.sides:
            return ENGINE_NAMES
        return ["proverif" if recorded.expectations[cell].holds else "embedded"]

    assert recorded.cells
    lacking = {
        (cell.model, cell.scenario, engine)
        for cell in recorded.cells
        for engine in engines(cell)
        if (cell, engine) not in recorded.waivers
        and engine not in [each.engine for each in recorded.expectations[cell].evidence]
    }
    assert sorted(lacking) == []


def test_the_generated_models_are_fresh(tmp_path):
    assert command("generate", *OPTIONS, "--suite", SHIPPED, "--out", tmp_path).status == 0
    fresh, committed = files_in(tmp_path), files_in(SHIPPED / "models/generated")
    assert sorted(name for name in fresh | committed if fresh.get(name) != committed.get(name)) == [], (
        "make models"
    )
