"""The lemmas of a `.spthy` file, and which of them a proof may use."""

import hashlib
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from n32verify.engines.own_files.bundle import Bundle
from n32verify.engines.own_files.file import OwnFile, Query
from n32verify.engines.own_files.tamarin_tokens import Preprocessor
from n32verify.engines.own_files.tokens import closing, is_word, spaced, split, tokens_hash
from n32verify.errors import InputError

IMPLICIT_DIFF_LEMMA = "Observational_equivalence"
_DECLARATIONS = frozenset(
    [
        "axiom",
        "builtins",
        "diffLemma",
        "end",
        "equations",
        "export",
        "functions",
        "heuristic",
        "lemma",
        "let",
        "macros",
        "options",
        "predicate",
        "predicates",
        "process",
        "restriction",
        "rule",
        "tactic",
        "test",
    ]
)


@dataclass(frozen=True, kw_only=True)
class Lemma(Query):
    kind: str
    """`all-traces`, `exists-trace`, `diff` or `accountability`."""
    attributes: frozenset[str] = frozenset()
    """Without spaces: `reuse`, `hide_lemma=name`."""

    @property
    def is_sources(self) -> bool:
        return self.kind == "all-traces" and bool(self.attributes & {"sources", "typing"})

    @property
    def is_reused(self) -> bool:
        return self.kind == "all-traces" and bool(self.attributes & {"reuse", "diff_reuse"})


@dataclass(frozen=True, kw_only=True)
class TamarinFile(OwnFile):
    queries: tuple[Lemma, ...]

    @property
    def is_diff(self) -> bool:
        return "--diff" in self.arguments


def read_file(path: Path, model_id: str, bundle: Bundle, defines: Sequence[str]) -> TamarinFile:
    if wrong := [flag for flag in defines if not re.fullmatch(r"\w+", flag)]:
        raise InputError(f"`{wrong[0]}` cannot be a flag of `#ifdef`", hint="use letters, digits and `_`")
    source = Preprocessor(bundle, defines)
    source.read(path)
    is_diff = _is_diff(source.tokens)
    if is_diff:
        source = Preprocessor(bundle, (*defines, "diff"))
        source.read(path)
    lemmas = _merged(list(_lemmas(source.tokens)))
    if is_diff and all(lemma.name != IMPLICIT_DIFF_LEMMA for lemma in lemmas):
        lemmas.append(_diff_lemma(IMPLICIT_DIFF_LEMMA, source.tokens))
    if not lemmas:
        raise InputError(f"{path} has no lemma", hint="if `#ifdef` hides them, name its flag with --define")
    oracles = {oracle: oracle.read_bytes() for oracle in source.oracles if oracle.is_file()}
    for oracle, content in oracles.items():
        bundle.add(oracle, content)
    options = [*["--diff"] * is_diff, *(f"-D{flag}" for flag in sorted(set(defines)))]
    return TamarinFile(
        id=model_id,
        path=path,
        engine="tamarin",
        queries=tuple(lemmas),
        model_hash=tokens_hash((*source.tokens, *(hashlib.sha256(c).hexdigest() for c in oracles.values()))),
        sources=tuple(bundle.sources),
        files=bundle.files(),
        arguments=(bundle.argument(path), "--prove", *options, "+RTS", "-N1", "-RTS"),
    )


def _is_diff(tokens: list[str]) -> bool:
    """`diffEquivLemma` is only for export to other tools, and Tamarin reads it without `--diff`."""
    return "diffLemma" in tokens or (("diff", "(") in pairwise(tokens) and "diffEquivLemma" not in tokens)


def _lemmas(tokens: list[str]) -> Iterator[Lemma]:
    definitions = _definitions(tokens)
    for start in (index for index, token in enumerate(tokens) if token in ("lemma", "diffLemma")):
        index = start + (5 if tokens[start + 1 : start + 3] == ["(", "modulo"] else 1)
        name, index = "".join(tokens[index : index + 1]), index + 1
        attributes: frozenset[str] = frozenset()
        if tokens[index : index + 1] == ["["]:
            end = closing(tokens, index)
            attributes, index = frozenset(map("".join, split(tokens[index + 1 : end], ","))), end + 1
        if not is_word(name) or tokens[index : index + 1] != [":"]:
            continue
        if tokens[start] == "diffLemma":
            yield _diff_lemma(name, tokens)
            continue
        end = next((i for i in range(index, len(tokens)) if tokens[i].startswith('"')), index)
        head = tokens[index + 1 : end] or ["all-traces"]
        sides = [f"[{side}]" for side in ("left", "right") if side in attributes]
        yield Lemma(
            name=name,
            statement=" ".join((*sides, spaced(head), tokens[end], *_used(definitions, tokens[end]))),
            kind="accountability" if head[-1] == "for" else head[0],
            attributes=attributes,
        )


def _diff_lemma(name: str, tokens: list[str]) -> Lemma:
    """What is compared is its wording."""
    starts = (index for index, pair in enumerate(pairwise(tokens)) if pair == ("diff", "("))
    compared = ", ".join(spaced(tokens[start : closing(tokens, start + 1) + 1]) for start in starts)
    return Lemma(name=name, statement=f"equivalence {compared}".strip(), kind="diff")


def _merged(lemmas: list[Lemma]) -> list[Lemma]:
    """One name may have a lemma for each side of a diff theory: they are decided together."""
    merged: dict[str, Lemma] = {}
    for lemma in lemmas:
        if other := merged.get(lemma.name):
            statement, attributes = (
                f"{other.statement} {lemma.statement}",
                other.attributes | lemma.attributes,
            )
            kind = "all-traces" if "all-traces" in (lemma.kind, other.kind) else lemma.kind
            lemma = Lemma(name=lemma.name, statement=statement, kind=kind, attributes=attributes)
        merged[lemma.name] = lemma
    return list(merged.values())


def _definitions(tokens: list[str]) -> dict[str, str]:
    """The predicates, by name."""
    found: dict[str, str] = {}
    for start, (keyword, colon) in enumerate(pairwise(tokens)):
        if keyword in ("predicate", "predicates") and colon == ":":
            end = next((i for i in range(start + 2, len(tokens)) if tokens[i] in _DECLARATIONS), len(tokens))
            name = ""
            for part in split(tokens[start + 2 : end], ","):
                # A comma may also stand in a tuple `<a, b>`.
                is_new = part[1:2] == ["("] and "<=>" in part
                name = part[0] if is_new else name
                found[name] = spaced(part) if is_new else f"{found.get(name, '')}, {spaced(part)}"
    return found


def _used(definitions: dict[str, str], formula: str) -> list[str]:
    """A lemma is reworded when a predicate in it is."""
    used: dict[str, None] = {}
    pending = [formula]
    while pending:
        for name in re.findall(r"(\w+)\(", pending.pop()):
            if name in definitions and name not in used:
                used[name] = None
                pending.append(definitions[name])
    return [f"where {definitions[name]}" for name in used]
