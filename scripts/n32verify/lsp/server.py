"""Answers an editor's requests, and decides when a file is checked and when it is searched."""

import asyncio
import gc
import logging
from collections.abc import Iterable
from contextlib import aclosing, suppress
from dataclasses import replace
from pathlib import Path
from uuid import uuid4

from lsprotocol import types
from pygls.exceptions import JsonRpcException
from pygls.lsp.server import LanguageServer

from n32verify.errors import InputError
from n32verify.language.buffers import Buffers
from n32verify.language.stamps import Stamps, stamps_of, suite_sources
from n32verify.lsp.answers import Answer
from n32verify.lsp.checking import prepare_parser, suite_of
from n32verify.lsp.completion import completions
from n32verify.lsp.documents import Document, Documents, real
from n32verify.lsp.mentions import Mention
from n32verify.lsp.presentation import LEGEND, NAME, Presenter
from n32verify.lsp.searcher import Searcher
from n32verify.lsp.verdicts import page_of
from n32verify.lsp.vocabulary import Meaning
from n32verify.version import __version__

OPEN_PAGE = "n32verify.openPage"

# Keystrokes that queued up during one check are all read before the next.
_SETTLE = 0.005
# Not every editor watches files for us, and polling works everywhere.
_SECONDS_BETWEEN_LOOKS = 1.0
_PROGRESS_AFTER = 0.5


class Server(LanguageServer):
    def __init__(self) -> None:
        # pygls applies partial changes by Python's idea of a line, which is not the protocol's.
        super().__init__(NAME, __version__, text_document_sync_kind=types.TextDocumentSyncKind.Full)
        self.documents = Documents()
        self.searcher = Searcher()
        self.was_shut_down = False
        self._unchecked: dict[Document, None] = {}
        self._timer: asyncio.TimerHandle | None = None
        self._waiting: list[Document] = []
        """For a search, the next first."""
        self._running: tuple[Document, str, asyncio.Task[None]] | None = None
        """With the digest of its model."""
        self._suites: dict[Path, Stamps] = {}
        """By root. Any file may be a new variant, a variant's record, or hide a shipped parent."""

    def presenter(self, uri: str) -> Presenter | None:
        document = self.documents.open.get(uri)
        return Presenter(document, self.documents, self.workspace.position_codec) if document else None

    def dependants(self, document: Document) -> list[Document]:
        """Itself first. What is not checked yet may turn out to be one."""
        path, others = real(document.path), self.documents.open.values()
        return [
            document,
            *(
                d
                for d in others
                if d is not document
                and (d in self._unchecked or not {path, path.parent}.isdisjoint(d.snapshot.inputs))
            ),
        ]

    def changed(self, documents: Iterable[Document]) -> None:
        for document in documents:
            self.documents.renew(document)
            self._unchecked[document] = None
        self._check_soon()

    def _check_soon(self) -> None:
        if self._timer:
            self._timer.cancel()
        self._timer = asyncio.get_running_loop().call_later(_SETTLE, self._check_next)

    def _check_next(self) -> None:
        if document := next(iter(self._unchecked), None):
            del self._unchecked[document]
            self._check_soon()
            self.publish(document)
            document.note_check()

    def publish(self, document: Document) -> None:
        if (presenter := self.presenter(document.uri)) and presenter.document is document:
            try:
                found = presenter.diagnostics()
            except Exception as error:
                # The verdicts of an earlier text must not stay on the screen.
                logging.exception("%s could not be checked", document.path)
                found = [
                    presenter.notice(
                        f"this file could not be checked: {error!r}", types.DiagnosticSeverity.Error
                    )
                ]
            self.text_document_publish_diagnostics(
                types.PublishDiagnosticsParams(document.uri, found, document.version)
            )

    def search(self, documents: Iterable[Document]) -> None:
        """Those that need it, before all that wait already."""
        self._stop_outdated_search()
        self._waiting = list(dict.fromkeys((*documents, *self._waiting)))
        self._search_next()

    def saved(self, document: Document) -> None:
        """It is searched in any case, and so are its open parents, whose conditions name their variants."""
        model, dependants = document.snapshot.checked.model, self.dependants(document)
        lineage = [*filter(None, (self.documents.holding(s.path) for s in model.sources))] if model else []
        for each in lineage:
            each.news += 1
        for each in dependants:
            each.note_save(document.path)
        if (known := self._suites.get(document.suite.root)) and (path := real(document.path)) in known:
            known |= stamps_of([path])
        self.search([*dependants, *lineage])

    def _search_next(self) -> None:
        while self._waiting:
            document = self._waiting.pop(0)
            if self.documents.open.get(document.uri) is not document or not document.needs_search:
                continue
            digest = document.snapshot.checked.digest
            if self._running:
                other, its_digest, task = self._running
                if (other, its_digest) == (document, digest):
                    return
                task.cancel()
                self._waiting.append(other)
            task = asyncio.create_task(self._search(document))
            task.add_done_callback(self._search_ended)
            self._running = document, digest, task
            return

    def _search_ended(self, task: asyncio.Task[None]) -> None:
        if self._running and self._running[2] is task:
            document, self._running = self._running[0], None
            if not task.cancelled():
                if document.is_due and not task.exception():
                    self._waiting.append(document)
                self._search_next()

    def _stop_outdated_search(self) -> None:
        """That of a file that was closed, or saved with another text."""
        if self._running:
            document, digest, task = self._running
            is_open = self.documents.open.get(document.uri) is document
            if not is_open or (document.is_saved and document.snapshot.checked.digest != digest):
                task.cancel()
                self._running = None

    async def _search(self, document: Document) -> None:
        snapshot, news = document.snapshot, document.news
        if (root := snapshot.suite.root) not in self._suites:
            self._suites[root] = stamps_of(suite_sources(root))
        # The others are on disk, and leaving them out lets the search share what `verify` has cached.
        unsaved = {real(d.path): d.text for d in self.documents.open.values() if not d.is_saved}
        suite, digest = replace(snapshot.suite, buffers=Buffers(unsaved)), snapshot.checked.digest
        progress = asyncio.create_task(self._show_progress(document.path))
        answer, fault = Answer(digest), "the search ended without an answer"
        try:
            async with aclosing(self.searcher.answers(suite, document.path)) as answers:
                async for answer in answers:
                    self._answered(
                        document, answer if answer.digest else Answer(digest, (), True, answer.fault), news
                    )
        except OSError as error:
            fault = f"the search could not start: {error}"
        finally:
            progress.cancel()
        if not answer.is_final:
            self._answered(document, Answer(answer.digest, answer.cells, True, fault), news)

    def _answered(self, document: Document, answer: Answer, news: int) -> None:
        document.take(answer, news)
        self.publish(document)

    async def _show_progress(self, path: Path) -> None:
        if (window := self.client_capabilities.window) and window.work_done_progress:
            await asyncio.sleep(_PROGRESS_AFTER)
            with suppress(JsonRpcException):
                await asyncio.shield(self.work_done_progress.create_async(token := str(uuid4())))
                self.work_done_progress.begin(token, types.WorkDoneProgressBegin(f"Verifying {path.name}"))
                try:
                    await asyncio.Future()
                finally:
                    self.work_done_progress.end(token, types.WorkDoneProgressEnd())

    async def search_of(self, document: Document) -> None:
        """Waits until it has ended, if it is running."""
        if self._running and self._running[0] is document:
            await asyncio.wait([self._running[2]])

    def reread(self, documents: list[Document]) -> None:
        """After a change on disk, which may even have given them another suite."""
        for document in documents:
            document.suite = suite_of(document.path)
        self.changed(documents)
        self.search(documents)

    def watch_files(self) -> None:
        asyncio.get_running_loop().call_later(_SECONDS_BETWEEN_LOOKS, self.watch_files)
        checked = (each for each in self.documents.open.values() if each not in self._unchecked)
        changes = {each: each.stamps.items() ^ each.stamps_now().items() for each in checked}
        roots, outdated = self._changed_suites(), []
        for document in self.documents.open.values():
            paths = [path for path, _ in changes.get(document, ())]
            if document.suite.root in roots or not all(map(Path.is_dir, paths)):
                document.news += 1
            if document.suite.root in roots or paths:
                outdated.append(document)
        if outdated:
            self.reread(outdated)

    def _changed_suites(self) -> set[Path]:
        roots = {each.suite.root for each in self.documents.open.values()} & self._suites.keys()
        before, self._suites = self._suites, {root: stamps_of(suite_sources(root)) for root in roots}
        return {root for root in roots if before[root] != self._suites[root]}


server = Server()


@server.feature(types.INITIALIZED)
def _initialized(_: types.InitializedParams) -> None:
    server.searcher.prepare()
    prepare_parser()
    gc.freeze()
    server.watch_files()


@server.feature(types.SHUTDOWN)
def _shutdown(_: None) -> None:
    server.was_shut_down = True


class _Nowhere:
    def write(self, data: bytes) -> None: ...

    def close(self) -> None: ...


@server.feature(types.EXIT)
def _exit(_: None) -> None:
    """Timers still fire while a search ends, and pygls reports each failed write by writing again."""
    server.protocol.set_writer(_Nowhere())


@server.feature(types.TEXT_DOCUMENT_DID_OPEN)
def _opened(params: types.DidOpenTextDocumentParams) -> None:
    if document := server.documents.add(params.text_document.uri):
        document.set_text(params.text_document.text, params.text_document.version)
        server.changed(server.dependants(document))
        server.search([document])


@server.feature(types.TEXT_DOCUMENT_DID_CHANGE)
def _edited(params: types.DidChangeTextDocumentParams) -> None:
    if document := server.documents.open.get(uri := params.text_document.uri):
        server.searcher.give_way()
        document.set_text(server.workspace.get_text_document(uri).source, params.text_document.version)
        server.changed(dependants := server.dependants(document))
        # An editor that reloads a file tells of no save.
        if document.is_saved:
            server.search(dependants)


@server.feature(types.TEXT_DOCUMENT_DID_SAVE)
def _saved(params: types.DidSaveTextDocumentParams) -> None:
    if document := server.documents.open.get(params.text_document.uri):
        server.saved(document)


@server.feature(types.TEXT_DOCUMENT_DID_CLOSE)
def _closed(params: types.DidCloseTextDocumentParams) -> None:
    if document := server.documents.open.pop(params.text_document.uri, None):
        server.text_document_publish_diagnostics(types.PublishDiagnosticsParams(document.uri, []))
        server.reread(server.dependants(document)[1:])


@server.feature(types.TEXT_DOCUMENT_SEMANTIC_TOKENS_FULL, LEGEND)
def _colours(params: types.SemanticTokensParams) -> types.SemanticTokens | None:
    presenter = server.presenter(params.text_document.uri)
    mentions = presenter.document.snapshot.mentions if presenter else None
    return presenter.tokens(mentions.all) if presenter and mentions else None


def _mention(presenter: Presenter, position: types.Position) -> Mention | None:
    mentions = presenter.document.snapshot.mentions
    return mentions.at(position.line, presenter.column(position)) if mentions else None


@server.feature(types.TEXT_DOCUMENT_HOVER)
def _hover(params: types.HoverParams) -> types.Hover | None:
    presenter = server.presenter(params.text_document.uri)
    return presenter.hover(_mention(presenter, params.position), params.position) if presenter else None


@server.feature(types.TEXT_DOCUMENT_DEFINITION)
def _definition(params: types.DefinitionParams) -> list[types.Location] | None:
    presenter = server.presenter(params.text_document.uri)
    mention = _mention(presenter, params.position) if presenter else None
    if presenter and mention and isinstance(mention.meaning, Meaning):
        return [presenter.location(place) for place in mention.meaning.places()]
    return None


@server.feature(types.TEXT_DOCUMENT_COMPLETION)
def _completion(params: types.CompletionParams) -> types.CompletionList | None:
    presenter, position = server.presenter(params.text_document.uri), params.position
    if presenter and (snapshot := presenter.document.snapshot).mentions:
        with suppress(InputError):
            found = completions(snapshot.suite, snapshot.path, position.line, presenter.column(position))
            return presenter.completion_list(found, position)
    return None


@server.feature(types.TEXT_DOCUMENT_CODE_ACTION)
def _links(params: types.CodeActionParams) -> list[types.Command]:
    presenter = server.presenter(uri := params.text_document.uri)
    links = (
        link for each in (presenter.verdicts_at(params.range) if presenter else ()) for link in each.links
    )
    return [
        types.Command(link.title, OPEN_PAGE, arguments=[uri, *link.cell]) for link in dict.fromkeys(links)
    ]


@server.command(OPEN_PAGE)
async def _open_page(uri: str, scenario: str, prop: str, engine: str) -> None:
    """It is offered with the first verdicts, and waits for the page."""
    if document := server.documents.open.get(uri):
        await server.search_of(document)
    answer = document.current_answer if document else None
    if not answer or not (page := page_of(answer, scenario, prop, engine)):
        cause = answer.fault if answer and answer.fault else "the text has changed, so save it"
        server.window_show_message(
            types.ShowMessageParams(types.MessageType.Warning, f"There is no page: {cause}")
        )
        return
    # Helix opens pages without saying that it can, so every editor is asked.
    with suppress(JsonRpcException):
        if (await server.window_show_document_async(types.ShowDocumentParams(page, external=True))).success:
            return
    server.window_show_message(types.ShowMessageParams(types.MessageType.Info, page))


def serve() -> int:
    """Until the editor says `exit`, or goes away. Returns the exit status that the protocol asks for."""
    try:
        server.start_io()
    finally:
        server.searcher.close()
    return 0 if server.was_shut_down else 1
