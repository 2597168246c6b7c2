"""The section on the language server: how long an editor waits, measured from the editor's side."""

import asyncio
import os
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from statistics import median
from uuid import uuid4

from bench.benchmark import REFERENCE_ARGUMENTS, Benchmark
from bench.measuring import BenchError
from bench.sections import copy_with_an_edit, with_new_step
from bench.tables import ratio, table, target
from n32verify.cache import CACHE_VARIABLE

_MODEL = REFERENCE_ARGUMENTS["editor"]["model"]
_ROUNDS = 9
_ERROR, _BUSY_ERROR, _VERDICTS = (
    "an error, after a change",
    "an error, while a search runs",
    "verdicts, after a save",
)
_TARGETS = {_ERROR: 0.1, _BUSY_ERROR: 0.1, _VERDICTS: 0.5}
# Nobody saves twice a second, and the server has its next search process ready after this.
_PAUSE = 1.0


def editor_delays(bench: Benchmark) -> Iterator[str]:
    """The language server's delays on its usual model or the first `--model`, with texts new to the cache."""
    if find_spec("pygls") is None:
        yield "The language server was not measured: the `lsp` extra is not installed.\n"
        return
    model = _MODEL if _MODEL in bench.models and not bench.named_models else bench.models[0]
    load = os.getloadavg()[0]
    try:
        delays = _measure(bench, model)
    except TimeoutError:
        raise BenchError(f"the language server gave no answer on {model}") from None
    rows = [
        [
            name,
            *(f"{1000 * pick(times):.0f} ms" for pick in (median, max)),
            ratio(median(times), _TARGETS[name]) if name in _TARGETS else "",
        ]
        for name, times in delays.items()
    ]
    met = {name: median(delays[name]) <= limit for name, limit in _TARGETS.items()}
    caption = (
        f"The language server on `{model}`, in {_ROUNDS} rounds, at a load average of {load:.1f}. "
        f"{target('Errors within 100 ms', met[_ERROR] and met[_BUSY_ERROR])}. "
        f"{target('Verdicts within 0.5 s', met[_VERDICTS])}."
    )
    yield table(caption, ("Wait for", "Median", "Longest", "Median to target"), rows)


def _measure(bench: Benchmark, model: str) -> dict[str, list[float]]:
    from lsprotocol import types

    from bench.editor import Diagnostics, Editor, have_links

    delays: dict[str, list[float]] = defaultdict(list)

    @contextmanager
    def timed(name: str) -> Iterator[None]:
        started = time.monotonic()
        yield
        delays[name].append(time.monotonic() - started)

    def has_error(found: Diagnostics) -> bool:
        return any(each.severity == types.DiagnosticSeverity.Error for each in found)

    def has_verdicts(found: Diagnostics) -> bool:
        return any(each.code in ("proved", "bounded", "attack") for each in found)

    source = bench.suite.load(model).sources[0]
    path = copy_with_an_edit(bench, model) / source.path.relative_to(bench.suite.root)
    uri, file = path.as_uri(), types.TextDocumentIdentifier(path.as_uri())
    editor = Editor({CACHE_VARIABLE: str(bench.scratch / "editor-cache"), "PYTHONDONTWRITEBYTECODE": ""})

    def mistype(name: str) -> None:
        with timed(name):
            editor.change(uri, with_new_step(source, f"unknown_{uuid4().hex}"))
            editor.diagnostics(uri, has_error)

    def type_and_pause() -> str:
        editor.change(uri, text := with_new_step(source))
        editor.diagnostics(uri)
        editor.run(asyncio.sleep(_PAUSE))
        return text

    try:
        editor.open(uri, path.read_text("utf-8"))
        editor.diagnostics(uri, have_links)
        for _ in range(_ROUNDS):
            mistype(_ERROR)
            with timed("colours, after that"):
                editor.ask(
                    lambda: editor.client.text_document_semantic_tokens_full_async(
                        types.SemanticTokensParams(file)
                    )
                )
            text = type_and_pause()
            with timed("their conditions and pages"):
                with timed(_VERDICTS):
                    editor.save(path, text)
                    editor.diagnostics(uri, has_verdicts)
                editor.diagnostics(uri, have_links)
            editor.save(path, text := type_and_pause())
            editor.run(asyncio.sleep(0.1))
            mistype(_BUSY_ERROR)
            editor.change(uri, text)
            editor.diagnostics(uri, have_links)
    finally:
        editor.leave()
    return delays
