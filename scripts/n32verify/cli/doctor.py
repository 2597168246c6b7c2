"""`n32verify doctor`."""

from typing import TYPE_CHECKING

from n32verify.cli import options
from n32verify.engines.declaration import Program
from n32verify.engines.registry import EMBEDDED, PROVER_NAMES, PROVERS

if TYPE_CHECKING:
    from rich.console import Console

    from n32verify.runner.installation import Installation
    from n32verify.runner.results import Result, Verdict

_ENGINE_FAILED = 3
# The secret is safe unless the key leaks. A prover needs its Diffie-Hellman unification to see either.
_DESCRIPTION = """\
protocol "A secret under a Diffie-Hellman key"
use crypto
verify Q4 under no-leak, late-leak

setup:
  new key : long-term
  send g^key
  start many sender(g^key)

role sender (share):
  new x, AppData1
  secret AppData1
  send g^x, seal(share^x, "0", AppData1)
"""
_TRUE_SCENARIO = "no-leak"
_PATIENCE = 60.0


def doctor(require_provers: options.RequireProvers = False) -> None:
    """Check the provers, and say how to install those that are missing.

    Each engine must prove a tiny true model and break a tiny false one. Exit status 3 if one does not.
    """
    from n32verify.report.console import open_console, say
    from n32verify.runner.installation import inspect
    from n32verify.version import __version__

    console = open_console()
    found = {name: inspect(name) for name in PROVER_NAMES}
    results = _try_engines([*(name for name in found if not found[name].fault), EMBEDDED])
    for name, installation in found.items():
        say(console, PROVERS[name].title, "bold")
        _show_installation(console, name, installation)
        _show_checks(console, name, results)
    say(console, "Embedded search", "bold")
    _row(console, "version", __version__)
    _show_checks(console, EMBEDDED, results)
    _show_machine(console)

    failed = {result.engine for result in results if result.verdict is not _wanted(result)}
    failed |= {name for name, each in found.items() if each.fault and each.path}
    missing = " and ".join(PROVERS[name].title for name, each in found.items() if not each.path)
    say(console)
    if failed:
        say(console, f"Not working: {', '.join(sorted(failed))}.", "bold red")
    if missing:
        say(console, f"Not installed: {missing}. `n32verify verify` runs the engines that are.", "yellow")
    if not failed and not missing:
        say(console, "All three engines work.", "green")
    if failed or (missing and require_provers):
        raise SystemExit(_ENGINE_FAILED)


def _try_engines(engines: list[str]) -> "list[Result]":
    """On a tiny true and a tiny false model, by the same path that `verify` takes. The cache is not read."""
    from n32verify.language.suite import Suite
    from n32verify.resources import SHIPPED
    from n32verify.runner.decide import decide
    from n32verify.runner.settings import Settings

    problems = Suite(SHIPPED).parse(_DESCRIPTION, "doctor").problems
    return decide(problems, engines, Settings(timeout=_PATIENCE, use_cache=False))


def _wanted(result: "Result") -> "Verdict":
    from n32verify.runner.results import Verdict

    return Verdict.PROVED if result.cell.scenario == _TRUE_SCENARIO else Verdict.ATTACK


def _show_installation(console: "Console", name: str, installation: "Installation") -> None:
    from n32verify.runner.installation import find_executable

    engine = PROVERS[name]
    versions = dict(installation.versions)
    _row(console, "found", installation.path or f"no: {installation.fault}")
    if name in versions:
        _row(console, "version", _tested(versions[name], engine.program.tested_versions))
    if not installation.path:
        _show_install_hints(console, engine.program)
    for program in engine.helpers:
        helper = program.executable
        # Nix wraps a prover with helpers of its own, which are not on our PATH.
        path = find_executable(helper) or (f"{engine.title}'s own" if helper in versions else "not on PATH")
        version = f", {_tested(versions[helper], program.tested_versions)}" if helper in versions else ""
        _row(console, helper.title(), path + version)
    if installation.path and installation.fault:
        _row(console, "problem", installation.fault, "red")
        at_fault = engine.helpers[-1] if engine.helpers and name in versions else engine.program
        _show_install_hints(console, at_fault)


def _tested(version: str, tested: tuple[str, ...]) -> str:
    return (
        f"{version} (tested)" if version in tested else f"{version} (untested; tested: {', '.join(tested)})"
    )


def _show_install_hints(console: "Console", program: Program) -> None:
    for manager, command in program.install_hints.items():
        _row(console, f"with {manager}", command)


def _show_checks(console: "Console", engine: str, results: "list[Result]") -> None:
    for result in (each for each in results if each.engine == engine):
        heading = "true model" if result.cell.scenario == _TRUE_SCENARIO else "false model"
        if result.verdict is _wanted(result):
            _row(console, heading, f"{result.verdict}, as it should be", "green")
            continue
        _row(console, heading, f"WRONG: {result.verdict}, not {_wanted(result)}", "red")
        for label, text in (("cause", result.detail), ("log", result.log)):
            if text:
                _row(console, label, text)


def _show_machine(console: "Console") -> None:
    from n32verify.cache import cache_folder
    from n32verify.report.console import say
    from n32verify.runner.limits import resource_limits
    from n32verify.runner.settings import GIGABYTE

    allowed = resource_limits()
    say(console, "This machine", "bold")
    _row(console, "CPUs", str(allowed.cpus))
    _row(console, "memory", f"{allowed.memory / GIGABYTE:.1f} GB for jobs")
    _row(console, "cache", str(cache_folder()))


def _row(console: "Console", heading: str, text: str, style: str = "") -> None:
    from n32verify.report.console import say_unwrapped

    say_unwrapped(console, f"{heading:<17}{text}", style, indent=2)
