"""The look that all pictures share."""

from __future__ import annotations

from collections.abc import Sequence
from math import ceil
from typing import Any, Literal

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties, findfont, get_font
from matplotlib.text import Text

from netspec.pictures.scenes import palette

COLOURS = len(palette.COLOURS)
INK = "#222222"
GREY = "#666666"
POSITIVE = palette.COLOURS[0]
NEGATIVE = palette.COLOURS[5]
BACKED: dict[str, Any] = {"boxstyle": "round,pad=0.15", "facecolor": "white", "edgecolor": "none"}  # behind a text


def colour(position: int) -> str:
    return palette.COLOURS[position % COLOURS]


def tint(position: int, strength: float = 0.27) -> tuple[float, float, float]:
    red, green, blue = 1 - strength * (1 - np.array(to_rgb(colour(position))))
    return red, green, blue


def shade(position: int) -> tuple[float, float, float]:
    """Dark enough for text on the class's tint."""
    red, green, blue = 0.62 * np.array(to_rgb(colour(position)))
    return red, green, blue


def marker(position: int) -> str:
    return palette.MARKERS[position % len(palette.MARKERS)]


def new_figure(width: float, height: float, layout: Literal["compressed", "constrained"] = "compressed") -> Figure:
    return Figure((width, height), layout=layout, facecolor="white")


def panels(count: int, width: float, height: float, across: int = 3) -> tuple[Figure, list[Axes]]:
    """So many axes, in rows that are as even as can be."""
    down = ceil(count / across)
    across = ceil(count / down)
    figure = new_figure(width * across, height * down)
    grid = figure.add_gridspec(down, across)
    return figure, [figure.add_subplot(grid[divmod(n, across)]) for n in range(count)]


def legend(ax: Axes | Figure, entries: Sequence[tuple[Any, str]], **place: Any) -> None:
    """To the right of the axes, unless `place` has other arguments for matplotlib."""
    if not entries:
        return
    handles: list[Artist] = [handle for handle, _ in entries]
    beside: dict[str, Any] = {"loc": "upper left", "bbox_to_anchor": (1.02, 1), "ncols": 1 + len(entries) // 17}
    made = ax.legend(handles, ["."] * len(entries), handleheight=1.3, borderaxespad=0, frameon=False, **beside | place)
    # Set afterwards, since matplotlib drops a label that starts with an underscore.
    for text, (_, label) in zip(made.get_texts(), entries, strict=True):
        text.set_text(label)


def caption(figure: Figure, lines: Sequence[str]) -> None:
    import textwrap

    if text := " ".join(filter(None, lines)):
        wrapped = textwrap.fill(text, int(13 * figure.get_figwidth()))
        figure.supxlabel(wrapped.replace("\xa0", " "), fontsize=9, color=GREY)


def finished(figure: Figure) -> Figure:
    """Keep names as text: `$x$` is no formula, and a letter that the font lacks is its code point, not a box."""
    known = get_font(findfont(FontProperties())).get_charmap()
    for text in figure.findobj(Text):
        text.set_parse_math(False)
        text.set_usetex(False)
        text.set_text("".join(c if c == "\n" or ord(c) in known else f"[U+{ord(c):04X}]" for c in text.get_text()))
    return figure
