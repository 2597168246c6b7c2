"""The engines by name. None is loaded before it is asked for."""

import hashlib
import shutil
from functools import cache
from typing import NamedTuple

from n32verify.engines.interface import Prover
from n32verify.errors import InputError, suggestion
from n32verify.protocol.problem import Problem
from n32verify.runner.fingerprint import code_fingerprint, problem_fingerprint, template_fingerprint
from n32verify.runner.folders import cache_folder
from n32verify.runner.shelf import Shelf

EMBEDDED = "embedded"
PROVER_NAMES = ("proverif", "tamarin")
ENGINE_NAMES = (*PROVER_NAMES, EMBEDDED)
EXECUTABLES = {"proverif": ("proverif",), "tamarin": ("tamarin-prover", "maude")}
"""Each prover's own, then those that it starts."""


@cache
def prover(name: str) -> Prover:
    if name == "proverif":
        from n32verify.engines.proverif import ProVerif

        return ProVerif()
    if name == "tamarin":
        from n32verify.engines.tamarin import Tamarin

        return Tamarin()
    raise InputError(f"there is no prover `{name}`", hint=suggestion(name, PROVER_NAMES))


def is_installed(name: str) -> bool:
    """A broken prover counts as installed, so that it fails a run rather than sit it out."""
    if name not in ENGINE_NAMES:
        raise InputError(f"there is no engine `{name}`", hint=suggestion(name, ENGINE_NAMES))
    return name == EMBEDDED or shutil.which(EXECUTABLES[name][0]) is not None


class Rendering(NamedTuple):
    text: str
    """A prover's model, or all that the embedded search depends on."""
    hash: str
    """SHA-256 of the text, comments aside."""
    file_name: str = ""
    arguments: tuple[str, ...] = ()
    """Kept with the text, so that a warm run loads no engine."""


def generated_model(problem: Problem, prover_name: str) -> str:
    return rendering(problem, prover_name).text


def model_hash(problem: Problem, engine: str) -> str:
    """SHA-256 of what the engine runs on, comments aside."""
    return rendering(problem, engine).hash


def rendering(problem: Problem, engine: str) -> Rendering:
    """Generating models would be most of a warm run, so they are cached by all that goes into them."""
    unwaived = problem.for_engine(engine)
    key = (
        "model",
        engine,
        problem_fingerprint(unwaived),
        code_fingerprint(engine),
        template_fingerprint(engine),
    )
    shelf = Shelf(cache_folder())
    match shelf.get(*key):
        case [str(text), str(digest), str(file_name), list(arguments)]:
            return Rendering(text, digest, file_name, tuple(arguments))
    fresh = render(unwaived, engine)
    shelf.put(*key, document=fresh)
    return fresh


def render(unwaived: Problem, engine: str) -> Rendering:
    if engine == EMBEDDED:
        from n32verify.engines.embedded import searched_text

        text = searched_text(unwaived)
        return Rendering(text, text_hash(text))
    tool = prover(engine)
    text, file_name = tool.generate(unwaived), f"model{tool.suffix}"
    return Rendering(
        text, text_hash(tool.without_comments(text)), file_name, tuple(tool.arguments(file_name))
    )


def text_hash(text: str) -> str:
    return hashlib.sha256(text.encode("utf-8", "surrogatepass")).hexdigest()
