"""Puts macros back into an expanded term, so that people can read it."""

from n32verify.protocol.signature import Macro, Signature
from n32verify.protocol.terms import App, Term, Var, match, subterms


def fold(signature: Signature, term: Term) -> Term:
    return Folder(signature).fold(term)


class Folder:
    """Keep one to fold many terms: it remembers what it has folded."""

    def __init__(self, signature: Signature) -> None:
        self._signature = signature
        self._folded: dict[Term, Term] = {}
        self._macros: dict[str, list[tuple[Macro, Term]]] = {}
        bodies = [(macro, signature.expand(macro.body)) for macro in signature.macros]
        self._idioms = [(call.symbol, signature.expand(call)) for call in signature.idioms]
        for macro, body in sorted(bodies, key=lambda pair: -_specificity(pair[1])):
            if isinstance(body, App):
                self._macros.setdefault(body.symbol, []).append((macro, body))

    def fold(self, term: Term) -> Term:
        if not isinstance(term, App):
            return term
        if term not in self._folded:
            idiom = next((macro for macro, form in self._idioms if match(form, term, {})), None)
            symbol, args = self._call(term, only=idiom)
            self._folded[term] = App(symbol, tuple(map(self.fold, args)))
        return self._folded[term]

    def refold(self, folded: App, macro: str) -> App:
        """As a call of this macro, where more than one fits."""
        term = self._signature.expand(folded)
        if not isinstance(term, App):
            return folded
        symbol, args = self._call(term, only=macro)
        return App(symbol, tuple(map(self.fold, args))) if symbol == macro else folded

    def _call(self, term: App, only: str | None = None) -> tuple[str, tuple[Term, ...]]:
        for macro, body in self._macros.get(term.symbol, ()):
            values: dict[str, Term] = {}
            if only in (None, macro.name) and match(body, term, values):
                return macro.name, tuple(values[parameter] for parameter in macro.parameters)
        return term.symbol, term.args


def _specificity(body: Term) -> int:
    return sum(not isinstance(term, Var) for term in subterms(body))
