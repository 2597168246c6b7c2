"""The commands that remarks point to."""

import shlex

from n32verify.gate.selection import suite_arguments
from n32verify.language.suite import Suite


class Advice:
    """It names no model, so that one sentence serves for all the remarks of a sort."""

    def __init__(self, suite: Suite, names: tuple[str, ...] = ()) -> None:
        self._arguments = (*names, *suite_arguments(suite))

    def accept(self, *flags: str) -> str:
        return f"`{shlex.join(('n32verify', 'accept', *self._arguments, *flags))}`"

    def if_intended(self, *flags: str) -> str:
        return f"If you meant this, run {self.accept(*flags)} and review the diff of expected/."
