"""Each test talks to a real `n32verify lsp` through pygls's client."""

import pytest

from bench.editor import Editor
from support.editing import door_suite


@pytest.fixture(scope="session")
def shared_editor(_own_cache):
    editor = Editor({})
    yield editor
    assert editor.leave() == 0


@pytest.fixture
def editor(shared_editor):
    yield shared_editor
    for uri in list(shared_editor.opened):
        shared_editor.close(uri)
    shared_editor.shown.clear()


@pytest.fixture
def root(tmp_path):
    return door_suite(tmp_path / "my suite é#1")


@pytest.fixture
def door(root):
    return root / "models/door.handshake"
