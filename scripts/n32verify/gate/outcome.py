"""All that is known after a run, or from `expected/` alone: what every report is made from."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from n32verify.gate.expectation import Expectation
from n32verify.gate.remark import Remark
from n32verify.language.suite import Model, Suite
from n32verify.runner.results import Cell, Result


@dataclass(frozen=True, kw_only=True)
class Outcome:
    suite: Suite
    models: tuple[Model, ...]
    """The descriptions, in the order to show them. A user's own prover file has cells but no `Model`."""
    cells: tuple[Cell, ...]
    """The selection, in the order to show it."""
    results: tuple[Result, ...] = ()
    """Empty when nothing ran."""
    expectations: Mapping[Cell, Expectation] = field(default_factory=dict)
    stale: frozenset[tuple[Cell, str]] = frozenset()
    """The cells and engines whose recorded evidence is for another model than today's."""
    remarks: tuple[Remark, ...] = ()
    engines_not_run: Mapping[str, str] = field(default_factory=dict)
    """With the reason: `not installed`, `not selected`."""
