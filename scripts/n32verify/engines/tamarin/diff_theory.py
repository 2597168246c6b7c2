"""The theory that asks whether the two sides of a description are diff-equivalent, and what has none."""

from dataclasses import replace

from n32verify.engines.tamarin.diff_rules import DiffRules, RoleRule
from n32verify.engines.tamarin.printing import Macros, Printer, RuleText, listing, step_list
from n32verify.engines.tamarin.theory import PROOF_FLAGS, Section, rendered, role_heading
from n32verify.engines.tamarin.vocabulary import Namespace, Vocabulary
from n32verify.engines.templating import leak_lines
from n32verify.protocol import steps
from n32verify.protocol.problem import Problem, Timing

# Breadth first, since a branch that has no end often stands before one that has no mirror.
DIFF_FLAGS = ("--diff", *(flag.replace("SEQDFS", "BFS") for flag in PROOF_FLAGS))
LEMMA = "Observational_equivalence"
STATEMENT = f"diffLemma {LEMMA}:"


def unsupported(problem: Problem) -> str:
    """A clause that names a construct which would need a restriction across instances. Empty if none does."""
    construct = _restricted(problem)
    return (
        construct and f"its diff-equivalence checks one dependency graph at a time, which misses {construct}"
    )


def _restricted(problem: Problem) -> str:
    if problem.protocol.clock:
        return "deadlines"
    for role, step in problem.protocol.all_steps():
        is_else = step.text.startswith(steps.ELSE) and isinstance(step, steps.StoreStep)
        if is_else or (isinstance(step, steps.Read) and step.while_empty):
            return f"the `else` of a step on a store in {role.written_name}"
        if isinstance(step, steps.Unique | steps.Absent):
            keyword = "unique" if isinstance(step, steps.Unique) else "absent"
            return f"`{keyword}` in {role.written_name}"
    return "late leaks" if any(timing is not Timing.BEFORE for *_, timing in problem.leaks()) else ""


def diff_theory(problem: Problem) -> str:
    words = Vocabulary(problem)
    rules = DiffRules(problem, words)
    # With no roles to take calls from, the printer writes macros out.
    printer = Printer(words, Macros(replace(problem.protocol, roles=())))

    def text(rule: RoleRule, namespace: Namespace) -> RuleText:
        printed = printer.rule(rule, namespace)
        return replace(printed, comment=[*printed.comment, *step_list(rule.covers)])

    sections: list[Section] = []
    for role in problem.protocol.roles:
        namespace = printer.namespace()
        sections.append((role_heading(role), [text(rule, namespace) for rule in rules.by_role[role.name]]))
    observers = [printer.rule(rule, printer.namespace()) for rule in rules.observers]
    equations = listing([printer.equation(rule) for rule in words.destructors])
    return rendered(
        "equivalence",
        problem,
        printer,
        [*sections, ("What must come out the same on both sides", observers)],
        words.destructors,
        DIFF_FLAGS,
        leaks=leak_lines(problem),
        equations=equations,
        restrictions=(),
        properties=problem.properties,
        lemma=STATEMENT,
    )
