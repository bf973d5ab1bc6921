"""The protocol, and when each check runs.

Each edit is read at once, in one process. When the typing pauses, a second process compiles the spec. The next edit
stops that. The server's own process only parses, so it is always free to answer.
"""

from __future__ import annotations

import asyncio
import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from importlib.metadata import version
from typing import BinaryIO

from lsprotocol import types
from pygls.lsp.server import LanguageServer
from pygls.uris import to_fs_path

from netspec.base.lazy import cached_property
from netspec.editor import checking, colours, parsing, questions, spots, yaml_parsing
from netspec.editor.checking import Contents, Facts
from netspec.editor.diagnostics import diagnostic
from netspec.editor.lane import Lane
from netspec.editor.names import Names, file_statement
from netspec.editor.spots import Spot
from netspec.editor.text import Text
from netspec.live.results import Finding
from netspec.live.worker import Crashed
from netspec.read.language.hooks import beside
from netspec.read.language.syntax import Data, Statement
from netspec.read.source import SYNTAXES, Syntax

_PAUSE = 0.25  # seconds without an edit, after which the spec is compiled
_NOT_FITTED = Finding(
    "notice",
    f"this data has over {checking.QUICK_ROWS:,} rows, so the spec has been read but not compiled",
    "save the spec to compile it, and to check any expect, assert and require",
)


@dataclass
class _Draft:
    """One version of a spec that is open."""

    uri: str
    version: int | None
    text: Text
    syntax: Syntax
    facts: Facts = field(default_factory=Facts)
    task: asyncio.Task[None] | None = None
    names: tuple[Contents, Names] | None = None

    @cached_property
    def statements(self) -> list[Statement]:
        return (yaml_parsing.statements if self.syntax == "yaml" else parsing.statements)(self.text.document)

    def spot(self, offset: int) -> Spot | None:
        return (yaml_parsing.spot if self.syntax == "yaml" else spots.in_ns)(self.text.document.text, offset)


class Server(LanguageServer):
    def __init__(self) -> None:
        # Whole texts, since pygls applies a partial edit to the wrong line after a form feed or a U+2028.
        super().__init__("netspec", version("netspec-compiler"), types.TextDocumentSyncKind.Full)
        self.drafts: dict[str, _Draft] = {}
        self.reader = Lane(patience=2)
        self.builder = Lane(patience=0.1)
        self._contents: dict[str, tuple[object, asyncio.Task[Contents]]] = {}  # by the spec's URI

    def update(self, uri: str, saved: bool = False) -> None:
        """Take the editor's text, and start to check it."""
        source = self.workspace.get_text_document(uri)
        # A spec that is not yet saved names its files from the workspace's folder.
        file = to_fs_path(uri) or os.path.join(self.workspace.root_path or os.getcwd(), source.filename or "untitled")
        text = Text(source.source, file, self.workspace.position_codec)
        syntax = SYNTAXES.get(os.path.splitext(file)[1].lower(), "yaml" if source.language_id == "yaml" else "ns")
        old = self.drafts.get(uri)
        if old and old.task:
            old.task.cancel()
        is_named = os.path.splitext(file)[0].lower().endswith(".ns")
        if old or syntax == "ns" or is_named or yaml_parsing.looks_like_spec(text.document.text):
            draft = self.drafts[uri] = _Draft(uri, source.version, text, syntax)
            draft.task = asyncio.create_task(self._check(draft, saved))

    def forget(self, uri: str) -> None:
        self._contents.pop(uri, None)
        if (draft := self.drafts.pop(uri, None)) and draft.task:
            draft.task.cancel()
            self.text_document_publish_diagnostics(types.PublishDiagnosticsParams(uri, []))

    async def _check(self, draft: _Draft, saved: bool) -> None:
        spec = (draft.text.document.text, draft.text.document.file, draft.syntax)
        try:
            outcome = await self.reader.call(checking.quick_check, *spec)
            self.builder.start()
            if outcome is None:
                self._publish(draft, ())
                await asyncio.sleep(_PAUSE)
                outcome = await self.builder.call(checking.check, *spec, False)
            skipped = outcome.slow_to_fit and not saved
            self._publish(draft, (*outcome.problems, _NOT_FITTED) if skipped else outcome.problems)
            if outcome.readable and not skipped:
                await asyncio.sleep(0 if saved else _PAUSE)
                outcome = await self.builder.call(checking.check, *spec, True)
                draft.facts = outcome.facts
                self._publish(draft, outcome.problems)
        except Crashed as crash:
            self.window_log_message(types.LogMessageParams(types.MessageType.Error, str(crash)))
            reason = str(crash).strip().rpartition("\n")[2]
            self._publish(draft, [Finding("error", f"netspec could not check this spec: {reason}")])

    def _publish(self, draft: _Draft, findings: Sequence[Finding]) -> None:
        marks = [diagnostic(finding, draft.text, draft.uri) for finding in findings]
        self.text_document_publish_diagnostics(types.PublishDiagnosticsParams(draft.uri, marks, draft.version))

    async def names(self, draft: _Draft) -> Names:
        contents = await self._file_contents(draft)
        if draft.names is None or draft.names[0] is not contents:
            draft.names = contents, Names(draft.text.document, draft.statements, contents)
        return draft.names[1]

    async def _file_contents(self, draft: _Draft) -> Contents:
        """The file is read again only when it, or the statement that names it, has changed."""
        statement = file_statement(draft.statements)
        if statement is None:
            return _NO_CONTENTS
        file = draft.text.document.file
        options = statement.options if isinstance(statement, Data) else {}
        given = tuple(
            (key, word.text) for key, words in options.items() for word in words if word.text != parsing.BLANK
        )
        asked = (file, "data" if isinstance(statement, Data) else "network", statement.file.text, given)
        with suppress(OSError, ValueError, Crashed):
            key = (asked, os.stat(beside(file, statement.file.text)).st_mtime_ns)
            old_key, task = self._contents.get(draft.uri, (None, None))
            if task is None or old_key != key:
                if task:
                    task.cancel()
                task = asyncio.create_task(self.reader.call(checking.contents, *asked))
                self._contents[draft.uri] = key, task
            await asyncio.wait([task])  # which leaves it running if the editor withdraws its question
            if not task.cancelled():
                return task.result()
        return _NO_CONTENTS

    def takes_markdown(self, feature: str) -> bool:
        """Whether the editor has said so, at this path within its capabilities for text documents."""
        found: object = self.client_capabilities.text_document
        for name in feature.split("."):
            found = getattr(found, name, None)
        return isinstance(found, Sequence) and types.MarkupKind.Markdown in found


_NO_CONTENTS = Contents()


def _opened(ls: Server, params: types.DidOpenTextDocumentParams) -> None:
    ls.update(params.text_document.uri)


def _changed(ls: Server, params: types.DidChangeTextDocumentParams) -> None:
    ls.update(params.text_document.uri)


def _saved(ls: Server, params: types.DidSaveTextDocumentParams) -> None:
    if params.text_document.uri in ls.drafts:
        ls.update(params.text_document.uri, saved=True)


def _closed(ls: Server, params: types.DidCloseTextDocumentParams) -> None:
    ls.forget(params.text_document.uri)


async def _completion(ls: Server, params: types.CompletionParams) -> types.CompletionList | None:
    draft = ls.drafts.get(params.text_document.uri)
    spot = draft.spot(draft.text.offset(params.position)) if draft else None
    if draft is None or spot is None:
        return None
    markdown = ls.takes_markdown("completion.completion_item.documentation_format")
    return questions.completions(draft.text, spot, await ls.names(draft), markdown)


async def _hover(ls: Server, params: types.HoverParams) -> types.Hover | None:
    if (draft := ls.drafts.get(params.text_document.uri)) is None:
        return None
    offset = draft.text.offset(params.position)
    markdown = ls.takes_markdown("hover.content_format")
    return questions.hover(draft.text, offset, draft.spot(offset), await ls.names(draft), draft.facts, markdown)


async def _definition(ls: Server, params: types.DefinitionParams) -> types.Location | None:
    if (draft := ls.drafts.get(params.text_document.uri)) is None:
        return None
    offset = draft.text.offset(params.position)
    return questions.definition(draft.text, draft.uri, offset, draft.spot(offset), await ls.names(draft))


def _colours(ls: Server, params: types.SemanticTokensParams) -> types.SemanticTokens | None:
    draft = ls.drafts.get(params.text_document.uri)
    return types.SemanticTokens(colours.tokens(draft.text)) if draft and draft.syntax == "ns" else None


def serve(incoming: BinaryIO, outgoing: BinaryIO) -> bool:
    """Speak on these streams until the editor leaves. Returns whether it asked for a shutdown first."""
    server = Server()
    asked: list[None] = []
    server.feature(types.TEXT_DOCUMENT_DID_OPEN)(_opened)
    server.feature(types.TEXT_DOCUMENT_DID_CHANGE)(_changed)
    server.feature(types.TEXT_DOCUMENT_DID_SAVE)(_saved)
    server.feature(types.TEXT_DOCUMENT_DID_CLOSE)(_closed)
    server.feature(types.TEXT_DOCUMENT_COMPLETION, types.CompletionOptions(trigger_characters=['"', "/"]))(_completion)
    server.feature(types.TEXT_DOCUMENT_HOVER)(_hover)
    server.feature(types.TEXT_DOCUMENT_DEFINITION)(_definition)
    server.feature(types.TEXT_DOCUMENT_SEMANTIC_TOKENS_FULL, types.SemanticTokensLegend(colours.KINDS, []))(_colours)
    server.feature(types.SHUTDOWN)(lambda params: asked.append(None))
    try:
        server.start_io(incoming, outgoing)
    finally:
        server.reader.close()
        server.builder.close()
    return bool(asked)
