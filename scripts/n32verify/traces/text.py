"""Writes a trace as lines that read well in a diff, and reads it back. docs/semantics.md has an example."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache

from n32verify.checker.trace import Action, Move, Trace
from n32verify.protocol.problem import AttackKind
from n32verify.protocol.terms import (
    ATTACKER,
    INVERSE,
    POWER,
    PRODUCT,
    TUPLE,
    App,
    Term,
    Text,
    Var,
    rewrite,
    show,
    subterms,
)

_LONGEST_RECIPE = 84
_SHORTEST_SHARED = 24
_DEEPEST_RECIPE = 200
_ACTIONS = frozenset(Action)
_HANDLE = re.compile(r"[meav][0-9]+|\w+#[0-9]+\.[nml][0-9]+")
_WRITTEN_SYMBOLS = {"%product": PRODUCT, "%inverse": INVERSE}
_TOKEN = re.compile(
    r"""(?P<word>\w+#[0-9]+\.[nml][0-9]+|%?[A-Za-z_]\w*)|(?P<position>\.[0-9]{1,6})"""
    r"""|(?P<string>"(?:[^"\\]|\\["\\])*")|(?P<mark>[^ ])"""
)


class TraceSyntaxError(Exception):
    def __init__(self, message: str, index: int) -> None:
        super().__init__(message)
        self.index = index


def write_trace(trace: Trace) -> list[str]:
    recipes = [move.recipe and rewrite(move.recipe, _unlike_a_handle) for move in trace.moves]
    worth_a_name = _worth_a_name(list(filter(None, recipes)))
    names: dict[Term, str] = {}
    lines = []
    for move, recipe in zip(trace.moves, recipes, strict=True):
        for term in subterms(recipe) if recipe else ():
            if term in worth_a_name and term not in names:
                names[term] = f"v{len(names) + 1}"
                lines.append(f"{ATTACKER} computes {names[term]} = {show(term, names)}")
        rest = names.get(recipe) or show(recipe, names) if recipe else move.subject
        lines.append(f"{move.actor} {move.action} {rest}".rstrip(" "))
    return lines


def read_trace(kind: AttackKind, lines: Sequence[str]) -> Trace:
    return _read_trace(kind, tuple(lines))


# Scenarios, the records and the cache often hold the same trace.
@lru_cache(maxsize=256)
def _read_trace(kind: AttackKind, lines: tuple[str, ...]) -> Trace:
    computed: dict[str, Term] = {}
    depths: dict[Term, int] = {}
    moves = []
    for index, line in enumerate(lines):
        actor, verb, rest = (*line.strip().split(" ", 2), "", "")[:3]
        if (actor, verb) == (ATTACKER, "computes") and (
            definition := re.fullmatch(r"(v[0-9]+) = (.*)", rest)
        ):
            computed[definition[1]] = _read_recipe(definition[2], computed, depths, index)
        elif verb in (Action.RECEIVES, Action.REVEALS, Action.COMPARES, Action.EVALUATES):
            moves.append(Move(actor, Action(verb), recipe=_read_recipe(rest, computed, depths, index)))
        elif verb in _ACTIONS:
            moves.append(Move(actor, Action(verb), rest))
        else:
            raise TraceSyntaxError(
                f"`{line}` is no move: its second word must be one of {', '.join(Action)}", index
            )
    return Trace(AttackKind(kind), tuple(moves))


def _unlike_a_handle(term: Term) -> Term:
    """A constant that is called `m1` is written `m1()`."""
    if isinstance(term, App) and not term.args and _HANDLE.fullmatch(term.symbol):
        return App(f"{term.symbol}()")
    return term


def _worth_a_name(recipes: list[Term]) -> set[Term]:
    compound = [term for term in subterms(*recipes) if isinstance(term, App) and term.args]
    uses = Counter([*recipes, *(argument for term in compound for argument in term.args)])
    named: dict[Term, str] = {}
    for term in compound:
        unnamed = [a for a in term.args if isinstance(a, App) and a.args and a not in named]
        for argument in sorted(unnamed, key=lambda a: -len(show(a, named))):
            if len(show(term, named)) > _LONGEST_RECIPE and len(show(argument, named)) >= _SHORTEST_SHARED:
                named[argument] = "v00"
        if uses[term] > 1 and len(show(term, named)) >= _SHORTEST_SHARED:
            named[term] = "v00"
    return set(named)


def _read_recipe(text: str, computed: dict[str, Term], depths: dict[Term, int], index: int) -> Term:
    if _HANDLE.fullmatch(text):
        return computed.get(text, Var(text))
    try:
        recipe = _RecipeReader(text, computed).whole()
        if _depth(recipe, depths) <= _DEEPEST_RECIPE:
            return recipe
    except _NoRecipeError:
        raise TraceSyntaxError(f"`{text}` is no recipe", index) from None
    except RecursionError:
        pass
    raise TraceSyntaxError(f"this recipe is nested more than {_DEEPEST_RECIPE} deep", index)


def _depth(term: Term, known: dict[Term, int]) -> int:
    if term not in known:
        deepest = 0
        for argument in term.args if isinstance(term, App) else ():
            deepest = max(deepest, _depth(argument, known))
        known[term] = deepest + isinstance(term, App)
    return known[term]


class _NoRecipeError(Exception):
    pass


class _RecipeReader:
    """Recursive descent.

    term: part ("^" part)*
    part: (WORD | STRING | WORD "(" [terms] ")" | "(" terms ")") POSITION*
    """

    def __init__(self, text: str, computed: dict[str, Term]) -> None:
        self._computed = computed
        tokens = [(each.lastgroup, each[0]) for each in _TOKEN.finditer(text)]
        self._left = [("end", ""), *reversed(tokens)]

    def whole(self) -> Term:
        terms = self._terms("")
        if len(terms) > 1:
            raise _NoRecipeError
        return terms[0]

    def _terms(self, closing: str) -> tuple[Term, ...]:
        terms = [self._part()]
        while (mark := self._left.pop()[1]) in ("^", ","):
            part = self._part()
            terms.append(App(POWER, (terms.pop(), part)) if mark == "^" else part)
        if mark != closing:
            raise _NoRecipeError
        return tuple(terms)

    def _part(self) -> Term:
        kind, text = self._left.pop()
        if kind == "string":
            term: Term = Text(re.sub(r"\\(.)", r"\1", text[1:-1]))
        elif text == "(":
            terms = self._terms(")")
            term = App(TUPLE, terms) if terms[1:] else terms[0]
        elif kind != "word":
            raise _NoRecipeError
        elif self._takes("("):
            term = App(_WRITTEN_SYMBOLS.get(text, text), () if self._takes(")") else self._terms(")"))
        elif _HANDLE.fullmatch(text):
            term = self._computed.get(text) or Var(text)
        else:
            term = App(_WRITTEN_SYMBOLS.get(text, text))
        while self._left[-1][0] == "position":
            term = App(self._left.pop()[1], (term,))
        return term

    def _takes(self, mark: str) -> bool:
        return self._left[-1][1] == mark and bool(self._left.pop())
