"""Assembles the two theories of a problem: runs the generator's passes in order, and renders the texts."""

import textwrap
from collections.abc import Sequence

from n32verify.engines.interface import Senders
from n32verify.engines.tamarin.abstraction import Abstraction, name_abbreviations
from n32verify.engines.tamarin.blocks import compile_problem
from n32verify.engines.tamarin.claims import Claims
from n32verify.engines.tamarin.facts import Formula, Rule
from n32verify.engines.tamarin.helper_lemmas import with_helper_lemmas
from n32verify.engines.tamarin.kept_powers import with_powers_kept
from n32verify.engines.tamarin.printing import Macros, Printer, RuleText, listing, statement, wrap
from n32verify.engines.tamarin.reachability import ONE_RUN, Reachability
from n32verify.engines.tamarin.rules import (
    RuleWriter,
    restrictions,
    with_messages_apart,
    with_repeats_as_inputs,
)
from n32verify.engines.tamarin.tactic import tactics
from n32verify.engines.tamarin.vocabulary import WIDTH, Vocabulary, comment
from n32verify.engines.templating import GENERATED_BY, leak_lines, model_templates
from n32verify.protocol.model import Role
from n32verify.protocol.problem import Problem
from n32verify.protocol.signature import Destructor
from n32verify.protocol.steps import Claim
from n32verify.protocol.terms import POWER, XOR

PROOF_FLAGS = (
    "--prove",
    "--saturation=0",
    "--open-chains=100",
    "--stop-on-trace=SEQDFS",
    "--derivcheck-timeout=0",
    "--quit-on-warning",
)
RUNTIME_FLAGS = ("+RTS", "-N1", "-A128m", "-RTS")

Section = tuple[str, list[RuleText]]


class Theory:
    def __init__(self, problem: Problem, senders: Senders | None = None) -> None:
        self.problem = problem
        self.compiled = compile_problem(problem)
        self.words = words = Vocabulary(problem)
        self._macros = Macros(problem.protocol)
        self.claims = Claims(self.compiled, words)
        written = RuleWriter(self.compiled, words, self.claims).rules()
        self.abstraction = Abstraction(written, words)
        abbreviated = [self.abstraction.abbreviate(rule) for rule in written]
        has_loop = bool(self.compiled.looping_stores)
        rules, self.helpers = with_helper_lemmas(
            with_repeats_as_inputs(abbreviated, words), words, has_loop=has_loop
        )
        computing, rules = rules, with_powers_kept(rules, words)
        self._keeps_powers = rules != computing
        self.rules = [with_messages_apart(rule, words) for rule in rules]
        self._abbreviation_notes = name_abbreviations(self.abstraction, written, words, self._macros)
        self.restrictions = restrictions(self.rules, problem.protocol.stores, words)
        self.lemmas = {prop.id: self.claims.lemmas(prop) for prop in problem.properties}
        self.reachability = Reachability(problem.protocol, rules, words, senders or {})
        # Printing is what gives public names their spelling, and traces are read by that.
        self.text = self._main_text()

    def reaching(self, role: Role, claim: Claim) -> Formula | None:
        """The lemma which shows that the claim is reachable, unless the rules say that it is not."""
        return self.reachability.lemmas.get(role.name) if self.claims.is_made(claim) else None

    def _main_text(self) -> str:
        problem, words, printer = self.problem, self.words, Printer(self.words, self._macros)
        sections = self._sections(printer, self.rules, "Leaks")
        equations = [printer.equation(rule) for rule in words.destructors]
        return self._render(
            "theory",
            printer,
            sections,
            words.destructors,
            leaks=leak_lines(problem),
            abbreviates_keys=self.abstraction.abbreviates_keys,
            keeps_powers=self._keeps_powers,
            equations=listing(equations),
            tactics=tactics(
                self.rules, self.abstraction, words, printer.fresh_words, self.compiled.looping_stores
            ),
            helpers=self.helpers,
            restrictions=self.restrictions,
            properties=[(prop, self.lemmas[prop.id]) for prop in problem.properties],
        )

    @property
    def reachability_text(self) -> str:
        rules, printer = self.reachability.rules, Printer(self.words, self._macros)
        *roles, casts = self._sections(printer, rules, "Who takes part")
        return self._render(
            "reachability",
            printer,
            [casts, *roles],
            (),
            restrictions=[ONE_RUN, *restrictions(rules, self.problem.protocol.stores, self.words)],
            lemmas=list(dict.fromkeys(self.reachability.lemmas.values())),
        )

    def _render(
        self,
        template: str,
        printer: Printer,
        sections: Sequence[Section],
        destructors: Sequence[Destructor],
        **values: object,
    ) -> str:
        abbreviations = [
            f"{self.words.function(s)}/{len(d.arguments)}" for s, d in self.abstraction.by_symbol.items()
        ]
        return rendered(
            template,
            self.problem,
            printer,
            sections,
            destructors,
            PROOF_FLAGS,
            abbreviation_notes=self._abbreviation_notes,
            abbreviations=wrap("  " + ", ".join(abbreviations)),
            **values,
        )

    def _sections(self, printer: Printer, rules: Sequence[Rule], rest: str) -> list[Section]:
        """The rules of each role, which spell a variable the same way, and then the others."""
        sections = []
        for role in self.problem.protocol.roles:
            namespace = printer.namespace()
            texts = [printer.rule(r, namespace) for r in rules if r.block and r.block.role is role]
            sections.append((role_heading(role), texts))
        return [*sections, (rest, [printer.rule(r, printer.namespace()) for r in rules if not r.block])]


def role_heading(role: Role) -> str:
    title = f"{'Setup' if role.is_setup else 'Role'} {role.name}"
    return f"{title} ({role.title})" if role.title else title


def rendered(
    template: str,
    problem: Problem,
    printer: Printer,
    sections: Sequence[Section],
    destructors: Sequence[Destructor],
    flags: Sequence[str],
    **values: object,
) -> str:
    """With the declarations of all that the printer has printed."""
    words, macros = printer.words, printer.macro_definitions()
    functions = [
        *(f"{words.atom(atom).removesuffix('()')}/0" for atom in words.constants),
        *(
            f"{words.function(f.name)}/{len(f.parameters)}"
            for f in words.signature.functions
            if f.parameters and not f.transparent and f.name in printer.symbols | words.in_forms
        ),
        *(f"{words.function(rule.name)}/{len(rule.arguments)}" for rule in destructors),
    ]
    return (
        model_templates("tamarin")
        .get_template(f"{template}.spthy.jinja")
        .render(
            comment=comment,
            statement=statement,
            generated_by=GENERATED_BY,
            protocol=problem.protocol,
            scenario=problem.scenario,
            proof_flags=textwrap.wrap(" ".join(flags), WIDTH - 10, break_on_hyphens=False),
            runtime_flags=" ".join(RUNTIME_FLAGS),
            has_powers=POWER in printer.symbols,
            has_xor=XOR in printer.symbols,
            functions=wrap("  " + ", ".join(functions)) if functions else [],
            macros=listing(macros),
            sections=[(title, rules) for title, rules in sections if rules],
            **values,
        )
    )
