"""Printing to a terminal or a pipe. All text is plain: nothing in it is read as markup or as an escape."""

import os
import re
import sys
import textwrap

from rich.console import Console
from rich.text import Text

_WIDEST = 120
_NARROWEST = 40
_PIPED_WIDTH = 100
_UNBREAKABLE = "\N{NO-BREAK SPACE}"


def open_console(*, stderr: bool = False) -> Console:
    """It honours NO_COLOR, and gives a pipe the same lines whatever the window's width."""
    is_terminal = (sys.stderr if stderr else sys.stdout).isatty()
    return Console(
        stderr=stderr,
        color_system=None if os.environ.get("NO_COLOR") else "auto",
        width=None if is_terminal or os.environ.get("COLUMNS") else _PIPED_WIDTH,
        markup=False,
        emoji=False,
        highlight=False,
        soft_wrap=True,
    )


def usable_width(console: Console) -> int:
    return max(_NARROWEST, min(console.width, _WIDEST))


def printable(text: str) -> str:
    return "".join(c if c.isprintable() or c == "\n" else " " for c in text)


def say(console: Console, text: str = "", style: str = "", *, indent: int = 0, hang: int = 0) -> None:
    """Paths, and commands in backticks, stay whole. `hang` indents the lines after the first further."""
    for paragraph in printable(text).split("\n"):
        lines = textwrap.wrap(
            re.sub("`[^`]*`", lambda code: code[0].replace(" ", _UNBREAKABLE), paragraph),
            usable_width(console),
            initial_indent=" " * indent,
            subsequent_indent=" " * (indent + hang),
            break_long_words=False,
            break_on_hyphens=False,
        )
        console.print(Text("\n".join(lines).replace(_UNBREAKABLE, " "), style))


def say_unwrapped(console: Console, text: str, style: str = "", *, indent: int = 0) -> None:
    """For what will be copied: a command, a path, a line of a diff."""
    console.print(Text(" " * indent + printable(text), style))
