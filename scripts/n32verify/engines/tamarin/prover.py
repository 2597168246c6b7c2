"""How Tamarin is called on a generated theory, and how its output is read: each result into a finding, and
each dependency graph of `--output-json` into a witness.
"""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property, lru_cache
from graphlib import TopologicalSorter
from typing import Any, assert_never

from n32verify.engines.interface import Answer, Finding, Output, Prover, Senders, UnreadableOutput
from n32verify.engines.tamarin import proving_only
from n32verify.engines.tamarin.diff_theory import DIFF_FLAGS, LEMMA, STATEMENT, diff_theory, unsupported
from n32verify.engines.tamarin.diffie_hellman import GROUP_SYMBOLS
from n32verify.engines.tamarin.facts import Formula, Rule
from n32verify.engines.tamarin.printing import statement
from n32verify.engines.tamarin.rules import is_sent_apart
from n32verify.engines.tamarin.theory import PROOF_FLAGS, RUNTIME_FLAGS, Theory
from n32verify.protocol import steps
from n32verify.protocol.problem import Problem, Property
from n32verify.protocol.terms import ATTACKER, App, Name, Term, substitute
from n32verify.traces.witness import Advance, Session, Witness

_VERSIONS = {
    "tamarin": re.compile(r"(?:tamarin-prover|Tamarin version) (\d+(?:\.\d+)+)"),
    "maude": re.compile(r"(?:Maude version|checking version:) (\d+(?:\.\d+)*)"),
}
_TRACES_FILE = "traces.json"
_SUMMARY = re.compile(r"^summary of summaries:\s*$", re.MULTILINE)
_RESULT = re.compile(r"^\s*(\w+) \((all-traces|exists-trace)\): (.+?) \(\d+ steps\)\s*$", re.MULTILINE)
_DIFF_RESULT = re.compile(rf"^\s*DiffLemma:\s+{LEMMA} : (.+?) \(\d+ steps\)\s*$", re.MULTILINE)
_WARNING = re.compile(r"^\s*WARNING: .*wellformedness check", re.MULTILINE)
_LABEL = re.compile(r"trace_\w+?_SL[\w-]*?-[A-Z]+_(.*)", re.DOTALL)

Json = dict[str, Any]


class Tamarin(Prover):
    version_arguments = ("--version",)
    output_files = (_TRACES_FILE,)

    def read_versions(self, text: str) -> dict[str, str]:
        return {tool: found[1] for tool, pattern in _VERSIONS.items() if (found := pattern.search(text))}

    def installation_fault(self, text: str) -> str:
        # Tamarin would only warn, but its proofs are no better than Maude's unifiers.
        refused = re.search(r"returned unsupported version '(.*)'", text)
        return f"Tamarin does not support Maude {refused[1]}" if refused else ""

    def declines(self, problem: Problem) -> str:
        return unsupported(problem) if problem.is_equivalence else ""

    def generate(self, problem: Problem) -> str:
        return diff_theory(problem) if problem.is_equivalence else Theory(problem).text

    def generate_reachability(self, problem: Problem, senders: Senders) -> str:
        return "" if problem.is_equivalence else Theory(problem, senders).reachability_text

    def without_comments(self, model: str) -> str:
        # In a generated theory, each comment is a line of its own.
        code = (line for line in model.split("\n") if line.strip() and not line.lstrip().startswith("//"))
        return "".join(f"{line}\n" for line in code)

    def arguments(self, file_name: str) -> Sequence[str]:
        return (file_name, *PROOF_FLAGS, f"--output-json={_TRACES_FILE}", *RUNTIME_FLAGS)

    def reachability_arguments(self, file_name: str) -> Sequence[str]:
        return (file_name, *PROOF_FLAGS, *RUNTIME_FLAGS)

    def equivalence_arguments(self, file_name: str) -> Sequence[str]:
        return (file_name, *DIFF_FLAGS, *RUNTIME_FLAGS)

    def read(self, problem: Problem, output: Output) -> dict[str, Finding]:
        if failure := _failure(output):
            return {prop.id: Finding(Answer.ERROR, detail=failure) for prop in problem.properties}
        if problem.is_equivalence:
            return dict.fromkeys((prop.id for prop in problem.properties), _equivalence(output))
        results = _Results(Theory(problem), output)
        return {prop.id: results.finding(prop) for prop in problem.properties}

    def narrowed(
        self, arguments: Sequence[str], problem: Problem, properties: Sequence[str]
    ) -> Sequence[str]:
        if problem.is_equivalence:
            return arguments
        theory = Theory(problem)
        needed = (lemma.name for prop in properties for lemma in (*theory.helpers, *theory.lemmas[prop]))
        return proving_only(arguments, needed)

    def statements(self, problem: Problem) -> dict[str, str]:
        if problem.is_equivalence:
            return {prop.id: STATEMENT for prop in problem.properties}
        return {
            prop: "\n\n".join(statement("lemma", lemma) for lemma in lemmas)
            for prop, lemmas in _stated(problem, id(problem)).lemmas.items()
        }

    def restrictions(self, problem: Problem) -> list[tuple[str, str]]:
        if problem.is_equivalence:
            return []
        return [
            (each.about, statement("restriction", each))
            for each in _stated(problem, id(problem)).restrictions
        ]


@lru_cache(maxsize=1)
def _stated(problem: Problem, _identity: int) -> Theory:
    """A dossier asks for the lemmas and the restrictions in a row. Equal problems can differ in text."""
    return Theory(problem)


def _failure(output: Output) -> str:
    if _WARNING.search(output.text):
        return "Tamarin warns that the theory is not well formed."
    if output.status != 0:
        last = next((line.strip() for line in reversed(output.text.splitlines()) if line.strip()), "")
        return f"Tamarin exited with status {output.status}{f': {last[:200]}' if last else '.'}"
    return "" if _SUMMARY.search(output.text) else "Tamarin printed no summary of its results."


def _equivalence(output: Output) -> Finding:
    match _DIFF_RESULT.findall(_SUMMARY.split(output.text, maxsplit=1)[-1]):
        case ["verified"]:
            return Finding(Answer.HOLDS)
        case [result] if result.startswith("falsified"):
            return Finding(
                Answer.BROKEN, detail="Tamarin found a run of one side that the other does not mirror"
            )
        case [result]:
            return Finding(Answer.UNKNOWN, detail=f"Tamarin says of {LEMMA}: {result}.")
        case _:
            return Finding(Answer.ERROR, detail=f"Tamarin gave no result for the lemma {LEMMA}.")


class _Results:
    def __init__(self, theory: Theory, output: Output) -> None:
        self._theory, self._output = theory, output
        summaries = _SUMMARY.split(output.text, maxsplit=1)[-1]
        self._results = {
            (name, kind == "exists-trace"): text for name, kind, text in _RESULT.findall(summaries)
        }

    def finding(self, prop: Property) -> Finding:
        theory = self._theory
        lemmas, helpers = theory.lemmas[prop.id], theory.helpers
        runs = [
            (f"`{step.name}` of {role.name}", theory.reaching(role, step))
            for role, step in theory.problem.claims(prop)
            if theory.problem.protocol.is_rehearsed(role)
        ]
        broken = next((lemma for lemma in lemmas if self._result(lemma).startswith("falsified")), None)
        for lemma in (*helpers, *lemmas, *(run for _, run in runs if run and not broken)):
            if not self._result(lemma):
                return Finding(Answer.ERROR, detail=f"Tamarin gave no result for the lemma {lemma.name}.")
        if broken:
            return self._attack(broken)
        for lemma in helpers:
            if self._result(lemma) != "verified":
                return Finding(Answer.UNKNOWN, detail=f"{self._report(lemma)} The other proofs rest on it.")
        for claim, run in runs:
            if run is None or self._result(run).startswith("falsified"):
                return Finding(Answer.UNREACHABLE, detail=f"No honest run reaches {claim} so that it counts.")
        for lemma in lemmas:
            if self._result(lemma) != "verified":
                return Finding(Answer.UNKNOWN, detail=self._report(lemma))
        for claim, run in runs:
            if run and self._result(run) != "verified":
                return Finding(
                    Answer.UNKNOWN, detail=f"{self._report(run)} So {claim} is not shown reachable."
                )
        if not lemmas:
            return Finding(Answer.UNREACHABLE, detail=f"No role makes a claim labelled {prop.label}.")
        return Finding(Answer.HOLDS)

    def _result(self, lemma: Formula) -> str:
        return str(self._results.get((lemma.name, lemma.exists_trace), ""))

    def _report(self, lemma: Formula) -> str:
        return f"Tamarin says of {lemma.name}: {self._result(lemma)}."

    @cached_property
    def _graphs(self) -> dict[str, Json]:
        if _TRACES_FILE not in self._output.files:
            raise UnreadableOutput("it wrote no traces")
        return _graphs_by_lemma(self._output.files[_TRACES_FILE], (name for name, _ in self._results))

    def _attack(self, lemma: Formula) -> Finding:
        try:
            if lemma.name not in self._graphs:
                raise UnreadableOutput("it wrote no trace for it")
            return Finding(Answer.BROKEN, _read_witness(self._theory, self._graphs[lemma.name]))
        except UnreadableOutput as cause:
            return Finding(Answer.ERROR, detail=f"Tamarin falsified {lemma.name}, but {cause}.")


def _graphs_by_lemma(text: str, lemmas: Iterable[str]) -> dict[str, Json]:
    """A graph's label ends with its lemma and, with nothing in between, a path through the proof."""
    longest_first = sorted(lemmas, key=len, reverse=True)
    found: dict[str, Json] = {}
    try:
        for graph in json.loads(text, object_hook=_without_display_text)["graphs"]:
            if label := _LABEL.fullmatch(graph["jgLabel"]):
                found.setdefault(
                    next((name for name in longest_first if label[1].startswith(name)), ""), graph
                )
    except (ValueError, LookupError, TypeError, RecursionError) as error:
        raise UnreadableOutput(f"its traces are not the expected JSON ({error!r})") from error
    return found


def _without_display_text(fields: Json) -> Json:
    """Each subterm comes with its text, which is most of the file."""
    fields.pop("jgnShow", None)
    return fields


def _read_witness(theory: Theory, graph: Json) -> Witness:
    try:
        return _GraphReader(theory, graph).witness()
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        raise UnreadableOutput(f"its trace does not fit the theory ({error!r})") from error


class _GraphReader:
    def __init__(self, theory: Theory, graph: Json) -> None:
        self._theory, self._graph = theory, graph
        rules = {rule.name: rule for rule in theory.rules}
        self._nodes: dict[str, tuple[Rule, Json]] = {
            node["jgnId"]: (rules[node["jgnLabel"]], node["jgnMetadata"])
            for node in graph["jgNodes"]
            if node["jgnType"] == "isProtocolRule"
        }
        self._sources: dict[str, str] = {edge["jgeTarget"]: edge["jgeSource"] for edge in graph["jgEdges"]}
        self._session_of: dict[str, str] = {}
        self._sessions: list[Session] = []
        self._names: dict[str, Term] = {}

    def witness(self) -> Witness:
        order = [node for node in self._order() if node in self._nodes and self._nodes[node][0].block]
        for node in order:
            self._place(node)
        advances = [advance for node in order for advance in self._advances(node)]
        return Witness(tuple(self._sessions), tuple(advances))

    def _order(self) -> Iterable[str]:
        sorter: TopologicalSorter[str] = TopologicalSorter(dict.fromkeys(self._nodes, ()))
        for edge in self._graph["jgEdges"]:
            sorter.add(edge["jgeTarget"].partition(":")[0], edge["jgeSource"].partition(":")[0])
        return sorter.static_order()

    def _place(self, node: str) -> None:
        """Finds the node's session, by the edge into its first premise, and names what it makes."""
        rule, facts = self._nodes[node]
        assert rule.block
        role = rule.block.role
        if rule.block.number > 1:
            session = self._session_of[self._sources[f"{node}:p0"].partition(":")[0]]
        else:
            session = f"{role.name}.{len(self._sessions) + 1}"
            if role.name in self._theory.compiled.shapes.roles:
                parent, _, conclusion = self._sources[f"{node}:p0"].partition(":c")
                start = self._nodes[parent][0].conclusions[int(conclusion)].step
                self._sessions.append(Session(session, role.name, self._session_of[parent], start))
            else:
                self._sessions.append(Session(session, role.name))
        self._session_of[node] = session
        for premise, fact in zip(rule.premises, facts["jgnPrems"], strict=True):
            if premise.step is not None and isinstance(step := role.steps[premise.step], steps.New):
                self._names[fact["jgnFactTerms"][0]["jgnConst"]] = Name(session, step.variable)

    def _advances(self, node: str) -> list[Advance]:
        rule, facts = self._nodes[node]
        assert rule.block
        session, found = self._session_of[node], []
        inputs: dict[int, list[Term]] = {}
        for premise, fact in zip(rule.premises, facts["jgnPrems"], strict=True):
            if premise.step is not None and steps.is_input(rule.block.role.steps[premise.step]):
                inputs.setdefault(premise.step, []).extend(map(self._term, fact["jgnFactTerms"]))
        for index, values in inputs.items():
            step = rule.block.role.steps[index]
            assert steps.is_input(step)
            match step:
                case steps.Receive():
                    found.append(Advance(session, index, self._joined(rule.received[index], iter(values))))
                case steps.Read() | steps.Take():
                    shape = self._theory.compiled.shapes.stores[step.store]
                    holes = {hole.name: value for hole, value in zip(shape.holes, values, strict=False)}
                    found.append(Advance(session, index, substitute(shape.term, holes)))
                case _:
                    assert_never(step)
        if rule.block.items and (not found or found[-1].step < rule.block.items[-1].index):
            found.append(Advance(session, rule.block.items[-1].index))
        return found

    def _joined(self, message: Term, parts: Iterator[Term]) -> Term:
        if is_sent_apart(message, self._theory.words):
            return App(message.symbol, tuple(self._joined(each, parts) for each in message.args))
        return next(parts)

    def _term(self, term: Json) -> Term:
        words = self._theory.words
        if isinstance(atom := words.read_atom(_atom_text(term)), Term):
            return atom
        word, arguments = term.get("jgnFunct"), term.get("jgnParams", [])
        if word == "pair" and isinstance(tag := words.read_atom(_atom_text(arguments[0])), tuple):
            if parts := _unpair(arguments[1], tag[1]):
                return App(tag[0], tuple(map(self._term, parts)))
        elif word and (symbol := GROUP_SYMBOLS.get(word) or words.read_function(word)):
            values = tuple(map(self._term, arguments))
            abbreviation = self._theory.abstraction.by_symbol.get(symbol)
            if call := abbreviation.expand(values) if abbreviation else App(symbol, values):
                return call
        # A variable that is left open, or a term that encodes no message: a name of the attacker's will do.
        key = term.get("jgnConst") or json.dumps(term, sort_keys=True)
        return self._names.setdefault(key, Name(ATTACKER, f"a{len(self._names)}"))


def _atom_text(term: Json) -> str:
    return str(term["jgnConst"] if "jgnConst" in term else f"{term['jgnFunct']}()")


def _unpair(term: Json, length: int) -> list[Json] | None:
    parts = []
    for _ in range(length - 1):
        if term.get("jgnFunct") != "pair":
            return None
        first, term = term["jgnParams"]
        parts.append(first)
    return [*parts, term]
