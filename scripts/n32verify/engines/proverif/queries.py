"""Writes each property as correspondence queries, with the events, tables and restrictions that they need."""

import re
from functools import cache
from itertools import combinations_with_replacement

from n32verify.engines.proverif.diffie_hellman import (
    may_commute,
    unique_key_restriction,
)
from n32verify.engines.proverif.syntax import INDENT, Names, call, code, comment, commented, term_text, typed
from n32verify.protocol import steps
from n32verify.protocol.flow import PART, Part
from n32verify.protocol.frozen import frozen
from n32verify.protocol.model import Protocol
from n32verify.protocol.problem import Problem, Property, PropertyKind, Timing
from n32verify.protocol.terms import TUPLE, App, Term, Var, variables
from n32verify.protocol.unfolding import unfold


class Events:
    """The events and tables through which queries and restrictions see a run."""

    def __init__(self, problem: Problem, names: Names) -> None:
        self._protocol = protocol = problem.protocol
        self._names = names
        self._is_equivalence = problem.is_equivalence
        self.taken_stores = {step.store for _, step in protocol.steps(steps.Take)}
        self._unique_stores = {step.store for _, step in protocol.steps(steps.Unique)}
        late = (step for _, step, timing in problem.leaks() if timing is Timing.AFTER)
        self._leaked_stores = {step.store for step in late if isinstance(step, steps.Put)} & self.taken_stores
        self.has_guards = not problem.is_equivalence and any(
            step.peers for _, step in protocol.steps(steps.Claim)
        )
        self.arities: dict[str, int] = {}
        """Of each label of a `begin` or `end`."""
        for _, step in protocol.all_steps():
            if isinstance(step, steps.Begin | steps.End):
                self.arities[step.label] = len(step.args)
        begun = [step.label for _, step in protocol.steps(steps.Begin)]
        self._begun = {*begun, *(prop.label for prop in problem.properties if "agreement" in prop.kind)}

    def excuses(self, kind: type[steps.Claim], label: str) -> list[bool]:
        """For each tag that a claim's event carries after its arguments, whether it excuses at any time."""
        alike = [
            self._protocol.excuses(step) for _, step in self._protocol.steps(kind) if step.label == label
        ]
        return [
            is_ever
            for is_ever in (False, True)
            for _ in range(max((sum(each.is_ever == is_ever for each in own) for own in alike), default=0))
        ]

    def tags(self, claim: steps.Claim, names: Names) -> list[str]:
        """A claim with fewer than others of its label is padded with a tag that no secret has."""
        left = {
            is_ever: iter([term_text(names, each.tag) for each in claim.excuses if each.is_ever == is_ever])
            for is_ever in (False, True)
        }
        return [next(left[is_ever], self._no_tag) for is_ever in self.excuses(type(claim), claim.label)]

    @property
    def _no_tag(self) -> str:
        return self._names.ours("no_tag")

    def begin(self, label: str) -> str:
        return self._names.ours(f"begin_{label}")

    def end(self, label: str) -> str:
        return self._names.ours(f"end_{label}")

    def secret(self, label: str) -> str:
        return self._names.ours(f"secret_{label}")

    def take(self, store: str) -> str:
        return self._names.ours(f"take_{store}")

    def leak(self, store: str) -> str:
        return self._names.ours(f"leak_{store}")

    def unique(self, store: str) -> str:
        return self._names.ours(f"unique_{store}")

    @property
    def honest(self) -> str:
        return self._names.ours("honest")

    def store_declarations(self) -> list[str]:
        lines = []
        if self.has_guards:
            lines.append(_declare("table", self.honest, 1, "the ids of honest parties"))
        for store in (store.name for store in self._protocol.stores):
            table = self._names.store(store)
            if store in self._unique_stores:
                lines += [_declare("table", table, 1, "key")] if self._is_equivalence else []
                lines.append(_declare("event", self.unique(store), 2, "key, stamp of the step"))
            elif store in self.taken_stores:
                lines.append(_declare("table", table, 3, "serial of the entry, key, value"))
                lines.append(_declare("event", self.take(store), 2, "serial, stamp of the step"))
            else:
                lines.append(_declare("table", table, 2, "key, value"))
            if store in self._leaked_stores:
                lines.append(_declare("event", self.leak(store), 1, "serial"))
        return lines

    def claim_declarations(self) -> list[str]:
        lines = []
        if self._protocol.reveal_label:
            lines.append(commented(f"free {self._no_tag}: bitstring [private].", "a tag that no secret has"))
        for label, arity in self.arities.items():
            if label in self._begun:
                lines.append(_declare("event", self.begin(label), arity))
            if label != self._protocol.reveal_label:
                lines.append(_declare("event", self.end(label), arity + len(self.excuses(steps.End, label))))
        secrets = dict.fromkeys(step.label for _, step in self._protocol.steps(steps.Secret))
        arities = {label: 1 + len(self.excuses(steps.Secret, label)) for label in secrets}
        return lines + [_declare("event", self.secret(label), arity) for label, arity in arities.items()]

    def restrictions(self) -> list[tuple[str, str]]:
        """What each means, and its text."""
        found = []
        for store in (store.name for store in self._protocol.stores):
            if store in self._unique_stores:
                meaning = f"No key passes `unique {store}` twice."
                found.append((meaning, self._unique_key(store)))
            if store in self.taken_stores:
                meaning = f"An entry of `{store}` is taken at most once."
                found.append((meaning, self._one_stamp(self.take(store), "serial")))
            if store in self._leaked_stores:
                meaning = f"An entry of `{store}` that was taken is gone when the store leaks."
                found.append((meaning, self._taken_or_leaked(store)))
        return found

    def _one_stamp(self, event: str, subject: str) -> str:
        what, first, second = map(self._names.variable, (subject, "stamp1", "stamp2"))
        both = f"event({event}({what}, {first})) && event({event}({what}, {second}))"
        return code(f"restriction {', '.join(typed((what, first, second)))}; {both} ==> {first} = {second}.")

    def _unique_key(self, store: str) -> str:
        event = self.unique(store)
        if not self._names.has_powers:
            return self._one_stamp(event, "key")
        return unique_key_restriction(self._names, event)

    def _taken_or_leaked(self, store: str) -> str:
        serial, stamp = map(self._names.variable, ("serial", "stamp"))
        both = f"event({self.take(store)}({serial}, {stamp})) && event({self.leak(store)}({serial}))"
        return code(f"restriction {', '.join(typed((serial, stamp)))}; {both} ==> false.")


def _declare(keyword: str, identifier: str, arity: int, remark: str = "") -> str:
    return commented(f"{keyword} {call(identifier, ['bitstring'] * arity)}.", remark)


@frozen
class GeneratedQuery:
    meaning: str
    text: str
    variables: tuple[str, ...]
    """With their types."""

    @property
    def key(self) -> tuple[str, ...]:
        return query_key(self.text)


@frozen
class PropertyQueries:
    prop: Property
    security: tuple[GeneratedQuery, ...]
    """All must be true. They stand in the order in which attacks are reported."""
    reachable: GeneratedQuery
    """Must be false: ProVerif reads it as "the claim is never made"."""


def query_key(text: str) -> tuple[str, ...]:
    """The events of a query and the place of its secret, which name it however ProVerif rewrites the rest."""
    events = (f"{kind} {name}" for kind, name in re.findall(r"\b(inj-event|event)\(([\w']+)", text))
    secrecy = re.search(r"event\((.*)\)(?:@[\w']+)? && attacker\w*\(([\w']+)\)", text)
    if not secrecy:
        return tuple(events)
    place = re.sub(r"[\w']+(?![\w'(])", lambda word: "*" if word[0] == secrecy[2] else "_", secrecy[1])
    return (*events, place.replace(" ", ""))


def query_lines(queries: list[PropertyQueries]) -> list[str]:
    """One declaration, since ProVerif saturates its clauses anew for each."""
    groups = [(_heading(each), each.security) for each in queries]
    reachable = tuple(each.reachable for each in queries)
    groups.append(('Reachability: ProVerif must answer that each "not event(...)" is false.', reachable))
    # Two properties of one label may share a query.
    asked: dict[str, GeneratedQuery] = {}
    for _, group in groups:
        asked |= {query.text: query for query in group if query.text not in asked}
    if not asked:
        return []
    lines = [_opening(list(asked.values()))]
    for heading, group in groups:
        lines += ["", comment(heading, INDENT)]
        for query in group:
            if asked.pop(query.text, None):
                lines.append(commented(query.text + (";" if asked else "."), query.meaning, INDENT))
            else:
                lines.append(comment(f"{query.meaning}: asked above.", INDENT))
    return lines


def statement(queries: PropertyQueries) -> str:
    """A property's queries as a declaration of their own."""
    ends = [";"] * (len(queries.security) - 1) + ["."]
    lines = (code(query.text + end, INDENT) for query, end in zip(queries.security, ends, strict=True))
    return "\n".join([_opening(list(queries.security)), *lines])


def _opening(asked: list[GeneratedQuery]) -> str:
    variables = dict.fromkeys(variable for query in asked for variable in query.variables)
    ordered = sorted(variables, key=lambda variable: variable.endswith(": time"))
    return code(f"query {', '.join(ordered)};") if ordered else "query"


def _heading(queries: PropertyQueries) -> str:
    prop = queries.prop
    return " ".join(filter(None, (f"{prop.id}: {prop.title or prop.kind}.", prop.statement)))


class _Excuses:
    """The tags of one event in a query's premise, and the reveals that its conclusion then allows."""

    def __init__(
        self, problem: Problem, prop: Property, names: Names, events: Events, suffix: str = ""
    ) -> None:
        kind = steps.Secret if prop.kind is PropertyKind.SECRECY else steps.End
        self._names = names
        self._tags = {
            names.ours(f"tag{number}{suffix}"): is_ever
            for number, is_ever in enumerate(events.excuses(kind, prop.label), 1)
        }
        self._event = events.begin(problem.protocol.reveal_label) if self._tags else ""
        self.arguments = list(self._tags)
        self.is_timed = not all(self._tags.values())

    def _times(self) -> dict[str, str]:
        return {tag: self._names.ours(f"t_{tag}") for tag, is_ever in self._tags.items() if not is_ever}

    def variables(self, *, is_timed: bool) -> tuple[str, ...]:
        times = (f"{time}: time" for time in self._times().values()) if is_timed else ()
        return (*typed(self.arguments), *times)

    def cases(self, claimed: str = "") -> list[str]:
        """Without the claim's time, each must only come before the last event of the premise."""
        times = self._times() if claimed else {}
        reveals = {tag: f"event({self._event}({tag}))" for tag in self._tags}
        return [
            f"({reveal}@{times[tag]} && {times[tag]} < {claimed})" if tag in times else reveal
            for tag, reveal in reveals.items()
        ]


def property_queries(problem: Problem, prop: Property, names: Names, events: Events) -> PropertyQueries:
    is_secret = prop.kind is PropertyKind.SECRECY
    arguments = [names.ours(f"v{n + 1}") for n in range(1 if is_secret else events.arities[prop.label])]
    own, others = (_Excuses(problem, prop, names, events, suffix) for suffix in ("", "b"))
    bound = (*typed(arguments), *own.variables(is_timed=False))
    event = (events.secret if is_secret else events.end)(prop.label)
    claim = f"event({call(event, [*arguments, *own.arguments])})"
    reachable = GeneratedQuery(f"{prop.id} is not vacuous", claim, bound)
    if is_secret:
        unknown = (_secrecy(event, part, names, own) for part in problem.secret_parts(prop))
        return PropertyQueries(prop, tuple(unknown), reachable)

    first, second = names.ours("t1"), names.ours("t2")
    again = f"event({call(event, [*arguments, *others.arguments])})"
    cases = [f"{first} = {second}", *own.cases(first), *others.cases(second)]
    tags = (*own.variables(is_timed=True), *others.variables(is_timed=True))
    once = GeneratedQuery(
        "No replay",
        f"{claim}@{first} && {again}@{second} ==> {' || '.join(cases)}",
        (*typed(arguments), *tags, f"{first}: time", f"{second}: time"),
    )
    if prop.kind is PropertyKind.AT_MOST_ONCE:
        return PropertyQueries(prop, (once,), reachable)

    begun = " || ".join([f"event({call(events.begin(prop.label), arguments)})", *own.cases()])
    agreement = GeneratedQuery("No forgery", f"{claim} ==> {begun}", bound)
    if prop.kind is PropertyKind.AGREEMENT:
        return PropertyQueries(prop, (agreement,), reachable)
    if _begins_differ(problem.protocol, prop.label):
        once = GeneratedQuery("No replay either", f"inj-{claim} ==> inj-{begun}", bound)
    return PropertyQueries(prop, (agreement, once), reachable)


def _secrecy(event: str, part: Part, names: Names, excuses: _Excuses) -> GeneratedQuery:
    places = {name: names.ours(f"v{n}") for n, name in enumerate(variables(part.form), 1)}

    def text(form: Term) -> str:
        if not isinstance(form, App):
            return places[repr(form)]
        return call("" if form.symbol == TUPLE else names.symbol(form.symbol), map(text, form.args))

    time = names.ours("t1") if excuses.is_timed else ""
    claim = f"event({call(event, [text(part.form), *excuses.arguments])}){f'@{time}' if time else ''}"
    return GeneratedQuery(
        f"The attacker never knows {f'its {part}' if part.path else 'it'}",
        f"{claim} && attacker({text(PART)}) ==> {' || '.join(excuses.cases(time)) or 'false'}",
        (*typed(places.values()), *excuses.variables(is_timed=True), *[f"{time}: time"] * bool(time)),
    )


def _begins_differ(protocol: Protocol, label: str) -> bool:
    """Whether no two begins of a run can have equal arguments. Only then does `inj-event` forbid two equal
    ends: otherwise each could have a begin of its own."""
    begins = []
    for role in dict.fromkeys(role for role, step in protocol.steps(steps.Begin) if step.label == label):
        fresh = frozenset(Var(step.variable) for step in role.steps if isinstance(step, steps.New))
        for each in unfold(role, protocol.signature):
            if isinstance(each.step, steps.Begin) and each.step.label == label:
                begins.append((role.name, fresh, App(label, each.terms)))
    if len({name for name, _, _ in begins}) < len(begins):
        return False
    pairs = combinations_with_replacement(begins, 2)
    return all(_differ(left, fresh, right, others) for (_, fresh, left), (_, others, right) in pairs)


def _differ(left: Term, fresh_left: frozenset[Var], right: Term, fresh_right: frozenset[Var]) -> bool:
    """Whether the terms of two different instances each hold a name of their own in the same place."""

    @cache
    def differ(one: Term, other: Term) -> bool:
        if not isinstance(one, App) or not isinstance(other, App):
            return one in fresh_left and other in fresh_right
        is_free = one.symbol == other.symbol and not may_commute(one, other)
        return is_free and any(map(differ, one.args, other.args))

    return differ(left, right)
