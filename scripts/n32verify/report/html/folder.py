"""A report's folder, which remembers the files that it was given so that the next report can remove them."""

from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from n32verify.report.html.layout import render_page, write_file

_LIST = "pages.txt"


@dataclass
class Folder:
    path: Path
    written: dict[str, None] = field(default_factory=dict)

    def file(self, path: str, text: str) -> None:
        self.written[path] = None
        write_file(self.path, path, text)

    def page(self, path: str, template: str, *, title: str, **context: object) -> None:
        self.file(path, render_page(path, template, title=title, **context))

    def remember(self) -> None:
        write_file(self.path, _LIST, "".join(f"{path}\n" for path in sorted(self.written)))


def remove_site(folder: Path) -> None:
    """Removes the files of an earlier `write_site`, and nothing else."""
    try:
        listed = (folder / _LIST).read_text(encoding="utf-8", errors="replace").splitlines()
    except (FileNotFoundError, NotADirectoryError):
        return
    paths = [Path(line) for line in listed]
    inside = [path for path in paths if path.name and not path.anchor and ".." not in path.parts]
    for path in (*inside, Path(_LIST)):
        (folder / path).unlink(missing_ok=True)
    for parent in sorted({parent for path in inside for parent in path.parents[:-1]}, reverse=True):
        with suppress(OSError):
            (folder / parent).rmdir()
