"""An explanation as Markdown, or as a LaTeX document for pdflatex."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby

from netspec.explain.step import Line, Math, Step, Table, as_line
from netspec.export import escape
from netspec.export.tables import latex, markdown

_NUMBER = r"[0-9]+(?:\.[0-9]+)?(?:\.\.\.)?(?:e[-+]?[0-9]+)?"
_SIGNED = rf"-?{_NUMBER}"
# In prose: a point, a signed number, or one of the formulas in the notes of a weight table.
_IN_PROSE = re.compile(
    rf"(\({_SIGNED}(?:, {_SIGNED})*\)|(?<!\S)[-+]?{_NUMBER}(?=[,.;:]?(?:\s|$))"
    r"|\bs = w\.x (?:\+ b|- threshold)\b|\bs >=? 0\b)"
)
_SIGNS = {
    ">=": r"\geq ",
    "->": r"\to ",
    "*": r"\cdot ",
    "...": r"\ldots ",
    ".x": r"\cdot x",
    ", ": r",\allowbreak ",
    ": ": r"\colon\ ",
    "not ": r"\lnot ",
    " and ": r"\land ",
    " or ": r"\lor ",
    " in all": r"\mbox{ in all}",
    **{word: rf"\mathrm{{{word}}}" for word in ("true", "false", "max", "min", "tanh", "floor", "threshold")},
}
_TOKEN = re.compile("|".join([r"\{(?P<name>[0-9]+)\}", f"(?P<number>{_NUMBER})", *map(re.escape, _SIGNS)]))
_SYMBOL = re.compile(r"([A-Za-z])([0-9]*)")
_LIST_MARK = re.compile(r"^([0-9]*)([-+.)])(?=\s|$)")


def as_markdown(title: str, remarks: Sequence[str], steps: Sequence[Step]) -> str:
    """Formulas are plain text, which every viewer shows, and in which names can be escaped."""
    parts = [f"# {escape.markdown(title)}", *map(_markdown_line, remarks)]
    for step in steps:
        parts.append(f"{'###' if step.minor else '##'} {escape.markdown(step.title)}")
        if step.intro:
            parts.append(_markdown_line(step.intro))
        for run in _runs(step):
            if isinstance(run, Table):
                headings, rows = _cells(run, escape.markdown)
                parts.append("\n".join(markdown.table(headings, rows)))
            else:
                parts.append("\n".join(f"{'  ' * line.indent}- {_markdown_line(line)}" for line in run))
    return "\n\n".join(parts) + "\n"


def as_latex(title: str, remarks: Sequence[str], steps: Sequence[Step]) -> str:
    parts = [latex.PREAMBLE, r"\raggedright", rf"\section*{{{escape.latex(title)}}}"]
    parts += [rf"{_prose(remark)}\par" for remark in remarks]
    for step in steps:
        parts += ["", rf"\{'subsubsection' if step.minor else 'subsection'}*{{{_prose(step.title)}}}"]
        if step.intro:
            parts.append(rf"{_latex_line(step.intro)}\par\smallskip")
        for run in _runs(step):
            if isinstance(run, Table):
                parts += [*latex.table(*_cells(run, _prose)), r"\par\smallskip"]
            else:
                for line in run:
                    margin = 1 + 1.5 * line.indent
                    parts.append(rf"{{\leftskip={margin + 1}em\hspace*{{-1em}}{_latex_line(line)}\par}}")
    return "\n".join([*parts, r"\end{document}", ""])


def _runs(step: Step) -> Iterator[Table | list[Line]]:
    """The tables, and the lines between them."""
    for _, run in groupby(filter(None, step.blocks), lambda block: isinstance(block, Table)):
        blocks = list(run)
        yield from (block for block in blocks if isinstance(block, Table))
        if lines := [as_line(block) for block in blocks if not isinstance(block, Table)]:
            yield lines


def _cells(table: Table, text: Callable[[str], str]) -> tuple[list[str], Iterator[list[Sequence[str]]]]:
    headings, *rows = table.rows
    return list(headings), ([[text(cell)] for cell in [*row, *[""] * (len(headings) - len(row))]] for row in rows)


def _markdown_line(line: str | Line) -> str:
    """A name at its start must not begin a list, or a block of code."""
    return _LIST_MARK.sub(r"\1\\\2", escape.markdown(str(line)).strip())


def _latex_line(line: str | Line) -> str:
    return "".join(_math(piece) if isinstance(piece, Math) else _prose(piece) for piece in as_line(line).pieces)


def _prose(text: str) -> str:
    parts = _IN_PROSE.split(text)
    return "".join(_math(Math(part)) if n % 2 else _words(part) for n, part in enumerate(parts))


def _words(text: str) -> str:
    return escape.latex(text).replace(",{} ", ", ")


def _math(formula: Math) -> str:
    def token(match: re.Match[str]) -> str:
        if match["name"]:
            return _name(formula.names[int(match["name"])])
        if match["number"]:
            mantissa, dots, exponent = match["number"].partition("...")
            if not dots:
                return latex.number(mantissa).strip("$")
            return rf"{mantissa}\ldots " + (rf"\times10^{{{int(exponent[1:])}}}" if exponent else "")
        return _SIGNS[match[0]]

    return f"${_TOKEN.sub(token, formula.template)}$"


def _name(name: str) -> str:
    """x1 is x with a subscript. Any name but a letter and digits stays text."""
    if symbol := _SYMBOL.fullmatch(name):
        return f"{symbol[1]}_{{{symbol[2]}}}" if symbol[2] else f"{{{symbol[1]}}}"
    return rf"\mathop{{\mbox{{\itshape {_words(name)}\/}}}}{{}}"
