"""Plays an editor, here and in the tests: pygls's client, talking to `n32verify lsp` over stdio."""

import asyncio
import os
import sys
from collections.abc import Awaitable, Callable, Mapping, Sequence
from pathlib import Path
from typing import TypeVar

from lsprotocol import types
from pygls.lsp.client import LanguageClient

_PATIENCE = 60.0
_Value = TypeVar("_Value")

Diagnostics = Sequence[types.Diagnostic]


class _Client(LanguageClient):
    status: int | None = None

    async def server_exit(self, server: asyncio.subprocess.Process) -> None:
        self.status = server.returncode


class Editor:
    def __init__(self, environment: Mapping[str, str], encoding: str = "utf-16") -> None:
        self._loop = asyncio.new_event_loop()
        self._news = asyncio.Event()
        self._versions: dict[str, int] = {}
        self.opened: set[str] = set()
        self.published: list[types.PublishDiagnosticsParams] = []
        self.shown: list[str] = []
        """The pages and messages that the server has asked to show."""
        self.client = client = _Client("bench", "1")

        @client.feature(types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS)
        def note(params: types.PublishDiagnosticsParams) -> None:
            self.published.append(params)
            self._news.set()

        @client.feature(types.WINDOW_SHOW_DOCUMENT)
        def show(params: types.ShowDocumentParams) -> types.ShowDocumentResult:
            self.shown.append(params.uri)
            return types.ShowDocumentResult(success=True)

        @client.feature(types.WINDOW_SHOW_MESSAGE)
        def say(params: types.ShowMessageParams) -> None:
            self.shown.append(params.message)

        self.run(client.start_io(sys.executable, "-m", "n32verify", "lsp", env={**os.environ, **environment}))
        capabilities = types.ClientCapabilities(
            general=types.GeneralClientCapabilities(position_encodings=[encoding]),
            window=types.WindowClientCapabilities(show_document=types.ShowDocumentClientCapabilities(True)),
        )
        start = types.InitializeParams(capabilities)
        self.capabilities = self.ask(lambda: client.initialize_async(start)).capabilities
        self._tell(lambda: client.initialized(types.InitializedParams()))

    @property
    def pid(self) -> int:
        assert self.client._server
        return self.client._server.pid

    def run(self, work: Awaitable[_Value]) -> _Value:
        return self._loop.run_until_complete(asyncio.wait_for(work, _PATIENCE))

    def ask(self, request: Callable[[], Awaitable[_Value]]) -> _Value:
        async def asked() -> _Value:
            return await request()

        return self.run(asked())

    def _tell(self, notify: Callable[[], None]) -> None:
        async def told() -> None:
            notify()
            await asyncio.sleep(0)

        self.run(told())

    def open(self, uri: str, text: str) -> None:
        self._versions[uri] = version = self._versions.get(uri, 0) + 1
        self.opened.add(uri)
        item = types.TextDocumentItem(uri, "handshake", version, text)
        self._tell(lambda: self.client.text_document_did_open(types.DidOpenTextDocumentParams(item)))

    def change(self, uri: str, text: str) -> None:
        self._versions[uri] += 1
        params = types.DidChangeTextDocumentParams(
            types.VersionedTextDocumentIdentifier(self._versions[uri], uri),
            [types.TextDocumentContentChangeWholeDocument(text)],
        )
        self._tell(lambda: self.client.text_document_did_change(params))

    def save(self, path: Path, text: str) -> None:
        path.write_bytes(text.encode())
        params = types.DidSaveTextDocumentParams(types.TextDocumentIdentifier(path.as_uri()))
        self._tell(lambda: self.client.text_document_did_save(params))

    def close(self, uri: str) -> None:
        self.opened.remove(uri)
        params = types.DidCloseTextDocumentParams(types.TextDocumentIdentifier(uri))
        self._tell(lambda: self.client.text_document_did_close(params))

    def diagnostics(self, uri: str, until: Callable[[Diagnostics], object] = lambda _: True) -> Diagnostics:
        """Waits until the latest are for the latest text, and pass the test."""

        async def awaited() -> Diagnostics:
            while True:
                latest = next((each for each in reversed(self.published) if each.uri == uri), None)
                if latest and latest.version == self._versions[uri] and until(latest.diagnostics):
                    return list(latest.diagnostics)
                self._news.clear()
                await self._news.wait()

        return self.run(awaited())

    def leave(self) -> int | None:
        """As the protocol says. Returns the server's exit status."""
        self.ask(lambda: self.client.shutdown_async(None))
        self._tell(lambda: self.client.exit(None))
        return self.wait()

    def wait(self) -> int | None:
        self.run(self.client.stop())  # type: ignore[no-untyped-call]
        self._loop.close()
        return self.client.status


def have_links(diagnostics: Diagnostics) -> bool:
    return bool(diagnostics) and all(each.code_description for each in diagnostics)
