"""What the prover is given: the file's own bytes, and an oracle with what lies beside it."""

import pytest

from n32verify.errors import InputError
from n32verify.runner.decide import decide
from n32verify.runner.native_models import NativeJob, load_native_model
from n32verify.runner.settings import Settings

SECRET = "free clé: bitstring [private]. (* à moi *)\nquery attacker(clé).\nprocess 0\n"
RULES = """\
rule Make: [ Fr(~k) ] --[ Made(~k) ]-> [ !Stored(~k) ]
rule Use: [ !Stored(k) ] --[ Used(k) ]-> [ ]
lemma made: "All k #i. Used(k) @ i ==> Ex #j. Made(k) @ j"
"""
ORACLE = "#!/bin/sh\ncat > /dev/null\n. ./lib/order.sh\n"


def saved(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def load(path, content):
    return load_native_model(saved(path, content), path.name)


def theory(body):
    return f"theory T begin\n{body}\nend\n"


def verdicts(file, **settings):
    found = decide([], [file.engine], Settings(jobs=1, **settings), native_models=[file])
    return {each.cell.property: each.verdict for each in found}


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("m.pv", SECRET.encode("latin-1")),
        ("m.pv", SECRET.replace("clé", "k").replace("\n", "\r\n").rstrip().encode()),
        ("m.spthy", theory(f"// é\n{RULES}rule A: [] --> [Out('a\u00a0b')]").replace("\n", "\r\n").encode()),
    ],
)
def test_the_prover_gets_the_files_own_bytes(tmp_path, name, content):
    assert load(tmp_path / name, content).files[name] == content


@pytest.mark.proverif
@pytest.mark.parametrize("name", ["clé", "schlüssel"])
@pytest.mark.parametrize("encoding", ["latin-1", "utf-8", "utf-8-sig", "utf-16"])
def test_proverif_reads_a_name_with_an_accent_however_it_is_saved(tmp_path, encoding, name):
    file = load(tmp_path / "m.pv", SECRET.replace("clé", name).encode(encoding))
    assert verdicts(file) == {f"attacker({name})": "proved"}


@pytest.mark.tamarin
@pytest.mark.parametrize(("encoding", "line_end"), [("utf-8", "\r\n"), ("cp1252", "\n"), ("utf-8-sig", "\r")])
def test_tamarin_reads_a_theory_and_its_include_however_they_are_saved(tmp_path, encoding, line_end):
    saved(tmp_path / "rules.inc", f"// é\n{RULES}// last".replace("\n", line_end).encode(encoding))
    text = theory('// é\n#include "rules.inc"').replace("\n", line_end)
    assert verdicts(load(tmp_path / "m.spthy", text.encode(encoding))) == {"made": "proved"}


@pytest.mark.tamarin
@pytest.mark.parametrize(
    ("head", "attribute", "oracle"),
    [
        ('heuristic: o "rank"', "", "rank"),
        ("heuristic: os", "", "m.oracle"),
        ("", "[heuristic=sO]", "oracle"),
    ],
)
def test_an_oracle_runs_with_what_lies_beside_it(tmp_path, head, attribute, oracle):
    saved(tmp_path / "rules.inc", RULES.replace("lemma made", f"lemma made {attribute}"))
    saved(tmp_path / "model" / oracle, ORACLE)
    saved(tmp_path / "model/lib/order.sh", f"cat first.*\ntouch '{tmp_path}/ran'\n")
    saved(tmp_path / "model/first.txt", "0\n")
    file = load(tmp_path / "model/m.spthy", theory(f'{head}\n#include "../rules.inc"'))
    assert verdicts(file) == {"made": "proved"}
    assert (tmp_path / "ran").exists()


def test_what_lies_beside_an_oracle_counts_in_the_cache_and_not_in_the_evidence(tmp_path):
    def job():
        return NativeJob.of(load(tmp_path / "m.spthy", theory(f'heuristic: o "rank"\n{RULES}')))

    for name in ("rank", "lib/order.sh", "notes.txt", ".env", "reports/a.html", "bin/tool", "other.spthy"):
        saved(tmp_path / name, ORACLE)
    saved(tmp_path / "paper.pdf", bytes(2**21))
    before = job()
    assert sorted(before.files) == ["lib/order.sh", "m.spthy", "notes.txt", "rank"]
    saved(tmp_path / "lib/order.sh", "echo 1")
    assert (job().flags != before.flags, job().model_hash) == (True, before.model_hash)


@pytest.mark.tamarin
def test_what_lies_beside_an_oracle_stays_out_of_the_logs(tmp_path):
    saved(tmp_path / "model/rank", "#!/bin/sh\nexit 1\n")
    saved(tmp_path / "model/private.txt", "mine")
    file = load(tmp_path / "model/m.spthy", theory(f'heuristic: o "rank"\n{RULES}'))
    assert verdicts(file, log_folder=tmp_path / "logs") == {"made": "error"}
    assert [each.name for each in (tmp_path / "logs").rglob("[!.]*.*") if each.is_file()] == ["output.log"]


@pytest.mark.parametrize(
    ("name", "text", "said", "guessed"),
    [
        pytest.param(
            "m.pv",
            "free s: bitstring [private]\nquery attacker(s).\nprocess 0",
            "m.pv:2:1: error: ProVerif says: Syntax error",
            "has no query",
            marks=pytest.mark.proverif,
        ),
        pytest.param(
            "m.spthy",
            theory(f"#ifdef (A | B)\n{RULES}#endif"),
            'm.spthy:2:8: error: Tamarin says: unexpected "."',
            "has no lemma",
            marks=pytest.mark.tamarin,
        ),
    ],
)
def test_the_provers_syntax_error_takes_the_place_of_our_guess(
    tmp_path, monkeypatch, name, text, said, guessed
):
    with pytest.raises(InputError, match=said):
        load(tmp_path / name, text)
    monkeypatch.setenv("PATH", "")
    with pytest.raises(InputError, match=guessed):
        load(tmp_path / name, text)


@pytest.mark.tamarin
def test_a_restriction_on_one_side_makes_a_diff_theory(tmp_path):
    body = (
        "rule Show: [] --[ Shown() ]-> [ Out('a') ]\nrestriction none [right]: \"All #i. Shown() @ i ==> F\""
    )
    assert verdicts(load(tmp_path / "m.spthy", theory(body))) == {"Observational_equivalence": "attack"}


def test_a_large_folder_that_an_oracle_happens_to_name_stays_behind(tmp_path, monkeypatch):
    monkeypatch.setattr("n32verify.engines.tamarin.native_oracles._MOST_FILES", 3)
    for name in ("rank", "lib/a", "lib/b", "lib/c", "notes.txt"):
        saved(tmp_path / name, ORACLE)
    file = load(tmp_path / "m.spthy", theory(f'heuristic: o "rank"\n{RULES}'))
    assert sorted(file.files) == ["m.spthy", "notes.txt", "rank"]
