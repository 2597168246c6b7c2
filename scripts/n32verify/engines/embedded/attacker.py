"""How the attacker comes to know a term: it builds it, or cuts it out of an output.

It is taken to derive each term once, as early as it can. So equal goals merge, a cycle in the order refutes
a branch, and nothing is cut out of what it knew before.
"""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial

from n32verify.engines.embedded.agenda import Agenda
from n32verify.engines.embedded.equality import equal
from n32verify.engines.embedded.goals import Cases, Demand, Know, Unwrap
from n32verify.engines.embedded.nodes import POWER_HEAD, Node, fresh_variable, resolve
from n32verify.engines.embedded.program import VARIABLE, Opener
from n32verify.engines.embedded.reasons import QUESTION, Contradiction, Why
from n32verify.engines.embedded.run import Event, Point
from n32verify.engines.embedded.sources import Source, Sources
from n32verify.protocol.scenarios import Timing
from n32verify.protocol.terms import Term

Wrappers = tuple[tuple[Node, Opener], ...]


class Attacker:
    def __init__(self, agenda: Agenda) -> None:
        self._agenda = agenda
        self._run = agenda.run
        self._unifier = agenda.run.unifier
        self._estimate = agenda.run.estimate
        self._sources = {late: Sources(self._estimate, late) for late in (False, True)}
        self._wanted: dict[str, list[Know]] = defaultdict(list)

    def take_up_demands(self) -> None:
        """Turns each demand that is more than a variable into goals."""
        agenda = self._agenda
        due = [demand for demand in agenda.free_choices if demand.term.value is not None]
        if due:
            agenda.free_choices = [demand for demand in agenda.free_choices if demand.term.value is None]
        for demand in (*due, *agenda.demands):
            self._take_apart(demand)

    def _take_apart(self, demand: Demand) -> None:
        """What can only be built needs no goal of its own."""
        run, before, late = self._run, demand.before, demand.late
        pending = [(demand.term, demand.why)]
        seen: set[Node] = set()
        for entry in pending:
            node, why = resolve(*entry)
            if node in seen:
                continue
            seen.add(node)
            if not self._estimate.may_know(node.template, late):
                raise Contradiction(why)
            if node.head == VARIABLE:
                self._agenda.free_choices.append(Demand(node, before, late, why))
            elif node.args and node.head != POWER_HEAD and not self._sources[late].of(node.template):
                pending += [(part, why) for part in node.args]
            elif node.args or (node in run.births and not run.program.is_given(node.template, late)):
                self._want(node, before, late, why)
            elif node in run.births and not late:
                run.order(run.births[node].point, before, why)

    def _want(self, term: Node, before: Point, late: bool, why: Why) -> None:
        for other in self._wanted[term.head]:
            if other.late <= late and (same := equal((other.term,), (term,))):
                self._run.order(other.point, before, why | same)
                return
        goal = Know(term, Point((before, why)), late, why)
        self._run.push(self._wanted[term.head], goal)
        self._agenda.goals.append(goal)

    def know_cases(self, goal: Know) -> Cases:
        for other in self._wanted[goal.term.head]:
            is_settled = other.late < goal.late or (other.solved and other.late == goal.late)
            if is_settled and (same := equal((other.term,), (goal.term,))):
                return Cases(goal.why | same, [partial(self._run.order, other.point, goal.point)])
        cases = Cases(goal.why)
        self._add_constructions(goal, cases)
        if sources := self._sources[goal.late].of(goal.term.template):
            too_late = goal.point.onward()
            for source in sources:
                obstacle = partial(self._obstacle, goal, too_late, source)
                outputs = self._agenda.candidates(source.action, cases, obstacle)
                cases.options += [partial(self._cut, goal, source, output) for output in outputs]
        return cases

    def _add_constructions(self, goal: Know, cases: Cases) -> None:
        term = goal.term
        if not term.args:
            return
        if why := self._secrecy(term.args, goal.late):
            cases.why |= why
        else:
            cases.options.append(partial(self._build, goal, term.args))
        if term.head == POWER_HEAD:
            base, base_why = resolve(term.args[0])
            if why := self._unifier.never_a_share(base) or self._secrecy(base.args[1:], goal.late):
                cases.why |= base_why | why
            else:
                cases.options.append(partial(self._build_crossed, goal))

    def _secrecy(self, terms: tuple[Node, ...], late: bool) -> Why:
        """The reason why the attacker can never know one of the terms, or else 0."""
        for term in terms:
            node, why = resolve(term, QUESTION)
            if not self._estimate.may_know(node.template, late):
                return why
        return 0

    def _build(self, goal: Know, parts: tuple[Node, ...], why: Why) -> None:
        self._run.push(goal.solved, why)
        self._agenda.demands += [Demand(part, goal.point, goal.late, why) for part in parts]

    def _build_crossed(self, goal: Know, why: Why) -> None:
        """(g^x)^y from g^y and x."""
        (base, y), x = goal.term.args, fresh_variable()
        self._unifier.unify((self._unifier.share(x),), (base,), why)
        self._build(goal, (self._unifier.share(y), x), why)

    def _obstacle(self, goal: Know, too_late: dict[Point, Why], source: Source, output: Event) -> Why:
        if output.point in too_late:
            return too_late[output.point]
        if output.spent and source.action.leak is Timing.AFTER:
            return output.spent[0]
        part = output.instance.node(source.term)
        if not source.is_variable:
            return self._unifier.clash((goal.term,), (part,))
        cases = self.unwrap_cases(Unwrap(goal, part, output, QUESTION))
        return cases.why if cases and not cases.options else 0

    def _cut(self, goal: Know, source: Source, output: Event, why: Why) -> None:
        run, instance = self._run, output.instance
        run.push(goal.solved, why)
        run.push(output.point.later, (goal.point, why))
        if source.action.leak is Timing.AFTER:
            run.push(output.stolen, why)
        wrappers = tuple((instance.node(wrapper), opener) for wrapper, opener in source.wrappers)
        self._find(goal, output, instance.node(source.term), wrappers, 0, why)
        self._agenda.advance(output, why)

    def _find(self, goal: Know, output: Event, part: Node, wrappers: Wrappers, layout: Why, why: Why) -> None:
        """The term is the part, or lies in it if that is a variable. The attacker opens what is around it."""
        why |= layout
        if part.head == VARIABLE:
            self._agenda.goals.append(Unwrap(goal, part, output, why))
        else:
            self._unifier.unify((goal.term,), (part,), why)
        for wrapper, opener in wrappers:
            unknowns: dict[Term, Node] = {}
            self._unifier.unify((self._run.build(opener.sealed, unknowns),), (wrapper,), why)
            keys = (self._run.build(key, unknowns) for key in opener.keys)
            self._agenda.demands += [Demand(key, goal.point, goal.late, why) for key in keys]

    def unwrap_cases(self, goal: Unwrap) -> Cases | None:
        """None while the holder is unbound. If it stays so, its value is the attacker's, and no news."""
        holder, why = resolve(goal.holder, goal.why)
        if holder.head == VARIABLE:
            old_news = self._known_before(holder, goal.output.point)
            return Cases(why | old_news) if old_news else None
        cases = Cases(why)
        parts = list(self._parts(holder, (), goal.wanted.late, cases))
        layout = cases.why
        for part, wrappers in parts:
            if part.head == VARIABLE:
                obstacle = self._known_before(part, goal.output.point)
            else:
                obstacle = self._unifier.clash((goal.wanted.term,), (part,))
            cases.why |= obstacle
            if not obstacle:
                cases.options.append(partial(self._find, goal.wanted, goal.output, part, wrappers, layout))
        return cases

    def _known_before(self, variable: Node, point: Point) -> Why:
        for demand in self._agenda.free_choices:
            if demand.term is variable and (why := demand.before.onward().get(point)):
                return demand.why | why
        return 0

    def _parts(
        self, whole: Node, wrappers: Wrappers, late: bool, cases: Cases
    ) -> Iterator[tuple[Node, Wrappers]]:
        program = self._run.program
        pending = [whole]
        seen: set[Node] = set()
        for entry in pending:
            node, cases.why = resolve(entry, cases.why)
            if node in seen:
                continue
            seen.add(node)
            if program.is_transparent(node.head):
                pending += node.args
                continue
            yield node, wrappers
            for opener in program.openers(node.head):
                if self._estimate.may_open(node.template, opener, late):
                    yield from self._parts(
                        node.args[opener.position], (*wrappers, (node, opener)), late, cases
                    )
