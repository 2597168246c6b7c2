"""Says for each word of a file what it means. Colours, hover and definitions are all read from that."""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from n32verify.language.drafts import Statement, name_tokens
from n32verify.language.parser import all_keywords
from n32verify.language.syntax import Node
from n32verify.language.text import Source
from n32verify.lsp.lines import lexemes
from n32verify.lsp.vocabulary import Kind, Meaning, Meanings, Vocabulary, keyword, steps_of, variable

_STORE_STEPS = ("put", "read", "take", "unique", "absent")


class Mention(NamedTuple):
    """Lines and columns count from 0, in code points."""

    line: int
    start: int
    end: int
    meaning: Meaning | str
    """Or the lexeme that it is: `COMMENT`, `STRING`."""


class Mentions:
    def __init__(self, source: Source, vocabulary: Vocabulary) -> None:
        self._source = source
        self._words = vocabulary
        self._found: dict[Node, Meaning] = {}

    def at(self, line: int, column: int) -> Mention | None:
        """The cursor may stand just behind the word."""
        near = (each for each in reversed(self.all) if each.line == line and each.start <= column <= each.end)
        return next((each for each in near if isinstance(each.meaning, Meaning)), None)

    @cached_property
    def all(self) -> list[Mention]:
        """In order. On a line that does not parse, a word goes by its spelling."""
        file = self._words.declared.file
        self._resolve_variables()
        self._visit(file)
        parsed = file.source.text.split("\n")
        named = {(token.line - 1, token.column - 1): token for token in self._found}
        found = []
        for number, line in enumerate(self._source.text.split("\n")):
            is_parsed, past = bool(file.parts[1:]) and parsed[number] == line, 0
            for lexeme in (each for each in lexemes(line) if each.start() >= past):
                meaning: Meaning | str = lexeme.lastgroup or ""
                past = lexeme.end()
                if is_parsed and (token := named.get((number, lexeme.start()))):
                    meaning, past = self._found[token], lexeme.start() + len(token.value)
                elif meaning == "NAME":
                    meaning = self._by_spelling(lexeme[0], line[past:].startswith("("), is_parsed)
                found.append(Mention(number, lexeme.start(), past, meaning))
        return found

    def _by_spelling(self, word: str, is_called: bool, is_parsed: bool) -> Meaning:
        symbol = self._words.symbols.get(word)
        if is_parsed or (word in all_keywords() and not (is_called and symbol)):
            return keyword(word)
        return symbol or Meaning(Kind.FUNCTION if is_called else Kind.VARIABLE, word)

    def _resolve_variables(self) -> None:
        declared = self._words.declared
        for role in declared.roles.values():
            uses: dict[Node, dict[Node, Statement | None]] = {n: {n: None} for n in role.parameters or ()}
            for step, known in declared.walk(role):
                for name in (*name_tokens(step.node), *step.binders):
                    if name.value in known:
                        binder, binding = known[name.value]
                        uses.setdefault(name, {})[binder] = binding
            for name, bindings in uses.items():
                if name.source is declared.file.source:
                    self._found.setdefault(name, variable(role.id, list(bindings.items())))

    def _mark(self, names: Node | None, kind: Kind, known: Meanings) -> None:
        for name in _tokens(names):
            self._found[name] = known.get(name.value) or Meaning(kind, name.value)

    def _visit(self, node: Node) -> None:
        """What is said of a name further out stands."""
        words = self._words
        match node.kind:
            case "NAME" | "ID":
                self._found.setdefault(node, Meaning(Kind.VARIABLE, node.value))
            case "name" | "call" if node[0] not in self._found:
                self._mark(node[0], Kind.VARIABLE if node.kind == "name" else Kind.FUNCTION, words.symbols)
            case "use" | "header" if node[-1].kind == "ID":
                file = words.file(node[-1], is_library=node.kind == "use")
                self._found[node[-1]] = file or Meaning(Kind.FILE, node[-1].value)
            case "verify":
                self._mark(node[0], Kind.PROPERTY, words.properties)
                self._mark(node[1], Kind.SCENARIO, words.scenarios)
            case "waive":
                self._mark(node[0], Kind.PROVER, words.provers)
                self._mark(node[1], Kind.PROPERTY, words.properties)
                self._mark(node[2], Kind.SCENARIO, words.scenarios)
            case "run" | "drop_role" | "amendment" | "role_heading" | "setup_heading":
                self._mark(node.parts[0], Kind.ROLE, words.roles)
            case "branch":
                self._mark(node[1], Kind.ROLE, words.roles)
            case "start_role":
                self._mark(node[1][0], Kind.ROLE, words.roles)
            case "store":
                self._mark(node[0], Kind.STORE, words.stores)
                self._mark(node.parts[1], Kind.CLASS, words.classes)
            case "new":
                self._mark(node.parts[2], Kind.CLASS, words.classes)
            case kind if kind in _STORE_STEPS:
                self._mark(node[0], Kind.STORE, words.stores)
            case "channel":
                self._mark(node[0], Kind.CHANNEL, words.channels)
                self._mark(node[1], Kind.VARIABLE, words.qualities)
            case "route":
                self._mark(node[0], Kind.CHANNEL, words.channels)
            case "send" | "receive" | "check" | "secret":
                self._mark(node.parts[0], Kind.LABEL, words.labels(node.kind))
            case "begin" | "end" | "event":
                self._mark(node[0][0], Kind.LABEL, words.labels(node.kind))
            case "drop" | "replace" | "before" | "after":
                self._mark_steps(node)
            case "constant":
                self._mark(node[0], Kind.CONSTANT, words.symbols)
            case "function" | "message" | "define":
                self._mark(node[0], Kind(node.kind), words.symbols)
                self._mark_parameters(node, node[0], list(node.parts[1] or ()))
            case "destructor" | "weakness":
                self._mark(node[0][0], Kind(node.kind), words.symbols)
                table = words.declared.assembly.symbols.table
                free = [n for n in name_tokens(node[0]) if n.value not in table or table[n.value].parameters]
                self._mark_parameters(node, node[0][0], free)
        for part in node:
            self._visit(part)

    def _mark_parameters(self, declaration: Node, symbol: Node, parameters: list[Node]) -> None:
        known = {name.value: variable(symbol.value, [(name, None)]) for name in reversed(parameters)}
        for name in (*parameters, *name_tokens(declaration)):
            if name.value in known:
                self._found[name] = known[name.value]

    def _mark_steps(self, edit: Node) -> None:
        role = self._words.declared.before_edit(edit)
        steps = steps_of(role) if role else {}
        for reference in [edit[0]] if edit[0].kind == "step_name" else edit[0]:
            name = " ".join(word.value for word in reference)
            self._found |= dict.fromkeys(reference, steps.get(name) or Meaning(Kind.STEP, name))


def _tokens(node: Node | None) -> Iterator[Node]:
    if node is not None:
        yield from node if node.parts else (node,)
