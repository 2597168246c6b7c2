"""`n32verify generate`."""

from pathlib import Path
from typing import Annotated

import typer

from n32verify.cli import options
from n32verify.errors import InputError, suggestion


def generate(
    models: options.Models = None,
    scenario: options.Scenarios = None,
    engine: Annotated[
        list[str] | None, typer.Option("--engine", metavar="NAME", help="Only for proverif or tamarin.")
    ] = None,
    prune: Annotated[
        bool,
        typer.Option("--prune", help="Delete these models' files of scenarios that they no longer have."),
    ] = False,
    suite: options.SuiteFolder = None,
    out: options.Out = Path("generated"),
) -> None:
    """Write the ProVerif and Tamarin models.

    Each goes to DIR/<model>/<scenario>.pv or .spthy, and is self-contained. No prover is needed.
    """
    from n32verify.files import write_atomically
    from n32verify.language.suite import Suite
    from n32verify.report.wording import count
    from n32verify.runner.catalog import PROVER_NAMES, generated_model, prover

    provers = [prover(name) for name in dict.fromkeys(engine or PROVER_NAMES)]
    found = Suite.find(suite)
    problems = [problem for name in models or found.model_ids for problem in found.load(name).problems]
    scenarios = {problem.scenario.id for problem in problems}
    for name in scenario or ():
        if name not in scenarios:
            raise InputError(f"no selected model has a scenario `{name}`", hint=suggestion(name, scenarios))
    texts = {
        out / problem.protocol.id / f"{problem.scenario.id}{each.suffix}": generated_model(problem, each.name)
        for problem in problems
        for each in provers
        if (not scenario or problem.scenario.id in scenario) and problem.for_engine(each.name).properties
    }
    if not texts:
        raise InputError(
            "there is nothing to generate", hint="put a description with a `verify` line in models/"
        )
    for path, text in texts.items():
        write_atomically(path, text)
    for model in {problem.protocol.id for problem in problems} if prune else ():
        asked = {problem.scenario.id for problem in problems if problem.protocol.id == model}
        for path in [path for each in provers for path in (out / model).glob(f"*{each.suffix}")]:
            if path.stem not in asked:
                path.unlink()
    typer.echo(f"Wrote {count(len(texts), 'file')} in {out}")
