"""A process that hosts one object at a time, whose coroutines we call through a pipe.

When its standard input closes, we have gone, however we died, and it ends at once.
"""

import asyncio
import os
import pickle
import sys
import traceback
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager, suppress
from subprocess import Popen
from threading import Thread
from typing import Any, Concatenate, ParamSpec, TypeVar, cast

from n32verify.errors import InputError
from n32verify.runner.launch import start_module

LOOPBACK = "127.0.0.1"
PATIENCE = 30
"""Seconds for which one end waits for the other."""

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")


class Service:
    """What a host holds."""

    async def close(self) -> None:
        """Before the next one takes its place."""


class Host:
    def __init__(self, process: "Popen[bytes]") -> None:
        self._process = process

    def start(
        self, service: Callable[_Arguments, Service], *args: _Arguments.args, **kwargs: _Arguments.kwargs
    ) -> None:
        self._ask(service, args, kwargs)

    def call(
        self,
        method: Callable[Concatenate[Any, _Arguments], Awaitable[_Result]],
        *args: _Arguments.args,
        **kwargs: _Arguments.kwargs,
    ) -> _Result:
        return cast(_Result, self._ask(method, args, kwargs))

    def _ask(self, *request: object) -> object:
        assert self._process.stdin and self._process.stdout
        try:
            pickle.dump(pickle.dumps(request), self._process.stdin)
            self._process.stdin.flush()
            answer = pickle.load(self._process.stdout)
        except (EOFError, BrokenPipeError):
            raise OSError(f"an endpoint's process ended, with status {self._process.wait()}") from None
        if isinstance(answer, Exception):
            raise answer
        return answer


@contextmanager
def host() -> Iterator[Host]:
    process = start_module(__name__)
    try:
        yield Host(process)
    finally:
        process.kill()
        with suppress(OSError):
            process.communicate()


async def _serve() -> None:
    loop, requests = asyncio.get_running_loop(), asyncio.Queue[bytes]()

    def listen() -> None:
        with suppress(EOFError, OSError, pickle.UnpicklingError):
            while True:
                loop.call_soon_threadsafe(requests.put_nowait, pickle.load(sys.stdin.buffer))
        os._exit(0)

    Thread(target=listen, daemon=True).start()
    service = Service()
    while True:
        function, args, kwargs = pickle.loads(await requests.get())
        answer = None
        try:
            if isinstance(function, type):
                await service.close()
                service = function(*args, **kwargs)
            else:
                answer = await function(service, *args, **kwargs)
        except (InputError, OSError) as error:
            answer = error
        except Exception:
            answer = RuntimeError(traceback.format_exc())
        del args, kwargs  # They would count as the service's memory.
        pickle.dump(answer, sys.stdout.buffer)
        sys.stdout.flush()


if __name__ == "__main__":
    asyncio.run(_serve())
