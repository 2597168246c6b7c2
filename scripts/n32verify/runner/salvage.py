"""Recovers the properties that a job had finished when one of its caps stopped it.

The search hands its results over as it goes. A prover's are recovered by sequels: further jobs, which run one
after another under caps of their own.
"""

from collections import deque
from collections.abc import Iterable
from dataclasses import replace

from n32verify.runner.jobs import Completion, Job
from n32verify.runner.results import Result

_NEGLIGIBLE_SHARE = 0.1
_MOST_TRIED_BLINDLY = 3


def with_finished(done: Completion, finished: Iterable[Result]) -> Completion:
    """They take the place of results that gave up, never of an `error`."""
    by_cell = {each.cell: each for each in finished}
    results = [by_cell.get(each.cell, each) if each.gave_up else each for each in done.results]
    return done._replace(results=results, is_partial=done.is_partial or results != done.results)


class Salvage:
    """The sequels share a short time. A native model's part that needs more then gets a whole job's."""

    def __init__(
        self, job: Job, stopped: Completion, finished: Iterable[Result], printed: str, timeout: float
    ) -> None:
        self.job = job
        self._done = with_finished(stopped, finished)
        self._sequels = deque(job.sequels(printed))
        self._timeout, self._seconds_left = timeout, job.seconds_for_sequels(timeout)
        self._seconds, self._output = stopped.results[0].seconds, stopped.results[0].output
        self._slow: list[Job] = []
        self._seconds_of_quick = 0.0
        self._is_second_round, self._tries_left = False, _MOST_TRIED_BLINDLY

    @property
    def sequel(self) -> Job | None:
        """The one that is to run now."""
        return (
            self._sequels[0] if self._sequels and (self._is_second_round or self._seconds_left > 0) else None
        )

    @property
    def seconds(self) -> float:
        """Its fair share. What it leaves goes to those after it."""
        return self._timeout if self._is_second_round else self._seconds_left / len(self._sequels)

    def note(self, done: Completion, seconds: float, *, was_stopped: bool) -> None:
        """A sequel that is stopped in turn leaves the first cause standing."""
        sequel = self._sequels.popleft()
        self._seconds_left -= seconds
        self._seconds += seconds
        if not was_stopped:
            self._done = with_finished(self._done, done.results)
            self._seconds_of_quick += seconds
            if sequel.is_part and done.results:
                self._output += f"\n-- n32verify: {', '.join(sequel.properties)} alone --\n"
                self._output += done.results[0].output
        elif self._is_second_round:
            self._tries_left -= 1
            if self._tries_left <= 0 and all(each.gave_up for each in self._done.results):
                self._sequels.clear()  # Most likely the model does not even load in time.
            hopeful = (
                each for each in self._sequels if not set(sequel.properties) & (each.rests_on or set())
            )
            self._sequels = deque(hopeful)
        else:
            self._slow.append(sequel)
        if not self._is_second_round and self.sequel is None:
            self._sequels, self._is_second_round = deque(self._worth_a_whole_job()), True

    def _worth_a_whole_job(self) -> list[Job]:
        parts = [each for each in (*self._slow, *self._sequels) if each.rests_on is not None]
        if len(parts) == 1 and self._seconds_of_quick < _NEGLIGIBLE_SHARE * self._timeout:
            return []  # It has had nearly all of the first job's time.
        return sorted(parts, key=lambda part: len(part.rests_on or ()))

    @property
    def completion(self) -> Completion:
        results = [replace(each, seconds=self._seconds, output=self._output) for each in self._done.results]
        return self._done._replace(results=results, is_partial=True)
