"""Gives a random protocol two sides, by one of the usual questions of privacy."""

import re
from collections.abc import Callable, Iterator

from crosscheck.roles import BYSTANDERS, Dice, RandomProtocol
from n32verify.protocol.problem import PropertyKind

_LABEL = "alike"
# What the attacker is shown of a value. Some hide it wholly, and some only if it cannot be guessed.
_VIEWS = (
    "{}",
    "hash({})",
    "pk({})",
    'hmac({}, "a")',
    'seal({}, "0", "a")',
    'seal({}, "0", salt)',
    "sign({}, salt)",
    "hash(({}, salt))",
    "(salt, hmac({}, salt))",
)
_SECRET = re.compile(r"secret (?:\w+: )?(.+?)(?: (?:if honest|unless) .*)?$")
_NEW = re.compile(r"new ((?:honest |public )?)(\w+)((?: : .+)?)")
_Question = Callable[[Dice, str], list[str]]


def with_sides(protocol: RandomProtocol, seed: int) -> RandomProtocol:
    dice, lines = Dice(f"pair {seed}"), protocol.description.splitlines()
    places = list(_places(lines))
    question = dice.choice([*dict.fromkeys(question for question, _ in places)])
    number = dice.choice([number for own, number in places if own is question])
    lines[number] = "\n".join(f"  {step}" for step in question(dice, lines[number].strip()))
    for number, line in enumerate(lines):
        # The attacker sees how far an instance gets only by what it sends.
        if re.match(r"  (end|event) ", line) and dice.chance(0.5):
            lines[number] += '\n  send "accepted"'
    id = f"pair-{seed}"
    text = re.sub(r"(?m)^verify .*", f"verify {id}-{_LABEL} under {id}", "\n".join(lines))
    scenario = {key: ids for key, ids in protocol.scenario.items() if key != "anytime"}
    return RandomProtocol(
        id,
        text.replace(f'"{protocol.id}"', f'"{id}"') + "\n",
        {_LABEL: PropertyKind.INDISTINGUISHABILITY},
        scenario,
        is_passive=dice.chance(0.25),
    )


def _places(lines: list[str]) -> Iterator[tuple[_Question, int]]:
    """A bystander is in no honest run, so neither it nor a role that starts it may depend on the side."""
    starts = [number for number, line in enumerate(lines) if re.match(r"role |setup", line)]
    for first, end in zip(starts, [*starts[1:], len(lines)], strict=True):
        if not re.search(rf"\b({'|'.join(BYSTANDERS)})\b", "\n".join(lines[first:end])):
            for number in (each for each in range(first + 1, end) if re.match(r"  \w", lines[each])):
                if _SECRET.fullmatch(step := lines[number].strip()):
                    yield _real_or_random, number
                elif name := _NEW.fullmatch(step):
                    yield _which_of_two, number
                    yield from [(_guessable, number)] * (not name[1] and not name[3])


def _shown(dice: Dice, *values: str) -> list[str]:
    view = dice.choice(_VIEWS)
    return ["new salt"] * ("salt" in view) + [f"send {', '.join(map(view.format, values))}"]


def _real_or_random(dice: Dice, step: str) -> list[str]:
    secret = _SECRET.sub(r"\1", step)
    return [step, "new decoy", *_shown(dice, f"either({secret}, decoy)")]


def _which_of_two(dice: Dice, step: str) -> list[str]:
    name = _NEW.sub(r"\2", step)
    made = [_NEW.sub(rf"new \1{each}\3", step) for each in ("first", "second")]
    return [*made, *_shown(dice, "first", "second"), f"{name} = either(first, second)"]


def _guessable(dice: Dice, step: str) -> list[str]:
    other = dice.choice(('"no"', "decoy", '("no", decoy)'))
    name = _NEW.sub(r"\2", step)
    return ["new decoy", f'{name} = either("yes", {other})']
