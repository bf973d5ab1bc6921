"""The parts of an explanation. They keep formulas and tables apart from prose, for the formats that typeset them."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

from netspec.base.errors import counted, printable

MOST_LINES = 30  # of any one list
MOST_TERMS = 12


@dataclass(frozen=True)
class Math:
    """A formula in netspec's own words and signs. Names stay outside it: `{0}` stands for the first."""

    template: str
    names: Sequence[str] = ()

    def __str__(self) -> str:
        return self.template.format(*self.names)


class Line:
    """Prose and formulas, in a row."""

    def __init__(self, *pieces: str | Math, indent: int = 0) -> None:
        self.pieces = pieces
        self.indent = indent

    def __str__(self) -> str:
        return "".join(map(str, self.pieces))

    def under(self) -> Line:
        """As a detail of the line before."""
        return Line(*self.pieces, indent=self.indent + 1)


@dataclass(frozen=True)
class Table:
    rows: Sequence[Sequence[str]]  # the first has the headings, and a row of one cell spans the table
    lines: Sequence[str]  # the same as plain text


Block = str | Line | Table


class Step(NamedTuple):
    title: str
    intro: str | Line
    blocks: Sequence[Block]
    minor: bool = False  # it is a part of the step before

    @property
    def lines(self) -> list[str]:
        """The blocks as plain text."""
        lines: list[str] = []
        for block in self.blocks:
            if isinstance(block, Table):
                lines += block.lines
            else:
                line = as_line(block)
                lines.append("  " * line.indent + str(line))
        return lines

    def __str__(self) -> str:
        heading = [self.title, str(self.intro)] if self.intro else [self.title]
        lines = heading + [f"  {line}".rstrip() for line in self.lines]
        return "\n".join(map(printable, lines))


def as_line(text: str | Line) -> Line:
    return Line(text) if isinstance(text, str) else text


def first_groups(groups: Iterable[Iterable[Block]], count: int, noun: str) -> list[Block]:
    """The blocks of the first few of so many things, and a line for the rest."""
    shown = [block for group in islice(groups, MOST_LINES) for block in group]
    if count > MOST_LINES:
        shown.append(f"... and {counted(count - MOST_LINES, 'more ' + noun)}")
    return shown


def first_lines(lines: Iterable[Block], count: int, noun: str) -> list[Block]:
    return first_groups(([line] for line in lines), count, noun)
