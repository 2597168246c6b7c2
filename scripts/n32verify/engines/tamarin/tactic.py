"""The order in which Tamarin solves goals. It bears on speed and termination, never on a verdict."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from n32verify.engines.tamarin.exposure import carried_by, in_clear
from n32verify.engines.tamarin.facts import Rule
from n32verify.engines.tamarin.solving import is_fresh, stem
from n32verify.engines.tamarin.vocabulary import Vocabulary
from n32verify.protocol.terms import App, Term, Text, Var, subterms

_NO_KNOWLEDGE_GOAL = 'not isFactName "KUFact"'


@dataclass(frozen=True)
class Priority:
    about: str
    test: str


def priorities(
    rules: Sequence[Rule],
    words: Vocabulary,
    fresh_words: Mapping[str, set[str]],
    looping_stores: Sequence[str],
) -> list[Priority]:
    """Goals that can end a branch come first. Symbols are told apart by their use, not by their names."""
    sent = [fact.terms[0] for rule in rules if rule.block for fact in rule.conclusions if fact.name == "Out"]
    public = {stem(t) for t in in_clear(sent, words) if isinstance(t, Var) and is_fresh(t)}
    secrets = sorted({word for name, spelt in fresh_words.items() if name not in public for word in spelt})
    kinds = _Kinds(rules, sent, words)

    def knowing(about: str, choices: Iterable[str], rest: str) -> list[Priority]:
        pattern = "|".join(choices)
        return [Priority(about, f'isInFactTerms "^({pattern}){rest}"')] if pattern else []

    loops = "".join(f"|!?{words.fact('Store', store)}\\(" for store in looping_stores)
    return [
        Priority("States, starts and claims.", f'{_NO_KNOWLEDGE_GOAL} & not regex "^(splitEqs{loops})"'),
        *knowing("Secret names.", secrets, r"(\.\d+)?$"),
        *knowing("Diffie-Hellman secrets.", ["exp"], r"\([^(]*,Mult\("),
        *knowing("Signatures.", map(words.function, kinds.signatures), r"\("),
        *knowing("Keys that depend on a name.", map(words.function, kinds.keys), r"\(.*~"),
        *knowing("MACs.", map(words.function, kinds.macs), r"\("),
        *knowing("Ciphertexts.", map(words.function, kinds.ciphertexts), r"\("),
        Priority("The variants of powers, and loops. What is public comes last.", _NO_KNOWLEDGE_GOAL),
    ]


class _Kinds:
    def __init__(self, rules: Sequence[Rule], sent: Sequence[Term], words: Vocabulary) -> None:
        signature = words.signature
        terms = subterms(*(term for rule in rules for term in rule.terms))
        calls = [term for term in terms if isinstance(term, App) and term.args]
        used = [
            f for f in signature.functions if not f.transparent and any(c.symbol == f.name for c in calls)
        ]
        carried = {term.symbol for term in carried_by(sent, words) if isinstance(term, App)}
        sealing = {rule.sealed.symbol for rule in words.destructors if rule.sealed and not rule.weakness}
        verified = (rule.arguments[-1] for rule in signature.destructors if not rule.sealed)
        signing = {argument.symbol for argument in verified if isinstance(argument, App)} - sealing

        def is_transcript(term: Term) -> bool:
            """A string, a tuple, or the digest of one."""
            if isinstance(term, App):
                return signature.is_transparent(term.symbol) or term.symbol.startswith("#")
            return isinstance(term, Text)

        keying = {a.symbol for c in calls if c.symbol in sealing for a in c.args if isinstance(a, App)}
        keying |= {call.symbol for call in calls if len(call.args) > 1 or not is_transcript(call.args[0])}
        others = [f for f in used if f.name not in sealing | signing]
        self.ciphertexts = [f.name for f in used if f.name in sealing]
        self.signatures = [f.name for f in used if f.name in signing]
        self.keys = [f.name for f in others if f.name not in carried and f.name in keying]
        self.macs = [f.name for f in others if f.name in carried and len(f.parameters) > 1]
