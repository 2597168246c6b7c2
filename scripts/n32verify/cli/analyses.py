"""`n32verify threats` and `n32verify mutate`."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

from n32verify.cli.commands import Option
from n32verify.cli.options import ANY_PROVER, RunOptions, with_options
from n32verify.cli.reporting import RunReport, run_report
from n32verify.engines.registry import EMBEDDED
from n32verify.output.reports import MUTANTS, THREATS

if TYPE_CHECKING:
    from n32verify.gate.diagnostics import GateResult
    from n32verify.gate.schema import Record

_Analysis = TypeVar("_Analysis")

_FOR_NATIVE_MODELS = ("lib", "define", "diff", "auto_sources", "derivcheck_timeout", "no_flags")
_ONLY_FOR_VERIFY = ("scenario", "property_", *_FOR_NATIVE_MODELS, "watch", "verbose")
_Provers = Annotated[
    list[str] | None,
    Option(
        "--engine NAME",
        f"{ANY_PROVER}, to try the survivors too. May repeat. Default: only the embedded search.",
    ),
]


@with_options(without=_ONLY_FOR_VERIFY)
def threats(options: RunOptions) -> None:
    """Find the smallest sets of leaks that break each property.

    The embedded search always runs first. Provers then try the largest sets that it found no attack for. A
    model that has a record in expected/ is compared with it; with no MODEL, all of those are, in brief.
    """
    with run_report(THREATS, options.out) as report:
        from n32verify.analyses.threats.gating import find_threats
        from n32verify.gate.schema import ThreatRecord
        from n32verify.report.console import open_console
        from n32verify.report.threats import print_threats, threat_files

        root, result = _analyse(find_threats, ThreatRecord, options, report)
        for each in result.analyses:
            print_threats(open_console(), each, report.out, in_brief=not options.models)
        _conclude(result, report, lambda: threat_files(root, result))
    raise SystemExit(result.status)


@with_options(without=_ONLY_FOR_VERIFY, engine=_Provers)
def mutate(options: RunOptions) -> None:
    """Break the protocol in many small ways, and report which property notices each.

    A model that has a record in expected/, or explanations in lemmas/survivors/, is compared with them; with
    no MODEL, all of those are, in brief.
    """
    with run_report(MUTANTS, options.out) as report:
        from n32verify.analyses.mutation.gating import mutate_models
        from n32verify.gate.schema import MutantRecord
        from n32verify.report.console import open_console
        from n32verify.report.mutants import mutant_files, print_mutants

        options, is_named = replace(options, engine=[EMBEDDED, *(options.engine or ())]), bool(options.models)
        root, result = _analyse(mutate_models, MutantRecord, options, report)
        for each in result.analyses:
            print_mutants(open_console(), each, in_brief=not is_named)
        _conclude(result, report, lambda: mutant_files(root, result))
    raise SystemExit(result.status)


def _analyse(
    analysis: "Callable[..., GateResult[_Analysis]]",
    kind: "type[Record]",
    options: RunOptions,
    report: RunReport,
) -> "tuple[Path, GateResult[_Analysis]]":
    """Runs `threats` or `mutate` on the selected models. Returns the suite's folder and the result."""
    from n32verify.analyses.deciding import Decider
    from n32verify.gate.store import RecordStore
    from n32verify.report.console import showing_progress
    from n32verify.report.html.layout import page_folders

    settings, engines, suite = options.resolved(report.log_folder)
    store, names = RecordStore(suite, kind), options.models or ()
    report.check(folders=page_folders(report.kind, store.select(names)))
    with showing_progress() as progress:
        decider = Decider(settings, progress)
        result = analysis(
            store, names, engines, decider, accept=options.accept, allow_loss=options.allow_loss
        )
    return suite.root.resolve(), result


def _conclude(result: "GateResult[Any]", report: RunReport, files: Callable[[], dict[str, bytes]]) -> None:
    from n32verify.report.analysis_run import print_ending, print_gate
    from n32verify.report.console import open_console
    from n32verify.report.terminal import print_pruned

    console = open_console()
    print_gate(console, result)
    print_pruned(console, report.write(files()))
    print_ending(console, result, report.page)
