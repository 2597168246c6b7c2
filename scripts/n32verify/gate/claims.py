"""What a property's `begin`, `end`, `secret` and `either` are about, and whether an edit has changed that.

A record keeps a summary of each step. Its variables are matched with today's by how the role uses them, much
as git matches renamed files: by the Jaccard index of their traits, which `dataflow.py` gives.
"""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

from n32verify.cache import remember
from n32verify.gate.dataflow import Dataflow, Origin, is_position, step_name
from n32verify.protocol.frozen import frozen
from n32verify.protocol.model import Protocol
from n32verify.protocol.problem import AttackKind, Property, PropertyKind
from n32verify.protocol.signature import Macro
from n32verify.protocol.steps import Begin, End, Put, Secret, Send, Start, Step
from n32verify.protocol.terms import App, Term, Var, show, substitute, subterms, variables

_DIGEST_LENGTH = 12
_LEAST_LIKENESS = 0.5
"""Of a variable that has been renamed."""
_TAKEOVER = 2
"""A variable that keeps its name is the same, unless another is this many times more like the old one."""
_ClaimStep = Begin | End | Secret


@frozen
class Value:
    """A variable, with what it can be known by when its name has changed."""

    role: str
    name: str
    origin: Origin
    among: int
    """How many variables of that origin the role has."""
    traits: tuple[str, ...]
    sources: tuple["Value", ...] = ()
    """Of a parameter that the role only makes claims about: what the steps that start the role pass."""


@frozen
class Form:
    """A term: its values, and a hash of the rest. The hash of a lone value is empty."""

    digest: str
    values: tuple[Value, ...]


@frozen
class Argument:
    written: Form
    """Down to the variables and macro calls that the protocol itself uses, and that a repair may redefine."""
    expanded: Form
    """Down to what the role makes, is given or receives."""


@frozen(kw_only=True)
class ClaimSummary:
    role: str
    text: str
    """For people. Only its first word is compared."""
    arguments: tuple[Argument, ...]
    peers: tuple[Argument, ...]
    """And its excuses, each as a call of its keywords."""
    guards: int
    """How many steps that can stop the role stand before it, or after a `begin`. Each makes it weaker."""
    beyond: tuple[str, ...]
    """Those on its other side, and there the steps that send a secret."""

    @property
    def keyword(self) -> str:
        return self.text.partition(" ")[0]

    def __str__(self) -> str:
        return f"{self.role}: {self.text}"


_Claim = tuple[ClaimSummary, tuple[str, ...]]


class ProtocolClaims:
    """The claims of today's description."""

    def __init__(self, protocol: Protocol) -> None:
        self.protocol = protocol
        self._posed: dict[int, ProtocolClaims] = {}
        self._flows: dict[str, Dataflow] = {}
        self._values: dict[tuple[str, Term], Value] = {}
        self._claims: dict[tuple[PropertyKind, str], dict[ClaimSummary, tuple[str, ...]]] = {}

    def flow(self, role: str) -> Dataflow:
        if role not in self._flows:
            self._flows[role] = Dataflow(self.protocol.role(role), self.protocol.signature)
        return self._flows[role]

    def of(self, prop: Property) -> dict[ClaimSummary, tuple[str, ...]]:
        """Each with the steps on the side of its `guards`, from the far end up to the nearest guard."""
        key = (prop.kind, prop.label)
        if key not in self._claims:
            inputs = ("claims", self.protocol, *key)
            self._claims[key] = dict(remember(inputs, list[_Claim], lambda: self._claims_of(prop)))
        return self._claims[key]

    def _claims_of(self, prop: Property) -> list[_Claim]:
        if prop.kind is PropertyKind.INDISTINGUISHABILITY:
            found = ((role.name, each) for role, step in self.protocol.all_steps() for each in step.eithers)
            return [self._difference(self.flow(role), each) for role, each in dict.fromkeys(found)]
        kinds: list[type] = [Secret if prop.kind is PropertyKind.SECRECY else End]
        kinds += [Begin] if AttackKind.FORGERY in prop.attack_kinds else []
        claims = [
            self._claim(self.flow(role.name), position, step)
            for role in self.protocol.roles
            for position, step in enumerate(role.steps)
            if isinstance(step, _ClaimStep) and type(step) in kinds and step.label == prop.label
        ]
        reveals = ((role, step) for role, step in self._starts if self.protocol.role(step.role).reveals)
        return [*claims, *(self._reveal(self.flow(role), step) for role, step in reveals)]

    def _difference(self, flow: Dataflow, either: App) -> _Claim:
        sides = tuple(self._argument(flow, term) for term in either.args)
        text = f"either {show(either.args[0])} or {show(either.args[1])}"
        return ClaimSummary(
            role=flow.role.name, text=text, arguments=sides, peers=(), guards=0, beyond=()
        ), ()

    def _reveal(self, flow: Dataflow, start: Start) -> _Claim:
        """It counts as a `begin`: one more, or one more tag, excuses more."""
        tags = tuple(self._argument(flow, term) for term in start.args)
        text = f"begin revealed({_listed(start.args)})"
        return ClaimSummary(role=flow.role.name, text=text, arguments=tags, peers=(), guards=0, beyond=()), ()

    def posed(self, protocol: Protocol) -> "ProtocolClaims":
        """For a scenario's protocol. Excuses and tags are part of a claim only where there are reveals."""
        if not protocol.reveal_label:
            return self
        if id(protocol) not in self._posed:
            self._posed[id(protocol)] = ProtocolClaims(protocol)
        return self._posed[id(protocol)]

    def value(self, flow: Dataflow, term: Term) -> Value:
        key = (flow.role.name, term)
        if key not in self._values:
            name, origin = flow.names.get(term, ""), flow.origin(term)
            is_idle = origin is Origin.PARAMETER and not flow.is_used(term)
            sources = self._passed(flow.role.name, flow.role.parameters.index(name)) if is_idle else ()
            self._values[key] = Value(
                flow.role.name, name, origin, flow.counts[origin], flow.traits(term), sources
            )
        return self._values[key]

    @cached_property
    def _starts(self) -> list[tuple[str, Start]]:
        return [(role.name, step) for role, step in self.protocol.steps(Start)]

    def _passed(self, role: str, index: int) -> tuple[Value, ...]:
        starts = ((self.flow(starter), step) for starter, step in self._starts if step.role == role)
        forms = (self._form(flow, flow.evaluate(step.args[index])) for flow, step in starts)
        return tuple(dict.fromkeys(value for form in forms for value in form.values))

    def _claim(self, flow: Dataflow, position: int, step: _ClaimStep) -> _Claim:
        marks = dict(flow.guards)
        if isinstance(step, Secret):
            secrets = set(map(flow.evaluate, _parts(flow, step.term)))
            for index, each in enumerate(flow.role.steps):
                if self._is_sending(each) and secrets.intersection(subterms(flow.evaluate(each.terms[-1]))):
                    marks[index] = step_name(each)
        is_begin = isinstance(step, Begin)
        order = sorted(marks, reverse=is_begin)
        near = [index for index in order if (index > position) == is_begin]
        beyond = order[len(near) :]
        while near and near[-1] not in flow.guards:
            beyond.append(near.pop())
        terms = _parts(flow, step.term) if isinstance(step, Secret) else step.args
        peers = () if isinstance(step, Begin) else step.peers
        text = _text(step) + (f" if honest {_listed(peers)}" if peers else "")
        for excuse in () if isinstance(step, Begin) else self.protocol.excuses(step):
            words = f"unless {'ever ' * excuse.is_ever}revealed"
            text, peers = f"{text} {words} {show(excuse.tag)}", (*peers, App(words, (excuse.tag,)))
        claim = ClaimSummary(
            role=flow.role.name,
            text=text,
            arguments=tuple(self._argument(flow, term) for term in terms),
            peers=tuple(self._argument(flow, term) for term in peers),
            guards=sum(index in flow.guards for index in near),
            beyond=tuple(marks[index] for index in sorted(beyond)),
        )
        return claim, tuple(marks[index] for index in near)

    def _is_sending(self, step: Step) -> bool:
        return isinstance(step, Send) or (
            isinstance(step, Put) and bool(self.protocol.store(step.store).channel)
        )

    def _argument(self, flow: Dataflow, term: Term) -> Argument:
        return Argument(self._form(flow, _written(flow, term, {})), self._form(flow, flow.evaluate(term)))

    def _form(self, flow: Dataflow, term: Term) -> Form:
        # A wildcard's name is its number in the role.
        names = [name for name in variables(term) if not name.removeprefix("_").isdigit()]
        values = tuple(self.value(flow, flow.evaluate(Var(name))) for name in names)
        if isinstance(term, Var) and names:
            return Form("", values)
        numbers = {each: number for number, each in enumerate(subterms(term))}
        lines = (
            f"{each.symbol}{[numbers[argument] for argument in each.args]}"
            if isinstance(each, App)
            else "_"
            if isinstance(each, Var)
            else show(each)
            for each in numbers
        )
        digest = hashlib.sha256("\n".join(lines).encode("utf-8", "surrogatepass")).hexdigest()
        return Form(digest[:_DIGEST_LENGTH], values)


def _parts(flow: Dataflow, secret: Term) -> tuple[Term, ...]:
    """The `secret` of a tuple or a message claims each part."""
    parts, pending, seen = [], [secret], set()
    while pending:
        if (value := flow.evaluate(term := pending.pop())) not in seen:
            seen.add(value)
            if isinstance(value, App) and value.args and flow.signature.is_transparent(value.symbol):
                pending += reversed(value.args)
            else:
                parts.append(term)
    return tuple(parts)


def _written(flow: Dataflow, term: Term, done: dict[Term, Term]) -> Term:
    """A binding or a macro that only claims use is part of the claim, so it is written out."""
    if term not in done:
        value = flow.evaluate(term)
        if isinstance(value, Var) or (value in flow.names and flow.is_used(value)):
            done[term] = Var(flow.names[value])
        elif isinstance(term, Var):
            done[term] = _written(flow, value, done)
        elif not isinstance(term, App):
            done[term] = term
        elif isinstance(macro := flow.signature.get(term.symbol), Macro) and not flow.is_used(value):
            body = substitute(macro.body, dict(zip(macro.parameters, term.args, strict=True)))
            done[term] = _written(flow, body, done)
        else:
            done[term] = App(term.symbol, tuple(_written(flow, argument, done) for argument in term.args))
    return done[term]


def _text(step: _ClaimStep) -> str:
    if isinstance(step, Secret):
        return f"secret {step.label}" + ("" if step.term is Var(step.label) else f": {show(step.term)}")
    return f"{'begin' if isinstance(step, Begin) else 'end'} {step.label}({_listed(step.args)})"


def _listed(terms: Iterable[Term]) -> str:
    return ", ".join(map(show, terms))


@frozen
class ClaimChange:
    old: ClaimSummary | None
    new: ClaimSummary | None
    reason: str = ""
    """What the two texts do not show."""

    @property
    def may_weaken(self) -> bool:
        """One more `end` or `secret` asks for more. One more `begin` excuses more, and one
        more `either` can undo another.
        """
        return self.old is not None or (self.new is not None and self.new.keyword in ("begin", "either"))

    @property
    def texts(self) -> tuple[str, str]:
        return str(self.old or ""), str(self.new or "") + (f" ({self.reason})" if self.reason else "")


def claim_changes(
    recorded: Sequence[ClaimSummary], today: ProtocolClaims, prop: Property
) -> Iterator[ClaimChange]:
    left = dict(today.of(prop))
    if tuple(recorded) == tuple(left):
        return
    matcher, changed = _Matcher(today), []
    for old in recorded:
        same = next((new for new in left if not matcher.difference(old, new, left[new])), None)
        if same:
            del left[same]
        else:
            changed.append(old)
    for old in changed:
        alike = [new for new in left if new.keyword == old.keyword]
        new = next((each for each in alike if each.role == old.role), alike[0] if alike else None)
        reason = matcher.difference(old, new, left.pop(new)) if new else ""
        yield ClaimChange(old, new, reason if str(old) == str(new) else "")
    yield from (ClaimChange(None, new) for new in left)


class _Matcher:
    def __init__(self, today: ProtocolClaims) -> None:
        self._today = today
        self._heirs: dict[Value, list[Value]] = {}

    def difference(self, old: ClaimSummary, new: ClaimSummary, passed: Sequence[str]) -> str:
        """Empty if they claim the same."""
        if _outline(old) != _outline(new):
            return "it has other parts"
        for before, after in zip(old.arguments, new.arguments, strict=True):
            if reason := self._argument(before, after, is_secret=old.keyword == "secret"):
                return reason
        for before in old.peers:
            if all(reasons := [self._argument(before, after) for after in new.peers]):
                return reasons[0]
        return _move(old, new, passed)

    def _argument(self, old: Argument, new: Argument, is_secret: bool = False) -> str:
        if not self._form(old.expanded, new.expanded):
            return ""
        if reason := self._form(old.written, new.written):
            return reason
        # The protocol computes it in another way. An agreement on it must still cover what it did.
        lost = (value for value in old.expanded.values if not self._is_among(value, new.expanded.values))
        return "" if is_secret else next((f"it no longer covers `{value.name}`" for value in lost), "")

    def _form(self, old: Form, new: Form) -> str:
        if (old.digest, len(old.values)) != (new.digest, len(new.values)):
            return "a name or macro in it has another definition"
        pairs = zip(old.values, new.values, strict=True)
        return next(
            (f"`{a.name}` stands for another value" for a, b in pairs if not self._is_among(a, [b])), ""
        )

    def _is_among(self, old: Value, values: Sequence[Value]) -> bool:
        if old not in self._heirs:
            self._heirs[old] = _heirs(old, self._candidates(old))
        return any(
            new in self._heirs[old]
            and all(self._is_among(each, new.sources) for each in old.sources if new.sources)
            for new in values
        )

    def _candidates(self, old: Value) -> list[Value]:
        roles = [role.name for role in self._today.protocol.roles]
        flows = map(self._today.flow, [old.role] if old.role in roles else roles)
        return [self._today.value(flow, term) for flow in flows for term in flow.values(old.origin)]


def _heirs(old: Value, candidates: Sequence[Value]) -> list[Value]:
    """Today's values that the old one may have become, by the Jaccard index of their traits."""
    traits = set(old.traits)
    likeness = {
        each: len(traits & set(each.traits)) / len(union) if (union := traits | set(each.traits)) else 1.0
        for each in candidates
    }
    best = max(likeness.values(), default=0.0)
    closest = [each for each in candidates if best and likeness[each] == best]
    namesake = next((each for each in candidates if each.name == old.name), None)
    if namesake is None:
        return closest if best >= _LEAST_LIKENESS else []
    # Names may have been exchanged, but then no variable has come to take the old one's place.
    heirs = closest if best == 1 and namesake.among == old.among else []
    # Its place in a message says which received value it is, and nothing of a value that the role has.
    essential = {trait for trait in traits if old.origin is Origin.RECEIVED or not is_position(trait)}
    is_replaced = best == 1 or best > _TAKEOVER * likeness[namesake] or not namesake.traits
    # A twin was much like it all along.
    if best < 1 and namesake.among <= old.among and any(trait.startswith("#") for trait in traits):
        is_replaced = False
    return [*heirs, namesake] if essential <= set(namesake.traits) or not is_replaced else heirs


def _outline(claim: ClaimSummary) -> tuple[str, str, int, int]:
    return claim.role, claim.keyword, len(claim.arguments), len(claim.peers)


def _move(old: ClaimSummary, new: ClaimSummary, passed: Sequence[str]) -> str:
    """Steps with a label are followed by it, and the others are counted."""
    side = "before" if old.keyword == "begin" else "after"
    has_more = new.guards > old.guards
    for step in old.beyond:
        if step in passed and step not in new.beyond and (has_more or " " in step):
            return f"it now stands {side} `{step}`"
    if has_more and _guards_beyond(new) < _guards_beyond(old):
        return f"it now stands {side} `{passed[-1]}`"
    return ""


def _guards_beyond(claim: ClaimSummary) -> int:
    return sum(step.partition(" ")[0] != "send" for step in claim.beyond)
