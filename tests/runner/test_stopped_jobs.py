"""A job that a cap stops keeps what it had finished, and nothing else."""

import shutil
import subprocess

import pytest

from n32verify.engines.interface import Answer, Output
from n32verify.engines.registry import prover
from n32verify.runner import pool
from n32verify.runner.decide import decide, run_jobs
from n32verify.runner.generation import model_hash, rendering
from n32verify.runner.jobs import SearchJob
from n32verify.runner.native_models import NativeJob
from n32verify.runner.results import Verdict
from n32verify.runner.salvage import Salvage
from n32verify.runner.settings import Settings
from support.fake_provers import PROVES, TWO_QUERIES, native_model
from support.stopping import FLOODS, LOG_CAP, StoppedSearch, stop_tamarin

STOPPED = "the prover printed more than 1 MB"
S_IS_SECRET = "RESULT not attacker(s[]) is true."
REAL_PROVERIF = shutil.which("proverif")
CHAIN = """theory Chain begin
rule Begin: [ Fr(~x) ] --[ Began(~x) ]-> [ Out(~x) ]
lemma can_begin: exists-trace "Ex x #i. Began(x) @ i"
lemma helper [reuse]: "All x #i. Began(x) @ i ==> F"
lemma rests_on_it: "All x #i #j. Began(x) @ i & K(x) @ j ==> F"
lemma slow: "All x #i. Began(x) @ i ==> Ex #j. Began(x) @ j"
end
"""


@pytest.fixture(autouse=True)
def small_logs(monkeypatch):
    monkeypatch.setattr(pool, "_LARGEST_LOG", LOG_CAP)


@pytest.fixture(scope="module")
def nspk(suite):
    return suite.load("nspk").problems[0]


def verdicts(results):
    return {each.cell.property: each.verdict for each in results}


def native(file):
    return decide([], [file.engine], Settings(), native_models=[file])


def search_job(kind, problem, **more):
    return kind(
        model=problem.protocol.id,
        scenario=problem.scenario.id,
        engine="embedded",
        properties=tuple(prop.id for prop in problem.properties),
        model_hash=model_hash(problem, "embedded"),
        size=1,
        problem=problem,
        bound=3,
        is_strict=False,
        **more,
    )


@pytest.mark.parametrize(("is_out_of_memory", "cause"), [(False, STOPPED), (True, "memory ran out")])
def test_the_search_keeps_its_first_result(nspk, is_out_of_memory, cause):
    job = search_job(StoppedSearch, nspk, is_out_of_memory=is_out_of_memory)
    first, *rest = run_jobs([(job, None)], Settings())
    assert (first.verdict, first.trace.kind, first.log) == (Verdict.ATTACK, "forgery", "")
    assert [(each.verdict, each.detail) for each in rest] == [(Verdict.UNKNOWN, cause)] * 3


def test_the_search_hands_over_a_bounded_result_and_then_its_proof(sealed, tmp_path):
    handed = []
    done = search_job(SearchJob, sealed.problem("no-leak")).perform(tmp_path, 300, handed.append)
    assert [each.verdict for each in handed] == [Verdict.BOUNDED, Verdict.PROVED]
    assert handed[1].certificate == done.results[0].certificate and not done.is_partial


@pytest.mark.proverif
def test_no_part_of_proverifs_output_says_more_than_the_whole(nspk, tmp_path):
    (tmp_path / "m.pv").write_text(rendering(nspk, "proverif").text)
    text = subprocess.run(
        ["proverif", "m.pv"], cwd=tmp_path, capture_output=True, text=True, check=True
    ).stdout
    tool, lines = prover("proverif"), text.splitlines(keepends=True)
    whole = tool.read(nspk, Output(0, text))
    ends = [number for number, line in enumerate(lines) if line.startswith("RESULT ")]
    parts = [tool.read_stopped(nspk, "".join(lines[: end + more])) for end in ends for more in (0, 1)]
    assert all(whole[prop] == finding for part in parts for prop, finding in part.items())
    assert (parts[0], parts[-1]) == ({}, whole)
    # Reachability is asked last, so until then there are only attacks.
    before_reachability = tool.read_stopped(nspk, text.partition("RESULT not event(")[0])
    assert before_reachability == {p: each for p, each in whole.items() if each.answer is Answer.BROKEN} != {}


@pytest.mark.proverif
def test_proverif_keeps_its_attacks_but_no_proof_without_reachability(nspk, fake):
    fake.install(f"{REAL_PROVERIF} \"$@\" | sed '/^RESULT not event(/,$d'; {FLOODS}")
    results = decide([nspk], ["proverif"], Settings())
    assert verdicts(results) == {
        "alice-authentic": "attack",
        "bob-authentic": "unknown",
        "alice-secret": "unknown",
        "bob-secret": "attack",
    }
    assert [(bool(each.trace), each.detail) for each in results[:2]] == [(True, ""), (False, STOPPED)]
    assert len(fake.runs) == 1 and not fake.survivors()


@pytest.mark.proverif
def test_a_stopped_proverif_proves_nothing_that_needs_the_algebra(suite, fake):
    text = 'protocol "Raised"\nuse crypto\nverify Q4 under no-leak\nrole r:\n'
    text += '  new AppData1\n  secret AppData1\n  send AppData1^"e"\n'
    fake.install(f'{REAL_PROVERIF} "$@"; {FLOODS}')
    (result,) = decide(suite.parse(text, "raised").problems, ["proverif"], Settings())
    assert (result.verdict, result.excused_by) == (Verdict.UNKNOWN, (Verdict.ATTACK,))


def test_a_stopped_job_is_not_cached_even_if_it_had_finished_everything(tmp_path, fake):
    fake.install(f"echo '{S_IS_SECRET}'; echo 'RESULT not attacker(t[]) is false.'; {FLOODS}")
    for _ in range(2):
        results = native(native_model(tmp_path))
        assert [(each.verdict, each.cached) for each in results] == [("proved", False), ("attack", False)]
    assert len(fake.runs) == 2


@pytest.mark.parametrize(
    ("printed", "more", "kept"),
    [
        (f"{S_IS_SECRET}\n", "", ["proved", "unknown"]),
        ("RESULT not attacker(t[]) is true.\n", "", ["unknown", "proved"]),
        (f"{S_IS_SECRET}\n", "query attacker(s) ==> attacker(t).\n", ["unknown"] * 3),
        (S_IS_SECRET, "", ["unknown", "unknown"]),
        (f"PARTIAL {S_IS_SECRET}\n", "", ["unknown", "unknown"]),
        (f"{S_IS_SECRET}\n", "lemma attacker(s).\n", ["unknown", "unknown"]),
        (f"{S_IS_SECRET}\n", "set inductionQueries = true.\n", ["unknown", "unknown"]),
    ],
)
def test_a_native_query_needs_a_whole_final_result_of_its_own(tmp_path, fake, printed, more, kept):
    fake.install(f"printf '{printed}'; {FLOODS}")
    file = native_model(tmp_path, text=TWO_QUERIES.replace("process", f"{more}process"))
    assert [each.verdict for each in native(file)] == kept


@pytest.mark.proverif
def test_a_native_query_is_read_from_proverifs_own_output(tmp_path, fake):
    fake.install(f"{REAL_PROVERIF} \"$@\" | sed '/^RESULT/q'; {FLOODS}")
    assert [each.verdict for each in native(native_model(tmp_path))] == ["proved", "unknown"]


def test_a_prover_that_crashes_keeps_nothing(tmp_path, fake):
    fake.install(f"echo '{S_IS_SECRET}'; kill -9 $$")
    assert [each.verdict for each in native(native_model(tmp_path))] == ["error", "error"]


@pytest.mark.tamarin
def test_tamarin_proves_each_property_alone_with_what_it_rests_on(nspk, fake):
    stop_tamarin(fake.folder, '*"model.spthy --prove "*|*--prove=alice_secret*|*--prove=bob_secret*')
    results = decide([nspk], ["tamarin"], Settings())
    assert list(verdicts(results).values()) == ["attack", "proved", "unknown", "unknown"]
    assert {each.model_hash for each in results} == {model_hash(nspk, "tamarin")}
    assert results[2].detail == STOPPED and " --prove " in results[2].command
    assert "-- n32verify: bob-authentic alone --" in results[1].output
    proofs = [each for each in fake.runs if "reachability" not in each]
    assert len(proofs) == 5 and "--prove=bob_authentic_agreement" in proofs[2]
    assert "Reachable_run_1 (exists-trace): verified" in results[1].output


@pytest.mark.tamarin
def test_a_native_lemma_alone_still_needs_its_helper(tmp_path, fake):
    stop_tamarin(fake.folder, '*"--prove "*|*--prove=slow*')
    results = native(native_model(tmp_path, "chain.spthy", CHAIN))
    assert list(verdicts(results).values()) == ["proved", "attack", "unknown", "unknown"]
    assert results[2].detail == "the proof may rest on `helper`, which is not proved"


def test_an_equivalence_is_a_part_with_the_lemmas_that_it_reuses(tmp_path):
    file = native_model(tmp_path, "d.spthy", CHAIN.replace("Out(~x)", "Out(diff(~x, 'c'))"))
    first, *_, equivalence = NativeJob.of(file).sequels("")
    assert "--prove=can_begin" in first.arguments and "--prove" not in equivalence.arguments
    assert "--derivcheck-timeout=1000000" in first.arguments_within(2)
    assert {"--prove=helper", "--prove=Observational_equivalence"} <= set(equivalence.arguments)


@pytest.mark.parametrize(
    ("stopped", "quick_seconds", "again"),
    [
        (["a", "b"], 1, ["a", "b"]),
        (["a"], 1, []),
        (["a"], 20, ["a"]),
        (["a", "b", "c", "helper", "user"], 1, ["a", "b", "c"]),
        (["helper", "user"], 1, ["helper"]),
    ],
)
def test_parts_that_ran_out_of_their_share_get_a_whole_jobs_time(tmp_path, stopped, quick_seconds, again):
    lemmas = "".join(f'lemma {name}: "F"\n' for name in ("a", "b", "c", "helper [reuse]", "user"))
    job = NativeJob.of(native_model(tmp_path, "t.spthy", f"theory T begin\n{lemmas}end\n"))
    salvage, whole = Salvage(job, job.failure(Verdict.UNKNOWN, "time ran out"), [], "", 300), []
    while part := salvage.sequel:
        (name,) = part.properties
        whole += [name] * (salvage.seconds == 300)
        is_slow = name in stopped
        done = part.failure(Verdict.UNKNOWN if is_slow else Verdict.PROVED, "")
        salvage.note(done, salvage.seconds if is_slow else quick_seconds / 2, was_stopped=is_slow)
    assert whole == again


@pytest.mark.parametrize(("timeout", "seconds"), [(4, 4), (60, 30), (300, 75)])
def test_proving_again_has_a_cap_of_its_own(tmp_path, timeout, seconds):
    job = NativeJob.of(native_model(tmp_path, "chain.spthy", CHAIN))
    assert job.seconds_for_sequels(timeout) == seconds


def test_the_search_starts_first_and_is_shown_while_a_prover_works(sealed, tmp_path, fake):
    fake.install(PROVES)
    file, seen = native_model(tmp_path, text=TWO_QUERIES + "| 0" * 9999), []
    problems = [sealed.problem("late-leak")]
    planned = [(NativeJob.of(file), None), (search_job(SearchJob, problems[0]), None)]
    run_jobs(planned, Settings(jobs=1, use_cache=False), seen.append)
    assert [(each.running, [word for _, word in each.searched]) for each in seen if each.running] == [
        (("sealed late-leak (embedded)",), []),
        (("model.pv as-written (proverif)",), ["attack"]),
    ]
    seen.clear()
    run_jobs(planned, Settings(jobs=1), seen.append)
    assert seen == [(2, 2, (), ())]
