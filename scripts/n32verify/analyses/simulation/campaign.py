"""Runs the parts of `simulate` one after the other, so that none disturbs another's clock."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack

from n32verify.analyses.cost.operations import DEFAULT_SCHEME, SCHEMES
from n32verify.analyses.cost.settings import CostSettings
from n32verify.analyses.cost.tally import Tally, tallies
from n32verify.analyses.cost.timing import compare, measure, platform_text
from n32verify.analyses.ledger import performance_ledger, read_papers
from n32verify.analyses.performance_claims import Figures, Series
from n32verify.analyses.simulation import figures
from n32verify.analyses.simulation.attacks import stage_attacks
from n32verify.analyses.simulation.hosts import host
from n32verify.analyses.simulation.load import LoadTest
from n32verify.analyses.simulation.network import journey
from n32verify.analyses.simulation.openssl import measure_openssl
from n32verify.analyses.simulation.results import Journey, LoadResult, Part, Plan, Simulation
from n32verify.language.suite import Model, Suite
from n32verify.runner.results import Progress

_ROUNDS = 40


class _Steps:
    """Counts what is done, for the progress bar."""

    def __init__(self, total: int, show: Callable[[Progress], None]) -> None:
        self._done, self._total, self._show = -1, total, show

    def begin(self, what: str) -> None:
        self._done += 1
        self.say(what)

    def say(self, what: str) -> None:
        self._show(Progress(self._done, self._total, (what,)))


def simulate(
    suite: Suite,
    models: Sequence[Model],
    settings: CostSettings,
    plan: Plan,
    show: Callable[[Progress], None],
) -> Simulation:
    papers, parts = read_papers(suite), plan.parts
    own = (
        [each for model in models for each in tallies(model.protocol, settings)]
        if parts & {Part.LOAD, Part.NETWORK}
        else []
    )
    loaded = own if Part.LOAD in parts else []
    costed = _with_the_papers_runs(suite, own, settings) if plan.with_papers_runs else own
    costed = costed if Part.NETWORK in parts else []
    attacked = _with_variants(suite, models) if Part.ATTACKS in parts else []
    total = len(loaded) * len(plan.loads) + bool(costed) + len(costed) * len(plan.routes) + len(attacked)
    steps = _Steps(total + (Part.OPENSSL in parts), show)

    series: dict[str, Series] = {}
    load: list[LoadResult] = []
    journeys: list[Journey] = []
    yardstick = attacks = None
    if costed:
        steps.begin("the cost of one connection")
        measurement = measure(costed, _ROUNDS)
        series.update(figures.of_costs(measurement, compare(measurement, settings.reference)))
        for route in plan.routes:
            for run in measurement.runs:
                steps.begin(f"{run.tally.name} over {route.name}")
                journeys.append(journey(run, route, plan.trials, plan.seed))
    if loaded:
        with ExitStack() as hosts:
            client, server = hosts.enter_context(host()), hosts.enter_context(host())
            load += (
                LoadTest(each, client, server).run(plan.loads, plan.connections, steps.begin)
                for each in loaded
            )
    if Part.OPENSSL in parts:
        steps.begin("OpenSSL")
        yardstick = measure_openssl(steps.say)
        series.update(figures.of_openssl(yardstick))
    if attacked:
        with host() as stage:
            attacks = stage_attacks(suite, attacked, settings, stage, steps.begin)
    series.update([*figures.of_load(load), *figures.of_journeys(journeys, settings.presets)])
    found = Figures(platform_text(), series)
    claims = performance_ledger(papers, found)
    return Simulation(plan, tuple(load), tuple(journeys), yardstick, attacks, found, claims)


def _with_the_papers_runs(suite: Suite, own: Sequence[Tally], settings: CostSettings) -> list[Tally]:
    schemes = dict.fromkeys(settings.simulation.also, (DEFAULT_SCHEME,))
    chosen = {**schemes, **dict.fromkeys(settings.simulation.signatures, tuple(SCHEMES))}
    more = (
        each for id, names in chosen.items() for each in tallies(suite.load(id).protocol, settings, names)
    )
    return list({each.name: each for each in (*own, *more)}.values())


def _with_variants(suite: Suite, models: Sequence[Model]) -> list[Model]:
    ids = [model.id for model in models if suite.holds(model)]
    return [*models, *(suite.load(id) for id in suite.descendants(ids) if id not in ids)]
