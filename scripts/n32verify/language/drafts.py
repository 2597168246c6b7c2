"""Inheritance of roles: `variant` and `like` edit a role's statements before any name is resolved."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from enum import Enum, auto
from itertools import accumulate

from n32verify.errors import suggestion
from n32verify.language import limits
from n32verify.language.syntax import Node, cited
from n32verify.protocol.frozen import frozen


class Mark(Enum):
    IF = auto()
    ELSE = auto()
    JOIN = auto()


@frozen
class Statement:
    node: Node
    source: str
    made: Node | None = None
    """`new x, y` is two statements, each with one of the names."""
    mark: Mark | None = None
    """A role is a flat list, so that an edit finds a step in any branch. The node is then the condition."""

    @property
    def label(self) -> str:
        """What follows the keyword in its name."""
        if self.made:
            return self.made.value
        first = next(iter(self.node.parts), None)
        match self.node.kind:
            case "begin" | "end" | "event":
                return self.node[0][0].value
            case "start_role":
                return self.node[1][0].value
            case "secret" if first is None and self.node[1].kind == "name":
                return self.node[1][0].value
            case _:
                return first.value if first else ""

    @property
    def binders(self) -> Iterator[Node]:
        """The names that it binds, unless they are known already."""
        if self.made:
            yield self.made
        elif self.node.kind == "let":
            yield from name_tokens(self.node[0])
        elif self.node.kind in ("receive", "read", "take"):
            yield from name_tokens(self.node)

    @property
    def has_own_label(self) -> bool:
        labelled = self.node.kind in ("check", "send", "receive", "begin", "end", "event", "secret")
        return labelled and bool(self.label)


@frozen
class Draft:
    name: Node
    """The heading itself for a setup with no name."""
    is_setup: bool
    title: str | None
    parameters: Node | None
    statements: tuple[Statement, ...] = ()
    like: Node | None = None
    edits: tuple[Node, ...] = ()

    @property
    def id(self) -> str:
        return self.name.value or "setup"


def draft_of(node: Node) -> Draft:
    heading, *body = node
    name, title, parameters = heading.parts
    draft = Draft(
        name or heading, heading.kind == "setup_heading", title.value if title else None, parameters
    )
    if node.kind == "branch":
        return replace(draft, like=body[0], edits=tuple(body[1:]))
    return replace(draft, statements=tuple(_statements(body)))


def completed(draft: Draft, drafts: Mapping[str, Draft], heirs: tuple[str, ...] = ()) -> Draft:
    """With what it inherits filled in, and its edits applied."""
    if like := draft.like:
        if like.value not in drafts:
            raise like.error(f"unknown role `{like.value}`", suggestion(like.value, drafts))
        chain = (*heirs, draft.id)
        if like.value in chain:
            raise like.error("roles are like each other in a circle: " + " -> ".join((*chain, like.value)))
        if len(chain) > limits.CHAIN:
            raise like.error(f"roles are like each other more than {limits.CHAIN} deep")
        base = completed(drafts[like.value], drafts, chain)
        title = base.title if draft.title is None else draft.title
        parameters = draft.parameters or base.parameters
        draft = replace(draft, title=title, parameters=parameters, statements=base.statements)
    statements = list(draft.statements)
    for edit in (None, *draft.edits):
        if edit:
            _apply(edit, statements, draft.id)
        if len(statements) > limits.STEPS_IN_A_ROLE:
            raise draft.name.error(f"role `{draft.id}` has more than {limits.STEPS_IN_A_ROLE} steps")
    return replace(draft, statements=tuple(statements), like=None, edits=())


def step_names(statements: Sequence[Statement]) -> list[tuple[str, ...]]:
    """The names of each statement. A binding goes by every name on its left."""
    seen: Counter[str] = Counter()
    names: list[tuple[str, ...]] = []
    for statement in statements:
        if statement.mark in (Mark.ELSE, Mark.JOIN):
            names.append(())
            continue
        if statement.node.kind == "let" and not statement.mark:
            names.append(tuple(names_in(statement.node[0])))
            continue
        keyword = statement.node.kind.removesuffix("_role")
        name = "if" if statement.mark else f"{keyword} {statement.label}".strip()
        seen[name] += 1
        names.append((name if seen[name] == 1 else f"{name} {seen[name]}",))
    return names


def names_in(node: Node) -> Iterator[str]:
    """The names that a pattern could bind."""
    return (token.value for token in name_tokens(node))


def name_tokens(node: Node) -> Iterator[Node]:
    if node.kind == "name":
        yield node[0]
    for part in node:
        yield from name_tokens(part)
    if node.kind == "alias":
        yield node[1]


def _statements(block: Sequence[Node]) -> Iterator[Statement]:
    for line in block:
        step, source = line[0], cited(line.parts[1])
        if line.kind == "conditional":
            yield Statement(step, source, mark=Mark.IF)
            yield from _statements(list(line[2]))
            yield Statement(step, source, mark=Mark.ELSE)
            yield from _statements(list(line.parts[3] or ()))
            yield Statement(step, source, mark=Mark.JOIN)
        elif step.kind == "new":
            yield from (Statement(step, source, name) for name in step[1])
        else:
            yield Statement(step, source)


def _apply(edit: Node, statements: list[Statement], role: str) -> None:
    names = step_names(statements)

    def find(reference: Node) -> int:
        wanted = " ".join(word.value for word in reference)
        for index, its_names in enumerate(names):
            if wanted in its_names:
                return index
        known = [name for its_names in names for name in its_names]
        raise reference.error(f"role `{role}` has no step `{wanted}`", suggestion(wanted, known))

    def past(reference: Node) -> int:
        """An `if` takes both its branches with it."""
        index = find(reference)
        return 1 + (next_mark(statements, index + 1, Mark.JOIN) if statements[index].mark else index)

    place, *block = edit
    if edit.kind in ("before", "after"):
        start = stop = past(place) if edit.kind == "after" else find(place)
    else:
        start = find(place[0])
        end_of_block = next_mark(statements, start, Mark.ELSE, Mark.JOIN)
        stop = end_of_block if place.kind == "onward" else past(place.parts[1] or place[0])
        if stop <= start:
            raise place.error("this range ends before it starts", "name the earlier step first")
        if stop > end_of_block or sum(map(_nesting, statements[start:stop])) != 0:
            raise place.error("this range holds only a part of an `if`", "name two steps of one block")
    statements[start:stop] = _statements(block)


def next_mark(statements: Sequence[Statement], start: int, *marks: Mark) -> int:
    """The first from `start` on that belongs to an `if` around it, or else the end."""
    depths = accumulate(map(_nesting, statements[start:]), initial=0)
    found = zip(range(start, len(statements)), depths, strict=False)
    return next((at for at, depth in found if depth == 0 and statements[at].mark in marks), len(statements))


def _nesting(statement: Statement) -> int:
    return (statement.mark is Mark.IF) - (statement.mark is Mark.JOIN)
