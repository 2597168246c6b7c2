"""A protocol that has passed the language's checks: its signature, roles and stores."""

import typing
from collections import Counter
from collections.abc import Iterator
from dataclasses import field
from functools import cached_property

from n32verify.protocol.frozen import frozen
from n32verify.protocol.location import Location
from n32verify.protocol.signature import Signature
from n32verify.protocol.steps import BaseStep, Claim, Excuse, New, Put, Read, Receive, Start, Step, Take
from n32verify.protocol.terms import App, is_power, is_xor, subterms

_StepKind = typing.TypeVar("_StepKind", bound=BaseStep)


class _Excusable(typing.Protocol):
    """A claim, as written or unfolded."""

    @property
    def excuses(self) -> tuple[Excuse, ...]: ...


@frozen(kw_only=True)
class Role:
    name: str
    title: str = ""
    """The party that plays it, as charts show it."""
    parameters: tuple[str, ...] = ()
    steps: tuple[Step, ...]
    is_setup: bool = False
    """Provisioning, not a session: this matters only to how it is shown."""
    family: str = ""
    """The role as written, if this is one of the paths through its branches."""
    gives_up: bool = False
    """The path ends in `stop`."""
    is_attackers: bool = False
    """Nobody wrote it: through it the attacker reveals a secret, or writes to a channel."""
    reveals: New | Put | None = None
    """The step that made what it reveals."""
    location: Location | None = field(default=None, compare=False)

    @property
    def written_name(self) -> str:
        return self.family or self.name


@frozen(kw_only=True)
class Channel:
    name: str
    is_confidential: bool = False
    is_authentic: bool = False
    is_bound: bool = False
    """A reply reaches only the instance that asked."""


@frozen(kw_only=True)
class Store:
    name: str
    classes: tuple[str, ...] = ()
    """By which scenarios leak its entries, each as the pair (key, value)."""
    channel: Channel | None = None
    """Its entries are the messages of one label that are on their way there."""
    expires: bool = False
    """An entry's value is a pair: what was put, and the deadline until which it lasts."""


@frozen(kw_only=True)
class Notes:
    """What a description says of itself."""

    source: str = ""
    about: tuple[str, ...] = ()
    omits: tuple[str, ...] = ()
    adds: tuple[str, ...] = ()
    lesson: str = ""


@frozen(kw_only=True)
class Protocol:
    id: str
    title: str
    signature: Signature
    """Only what the roles use, and the destructors that can open it."""
    roles: tuple[Role, ...]
    stores: tuple[Store, ...] = ()
    runs: tuple[tuple[str, ...], ...] = ()
    """The roles of each honest run, when the description lists them."""
    bound: int | None = None
    """Instances per role for the embedded search, when the description states it."""
    parent: str | None = None
    notes: Notes = Notes()
    clock: str = ""
    """The store of the deadlines that have passed."""
    reveal_label: str = ""
    """Of the `begin` that records each tag of a revealed secret. Empty where nothing can be revealed."""
    described: "Protocol | None" = field(default=None, compare=False)
    """As its author wrote it, if a scenario has added classes, stores and roles to that."""
    sides: "tuple[Protocol, ...]" = field(default=(), compare=False)
    """If it says `either`: the left and the right, as described. Only these can run."""

    @cached_property
    def _roles_by_name(self) -> dict[str, Role]:
        return {role.name: role for role in self.roles}

    @property
    def written_roles(self) -> tuple[Role, ...]:
        """Without the attacker's."""
        return tuple(role for role in self.roles if not role.is_attackers)

    def role(self, name: str) -> Role:
        return self._roles_by_name[name]

    def store(self, name: str) -> Store:
        return next(store for store in self.stores if store.name == name)

    def all_steps(self) -> Iterator[tuple[Role, Step]]:
        return ((role, step) for role in self.roles for step in role.steps)

    def steps(self, kind: type[_StepKind]) -> Iterator[tuple[Role, _StepKind]]:
        return ((role, step) for role in self.roles for step in role.steps if isinstance(step, kind))

    @cached_property
    def has_powers(self) -> bool:
        bodies = (macro.body for macro in self.signature.macros)
        written = (term for role in self.roles for step in role.steps for term in step.terms)
        return any(map(is_power, subterms(*bodies, *written)))

    @property
    def has_xor(self) -> bool:
        return any(is_xor(macro.body) for macro in self.signature.macros)

    @cached_property
    def eithers(self) -> tuple[App, ...]:
        return tuple(each for _, step in self.all_steps() for each in step.eithers)

    @cached_property
    def is_approximated(self) -> bool:
        """Whether the engines allow runs that the replay checker does not. Their proofs still stand."""
        has_guard = any(step.while_empty for _, step in self.steps(Read))
        return has_guard or any(store.expires and store.classes for store in self.stores)

    @cached_property
    def channels(self) -> tuple[Channel, ...]:
        return tuple(dict.fromkeys(store.channel for store in self.stores if store.channel))

    def listens(self, role: Role) -> bool:
        return any(
            isinstance(step, Receive) or (isinstance(step, Take) and self.store(step.store).channel)
            for step in role.steps
        )

    def classes_of(self, step: New | Put) -> tuple[str, ...]:
        """An entry has the secret classes of its store."""
        return step.classes if isinstance(step, New) else self.store(step.store).classes

    def excuses(self, claim: _Excusable) -> tuple[Excuse, ...]:
        """Those that can apply."""
        return claim.excuses if self.reveal_label else ()

    @cached_property
    def listed_roles(self) -> tuple[Counter[str], ...]:
        """For each honest run, the roles that must run to their end."""
        everyone = tuple(role.name for role in self.written_roles)
        runs = [Counter(run) for run in self.runs or [everyone]]
        for role, _ in self.steps(Claim):
            if not self.is_optional(role) and not any(role.name in run for run in runs):
                runs[0][role.name] = 1
        return tuple(runs)

    def participants(self, listed: Counter[str]) -> Counter[str]:
        """The instances of an honest run, setups first. A role that receives nothing need not be listed."""
        roles = sorted(self.roles, key=lambda role: not role.is_setup)
        unlisted = {
            role.name
            for role in roles
            if not (self.is_optional(role) or role.is_attackers or self.listens(role))
        }
        return +Counter({role.name: listed[role.name] or int(role.name in unlisted) for role in roles})

    def is_rehearsed(self, role: Role) -> bool:
        """False for a path that no honest run takes, and for a role that only such paths start."""
        return not self.is_optional(role) or any(role.name in run for run in self.listed_roles)

    def is_optional(self, role: Role) -> bool:
        return bool(role.family) or role.name in self.started_in_branches

    @cached_property
    def started_in_branches(self) -> frozenset[str]:
        """The roles, as written, that no role starts on all its paths."""
        starters: dict[str, dict[str, set[str]]] = {}
        for role, start in self.steps(Start):
            by_family = starters.setdefault(self.role(start.role).written_name, {})
            by_family.setdefault(role.written_name, set()).add(role.name)
        sizes, found = Counter(role.written_name for role in self.written_roles), set[str]()
        for _ in starters if any(role.family for role in self.written_roles) else ():
            found |= {
                name
                for name, by_family in starters.items()
                if all(family in found or len(paths) < sizes[family] for family, paths in by_family.items())
            }
        return frozenset(found)

    @cached_property
    def roots(self) -> tuple[Role, ...]:
        """The roles that no step starts. They have no parameters, and run any number of times."""
        started = {step.role for _, step in self.steps(Start)}
        return tuple(role for role in self.roles if role.name not in started)
