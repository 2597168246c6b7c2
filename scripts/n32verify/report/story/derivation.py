"""A recipe of the attacker's, taken apart into steps that a reader can follow."""

from collections.abc import Mapping

from n32verify.protocol.signature import Destructor, Signature
from n32verify.protocol.terms import App, Term, Var, show, subterms
from n32verify.report.story.names import Names
from n32verify.report.story.wording import coded
from n32verify.traces.machine import evaluate_recipe

_LONGEST_INLINE_FORMULA = 70


def derive(
    recipe: Term,
    signature: Signature,
    knowledge: Mapping[str, Term],
    names: Names,
    sources: Mapping[str, str],
) -> tuple[str, ...]:
    """What the attacker has, then what it computes. `sources` says where each handle is from."""
    handles = tuple(term.name for term in subterms(recipe) if isinstance(term, Var))
    taken: dict[str, list[str]] = {handle: [] for handle in handles}
    computations: list[str] = []
    written: dict[Term, Term] = {}

    def write(term: Term) -> Term:
        if term not in written:
            written[term] = work_out(term)
        return written[term]

    def work_out(term: Term) -> Term:
        if not isinstance(term, Var) and not (isinstance(term, App) and term.args):
            return term
        value = evaluate_recipe(signature, knowledge, term)
        assert value is not None, "the recipe has been replayed"
        if handle := _handle_of(term):
            taken[handle].append(names.of(value))
            return Var(names.of(value))
        assert isinstance(term, App)
        formula = App(term.symbol, tuple(map(write, term.args)))
        if term.symbol.startswith("."):
            computations.append(f"It takes `{names.of(value)}` out of `{show(formula.args[0])}`.")
            return Var(names.of(value))
        symbol = signature.get(term.symbol)
        if isinstance(symbol, Destructor):
            how = "uses the broken primitive" if symbol.weakness else "opens"
            computations.append(f"It {how}: `{show(formula)}` gives `{names.of(value)}`.")
            return Var(names.of(value))
        if value in names or len(show(formula)) > _LONGEST_INLINE_FORMULA:
            name = names.of(value) if value in names else f"v{len(computations) + 1}"
            computations.append(f"It computes `{name} = {show(formula)}`.")
            return Var(name)
        return formula

    result = write(recipe)
    if isinstance(result, App):
        computations.append(f"It puts together `{show(result)}`.")
    by_source: dict[str, list[str]] = {}
    for handle, parts in taken.items():
        by_source.setdefault(sources.get(handle, "of its own making"), []).extend(parts)
    given = [f"It has {coded(parts)} {source}." for source, parts in by_source.items()]
    return (*given, *computations)


def _handle_of(term: Term) -> str:
    """The handle that the term is, or is a part of."""
    while isinstance(term, App) and term.symbol.startswith("."):
        term = term.args[0]
    return term.name if isinstance(term, Var) else ""
