"""All that the page can ask, as JSON. The server and the static site both pass its requests to `Session.answer`.

A request holds the spec's text, so it does not depend on the ones before it.
"""

from __future__ import annotations

import json
import os
import tempfile
from base64 import b64decode, b64encode
from collections.abc import Callable
from functools import lru_cache, partial
from pathlib import Path

from netspec.base.errors import NetspecError, require
from netspec.base.files import read_text
from netspec.base.lazy import has_library
from netspec.live.results import Results, results
from netspec.playground import examples, exports, files, pointer
from netspec.playground.files import Files, NotDropped, Opened
from netspec.playground.showing import Json, Shown, problem_json
from netspec.read.source import SYNTAXES, Syntax

MOST_CHARACTERS = 1_000_000  # of a spec
_NAME = "<spec>"


class Session:
    """`scratch` is an empty folder for dropped files. `opened` is the SPEC that the command named."""

    def __init__(self, examples: Path, scratch: Path, opened: Opened | None = None) -> None:
        self.examples = examples
        self.opened = opened
        self.files = Files(examples, scratch, opened)
        self._compiled = lru_cache(maxsize=8)(self._compile)

    def answer(self, request_json: str) -> str:
        asks: dict[str, Callable[[Json], Json]] = {
            "start": self._start,
            "show": self._show,
            "probe": self._probe,
            "units": lambda request: self._shown(request).sentences(request.get("view", {})),
            "drop": self._drop,
            "download": self._download,
            "mark": self._mark,
        }
        request = json.loads(request_json)
        try:
            reply = asks[request["ask"]](request)
        except NotDropped:
            reply = {"resend": True}
        except NetspecError as error:
            first = error.problems[0]
            reply = {"error": first.message + (f": {first.help}" if first.help else "")}
        except ImportError as error:
            reply = {"error": _missing_library(error)}
        return json.dumps(reply, allow_nan=False, separators=(",", ":"))

    def _start(self, request: Json) -> Json:
        opened = self.opened and {"name": self.opened.name, "text": self.opened.text, "syntax": self.opened.syntax}
        if opened and self.opened and os.path.isfile(self.opened.own_path):
            opened["text"] = read_text(self.opened.own_path)  # it may have been edited since
        limits = {"characters": MOST_CHARACTERS, "bytes": files.MOST_BYTES}
        return {"gallery": examples.gallery(self.examples), "opened": opened, "downloads": exports.choices(), **limits}

    def _show(self, request: Json) -> Json:
        """Make the pointer's edit, if there is one, and describe the network."""
        text = request["text"]
        if edit := request.get("edit"):
            text = pointer.edited(text, request["syntax"], self._shown(request), edit)
        found, shown = self._results(request | {"text": text})
        names = {path: name for name, path in self.files.paths(request.get("files", {})).items()}
        reply = {"text": text, "problems": [problem_json(problem, _NAME, names) for problem in found.problems]}
        return reply | {"network": shown and shown.as_json(request.get("view", {}))}

    def _probe(self, request: Json) -> Json:
        return pointer.probed(self._shown(request), request["inputs"], request.get("view", {}))

    def _drop(self, request: Json) -> Json:
        """Keep a file, and give the spec that would use it."""
        key = self.files.keep(request["name"], b64decode(request["data"]))
        opened = Opened.of(self.files.dropped(key), request["name"])
        if not has_library("numba"):
            opened = files.without_auto(opened)
        wanted = request["name"] in map(files.bare, files.named(request.get("text", ""), request.get("syntax", "ns")))
        spec = {"name": opened.name, "text": opened.text, "syntax": opened.syntax}
        return {"key": key, "is_spec": Path(key).suffix.lower() in SYNTAXES, "spec": None if wanted else spec}

    def _download(self, request: Json) -> Json:
        with tempfile.TemporaryDirectory() as folder:
            path, remarks = exports.write(self._shown(request).network, Path(folder), request)
            return {"name": path.name, "data": b64encode(path.read_bytes()).decode(), "remarks": remarks}

    def _mark(self, request: Json) -> Json:
        """Check a dropped network, or the network of a dropped spec, against the page's spec."""
        opened = Opened.of(self.files.dropped(request["key"]), request["name"])
        keys = request.get("files", {}) | {request["name"]: request["key"]}
        theirs = self._shown({"text": opened.text, "syntax": opened.syntax, "files": keys}, request["name"]).network
        own = self._shown(request)
        assert own.network.spec
        return own.marking(theirs, request.get("view", {}))

    def _shown(self, request: Json, name: str = "the spec") -> Shown:
        found, shown = self._results(request)
        if shown is None:
            raise NetspecError(f"{name} has an error", help=found.problems[0].message)
        return shown

    def _results(self, request: Json) -> tuple[Results, Shown | None]:
        text = request["text"]
        require(len(text) <= MOST_CHARACTERS, f"a spec may have {MOST_CHARACTERS:,} characters here", "use a data file")
        paths = self.files.paths(request.get("files", {}))
        return self._compiled(text, request["syntax"], tuple(paths.items()), self.files.times())

    @staticmethod
    def _compile(
        text: str, syntax: Syntax, paths: tuple[tuple[str, str], ...], times: object
    ) -> tuple[Results, Shown | None]:
        """`times` is only part of the cache's key, so that a file which has changed is read again."""
        found = results(text, file=_NAME, syntax=syntax, locate=partial(files.locate, dict(paths)))
        return found, Shown(found.network) if found.network else None


def _missing_library(error: ImportError) -> str:
    return f"this needs the library {error.name}, which is not here: install netspec, and run netspec play"


def warm_up() -> None:
    """Import what the first request needs."""
    with tempfile.TemporaryDirectory() as scratch:
        request = {"ask": "show", "text": "class A = {(0, 0), (2, 1)} class B = {(1, 2), (3, 0)}", "syntax": "ns"}
        Session(examples.FOLDER, Path(scratch)).answer(json.dumps(request))
