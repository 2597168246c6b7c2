"""Reads a user's `.spthy` file without Tamarin: its lemmas, its oracles, and what its proofs assume."""

import hashlib
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path, PurePosixPath
from typing import Self

from n32verify.engines.interface import Finding, Output
from n32verify.engines.native import (
    UNTIDY,
    Bundle,
    NativeFlags,
    NativeModel,
    ProverWarning,
    Query,
    as_argument,
)
from n32verify.engines.native_tokens import (
    Definitions,
    closing,
    is_word,
    spaced,
    split,
    tokens_hash,
    where_clauses,
)
from n32verify.engines.tamarin import TAMARIN, proving_only
from n32verify.engines.tamarin import native_syntax as declared
from n32verify.engines.tamarin.native_oracles import add_neighbours
from n32verify.engines.tamarin.native_syntax import Preprocessor, add_end_marks, tokens_of
from n32verify.errors import InputError
from n32verify.protocol.location import Location

IMPLICIT_DIFF_LEMMA = "Observational_equivalence"
GENERATED_SOURCES = "AUTO_typing"
# The rest of a job's time lets Tamarin finish, and say that the check gave up.
_DERIVATION_CHECK_SHARE = 0.75
_LONGEST_DERIVATION_CHECK = 10**6
_ERROR = re.compile(r'"([^"\n]+)" \(line (\d+), column (\d+)\):((?:\n.+){1,3})')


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
class TamarinModel(NativeModel):
    queries: tuple[Lemma, ...]
    rules: tuple[str, ...]
    end_marks: tuple[tuple[str, str], ...]
    """For each `#include`: what Tamarin prints if it reads the file to its end, and the file's path."""
    formula_macros: tuple[str, ...]
    """The macros that lemmas and restrictions use."""
    has_auto_sources: bool
    derivcheck_timeout: int | None
    """As the user gave it."""

    @property
    def is_diff(self) -> bool:
        return "--diff" in self.arguments

    def arguments_within(self, seconds: float) -> tuple[str, ...]:
        """The default of 5 s is too short for a large theory's derivation check, and 0 turns it off."""
        if self.derivcheck_timeout is not None:
            return self.arguments
        limit = max(1, int(min(_DERIVATION_CHECK_SHARE * seconds, _LONGEST_DERIVATION_CHECK)))
        return (f"--derivcheck-timeout={limit}", *self.arguments)

    def was_hurried(self, printed: str) -> bool:
        return self.derivcheck_timeout is None and "Derivation checks timed out" in printed

    def _narrowed(self) -> Self:
        """An accountability lemma and `--auto-sources` stand for lemmas that Tamarin names itself."""
        needed = {*self.chosen, *(other for name in self.chosen for other in self.rests_on(name))}
        names = [q.name + "_*" * (q.kind == "accountability") for q in self.queries if q.name in needed]
        names += [f"{GENERATED_SOURCES}*"] * self.has_auto_sources
        return replace(self, arguments=proving_only(self.arguments, names))

    def rests_on(self, name: str) -> tuple[str, ...]:
        needed = [lemma for lemma in self.queries if lemma.name == name]
        for lemma in needed:
            needed += [helper for helper in self._helpers(lemma) if helper not in needed]
        return tuple(lemma.name for lemma in needed[1:])

    def _helpers(self, lemma: Lemma) -> Iterator[Lemma]:
        """Sources lemmas hold for every other kind of lemma, and reused ones for those that follow them."""
        position = self.queries.index(lemma)
        for index, other in enumerate(self.queries):
            # In a diff theory Tamarin ignores `hide_lemma`.
            is_hidden = not self.is_diff and lemma.attributes & {f"hide_lemma={other.name}", "hide_lemma=ALL"}
            is_reused = other.is_reused and (index < position or lemma.kind == "diff") and not is_hidden
            if (other.is_sources and is_reused) if lemma.is_sources else (other.is_sources or is_reused):
                yield other

    def read_results(self, output: Output) -> dict[str, Finding]:
        from n32verify.engines.tamarin.native_results import read_results

        return read_results(self, output)

    def read_warnings(self, printed: str) -> list[ProverWarning]:
        from n32verify.engines.tamarin.native_results import read_warnings

        return read_warnings(printed)


def legible(own: bytes, text: str) -> bytes:
    """Tamarin reads UTF-8."""
    with suppress(UnicodeDecodeError):
        if not UNTIDY.search(own) and own.decode():
            return own
    return text.encode()


def read_file(path: Path, model_id: str, bundle: Bundle, flags: NativeFlags) -> TamarinModel:
    if wrong := [flag for flag in flags.defines if not re.fullmatch(r"\w+", flag)]:
        raise InputError(f"`{wrong[0]}` cannot be a flag of `#ifdef`", hint="use letters, digits and `_`")
    source = Preprocessor(bundle, flags.defines)
    source.read(path)
    if is_diff := flags.diff or declared.is_diff(source.tokens):
        source = Preprocessor(bundle, (*flags.defines, "diff"))
        source.read(path)
    macros = declared.macros(source.tokens)
    definitions = declared.predicates(source.tokens) | macros
    lemmas = _merged(list(_lemmas(source.tokens, definitions)))
    if is_diff and all(lemma.name != IMPLICIT_DIFF_LEMMA for lemma in lemmas):
        lemmas.append(_diff_lemma(IMPLICIT_DIFF_LEMMA, source.tokens, definitions))
    if not lemmas:
        raise InputError(f"{path} has no lemma", hint="if `#ifdef` hides them, name its flag with --define")
    oracles = {oracle: oracle.read_bytes() for oracle in source.oracles if oracle.is_file()}
    for oracle, content in oracles.items():
        bundle.add(oracle, content)
    sources = tuple(bundle.sources)
    for oracle in oracles:
        add_neighbours(bundle, oracle)
    end_marks = add_end_marks(bundle, source.inclusions)
    semantics = "".join(f" under {option}" for option in declared.options(source.tokens))
    restrictions = [
        " ".join((text, *_where(definitions, text)))
        for text in map(spaced, declared.restrictions(source.tokens))
    ]
    formulas = [*restrictions, *(lemma.statement for lemma in lemmas if lemma.kind != "diff")]
    assumptions = (
        *restrictions,
        *declared.unchecked_rules(source.tokens),
        *["--derivcheck-timeout=0"] * (flags.derivcheck_timeout == 0),
        *(f"no {rule}, which stands after `end`" for rule in source.rules_after_end),
    )
    options = _options(replace(flags, diff=is_diff))
    return TamarinModel(
        id=model_id,
        path=path,
        engine=TAMARIN.name,
        queries=tuple(replace(lemma, statement=lemma.statement + semantics) for lemma in lemmas),
        assumptions=tuple(dict.fromkeys(assumptions)),
        rules=tuple(declared.rules(source.tokens)),
        end_marks=end_marks,
        formula_macros=tuple(name for name in macros if any(f"where {name}(" in each for each in formulas)),
        has_auto_sources=flags.auto_sources or any("--auto-sources" in token for token in source.tokens),
        derivcheck_timeout=flags.derivcheck_timeout,
        model_hash=tokens_hash((*source.tokens, *(hashlib.sha256(c).hexdigest() for c in oracles.values()))),
        sources=sources,
        files=bundle.files(),
        # From anywhere else, Tamarin does not find the oracle that is named after the theory.
        working_folder=PurePosixPath(bundle.name(path)).parent.as_posix(),
        runs_programs=bool(oracles),
        arguments=(as_argument(path.name), "--prove", *options, "+RTS", "-N1", "-RTS"),
    )


def parsing(path: Path, bundle: Bundle, flags: NativeFlags) -> tuple[str, ...]:
    """Without `--diff`, Tamarin would refuse a diff theory for that alone."""
    words = declared.tokens_of(declared.without_comments(bundle[path].decode()))
    options = _options(replace(flags, diff=flags.diff or declared.is_diff(words)))
    return as_argument(bundle.name(path)), "--parse-only", *options


def syntax_error(printed: str) -> tuple[Location, str] | None:
    found = _ERROR.search(printed)
    return found and (
        Location(found[1], int(found[2]), int(found[3])),
        "; ".join(found[4].strip().splitlines()),
    )


def _options(flags: NativeFlags) -> tuple[str, ...]:
    limit = flags.derivcheck_timeout
    return (
        *["--diff"] * flags.diff,
        *(f"-D{flag}" for flag in sorted(set(flags.defines))),
        *["--auto-sources"] * flags.auto_sources,
        *(() if limit is None else (f"--derivcheck-timeout={limit}",)),
    )


def _lemmas(tokens: list[str], definitions: Definitions) -> Iterator[Lemma]:
    for start in (index for index, token in enumerate(tokens) if token in ("lemma", "diffLemma")):
        index = declared.name_index(tokens, start)
        name, index = "".join(tokens[index : index + 1]), index + 1
        attributes: frozenset[str] = frozenset()
        if tokens[index : index + 1] == ["["]:
            end = closing(tokens, index)
            attributes, index = frozenset(map("".join, split(tokens[index + 1 : end], ","))), end + 1
        if not is_word(name) or tokens[index : index + 1] != [":"]:
            continue
        if tokens[start] == "diffLemma":
            yield _diff_lemma(name, tokens, definitions)
            continue
        end = next((i for i in range(index, len(tokens)) if tokens[i].startswith('"')), index)
        head = tokens[index + 1 : end] or ["all-traces"]
        sides = [f"[{side}]" for side in ("left", "right") if side in attributes]
        clauses = _where(definitions, tokens[end])
        yield Lemma(
            name=name,
            statement=" ".join((*sides, spaced(head), tokens[end], *clauses)),
            kind="accountability" if head[-1] == "for" else head[0],
            attributes=attributes,
        )


def _diff_lemma(name: str, tokens: list[str], definitions: Definitions) -> Lemma:
    """What is compared is its wording."""
    starts = (index for index, pair in enumerate(pairwise(tokens)) if pair == ("diff", "("))
    compared = ", ".join(spaced(tokens[start : closing(tokens, start + 1) + 1]) for start in starts)
    words = ("equivalence", compared, *_where(definitions, compared))
    return Lemma(name=name, statement=" ".join(words).strip(), kind="diff")


def _where(definitions: Definitions, wording: str) -> list[str]:
    """A variable may share a macro's name, but only a macro without parameters is used without brackets."""
    pairs = pairwise((*tokens_of(wording), ""))
    used = (name for name, after in pairs if after == "(" or ")" in definitions.get(name, ())[2:3])
    return where_clauses(definitions, used)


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
