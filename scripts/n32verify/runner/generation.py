"""The model that each engine gets for a problem, with its hash. A cached one loads no generator."""

import hashlib
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from n32verify import cache
from n32verify.checker.trace import Action
from n32verify.engines.interface import Place, Senders
from n32verify.engines.registry import EMBEDDED, PROVERS, prover
from n32verify.protocol.problem import Problem
from n32verify.runner.honest_runs import honest_runs
from n32verify.traces.honest import HonestRun

REACHABILITY = ".reachability"
"""In the name of a second model, before the suffix."""


class Rendering(NamedTuple):
    text: str
    """A prover's model, or all that the embedded search depends on."""
    hash: str
    """SHA-256 of the text, comments aside."""
    file_name: str = ""
    arguments: tuple[str, ...] = ()
    """Kept with the text, so that a warm run loads no engine."""
    reachability: "Rendering | None" = None
    """The prover's second model, which the hash covers too."""
    declined: str = ""
    """Why the prover gets no model."""


def generated_files(problem: Problem, prover_name: str) -> dict[str, str]:
    """The model and any second one, by its path in a folder of generated models."""
    stem = f"{problem.protocol.id}/{problem.scenario.id}"
    model, suffix = rendering(problem, prover_name), PROVERS[prover_name].suffix
    if model.declined:
        return {}
    second = {f"{stem}{REACHABILITY}{suffix}": model.reachability.text} if model.reachability else {}
    return {f"{stem}{suffix}": model.text, **second}


def model_hash(problem: Problem, engine: str) -> str:
    """SHA-256 of what the engine runs on, comments aside."""
    return rendering(problem, engine).hash


def rendering(problem: Problem, engine: str) -> Rendering:
    """Generating models would be most of a warm run, so they are cached by all that goes into them."""
    unwaived = problem.for_engine(engine)
    # An honest run that was cut short steers a second model otherwise than the whole one would.
    was_capped = engine != EMBEDDED and any(run.was_capped for run in honest_runs(problem.protocol))
    return cache.remember(
        ("model", engine, unwaived, was_capped), Rendering, lambda: render(unwaived, engine)
    )


def render(unwaived: Problem, engine: str) -> Rendering:
    if engine == EMBEDDED:
        from n32verify.engines.embedded import searched_text

        text = searched_text(unwaived)
        return Rendering(text, text_hash(text))
    tool, suffix = prover(engine), PROVERS[engine].suffix
    if cause := tool.declines(unwaived):
        return Rendering("", "", declined=cause)
    text, name = tool.generate(unwaived), f"model{suffix}"
    senders = _senders(honest_runs(unwaived.protocol))
    second, second_name = tool.generate_reachability(unwaived, senders), f"model{REACHABILITY}{suffix}"
    arguments = tuple(tool.reachability_arguments(second_name))
    reachability = Rendering(second, text_hash(tool.without_comments(second)), second_name, arguments)
    both = text_hash(tool.without_comments(text + second))
    command = tool.equivalence_arguments if unwaived.is_equivalence else tool.arguments
    return Rendering(text, both, name, tuple(command(name)), reachability if second else None)


def _senders(runs: Iterable[HonestRun]) -> Senders:
    found: dict[Place, set[Place | None]] = {}
    for execution in (run.execution for run in runs):
        sent: dict[str, Place] = {}
        counts = Counter[tuple[str, Action]]()
        for move in (event.move for event in execution.events):
            counts[move.actor, move.action] += 1
            place = execution.instances[move.actor].role.name, counts[move.actor, move.action]
            if move.action is Action.SENDS:
                sent[move.subject] = place
            elif move.action is Action.RECEIVES:
                found.setdefault(place, set()).add(sent.get(str(move.recipe)))
    return found


def text_hash(text: str) -> str:
    return hashlib.sha256(text.encode("utf-8", "surrogatepass")).hexdigest()
