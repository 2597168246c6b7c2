"""A mutant of a description with branches or deadlines is what the same edit of the text would give."""

import pytest

from n32verify.analyses.mutation.campaign import Campaign, run_campaigns
from n32verify.analyses.mutation.mutants import Mutator
from n32verify.gate.schema import MutantStatus
from n32verify.protocol.steps import Unmatched
from support.analysis_models import InProcess
from support.form_cases import KEYED, PAIR, SEALED, STORE, Forms

EITHER = "if x == true:; > send yes: true; else:; > send no: true"
HASHED = "hash((id, n))"
CUT = 'hash((id, ""))'
FRESH = f"{KEYED}; new n; new deadline d"
OPENS = f'{SEALED}; if m = open(k, "0", c):; > secret s: k; else:; > send no: true'


@pytest.fixture(scope="module")
def forms(tmp_path_factory):
    return Forms(tmp_path_factory.mktemp("forms"))


def scripts(protocol):
    return {
        role.name: [
            (type(step), getattr(step, "store", ""), step.terms, isinstance(step, Unmatched) and step.form)
            for step in role.steps
        ]
        for role in protocol.roles
    }


@pytest.mark.parametrize(
    ("body", "name", "edits"),
    [
        (f"{FRESH}; if unique t[{HASHED}]:; > send id", "drop-input/hash/data.2", {HASHED: CUT}),
        (f"{FRESH}; unique t[{HASHED}] until d", "drop-input/hash/data.2", {HASHED: CUT}),
        (
            f"{FRESH}; put t[{HASHED}]; if take t[{HASHED}]:; > send id",
            "drop-input/hash/data.2",
            {HASHED: CUT},
        ),
        (
            f"{FRESH}; put t[n] until {HASHED}; if read t[n]:; > send id",
            "drop-input/hash/data.2",
            {HASHED: CUT},
        ),
        (f"{FRESH}; put t[{HASHED}] until d; absent t[{HASHED}]", "drop-input/hash/data.2", {HASHED: CUT}),
        (f'{FRESH}; if unique t[seal(k, "0", n)]:; > send id', "in-clear/b/unsent", {'seal(k, "0", n)': "n"}),
        (
            f"{FRESH}; start many c({HASHED}) | role c (x):; if x != true:; > send x",
            "drop-input/hash/data.2",
            {HASHED: CUT},
        ),
        (
            f"{PAIR} | role a (k):; send m: hash(k) | role b (k):; secret s: k; receive m: x;"
            f" check x: x == hash(k); {EITHER}",
            "drop-input/hash/data@b",
            {"x == hash(k)": 'x == hash("")'},
        ),
        (
            f'{SEALED}; x = open(k, "0", c); secret s: k; {EITHER}',
            "in-clear/a/c",
            {'seal(k, "0", m)': "m", 'open(k, "0", c)': "c"},
        ),
        (
            "define derived(k) = hmac(k, true) | " + OPENS.replace('(k, "0"', '(derived(k), "0"'),
            "drop-input/derived/k",
            {'(derived(k), "0"': '(derived(""), "0"'},
        ),
        (
            f"{FRESH}; both = (id, n); c = seal(k, both, n); if m = open(k, both, c):; > send id",
            "drop-input/transcript-1/2",
            {"(id, n)": '(id, "")'},
        ),
        (
            f"{FRESH}; unique t[id] | role c:; new n; if unique t[n]:; > send n",
            "drop-check/b/unique-t",
            {"; unique t[id]": ""},
        ),
    ],
)
def test_a_mutant_has_the_steps_of_the_edited_description(forms, body, name, edits):
    mutant = scripts(Mutator(forms.model(body).protocol).mutant(name).protocol)
    for old, new in edits.items():
        assert old in body
        body = body.replace(old, new)
    assert mutant == scripts(forms.model(body).protocol)


@pytest.mark.parametrize(
    ("body", "start", "names"),
    [
        (f'{SEALED}; x = open(k, "0", c); secret s: k; {EITHER}', "in-clear", ["in-clear/a/c"]),
        (
            f'{SEALED}; secret s: k; m = open(k, "0", c); if c != k:; > send m',
            "drop-check",
            ["drop-check/b/if-1"],
        ),
        (f"{FRESH}; put t[n] until d; absent t[id]", "drop-check", ["drop-check/b/absent-t"]),
        (
            f"{FRESH}; send hash(n); send hash(id); if n != id:; > send id",
            "drop-input",
            ["drop-input/hash/data", "drop-input/hash/data~2"],
        ),
        (
            f"{FRESH}; if n != id:; > send id; (id, x) = (id, n); send x",
            "drop-check",
            ["drop-check/b/if-1", "drop-check/b/parameters.part-1"],
        ),
    ],
)
def test_paths_add_no_mutants_of_their_own(forms, body, start, names):
    assert [name for name in Mutator(forms.model(body).protocol).mutations if name.startswith(start)] == names


@pytest.mark.parametrize(
    ("body", "name", "status"),
    [
        pytest.param(
            f"{FRESH}; put t[{HASHED}]; if take t[{HASHED}]:; > send id; else:; > send k",
            "drop-input/hash/data.1",
            MutantStatus.SURVIVED,
            id="an entry under a shorter key is still there",
        ),
        pytest.param(
            f"{FRESH}; if unique t[{HASHED}]:; > send id; else:; > send k",
            "drop-input/hash/data.2",
            MutantStatus.CAUGHT,
            id="a shorter key is seen again",
        ),
        pytest.param(
            f"{FRESH}; put t[n]; take t[n]; put t[(n, n)]; if take t[(n, n)]:; > send id; else:; > send k",
            "take-as-read/t",
            MutantStatus.SURVIVED,
            id="an entry that is only read stays",
        ),
        pytest.param(
            f"{STORE.format('')} | role b (id, k):; if take t[id]:; > send id; else:; > secret s: k",
            "take-as-read/t",
            MutantStatus.STUCK,
            id="a claim that nothing reaches any more is counted apart",
        ),
        pytest.param(
            f'{FRESH}; c = seal(k, "0", n); if m = open(k, "0", c):; > send id; else:; > send k',
            "in-clear/b/unsent",
            MutantStatus.SURVIVED,
            id="what is not encrypted does not fail to open",
        ),
        pytest.param(
            "role a:; send m: true | role b:; new n; receive m: x;"
            " if x == true:; > secret s: n; else:; > send n",
            "reuse/b/n",
            MutantStatus.CAUGHT,
            id="two paths share a reused value",
        ),
    ],
)
def test_the_status_of_a_mutant(forms, body, name, status):
    campaign = Campaign(forms.model(body))
    campaign.trials = {name: campaign.trials[name]}
    assert not run_campaigns([campaign], (), InProcess())
    assert campaign.trials[name].status is status
