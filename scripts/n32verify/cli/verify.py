"""`n32verify verify`."""

from pathlib import Path
from typing import Annotated

import typer

from n32verify.cli import options
from n32verify.cli.running import settings_from


def verify(
    models: options.Models = None,
    scenario: options.Scenarios = None,
    property_: options.Properties = None,
    engine: options.Engines = None,
    require_provers: options.RequireProvers = False,
    bound: options.Bound = None,
    jobs: options.Jobs = None,
    timeout: options.Timeout = None,
    memory: options.Memory = None,
    no_cache: options.NoCache = False,
    scheduler: options.Scheduler = None,
    lib: options.Libraries = None,
    define: options.Defines = None,
    watch: Annotated[bool, typer.Option("--watch", help="Run again whenever a file is saved.")] = False,
    suite: options.SuiteFolder = None,
    out: options.Out = Path("reports/latest"),
) -> None:
    """Decide the properties, and compare with expected/.

    MODEL is an id, or the path of a description or of your own .pv or .spthy file. With no MODEL, all that
    expected/ lists is verified.
    """
    from n32verify.gate import verification
    from n32verify.report.console import open_console
    from n32verify.report.folder import LOGS, clear_reports, write_reports
    from n32verify.report.terminal import print_outcome
    from n32verify.report.terminal_progress import showing_progress

    def run_once() -> int:
        clear_reports(out)
        settings = settings_from(
            jobs=jobs,
            timeout=timeout,
            memory=memory,
            no_cache=no_cache,
            bound=bound,
            scheduler=scheduler,
            log_folder=out / LOGS,
        )
        with showing_progress() as progress:
            outcome = verification.verify(
                *models or (),
                suite=suite,
                scenarios=scenario or (),
                properties=property_ or (),
                engines=engine or (),
                require_provers=require_provers,
                libraries=lib or (),
                defines=define or (),
                settings=settings,
                progress=progress,
            )
        written = None
        try:
            written = write_reports(outcome, out)
        finally:
            # A full disk must not cost the verdicts.
            print_outcome(open_console(), outcome, written)
        return outcome.status

    if watch:
        from n32verify.cli.watching import rerun_on_save

        rerun_on_save(run_once, suite, models or [], lib or [])
    raise typer.Exit(run_once())
