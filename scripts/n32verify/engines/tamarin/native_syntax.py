"""Splits a user's `.spthy` file into tokens and declarations, as Tamarin does.

`#include`, `#define` and `#ifdef` are carried out. In an included file, Tamarin stops at the first thing that
starts no declaration, and says nothing. So each such file gets a formal comment at its end, which Tamarin
prints with the theory if it got that far.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from n32verify.engines.native import Bundle
from n32verify.engines.native_tokens import Scanner, closing, is_word, spaced, split
from n32verify.errors import InputError
from n32verify.protocol.location import Location

_TOKEN = re.compile(
    r"(?P<skip>\s+|//[^\n]*|[A-Za-z]+\{\*(?:[^*\\]|\\.)*\*\})"
    r"|\#(?:include|define|ifdef|else|endif)\b|all-traces|exists-trace|'[^'\n]+'|\w+|==>|<=>"
)
_BEFORE_A_FORMULA = (":", "all-traces", "exists-trace", "for")
_IGNORED_AT_THE_END = (";", ".", "end")
_RULE = re.compile(r"^[ \t]*(rule[ \t]+\w+)\s*[:\[]", re.MULTILINE)
_COMMENT = re.compile(r"//[^\n]*|/\*.*?\*/", re.DOTALL)
# One ranking of a heuristic: an oracle with its path, a tactic, or letters.
_RANKING = re.compile(r' *(?:[oO] *"([^"\n]+)"|\{[^}\n]*\}|([oO]|[A-Za-z]+))')
_DEEPEST_INCLUDE = 30
_MOST_INCLUDES = 1000

_BLOCKS = frozenset(
    ("builtins", "diffEquivLemma", "equations", "equivLemma", "function", "functions", "heuristic", "macros")
) | {"options", "predicate", "predicates", "process", "tactic"}
_NAMED = frozenset(("axiom", "diffLemma", "export", "lemma", "let", "restriction", "rule", "test"))
_OPTIMISATIONS = frozenset(("translation-compress-events", "translation-state-optimisation"))


class Inclusion(NamedTuple):
    """One reading of an included file."""

    path: Path
    text: str
    end: int
    """The offset up to which Tamarin must read it. What follows declares nothing."""


class Preprocessor:
    """A quoted formula or string is one token, quotes and all."""

    def __init__(self, bundle: Bundle, flags: Iterable[str]) -> None:
        self._bundle = bundle
        self._flags = set(flags)
        self._includes = 0
        self.tokens: list[str] = []
        self.oracles: list[Path] = []
        self.inclusions: list[Inclusion] = []
        self.rules_after_end: list[str] = []

    def read(self, path: Path, chain: tuple[Path, ...] = (), asked_at: Location | None = None) -> None:
        scanner = Scanner(path, self._bundle.text(path, asked_at), _TOKEN, ("/*", "*/"))
        end = None
        for token in scanner:
            is_idle = token in _IGNORED_AT_THE_END
            end = (scanner.start if end is None else end) if is_idle else None
            if token == "#include":
                self._include(scanner, (*chain, path))
            elif token == "#define":
                self._flags.add(scanner.next())
            elif token == "#ifdef":
                if not self._condition(scanner):
                    _skip_branch(scanner, r"#\s*(?:else|endif)")
            elif token == "#else":
                _skip_branch(scanner, "#endif")
            elif token == '"':
                self.tokens.append(self._quoted(scanner))
            elif token != "#endif":
                self.tokens.append(token)
                if token in (":", "=") and self.tokens[-2:-1] == ["heuristic"]:
                    self._note_oracles(scanner, (*chain, path)[0])
                elif token == "end" and not chain and _stands_alone(scanner):
                    self.rules_after_end = _RULE.findall(without_comments(scanner.text[scanner.start :]))
                    return
        if chain:
            self.inclusions.append(Inclusion(path, scanner.text, len(scanner.text) if end is None else end))

    def _include(self, scanner: Scanner, chain: tuple[Path, ...]) -> None:
        where = scanner.location()
        if scanner.next() != '"':
            raise InputError("`#include` needs a path in double quotes", where)
        path = _beside(scanner, scanner.skip_past('"', "a quote")[:-1].strip(), where)
        self._includes += 1
        if path.resolve() in (each.resolve() for each in chain):
            raise InputError(f"{path} includes itself", where)
        if len(chain) > _DEEPEST_INCLUDE or self._includes > _MOST_INCLUDES:
            raise InputError(f"more than {_MOST_INCLUDES} includes, or {_DEEPEST_INCLUDE} in a chain", where)
        self.read(path, chain, where)

    def _condition(self, scanner: Scanner) -> bool:
        tokens = [scanner.next()]
        while tokens[-1] in ("not", "&", "|") or scanner.peek() in ("&", "|", "\u2227", "\u2228"):
            tokens.append(scanner.next())
        plain = [{"\u2227": "&", "\u2228": "|"}.get(token, token) for token in tokens]
        if plain[-1] == "\u00ac":
            plain[-1:] = ["not", scanner.next()]
        return any(
            all((literal[-1] in self._flags) != (len(literal) > 1) for literal in split(alternative, "&"))
            for alternative in split(plain, "|")
        )

    def _quoted(self, scanner: Scanner) -> str:
        is_text = "export" in self.tokens[-3:-2] or "configuration" in self.tokens[-2:-1]
        if is_text or not self.tokens or self.tokens[-1] not in _BEFORE_A_FORMULA:
            return '"' + scanner.skip_past(r'(?<!\\)"' if is_text else '"', "a quote")
        where = scanner.location()
        formula: list[str] = []
        for token in scanner:
            if token == '"':
                return f'"{spaced(formula)}"'
            formula.append(token)
        raise InputError("this formula is never closed by a quote", where)

    def _note_oracles(self, scanner: Scanner, theory: Path) -> None:
        """One without a path is named after the theory, or else is `oracle`."""
        position = scanner.position
        while ranking := _RANKING.match(scanner.text, position):
            position = ranking.end()
            if ranking[1]:
                self.oracles.append(_beside(scanner, ranking[1], scanner.location()))
            elif "o" in (ranking[2] or "").lower():
                names = (theory.name.partition(".")[0] + ".oracle", "oracle")
                self.oracles += [each.with_name(name) for each in (scanner.path, theory) for name in names]


def tokens_of(formula: str) -> list[str]:
    return re.findall(r"'[^'\n]+'|\w+|\S", formula)


def without_comments(text: str) -> str:
    return _COMMENT.sub("", text)


def _skip_branch(scanner: Scanner, closer: str) -> None:
    """Tamarin skips to the first closer, without regard to nesting or comments."""
    where = scanner.location()
    skipped = scanner.skip_past(closer, "`#endif`")
    if re.search(r"#ifdef\b", without_comments(skipped)):
        message = "Tamarin skips from here to the `#else` or `#endif` of another `#ifdef`"
        raise InputError(message, where, "close this one first, and join nested conditions with `&`")
    if skipped.endswith("else") and "//" in skipped.rpartition("\n")[2]:
        message = "Tamarin takes an `#else` in a comment for the `#else` of this `#ifdef`"
        raise InputError(message, where, "delete it from the comment")


def _beside(scanner: Scanner, name: str, where: Location) -> Path:
    if Path(name).is_absolute():
        hint = "give it relative to this file, so that it means the same on every machine"
        raise InputError(f"the path {name} is absolute", where, hint)
    return scanner.path.parent / name


def _stands_alone(scanner: Scanner) -> bool:
    """Tamarin ignores what follows the theory's `end`, but `end` is not reserved."""
    return scanner.location().text.rstrip() == "end"


def predicates(tokens: list[str]) -> dict[str, list[str]]:
    return _definitions(tokens, ("predicate", "predicates"), "<=>")


def macros(tokens: list[str]) -> dict[str, list[str]]:
    return _definitions(tokens, ("macros",), "=")


def options(tokens: list[str]) -> list[str]:
    """Those that choose the semantics of a process."""
    given = {"".join(part) for block in _blocks(tokens, ("options",)) for part in split(block, ",")}
    return sorted(given - _OPTIMISATIONS)


def restrictions(tokens: list[str]) -> Iterator[list[str]]:
    """With those that a rule embeds, and under their old name `axiom`."""
    rule: list[str] = []
    for index, token in enumerate(tokens):
        if token == "rule":
            rule = ["rule", *_name(tokens, index), ":"]
        elif token in ("restriction", "axiom") and _starts_declaration(tokens, index):
            end = next((i for i in range(index, len(tokens)) if tokens[i].startswith('"')), index)
            yield ["restriction", *tokens[index + 1 : end + 1]]
        elif tokens[index : index + 2] == ["_restrict", "("]:
            yield [*rule, *tokens[index : closing(tokens, index + 1) + 1]]


def is_diff(tokens: list[str]) -> bool:
    """`diffEquivLemma` is only for export to other tools, and Tamarin reads it without `--diff`."""
    is_sided = any(each[2:4] in (["[", "left"], ["[", "right"]) for each in restrictions(tokens))
    compares = ("diff", "(") in pairwise(tokens) and "diffEquivLemma" not in tokens
    return "diffLemma" in tokens or is_sided or compares


def rules(tokens: list[str]) -> Iterator[str]:
    """The names of the protocol's rules. A stored proof has the word too, in `rule-equivalence`."""
    for index, token in enumerate(tokens):
        if token == "rule" and "AC" not in tokens[index : name_index(tokens, index)]:
            yield from filter(is_word, _name(tokens, index))


def unchecked_rules(tokens: list[str]) -> Iterator[str]:
    """The rules that are excused from the derivation check."""
    for index, token in enumerate(tokens):
        if token == "rule":
            start = name_index(tokens, index)
            has_attributes = tokens[start + 1 : start + 2] == ["["]
            if has_attributes and "no_derivcheck" in tokens[start : closing(tokens, start + 1)]:
                yield spaced(("rule", tokens[start], "[", "no_derivcheck", "]"))


def name_index(tokens: Sequence[str], keyword: int) -> int:
    """Where the name of a rule or lemma stands."""
    return keyword + (5 if tuple(tokens[keyword + 1 : keyword + 3]) == ("(", "modulo") else 1)


def _name(tokens: list[str], keyword: int) -> list[str]:
    start = name_index(tokens, keyword)
    return tokens[start : start + 1]


def _definitions(tokens: list[str], keywords: tuple[str, ...], sign: str) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for block in _blocks(tokens, keywords):
        name = ""
        for part in split(block, ","):
            # A comma may also stand in a tuple `<a, b>`.
            is_new = part[1:2] == ["("] and part[closing(part, 1) + 1 :][:1] == [sign]
            name = part[0] if is_new else name
            found[name] = part if is_new else [*found.get(name, ()), ",", *part]
    return found


def _blocks(tokens: list[str], keywords: tuple[str, ...]) -> Iterator[list[str]]:
    for start, (keyword, colon) in enumerate(pairwise(tokens)):
        if keyword in keywords and colon == ":":
            ends = (index for index in range(start + 2, len(tokens)) if _starts_declaration(tokens, index))
            yield tokens[start + 2 : next(ends, len(tokens))]


def _starts_declaration(tokens: list[str], index: int) -> bool:
    """Few keywords are reserved: a variable may be called `test` or `end`."""
    keyword = tokens[index]
    if keyword in _BLOCKS:
        return tokens[index + 1 : index + 2] in ([":"], ["["])
    if keyword in _NAMED:
        start = name_index(tokens, index)
        name, after, *_ = (*tokens[start : start + 2], "", "")
        is_header = after in (":", "[") and is_word(name) and not _starts_declaration(tokens, index + 1)
        return is_header or keyword in ("let", "rule")
    return keyword == "end" and index == len(tokens) - 1


def add_end_marks(bundle: Bundle, inclusions: Sequence[Inclusion]) -> tuple[tuple[str, str], ...]:
    """Marks the prover's copies. It returns the mark and the path of each inclusion."""
    marks: dict[str, str] = {}
    for path, text, end in reversed(inclusions):
        if bundle.name(path) in marks:
            continue
        mark = marks[bundle.name(path)] = f"n32verify: end of included file {len(marks) + 1}."
        # Tidying keeps lines and columns. The last line may be a comment without its line end.
        *above, last = text[:end].split("\n")
        lines = [*bundle[path].decode().split("\n"), ""]
        line = lines[len(above)]
        # The directive keeps a list that ends in a comma from taking `text` for its next item.
        lines[len(above)] = f"{line[: len(last)]} #define n32verify text{{* {mark} *}} {line[len(last) :]}"
        bundle.add(path, "\n".join(lines).encode())
    return tuple((marks[bundle.name(each.path)], str(each.path)) for each in inclusions)
