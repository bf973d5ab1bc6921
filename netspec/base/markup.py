"""Pieces of HTML for a notebook's output. Every text is escaped here.

They take their colours from the page round them, so that they suit a light theme and a dark one. Styles are inline,
because some notebooks drop a style sheet, and others apply it to the whole page.
"""

from __future__ import annotations

from collections.abc import Collection, Sequence
from html import escape

from netspec.base.errors import printable

# White on each has a contrast of over 4.5 to 1. Blue and orange stay apart for colour-blind readers.
_BADGES = {True: "#0067a3", False: "#b34700", None: "#666666"}
_CELL = "padding:.15em .7em;vertical-align:top;border-bottom:1px solid #8884"


def text(words: object) -> str:
    return escape(printable(words))


def output(*pieces: str) -> str:
    """The classes keep MathJax from reading two dollar signs in users' names as a formula."""
    return f'<div class="netspec tex2jax_ignore mathjax_ignore">{"".join(pieces)}</div>'


def paragraph(words: str, indent: int = 0) -> str:
    return f'<p style="margin:.3em 0 .3em {2 * indent}em">{text(words)}</p>'


def preformatted(words: str) -> str:
    lines = "\n".join(map(text, words.split("\n")))
    return f'<pre style="color:inherit;background:none;overflow-x:auto">{lines}</pre>'


def badge(word: str, good: bool | None, rest: str = "") -> str:
    """A line that starts with a verdict."""
    style = f"color:white;background:{_BADGES[good]};padding:.1em .5em;border-radius:.3em"
    return f'<p style="margin:.4em 0"><b style="{style}">{text(word)}</b> {text(rest)}</p>'


def table(
    rows: Sequence[Sequence[str]], *, headed: bool = True, bold: Collection[int] = (), right: Collection[int] = ()
) -> str:
    """A row of one cell spans the table. `bold` has positions of rows, and `right` of columns."""
    width = max(map(len, rows), default=1)
    lines = []
    for position, row in enumerate(rows):
        tag = "th" if headed and not position else "td"
        span = f' colspan="{width}"' if len(row) == 1 else ""
        style = _CELL + (";font-weight:bold" if position in bold else "")
        cells = (
            f'<{tag}{span} style="{style};text-align:{"right" if n in right else "left"}">{text(cell)}</{tag}>'
            for n, cell in enumerate(row)
        )
        lines.append(f"<tr>{''.join(cells)}</tr>")
    opening = '<table style="border-collapse:collapse;color:inherit;margin:.5em 0">'
    return f'<div style="overflow-x:auto">{opening}{"".join(lines)}</table></div>'
