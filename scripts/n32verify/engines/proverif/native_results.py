"""Reads ProVerif's output on a user's file: its results and its warnings.

It prints the queries reordered and rewritten, so results are matched to them by the names that they use. It
exits with 0 after any warning.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from typing import NamedTuple

from n32verify.engines.interface import Answer, Finding, Output
from n32verify.engines.native import REFUSED, ProverWarning
from n32verify.engines.native_tokens import is_word
from n32verify.engines.proverif.native_model import EQUIVALENCE, ProVerifModel, ProVerifQuery, tokens_of

_SUMMARY = re.compile(r"^Verification summary:\n(.*)^-{20,}$", re.MULTILINE | re.DOTALL)
_RESULT = re.compile(
    r"^(?: - )?(Query|Non-interference|Weak secret|Observational equivalence|Diff-equivalence|Equivalence)"
    r"(.*) (is true|is false|cannot be proved)\.$",
    re.MULTILINE,
)
_FAILED_LEMMA = re.compile(r"^ - Lemma (.*?) (?:is false|cannot be proved|is true).*ERROR", re.MULTILINE)
_RESULT_SO_FAR = re.compile(r"^(RESULT) (?!\()(.*) (is true|is false|cannot be proved)\.$", re.MULTILINE)
# With any of these, a printed result may be provisional, or belong to something other than a query.
_NOT_FINAL = re.compile(rb"\b(lemma|induction\w*|choice|diff|public_vars)\b")
_KINDS = {"Query": "query", "RESULT": "query", "Non-interference": "noninterf", "Weak secret": "weaksecret"}
_TO_FORBID = "if it must not happen, add `==> false` to the query"

_REWRITTEN = frozenset(
    ("not", "false", "true", "event", "inj-event", "new", "let", "in", "phase", "real_or_random")
)
_FACT = re.compile(r"(inj-)?event|(attacker|mess|table)(_p\d+)?")

# A `Termination warning` is about the search, and says nothing once that has ended.
_WARNING = re.compile(
    r'^(?:File "(?P<file>.*)", (?P<line>line \d+).*:\n)?Warning: '
    r"(?P<message>the following equations(?s:.*?)are declared convergent.*|.* many\n.*\.(?= If)|.*)",
    re.MULTILINE,
)
_POSITION = re.compile(r", declared at .*(?=, is )|at occurrence\(s\) [^a-z]*|(?:of |in )?\{\d+\} ?")
_REBOUND = re.compile(r"identifier (\S+) rebound")
_HARMLESS = re.compile(
    r'using "noninterf"|The option \w+ has already|nounif declaration|Setting \w+ is deprecated'
    r"|ignore_types set twice|The else branch|Lemmas and axioms containing|lemma .* ignored because"
)


class Printed(NamedTuple):
    kind: str
    tokens: tuple[str, ...]
    outcome: str


def read_results(file: ProVerifModel, output: Output) -> dict[str, Finding]:
    def for_all(answer: Answer, detail: str, last_word: str = "") -> dict[str, Finding]:
        return {query.name: Finding(answer, detail=detail, last_word=last_word) for query in file.queries}

    summary = _SUMMARY.search(_with_letters(output.text))
    if output.status != 0 or not summary:
        return for_all(Answer.ERROR, _failure(output))
    printed = [_printed(file, match) for match in _RESULT.finditer(summary[1])]
    # An equivalence is tried on several processes, each with its own proof of the lemmas.
    is_equivalence = any(each.kind == EQUIVALENCE and each.outcome == "is true" for each in printed)
    if (lemma := _FAILED_LEMMA.search(summary[1])) and not is_equivalence:
        cause = f"cannot prove the lemma `{lemma[1]}`"
        return for_all(Answer.UNKNOWN, f"ProVerif stopped, because it {cause}", cause)
    if len(printed) != len(file.queries):
        return for_all(Answer.ERROR, f"ProVerif gave {len(printed)} results for {len(file.queries)} queries")
    outcomes = _matched(file.queries, printed)
    return {query.name: _finding(file, query, outcomes.get(query.name)) for query in file.queries}


def read_stopped(file: ProVerifModel, text: str) -> dict[str, Finding]:
    """There is no summary to count results by, so a query needs one that has exactly its names."""
    if any(query.kind != "query" for query in file.queries) or any(
        map(_NOT_FINAL.search, file.files.values())
    ):
        return {}
    printed = [_printed(file, match) for match in _RESULT_SO_FAR.finditer(_with_letters(text))]
    asked = {query.name: _names_asked(query) for query in file.queries}
    vocabulary = set().union(*asked.values())
    outcomes: dict[str, str] = {}
    for names in asked.values():
        alike = [each for each in file.queries if asked[each.name] == names]
        answers = [each for each in printed if _names_printed(each, vocabulary) & vocabulary == names]
        outcomes |= _paired(alike, answers, vocabulary)
    # ProVerif can drop or add a name in printing, so a result could be that of a similar open query.
    unanswered = [names for name, names in asked.items() if name not in outcomes]
    return {
        query.name: _finding(file, query, outcomes[query.name])
        for query in file.queries
        if not any(names <= asked[query.name] or names >= asked[query.name] for names in unanswered)
    }


def _with_letters(printed: str) -> str:
    """The runner escapes what is not UTF-8, and ProVerif prints names in Latin-1."""
    return re.sub(r"\\x([c-f][0-9a-f])", lambda escape: chr(int(escape[1], 16)), printed)


def _failure(output: Output) -> str:
    if error := re.search(r"^(?:File (.*):\n)?Error: (.*)", _with_letters(output.text), re.MULTILINE):
        where = f" ({error[1]})" if error[1] else ""
        hint = "; if a library defines it, name that with --lib" if "not defined" in error[2] else ""
        return f"ProVerif {REFUSED}{where}: {error[2].rstrip('. ')}{hint}"
    return f"ProVerif exited with status {output.status}" if output.status else "ProVerif printed no summary"


def _finding(file: ProVerifModel, query: ProVerifQuery, outcome: str | None) -> Finding:
    if outcome is None:
        advice = "give it a `query` declaration of its own"
        return Finding(Answer.ERROR, detail=f"no result of ProVerif's is surely this query's: {advice}")
    if outcome == "cannot be proved":
        return Finding(Answer.UNKNOWN, detail="ProVerif can neither prove nor refute it", last_word=outcome)
    if outcome == "is false" and query.is_reachability:
        return Finding(Answer.HOLDS, detail=f"a run reaches it, which ProVerif calls false; {_TO_FORBID}")
    is_alarm = query.tokens[:1] in (("event",), ("inj-event",)) and "==>" not in query.tokens
    if outcome == "is false":
        return Finding(Answer.BROKEN, detail="read as what must not happen, and a run reaches it" * is_alarm)
    if query.is_reachability:
        advice = f"{_TO_FORBID}, which needs `accept --allow-loss` where it was recorded as reached"
        return Finding(Answer.UNREACHABLE, detail=f"no run reaches it, which ProVerif calls true; {advice}")
    if file.axioms:
        return Finding(
            Answer.CONDITIONAL, detail="it holds if the file's axioms do, which nothing has proved"
        )
    return Finding(Answer.HOLDS, detail="read as what must not happen, and no run reaches it" * is_alarm)


def _printed(file: ProVerifModel, match: re.Match[str]) -> Printed:
    # What a macro declares comes back as `@1_name`.
    tokens = tuple(tokens_of(file.path, re.sub(r"@\d+_", "", match[2]).replace("(*", "( *")))
    kind = "secret" if tokens[:1] == ("secret",) else _KINDS.get(match[1], EQUIVALENCE)
    return Printed(kind, () if kind == EQUIVALENCE else tokens, match[3])


def _matched(queries: Sequence[ProVerifQuery], printed: Sequence[Printed]) -> dict[str, str]:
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


def read_warnings(file: ProVerifModel, text: str) -> list[ProverWarning]:
    """Each once, though ProVerif repeats one for each use of a process. Like ones are numbered."""
    seen: Counter[str] = Counter()
    warnings = []
    for match in {match[0]: match for match in _WARNING.finditer(_with_letters(text))}.values():
        message = " ".join(_POSITION.sub("", re.sub(r"@\d+_", "", match["message"])).split()).rstrip(".")
        seen[message] += 1
        warnings.append(
            ProverWarning(
                text=message if seen[message] == 1 else f"{message} #{seen[message]}",
                place=f"{match['file'].removeprefix('./')}, {match['line']}" if match["file"] else "",
                is_serious=_is_serious(file, message),
            )
        )
    return warnings


def _is_serious(file: ProVerifModel, message: str) -> bool:
    if rebound := _REBOUND.fullmatch(message):
        name = rebound[1]
        return name in file.free_names or any(
            name in q.tokens and name not in q.variables for q in file.queries
        )
    return not _HARMLESS.match(message)
