"""The text of an expected file. Verdicts, evidence and traces stand apart, so a diff shows which changed."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

from n32verify.gate.expectation import Expectation
from n32verify.gate.expected_file import Invocation, Record
from n32verify.runner.catalog import ENGINE_NAMES
from n32verify.traces.text import write_trace
from n32verify.traces.trace import Trace

_HEADER = "# Written by `n32verify accept`. Review it, but do not edit it.\nformat = 1"
_WIDEST_LIST = 100


def expected_text(record: Record) -> str:
    scenarios: dict[str, dict[str, Expectation]] = defaultdict(dict)
    for cell, expectation in record.expectations.items():
        scenarios[cell.scenario][cell.property] = expectation
    blocks = ["\n".join([_HEADER, *_invocation_lines(record.invocation)])]
    for scenario, cells in scenarios.items():
        table = f"scenario.{_key(scenario)}"
        blocks.append(_table(f"{table}.expected", {name: each.expected for name, each in cells.items()}))
        if statements := {name: each.statement for name, each in cells.items() if each.statement}:
            blocks.append(_table(f"{table}.statements", statements))
        blocks += _evidence_blocks(table, cells)
        blocks += _trace_blocks(table, cells)
    return "\n\n".join(blocks) + "\n"


def _invocation_lines(invocation: Invocation | None) -> Iterator[str]:
    if invocation:
        yield f"file = {_string(invocation.file)}"
        for key, values in (("libraries", invocation.libraries), ("defines", invocation.defines)):
            if values:
                yield f"{key} = {_list(values)}"


def _evidence_blocks(table: str, cells: Mapping[str, Expectation]) -> Iterator[str]:
    runs: dict[tuple[str, str, int | None, str], dict[str, list[str]]] = defaultdict(dict)
    for name, expectation in cells.items():
        for each in expectation.evidence:
            verdicts = runs[each.engine, each.version, each.bound, each.model_hash]
            verdicts.setdefault(each.verdict, []).append(name)
    for run in sorted(runs, key=lambda run: ENGINE_NAMES.index(run[0])):
        engine, version, bound, model_hash = run
        lines = [f"[[{table}.evidence]]", f"engine = {_string(engine)}", f"version = {_string(version)}"]
        if bound is not None:
            lines.append(f"bound = {bound}")
        lines.append(f"sha256 = {_string(model_hash)}")
        lines += [f"{verdict} = {_list(names)}" for verdict, names in sorted(runs[run].items())]
        yield "\n".join(lines)


def _trace_blocks(table: str, cells: Mapping[str, Expectation]) -> Iterator[str]:
    for name, expectation in cells.items():
        finders: dict[Trace, list[str]] = defaultdict(list)
        for each in expectation.evidence:
            if each.trace:
                finders[each.trace].append(each.engine)
        for trace, engines in finders.items():
            yield (
                f"[[{table}.trace]]\nproperty = {_string(name)}\nengines = {_list(engines)}\n"
                f"kind = {_string(trace.kind)}\nmoves = {_tall_list(write_trace(trace))}"
            )


def _table(name: str, entries: Mapping[str, str]) -> str:
    return "\n".join([f"[{name}]", *(f"{_key(key)} = {_string(value)}" for key, value in entries.items())])


def _list(items: Sequence[str]) -> str:
    flat = f"[{', '.join(map(_string, items))}]"
    return flat if len(flat) <= _WIDEST_LIST else _tall_list(items)


def _tall_list(items: Iterable[str]) -> str:
    return "[\n" + "".join(f"  {_string(item)},\n" for item in items) + "]"


def _key(name: str) -> str:
    return name if re.fullmatch(r"[A-Za-z0-9_-]+", name) else _string(name)


def _string(text: str) -> str:
    if '"' in text and "'" not in text and text.isascii() and text.isprintable():
        return f"'{text}'"
    return '"' + "".join(map(_escaped, text)) + '"'


def _escaped(character: str) -> str:
    if character in '"\\':
        return "\\" + character
    # Odd spaces and curly quotes are escaped too, because reading a file straightens them.
    if character.isalpha() or (character.isascii() and character.isprintable()):
        return character
    return f"\\U{ord(character):08x}"
