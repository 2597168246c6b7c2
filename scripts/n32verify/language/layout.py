"""Turns line ends into the ends of lines and blocks, and refuses deep nesting before anything recurses."""

from collections.abc import Iterator

from lark import Token
from lark.lark import PostLex

from n32verify.language import limits

_LABELLED_STEPS = ("CHECK", "SEND", "RECEIVE")


class LayoutError(Exception):
    def __init__(self, message: str, token: Token, hint: str) -> None:
        super().__init__(message)
        self.token, self.hint = token, hint


class Layout(PostLex):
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
