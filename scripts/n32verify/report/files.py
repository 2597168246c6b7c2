"""The files that `verify` leaves behind: the pages, and results.json, junit.xml and summary.md."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from n32verify.analyses.outcome import Outcome
from n32verify.gate.diagnostics import Diagnostic, Severity, cell_of
from n32verify.output.certificates import certificate_path
from n32verify.output.reports import JUNIT, RESULTS, SUMMARY
from n32verify.report import wording
from n32verify.report.console import printable
from n32verify.report.html.index import draw_site
from n32verify.report.summary import summary_markdown
from n32verify.runner.results import NOT_SELECTED, Cell, Result
from n32verify.version import __version__

_WHOLE_RUN = "n32verify"


def report_files(
    outcome: Outcome, folder: Path, annex: Mapping[str, str] | None = None
) -> tuple[dict[str, bytes], dict[tuple[Cell, str], Path]]:
    """By path, and where each cell's and engine's attack page will be once they are written to the folder."""
    site = draw_site(outcome, annex=annex)
    site.folder.file(SUMMARY, summary_markdown(outcome))
    site.folder.file(JUNIT, junit_xml(outcome))
    site.folder.file(RESULTS, results_json(outcome, site.attack_pages))
    return site.folder.files, {key: folder / page for key, page in site.attack_pages.items()}


def results_json(outcome: Outcome, pages: Mapping[tuple[Cell, str], str]) -> str:
    """`pages` has the path of each attack's page, by cell and engine."""
    document = {
        "format": 1,
        "version": __version__,
        "suite": str(outcome.suite.root),
        "status": outcome.status,
        "results": [_result(outcome, each, pages.get((each.cell, each.engine))) for each in outcome.results],
        "recorded": [
            {
                **cell._asdict(),
                "engine": evidence.engine,
                "verdict": evidence.verdict,
                "version": evidence.version,
                "bound": evidence.bound,
                "current": (cell, evidence.engine) not in outcome.stale,
            }
            for cell, expectation in outcome.expectations.items()
            for evidence in expectation.evidence
        ],
        "waivers": [
            {**cell._asdict(), "engine": engine, "reason": reason}
            for (cell, engine), reason in outcome.waivers.items()
        ],
        "conditions": [
            {**cell._asdict(), "text": each.text, "attack": each.attack and each.attack._asdict()}
            for cell, conditions in (outcome.details.conditions.items() if outcome.details else ())
            for each in conditions
        ],
        "not_run": dict(outcome.engines_not_run),
        "remarks": [asdict(diagnostic) for diagnostic in outcome.diagnostics],
    }
    return json.dumps(document, indent=1) + "\n"


def _result(outcome: Outcome, result: Result, page: str | None) -> dict[str, Any]:
    expectation = outcome.expectations.get(result.cell)
    return {
        **result.cell._asdict(),
        "engine": result.engine,
        "verdict": result.verdict,
        "seconds": round(result.seconds, 3),
        "cached": result.cached,
        "gave_up": result.gave_up,
        "abstained": result.abstained,
        "trace": page,
        "proof": certificate_path(result.cell) if result.certificate else None,
        "expected": expectation.expected if expectation else None,
        "kind": result.trace.kind if result.trace else None,
        "bound": result.bound,
        "version": result.version,
        "sha256": result.model_hash,
        "detail": result.detail,
        "log": result.log,
        "command": result.command,
        "statement": result.statement,
        "checked": not result.statement,
    }


def junit_xml(outcome: Outcome) -> str:
    """A test case for each cell and engine, and one for each failure of no single result."""
    cases: dict[str, list[Element]] = defaultdict(list)
    for cell, case in _cases(outcome):
        cases[cell.model or _WHOLE_RUN].append(case)
    root = _counted("testsuites", _WHOLE_RUN, [case for members in cases.values() for case in members])
    # Jenkins's junit-10.xsd has this count only on each suite.
    del root.attrib["skipped"]
    for model, members in cases.items():
        root.append(suite := _counted("testsuite", model, members))
        suite.extend(members)
    indent(root)
    return '<?xml version="1.0" encoding="UTF-8"?>\n' + tostring(root, encoding="unicode") + "\n"


def _cases(outcome: Outcome) -> Iterator[tuple[Cell, Element]]:
    failing: dict[tuple[Cell, str], list[Diagnostic]] = defaultdict(list)
    for diagnostic in outcome.diagnostics:
        if diagnostic.severity is not Severity.NOTE:
            failing[cell_of(diagnostic), diagnostic.engine].append(diagnostic)
    sharers = Counter((*result.cell[:2], result.engine) for result in outcome.results)
    for result in outcome.results:
        case = _case(result.cell, result.engine, failing.pop((result.cell, result.engine), []))
        if result.gave_up and not len(case):
            SubElement(case, "skipped", message=printable(f"gave up: {result.detail}"))
        elif result.abstained and not len(case) and outcome.questions[result.cell][0].is_equivalence:
            SubElement(case, "skipped", message=printable(result.detail))
        # A job decides all its properties at once; shares of its time add up to the run's.
        seconds = 0 if result.cached else result.seconds / sharers[*result.cell[:2], result.engine]
        case.set("time", f"{seconds:.3f}")
        SubElement(case, "system-out").text = _verdict(result)
        yield result.cell, case
    for (cell, engine), diagnostics in failing.items():
        yield cell, _case(cell, f"{engine} gate".strip(), diagnostics)
    for (cell, engine), reason in _skipped(outcome).items():
        case = _case(cell, engine, [])
        SubElement(case, "skipped", message=printable(reason))
        yield cell, case


def _skipped(outcome: Outcome) -> dict[tuple[Cell, str], str]:
    answered = {result.cell for result in outcome.results}
    not_run = {
        (cell, engine): f"not run: {reason}"
        for cell in outcome.cells
        for engine, reason in outcome.engines_not_run.items()
        if (cell.model in outcome.models_by_id and reason != NOT_SELECTED)
        or (cell not in answered and _has_evidence(outcome, cell, engine))
    }
    return not_run | {key: f"waived: {reason}" for key, reason in outcome.waivers.items()}


def _has_evidence(outcome: Outcome, cell: Cell, engine: str) -> bool:
    expectation = outcome.expectations.get(cell)
    return expectation is not None and any(each.engine == engine for each in expectation.evidence)


def _case(cell: Cell, who: str, diagnostics: Sequence[Diagnostic]) -> Element:
    name = " ".join(filter(None, (cell.scenario, cell.property, f"[{who}]")))
    case = Element("testcase", classname=printable(cell.model or _WHOLE_RUN), name=printable(name))
    if diagnostics:
        tag = "error" if any(each.severity is Severity.FAILURE for each in diagnostics) else "failure"
        fault = SubElement(case, tag, type=diagnostics[0].heading, message=printable(diagnostics[0].message))
        lines = ((f"{each.heading}: {each.message}", *each.difference, each.advice) for each in diagnostics)
        fault.text = printable("\n".join(line for group in lines for line in group if line))
    return case


def _verdict(result: Result) -> str:
    note = wording.AS_WRITTEN if result.statement else f"bound {result.bound}" if result.bound else ""
    if result.statement and result.detail:
        note += f"; {printable(result.detail)}"
    return f"{result.verdict} ({note})" if note else str(result.verdict)


def _counted(tag: str, name: str, cases: Sequence[Element]) -> Element:
    children = Counter(child.tag for case in cases for child in case)
    return Element(
        tag,
        name=printable(name),
        tests=str(len(cases)),
        failures=str(children["failure"]),
        errors=str(children["error"]),
        skipped=str(children["skipped"]),
        time=f"{sum(float(case.get('time', 0)) for case in cases):.3f}",
    )
