"""Turns a role's statements into steps, and checks that it uses only what it knows."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import islice, product

from n32verify.errors import InputError, suggestion
from n32verify.language import limits
from n32verify.language.branches import fitting_values, paths
from n32verify.language.channels import Connections
from n32verify.language.drafts import Draft, Mark, Statement, step_names
from n32verify.language.scope import Declared, Scope, wrong_arity
from n32verify.language.stores import NO_VALUE, Stores, Ways
from n32verify.language.syntax import Node
from n32verify.protocol import steps
from n32verify.protocol.frozen import frozen
from n32verify.protocol.model import Channel, Role
from n32verify.protocol.problem import SecretClass
from n32verify.protocol.signature import Destructor, Signature
from n32verify.protocol.steps import Bind, Equal, Pattern, Shape, bound_by
from n32verify.protocol.terms import (
    GENERATOR,
    TRUE,
    TUPLE,
    App,
    Term,
    Var,
    is_either,
    is_power,
    is_xor,
    subterms,
)


@frozen
class Surroundings:
    symbols: dict[str, Declared]
    signature: Signature
    drafts: Mapping[str, Draft]
    stores: Stores
    channels: Mapping[str, Channel]
    classes: Mapping[str, SecretClass]


def secret_classes(ids: Node | None, known: Mapping[str, SecretClass]) -> tuple[str, ...]:
    for id in ids or ():
        if id.value not in known:
            hint = suggestion(id.value, known, "declare it under `[class]` in a file of lemmas/")
            raise id.error(f"unknown class `{id.value}`", hint)
    return tuple(dict.fromkeys(id.value for id in ids or ()))


def build_paths(draft: Draft, surroundings: Surroundings) -> list[Role]:
    """One straight role for each way through its branches."""
    found = list(islice(paths(draft.statements), limits.PATHS_IN_A_ROLE + 1))
    built = (role for path in found for role in _RoleBuilder(draft, surroundings).roles(path))
    roles = list(islice(built, limits.PATHS_IN_A_ROLE + 1))
    if len(roles) > limits.PATHS_IN_A_ROLE:
        message = f"role `{draft.id}` has more than {limits.PATHS_IN_A_ROLE} paths through its branches"
        raise draft.name.error(message, "end a branch with `stop`, or split the role")
    passed = {id(statement) for path in found for statement in path}
    if lost := next((each for each in draft.statements if not each.mark and id(each) not in passed), None):
        raise lost.node.error("no instance gets here, since each has met a `stop`", "remove one of the two")
    return roles


class _RoleBuilder:
    """Its steps get their name, text and source last, in `_stamped`."""

    def __init__(self, draft: Draft, surroundings: Surroundings) -> None:
        self._draft = draft
        self._around = surroundings
        self._scope = Scope(surroundings.symbols, self._explain_unknown, is_of_a_role=True)
        self._connections = Connections(surroundings.channels, surroundings.stores, self._scope)
        self._path: Sequence[Statement] = ()

    def roles(self, path: Sequence[Statement]) -> Iterator[Role]:
        draft, self._path = self._draft, path
        parameters = tuple(map(self._scope.bind, draft.parameters or ()))
        gives_up = bool(path) and path[-1].node.kind == "stop"
        for ways in product(*self._statements(path[:-1] if gives_up else path)):
            yield Role(
                name=draft.id,
                title=draft.title or "",
                parameters=parameters,
                steps=tuple(_with_distinct_names([step for way in ways for step in way])),
                is_setup=draft.is_setup,
                gives_up=gives_up,
                location=draft.name.location,
            )

    def _statements(self, path: Sequence[Statement]) -> Iterator[Ways]:
        labelled: dict[tuple[str, str], Node] = {}
        # A condition has the name of its step, whichever way it turns out.
        plain = [replace(each, mark=None) if each.mark else each for each in path]
        conditions = 0
        for number, (statement, names) in enumerate(zip(path, step_names(plain), strict=True), 1):
            node = statement.node
            if statement.has_own_label:
                key = ("end" if node.kind == "event" else node.kind, statement.label)
                if key in labelled:
                    hint = f"choose another label; the first is at {labelled[key].location}"
                    raise node.error(f"role `{self._draft.id}` has the label `{statement.label}` twice", hint)
                labelled[key] = node
            conditions += statement.mark is not None
            name = f"match {number}" if node.kind == "let" else names[0]
            name = f"check if-{conditions}" if node.kind in ("comparison", "timing") else name
            ways = self._failing(node) if statement.mark is Mark.ELSE else self._passing(statement)
            yield [[self._stamped(step, statement, name) for step in way] for way in ways]

    def _stamped(self, step: steps.Step, statement: Statement, name: str) -> steps.Step:
        node, told = statement.node, ""
        text = node.text
        if statement.made and len(node[1].parts) > 1:
            text = text.replace(f" {node[1].text}", f" {statement.made.value}", 1)
        if step.is_implied:
            return replace(step, text=text, location=node.location)
        if isinstance(step, steps.Let):
            name = next((each for each in step.matched_variables if each in self._scope.variables), name)
        if statement.mark is Mark.ELSE:
            told = f"finds that `{text}` fails"
        elif node.kind in ("comparison", "let") and statement.mark:
            told = f"finds that `{text}` holds"
        elif isinstance(step, steps.StoreStep) and node.kind in ("unique", "absent"):
            told = f"passes `{text}`" * (step.store != node[0].value)
        if statement.mark:
            text = f"{steps.ELSE * (statement.mark is Mark.ELSE)}if {text}"
        return replace(step, name=name, text=text, source=statement.source, location=node.location, told=told)

    def _passing(self, statement: Statement) -> Ways:
        node, scope, label = statement.node, self._scope, statement.label
        step: steps.Step
        match node.kind:
            case "new":
                step = self._new(statement)
            case "let":
                step = self._let(node, scope)
            case "check":
                step = self._test(node[1])
            case "comparison" | "timing":
                step = self._test(node)
            case "send" if node.parts[1]:
                return self._connections.send(node)
            case "receive" if node.parts[1]:
                return self._connections.receive(node)
            case "send":
                step = steps.Send(name="", term=scope.term(node[2]))
            case "receive":
                step = steps.Receive(name="", pattern=scope.pattern(node[2]))
            case "begin":
                step = steps.Begin(name="", label=label, args=self._arguments(node[0]))
            case "end" | "event":
                step = self._guarded(steps.End(name="", label=label, args=self._arguments(node[0])), node)
            case "secret":
                if not label:
                    raise node.error("this secret needs a label", f"write `secret label: {node[1].text}`")
                step = self._guarded(steps.Secret(name="", label=label, term=scope.term(node[1])), node)
            case "start_role":
                step = self._start(node)
            case _:
                return self._store_step(node)
        return [[step]]

    def _failing(self, node: Node) -> Ways:
        """What the condition binds is not known in its `else`."""
        scope, stores = self._scope, self._around.stores
        if node.kind == "let":
            binding = self._let(node, replace(scope, variables=dict(scope.variables)))
            return self._unmatched(node, binding.pattern, binding.term, binding.terms)
        if node.kind == "timing":
            return [[self._test(node, is_negated=True)]]
        if node.kind == "comparison":
            check = self._test(node)
            assert isinstance(check, steps.Check)
            self._refuse_algebra(node, *check.terms, is_xor_allowed=not self._can_fail(*check.terms))
            if not self._can_fail(*check.terms):
                return [[replace(check, equal=not check.equal)]]
            twice = Shape(TUPLE, (Bind("_left"), Equal(Var("_left"))))
            return self._unmatched(node, twice, App(TUPLE, check.terms), check.terms)
        store = stores.named(node[0])
        if unknown := scope.first_new_name(node[1]):
            hint = "its `else` is taken if the store has no entry with that key"
            raise unknown.error(f"the key of a condition must be known, and `{unknown.value}` is not", hint)
        key = scope.term(node[1])
        if node.kind == "unique":
            return stores.seen(store, key, scope.wildcard)
        if node.kind == "absent":
            return stores.look_up(steps.Read, store, Equal(key), scope.wildcard(), scope.wildcard)
        return stores.absent(store, key, scope.wildcard)

    def _unmatched(self, node: Node, pattern: Pattern, term: Term, terms: Sequence[Term]) -> Ways:
        self._refuse_algebra(node, *terms)
        if (fitting := fitting_values(pattern, term, self._around.signature)) is None:
            raise node.error("this condition can never hold", "compare the forms of its two sides")
        values, form = fitting
        if all(isinstance(part, Var) for part in form.parts) and len(set(form.parts)) == len(values):
            raise node.error("this condition cannot fail", "to compare, write `==`")
        if any(is_power(part) for part in subterms(*form.parts)):
            raise node.error("this condition has a power of what it opens", "bind the power in the branch")
        if any(map(is_either, subterms(*form.parts))):
            message = "this condition has an `either` of what it binds"
            raise node.error(message, "bind `_` or a name there, and compare it in the branch")
        return [[steps.Unmatched(name="", values=values, form=form)]]

    def _can_fail(self, *terms: Term) -> bool:
        signature = self._around.signature
        calls = (each for each in subterms(*map(signature.expand, terms)) if isinstance(each, App))
        return any(isinstance(signature.get(call.symbol), Destructor) for call in calls)

    def _refuse_algebra(self, node: Node, *terms: Term, is_xor_allowed: bool = False) -> None:
        """A role stops at a power of the neutral element, which neither a condition nor a tag may make it."""
        for term in subterms(*map(self._around.signature.expand, terms)):
            if (is_power(term) and term.args[0] is not GENERATOR) or (is_xor(term) and not is_xor_allowed):
                what = "an `xor`" if is_xor(term) else "a power of anything but `g`"
                raise node.error(f"{what} cannot stand here", "bind it to a name first: `value = ...`")

    def _new(self, statement: Statement) -> steps.New:
        assert statement.made
        quality, _, ids, tags = statement.node.parts
        word = quality.value if quality else ""
        is_public = word in ("public", "honest", "deadline")
        if is_public and (secret := ids or tags):
            what = "class" if ids else "tags"
            raise secret.error(f"a name that is `{word}` is no secret", f"remove the {what}")
        if tags and not ids:
            raise tags.error(
                "only a secret with a class can be revealed", "write `new key : long-term for name`"
            )
        return steps.New(
            name="",
            variable=self._scope.bind(statement.made),
            public=is_public,
            honest=word in ("honest", "private"),
            classes=secret_classes(ids, self._around.classes),
            tags=tuple(map(self._tag, tags or ())),
        )

    def _tag(self, node: Node) -> Term:
        self._refuse_algebra(node, tag := self._scope.term(node))
        return tag

    def _let(self, node: Node, scope: Scope) -> steps.Let:
        term, extent = scope.measured_term(node[1], may_fail=True)
        pattern: Pattern
        if node[0].kind == "name" and node[0][0].value != "_":
            pattern = Bind(scope.bind(node[0][0], extent))
        else:
            pattern = scope.pattern(node[0])
        named = [variable for variable in bound_by(pattern) if variable in scope.variables]
        # A part can be as large as the whole, except where it comes out of a received value.
        if not isinstance(term, App) or self._around.signature.is_transparent(term.symbol):
            scope.variables |= dict.fromkeys(named, extent)
        return steps.Let(name="", pattern=pattern, term=term)

    def _test(self, node: Node, is_negated: bool = False) -> steps.Step:
        if node.kind == "timing":
            has_passed = (node[0].value == "after") != is_negated
            step = self._around.stores.timing(self._scope.term(node[1]), has_passed=has_passed)
            return replace(step, is_implied=False)
        comparison, right = node.parts[1:]
        equal = comparison is None or comparison.value == "=="
        left = self._scope.term(node[0], may_fail=equal)
        if right:
            return steps.Check(name="", left=left, right=self._scope.term(right, may_fail=equal), equal=equal)
        test = self._around.signature.expand(left)
        rule = self._around.signature.get(test.symbol) if isinstance(test, App) else None
        if not isinstance(rule, Destructor) or rule.result is not TRUE:
            raise node[0].error(
                "this check compares nothing", "write `a == b`, or a test such as `verify(...)`"
            )
        return steps.Check(name="", left=left, right=TRUE)

    def _start(self, node: Node) -> steps.Start:
        name, args = node[1][0], self._arguments(node[1])
        if name.value not in self._around.drafts:
            raise name.error(f"unknown role `{name.value}`", suggestion(name.value, self._around.drafts))
        parameters = tuple(each.value for each in self._around.drafts[name.value].parameters or ())
        if len(args) != len(parameters):
            raise wrong_arity(name, parameters, len(args))
        return steps.Start(name="", role=name.value, args=args, many=node.parts[0] is not None)

    def _store_step(self, node: Node) -> Ways:
        stores, scope = self._around.stores, self._scope
        store = stores.named(node[0])
        if node.kind in ("read", "take"):
            wanted, found = scope.pattern(node[1]), node.parts[2]
            value = scope.pattern(found) if found else scope.wildcard()
            lookup = steps.Read if node.kind == "read" else steps.Take
            return stores.look_up(lookup, store, wanted, value, scope.wildcard)
        key = scope.term(node[1])
        if node.kind == "absent":
            return stores.absent(store, key, scope.wildcard)
        deadline = scope.term(until[0]) if (until := node.parts[-1]) else None
        if node.kind == "unique":
            return stores.unique(store, key, deadline, scope.wildcard)
        return stores.put(store, key, scope.term(put) if (put := node.parts[2]) else NO_VALUE, deadline)

    def _arguments(self, call: Node) -> tuple[Term, ...]:
        return tuple(map(self._scope.term, list(call)[1:]))

    def _guarded(self, claim: steps.End | steps.Secret, node: Node) -> steps.Step:
        guard, clauses = node.parts[-2:]
        excuses = (
            steps.Excuse(self._tag(tag), clause.parts[0] is not None)
            for clause in clauses or ()
            for tag in filter(None, clause.parts[1:])
        )
        return replace(claim, peers=tuple(map(self._scope.term, guard or ())), excuses=tuple(excuses))

    def _explain_unknown(self, name: Node) -> InputError | None:
        role = self._draft.id
        if name.value in _bound_in(self._draft):
            passing = tuple(each for each in self._path if each.mark is not Mark.ELSE)
            if name.value not in _bound_in(replace(self._draft, statements=passing)):
                hint = "bind it in the other branch too, or end that one with `stop`"
                return name.error(f"role `{role}` does not know `{name.value}` in every branch", hint)
            return name.error(
                f"role `{role}` does not know `{name.value}` yet", "move the step that binds it up"
            )
        owners = [other.id for other in self._around.drafts.values() if name.value in _bound_in(other)]
        if not owners:
            return None
        hint = f"it is a value of role `{owners[0]}`: receive it, read it from a store, or pass it in"
        return name.error(f"role `{role}` does not know `{name.value}`", hint)


def _with_distinct_names(script: Sequence[steps.Step]) -> Iterator[steps.Step]:
    seen: Counter[str] = Counter()
    for step in script:
        seen[step.name] += step.is_implied
        yield replace(step, name=f"{step.name} {seen[step.name]}") if seen[step.name] > 1 else step


def _bound_in(draft: Draft) -> set[str]:
    names = {parameter.value for parameter in draft.parameters or ()}
    return names | {name.value for statement in draft.statements for name in statement.binders}
