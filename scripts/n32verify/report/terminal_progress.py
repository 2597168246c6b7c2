"""Progress on standard error: a bar in a terminal, and now and then a line in a log."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console

from n32verify.report.console import open_console, printable, say_unwrapped
from n32verify.runner.progress import Progress

_SECONDS_BETWEEN_LINES = 10


@contextmanager
def showing_progress() -> Iterator[Callable[[Progress], None]]:
    """Gives the function to pass to the runner as `progress`."""
    console = open_console(stderr=True)
    if console.is_interactive:
        with _bar(console) as update:
            yield update
    else:
        yield _Lines(console).update


@contextmanager
def _bar(console: Console) -> Iterator[Callable[[Progress], None]]:
    from rich import progress as bars
    from rich.table import Column

    console.soft_wrap = False
    running = Column(no_wrap=True, overflow="crop", ratio=1)
    with bars.Progress(
        bars.BarColumn(bar_width=16),
        bars.MofNCompleteColumn(),
        bars.TimeElapsedColumn(),
        bars.TextColumn("{task.description}", markup=False, table_column=running),
        console=console,
        transient=True,
        expand=True,
        refresh_per_second=2,
    ) as bar:
        task = bar.add_task("", total=None)
        yield lambda now: bar.update(task, completed=now.done, total=now.total, description=_running(now))


class _Lines:
    def __init__(self, console: Console) -> None:
        self._console = console
        self._next_line = 0.0

    def update(self, now: Progress) -> None:
        if now.running and time.monotonic() >= self._next_line:
            self._next_line = time.monotonic() + _SECONDS_BETWEEN_LINES
            say_unwrapped(self._console, f"[{now.done}/{now.total}] running {_running(now)}")


def _running(now: Progress) -> str:
    return printable(", ".join(now.running))
