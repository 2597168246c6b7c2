"""The gate carries a cell of indistinguishability like any other."""

import json

import pytest

from support.scratch_suite import ScratchSuite, command

TAG = """\
protocol "Tag"
use crypto
verify unlinkable under watching

setup:
  new id, other_id : long-term
  start many tag(id)
  start many tag(either(id, other_id))

role tag (id):
  new salt
  send beacon: hash(id)
"""
WATCHING = "format = 1\n\n[scenario.watching]\npassive = false\n"
SALTED = ("hash(id)", "hash((id, salt))")


class Tags(ScratchSuite):
    def __init__(self, root):
        self.root = root
        self.write("models/tag.handshake", TAG)
        self.write("lemmas/tag.toml", WATCHING)

    def change(self, old, new):
        self.edit(old, new, "models/tag.handshake")

    def call(self, verb, *more, engine="embedded"):
        out = ("--out", self.root / "out") * (verb == "verify")
        return command(verb, "tag", "--suite", self.root, "--engine", engine, *out, *more)


@pytest.fixture
def tags(tmp_path):
    return Tags(tmp_path)


@pytest.fixture
def proved(tags):
    tags.change(*SALTED)
    assert tags.call("accept", engine="proverif").status == 0
    return tags


def test_an_attack_is_recorded_and_replayed(tags):
    assert (tags.call("accept").status, tags.call("verify").status) == (0, 0)
    assert "attacker compares (tag#2.m1, tag#1.m1)" in tags.read("expected/tag.toml")
    assert "distinguisher" in json.dumps(json.loads(tags.read("out/results.json")))


def test_a_repair_fails_the_gate_and_the_search_alone_cannot_accept_it(tags):
    tags.call("accept")
    recorded = tags.read("expected/tag.toml")
    tags.change(*SALTED)
    assert tags.call("verify").status and tags.call("accept").status
    assert tags.read("expected/tag.toml") == recorded


def test_sides_whose_honest_run_fails_are_not_accepted(tags):
    tags.change("role tag (id):", 'role reader:\n  receive beacon: "never", _\n\nrole tag (id):')
    assert tags.call("accept").status and not (tags.root / "expected").exists()


@pytest.mark.proverif
def test_a_proof_stands_without_the_prover_until_the_description_changes(proved):
    assert proved.call("verify").status == 0
    proved.change("hash((id, salt))", "hash((salt, id))")
    assert proved.call("verify").status


@pytest.mark.proverif
def test_a_new_attack_is_a_loss(proved):
    proved.change(*reversed(SALTED))
    assert proved.call("verify").status == 1
    assert "--allow-loss" in proved.call("accept").words


@pytest.mark.proverif
@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("models/tag.handshake", "either(id, other_id)", "either(id, id)"),
        ("lemmas/tag.toml", "false", "true"),
    ],
)
def test_asking_for_less_is_a_loss(proved, name, old, new):
    proved.edit(old, new, name)
    refused = proved.call("accept", engine="proverif")
    assert refused.status and "--allow-loss" in refused.words


@pytest.mark.parametrize("verb", ["threats", "mutate"])
def test_the_other_analyses_refuse_two_sides(tags, verb):
    run = command(verb, "tag", "--suite", tags.root, "--out", tags.root / "out")
    assert run.status == 2 and "says `either`" in run.err
