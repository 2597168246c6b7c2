"""Prints terms, rules and formulas in Tamarin's syntax, with the description's names and macros."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from n32verify.engines.tamarin.diffie_hellman import is_free
from n32verify.engines.tamarin.facts import Fact, Formula, Rule
from n32verify.engines.tamarin.vocabulary import (
    FRESH,
    WIDTH,
    Namespace,
    Vocabulary,
    comment,
    identifier,
    is_fresh,
    stem,
    term_namespace,
    unknowns,
)
from n32verify.protocol import steps
from n32verify.protocol.model import Protocol
from n32verify.protocol.signature import Destructor, Signature
from n32verify.protocol.terms import (
    NEUTRAL,
    POWER,
    App,
    Term,
    Text,
    Var,
    is_either,
    is_power,
    is_xor,
    match,
    subterms,
    variables,
)


class Macros:
    """Puts the description's macros back into the terms of a rule, as their author wrote them."""

    def __init__(self, protocol: Protocol) -> None:
        self._protocol = protocol
        self._calls: dict[str, dict[str, list[App]]] = {}
        self.declared = {macro.name: macro for macro in protocol.signature.macros}
        self.bodies = dict(_printable(protocol.signature))
        """Written out, of those that Tamarin can have."""

    def calls_in(self, terms: Iterable[Term]) -> dict[str, list[App]]:
        """The calls that are written in the terms, by the function that each comes to."""
        pending = list(terms)
        calls: dict[str, list[App]] = defaultdict(list)
        while pending:
            found, pending = [t for t in subterms(*pending) if isinstance(t, App)], []
            for call in found:
                body = self.bodies.get(call.symbol)
                if call not in (alike := calls[body.symbol if body else call.symbol]):
                    alike.append(call)
                    if call.symbol in self.declared and not body:
                        pending.append(self.declared[call.symbol].body)
        return calls

    def calls_for(self, rule: Rule) -> dict[str, list[App]]:
        """Those of its role come first. Its patterns also hold what other roles build."""
        name = rule.block.role.name if rule.block else ""
        if name not in self._calls:
            roles = sorted(self._protocol.roles, key=lambda role: role.name != name)
            self._calls[name] = self.calls_in(t for role in roles for step in role.steps for t in step.terms)
        return self._calls[name]

    def as_written(self, term: App, calls: Mapping[str, list[App]], names: Mapping[Term, str]) -> App:
        """Of the calls that fit, the one whose arguments agree best, and then the largest macro."""

        def agreement(written: Term, value: Term) -> int:
            if isinstance(written, Var):
                return written.name == (names.get(value) or (stem(value) if isinstance(value, Var) else ""))
            if not isinstance(written, App) or not written.args:
                return written is value
            call = self._as_call(written, value)
            return sum(map(agreement, written.args, call.args)) if call else 0

        def size(written: App) -> int:
            body = self.bodies.get(written.symbol)
            return sum(not isinstance(part, Var) for part in subterms(body)) if body else 0

        fitting = {each: call for each in calls.get(term.symbol, ()) if (call := self._as_call(each, term))}
        best = max(fitting, key=lambda each: (agreement(each, term), size(each)), default=None)
        return fitting[best] if best else term

    def _as_call(self, written: App, term: Term) -> App | None:
        """The term as a call of the same macro or function."""
        if not isinstance(term, App):
            return None
        if written.symbol not in self.bodies:
            return term if (term.symbol, len(term.args)) == (written.symbol, len(written.args)) else None
        values: dict[str, Term] = {}
        if not match(self.bodies[written.symbol], term, values):
            return None
        return App(written.symbol, tuple(values[name] for name in self.declared[written.symbol].parameters))


def _printable(signature: Signature) -> Iterable[tuple[str, App]]:
    """Those that only apply constructors, add something, and lose no argument."""
    for macro in signature.macros:
        body = signature.expand(macro.body)
        calls = [term for term in subterms(body) if isinstance(term, App)]
        is_plain = not any(isinstance(signature.get(c.symbol), Destructor) or not is_free(c) for c in calls)
        adds = len(calls) > 1 or any(isinstance(term, Text) for term in subterms(body))
        keeps_all = macro.parameters and set(variables(body)) == set(macro.parameters)
        if isinstance(body, App) and is_plain and adds and keeps_all:
            yield macro.name, body


@dataclass(frozen=True)
class RuleText:
    name: str
    comment: list[str]
    bindings: list[str]
    body: list[str]


class Printer:
    """Prints the terms of one theory, and remembers which symbols they use."""

    def __init__(self, words: Vocabulary, macros: Macros) -> None:
        self.words = words
        self.macros = macros
        self.symbols: set[str] = set()
        self.fresh_words: dict[str, set[str]] = {}
        """How the names that each `new` variable makes are spelt, in any rule."""

    def namespace(self) -> Namespace:
        return term_namespace(self.words.function_words)

    def rule(self, rule: Rule, namespace: Namespace) -> RuleText:
        scope = _RuleScope(self, namespace, rule.names, self.macros.calls_for(rule))
        for variable in unknowns(*rule.terms):
            if is_fresh(variable):
                self.fresh_words.setdefault(stem(variable), set()).add(scope.term(variable))
        body = [
            *scope.facts("    [", rule.premises, "]"),
            *scope.facts("  --[", rule.actions, "]->"),
            *scope.facts("    [", rule.conclusions, "]"),
        ]
        bindings = [line for binding in scope.bindings.values() for line in wrap(f"    {binding}")]
        notes = dict.fromkeys(fact.about for fact in (*rule.premises, *rule.conclusions))
        lines = [line for note in notes for line in comment(note)]
        return RuleText(rule.name, [*_describe(rule), *lines], bindings, body)

    def equation(self, rule: Destructor) -> str:
        scope = _RuleScope(self, self.namespace(), {}, {})
        return f"{scope.term(App(rule.name, rule.arguments))} = {scope.term(rule.result)}"

    def macro_definitions(self) -> list[str]:
        """Of the macros printed so far. Each may use those declared before it."""
        found: list[str] = []
        for name, body in reversed(self.macros.bodies.items()):
            if name in self.symbols:
                macro = self.macros.declared[name]
                scope = _RuleScope(self, self.namespace(), {}, self.macros.calls_in([macro.body]))
                head = scope.term(App(name, tuple(map(Var, macro.parameters))))
                found.insert(0, f"{head} = {scope.term(body)}")
        return found


class _RuleScope:
    """One rule, equation or macro."""

    def __init__(
        self,
        printer: Printer,
        namespace: Namespace,
        names: Mapping[Term, str],
        calls: Mapping[str, list[App]],
    ) -> None:
        self._printer, self._namespace, self._names, self._calls = printer, namespace, names, calls
        self._namesakes: dict[str, dict[Term, int]] = {}
        self.bindings: dict[Term, str] = {}

    def facts(self, opening: str, facts: Sequence[Fact], closing: str) -> list[str]:
        texts = [self._fact(fact) for fact in facts]
        if len(line := " ".join(filter(None, (opening, ", ".join(texts), closing)))) <= WIDTH:
            return [line]
        lines = [f"{'    ,' if index else opening} {text}" for index, text in enumerate(texts)]
        return [*(part for line in lines for part in wrap(line)), f"    {closing}"]

    def _fact(self, fact: Fact) -> str:
        text = f"{'!' * fact.persistent}{fact.name}({', '.join(map(self.term, fact.terms))})"
        return f"{text}[no_precomp]" if fact.is_costly else text

    def term(self, term: Term) -> str:
        name = self._names.get(term)
        if isinstance(term, Var):
            word = self._namespace.word(name or term, identifier(name or stem(term)))
            return FRESH + word if is_fresh(term) else word
        if name is None or not isinstance(term, App) or not term.args:
            return self._spell(term)
        # One transcript can be abbreviated in two ways, and each needs a word of its own.
        namesakes = self._namesakes.setdefault(name, {})
        serial = namesakes.setdefault(term, len(namesakes))
        word = self._namespace.word((name, serial) if serial else name, identifier(name))
        if term not in self.bindings:
            self.bindings[term] = f"{word} = {self._spell(term)}"
        return word

    def _spell(self, term: Term) -> str:
        words = self._printer.words
        if term is NEUTRAL:
            self._printer.symbols.add(POWER)
            return "DH_neutral"
        if not isinstance(term, App) or not term.args:
            return words.atom(term)
        call = self._printer.macros.as_written(term, self._calls, self._names)
        self._printer.symbols.add(call.symbol)
        parts = [self.term(argument) for argument in call.args]
        if is_power(call):
            nested = (is_power(a) and a not in self._names for a in call.args)
            return "^".join(f"({part})" if inner else part for part, inner in zip(parts, nested, strict=True))
        if is_xor(call):
            return f"({' XOR '.join(parts)})"
        if is_either(call):
            return f"diff({', '.join(parts)})"
        if tag := words.atom_of(call):
            return f"<{', '.join((words.atom(tag), *parts))}>"
        return f"{words.function(call.symbol)}({', '.join(parts)})"


def wrap(line: str, width: int = WIDTH) -> list[str]:
    """Breaks a line of code after an equals sign, and then after commas. No public name holds either."""
    indent = " " * (len(line) - len(line.lstrip()) + 4)
    head, equals, tail = line.partition(" = ")
    if len(line) > width and equals:
        return [f"{head} =", *_fill(indent[2:] + tail, indent, width)]
    return _fill(line, indent, width)


def _fill(line: str, indent: str, width: int) -> list[str]:
    lines = []
    while len(line) > width:
        start = len(line) - len(line.lstrip(" ,"))
        cut = max(line.rfind(", ", start, width), line.find(", ", start))
        if cut < 0:
            break
        lines.append(line[: cut + 1])
        line = indent + line[cut + 2 :]
    return [*lines, line]


def _describe(rule: Rule) -> list[str]:
    if rule.block is None:
        return comment(rule.about)
    return step_list(item.step for item in rule.block.items if item.matters)


def step_list(covered: Iterable[steps.Step]) -> list[str]:
    """For the comment on a rule."""
    lines: list[str] = []
    for step in covered:
        if not isinstance(step, steps.Let):
            text = comment(f"{step.text or step.name}{f'  [{step.source}]' if step.source else ''}", "- ")
            if text != lines[-len(text) :]:
                lines += text
    return lines


def statement(keyword: str, formula: Formula) -> str:
    """A lemma or a restriction as the theory has it."""
    lines = "\n   ".join(part for line in formula.lines for part in wrap(line, WIDTH - 4))
    name = f"{formula.name} [{formula.attribute}]" if formula.attribute else formula.name
    return f'{keyword} {name}:{" exists-trace" * formula.exists_trace}\n  "{lines}"'


def listing(entries: Sequence[str]) -> list[str]:
    commas = (f"  {entry}{',' * (number < len(entries))}" for number, entry in enumerate(entries, 1))
    return [line for entry in commas for line in wrap(entry)]
