"""Judges a paper's claim about performance by the order and the rough ratios of our own figures."""

import math
from collections.abc import Iterator, Mapping
from enum import StrEnum
from itertools import combinations, pairwise, product
from pathlib import Path

import msgspec

from n32verify.errors import InputError
from n32verify.files import write_atomically
from n32verify.language.text import read_text
from n32verify.language.toml_file import Key, Table, TomlFile
from n32verify.protocol.frozen import frozen

RECORD = Path("lemmas", "papers", "figures.json")
TIE = 1.1
"""Two published figures within this factor of each other state no order."""
NOISE = 1.05
"""Two of ours within this factor show none, unless they are counted."""
ROUGHLY = 2
"""A ratio is reproduced within this factor."""


class Origin(StrEnum):
    MEASURED = "measured"
    SIMULATED = "simulated"
    COUNTED = "counted"


class Series(msgspec.Struct, frozen=True):
    """One quantity, of one origin, for several runs."""

    title: str
    unit: str
    origin: Origin
    values: dict[str, float]


class Figures(msgspec.Struct, frozen=True):
    platform: str
    series: dict[str, Series]
    format: int = 1


class PerformanceClaim(Table, frozen=True):
    id: str
    where: str
    says: str
    series: str = ""
    """Without one it cannot be measured here, and `reason` says why."""
    published: dict[str, float] = msgspec.field(default_factory=dict)
    """Ratios are to the first."""
    unit: str = ""
    order: tuple[tuple[str, ...], ...] = ()
    """Where the paper has no figures to compare with: groups, from the smallest to the largest."""
    exactly: dict[str, int] = msgspec.field(default_factory=dict)
    """Counts that the claim stands or falls with."""
    reason: str = ""
    """What is known of why our figures differ."""

    @property
    def labels(self) -> tuple[str, ...]:
        ranked = (label for group in self.order for label in group)
        return tuple(dict.fromkeys((*self.published, *ranked, *self.exactly)))


class Reproduction(StrEnum):
    REPRODUCED = "reproduced"
    NOT_REPRODUCED = "not reproduced"
    NOT_MEASURABLE = "not measurable here"
    NOT_RUN = "not run"


@frozen
class PerformanceEntry:
    claim: PerformanceClaim
    status: Reproduction
    series: Series | None = None
    """With only the values that the claim speaks of."""
    differences: tuple[str, ...] = ()


def check_claim(claim: PerformanceClaim, file: TomlFile, *keys: Key) -> None:
    if not claim.series and (claim.labels or not claim.reason):
        hint = "name a `series` of simulation.json, or give only a `reason` why it cannot be measured"
        raise file.error(f"nothing decides the claim `{claim.id}`", *keys, hint=hint)
    if claim.series and len(claim.published) < 2 and sum(map(bool, claim.order)) < 2 and not claim.exactly:
        hint = "give two `published` figures or more, an `order` of two groups or more, or `exactly`"
        raise file.error(f"the claim `{claim.id}` compares nothing", *keys, hint=hint)
    for label, value in claim.published.items():
        if not 0 < value < math.inf:
            raise file.error(f"`{label}` must be a positive number", *keys, "published", label)


def judge_performance(claim: PerformanceClaim, figures: Figures | None) -> PerformanceEntry:
    if not claim.series:
        return PerformanceEntry(claim, Reproduction.NOT_MEASURABLE)
    series = figures.series.get(claim.series) if figures else None
    if not series or not series.values.keys() >= set(claim.labels):
        return PerformanceEntry(claim, Reproduction.NOT_RUN)
    ours = {label: series.values[label] for label in claim.labels}
    differences = (
        *_out_of_order(claim, ours, 1 if series.origin is Origin.COUNTED else NOISE),
        *_out_of_proportion(claim.published, ours),
        *(
            f"`{label}` is {ours[label]:g}, not {n}."
            for label, n in claim.exactly.items()
            if ours[label] != n
        ),
    )
    status = Reproduction.NOT_REPRODUCED if differences else Reproduction.REPRODUCED
    return PerformanceEntry(claim, status, msgspec.structs.replace(series, values=ours), differences)


def _out_of_order(claim: PerformanceClaim, ours: Mapping[str, float], noise: float) -> Iterator[str]:
    published = claim.published
    ranked = combinations(sorted(published, key=published.__getitem__), 2)
    pairs = [(less, more) for less, more in ranked if published[more] > TIE * published[less]]
    pairs += (pair for groups in pairwise(filter(None, claim.order)) for pair in product(*groups))
    for less, more in pairs:
        if ours[less] >= ours[more]:
            yield f"`{less}` is not below `{more}`."
        elif noise * ours[less] >= ours[more]:
            yield f"`{more}` is only {ours[more] / ours[less] - 1:.2%} above `{less}`."


def _out_of_proportion(published: Mapping[str, float], ours: Mapping[str, float]) -> Iterator[str]:
    base, *others = published or [""]
    for label in others:
        theirs = published[label] / published[base]
        if ours[base] <= 0:
            yield f"`{base}` is not above zero, so `{label}` has no ratio to it."
        elif not theirs / ROUGHLY <= (ratio := ours[label] / ours[base]) <= theirs * ROUGHLY:
            yield f"`{label}` is {ratio:.3g} times `{base}`, where the paper has {theirs:.3g}."


def read_figures(root: Path) -> Figures | None:
    """Those of the run that `simulate --record` kept."""
    if not (path := root / RECORD).is_file():
        return None
    try:
        return msgspec.json.decode(read_text(path), type=Figures)
    except msgspec.DecodeError as error:
        raise InputError(f"{path} is damaged: {error}", hint="run `n32verify simulate --record`") from None


def write_figures(root: Path, figures: Figures) -> Path:
    write_atomically(root / RECORD, msgspec.json.format(msgspec.json.encode(figures)) + b"\n")
    return root / RECORD
