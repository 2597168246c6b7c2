"""Bad input, reported the way a good compiler reports it."""

from collections.abc import Iterable
from dataclasses import dataclass
from difflib import get_close_matches

from n32verify.protocol.location import Location

_WIDEST_EXCERPT = 120


@dataclass(eq=False)
class InputError(Exception):
    """Something that the user wrote or asked for is wrong. The command line exits with status 2."""

    message: str
    location: Location | None = None
    hint: str = ""

    def __reduce__(self) -> tuple[type["InputError"], tuple[str, Location | None, str]]:
        return type(self), (self.message, self.location, self.hint)

    def __str__(self) -> str:
        where = self.location
        lines = [f"{where}: error: {self.message}" if where else f"error: {self.message}"]
        if where and where.text.strip():
            start = max(0, where.column - _WIDEST_EXCERPT + 20) if len(where.text) > _WIDEST_EXCERPT else 0
            excerpt = "".join(c if c.isprintable() else " " for c in where.text[start:][:_WIDEST_EXCERPT])
            gutter = " " * len(str(where.line))
            lines += [f"  {where.line} | {excerpt}", f"  {gutter} | {' ' * (where.column - 1 - start)}^"]
        if self.hint:
            lines.append(f"  hint: {self.hint}")
        return "\n".join(lines)


def suggestion(wrong: str, known: Iterable[str], otherwise: str = "") -> str:
    """A hint that names the closest known word, or else `otherwise`, or else the choices."""
    choices = sorted(set(known))
    by_folded = {choice.casefold(): choice for choice in choices}
    if close := get_close_matches(wrong.casefold(), by_folded, n=1):
        return f"did you mean `{by_folded[close[0]]}`?"
    if otherwise or not choices:
        return otherwise
    return "choose from " + ", ".join(choices[:12]) + (", ..." if len(choices) > 12 else "")
