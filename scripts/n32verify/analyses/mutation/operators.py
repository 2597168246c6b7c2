"""The mutation operators: each derives small faults of one kind from a protocol.

This is mutation analysis (DeMillo, Lipton and Sayward, "Hints on Test Data Selection", 1978), with the
properties in the place of the tests. A mutation is a few edits, and several can be applied together.
"""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, fields, replace
from enum import StrEnum

from n32verify.analyses.mutation.anatomy import Anatomy, Change, Place, Visit, sharing_a_key
from n32verify.protocol import steps
from n32verify.protocol.model import Role
from n32verify.protocol.signature import Destructor
from n32verify.protocol.steps import ELSE, Bind, Equal, Shape, bound_by
from n32verify.protocol.terms import POWER, TUPLE, App, Term, Text, Var, show, subterms, variables


class Operator(StrEnum):
    DROP_CHECK = "drop-check"
    DROP_INPUT = "drop-input"
    REUSE = "reuse"
    IN_CLEAR = "in-clear"
    TAKE_AS_READ = "take-as-read"


@dataclass(frozen=True, kw_only=True)
class Mutation:
    operator: Operator
    name: str
    """Made of roles, labels, stores and symbols, so that renaming a variable leaves it as it is."""
    side: str = ""
    """The role, when the others that compute the same value are left alone."""
    summary: str
    """A clause that says what is different, with code in backticks."""
    changes: Mapping[Place, Change] = field(default_factory=dict)
    removed: tuple[Place, ...] = ()
    shared: tuple[Place, ...] = ()
    """`new` steps whose value other instances may use too."""

    @property
    def id(self) -> str:
        return f"{self.operator}/{self.name}" + (f"@{self.side}" if self.side else "")


def mutations_of(anatomy: Anatomy) -> Iterator[Mutation]:
    yield from _with_distinct_names(_in_all_paths(anatomy, _dropped_checks(anatomy)))
    yield from _dropped_inputs(anatomy)
    yield from _with_distinct_names(_in_all_paths(anatomy, _reused_values(anatomy)))
    yield from _with_distinct_names(_cleartexts(anatomy))
    yield from _takes_as_reads(anatomy)


def _numbered(names: Iterable[str]) -> Iterator[str]:
    """A name that comes again gets `~2`, `~3`, ..."""
    seen: Counter[str] = Counter()
    for name in names:
        seen[name] += 1
        yield name if seen[name] == 1 else f"{name}~{seen[name]}"


def _with_distinct_names(mutations: Iterable[Mutation]) -> list[Mutation]:
    given = list(mutations)
    return [replace(m, name=name) for m, name in zip(given, _numbered(m.name for m in given), strict=True)]


def _in_all_paths(anatomy: Anatomy, mutations: Iterable[Mutation]) -> list[Mutation]:
    """A written step has a copy in each path through its role, and the copies change together."""
    merged: dict[Hashable, Mutation] = {}
    for each in mutations:
        place, *_ = (*each.changes, *each.removed, *each.shared)
        first = merged.setdefault(key := (anatomy.statement(place), place.path), each)
        merged[key] = replace(first, changes={**first.changes, **each.changes})
    return list(merged.values())


def _takes_as_reads(anatomy: Anatomy) -> Iterator[Mutation]:
    """All takes of a store change together, since a store cannot have both takes and reads."""
    takes = [visit for visit in anatomy.visits if isinstance(visit.part, steps.Take)]
    for store in anatomy.protocol.stores:
        places = [v.place for v in takes if isinstance(v.part, steps.Take) and v.part.store == store.name]
        if places and not store.channel:
            beside = dict.fromkeys(each for place in places for each in _passing_steps(anatomy, place))
            yield Mutation(
                operator=Operator.TAKE_AS_READ,
                name=store.name,
                summary=f"an entry of `{store.name}` stays there when it is taken",
                changes=dict.fromkeys(places, _as_read),
                # What tells an `else` that the entry is gone.
                removed=tuple(each for each in beside if isinstance(anatomy.step(each), steps.Put)),
            )


def _passing_steps(anatomy: Anatomy, place: Place) -> list[Place]:
    """All that a statement comes to, outside its `else`."""
    paths = {each.role for each in anatomy.copies(place)}
    return [each for each in anatomy.steps_of_statement(place) if each.role in paths]


def _label_of(step: steps.Step) -> str:
    """`binder` for `check binder`, and `tickets-2` for `put tickets 2`."""
    return "-".join(step.name.split()[1:]) or step.name


def _as_read(take: steps.Take) -> steps.Read:
    read = steps.Read(**{each.name: getattr(take, each.name) for each in fields(take)})
    return replace(read, name=take.name.replace("take", "read", 1))


def _dropped_checks(anatomy: Anatomy) -> Iterator[Mutation]:
    for serial, visit in enumerate(anatomy.visits):
        role, part = anatomy.protocol.role(visit.place.role), visit.part
        if _has_no_check(visit.step):
            continue
        if isinstance(part, steps.Check) or (
            isinstance(part, steps.StoreStep) and part.name.startswith("check ")
        ):
            yield _skipped(anatomy, visit.place, _label_of(part), f"`{part.name}`")
        elif isinstance(part, steps.Unique | steps.Absent):
            yield _skipped(anatomy, visit.place, part.name.replace(" ", "-"), f"`{part.name}`")
        elif isinstance(part, steps.Let) and (test := _bare_test(anatomy, visit.place, part)):
            name = f"{test}-{_latest_input(role, visit.place.step)}"
            yield _skipped(anatomy, visit.place, name, f"`{role.steps[visit.place.step].text}`")
        elif isinstance(part, Equal) and not _is_unwritten(part.term):
            yield _unmatched(anatomy, role, visit, part, Bind(f"_{_wildcards(role) + serial}"))


def _has_no_check(step: steps.Step) -> bool:
    """An `else`, or the `read` by which `absent` finds that an entry has gone."""
    return step.text.startswith(ELSE) or (isinstance(step, steps.Read) and bool(step.while_empty))


def _is_unwritten(term: Term) -> bool:
    """Such as the id of a connection."""
    return isinstance(term, Var) and term.name.startswith("_")


def _skipped(anatomy: Anatomy, place: Place, name: str, what: str) -> Mutation:
    """A condition's `else` stays as open as it was, so what it reads is still put."""
    passing = _passing_steps(anatomy, place)
    failing = (anatomy.step(each) for each in anatomy.steps_of_statement(place) if each not in passing)
    read = {step.store for step in failing if isinstance(step, steps.Read)}
    kept = [
        each for each in passing if isinstance(put := anatomy.step(each), steps.Put) and put.store in read
    ]
    return Mutation(
        operator=Operator.DROP_CHECK,
        name=f"{place.role}/{name}",
        summary=f"`{place.role}` skips {what}",
        removed=tuple(each for each in passing if each not in kept),
    )


def _bare_test(anatomy: Anatomy, place: Place, step: steps.Let) -> str:
    """The destructor of a binding whose result is never used: all that it does is to check."""
    paths = (anatomy.protocol.role(each.role) for each in anatomy.copies(place))
    used = variables(*(term for path in paths for other in path.steps for term in other.terms))
    if any(variable in used for variable in bound_by(step.pattern)):
        return ""
    calls = (term.symbol for term in subterms(step.term) if isinstance(term, App))
    return next((call for call in calls if isinstance(anatomy.signature.get(call), Destructor)), "")


def _unmatched(anatomy: Anatomy, role: Role, visit: Visit, pattern: Equal, wildcard: Bind) -> Mutation:
    step, parent, index = visit.step, visit.ancestors[-1], visit.place.path[-1]
    label = _latest_input(role, visit.place.step + 1)
    if isinstance(parent, Shape) and parent.symbol != TUPLE:
        field = anatomy.parameter(parent.symbol, index)
    elif isinstance(parent, steps.Lookup):
        field = ("key", "value")[index]
    else:
        field = anatomy.head(role.name, pattern.term) or f"part-{index + 1}"
    where = f"`{step.name}`" if isinstance(step, steps.Lookup) else f"`{label}`"
    return Mutation(
        operator=Operator.DROP_CHECK,
        name=f"{role.name}/{label}.{field}",
        summary=f"`{role.name}` accepts anything in place of `{show(pattern.term)}` in {where}",
        changes={visit.place: lambda _: wildcard},
    )


def _latest_input(role: Role, before: int) -> str:
    inputs = [step for step in role.steps[:before] if isinstance(step, steps.Receive | steps.Lookup)]
    return _label_of(inputs[-1]) if inputs else "parameters"


def _wildcards(role: Role) -> int:
    return sum(len(bound_by(pattern)) for step in role.steps for pattern in step.patterns)


def _reused_values(anatomy: Anatomy) -> Iterator[Mutation]:
    for visit in anatomy.visits:
        role, step = visit.place.role, visit.part
        if isinstance(step, steps.New):
            uses = [v for v in anatomy.visits if v.place.role == role and v.part is Var(step.variable)]
            if uses and not _is_payload(anatomy, step, uses):
                yield Mutation(
                    operator=Operator.REUSE,
                    name=f"{role}/{_purpose(anatomy, step, uses)}",
                    summary=f"instances of `{role}` may share their `{step.variable}`",
                    shared=tuple(anatomy.copies(visit.place)),
                )


def _is_payload(anatomy: Anatomy, step: steps.New, uses: list[Visit]) -> bool:
    """Data that is claimed secret and sent once. It stands for what the application says: no nonce."""
    others = [use for use in uses if not isinstance(use.step, steps.Secret)]
    if step.classes or len(others) != 1 or len(uses) == 1:
        return False
    way_down = zip(others[0].ancestors[1:], others[0].place.path[1:], strict=True)
    return all(isinstance(call, App) and anatomy.carries(call, index) for call, index in way_down)


def _purpose(anatomy: Anatomy, step: steps.New, uses: list[Visit]) -> str:
    """Its class, or else the first named field or store that it goes into."""
    if step.classes:
        return step.classes[-1]
    for use in uses:
        parent, index = use.ancestors[-1], use.place.path[-1]
        if isinstance(parent, App) and parent.symbol not in (TUPLE, POWER):
            return f"{parent.symbol}.{anatomy.parameter(parent.symbol, index)}"
        if isinstance(parent, steps.Put):
            return f"{parent.store}.{('key', 'value')[index]}"
    sends = (_label_of(use.step) for use in uses if isinstance(use.step, steps.Send))
    return next(sends, step.variable)


def _cleartexts(anatomy: Anatomy) -> Iterator[Mutation]:
    """Each encryption goes, and with it the decryptions that open it in an honest run."""
    sites = list(_ciphertexts(anatomy))
    keys: list[list[Hashable]] = [
        [(anatomy.statement(visit.place), sealed), *anatomy.honest_values(visit.place.role, sealed)]
        for visit, sealed, _ in sites
    ]
    for members in sharing_a_key(keys):
        group = [sites[index] for index in members]
        for visit, sealed, index in [site for site in group if site[0].part is site[1]][:1]:
            assert isinstance(sealed, App)
            yield Mutation(
                operator=Operator.IN_CLEAR,
                name=f"{visit.place.role}/{_carrier(anatomy, visit)}",
                summary=f"`{visit.place.role}` does not `{sealed.symbol}` `{show(sealed.args[index])}`",
                changes={each.place: _argument(kept) for each, _, kept in group},
            )


def _ciphertexts(anatomy: Anatomy) -> Iterator[tuple[Visit, Term, int]]:
    """Each call that encrypts or decrypts, its ciphertext, and the argument that will stand in its place."""
    for visit in anatomy.all_visits:
        call = visit.part
        if isinstance(call, App) and not isinstance(visit.step, steps.Begin | steps.Claim):
            for rule in anatomy.rules:
                if rule.sealed and call.symbol == rule.sealed.symbol:
                    yield visit, call, rule.sealed.args.index(rule.result)
                    break
                if rule.sealed and call.symbol == rule.name:
                    index = rule.arguments.index(rule.sealed)
                    yield visit, call.args[index], index


def _argument(index: int) -> Change:
    def kept(call: App) -> Term:
        return call.args[index]

    return kept


def _carrier(anatomy: Anatomy, visit: Visit) -> str:
    """The label of the first send that holds the ciphertext, and what is in it if that has a name."""
    role = anatomy.protocol.role(visit.place.role)
    holders: set[str] = set()
    label = "unsent"
    for step in role.steps[visit.place.step :]:
        if step is visit.step or holders.intersection(variables(*step.terms)):
            if isinstance(step, steps.Send | steps.Put):
                label = _label_of(step)
                break
            holders.update(variable for pattern in step.patterns for variable in bound_by(pattern))
    assert isinstance(visit.part, App)
    carried = (arg for index, arg in enumerate(visit.part.args) if anatomy.carries(visit.part, index))
    content = anatomy.head(role.name, next(carried))
    return f"{label}.{content}" if content else label


@dataclass(frozen=True)
class _Input:
    """A term that goes into a key or a transcript."""

    visit: Visit
    term: Term
    whole: App
    """The call or tuple that the input goes into."""
    call: App | None
    """The nearest call around it. None in a tuple that is bound to a variable."""
    slots: tuple[int, ...]
    """The argument of the call, then the parts of the tuples on the way down."""
    written_role: str

    @property
    def role(self) -> str:
        return self.visit.place.role


def _dropped_inputs(anatomy: Anatomy) -> Iterator[Mutation]:
    """Each input on all sides that compute the same value in an honest run, then on each side alone.

    The input becomes the empty string. Constants are left alone: another constant in their place would keep
    values apart just as well.
    """
    groups = _input_groups(anatomy, list(_inputs(anatomy)))
    for group, name in zip(groups, _input_names(anatomy, groups), strict=True):
        roles = list(dict.fromkeys(site.written_role for site in group))
        yield _without_input(name, group)
        for role in roles if len(roles) > 1 else ():
            yield _without_input(name, [site for site in group if site.written_role == role], role)


def _without_input(name: str, sites: list[_Input], side: str = "") -> Mutation:
    first, step = sites[0], sites[0].visit.step
    roles = [f"`{role}`" for role in dict.fromkeys(site.written_role for site in sites)]
    who = f"{', '.join(roles[:-1])} and {roles[-1]} leave" if roles[1:] else f"{roles[0]} leaves"
    target = f"`{show(first.call) if first.call else step.name}`"
    return Mutation(
        operator=Operator.DROP_INPUT,
        name=name,
        side=side,
        summary=f"{'only ' * bool(side)}{who} `{show(first.term)}` out of {target}",
        changes={site.visit.place: lambda _: Text("") for site in sites},
    )


def _inputs(anatomy: Anatomy) -> Iterator[_Input]:
    transcripts = _transcripts(anatomy)
    for visit in anatomy.all_visits:
        term, whole = visit.part, visit.ancestors[-1] if visit.ancestors else None
        if not (isinstance(term, Term) and isinstance(whole, App) and variables(term)):
            continue
        if isinstance(visit.step, steps.Begin | steps.Claim):
            continue
        role, (call, slots) = anatomy.written_role(visit.place), _enclosing_call(visit)
        if call is None:
            is_input = (role, _bound_tuple(visit.step)) in transcripts
        elif whole is call:
            is_input = anatomy.is_derivation(call.symbol)
        else:
            is_input = _depends_on(anatomy, call, slots[0])
        if is_input:
            yield _Input(visit, term, whole, call, slots, role)


def _enclosing_call(visit: Visit) -> tuple[App | None, tuple[int, ...]]:
    slots: tuple[int, ...] = ()
    for ancestor, index in zip(reversed(visit.ancestors), reversed(visit.place.path), strict=True):
        if not isinstance(ancestor, App):
            break
        slots = (index, *slots)
        if ancestor.symbol != TUPLE:
            return ancestor, slots
    return None, slots


def _depends_on(anatomy: Anatomy, call: App, index: int) -> bool:
    """Whether the call only depends on the argument, as a signature does, and does not carry it."""
    rule = anatomy.signature.get(call.symbol)
    if isinstance(rule, Destructor):
        return rule.arguments[index] is not rule.sealed
    return rule is not None and not anatomy.carries(call, index)


def _bound_tuple(step: steps.Step) -> str:
    if isinstance(step, steps.Let) and isinstance(step.pattern, Bind) and isinstance(step.term, App):
        return step.pattern.variable if step.term.symbol == TUPLE else ""
    return ""


def _transcripts(anatomy: Anatomy) -> set[tuple[str, str]]:
    """The variables that a role hashes or signs, alone or as parts of a tuple."""
    digested: set[tuple[str, str]] = set()
    for visit in reversed(anatomy.visits):
        if isinstance(visit.part, Var):
            role, (call, slots) = anatomy.written_role(visit.place), _enclosing_call(visit)
            if _depends_on(anatomy, call, slots[0]) if call else (role, _bound_tuple(visit.step)) in digested:
                digested.add((role, visit.part.name))
    return digested


def _input_groups(anatomy: Anatomy, sites: list[_Input]) -> list[list[_Input]]:
    """A statement that is in no honest run goes with those that write the same."""
    origins = [(anatomy.statement(site.visit.place), site.call, site.whole, site.slots) for site in sites]
    by_origin: dict[Hashable, list[tuple[int, Term]]] = defaultdict(list)
    for site, origin in zip(sites, origins, strict=True):
        by_origin[origin] += anatomy.honest_values(site.role, site.whole)
    values = [by_origin[origin] for origin in origins]
    written = [(site.whole, site.slots[-1]) for site in sites]
    forms = [
        (site.call.symbol, site.slots) if site.call else each
        for site, each in zip(sites, written, strict=True)
    ]
    unrun = {form for form, own in zip(forms, values, strict=True) if not own}
    keys: list[list[Hashable]] = [
        [*((value, site.whole.symbol, site.slots[-1]) for value in own), *({form} & unrun)]
        for site, own, form in zip(sites, values, forms, strict=True)
    ]
    return [[sites[index] for index in members] for members in sharing_a_key(keys)]


def _input_names(anatomy: Anatomy, groups: list[list[_Input]]) -> Iterator[str]:
    """`finished/transcript`; where that fits two, `finished-of-client_secret/transcript`."""
    tuples = list(dict.fromkeys(g[0].visit.place[:2] for g in groups if g[0].call is None))
    wholes = [
        first.call.symbol if first.call else f"transcript-{tuples.index(first.visit.place[:2]) + 1}"
        for first, *_ in groups
    ]
    calls = Counter(symbol for symbol, _ in {(g[0].call.symbol, g[0].call) for g in groups if g[0].call})
    names = []
    for group, whole in zip(groups, wholes, strict=True):
        first = group[0]
        parts = [str(slot + 1) for slot in first.slots]
        if first.call:
            parts[0] = anatomy.parameter(first.call.symbol, first.slots[0])
            if calls[whole] > 1 and (base := anatomy.head(first.role, first.call.args[0])):
                whole = f"{whole}-of-{base}"
        if first.whole is not first.call:
            parts[-1] = next(filter(None, (anatomy.head(s.role, s.term) for s in group)), parts[-1])
        names.append(f"{whole}/{'.'.join(parts)}")
    return _numbered(names)
