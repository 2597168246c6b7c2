"""The tables of docs/options.md and docs/privacy.md say what `expected/` says."""

import re

import pytest

from n32verify.analyses.verify import recorded_outcome
from n32verify.gate.schema import Expected
from n32verify.resources import SHIPPED

pytestmark = pytest.mark.slow

PAGE = (SHIPPED / "docs/options.md").read_text(encoding="utf-8")
ROWS = [[cell.strip(" `") for cell in line.split("|")[1:-1]] for line in re.findall(r"(?m)^\| `.*", PAGE)]


def test_the_table_of_privacy_has_the_accepted_verdicts(suite):
    page = (SHIPPED / "docs/privacy.md").read_text(encoding="utf-8")
    rows = {
        row[1].strip(" `"): row for row in (each.split("|") for each in re.findall(r"(?m)^\| `\S+/.*", page))
    }
    assert set(rows) == {id for id in suite.model_ids if suite.load(id).protocol.sides}
    for cell, each in recorded_outcome(suite, list(rows)).expectations.items():
        said = rows[cell.model][3 if cell.scenario == "eavesdropper" else 4].strip()
        is_attack = "**attack**" in said if cell.scenario == "late-leak" else said.startswith("**attack**")
        assert is_attack == (each.expected is Expected.ATTACK) and (is_attack or said.startswith("proved")), (
            cell
        )


def test_the_listed_attacks_are_the_accepted_ones(suite):
    rows = [row for row in ROWS if row[0] in suite.model_ids]
    expectations = recorded_outcome(suite, [row[0] for row in rows]).expectations
    columns = {
        6: {"no-leak": 1, "late-leak": 2, "early-leak": 4, "quantum": 5},
        4: {"server-breach": 3},
        3: {"late-leak": 2},
        2: {"compromise": 1},
    }
    one_sided = (id for id in suite.groups[0].models if not suite.load(id).protocol.sides)
    assert {row[0] for row in rows} == {id for id in one_sided if "authentic-data" not in id}
    for row in rows:
        for scenario, column in columns[len(row)].items():
            cells = [cell for cell in expectations if cell[:2] == (row[0], scenario)]
            attacks = {cell.property for cell in cells if expectations[cell].expected is Expected.ATTACK}
            assert cells
            assert (attacks or {"none"}) == set(row[column].split()), (row[0], scenario)
