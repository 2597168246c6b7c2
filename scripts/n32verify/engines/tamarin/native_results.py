"""Reads Tamarin's output on a user's file: its results and its well-formedness warnings.

It exits with 0 after any warning, and calls a lemma verified even when one that it used is false.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from n32verify.engines.interface import Answer, Finding, Output
from n32verify.engines.native import REFUSED, ProverWarning
from n32verify.engines.tamarin.native_model import GENERATED_SOURCES, Lemma, TamarinModel, syntax_error

_SUMMARY = re.compile(r"^={20,}\nsummary of summaries:\n(.*)^={20,}$", re.MULTILINE | re.DOTALL)
_RESULT = re.compile(
    r"^\s*(?:(?:[LR]HS ?:|DiffLemma:)\s+)?(\w+) (?:\((all-traces|exists-trace)\))?: (.+) \(\d+ steps\)$",
    re.MULTILINE,
)
_PRINTED_RULE = re.compile(r"^\s*rule \(modulo E\) (\w+)", re.MULTILINE)
_WARNING_HEADING = re.compile(r"^ *(\S.*?) *\n *={4,} *$", re.MULTILINE)
_NUMBER = re.compile(r"^\s*\d+\. ", re.MULTILINE)
# About our own `--prove`, which may name lemmas that Tamarin has yet to generate.
_OF_THE_ARGUMENTS = "Check presence of the --prove"
# What Tamarin says around the faults that it lists.
_EXPLANATION = re.compile(
    r"The variables of the following rule.*|Possible reasons.*|For more information.*|Use --derivcheck.*"
    r"|Set to 0 to.*|User-defined equations must be.*|Fact names are case-sensitive.*|Same fact is used.*"
    r"|Check the (capitalization|arguments|multiplicity).*|Identifiers are case.sensitive.*"
    r"|The same holds for sorts.*|Perhaps you want to use.*|Please verify manually(?s:.*)"
)


class _SummaryLine(NamedTuple):
    quantifier: str
    status: str


_Lines = dict[str, list[_SummaryLine]]
"""By lemma. In a diff theory a lemma has a line for each side."""


def read_results(file: TamarinModel, output: Output) -> dict[str, Finding]:
    summary = _SUMMARY.search(output.text)
    lines: _Lines = defaultdict(list)
    for name, quantifier, status in _RESULT.findall(summary[1] if summary else ""):
        lines[name].append(_SummaryLine(quantifier, status))
    warnings = read_warnings(output.text)
    if fault := _refusal(file, output, summary is not None) or _fault(file, output.text, warnings, lines):
        return {lemma.name: Finding(Answer.ERROR, detail=fault) for lemma in file.queries}
    findings = {lemma.name: _finding(file, lemma, lines) for lemma in file.queries}
    if not warnings:
        return findings
    doubt = "it holds if the theory is as it was meant"
    if file.was_hurried(output.text):
        doubt += " (for a whole derivation check, raise --timeout)"
    return {
        name: replace(each, answer=Answer.CONDITIONAL, detail=doubt) if each.answer is Answer.HOLDS else each
        for name, each in findings.items()
    }


def read_warnings(printed: str) -> list[ProverWarning]:
    """One for each paragraph, so that mending one fault leaves the record of the others as it is."""
    summary = _SUMMARY.search(printed)
    if not summary or "WARNING" not in summary[1]:
        return []
    report = printed.rpartition("the following wellformedness checks failed!")[2].partition("\n*/")[0]
    preamble, *sections = _WARNING_HEADING.split(report)
    if preamble.strip() or not sections:
        # The warnings about processes and accountability come first, and have no underlined heading.
        heading, _, body = preamble.strip().partition("\n")
        sections[:0] = heading or "A wellformedness check failed", body
    texts = []
    for heading, body in zip(sections[::2], sections[1::2], strict=True):
        paragraphs = re.split(r"\n\s*\n", _NUMBER.sub("\n\n", _EXPLANATION.sub("", body)))
        faults = [" ".join(each.split()).rstrip(".") for each in paragraphs if each.strip()]
        if not heading.startswith(_OF_THE_ARGUMENTS):
            texts += [f"{heading}: {each}" for each in faults] or [heading]
    return [ProverWarning(text=text, is_serious=True) for text in dict.fromkeys(texts)]


def _refusal(file: TamarinModel, output: Output, has_summary: bool) -> str:
    if output.status == 0 and has_summary:
        return ""
    if error := syntax_error(output.text):
        return f"Tamarin {REFUSED} ({error[0].path}, line {error[0].line}): {error[1]}"
    if complaint := re.search(r"^tamarin-prover: .+", output.text, re.MULTILINE):
        said = " ".join(complaint[0].split())
        if file.runs_programs and "readCreateProcess" in said:
            return f"an oracle failed, in a copy that has only the files beside it: {said}"
        return f"Tamarin {REFUSED}: {said}"
    return f"Tamarin exited with status {output.status}" if output.status else "Tamarin printed no summary"


def _fault(file: TamarinModel, printed: str, warnings: Sequence[ProverWarning], lines: _Lines) -> str:
    """Why the results are not about the theory that was written."""
    if fault := _unread_part(file.end_marks, file.rules, printed):
        return fault
    if file.is_diff and file.formula_macros:
        # 1.12 takes it for a private function and does not warn, so the formula says something else.
        macro = file.formula_macros[0]
        return f"in a diff theory, Tamarin does not expand the macro `{macro}` in a formula: write it out"
    if file.formula_macros and any(each.text.startswith("Formula terms") for each in warnings):
        return "Tamarin warns of the terms in a formula (a macro in a formula needs 1.12)"
    generated = (GENERATED_SOURCES, *(f"{q.name}_" for q in file.queries if q.kind == "accountability"))
    known = {lemma.name for lemma in file.queries}
    if unseen := [name for name in lines if name not in known and not name.startswith(generated)]:
        return f"Tamarin decided a lemma `{unseen[0]}` that n32verify did not find in the file"
    return ""


def _unread_part(end_marks: Sequence[tuple[str, str]], rules: Sequence[str], printed: str) -> str:
    """What Tamarin left out, in a sentence. Empty if it read everything."""
    read = set(_PRINTED_RULE.findall(printed))
    # A rule with several variants may be printed only under their names.
    read |= {name.partition("___VARIANT_")[0] for name in read}
    lost = next((f"it never read the rule `{name}`" for name in rules if name not in read), "")
    wanted = Counter(mark for mark, _ in end_marks)
    if path := next((path for mark, path in end_marks if printed.count(mark) < wanted[mark]), ""):
        advice = "look for a stray character, a misspelt keyword, an `end` or an extra `#endif`"
        return f"Tamarin silently stopped reading {path}{lost and f', and {lost}'}: {advice}"
    return lost and f"Tamarin stopped early, and {lost}: look for an `end` before it"


def _finding(file: TamarinModel, lemma: Lemma, lines: _Lines) -> Finding:
    if lemma.kind == "accountability":
        return _accountability(file, lemma, lines)
    own = lines.get(lemma.name)
    if not own:
        return Finding(Answer.ERROR, detail="Tamarin gave no result for this lemma")
    # A trace that was found stands, whatever was assumed on the way to it.
    if any(line.status == "falsified - found trace" for line in own):
        return Finding(Answer.BROKEN, detail="the two sides are not diff-equivalent" * (lemma.kind == "diff"))
    if all(line == ("exists-trace", "verified") for line in own):
        return Finding(Answer.HOLDS)
    if unfinished := [line for line in own if line.status not in ("verified", "falsified - no trace found")]:
        status = unfinished[0].status
        return Finding(Answer.UNKNOWN, detail=f"Tamarin says: {status}", last_word=status)
    generated = [name for name in lines if name.startswith(GENERATED_SOURCES) and not lemma.is_sources]
    if helpers := [
        name for name in (*file.rests_on(lemma.name), *generated) if not _is_verified(name, lines)
    ]:
        cause = f"the proof may rest on `{helpers[0]}`, which is not proved"
        return Finding(
            Answer.UNKNOWN, detail=cause, last_word=f"verified, given {', '.join(sorted(helpers))}"
        )
    if _is_verified(lemma.name, lines):
        return Finding(Answer.HOLDS)
    return Finding(Answer.UNREACHABLE, detail="Tamarin shows that there is no such trace")


def _accountability(file: TamarinModel, lemma: Lemma, lines: _Lines) -> Finding:
    """Tamarin decides conditions for it, and leaves one more to its user."""
    known = {each.name for each in file.queries}
    conditions = [name for name in lines if name.startswith(f"{lemma.name}_") and name not in known]
    unmet = [name for name in conditions if not _is_verified(name, lines)]
    said = f"not verified: {', '.join(unmet)}" if unmet else f"its {len(conditions)} conditions are verified"
    return Finding(Answer.UNKNOWN, detail=f"accountability needs a check by hand; {said}", last_word=said)


def _is_verified(name: str, lines: _Lines) -> bool:
    return name in lines and all(line.status == "verified" for line in lines[name])
