"""Lists, arrays and DataFrames as tables. The caller's data is never changed, and no DataFrame library imported."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from netspec.base.errors import NetspecError, counted, listing
from netspec.model.domain import Domain
from netspec.model.readout import NO_CLASS, Label, Output
from netspec.model.spec import Rows, Spec
from netspec.numeric.exact import Floats, Ints
from netspec.read.tables.cells import Cells, Words, cell_text, in_order
from netspec.read.tables.frame_reader import NumberColumns, frame_matrix, has_bits, header_of, number_columns
from netspec.read.tables.frames import Coded, Frame, as_cells, as_frame, is_from
from netspec.read.tables.inputs import check_width, infer_domain, matrix, numbers
from netspec.read.tables.rows import Targets, known_rows, table_spec
from netspec.read.tables.table import Block, Table, held_table

_READY = frozenset(map(np.dtype, "fdbBhHiIlLqQ"))  # types that the runtime takes as they are
_NUMERIC = "biuf"
_CELLS_AT_ONCE = 1 << 17  # while turning columns into rows: they stay in the processor's cache


def array_spec(X: Any, y: Any, *, regression: bool = False, weights: Any = None) -> Spec:
    """`weights` has a number for each row, from 0 up, that says how much the row counts."""
    data = _as_rows(X)
    if isinstance(data, Frame):
        table, domain, x = _frame_inputs(data)
    elif data.dtype.kind in _NUMERIC:
        table = held_table([], [], len(data))
        check_width(table, data.shape[1])
        domain = Domain.numbered(data.shape[1])
        x = _floats(data, copy=True)  # the caller may change X afterwards
    else:
        table = _table(data)
        block = next(table.read((), ()))
        domain, positions = infer_domain(table, block, table.columns)
        x = matrix(table, block, domain.columns, positions)
    targets, dtype = (_values(y, len(x)), "object") if regression else _labels(y, len(x))
    if weights is not None:
        targets = replace(targets, weights=_weights(weights, len(x)))
    return replace(table_spec(table, domain, x, targets, np.arange(len(x))), label_dtype=dtype)


class _LateCells(dict[int, Cells]):
    """A frame's columns. One of numbers is made float64 each time it is asked for, so that no copy is kept."""

    def __init__(self, frame: Frame) -> None:
        super().__init__()
        self.numbers: dict[int, NDArray[Any]] = {}
        for n in range(frame.shape[1]):
            values = frame.column(n)
            if isinstance(values, Coded) or values.dtype.kind == "b":
                self[n] = as_cells(values)
            else:
                self.numbers[n] = values

    def __missing__(self, n: int) -> Cells:
        return as_cells(self.numbers[n])


def _frame_inputs(frame: Frame) -> tuple[Table, Domain, Floats]:
    """The domain that a frame makes, and a copy of its rows."""
    rows = frame.shape[0]
    cells = _LateCells(frame)
    block = Block(cells, np.arange(rows))
    table = Table("", header_of(frame.labels), lambda wanted, as_text: iter([block]), text=list(cells))
    domain, positions = infer_domain(table, block, table.columns)
    columns = [
        cells.numbers[n] if n in cells.numbers and not column.categories else matrix(table, block, [column], [n])[:, 0]
        for column, n in zip(domain.columns, positions, strict=True)
    ]
    x = np.empty((rows, len(columns)))
    step = max(1024, _CELLS_AT_ONCE // len(columns))
    buffer = np.empty((len(columns), min(step, rows) + 8))  # with a power of two, its rows would share cache lines
    with np.errstate(over="ignore"):
        for start in range(0, rows, step):
            part = buffer[:, : min(step, rows - start)]
            for out, values in zip(part, columns, strict=True):
                out[:] = values[start : start + step]
            x[start : start + step] = part.T
    return table, domain, x


def _weights(weights: Any, rows: int) -> Floats:
    values = _array(weights, "weights")
    if values.shape != (rows,):
        message = f"X has {counted(rows, 'row')}, but weights has shape {values.shape}"
        raise NetspecError(message, help="give one weight for each row")
    table = held_table(["weights"], [_cells(values)], rows)
    copy = _floats(numbers(table, next(table.read((), ())), 0), copy=True)
    if (faulty := ~(np.isfinite(copy) & (copy >= 0))).any():
        row = int(faulty.argmax())
        raise table.error(f"the weight is {copy[row]:g}", "give each row a finite weight, from 0 up", row)
    return copy


def array_rows(
    X: Any, y: Any, domain: Domain, *, classes: Sequence[Label] = (), outputs: Sequence[Output] = ()
) -> tuple[Rows, tuple[Label, ...], tuple[str, ...]]:
    """Labelled rows for a network; its classes, then any new labels; and notices."""
    x = _floats(column_matrix(X, domain), copy=True)
    if not len(x):
        raise NetspecError("X has no rows")
    targets = _values(y, len(x), outputs) if outputs else _labels(y, len(x))[0]
    return known_rows(held_table([], [], len(x)), domain, x, targets, np.arange(len(x)), classes)


def column_rows(X: Any, domain: Domain) -> NDArray[Any] | NumberColumns:
    """As `column_matrix`, for a caller that reads some rows at a time."""
    frame = None if type(X) is np.ndarray else as_frame(X)
    if frame is None:
        return column_matrix(X, domain)
    return number_columns(frame, domain) or frame_matrix(frame, domain)


def column_matrix(X: Any, domain: Domain) -> NDArray[Any]:
    """The rows as the domain has them, in floats or integers, whether it allows them or not.

    Categories and words may also come as a column for each bit, as the network's inputs have them.
    """
    width = len(domain.columns)
    if type(X) is np.ndarray and X.ndim == 2 and X.shape[1] == width and X.dtype in _READY and domain.plain:
        return X
    if type(X) is not np.ndarray:
        if width > 1 and is_from("pandas", X, "Series"):
            X = X.to_frame().T.infer_objects()  # one row, which may name its cells
        if isinstance(X, list) and X and isinstance(X[0], dict):  # as the point of a violation is
            import pandas

            X = pandas.DataFrame(X)
        if frame := as_frame(X):
            return frame_matrix(frame, domain)
    spread = len(domain.inputs) if domain.decodable else width
    data = _array(X, "X")
    if data.ndim < 2:
        data = data.reshape(-1, 1) if width == 1 else data.reshape(min(1, data.size), data.size or width)
    if data.ndim > 2 and math.prod(data.shape[1:]) == width:  # bitmaps
        data = data.reshape(len(data), width)
    if data.ndim > 2 or data.shape[1] not in (width, spread):
        wanted = f"the network has {counted(width, 'input')}: {listing(domain.positions)}"
        raise NetspecError(f"X has shape {np.shape(X)}, but {wanted}", help="give a row for each example")
    if data.dtype.kind in _NUMERIC:
        if data.shape[1] == width and not any(column.categories for column in domain.columns):
            return data if data.dtype in _READY else _floats(data)
        if domain.decodable and data.shape[1] == spread:
            return domain.decode(_floats(data))
    table = _table(data)
    block = next(table.read((), ()))
    if has_bits(table, domain):
        columns = domain.flat.columns
        return domain.decode(matrix(table, block, columns, table.match(columns)))
    return matrix(table, block, domain.columns, table.match(domain.columns))


def _floats(values: NDArray[Any], copy: bool | None = None) -> Floats:
    with np.errstate(over="ignore"):  # a long double may become infinite, which is refused later
        return np.array(values, np.float64, order="C", copy=copy)


def _array(values: Any, name: str) -> NDArray[Any]:
    """Numbers, or else objects that keep their own types."""
    if hasattr(values, "toarray"):  # scipy.sparse
        values = values.toarray()
    if isinstance(values, np.ma.MaskedArray) and np.ma.is_masked(values):
        values = values.tolist()  # with None where it is masked
    if is_from("pyarrow", values, "Array", "ChunkedArray"):
        values = values.to_pylist()
    if is_from("polars", values, "Series") and values.null_count():  # or whole numbers would become floats
        values = values.to_list()
    if is_from("pandas", values, "Series", "DataFrame", "Index", "Categorical") and np.any(values.isna()):
        values = values.astype(object).to_numpy(na_value=None) if hasattr(values, "index") else values.tolist()
    try:
        array = np.asarray(values)
        if array.dtype.kind in "US" and not isinstance(values, np.ndarray):
            array = np.asarray(values, dtype=object)
    except (ValueError, TypeError) as error:
        raise NetspecError(f"{name} is not a table", help="give every row the same length") from error
    if array.dtype.kind not in _NUMERIC + "OUST":
        raise NetspecError(f"{name} holds values of type {array.dtype}", help="give real numbers or text")
    if array.ndim == 0 and array.dtype.kind not in _NUMERIC:
        raise NetspecError(f"{name} must be a list, an array or a DataFrame, not {type(values).__name__}")
    return array


def _frame_or_array(values: Any, name: str) -> Frame | NDArray[Any]:
    """A Series is a frame of one column, so that it keeps its name."""
    if is_from("pandas", values, "Series") or is_from("polars", values, "Series"):
        values = values.to_frame()
    return as_frame(values) or _array(values, name)


def _as_rows(X: Any) -> Frame | NDArray[Any]:
    """A frame or a 2-D array. A flat list is one input, and a bitmap is one row."""
    data = _frame_or_array(X, "X")
    if not data.shape or 0 in data.shape:
        raise NetspecError(f"X has shape {data.shape}", help="give a row for each example, with its inputs")
    return data if isinstance(data, Frame) else data.reshape(len(data), -1)


def _table(data: Frame | NDArray[Any]) -> Table:
    rows, width = data.shape
    if isinstance(data, Frame):
        return held_table(header_of(data.labels), [as_cells(data.column(n)) for n in range(width)], rows)
    return held_table([""] * width, [_cells(column) for column in data.T], rows)


def _cells(column: NDArray[Any]) -> Cells:
    if column.dtype.kind in _NUMERIC:
        return _floats(column)
    values = column.tolist()
    if odd := [value for value in values if isinstance(value, complex | list | tuple | dict | np.ndarray)]:
        raise NetspecError(f"a cell holds a {type(odd[0]).__name__}", help="give real numbers or text")
    return Words.of(map(cell_text, values))


def _check_length(count: int, rows: int) -> None:
    if count != rows:
        raise NetspecError(f"X has {counted(rows, 'row')}, but y has {count:,}")


def _values(y: Any, rows: int, outputs: Sequence[Output] = ()) -> Targets:
    """Targets for outputs: the given ones, or else one for each column."""
    data = _frame_or_array(y, "y")
    if len(data.shape) not in (1, 2) or 0 in data.shape:
        raise NetspecError(f"y has shape {data.shape}", help="give a value, or a row of values, for each row of X")
    _check_length(data.shape[0], rows)
    table = _table(data if isinstance(data, Frame) else data.reshape(rows, -1))
    width = len(table.header)
    if not table.headed:
        table.header = ["y"] if width == 1 else [f"y{n + 1}" for n in range(width)]
    columns = [table.find(output.name) for output in outputs]
    if not outputs or None in columns:
        if outputs and width != len(outputs):
            wanted = counted(len(outputs), "output")
            raise NetspecError(f"y has {counted(width, 'column')}, but the network has {wanted}")
        columns = list(range(width))
    block = next(table.read((), ()))
    values = np.stack([numbers(table, block, n) for n in columns if n is not None], axis=1)
    return Targets(values, outputs=tuple(outputs) or tuple(map(Output, table.names)))


def _labels(y: Any, rows: int) -> tuple[Targets, str]:
    """Targets for classes, and the name of the labels' type."""
    name = getattr(y, "name", None)
    if frame := as_frame(y):
        if frame.shape[1] != 1:
            raise NetspecError(f"y has shape {frame.shape}", help="give one label for each row of X")
        name = frame.labels[0]
        y = frame.table[name]
    labels = _array(y, "y")
    if labels.ndim == 2 and labels.shape[1] == 1:
        labels = labels[:, 0]
    if labels.ndim != 1:
        raise NetspecError(f"y has shape {labels.shape}", help="give one label for each row of X")
    _check_length(len(labels), rows)
    codes, found = _distinct(labels)
    plain = [_plain(value) for value in found]
    classes = _sorted([label for label in dict.fromkeys(plain) if label is not None])
    position = {label: n for n, label in enumerate(classes)}
    order = np.array([NO_CLASS if label is None else position[label] for label in plain], dtype=np.int64)
    if not np.array_equal(order, np.arange(len(order))):
        codes = order[codes]
    dtype = {"U": "str", "T": "str", "S": "bytes"}.get(labels.dtype.kind, labels.dtype.name)
    return Targets(codes, tuple(classes), label=name if name and isinstance(name, str) else None), dtype


def _distinct(labels: NDArray[Any]) -> tuple[Ints, list[Any]]:
    """Each label's position among the distinct ones, without sorting them all."""
    kind = labels.dtype.kind
    if kind in "biu" and (high := int(labels.max())) - (low := int(labels.min())) < 1 << 16 and high < 1 << 62:
        codes = np.subtract(labels, low, dtype=np.int64, casting="unsafe")
        used = np.bincount(codes) > 0
        values = (np.flatnonzero(used) + low).astype(labels.dtype).tolist()
        return codes if used.all() else (np.cumsum(used) - 1)[codes], values
    if kind in "OT":
        every = labels.tolist()
        try:
            seen = {label: n for n, label in enumerate(dict.fromkeys(every))}
        except TypeError as error:
            raise NetspecError("a label must be text, a number or a Boolean") from error
        return np.fromiter(map(seen.__getitem__, every), np.int64, len(every)), list(seen)
    known = np.unique(labels[:: len(labels) // 1000 + 1])  # a sample has all but the rare ones
    codes = np.searchsorted(known, labels)
    if (unseen := known.take(codes, mode="clip") != labels).any():
        known = np.unique(np.concatenate([known, labels[unseen]]))
        codes = np.searchsorted(known, labels)
    return codes, known.tolist()


def _plain(value: object) -> Label | None:
    """A label as a Python value, or None if it is missing."""
    if isinstance(value, np.generic):
        value = float(value) if isinstance(value, np.floating) else value.item()
    if isinstance(value, bytes):
        try:
            value = value.decode()
        except UnicodeError as error:
            advice = 'decode the labels first, as in numpy.char.decode(y, "cp1252")'
            raise NetspecError(f"the label {value!r} is not UTF-8 text", help=advice) from error
    if value is None or type(value).__name__ == "NAType":
        return None
    if not isinstance(value, str | int | float):
        raise NetspecError(f"a label must be text, a number or a Boolean, not {type(value).__name__}")
    if isinstance(value, float) and math.isinf(value):
        raise NetspecError("a label is infinite")
    return None if value != value or value == "" else value


def _sorted(labels: list[Label]) -> list[Label]:
    texts = [label for label in labels if isinstance(label, str)]
    return [*sorted(label for label in labels if not isinstance(label, str)), *in_order(texts)]
