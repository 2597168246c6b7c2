"""The outcome from `expected/` alone."""

from collections.abc import Sequence

from n32verify.gate.engine_choice import EngineChoice
from n32verify.gate.judgement import judge
from n32verify.gate.outcome import Outcome
from n32verify.gate.selection import select
from n32verify.language.suite import Suite


def recorded_outcome(suite: Suite, model_ids: Sequence[str] = ()) -> Outcome:
    """No engine runs: traces are replayed and hashes compared. No ids means all that `expected/` lists."""
    return judge(select(suite, model_ids, must_be_gated=True), EngineChoice((), {}), ())
