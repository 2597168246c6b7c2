"""An excuse, a tag or an open channel cannot be changed in silence."""

import pytest

from n32verify.analyses.variants import outside_variants
from n32verify.language.suite import Suite
from support.scratch_suite import ScratchSuite, headings

DOOR = """\
protocol "Door"
use crypto
verify shown under compromise, tapped
channel core: confidential, authentic

setup:
  new honest name, site
  new key : long-term for name
  start many holder(name, key)
  start many door(name, site, key)

role holder (name, key):
  new pin
  begin shown(key, pin)
  send badge on core: seal(key, "0", pin)

role door (name, site, key):
  receive badge on core: sealed
  code = open(key, "0", sealed)
  end shown(key, code) unless revealed name
"""
TAPPED = 'format = 1\n[scenario.tapped]\nread = ["core"]\n'


@pytest.fixture
def door(tmp_path):
    scratch = ScratchSuite(tmp_path)
    scratch.write("models/badge.handshake", DOOR)
    scratch.write("lemmas/tapped.toml", TAPPED)
    assert scratch.accept("embedded").status == 0
    return scratch


@pytest.mark.parametrize(
    ("old", "new", "path"),
    [
        ("unless revealed name", "unless revealed name, site", "models/badge.handshake"),
        ("unless revealed name", "unless revealed site", "models/badge.handshake"),
        ("unless revealed name", "unless ever revealed name", "models/badge.handshake"),
        ("for name", "for name, site", "models/badge.handshake"),
        ("new key : long-term for name", "new key\n  new spare : long-term", "models/badge.handshake"),
        ('read = ["core"]', "", "lemmas/tapped.toml"),
    ],
)
def test_a_weaker_question_is_a_loss(door, old, new, path):
    door.edit(old, new, path)
    assert "query reworded" in headings(door.verify("embedded"))
    assert door.accept("embedded").refused_losses


def test_a_renamed_tag_is_the_same_tag(door):
    door.write("models/badge.handshake", DOOR.replace("name", "owner"))
    assert "query reworded" not in headings(door.verify("embedded"))


def test_an_attack_of_a_variant_that_reads_a_channel_is_no_condition_elsewhere(door):
    door.write(
        "models/badge/open.handshake",
        'variant "Open" of badge\nverify pin-secret under tapped\nin holder:\n'
        "  replace send badge:\n    secret pin\n    send pin on core: pin\n"
        '    send badge on core: seal(key, "0", pin)\n',
    )
    assert door.accept("embedded").status == 0
    suite = Suite(door.root)
    ((attack,),) = (variant.attacks for variant in outside_variants(suite, ["badge"], ["badge"]).found)
    works = {name: attack.works_under(suite.lemmas.scenarios[name]) for name in ("open-core", "compromise")}
    assert works == {"open-core": True, "compromise": False}


def test_an_attack_of_a_variant_on_its_own_connection_needs_to_write(door):
    door.write("lemmas/spoofed.toml", 'format = 1\n[scenario.spoofed]\nwrite = ["core"]\n')
    door.write(
        "models/badge/asked.handshake",
        'variant "Asked" of badge\nverify pin-secret under spoofed\n'
        "channel core: confidential, authentic, bound\n"
        "in door:\n  replace receive badge onward:\n    receive badge on core: _\n"
        "    new pin\n    secret pin\n    send pin on core: pin\n",
    )
    assert door.accept("embedded").status == 0
    ((attack,),) = (each.attacks for each in outside_variants(Suite(door.root), ["badge"], ["badge"]).found)
    assert (attack.thefts, attack.grants) == ((), ("write core",))
