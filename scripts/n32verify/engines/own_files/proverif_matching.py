"""Which of ProVerif's results belongs to which query. It prints them reordered and rewritten."""

import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from typing import NamedTuple

from n32verify.engines.own_files.proverif_source import ProVerifQuery
from n32verify.engines.own_files.tokens import is_word

_REWRITTEN = frozenset(
    ("not", "false", "true", "event", "inj-event", "new", "let", "in", "phase", "real_or_random")
)
_FACT = re.compile(r"(inj-)?event|(attacker|mess|table)(_p\d+)?")


class Printed(NamedTuple):
    kind: str
    tokens: tuple[str, ...]
    outcome: str


def matched(queries: Sequence[ProVerifQuery], printed: Sequence[Printed]) -> dict[str, str]:
    """The outcome of each query that has exactly its share of the results."""
    asked = {query.name: _names_asked(query) for query in queries}
    vocabulary = set().union(*asked.values())
    answered = [_names_printed(each, vocabulary) for each in printed]
    # Type converters, for one, are left out of what is printed.
    vocabulary &= set().union(*answered)
    groups: dict[Hashable, tuple[list[ProVerifQuery], list[Printed]]] = defaultdict(lambda: ([], []))
    for query in queries:
        groups[query.kind, _encoding(query.tokens), frozenset(asked[query.name] & vocabulary)][0].append(
            query
        )
    for each, names in zip(printed, answered, strict=True):
        groups[each.kind, _encoding(each.tokens), frozenset(names & vocabulary)][1].append(each)
    return {
        name: outcome for group in groups.values() for name, outcome in _paired(*group, vocabulary).items()
    }


def _encoding(tokens: Sequence[str]) -> Hashable:
    """ProVerif keeps the file's order only among the queries that it encodes in one process."""
    words = [re.sub(r"(_\d+)+$", "", token) for token in tokens if is_word(token)]
    public = words[words.index("public_vars") + 1 :] if "public_vars" in words else []
    options = {word for word in words if re.fullmatch(r"(pv_)?(real_or_random|reachability)|cv_\w+", word)}
    is_real_or_random = bool(options & {"real_or_random", "pv_real_or_random"})
    return frozenset(public) - options, tuple(words[1:2]) if is_real_or_random else ()


def _names_asked(query: ProVerifQuery) -> set[str]:
    return {token for token in query.tokens if token[0].isalpha()} - query.variables - _REWRITTEN


def _names_printed(printed: Printed, vocabulary: set[str]) -> set[str]:
    """A name comes back with `[...]` and perhaps a number, and a predicate with its phase."""
    names = set()
    depth = 0
    for token, following in zip(printed.tokens, (*printed.tokens[1:], ""), strict=False):
        depth += (token == "[") - (token == "]")
        if token in vocabulary and (depth == 0 or printed.kind == "secret"):
            names.add(token)
        elif depth == 0 and (following in ("(", "[") or printed.kind == "secret" or "public_vars" in names):
            names.add(re.sub(r"_p?\d+$", "", token))
    return names


def _paired(queries: list[ProVerifQuery], printed: list[Printed], vocabulary: set[str]) -> dict[str, str]:
    """Queries with the same names are told apart by the arguments of their facts, where that works."""
    asked = [_pattern(query.tokens, vocabulary) for query in queries]
    answered = [_pattern(each.tokens, vocabulary) for each in printed]
    if Counter(asked) != Counter(answered):
        return _in_order(queries, printed)
    outcomes: dict[str, str] = {}
    for wanted in set(asked):
        outcomes |= _in_order(
            [query for query, pattern in zip(queries, asked, strict=True) if pattern == wanted],
            [each for each, pattern in zip(printed, answered, strict=True) if pattern == wanted],
        )
    return outcomes


def _in_order(queries: list[ProVerifQuery], printed: list[Printed]) -> dict[str, str]:
    """Induction reorders the results of one declaration, so there their order says nothing."""
    batches = [query.induction_batch for query in queries if query.induction_batch is not None]
    is_ambiguous = len(set(batches)) < len(batches) and len({each.outcome for each in printed}) > 1
    if len(queries) != len(printed) or is_ambiguous:
        return {}
    return {query.name: each.outcome for query, each in zip(queries, printed, strict=True)}


def _pattern(tokens: Sequence[str], vocabulary: set[str]) -> tuple[str, ...]:
    """The words among the arguments of facts, with variables numbered by first use."""
    numbers: dict[str, int] = {}
    pattern = []
    depth = brackets = 0
    for before, token in zip(("", *tokens), tokens, strict=False):
        brackets += (token == "[") - (token == "]")
        if not brackets and (depth or (token == "(" and _FACT.fullmatch(before))):
            depth += (token == "(") - (token == ")")
            name = token if token in vocabulary else re.sub(r"_\d+$", "", token)
            if is_word(token) and token != "new":
                pattern.append(name if name in vocabulary else str(numbers.setdefault(token, len(numbers))))
    return tuple(pattern)
