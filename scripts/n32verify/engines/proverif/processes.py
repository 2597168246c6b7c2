"""Writes each role as a process, and lists the actions by which a trace shows each step."""

from collections import Counter
from enum import Enum, auto
from graphlib import TopologicalSorter
from typing import assert_never

from n32verify.engines.proverif.diffie_hellman import name_arguments
from n32verify.engines.proverif.queries import Events
from n32verify.engines.proverif.syntax import (
    INDENT,
    Names,
    PatternWriter,
    call,
    code,
    comment,
    commented,
    term_text,
    typed,
)
from n32verify.protocol import steps
from n32verify.protocol.frozen import frozen
from n32verify.protocol.model import Role
from n32verify.protocol.problem import Problem, Timing
from n32verify.protocol.sides import Side
from n32verify.protocol.terms import EITHER, GENERATOR, App, Term, is_power, subterms

# Counting events needs only their sessions, not the inputs that ProVerif would otherwise record with each.
_BY_SESSION = "[]"


class Effect(Enum):
    """What an action in ProVerif's trace says of its step."""

    NOTHING = auto()
    """It belongs to the encoding: a stamp, a guard or a leak."""
    RUNS = auto()
    FINDS = auto()
    """The `get` of a take: the step runs only with the event that follows."""


@frozen
class ListedAction:
    keyword: str
    """new, in, out, event, insert or get; `start` stands for all the actions of the started role."""
    step: int
    effect: Effect = Effect.RUNS


@frozen
class Process:
    text: str
    actions: tuple[ListedAction, ...]
    """In the order of the text."""


def processes(problem: Problem, names: Names, events: Events) -> dict[str, Process]:
    """By role; each stands after those that it starts, as ProVerif needs."""
    protocol = problem.protocol
    order: TopologicalSorter[str] = TopologicalSorter()
    for role in protocol.roles:
        order.add(role.name, *(step.role for step in role.steps if isinstance(step, steps.Start)))
    return {
        name: _Writer(problem, names, events, protocol.role(name)).write() for name in order.static_order()
    }


class _Writer:
    def __init__(self, problem: Problem, names: Names, events: Events, role: Role) -> None:
        self._problem, self._names, self._events, self._role = problem, names.within(role), events, role
        self._lines: list[tuple[str, str]] = []
        self._actions: list[ListedAction] = []
        self._index = 0
        self._name_arguments = name_arguments(problem.protocol, role, is_equivalence=problem.is_equivalence)
        self._checked_bases: dict[Side, set[Term]] = {side: {GENERATOR} for side in Side}
        self._made: Counter[str] = Counter()

    def write(self) -> Process:
        role = self._role
        for self._index, step in enumerate(role.steps):
            if isinstance(step, steps.Receive) and self._lines:
                self._lines.append(("", ""))
            if isinstance(step, steps.Begin | steps.Claim) and self._problem.is_equivalence:
                self._lines += self._share_checks(step)
                continue
            self._show_deadline(step)
            first = len(self._lines)
            self._step(step)
            self._lines[first] = (self._lines[first][0], _remark(step))
            if self._problem.is_equivalence:
                # What has an effect waits for the check, and what binds the share comes before it.
                at = len(self._lines) if step.patterns else first
                self._lines[at:at] = self._share_checks(step)
        last, remark = self._lines.pop() if self._lines else ("", "")
        self._lines.append((last[:-1].rstrip() + "." if last.endswith((";", "|")) else f"{last} 0.", remark))
        head = call(self._names.role(role.name), typed(map(self._names.variable, role.parameters)))
        heading = f"{'Setup' if role.is_setup else 'Role'} {role.name}"
        body = (commented(text, remark, INDENT) if text else "" for text, remark in self._lines)
        title = comment(f"{heading}, played by {role.title}." if role.title else f"{heading}.")
        return Process("\n".join([title, code(f"let {head} ="), *body]), tuple(self._actions))

    def _show_deadline(self, step: steps.Step) -> None:
        """The attacker lets a deadline pass when it likes, and so finds out which one a role is minding."""
        clock = self._problem.protocol.clock
        if (
            self._problem.is_equivalence
            and isinstance(step, steps.Put | steps.Absent)
            and step.store == clock
        ):
            output = f"out({self._names.channel}, {term_text(self._names, step.key)});"
            self._emit(output, ("out", Effect.NOTHING), remark="both sides must mind the same deadline")

    def _share_checks(self, step: steps.Step) -> list[tuple[str, str]]:
        """That a role stops at the neutral element matters only where the attacker can see it stop."""
        terms, new = [*map(self._problem.protocol.signature.expand, step.terms)], {}
        for side, checked in self._checked_bases.items():
            powers = filter(is_power, subterms(*map(side.of, terms)))
            new[side] = dict.fromkeys(each.args[0] for each in powers if each.args[0] not in checked)
            checked.update(new[side])
        # A side that takes no power of a value does not check it.
        bases = (
            [base if base in new[side] else GENERATOR for side in Side]
            for base in new[Side.LEFT] | new[Side.RIGHT]
        )
        texts = self._terms(*(left if left is right else App(EITHER, (left, right)) for left, right in bases))
        return [(f"if {base} <> {self._names.ours('neutral')} then", "") for base in texts]

    def _emit(self, text: str, *actions: tuple[str, Effect], remark: str = "") -> None:
        self._lines.append((text, remark))
        self._actions += (ListedAction(keyword, self._index, effect) for keyword, effect in actions)

    def _terms(self, *terms: Term) -> list[str]:
        return [term_text(self._names, term) for term in terms]

    def _condition(self, comparisons: dict[str, Term]) -> str:
        return " && ".join(f"{part} = {term_text(self._names, term)}" for part, term in comparisons.items())

    def _restriction(self, identifier: str) -> str:
        inputs = self._name_arguments[self._index]
        arguments = "" if inputs is None else f"[{', '.join(map(self._names.variable, inputs))}]"
        return f"new {identifier}{arguments}: bitstring;"

    def _fresh(self, stem: str) -> str:
        self._made[stem] += 1
        return self._names.ours(stem if self._made[stem] == 1 else f"{stem}_{self._made[stem]}")

    def _step(self, step: steps.Step) -> None:
        names, events, patterns = self._names, self._events, PatternWriter(self._names, self._fresh)
        match step:
            case steps.New():
                self._new(step)
            case steps.Let():
                self._emit(f"let {patterns.text(step.pattern)} = {term_text(names, step.term)} in")
            case steps.Check():
                left, right = self._terms(step.left, step.right)
                self._emit(f"if {left} {'=' if step.equal else '<>'} {right} then")
            case steps.Unmatched():
                self._emit(f"if {call(names.test(step.form), self._terms(*step.values))} = false then")
            case steps.Send():
                self._emit(f"out({names.channel}, {term_text(names, step.term)});", ("out", Effect.RUNS))
            case steps.Receive():
                pattern = patterns.text(step.pattern, needs_type=True)
                self._emit(f"in({names.channel}, {pattern});", ("in", Effect.RUNS))
            case steps.Begin():
                self._event(call(events.begin(step.label), self._terms(*step.args)) + _BY_SESSION)
            case steps.End():
                arguments = [*self._terms(*step.args), *events.tags(step, names)]
                self._event(call(events.end(step.label), arguments) + _BY_SESSION, step.peers)
            case steps.Secret():
                arguments = [*self._terms(step.term), *events.tags(step, names)]
                self._event(call(events.secret(step.label), arguments), step.peers)
            case steps.Put():
                self._put(step)
            case steps.Read() | steps.Take():
                self._lookup(step, patterns)
            case steps.Unique():
                self._unique(step)
            case steps.Absent():
                entry = f"{names.store(step.store)}(={term_text(names, step.key)}, {self._fresh('found')})"
                self._emit(f"get {entry} in 0 else", ("get", Effect.RUNS))
            case steps.Start():
                started = call(names.role(step.role), self._terms(*step.args))
                self._emit(f"({'!' if step.many else ''}{started}) |", ("start", Effect.RUNS))
            case _:
                assert_never(step)
        if patterns.comparisons and not isinstance(step, steps.Lookup):
            self._emit(f"if {self._condition(patterns.comparisons)} then")
        for variable, whole in patterns.aliases.items():
            self._emit(f"let {names.variable(variable)} = {term_text(names, whole)} in")

    def _new(self, step: steps.New) -> None:
        name = self._names.variable(step.variable)
        self._emit(self._restriction(name), ("new", Effect.RUNS))
        if step.honest and self._events.has_guards:
            self._emit(f"insert {self._events.honest}({name});", ("insert", Effect.NOTHING))
        if step.public:
            self._emit(f"out({self._names.channel}, {name});", ("out", Effect.NOTHING), remark="public")
        else:
            self._leak(step, name)

    def _event(self, event: str, peers: tuple[Term, ...] = ()) -> None:
        if not peers:
            self._emit(f"event {event};", ("event", Effect.RUNS))
            return
        # Beside the role, which goes on whether or not the claim counts.
        guards = "".join(f"get {self._events.honest}(={peer}) in " for peer in self._terms(*peers))
        lookups = [("get", Effect.NOTHING)] * len(peers)
        self._emit(f"({guards}event {event}) |", *lookups, ("event", Effect.RUNS))

    def _put(self, step: steps.Put) -> None:
        key, value = self._terms(step.key, step.value)
        columns, serial = [key, value], ""
        if step.store in self._events.taken_stores:
            columns.insert(0, serial := self._fresh("entry"))
            self._emit(self._restriction(serial), ("new", Effect.NOTHING))
        self._emit(f"insert {call(self._names.store(step.store), columns)};", ("insert", Effect.RUNS))
        self._leak(step, f"({key}, {value})", serial)

    def _lookup(self, step: steps.Lookup, patterns: PatternWriter) -> None:
        columns = [patterns.text(step.key), patterns.text(step.value)]
        # ProVerif cannot expand a letfun inside `suchthat`.
        expand = self._problem.protocol.signature.expand
        comparisons = {part: expand(term) for part, term in patterns.comparisons.items()}
        condition = f" suchthat {self._condition(comparisons)}" if comparisons else ""
        table = self._names.store(step.store)
        if isinstance(step, steps.Take):
            serial = self._fresh("entry")
            self._emit(f"get {call(table, [serial, *columns])}{condition} in", ("get", Effect.FINDS))
            self._stamp(self._events.take(step.store), serial)
        else:
            self._emit(f"get {call(table, columns)}{condition} in", ("get", Effect.RUNS))

    def _unique(self, step: steps.Unique) -> None:
        key, table = term_text(self._names, step.key), self._names.store(step.store)
        if self._problem.is_equivalence:
            # The restriction alone would drop the runs in which a key is new on one side only.
            self._emit(f"get {table}(={key}) in 0 else", ("get", Effect.NOTHING))
            self._emit(f"insert {table}({key});", ("insert", Effect.NOTHING))
        self._stamp(self._events.unique(step.store), key)

    def _stamp(self, event: str, subject: str) -> None:
        stamp = self._fresh("this_step")
        self._emit(self._restriction(stamp), ("new", Effect.NOTHING))
        self._emit(f"event {event}({subject}, {stamp});", ("event", Effect.RUNS))

    def _leak(self, step: steps.New | steps.Put, value: str, serial: str = "") -> None:
        output, sends = f"out({self._names.channel}, {value})", ("out", Effect.NOTHING)
        timing = self._problem.leak_of(self._role, step)
        if timing is Timing.BEFORE:
            self._emit(f"{output};", sends, remark="leaks at once")
        elif timing is Timing.AFTER and serial and isinstance(step, steps.Put):
            text = f"(phase 1; event {self._events.leak(step.store)}({serial}); {output}) |"
            self._emit(text, ("event", Effect.NOTHING), sends, remark="leaks after the runs, unless taken")
        elif timing is Timing.AFTER:
            self._emit(f"(phase 1; {output}) |", sends, remark="leaks after the runs")


def _remark(step: steps.Step) -> str:
    if step.is_implied or step.told:
        return "; ".join(filter(None, (step.text, step.source)))
    # The code of these steps says all that their names would.
    speaks_for_itself = isinstance(step, steps.New | steps.Let | steps.Begin | steps.Claim)
    if isinstance(step, steps.Claim) and step.peers:
        return "; ".join(filter(None, ("counts if the peer is honest", step.source)))
    return "; ".join(filter(None, ("" if speaks_for_itself else step.name, step.source)))
