"""The engines by name. None is loaded before it is asked for."""

import hashlib
import shutil
from functools import cache

from n32verify.engines.interface import Prover
from n32verify.errors import InputError, suggestion
from n32verify.protocol.problem import Problem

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


def generated_model(problem: Problem, prover_name: str) -> str:
    return prover(prover_name).generate(problem.for_engine(prover_name))


def model_hash(problem: Problem, engine: str) -> str:
    """SHA-256 of what the engine runs on, comments aside."""
    if engine == EMBEDDED:
        from n32verify.engines.embedded import searched_text

        return text_hash(searched_text(problem.for_engine(engine)))
    return text_hash(prover(engine).without_comments(generated_model(problem, engine)))


def text_hash(text: str) -> str:
    return hashlib.sha256(text.encode("utf-8", "surrogatepass")).hexdigest()
