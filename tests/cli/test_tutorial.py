"""Follows docs/tutorial.md: saves its files, applies its edits, runs its commands, checks their output."""

import os
import re
import shlex
from pathlib import Path

import pytest

from n32verify.resources import SHIPPED
from support.scratch_suite import command

pytestmark = pytest.mark.slow

TUTORIAL = (SHIPPED / "docs/tutorial.md").read_text(encoding="utf-8")
BLOCK = re.compile(r"(?:`([^`\n]+)`:\n\n)?^```(\w+)\n(.*?)^```$", re.DOTALL | re.MULTILINE)


def test_the_tutorial_works_as_written(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", "")
    monkeypatch.setenv("COLUMNS", "80")
    statuses = []
    for path, language, text in BLOCK.findall(TUTORIAL):
        if language == "console":
            statuses += filter(lambda status: status is not None, map(run, text.split("$ ")[1:]))
        elif language == "handshake":
            Path(path).parent.mkdir(exist_ok=True)
            Path(path).write_text(text, encoding="utf-8")
        elif language == "diff":
            old, new = (
                "".join(line[1:] for line in text.splitlines(True) if line[0] != sign) for sign in "+-"
            )
            before = Path(path).read_text(encoding="utf-8")
            assert old in before
            Path(path).write_text(before.replace(old, new), encoding="utf-8")
    assert statuses == [0, 0, 1, 0, 0, 0, 1, 1, 0, 0, 3]


def run(transcript):
    line, *shown = transcript.splitlines()
    program, *arguments = shlex.split(line)
    if program == "cd":
        return os.chdir(*arguments)
    assert program == "n32verify"
    result = command(*arguments)
    pattern = "".join(r"(?:.*\n)*?" if each == "..." else re.escape(each) + "\n" for each in shown)
    # The tutorial leaves out the line that names the suite's folder.
    assert re.fullmatch(f"(?:Suite: .*\n)?{pattern}", result.out), f"{line}\n{result.out}{result.err}"
    return result.status


def test_its_protocol_is_the_shipped_one():
    described = next(text for _, language, text in BLOCK.findall(TUTORIAL) if language == "handshake")
    shipped = (SHIPPED / "models/nspk.handshake").read_text(encoding="utf-8")
    assert shipped.endswith(described[described.index("use crypto") :])
