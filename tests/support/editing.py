"""A small suite for the language server, and ways to point into its texts."""

from pathlib import Path
from urllib.parse import unquote, urlparse

from lsprotocol import types

LIBRARY = """\
format 1
library "Locks"
use crypto

# The tag that a badge shows.
define tag_of(key, challenge) = hmac(key, challenge)   @ "Door manual, 3.1"
"""
DOOR = """\
format 1
protocol "Door"
use locks
verify authentic, hidden under no-leak, stolen

store keys

setup:
  new key : badge-key
  put keys["door"] = key
  start many prover(key)

role checker "Door":
  read keys["door"] as key
  new challenge                # fresh
  send challenge: challenge
  receive answer: tag
  check tag: tag == tag_of(key, challenge)
  end answer(key, challenge)

role prover "Badge" (key):
  receive challenge: challenge
  begin answer(key, challenge)
  send answer: tag_of(key, challenge)
  secret key                   @ "Door manual, 4"
"""
CARELESS = """\
format 1
variant "Careless door" of door

in checker:
  replace check tag:
    check other: tag != challenge
"""
LEMMAS = """\
format = 1

[property.authentic]
kind = "agreement"
label = "answer"
statement = "The badge gave the answer."

[property.hidden]
kind = "secrecy"
label = "key"

[class]
badge-key = "the badge's key"

[scenario.stolen]
statement = "The key leaks after the runs."
after = ["badge-key"]
"""


def door_suite(root):
    files = {"models/locks.library": LIBRARY, "models/door.handshake": DOOR, "lemmas/own.toml": LEMMAS}
    for name, text in (files | {"models/door/careless.handshake": CARELESS}).items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text, encoding="utf-8")
    return root


def position(text, marked):
    """Of the `|` in an excerpt of the text, in UTF-16."""
    before = text[: text.index(marked.replace("|", "")) + marked.index("|")]
    column = len(before.rpartition("\n")[2].encode("utf-16-le")) // 2
    return types.Position(before.count("\n"), column)


def covered(text, span, encoding="utf-16-le"):
    width = len("a".encode(encoding))
    line = text.split("\n")[span.start.line].encode(encoding)
    return line[span.start.character * width : span.end.character * width].decode(encoding)


def path_of(uri):
    return Path(unquote(urlparse(uri).path))


def errors(diagnostics):
    return [each for each in diagnostics if each.severity == types.DiagnosticSeverity.Error]
