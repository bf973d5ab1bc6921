"""Cutting lines of text into cells, which pyarrow does, or in a browser Python's own `csv`.

Text comes as UTF-8 that ends with a whole row.
"""

from __future__ import annotations

import csv
import io
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from netspec.base.lazy import has_library
from netspec.read.tables.cells import GAPS, Cells, Words, trimmed
from netspec.read.tables.layout import Row
from netspec.read.tables.table import Block, table_error

_END = "end"  # a line that is added to the text. Only a quote that is not closed keeps it from being a row.
_NO_MARK = "\x7f"  # a decimal mark that no number has


def split_rows(file: str, text: bytes, delimiter: str, first_line: int = 1, width: int = 1) -> Iterator[Row]:
    """Rows of any length, without comments. A blank line has no cells. Rows of `width` cells are the quickest."""
    data = _tidied(text, delimiter)
    lines = data.decode().split("\n")
    data += _END.encode()
    records = _records(data, delimiter, width) if has_library("pyarrow") else _plain_records(file, data, delimiter)
    at = 0
    for record in records:
        if at == len(lines) - 1:
            return
        count = 1 + "".join(record).count("\n")
        if at + count >= len(lines) or (count > 1 and _runs_on(lines[at : at + count], delimiter, len(record))):
            advice = 'close it, or write a quote inside a cell as "" and put quotes round the cell'
            raise table_error(file, "a quote on this line is not closed", advice, first_line + at)
        cells = [trimmed(cell) for cell in record]
        if not any(cells) and delimiter not in lines[at] and '"' not in lines[at]:
            yield first_line + at, []
        elif len(cells) > 1 or not lines[at].startswith(("# ", "```")):
            yield first_line + at, cells
        at += count


def _runs_on(lines: list[str], delimiter: str, width: int) -> bool:
    """Whether a cell spans these lines only because of a stray quote: one is unpaired, or each line is a whole row."""
    if sum(line.count('"') for line in lines) % 2:
        return True
    return delimiter != " " and width > 1 and all(line.count(delimiter) == width - 1 for line in lines)


def _plain_records(file: str, data: bytes, delimiter: str) -> list[tuple[str, ...]]:
    try:
        return list(map(tuple, csv.reader(io.StringIO(data.decode()), delimiter=delimiter)))
    except csv.Error as error:  # its limit on a cell's length is a setting of the whole process
        raise table_error(file, f"cannot read this file: {error}", "look for a quote that is not closed") from error


def _records(data: bytes, delimiter: str, width: int) -> list[tuple[str, ...]]:
    """pyarrow reads rows of one length at a time, so the others are set aside, and read by their own lengths."""
    others: dict[int, list[Any]] = defaultdict(list)

    def set_aside(row: Any) -> str:
        others[row.actual_columns].append(row)
        return "skip"

    def read(data: bytes, width: int) -> list[tuple[str, ...]]:
        table = _parse(data, delimiter, width, dict.fromkeys(range(width), "string"), other_row=set_aside)
        return list(zip(*(column.to_pylist() for column in table.columns), strict=True))

    regular = read(data, width)
    numbered: dict[int, tuple[str, ...]] = {}
    for other_width, rows in list(others.items()):
        texts = "\n".join(row.text for row in rows) + "\n"
        numbered |= dict(zip((row.number for row in rows), read(texts.encode(), other_width), strict=True))
    rest = iter(regular)
    return [numbered.get(number) or next(rest) for number in range(1, len(regular) + len(numbered) + 1)]


def split_columns(
    text: bytes,
    delimiter: str,
    decimal: str,
    first_line: int,
    width: int,
    numbers: Collection[int],
    words: Collection[int],
) -> Block | None:
    """The fast way, for text whose every line is blank or one whole row, and whose `numbers` are plain; else None.

    With no `decimal` mark, only whole numbers are plain.
    """
    if not has_library("pyarrow"):
        return None
    import pyarrow

    data = _tidied(text, delimiter)
    if data[data.rfind(b"\n", 0, -1) + 1 :].count(b'"') % 2:  # pyarrow would close the last line's quote itself
        return None
    types = dict.fromkeys(numbers, "double") | dict.fromkeys(words, "words")
    try:
        table = _parse(data, delimiter, width, types, decimal=decimal or _NO_MARK, skip_blank=width > 1)
    except pyarrow.ArrowInvalid:
        return None
    breaks = np.frombuffer(data, np.uint8) == ord("\n")
    lines = np.arange(first_line, first_line + np.count_nonzero(breaks))
    if len(table) < len(lines):
        lines = lines[np.diff(np.flatnonzero(breaks), prepend=-1) > 1]
    if len(table) != len(lines) or any(column.num_chunks != 1 for column in table.columns):
        return None
    return Block({n: _cells(column.chunk(0)) for n, column in zip(types, table.columns, strict=True)}, lines)


def _parse(
    data: bytes,
    delimiter: str,
    width: int,
    types: dict[int, str],
    decimal: str = ".",
    skip_blank: bool = False,
    other_row: Callable[[Any], str] | None = None,
) -> Any:
    import pyarrow
    import pyarrow.csv

    pool = pyarrow.system_memory_pool()  # the default one reserves a gigabyte of address space
    # A copy that pyarrow owns. Its reading thread needs the GIL to let go of Python's bytes, and at exit that aborts.
    buffer = pyarrow.allocate_buffer(len(data), pool)
    memoryview(buffer).cast("B")[:] = data
    kinds = {
        "string": pyarrow.string(),
        "double": pyarrow.float64(),
        "words": pyarrow.dictionary(pyarrow.int32(), pyarrow.string()),
    }
    return pyarrow.csv.read_csv(
        pyarrow.BufferReader(buffer),
        pyarrow.csv.ReadOptions(column_names=list(map(str, range(width))), use_threads=False, block_size=len(data) + 1),
        pyarrow.csv.ParseOptions(
            delimiter=delimiter, newlines_in_values=True, ignore_empty_lines=skip_blank, invalid_row_handler=other_row
        ),
        pyarrow.csv.ConvertOptions(
            column_types={str(n): kinds[kind] for n, kind in types.items()},
            include_columns=list(map(str, types)),
            null_values=list(GAPS),
            decimal_point=decimal,
            check_utf8=False,
        ),
        memory_pool=pool,
    )


def _cells(array: Any) -> Cells:
    """From the array's own buffers, since its `to_numpy` loads pandas."""
    present, content = array.buffers()
    if hasattr(array, "dictionary"):
        return Words.coded(np.frombuffer(content, np.int32, len(array)), array.dictionary.to_pylist())
    values = np.frombuffer(content, np.float64, len(array))
    if not array.null_count:
        return values
    return np.where(
        np.unpackbits(np.frombuffer(present, np.uint8), count=len(array), bitorder="little"), values, np.nan
    )


def _tidied(text: bytes, delimiter: str) -> bytes:
    """The text without what pyarrow cannot take: NUL, runs of spaces, and spaces before an opening quote."""
    data = text.replace(b"\0", "\u200b".encode())  # a space of no width, which is trimmed off a cell
    if delimiter == " ":
        return _single_spaces(np.frombuffer(data.replace(b"\t", b" "), np.uint8)).tobytes()
    if b'"' in data and b' "' in data:
        ends = re.escape(delimiter.encode()) + rb"\n"
        data = re.sub(rb'(?<![^%b]) +(?="(?!"[^%b]))' % (ends, ends), b"", data)
    return data


def _single_spaces(data: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """Outside quotes, one space for each run of them, and none at either end of a line."""
    spaces = data == ord(" ")
    breaks = data == ord("\n")
    quotes = data == ord('"')
    if quotes.any():
        count = np.cumsum(quotes, dtype=np.int32)
        on_this_line = count - np.maximum.accumulate(count * breaks)
        spaces &= on_this_line % 2 == 0
    kept = ~(spaces & np.roll(spaces | breaks, 1))  # the text ends with a line break, which rolls to the front
    data = data[kept]
    single: NDArray[np.uint8] = data[~(spaces[kept] & np.roll(breaks[kept], -1))]
    return single
