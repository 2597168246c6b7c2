"""The checker rejects real traces once they are tampered with."""

from dataclasses import replace
from functools import cache

import pytest
from hypothesis import given
from hypothesis import strategies as st

from n32verify.checker.machine import ReplayError
from n32verify.checker.replay import replay
from n32verify.checker.trace import Action
from n32verify.engines.embedded import search
from n32verify.language.suite import Suite
from n32verify.protocol.problem import AttackKind
from n32verify.protocol.terms import App, Name, Var, substitute, variables
from n32verify.resources import SHIPPED
from n32verify.traces.construction import trace_from
from n32verify.traces.text import read_trace, write_trace

SUITE = Suite(SHIPPED)
PROBLEMS = [
    ("full", "early-leak"),
    ("psk-only", "late-leak"),
    ("0rtt", "late-leak"),
    ("0rtt-fs", "store-leak"),
    ("0rtt-fs", "early-leak"),
    ("0rtt-fs/racy-cache", "late-leak"),
    ("0rtt-fs/replicas", "late-leak"),
]


@cache
def real_attacks():
    attacks = []
    for model, scenario in PROBLEMS:
        problem = SUITE.load(model).problem(scenario)
        findings = search(problem, 3, 60)
        found = [(prop, findings[prop.id].witness) for prop in problem.properties]
        attacks += [(problem, prop, trace_from(problem, prop, witness)) for prop, witness in found if witness]
    return attacks


def attacks_with(action, least=1):
    def chosen():
        return [a for a in real_attacks() if sum(move.action is action for move in a[2].moves) >= least]

    return st.deferred(lambda: st.sampled_from(chosen()))


def positions(trace, action):
    return [index for index, move in enumerate(trace.moves) if move.action is action]


def with_move(trace, index, *moves):
    return replace(trace, moves=(*trace.moves[:index], *moves, *trace.moves[index + 1 :]))


def test_real_traces_replay_and_survive_being_written_down():
    assert {trace.kind for _, _, trace in real_attacks()} == set(AttackKind) - {AttackKind.DISTINGUISHER}
    for problem, prop, trace in real_attacks():
        assert not replay(problem, prop, trace).needs_group_algebra
        assert read_trace(trace.kind, write_trace(trace)) == trace


def test_no_move_can_be_dropped():
    for problem, prop, trace in real_attacks():
        for index in range(len(trace.moves)):
            with pytest.raises(ReplayError):
                replay(problem, prop, with_move(trace, index))


@given(attacks_with(Action.STEALS), st.data())
def test_a_swapped_key_is_rejected(attack, data):
    problem, prop, trace = attack
    key = trace.moves[data.draw(st.sampled_from(positions(trace, Action.STEALS)))].subject
    other = Var(data.draw(st.sampled_from(["a1", "a9", "m1"])))
    moves = [replace(m, recipe=m.recipe and substitute(m.recipe, {key: other})) for m in trace.moves]
    with pytest.raises(ReplayError):
        replay(problem, prop, replace(trace, moves=tuple(moves)))


@given(attacks_with(Action.RECEIVES), st.data())
def test_a_message_that_the_attacker_cannot_build_is_rejected(attack, data):
    """The message stays the very one that the role accepts; only the way to it is closed."""
    problem, prop, trace = attack
    index = data.draw(st.sampled_from(positions(trace, Action.RECEIVES)))
    move, execution = trace.moves[index], replay(problem, prop, trace).execution
    unsent = f"m{len(positions(replace(trace, moves=trace.moves[:index]), Action.SENDS)) + 1}"
    unleaked = Name(move.actor, "x")
    out_of_reach = data.draw(st.sampled_from([Var(unsent), Var(f"{move.actor}.n1"), Var("e9"), unleaked]))
    recipe = App(".1", (App("()", (move.recipe, out_of_reach)),))
    assert execution.events[index].value is not None
    with pytest.raises(ReplayError, match=f"move {index + 1} .* does not have"):
        replay(problem, prop, with_move(trace, index, replace(move, recipe=recipe)))


@given(attacks_with(Action.TAKES, least=2))
def test_a_ticket_cannot_be_taken_twice(attack):
    problem, prop, trace = attack
    first, second = positions(trace, Action.TAKES)
    again = replace(trace.moves[second], subject=trace.moves[first].subject)
    with pytest.raises(ReplayError, match="is not in the store"):
        replay(problem, prop, with_move(trace, second, again))


@given(attacks_with(Action.STEALS).filter(lambda a: a[0].scenario.id != "early-leak"), st.data())
def test_a_late_leak_cannot_be_moved_forward(attack, data):
    problem, prop, trace = attack
    index = positions(trace, Action.STEALS)[0]
    earlier = data.draw(st.integers(0, index - 1))
    moved = with_move(with_move(trace, index), earlier, trace.moves[index], trace.moves[earlier])
    with pytest.raises(ReplayError, match=r"late leak|not there to leak"):
        replay(problem, prop, moved)


@given(attacks_with(Action.STEALS))
def test_a_leak_needs_its_scenario(attack):
    problem, prop, trace = attack
    with pytest.raises(ReplayError, match="does not leak"):
        replay(replace(problem, scenario=SUITE.lemmas.scenarios["no-leak"]), prop, trace)


def test_a_replay_is_not_accepted_as_a_forgery():
    replays = [attack for attack in real_attacks() if attack[2].kind is AttackKind.REPLAY]
    for problem, prop, trace in replays:
        with pytest.raises(ReplayError):
            replay(problem, prop, replace(trace, kind=AttackKind.FORGERY))
    assert replays


def test_every_theft_is_used():
    for _, _, trace in real_attacks():
        used = variables(*(move.recipe for move in trace.moves if move.recipe))
        assert all(trace.moves[index].subject in used for index in positions(trace, Action.STEALS))
