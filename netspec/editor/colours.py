"""Semantic tokens for .ns text, since some editors, such as Neovim, read no TextMate grammar."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cache

from netspec.editor import glossary
from netspec.editor.parsing import keywords, pattern_of
from netspec.editor.text import Text
from netspec.read.language.document import plain
from netspec.read.language.syntax import DATA_OPTIONS

KINDS = ("comment", "string", "number", "keyword", "function", "type")
_MOST_CHARACTERS = 200_000  # that are coloured, since an editor asks again after each edit


@cache
def _piece() -> re.Pattern[str]:
    """A name matches no group. As in the grammar, a word before `=` or `,` is a name, whatever its spelling."""
    words = [word.replace(" ", " +") for word in sorted(keywords().values(), reverse=True) if word not in DATA_OPTIONS]
    options = rf"(?:{'|'.join(DATA_OPTIONS)})(?= +(?!(?:{'|'.join(words)})\b)[\w\"'])"
    patterns = {
        "comment": "#.*",
        "string": pattern_of("STRING"),
        "number": rf"(?<!\.){pattern_of('NUMBER')}|(?<=\.\.){pattern_of('NUMBER')}",
        "keyword": rf"(?:{'|'.join([*words, options])})\b(?! *[=,:<>!])|(?:{'|'.join(glossary.NAMES)})\b",
        "function": rf"(?:{'|'.join(glossary.FUNCTIONS)})(?= *\()",
        "type": rf"(?:(?<=:)|(?<=: ))(?:{'|'.join(glossary.TYPES)})\b",
    }
    return re.compile("|".join([*(f"(?P<{kind}>{patterns[kind]})" for kind in KINDS), pattern_of("NAME")]))


def _pieces(text: Text) -> Iterator[tuple[int, int, int, int]]:
    """The line, the column, the length and the kind of each, in the editor's units. None runs over two lines."""
    source = plain(text.document.text[:_MOST_CHARACTERS])
    start = text.position(0)
    line, column, offset = 0, start.character, 0
    for match in _piece().finditer(source):
        if match.lastgroup is None:
            continue
        for part in re.compile(".+").finditer(source, *match.span()):
            *ended, gap = text.document.text[offset : part.start()].split("\n")
            line += len(ended)
            column = (0 if ended else column) + text.units(gap)
            offset = part.start()
            yield line, column, text.units(text.document.text[offset : part.end()]), KINDS.index(match.lastgroup)


def tokens(text: Text) -> list[int]:
    """Five numbers for each piece. The protocol counts its position from that of the piece before."""
    numbers: list[int] = []
    last_line = last_column = 0
    for line, column, length, kind in _pieces(text):
        numbers += [line - last_line, column - last_column if line == last_line else column, length, kind, 0]
        last_line, last_column = line, column
    return numbers
