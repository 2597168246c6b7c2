"""Completes a search's verdicts with their conditions, and draws the report that their links lead to.

It goes to a folder of the cache that is named after the model's text, so that no link shows another text's
proof, and no report of the user's is touched.
"""

import hashlib
import os
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from n32verify.analyses.cell_status import EngineStatus
from n32verify.analyses.details import with_details
from n32verify.analyses.variants import recorded_attacks
from n32verify.analyses.verify import outcome_of
from n32verify.cache import cache_folder
from n32verify.engines.registry import EMBEDDED, PROVER_NAMES
from n32verify.errors import InputError
from n32verify.gate.schema import Expected
from n32verify.gate.selection import EngineChoice, select
from n32verify.language.suite import Suite
from n32verify.lsp.answers import Answer, CellAnswer, Opinion, broken_claims
from n32verify.output.reports import SITE
from n32verify.report.html.attack_page import variant_annex
from n32verify.report.html.index import draw_site
from n32verify.report.html.layout import model_path, proof_path
from n32verify.report.html.site import Site
from n32verify.runner.results import HOLDING, NOT_SELECTED, Cell, Result, Verdict

_UNUSED_FOR = 30 * 24 * 3600


def in_full(first: Answer, suite: Suite, path: str, results: Sequence[Result]) -> Answer:
    engines = EngineChoice((EMBEDDED,), dict.fromkeys(PROVER_NAMES, NOT_SELECTED))
    outcome = with_details(outcome_of(select(suite, [path]), engines, results), suite)
    assert outcome.details
    annex = variant_annex(recorded_attacks(suite, outcome.details.outside.found), outcome.details)
    site, fault = draw_site(outcome, annex=annex), ""
    try:
        address = _write(site, path, first.digest).as_uri()
    except (InputError, OSError) as error:
        address, fault = "", f"the pages could not be written: {error}"
    return Answer(first.digest, tuple(_cell(site, cell, address) for cell in outcome.cells), True, fault)


def _write(site: Site, path: str, digest: str) -> Path:
    """The file's earlier pages go, and so do those that are a month old."""
    owner = hashlib.sha256(os.fsencode(path)).hexdigest()[:12]
    folder = cache_folder() / "editor" / f"{owner}.{digest[:12]}"
    SITE.folder(folder).write(site.folder.files)
    os.utime(folder)
    for other in (each for each in folder.parent.iterdir() if each != folder):
        with suppress(OSError):
            if other.stem == owner or time.time() - other.stat().st_mtime > _UNUSED_FOR:
                SITE.folder(other).clear()
                other.rmdir()
    return folder


def _cell(site: Site, cell: Cell, address: str) -> CellAnswer:
    status, expectation = site.outcome.statuses[cell], site.outcome.expectations.get(cell)
    own = status.of(EMBEDDED)
    assert own
    search = _opinion(site, cell, own, address)
    contradicted = Expected.ATTACK if search.verdict in HOLDING else Expected.HOLDS
    is_decided = search.verdict in (*HOLDING, Verdict.ATTACK)
    conditions = site.details.conditions.get(cell, ())
    return CellAnswer(
        cell.scenario,
        cell.property,
        search,
        tuple(_opinion(site, cell, each, address) for each in status.engines if each.is_recorded),
        contradicted if is_decided and expectation and expectation.expected is contradicted else "",
        tuple(f"The variant “{c.title}” has an attack." if c.attack else c.text for c in conditions),
    )


def _opinion(site: Site, cell: Cell, status: EngineStatus, address: str) -> Opinion:
    assert isinstance(status.state, Verdict)
    detail, page = status.detail, f"{model_path(cell.model)}#engines"
    if status.attack:
        detail, page = site.summaries[cell, status.engine].headline, site.attack_pages[cell, status.engine]
        if status.attack.distinction:
            detail += f". {site.account((cell, status.engine)).explanation}"
    elif status.certificate:
        page = proof_path(cell)
    page = address and f"{address}/{page}"
    return Opinion(
        status.engine,
        status.state,
        status.bound,
        detail,
        broken_claims(status.attack),
        page,
        status.abstained,
    )
