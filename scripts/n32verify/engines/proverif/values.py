"""The terms of a ProVerif trace as the description's terms."""

import re

from n32verify.engines.proverif.names import Names
from n32verify.engines.proverif.output import UnreadableOutput
from n32verify.protocol.signature import Signature
from n32verify.protocol.terms import ATTACKER, GENERATOR, POWER, TUPLE, App, Name, Term, Text, rewrite

# Handles are `~M_1`, and projections `1-proj-2-tuple`.
_TOKEN = re.compile(r"[\w'~@-]+|\S")


class Values:
    """Reads the terms of one trace."""

    def __init__(self, signature: Signature, names: Names) -> None:
        self._symbols = {names.symbol(function.name): function.name for function in signature.functions}
        self._symbols |= {names.power: POWER, names.symbol(GENERATOR.symbol): GENERATOR.symbol, TUPLE: TUPLE}
        self._symbols |= {half: f.name for f in signature.functions for half in names.halves(f.name)}
        self._atoms: dict[str, Term] = {names.string(value): Text(value) for value in names.strings}

    def create(self, identifier: str, name: Name) -> None:
        self._atoms[identifier] = name

    def message(self, action: str) -> Term:
        """From `in(net, RECIPE) with PART = VALUE, ...`: the parts are those of tuples and messages."""
        parser = _Parser(action)
        recipe = parser.term().args[-1]
        parts: dict[Term, Term] = {}
        while parser.accept(",") if parts else parser.accept("with"):
            part = parser.term()
            parser.expect("=")
            parts[part] = parser.term()
        parser.expect("")

        def value(term: Term) -> Term:
            if term in parts or not isinstance(term, App):
                return parts.get(term, term)
            return App(term.symbol, tuple(map(value, term.args)))

        return rewrite(value(recipe), self._translate)

    def entry(self, action: str) -> Term:
        """From `get TABLE(..., KEY, VALUE)`."""
        parser = _Parser(action)
        parser.expect("get")
        return rewrite(App(TUPLE, parser.term().args[-2:]), self._translate)

    def _translate(self, term: Term) -> Term:
        assert isinstance(term, App)
        if term.symbol in self._symbols:
            return App(self._symbols[term.symbol], term.args)
        if term.args or term.symbol.startswith("~"):
            raise UnreadableOutput(f"`{term.symbol}` is no constructor of the model")
        return self._atoms.get(term.symbol) or Name(ATTACKER, term.symbol)


class _Parser:
    """Terms as they are written: every identifier is a symbol."""

    def __init__(self, text: str) -> None:
        self._tokens = ["", *reversed(_TOKEN.findall(text))]

    def accept(self, token: str) -> bool:
        found = self._tokens[-1] == token
        if found and token:
            self._tokens.pop()
        return found

    def expect(self, token: str) -> None:
        if not self.accept(token):
            raise UnreadableOutput(f"a term has `{self._tokens[-1]}` where `{token}` should stand")

    def term(self) -> App:
        if self._tokens[-1] in ("", ")", ",", "="):
            raise UnreadableOutput("a term is cut short")
        symbol = TUPLE if self._tokens[-1] == "(" else self._tokens.pop()
        arguments: list[Term] = []
        if self.accept("("):
            while not self.accept(")"):
                if arguments:
                    self.expect(",")
                arguments.append(self.term())
        return App(symbol, tuple(arguments))
