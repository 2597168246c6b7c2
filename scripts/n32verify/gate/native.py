"""A native model as the gate sees it: a prover's own file under one set of flags, with its assumptions."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from n32verify.engines.native import NativeFlags, NativeModel, assumptions_text
from n32verify.errors import InputError
from n32verify.gate.diagnostics import ACCEPT, Diagnostic, Severity, about, if_intended, mismatch
from n32verify.gate.expected import Expectation, ExpectedFile
from n32verify.gate.schema import Expected
from n32verify.gate.subject import Subject
from n32verify.gate.wording import Rewording, Wording
from n32verify.language.suite import Suite
from n32verify.runner.native_models import native_cells
from n32verify.runner.results import DECIDED, Cell, Result, Verdict


@dataclass(kw_only=True)
class NativeSubject(Subject):
    model: NativeModel
    flags: NativeFlags
    namesake: Path | None
    """Another file that has this one's id in `expected/`."""
    is_narrowed: bool = False
    """Only some of its queries are asked."""

    def adopt(self, record: ExpectedFile | None) -> None:
        if record and not self.record and record.invocation != self.invocation:
            message = f"another run has just written expected/{self.id}.toml, for other flags"
            raise InputError(message, hint="run this command again")
        self.record = record and replace(
            record,
            expectations={cell: self._migrated(cell, each) for cell, each in record.expectations.items()},
        )

    @property
    def cells(self) -> tuple[Cell, ...]:
        return native_cells(self.model)

    def engines(self, cell: Cell) -> tuple[str, ...]:
        return (self.model.engine,)

    def model_hash(self, cell: Cell, engine: str) -> str:
        return self.model.model_hash

    def wording(self, cell: Cell) -> Wording:
        return Wording(statement=next(q.statement for q in self.model.queries if q.name == cell.property))

    def rewording(self, cell: Cell) -> Rewording | None:
        old = self.expectations[cell].statement if cell in self.expectations else ""
        return None if old in ("", new := self.wording(cell).statement) else Rewording(((old, new),))

    def check_acceptable(self, suite: Suite) -> None:
        if self.namesake:
            message = f"expected/{self.id}.toml speaks of {self.namesake}, not of {self.path}"
            raise InputError(message, hint="rename one of the two")

    def assumptions(self, result: Result) -> tuple[str, ...]:
        """A run on some of a file's queries lacks the warnings about the others, and those still stand."""
        today = result.assumptions or ()
        for old in self.expectations[result.cell].evidence if result.cell in self.expectations else ():
            is_same_run = (old.model_hash, old.version) == (result.model_hash, result.version)
            if self.is_narrowed and is_same_run and set(today) <= set(old.assumptions or ()):
                return old.assumptions or ()
        return today

    def own_diagnostics(self, cell: Cell, live: Sequence[Result]) -> Iterator[Diagnostic]:
        """Compares what a verdict rests on with what was accepted."""
        old = self.expectations.get(cell)
        if words := replace(self.flags, libraries=()).words:
            yield about(
                Cell(self.id, "", ""), Severity.NOTE, "flags", f"the verdicts are for `{' '.join(words)}`"
            )
        for result in (each for each in live if each.verdict in DECIDED or each.is_reserved):
            if old and old.assumptions is not None:
                yield from self._assumption_changes(old, result)
            elif result.is_reserved and not old:
                message = f"{result.verdict}: {result.detail}"
                advice = f"Correct the file, or run `{ACCEPT}` to record it as `{result.verdict}`."
                yield mismatch(cell, "no plain verdict", message, advice, engine=result.engine)
            elif result.verdict is Verdict.PROVED:
                advice = f"Correct the file, or run `{ACCEPT}` if it is as you meant it."
                for message in (f"it may hold only by mistake: {each}" for each in result.doubts):
                    yield mismatch(cell, "prover warning", message, advice, engine=result.engine)
        if old and old.expected is not Expected.ATTACK and not live:
            assumptions = self.model.assumptions if old.assumptions is None else old.assumptions
            if assumptions:
                yield about(cell, Severity.NOTE, "reading the verdict", assumptions_text(assumptions))

    def _assumption_changes(self, old: Expectation, result: Result) -> Iterator[Diagnostic]:
        dropped, added = old.assumption_changes(self.assumptions(result))
        if lines := [*(f"- {each}" for each in dropped), *(f"+ {each}" for each in added)]:
            message = "its assumptions and warnings are not the ones that were accepted"
            advice = if_intended(loses=bool(added) and old.holds)
            yield mismatch(
                result.cell, "assumptions changed", message, advice, difference=lines, engine=result.engine
            )

    def _migrated(self, cell: Cell, old: Expectation) -> Expectation:
        """Release 0.1.0 recorded no assumptions or definitions, and called a reached event an attack.

        Only an unchanged file shows what those assumptions and definitions were.
        """
        query = next((each for each in self.model.queries if each.name == cell.property), None)
        if query is None or old.assumptions is not None or not old.evidence:
            return old
        is_unchanged = all(each.model_hash == self.model.model_hash for each in old.evidence)
        evidence = old.evidence if is_unchanged else tuple(replace(e, assumptions=()) for e in old.evidence)
        if not query.is_reachability:
            return replace(
                old, evidence=evidence, statement=query.statement if is_unchanged else old.statement
            )
        if old.holds:
            # It says that no run reaches the event: another claim than today's, so it stays a rewording.
            return replace(old, evidence=evidence, statement=old.statement or query.name)
        is_same = is_unchanged or query.statement == f"{old.statement} is reachable"
        return replace(
            old,
            expected=Expected.HOLDS,
            evidence=tuple(replace(each, verdict=Verdict.PROVED) for each in evidence),
            statement=query.statement if is_same else old.statement,
        )
