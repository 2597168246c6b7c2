"""Measured ratios beside published ones, and what accounts for the difference."""

from dataclasses import dataclass
from operator import add, truediv
from statistics import median

from n32verify.analyses.cost.operations import Operation
from n32verify.analyses.cost.settings import Published, Reference
from n32verify.analyses.cost.tally import Tally
from n32verify.analyses.cost.timing import Measurement, Spread, Timed

AGREEMENT = 0.1
"""Two ratios agree when they differ by at most this share of the published one."""


@dataclass(frozen=True)
class Compared:
    model: str
    published: Published
    sending: float
    receiving: float
    """The measured calls, added up as the reference defines its two latencies, with no network delay."""
    published_ratio: float
    cpu_ratio: Spread
    """Of all parties together."""
    latency_ratio: float
    explanation: str


@dataclass(frozen=True)
class Comparison:
    reference: Reference
    options: tuple[Compared, ...]
    """In the reference's order."""


@dataclass(frozen=True)
class _Figures:
    """Each list has one figure for each round."""

    tally: Tally
    cpu: list[float]
    public_key_cpu: list[float]
    sending: list[float]
    receiving: list[float]

    @property
    def latency(self) -> list[float]:
        return list(map(add, self.sending, self.receiving))


def compare(measurement: Measurement, reference: Reference | None) -> Comparison | None:
    """None unless the baseline and another of the reference's options were measured."""
    if not reference:
        return None
    runs = {run.tally.name: run for run in measurement.runs}
    known = {model: each for model in reference.options if model in runs and (each := _figures(runs[model]))}
    base = known.get(reference.baseline)
    if not base or len(known) < 2 or not all(base.cpu + base.latency):
        return None
    return Comparison(reference, tuple(_compared(each, base, reference) for each in known.values()))


def _figures(run: Timed) -> _Figures | None:
    marks, parties = run.tally.milestones, run.tally.parties
    if not (marks.first_sent and marks.first_answered and marks.request_sent):
        return None
    timelines = list(run.timelines(rtt=0))
    return _Figures(
        tally=run.tally,
        cpu=run.cpu_by_round(parties),
        public_key_cpu=run.cpu_by_round(parties, (each for each in Operation if each.is_public_key)),
        sending=[done[marks.request_sent] for done in timelines],
        receiving=[done[marks.first_answered] - done[marks.first_sent] for done in timelines],
    )


def _ratio(own: list[float], base: list[float]) -> Spread:
    """Within each round, so that the machine's load at that moment cancels."""
    return Spread.of(map(truediv, own, base))


def _compared(own: _Figures, base: _Figures, reference: Reference) -> Compared:
    published = reference.options[own.tally.name]
    published_ratio = published.total / reference.options[reference.baseline].total
    cpu_ratio, latency_ratio = _ratio(own.cpu, base.cpu), _ratio(own.latency, base.latency).median
    sentences = [_work(own, base)]
    if own is not base:
        sentences += _gap(own, base, reference, published_ratio)
    return Compared(
        model=own.tally.name,
        published=published,
        sending=median(own.sending),
        receiving=median(own.receiving),
        published_ratio=published_ratio,
        cpu_ratio=cpu_ratio,
        latency_ratio=latency_ratio,
        explanation=" ".join([*sentences, published.note]).strip(),
    )


def _work(own: _Figures, base: _Figures) -> str:
    count, base_count = own.tally.public_key_operations, base.tally.public_key_operations
    cpu = median(own.cpu)
    operations = f"{count or 'no'} public-key operation{'s' if count > 1 else ''}"
    if count and cpu:
        time = f"spends {median(own.public_key_cpu) / cpu:.0%} of its {cpu:.0f} µs on such work"
    else:
        time = f"takes {cpu:.0f} µs"
    if own is base:
        return f"The baseline does {operations}, and {time}."
    against = "as many as the baseline" if count == base_count else f"against the baseline's {base_count}"
    return f"It does {operations}, {against}, and {time}."


def _gap(own: _Figures, base: _Figures, reference: Reference, published: float) -> list[str]:
    table = reference.title
    cpu, latency = _ratio(own.cpu, base.cpu).median, _ratio(own.latency, base.latency).median

    def agrees(ratio: float) -> bool:
        return abs(ratio - published) <= AGREEMENT * published

    def against_published(figures: _Figures) -> str:
        measured, total = median(figures.latency), reference.options[figures.tally.name].total
        return f"{measured:.0f} µs here against {total:g}"

    if agrees(cpu):
        return [f"Its CPU ratio, {cpu:.2f}, is within {AGREEMENT:.0%} of {table}'s {published:.2f}."]
    gap = f"Its CPU ratio is {cpu:.2f}, where {table} has {published:.2f}."
    counting = f"Added up as in {table}, the ratio is {latency:.2f}."
    if own.tally.round_trips_before_request:
        twice = f"the sum of the latencies counts {median(own.receiving):.0f} µs twice"
        counting = (
            f"Its request waits for the server, so {twice}; added up that way, the ratio is {latency:.2f}."
        )
    if agrees(latency):
        return [gap, counting, f"That is within {AGREEMENT:.0%}: the way of counting accounts for the gap."]
    rest = (
        f"The way of counting does not explain the whole gap: its latency is {against_published(own)}, "
        f"and the baseline's is {against_published(base)}."
    )
    return [gap, counting, rest]
