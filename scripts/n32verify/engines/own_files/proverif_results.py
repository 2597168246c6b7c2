"""What ProVerif said about a user's file.

It prints queries back reordered and rewritten, so each result is matched to its query by the names in it.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from textwrap import shorten

from n32verify.engines.interface import Answer, Finding, Output
from n32verify.engines.own_files.proverif_source import EQUIVALENCE, ProVerifFile, ProVerifQuery, tokens_of
from n32verify.engines.own_files.tokens import is_word

_SUMMARY = re.compile(r"^Verification summary:\n(.*)^-{20,}$", re.MULTILINE | re.DOTALL)
_RESULT = re.compile(
    r"^(?: - )?(Query|Non-interference|Weak secret|Observational equivalence|Diff-equivalence|Equivalence)"
    r"(.*) (is true|is false|cannot be proved)\.$",
    re.MULTILINE,
)
_FAILED_LEMMA = re.compile(r"^ - Lemma (.*?) (?:is false|cannot be proved|is true).*ERROR", re.MULTILINE)
_KINDS = {"Query": "query", "Non-interference": "noninterf", "Weak secret": "weaksecret"}
_REWRITTEN = frozenset(("not", "false", "true", "event", "inj-event", "new", "let", "in", "phase"))


@dataclass(frozen=True)
class _Printed:
    kind: str
    tokens: tuple[str, ...]
    outcome: str


def read_results(file: ProVerifFile, output: Output) -> dict[str, Finding]:
    def for_all(answer: Answer, detail: str) -> dict[str, Finding]:
        return {query.name: Finding(answer, detail=detail) for query in file.queries}

    summary = _SUMMARY.search(output.text)
    if output.status != 0 or not summary:
        return for_all(Answer.ERROR, _failure(output))
    printed = [_printed(file, match) for match in _RESULT.finditer(summary[1])]
    # An equivalence is tried on several processes, each with its own proof of the lemmas.
    is_equivalence = any(each.kind == EQUIVALENCE and each.outcome == "is true" for each in printed)
    if (lemma := _FAILED_LEMMA.search(summary[1])) and not is_equivalence:
        return for_all(Answer.UNKNOWN, f"ProVerif stopped, because it cannot prove the lemma `{lemma[1]}`")
    if len(printed) != len(file.queries):
        return for_all(Answer.ERROR, f"ProVerif gave {len(printed)} results for {len(file.queries)} queries")
    outcomes = _matched(file.queries, printed)
    return {query.name: _finding(file, query, outcomes.get(query.name)) for query in file.queries}


def _failure(output: Output) -> str:
    if error := re.search(r"^(?:File (.*):\n)?Error: (.*)", output.text, re.MULTILINE):
        where = f" ({error[1]})" if error[1] else ""
        hint = "; if a library defines it, name that with --lib" if "not defined" in error[2] else ""
        return f"ProVerif refused the file{where}: {error[2].rstrip('. ')}{hint}"
    return f"ProVerif exited with status {output.status}" if output.status else "ProVerif printed no summary"


def _finding(file: ProVerifFile, query: ProVerifQuery, outcome: str | None) -> Finding:
    if outcome is None:
        return Finding(Answer.ERROR, detail="none of ProVerif's results could be matched to this query")
    if outcome == "cannot be proved":
        return Finding(Answer.UNKNOWN, detail="ProVerif can neither prove nor refute it")
    if outcome == "is false":
        is_reachability = query.tokens[:1] == ("event",) and "==>" not in query.tokens
        return Finding(Answer.BROKEN, detail="the query is false: the event is reachable" * is_reachability)
    if file.axioms:
        advice = "make it a `lemma`, or a `restriction` if it is part of the model"
        axiom = shorten(file.axioms[0], 80, placeholder=" ...")
        return Finding(Answer.UNKNOWN, detail=f"the proof may rest on the unproved `{axiom}`: {advice}")
    return Finding(Answer.HOLDS)


def _printed(file: ProVerifFile, match: re.Match[str]) -> _Printed:
    # What a macro declares comes back as `@1_name`.
    tokens = tuple(tokens_of(file.path, re.sub(r"@\d+_", "", match[2]).replace("(*", "( *")))
    kind = "secret" if tokens[:1] == ("secret",) else _KINDS.get(match[1], EQUIVALENCE)
    return _Printed(kind, () if kind == EQUIVALENCE else tokens, match[3])


def _matched(queries: Sequence[ProVerifQuery], printed: Sequence[_Printed]) -> dict[str, str]:
    """The outcome of each query that has exactly its share of the results."""
    asked = {query.name: _names_asked(query) for query in queries}
    vocabulary = set().union(*asked.values())
    answered = [_names_printed(each, vocabulary) for each in printed]
    # Type converters, for one, are left out of what is printed.
    vocabulary &= set().union(*answered)
    groups: dict[Hashable, tuple[list[ProVerifQuery], list[_Printed]]] = defaultdict(lambda: ([], []))
    for query in queries:
        groups[query.kind, frozenset(asked[query.name] & vocabulary)][0].append(query)
    for each, names in zip(printed, answered, strict=True):
        groups[each.kind, frozenset(names & vocabulary)][1].append(each)
    return {name: outcome for group in groups.values() for name, outcome in _paired(*group).items()}


def _names_asked(query: ProVerifQuery) -> set[str]:
    return {token for token in query.tokens if token[0].isalpha()} - query.variables - _REWRITTEN


def _names_printed(printed: _Printed, vocabulary: set[str]) -> set[str]:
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


def _paired(queries: list[ProVerifQuery], printed: list[_Printed]) -> dict[str, str]:
    """Of queries with the same names: by how they use their variables, and then in the file's order."""
    if len(queries) != len(printed):
        return {}
    asked = [replace(query, tokens=_pattern(query.tokens)) for query in queries]
    answered = [replace(each, tokens=_pattern(each.tokens)) for each in printed]
    if Counter(query.tokens for query in asked) == Counter(each.tokens for each in answered):
        asked.sort(key=lambda query: query.tokens)
        answered.sort(key=lambda each: each.tokens)
    return {query.name: each.outcome for query, each in zip(asked, answered, strict=True)}


def _pattern(tokens: Sequence[str]) -> tuple[str, ...]:
    """The words among the arguments of events, numbered by first use."""
    numbers: dict[str, int] = {}
    pattern = []
    depth = 0
    for before, token in zip(("", *tokens), tokens, strict=False):
        if depth or (token == "(" and before.endswith("event")):
            depth += (token == "(") - (token == ")")
            if is_word(token):
                pattern.append(str(numbers.setdefault(token, len(numbers))))
    return tuple(pattern)
