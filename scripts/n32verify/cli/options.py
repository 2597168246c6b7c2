"""The arguments and options that commands share, and what they mean: a suite, engines, settings, a folder."""

import os
import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import fields
from functools import wraps
from inspect import Parameter, Signature
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from n32verify.cli.commands import Argument, Option
from n32verify.engines.registry import EMBEDDED, PROVER_NAMES, PROVER_SUFFIXES, PROVER_TITLES, PROVERS
from n32verify.errors import InputError, suggestion
from n32verify.protocol.frozen import frozen

if TYPE_CHECKING:
    from n32verify.gate.selection import EngineChoice, Selection
    from n32verify.language.suite import Suite
    from n32verify.runner.settings import Settings

LATEST = "reports/latest"
PUBLISHED = "reports/published"
DOSSIER = "reports/dossier"
GENERATED = "generated"

ANY_PROVER = " or ".join(PROVER_NAMES)
HELP_WORDS = {
    "provers": " and ".join(PROVER_TITLES),
    "prover_list": ", ".join(PROVER_TITLES),
    "suffixes": " or ".join(PROVER_SUFFIXES),
}
"""For the fields in braces in a command's docstring, which is its help."""
_WITH_LIBRARIES = " or ".join(each.suffix for each in PROVERS.values() if each.library_suffix)
_WITH_DEFINES = " or ".join(each.suffix for each in PROVERS.values() if "defines" in each.native_flags)
_UNITS = {"K": 2**10, "M": 2**20, "G": 2**30, "T": 2**40}


def _out(default: str) -> Option:
    where = "at the top of the suite that you are in, or else here"
    return Option("--out DIR", f"The folder to write to. Default: {default}, {where}.")


Models = Annotated[
    list[str] | None,
    Argument("[MODEL]...", "Ids of models, or paths of files."),
]
Scenarios = Annotated[list[str] | None, Option("--scenario S", "Only this scenario. May repeat.")]
RequireProvers = Annotated[
    bool,
    Option("--require-provers", f"Fail when {' or '.join(PROVER_TITLES)} is not installed, or gives up."),
]
SuiteFolder = Annotated[
    Path | None,
    Option(
        "--suite DIR", "Default: that of the named files, else the one that you are in, else the shipped one."
    ),
]
ReportOut = Annotated[Path | None, _out(LATEST)]
PublishedOut = Annotated[Path | None, _out(PUBLISHED)]
DossierOut = Annotated[Path | None, _out(DOSSIER)]
GeneratedOut = Annotated[Path | None, _out(GENERATED)]


@frozen(kw_only=True)
class RunOptions:
    """Those of `verify`, `accept`, `threats` and `mutate`, in the order of their help."""

    models: Models = None
    scenario: Scenarios = None
    property_: Annotated[list[str] | None, Option("--property P", "Only this property. May repeat.")] = None
    engine: Annotated[
        list[str] | None,
        Option(
            "--engine NAME",
            f"{', '.join(PROVER_NAMES)} or {EMBEDDED}. May repeat. Default: every engine that is installed.",
        ),
    ] = None
    require_provers: RequireProvers = False
    accept: Annotated[bool, Option("--accept", "Record the result in expected/.")] = False
    allow_loss: Annotated[
        bool, Option("--allow-loss", "With --accept: record it even if it loses a guarantee.")
    ] = False
    bound: Annotated[
        int | None,
        Option(
            "--bound N", "Instances per role for the embedded search. Default: the description's, else 3."
        ),
    ] = None
    jobs: Annotated[int | None, Option("--jobs N", "Jobs at once. Default: one per core.")] = None
    timeout: Annotated[float | None, Option("--timeout SECONDS", "Time cap of each job.")] = None
    memory: Annotated[str | None, Option("--memory SIZE", "Memory cap of each job: 4G, 500M.")] = None
    no_cache: Annotated[bool, Option("--no-cache", "Run every job, even if its result is cached.")] = False
    scheduler: Annotated[str | None, Option("--scheduler ADDRESS", "Run the jobs on this Dask cluster.")] = (
        None
    )
    lib: Annotated[
        list[Path] | None, Option("--lib FILE", f"A library of your own {_WITH_LIBRARIES} file. May repeat.")
    ] = None
    define: Annotated[
        list[str] | None,
        Option("--define FLAG", f"A preprocessor flag of your own {_WITH_DEFINES} file. May repeat."),
    ] = None
    diff: Annotated[bool, Option("--diff", f"Read your own {_WITH_DEFINES} file as an equivalence.")] = False
    auto_sources: Annotated[
        bool, Option("--auto-sources", f"Generate sources lemmas for your own {_WITH_DEFINES} file.")
    ] = False
    derivcheck_timeout: Annotated[
        int | None,
        Option(
            "--derivcheck-timeout SECONDS",
            f"Time for the derivation check of your own {_WITH_DEFINES} file; 0 turns it off.",
        ),
    ] = None
    no_flags: Annotated[
        bool, Option("--no-flags", "Take your own file without flags, and not with each recorded set.")
    ] = False
    watch: Annotated[bool, Option("--watch", "Run again whenever a file is saved.")] = False
    verbose: Annotated[
        bool, Option("--verbose", "Print each engine's verdicts, and what each word means.")
    ] = False
    suite: SuiteFolder = None
    out: ReportOut = None

    def settings(self, log_folder: Path | None = None) -> "Settings":
        from n32verify.runner.settings import Settings

        return Settings(
            jobs=self.jobs,
            timeout=Settings.timeout if self.timeout is None else self.timeout,
            memory=Settings.memory if self.memory is None else _bytes(self.memory),
            use_cache=not self.no_cache,
            bound=self.bound,
            scheduler=self.scheduler,
            log_folder=log_folder,
        )

    def resolved(self, log_folder: Path | None = None) -> "tuple[Settings, EngineChoice, Suite]":
        """Refuses what is wrong before any model is loaded."""
        from n32verify.gate.selection import choose_engines
        from n32verify.gate.store import check_writable

        if self.allow_loss and not self.accept:
            raise InputError("`--allow-loss` does nothing without `--accept`")
        settings = self.settings(log_folder)
        engines = choose_engines(self.engine or (), self.require_provers, settings)
        suite = announced_suite(self.suite, self.models)
        if self.accept:
            check_writable(suite, was_named=self.suite is not None)
        return settings, engines, suite

    def selection(self, suite: "Suite") -> "Selection":
        from n32verify.engines.native import NativeFlags
        from n32verify.gate.selection import select

        libraries, defines = tuple(self.lib or ()), tuple(self.define or ())
        flags = NativeFlags(libraries, defines, self.diff, self.auto_sources, self.derivcheck_timeout)
        names, scenarios, properties = self.models or (), self.scenario or (), self.property_ or ()
        return select(
            suite,
            names,
            scenarios,
            properties,
            flags=flags,
            no_flags=self.no_flags,
            with_unaccepted=self.accept,
        )


def with_options(
    without: Collection[str], **reworded: object
) -> Callable[[Callable[[RunOptions], None]], Callable[..., None]]:
    """Makes the fields of `RunOptions` a command's parameters. `reworded` overrides their help."""
    parameters = [
        Parameter(f.name, Parameter.KEYWORD_ONLY, default=f.default, annotation=reworded.get(f.name, f.type))
        for f in fields(RunOptions)
        if f.name not in without
    ]

    def decorate(body: Callable[[RunOptions], None]) -> Callable[..., None]:
        @wraps(body, assigned=("__module__", "__name__", "__doc__"))
        def command(**given: Any) -> None:
            body(RunOptions(**given))

        vars(command)["__signature__"] = Signature(parameters)
        return command

    return decorate


def announced_suite(folder: Path | None, models: Sequence[str] | None) -> "Suite":
    """Finds the suite and says which it is, before anything in it can be found wrong."""
    from n32verify.language.suite import Suite
    from n32verify.report.console import open_console, say_unwrapped
    from n32verify.report.wording import suite_line

    suite = Suite.find(folder, models or ())
    say_unwrapped(open_console(), suite_line(suite))
    return suite


def out_folder(out: Path | None, default: str) -> Path:
    """The default is at the top of the suite around the current folder, so that a suite has one report."""
    if out is not None:
        return out
    from n32verify.language.discovery import enclosing_suites

    return Path(os.path.relpath(next(iter(enclosing_suites(Path())), Path())), default)


def _bytes(size: str) -> int:
    """A bare number is gigabytes."""
    parts = re.fullmatch(r"(\d{1,12}(?:\.\d*)?|\.\d+) ?(?:([KMGT])I?B?)?", size.strip().upper())
    if not parts:
        raise InputError(f"`{size}` is not a size", hint="give `--memory` a size such as 4G or 500M")
    return int(float(parts[1]) * _UNITS[parts[2] or "G"])


def check_range(flag: str, value: int, least: int, most: int) -> None:
    if not least <= value <= most:
        raise InputError(f"{flag} must be from {least} to {most}, not {value}")


def check_choices(flag: str, given: Sequence[str] | None, known: Collection[str]) -> None:
    for each in given or ():
        if each not in known:
            raise InputError(f"{flag} cannot be `{each}`", hint=suggestion(each, known))
