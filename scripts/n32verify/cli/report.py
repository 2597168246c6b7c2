"""`n32verify report`."""

from pathlib import Path

import typer

from n32verify.cli import options


def report(
    models: options.Models = None,
    suite: options.SuiteFolder = None,
    out: options.Out = Path("reports/published"),
) -> None:
    """Render the HTML report from expected/ alone.

    No engine runs, and the pages are the same byte for byte on every run. Recorded attacks are replayed, and
    evidence that is not for today's models is refused.
    """
    from n32verify.gate.recorded import recorded_outcome
    from n32verify.gate.selection import find_suite
    from n32verify.report import wording
    from n32verify.report.analysis import with_analysis_remarks
    from n32verify.report.console import open_console, say, say_unwrapped
    from n32verify.report.dossier.writing import document_section
    from n32verify.report.folder import INDEX, clear_reports
    from n32verify.report.html.site import write_site
    from n32verify.report.terminal import print_remarks

    outcome = recorded_outcome(find_suite(suite, models or ()), models or ())
    outcome = with_analysis_remarks(outcome)
    console = open_console()
    print_remarks(console, outcome.remarks)
    if outcome.status:
        say(console, f"{wording.headline(outcome)} Nothing was written.", "bold red")
        raise typer.Exit(outcome.status)
    clear_reports(out)
    write_site(outcome, out, [document_section])
    say_unwrapped(console, f"Report: {out / INDEX}")
