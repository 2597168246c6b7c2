"""`n32verify init`."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from n32verify.errors import InputError
from n32verify.resources import TEMPLATES

# Each file of templates/starter/, and where it goes.
_SUITE_FILES = {"example.handshake": "models/example.handshake", "example.toml": "lemmas/example.toml"}
_REPOSITORY_FILES = {
    "github.yml": ".github/workflows/n32verify.yml",
    "gitlab.yml": ".gitlab-ci.yml",
    "gitignore": ".gitignore",
}
_MODEL = "example"


def init(
    folder: Annotated[
        Path, typer.Argument(metavar="[DIR]", help="It may exist; nothing is overwritten.")
    ] = Path(),
) -> None:
    """Start a suite of your own.

    It has one working protocol, its expected file from a run of the embedded search, and a CI job for GitHub
    and for GitLab.
    """
    from n32verify.files import write_atomically
    from n32verify.gate.acceptance import accept
    from n32verify.gate.engine_choice import choose_engines
    from n32verify.gate.selection import select
    from n32verify.language.suite import Suite
    from n32verify.report.console import open_console, say, say_unwrapped
    from n32verify.report.terminal import print_acceptance
    from n32verify.runner.catalog import EMBEDDED
    from n32verify.runner.settings import Settings

    _check_free(folder, has_descriptions=bool(Suite(folder).model_ids))
    console = open_console()
    for name, place in (_SUITE_FILES | _REPOSITORY_FILES).items():
        starter = TEMPLATES / "starter" / name
        if (folder / place).exists():
            say_unwrapped(console, f"Kept your {folder / place}; ours is {starter}")
        else:
            write_atomically(folder / place, starter.read_text(encoding="utf-8"))
            say_unwrapped(console, f"Wrote {folder / place}")
    settings = Settings()
    accepted = accept(select(Suite(folder), [_MODEL]), choose_engines([EMBEDDED], False, settings), settings)
    accepted.changes.clear()
    print_acceptance(console, accepted)
    if accepted.status:
        raise typer.Exit(accepted.status)
    say(console, "\nThe CI jobs are untested on GitHub and GitLab; their headers say what to set.\nNext:\n")
    if folder.resolve() != Path.cwd().resolve():
        say_unwrapped(console, f"cd {shlex.quote(str(folder))}", "cyan", indent=2)
    say_unwrapped(console, "n32verify verify --watch", "cyan", indent=2)


def _check_free(folder: Path, has_descriptions: bool) -> None:
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is not a folder", hint="give `init` a new or an existing folder")
    if has_descriptions:
        raise InputError(f"{folder} is a suite already", hint="`n32verify accept` writes its expected files")
    for place in (*_SUITE_FILES.values(), f"expected/{_MODEL}.toml"):
        if (folder / place).exists():
            raise InputError(f"{folder / place} is in the way", hint="move it, or choose another folder")
