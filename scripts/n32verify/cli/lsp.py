"""`n32verify lsp`."""

from importlib.util import find_spec
from typing import Annotated

from n32verify.cli.commands import Option
from n32verify.errors import InputError


def lsp(stdio: Annotated[bool, Option("--stdio", "Changes nothing. Some editors pass it.")] = False) -> None:
    """Run the language server, for an editor.

    It speaks the Language Server Protocol on standard input and output, and needs the `lsp` extra.
    """
    if find_spec("pygls") is None:
        raise InputError(
            'the language server needs the `lsp` extra: run `pip install ".[lsp]"` in the checkout'
        )
    from n32verify.lsp.server import serve

    raise SystemExit(serve())
