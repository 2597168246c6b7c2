"""A simulation, as the terminal shows it."""

from rich.console import Console

from n32verify.analyses.performance_claims import Reproduction
from n32verify.analyses.simulation.results import Attacks, Simulation, Staging
from n32verify.report.console import say
from n32verify.report.cost.tables import show_table
from n32verify.report.simulation import tables


def show_simulation(console: Console, result: Simulation) -> None:
    load, yardstick = result.load, result.yardstick
    shown = (
        [tables.load_table(load, result.plan), tables.resource_table(load), tables.copies_table(load)]
        if load
        else []
    )
    shown += tables.journey_tables(result.journeys)
    for table in (*shown, *(tables.openssl_tables(yardstick) if yardstick else ())):
        show_table(console, table)
    if yardstick and yardstick.not_run:
        say(console, f"OpenSSL: not run, because {yardstick.not_run}.\n")
    if result.attacks:
        _show_attacks(console, result.attacks)
    _show_claims(console, result)
    say(console, f"{tables.DISCLAIMER} Measured with {result.figures.platform}.", "dim")


def _show_attacks(console: Console, attacks: Attacks) -> None:
    show_table(console, tables.attack_table(attacks))
    for attack in attacks.staged:
        cell = f"{attack.model} {attack.scenario} {attack.property}"
        tries = [(cell, attack.performance, Staging.SUCCEEDS)]
        tries += ((f"{cell}, on {twin.model}", twin.performance, Staging.FAILS) for twin in attack.twins)
        for name, performance, expected in tries:
            if performance.staging is not expected:
                is_surprise = performance.staging is not Staging.IMPOSSIBLE
                line = f"{'UNEXPECTED: ' * is_surprise}{name}: {performance.staging}: {performance.detail}."
                say(console, line, "bold red" if is_surprise else "", hang=2)
    say(console)


def _show_claims(console: Console, result: Simulation) -> None:
    entries = [each for paper in result.claims.values() for each in paper]
    if not any(each.series for each in entries):
        return
    say(console, "The papers' performance claims", "bold")
    for status in Reproduction:
        if ids := [each.claim.id for each in entries if each.status is status]:
            say(console, f"{status}: {', '.join(ids)}", indent=1, hang=2)
    say(console)
