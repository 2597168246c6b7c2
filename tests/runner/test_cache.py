import gzip
import hashlib
import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from n32verify import cache as cache_module
from n32verify.protocol.problem import Property, PropertyKind
from n32verify.runner import generation
from n32verify.runner.decide import decide
from n32verify.runner.honest_runs import honest_runs
from n32verify.runner.results import Verdict
from n32verify.runner.settings import Settings
from support.fake_provers import PROVES, SEALED, TWO_QUERIES, native_model

pytestmark = pytest.mark.slow

REPLAYABLE = """\
protocol "Replayable"
use crypto
verify Q1 under no-leak

setup:
  new key
  start many client(key)
  start many server(key)

role client (key):
  begin first_flight(key)
  send hmac(key, "hello")

role server (key):
  receive hmac(key, "hello")
  end first_flight(key)
"""


def run(*files, **settings):
    return decide([], ["proverif"], Settings(jobs=1, **settings), native_models=files)


def entries(cache):
    return sorted((cache / "entries").iterdir())


def test_a_warm_run_starts_nothing_and_gives_the_same_results(tmp_path, fake, sealed, monkeypatch):
    def both():
        found = decide(sealed.problems, ["embedded"], Settings(jobs=1))
        return found + run(native_model(tmp_path))

    cold = both()
    monkeypatch.setattr("subprocess.Popen", None)
    assert both() == [replace(result, cached=True) for result in cold]


def test_after_an_edit_only_that_model_runs(tmp_path, fake):
    other = native_model(tmp_path, "other.pv")
    run(native_model(tmp_path), other)
    results = run(native_model(tmp_path, text=TWO_QUERIES + "| 0"), other)
    assert [result.cached for result in results] == [False, False, True, True]
    assert fake.runs[2:] == ["model.pv"]


@pytest.mark.proverif
def test_a_stronger_property_that_leaves_the_model_unchanged_is_judged_again(suite):
    (problem,) = suite.parse(REPLAYABLE, "replayable").problems

    def first_result(kind):
        kinds = {"first": kind, "once": PropertyKind.AT_MOST_ONCE}
        asked = tuple(Property(id=id, kind=kind, label="first_flight") for id, kind in kinds.items())
        return decide([replace(problem, properties=asked)], ["proverif"], Settings(jobs=1))[0]

    weak, strong = map(first_result, (PropertyKind.AGREEMENT, PropertyKind.INJECTIVE_AGREEMENT))
    assert weak.model_hash == strong.model_hash
    assert (weak.verdict, strong.verdict) == (Verdict.PROVED, Verdict.ATTACK)


def test_without_the_cache_it_is_written_but_not_read(tmp_path, fake):
    file = native_model(tmp_path)
    cached = [run(file, use_cache=use)[0].cached for use in (False, False, True)]
    assert cached == [False, False, True]


def test_another_version_or_bound_runs_again(tmp_path, fake, sealed):
    run(native_model(tmp_path))
    fake.install(PROVES, version="2.06")
    result = run(native_model(tmp_path))[0]
    assert (result.version, result.cached) == ("2.06", False)
    searches = [decide(sealed.problems[:1], ["embedded"], Settings(bound=bound))[0] for bound in (1, 2, 1)]
    assert [result.cached for result in searches] == [False, False, True]


def test_a_new_proof_names_the_version_behind_an_unchanged_wrapper(tmp_path, fake):
    fake.install(PROVES, version="$(cat $HERE/version)")
    (fake.folder / "version").write_text("2.05")
    run(native_model(tmp_path))
    (fake.folder / "version").write_text("2.06")
    assert run(native_model(tmp_path, "other.pv"))[0].version == "2.06"
    assert run(native_model(tmp_path))[0].version == "2.06"


def rewrite_results(cache, change):
    for path in entries(cache):
        name, document = json.loads(gzip.decompress(path.read_bytes()))
        if isinstance(document, list) and isinstance(document[0], dict):
            for prop, stored in document[0].items():
                result = dict(zip(("verdict", "detail", "trace", "certificate"), stored, strict=True))
                change(result)
                document[0][prop] = list(result.values())
            path.write_bytes(gzip.compress(json.dumps([name, document]).encode()))


@pytest.mark.proverif
def test_an_edit_of_our_code_judges_the_output_again_without_a_proof(sealed, cache, monkeypatch):
    def judged():
        return decide([sealed.problem("no-leak")], ["proverif"], Settings(jobs=1))[0]

    judged()
    rewrite_results(cache, lambda result: result.update(verdict="vacuous"))
    assert judged().verdict is Verdict.VACUOUS
    monkeypatch.setattr(cache_module, "code_fingerprint", lambda: "edited")
    assert (judged().verdict, judged().cached) == (Verdict.PROVED, True)


def test_a_provers_output_that_release_0_2_0_cached_is_found(tmp_path, fake, cache):
    file = native_model(tmp_path)
    flags = [*file.arguments, *(hashlib.sha256(content).hexdigest() for content in file.files.values())]
    key = json.dumps(["output", "proverif", "2.05", file.model_hash, flags, "0.2.0"])
    name = f"{hashlib.sha256(key.encode()).hexdigest()}.gz"
    document = {"status": 0, "files": {}, "text": "\n".join(PROVES.splitlines()[1:-1]) + "\n", "seconds": 7.5}
    (cache / "entries").mkdir(parents=True)
    (cache / "entries" / name).write_bytes(gzip.compress(json.dumps([name, document]).encode()))
    result = run(file)[0]
    assert (result.verdict, result.version, result.seconds, fake.runs) == (Verdict.PROVED, "2.05", 7.5, [])


@pytest.mark.proverif
def test_a_comment_needs_no_proof_but_another_model_does(suite, sealed):
    def cached(model):
        return decide(model.problems[1:], ["proverif"], Settings())[0].cached

    assert not cached(sealed)
    assert cached(suite.parse(SEALED.replace('"Sealed"', '"Another title"'), "sealed"))
    assert not cached(suite.parse(SEALED.replace('"0"', '"1"'), "sealed"))


@pytest.mark.parametrize(
    "change", [lambda r: r["trace"][1].pop(1), lambda r: r.update(trace=None), lambda r: r.update(verdict=3)]
)
def test_a_cached_attack_that_does_not_replay_is_found_again(sealed, cache, change):
    [first] = decide(sealed.problems[1:], ["embedded"], Settings())
    rewrite_results(cache, change)
    [second] = decide(sealed.problems[1:], ["embedded"], Settings())
    assert (second.trace, second.cached) == (first.trace, False)


def test_a_damaged_or_unwritable_cache_costs_only_time(tmp_path, fake, cache):
    file = native_model(tmp_path)
    run(file)
    for path in entries(cache):
        path.write_bytes(path.read_bytes()[:-5])
    assert run(file)[0].verdict is Verdict.PROVED
    shutil.rmtree(cache)
    cache.write_text("not a folder")
    assert run(file)[0].verdict is Verdict.PROVED
    assert len(fake.runs) == 3


def test_two_runs_at_once_corrupt_nothing(tmp_path, fake):
    files = [native_model(tmp_path, f"model{number}.pv") for number in range(3)]
    with ThreadPoolExecutor() as threads:
        runs = list(threads.map(lambda _: run(*files), range(2)))
    assert {result.verdict for results in runs for result in results} == {Verdict.PROVED}
    assert all(result.cached for result in run(*files))


def test_a_cached_run_that_sticks_names_the_place_where_the_step_is_now(suite):
    text = 'protocol "P"\nverify Q4 under no-leak\nrole a:\n  new x\n  secret AppData1: x\n  receive x\n'
    for lines in (0, 3):
        (run,) = honest_runs(suite.parse("# More.\n" * lines + text, "p").protocol)
        assert f"p.handshake:{6 + lines}:" in run.stuck


def test_a_generated_model_is_cached_by_problem_and_templates(suite, monkeypatch):
    def model(text):
        return generation.rendering(suite.parse(text, "sealed").problems[0], "proverif").text

    first = model(SEALED)
    assert "RFC 1" in model(SEALED.replace("new AppData1", 'new AppData1 @ "RFC 1"'))
    monkeypatch.setattr(generation, "render", lambda problem, engine: generation.Rendering("again", ""))
    assert model(SEALED) == first
    monkeypatch.setattr(cache_module, "code_fingerprint", lambda: "edited")
    assert model(SEALED) == "again"
