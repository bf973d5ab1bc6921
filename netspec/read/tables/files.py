"""Opening a table file of any kind."""

from __future__ import annotations

import gzip
import io
import os
import sys
import warnings
import zlib
from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from itertools import chain, islice
from typing import IO, Any, cast

import numpy as np

from netspec.base.errors import NetspecError, listing, optional
from netspec.base.files import AnyPath, open_input, undecodable
from netspec.model.domain import Column
from netspec.model.readout import Output
from netspec.read.dialect import DETECT, Dialect
from netspec.read.geojson import not_a_table
from netspec.read.kinds import HEAD, Kind, kind_by_name, kind_of, refusal
from netspec.read.pla import pla_for_network
from netspec.read.tables.arff import arff_table
from netspec.read.tables.cells import Notation, cell_text, is_number, notations, series_cells, trimmed
from netspec.read.tables.layout import Row, find_layout
from netspec.read.tables.libsvm import libsvm_table
from netspec.read.tables.sheet_details import SheetDetails
from netspec.read.tables.table import Block, Table, table_error
from netspec.read.tables.text import text_table
from netspec.read.tables.truth_tables import logisim_table, spec_table, with_buses_as_bits

_SHEET_ROWS = 1_000  # in a block
_PARQUET_CELLS = 1 << 20  # in a block
_KINDS = {"GeoJSON": "a map", "Logisim": "a Logisim table", "ARFF": "an ARFF file", "Excel": "a workbook"}


@dataclass(frozen=True)
class DataFile:
    """An open file of a known kind. It can be read once."""

    name: str
    kind: Kind
    binary: IO[bytes]
    dialect: Dialect

    def lines(self) -> Iterator[str]:
        encoding = self.dialect.encoding
        try:
            yield from io.TextIOWrapper(self.binary, encoding or "utf-8-sig")
        except (UnicodeError, LookupError) as error:
            raise undecodable(self.name, encoding) from error
        except (OSError, EOFError, zlib.error) as error:
            raise table_error(self.name, f"cannot read this file: {error}") from error

    def table(self, columns: Sequence[Column] = (), outputs: Sequence[Output] = ()) -> Table:
        """The columns and outputs of a network or a spec give names to a file whose format has none."""
        match self.kind:
            case "ARFF":
                return arff_table(self.name, self.lines())
            case "LIBSVM":
                return libsvm_table(self.name, self.lines(), [column.name for column in columns], outputs)
            case "Logisim":
                return logisim_table(self.name, self.lines())
            case "PLA":
                return spec_table(pla_for_network(self.name, "".join(self.lines()), columns, outputs))
            case "BLIF":
                advice = "compile it; or compare a network with it: netspec diff NETWORK FILE"
                raise table_error(self.name, "this file is a circuit, and has no rows", advice)
            case "GeoJSON":
                raise not_a_table(self.name, "".join(self.lines()))
            case "Parquet":
                return _parquet_table(self.name, _seekable(self.binary))
            case "Excel":
                return with_buses_as_bits(_sheet_table(self.name, _seekable(self.binary), self.dialect))
            case _:
                return with_buses_as_bits(text_table(self.name, self.binary, self.dialect))


@contextmanager
def open_data(path: AnyPath, dialect: Dialect = DETECT) -> Iterator[DataFile]:
    """The path "-" is standard input. A file is opened only once, since it may be a pipe."""
    name = os.fspath(path)
    with ExitStack() as stack:
        if name == "-":
            name = "<stdin>"
            binary: IO[bytes] = io.BufferedReader(_Replayed(b"", sys.stdin.buffer))
        else:
            binary = stack.enter_context(open_input(path))
        head, binary = _peek(name, binary)
        kind = kind_of(name, head, dialect.encoding)
        if kind == "gzip":
            head, binary = _peek(name, cast("IO[bytes]", stack.enter_context(gzip.open(binary))))
            kind = kind_of(name, head, dialect.encoding)
        if kind == "gzip":
            raise refusal(name, "archive")
        if kind in ("Logisim", "LIBSVM") and dialect.delimiter and not kind_by_name(name):
            kind = "text"  # the user knows better than a guess from the first lines
        if kind != "text":
            # One encoding is given for all the files of a command, so it is never out of place.
            allowed = ("encoding", "header", "decimal") if kind == "Excel" else ("encoding",)
            dialect.allow_only(allowed, name, _KINDS.get(kind, f"a {kind} file"))
        yield DataFile(name, kind, binary, dialect)


@contextmanager
def open_table(
    path: AnyPath, dialect: Dialect = DETECT, columns: Sequence[Column] = (), outputs: Sequence[Output] = ()
) -> Iterator[Table]:
    with open_data(path, dialect) as data:
        yield data.table(columns, outputs)


def _peek(file: str, binary: IO[bytes]) -> tuple[bytes, IO[bytes]]:
    """The first bytes, and a stream that still has them."""
    try:
        head = binary.read(HEAD)
        if isinstance(binary, io.BufferedReader) and binary.seekable():
            binary.seek(-len(head), io.SEEK_CUR)
            return head, binary
    except (OSError, EOFError, zlib.error) as error:
        raise table_error(file, f"cannot read this file: {error}") from error
    return head, io.BufferedReader(_Replayed(head, binary))


def _seekable(binary: IO[bytes]) -> IO[bytes]:
    return binary if binary.seekable() else io.BytesIO(binary.read())


class _Replayed(io.RawIOBase):
    """Reads `head` and then a stream, and leaves the stream open."""

    def __init__(self, head: bytes, stream: IO[bytes]) -> None:
        self._head = io.BytesIO(head)
        self._stream = stream

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        return self._head.readinto(buffer) or cast(io.BufferedIOBase, self._stream).readinto1(buffer)


@contextmanager
def _undamaged(file: str, kind: str) -> Iterator[None]:
    """The libraries raise errors of every type on a damaged file."""
    try:
        yield
    except NetspecError:
        raise
    except Exception as error:
        raise table_error(file, f"this is not a readable {kind} file: {error}", "save it again") from error


class _Number(str):
    """The text of a cell that the sheet holds as a number, so that its point is a decimal point."""


def _sheet_text(value: object) -> str:
    if isinstance(value, bool):
        return str(value).upper()
    return _Number(cell_text(value)) if isinstance(value, int | float) else cell_text(value)


def _sheet_notations(sample: list[list[str]], decimal: str | None) -> list[Notation]:
    typed = [[cell for cell in column if not isinstance(cell, _Number)] for column in sample]
    marks = [Notation(decimal, settled=True)] * len(sample) if decimal else notations(typed, doubtful=True)
    return [mark if len(t) == len(c) else Notation() for mark, t, c in zip(marks, typed, sample, strict=True)]


def _sheet_rows(file: str, sheet: Any) -> Iterator[Row]:
    with _undamaged(file, "Excel"):
        sheet.reset_dimensions()  # some programs record a wrong size
        for line, values in enumerate(sheet.iter_rows(values_only=True), 1):
            cells = [_sheet_text(value) for value in values]
            while cells and not cells[-1]:
                cells.pop()
            if cells:
                yield line, cells


def _with_empty_rows(rows: Iterator[Row]) -> Iterator[Row]:
    """An empty row amid the data keeps its place, as it does when the sheet is saved as text."""
    expected = None
    for line, cells in rows:
        yield from ((empty, []) for empty in range(expected or line, line))
        yield line, cells
        expected = line + 1


def _sheet_table(file: str, binary: IO[bytes], dialect: Dialect) -> Table:
    openpyxl = optional("openpyxl", "excel")
    with _undamaged(file, "Excel"), warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about styles and extensions, which are not read
        book = openpyxl.load_workbook(binary, read_only=True, data_only=True)
        visible = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
        details = {sheet.title: SheetDetails(binary, sheet) for sheet in visible}
    sheets = {sheet.title: details[sheet.title].unmerged(_sheet_rows(file, sheet)) for sheet in visible}
    heads = {title: head for title, rows in sheets.items() if (head := list(islice(rows, _SHEET_ROWS)))}
    if not heads:
        for sheet in details.values():
            sheet.require_values(file)
        raise table_error(file, "this workbook is empty")
    # Pass over a cover sheet.
    tables = (t for t, head in heads.items() if sum(any(map(is_number, c)) for _, c in head[:100]) > 2)
    title = next(tables, max(heads, key=lambda t: len(heads[t])))
    width = max(len(cells) for _, cells in heads[title])

    def padded(rows: Iterator[Row]) -> Iterator[Row]:
        return ((line, cells + [""] * (width - len(cells))) for line, cells in rows)

    layout = find_layout(file, list(padded(iter(heads[title]))), dialect.header)
    if len(heads) > 1:
        layout.notices.append(f"read the sheet {title}, and not {listing(t for t in heads if t != title)}")

    def read(wanted: Collection[int], as_text: Collection[int]) -> Iterator[Block]:
        details[title].require_values(file, wanted, layout.start)
        rows = padded(_with_empty_rows(row for row in chain(heads[title], sheets[title]) if row[0] >= layout.start))
        while some := list(islice(rows, _SHEET_ROWS)):
            yield layout.block(some, wanted)

    marks = _sheet_notations(layout.sample, dialect.decimal)
    return Table(file, layout.header, read, layout.empty, layout.text, marks, layout.notices, layout.sample)


def _parquet_table(file: str, binary: IO[bytes]) -> Table:
    from pyarrow import parquet

    with _undamaged(file, "Parquet"):
        source = parquet.ParquetFile(binary)
        names = source.schema_arrow.names
        # pandas stores its index last, where it would pass for the label.
        index = (source.schema_arrow.pandas_metadata or {}).get("index_columns", [])
        order = sorted(range(len(names)), key=lambda n: names[n] not in index)
        header = [trimmed(names[n]) for n in order]

    def read(wanted: Collection[int], as_text: Collection[int]) -> Iterator[Block]:
        line = 1
        with _undamaged(file, "Parquet"):
            for batch in source.iter_batches(max(1, _PARQUET_CELLS // max(1, len(header)))):
                columns = {
                    n: series_cells(batch[order[n]].to_pandas(integer_object_nulls=n in as_text), n in as_text)
                    for n in wanted
                }
                yield Block(columns, np.arange(line, line + len(batch)))
                line += len(batch)

    return Table(file, header, read)
