"""Writes a whole report."""

from collections.abc import Sequence
from pathlib import Path

from n32verify.gate.outcome import Outcome
from n32verify.report.html.attack_page import write_attack_pages
from n32verify.report.html.context import Site
from n32verify.report.html.folder import Folder, remove_site
from n32verify.report.html.index import SectionMaker, write_index
from n32verify.report.html.model_page import write_model_page
from n32verify.report.html.paths import output_path
from n32verify.runner.results import Cell

__all__ = ["remove_site", "write_site"]


def write_site(
    outcome: Outcome, folder: Path, sections: Sequence[SectionMaker] = ()
) -> dict[tuple[Cell, str], str]:
    """Returns the path of each attack's page within the folder, by cell and engine.

    An outcome without results gives the same bytes on every run and machine.
    `sections` are added to the index.
    """
    remove_site(folder)
    site = Site(outcome, Folder(folder))
    try:
        _write_outputs(site)
        write_attack_pages(site)
        for model in outcome.models:
            write_model_page(site, model)
        write_index(site, sections)
    finally:
        site.folder.remember()
    return site.attack_pages


def _write_outputs(site: Site) -> None:
    for result in site.outcome.results:
        path = output_path(result.cell, result.engine)
        if result.output and path not in site.folder.written:
            site.folder.file(path, result.output)
