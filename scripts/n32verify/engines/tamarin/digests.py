"""Abbreviates hashed transcripts, whose size is most of what a proof costs.

A transcript repeats its messages inside each MAC and signature that it holds. Under a key derivation,
a MAC or a signature, it can be replaced by a new one-way symbol applied to the values that determine
it, provided that whoever builds the outer term needs those values anyway. docs/tamarin.md has the
argument.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from n32verify.engines.tamarin.exposure import Overlaps, carried_by
from n32verify.engines.tamarin.facts import Fact, Rule
from n32verify.engines.tamarin.shapes import Shape, common_shape
from n32verify.engines.tamarin.solving import is_power, unknowns
from n32verify.engines.tamarin.vocabulary import Vocabulary
from n32verify.protocol.terms import TUPLE, App, Term, Var, match, substitute, subterms

# Smaller tuples cost little, and read better as they are.
_FEWEST_SUBTERMS = 10


@dataclass(frozen=True)
class Digest:
    """`symbol(*arguments)` stands for `meaning`."""

    symbol: str
    arguments: tuple[Term, ...]
    meaning: Term

    def expand(self, arguments: Sequence[Term]) -> Term | None:
        values: dict[str, Term] = {}
        fits = match(App(TUPLE, self.arguments), App(TUPLE, tuple(arguments)), values)
        return substitute(self.meaning, values) if fits else None


class Digests:
    def __init__(self, rules: Sequence[Rule], words: Vocabulary) -> None:
        self._signature = words.signature
        self._overlap = Overlaps()
        in_equations = subterms(*(argument for rule in words.destructors for argument in rule.arguments))
        self._undone = {term.symbol for term in in_equations if isinstance(term, App)}
        outputs = (term for rule in rules for fact in rule.conclusions for term in fact.terms)
        self._carried = [
            t for t in carried_by(outputs, words, exponents=True) if isinstance(t, App) and not is_power(t)
        ]
        self._by_meaning: dict[Term, Digest] = {}
        self._encoded: dict[Term, Term] = {}
        self.by_symbol: dict[str, Digest] = {}
        self.originals: dict[App, Term] = {}
        """The tuple that each call of a digest stands for."""
        calls = [t for t in subterms(*(t for rule in rules for t in rule.terms)) if self._is_one_way(t)]
        self._families: dict[Term, tuple[Term, dict[Term, None]]] = {}
        for shape, members in self._group(calls):
            self._families |= dict.fromkeys(members, (shape.term, self._needed_for(shape.term)))

    def abbreviate(self, rule: Rule) -> Rule:
        def encode(facts: list[Fact]) -> list[Fact]:
            return [replace(fact, terms=tuple(map(self._encode, fact.terms))) for fact in facts]

        premises, actions, conclusions = map(encode, (rule.premises, rule.actions, rule.conclusions))
        names = {self._encoded[t]: name for t, name in rule.names.items() if t in self._encoded}
        names |= {call: rule.names[t] for call, t in self.originals.items() if t in rule.names}
        return replace(rule, premises=premises, actions=actions, conclusions=conclusions, names=names)

    def _is_one_way(self, term: Term) -> bool:
        if not isinstance(term, App) or not term.args or is_power(term):
            return False
        return term.symbol not in self._undone and not self._is_tuple(term)

    def _is_tuple(self, term: Term) -> bool:
        return isinstance(term, App) and self._signature.is_transparent(term.symbol)

    def _is_hashed_tuple(self, term: App) -> bool:
        return self._is_one_way(term) and len(term.args) == 1 and self._is_tuple(term.args[0])

    def _hashed_tuples(self, call: Term) -> Iterator[Term]:
        for argument in call.args if isinstance(call, App) else ():
            if self._is_tuple(argument):
                yield from self._hashed_tuples(argument)
            elif isinstance(argument, App) and self._is_hashed_tuple(argument):
                yield argument.args[0]

    def _group(self, calls: Sequence[Term]) -> list[tuple[Shape, list[Term]]]:
        """Families of calls, such that no value fits the shapes of two. Only those that could gain."""
        gaining = {c: None for c in calls if any(map(_is_large, self._hashed_tuples(c)))}
        families: list[tuple[Shape, list[Term]]] = []
        others = list(calls)
        for call in gaining:
            if call not in others:
                continue
            shape, members = _free_shape([call]), list[Term]()
            while True:
                joining = [other for other in others if self._overlap(shape.term, other)]
                merging = [family for family in families if self._overlap(shape.term, family[0].term)]
                if not joining and not merging:
                    break
                others = [other for other in others if other not in joining]
                families = [family for family in families if family not in merging]
                members += [*joining, *(member for _, more in merging for member in more)]
                shape = _free_shape(members)
            families.append((shape, members))
        return families

    def _needed_for(self, call: Term) -> dict[Term, None]:
        """What the attacker knows whenever it builds a value of this shape."""
        assert isinstance(call, App)
        needed: dict[Term, None] = {}
        pending = list(call.args)
        while pending:
            term = pending.pop()
            if term not in needed:
                needed[term] = None
                if isinstance(term, App) and (self._is_tuple(term) or self._is_only_built(term)):
                    pending += term.args
        return needed

    def _is_only_built(self, term: Term) -> bool:
        return not any(self._overlap(term, carried) for carried in self._carried)

    def _encode(self, term: Term) -> Term:
        if term not in self._encoded:
            if term in self._families:
                shape, needed = self._families[term]
                values: dict[str, Term] = {}
                match(shape, term, values)
                self._encoded[term] = self._encode_along(shape, term, needed, values)
            elif isinstance(term, App):
                self._encoded[term] = App(term.symbol, tuple(map(self._encode, term.args)))
            else:
                self._encoded[term] = term
        return self._encoded[term]

    def _encode_along(
        self, shape: Term, term: Term, needed: dict[Term, None], values: dict[str, Term]
    ) -> Term:
        """The family's shape alone decides what is abbreviated, so equal values stay equal."""
        assert isinstance(shape, App) and isinstance(term, App)
        arguments = []
        for part, argument in zip(shape.args, term.args, strict=True):
            if self._is_tuple(part):
                arguments.append(self._encode_along(part, argument, needed, values))
            elif (
                isinstance(part, App)
                and self._is_hashed_tuple(part)
                and (leaves := _leaves(part.args[0], needed))
            ):
                assert isinstance(argument, App)
                digest = self._digest(part.args[0], leaves)
                call = App(digest.symbol, tuple(self._encode(substitute(leaf, values)) for leaf in leaves))
                self.originals[call] = argument.args[0]
                arguments.append(App(part.symbol, (call,)))
            else:
                arguments.append(self._encode(argument))
        return App(term.symbol, tuple(arguments))

    def _digest(self, meaning: Term, leaves: tuple[Term, ...]) -> Digest:
        numbered = {hole.name: Var(str(number)) for number, hole in enumerate(unknowns(meaning))}
        key = substitute(App(TUPLE, (meaning, *leaves)), numbered)
        assert isinstance(key, App)
        if key not in self._by_meaning:
            digest = Digest(f"#{len(self._by_meaning) + 1}", key.args[1:], key.args[0])
            self._by_meaning[key] = self.by_symbol[digest.symbol] = digest
        return self._by_meaning[key]


def _free_shape(terms: Sequence[Term]) -> Shape:
    return common_shape(terms, keeps=lambda call: not is_power(call))


def _is_large(term: Term) -> bool:
    return sum(1 for _ in subterms(term)) >= _FEWEST_SUBTERMS


def _leaves(transcript: Term, needed: dict[Term, None]) -> tuple[Term, ...] | None:
    """The smallest needed terms from which a large transcript can be built, if there are any."""
    found: dict[Term, tuple[Term, ...] | None] = {}
    for term in subterms(transcript) if _is_large(transcript) else ():
        below = [found[argument] for argument in term.args] if isinstance(term, App) else []
        if isinstance(term, Var) or None in below:
            found[term] = (term,) if term in needed else None
        else:
            found[term] = tuple(dict.fromkeys(leaf for leaves in below for leaf in leaves or ()))
    return found.get(transcript)
