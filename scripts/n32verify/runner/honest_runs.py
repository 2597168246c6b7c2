"""The honest runs of a protocol: searched for once, within the caps of a job, and cached."""

import time
from contextlib import suppress
from functools import cache
from weakref import finalize

from n32verify.cache import code_fingerprint, load, store
from n32verify.checker.trace import Action, Move
from n32verify.checker.values import Stop
from n32verify.protocol.model import Protocol
from n32verify.protocol.sides import Side
from n32verify.protocol.terms import Var
from n32verify.runner.limits import broken_cap, resource_limits
from n32verify.runner.results import Verdict
from n32verify.runner.settings import Settings
from n32verify.traces.forwarding import CapError, Watch
from n32verify.traces.honest import HonestRun, execute, search_honest_runs

_StoredRun = tuple[list[tuple[str, Action, str, str]], str, str]

_TICK = 0.01
_KNOWN: dict[int, tuple[tuple[float, int], tuple[HonestRun, ...]]] = {}
"""By the protocol's `id`: the caps of the latest search, and what it found."""


def honest_runs(protocol: Protocol, settings: Settings | None = None) -> tuple[HonestRun, ...]:
    """Without settings: what this command has found already, or else a search under the default caps."""
    protocol = protocol.described or protocol
    if protocol.sides:
        sides = zip(Side, protocol.sides, strict=True)
        return tuple(run.on(side) for side, each in sides for run in honest_runs(each, settings))
    key = id(protocol)
    if key in _KNOWN:
        caps, runs = _KNOWN[key]
        if not settings or caps == (settings.timeout, settings.memory) or not _were_capped(runs):
            return runs
    settings = settings or Settings()
    runs = _cached_or_searched(protocol, settings)
    finalize(protocol, _KNOWN.pop, key, None)
    _KNOWN[key] = (settings.timeout, settings.memory), runs
    return runs


def honest_run_fault(runs: tuple[HonestRun, ...]) -> tuple[Verdict, str] | None:
    """The verdict that every cell of the model gets, and its cause, unless all its runs are complete."""
    if stuck := next((run.stuck for run in runs if run.stuck), ""):
        return Verdict.VACUOUS, stuck
    if gave_up := next((run.gave_up for run in runs if run.gave_up), ""):
        return Verdict.UNKNOWN, gave_up
    return None


def _were_capped(runs: tuple[HonestRun, ...]) -> bool:
    return any(run.was_capped for run in runs)


def _cached_or_searched(protocol: Protocol, settings: Settings) -> tuple[HonestRun, ...]:
    # A run that sticks says where.
    places = [str(step.location) for _, step in protocol.all_steps()]
    key = ("honest runs", protocol, places, code_fingerprint())
    if settings.use_cache and (stored := load(key, list[_StoredRun])):
        with suppress(KeyError, TypeError, ValueError, Stop):
            return tuple(_read(protocol, each) for each in stored)
    runs = search_honest_runs(protocol, _watch(settings))
    if not _were_capped(runs):
        store(key, [_write(run) for run in runs])
    return runs


def _write(run: HonestRun) -> _StoredRun:
    moves = (event.move for event in run.execution.events)
    return [(m.actor, m.action, m.subject, str(m.recipe or "")) for m in moves], run.stuck, run.gave_up


def _read(protocol: Protocol, stored: _StoredRun) -> HonestRun:
    lines, stuck, gave_up = stored
    moves = (
        Move(actor, action, subject, Var(name) if name else None) for actor, action, subject, name in lines
    )
    return HonestRun(execute(protocol, moves), stuck, gave_up)


def _watch(settings: Settings) -> Watch:
    """The search runs in this process, so its memory is what the process has grown by."""
    import psutil

    process, allowed = psutil.Process(), cache(resource_limits)
    started, resident = time.monotonic(), process.memory_info().rss
    next_look = started + min(_TICK, settings.timeout)

    def watch() -> None:
        nonlocal next_look
        if (now := time.monotonic()) >= next_look:
            growth = process.memory_info().rss - resident
            if cause := broken_cap(now - started, growth, settings, allowed()):
                raise CapError(cause)
            next_look = now + _TICK

    return watch
