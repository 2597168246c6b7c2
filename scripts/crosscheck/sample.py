"""A suite of random protocols, on disk so that `n32verify verify --suite` can run any one of them again."""

from collections.abc import Iterable
from pathlib import Path

from crosscheck.generator import generate
from n32verify.files import write_atomically
from n32verify.language.suite import Suite
from n32verify.protocol.problem import Problem


def write_sample(folder: Path, seeds: Iterable[int]) -> list[Problem]:
    specimens = [generate(seed) for seed in seeds]
    for specimen in specimens:
        write_atomically(folder / "models" / f"{specimen.id}.handshake", specimen.description)
        write_atomically(folder / "lemmas" / f"{specimen.id}.toml", specimen.lemmas)
    suite = Suite(folder)
    return [suite.load(specimen.id).problems[0] for specimen in specimens]
