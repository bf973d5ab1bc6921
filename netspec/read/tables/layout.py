"""Finding the header and the start of the data among the first rows of a sheet or a text file."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from netspec.base.errors import counted, listing
from netspec.read.tables.cells import GAPS, Cells, Words, is_number, is_word, number_and_unit, readings
from netspec.read.tables.table import Block, is_serial, table_error

Row = tuple[int, list[str]]  # a line number and trimmed cells. A blank line has no cells.

_TITLE_ROWS = 50  # the most that may stand above the data
_TYPED_CELLS = 5_000  # enough to tell the columns of numbers
_REPEATS = "skipped each line that repeats the header"
# What stands under a column's name: a unit, anything in brackets, a type, or the rule of a Markdown table.
_UNIT = re.compile(
    r"""(?x) [(\[].*[)\]] | :?-+:? | [%‰$€£¥] | °.? | \w{1,4}/\w{1,4}\^?\d?
    | [kcdmµμunhMG]?(?:m\^?[23²³]?|[gslLVAWJNKTΩ]|Hz|Pa|Wh|Ah|bar|mol|cal|rad|[Oo]hm)
    | (?i: [cfh] | deg\ ?[cf]? | degrees | min | sec | hrs? | hours | days | years | yrs? | in | ft | lbs? | oz | mph
         | rpm | psi | pp[mb] | lux | lx | db | mmhg | bpm | usd | eur | gbp | pcs | count | units? | percent
         | float\d* | int\d* | integer | double | real | number | numeric | continuous )"""
)


@dataclass(frozen=True)
class Layout:
    file: str
    header: list[str]
    start: int  # the first line that may hold data
    sample: list[list[str]]  # the first cells of each column
    notices: list[str]
    header_row: Row | None = None  # as it stands in the file

    @property
    def empty(self) -> set[int]:
        return {n for n, column in enumerate(self.sample) if column and not any(column)}

    @property
    def text(self) -> set[int]:
        firsts = [set(column[:_TITLE_ROWS]) for column in self.sample]
        return {n for n, cells in enumerate(firsts) if any(is_word(c) and not number_and_unit(c)[1] for c in cells)}

    def block(self, rows: Iterable[Row], wanted: Collection[int]) -> Block:
        """Rows of text as columns. It is not known which cells a short row lacks, so it has no values."""
        width = len(self.header)
        empty = self.empty
        needed = max((n + 1 for n in range(width) if n not in empty), default=0)
        lines, kept = [], []
        for line, cells in rows:
            if not cells and width > 1:  # in a single column, a blank line is a gap
                continue
            if self.header_row and cells == self.header_row[1]:  # as when files are joined
                if _REPEATS not in self.notices:
                    self.notices.append(_REPEATS)
                continue
            if len(cells) != width:
                if any(cells[width:]):
                    raise table_error(
                        self.file,
                        f"this row has {len(cells)} cells, but the table has {counted(width, 'column')}",
                        "put quotes round a cell that holds the delimiter, or name the right one with --delimiter",
                        line,
                    )
                cells = (cells if len(cells) >= needed else []) + [""] * width
            lines.append(line)
            kept.append(cells)
        columns: dict[int, Cells] = {n: Words.of([cells[n] for cells in kept]) for n in wanted}
        return Block(columns, np.array(lines, dtype=np.int64))


def usual_width(rows: Sequence[Row]) -> int:
    """The commonest number of cells; of equals, the one that comes last."""
    return Counter(len(cells) for _, cells in reversed(rows)).most_common(1)[0][0]


def find_layout(
    file: str, rows: Sequence[Row], header: bool | None = None, quoted: Callable[[int], bool] = lambda line: False
) -> Layout:
    """`header` is the user's word on whether there is one. `quoted` tells whether a line starts with a quote."""
    rows = [row for row in rows if any(row[1])]
    if not rows:
        raise table_error(file, "this file is empty")
    width = usual_width(rows)
    first = rows[: _TITLE_ROWS + _TYPED_CELLS // width]
    at, start = _header_and_start([cells for _, cells in first], width)
    notices: list[str] = []
    if header is None and at is None and start < len(first):
        header = _is_header(file, [row for row in first[start:] if len(row[1]) >= width], width, notices)
    if header and at is None and start < len(rows):
        at = start
        start += 1
    elif header is False and at is not None:
        start = at
        at = None

    body = [row for row in rows[start:] if len(row[1]) >= width]
    if at is not None:
        names = _fitted(file, rows[at], [cells for _, cells in body], width, all(quoted(line) for line, _ in body))
    else:
        names = [""] * width
        notices.append("there is no header, so the columns are named by number: x1, x2 and so on")
        line, cells = rows[start - 1]
        is_next_to_data = 0 < start < len(rows) and line + 1 == rows[start][0]
        if is_next_to_data and len(cells) != width and not cells[0].startswith("#") and header is None:
            raise _misfit(file, rows[start - 1], width)
    if skipped := [line for n, (line, _) in enumerate(rows[:start]) if n != at]:
        notices.append(f"skipped {'line' if len(skipped) == 1 else 'lines'} {listing(skipped)}, above the data")
    header_row = None if at is None else rows[at]
    data = [cells for _, cells in body if header_row is None or cells != header_row[1]]
    sample = [[cells[n] if n < len(cells) else "" for cells in data] for n in range(len(names))]
    first_line = rows[start - 1][0] + 1 if start else 1
    if header_row is None and 0 < start < len(rows):  # an empty row below a title is not yet data
        first_line = rows[start][0]
    return Layout(file, names, first_line, sample, notices, header_row)


def _header_and_start(rows: list[list[str]], width: int) -> tuple[int | None, int]:
    """The positions of the first row of data, and of a header that has words where the data has numbers."""
    filled = [sum(map(bool, cells)) for cells in rows]
    low = len(rows) // 2
    body = [cells for cells in rows[low:] if len(cells) == width]
    usual = sorted(filled[low:])[len(filled[low:]) // 2]
    numeric = [n for n in range(width) if _mostly_numbers([cells[n] for cells in body])]
    full = [n for n, cells in enumerate(rows) if len(cells) >= width and 2 * filled[n] > usual] or [0]
    if not numeric:
        return None, full[0]

    heads: list[int] = []  # rows with words, and no numbers, where the numbers go
    in_data = False
    for at, cells in enumerate(rows[:_TITLE_ROWS]):
        held = [cells[n] for n in numeric] if len(cells) >= width else cells
        if any(map(is_number, held)):
            in_data |= len(cells) >= width and at in full
        elif any(map(is_word, held)) and (not in_data or (at in full and filled[at] > max(filled[:at]))):
            in_data = any(n in full for n in heads) and len(cells) >= width and _recurring(rows[at:], width) > 0
            if not in_data:
                heads.append(at)

    def is_units(at: int) -> bool:
        under_names = [rows[at][n] for n in numeric if n < len(rows[at]) and rows[at][n]]
        known = sum(bool(_UNIT.fullmatch(cell)) for cell in under_names)
        return at - 1 in heads and filled[at - 1] >= max(filled[at], usual - 1) and 2 * known >= len(under_names)

    # A title, or a row that names groups of columns, has fewer distinct cells than the header.
    best = max((n for n in heads if not is_units(n)), key=lambda n: (len(set(rows[n]) - GAPS), n), default=None)
    if best is None or 2 * filled[best] < usual or filled[best] == 1 < len(rows[best]) - 1:
        after = heads[-1] + 1 if heads else 0
        return None, next((n for n in range(after, len(rows)) if len(rows[n]) >= width), 0)
    if filled[best] == len(rows[best]) == 1 < width:
        return None, heads[-1] + 1
    # Any other row of words below the header is faulty data, and must not vanish.
    faulty = [n for n in heads if n > best and filled[n] >= usual and not is_units(n) and rows[n] != rows[best]]
    return best, faulty[0] if faulty else heads[-1] + 1


def _recurring(rows: list[list[str]], width: int) -> int:
    """How many of the first row's words turn up again further down their columns, in rows that differ from it."""
    below = [cells for cells in rows[1:] if len(cells) == width and cells != rows[0]]
    return sum(is_word(cell) and any(other[n] == cell for other in below) for n, cell in enumerate(rows[0][:width]))


def _mostly_numbers(cells: Sequence[str]) -> bool:
    present = [cell for cell in cells if cell not in GAPS]
    return 2 * sum(map(is_number, present)) >= len(present) > 0


def _is_header(file: str, rows: list[Row], width: int, notices: list[str]) -> bool | None:
    """For a first row with cells of the same kinds as the rows below. None if nothing suggests a header."""
    if not rows:
        return True
    cells = [row[1][:width] for row in rows]
    if any(map(is_number, cells[0])):
        verdict = _numbers_name_columns(cells) if len(cells) > 1 else False
        if verdict:
            notices.append(f"line {rows[0][0]} is taken as the header, though it holds numbers")
    else:
        verdict = _words_name_columns(cells)
    if verdict is None:
        message = f"this line may be the header or a row of data: {listing(cells[0], 6)}"
        raise table_error(file, message, "say which, with --header or --no-header", rows[0][0])
    return verdict or None


def _words_name_columns(rows: list[list[str]]) -> bool | None:
    """Names do not turn up again in their columns, and values do. None if there are signs of both."""
    words = sum(map(is_word, rows[0]))
    recurring = _recurring(rows, len(rows[0]))
    if 2 * recurring > words or not words or any(map(_mostly_numbers, zip(*rows[1:], strict=True))):
        return False
    return None if recurring or 2 * rows[1:].count(rows[0]) >= len(rows) - 1 > 0 else True


def _numbers_name_columns(rows: list[list[str]]) -> bool | None:
    """Whether a first row such as `0,1,2,class` or `name,2019,2020` is a header. None if it may well be either."""
    top = rows[0]
    columns = list(zip(*rows[1:], strict=True))
    numbers = [min(readings(cell).values()) for cell in top if is_number(cell)]
    words = [(cell, column) for cell, column in zip(top, columns, strict=True) if is_word(cell)]
    if any(a >= b for a, b in pairwise(numbers)) or any(cell in column for cell, column in words):
        return False
    if any(_mostly_numbers(column) for _, column in words):
        return len(words) >= len(numbers) or (len(numbers) > 1 and all(n.is_integer() for n in numbers))
    if not all(cell.isdecimal() for cell in top if is_number(cell)):
        return False
    counting = numbers == list(range(len(numbers)))  # the names that pandas gives to the columns of an array
    if counting and not top[0] and len(set(columns[0])) == len(columns[0]) and all(columns[0]):  # with its index
        return True
    if len(numbers) < 2:
        return False
    below = [column for cell, column in zip(top, columns, strict=True) if is_number(cell)]
    fractions = [all("." in cell or "," in cell for cell in column[:5]) for column in below]
    if words:
        repeats = all(4 * len(set(column)) <= len(column) for _, column in words)
        return repeats and (counting or any(fractions))
    if counting and (len(numbers) > 4 or (len(numbers) > 2 and any(fractions))):
        return True
    is_doubtful = (counting and len(numbers) > 2) or (all(fractions) and (counting or len(numbers) > 2))
    return None if is_doubtful else False


def _fitted(file: str, row: Row, body: list[list[str]], width: int, quoted: bool) -> list[str]:
    """The header, with a cell for each column."""
    header = row[1]
    if header[0].startswith("# "):  # as numpy.savetxt writes it
        header = [header[0][2:].strip(), *header[1:]]
    elif header[0] == "#" and len(header) == width + 1:
        header = header[1:]
    header = [" ".join(name.split()) for name in header]
    if not any(header[width:]) and not any(any(cells[len(header) : width]) for cells in body):
        return (header + [""] * width)[:width]
    firsts = [cells[0] for cells in body]
    if len(header) == width - 1 and len(set(firsts)) == len(firsts):  # R leaves its row names unnamed
        counting = len(firsts) > 2 and is_serial(firsts)
        if quoted or counting or all(map(is_word, firsts)):
            return ["", *header]
    if len(header) > width and any(len(cells) == len(header) for cells in body):
        return header
    raise _misfit(file, (row[0], header), width)


def _misfit(file: str, row: Row, width: int) -> Exception:
    return table_error(
        file,
        f"this line has {counted(len(row[1]), 'cell')}, but the rows below it have {width}",
        "name every column, or put an empty line after a title; "
        "with decimal commas or spaces in the cells, name another separator, as in --delimiter ';'",
        row[0],
    )
