"""`n32verify simulate`."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Annotated

from n32verify.cli.commands import Option
from n32verify.cli.cost import Rtts, check_route, chosen_models
from n32verify.cli.options import Models, ReportOut, SuiteFolder, announced_suite, check_choices, check_range
from n32verify.cli.reporting import run_report
from n32verify.errors import InputError, suggestion
from n32verify.output.reports import SIMULATION

if TYPE_CHECKING:
    from n32verify.analyses.cost.settings import CostSettings, Route

_LOADS = (1, 5, 10, 20, 50, 100)  # Lastre et al. 2025, section 5.3
_CONNECTIONS, _TRIALS = 500, 1000

Loads = Annotated[
    list[int] | None,
    Option("--load N", f"Connections at once. May repeat. Default: {', '.join(map(str, _LOADS))}."),
]
Connections = Annotated[int, Option("--connections N", "How many are made at each load.")]
Routes = Annotated[
    list[str] | None,
    Option(
        "--route NAME",
        "The presets whose names contain this, such as tokyo or gprs. May repeat. Default: all.",
    ),
]
Jitter = Annotated[float | None, Option("--jitter MS", "The mean delay that is added to each packet.")]
Loss = Annotated[float | None, Option("--loss PERCENT", "The share of the packets that are lost.")]
Bandwidth = Annotated[float | None, Option("--bandwidth KBIT/S", "Of each direction. Default: no limit.")]
Trials = Annotated[
    int, Option("--trials N", "Of the network model, for each run on a route with jitter or loss.")
]
Seed = Annotated[int, Option("--seed N", "Of the network model's jitter and loss.")]
WithAttacks = Annotated[
    bool,
    Option(
        "--attacks", "Also carry out the recorded attacks of the models and their variants, on real bytes."
    ),
]
Only = Annotated[
    list[str] | None, Option("--only PART", "Only load, network, openssl or attacks. May repeat.")
]
Record = Annotated[
    bool, Option("--record", "Keep the figures of a default run for the ledger that `report` writes.")
]


def simulate(
    models: Models = None,
    load: Loads = None,
    connections: Connections = _CONNECTIONS,
    route: Routes = None,
    rtt: Rtts = None,
    jitter: Jitter = None,
    loss: Loss = None,
    bandwidth: Bandwidth = None,
    trials: Trials = _TRIALS,
    seed: Seed = 0,
    attacks: WithAttacks = False,
    only: Only = None,
    record: Record = False,
    suite: SuiteFolder = None,
    out: ReportOut = None,
) -> None:
    """Run the handshakes under load and over a modelled network, and set that beside the papers."""
    with run_report(SIMULATION, out) as report:
        from n32verify.analyses.cost.settings import read_settings
        from n32verify.analyses.cost.timing import require
        from n32verify.analyses.performance_claims import write_figures
        from n32verify.analyses.simulation.results import Part, Plan
        from n32verify.report.console import open_console, showing_progress
        from n32verify.report.simulation.files import simulation_data, simulation_page
        from n32verify.report.simulation.terminal import show_simulation

        for each in load or ():
            check_range("--load", each, 1, 500)
        check_range("--connections", connections, 1, 20_000)
        check_range("--trials", trials, 1, 100_000)
        check_choices("--only", only, list(Part))
        changes = {"jitter": jitter, "loss": loss, "bandwidth": bandwidth}
        found = announced_suite(suite, models)
        settings = read_settings(found)
        parts = {*map(Part, only or set(Part) - {Part.ATTACKS}), *[Part.ATTACKS] * attacks}
        routes = _routes(
            settings, route or (), rtt or (), {k: v for k, v in changes.items() if v is not None}
        )
        if not routes and Part.NETWORK in (only or ()):
            raise InputError(
                "the network model needs a route", hint="give `--rtt`, or a [route] in cost.toml"
            )
        is_cut_short = connections < _CONNECTIONS or trials < _TRIALS
        if record and (models or load or only or is_cut_short or routes != settings.presets):
            message = "`--record` replaces all recorded figures, so it takes a whole run"
            hint = "leave out the models, `--only`, `--load`, `--connections`, `--trials` and the routes"
            raise InputError(message, hint=hint)
        if record and found.is_fallback:
            raise InputError("`--record` needs a suite to write to", hint="run it in one, or give `--suite`")
        chosen = chosen_models(found, models or settings.models)
        require("cryptography", "simpy")
        report.check()
        from n32verify.analyses.simulation import campaign

        plan = Plan(
            frozenset(parts),
            tuple(dict.fromkeys(load or _LOADS)),
            connections,
            routes,
            trials,
            seed,
            not models,
        )
        with showing_progress() as progress:
            result = campaign.simulate(found, chosen, settings, plan, progress)
        show_simulation(open_console(), result)
        data = SIMULATION.data[0]
        report.write({SIMULATION.page: simulation_page(result), data: simulation_data(result)})
        print(f"Wrote {report.page} and {report.out / data}")
        if record:
            print(f"Recorded {write_figures(found.root, result.figures)}")
    if result.attacks and result.attacks.surprises:
        raise SystemExit(1)


def _routes(
    settings: "CostSettings", names: Sequence[str], rtts: Sequence[float], changes: Mapping[str, float]
) -> tuple["Route", ...]:
    """The changes apply to each. Alone, they apply to the plain routes."""
    from n32verify.analyses.cost.settings import Route

    for name, value in (*changes.items(), *(("rtt", each) for each in rtts)):
        check_route(name, value)
    chosen: list[Route] = []
    for name in names:
        if not (found := [each for each in settings.presets if name.casefold() in each.title.casefold()]):
            hint = suggestion(name, (each.title for each in settings.presets))
            raise InputError(f"no preset has `{name}` in its name", hint=hint)
        chosen += [each for each in found if each.title.casefold() == name.casefold()] or found
    chosen += (Route("", each) for each in rtts)
    chosen = chosen or list(settings.routes if changes else settings.presets)
    if changes and not chosen:
        raise InputError(f"`--{next(iter(changes))}` needs a route", hint="give `--rtt` too")
    return tuple(dict.fromkeys(Route(**{**each._asdict(), **changes}) for each in chosen))
