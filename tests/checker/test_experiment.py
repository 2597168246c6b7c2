"""A distinguisher counts only if its test comes out differently on the two sides."""

from contextlib import suppress
from dataclasses import replace
from functools import cache

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from n32verify.checker.experiment import Experiment
from n32verify.checker.machine import ReplayError
from n32verify.checker.replay import replay
from n32verify.checker.trace import Action, Move
from n32verify.protocol.sides import Side
from n32verify.protocol.terms import ATTACKER, TUPLE, App, Text, Var
from support.pairs import ALIKE, DISTINGUISHABLE, GUESS, M1, M2, WITH_RESTRICTIONS, compares, pair, schedule

PAIRS = DISTINGUISHABLE | WITH_RESTRICTIONS
SAME = "the test comes out the same on both sides"


def replayed(problem, *moves):
    return replay(problem, problem.properties[0], schedule(*moves))


def with_sides(problem, *sides):
    """Each side is replaced by the one that is named in its place."""
    changed = replace(problem)
    vars(changed)["sides"] = {own: problem.sides[side] for own, side in zip(Side, sides, strict=True)}
    return changed


def experiment_of(problem, moves):
    experiment = Experiment.of(problem)
    for move in moves:
        experiment = experiment.after(move)
    return experiment


@pytest.mark.parametrize("name", PAIRS)
def test_a_test_tells_its_pair_apart_and_no_side_from_itself(suite, name):
    body, moves, *scenario = PAIRS[name]
    problem = pair(suite, body, *scenario)
    holds_on = replayed(problem, *moves).distinction.holds_on
    *made, test = schedule(*moves).moves
    swapped = experiment_of(with_sides(problem, Side.RIGHT, Side.LEFT), made)
    assert swapped.witness(test)[0] is holds_on.other
    for side in Side:
        assert experiment_of(with_sides(problem, side, side), made).witness(test) is None


@cache
def recipes(*handles):
    atoms = st.sampled_from([*map(Var, handles), Var("a1"), Text("a"), Text("b"), Text("0"), Text("ok")])

    def calls(parts):
        arities = {"hash": 1, "pk": 1, "hmac": 2, "decrypt": 2, TUPLE: 2, "seal": 3, "open": 3}
        return st.one_of(st.builds(App, st.just(f), st.tuples(*[parts] * n)) for f, n in arities.items())

    return st.recursive(atoms, calls, max_leaves=4)


@settings(max_examples=40)
@given(st.sampled_from(sorted(ALIKE)), st.data())
def test_no_schedule_and_no_test_tells_sides_apart_that_the_provers_prove_alike(suite, name, data):
    experiment = Experiment.of(problem := pair(suite, *ALIKE[name]))
    roles = [role.written_name for role in problem.protocol.written_roles]
    for number in range(1, 9):
        actors = sorted({move.actor for move in experiment.moves})
        handles = sorted({each for ways in experiment.ways.values() for way in ways for each in way.frame})
        if actors and data.draw(st.booleans()):
            moves = [
                Move(data.draw(st.sampled_from(actors)), Action.RECEIVES, recipe=data.draw(recipes(*handles)))
            ]
        else:
            moves = [Move(f"{role}#{number}", Action.OPENS, by) for role in roles for by in ("", *actors[:1])]
        for move in moves:
            with suppress(ReplayError):
                experiment = experiment.after(move)
    first, second = data.draw(recipes(*handles)), data.draw(recipes(*handles))
    for one, other in [(first, second), (first, first), *((Var(each), second) for each in handles)]:
        assert not experiment.witness(Move(ATTACKER, Action.EVALUATES, recipe=one))
        assert not experiment.witness(Move(ATTACKER, Action.COMPARES, recipe=App(TUPLE, (one, other))))


@given(recipes(M1))
def test_a_test_that_holds_on_both_sides_is_rejected_although_the_sides_differ(suite, recipe):
    problem = pair(suite, 'role r:; send either("a", "b")')
    for test in (Move(ATTACKER, Action.EVALUATES, recipe=Var(M1)), None):
        test = test or Move(ATTACKER, Action.COMPARES, recipe=App(TUPLE, (recipe, recipe)))
        experiment = experiment_of(problem, schedule().moves)
        if all(way.passes(test) for ways in experiment.ways.values() for way in ways):
            with pytest.raises(ReplayError, match=SAME):
                replay(problem, problem.properties[0], replace(schedule(), moves=(*schedule().moves, test)))


@pytest.mark.parametrize(
    "body",
    [
        'role r:; if either("a", "b") == "a":;   send "x"; else:;   send "x"',
        'store s\nrole r:; put s["k"] = either("x", "y"); put s["k"] = either("y", "x"); '
        'read s["k"] as v; send v',
    ],
)
def test_the_branch_that_is_taken_and_the_entry_that_is_found_are_hidden(suite, body):
    with pytest.raises(ReplayError, match=SAME):
        replayed(pair(suite, body), compares(M1, '"x"'))


def test_a_leak_by_use_takes_the_key_of_the_branch_that_is_taken(suite):
    body = 'role r:; new a, b; if either("a", "b") == "a":;   send pk(a); else:;   send pk(b)'
    experiment = experiment_of(pair(suite, body, "quantum"), schedule().moves)
    [test] = schedule(compares("pk(r#1.l1)", M1)).moves[1:]
    assert [way.passes(test) for ways in experiment.ways.values() for way in ways] == [True, True]


TIMED = (
    'store s\nrole r:; new deadline d; put s["a"]; start q(d); start p(); '
    'if either("a", "b") == "a":;   {}; else:;   new n\n'
    'role q(d):; check c: before d; take s["a"]; send "ok"\nrole p():; take s["a"]; send "ok"'
)


@pytest.mark.parametrize("answering", ["q#1", "p#1"])
def test_a_deadline_passes_on_both_sides_or_on_neither(suite, answering):
    moves = ("q#1 opens r#1", "p#1 opens r#1", f"attacker evaluates {answering}.m1")
    with pytest.raises(ReplayError, match="a deadline passes on one side only"):
        replayed(pair(suite, TIMED.format("check late: after d")), *moves)
    assert replayed(pair(suite, TIMED.format('take s["a"]')), *moves[:2], "attacker evaluates q#1.m1")


@pytest.mark.parametrize(
    ("scenario", "moves", "cause"),
    [
        ("no-leak", ['r#1 receives "a"'], "ends with the attacker's test"),
        ("eavesdropper", ['r#1 receives "a"', f"attacker evaluates {M2}"], "only passes messages on"),
        ("no-leak", [f"r#1 receives {M2}", f"attacker evaluates {M2}"], "fails on the left side"),
        ("no-leak", ['r#2 receives "a"', f"attacker evaluates {M2}"], "an instance opens"),
        ("no-leak", ["r#1 opens", f"attacker evaluates {M2}"], "no new instance"),
        ("late-leak", ["r#1 receives r#1.l1", f"attacker evaluates {M2}"], "may follow a late leak"),
        ("no-leak", [f'attacker evaluates open(r#1.l1, "0", {M1})'], SAME),
    ],
)
def test_a_schedule_that_the_attacker_cannot_make_is_rejected(suite, scenario, moves, cause):
    with pytest.raises(ReplayError, match=cause):
        replayed(pair(suite, GUESS.replace("new k", "new k : long-term"), scenario), *moves)
