from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from n32verify.engines.interface import Output
from n32verify.errors import InputError
from n32verify.runner.decide import decide
from n32verify.runner.native_models import NativeJob
from n32verify.runner.settings import Settings
from support.fake_provers import native_model

RULE = "rule Leak: [Fr(~s)] --[Made(~s)]-> [Out(~s)]\n"
SECRET = '"All s #i. Made(s)@i ==> not Ex #j. K(s)@j"'
TRUE = '"All s #i #j. Made(s)@i & Made(s)@j ==> #i = #j"'
HELPERS = f"""{RULE}
lemma before: {TRUE} by sorry
lemma wrong [reuse]: {SECRET}
lemma misled: {SECRET}
lemma apart [hide_lemma=wrong]: {TRUE}
lemma runs [hide_lemma=wrong]: exists-trace "Ex s #i. Made(s)@i"
lemma never [hide_lemma=ALL]: exists-trace "Ex s #i #j. Made(s)@i & Made(s)@j & #i < #j"
"""
HELPERS_VERDICTS = {
    "before": "proved",
    "wrong": "attack",
    "misled": "unknown",
    "apart": "proved",
    "runs": "proved",
    "never": "vacuous",
}
# As Tamarin 1.10.0 prints it for HELPERS.
HELPERS_SUMMARY = """\
rule (modulo E) Leak:
==============================================================================
summary of summaries:

analyzed: model.spthy

  processing time: 0.24s

  before (all-traces): verified (2 steps)
  wrong (all-traces): falsified - found trace (3 steps)
  misled (all-traces): verified (2 steps)
  apart (all-traces): verified (2 steps)
  runs (exists-trace): verified (2 steps)
  never (exists-trace): falsified - no trace found (2 steps)

==============================================================================
"""


def theory(folder, body, name="model.spthy", **options):
    return native_model(folder, name, f"theory T begin\n{body}\nend\n", **options)


def verdicts(file):
    return {r.cell.property: r.verdict for r in decide([], ["tamarin"], Settings(), native_models=[file])}


def judged(file, text):
    return {name: each.verdict for name, each in NativeJob.of(file).read_results(Output(0, text)).items()}


@pytest.mark.tamarin
def test_a_proof_from_a_false_lemma_is_no_proof(tmp_path):
    assert verdicts(theory(tmp_path, HELPERS)) == HELPERS_VERDICTS


def test_recorded_output_is_read_with_its_helpers(tmp_path):
    file = theory(tmp_path, HELPERS)
    assert "misled (all-traces): verified" in HELPERS_SUMMARY
    assert judged(file, HELPERS_SUMMARY) == HELPERS_VERDICTS
    proved = HELPERS_SUMMARY.replace("falsified - found trace", "verified")
    assert judged(file, proved)["misled"] == "proved"
    assert (
        judged(
            file, proved.replace("wrong (all-traces): verified", "wrong (all-traces): analysis incomplete")
        )["misled"]
        == "unknown"
    )
    dropped = "\n".join(line for line in proved.splitlines() if "wrong" not in line)
    assert [judged(file, dropped)[name] for name in ("wrong", "misled")] == ["error", "unknown"]
    assert set(judged(file, proved.replace("apart", "stranger")).values()) == {"error"}


def test_helpers_count_through_others_and_sources_count_everywhere(tmp_path):
    chained = HELPERS.replace("lemma misled", "lemma misled [reuse]")
    assert judged(theory(tmp_path, chained), HELPERS_SUMMARY)["apart"] == "unknown"
    sources = theory(tmp_path, HELPERS.replace("[reuse]", "[sources]"))
    assert judged(sources, HELPERS_SUMMARY)["before"] == "unknown"


@pytest.mark.tamarin
def test_includes_flags_and_oracles_travel_with_the_file(tmp_path):
    (tmp_path / "parts").mkdir()
    (tmp_path / "parts" / "rules.inc").write_text(f"{RULE}#define HAS_RULES\n")
    (tmp_path / "my model").mkdir()
    (tmp_path / "my model" / "rank").write_text("#!/bin/sh\ncat > /dev/null\n")
    body = f"""heuristic: o "rank"
        #include "../parts/rules.inc"
        #ifdef HAS_RULES & not OTHER | NEVER
        lemma chosen: {SECRET}
        #else
        lemma other: {TRUE}
        #endif
        section{{* lemma prose: "it's no lemma" *}} // lemma comment: "
    """
    file = theory(tmp_path, body, "my model/m.spthy")
    assert verdicts(file) == {"chosen": "attack"}
    assert verdicts(theory(tmp_path, body, "my model/m.spthy", defines=["OTHER"])) == {"other": "proved"}
    (tmp_path / "parts" / "rules.inc").write_text(f"{RULE.replace('Out(~s)', '')}#define HAS_RULES\n")
    edited = theory(tmp_path, body, "my model/m.spthy")
    assert edited.model_hash != file.model_hash
    assert verdicts(edited) == {"chosen": "proved"}


@pytest.mark.tamarin
def test_a_diff_theory_has_both_sides_and_an_equivalence(tmp_path):
    body = f"rule R: [Fr(~s), Fr(~t)] --[Made(~s)]-> [Out(diff(~s, ~t))]\nlemma secret: {SECRET}"
    assert verdicts(theory(tmp_path, body)) == {"secret": "attack", "Observational_equivalence": "proved"}


@pytest.mark.tamarin
@pytest.mark.parametrize(
    ("rule", "verdict", "cause"),
    [("rule R: [Unmade(x)] --> []", "conditional", "Unmade"), ("rule", "error", "line 3")],
)
def test_a_faulty_theory_has_no_plain_proof(tmp_path, rule, verdict, cause):
    [result] = decide(
        [], ["tamarin"], Settings(), native_models=[theory(tmp_path, f"{RULE}{rule} lemma a: {TRUE}")]
    )
    assert result.verdict == verdict
    assert cause in result.detail


def test_a_lemma_is_reworded_with_its_predicates_but_not_with_its_layout(tmp_path):
    def statement(text):
        return theory(tmp_path, text).queries[0].statement

    text = 'predicates: P(x) <=> Ex #i. A(<x, x>)@i, Q(x) <=> P(x)\nlemma a: "All x #i. B(x)@i ==> Q(x)"'
    assert statement(text) == statement(text.replace(" ==> ", '/* " */\n==>').replace("a:", "a: all-traces"))
    assert statement(text) != statement(text.replace("<x, x>", "<x, 'b'>"))
    assert statement(text) != statement(text.replace("a:", "a: exists-trace"))


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ('#include "model.spthy"', "includes itself"),
        ('#include "absent"', "model.spthy:2:1: error: cannot read"),
        ('#include "/absolute"', "is absolute"),
        ("#ifdef A", "never closed|Tamarin says: unexpected end"),
        (RULE, "has no lemma"),
    ],
)
def test_bad_files_are_bad_input(tmp_path, body, message):
    with pytest.raises(InputError, match=message):
        theory(tmp_path, body)


WORDS = """lemma diffLemma diff query def expand noninterf secret process equivalence predicates heuristic o
event new a #ifdef #else #endif not & ( ) [ ] { } : ; , . " ' (* *) /* */ <=> ==> for end"""


@given(st.lists(st.sampled_from(WORDS.split()), max_size=14), st.sampled_from(["query ", "lemma a ", ""]))
def test_no_text_crashes_the_readers(tmp_path_factory, words, start):
    for name in ("any.pv", "any.spthy"):
        with suppress(InputError):
            file = native_model(tmp_path_factory.getbasetemp(), name, start + " ".join(words))
            assert file.queries
            file.premise_model(file.asked)
