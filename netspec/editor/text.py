"""An editor's text, and the way between its positions and the offsets of a Document."""

from __future__ import annotations

from bisect import bisect_left
from itertools import accumulate

from lsprotocol import types
from pygls.workspace import PositionCodec

from netspec.base.errors import Place
from netspec.read.language.document import Document
from netspec.read.language.syntax import Span


class Text:
    """An editor counts the code units of its own encoding, and counts a byte-order mark if it sends one.

    The conversions of pygls are not used, since they also end a line at a form feed or at U+2028.
    """

    def __init__(self, source: str, file: str, codec: PositionCodec) -> None:
        self.document = Document(source, file)
        self._codec = codec
        self._mark = self.units("\ufeff") if source.startswith("\ufeff") else 0

    def units(self, piece: str) -> int:
        return len(piece) if piece.isascii() else self._codec.client_num_units(piece)

    def offset(self, position: types.Position) -> int:
        lines = self.document.lines_of_text
        if position.line >= len(lines):
            return len(self.document.text)
        line = lines[position.line]
        wanted = position.character - (self._mark if position.line == 0 else 0)
        column = bisect_left(list(accumulate(map(self.units, line), initial=0)), wanted)
        return self._line_start(position.line) + min(column, len(line))

    def position(self, offset: int) -> types.Position:
        place = self.document.place((offset, offset))
        units = self.units(place.text[: place.column - 1])
        return types.Position(place.line - 1, units + (self._mark if place.line == 1 else 0))

    def range(self, span: Span) -> types.Range:
        return types.Range(self.position(span[0]), self.position(span[1]))

    def span(self, place: Place) -> Span:
        """Of a place in this text. One with no column is its whole line."""
        line_start = self._line_start(place.line - 1)
        if not place.column:
            return line_start, line_start + len(self.document.lines_of_text[place.line - 1])
        start = line_start + place.column - 1
        return start, min(start + place.width, len(self.document.text))

    def _line_start(self, line: int) -> int:
        return int(self.document.line_starts[line])
