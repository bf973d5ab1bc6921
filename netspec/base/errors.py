"""Source positions, and the one error that input can cause."""

from __future__ import annotations

import importlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from types import ModuleType

_SHOWN_WIDTH = 100
_SHOWN_PROBLEMS = 20


def printable(text: object) -> str:
    """Users' text with control characters spelt out, so that it cannot steer a terminal."""
    whole = str(text)
    return whole if whole.isprintable() else "".join(c if c.isprintable() else ascii(c)[1:-1] for c in whole)


def listing(items: Iterable[object], most: int = 10) -> str:
    """`a, b, c and 4 more`."""
    every = list(items)
    shown = ", ".join(map(str, every[:most]))
    return shown if len(every) <= most else f"{shown} and {len(every) - most:,} more"


def counted(number: int, noun: str) -> str:
    """`1 row`, `2 classes`."""
    ending = "" if number == 1 else "es" if noun.endswith("s") else "s"
    return f"{number:,} {noun}{ending}"


def closest(name: str, choices: Iterable[str]) -> str | None:
    """The choice of which the name may be a misspelling."""
    import difflib

    folded = {choice.casefold(): choice for choice in choices}
    close = difflib.get_close_matches(name.casefold(), folded, n=1)
    return folded[close[0]] if close else None


def nearest(name: str, choices: Iterable[str]) -> str:
    """Advice for a name that is not among the choices."""
    distinct = {choice.casefold(): choice for choice in choices}.values()
    if (close := closest(name, distinct)) is not None:
        return f"did you mean {close}?"
    return f"choose from {listing(distinct, 16)}" if distinct else ""


@dataclass(frozen=True)
class Place:
    """A span of a file. Lines and columns count from 1; 0 is unknown. `text` is the whole line."""

    file: str
    line: int = 0
    column: int = 0
    width: int = 1
    text: str = ""

    def __str__(self) -> str:
        return ":".join([self.file, *(str(n) for n in (self.line, self.column) if n)])

    def excerpt(self) -> list[str]:
        """The line with a caret under the span."""
        if not (self.text and self.column):
            return []
        start = max(0, self.column - _SHOWN_WIDTH // 2) if len(self.text) > _SHOWN_WIDTH else 0
        text = self.text[start : start + _SHOWN_WIDTH].replace("\t", " ")
        at = self.column - 1 - start
        width = max(1, len(printable(text[at : at + self.width])))
        return [f"  {text}", "  " + " " * len(printable(text[:at])) + "^" * width]


class Located(str):
    """The text `place: message`, which also keeps the two apart, so that an editor can mark the place."""

    place: Place
    message: str

    @classmethod
    def at(cls, place: Place, message: str) -> Located:
        text = cls(f"{place}: {message}")
        text.place = place
        text.message = message
        return text


@dataclass(frozen=True)
class Problem:
    """What is wrong, where, and what to try. `other` is the second of two places that disagree."""

    message: str
    place: Place | None = None
    help: str = ""
    other: Place | None = None
    by_option: str = ""  # a second remedy, which needs an option; the playground and editors have none to give

    def __str__(self) -> str:
        lines = [f"error: {self.message}"]
        if self.place:
            lines = [f"{self.place}: {lines[0]}", *self.place.excerpt()]
        if self.other:
            lines += [f"{self.other}: note: the other one is here", *self.other.excerpt()]
        if self.help:
            lines.append(f"help: {self.help}, or {self.by_option}" if self.by_option else f"help: {self.help}")
        return "\n".join(map(printable, lines))


class NetspecError(ValueError):
    """The root of every error that input can cause. `problems` holds each one that was found."""

    def __init__(self, message: str | Iterable[Problem], place: Place | None = None, help: str = "") -> None:
        self.problems = (Problem(message, place, help),) if isinstance(message, str) else tuple(message)
        super().__init__(self.problems)

    def __str__(self) -> str:
        shown = [str(problem) for problem in self.problems[:_SHOWN_PROBLEMS]]
        if len(self.problems) > _SHOWN_PROBLEMS:
            shown.append(f"... and {len(self.problems) - _SHOWN_PROBLEMS:,} more")
        return "\n".join(shown)


def require(holds: object, complaint: str, help: str = "") -> None:
    if not holds:
        raise NetspecError(complaint, help=help)


@contextmanager
def located(place: Place) -> Iterator[None]:
    """Give this place to an error that has none."""
    try:
        yield
    except NetspecError as error:
        raise NetspecError(replace(problem, place=problem.place or place) for problem in error.problems) from None


def optional(module: str, extra: str) -> ModuleType:
    """Import a library that only an extra installs."""
    try:
        return importlib.import_module(module)
    except NetspecError:  # in a browser, where nothing can be installed, the import gives its own advice
        raise
    except ImportError as error:
        advice = f'in your clone of netspec, run: pip install ".[{extra}]"'
        raise NetspecError(f"this needs {module}, which is not installed", help=advice) from error
