"""ProVerif: problems as applied pi-calculus models, and its answers as findings."""

from n32verify.engines.proverif.prover import ProVerif

__all__ = ["ProVerif"]
