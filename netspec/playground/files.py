"""The only files that a spec from the page may read: the dropped ones, those of the named SPEC, and the examples."""

from __future__ import annotations

import hashlib
import os
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from netspec.base.errors import NetspecError, Place, require
from netspec.base.files import read_text
from netspec.compiler import chosen_method
from netspec.convert.loading import network_kind
from netspec.live.results import results
from netspec.read.language.document import Document
from netspec.read.language.hooks import beside
from netspec.read.language.spelling import quoted
from netspec.read.language.syntax import Data, NetworkFile
from netspec.read.source import SYNTAXES, Syntax, statements_of

MOST_BYTES = 20_000_000  # of one dropped file


class NotDropped(Exception):
    """The page names a file that it has dropped, but this process does not have it."""


@dataclass(frozen=True)
class Opened:
    """A file as the text of a spec, and the path of each file that this text names."""

    name: str
    text: str
    syntax: Syntax
    paths: dict[str, str] = field(default_factory=dict, hash=False)
    own_path: str = ""  # of the text, if that is a file's

    @classmethod
    def of(cls, path: str, name: str | None = None) -> Opened:
        """A spec is taken as it is. Any other file gets a spec of one line."""
        name = name or os.path.basename(path)
        if syntax := SYNTAXES.get(Path(path).suffix.lower()):
            text = read_text(path)
            paths = {each: os.path.abspath(beside(path, each)) for each in named(text, syntax)}
            return cls(name, text, syntax, paths, os.path.abspath(path))
        if not os.path.isfile(path):
            raise NetspecError("cannot read this file: there is no such file", Place(path))
        line = f"{'network' if network_kind(path) else 'data'} {quoted(name)}\n"
        return cls(f"{Path(name).stem}.ns", line, "ns", {name: os.path.abspath(path)})


def named(text: str, syntax: Syntax) -> list[str]:
    """The files that a spec names. In one that cannot be read yet, they are looked for line by line."""
    try:
        statements = statements_of(Document(text, ""), syntax)
    except NetspecError:
        statements = []
        for line in re.findall(r"(?m)^(?:data|network)\b.*", text):
            with suppress(NetspecError):
                statements += statements_of(Document(line, ""), syntax)
    return [each.file.text for each in statements if isinstance(each, Data | NetworkFile)]


class Files:
    """A name in a spec is only ever looked up, and never joined to a folder, so no name can lead anywhere else."""

    def __init__(self, examples: Path, scratch: Path, opened: Opened | None) -> None:
        self.scratch = scratch
        self.own = opened.paths if opened else {}
        self.fixed = {path.name: str(path) for path in examples.iterdir()} | self.own

    def times(self) -> tuple[float, ...]:
        """When each file of the named SPEC last changed. The examples and the dropped files never do."""
        return tuple(os.path.exists(path) and os.path.getmtime(path) for path in self.own.values())

    def keep(self, name: str, content: bytes) -> str:
        """Store a dropped file, and return the key by which the page can name it."""
        require(
            len(content) <= MOST_BYTES, f"a dropped file may have {MOST_BYTES:,} bytes", "name it: netspec play FILE"
        )
        endings = re.search(r"(\.[A-Za-z0-9]{1,12}){0,2}\Z", name)  # they tell the kind of file
        key = hashlib.sha256(content).hexdigest() + (endings[0] if endings else "")
        (self.scratch / key).write_bytes(content)
        return key

    def dropped(self, key: str) -> str:
        if key not in os.listdir(self.scratch):
            raise NotDropped
        return str(self.scratch / key)

    def paths(self, keys: Mapping[str, str]) -> dict[str, str]:
        """For each name that may be used. `keys` has the page's dropped files."""
        dropped = {name: self.dropped(key) for name, key in keys.items()}
        return {name: dropped.get(bare(name), path) for name, path in self.fixed.items()} | dropped


def without_auto(opened: Opened) -> Opened:
    """For a browser, where method auto cannot learn: a spec that has it by default is made to name another."""
    spec = results(opened.text, syntax=opened.syntax, build=False, locate=partial(locate, opened.paths)).spec
    if spec is None or spec.method or chosen_method(spec).name != "auto":
        return opened
    keyword = "method" if opened.syntax == "ns" else "method:"
    method = "backprop" if spec.task == "reals" else "compact"
    line = f"{keyword} {method}  # the default, auto, does not run in a browser"
    return replace(opened, text=f"{opened.text.rstrip()}\n{line}\n")


def bare(name: str) -> str:
    return re.split(r"[/\\]", name)[-1]


def locate(paths: Mapping[str, str], spec_file: str, name: str) -> str:
    """A dropped file has no folder, so it stands for any file of its name."""
    name = bare(name) if bare(name) in paths and name not in paths else name
    if name not in paths:
        raise NetspecError(f"the playground has no file {name}", help="drop that file onto this page")
    return paths[name]
