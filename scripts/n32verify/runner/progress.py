"""How far a run has come."""

from typing import NamedTuple


class Progress(NamedTuple):
    done: int
    total: int
    running: tuple[str, ...]
    """The jobs under way, oldest first, each as `model scenario (engine)`."""
