import pytest

from n32verify.errors import InputError
from n32verify.protocol import steps
from n32verify.protocol.terms import Text
from n32verify.runner.honest_runs import honest_run_fault, honest_runs

HEAD = 'protocol "Pair"\nuse crypto\n'
ASKED = "verify unlinkable under no-leak\n"
QUANTUM = "verify unlinkable under quantum\n"


def load(suite, text):
    return suite.parse((HEAD + text + "\n").replace("; ", "\n  "), "pair")


def test_other_properties_are_asked_of_each_side_by_itself(suite):
    text = 'verify unlinkable, Q4 under no-leak\nrole r:; new n; secret AppData1: n; send either("a", "b")'
    problems = load(suite, text).problems
    assert [(each.scenario.id, [p.id for p in each.properties]) for each in problems] == [
        ("no-leak", ["unlinkable"]),
        ("no-leak.left", ["Q4"]),
        ("no-leak.right", ["Q4"]),
    ]
    sent = [step.terms for each in problems[1:] for _, step in each.protocol.steps(steps.Send)]
    assert sent == [(Text("a"),), (Text("b"),)]


def test_a_function_of_that_name_stays_a_function(suite):
    text = "function either(a, b)\nverify Q4 under no-leak\n"
    text += "role r:; new n; secret AppData1: n; send either(n, n)"
    assert not load(suite, text).protocol.sides


@pytest.mark.parametrize("values", ['"a", "b"', '"b", "a"'])
def test_the_honest_run_of_each_side_must_complete(suite, values):
    text = f'{ASKED}role r:; send either({values})\nrole q:; receive "a"; send "ok"'
    assert honest_run_fault(honest_runs(load(suite, text).protocol))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (ASKED + 'role r:; send "a"', "has only one"),
        (ASKED + 'role r:; begin seen(either("a", "b")); send "a"', "differ only in claims"),
        (ASKED + 'role r:; send either("a")', "either"),
        (ASKED + 'role r:; send either("a", either("b", "c"))', "cannot stand in another"),
        (ASKED + 'define one(a) = either(a, "b")\nrole r:; send one("a")', "only in a role"),
        (ASKED + 'run r\nrole r:; send "a"\nrole q:; receive x; send either(x, "b")', "in no honest run"),
        ("verify Q4 under eavesdropper\nrole r:; new n; secret AppData1: n", "is passive"),
        (
            'verify unlinkable under compromise\nrole r:; new k : long-term; send hash(either(k, "a"))',
            "at any time",
        ),
        (
            ASKED + 'role r:; receive v; if (x, either(x, "a")) = v:;   send "yes"; else:;   send "no"',
            "`either` of what it binds",
        ),
        (QUANTUM + "role r:; new a, b; send either(pk(a), pk(b))", "only one side uses `a`"),
        (QUANTUM + "role r:; new a, b; send g^a; send either(g^a, g^b)", "only one side uses `b`"),
    ],
)
def test_a_question_that_means_nothing_is_refused(suite, text, cause):
    with pytest.raises(InputError, match=cause):
        load(suite, text)


@pytest.mark.parametrize(
    "text",
    [
        QUANTUM + "role r:; new a, b; send pk(either(a, b))",
        QUANTUM + "role r:; new a, b; send pk(a), pk(b); send either(pk(a), pk(b))",
        QUANTUM + "role r:; new a; send either(hash(pk(a)), pk(a))",
        QUANTUM + "role r:; new a, b : signing-key; send either(pk(a), pk(b))",
        "verify Q4 under quantum\nrole r:; new a, b; secret AppData1: a; send either(pk(a), pk(b))",
    ],
)
def test_a_leak_by_use_is_posed_if_each_side_would_lose_the_same_keys(suite, text):
    assert all(list(each.leaks()) for each in load(suite, text).problems)
