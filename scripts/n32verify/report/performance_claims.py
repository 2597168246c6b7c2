"""How the ledger and the simulation's page show a claim about performance."""

from n32verify.analyses.performance_claims import PerformanceEntry, Reproduction

STYLES = {Reproduction.REPRODUCED: "good", Reproduction.NOT_REPRODUCED: "warn"}


def rounded(value: float) -> str:
    """To three significant digits, with no exponent."""
    return f"{value:,.0f}" if abs(value) >= 100 else f"{round(value, 5):.3g}"


def compared(entry: PerformanceEntry) -> list[tuple[str, str, str]]:
    """Each label, with the paper's figure or rank, and ours."""
    claim, series = entry.claim, entry.series
    if not series:
        return []
    theirs = {label: f"rank {rank}" for rank, group in enumerate(claim.order, 1) for label in group}
    theirs |= {label: f"{rounded(value)} {claim.unit}".strip() for label, value in claim.published.items()}
    theirs |= {label: f"exactly {count}" for label, count in claim.exactly.items()}
    return [
        (label, theirs[label], f"{rounded(value)} {series.unit}".strip())
        for label, value in series.values.items()
    ]
