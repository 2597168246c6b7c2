"""`n32verify verify` and `n32verify accept`."""

from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated

from n32verify.cli.commands import Option
from n32verify.cli.options import RunOptions, with_options
from n32verify.cli.reporting import foreseen_pages, run_report
from n32verify.output.reports import SITE

if TYPE_CHECKING:
    from n32verify.analyses.outcome import Outcome
    from n32verify.language.suite import Suite

_AllowLoss = Annotated[bool, Option("--allow-loss", "Record a change even if it loses a guarantee.")]


@with_options(without=("accept", "allow_loss"))
def verify(options: RunOptions) -> None:
    """Decide the properties, and compare with expected/.

    MODEL is an id, or the path of a description or of your own {suffixes} file. With no MODEL, all that
    expected/ lists is verified.
    """
    if not options.watch:
        raise SystemExit(_verify_once(options))
    # Ctrl-C between two runs leaves the last report. Any other end of the watch is a failure.
    with run_report(SITE, options.out), suppress(KeyboardInterrupt):
        from n32verify.cli.watching import rerun_on_save

        rerun_on_save(lambda: _verify_once(options), options)
    raise KeyboardInterrupt


def _verify_once(options: RunOptions) -> int:
    with run_report(SITE, options.out) as report:
        from n32verify.analyses.details import with_details
        from n32verify.analyses.verify import outcome_of
        from n32verify.gate.selection import fitted, run
        from n32verify.report.console import open_console, showing_progress
        from n32verify.report.files import report_files
        from n32verify.report.terminal import print_outcome, print_pruned, print_verdict

        settings, engines, suite = options.resolved(report.log_folder)
        selection = options.selection(suite)
        engines = fitted(engines, selection)
        report.check(foreseen_pages(selection, engines.running))
        with showing_progress() as progress:
            outcome = outcome_of(selection, engines, run(selection, engines, settings, progress))
        console, pages = open_console(), None
        try:
            outcome = with_details(outcome, suite)
            files, pages = report_files(outcome, report.out, _annex(outcome, suite))
        finally:
            # A report that cannot be drawn or written must not cost the verdicts.
            print_outcome(console, outcome, pages, in_full=options.verbose)
        print_pruned(console, report.write(files))
        print_verdict(console, outcome, report.page)
    return outcome.status


def _annex(outcome: "Outcome", suite: "Suite") -> dict[str, str]:
    """The pages of the variants' attacks that the conditions cite. A rerun need not load those variants."""
    from n32verify.analyses.variants import recorded_attacks
    from n32verify.cache import remember
    from n32verify.report.html.attack_page import variant_annex

    details = outcome.details
    if details is None or not any(variant.attacks for variant in details.outside.found):
        return {}
    return remember(
        ("annex", details.outside.key, details.suite_arguments),
        dict[str, str],
        lambda: variant_annex(recorded_attacks(suite, details.outside.found), details),
    )


@with_options(without=("accept", "no_cache", "watch", "verbose", "out"), allow_loss=_AllowLoss)
def accept(options: RunOptions) -> None:
    """Record today's verdicts and attacks in expected/.

    The engines run afresh, without the cache. With no MODEL, every model of the suite is accepted.
    """
    from n32verify.gate import acceptance
    from n32verify.report.console import open_console, showing_progress
    from n32verify.report.terminal import print_acceptance

    options = replace(options, accept=True)
    settings, engines, suite = options.resolved()
    selection = options.selection(suite)
    with showing_progress() as progress:
        result = acceptance.accept(
            selection, engines, settings, allow_loss=options.allow_loss, progress=progress
        )
    print_acceptance(open_console(), result)
    raise SystemExit(result.status)
