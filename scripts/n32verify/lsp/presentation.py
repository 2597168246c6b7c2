"""Writes errors, verdicts and meanings in the protocol's types, with columns in the editor's units."""

import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from lsprotocol import types
from pygls.workspace import PositionCodec

from n32verify.errors import InputError
from n32verify.lsp.completion import Completions
from n32verify.lsp.documents import Document, Documents
from n32verify.lsp.mentions import Mention
from n32verify.lsp.verdicts import Tone, Verdicts
from n32verify.lsp.vocabulary import Kind, Meaning
from n32verify.protocol.location import Location

NAME = "n32verify"

_Item = types.CompletionItemKind
# Only the standard types of token, since every theme has colours for those.
_LOOKS = {
    Kind.KEYWORD: ("keyword", _Item.Keyword),
    Kind.CONSTANT: ("enumMember", _Item.Constant),
    Kind.FUNCTION: ("function", _Item.Function),
    Kind.MESSAGE: ("struct", _Item.Struct),
    Kind.DESTRUCTOR: ("function", _Item.Function),
    Kind.WEAKNESS: ("function", _Item.Function),
    Kind.MACRO: ("macro", _Item.Function),
    Kind.VARIABLE: ("variable", _Item.Variable),
    Kind.PARAMETER: ("parameter", _Item.Variable),
    Kind.ROLE: ("class", _Item.Class),
    Kind.STORE: ("property", _Item.Field),
    Kind.CHANNEL: ("property", _Item.Field),
    Kind.LABEL: ("event", _Item.Event),
    Kind.STEP: ("event", _Item.Reference),
    Kind.PROPERTY: ("interface", _Item.Property),
    Kind.SCENARIO: ("enum", _Item.Enum),
    Kind.CLASS: ("type", _Item.TypeParameter),
    Kind.FILE: ("namespace", _Item.Module),
    Kind.PROVER: ("namespace", _Item.Module),
}
_LEXEMES = {
    "COMMENT": "comment",
    "STRING": "string",
    "OPEN_STRING": "string",
    "NUMBER": "number",
    "OPERATOR": "operator",
}
_TOKEN_TYPES = list(dict.fromkeys((*(token for token, _ in _LOOKS.values()), *_LEXEMES.values())))
LEGEND = types.SemanticTokensLegend(token_types=_TOKEN_TYPES, token_modifiers=[])
_SEVERITIES = {
    Tone.PROVED: types.DiagnosticSeverity.Hint,
    Tone.OPEN: types.DiagnosticSeverity.Information,
    Tone.WRONG: types.DiagnosticSeverity.Warning,
}
_WORD = re.compile(r'"[^"]*"?|\w[\w./-]*|.?')
_BYTE_ORDER_MARK = "\ufeff"


class Presenter:
    """For one document as it stands. Columns come in code points, and after any byte order mark."""

    def __init__(self, document: Document, documents: Documents, codec: PositionCodec) -> None:
        self.document = document
        self._documents = documents
        self._codec = codec
        self._lines = document.text.split("\n")

    def column(self, position: types.Position) -> int:
        line = self._lines[position.line] if position.line < len(self._lines) else ""
        units = column = 0
        while column < len(line) and units < position.character:
            units, column = units + self._codec.client_num_units(line[column]), column + 1
        return max(0, column - _marks(line, position.line))

    def range(self, line: int, start: int, end: int, lines: Sequence[str] | None = None) -> types.Range:
        lines = self._lines if lines is None else lines
        if line >= len(lines):
            line, start, end = len(lines) - 1, len(lines[-1]), len(lines[-1])
        return self._within(lines[line], line, start, end)

    def _within(self, text: str, line: int, start: int, end: int) -> types.Range:
        prefixes = (text[: column + _marks(text, line)] for column in (start, end))
        units = (len(each) if each.isascii() else self._codec.client_num_units(each) for each in prefixes)
        return types.Range(*(types.Position(line, each) for each in units))

    def location(self, place: Location, *, whole_step: bool = False) -> types.Location:
        """Of the word that starts there."""
        line, start = place.line - 1, place.column - 1
        word = _WORD.match(place.text, start)
        end = (
            len(re.sub(r'\s*(@\s*["“„].*|#.*)?$', "", place.text))
            if whole_step
            else word.end()
            if word
            else start
        )
        if document := self._documents.holding(Path(place.path)):
            lines = self._lines if document is self.document else document.text.split("\n")
            return types.Location(document.uri, self.range(line, start, max(start, end), lines))
        return types.Location(
            Path(place.path).absolute().as_uri(), self._within(place.text, line, start, end)
        )

    def diagnostics(self) -> list[types.Diagnostic]:
        found = [*map(self._error, self.document.snapshot.checked.errors)]
        found += map(self._verdicts, self.document.verdicts())
        if (answer := self.document.current_answer) and answer.fault:
            lack = "the verdicts are not complete" if answer.cells else "there are no verdicts"
            found.append(self.notice(f"{lack}: {answer.fault}", types.DiagnosticSeverity.Warning))
        return found

    def notice(self, message: str, severity: types.DiagnosticSeverity) -> types.Diagnostic:
        """On the file as a whole."""
        return types.Diagnostic(self.range(0, 0, len(self._lines[0])), message, severity, source=NAME)

    def _error(self, error: InputError) -> types.Diagnostic:
        message, where = error.message + f"\nhint: {error.hint}" * bool(error.hint), error.location
        diagnostic = self.notice(message, types.DiagnosticSeverity.Error)
        if where and self._is_own(where):
            diagnostic.range = self.location(where).range
        elif where:
            diagnostic.message = f"{Path(where.path).name}:{where.line}: {message}"
            diagnostic.related_information = [
                types.DiagnosticRelatedInformation(self.location(where), error.message)
            ]
            if reference := self.document.snapshot.declared.reference_to(Path(where.path)):
                diagnostic.range = self.location(reference.location).range
        return diagnostic

    def _is_own(self, place: Location) -> bool:
        return Path(place.path).resolve() == self.document.path.resolve()

    def _verdicts(self, shown: Verdicts) -> types.Diagnostic:
        is_own, page = shown.place == shown.claim, shown.links[0].page
        inherited = [types.DiagnosticRelatedInformation(self.location(shown.claim), "the claim")]
        return types.Diagnostic(
            self.location(shown.place, whole_step=is_own).range,
            "\n".join((shown.headline, *shown.notes)),
            _SEVERITIES[shown.tone],
            code=shown.verdict.value,
            code_description=types.CodeDescription(page) if page else None,
            source=NAME,
            related_information=None if is_own else inherited,
        )

    def verdicts_at(self, span: types.Range) -> list[Verdicts]:
        """Those on these lines. Where a variant's line has several inherited ones, the cursor picks."""
        on_lines = [
            v for v in self.document.verdicts() if span.start.line < v.place.line <= span.end.line + 1
        ]
        words = ((each, self.location(each.place).range) for each in on_lines if each.place != each.claim)
        return [each for each, word in words if word.start <= span.start <= word.end] or on_lines

    def tokens(self, mentions: Iterable[Mention]) -> types.SemanticTokens:
        data: list[int] = []
        line = column = 0
        for each in mentions:
            span = self.range(each.line, each.start, each.end)
            start, length = span.start.character, span.end.character - span.start.character
            name = _LEXEMES[each.meaning] if isinstance(each.meaning, str) else _LOOKS[each.meaning.kind][0]
            data += [
                each.line - line,
                start - column * (each.line == line),
                length,
                _TOKEN_TYPES.index(name),
                0,
            ]
            line, column = each.line, start
        return types.SemanticTokens(data)

    def hover(self, mention: Mention | None, position: types.Position) -> types.Hover | None:
        meaning = mention.meaning if mention else None
        parts = []
        if isinstance(meaning, Meaning):
            places = (f"{Path(each.path).name}:{each.line}" for each in meaning.places())
            parts.append("\n\n".join(filter(None, (*_paragraphs(meaning), _prose(", ".join(places))))))
        for shown in self.verdicts_at(types.Range(position, position)):
            links = (f"[{_prose(link.title)}](<{link.page}>)" for link in shown.links if link.page)
            items = "".join(f"\n- {item}" for item in (*map(_prose, shown.notes), *links))
            parts.append(f"**{_prose(shown.headline)}**\n{items}")
        if not any(parts):
            return None
        span = self.range(mention.line, mention.start, mention.end) if mention else None
        return types.Hover(_markdown("\n\n---\n\n".join(filter(None, parts))), span)

    def completion_list(self, found: Completions, position: types.Position) -> types.CompletionList:
        span = self.range(position.line, found.start, self.column(position))
        items = [
            types.CompletionItem(
                each.name,
                kind=_LOOKS[each.kind][1],
                detail=each.code.partition("\n")[0] or None,
                documentation=_markdown(text) if (text := "\n\n".join(_sentences(each))) else None,
                text_edit=types.TextEdit(span, each.name),
            )
            for each in found.offers
        ]
        return types.CompletionList(is_incomplete=False, items=items)


def _marks(text: str, line: int) -> int:
    return 0 if line else len(text) - len(text.lstrip(_BYTE_ORDER_MARK))


def _markdown(text: str) -> types.MarkupContent:
    return types.MarkupContent(types.MarkupKind.Markdown, text)


def _paragraphs(meaning: Meaning) -> Iterator[str]:
    if meaning.code:
        fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", meaning.code))])
        yield f"{fence}handshake\n{meaning.code}\n{fence}"
    yield from _sentences(meaning)


def _sentences(meaning: Meaning) -> Iterator[str]:
    yield from map(_prose, meaning.text)
    if meaning.source:
        yield f"Source: {_prose(meaning.source)}"


def _prose(text: str) -> str:
    """Only its backticks count as Markdown, so that no comment or title can make a link or load an image."""
    return re.sub(
        r"(?<!`)(`[^`]+`)(?!`)|[\\`*\[\]<]", lambda found: found[1] or f"\\{found[0]}", " ".join(text.split())
    )
