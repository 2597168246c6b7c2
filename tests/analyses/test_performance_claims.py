import pytest

from n32verify.analyses.ledger import performance_ledger, read_papers
from n32verify.analyses.performance_claims import (
    Figures,
    Origin,
    PerformanceClaim,
    Reproduction,
    Series,
    judge_performance,
    read_figures,
)
from n32verify.errors import InputError
from n32verify.language.suite import Suite


def judged(ours, **stated):
    figures = Figures("", {"s": Series("", "", Origin.MEASURED, ours)})
    return judge_performance(PerformanceClaim("X", "", "", "s", **stated), figures)


@pytest.mark.parametrize(
    ("published", "ours", "differences"),
    [
        ((1, 4), (10, 21), []),
        ((1, 4), (10, 19), ["`b` is 1.9 times `a`, where the paper has 4."]),
        ((1, 4), (10, 81), ["`b` is 8.1 times `a`, where the paper has 4."]),
        ((1, 1.2), (10, 10), ["`a` is not below `b`."]),
        ((1.2, 1), (9, 10), ["`b` is not below `a`."]),
        ((1, 1.05), (10, 9), []),
        ((1, 4), (0, 9), ["`a` is not above zero, so `b` has no ratio to it."]),
    ],
)
def test_a_claim_needs_the_order_and_the_rough_ratio(published, ours, differences):
    entry = judged(dict(zip("ab", ours, strict=True)), published=dict(zip("ab", published, strict=True)))
    assert list(entry.differences) == differences
    assert entry.status is (Reproduction.NOT_REPRODUCED if differences else Reproduction.REPRODUCED)


def test_an_order_is_between_groups():
    order = (("a", "b"), ("c",))
    assert judged({"a": 2, "b": 1, "c": 3}, order=order).status is Reproduction.REPRODUCED
    assert judged({"a": 3, "b": 1, "c": 3}, order=order).differences == ("`a` is not below `c`.",)
    assert judged({"a": 2, "c": 3}, order=order).status is Reproduction.NOT_RUN


def test_the_recorded_figures_decide_every_shipped_claim(suite):
    ledger = performance_ledger(read_papers(suite), read_figures(suite.root))
    entries = [each for paper in ledger.values() for each in paper]
    assert len(ledger) == 5
    assert {each.status for each in entries} == set(Reproduction) - {Reproduction.NOT_RUN}
    assert all(each.claim.reason for each in entries)


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ("", "nothing decides the claim"),
        ('series = "cpu"\npublished = { a = 1 }', "compares nothing"),
        ('series = "cpu"\npublished = { a = 1, b = 0 }', "`b` must be a positive number"),
    ],
)
def test_a_claim_that_cannot_fail_is_refused(tmp_path, lines, message):
    (folder := tmp_path / "lemmas/papers/claims").mkdir(parents=True)
    text = 'format = 1\npaper = "P"\ncitation = "C"\n[[performance]]\nid = "X"\nwhere = "1"\nsays = "S"\n'
    (folder / "p.toml").write_text(text + lines, "utf-8")
    with pytest.raises(InputError, match=message):
        read_papers(Suite(tmp_path))


@pytest.mark.parametrize(
    ("origin", "ours", "status"),
    [
        (Origin.SIMULATED, (335.1, 335.3), Reproduction.NOT_REPRODUCED),
        (Origin.MEASURED, (100, 104), Reproduction.NOT_REPRODUCED),
        (Origin.MEASURED, (100, 106), Reproduction.REPRODUCED),
        (Origin.COUNTED, (100, 101), Reproduction.REPRODUCED),
    ],
)
def test_only_counts_have_an_order_however_close(origin, ours, status):
    figures = Figures("", {"s": Series("", "", origin, dict(zip("ab", ours, strict=True)))})
    claim = PerformanceClaim("X", "", "", "s", order=(("a",), ("b",)))
    assert judge_performance(claim, figures).status is status


@pytest.mark.parametrize(("accepted", "is_reproduced"), [(0, False), (1, True), (2, False)])
def test_replay_protection_is_reproduced_only_by_one_accepted_copy(suite, accepted, is_reproduced):
    (claim,) = (each for paper in read_papers(suite) for each in paper.performance if each.id == "LP7")
    figures = Figures("", {"copies": Series("", "", Origin.MEASURED, {"0rtt-fs": accepted, "0rtt": 100})})
    assert (judge_performance(claim, figures).status is Reproduction.REPRODUCED) == is_reproduced
