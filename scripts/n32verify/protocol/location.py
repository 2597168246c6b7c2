"""A place in a file that the user wrote."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Location:
    path: str
    line: int = 1
    column: int = 1
    text: str = ""
    """The whole line."""

    def __str__(self) -> str:
        return f"{self.path}:{self.line}:{self.column}"
