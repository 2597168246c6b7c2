"""The ledger and the decision table follow the verdicts."""

from dataclasses import replace

import pytest

from n32verify.analyses.decisions import decision_table, read_choices
from n32verify.analyses.details import RecordedAnalyses, with_details
from n32verify.analyses.ledger import ClaimStatus, PublishedClaim, StatedCondition, judge_claim, read_papers
from n32verify.analyses.verify import recorded_outcome
from n32verify.errors import InputError
from n32verify.language.suite import Suite
from n32verify.protocol.problem import AttackKind
from n32verify.runner.results import Cell, Verdict

pytestmark = pytest.mark.slow

HOLDS, FAILS, WITHOUT = (Cell("m", "s", name) for name in ("holds", "fails", "without"))
CLAIM = PublishedClaim(
    id="C",
    where="",
    says="",
    holds=(HOLDS,),
    fails=(FAILS,),
    conditions=(StatedCondition("it is so", (WITHOUT,)),),
    repaired=(),
    note="",
)
PROVED, BOUNDED, ATTACK = Verdict.PROVED, Verdict.BOUNDED, Verdict.ATTACK


@pytest.mark.parametrize(
    ("verdicts", "status"),
    [
        ((PROVED, ATTACK, PROVED), ClaimStatus.CONFIRMED),
        ((BOUNDED, ATTACK, PROVED), ClaimStatus.CONFIRMED_WITHIN_BOUND),
        ((PROVED, ATTACK, ATTACK), ClaimStatus.CONDITIONAL),
        ((ATTACK, ATTACK, ATTACK), ClaimStatus.REFUTED),
        ((PROVED, PROVED, None), ClaimStatus.REFUTED),
        ((PROVED, BOUNDED, PROVED), ClaimStatus.UNDECIDED),
        ((None, ATTACK, PROVED), ClaimStatus.UNDECIDED),
        ((PROVED, ATTACK, None), ClaimStatus.UNDECIDED),
    ],
)
def test_a_status_never_says_more_than_the_verdicts(verdicts, status):
    assert judge_claim(CLAIM, dict(zip((HOLDS, FAILS, WITHOUT), verdicts, strict=True)).get).status is status


def test_a_claim_about_a_replay_is_not_confirmed_by_a_forgery():
    claim, verdicts = replace(CLAIM, kind=AttackKind.REPLAY), {HOLDS: PROVED, FAILS: ATTACK, WITHOUT: PROVED}
    statuses = [judge_claim(claim, verdicts.get, lambda *_, has=has: has).status for has in (True, False)]
    assert statuses == [ClaimStatus.CONFIRMED, ClaimStatus.UNDECIDED]


@pytest.fixture(scope="module")
def evidence(suite):
    return with_details(recorded_outcome(suite), suite, RecordedAnalyses()).details.cited


def test_the_accepted_results_decide_every_claim_of_the_six_papers(suite, evidence):
    papers = read_papers(suite)
    entries = [
        judge_claim(claim, evidence.verdict, evidence.has_attack)
        for paper in papers
        for claim in paper.claims
    ]
    by_id = {entry.claim.id: entry for entry in entries}
    assert (len(papers), len(by_id)) == (6, len(entries))
    for id, entry in by_id.items():
        assert entry.status not in (ClaimStatus.UNDECIDED, ClaimStatus.CONFIRMED_WITHIN_BOUND), id
        assert all(evidence.verdict(cell) is PROVED for cell in entry.claim.repaired), id
        assert entry.status is ClaimStatus.REFUTED or entry.conditions == entry.claim.conditions, id
    assert [cell.property for cell in by_id["L3"].against] == ["Q1", "Q5"]
    assert [by_id[id].status for id in ("L2", "L6", "L17")] == [
        "confirmed",
        ClaimStatus.CONDITIONAL,
        "not modelled",
    ]


def test_the_decision_table_finds_pitfalls_and_remedies_among_the_variants(suite, evidence):
    rows = {row.model.id: row for row in decision_table(suite, read_choices(suite), evidence).rows}
    row = rows["0rtt-fs"]
    lost = {change.variant.id: [cell.property for cell in change.lost] for change in row.pitfalls}
    remedies = [change.variant.id for change in row.remedies]
    assert (row.broken, row.undecided, row.unseen_variants) == ((), (), 0)
    assert lost["0rtt-fs/replicas"] == ["Q1", "once"]
    assert remedies == [
        f"0rtt-fs/{name}" for name in ("algorithm-7-atomic", "lifetime", "pinned-replicas", "idempotent")
    ]
    assert sorted([*lost, *remedies]) == [
        id
        for id in suite.descendants(["0rtt-fs"])
        if not id.endswith(("authentic-data", "compromise", "linkability"))
    ]
    assert Cell("0rtt-fs", "store-leak", "Q4") in row.exposed
    assert [rows[id].costs[0].round_trips_before_request for id in ("full", "0rtt-fs")] == [1, 0]


def test_the_decision_table_counts_attacks_under_scenarios_that_only_a_variant_asks(suite, evidence):
    rows = {row.model.id: row for row in decision_table(suite, read_choices(suite), evidence).rows}
    lost = {change.variant.id: change.lost for row in rows.values() for change in row.pitfalls}
    assert lost["0rtt-fs/breached-server"] == (Cell("0rtt-fs/breached-server", "server-breach", "Q4"),)
    assert [cell.property for cell in lost["n32/stolen-keys"]] == ["Q2", "Q4", "Q6"]
    assert lost["n32/first-request"] == (Cell("n32/first-request", "quantum", "Q4"),)
    assert [change.variant.id for change in rows["n32"].remedies] == ["n32/kem-ticket"]
    # 0-RTT does not guarantee Q4, so one more attack on it is no loss.
    assert [change.variant.id for change in rows["0rtt"].remedies] == ["0rtt/single-use-ticket"]


def test_a_claim_about_a_model_that_is_not_there(tmp_path):
    (tmp_path / "lemmas/papers/claims").mkdir(parents=True)
    claim = 'id = "C"\nwhere = "1"\nsays = "So."\nholds = ["ghost no-leak Q1"]\n'
    head = 'format = 1\npaper = "P"\ncitation = "P"\n[[claim]]\n'
    (tmp_path / "lemmas/papers/claims/p.toml").write_text(head + claim)
    with pytest.raises(InputError, match=r"p\.toml:8:10: error: the suite has no `ghost`"):
        read_papers(Suite(tmp_path))
