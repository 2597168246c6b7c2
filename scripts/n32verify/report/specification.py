"""A description as a reviewer checks it: its symbols written out, and a variant's edits."""

from difflib import SequenceMatcher

from n32verify.protocol.frozen import frozen
from n32verify.protocol.model import Protocol, Role
from n32verify.protocol.sides import Side
from n32verify.protocol.signature import Destructor, Function, Macro, Symbol
from n32verify.protocol.steps import Let, New, Start
from n32verify.protocol.terms import App, show
from n32verify.report.wording import listed_once


@frozen
class SourceLine:
    """A line of a description, with the source that it cites."""

    text: str
    source: str = ""
    kind: str = ""


@frozen
class Edit:
    role: str
    removed: tuple[SourceLine, ...]
    added: tuple[SourceLine, ...]
    whole_role_change: str = ""
    after: SourceLine | None = None
    """The step before the edit."""


def derivations(protocol: Protocol) -> list[SourceLine]:
    """The macros, which hold the key schedule."""
    macros = protocol.signature.macros
    return [SourceLine(f"{_call(m.name, m.parameters)} = {show(m.body)}", m.source) for m in macros]


def primitives(protocol: Protocol) -> list[SourceLine]:
    return [_primitive(symbol) for symbol in protocol.signature if not isinstance(symbol, Macro)]


def heading(role: Role) -> str:
    title = f' "{role.title}"' if role.title else ""
    written = [name for name in role.parameters if not name.startswith("_")]
    parameters = f" ({', '.join(written)})" if written else ""
    name = "" if role.is_setup and role.name == "setup" else f" {role.name}"
    return f"{'setup' if role.is_setup else 'role'}{name}{title}{parameters}"


def script(role: Role) -> list[SourceLine]:
    return [line for _, line in script_with_places(role)]


def script_with_places(role: Role) -> list[tuple[int, SourceLine]]:
    """Each line, with the index of its first step: `new x, y` is two steps."""
    return [
        (place, SourceLine(step.text, step.source, type(step).__name__.lower()))
        for place, step in enumerate(role.steps)
        if not step.is_implied
        if not (place and isinstance(step, New) and role.steps[place - 1].text == step.text)
    ]


def edits(parent: Protocol, variant: Protocol) -> list[Edit]:
    before, after = ({role.name: role for role in each.written_roles} for each in (parent, variant))
    found = [Edit(name, (), (), "is dropped") for name in before if name not in after]
    for name, role in after.items():
        if name not in before:
            found.append(Edit(name, (), (), "is new"))
            continue
        old, new = ([SourceLine(heading(each)), *script(each)] for each in (before[name], role))
        matcher = SequenceMatcher(None, [e.text for e in old], [e.text for e in new], autojunk=False)
        changes = (change for change in matcher.get_opcodes() if change[0] != "equal")
        found += [
            Edit(name, tuple(old[a:b]), tuple(new[c:d]), after=old[a - 1] if a else None)
            for _, a, b, c, d in changes
        ]
    return found


def side_values(protocol: Protocol, side: Side) -> list[str]:
    """What each `either` is on that side."""
    return list(dict.fromkeys(show(side.of(each)) for each in protocol.eithers))


def difference(protocol: Protocol) -> str:
    """Between its sides: a sentence for each step that says `either`."""
    sentences = []
    for role, step in protocol.all_steps():
        if step.eithers and not role.is_attackers:
            place = f"In `{role.written_name}`, at `{step.name}`"
            if isinstance(step, Start):
                place = f"Where `{role.written_name}` starts `{protocol.role(step.role).written_name}`"
            elif isinstance(step, Let) and (names := [n for n in step.matched_variables if n[0] != "_"]):
                place = f"Where `{role.written_name}` sets {listed_once(f'`{name}`' for name in names)}"
            left, right = (listed_once(f"`{show(side.of(each))}`" for each in step.eithers) for side in Side)
            sentences.append(f"{place}, the left side has {left}, and the right side has {right}.")
    return " ".join(dict.fromkeys(sentences))


def _call(name: str, parameters: tuple[str, ...]) -> str:
    return f"{name}({', '.join(parameters)})" if parameters else name


def _primitive(symbol: Symbol) -> SourceLine:
    if isinstance(symbol, Destructor):
        rule = f"{show(App(symbol.name, symbol.arguments))} = {show(symbol.result)}"
        return SourceLine(rule, symbol.source, "weakness" if symbol.weakness else "destructor")
    assert isinstance(symbol, Function)
    kind = "message" if symbol.transparent else "function" if symbol.parameters else "constant"
    return SourceLine(_call(symbol.name, symbol.parameters), symbol.source, kind)
