"""The steps of a role, as a closed union, and the patterns by which they take values apart. Each variable is
bound once, and only `Let` and `Check` hold destructors.

Code that gives steps a meaning matches on `Step` and ends in `assert_never`, so mypy lists every place that a
new kind of step needs.
"""

from dataclasses import field, fields
from functools import cached_property
from typing import TypeGuard, assert_never

from n32verify.protocol.frozen import frozen
from n32verify.protocol.location import Location
from n32verify.protocol.terms import App, Term, is_either, subterms

ELSE = "else of: "
"""How the text starts of the step on which a condition fails."""


@frozen
class Bind:
    """Accepts anything. Each `_` of a role is a variable of its own: `_1`, `_2`, ..."""

    variable: str


@frozen
class Equal:
    """Accepts the value of a term without destructors, over variables bound to its left or earlier."""

    term: Term


@frozen
class Shape:
    """Takes a tuple or a `message` apart."""

    symbol: str
    parts: tuple["Pattern", ...]


@frozen
class Alias:
    """`pattern as variable`."""

    pattern: "Pattern"
    variable: str


Pattern = Bind | Equal | Shape | Alias


def bound_by(pattern: Pattern) -> tuple[str, ...]:
    match pattern:
        case Bind(variable):
            return (variable,)
        case Equal():
            return ()
        case Shape(_, parts):
            return tuple(variable for part in parts for variable in bound_by(part))
        case Alias(inner, variable):
            return (*bound_by(inner), variable)


def _compared_in(pattern: Pattern) -> tuple[Term, ...]:
    match pattern:
        case Bind():
            return ()
        case Equal(term):
            return (term,)
        case Shape(_, parts):
            return tuple(term for part in parts for term in _compared_in(part))
        case Alias(inner, _):
            return _compared_in(inner)


def shapes_in(pattern: Pattern) -> tuple[str, ...]:
    match pattern:
        case Shape(symbol, parts):
            return (symbol, *(inner for part in parts for inner in shapes_in(part)))
        case Alias(inner, _):
            return shapes_in(inner)
        case Bind() | Equal():
            return ()


@frozen
class Excuse:
    """`unless revealed tag`: the claim does not count if a secret with this tag was revealed before it."""

    tag: Term
    is_ever: bool = False
    """Nor if it is revealed later."""


@frozen(kw_only=True)
class BaseStep:
    name: str
    """Unique in its role: `new x`, `hello`, `check binder`, `send first_flight`, `take tickets`."""
    source: str = ""
    """The line of an algorithm or the clause that it follows."""
    text: str = field(default="", compare=False)
    """As written, on one line, without its source and comments."""
    location: Location | None = field(default=None, compare=False)
    is_implied: bool = field(default=False, compare=False)
    """Nobody wrote it: it is part of what a branch, a reveal, a deadline or a channel comes to."""
    told: str = field(default="", compare=False)
    """What a chart says of it, where its kind would mislead: "finds that `a == b` fails"."""

    @cached_property
    def patterns(self) -> tuple[Pattern, ...]:
        values = (getattr(self, each.name) for each in fields(self))
        return tuple(value for value in values if isinstance(value, Bind | Equal | Shape | Alias))

    @property
    def matched_variables(self) -> tuple[str, ...]:
        """Those that its patterns bind."""
        return tuple(variable for pattern in self.patterns for variable in bound_by(pattern))

    @cached_property
    def terms(self) -> tuple[Term, ...]:
        """Every term that the step evaluates, those in its patterns too."""
        values = (getattr(self, each.name) for each in fields(self))
        flat = (item for value in values for item in (value if isinstance(value, tuple) else (value,)))
        compared = (term for pattern in self.patterns for term in _compared_in(pattern))
        written = (item.tag if isinstance(item, Excuse) else item for item in flat)
        return (*(item for item in written if isinstance(item, Term)), *compared)

    @property
    def eithers(self) -> tuple[App, ...]:
        return tuple(filter(is_either, subterms(*self.terms)))


@frozen(kw_only=True)
class New(BaseStep):
    variable: str
    public: bool = False
    """The attacker knows it from this step on."""
    honest: bool = False
    """It identifies an honest party."""
    classes: tuple[str, ...] = ()
    """By which scenarios leak it, the most specific last."""
    tags: tuple[Term, ...] = ()
    """What a claim can name to be excused by its reveal, beside the secret itself."""


@frozen(kw_only=True)
class Let(BaseStep):
    pattern: Pattern
    term: Term


@frozen(kw_only=True)
class Check(BaseStep):
    left: Term
    right: Term
    equal: bool = True
    """False for `!=`, whose sides hold no destructor. A bare `check verify(...)` compares with `true`."""


@frozen(kw_only=True)
class Unmatched(BaseStep):
    """The `else` of a binding: stops if the values, as a tuple, are an instance of the form."""

    values: tuple[Term, ...]
    form: "Form"


@frozen
class Form:
    """Terms over constructors, without powers or macros, whose variables are their own."""

    parts: tuple[Term, ...]


@frozen(kw_only=True)
class NetworkStep(BaseStep):
    @property
    def label(self) -> str:
        """A send and a receive with one label are meant for each other. It is empty if none is written."""
        label = self.name.partition(" ")[2]
        return "" if label.isdigit() else label


@frozen(kw_only=True)
class Send(NetworkStep):
    term: Term


@frozen(kw_only=True)
class Receive(NetworkStep):
    pattern: Pattern


@frozen(kw_only=True)
class Begin(BaseStep):
    label: str
    args: tuple[Term, ...]


@frozen(kw_only=True)
class Claim(BaseStep):
    label: str
    peers: tuple[Term, ...] = ()
    """The claim counts only when each of these is a name made by `new honest`."""
    excuses: tuple[Excuse, ...] = ()


@frozen(kw_only=True)
class End(Claim):
    """`end` or `event`."""

    args: tuple[Term, ...]


@frozen(kw_only=True)
class Secret(Claim):
    term: Term


@frozen(kw_only=True)
class StoreStep(BaseStep):
    """A store is used in one of three ways: put, read and absent; put and take; or unique alone."""

    store: str


@frozen(kw_only=True)
class Put(StoreStep):
    """Adds an entry, beside any others with that key."""

    key: Term
    value: Term


@frozen(kw_only=True)
class Lookup(StoreStep):
    """Finds any one entry that matches."""

    key: Pattern
    value: Pattern


@frozen(kw_only=True)
class Read(Lookup):
    """Leaves the entry where it is."""

    while_empty: str = ""
    """A store that must hold nothing under the entry's key. Only the replay checker looks at this."""


@frozen(kw_only=True)
class Take(Lookup):
    """Removes the entry, atomically."""


@frozen(kw_only=True)
class Unique(StoreStep):
    """Atomically: stops unless the key is new to the store, and records it."""

    key: Term


@frozen(kw_only=True)
class Absent(StoreStep):
    """Stops if an entry with the key has been put. Other roles may run before the next step."""

    key: Term


@frozen(kw_only=True)
class Start(BaseStep):
    """Allows one instance of a role, or any number. No role starts itself, however indirectly."""

    role: str
    args: tuple[Term, ...]
    many: bool = False


Step = (
    New | Let | Check | Unmatched | Send | Receive | Begin | End | Secret
    | Put | Read | Take | Unique | Absent | Start
)  # fmt: skip


def is_input(step: Step) -> TypeGuard[Receive | Read | Take]:
    """Whether it gets a value from outside its instance."""
    match step:
        case Receive() | Read() | Take():
            return True
        case New() | Let() | Check() | Unmatched() | Send() | Begin() | End() | Secret():
            return False
        case Put() | Unique() | Absent() | Start():
            return False
        case _:
            assert_never(step)
