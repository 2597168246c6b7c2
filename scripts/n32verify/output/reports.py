"""Which files of `--out` belong to the report of which command, and where its failed jobs leave logs."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from hashlib import sha256
from pathlib import Path

from n32verify.output import legacy
from n32verify.output.folder import OutputFolder, Recogniser, Tree
from n32verify.protocol.frozen import frozen

_JOB_FOLDER = re.compile(r".*\.[0-9a-f]{8}")
_UNSAFE_IN_PATHS = re.compile(r"[^A-Za-z0-9_.-]+|^\.+|\.+$")
_LONGEST_PATH_PART = 80


@frozen
class ReportKind:
    name: str
    page: str
    """The one to open."""
    data: tuple[str, ...]
    recognise: Recogniser = lambda _: ()
    logs: str = ""
    """Each command has its own folder of logs, so that none removes those of another that is running."""

    def folder(self, out: Path) -> OutputFolder:
        return OutputFolder(out, self.name, self.recognise)

    def log_folder(self, out: Path) -> Path | None:
        """None if a file or a link is in its way."""
        return None if Tree(out).obstacle(self.logs) else out / self.logs

    def clear_logs(self, out: Path) -> None:
        for path in self._job_folders(out):
            if job_log(out / path).clear():
                with suppress(OSError):
                    for emptied in (Path(path), *Path(path).parents[:-1]):
                        (out / emptied).rmdir()

    def _job_folders(self, out: Path) -> Iterator[str]:
        tree = Tree(out)
        for path in tree.children(self.logs) if self.logs else ():
            if _JOB_FOLDER.fullmatch(path) and not tree.obstacle(path):
                yield path


RESULTS, JUNIT, SUMMARY = "results.json", "junit.xml", "summary.md"

RESULTS_PAGE = "README.md"
"""A forge shows a file of this name when its folder is opened."""

SITE = ReportKind("report", "index.html", (SUMMARY, JUNIT, RESULTS), legacy.report_files, "logs")
"""`verify` and `report` write the same pages, so each replaces the other's."""
THREATS = ReportKind(
    "threats", "threats.html", ("threats.json",), partial(legacy.analysis_files, "threats"), "logs/threats"
)
MUTANTS = ReportKind(
    "mutants", "mutants.html", ("mutants.json",), partial(legacy.analysis_files, "mutants"), "logs/mutants"
)
COST = ReportKind("cost", "cost.html", ("cost.json",), legacy.cost_files)
SIMULATION = ReportKind("simulation", "simulation.html", ("simulation.json",))


def safe_path(*names: str) -> str:
    """A relative path that is safe in a URL and on disk, and differs for different names."""

    def safe(name: str) -> str:
        cleaned = _UNSAFE_IN_PATHS.sub("-", name)[:_LONGEST_PATH_PART]
        if name and cleaned == name:
            return name
        return f"{cleaned.strip('-')}-{sha256(name.encode(errors='replace')).hexdigest()[:8]}"

    return "/".join(safe(part) for name in names for part in name.split("/"))


def results_folder(folder: Path) -> OutputFolder:
    """The Markdown page of results, and its charts."""
    return OutputFolder(folder, "results", hint="move it away, or give `--markdown` another folder")


def job_log(folder: Path) -> OutputFolder:
    """The log and the input of one failed job."""
    return OutputFolder(folder, "log", legacy.log_files)
