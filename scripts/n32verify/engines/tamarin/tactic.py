"""The order in which Tamarin solves goals. It bears on speed and termination, never on a verdict."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from n32verify.engines.tamarin.facts import Rule
from n32verify.engines.tamarin.solving import is_fresh, stem
from n32verify.engines.tamarin.vocabulary import Vocabulary
from n32verify.protocol.terms import App, Term, Var, subterms


@dataclass(frozen=True)
class Priority:
    about: str
    tests: tuple[str, ...]
    """A goal has this priority if it passes any of them."""


def priorities(
    rules: Sequence[Rule], words: Vocabulary, fresh_words: Mapping[str, set[str]]
) -> list[Priority]:
    signature = words.signature
    sent = [fact.terms[0] for rule in rules if rule.block for fact in rule.conclusions if fact.name == "Out"]
    public = {stem(t) for t in _parts(sent, words, unseal=False) if isinstance(t, Var) and is_fresh(t)}
    secret = sorted({word for name, spelt in fresh_words.items() if name not in public for word in spelt})
    carried = {term.symbol for term in _parts(sent, words, unseal=True) if isinstance(term, App)}
    calls = {
        t.symbol
        for t in subterms(*(t for rule in rules for t in rule.terms))
        if isinstance(t, App) and t.args
    }
    used = [f.name for f in signature.functions if f.name in calls and not f.transparent]
    sealing = {d.sealed.symbol for d in words.destructors if d.sealed and not d.weakness}
    verified = {
        a.symbol
        for d in signature.destructors
        if not d.sealed
        for a in d.arguments[-1:]
        if isinstance(a, App)
    }

    def heads(symbols: Iterable[str]) -> tuple[str, ...]:
        return tuple(f'isInFactTerms "^{words.function(symbol)}\\("' for symbol in symbols)

    found = [
        Priority(
            "Where states, entries and messages come from.",
            ('not isFactName "KUFact" & not regex "^splitEqs"',),
        ),
        Priority("Secret names.", (f'isInFactTerms "^({"|".join(secret)})(\\.\\d+)?$"',) if secret else ()),
        Priority("Diffie-Hellman secrets.", ('isInFactTerms "^exp\\([^(]*,Mult\\("',)),
        Priority("Signatures.", heads(s for s in used if s in verified)),
        Priority("Keys.", heads(s for s in used if s not in carried and s != "hash" and s not in verified)),
        Priority(
            "MACs.", heads(s for s in used if s in carried and s not in sealing | verified and s != "pk")
        ),
        Priority("Ciphertexts.", heads(s for s in used if s in sealing)),
        Priority("Splits.", ('not isFactName "KUFact"',)),
    ]
    return [priority for priority in found if priority.tests]


def _parts(messages: Iterable[Term], words: Vocabulary, unseal: bool) -> Iterator[Term]:
    """What the attacker can take out of the messages, with or without keys."""
    for message in messages:
        yield message
        if isinstance(message, App) and words.signature.is_transparent(message.symbol):
            yield from _parts(message.args, words, unseal)
        elif isinstance(message, App) and unseal:
            for rule in words.destructors:
                if rule.sealed and rule.sealed.symbol == message.symbol:
                    yield from _parts([message.args[rule.sealed.args.index(rule.result)]], words, unseal)
