"""Turns a role with branches into one straight role for each path, on which each condition is a check.

An instance that takes the wrong path stops at the condition, having done what the real role does up to there.
So the paths together have exactly the role's runs, and no engine needs to know of branches.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import count

from n32verify.errors import InputError
from n32verify.language.drafts import Mark, Statement, next_mark
from n32verify.language.stores import Stores, unused
from n32verify.protocol import steps
from n32verify.protocol.model import Role
from n32verify.protocol.signature import Destructor, Signature
from n32verify.protocol.steps import Alias, Bind, Equal, Form, Pattern, Shape, bound_by
from n32verify.protocol.terms import App, Term, Var, substitute, subterms, unifier, variables


def paths(statements: Sequence[Statement], start: int = 0) -> Iterator[list[Statement]]:
    """A condition that holds stands as its `IF`, and one that fails as its `ELSE`."""
    path: list[Statement] = []
    while start < len(statements):
        statement = statements[start]
        if statement.mark is Mark.IF:
            otherwise = next_mark(statements, start + 1, Mark.ELSE)
            for turn in (start, otherwise):
                yield from ([*path, statements[turn], *rest] for rest in paths(statements, turn + 1))
            return
        if statement.mark is Mark.ELSE:
            start = next_mark(statements, start + 1, Mark.JOIN)
        elif statement.mark is None:
            path.append(statement)
            if statement.node.kind == "stop":
                break
        start += 1
    yield path


def fitting_values(
    pattern: Pattern, term: Term, signature: Signature
) -> tuple[tuple[Term, ...], Form] | None:
    """The values that decide `pattern = term`, and their form if it passes. None if it cannot."""
    serial, bound = count(1), set(bound_by(pattern))
    given: dict[Term, Term] = {}
    equations: list[tuple[Term, Term]] = []

    def unknown() -> Term:
        return Var(f"part'{next(serial)}")

    def is_known(value: Term) -> bool:
        calls = (signature.get(each.symbol) for each in subterms(value) if isinstance(each, App))
        return bound.isdisjoint(variables(value)) and not any(isinstance(c, Destructor) for c in calls)

    def form(value: Term) -> Term:
        if is_known(value):
            return given.get(value) or given.setdefault(value, unknown())
        if not isinstance(value, App):
            return value
        arguments = tuple(map(form, value.args))
        if not isinstance(rule := signature.get(value.symbol), Destructor):
            return App(value.symbol, arguments)
        own = {name: unknown() for name in variables(*rule.arguments)}
        equations.extend(zip((substitute(each, own) for each in rule.arguments), arguments, strict=True))
        return substitute(rule.result, own)

    def wanted(part: Pattern) -> Term:
        match part:
            case Bind(variable):
                return Var(variable)
            case Equal(value):
                return form(signature.expand(value))
            case Shape(symbol, parts):
                return App(symbol, tuple(map(wanted, parts)))
            case Alias(inner, variable):
                equations.append((Var(variable), wanted(inner)))
                return Var(variable)

    value = form(signature.expand(term))
    if (solution := unifier([(wanted(pattern), value), *equations])) is None:
        return None
    parts = [substitute(each, solution) for each in given.values()]
    names = {name: Var(f"part{number}") for number, name in enumerate(variables(*parts), 1)}
    return tuple(given), Form(tuple(substitute(each, names) for each in parts))


def linked(families: Mapping[str, Sequence[Role]], stores: Stores) -> tuple[Role, ...]:
    """Names the paths. A `start many` allows all of a role's, and a single start any one of them."""
    taken = set(families)
    named: dict[str, list[Role]] = {}
    for name, (first, *others) in families.items():
        rest = [replace(role, name=unused(f"{name}_else", taken)) for role in others]
        named[name] = [replace(role, family=name) for role in (first, *rest)] if rest else [first]
    starts = [s for roles in named.values() for r in roles for s in r.steps if isinstance(s, steps.Start)]
    single = {start.role for start in starts if not start.many and len(named[start.role]) > 1}
    if clash := next((start for start in starts if start.many and start.role in single), None):
        message = f"role `{clash.role}` has branches, and is started both once and many times"
        raise InputError(message, clash.location, f"start a second role that is `like {clash.role}`")

    def relinked(role: Role) -> Role:
        parameters, script = role.parameters, list[steps.Step]()
        if role.family in single:
            parameters += ("_start",)
            store = stores.implied(role.family, "started")
            script.append(
                steps.Unique(name=f"unique {store}", store=store, key=Var("_start"), is_implied=True)
            )
        for number, step in enumerate(role.steps):
            if not isinstance(step, steps.Start):
                script.append(step)
                continue
            if step.role in single:
                token = f"_start{number}"
                script.append(steps.New(name=f"new {token}", variable=token, is_implied=True))
                step = replace(step, args=(*step.args, Var(token)))
            script.append(step)
            for path in named[step.role][1:]:
                name = step.name.replace(f" {step.role}", f" {path.name}", 1)
                script.append(replace(step, name=name, role=path.name, is_implied=True))
        return replace(role, parameters=parameters, steps=tuple(script))

    return tuple(relinked(role) for roles in named.values() for role in roles)
