"""The weight table as a LaTeX document, for pdflatex."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice, zip_longest
from typing import BinaryIO

from netspec.convert.tables.details import detail_pieces
from netspec.convert.tables.wording import DETAILS
from netspec.export.escape import latex
from netspec.export.tables.content import NUMBER_HEADINGS, Section, notes, sections
from netspec.export.writing import Options, write_lines
from netspec.model.circuit import Circuit

PREAMBLE = r"""\documentclass{article}
\usepackage[T1]{fontenc}
\IfFileExists{lmodern.sty}{\usepackage{lmodern}}{}
\usepackage[margin=2cm]{geometry}
\usepackage{array,longtable}
\setlength{\parindent}{0pt}
\setlength{\LTleft}{0pt}
\begin{document}"""

# Each column's share of the line, for a table too large to be set at its natural width.
_SHARES = {
    "unit": 0.1,
    "bias": 0.2,
    "threshold": 0.2,
    "layer": 0.12,
    "strict": 0.05,
    "order": 0.05,
    "class": 0.12,
    "output": 0.12,
    "pass": 0.04,
    "row": 0.04,
    "target": 0.08,
}
_COLUMN_GAP = 0.025
_LINE_LETTERS = 80
_ROW_LETTERS = 600  # a page cannot break within a row
_DIGIT_RUN = 10
_SHORT_ROWS = 25


def write(circuit: Circuit, file: BinaryIO, options: Options) -> tuple[str, ...]:
    remarks = [*notes(circuit, options.fictive), *options.provenance.sentences]
    write_lines(file, document("Weight table", remarks, sections(circuit, latex, number, options.fictive)))
    write_lines(file, (f"% {DETAILS}{piece}" for piece in detail_pieces(circuit)))
    return ()


def document(title: str, remarks: Iterable[str], tables: Iterable[Section]) -> Iterator[str]:
    yield from (PREAMBLE, rf"\section*{{{title}}}")
    yield from (latex(remark).replace("{>}=", r"$\geq$").replace("{<}=", r"$\leq$") + r"\par" for remark in remarks)
    yield from chain.from_iterable(map(_section, tables))
    yield r"\end{document}"


def number(digits: str) -> str:
    mantissa, _, exponent = digits.partition("e")
    if len(mantissa) > 2 * _DIGIT_RUN:
        mantissa = r"\allowbreak".join(mantissa[n : n + _DIGIT_RUN] for n in range(0, len(mantissa), _DIGIT_RUN))
    return rf"${mantissa}\times10^{{{int(exponent)}}}$" if exponent else f"${mantissa}$"


def _fixed_columns(headings: list[str]) -> list[str]:
    """With fixed widths, longtable needs no second run to line up. Columns with no share split what is left."""
    left = 1 - sum(_SHARES.get(heading, 0) + _COLUMN_GAP for heading in headings)
    usual = left / max(1, len(set(headings) - set(_SHARES)))
    shares = (_SHARES.get(heading, usual) for heading in headings)
    return [rf">{{\raggedright\arraybackslash}}p{{{share:.3f}\linewidth}}" for share in shares]


def _section(section: Section) -> Iterator[str]:
    yield rf"\subsection*{{{section.title}}}"
    yield rf"{section.lead}\par\nopagebreak\smallskip" if section.lead else ""
    yield from table(section.headings, section.rows)


def table(headings: list[str], rows: Iterator[list[Sequence[str]]]) -> Iterator[str]:
    sample = list(islice(rows, _SHORT_ROWS + 1))
    widths = [max(len(" ".join(cell).replace("$", "")) for cell in column) for column in zip(*sample, strict=True)]
    if len(sample) <= _SHORT_ROWS and sum(widths) <= _LINE_LETTERS:
        kind = "tabular"
        columns = ["r" if heading in NUMBER_HEADINGS else "l" for heading in headings]
        after_head = ""
        end = r"\hline"
    else:
        kind = "longtable"
        columns = _fixed_columns(headings)
        after_head = r" \endhead \hline \endfoot"
        end = ""
    yield rf"\begin{{{kind}}}{{{''.join(columns)}}}"
    yield rf"\hline {' & '.join(headings)} \\ \hline{after_head}"
    for row in chain(sample, rows):
        yield from (" & ".join(cells) + r" \\" for cells in zip_longest(*map(_wrapped, row), fillvalue=""))
    yield rf"{end}\end{{{kind}}}"


def _wrapped(pieces: Sequence[str]) -> list[str]:
    rows = [""]
    for piece in pieces:
        if rows[-1] and len(rows[-1]) + len(piece) > _ROW_LETTERS:
            rows.append("")
        rows[-1] += f" {piece}" if rows[-1] else piece
    return rows
