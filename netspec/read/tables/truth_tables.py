"""Truth tables: columns of bits with don't-cares, as Logisim and spreadsheets save them.

A column named `|` stands between the inputs and the outputs, as in Logisim's CSV files. Its text files and PLA
files are given such a column too, so that one function reads them all.
"""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from netspec.base import limits
from netspec.base.errors import NetspecError, Place, Problem, counted, listing
from netspec.model.domain import Column, Domain
from netspec.model.readout import Output
from netspec.model.spec import Rows, Spec
from netspec.numeric.exact import Ints
from netspec.read.kinds import LOGISIM_CSV
from netspec.read.tables.cells import Cells, Words, as_words
from netspec.read.tables.inputs import check_width
from netspec.read.tables.table import Block, Table, table_error

Symbols = NDArray[np.int8]  # each is 0, 1, _ANY or _OTHER

BAR = "|"
_ANY = 2  # don't care
_OTHER = 3  # not a value of a truth table
_SYMBOLS = {"0": 0, "false": 0, "1": 1, "true": 1, **dict.fromkeys("x-–—*", _ANY)}
_TEXTS = ["0", "1", "-"]
_BUS = re.compile(r"(\w+)\[([1-9][0-9]{0,2})\.\.0\]")
_DECIMALS = re.compile(r"(?<=^[01])([.,]0+)?(e[-+]?0+)?$")  # that a cell's format may add to a bit
_MOST_ROWS = 1 << 22  # once each don't-care input is written out as 0 and as 1


class _TruthTable(Table):
    """A table whose header has a bar or a bus, as only a truth table's does."""


def logisim_table(file: str, text: Iterator[str]) -> Table:
    """Logisim's text file has `a b | y`, a line of `~~~`, and rows such as `0 - | 1`. Its CSV has the same cells."""
    delimited = None
    rows: list[tuple[int, list[str]]] = []
    for number, line in enumerate(text, 1):
        content = line.partition("#")[0].strip()
        if not content.strip('-~=_+|,;" \t'):  # a rule; or a row of don't-cares, which says nothing either
            continue
        if content.startswith("```") or not (rows or BAR in content):  # a Markdown fence, or a title
            continue
        if not rows:
            delimited = re.match(LOGISIM_CSV, content)
        if delimited and (delimited[1] != "\t" or '"' in delimited[0]):  # no cell holds the delimiter
            cells = [cell.strip('" ') for cell in line.partition("#")[0].rstrip("\n").split(delimited[1])]
        else:
            cells = content.replace('"', "").replace(BAR, f" {BAR} ").split()
        if rows and _shape(cells) != _shape(rows[0][1]):
            inputs, total = _shape(rows[0][1])
            advice = f"give it {counted(inputs, 'value')}, a |, and {counted(total - inputs - 1, 'value')}"
            raise table_error(file, "this row does not fit the header", advice, number)
        rows.append((number, cells))
    if len(rows) < 2:
        raise table_error(file, "this truth table has no rows")
    columns = zip(*(cells for _, cells in rows[1:]), strict=True)
    lines = np.array([number for number, _ in rows[1:]])
    table = _held(file, rows[0][1], [Words.of(column) for column in columns], lines)
    table.empty = [n for n, name in enumerate(table.header) if not name and not any(row[n] for _, row in rows)]
    return with_buses_as_bits(table)


def _shape(cells: list[str]) -> tuple[int, int]:
    """Where the bar is, and the number of cells."""
    return cells.index(BAR) if cells.count(BAR) == 1 else -1, len(cells)


def spec_table(spec: Spec) -> Table:
    """The rows of a spec with bit outputs, such as a PLA file's."""
    rows = spec.rows
    assert rows is not None
    columns = [*rows.x.T, np.zeros(len(rows)), *np.nan_to_num(rows.y, nan=_ANY).T]
    header = [*spec.domain.positions, BAR, *(output.name for output in spec.outputs)]
    table = _held(rows.file, header, [Words(column.astype(np.int64), _TEXTS) for column in columns], rows.lines)
    table.notices += spec.notices
    return table


def _held(file: str, header: list[str], columns: Sequence[Cells], lines: Ints) -> Table:
    return _TruthTable(file, header, lambda wanted, as_text: iter([Block({n: columns[n] for n in wanted}, lines)]))


def with_buses_as_bits(table: Table) -> Table:
    """A bus such as A[1..0] becomes the columns A[1] and A[0]. A don't-care becomes `-`, which `run` takes as a gap."""
    if not (BAR in table.header or any(map(_BUS.fullmatch, table.header))):
        return table
    header: list[str] = []
    sources: list[tuple[int, int, int]] = []  # of each new column: the old one, how many bits that has, and which it is
    while (n := sources[-1][0] + 1 if sources else 0) < len(table.header):
        bus = _BUS.fullmatch(table.header[n])
        width = int(bus[2]) + 1 if bus else 1
        header += [f"{bus[1]}[{bit}]" for bit in reversed(range(width))] if bus else [table.header[n]]
        if table.header[n + 1 : n + width] == [""] * (width - 1) and n + 1 not in table.empty:  # a cell for each bit
            sources += [(n + bit, 1, 0) for bit in range(width)]
        else:
            sources += [(n, width, bit) for bit in range(width)]

    def read(wanted: Collection[int], as_text: Collection[int]) -> Iterator[Block]:
        old = {sources[n][0] for n in wanted}
        for block in table.read(old, old):
            yield Block({n: _bit_of(table, block, *sources[n]) for n in wanted}, block.lines)

    empty = [n for n, source in enumerate(sources) if source[0] in table.empty]
    return _TruthTable(table.file, header, read, empty=empty, notices=table.notices)


def _bit_of(table: Table, block: Block, n: int, width: int, bit: int) -> Words:
    words = as_words(block.columns[n])
    bits = []
    for code, value in enumerate(words.values):
        digits = [value] if width == 1 else _binary(value.lower(), width)
        if digits is None and (rows := words.codes == code).any():
            raise table.error(
                f'"{value[:60]}" in column {table.header[n]} is neither {width} bits nor that many in hexadecimal',
                "write every leading zero; in a spreadsheet, format the column as text to keep them",
                block.lines[rows.argmax()],
            )
        text = digits[bit] if digits else ""
        bits.append("-" if _SYMBOLS.get(text.lower()) == _ANY else text)
    return Words.coded(words.codes, bits)


def _binary(value: str, width: int) -> str | None:
    """The bits of a bus. Logisim tells binary from hexadecimal by the length."""
    if len(value) == width and not value.strip("01x-"):
        return value
    if len(value) != (width + 3) // 4 or value.strip("0123456789abcdefx-"):
        return None
    bits = "".join("----" if digit in "x-" else f"{int(digit, 16):04b}" for digit in value)
    return None if "1" in bits[:-width] else bits[-width:]


def truth_spec(
    table: Table,
    *,
    label: str | None = None,
    ignore: Sequence[str] = (),
    columns: Sequence[Column] = (),
    outputs: Sequence[Output] = (),
    gates: bool = False,
) -> Spec | None:
    """The table as a truth table; or None if it is an ordinary one, which can then still be read.

    It is one if it has a bar or a bus; if the method is `gates`; or if its outputs are declared as bits, and it holds
    nothing but bits and at least one don't-care.
    """
    declared = bool(outputs) and all(output.type == "bit" for output in outputs)
    marked = isinstance(table, _TruthTable)
    if not (marked or gates or declared) or (label is not None and outputs):
        return None
    if any(column.width for column in columns) or any(output.width for output in outputs):  # a cell is a number
        return None
    ignored = {table.column(name) for name in ignore}
    used = [n for n in table.columns if n not in ignored and table.header[n] != BAR]
    block = table.whole(range(len(table.header)), range(len(table.header)))
    table.read = lambda wanted, as_text: iter([block])
    symbols = {n: _symbols(block.columns[n]) for n in used}
    named = [label] if label is not None else [output.name for output in outputs]
    ins, outs = _sides(table, symbols, named, columns)
    cells = np.stack([symbols[n] for n in (*ins, *outs)], axis=1)
    if declared and not marked and cells.max() != _ANY:
        return None
    if cells.max() == _OTHER:
        row, position = np.argwhere(cells == _OTHER)[0]
        n = [*ins, *outs][position]
        words = as_words(block.columns[n])
        message = f'"{words.values[words.codes[row]][:60]}" in column {table.names[n]} is not a bit'
        advice = "a truth table holds 0, 1, and X or - for don't care; leave out any other column with ignore"
        raise table.error(message, advice, block.lines[row])
    check_width(table, len(ins))
    inputs = [replace(column, type="bit") for column in columns] or [Column(table.names[n], "bit") for n in ins]
    names = named if declared else [table.names[n] for n in outs]
    rows = _rows(table, cells[:, : len(ins)], cells[:, len(ins) :], block.lines, names)
    return Spec(
        Domain.of_columns(inputs),
        outputs=tuple(Output(name, "bit") for name in names),
        rows=rows,
        notices=tuple(table.notices),
        files=(table.file,),
    )


def _symbols(cells: Cells) -> Symbols:
    words = as_words(cells)
    texts = (_DECIMALS.sub("", value.lower()) for value in words.values)
    return np.array([_SYMBOLS.get(text, _OTHER) for text in texts], np.int8)[words.codes]


def _sides(
    table: Table, symbols: dict[int, Symbols], named: Sequence[str], columns: Sequence[Column]
) -> tuple[list[int], list[int]]:
    """The positions of the inputs, and those of the outputs."""
    used = list(symbols)
    # A spreadsheet often has an empty column where Logisim has its bar.
    bars = [n for n, name in enumerate(table.header) if name == BAR or (n in table.empty and not table.named(n))]
    bars = [n for n in bars if used and used[0] < n < used[-1]]
    left = [n for n in used if n < bars[0]] if len(bars) == 1 else used
    if named:
        outs = [table.column(name) for name in named] if table.headed or named[0].isdecimal() else used[-len(named) :]
    elif len(bars) == 1:
        outs = used[len(left) :]
    elif columns:
        ins = table.match(columns) if table.headed else used[: len(columns)]
        outs = [n for n in used if n not in ins]
    else:
        outs = _evident_outputs(table, symbols)
    if both := [n for n in outs if n not in symbols]:
        raise table.error(f"column {table.names[both[0]]} is an output, so it cannot be ignored")
    ins = [n for n in left if n not in outs]
    if columns:
        ins = table.match(columns, {*range(len(table.header))} - {*ins})
    if not ins or not outs:
        raise table.error("a truth table needs inputs and outputs", "give each a column, with the outputs last")
    return ins, outs


def _evident_outputs(table: Table, symbols: dict[int, Symbols]) -> list[int]:
    """The inputs are the first columns, if the rows list each of their combinations once. Else there is one output."""
    used = list(symbols)
    if len(used) < 3 or any(column.max() == _OTHER for column in symbols.values()):
        return used[-1:]
    cells = np.stack(list(symbols.values()), axis=1)
    for count in range(1, len(used) - 1):
        x, _ = _written_out(table, cells[:, :count])
        if _groups(x).max() + 1 < len(x):
            continue  # these columns do not yet tell the rows apart
        if (cells[:, count] == _ANY).all():
            continue  # an input that never matters
        names = [table.names[n] for n in used]
        if len(x) < 1 << count:
            raise table.error(
                "cannot tell which columns are outputs, since the rows do not list every combination of the inputs",
                f"name each output, as in --outputs {names[-1]}; or put an empty column before the first",
            )
        table.notices.append(
            f"the rows list every combination of {listing(names[:count])}, so the outputs are {listing(names[count:])}"
        )
        return used[count:]
    return used[-1:]


def _written_out(table: Table, x: Symbols) -> tuple[Symbols, Ints]:
    """Each row once for every value of its don't-cares; and for each new row, the old one."""
    free = np.count_nonzero(x == _ANY, axis=1)
    total = np.exp2(np.minimum(free, 62)).sum()
    if free.any() and (total > _MOST_ROWS or total * x.shape[1] > 2 * limits.TRUTH_VALUES):
        message = "the don't-cares among the inputs stand for too many rows to check"
        raise table.error(message, f"split the function, so that each part has up to {limits.TRUTH_INPUTS} inputs")
    copies = 1 << free
    origins = np.repeat(np.arange(len(x)), copies)
    # The bits of each copy's number fill in its don't-cares.
    numbers = np.arange(len(origins)) - (np.cumsum(copies) - copies)[origins]
    full = x[origins]
    for n in np.flatnonzero((x == _ANY).any(axis=0))[::-1]:
        rows = full[:, n] == _ANY
        full[rows, n] = numbers[rows] & 1
        numbers[rows] >>= 1
    return full, origins


def _groups(x: Symbols) -> Ints:
    """A number from 0 for each row, which equal rows share."""
    packed = np.ascontiguousarray(np.packbits(x, axis=1))
    return np.unique(packed.view(f"V{packed.shape[1]}").ravel(), return_inverse=True)[1]


def _rows(table: Table, x: Symbols, y: Symbols, lines: Ints, names: Sequence[str]) -> Rows:
    """One row for each combination on which some output is stated, in the order of the file."""
    x, origins = _written_out(table, x)
    groups = _groups(x)
    firsts = np.sort(np.unique(groups, return_index=True)[1])
    if len(origins) > len(y) and len(firsts) * len(names) > limits.TRUTH_VALUES:
        raise table.error(f"this table has over {limits.TRUTH_VALUES:,} output values", "split the outputs")
    values = np.empty((len(firsts), len(names)))
    for n, name in enumerate(names):
        stated = y[origins, n]
        off, on = (np.bincount(groups, stated == bit) > 0 for bit in (0, 1))
        if (both := on & off).any():
            clash = groups == both.argmax()
            one, zero = (Place(table.file, int(lines[origins[clash & (stated == bit)][0]])) for bit in (1, 0))
            bits = "".join(map(str, x[clash.argmax()]))
            advice = "correct one of them, or name the right outputs with --outputs"
            raise NetspecError([Problem(f"{name} is both 1 and 0 at {bits}", one, advice, zero)])
        values[:, n] = np.where(on | off, on, np.nan)[groups[firsts]]
    kept = ~np.isnan(values).all(axis=1)
    if not kept.any():
        raise table.error("every output of this table is a don't-care", "write 0 or 1 where the output matters")
    return Rows(x[firsts[kept]].astype(np.float64), values[kept], lines[origins[firsts[kept]]], table.file)
