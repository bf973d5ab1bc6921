"""An editor, made of pygls's client, that drives a real `netspec lsp` process."""

import asyncio
import itertools
import re
import sys

from lsprotocol import types
from pygls.lsp.client import LanguageClient

CURSOR = "¦"
COMMAND = [sys.executable, "-m", "netspec", "lsp"]
CODECS = {"utf-8": ("utf-8", 1), "utf-16": ("utf-16-le", 2), "utf-32": ("utf-32-le", 4)}
PATIENCE = 200  # seconds; only a server that hangs uses them up


class Editor:
    def __init__(self, folder, encoding="utf-16", markdown=True):
        self.folder = folder
        self.encoding = encoding
        self.loop = asyncio.new_event_loop()
        self.client = LanguageClient("test", "1")
        self.published = {}  # by URI and version, each list of diagnostics in turn
        self.texts = {}
        self.versions = {}
        self.numbers = itertools.count()
        self.news = asyncio.Event()

        @self.client.feature(types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS)
        def keep(params):
            self.published.setdefault((params.uri, params.version), []).append(list(params.diagnostics))
            self.news.set()

        self.wait(lambda: self.client.start_io(*COMMAND, cwd=folder))
        hover = types.HoverClientCapabilities(content_format=[types.MarkupKind.Markdown] if markdown else None)
        capabilities = types.ClientCapabilities(
            general=types.GeneralClientCapabilities(position_encodings=[encoding]),
            text_document=types.TextDocumentClientCapabilities(hover=hover),
        )
        self.wait(lambda: self.client.initialize_async(types.InitializeParams(capabilities, root_uri=folder.as_uri())))
        self.client.initialized(types.InitializedParams())

    def wait(self, start):
        async def limited():
            return await asyncio.wait_for(start(), PATIENCE)

        return self.loop.run_until_complete(limited())

    def quit(self):
        """Returns the server's exit status, and what it wrote to standard error."""
        self.wait(lambda: self.client.shutdown_async(None))
        self.client.exit(None)
        self.wait(self.client.stop)
        complaints = self.wait(self.client._server.stderr.read)
        self.loop.close()
        return self.client._server.returncode, complaints.decode()

    def open(self, text, suffix=".ns", uri=None):
        uri = uri or (self.folder / f"spec {next(self.numbers)}{suffix}").as_uri()
        self.texts[uri], self.versions[uri] = text, 1
        language = "yaml" if suffix.endswith("yaml") else "netspec"
        self.client.text_document_did_open(
            types.DidOpenTextDocumentParams(types.TextDocumentItem(uri, language, 1, text))
        )
        return uri

    def change(self, uri, text):
        self.texts[uri] = text
        self.versions[uri] += 1
        document = types.VersionedTextDocumentIdentifier(version=self.versions[uri], uri=uri)
        change = types.TextDocumentContentChangeWholeDocument(text)
        self.client.text_document_did_change(types.DidChangeTextDocumentParams(document, [change]))

    def save(self, uri):
        self.client.text_document_did_save(types.DidSaveTextDocumentParams(types.TextDocumentIdentifier(uri)))

    def close(self, uri):
        self.versions[uri] = None
        self.client.text_document_did_close(types.DidCloseTextDocumentParams(types.TextDocumentIdentifier(uri)))

    def diagnostics(self, uri, turn=1):
        """Those of the present text. The first turn is after reading, and the second after compiling."""

        async def arrival():
            while len(lists := self.published.get((uri, self.versions[uri]), [])) < turn:
                self.news.clear()
                await self.news.wait()
            return lists[turn - 1]

        return self.wait(arrival)

    def position(self, before):
        lines = re.split(r"\r\n|\r|\n", before)
        codec, size = CODECS[self.encoding]
        return types.Position(len(lines) - 1, len(lines[-1].encode(codec)) // size)

    def cut(self, uri, range):
        """The text before a range, within it and after it."""
        text = self.texts[uri]
        codec, size = CODECS[self.encoding]
        starts = [0, *(match.end() for match in re.finditer(r"\r\n|\r|\n", text))]
        start, end = (
            starts[at.line] + len(text[starts[at.line] :].encode(codec)[: at.character * size].decode(codec))
            for at in (range.start, range.end)
        )
        return text[:start], text[start:end], text[end:]

    def marked(self, uri, range):
        return self.cut(uri, range)[1]

    def ask(self, question, uri, before):
        kind = {"completion": types.CompletionParams, "hover": types.HoverParams, "definition": types.DefinitionParams}
        params = kind[question](types.TextDocumentIdentifier(uri), self.position(before))
        answer = self.wait(lambda: getattr(self.client, f"text_document_{question}_async")(params))
        return list(answer.items if answer else []) if question == "completion" else answer

    def at_cursor(self, question, text, suffix=".ns"):
        """Open a text, and ask at the place that CURSOR marks. Returns the URI too."""
        uri = self.open(text.replace(CURSOR, ""), suffix)
        answer = self.ask(question, uri, text.partition(CURSOR)[0])
        self.close(uri)
        return uri, answer

    def offers(self, text, suffix=".ns"):
        return [item.label for item in self.at_cursor("completion", text, suffix)[1]]

    def completed(self, text, label, suffix=".ns"):
        uri, items = self.at_cursor("completion", text, suffix)
        edit = next(item.text_edit for item in items if item.label == label)
        before, _, after = self.cut(uri, edit.range)
        return before + edit.new_text + after
