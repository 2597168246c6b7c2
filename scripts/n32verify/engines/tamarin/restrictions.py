"""The restrictions that give steps their meaning."""

from collections.abc import Iterator, Sequence

from n32verify.engines.tamarin.facts import Formula, Rule
from n32verify.engines.tamarin.vocabulary import Vocabulary
from n32verify.protocol.model import Store


def restrictions(rules: Sequence[Rule], stores: Sequence[Store], words: Vocabulary) -> list[Formula]:
    """Those whose actions all occur."""
    actions = {fact.name for rule in rules for fact in rule.actions}
    return [
        Formula(name, about, (text,))
        for needed, name, about, text in _candidates(stores, words)
        if actions >= needed
    ]


def _candidates(stores: Sequence[Store], words: Vocabulary) -> Iterator[tuple[set[str], str, str, str]]:
    yield (
        {"Eq"},
        "equal",
        "A check that compares Diffie-Hellman powers passes only if its sides are equal.",
        "All a b #i. Eq(a, b) @ #i ==> a = b",
    )
    yield (
        {"Neq"},
        "different",
        "A `!=` check passes only if its sides differ, and no role raises the neutral element to a power.",
        "All a #i. Neq(a, a) @ #i ==> F",
    )
    yield (
        {"Step", "Leak"},
        "leaks_come_last",
        "No honest step follows a late leak.",
        "All #i #j. Step() @ #i & Leak() @ #j ==> #i < #j",
    )
    for store in stores:
        unique, absent, put = (words.fact(kind, store.name) for kind in ("Unique", "Absent", "Put"))
        yield (
            {unique},
            unique.lower(),
            f"`unique {store.name}` passes at most once for each key.",
            f"All key #i #j. {unique}(key) @ #i & {unique}(key) @ #j ==> #i = #j",
        )
        yield (
            {absent, put},
            absent.lower(),
            f"`absent {store.name}` passes only before the key is put.",
            f"All key #i #j. {absent}(key) @ #i & {put}(key) @ #j ==> #i < #j",
        )
