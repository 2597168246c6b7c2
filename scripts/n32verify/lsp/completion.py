"""What can be typed at a place: the keywords that the grammar allows, and the names of the fitting kind."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from string import ascii_letters, digits
from typing import NamedTuple

from n32verify.language.buffers import Buffers
from n32verify.language.drafts import Statement
from n32verify.language.parser import keywords_after
from n32verify.language.suite import Suite
from n32verify.language.syntax import Node
from n32verify.lsp.declarations import Bindings, Declarations
from n32verify.lsp.lines import (
    Block,
    block_of,
    code,
    code_above,
    depth,
    lexemes,
    logical_start,
    put,
    stand_in,
)
from n32verify.lsp.vocabulary import Kind, Meaning, Meanings, Vocabulary, keyword, steps_of, variable

_IN_A_WORD = f"{ascii_letters}{digits}_./-"
_IDS = r"(?:[\w./-]+ ?, ?)*"
_OPENINGS = {Block.DECLARATIONS: "", Block.STEPS: "setup:\n ", Block.EDITS: "in _:\n "}
_AFTER_A_BRANCH = "setup:\n if _:\n  stop\n "
_STEP_NAME = re.compile(r"\s*(?:drop|replace|before|after)\s+(?:.*\sthrough\s+)?([\w ]*)$")
_ENDS_A_TERM = re.compile(r'[\w")\]] ?$')
_BEFORE_A_TERM = re.compile(r"\b(?:send|receive|secret|if|honest|revealed|for|until|before|after) $")


class Completions(NamedTuple):
    start: int
    """The column from which each replaces what is typed."""
    offers: list[Meaning]


def completions(suite: Suite, path: Path, line: int, column: int) -> Completions:
    lines = suite.buffers.read(path).text.split("\n")
    line = min(line, len(lines) - 1)
    typed = lines[line][:column]
    if any(each.lastgroup in ("COMMENT", "OPEN_STRING") for each in lexemes(typed)):
        return Completions(column, [])
    # A line of spaces has the indentation up to the cursor.
    lines[line] = lines[line] if lines[line].strip() else typed
    first = logical_start(lines, line)
    block = block_of(lines, first)
    start = len(typed.rstrip(_IN_A_WORD))
    before = re.sub(r"\s+", " ", " ".join(map(code, [*lines[first:line], typed[:start] + "|"])))[:-1].lstrip()
    words = Vocabulary(Declarations(_without_line(suite, path, lines, first, block), path))
    keywords = [keyword(word) for word in sorted(keywords_after(_opening(lines, first, block) + before))]
    if block is Block.EDITS and (step := _STEP_NAME.match(typed)):
        return _step_names(words, first, step, keywords)
    names = _names(words, before, block, first)
    return Completions(start, [*names, *keywords])


def _without_line(suite: Suite, path: Path, lines: list[str], index: int, block: Block) -> Suite:
    """A step that is being typed binds nothing yet, and its stand-in marks the place in the role."""
    if block is Block.DECLARATIONS:
        return suite
    rest = list(lines)
    put(rest, index, stand_in(lines, index))
    return replace(suite, buffers=Buffers({**suite.buffers.texts, path.resolve(): "\n".join(rest)}))


def _opening(lines: list[str], index: int, block: Block) -> str:
    """A text after which the parser expects what it would here."""
    sibling = next(
        (lines[at] for at in code_above(lines, index) if depth(lines[at]) <= depth(lines[index])), ""
    )
    follows_if = depth(sibling) == depth(lines[index]) and re.match(r"\s+if\b.*:", code(sibling))
    return _AFTER_A_BRANCH if follows_if else _OPENINGS[block]


def _step_names(words: Vocabulary, index: int, typed: re.Match[str], keywords: list[Meaning]) -> Completions:
    """A step's name may have several words, and an offer replaces them all."""
    edits = (edit for role in words.declared.assembly.drafts.values() for edit in role.edits)
    edit = next((each for each in edits if _is_at(words, each, index)), None)
    role = words.declared.before_edit(edit) if edit else None
    steps = steps_of(role) if role else {}
    done, _, word = typed[1].rpartition(" ")
    if done in steps and not any(name.startswith(typed[1]) for name in steps):
        return Completions(typed.end(1) - len(word), keywords)
    return Completions(typed.start(1), list(steps.values()))


def _names(words: Vocabulary, before: str, block: Block, index: int) -> Iterator[Meaning]:
    """`before` is the logical line up to the word, with single spaces."""

    def follows(pattern: str) -> bool:
        return re.fullmatch(pattern, before) is not None

    names: Meanings = {}
    if block is Block.DECLARATIONS:
        if follows(r'use |variant ?"" ?of '):
            names = words.files(is_library=before == "use ")
        elif follows(rf"(verify|waive) .* under {_IDS}"):
            names = words.scenarios
        elif follows(rf"(verify|waive \S+) {_IDS}"):
            names = words.properties
        elif follows("waive "):
            names = words.provers
        elif follows(rf"run {_IDS}|in |drop role |(role|setup)\b.*\blike "):
            names = {id: role for id, role in words.roles.items() if id in words.declared.roles}
        elif follows(rf"store \w+ ?: ?{_IDS}"):
            names = words.classes
        elif follows(rf"channel \w+ ?: ?{_IDS}"):
            names = words.qualities
        elif follows(r"(define\b.*=|(destructor|weakness)\b.*\().*") and not _ENDS_A_TERM.search(before):
            head = re.findall(r"\w+", before.partition("=")[0])[2:]
            yield from (
                Meaning(Kind.PARAMETER, name) for name in dict.fromkeys(head) if name not in words.symbols
            )
            names = {name: each for name, each in _usable(words).items() if each.kind is not Kind.KEYWORD}
    elif block is Block.STEPS:
        if follows("start (many )?"):
            names = {id: role for id, role in words.roles.items() if id in words.declared.roles}
        elif follows(rf"new [^:]*: ?{_IDS}"):
            names = words.classes
        elif follows("(if )?(put|read|take|unique|absent) "):
            names = words.stores
        elif follows(r"(send|receive) \w+ on "):
            names = words.channels
        elif follows("(begin|end|event|check|send|receive|secret) "):
            names = words.labels(before.strip())
        is_naming = follows(r"new (?!.* for ).*|.*\bas |(new|start|check|begin|end|event) ")
        is_guard = follows(r"(end|event|secret)\b.* if ")
        if not (is_naming or is_guard) and (_BEFORE_A_TERM.search(before) or not _ENDS_A_TERM.search(before)):
            names = _usable(words) | names | _variables(words, index)
    yield from names.values()


def _usable(words: Vocabulary) -> Meanings:
    return {name: each for name, each in words.symbols.items() if each.kind is not Kind.WEAKNESS}


def _variables(words: Vocabulary, index: int) -> Meanings:
    """Those that the role knows on every path to the line."""
    for role in words.declared.roles.values():
        arrivals: list[Bindings] = [
            dict(known) for step, known in words.declared.walk(role) if _is_at(words, step, index)
        ]
        if arrivals:
            everywhere = (name for name in arrivals[0] if all(name in each for each in arrivals))
            return {name: variable(role.id, [each[name] for each in arrivals]) for name in everywhere}
    return {}


def _is_at(words: Vocabulary, item: Node | Statement, index: int) -> bool:
    node = item.node if isinstance(item, Statement) else item
    return node.line == index + 1 and node.source is words.declared.file.source
