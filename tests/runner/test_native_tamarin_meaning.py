"""What a Tamarin result means, beyond the text of its lemma."""

import pytest

from n32verify.engines.interface import Output
from n32verify.errors import InputError
from n32verify.runner.decide import decide
from n32verify.runner.native_models import NativeJob
from n32verify.runner.settings import Settings
from support.fake_provers import native_model

MAKE = "rule Make: [ Fr(~k) ] --[ Made(~k) ]-> [ !Stored(~k) ]\n"
PING = "rule Ping: [ ] --> [ Out('ping') ]"
DUMP = "rule Dump: [ !Stored(k) ] --> [ Out(k) ]"
HIDDEN = 'lemma hidden: "All k #i. Made(k) @ i ==> not (Ex #j. K(k) @ j)"\n'
ASSET = HIDDEN.replace("K(k)", "K(asset(k))")


def theory(folder, body):
    return native_model(folder, "model.spthy", f"theory T begin\n{body}\nend\n")


def including(folder, text, first=MAKE):
    (folder / "part.spthy").write_text(text)
    return theory(folder, f'{first}#include "part.spthy"\n{HIDDEN}')


def result(file):
    return decide([], ["tamarin"], Settings(jobs=1), native_models=[file])[0]


@pytest.mark.tamarin
@pytest.mark.parametrize(
    "text",
    [
        f"{PING};\n{DUMP}",
        f"{PING}\nend\n{DUMP}",
        f"theory Part begin\n{DUMP}\nend",
        f"{PING} */\n{DUMP}",
        f"{PING}\n#endif\n{DUMP}",
        f"{PING};\nequations: open(seal(x)) = x",
        f"{PING}\n{DUMP.replace('rule', 'Rule')}",
    ],
)
def test_an_include_that_tamarin_leaves_early_is_an_error(tmp_path, text):
    found = result(including(tmp_path, text))
    assert found.verdict == "error"
    assert f"stopped reading {tmp_path / 'part.spthy'}" in found.detail
    assert ("never read the rule `Dump`" in found.detail) == (DUMP in text)


@pytest.mark.tamarin
def test_an_inner_include_is_checked_and_so_is_one_in_a_diff_theory(tmp_path):
    (tmp_path / "inner.spthy").write_text(f"{PING};\n{DUMP}")
    assert "inner.spthy" in result(including(tmp_path, '#include "inner.spthy"')).detail
    compared = MAKE + "rule Show: [ Fr(~a), Fr(~b) ] --> [ Out(diff(~a, ~b)) ]\n"
    assert result(including(tmp_path, DUMP, compared)).verdict == "attack"
    assert result(including(tmp_path, f"predicates: P(x) <=> x = x\n{DUMP}", compared)).verdict == "error"


@pytest.mark.tamarin
@pytest.mark.parametrize(
    "ending",
    ["", ";", "\nend\n", " // no line end", "\nfunctions: f/1,", "\nheuristic: s", "\n#ifdef A\n#endif"],
)
def test_an_include_that_is_read_whole_keeps_its_verdict(tmp_path, ending):
    assert result(including(tmp_path, DUMP + ending)).verdict == "attack"


@pytest.mark.tamarin
def test_a_rule_after_an_early_end_is_not_lost_in_silence(tmp_path):
    found = result(theory(tmp_path, f"{MAKE}{HIDDEN}end // of part one\n{DUMP}"))
    assert found.verdict == "error"
    assert "never read the rule `Dump`" in found.detail


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (f"#ifdef A\n{PING}\n{DUMP}\n#ifdef B\n#endif", "of another `#ifdef`"),
        (f"#define A\n#ifdef A\n#else\n{DUMP}\n#ifdef B\n#endif", "of another `#ifdef`"),
        (f"#ifdef A\n// #else\n{PING}\n#endif", "`#else` in a comment"),
    ],
)
def test_a_branch_that_tamarin_would_skip_wrongly_is_bad_input(tmp_path, body, message):
    with pytest.raises(InputError, match=message):
        theory(tmp_path, f"{MAKE}{body}\n{HIDDEN}")


@pytest.mark.parametrize(
    "body",
    [
        f"macros: asset(k) = h(k)\n{ASSET}",
        f"macros: inner(test) = <test, h(test)>, asset(k) = inner(k)\n{ASSET}",
        f"macros: asset(end) = <end, 'a', h(end)>\n{ASSET}",
        f"macros: fixed() = h('a')\n{HIDDEN.replace('K(k)', 'K(fixed)')}",
        'macros: m(k) = h(k)\npredicates: P(k) <=> Ex #j. K(m(k)) @ j\nlemma a: "All k #i. A(k)@i ==> P(k)"',
        "macros: m(k) = h(k)\nrule R: [ Fr(~a) ] --> [ Out(diff(m(~a), ~a)) ]",
    ],
)
def test_a_lemma_is_reworded_with_its_macros(tmp_path, body):
    def statement(text):
        return theory(tmp_path, text).queries[0].statement

    assert statement(body) != statement(body.replace("h(", "g("))
    assert statement(body) == statement(body.replace("macros:", "macros: unused(x) = h(x), i(x) = x,"))
    assert statement(body) == statement(body.replace("\n", f"\n{PING}\n"))


def test_a_lemma_is_reworded_with_the_semantics_of_processes(tmp_path):
    def statement(option):
        return theory(tmp_path, f"options: translation-{option}\n{HIDDEN}").queries[0].statement

    assert statement("state-optimisation") == theory(tmp_path, HIDDEN).queries[0].statement
    assert statement("progress").endswith(" under translation-progress")


@pytest.mark.tamarin
def test_a_macro_that_tamarin_does_not_expand_proves_nothing(tmp_path):
    body = f"macros: asset(k) = k\n{MAKE}{DUMP}\n{ASSET}"
    found = result(theory(tmp_path, body))
    assert found.verdict == ("error" if found.version.startswith("1.10") else "attack")
    found = result(theory(tmp_path, f"{body}rule Show: [ Fr(~a), Fr(~b) ] --> [ Out(diff(~a, ~b)) ]"))
    assert found.verdict == "error"
    assert "does not expand the macro `asset`" in found.detail


def test_a_stored_proof_declares_no_rule(tmp_path):
    assert theory(tmp_path, f"{MAKE}diffLemma same:\nrule-equivalence\nqed").rules == ("Make",)


@pytest.mark.parametrize(
    ("body", "assumed"),
    [
        ('restriction r: "All k #i. Made(k)@i ==> F"', 'restriction r: "All k #i. Made(k)@i ==> F"'),
        ('axiom r: "F"', 'restriction r: "F"'),
        ('predicates: P() <=> F\nrestriction r: "P()"', 'restriction r: "P()" where P() <=> F'),
        ("rule R: [ In(x) ] --[ _restrict(x = 'a') ]-> [ ]", "rule R: _restrict (x = 'a')"),
        ("rule R [color=#ffffff, no_derivcheck]: [ ] --> [ ]", "rule R[no_derivcheck]"),
        (f"end\n// {PING}\n{DUMP}", "no rule Dump, which stands after `end`"),
    ],
)
def test_assumptions_are_found(tmp_path, body, assumed):
    assert theory(tmp_path, f"{MAKE}{HIDDEN}{body}").assumptions == (assumed,)


@pytest.mark.tamarin
def test_a_derivation_warning_is_a_condition_unless_the_rule_is_excused(tmp_path):
    body = f"builtins: hashing\n{MAKE}rule Invert: [ In(h(x)) ] --> [ Seen(x) ]\n{HIDDEN}"
    file = theory(tmp_path, body)
    found = result(file)
    assert found.verdict == "conditional"
    assert found.assumptions == (
        "warning: Message Derivation Checks: Rule Invert: Failed to derive Variable(s): x",
    )
    assert result(theory(tmp_path, body.replace("Invert", "Invert [no_derivcheck]"))).verdict == "proved"


@pytest.mark.parametrize(("seconds", "limit"), [(300, 225), (0.5, 1), (float("inf"), 10**6)])
def test_the_derivation_check_gets_most_of_the_jobs_time(tmp_path, seconds, limit):
    arguments = NativeJob.of(theory(tmp_path, HIDDEN)).arguments_within(seconds)
    assert f"--derivcheck-timeout={limit}" in arguments


def test_a_derivation_check_that_gave_up_yields_no_plain_proof(tmp_path):
    rule = "=" * 78
    printed = f"""rule (modulo E) Make:\n/*\nWARNING: the following wellformedness checks failed!\n
Derivation Checks\n=================\n\n  Derivation checks timed out.\n*/\n{rule}\nsummary of summaries:
  WARNING: 1 wellformedness check failed!\n  hidden (all-traces): verified (2 steps)\n{rule}\n"""
    result = NativeJob.of(theory(tmp_path, MAKE + HIDDEN)).read_results(Output(0, printed))["hidden"]
    assert result.verdict == "conditional"
    assert "raise --timeout" in result.detail and "Derivation checks timed out" in result.detail
