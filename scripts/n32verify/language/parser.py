"""Parses a description into a syntax tree with locations, and explains syntax errors.

The parser is Lark's LALR(1), on `grammar.lark`. Indentation becomes block tokens by the off-side rule
(Landin, "The Next 700 Programming Languages", 1966).
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from io import BytesIO
from pathlib import Path
from typing import cast

import lark
from lark import Lark, Token, Tree, UnexpectedCharacters, UnexpectedToken
from lark.lark import PostLex

from n32verify.cache import load_compiled, store_compiled
from n32verify.errors import InputError, suggestion
from n32verify.language import limits
from n32verify.language.syntax import Parsed
from n32verify.language.text import Source, describe_character

_TERMINALS = {
    "NAME": "a name",
    "ID": "an id",
    "NUMBER": "a number",
    "STRING": "a string in double quotes",
    "COMPARISON": "`==`",
    "PRIVATE": "`private`",
    "DEADLINE": "`deadline`",
    "WHEN": "`before`",
    "_BRANCH": "`if`",
    "_ELSE": "`else`",
    "_STOP": "`stop`",
    "_NL": "the end of the line",
    "_INDENT": "an indented block",
    "_DEDENT": "the end of the block",
    "$END": "the end of the file",
}

_XOR = "write `xor(a, b)`, and add `use xor`"
_ORDER = (
    "there are no numbers to compare: for a lifetime write `new deadline d` and `check fresh: before d`, "
    "and for a sequence number `unique`"
)
_ARITHMETIC = (
    "there is no arithmetic: join values in a tuple `(a, b)`, mask them with `xor(a, b)` after `use xor`, "
    "and let `new` and `unique` stand for a counter"
)
_OPERATORS = {
    **dict.fromkeys("⊕⊻", _XOR),
    **dict.fromkeys("<>≤≥", _ORDER),
    **dict.fromkeys("+-", _ARITHMETIC),
}
_MISSING_WORDS = {
    "equation": "state a rule as a `destructor`; `use xor` gives exclusive or, and `g^x` is Diffie-Hellman",
    "elif": "write `else:`, and another `if` inside it",
}
_LABELLED_STEPS = ("CHECK", "SEND", "RECEIVE")


@dataclass(eq=False)
class ParseError(InputError):
    unfinished: int | None = None
    """Where the logical line starts that was being read."""


class LayoutError(Exception):
    def __init__(self, message: str, token: Token, hint: str) -> None:
        super().__init__(message)
        self.token, self.hint = token, hint


class Layout(PostLex):
    """Marks the ends of lines and blocks, and refuses deep nesting before anything recurses."""

    always_accept = ("_NL",)

    def __init__(self) -> None:
        self.line: list[Token] = []
        """The tokens of the logical line being read, for error messages."""
        self.open_brackets: list[Token] = []

    def process(self, stream: Iterator[Token]) -> Iterator[Token]:
        self.line, self.open_brackets = [], []
        indents = [0]
        for token in stream:
            if token.type != "_NL":
                self._note(token)
                yield token
            elif not self._line_goes_on():
                yield token
                self.line = []
                yield from _block_changes(token, indents)

    def _note(self, token: Token) -> None:
        self.line.append(token)
        if token.type in ("LPAR", "LSQB"):
            self.open_brackets.append(token)
            if len(self.open_brackets) > limits.NESTING:
                message = f"brackets are nested more than {limits.NESTING} deep"
                raise LayoutError(message, token, "give the inner terms names of their own")
        elif token.type in ("RPAR", "RSQB") and self.open_brackets:
            self.open_brackets.pop()

    def _line_goes_on(self) -> bool:
        if not self.line:
            return False
        last = self.line[-1].type
        after_label = last == "COLON" and self.line[0].type in _LABELLED_STEPS
        return bool(self.open_brackets) or after_label or last in ("EQUAL", "COMMA", "COMPARISON")


def _block_changes(line_end: Token, indents: list[int]) -> Iterator[Token]:
    margin = line_end.rpartition("\n")[2]
    width = len(margin.expandtabs())

    def marker(kind: str) -> Token:
        return Token(kind, "", line_end.end_pos, line_end.end_line, line_end.end_column)

    if width > indents[-1]:
        indents.append(width)
        yield marker("_INDENT")
    while width < indents[-1]:
        indents.pop()
        if width > indents[-1]:
            hint = "indent it as far as the lines of its block; a tab counts as eight spaces"
            raise LayoutError("this line's indentation matches no block above it", marker("_DEDENT"), hint)
        yield marker("_DEDENT")


@cache
def _parser() -> Lark:
    """Lark's own `cache` option would write in place, and trust a damaged file."""
    name = "grammar.lark"
    grammar = Path(__file__).with_name(name).read_text(encoding="utf-8")
    key = (grammar, lark.__version__)
    if tables := load_compiled(name, key):
        return Lark.load(BytesIO(tables))
    parser = Lark(grammar, parser="lalr", postlex=Layout(), propagate_positions=True)
    parser.save(saved := BytesIO())
    store_compiled(name, key, saved.getvalue())
    return parser


def parse_tree(source: Source) -> Parsed:
    stated = re.search(r"^format[ \t]+([0-9]{1,9})\b", source.text, re.MULTILINE)
    if stated and int(stated[1]) != limits.FORMAT:
        message = f"this file has format {stated[1]}, and this release reads format {limits.FORMAT}"
        raise InputError(
            message, source.at(source.text.count("\n", 0, stated.start()) + 1), "upgrade n32verify"
        )
    try:
        return _node(_parser().parse(source.text), source, 0)
    except LayoutError as error:
        mistake = InputError(
            str(error), source.at(error.token.line or 1, error.token.column or 1), error.hint
        )
    except UnexpectedCharacters as error:
        mistake = _stray_character(source, error)
    except UnexpectedToken as error:
        mistake = _unexpected_token(source, error)
    line = cast(Layout, _parser().options.postlex).line
    raise ParseError(mistake.message, mistake.location, mistake.hint, line[0].line if line else None)


def terminal_pattern(name: str) -> str:
    return _parser().get_terminal(name).pattern.to_regexp()


def keywords_after(text: str) -> set[str]:
    """Those that the grammar allows next. There are none after a mistake."""
    parser = _parser().parse_interactive(text)
    try:
        parser.exhaust_lexer()
    except (LayoutError, UnexpectedCharacters, UnexpectedToken):
        return set()
    return _keywords(parser.accepts())  # type: ignore[no-untyped-call]


@cache
def all_keywords() -> set[str]:
    return _keywords(each.name for each in _parser().terminals)


def _keywords(terminals: Iterable[str]) -> set[str]:
    words = {_terminal(name).strip("`") for name in terminals}
    # One terminal stands for both.
    return {word for word in words if word.isalpha()} | ({"after"} if "before" in words else set())


def _node(item: Tree[Token] | Token, source: Source, depth: int) -> Parsed:
    if isinstance(item, Token):
        value = re.sub(r"\\(.)", r"\1", item[1:-1]) if item.type == "STRING" else str(item)
        span = (item.start_pos or 0, item.end_pos or 0)
        return Parsed(item.type, value, (), item.line or 1, item.column or 1, span)
    meta = item.meta
    line, column, span = 1, 1, (0, 0)
    if not meta.empty:
        # The token that ends a block has no end of its own.
        line, column, span = meta.line, meta.column, (meta.start_pos, meta.end_pos or len(source.text))
    # A chain of powers nests with no brackets. A bracket makes at most three levels of the tree.
    if depth > 3 * limits.NESTING + 10:
        raise InputError(f"powers are nested more than {limits.NESTING} deep", source.at(line, column))
    parts = tuple(None if child is None else _node(child, source, depth + 1) for child in item.children)
    return Parsed(str(item.data), "", parts, line, column, span)


def _stray_character(source: Source, error: UnexpectedCharacters) -> InputError:
    where = source.at(error.line, error.column)
    if error.char in '"\u201c\u201e':
        rest = where.text[where.column :]
        if control := next((c for c in rest if c < " " and c != "\t"), None):
            return InputError(f"this string holds {describe_character(control)}", where, "remove it")
        hint = 'close it on this line; inside it, write \\" for a quote and \\\\ for a backslash'
        return InputError("this string does not end", where, hint)
    if error.char in _OPERATORS:
        hint = _OPERATORS[error.char]
    elif error.char in "'\u2018\u2019":
        hint = "strings stand in double quotes"
    elif not error.char.isascii():
        hint = "outside strings and comments, write plain ASCII"
    else:
        hint = "comments start with `#`" if error.char in "/*%;" else ""
    return InputError(f"unexpected character {describe_character(error.char)}", where, hint)


def _unexpected_token(source: Source, error: UnexpectedToken) -> InputError:
    layout = cast(Layout, _parser().options.postlex)
    token, line = error.token, layout.line
    where = source.at(token.line or 1, token.column or 1)
    if layout.open_brackets and (token.type == "$END" or token.line != layout.open_brackets[-1].line):
        bracket = layout.open_brackets[-1]
        at_bracket = source.at(bracket.line or 1, bracket.column or 1)
        return InputError(
            "this bracket is not closed", at_bracket, "close it, or add the `,` that is missing"
        )
    if token.type == "_INDENT":
        return InputError("unexpected indentation", where, "only the lines after a `:` are indented further")
    expected = sorted({_terminal(name) for name in error.accepts or error.expected})
    found = _TERMINALS[token.type] if token.type.startswith(("_", "$")) and not token.strip() else None
    word = re.match(r"\w+|.?", where.text[where.column - 1 :])
    found = found or f"`{word[0] if word else token}`"
    keywords = [text.strip("`") for text in expected if text.strip("`").isalpha()]
    hint = suggestion(found.strip("`"), keywords, "expected " + _either(expected))
    first = re.match(r"\s*(\w*)", where.text)
    if first and first[1].removesuffix("s") in _MISSING_WORDS:
        hint = _MISSING_WORDS[first[1].removesuffix("s")]
    elif first and first[1] == "else":
        hint = "`else:` stands alone on its line, as far indented as its `if`"
    elif line and line[0].type == "_BRANCH" and token.type == "_NL":
        hint = "end the condition with `:`, and indent its steps below it"
    elif line and line[0].type == "NAME" and len(line) <= 2:
        hint = suggestion(
            line[0], _step_keywords(), "a step starts with a keyword, or reads `pattern = term`"
        )
    elif line and len(line) <= 2 and token == "=":
        hint = f"`{line[0]}` is a keyword: choose another name"
    elif line and line[0].type == "CHECK" and not any(each.type == "COLON" for each in line):
        hint = "a check has a label: `check label: a == b`"
    elif token.isdigit() and "STRING" in error.expected:
        hint = f'write a number as a string: "{token}"'
    return InputError(f"unexpected {found.removeprefix('the ')}", where, hint)


def _step_keywords() -> list[str]:
    rules = {rule.origin.name: rule for rule in _parser().rules}
    steps = [rule.expansion[0].name for rule in _parser().rules if rule.origin.name == "_step"]
    return ["if", *(_terminal(rules[step].expansion[0].name).strip("`") for step in steps if step != "let")]


def _terminal(name: str) -> str:
    return _TERMINALS.get(name) or f"`{_parser().get_terminal(name).pattern.value}`"


def _either(choices: list[str]) -> str:
    return " or ".join(filter(None, [", ".join(choices[:-1]), *choices[-1:]]))
