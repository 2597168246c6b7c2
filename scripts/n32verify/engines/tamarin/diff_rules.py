"""Writes the roles of a description with two sides as rules for diff-equivalence.

Tamarin shows that each dependency graph of one side has a mirror on the other: the same rules, joined in the
same way. See Basin, Dreier and Sasse, "Automated symbolic proofs of observational equivalence", CCS 2015.
So all that decides how an instance goes on is a pattern in a rule's premises, and nothing is a restriction.
"""

from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import count, zip_longest
from typing import assert_never

from n32verify.engines.tamarin.diffie_hellman import is_free
from n32verify.engines.tamarin.facts import Fact, Rule
from n32verify.engines.tamarin.unification import NotUnifiable, Substitution
from n32verify.engines.tamarin.vocabulary import Vocabulary, is_fresh, stem, unknowns
from n32verify.protocol import steps
from n32verify.protocol.model import Role
from n32verify.protocol.problem import Problem, Timing
from n32verify.protocol.terms import (
    EITHER,
    GENERATOR,
    NEUTRAL,
    POWER,
    TUPLE,
    App,
    Term,
    Var,
    is_either,
    is_xor,
)
from n32verify.protocol.unfolding import Unfolded, unfold

COMPARED = "Compared"
_EQUAL = "="


@dataclass
class RoleRule(Rule):
    covers: list[steps.Step] = field(default_factory=list)


@dataclass(frozen=True)
class _Part:
    """Of a step: a premise or an equation that it needs, or else a conclusion that it gives."""

    step: steps.Step
    fact: Fact
    is_needed: bool = False

    @property
    def is_lookup(self) -> bool:
        return self.is_needed and isinstance(self.step, steps.Lookup)

    @property
    def is_effect(self) -> bool:
        """Whether the attacker or another instance can notice that it has happened."""
        if self.is_needed:
            return isinstance(self.step, steps.Take)
        return self.fact.name != COMPARED and not isinstance(self.step, steps.Unmatched)

    def with_terms(self, terms: Iterable[Term]) -> "_Part":
        return replace(self, fact=replace(self.fact, terms=tuple(terms)))


class DiffRules:
    """For a problem that `diff_theory.unsupported` lets through."""

    def __init__(self, problem: Problem, words: Vocabulary) -> None:
        self._problem, self._words = problem, words
        self._taken = {step.store for _, step in problem.protocol.steps(steps.Take)}
        by_role = {role.name: self._rules_of(role) for role in problem.protocol.roles}
        observers = list(self._observers())
        live = {
            rule.name for rule in _with_sources([*(r for own in by_role.values() for r in own), *observers])
        }
        self.by_role = {name: [rule for rule in own if rule.name in live] for name, own in by_role.items()}
        self.observers = [rule for rule in observers if rule.name in live]

    def _rules_of(self, role: Role) -> list[RoleRule]:
        signature = self._problem.protocol.signature
        unfolded = unfold(role, signature)
        left, right = (
            unfold(side.protocol.role(role.name), signature) for side in self._problem.sides.values()
        )
        by_step = [
            list(self._parts(role, each, _shares(one.shares, other.shares)))
            for each, one, other in zip(unfolded, left, right, strict=True)
        ]
        while by_step and not any(part.is_effect for part in by_step[-1]):
            by_step.pop()
        kinds = {
            start.many for _, start in self._problem.protocol.steps(steps.Start) if start.role == role.name
        }
        parameters = tuple(map(Var, role.parameters))
        first = [self._start(role.name, parameters, many=all(kinds))] if kinds else []
        names: dict[str, Term] = {name: Var(name) for step in role.steps for name in step.matched_variables}
        names |= {name: value for each in unfolded for name, value in each.bindings}
        rules = _RoleWriter(role, self._words, first, names).rules(part for own in by_step for part in own)
        if len(kinds) > 1:
            many = [self._start(role.name, parameters, many=True)]
            about = "`start many` allows any number of instances."
            rules.insert(0, RoleRule(self._words.rule(role.name, 0), many, [], list(first), about=about))
        return rules

    def _parts(self, role: Role, unfolded: Unfolded, shares: Iterable[Term]) -> Iterator[_Part]:
        step = unfolded.step
        premises, conclusions = self._facts(role, step, unfolded.terms)
        compared = (*unfolded.disequations, *((share, NEUTRAL) for share in shares))
        yield from (_Part(step, fact, is_needed=True) for fact in premises)
        yield from (_Part(step, Fact(_EQUAL, pair), is_needed=True) for pair in unfolded.equations)
        yield from (_Part(step, Fact(COMPARED, pair)) for pair in compared)
        yield from (_Part(step, fact) for fact in conclusions)

    def _facts(self, role: Role, step: steps.Step, terms: tuple[Term, ...]) -> tuple[list[Fact], list[Fact]]:
        """The step's premises and conclusions."""
        leaks = isinstance(step, steps.New | steps.Put) and self._problem.leak_of(role, step) is Timing.BEFORE
        match step:
            case steps.New():
                return [Fact("Fr", terms)], self._sent(terms[0]) if step.public or leaks else []
            case steps.Send():
                return [], self._sent(terms[0])
            case steps.Receive():
                is_passive = self._problem.scenario.is_passive
                return [Fact("Sent", terms, persistent=True) if is_passive else Fact("In", terms)], []
            case steps.Put():
                return [], [self._entry(step, terms), *(self._sent(App(TUPLE, terms)) if leaks else ())]
            case steps.Read() | steps.Take():
                return [self._entry(step, terms)], []
            case steps.Start():
                return [], [self._start(step.role, terms, step.many)]
            case steps.Unmatched():
                return [], [self._unmatched(step.form, terms)]
            case steps.Let() | steps.Check() | steps.Begin() | steps.End() | steps.Secret():
                return [], []
            case steps.Unique() | steps.Absent():
                raise AssertionError(f"`{step.name}` is declined")
            case _:
                assert_never(step)

    def _sent(self, message: Term) -> list[Fact]:
        kept = [Fact("Sent", (message,), persistent=True)] if self._problem.scenario.is_passive else []
        return [Fact("Out", (message,)), *kept]

    def _entry(self, step: steps.StoreStep, terms: tuple[Term, ...]) -> Fact:
        return Fact(self._words.fact("Store", step.store), terms, persistent=step.store not in self._taken)

    def _start(self, role: str, arguments: tuple[Term, ...], many: bool) -> Fact:
        return Fact(self._words.fact("Many" if many else "Start", role), arguments, persistent=many)

    def _unmatched(self, form: steps.Form, terms: tuple[Term, ...]) -> Fact:
        return Fact(self._words.fact("Else", str(self._words.forms.index(form) + 1)), terms)

    def _observers(self) -> Iterator[Rule]:
        """Rules that make nothing. Each has a mirror only if it fits on both sides or on neither."""
        words = self._words
        about = "Values that must differ are equal on both sides, or on neither."
        yield Rule("Observe_equal", [Fact(COMPARED, (Var("x"), Var("x")))], about=about)
        for form in words.forms:
            fact = self._unmatched(form, form.parts)
            about = (
                "The values of an `else` have the form that its condition wants on both sides, or on neither."
            )
            yield Rule(words.fact("Observe", fact.name.lower()), [fact], about=about)
        # Tamarin's attacker applies a destructor only to what it has received, and only to learn something.
        for rule in self._problem.destructors:
            inputs = [Fact("In", (argument,)) for argument in rule.arguments]
            yield Rule(
                words.fact("Test", rule.name), inputs, about=f"The attacker sees whether `{rule.name}` fails."
            )


class _RoleWriter:
    """Cuts a role into rules. A rule's premises are patterns over free symbols, which unification finds."""

    def __init__(
        self, role: Role, words: Vocabulary, first: Sequence[Fact], names: Mapping[str, Term]
    ) -> None:
        self._role, self._words, self._names = role, words, dict(names)
        self._rules: list[RoleRule] = []
        self._rule = RoleRule(words.rule(role.name, 1), list(first))
        self._solution = Substitution()
        self._pending: deque[_Part] = deque()
        self._compared: set[Fact] = set()
        self._serial = count(1)
        self._is_committed = False
        """The rule has an effect or a lookup, which must happen even if the next step fails."""

    def rules(self, parts: Iterable[_Part]) -> list[RoleRule]:
        self._pending += parts
        try:
            while self._pending:
                self._add_next()
        except NotUnifiable:
            return self._rules
        if self._rule.covers:
            self._finish()
        return self._rules

    def _add_next(self) -> None:
        part = self._pending[0]
        if part.fact.name == "Fr":
            self._solution.make(unknowns(*part.fact.terms)[0].name)
            self._rule.premises.append(part.fact)
        elif part.is_needed:
            part = self._as_pattern()
            if part.fact.name == _EQUAL:
                self._unify(*part.fact.terms)
            else:
                self._rule.premises.append(part.fact)
            self._is_committed = part.is_lookup
        elif not self._is_known_to_differ(part.fact):
            self._rule.conclusions.append(part.fact)
            self._is_committed |= part.is_effect
        if part.step not in self._rule.covers:
            self._rule.covers.append(part.step)
        self._pending.popleft()

    def _unify(self, left: Term, right: Term) -> None:
        unsolved = self._solution.unify(left, right)
        assert not unsolved, "a pattern has no power and no sum"

    def _is_known_to_differ(self, fact: Fact) -> bool:
        """From the neutral element, on both sides, or else compared with it already."""
        if fact.name != COMPARED or fact.terms[1] is not NEUTRAL:
            return False
        is_repeated = fact in self._compared
        self._compared.add(fact)
        return is_repeated or not _may_be_neutral(self._solution(fact.terms[0]))

    def _as_pattern(self) -> _Part:
        """The next part, with a variable for each power, sum and `either`, which another rule computes."""
        terms, bound = self._pending[0].fact.terms, set(self._bound())
        computed = {
            term: Var(f"{_word_for(term)}'c{next(self._serial)}") for term in _outermost_computed(terms)
        }
        now = {term: name for term, name in computed.items() if bound >= set(unknowns(self._solution(term)))}
        later = {term: name for term, name in computed.items() if term not in now}
        part = self._pending.popleft().with_terms(_replaced(terms, computed))
        # These depend on what the pattern itself binds.
        checks = [replace(part, fact=Fact(_EQUAL, (name, term))) for term, name in later.items()]
        rest = (each.with_terms(_replaced(each.fact.terms, now)) for each in (*checks, *self._pending))
        self._pending = deque([part, *rest])
        if now or self._is_committed:
            self._cut(now)
        return part

    def _cut(self, computed: Mapping[App, Var]) -> None:
        """Ends the rule with a fact of all that later steps need."""
        needed = unknowns(*(self._solution(term) for part in self._pending for term in part.fact.terms))
        kept = [variable for variable in self._bound() if variable in needed]
        name = self._words.fact("State", self._role.name, len(self._rules) + 1)
        self._rule.conclusions.append(Fact(name, (*kept, *computed)))
        self._finish()
        state = Fact(name, (*kept, *computed.values()))
        self._rule = RoleRule(self._words.rule(self._role.name, len(self._rules) + 1), [state])
        self._names = dict(zip(self._names, _replaced(self._names.values(), computed), strict=True))
        self._is_committed = False

    def _bound(self) -> tuple[Var, ...]:
        return unknowns(*(self._solution(term) for fact in self._rule.premises for term in fact.terms))

    def _finish(self) -> None:
        def solved(facts: Iterable[Fact]) -> list[Fact]:
            return [replace(fact, terms=tuple(map(self._solution, fact.terms))) for fact in facts]

        rule, named = self._rule, ((self._solution(value), name) for name, value in self._names.items())
        names = {value: name for value, name in named if not is_fresh(value)}
        self._rules.append(
            replace(rule, premises=solved(rule.premises), conclusions=solved(rule.conclusions), names=names)
        )


def _word_for(computed: App) -> str:
    """`Y_to_x` for `Y^x`."""
    if computed.symbol == POWER:
        words = (
            stem(each) if isinstance(each, Var) else "g" if each is GENERATOR else ""
            for each in computed.args
        )
        return "_to_".join(word or "value" for word in words)
    return "sum" if is_xor(computed) else "either"


def _may_be_neutral(base: Term) -> bool:
    """A power is neutral only if its own base is."""
    return (isinstance(base, Var) and not is_fresh(base)) or is_xor(base) or is_either(base)


def _shares(left: Sequence[Term], right: Sequence[Term]) -> list[Term]:
    """Pairs the bases that a step raises on each side. Within an `either`, one side may raise more."""
    own = (
        [base for base in one if base not in other and _may_be_neutral(base)]
        for one, other in ((left, right), (right, left))
    )
    pairs = zip_longest(*own, fillvalue=GENERATOR)
    return [*(base for base in left if base in right), *(App(EITHER, pair) for pair in pairs)]


def _outermost_computed(terms: Iterable[Term]) -> Iterator[App]:
    pending, seen = deque(terms), set[Term]()
    while pending:
        if isinstance(term := pending.popleft(), App) and term not in seen:
            seen.add(term)
            if is_free(term) and not is_either(term):
                pending += term.args
            else:
                yield term


def _replaced(terms: Iterable[Term], names: Mapping[App, Var]) -> list[Term]:
    """From the root down, since one named term can hold another."""

    @cache
    def visit(term: Term) -> Term:
        if not isinstance(term, App):
            return term
        return names.get(term) or App(term.symbol, tuple(map(visit, term.args)))

    return list(map(visit, terms))


def _with_sources(rules: Sequence[Rule]) -> Sequence[Rule]:
    """Without those that need a fact which no rule makes. They never fire, and Tamarin would warn of them."""
    made = {"Fr", "In", *(fact.name for rule in rules for fact in rule.conclusions)}
    kept = [rule for rule in rules if all(fact.name in made for fact in rule.premises)]
    return rules if len(kept) == len(rules) else _with_sources(kept)
