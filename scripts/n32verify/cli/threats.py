"""`n32verify threats`."""

from pathlib import Path
from typing import Annotated

import typer

from n32verify.cli import options
from n32verify.cli.running import settings_from
from n32verify.errors import InputError


def threats(
    models: options.Models = None,
    engine: options.Engines = None,
    require_provers: options.RequireProvers = False,
    accept: Annotated[bool, typer.Option("--accept", help="Record the result in expected/.")] = False,
    allow_loss: Annotated[
        bool, typer.Option("--allow-loss", help="With --accept: record it even if it loses a guarantee.")
    ] = False,
    bound: options.Bound = None,
    jobs: options.Jobs = None,
    timeout: options.Timeout = None,
    memory: options.Memory = None,
    no_cache: options.NoCache = False,
    scheduler: options.Scheduler = None,
    suite: options.SuiteFolder = None,
    out: options.Out = Path("reports/latest"),
) -> None:
    """Find the smallest sets of leaks that break each property.

    The embedded search always runs first. Provers then try the largest sets that it found no attack for. A
    model that has a record in expected/ is compared with it; with no MODEL, all of those are, in brief.
    """
    from n32verify.analyses.deciding import Decider
    from n32verify.analyses.threats.gating import find_threats
    from n32verify.analyses.threats.record import threat_records
    from n32verify.gate.acceptance import check_writable
    from n32verify.gate.engine_choice import choose_engines
    from n32verify.language.suite import Suite
    from n32verify.report.console import open_console
    from n32verify.report.terminal_analysis import print_ending
    from n32verify.report.terminal_progress import showing_progress
    from n32verify.report.threats.pages import FILES, write_threats
    from n32verify.report.threats.terminal import print_summary, print_threats
    from n32verify.report.threats.view import ThreatView

    FILES.clear(out)
    if allow_loss and not accept:
        raise InputError("`--allow-loss` does nothing without `--accept`")
    settings = settings_from(
        jobs=jobs,
        timeout=timeout,
        memory=memory,
        no_cache=no_cache,
        bound=bound,
        scheduler=scheduler,
        log_folder=out / "logs",
    )
    engines = choose_engines(engine or (), require_provers, settings)
    found = Suite.find(suite)
    if accept:
        check_writable(found, was_named=suite is not None)
    with showing_progress() as progress:
        decider = Decider(settings, progress)
        outcome = find_threats(
            threat_records(found), models or (), engines, decider, accept=accept, allow_loss=allow_loss
        )
    console = open_console()
    views = [ThreatView(found, frontier) for frontier in outcome.frontiers]
    for view in views:
        if models:
            print_threats(console, view, out / FILES.name)
        else:
            print_summary(console, view)
    write_threats(out, views, outcome)
    print_ending(console, outcome.remarks, outcome.gated, outcome.written, out / FILES.page)
    raise typer.Exit(outcome.status)
