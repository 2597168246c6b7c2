"""Mutations that give a value less protection: it is used again, or it is sent in clear."""

from collections.abc import Hashable, Iterator

from n32verify.analyses.mutation.anatomy import Anatomy, sharing_a_key
from n32verify.analyses.mutation.checks import label_of
from n32verify.analyses.mutation.mutation import Mutation, Operator, with_distinct_names
from n32verify.analyses.mutation.places import Change, Visit
from n32verify.protocol import steps
from n32verify.protocol.patterns import bound_by
from n32verify.protocol.terms import POWER, TUPLE, App, Term, Var, show, variables


def reused_values(anatomy: Anatomy) -> list[Mutation]:
    mutations = []
    for visit in anatomy.visits:
        role, step = visit.place.role, visit.part
        if isinstance(step, steps.New):
            uses = [v for v in anatomy.visits if v.place.role == role and v.part is Var(step.variable)]
            if uses and not _is_payload(anatomy, step, uses):
                mutation = Mutation(
                    operator=Operator.REUSE,
                    name=f"{role}/{_purpose(anatomy, step, uses)}",
                    summary=f"instances of `{role}` may share their `{step.variable}`",
                    shared=(visit.place,),
                )
                mutations.append(mutation)
    return with_distinct_names(mutations)


def _is_payload(anatomy: Anatomy, step: steps.New, uses: list[Visit]) -> bool:
    """Data that is claimed secret and sent once. It stands for what the application says: no nonce."""
    others = [use for use in uses if not isinstance(use.step, steps.Secret)]
    if step.classes or len(others) != 1 or len(uses) == 1:
        return False
    way_down = zip(others[0].ancestors[1:], others[0].place.path[1:], strict=True)
    return all(isinstance(call, App) and anatomy.carries(call, index) for call, index in way_down)


def _purpose(anatomy: Anatomy, step: steps.New, uses: list[Visit]) -> str:
    """Its class, or else the first named field or store that it goes into."""
    if step.classes:
        return step.classes[-1]
    for use in uses:
        parent, index = use.ancestors[-1], use.place.path[-1]
        if isinstance(parent, App) and parent.symbol not in (TUPLE, POWER):
            return f"{parent.symbol}.{anatomy.parameter(parent.symbol, index)}"
        if isinstance(parent, steps.Put):
            return f"{parent.store}.{('key', 'value')[index]}"
    sends = (label_of(use.step) for use in uses if isinstance(use.step, steps.Send))
    return next(sends, step.variable)


def cleartexts(anatomy: Anatomy) -> list[Mutation]:
    """Each encryption goes, and with it the decryptions that open it in an honest run."""
    sites = list(_ciphertexts(anatomy))
    keys: list[list[Hashable]] = [[*anatomy.honest_values(v.place.role, sealed)] for v, sealed, _ in sites]
    mutations = []
    for members in sharing_a_key(keys):
        group = [sites[index] for index in members]
        for visit, sealed, index in [site for site in group if site[0].part is site[1]][:1]:
            assert isinstance(sealed, App)
            mutation = Mutation(
                operator=Operator.IN_CLEAR,
                name=f"{visit.place.role}/{_carrier(anatomy, visit)}",
                summary=f"`{visit.place.role}` does not `{sealed.symbol}` `{show(sealed.args[index])}`",
                changes={each.place: _argument(kept) for each, _, kept in group},
            )
            mutations.append(mutation)
    return with_distinct_names(mutations)


def _ciphertexts(anatomy: Anatomy) -> Iterator[tuple[Visit, Term, int]]:
    """Each call that encrypts or decrypts, its ciphertext, and the argument that will stand in its place."""
    for visit in anatomy.visits:
        call = visit.part
        if isinstance(call, App) and not isinstance(visit.step, steps.Begin | steps.Claim):
            for rule in anatomy.rules:
                if rule.sealed and call.symbol == rule.sealed.symbol:
                    yield visit, call, rule.sealed.args.index(rule.result)
                    break
                if rule.sealed and call.symbol == rule.name:
                    index = rule.arguments.index(rule.sealed)
                    yield visit, call.args[index], index


def _argument(index: int) -> Change:
    def kept(call: App) -> Term:
        return call.args[index]

    return kept


def _carrier(anatomy: Anatomy, visit: Visit) -> str:
    """The label of the first send that holds the ciphertext, and what is in it if that has a name."""
    role = anatomy.protocol.role(visit.place.role)
    holders: set[str] = set()
    label = "unsent"
    for step in role.steps[visit.place.step :]:
        if step is visit.step or holders.intersection(variables(*step.terms)):
            if isinstance(step, steps.Send | steps.Put):
                label = label_of(step)
                break
            holders.update(variable for pattern in step.patterns for variable in bound_by(pattern))
    assert isinstance(visit.part, App)
    carried = (arg for index, arg in enumerate(visit.part.args) if anatomy.carries(visit.part, index))
    content = anatomy.head(role.name, next(carried))
    return f"{label}.{content}" if content else label
