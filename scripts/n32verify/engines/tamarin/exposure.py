"""Which terms the attacker can get out of messages, and which it can only build."""

from collections.abc import Callable, Iterable

from n32verify.engines.tamarin.solving import is_fresh, is_power
from n32verify.engines.tamarin.vocabulary import Vocabulary
from n32verify.protocol.terms import App, Term, Var


def contents(term: Term, words: Vocabulary) -> list[Term]:
    """The arguments that a destructor gets out of the term."""
    if not isinstance(term, App):
        return []
    opening = ((rule.sealed, rule.result) for rule in words.destructors if rule.sealed)
    return [
        term.args[sealed.args.index(result)] for sealed, result in opening if sealed.symbol == term.symbol
    ]


def carried_by(
    messages: Iterable[Term], words: Vocabulary, through: Callable[[App], bool] = lambda _: True
) -> list[Term]:
    """The messages, and each part that some keys or exponents would get out of them."""
    found: dict[Term, None] = {}
    pending = list(messages)
    while pending:
        term = pending.pop()
        if term not in found:
            found[term] = None
            if isinstance(term, App) and through(term):
                is_open = words.signature.is_transparent(term.symbol) or is_power(term)
                pending += term.args if is_open else contents(term, words)
    return list(found)


def in_clear(messages: Iterable[Term], words: Vocabulary) -> list[Term]:
    """The messages, and the parts that need no key."""
    return carried_by(messages, words, through=lambda term: words.signature.is_transparent(term.symbol))


class Overlaps:
    """Whether two terms might have a common instance. It errs toward yes."""

    def __init__(self) -> None:
        self._answers: dict[tuple[Term, Term], bool] = {}

    def __call__(self, a: Term, b: Term) -> bool:
        if (a, b) not in self._answers:
            self._answers[a, b] = self._decide(a, b)
        return self._answers[a, b]

    def _decide(self, a: Term, b: Term) -> bool:
        if a is b or _is_anything(a) or _is_anything(b) or (is_fresh(a) and is_fresh(b)):
            return True
        if not (isinstance(a, App) and isinstance(b, App)):
            return False
        return (a.symbol, len(a.args)) == (b.symbol, len(b.args)) and all(map(self, a.args, b.args))


def _is_anything(term: Term) -> bool:
    return is_power(term) or (isinstance(term, Var) and not is_fresh(term))
