"""The word at the cursor, and the .ns text that leads up to it."""

from __future__ import annotations

import re
from typing import Literal, NamedTuple

from netspec.read.language.document import plain
from netspec.read.language.spelling import unquoted
from netspec.read.language.syntax import Span

# A string need not be closed. A bitmap that runs over several lines passes for a string and comments.
_PIECE = re.compile(
    r"""(?x)
    (?P<comment> \#.* )
  | (?P<quote>["']) (?: \\.? | (?!(?P=quote)). )* (?P<end> (?P=quote) )?
  | [-+]? [0-9]+ (?:\.[0-9]+)? \w*
  | [\w\u0300-\u036f]+
    """
)


class Spot(NamedTuple):
    before: str | None  # None where only a key of YAML can stand
    span: Span  # of the whole word, with any quotes; it is empty where nothing is typed yet
    word: str  # without quotes
    quote: str = ""  # that the word starts with
    starts_line: bool = False  # of .ns text, so that a new statement may be meant
    in_yaml: bool = False
    keys: Literal["", "spec", "data"] = ""  # the keys of YAML that can stand here
    quotes: str = '"'  # for a name that needs them: within a quoted text of YAML they must be the other kind


def in_ns(text: str, offset: int) -> Spot | None:
    """None in a comment."""
    line_start = text.rfind("\n", 0, offset) + 1
    line = plain(text[line_start:].partition("\n")[0])
    column = offset - line_start
    start, end, word, quote = column, column, "", ""
    for piece in _PIECE.finditer(line):
        if piece.start() > column:
            break
        if piece["comment"] and piece.start() < column:
            return None
        if not piece["comment"] and column < piece.end() + (not piece["end"]):
            start, end = piece.span()
            quote = piece["quote"] or ""
            if quote and not piece["end"]:
                end = max(column, start + 1)
            word = unquoted(line[start:end] + ("" if piece["end"] else quote)) if quote else piece[0]
            break
    span = (line_start + start, line_start + end)
    return Spot(text[: span[0]], span, word, quote, starts_line=not line[:start].strip())
