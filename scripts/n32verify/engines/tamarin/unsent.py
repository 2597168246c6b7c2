"""The helper lemma that exponents which no message carries, and which never leak, stay secret.

Proofs end in such an exponent again and again, and each time Tamarin would try every output on a large
system. It proves the lemma once, in the same run, and no other proof counts unless it does.
"""

from collections.abc import Sequence
from dataclasses import replace

from n32verify.engines.tamarin.exposure import Flows, carried_by
from n32verify.engines.tamarin.facts import Fact, Formula, Rule
from n32verify.engines.tamarin.solving import can_collapse, is_power
from n32verify.engines.tamarin.vocabulary import Vocabulary
from n32verify.protocol.terms import App, subterms


def with_unsent_exponents(rules: Sequence[Rule], words: Vocabulary) -> tuple[list[Rule], Formula | None]:
    """The rules with the actions that the lemma is about, and the lemma, if there are such exponents."""
    outputs = (term for rule in rules for fact in rule.conclusions for term in fact.terms)
    if any(map(can_collapse, carried_by(outputs, words))):
        # A role hands out powers of what it is sent, and the proof would not end.
        return list(rules), None
    flows = Flows(rules, words)
    terms = subterms(*(term for rule in rules for term in rule.terms))
    exponents = {term.args[1] for term in terms if isinstance(term, App) and is_power(term)}
    marked = []
    for rule in rules:
        unsent = exponents - flows.passed_on(rule)
        facts = [Fact("Unsent", f.terms) for f in rule.premises if f.name == "Fr" and f.terms[0] in unsent]
        marked.append(replace(rule, actions=[*rule.actions, *facts]))
    if marked == list(rules):
        return marked, None
    about = "The attacker never learns an exponent that no message carries and that does not leak."
    text = "All exponent #i #j. Unsent(exponent) @ #i & KU(exponent) @ #j ==> F"
    return marked, Formula(words.fact("", "unsent_exponents"), about, (text,), attribute="reuse")
