import pytest

from n32verify.engines.interface import Output
from n32verify.errors import InputError
from n32verify.runner.decide import decide
from n32verify.runner.native_models import NativeJob, load_native_model
from n32verify.runner.settings import Settings
from support.fake_provers import TWO_QUERIES, native_model

MIXED = """\
free c: channel. type key. free a, b: bitstring [private].
fun bits(key): bitstring [typeConverter]. fun h(bitstring): bitstring.
event E(bitstring, bitstring). event B(bitstring, bitstring).
def Hashed(s) { query attacker(h(s)). }
def Unused(s) { query attacker(s). }
expand Hashed(b).
(* query attacker(c). (* nested *) *)
query attacker(a) public_vars n; secret n; secret m [real_or_random].
query attacker(a) phase 1; attacker(a) phase 0; attacker(bits(new k)).
noninterf a. weaksecret b.
query x, y: bitstring; event(E(x, y)) ==> event(B(y, x)); event(E(x, y)) ==> event(B(x, y));
  putbegin event: B; inj-event(E(x, y)) ==> inj-event(B(x, y)) [induction].
process !new k: key; new n: bitstring; new m: bitstring; event B(n, m); event E(n, m); phase 1; out(c, a)
"""
MIXED_VERDICTS = {
    "attacker(h(b))": "proved",
    "attacker(a) public_vars n": "attack",
    "secret n": "proved",
    "secret m[real_or_random]": "proved",
    "attacker(a) phase 1": "attack",
    "attacker(a) phase 0": "proved",
    "attacker(bits(new k))": "proved",
    "noninterf a": "unknown",
    "weaksecret b": "proved",
    "event(E(x, y)) ==> event(B(y, x))": "attack",
    "event(E(x, y)) ==> event(B(x, y))": "proved",
    "inj-event(E) ==> inj-event(B)": "proved",
}
# As ProVerif 2.05 prints it for MIXED.
MIXED_SUMMARY = """\
Verification summary:
Query secret m [real_or_random] is true.
Query not attacker_p1(h(b[])) is true.
Query secret n is true.
Query not attacker_p1(a[]) is false.
Query not attacker(a[]) is true.
Query not attacker_p1(k[!1 = v]) is true.
Non-interference a cannot be proved.
Weak secret b is true.
Query event(E(x,y)) ==> event(B(y,x)) is false.
Query event(E(x,y)) ==> event(B(x,y)) is true.
Query inj-event(E(x,y)) ==> inj-event(B(x,y)) is true.
Query not attacker_p1(a[]) public_vars n is false.
--------------------------------------------------------------
"""
LEAKS = (
    "free c: channel. free s: bitstring [private]. event e.\nquery attacker(s).\nprocess event e; out(c, s)"
)


def verdicts(*files):
    results = decide([], ["proverif"], Settings(jobs=1), native_models=files)
    return {(r.cell.property if len(files) == 1 else r.cell.model): r.verdict for r in results}


def judged(file, text):
    return {name: each.verdict for name, each in NativeJob.of(file).read_results(Output(0, text)).items()}


@pytest.mark.proverif
def test_every_kind_of_query_gets_its_own_result(tmp_path):
    assert verdicts(native_model(tmp_path, text=MIXED)) == MIXED_VERDICTS


def test_recorded_results_are_matched_by_name_not_position(tmp_path):
    file = native_model(tmp_path, text=MIXED)
    assert judged(file, MIXED_SUMMARY) == MIXED_VERDICTS
    first, *lines, last = filter(None, MIXED_SUMMARY.splitlines())
    phases = [line for line in lines if line.endswith(("(a[]) is true.", "(a[]) is false."))]
    shuffled = [*phases, *(line for line in reversed(lines) if line not in phases)]
    assert judged(file, "\n".join([first, *shuffled, last])) == MIXED_VERDICTS
    assert judged(file, MIXED_SUMMARY.replace("secret n is", "secret z is"))["secret n"] == "error"


@pytest.mark.proverif
def test_axioms_lemmas_equivalences_and_mistakes(tmp_path):
    compared = "free c: channel. process new n: bitstring; new m: bitstring; out(c, n); out(c, diff[m, {}])"
    texts = {
        "axiom.pv": LEAKS.replace("query", "axiom event(e) ==> false. query"),
        "lemma.pv": LEAKS.replace("query", "lemma event(e) ==> false. query"),
        "-same.pv": compared.format("m"),
        "differs.pv": compared.format("n"),
        "mistake.pv": LEAKS.replace("out(c", "out(d"),
    }
    found = verdicts(*(native_model(tmp_path, name, text) for name, text in texts.items()))
    assert list(found.values()) == ["conditional", "unknown", "proved", "unknown", "error"]


@pytest.mark.proverif
def test_a_library_travels_with_the_file_and_counts_in_the_cache(tmp_path):
    library = tmp_path / "shared libs" / "keys.pvl"
    library.parent.mkdir()
    found = []
    for options in ("[private]", ""):
        library.write_text(f"free s: bitstring {options}.\nquery attacker(s).", encoding="utf-16")
        file = native_model(tmp_path, "models/m.pv", "process 0", libraries=[library])
        found.append((verdicts(file)["attacker(s)"], file.model_hash))
    assert [verdict for verdict, _ in found] == ["proved", "attack"]
    assert found[0][1] != found[1][1]


def test_libraries_come_from_a_command_in_a_comment_or_the_default(tmp_path):
    for name in ("one", "two", "default"):
        (tmp_path / f"{name}.pvl").write_text(f"type {name}.")
    named = native_model(tmp_path, text=f"(* proverif -lib one -lib two.pvl model.pv *) {TWO_QUERIES}")
    assert named.arguments == ("-lib", "one.pvl", "-lib", "two.pvl", "model.pv")
    assert native_model(tmp_path).arguments == ("-lib", "default.pvl", "model.pv")


def test_layout_changes_nothing_but_wording_does(tmp_path):
    def read(text):
        file = native_model(tmp_path, text=text)
        return file.model_hash, {query.name: query.statement for query in file.queries}

    text = "query x, y: key; event(E(x, y)) ==> event(B(x, y)).\nprocess 0"
    assert read(text) == read("\ufeff" + text.replace(" ==> ", "(* é *)\r\n\t==>"))
    (_, before), (_, after) = read(text), read(text.replace("B(x, y)", "B(x, x)"))
    assert before.keys() == after.keys() == {"event(E) ==> event(B)"}
    assert before != after


@pytest.mark.parametrize(
    ("text", "message"),
    [("process 0", "has no query"), ("\n  (* open", r"model.pv:2:3.*(never closed|Unterminated)")],
)
def test_bad_files_are_bad_input(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        native_model(tmp_path, text=text)
    with pytest.raises(InputError, match="cannot read"):
        load_native_model(tmp_path / "absent.pv", "absent")


@pytest.mark.proverif
def test_results_that_induction_reorders_never_change_places(tmp_path):
    text = """free c: channel. free a, b: bitstring [private]. fun f(bitstring, bitstring): bitstring.
        query attacker(f(a, b)); attacker(f(b, a)); attacker(a) phase 1; attacker(a) phase 0 [induction].
        process out(c, f(a, b)); phase 1; out(c, a)"""
    assert list(verdicts(native_model(tmp_path, text=text)).values()) == [
        "attack",
        "proved",
        "error",
        "error",
    ]
