"""`n32verify cost`."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

from n32verify.cli.commands import Option
from n32verify.cli.options import Models, ReportOut, SuiteFolder, announced_suite, check_choices, check_range
from n32verify.cli.reporting import run_report
from n32verify.errors import InputError
from n32verify.output.reports import COST

if TYPE_CHECKING:
    from n32verify.language.suite import Model, Suite

Rtts = Annotated[
    list[float] | None,
    Option(
        "--rtt MS",
        "A round-trip time in milliseconds. May repeat. Default: those of lemmas/papers/cost.toml.",
    ),
]
Rounds = Annotated[int, Option("--rounds N", "How often each run is timed.")]
Signatures = Annotated[
    list[str] | None,
    Option("--signature SCHEME", "ecdsa (the default), rsa, ml-dsa-44 or slh-dsa. May repeat."),
]


def cost(
    models: Models = None,
    rtt: Rtts = None,
    signature: Signatures = None,
    rounds: Rounds = 300,
    suite: SuiteFolder = None,
    out: ReportOut = None,
) -> None:
    """Run each honest run with real cryptography, and report what it costs."""
    with run_report(COST, out) as report:
        from n32verify.analyses.cost.operations import DEFAULT_SCHEME, SCHEMES
        from n32verify.analyses.cost.settings import Route, read_settings
        from n32verify.analyses.cost.tally import tallies
        from n32verify.analyses.cost.timing import SLOW_ROUNDS, compare, measure
        from n32verify.report.console import open_console
        from n32verify.report.cost.files import cost_data, cost_page
        from n32verify.report.cost.tables import show_cost

        for value in rtt or ():
            check_route("rtt", value)
        check_range("--rounds", rounds, SLOW_ROUNDS, 100_000)
        schemes = list(dict.fromkeys(map(str.lower, signature or [DEFAULT_SCHEME])))
        check_choices("--signature", schemes, SCHEMES)
        found = announced_suite(suite, models)
        settings = read_settings(found)
        chosen = chosen_models(found, models or settings.models)
        report.check()
        routes = tuple(Route("", value) for value in dict.fromkeys(rtt)) if rtt else settings.routes
        measurement = measure(
            [each for model in chosen for each in tallies(model.protocol, settings, schemes)], rounds
        )
        comparison = compare(measurement, settings.reference)

        console = open_console()
        show_cost(console, measurement, routes, comparison)
        data = COST.data[0]
        page = cost_page(measurement, routes, comparison)
        report.write(
            {COST.page: page, data: cost_data(found.root.resolve(), measurement, routes, comparison)}
        )
        print(f"Wrote {report.page} and {report.out / data}")


def check_route(name: str, value: float) -> None:
    from n32verify.analyses.cost.settings import out_of_range

    if fault := out_of_range(name, value):
        raise InputError(f"--{name} {fault}")


def chosen_models(suite: "Suite", names: Sequence[str]) -> list["Model"]:
    if not names:
        raise InputError(f"{suite.root / 'models'} has no description to cost")
    return list({model.path.resolve(): model for model in map(suite.load, names)}.values())
