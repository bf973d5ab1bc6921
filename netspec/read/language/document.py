"""The text of a spec, places in it, and the problems found so far."""

from __future__ import annotations

import re
from fractions import Fraction
from itertools import islice

import numpy as np

from netspec.base import limits
from netspec.base.errors import NetspecError, Place, Problem
from netspec.base.lazy import cached_property
from netspec.numeric.exact import Ints
from netspec.read.language.syntax import Span, Word, as_float

NUMBER = r"[-+]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"
_MOST_PROBLEMS = 100

# Plain strings and comments, which are kept as typed; then what a word processor puts in place of plain characters.
_TYPOGRAPHY = r"""(?x)
    (?P<kept> "(?:[^"\\\n]|\\.)*+" | (?<!\w)'(?:[^'\\\n]|\\.)*+' | \#.* )
  | (?P<double> (?<!\w)["“”„] (?: (?:[^"“”„\\\n]|\\.)*+ | [\#.\s]*+ ) ["“”] )
  | (?P<single> (?<!\w)[‘’] (?:[^‘’\n]|’(?=\w))*+ ’ )
  | (?P<dash> [\u2010-\u2014\u2212] )
  | (?P<space> [\u00a0\u2000-\u200b\u202f\u205f\u2060\u3000\ufeff] )
"""


def plain(text: str) -> str:
    """Undo a word processor's dashes, quotes and spaces, but not inside quotes. Offsets do not move."""

    def undo(match: re.Match[str]) -> str:
        mark = {"double": '"', "single": "'", "dash": "-", "space": " "}.get(match.lastgroup or "")
        if mark is None:
            return match[0]
        return mark if len(match[0]) == 1 else mark + match[0][1:-1] + mark

    return text if text.isascii() else re.sub(_TYPOGRAPHY, undo, text)


class Document:
    """A span in it is a pair of offsets into `text`, whose line endings are all line feeds."""

    def __init__(self, text: str, file: str) -> None:
        self.text = text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
        self.file = file
        self.problems: list[Problem] = []
        self.constants: dict[str, Fraction | None] = {}  # the value of each `const`; None has been reported

    @cached_property
    def lines_of_text(self) -> list[str]:
        return self.text.split("\n")

    @cached_property
    def line_starts(self) -> Ints:
        return np.cumsum([0, *(len(line) + 1 for line in self.lines_of_text[:-1])])

    @property
    def digest(self) -> str:
        import hashlib

        return hashlib.sha256(self.text.encode(errors="surrogatepass")).hexdigest()

    def lines(self, offsets: list[int]) -> Ints:
        """The number of the line that each offset is on, counting from 1."""
        return np.searchsorted(self.line_starts, offsets, "right").astype(np.int64)

    def place(self, span: Span) -> Place:
        line = int(self.lines([span[0]])[0])
        column = span[0] - int(self.line_starts[line - 1]) + 1
        return Place(self.file, line, column, max(1, span[1] - span[0]), self.lines_of_text[line - 1])

    def coordinate(self, point: Span, position: int) -> Span:
        """Where one number of a point is. Points are many, so they do not carry this."""
        start, end = point
        found = re.finditer(rf"#.*|&\S+|({NUMBER})", plain(self.text[start:end]))  # comments and anchors hold none
        numbers = (match for match in found if match[1])
        number = next(islice(numbers, position, None), None)
        return (start + number.start(), start + number.end()) if number else point

    def report(self, message: str, span: Span, help: str, other: Span | None = None) -> None:
        """Note a problem and go on, so that one run finds them all."""
        self.problems.append(Problem(message, self.place(span), help, other and self.place(other)))
        if len(self.problems) >= _MOST_PROBLEMS:
            raise self.error()

    def fatal(self, message: str, span: Span, help: str) -> NetspecError:
        """A problem after which the rest cannot be understood."""
        self.report(message, span, help)
        return self.error()

    def error(self) -> NetspecError:
        """Every problem, in reading order; those of other files come last."""

        def order(problem: Problem) -> tuple[int, int, int]:
            place = problem.place
            return (0, place.line, place.column) if place and place.file == self.file else (1, 0, 0)

        return NetspecError(sorted(dict.fromkeys(self.problems), key=order))

    def report_size(self, span: Span) -> None:
        self.report(
            "this number is too large, or has too many digits",
            span,
            f"rescale or round it: the limits are {limits.MAGNITUDE:g} in size, and {limits.DIGITS} digits",
        )

    def number(self, word: Word) -> float | None:
        """The value of a number, or None, once reported, if it is past the limits."""
        value = as_float(word.text)
        if abs(value) <= limits.MAGNITUDE:
            return value + 0.0  # which turns -0.0 into 0.0
        self.report_size(word.span)
        return None

    def number_or_constant(self, word: Word, advice: str) -> float | None:
        """The same, where the word may also name a `const`, with or without a sign. `advice` is for any other."""
        if word.kind == "number":
            return self.number(word)
        name = word.text.lstrip("+-")
        if name not in self.constants:
            self.report(f"expected a number here, but found '{word.text}'", word.span, advice)
        value = self.constants.get(name)
        return None if value is None else float(-value if word.text.startswith("-") else value)

    def too_deep(self, span: Span) -> NetspecError:
        message = f"this is nested more than {limits.NESTING} deep"
        return self.fatal(message, span, "remove brackets, or name a part of a condition as a region")
