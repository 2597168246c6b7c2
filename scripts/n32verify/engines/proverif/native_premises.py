"""Checks a user's correspondences for vacuity: writes a copy of the file that asks whether their premises
are reached.

Only a premise's events and table entries are asked for. That the attacker never learns what `attacker(s) ==>
event(leak)` speaks of is a stronger guarantee, and no flaw of the model.
"""

from collections.abc import Collection, Iterator
from dataclasses import replace

from n32verify.engines.native_tokens import closing, split, tokens_hash
from n32verify.engines.proverif.native_model import (
    ENCODING,
    FACTS,
    ProVerifModel,
    Span,
    is_correspondence,
    queries_in,
    query_bodies,
    tokens_of,
)


def premise_model(file: ProVerifModel, names: Collection[str]) -> tuple[ProVerifModel, dict[str, str]] | None:
    """Declarations are rewritten where they stand, since a macro may hold one."""
    with_premise = [query for query in file.queries if _premise(list(query.tokens))]
    wanted = {query.span for query in with_premise if query.name in names}
    if not wanted:
        return None
    spans = (query.span for query in file.queries if query.span)
    files = file.rewritten({span: _declaration(file, span) if span in wanted else "" for span in spans})
    queries = queries_in(file, files)
    originals = (query.name for query in with_premise if query.span in wanted)
    copy = replace(
        file,
        queries=queries,
        chosen=(),
        files=files,
        model_hash=tokens_hash((file.model_hash, *(query.statement for query in queries))),
    )
    return copy, dict(zip((query.name for query in queries), originals, strict=True))


def _declaration(file: ProVerifModel, span: Span) -> str:
    text = file.files[span.file][span.start : span.end].decode(ENCODING)
    variables, bodies = query_bodies(tokens_of(file.path, text.removesuffix(".")))
    parts = filter(None, (variables, *map(_premise, bodies)))
    return f"query {' ; '.join(map(' '.join, parts))} ."


def _premise(query: list[str]) -> list[str]:
    """The query that no run has the premise's events. Empty if it is no correspondence, or has none."""
    if query[:1] == ["let"] and "in" in query:
        body = query.index("in") + 1
        return [*query[:body], *inner] if (inner := _premise(query[body:])) else []
    end = query.index("public_vars") if "public_vars" in query else len(query)
    body_tokens = _bare(query[:end])
    if not is_correspondence(body_tokens):
        return []
    facts = [token for fact in _facts(body_tokens[: body_tokens.index("==>")]) for token in ("&&", *fact)]
    return [*facts[1:], "==>", "false", *query[end:]] if facts else []


def _facts(conjunction: list[str]) -> Iterator[list[str]]:
    if len(parts := split(_bare(conjunction), "&&")) != 1:
        yield from (fact for part in parts for fact in _facts(part))
    elif parts[0][0] in FACTS:
        keyword, *rest = parts[0]
        yield [keyword.removeprefix("inj-"), *rest]


def _bare(tokens: list[str]) -> list[str]:
    """Without the brackets around the whole."""
    while tokens[:1] == ["("] and closing(tokens, 0) == len(tokens) - 1:
        tokens = tokens[1:-1]
    return tokens
