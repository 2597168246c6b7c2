"""`n32verify init`."""

import os
import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from n32verify.cli.commands import Argument, Option
from n32verify.engines.registry import EMBEDDED, PROVERS, engine_of
from n32verify.errors import InputError
from n32verify.output.folder import OutputFolder, Tree
from n32verify.resources import TEMPLATES

if TYPE_CHECKING:
    from rich.console import Console

    from n32verify.origin import Origin

# Each file of templates/starter/, and where it goes.
_SUITE_FILES = {"example.handshake": "models/example.handshake", "example.toml": "lemmas/example.toml"}
_GITHUB, _GITLAB, _IGNORE = ".github/workflows/n32verify.yml", ".gitlab-ci.yml", ".gitignore"
# A repository has one .gitlab-ci.yml, which can include others.
_GITLAB_INCLUDED = ".gitlab/n32verify.yml"
_MARK = "# Written by `n32verify init`."
_MODEL = "example"
_STARTER = TEMPLATES / "starter"
_ELSEWHERE = "move it, or choose another folder"

_From = Annotated[
    str | None,
    Option(
        "--from SOURCE",
        "Where the CI jobs get n32verify: a git URL with @COMMIT, a wheel's URL or path, or a clone. "
        "Default: where this installation came from.",
    ),
]


def init(
    folder: Annotated[Path, Argument("[DIR]", "It may exist; nothing is overwritten.")] = Path(),
    source: _From = None,
    ci_only: Annotated[bool, Option("--ci-only", "Write only the CI jobs, for a suite that exists.")] = False,
) -> None:
    """Start a suite of your own.

    It has one working protocol, its expected file from a run of the embedded search, and a CI job for GitHub
    and for GitLab.
    """
    from n32verify.language.suite import Suite
    from n32verify.origin import given_origin, installed_origin
    from n32verify.report.console import open_console, say, say_unwrapped

    suite = Suite.find(folder) if ci_only else Suite(folder)
    files: dict[str, bytes] = {}
    if not ci_only:
        _check_free(folder, suite.model_ids)
        files = {place: (_STARTER / name).read_bytes() for name, place in _SUITE_FILES.items()}
    origin = installed_origin(folder) if source is None else given_origin(source, folder)
    # The search cannot read a prover's own file.
    needed = [engine_of(file) for file in suite.recorded_files.values()]
    jobs = _jobs(folder, origin, [name for name, each in PROVERS.items() if each in needed])
    files |= jobs if ci_only else jobs | {_IGNORE: (_STARTER / "gitignore").read_bytes()}
    kept = [place for place in files if _is_taken(folder, place, files[place])]
    # The files are the user's from the start, so no manifest of them stays.
    output = OutputFolder(folder, "init", keeps_manifest=False, hint=_ELSEWHERE)
    output.check(folders=[] if ci_only else ["expected"])
    output.write({place: content for place, content in files.items() if place not in kept})
    console = open_console()
    for place in files:
        advice = (
            "add /reports/latest/ and /reports/published/ to it"
            if place == _IGNORE
            else "move it away, and `init --ci-only` writes ours"
        )
        say_unwrapped(
            console, f"Kept your {folder / place}; {advice}" if place in kept else f"Wrote {folder / place}"
        )
    if not ci_only:
        _accept_example(console, folder)
    if written := [place for place in jobs if place not in kept]:
        _explain_jobs(console, folder, origin, written)
    if not ci_only:
        say(console, "\nNext:\n")
        if folder.resolve() != Path.cwd().resolve():
            say_unwrapped(console, f"cd {shlex.quote(str(folder))}", "cyan", indent=2)
        say_unwrapped(console, "n32verify verify --watch", "cyan", indent=2)


def _jobs(folder: Path, origin: "Origin", provers: Sequence[str]) -> dict[str, bytes]:
    from n32verify.engines.templating import model_templates

    has_pipeline = os.path.lexists(folder / _GITLAB)
    is_ours = has_pipeline and (Tree(folder).content(_GITLAB) or b"").startswith(_MARK.encode())
    places = {
        "github.yml.j2": _GITHUB,
        "gitlab.yml.j2": _GITLAB_INCLUDED if has_pipeline and not is_ours else _GITLAB,
    }
    templates = model_templates(_STARTER.name)
    return {
        place: templates.get_template(name).render(mark=_MARK, origin=origin, provers=provers).encode()
        for name, place in places.items()
    }


def _accept_example(console: "Console", folder: Path) -> None:
    from n32verify.gate.acceptance import accept
    from n32verify.gate.selection import choose_engines, select
    from n32verify.language.suite import Suite
    from n32verify.report.terminal import print_acceptance
    from n32verify.runner.settings import Settings

    settings = Settings()
    accepted = accept(select(Suite(folder), [_MODEL]), choose_engines([EMBEDDED], False, settings), settings)
    accepted.changes.clear()
    print_acceptance(console, accepted)
    if accepted.status:
        raise SystemExit(accepted.status)


def _explain_jobs(console: "Console", folder: Path, origin: "Origin", written: Sequence[str]) -> None:
    """What they install, and all that is left to do before they run."""
    from n32verify.origin import repository_top
    from n32verify.report.console import say, say_unwrapped

    say(console)
    if origin.source:
        say_unwrapped(console, f"The CI jobs install n32verify from {origin.source}")
    notes = [caveat.value for caveat in origin.caveats]
    if notes:
        notes.append(
            "For another source, set N32VERIFY_SOURCE in the jobs to `git+https://HOST/PATH@COMMIT`, or to "
            "the path of a wheel that you commit with the suite. `init --from SOURCE` sets it in new jobs."
        )
    elif origin.source.startswith("./"):
        notes.append("Commit that with the suite.")
    if _GITLAB_INCLUDED in written:
        notes.append(f"Add `include: {_GITLAB_INCLUDED}` to your {_GITLAB}.")
    if (top := repository_top(folder)) and top != folder.resolve():
        place = os.path.relpath(folder.resolve(), top)
        notes.append(
            f"The suite is inside the repository `{top}`. If it stays there, move the jobs to the same "
            f'places under that folder, and set `N32VERIFY_SUITE: "{place}"`.'
        )
    for note in notes:
        say(console, f"- {note}", "yellow", hang=2)


def _check_free(folder: Path, descriptions: Sequence[str]) -> None:
    """What an `init` that was cut short has left is not in the way."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is not a folder", hint="give `init` a new or an existing folder")
    starters = {place: (_STARTER / name).read_bytes() for name, place in _SUITE_FILES.items()}
    taken = [place for place, starter in starters.items() if _is_taken(folder, place, starter)]
    if os.path.lexists(folder / (record := f"expected/{_MODEL}.toml")):
        taken.append(record)
    if descriptions and (taken or list(descriptions) != [_MODEL]):
        hint = "`n32verify accept` writes its expected files, and `n32verify init --ci-only` its CI jobs"
        raise InputError(f"{folder} is a suite already", hint=hint)
    if taken:
        raise InputError(f"{folder / taken[0]} is in the way", hint=_ELSEWHERE)


def _is_taken(folder: Path, place: str, ours: bytes) -> bool:
    """By anything but a plain copy of ours."""
    return os.path.lexists(folder / place) and Tree(folder).content(place) != ours
