"""Protocols about which only Tamarin can say that a property holds."""

from collections.abc import Iterable
from dataclasses import replace

from n32verify.protocol.terms import Term, subterms
from n32verify.runner.results import Result, Verdict
from n32verify.traces.algebra import outgrows_commutation
from n32verify.traces.execution import HonestRun

WHOLE_ALGEBRA = "tamarin"

_NO_SUCH_RUN = (Verdict.PROVED, Verdict.BOUNDED, Verdict.VACUOUS)
_CAUSE = (
    "the honest run has a power such as h^x^y or g^x^y^z, and this engine knows only (g^x)^y = (g^y)^x: "
    f"decide the model with `--engine {WHOLE_ALGEBRA}`"
)


def needs_whole_algebra(runs: Iterable[HonestRun]) -> bool:
    """The other engines may then miss even an attack that only forwards messages."""
    values: list[Term] = []
    for run in runs:
        values += (event.value for event in run.execution.events if event.value)
        values += (value for each in run.execution.instances.values() for value in each.values.values())
    return any(map(outgrows_commutation, subterms(*values)))


def discounted(result: Result) -> Result:
    """An attack has been replayed, and stands."""
    if result.engine == WHOLE_ALGEBRA or result.verdict not in _NO_SUCH_RUN:
        return result
    return replace(result, verdict=Verdict.UNKNOWN, detail=_CAUSE)
