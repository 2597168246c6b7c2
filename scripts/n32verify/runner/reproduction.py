"""Gives the command that runs a job again, and keeps the files and the log of one that failed."""

import os
import re
import shlex
import subprocess
from collections.abc import Sequence
from pathlib import Path

from n32verify.cache import cache_folder
from n32verify.engines.registry import PROVERS
from n32verify.errors import InputError
from n32verify.output.reports import job_log
from n32verify.runner.generation import text_hash
from n32verify.runner.installation import LOCALE
from n32verify.runner.jobs import LOG_NAME, Completion, DescriptionJob, Job, ProverJob, SearchJob
from n32verify.runner.settings import DEFAULT_MEMORY, DEFAULT_TIMEOUT, MEGABYTE, Settings

_LONGEST_NAME = 100


def rerun_command(job: Job, settings: Settings) -> str:
    words = ["n32verify", "verify", *settings.model_arguments.get(job.model, (job.model,))]
    if isinstance(job, DescriptionJob):
        words += ["--scenario", job.scenario]
    words += ["--engine", job.engine]
    if isinstance(job, SearchJob):
        words += job.flags
    if settings.timeout != DEFAULT_TIMEOUT:
        words += ["--timeout", f"{settings.timeout:g}"]
    if settings.memory != DEFAULT_MEMORY:
        words += ["--memory", f"{settings.memory // MEGABYTE}M"]
    return _quoted([*words, "--no-cache"])


def keep_failure(job: Job, done: Completion, settings: Settings) -> tuple[str, str]:
    """The path of the log, and the command. The path is empty when no folder can be written."""
    name = re.sub(r"[^A-Za-z0-9_-]+", ".", f"{job.model}.{job.scenario}.{job.engine}").strip(".")
    name = f"{name[-_LONGEST_NAME:]}.{text_hash(job.label + job.model_hash)[:8]}"
    causes = (f"{r.cell.property}: {r.verdict}: {r.detail}\n" for r in done.results if r.is_undecided)
    log = f"{done.results[0].output}\n-- n32verify: {job.label} --\n{''.join(causes)}".lstrip("\n")
    # Reports are passed on, so what lay beside an oracle stays out of them.
    rerunnable = job if isinstance(job, ProverJob) and job.model_hash and not job.runs_programs else None
    files: dict[str, str | bytes] = {**(rerunnable.files if rerunnable else {}), LOG_NAME: log}
    for parent in filter(None, (settings.log_folder, cache_folder() / "logs")):
        folder = parent / name
        try:
            job_log(folder).write(files)
        except (OSError, InputError):
            continue
        command = _prover_command(rerunnable, folder) if rerunnable else rerun_command(job, settings)
        return str(folder / LOG_NAME), command
    return "", rerun_command(job, settings)


def _prover_command(job: ProverJob, folder: Path) -> str:
    locale = ["env", *(f"{name}={value}" for name, value in LOCALE.items())] if os.name == "posix" else []
    command = " && ".join(_quoted([*locale, PROVERS[job.engine].executable, *each]) for each in job.runs)
    return f"({_quoted(['cd', str(folder.absolute() / job.working_folder)])} && {command})"


def _quoted(words: Sequence[str]) -> str:
    return shlex.join(words) if os.name == "posix" else subprocess.list2cmdline(words)
