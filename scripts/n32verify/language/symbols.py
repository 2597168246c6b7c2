"""The symbols of a description, its parents and its libraries. A description may give a macro a new body."""

from collections.abc import Iterator

from n32verify.language.scope import SYMBOL_KINDS, Declared, built_in_symbols, declare
from n32verify.language.syntax import Node

XOR_THEORY = "xor"


class Symbols:
    def __init__(self) -> None:
        self.table = built_in_symbols()
        self._nodes: list[Node] = []

    def add_theory(self, use: Node) -> None:
        if all(node.kind != "use" for node in self._nodes):
            self._add(use)

    def add_file(self, file: Node, *, is_library: bool) -> None:
        nodes = [node for node in file if node.kind in SYMBOL_KINDS]
        inherited = {node[0].value: at for at, node in enumerate(self._nodes) if node.kind == "define"}
        if is_library or not any(node.kind == "define" and node[0].value in inherited for node in nodes):
            for node in nodes:
                self._add(node)
            return
        for node in nodes:
            if node.kind == "define" and node[0].value in inherited:
                self._nodes[inherited.pop(node[0].value)] = node
            else:
                self._nodes.append(node)
        self.table = _redeclared(self._nodes)

    def declarations(self) -> Iterator[tuple[Node, Node]]:
        """Each name in the table, but the built-in constants, with the declaration that is in force."""
        for node in self._nodes:
            if node.kind == "constant":
                yield from ((name, node) for name in node[0])
            else:
                yield node[0][0] if node.kind in ("destructor", "weakness") else node[0], node

    def _add(self, node: Node) -> None:
        declare(node, self.table)
        self._nodes.append(node)


def _redeclared(nodes: list[Node]) -> dict[str, Declared]:
    """All that used the old body uses the new one, which may itself use what was declared later."""
    table = built_in_symbols()
    pending = [node for node in nodes if node.kind == "define"]
    for node in nodes:
        if node.kind != "define":
            declare(node, table)
    while pending:
        names = {node[0].value for node in pending}
        ready = [node for node in pending if names.isdisjoint(_mentioned(node))]
        if not ready:
            first = next(node for node in pending if _reaches_itself(node, pending))
            hint = "the new body replaces the old one everywhere, so write that out"
            raise first[0].error(f"`{first[0].value}` is defined by itself", hint)
        for node in ready:
            declare(node, table)
            pending.remove(node)
    return table


def _mentioned(define: Node) -> set[str]:
    parameters = {name.value for name in define.parts[1] or ()}

    def within(node: Node) -> Iterator[str]:
        if node.kind == "call" or (node.kind == "name" and node[0].value not in parameters):
            yield node[0].value
        for part in node:
            yield from within(part)

    return set(within(define[2]))


def _reaches_itself(start: Node, defines: list[Node]) -> bool:
    reached = _mentioned(start)
    for _ in defines:
        reached = reached.union(*(_mentioned(each) for each in defines if each[0].value in reached))
    return start[0].value in reached
