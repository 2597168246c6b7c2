"""The process that decides one saved description, and then draws its pages.

It is started before the save, so that its imports cost the user no time. It has one thread and stays small,
so that the runner can fork its workers.
"""

import gc
import os
import signal
import sys
import traceback
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path

import msgspec

from n32verify.cache import code_fingerprint
from n32verify.checker.replay import Attack, replay
from n32verify.engines.registry import EMBEDDED
from n32verify.errors import InputError
from n32verify.language.buffers import Buffers
from n32verify.language.suite import Model, Suite
from n32verify.lsp.answers import Answer, CellAnswer, Opinion, Request, broken_claims
from n32verify.lsp.checking import digest_of, leave_deleted_folder, prepare_parser
from n32verify.runner.decide import decide
from n32verify.runner.results import Result
from n32verify.runner.settings import Settings

_IMPORTED_ON_USE = (
    "engines.embedded",
    "checker.proof",
    "traces.construction",
    "runner.launch",
    "runner.process_tree",
)
_SECONDS_BETWEEN_LOOKS = 0.5
# With two, one slow scenario does not hold up the rest. The other cores are the user's.
_JOBS = 2


def answers(request: Request) -> Iterator[Answer]:
    texts = {Path(os.fsdecode(path)): text.decode(errors="surrogatepass") for path, text in request.buffers}
    suite, path = Suite(Path(os.fsdecode(request.root)), buffers=Buffers(texts)), os.fsdecode(request.path)
    answer = Answer("")
    try:
        model = suite.load(path)
        answer = Answer(digest_of(model))
        settings = Settings(jobs=_JOBS, model_arguments={model.id: (path,)})
        results = decide(model.problems, [EMBEDDED], settings)
        cells = tuple(
            CellAnswer(each.cell.scenario, each.cell.property, _opinion(model, each)) for each in results
        )
        yield (answer := Answer(answer.digest, cells))
        from n32verify.lsp.pages import in_full

        yield in_full(answer, suite, path, results)
    except Exception as error:
        if not isinstance(error, InputError | OSError):
            traceback.print_exc()
        yield Answer(answer.digest, answer.cells, is_final=True, fault=_cause(error))


def _opinion(model: Model, result: Result) -> Opinion:
    problem = model.problem(result.cell.scenario)
    prop = next(each for each in problem.properties if each.id == result.cell.property)
    attack: Attack | None = replay(problem, prop, result.trace) if result.trace else None
    return Opinion(
        EMBEDDED,
        result.verdict,
        result.bound,
        result.detail,
        broken_claims(attack),
        abstained=result.abstained,
    )


def _cause(error: Exception) -> str:
    if isinstance(error, InputError):
        return f"{error.location}: {error.message}" if error.location else error.message
    return str(error) if isinstance(error, OSError) else f"this is a bug in n32verify: {error!r}"


def _end_with_parent(parent: int) -> None:
    """A server that is killed cannot stop us. A thread that watched for it would rule the fork out."""

    def look(*_: object) -> None:
        if os.getppid() != parent:
            raise SystemExit(1)

    if sys.platform != "win32":
        signal.signal(signal.SIGALRM, look)
        signal.setitimer(signal.ITIMER_REAL, _SECONDS_BETWEEN_LOOKS, _SECONDS_BETWEEN_LOOKS)


def main(parent: int) -> None:
    gc.set_threshold(200_000)
    for name in _IMPORTED_ON_USE:
        import_module(f"n32verify.{name}")
    code_fingerprint()
    prepare_parser()
    if line := sys.stdin.buffer.readline():
        _end_with_parent(parent)
        leave_deleted_folder()
        for answer in answers(msgspec.json.decode(line, type=Request)):
            sys.stdout.buffer.write(msgspec.json.encode(answer) + b"\n")
            sys.stdout.buffer.flush()
    # Taking the objects apart would only keep the next search waiting.
    os._exit(0)


if __name__ == "__main__":
    main(int(sys.argv[1]))
