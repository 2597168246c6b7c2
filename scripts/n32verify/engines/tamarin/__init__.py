"""Tamarin: multiset-rewriting theories from a problem, and findings from what the prover prints."""

from n32verify.engines.tamarin.prover import Tamarin

__all__ = ["Tamarin"]
