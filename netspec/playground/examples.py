"""The gallery: the files of `specs/`."""

from __future__ import annotations

from itertools import takewhile
from pathlib import Path

from netspec.base.files import shipped_folder
from netspec.read.source import SYNTAXES

FOLDER = shipped_folder("specs")
FIRST = "cells.ns"


def gallery(folder: Path) -> list[dict[str, str]]:
    """Each example, with the first sentence of its opening comment."""
    found = []
    for path in sorted(folder.iterdir(), key=lambda path: (path.name != FIRST, path.name)):
        if syntax := SYNTAXES.get(path.suffix):
            text = path.read_text("utf-8")
            comment = " ".join(line[1:].strip() for line in takewhile(lambda line: line[:1] == "#", text.splitlines()))
            found.append(
                {"name": path.name, "about": comment.partition(". ")[0].rstrip("."), "text": text, "syntax": syntax}
            )
    return found
