"""Finds the provers that are installed, asks them for their versions, and gives them their environment."""

import os
import shutil
import subprocess
import sys
from functools import cache
from pathlib import Path

from n32verify.cache import load, store
from n32verify.engines.registry import ENGINE_NAMES, PROVERS, prover
from n32verify.errors import InputError, suggestion
from n32verify.protocol.frozen import frozen
from n32verify.version import __version__

# Some provers cannot print their results in a locale that is not UTF-8.
LOCALE = {"LC_ALL": "en_US.UTF-8" if sys.platform == "darwin" else "C.UTF-8"}
_VERSION_PATIENCE = 60.0


@frozen
class Installation:
    path: str = ""
    versions: tuple[tuple[str, str], ...] = ()
    """The prover's, then those of its helpers."""
    fault: str = ""
    """Why it cannot be used."""
    output: str = ""

    @property
    def version(self) -> str:
        """`2.05`, or `1.10.0 (Maude 3.4)`."""
        words = (f"({name.title()} {v})" if index else v for index, (name, v) in enumerate(self.versions))
        return " ".join(words)


def is_installed(name: str) -> bool:
    """A broken prover counts as installed, so that it fails a run rather than sit it out."""
    if name not in ENGINE_NAMES:
        raise InputError(f"there is no engine `{name}`", hint=suggestion(name, ENGINE_NAMES))
    return name not in PROVERS or shutil.which(PROVERS[name].executable) is not None


def find_executable(name: str) -> str | None:
    found = shutil.which(name)
    return found and str(Path(found).absolute())


def prover_environment() -> dict[str, str]:
    """Provers run in a folder of their own, so PATH is made absolute."""
    path = os.pathsep.join(str(Path(folder).absolute()) for folder in os.get_exec_path())
    return {**os.environ, **LOCALE, "PATH": path}


def installed_version(name: str, patience: float) -> str:
    """Empty for a prover that is missing or broken. It is cached until an executable changes."""
    if name not in PROVERS:
        return __version__
    if known := load(("version", identity(name)), str):
        return known
    installation = inspect(name, patience)
    if installation.fault:
        return ""
    note_version(name, installation.version)
    return installation.version


def note_version(name: str, version: str) -> None:
    if name in PROVERS:
        store(("version", identity(name)), version)


def identity(name: str) -> tuple[str, ...]:
    """Changes when the prover or one of its helpers is replaced."""
    return tuple(_file_identity(find_executable(executable)) for executable in PROVERS[name].executables)


def _file_identity(path: str | None) -> str:
    if path is None:
        return ""
    file = Path(path).resolve()
    status = file.stat()
    return f"{file} {status.st_ino} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"


def inspect(name: str, patience: float = _VERSION_PATIENCE) -> Installation:
    """Ask the prover for its version."""
    engine, tool = PROVERS[name], prover(name)
    path = find_executable(engine.executable)
    if path is None:
        return Installation(fault=f"`{engine.executable}` is not on PATH")
    asked = " ".join((engine.executable, *tool.version_arguments))
    patience = min(patience, _VERSION_PATIENCE)
    try:
        output = output_of([path, *tool.version_arguments], patience)
    except subprocess.TimeoutExpired:
        return Installation(path, fault=f"`{asked}` gave no answer in {patience:g} s")
    except OSError as error:
        return Installation(path, fault=f"{path} cannot be started: {error.strerror}")
    versions = tuple(tool.read_versions(output).items())
    if fault := tool.installation_fault(output):
        return Installation(path, versions, fault, output)
    if len(versions) >= len(engine.executables):
        return Installation(path, versions, output=output)
    missing = [executable for executable in engine.executables if not find_executable(executable)]
    fault = f"`{missing[0]}` is not on PATH" if missing else f"`{asked}` did not give its version"
    return Installation(path, versions, fault, output)


def inspect_once(name: str) -> Installation:
    """A prover that is replaced in mid-run is asked again."""
    return _inspect_files(name, identity(name))


@cache
def _inspect_files(name: str, _identity: tuple[str, ...]) -> Installation:
    return inspect(name)


def output_of(command: list[str], patience: float, folder: Path | None = None) -> str:
    from n32verify.runner.process_tree import ProcessTree

    with subprocess.Popen(
        command,
        cwd=folder,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        env=prover_environment(),
        start_new_session=True,
    ) as process:
        tree = ProcessTree(process.pid)
        try:
            return process.communicate(timeout=patience)[0].decode("utf-8", "replace")
        finally:
            tree.kill()
