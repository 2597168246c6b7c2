"""How ProVerif is called on a generated model, and how its output is read: each result into a finding, and
each trace into a witness.
"""

import re
from collections.abc import Iterator, Sequence
from enum import StrEnum
from typing import assert_never

from n32verify.engines.interface import Answer, Finding, Output, Prover, UnreadableOutput
from n32verify.engines.proverif import PROVERIF
from n32verify.engines.proverif.encoding import Encoding
from n32verify.engines.proverif.equivalence_algebra import uncovered_algebra
from n32verify.engines.proverif.processes import Effect, ListedAction
from n32verify.engines.proverif.queries import GeneratedQuery, PropertyQueries, query_key, statement
from n32verify.engines.proverif.syntax import Names, without_comments
from n32verify.protocol import steps
from n32verify.protocol.frozen import frozen
from n32verify.protocol.model import Role
from n32verify.protocol.problem import Problem
from n32verify.protocol.sides import Side
from n32verify.protocol.signature import Signature
from n32verify.protocol.terms import (
    ATTACKER,
    GENERATOR,
    NEUTRAL,
    POWER,
    TUPLE,
    App,
    Name,
    Term,
    Text,
    rewrite,
)
from n32verify.traces.witness import Advance, Lead, Session, Witness

_RESULT = re.compile(r"RESULT (?!\()(.+) (is true|is false|cannot be proved)\.")
_COMPLAINT = re.compile(r"(Error|Warning|Internal error|Fatal error)\b.*:.*")
# ProVerif says the second if the model has restrictions.
_EQUIVALENCE = (["Observational equivalence"], ["Diff-equivalence"])
_DIFF_EQUIVALENCE = (
    "(* No query: the process has diff[left, right], and ProVerif proves its two sides equivalent. *)"
)
_TRACE_OPENS = "A more detailed output of the traces is available with"
_TRACE_FOUND = "A trace has been found."
_TRACE_ASSUMED = "A trace has been found, assuming the following hypothesis:"
_ACTION = re.compile(r"((?:new|in|out|event|insert|get)\b.*) at \{(\d+)\}(?: in copy (.+?))?(?: \(goal\))?")
# Handles are `~M_1`, and projections `1-proj-2-tuple`.
_TOKEN = re.compile(r"[\w'~@-]+|\S")


class _Truth(StrEnum):
    TRUE = "is true"
    FALSE = "is false"
    UNDECIDED = "cannot be proved"


@frozen
class _QueryResult:
    query: str
    """As ProVerif rewrote it."""
    truth: _Truth
    trace: tuple[str, ...]
    """The lines of the trace that refutes it; none if ProVerif found only a derivation."""

    @property
    def is_attack(self) -> bool:
        return self.truth is _Truth.FALSE and bool(self.trace)


class ProVerif(Prover):
    version_arguments = ("-help",)

    def read_versions(self, text: str) -> dict[str, str]:
        version = re.search(r"\bProverif (\d+(?:\.\w+)+)", text, re.IGNORECASE)
        return {PROVERIF.name: version[1]} if version else {}

    def declines(self, problem: Problem) -> str:
        return "it has no model of xor that keeps an equivalence" * (
            problem.is_equivalence and problem.protocol.has_xor
        )

    def generate(self, problem: Problem) -> str:
        return Encoding(problem).text()

    def without_comments(self, model: str) -> str:
        return without_comments(model)

    def arguments(self, file_name: str) -> Sequence[str]:
        return (f"./{file_name}" if file_name.startswith("-") else file_name,)

    def read(self, problem: Problem, output: Output) -> dict[str, Finding]:
        if failure := _failure(output):
            return _for_each_property(problem, Finding(Answer.ERROR, detail=failure))
        encoding, results = Encoding(problem), _results(output.text)
        if problem.is_equivalence:
            return _for_each_property(problem, _equivalence(encoding, output.text, results))
        return {each.prop.id: _finding(encoding, output.text, results, each) for each in encoding.queries}

    def read_stopped(self, problem: Problem, printed: str) -> dict[str, Finding]:
        """A printed result is final: the hints are checked before the first, and none is by induction."""
        if failure := _failure(Output(0, printed)):
            return _for_each_property(problem, Finding(Answer.ERROR, detail=failure))
        encoding, results = Encoding(problem), _results(printed)
        if problem.is_equivalence:
            return _for_each_property(problem, _equivalence(encoding, printed, results)) if results else {}
        finished = (each for each in encoding.queries if _is_finished(results, each))
        return {each.prop.id: _finding(encoding, printed, results, each, is_whole=False) for each in finished}

    def statements(self, problem: Problem) -> dict[str, str]:
        if problem.is_equivalence:
            return {prop.id: _DIFF_EQUIVALENCE for prop in problem.properties}
        return {each.prop.id: statement(each) for each in Encoding(problem).queries}

    def restrictions(self, problem: Problem) -> list[tuple[str, str]]:
        return Encoding(problem).restrictions


def _for_each_property(problem: Problem, finding: Finding) -> dict[str, Finding]:
    return dict.fromkeys((prop.id for prop in problem.properties), finding)


def _failure(output: Output) -> str:
    if said := next(filter(_COMPLAINT.fullmatch, output.text.splitlines()), ""):
        return f"ProVerif reported: {said}"
    if output.status:
        return f"ProVerif exited with status {output.status}."
    return "" if output.text.strip() else "ProVerif printed nothing."


def _results(text: str) -> list[_QueryResult]:
    """Without the remarks `RESULT (but ...)` and `RESULT (even ...)`, which belong to another query."""
    results = []
    lines: list[str] = []
    trace: tuple[str, ...] = ()
    of_equivalence = "\nBiprocess 0 " in text  # There, a trace is only a lead.
    for line in text.splitlines():
        if result := _RESULT.fullmatch(line):
            results.append(_QueryResult(result[1], _Truth(result[2]), trace))
            lines, trace = [], ()
        elif line.startswith("Starting query "):
            lines, trace = [], ()
        elif line == _TRACE_OPENS:
            lines = []
        elif line == _TRACE_FOUND or (line == _TRACE_ASSUMED and of_equivalence):
            trace = tuple(lines)
        elif line:
            lines.append(line)
    return results


def _is_finished(results: list[_QueryResult], queries: PropertyQueries) -> bool:
    """An attack needs only the queries before its own. Anything else needs all, and the reachability."""
    printed = {query_key(result.query): result for result in results}
    for query in queries.security:
        if query.key not in printed:
            return False
        if printed[query.key].is_attack:
            return True
    return queries.reachable.key in printed


def _finding(
    encoding: Encoding,
    text: str,
    results: list[_QueryResult],
    queries: PropertyQueries,
    *,
    is_whole: bool = True,
) -> Finding:
    try:
        for query in (*queries.security, queries.reachable) if is_whole else ():
            _result(results, query)
        for query in queries.security:
            if (result := _result(results, query)).is_attack:
                return Finding(Answer.BROKEN, _read_witness(encoding, text, result.trace))
        security = [_result(results, query) for query in queries.security]
        return _without_attack(security, _result(results, queries.reachable))
    except (UnreadableOutput, RecursionError) as cause:
        return Finding(Answer.ERROR, detail=f"ProVerif's output cannot be used: {cause}.")


def _equivalence(encoding: Encoding, text: str, results: list[_QueryResult]) -> Finding:
    if [each.query for each in results] not in _EQUIVALENCE:
        return Finding(Answer.ERROR, detail="ProVerif's output does not have one result for the equivalence.")
    if results[0].truth is _Truth.TRUE:
        gap = uncovered_algebra(encoding.problem) if encoding.names.has_powers else ""
        cause = f"its proof has too little of Diffie-Hellman, since {gap}"
        return Finding(Answer.UNSUPPORTED, detail=cause) if gap else Finding(Answer.HOLDS)
    leads = []
    for side in Side if results[0].trace else ():
        try:
            leads.append(
                Lead(side, encoding.problem.protocol, _read_witness(encoding, text, results[0].trace, side))
            )
        except (UnreadableOutput, RecursionError):
            continue  # The last message of such a trace often exists on one side only.
    return Finding(Answer.BROKEN, detail="it cannot prove diff-equivalence", leads=tuple(leads))


def _without_attack(security: list[_QueryResult], reachable: _QueryResult) -> Finding:
    if reachable.truth is _Truth.TRUE:
        return Finding(Answer.UNREACHABLE, detail="ProVerif proved that no run reaches the claim.")
    for result in security:
        if result.truth is not _Truth.TRUE:
            detail = f"ProVerif found neither a proof of `{result.query}` nor a trace that refutes it."
            return Finding(Answer.UNKNOWN, detail=detail)
    if reachable.truth is _Truth.FALSE and reachable.trace:
        return Finding(Answer.HOLDS)
    return Finding(Answer.UNKNOWN, detail="ProVerif proved the property, but found no run to its claim.")


def _result(results: list[_QueryResult], query: GeneratedQuery) -> _QueryResult:
    matching = [result for result in results if query_key(result.query) == query.key]
    if len(matching) != 1:
        raise UnreadableOutput(f"it has {'several results' if matching else 'no result'} for `{query.text}`")
    return matching[0]


class _TermReader:
    """Reads the terms of one trace."""

    def __init__(self, signature: Signature, names: Names, side: Side) -> None:
        self._side = side
        self._symbols = {names.symbol(function.name): function.name for function in signature.functions}
        self._symbols |= {names.power: POWER, names.symbol(GENERATOR.symbol): GENERATOR.symbol, TUPLE: TUPLE}
        self._symbols |= {half: f.name for f in signature.functions for half in names.halves(f.name)}
        self._atoms: dict[str, Term] = {names.string(value): Text(value) for value in names.strings}
        self._atoms[names.ours("neutral")] = NEUTRAL

    def create(self, identifier: str, name: Name) -> None:
        self._atoms[identifier] = name

    def message(self, action: str) -> Term:
        """From `in(net, RECIPE) with PART = VALUE, ...`: the parts are those of tuples and messages."""
        parser = _Parser(action, self._side)
        recipe = parser.term().args[-1]
        parts: dict[Term, Term] = {}
        while parser.accept(",") if parts else parser.accept("with"):
            part = parser.term()
            parser.expect("=")
            parts[part] = parser.term()
        parser.expect("")

        def value(term: Term) -> Term:
            if term in parts or not isinstance(term, App):
                return parts.get(term, term)
            return App(term.symbol, tuple(map(value, term.args)))

        return rewrite(value(recipe), self._translate)

    def entry(self, action: str) -> Term:
        """From `get TABLE(..., KEY, VALUE)`."""
        parser = _Parser(action, self._side)
        parser.expect("get")
        return rewrite(App(TUPLE, parser.term().args[-2:]), self._translate)

    def _translate(self, term: Term) -> Term:
        assert isinstance(term, App)
        if term.symbol in self._symbols:
            return App(self._symbols[term.symbol], term.args)
        if term.args or term.symbol.startswith("~"):
            raise UnreadableOutput(f"`{term.symbol}` is no constructor of the model")
        return self._atoms.get(term.symbol) or Name(ATTACKER, term.symbol)


class _Parser:
    """Terms as they are written: every identifier is a symbol."""

    def __init__(self, text: str, side: Side) -> None:
        self._side = side
        self._tokens = ["", *reversed(_TOKEN.findall(text))]

    def accept(self, token: str) -> bool:
        found = self._tokens[-1] == token
        if found and token:
            self._tokens.pop()
        return found

    def expect(self, token: str) -> None:
        if not self.accept(token):
            raise UnreadableOutput(f"a term has `{self._tokens[-1]}` where `{token}` should stand")

    def term(self) -> App:
        if self._tokens[-1] in ("", ")", ",", "="):
            raise UnreadableOutput("a term is cut short")
        if self.accept("choice") or self.accept("diff"):
            return self._one_side()
        symbol = TUPLE if self._tokens[-1] == "(" else self._tokens.pop()
        arguments: list[Term] = []
        if self.accept("("):
            while not self.accept(")"):
                if arguments:
                    self.expect(",")
                arguments.append(self.term())
        return App(symbol, tuple(arguments))

    def _one_side(self) -> App:
        self.expect("[")
        left = self.term()
        self.expect(",")
        right = self.term()
        self.expect("]")
        return left if self._side is Side.LEFT else right


@frozen
class _Expansion:
    """One expansion of a role in the main process. A trace tells its instances apart by their copies."""

    role: Role
    replications: int
    parent: "_Expansion | None" = None
    start_step: int | None = None


def _read_witness(encoding: Encoding, output: str, trace: Sequence[str], side: Side = Side.LEFT) -> Witness:
    actions = _numbered_actions(encoding, output)
    builder = _WitnessBuilder(_TermReader(encoding.problem.protocol.signature, encoding.names, side))
    for line in trace:
        if shown := _ACTION.fullmatch(line):
            if int(shown[2]) not in actions:
                raise UnreadableOutput(f"the process has no action {{{shown[2]}}}")
            builder.add(*actions[int(shown[2])], tuple(shown[3].split(", ") if shown[3] else ()), shown[1])
    return builder.witness()


def _numbered_actions(encoding: Encoding, output: str) -> dict[int, tuple[_Expansion, ListedAction]]:
    """A trace gives an action only by its number, which ProVerif's listing of the process explains."""
    protocol = encoding.problem.protocol

    def expand(place: _Expansion) -> Iterator[tuple[_Expansion, ListedAction]]:
        for action in encoding.processes[place.role.name].actions:
            step = place.role.steps[action.step]
            if isinstance(step, steps.Start):
                child = protocol.role(step.role)
                yield from expand(_Expansion(child, place.replications + step.many, place, action.step))
            else:
                yield place, action

    written = [each for role in protocol.roots for each in expand(_Expansion(role, 1))]
    listed = _listed_actions(output)
    if [keyword for _, keyword in listed] != [action.keyword for _, action in written]:
        raise UnreadableOutput("the listed process is not the generated one")
    return {number: each for (number, _), each in zip(listed, written, strict=True)}


def _listed_actions(text: str) -> list[tuple[int, str]]:
    """The number and keyword of each action of the process, in the order in which ProVerif lists them."""
    listing = re.search(
        r"^(?:Bip|P)rocess 0 \(that is, the initial process\):\r?\n(.*?)^-- ", text, re.M | re.S
    )
    if not listing:
        raise UnreadableOutput("the listing of the process is missing")
    actions = re.findall(r"^\s*\{(\d+)\}(new|in|out|event|insert|get)[ (]", listing[1], re.M)
    return [(int(number), keyword) for number, keyword in actions]


class _WitnessBuilder:
    def __init__(self, reader: _TermReader) -> None:
        self._reader = reader
        self._sessions: dict[tuple[_Expansion, tuple[str, ...]], Session] = {}
        self._advances: list[Advance] = []
        self._reached: dict[str, int] = {}
        self._found: dict[tuple[str, int], Term] = {}

    def witness(self) -> Witness:
        return Witness(tuple(self._sessions.values()), tuple(self._advances))

    def add(self, place: _Expansion, action: ListedAction, copies: tuple[str, ...], text: str) -> None:
        if len(copies) != place.replications:
            raise UnreadableOutput(f"an action of {place.role.name} stands in the wrong number of copies")
        if action.effect is Effect.NOTHING:
            return
        session, step = self._session(place, copies), place.role.steps[action.step]
        match step:
            case steps.New():
                self._reader.create(text.rpartition(" creating ")[2], Name(session, step.variable))
            case steps.Receive():
                self._found[session, action.step] = self._reader.message(text)
            case steps.Read() | steps.Take():
                if action.keyword == "get":
                    self._found[session, action.step] = self._reader.entry(text)
            case (
                steps.Let() | steps.Check() | steps.Unmatched() | steps.Begin() | steps.End() | steps.Secret()
            ):
                pass
            case steps.Send() | steps.Put() | steps.Unique() | steps.Absent() | steps.Start():
                pass
            case _:
                assert_never(step)
        if action.effect is Effect.RUNS:
            self._advance(session, action.step)

    def _session(self, place: _Expansion, copies: tuple[str, ...]) -> str:
        if (place, copies) not in self._sessions:
            parent = None
            if place.parent and place.start_step is not None:
                parent = self._session(place.parent, copies[: place.parent.replications])
                self._advance(parent, place.start_step)
            key = f"{place.role.name}-{len(self._sessions) + 1}"
            self._sessions[place, copies] = Session(key, place.role.name, parent, place.start_step)
        return self._sessions[place, copies].key

    def _advance(self, session: str, step: int) -> None:
        # Guarded claims and started roles run beside their role, which may have gone further already.
        if step > self._reached.get(session, -1):
            self._reached[session] = step
            self._advances.append(Advance(session, step, self._found.get((session, step))))
