"""Follows a property of terms from the rules that make facts to the rules that consume them."""

from collections.abc import Mapping, Sequence

from n32verify.engines.tamarin.facts import Fact, Rule
from n32verify.protocol.terms import App, Term, Text, subterms


def inherited(rules: Sequence[Rule], own: Sequence[set[Term]]) -> list[set[Term]]:
    """For each rule, its terms that an earlier rule had as `own`, whichever rules made its premises."""
    makers: dict[str, list[tuple[int, Fact]]] = {}
    for number, rule in enumerate(rules):
        for fact in rule.conclusions:
            makers.setdefault(fact.name, []).append((number, fact))

    def brought_by(premise: Fact, found: list[set[Term]]) -> set[Term]:
        each = []
        for number, made in makers.get(premise.name, ()):
            places = dict(zip(made.terms, premise.terms, strict=True))
            each.append(_carried_over(found[number] | own[number], places))
        return set.intersection(*each) if each else set()

    found: list[set[Term]] = [set() for _ in rules]
    for _ in rules:
        wider = [{term for fact in rule.premises for term in brought_by(fact, found)} for rule in rules]
        if wider == found:
            break
        found = wider
    return found


def _carried_over(terms: set[Term], places: Mapping[Term, Term]) -> set[Term]:
    """In the words of the rule that consumes a fact, each term of which the fact holds all the parts."""
    spelt = dict(places)
    for term in subterms(*terms):
        if isinstance(term, Text):
            spelt.setdefault(term, term)
        elif isinstance(term, App) and all(argument in spelt for argument in term.args):
            spelt.setdefault(term, App(term.symbol, tuple(spelt[argument] for argument in term.args)))
    return {spelt[term] for term in terms if term in spelt}
