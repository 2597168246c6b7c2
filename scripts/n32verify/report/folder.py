"""The folder that a run leaves behind."""

import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from n32verify.errors import InputError
from n32verify.files import write_atomically
from n32verify.gate.outcome import Outcome
from n32verify.report.html.site import remove_site, write_site
from n32verify.report.junit import junit_xml
from n32verify.report.results_json import results_json
from n32verify.report.summary import summary_markdown
from n32verify.runner.results import Cell

INDEX = "index.html"
LOGS = "logs"
_RESULTS, _JUNIT, _SUMMARY = "results.json", "junit.xml", "summary.md"


class Written(NamedTuple):
    index_page: Path
    attack_pages: Mapping[tuple[Cell, str], Path]
    """By cell and engine."""


def clear_reports(folder: Path) -> None:
    """Before anything can fail, so that no earlier green report outlives a failed run. Other files stay."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is not a folder", hint="give `--out` a folder for the reports")
    _remove_reports(folder)
    for log in (folder / LOGS).glob(f"*.{'[0-9a-f]' * 8}/output.log"):
        shutil.rmtree(log.parent, ignore_errors=True)


def write_reports(outcome: Outcome, folder: Path) -> Written:
    try:
        pages = write_site(outcome, folder)
        write_atomically(folder / _SUMMARY, summary_markdown(outcome))
        write_atomically(folder / _JUNIT, junit_xml(outcome))
        write_atomically(folder / _RESULTS, results_json(outcome, pages))
    except BaseException:
        # Half a report could still read as green.
        _remove_reports(folder)
        raise
    return Written(folder / INDEX, {key: folder / page for key, page in pages.items()})


def _remove_reports(folder: Path) -> None:
    for name in (INDEX, _RESULTS, _JUNIT, _SUMMARY):
        (folder / name).unlink(missing_ok=True)
    remove_site(folder)
