"""Gives a description that says `either` its two sides, and checks that both can show what they do."""

from dataclasses import replace

from n32verify.errors import InputError
from n32verify.language.honest_paths import with_honest_paths
from n32verify.protocol import steps
from n32verify.protocol.model import Protocol
from n32verify.protocol.sides import Side, projection


def with_sides(protocol: Protocol) -> Protocol:
    """Each side has honest runs of its own."""
    _check_rehearsed(protocol)
    left, right = (with_honest_paths(projection(protocol, side)) for side in Side)
    return replace(protocol, runs=left.runs, sides=(left, right))


def _check_rehearsed(protocol: Protocol) -> None:
    """A role that sticks before it uses what differs would make the sides alike."""
    concerned = {role.written_name for role, step in protocol.all_steps() if step.eithers}
    for _ in protocol.roles:
        starts = (step for role, step in protocol.steps(steps.Start) if role.written_name in concerned)
        concerned |= {protocol.role(step.role).written_name for step in starts}
    listed = {name for run in protocol.runs for name in run}
    for role in protocol.written_roles if protocol.runs else ():
        if role.written_name in concerned - listed and protocol.listens(role):
            message = f"role `{role.written_name}` depends on an `either`, but is in no honest run"
            raise InputError(message, role.location, "add it to a `run` line")
