"""Lets a scenario take secrets by their use: `g^_` is every exponent, and `pk(_)` every key under `pk`.

Such a selector becomes a class. A fresh name gets it directly. A value that is derived or received is put
in a store of that class, so that the attacker gets the value and not what it was derived from.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

from n32verify.errors import InputError
from n32verify.language.stores import unused
from n32verify.protocol import steps
from n32verify.protocol.flow import Flow
from n32verify.protocol.model import Protocol, Role, Store
from n32verify.protocol.problem import Scenario, Timing, used_under
from n32verify.protocol.signature import Destructor, fold
from n32verify.protocol.steps import Bind, bound_by
from n32verify.protocol.terms import POWER, App, Term, Text, Var, is_either, show, subterms

_NewStep = tuple[str, str]
"""A role and a variable."""


def with_key_leaks(protocol: Protocol, scenario: Scenario) -> Protocol:
    """The protocol itself, where its own classes already leak all that the selectors name."""
    for selector in dict.fromkeys(leak.secret_class for leak in scenario.leaks):
        if symbol := used_under(selector):
            protocol = _Selection(protocol, scenario, selector, symbol).classified()
    return protocol


def check_uses_of_both_sides(protocol: Protocol, scenario: Scenario) -> None:
    """A key would leak on both sides, although only one uses it, and tell `pk(a)` from `pk(b)`."""
    for selector in dict.fromkeys(leak.secret_class for leak in scenario.leaks):
        if symbol := used_under(selector):
            _Selection(protocol, scenario, selector, symbol).check_sides()


class _Selection:
    def __init__(self, protocol: Protocol, scenario: Scenario, selector: str, symbol: str) -> None:
        self._protocol, self._scenario, self._selector, self._symbol = protocol, scenario, selector, symbol
        self._names = {(role.name, step.variable): step for role, step in protocol.steps(steps.New)}
        self._marked: set[_NewStep] = set()
        stores = {store.name for store in protocol.stores}
        self._store = unused("exponents" if symbol == POWER else f"{symbol}_keys", stores)

    def classified(self) -> Protocol:
        protocol = self._protocol
        for role, step in protocol.all_steps():
            for key in self._keys(step):
                self._marked.update(name for name in self._made_at(role, key) or () if not self._leaks(name))
        roles = tuple(replace(role, steps=tuple(self._steps(role))) for role in protocol.roles)
        if roles == protocol.roles:
            return protocol
        is_used = any(isinstance(s, steps.Put) and s.store == self._store for r in roles for s in r.steps)
        store = Store(name=self._store, classes=(self._selector,))
        stores = (*protocol.stores, store) if is_used else protocol.stores
        return replace(protocol, roles=roles, stores=stores)

    def check_sides(self) -> None:
        protocol = self._protocol
        shared = {
            (role.name, key)
            for role, step in protocol.all_steps()
            for term in step.terms
            for key in self._shared_keys(protocol.signature.expand(term))
        }
        for name, key in shared:
            self._marked.update(self._made_at(protocol.role(name), key) or ())
        for role, step in protocol.all_steps():
            for key in self._keys(step):
                if (role.name, key) not in shared and not self._is_known(role, key):
                    message = (
                        f"scenario `{self._scenario.id}` takes `{self._selector}`, "
                        f"and only one side uses `{show(key)}` so"
                    )
                    hint = (
                        f"put the `either` on the key: `{'either(a, b)'.join(self._selector.rsplit('_', 1))}`"
                    )
                    raise InputError(message, step.location, hint)

    def _shared_keys(self, term: Term) -> set[Term]:
        """Those that the term uses on both sides."""
        keys: dict[Term, set[Term]] = {}
        for each in subterms(term):
            within = [keys[argument] for argument in each.args] if isinstance(each, App) else []
            keys[each] = within[0] & within[1] if is_either(each) else set().union(*within)
            if isinstance(each, App) and each.symbol == self._symbol:
                keys[each].update(each.args[-1:])
        return keys[term]

    def _keys(self, step: steps.Step) -> Iterator[Term]:
        for term in subterms(*map(self._protocol.signature.expand, step.terms)):
            if isinstance(term, App) and term.symbol == self._symbol and term.args:
                yield term.args[-1]

    def _made_at(self, role: Role, key: Term) -> list[_NewStep] | None:
        """If the key is always a fresh name of the role, or of one that starts it."""
        if not isinstance(key, Var):
            return None
        if (role.name, key.name) in self._names:
            return [(role.name, key.name)]
        if key.name not in role.parameters:
            return None
        place = role.parameters.index(key.name)
        starts = [
            (giver, start) for giver, start in self._protocol.steps(steps.Start) if start.role == role.name
        ]
        found = [self._made_at(giver, start.args[place]) for giver, start in starts]
        return [name for names in found for name in names or ()] if all(found) else None

    def _leaks(self, name: _NewStep) -> bool:
        """Whether the attacker has it no later than the selector would give it."""
        step, role = self._names[name], self._protocol.role(name[0]).written_name
        timing = self._scenario.timing(step.classes, role)
        is_in_time = timing in (Timing.BEFORE, self._scenario.timing((self._selector,), role))
        return step.public or name in self._marked or is_in_time

    @cached_property
    def _flow(self) -> Flow:
        return Flow(self._protocol)

    def _is_covered(self, role: Role, key: Term) -> bool:
        return self._made_at(role, key) is not None or self._is_known(role, key)

    def _is_known(self, role: Role, key: Term) -> bool:
        return all(
            origin is not None
            and (
                self._leaks((origin[0], term.name))
                if isinstance(term := origin[1], Var)
                else _is_constant(term)
            )
            for origin in self._flow.origins(role.name, key)
        )

    def _steps(self, role: Role) -> Iterator[steps.Step]:
        taken = {*role.parameters, *(symbol.name for symbol in self._protocol.signature)}
        taken |= {variable for step in role.steps for each in step.patterns for variable in bound_by(each)}
        taken |= {variable for maker, variable in self._names if maker == role.name}
        stored: list[Term] = []
        for step in role.steps:
            if isinstance(step, steps.New) and (role.name, step.variable) in self._marked:
                # The author's own class stays the most specific one.
                step = replace(step, classes=(self._selector, *step.classes))
            yield step
            for key in self._keys(step):
                if key not in stored and not self._is_covered(role, key):
                    stored.append(key)
                    yield from self._put(step, key, len(stored), taken)

    def _put(self, cause: steps.Step, key: Term, number: int, taken: set[str]) -> Iterator[steps.Step]:
        signature = self._protocol.signature
        value = fold(signature, key)
        if any(isinstance(t, App) and isinstance(signature.get(t.symbol), Destructor) for t in subterms(key)):
            name = unused("opened", taken)
            text = f"{name} = {show(value)}"
            yield steps.Let(name=name, pattern=Bind(name), term=value, text=text, location=cause.location)
            value = Var(name)
        yield steps.Put(
            name=f"put {self._store}" + f" {number}" * (number > 1),
            store=self._store,
            key=value,
            value=Text(""),
            source=f"the scenario takes {self._selector}",
            text=f"put {self._store}[{show(value)}]",
            location=cause.location,
        )


def _is_constant(term: Term) -> bool:
    return not isinstance(term, App) or not term.args
