"""Points and targets that give a word of over 53 bits, which has a column or an output for each bit."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from decimal import Decimal
from fractions import Fraction

from netspec.model.spec import Spec
from netspec.model.words import buses, word_and_bit
from netspec.read.language.document import Document, plain
from netspec.read.language.points import number, words_in_order
from netspec.read.language.syntax import Entry, Point, Row, Word


def with_wide_words(document: Document, rows: Sequence[Row], spec: Spec, widths: Mapping[str, int]) -> list[Row]:
    """The rows with each of these words spread over its bits. Faulty ones are reported, and left out."""
    inputs = _Spreader(document, list(spec.domain.positions), widths, "input")
    outputs = _Spreader(document, [output.name for output in spec.outputs], widths, "output")
    spread = [(inputs.spread(point), outputs.spread(target)) for point, target in rows]
    return [Row(point, target) for point, target in spread if point and target]


class _Spreader:
    def __init__(self, document: Document, names: list[str], widths: Mapping[str, int], kind: str) -> None:
        self.document = document
        self.kind = kind
        self.widths = {word: widths[word] for word in buses(names) if word in widths}
        owners = ((word_and_bit(name) or (name, 0))[0] for name in names)
        whole = (owner if owner in self.widths else name for owner, name in zip(owners, names, strict=True))
        self.names = list(dict.fromkeys(whole))

    def spread(self, point: Point | Word) -> Point | Word | None:
        if not self.widths or (isinstance(point, Word) and point.kind != "number"):
            return point
        if isinstance(point, Word):
            point = Point((), point.span, (Entry(None, point),))
        elif not point.entries:  # its floats have lost digits, so they are read again
            spans = (self.document.coordinate(point.span, n) for n in range(len(point.values)))
            texts = (Word(plain(self.document.text[slice(*span)]), span, "number") for span in spans)
            point = Point((), point.span, tuple(Entry(None, word) for word in texts))
        values: list[Word] = []
        for name, word in zip(self.names, words_in_order(self.document, point, self.names, self.kind), strict=False):
            if not (own := self._bits(name, word) if name in self.widths else [word]):
                return None
            values += own
        return Point((), point.span, tuple(Entry(None, word) for word in values)) if values else None

    def _bits(self, name: str, word: Word) -> list[Word]:
        if number(self.document, word) is None:
            return []
        if word.kind == "number":
            value = Fraction(Decimal(word.text))
        else:
            value = (self.document.constants[word.text.lstrip("+-")] or Fraction(0)) * (
                -1 if word.text[0] == "-" else 1
            )
        width = self.widths[name]
        if value.denominator > 1 or not 0 <= value < 1 << width:
            message = f"{name} must be a whole number in 0..{(1 << width) - 1}, but here it is {word.text}"
            self.document.report(message, word.span, f"correct the value, or change the width of {name}")
            return []
        return [Word(str(int(value) >> place & 1), word.span, "number") for place in range(width)]
