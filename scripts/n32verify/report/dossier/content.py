"""Arranges all that a dossier says, for the HTML document and the Word document alike."""

import hashlib
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import cached_property

from n32verify.analyses.cell_status import Absence, EngineStatus
from n32verify.analyses.outcome import Dossier, Formulas, Model
from n32verify.engines.declaration import DiffieHellman
from n32verify.engines.registry import EMBEDDED, ENGINES, PROVER_NAMES, PROVERS, titles_with
from n32verify.protocol.frozen import frozen
from n32verify.protocol.model import Protocol
from n32verify.protocol.problem import AttackKind, Problem, Property, PropertyKind, Scenario
from n32verify.protocol.steps import Claim, New
from n32verify.report import specification
from n32verify.report.html.attack_page import attack_title
from n32verify.report.html.citing import Cited, Citer
from n32verify.report.html.layout import REPEATED
from n32verify.report.html.opening import stated_findings
from n32verify.report.html.site import Finder, Site
from n32verify.report.html.svg import Figure
from n32verify.report.html.tables import VerdictTable, VerdictTables
from n32verify.report.specification import Edit, SourceLine
from n32verify.report.story.narration import LEAK_TIMES, tell_honest_runs
from n32verify.report.story.summary import Account
from n32verify.report.wording import gathered, listed, listed_once, punctuated
from n32verify.runner.results import Cell, Verdict
from n32verify.runner.settings import DEFAULT_BOUND

DISCLAIMER = (
    "This document is organised after ISO/IEC 29128-1: the protocol specification, the adversarial model, "
    "the security properties, and the evidence. It claims neither conformance to that standard nor an "
    "assurance level. Its results are about symbolic models, not about an implementation or a deployment."
)

# By id. `docs/semantics.md` is the full statement.
ASSUMPTIONS = (
    (
        "network",
        "The attacker sees every message, and chooses every message that is received, except on a channel "
        "that is declared confidential or authentic. It knows strings, constants and public names, makes "
        "names of its own, and applies every function and destructor.",
    ),
    (
        "perfect-cryptography",
        "A function is undone only by its listed destructors. Fresh values cannot be guessed, and hashes do "
        "not collide. Lengths, timing and other side channels are not modelled.",
    ),
    (
        "sessions",
        "Any number of instances interleave, step by step, and each may stop anywhere. A failed check, "
        "pattern or destructor stops an instance, unless it has an `else`. There is no clock: the "
        "attacker lets each deadline pass when it likes.",
    ),
    ("untyped-messages", "Messages are untyped, but tuples of different lengths never match."),
    (
        "diffie-hellman",
        "No role raises the neutral element to a power, and there are no small subgroups. The attacker has "
        f"products and inverses of exponents. {titles_with(DiffieHellman.ONE_EQUATION)} has only "
        "`(g^x)^y = (g^y)^x`, so its proof counts only "
        "where the embedded search has ruled out the attacks that need more, for any number of sessions.",
    ),
    (
        "xor",
        "After `use xor`, it is associative, commutative and its own inverse. An engine without that algebra "
        "proves against a stronger attacker, who gets the operands of each `xor` and chooses its result.",
    ),
    (
        "stores",
        "A store is shared by the roles that use it and hidden from the attacker, unless a scenario leaks "
        "it. `take` and `unique` are atomic; `absent` can race with a `put`.",
    ),
    (
        "honest-peers",
        "A claim marked `if honest` counts only when the peer that the role intends is honest. One marked "
        "`unless revealed` does not count after a reveal that it names. Any other claim always counts. A "
        "leak does not make a party dishonest.",
    ),
    (
        "leaks",
        "A secret leaks only where the scenario says so: as soon as it is made, or after the runs, when no "
        "honest step follows. A store that leaks after the runs gives up the entries that nobody took.",
    ),
    (
        "two-sides",
        "Where a description says `either`, the attacker addresses instances one by one, and sees which of "
        "them answers, but not which branch it takes. A passive one only passes whole messages on. Any "
        "property but indistinguishability is asked of each side by itself, as `SCENARIO.left` and `.right`.",
    ),
    (
        "tools",
        "A prover's proof rests on that prover, and on the translation of the description into its language. "
        "No generated model holds an axiom. A proof that is checked here rests on the proof checker, and an "
        "attack on the replay checker. Neither checker shares code with an engine.",
    ),
)

_DEFINITIONS = {
    PropertyKind.AGREEMENT: "Each `end {0}` follows a `begin {0}` with the same arguments.",
    PropertyKind.INJECTIVE_AGREEMENT: (
        "Each `end {0}` follows a `begin {0}` with the same arguments, and no two ends have the same "
        "arguments."
    ),
    PropertyKind.AT_MOST_ONCE: "No two `{0}` events have the same arguments.",
    PropertyKind.SECRECY: "The attacker never knows the value of a `secret {0}`.",
    PropertyKind.INDISTINGUISHABILITY: (
        "The left side has the first value of each `either`, and the right side the second. No schedule of "
        "the attacker ends in a test that can hold on one side and cannot on the other. A proof shows "
        "diff-equivalence, which is stronger."
    ),
}


@frozen
class ModelSection:
    model: Model
    proved: int
    bounded: int
    attacks: list[Cited]
    """Each cell counts under its strongest verdict alone."""
    has_conditions: bool
    parent: Model | None
    edits: list[Edit]
    difference: str
    """Between its sides, if it has two."""
    scripts: list[tuple[str, list[SourceLine]]]
    """Of a variant whose parent is in the dossier, only its new roles."""
    figures: list[Figure]
    """Of the honest runs. Such a variant has none."""
    stuck: list[str]
    claims: list[str]
    """The labels of the claims that count in an honest run."""
    shown_by: Counter[str]
    """For each engine, the results that hold, each of which includes a reachable claim."""


@frozen
class AttackSection:
    """One attack, which may break its property under several scenarios."""

    model: Model
    property: Property
    account: Account
    figure: Figure
    occurrences: list[tuple[str, Scenario, str]]
    """Each id to cite, with its scenario and who found it."""


@frozen
class Quotation:
    """Text in a prover's syntax, and the models that hold it."""

    prover: str
    text: str
    used_in: str
    id: str = ""
    meaning: str = ""


@frozen
class StatedProperty:
    property: Property
    definition: str
    formulas: list[Quotation]


@frozen
class Tool:
    title: str
    versions: str
    command: str


def cell_id(cell: Cell) -> str:
    return "/".join(cell)


def _attack_id(finder: Finder) -> str:
    return cell_id(finder[0]) + f"/{REPEATED}" * (finder[1] == REPEATED)


class Content:
    def __init__(self, dossier: Dossier) -> None:
        self._dossier, self._outcome, self._models = dossier, dossier.outcome, dossier.outcome.models
        self._site = site = Site(dossier.outcome)
        self.citation = dossier.citation
        self.requirements = site.details.requirements
        self.opening = site.details.opening
        self.cite = Citer(site, self._address, "#protocol:{}".format)
        anchors = {finder: f"#attack:{_attack_id(finder)}" for finder in site.attacks}
        self._verdicts = VerdictTables(
            self._outcome, site.summaries, anchors, self._address, self.cite.model_address
        )
        self.findings = stated_findings(self.cite)
        protocols = [each for each in self._models if each.protocol.parent not in self._outcome.models_by_id]
        self.overview = [
            t for alike in self._verdicts.alike(protocols) for t in self._verdicts.by_scenario(alike)
        ]
        self.conditions = self._verdicts.conditions(self._outcome.cells)
        self.models = [self._model_section(model) for model in self._models]
        self.references = self._references()
        self.derivations = self._symbols(specification.derivations)
        self.primitives = self._symbols(specification.primitives)
        self.by_provers = self._tables(PROVER_NAMES)
        self.searched = self._tables([EMBEDDED])
        self.tools = {engine: self._tool(engine) for engine in ENGINES}
        self.idle_provers = [self.tools[name].title for name in PROVER_NAMES if not self.tools[name].versions]

    def _address(self, cell: Cell, kind: AttackKind | None = None) -> str:
        return f"#attack:{_attack_id(finder)}" if (finder := self._site.finder(cell, kind)) else ""

    def _references(self) -> list[tuple[str, str]]:
        """Each name with its citation. A source that names no reference stands for itself."""
        known = self._dossier.references
        sources = dict.fromkeys(filter(None, (each.protocol.notes.source for each in self._models)))
        return [*known.items(), *(("", each) for each in sources if not any(name in each for name in known))]

    @property
    def variants(self) -> list[ModelSection]:
        return [each for each in self.models if each.model.protocol.parent in self._outcome.models_by_id]

    @cached_property
    def scenarios(self) -> dict[Scenario, dict[str, list[str]]]:
        """What each scenario gives the attacker, with the models in which it does."""
        found: dict[Scenario, list[tuple[str, str]]] = {}
        for model in self._models:
            for problem in model.problems:
                found.setdefault(problem.scenario, []).append((_leaks(problem), model.id))
        return {scenario: gathered(pairs) for scenario, pairs in found.items()}

    @cached_property
    def restrictions(self) -> list[Quotation]:
        quotations = []
        for name, engine in PROVERS.items():
            for (meaning, text), places in self._places(name, lambda each: each.restrictions).items():
                id = f"{name}/{hashlib.sha256((meaning + text).encode()).hexdigest()[:6]}"
                quotations.append(Quotation(engine.title, text, self._where(places), id, meaning))
        return quotations

    @cached_property
    def properties(self) -> list[StatedProperty]:
        stated = {
            prop.id: StatedProperty(prop, _DEFINITIONS[prop.kind].format(prop.label), [])
            for _, prop in self._outcome.questions.values()
        }
        for name, engine in PROVERS.items():
            for (id, text), places in self._places(name, lambda each: each.statements).items():
                stated[id].formulas.append(Quotation(engine.title, text, self._where(places, id)))
        return list(stated.values())

    @cached_property
    def waivers(self) -> dict[tuple[str, str, str, str], list[str]]:
        """The properties, by model, scenario, prover and reason."""
        return gathered(
            ((cell.model, cell.scenario, each.title, each.detail), cell.property)
            for cell, each in self._statuses(ENGINES)
            if each.state is Absence.WAIVED
        )

    @cached_property
    def declined(self) -> list[str]:
        """A sentence for each prover and cause."""
        places: dict[tuple[str, str], list[tuple[str, str]]] = {}
        for id, details in self._site.details.models.items():
            for (name, scenario), cause in details.declined.items():
                places.setdefault((PROVERS[name].title, cause), []).append((id, scenario))
        return [f"{title} declines {self._where(own)}, since {why}." for (title, why), own in places.items()]

    @cached_property
    def attacks(self) -> list[AttackSection]:
        """For each broken cell the first engine's, and any replay that is cited beside it."""
        site, sharers = self._site, dict[str, list[Finder]]()
        for finder, page in site.attack_pages.items():
            if finder[1] == REPEATED or finder == site.finder(finder[0]):
                sharers.setdefault(page, []).append(finder)
        return [self._attack_section(page, finders) for page, finders in sharers.items()]

    def _attack_section(self, page: str, finders: Sequence[Finder]) -> AttackSection:
        site, (first, _) = self._site, finders[0]
        problems, account = (
            [self._outcome.questions[cell][0] for cell, _ in finders],
            site.account(finders[0]),
        )

        def found_by(cell: Cell, name: str) -> str:
            if name == REPEATED:
                return "repeating the messages of the honest run"
            return listed(
                each.title + " (with another trace)" * (site.attack_pages[cell, each.engine] != page)
                for each in self._outcome.statuses[cell].engines
                if each.attack
            )

        return AttackSection(
            self._outcome.models_by_id[first.model],
            self._outcome.questions[first][1],
            account,
            Figure.of(account.stories, attack_title(problems, account), is_grave=account.summary.is_grave),
            [(_attack_id(f), p.scenario, found_by(*f)) for f, p in zip(finders, problems, strict=True)],
        )

    def _statuses(self, engines: Collection[str]) -> Iterator[tuple[Cell, EngineStatus]]:
        statuses = self._outcome.statuses.items()
        return ((cell, each) for cell, own in statuses for each in own.engines if each.engine in engines)

    def _model_section(self, model: Model) -> ModelSection:
        own = {cell: status for cell, status in self._outcome.statuses.items() if cell.model == model.id}
        verdicts = {cell: status.verdict for cell, status in own.items()}
        details = self._site.details.models[model.id]
        parent, runs = details.parent, details.honest_runs
        inherited = parent.protocol.roles if parent and parent.id in self._outcome.models_by_id else ()
        roles = (
            role for role in model.protocol.written_roles if all(role.name != each.name for each in inherited)
        )
        events = (event for run in runs for event in run.execution.events)
        claimed = (
            status for cell, status in own.items() if not self._outcome.questions[cell][0].is_equivalence
        )
        engines = (each for status in claimed for each in status.engines)
        return ModelSection(
            model=model,
            proved=sum(verdict is Verdict.PROVED for verdict in verdicts.values()),
            bounded=sum(verdict is Verdict.BOUNDED for verdict in verdicts.values()),
            attacks=self.cite.attacks(own),
            has_conditions=any(cell in self._site.details.conditions for cell in own),
            parent=parent,
            edits=specification.edits(parent.protocol, model.protocol) if parent else [],
            difference=specification.difference(model.protocol),
            scripts=[(specification.heading(role), specification.script(role)) for role in roles],
            figures=[
                Figure.of([story], f"{punctuated(model.protocol.title, ':')} {name}")
                for name, story in tell_honest_runs(model.protocol, () if inherited else runs)
            ],
            stuck=[run.stuck for run in runs if run.stuck],
            claims=list(
                dict.fromkeys(e.step.label for e in events if isinstance(e.step, Claim) and e.counts)
            ),
            shown_by=Counter(
                each.title for each in engines if each.state in (Verdict.PROVED, Verdict.BOUNDED)
            ),
        )

    def _symbols(self, lines_of: Callable[[Protocol], list[SourceLine]]) -> dict[str, list[SourceLine]]:
        """Under the names of the models that use them."""
        users = gathered((line, model.id) for model in self._models for line in lines_of(model.protocol))
        groups: dict[str, list[SourceLine]] = {}
        for line, ids in sorted(users.items(), key=lambda pair: len(pair[1]) < len(self._models)):
            groups.setdefault("all models" if len(ids) == len(self._models) else listed(ids), []).append(line)
        return groups

    def _tables(self, engines: Collection[str]) -> list[VerdictTable]:
        """The verdicts of these engines alone. There are none if they have no evidence."""
        own = list(self._statuses(engines))
        if not any(isinstance(each.state, Verdict) for _, each in own):
            return []
        tables = self._verdicts.by_engine(engines)
        return [table for models in tables.alike(self._models) for table in tables.by_scenario(models)]

    def _tool(self, engine: str) -> Tool:
        own = [each for _, each in self._statuses([engine])]
        bounds = listed_once(str(each.bound) for each in own if each.bound)
        is_stated = bounds.isdigit() and int(bounds) != DEFAULT_BOUND
        search = f"n32verify verify --engine {engine}" + (f" --bound {bounds}" if is_stated else "")
        versions = listed_once(each.version for each in own if not isinstance(each.state, Absence))
        return Tool(ENGINES[engine].heading, versions, self._dossier.prover_commands.get(engine, search))

    def _places(
        self, prover: str, part: Callable[[Formulas], Iterable[tuple[str, str]]]
    ) -> dict[tuple[str, str], list[tuple[str, str]]]:
        """The models and scenarios that have each formula."""
        places: dict[tuple[str, str], list[tuple[str, str]]] = {}
        for (name, model, scenario), formulas in self._dossier.formulas.items():
            for formula in part(formulas) if name == prover else ():
                places.setdefault(formula, []).append((model, scenario))
        return places

    def _where(self, places: Sequence[tuple[str, str]], prop: str = "") -> str:
        """Scenarios are named only where they make a difference."""
        under = gathered(places)

        def suffix(model: Model) -> str:
            asking = [p for p in model.problems if not prop or prop in (each.id for each in p.properties)]
            return "" if len(under[model.id]) == len(asking) else f" under {listed(under[model.id])}"

        groups = gathered((suffix(model), model.id) for model in self._models if model.id in under)
        return "; ".join(listed(ids) + scenarios for scenarios, ids in groups.items())


def _leaks(problem: Problem) -> str:
    leaks = gathered(
        (
            timing,
            f"`{step.variable}` of {role.written_name}"
            if isinstance(step, New)
            else f"the store `{step.store}`",
        )
        for role, step, timing in problem.leaks()
    )
    parts = [f"{listed(names)}, {LEAK_TIMES[timing]}" for timing, names in leaks.items()]
    parts += [f"the destructor `{rule.name}`" for rule in problem.destructors if rule.weakness]
    parts += [f"writing to the channel `{name}`" for name in problem.scenario.writes]
    return "; ".join(parts) or "nothing"
