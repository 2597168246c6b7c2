"""The status of each published claim, worked out from the verdicts on its cells."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from enum import StrEnum

from n32verify.report.advice.claims import Claim, Condition
from n32verify.runner.results import Cell, Verdict

VerdictOf = Callable[[Cell], Verdict | None]
"""`attack`, `proved` or `bounded`; None where the cell is in doubt or was not asked."""


class Status(StrEnum):
    CONFIRMED = "confirmed"
    CONFIRMED_WITHIN_BOUND = "confirmed within the bound"
    CONDITIONAL = "holds only under a condition"
    REFUTED = "refuted"
    NOT_MODELLED = "not modelled"
    UNDECIDED = "undecided here"


@dataclass(frozen=True)
class Entry:
    claim: Claim
    status: Status
    against: tuple[Cell, ...] = ()
    """The cells whose verdict is not the claimed one."""
    conditions: tuple[Condition, ...] = ()
    """Those that matter."""


def entry_for(claim: Claim, verdict_of: VerdictOf) -> Entry:
    def having(verdict: Verdict | None, cells: Iterable[Cell]) -> tuple[Cell, ...]:
        return tuple(cell for cell in cells if verdict_of(cell) is verdict)

    if not claim.holds and not claim.fails:
        return Entry(claim, Status.NOT_MODELLED)
    if against := having(Verdict.ATTACK, claim.holds) + having(Verdict.PROVED, claim.fails):
        return Entry(claim, Status.REFUTED, against)
    unmet = [cell for condition in claim.conditions for cell in condition.without]
    # A bounded search that finds no attack does not refute a claim that there is one.
    if having(None, (*claim.holds, *claim.fails, *unmet)) or having(Verdict.BOUNDED, claim.fails):
        return Entry(claim, Status.UNDECIDED)
    if needed := tuple(each for each in claim.conditions if having(Verdict.ATTACK, each.without)):
        return Entry(claim, Status.CONDITIONAL, conditions=needed)
    is_bounded = having(Verdict.BOUNDED, (*claim.holds, *unmet))
    return Entry(claim, Status.CONFIRMED_WITHIN_BOUND if is_bounded else Status.CONFIRMED)
