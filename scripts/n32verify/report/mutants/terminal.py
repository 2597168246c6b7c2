"""What `mutate` prints."""

from rich.console import Console

from n32verify.analyses.mutation.campaign import Fate, Trial
from n32verify.report.console import say
from n32verify.report.mutants.view import MutantView
from n32verify.report.wording import capitalised


def print_mutants(console: Console, view: MutantView) -> None:
    model = view.review.campaign.model
    say(console, f"{model.protocol.title} ({model.id})", "bold")
    say(console)
    if caught := view.having(Fate.CAUGHT):
        say(console, "Caught", "bold green")
        for trial in caught:
            _print_mutant(console, trial)
            say(console, f"by {view.catchers(trial)}", "green", indent=6, hang=3)
        say(console)
    if view.survivors:
        say(console, "Survived", "bold yellow")
    for group in view.survivors:
        for trial in group.trials:
            _print_mutant(console, trial, f" [{view.strength(trial)}]")
        reason = f"{group.explanation.reason} " if group.explanation else ""
        say(console, f"{reason}{group.support}", "cyan" if group.explanation else "yellow", indent=6)
    if view.authors:
        say(console, f"The explanations were written by {view.authors}.", "dim", indent=2)
    if view.survivors:
        say(console)
    if undecided := view.having(Fate.UNDECIDED):
        say(console, "Undecided", "bold red")
        for trial in undecided:
            _print_mutant(console, trial)
        say(console)
    catches = ", ".join(f"{prop} {number}" for prop, number, _ in view.by_property)
    say(console, f"Mutants that each property catches: {catches}.", hang=2)
    print_summary(console, view)
    say(console)


def print_summary(console: Console, view: MutantView) -> None:
    words = {"checked": "checked", "argued": "argued only", "none": "missing"}
    support = ", ".join(f"{view.support[key]} {word}" for key, word in words.items() if view.support[key])
    explanations = f" Explanations: {support}." if support else ""
    say(console, f"{view.review.campaign.model.id}: {view.summary}{explanations}", hang=2)


def _print_mutant(console: Console, trial: Trial, suffix: str = "") -> None:
    say(console, f"{trial.mutation.id}{suffix}", "bold", indent=2, hang=2)
    say(console, f"{capitalised(trial.mutation.summary)}.", "dim", indent=4)
