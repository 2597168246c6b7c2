"""The page of one attack, and the file of its chart."""

import shlex
from collections.abc import Mapping, Sequence

from n32verify.analyses.outcome import Details, Model
from n32verify.analyses.variants import RecordedAttack
from n32verify.checker.replay import Attack
from n32verify.engines.declaration import DiffieHellman
from n32verify.engines.registry import ENGINE_TITLES, titles_with
from n32verify.protocol.problem import Problem
from n32verify.report import specification
from n32verify.report.html.layout import INDEX, attack_path, chart_path, render_page
from n32verify.report.html.svg import Figure
from n32verify.report.specification import SourceLine
from n32verify.report.story.summary import Account, tell_attack
from n32verify.report.wording import listed, property_name, punctuated, scenario_name
from n32verify.runner.results import Cell
from n32verify.traces.text import write_trace


def attack_title(problems: Sequence[Problem], account: Account) -> str:
    """It says which attack this is, where no page does."""
    under = listed(scenario_name(each.scenario) for each in problems)
    prop = property_name(account.attack.replayed[1])
    title = punctuated(problems[0].protocol.title, ",")
    return f"{title} attack on “{prop}”, {under}: {account.headline}".replace("`", "")


def attack_files(
    path: str,
    model: Model,
    problems: Sequence[Problem],
    account: Account,
    *,
    command: str,
    links: Sequence[tuple[str, str]],
    found_by: str = "",
    **context: object,
) -> dict[str, str]:
    """By path. The `problems` differ in their scenarios, and may have a protocol that `model` does not list.

    `path` and the `links` (text, path) of the page's top start at the report's folder.
    """
    _, prop, trace = account.attack.replayed
    figure = Figure.of(
        account.stories, attack_title(problems, account), "step", is_grave=account.summary.is_grave
    )
    page = render_page(
        path,
        "attack.html",
        title=figure.title,
        model=model,
        protocol=problems[0].protocol,
        scenarios=[each.scenario for each in problems],
        property=prop,
        account=account,
        figure=figure,
        chart_file=chart_path(path),
        scripts=_marked_scripts(problems[0], account.attack),
        trace="\n".join(write_trace(trace)),
        one_equation_provers=titles_with(DiffieHellman.ONE_EQUATION),
        found_by=found_by,
        command=command,
        links=links,
        **{"engines": (), "matrix": None, "replay": "", **context},
    )
    return {path: page, chart_path(path): figure.file}


def variant_annex(attacks: Mapping[Cell, RecordedAttack], details: Details) -> dict[str, str]:
    """The pages of the accepted attacks on variants that a run left out."""
    files: dict[str, str] = {}
    for cell, (model, engine, attack) in attacks.items():
        problem, prop, _ = attack.replayed
        files |= attack_files(
            attack_path(cell),
            model,
            [problem],
            tell_attack(problem.protocol, prop, attack, details.lemmas.classes),
            command=shlex.join(["n32verify", "verify", model.id, *details.suite_arguments]),
            links=[("All results", INDEX)],
            found_by=f"{ENGINE_TITLES[engine]}, when this variant's results were accepted",
        )
    return files


def _marked_scripts(problem: Problem, attack: Attack) -> list[tuple[str, list[tuple[SourceLine, str]]]]:
    """Each role's lines, with how many instances ran each, or a cross at the claim that breaks.

    Of two sides, the one on which more ran it counts.
    """
    execution = attack.execution
    sides = [run.execution for run in attack.distinction.runs.values()] if attack.distinction else [execution]
    culprits = [execution.events[index] for index in attack.culprits if execution.events[index].step]
    broken = [(execution.instances[event.move.actor].role.name, event.step) for event in culprits]
    scripts = []
    for role in problem.protocol.written_roles:
        positions = [
            [i.position for i in each.instances.values() if i.role.name == role.name] for each in sides
        ]
        lines = []
        for place, line in specification.script_with_places(role):
            runs = max(sum(position > place for position in own) for own in positions)
            is_broken = any(name == role.name and step is role.steps[place] for name, step in broken)
            mark = "✗" if is_broken else "≠" if attack.distinction and role.steps[place].eithers else ""
            lines.append((line, mark or (f"{runs}×" if runs else "")))  # noqa: RUF001
        scripts.append((specification.heading(role), lines))
    return scripts
