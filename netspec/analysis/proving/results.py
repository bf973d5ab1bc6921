"""What a question about a network comes to."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from netspec.analysis.proving.budget import Undecided
from netspec.base import markup
from netspec.base.errors import counted, listing, printable
from netspec.model import words
from netspec.model.domain import Column
from netspec.model.readout import Label
from netspec.numeric.exact import Floats, written

_MOST_SHOWN = 36  # columns of a point
_MOST_CONTRASTED = 8  # outputs

Verdict = Literal["holds", "violated", "unknown"]
Cell = float | int | str | None
Given = Label | dict[str, float] | None  # a class, or each output by name; None where there is no answer


@dataclass(frozen=True)
class Result:
    """It is true, as a condition, only if it holds."""

    claim: str
    verdict: Verdict
    point: dict[str, Cell] | None = None  # of a violation: a value for each column, None being a gap
    answer: Given = None  # the network's, at that point
    expected: Given = None  # there: the spec's answer, or the old network's
    detail: str = ""
    empty: bool = False  # it holds only because its condition never does
    settled: float | None = None  # if unknown: about what share of the claim's inputs has been ruled out
    place: str = ""
    results: tuple[Result, ...] = ()  # if it has parts

    @classmethod
    def unknown(cls, claim: str, stop: Undecided, place: str = "") -> Result:
        if stop.settled is None:
            return cls(claim, "unknown", detail=stop.reason, place=place)
        share = min(99, math.floor(100 * stop.settled))
        detail = f"{stop.reason}; about {share}% of the inputs in question were settled"
        return cls(claim, "unknown", detail=detail, settled=share / 100, place=place)

    @classmethod
    def of_all(cls, claim: str, results: Sequence[Result]) -> Result:
        """It has the verdict, and any point, of the worst part."""
        order = ("violated", "unknown", "holds")
        worst = min(results, key=lambda result: order.index(result.verdict), default=cls(claim, "holds"))
        parts = tuple(results)
        return cls(
            claim, worst.verdict, worst.point, worst.answer, worst.expected, settled=worst.settled, results=parts
        )

    @property
    def ok(self) -> bool:
        return self.verdict == "holds"

    def __bool__(self) -> bool:
        return self.ok

    def __iter__(self) -> Iterator[Result]:
        return iter(self.results or (self,))

    def lines(self) -> list[str]:
        if self.results:
            return [line for result in self.results for line in result.lines()]
        where = f"{self.place}: " if self.place else ""
        lines = [f"{'empty' if self.empty else self.verdict:<8}  {where}{self.claim}"]
        return [printable(line) for line in lines + [" " * 10 + self.detail] * bool(self.detail)]

    def __str__(self) -> str:
        return "\n".join(self.lines())

    def _repr_html_(self) -> str:
        return markup.output(*self._marked_up())

    def _marked_up(self) -> list[str]:
        if self.results:
            return [line for result in self.results for line in result._marked_up()]
        good = None if self.empty or self.verdict == "unknown" else self.ok
        claim = f"{self.place}: {self.claim}" if self.place else self.claim
        heading = markup.badge("empty" if self.empty else self.verdict, good, claim)
        return [heading, markup.paragraph(self.detail, indent=1)] if self.detail else [heading]

    def as_json(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "results"}


def named(columns: Sequence[Column], row: Floats) -> dict[str, Cell]:
    """A row as the user would give it."""
    return {column.name: _cell(column, value) for column, value in zip(columns, row.tolist(), strict=True)}


def _cell(column: Column, value: float) -> Cell:
    if math.isnan(value):
        return None
    if column.type != "category":
        return int(value) if column.type != "real" and value % 1 == 0 and abs(value) < 2**53 else value + 0.0
    if value >= 0:
        return column.categories[int(value)]
    other = "another"
    while other in column.categories:
        other += "'"
    return other


def point_words(point: dict[str, Cell]) -> str:
    """As an `expect` would have it. Of very many columns, those that are 0 are only counted."""
    point = _wide_words(point)
    shown = {name: value for name, value in point.items() if value != 0 or len(point) <= _MOST_SHOWN}
    parts = [f"{_name(name)} = {_value(value)}" for name, value in shown.items()]
    if len(shown) < len(point):
        parts.append(f"0 in {'the other' if shown else 'all'} {counted(len(point) - len(shown), 'column')}")
    return f"({', '.join(parts)})"


def answer_words(answer: Given) -> str:
    if isinstance(answer, dict):
        return ", ".join(f"{name} = {_value(value)}" for name, value in _wide_words(answer).items())
    return "no class" if answer is None else str(answer)


def _wide_words(values: Mapping[str, Cell]) -> dict[str, Cell]:
    """A word that is too wide for one column is still easier to read as a number."""
    return words.joined(values, lambda _, width: width > words.WIDEST)


def contrast(one: Given, other: Given) -> tuple[str, str]:
    """Two answers in words. Of many outputs, only the first that differ are shown, with a bus as one number."""
    if not (isinstance(one, dict) and isinstance(other, dict) and len(one) > _MOST_CONTRASTED):
        return answer_words(one), answer_words(other)
    one_joined, other_joined = (words.joined(answer, lambda *_: True) for answer in (one, other))
    names = [name for name in one_joined if one_joined[name] != other_joined[name]]
    first, second = ([f"{name} = {_value(answer[name])}" for name in names] for answer in (one_joined, other_joined))
    return listing(first, _MOST_CONTRASTED), listing(second, _MOST_CONTRASTED)


def _name(text: str) -> str:
    return text if text.isidentifier() else '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'


def _value(value: Cell) -> str:
    if isinstance(value, int):
        return str(value)
    return "missing" if value is None else _name(value) if isinstance(value, str) else written(value)
