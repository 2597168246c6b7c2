"""Reads a user's `.pv` file without ProVerif: its libraries, its queries, and what its proofs assume."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain, pairwise, takewhile
from pathlib import Path
from typing import NamedTuple, Self

from n32verify.engines.interface import Finding, Output
from n32verify.engines.native import (
    UNTIDY,
    Bundle,
    NativeFlags,
    NativeModel,
    ProverWarning,
    Query,
    as_argument,
)
from n32verify.engines.native_tokens import (
    Definitions,
    Scanner,
    closing,
    spaced,
    split,
    tokens_hash,
    where_clauses,
)
from n32verify.engines.proverif import PROVERIF
from n32verify.errors import InputError
from n32verify.protocol.location import Location

ENCODING = "latin-1"
EQUIVALENCE = "equivalence"
_DEFAULT_LIBRARY = "default.pvl"
_TOKEN = re.compile(
    r"""(?P<skip>[ \t\r\n\f]+)|"(?:[^"\\]|\\.)*"|inj-event|[\w']+|==>|<=>|<->|<-R|<[=>-]|[>]=|->|&&|\|\|"""
)
_COMMAND = re.compile(r"\bproverif((?:[ \t]+-lib[ \t]+[\w./+-]+)+)")
_LEGIBLE = re.compile(r"[\0-\x7f\xc0-\xd6\xd8-\xf6\xf8-\xff]*")
_MOST_EXPANSIONS = 10_000
_QUERY_KEYWORDS = ("query", "noninterf", "weaksecret")
_ERROR = re.compile(r'^File "(.*)", line (\d+), characters? (\d+).*:\nError: (.*)', re.MULTILINE)

# These steer the search or the display. A setting that is not known here counts as an assumption.
_SOUND_SETTING = re.compile(
    r"verbose\w+|abbreviate\w+|feature\w*|nounif\w+|redundan\w+|reject\w+|\w+Derivation|trace\w+|simpEq\w+"
    r"|induction(Lemmas|Queries)|(saturation|verification)Application|max(Depth|Hyp|InequalityChain)"
    r"|move(new|let)|precise(Actions|LetExpand)|expand(IfTermsToTerms|SimplifyIfCst)|(interactiveS|s)wapping"
    r"|remove(EventsForLemma|UselessClausesBeforeDisplay)|allowDiffPatterns|cleanupThreshold|color|eqInNames"
    r"|reconstructTrace|selFun|simplifyProcess|stopTerm|symbOrder|unifyTrieTermMaxDepth"
)
_DEFAULTS = {
    "attacker": "active",
    "eqTreatment": "convLin",
    "ignoreTypes": "true",
    "keyCompromise": "none",
    "predicatesImplementable": "check",
    "privateCommOnPublicTerms": "true",
}
_SYNONYMS = {"yes": "true", "no": "false"}
_TYPE_SYNONYMS = {**_SYNONYMS, "all": "true", "none": "false", "attacker": "false"}
# No value of these is the weaker one: each asks another question.
_PART_OF_THE_QUERY = ("keyCompromise", "privateCommOnPublicTerms")

FACTS = ("event", "inj-event", "table")
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
# Searched for in a name's words, joined by spaces. The long ones count inside a word too: `keyleaked`.
_ALARM = re.compile(
    r"\b(bad|bug|err(or)?|fail(s|ed|ure)?|forge|mitm|never|(can|must|should) ?not)\b"
    r"|adversary|attack|breach|broken|cheat|compromise|disclos|exposed|flaw|forbidden|forge(d|ry)|hijack"
    r"|illegal|impersonat|impossible|insecure|intruder|leak|mismatch|replayed|spoof|stolen|tamper"
    r"|unauthori[sz]ed|unexpected|unreachable|unsafe|violat|wrong"
)


class Span(NamedTuple):
    """Where a declaration stands, from its keyword to its full stop."""

    file: str
    start: int
    end: int


class _Keyword(str):
    """Of a query's declaration. It takes its place along through the expansion of macros."""

    span: Span


@dataclass(frozen=True, kw_only=True)
class ProVerifQuery(Query):
    kind: str
    """`query`, `secret`, `noninterf`, `weaksecret` or `equivalence`."""
    tokens: tuple[str, ...] = ()
    variables: frozenset[str] = frozenset()
    induction_batch: int | None = None
    """The number of its declaration, if that may be proved by induction."""
    span: Span | None = None
    """An equivalence has no declaration."""


@dataclass(frozen=True, kw_only=True)
class ProVerifModel(NativeModel):
    queries: tuple[ProVerifQuery, ...]
    axioms: tuple[str, ...]
    free_names: frozenset[str]
    read_order: tuple[str, ...]
    """Its libraries and then itself, as in `files`."""

    def _narrowed(self) -> Self:
        """ProVerif takes each declaration by itself, so the others can be blanked out."""
        kept = {query.span for query in self.queries if query.name in self.chosen}
        gone = {query.span: "" for query in self.queries if query.span and query.span not in kept}
        queries = tuple(query for query in self.queries if query.span in kept)
        return replace(self, queries=queries, files=self.rewritten(gone))

    def parts(self) -> list[tuple[str, ...]]:
        together = defaultdict(list)
        for query in self.queries:
            if query.name in self.asked:
                together[query.span].append(query.name)
        return [*map(tuple, together.values())]

    def rewritten(self, declarations: Mapping[Span, str]) -> dict[str, bytes]:
        """The files, with other text in these places."""
        files = dict(self.files)
        for (name, start, end), text in sorted(declarations.items(), reverse=True):
            blank = re.sub(rb"[^\n]", b" ", files[name][start:end])
            files[name] = files[name][:start] + text.encode(ENCODING) + blank + files[name][end:]
        return files

    def premise_model(self, names: Collection[str]) -> tuple[NativeModel, Mapping[str, str]] | None:
        from n32verify.engines.proverif.native_premises import premise_model

        return premise_model(self, names)

    def read_results(self, output: Output) -> dict[str, Finding]:
        from n32verify.engines.proverif.native_results import read_results

        return read_results(self, output)

    def read_stopped(self, printed: str) -> dict[str, Finding]:
        from n32verify.engines.proverif.native_results import read_stopped

        return read_stopped(self, printed)

    def read_warnings(self, printed: str) -> list[ProverWarning]:
        from n32verify.engines.proverif.native_results import read_warnings

        return read_warnings(self, printed)


def tokens_of(path: Path, text: str) -> list[str]:
    return list(_scanner(path, text))


def _scanner(path: Path, text: str) -> Scanner:
    return Scanner(path, text, _TOKEN, ("(*", "*)"))


def legible(own: bytes, text: str) -> bytes:
    """ProVerif reads Latin-1. It takes any byte in a comment, and elsewhere only that code's letters."""
    with suppress(InputError):
        tokens = tokens_of(Path(), own.decode(ENCODING))
        if not UNTIDY.search(own) and all(map(_LEGIBLE.fullmatch, tokens)):
            return own
    return text.encode(ENCODING, "replace")


def read_file(path: Path, model_id: str, bundle: Bundle, flags: NativeFlags) -> ProVerifModel:
    libraries = _libraries(path, bundle, flags)
    for library in libraries:
        bundle.text(library)
    files = bundle.files()
    tokens = [
        token for each in (*libraries, path) for token in _placed_tokens(each, bundle.name(each), files)
    ]
    declarations = _declarations(path, tokens)
    queries = _declared_queries(declarations)
    definitions = _query_definitions(declarations)
    queries = [_completed(query, queries, definitions) for query in queries]
    if not queries and {EQUIVALENCE, "choice", "diff"} & set(tokens):
        queries = [_equivalence(tokens, declarations)]
    if not queries:
        raise InputError(f"{path} has no query", hint="declare one before `process`")
    settings = "".join(f" under {setting}" for setting in _query_settings(declarations))
    queries = [replace(query, statement=query.statement + settings) for query in queries]
    if not libraries:
        # Or else ProVerif would take one from beside its executable, which no hash covers.
        files[_DEFAULT_LIBRARY] = b""
    return ProVerifModel(
        id=model_id,
        path=path,
        engine=PROVERIF.name,
        queries=_named(queries),
        axioms=tuple(spaced(each) for each in declarations if each[0] == "axiom"),
        assumptions=tuple(dict.fromkeys(_assumptions(declarations))),
        free_names=_free_names(declarations),
        model_hash=tokens_hash(tokens),
        sources=tuple(bundle.sources),
        files=files,
        arguments=_arguments(path, libraries, bundle),
        read_order=tuple(map(bundle.name, (*libraries, path))),
    )


def queries_in(file: ProVerifModel, files: Mapping[str, bytes]) -> tuple[ProVerifQuery, ...]:
    """Of a rewritten copy. Each is read as what must not happen."""
    tokens = [token for name in file.read_order for token in _placed_tokens(file.path, name, files)]
    return _named(_declared_queries(_declarations(file.path, tokens)))


def parsing(path: Path, bundle: Bundle, flags: NativeFlags) -> tuple[str, ...]:
    libraries = _libraries(path, bundle, flags)
    return "-parse-only", *_arguments(path, [each for each in libraries if each in bundle], bundle)


def syntax_error(printed: str) -> tuple[Location, str] | None:
    found = _ERROR.search(printed)
    return found and (Location(found[1], int(found[2]), int(found[3])), found[4].rstrip(". "))


def _libraries(path: Path, bundle: Bundle, flags: NativeFlags) -> list[Path]:
    text = bundle.text(path)
    return list(flags.libraries) or _usual_libraries(path, text)


def _arguments(path: Path, libraries: Sequence[Path], bundle: Bundle) -> tuple[str, ...]:
    options = (word for library in libraries for word in ("-lib", as_argument(bundle.name(library))))
    return *options, as_argument(bundle.name(path))


def _placed_tokens(path: Path, name: str, files: Mapping[str, bytes]) -> Iterator[str]:
    """From the bytes that ProVerif gets, so that offsets count in those."""
    scanner, keyword = _scanner(path, files[name].decode(ENCODING)), None
    for token in scanner:
        if token in _QUERY_KEYWORDS:
            token = keyword = _Keyword(token)
            keyword.span = Span(name, scanner.start, len(scanner.text))
        elif token == "." and keyword is not None:
            keyword.span, keyword = keyword.span._replace(end=scanner.position), None
        yield token


def _declarations(path: Path, tokens: list[str]) -> list[list[str]]:
    main = next((i for i, token in enumerate(tokens) if token in ("process", EQUIVALENCE)), len(tokens))
    return list(_MacroExpander(path).declarations(tokens[:main], {}))


def _declared_queries(declarations: list[list[str]]) -> list[ProVerifQuery]:
    always = any("inductionQueries" in each for each in declarations)
    return [
        replace(query, induction_batch=number) if always or "induction" in declaration else query
        for number, declaration in enumerate(declarations)
        for query in _queries(declaration)
    ]


def _with_suffix(library: Path) -> Path:
    return library if library.suffix.lower() == ".pvl" else library.with_name(f"{library.name}.pvl")


def _usual_libraries(path: Path, text: str) -> list[Path]:
    """Those of a command that the file's comments give, or else ProVerif's default."""
    for command in _COMMAND.finditer(text):
        named = [_with_suffix(path.parent / name) for name in command[1].split()[1::2]]
        if all(library.is_file() for library in named):
            return named
    default = path.with_name(_DEFAULT_LIBRARY)
    return [default] if default.is_file() else []


class _MacroExpander:
    """Expands `def`s, since a query in one is asked once for each `expand`."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._expansions = 0

    def declarations(
        self, tokens: Sequence[str], outer: Mapping[str, tuple[list[str], Sequence[str]]]
    ) -> Iterator[list[str]]:
        macros = dict(outer)
        index = 0
        while index < len(tokens):
            is_block = tokens[index] in ("def", "proof")
            end = _find(tokens, "{" if is_block else ".", index)
            head = list(tokens[index:end])
            index = (closing(tokens, end) if is_block else end) + 1
            match head:
                case ["def", name, "(", *parameters, ")"]:
                    macros[name] = (parameters[::2], tokens[end + 1 : index - 1])
                case ["expand", name, "(", *arguments, ")"] if name in macros:
                    self._count_expansion()
                    given = dict(zip(macros[name][0], arguments[::2], strict=False))
                    others = {key: value for key, value in macros.items() if key != name}
                    yield from self.declarations([given.get(t, t) for t in macros[name][1]], others)
                case [_, *_]:
                    yield head

    def _count_expansion(self) -> None:
        self._expansions += 1
        if self._expansions > _MOST_EXPANSIONS:
            raise InputError(f"{self._path} expands more than {_MOST_EXPANSIONS:,} macros")


def _find(tokens: Sequence[str], wanted: str, start: int) -> int:
    return next((index for index in range(start, len(tokens)) if tokens[index] == wanted), len(tokens))


def _queries(declaration: list[str]) -> Iterator[ProVerifQuery]:
    if not isinstance(keyword := declaration[0], _Keyword):
        return
    variables, bodies = query_bodies(declaration)
    types = _variable_types(variables)
    for body in bodies:
        kind = "secret" if body[0] == "secret" else str(keyword)
        used = [name for name in dict.fromkeys(body) if name in types]
        binders = ", ".join(f"{name}: {types[name]}" for name in used)
        bound = (name for before, name in pairwise(body) if before == "let")
        yield ProVerifQuery(
            name=spaced(_without_event_arguments(body if keyword == "query" else [keyword, *body])),
            statement=f"{keyword} {binders}; {spaced(body)}" if used else f"{keyword} {spaced(body)}",
            kind=kind,
            tokens=tuple(body),
            variables=frozenset((*used, *bound)),
            span=keyword.span,
        )


def query_bodies(declaration: list[str]) -> tuple[list[str], list[list[str]]]:
    """The tokens that declare its variables, and those of each query."""
    parts = split(declaration[1:], ";")
    variables = parts.pop(0) if parts and parts[0][1:2] in ([":"], [","]) and ":" in parts[0] else []
    asked = (part for part in _with_bindings(parts) if part[0] != "putbegin")
    return variables, [part if part[0] == "secret" else _without_options(part) for part in asked]


def _with_bindings(parts: list[list[str]]) -> Iterator[list[str]]:
    """`x <- M; query` is one query, and means `let x = M in query`."""
    bindings: list[str] = []
    for part in parts:
        if part[1:2] == ["<-"]:
            bindings += ["let", part[0], "=", *part[2:], "in"]
        else:
            yield [*bindings, *part]
            bindings = []


def _query_definitions(declarations: list[list[str]]) -> Definitions:
    """The clauses of each predicate, and the equations of each function. A query can use no `letfun`."""
    predicates = {each[1] for each in declarations if each[0] == "pred" and len(each) > 1}
    found: dict[str, list[str]] = defaultdict(list)
    for keyword, *rest in declarations:
        rules = _rules(rest) if keyword in ("clauses", "equation") else []
        for binders, rule in rules:
            # An implication defines what it concludes, and an equivalence each of its sides.
            defined = predicates.intersection(rule[rule.index("->") :] if "->" in rule else rule)
            for name in defined if keyword == "clauses" else rule[:1]:
                found[name] += [";" if found[name] else keyword, *binders, *rule]
    return found


def _rules(tokens: list[str]) -> Iterator[tuple[list[str], list[str]]]:
    """Each clause or equation, after its `forall`."""
    binders: list[str] = []
    for part in split(tokens, ";"):
        if part[0] == "forall":
            binders = [*part, ";"]
        else:
            yield binders, part
            binders = []


def _completed(query: ProVerifQuery, queries: list[ProVerifQuery], definitions: Definitions) -> ProVerifQuery:
    """With all that its meaning depends on in its statement."""
    reaches = query.kind == "query" and _is_reachability(query.tokens, (each.tokens for each in queries))
    words = (query.statement, *["is reachable"] * reaches, *where_clauses(definitions, query.tokens))
    return replace(query, statement=" ".join(words), is_reachability=reaches)


def _variable_types(tokens: list[str]) -> dict[str, str]:
    """From `x, y: key, z: host`."""
    types, kind = {}, ""
    for part in reversed(split(tokens, ",")):
        kind = part[-1] if ":" in part else kind
        types[part[0]] = kind
    return types


def _without_options(tokens: list[str]) -> list[str]:
    """`[induction]` and its like say how to prove a query, not what it is. `new n[x = y]` stays."""
    if tokens[-1] != "]" or "[" not in tokens:
        return tokens
    start = len(tokens) - 1 - tokens[::-1].index("[")
    return tokens if tokens[start - 2 : start - 1] == ["new"] or start == 0 else tokens[:start]


def _without_event_arguments(tokens: list[str]) -> Iterator[str]:
    index = 0
    while index < len(tokens):
        if index >= 3 and tokens[index] == tokens[index - 2] == "(" and tokens[index - 3].endswith("event"):
            index = closing(tokens, index)
        else:
            yield tokens[index]
        index += 1


def _equivalence(tokens: list[str], declarations: list[list[str]]) -> ProVerifQuery:
    """What is compared is its wording, with the `letfun`s and processes that it calls."""
    if EQUIVALENCE in tokens:
        compared = [tokens[tokens.index(EQUIVALENCE) + 1 :]]
    else:
        starts = (index for index, token in enumerate(tokens) if token in ("choice", "diff"))
        compared = [tokens[start : closing(tokens, start + 1) + 1] for start in starts]
    definitions: dict[str, list[str]] = defaultdict(list)
    for each in declarations:
        if each[0] in ("letfun", "let") and len(each) > 1:
            definitions[each[1]] += each
    # In a macro, a term names what it calls by a parameter.
    expanded = (
        token
        for each in declarations
        for start in (index for index, token in enumerate(each) if token in ("choice", "diff"))
        for token in each[start : closing(each, start + 1)]
    )
    clauses = where_clauses(definitions, chain(*compared, expanded))
    statement = " ".join((EQUIVALENCE, ", ".join(map(spaced, compared)), *clauses))
    return ProVerifQuery(name=EQUIVALENCE, statement=statement, kind=EQUIVALENCE)


def _named(queries: list[ProVerifQuery]) -> tuple[ProVerifQuery, ...]:
    """Queries that would share a name keep their arguments, and true duplicates are numbered."""
    shared = {name for name, count in Counter(query.name for query in queries).items() if count > 1}
    seen: Counter[str] = Counter()
    named = []
    for query in queries:
        name = spaced(query.tokens) if query.name in shared and query.kind == "query" else query.name
        seen[name] += 1
        named.append(replace(query, name=name if seen[name] == 1 else f"{name} #{seen[name]}"))
    return tuple(named)


def _assumptions(declarations: Sequence[list[str]]) -> Iterator[str]:
    """What a proof takes for granted. ProVerif itself checks each `lemma` and each `not`."""
    yield from (text for name, text in _settings(declarations) if name not in _PART_OF_THE_QUERY)
    for keyword, *rest in declarations:
        if keyword in ("axiom", "restriction", "elimtrue"):
            yield spaced((keyword, *rest))


def _query_settings(declarations: Sequence[list[str]]) -> list[str]:
    """The settings that are part of each query's wording."""
    return [text for name, text in _settings(declarations) if name in _PART_OF_THE_QUERY]


def _free_names(declarations: Sequence[list[str]]) -> frozenset[str]:
    lists = (each[1:] for each in declarations if each[0] in ("free", "const", "channel"))
    return frozenset(part[0] for names in lists for part in split(names, ","))


def _settings(declarations: Sequence[list[str]]) -> Iterator[tuple[str, str]]:
    """Those in force that differ from the default, by name. The last `set` of a name wins."""
    values = {each[1]: spaced(each[3:]) for each in declarations if each[0] == "set" and len(each) > 3}
    for name, written in sorted(values.items()):
        value = (_TYPE_SYNONYMS if name == "ignoreTypes" else _SYNONYMS).get(written, written)
        if value != _DEFAULTS.get(name) and not _SOUND_SETTING.fullmatch(name):
            yield name, f"set {name} = {value}"


def _is_reachability(query: Sequence[str], others: Iterable[Sequence[str]]) -> bool:
    """Whether it asks for a run: it only lists events or table entries, and none of them is an alarm.

    An alarm has a name such as `bad`. An event that a correspondence speaks of is meant to happen,
    whatever its name.
    """
    names = _listed(query)
    if not names:
        return False
    expected = {token for other in others if is_correspondence(other) for token in other}
    return not any(_is_alarm(name) for name in names if name not in expected)


def _is_alarm(name: str) -> bool:
    return bool(_ALARM.search(" ".join(_WORD.findall(name)).lower()))


def is_correspondence(query: Sequence[str]) -> bool:
    if "==>" not in query:
        return False
    conclusion = takewhile(lambda token: token != "public_vars", query[query.index("==>") + 1 :])
    return [token for token in conclusion if token not in "()"] != ["false"]


def _listed(tokens: Sequence[str]) -> list[str]:
    """The events and tables of a conjunction. Empty if it holds anything else."""
    if "==>" in tokens:
        return []
    if tokens[:1] and tokens[0] == "let" and "in" in tokens:
        return _listed(tokens[tokens.index("in") + 1 :])
    if len(parts := split(tokens, "&&")) > 1:
        names = [_listed(part) for part in parts]
        return [name for each in names for name in each] if all(names) else []
    if tokens[:1] and tokens[0] == "(":
        return _listed(tokens[1 : closing(tokens, 0)])
    if tokens[:1] and tokens[0] in FACTS:
        return [token for token in tokens[1:] if token != "("][:1]
    return []
