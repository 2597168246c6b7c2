"""The short Word document: the results, and one attack of each kind on each model."""

from collections.abc import Sequence
from itertools import groupby

from n32verify.protocol.properties import AttackKind
from n32verify.protocol.scenarios import Timing
from n32verify.report.dossier.assumptions import ASSUMPTIONS, STANDING
from n32verify.report.dossier.content import Content
from n32verify.report.dossier.evidence import Exhibit, cell_id
from n32verify.report.dossier.word_writer import WordWriter
from n32verify.report.html.matrix import Mark, Matrix
from n32verify.report.requirements import Judgement
from n32verify.report.story.wording import listed


def word_document(content: Content) -> bytes:
    writer = WordWriter(f"Verification dossier: {content.citation.title}")
    for section in (_summary, _specification, _adversary, _properties, _evidence):
        section(writer, content)
    return writer.saved()


def _summary(writer: WordWriter, content: Content) -> None:
    citation = content.citation
    writer.paragraph(
        f"n32verify release {citation.release}, content hash (SHA-256)\n`{citation.content_hash}`"
    )
    writer.paragraph("1\tSummary", "Heading 1")
    writer.paragraph(STANDING)
    writer.paragraph("This is the short form. `dossier.html` has the same sections and ids, and all details.")
    rows = [
        [
            each.model.protocol.title,
            str(each.proved),
            str(each.bounded),
            "\n".join(f"{scenario}: {', '.join(ids)}" for scenario, ids in each.attacks.items()) or "none",
        ]
        for each in content.overviews
    ]
    writer.table(
        "Results", ["Protocol", "Proved", "Only bounded", "Attacks, by scenario"], rows, [3, 1, 1.4, 5]
    )
    if table := content.requirements:
        rows = [
            [
                f"{each.title}\n({', '.join(each.properties)} under {listed(each.scenarios)})",
                *map(_judged, judgements),
            ]
            for each, judgements in table.rows
        ]
        head = ["Requirement", *(model.protocol.title for model in table.models)]
        writer.table(f"The requirements of {table.source}", head, rows, [1.7, *[1] * len(table.models)])


def _judged(judgement: Judgement) -> str:
    attacks = (f"{cell.property}: {each.gist.label}" for cell, each in judgement.attacks if each.gist)
    return "\n".join([judgement.status, *attacks])


def _specification(writer: WordWriter, content: Content) -> None:
    writer.paragraph("2\tProtocol specification", "Heading 1")
    rows = []
    for model in (each.model for each in content.specifications):
        notes = model.protocol.notes
        about = " ".join([*notes.about, notes.lesson]).strip()
        rows.append(
            [
                f"{model.protocol.title}\n`protocol:{model.id}`\n{notes.source}".strip(),
                about,
                " ".join(notes.omits),
            ]
        )
    writer.table("The models", ["Protocol", "What it is", "Left out"], rows, [2, 3, 4])


def _adversary(writer: WordWriter, content: Content) -> None:
    writer.paragraph("3\tAdversarial model", "Heading 1")
    writer.table(
        "Assumptions", ["`assumption:`", "Statement"], [[f"`{id}`", text] for id, text in ASSUMPTIONS], [1, 3]
    )
    rows = [[f"`{scenario.id}`", scenario.statement or scenario.title] for scenario in content.scenarios]
    writer.table("Scenarios", ["`scenario:`", "Statement"], rows, [1, 3])


def _properties(writer: WordWriter, content: Content) -> None:
    writer.paragraph("4\tSecurity properties", "Heading 1")
    rows = [
        [f"`{each.property.id}`", each.property.title, each.property.statement or each.definition]
        for each in content.properties
    ]
    writer.table("Properties", ["`property:`", "Name", "Statement"], rows, [1, 1.3, 3.7])


def _evidence(writer: WordWriter, content: Content) -> None:
    writer.paragraph("5\tEvidence", "Heading 1")
    writer.paragraph("5.1\tResults for any number of sessions", "Heading 2")
    _verdicts(
        writer,
        content.unbounded,
        "A prover's proof includes that the claim is reachable.",
        "No prover has run.",
    )
    if content.unbounded and content.idle_provers:
        writer.paragraph(f"{listed(content.idle_provers)} has not run on these models.")
    for (model, scenario, prover, reason), ids in content.waivers.items():
        writer.paragraph(f"{listed(ids)} of `{model}` under `{scenario}`: waived for {prover}. {reason}")
    writer.paragraph("5.2\tBounded results", "Heading 2")
    bounded = "These are no proofs: the embedded search found no attack with so many instances of each role."
    _verdicts(writer, content.bounded, bounded, "The embedded search has not run.")
    writer.paragraph("5.3\tReachability", "Heading 2")
    stuck = [each.model.id for each in content.specifications if each.reachability.stuck]
    writer.paragraph(
        f"The honest run sticks in {listed(stuck)}." if stuck else "The honest run of each model completes."
    )
    writer.paragraph("5.4\tAttacks", "Heading 2")
    examples = _examples(content.exhibits)
    shown = f"These are {len(examples)} of the {len(content.exhibits)} attacks. Each has been replayed."
    writer.paragraph(shown if examples else "No engine found an attack.", keep_with_next=bool(examples))
    for exhibit in examples:
        _attack(writer, exhibit)
    writer.paragraph("5.5\tTools", "Heading 2")
    rows = [[tool.title, tool.versions or "not run", f"`{tool.command}`"] for tool in content.tools]
    writer.table("Versions and flags", ["Engine", "Version", "Command"], rows, [1, 1.4, 4.6])


def _verdicts(writer: WordWriter, tables: Sequence[Matrix], meaning: str, otherwise: str) -> None:
    writer.paragraph(meaning if tables else otherwise, keep_with_next=bool(tables))
    for table in tables:
        assert table.scenario
        rows = [row for band in table.bands for row in band.rows]
        voices = {mark.engines for row in rows for cell in row.cells for mark in cell}
        is_unanimous = len(voices) == 1
        texts = [[row.title, *(_cell(marks, is_unanimous) for marks in row.cells)] for row in rows]
        caption = table.scenario.title + (f" ({voices.pop()})" if is_unanimous else "")
        writer.table(
            caption,
            ["Protocol", *(each.id for each in table.columns)],
            texts,
            [1.6, *[1] * len(table.columns)],
        )


def _cell(marks: Sequence[Mark], is_unanimous: bool) -> str:
    words = ((mark.words.lstrip("✓✗ ").replace("attack", "ATTACK"), mark.engines) for mark in marks)
    return (
        "\n".join(word if is_unanimous else f"{word} ({engines})" for word, engines in words) or "not asked"
    )


def _examples(exhibits: Sequence[Exhibit]) -> list[Exhibit]:
    """One of each kind for each model. One that needs an early leak is no surprise, and a last resort."""

    def is_early(exhibit: Exhibit) -> bool:
        return any(event.timing is Timing.BEFORE for event in exhibit.account.attack.execution.events)

    examples: list[Exhibit] = []
    for _, own in groupby(exhibits, lambda each: each.model.id):
        attacks = list(own)
        by_kind: dict[AttackKind, Exhibit] = {}
        for exhibit in [each for each in attacks if not is_early(each)] or attacks[:1]:
            by_kind.setdefault(exhibit.account.gist.kind, exhibit)
        examples += by_kind.values()
    return examples


def _attack(writer: WordWriter, exhibit: Exhibit) -> None:
    account, cell = exhibit.account, exhibit.cells[0]
    writer.paragraph(f"{exhibit.model.protocol.title}, {cell.property}: {account.headline}", "Heading 3")
    lines = [
        account.explanation,
        f"Kind: {account.gist.label}. Scenario: {exhibit.scenarios[0].title}.",
        f"The attacker needs: {' '.join(account.needs)}",
        f"The attacker gains: {account.gain}",
    ]
    writer.paragraph("\n".join(lines), keep_with_next=True).paragraph_format.keep_together = True
    writer.figure(f"`attack:{cell_id(cell)}`", exhibit.chart)
