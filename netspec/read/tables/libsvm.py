"""LIBSVM and SVMlight files: each row is a label, and then `index:value` for each input that is not 0.

scikit-learn's reader is not used: it is optional, reads the whole file at once, and turns the label +1 into 1.0.
"""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from netspec.base import limits
from netspec.base.errors import NetspecError, counted
from netspec.model.readout import Output
from netspec.numeric.exact import Floats, Ints
from netspec.read.tables.arff import is_float
from netspec.read.tables.cells import Cells, Words, trimmed
from netspec.read.tables.table import Block, Table, table_error

_BLOCK_VALUES = 1 << 18  # that are stored in the file
_BLOCK_CELLS = 1 << 21  # zeros included
_ROW = re.compile(r"\s*+([^\s:]++(?!:))?\s*+(?:qid:\d+\s*+)?((?:[0-9]{1,9}:[^\s:]++\s*+)*+)")
_NUMBERED = re.compile(r"x(0|[1-9][0-9]{0,8})")


class _Sparse(NamedTuple):
    """Consecutive rows."""

    labels: list[str]
    lines: Ints
    rows: Ints  # for each stored value
    indices: Ints
    values: Floats


def libsvm_table(file: str, text: Iterator[str], inputs: Sequence[str] = (), outputs: Sequence[Output] = ()) -> Table:
    """Index 3 is the column x3, and the label is last.

    A row does not say how many columns there are. If a network or a spec names the `inputs`, the file is streamed.
    Otherwise it is read at once, to find its largest index.
    """
    parts: Iterable[_Sparse] = _parts(file, text, 1 + _BLOCK_CELLS // max(1, len(inputs)))
    if not inputs:
        parts = list(parts)
        indices = _every_index(file, parts)
    elif all(map(_NUMBERED.fullmatch, inputs)):
        indices = [int(name[1:]) for name in inputs]
    else:
        indices = list(range(1, len(inputs) + 1))
    names = list(inputs) or [f"x{index}" for index in indices]
    # A numbered input may have been left out. An index beyond them all was 0 wherever the network learned.
    beyond = max(indices) + 1
    positions = np.full(min(beyond, limits.INPUTS + 1) + 1, -1)
    known = [n for n, index in enumerate(indices) if index <= limits.INPUTS]
    positions[[indices[n] for n in known]] = known
    notices = []
    rest = iter(parts)
    head = [part for part in [next(rest, None)] if part]
    if head and (largest := head[0].indices.max(initial=0)) >= beyond:
        notices.append(f"the file has index {largest}, but indices above {beyond - 1} are not inputs, and are ignored")

    def read(wanted: Collection[int], as_text: Collection[int]) -> Iterator[Block]:
        for part in chain(head, rest):
            if indices[0] == 1 and positions[0] < 0 and not part.indices.all():
                raise _counts_from_zero(file, part)
            columns = positions.take(part.indices, mode="clip")
            dense = np.zeros((len(names), len(part.lines)))
            used = columns >= 0
            dense[columns[used], part.rows[used]] = part.values[used]
            cells: dict[int, Cells] = {n: dense[n] if n < len(names) else Words.of(part.labels) for n in wanted}
            yield Block(cells, part.lines)

    # The label's column answers to the name of a single output, unless that name is an input's or a number.
    label = outputs[0].name if len(outputs) == 1 else "label"
    if label in names or label.isdecimal():
        label = "label" if "label" not in names else ""
    return Table(file, [*names, label], read, notices=notices)


def _counts_from_zero(file: str, part: _Sparse) -> NetspecError:
    return table_error(
        file,
        "this row has the index 0, but the first input has the index 1",
        "save the file with indices from 1; scikit-learn's dump_svmlight_file needs zero_based=False",
        part.lines[part.rows[part.indices.argmin()]],
    )


def _every_index(file: str, parts: Sequence[_Sparse]) -> list[int]:
    filled = [part.indices for part in parts if len(part.indices)]
    if not filled:
        raise table_error(file, "no row of this file has an input", "write each row as: label 1:0.5 2:-3")
    first = 1 if all(indices.all() for indices in filled) else 0
    width = max(int(indices.max()) for indices in filled) + 1 - first
    rows = sum(len(part.lines) for part in parts)
    if width > limits.INPUTS or rows * width > limits.SPARSE_CELLS:
        raise table_error(
            file,
            f"this file has {counted(rows, 'row')} of {counted(width, 'input')}, and the limits are "
            f"{limits.INPUTS:,} inputs and {limits.SPARSE_CELLS:,} cells, zeros included",
            "keep fewer inputs or fewer rows",
        )
    return list(range(first, first + width))


def _parts(file: str, text: Iterator[str], most_rows: int) -> Iterator[_Sparse]:
    rows: list[tuple[int, str, str]] = []  # the line's number, its label, and its pairs
    stored = 0
    for number, line in enumerate(text, 1):
        content = line.partition("#")[0]
        if not content.strip():
            continue
        if not (found := _ROW.fullmatch(content)):
            advice = "write the label, and then index:value for each input, with spaces between: +1 1:0.5 3:-2"
            raise table_error(file, "this is not a row of a LIBSVM file", advice, number)
        rows.append((number, trimmed(found[1] or ""), found[2]))
        stored += 1 + found[2].count(":")
        if stored >= _BLOCK_VALUES or len(rows) >= most_rows:
            yield _parsed(file, rows)
            rows = []
            stored = 0
    if rows:
        yield _parsed(file, rows)


def _parsed(file: str, rows: list[tuple[int, str, str]]) -> _Sparse:
    lines = np.array([number for number, _, _ in rows])
    owners = np.repeat(np.arange(len(rows)), [pairs.count(":") for _, _, pairs in rows])
    words = " ".join(pairs for _, _, pairs in rows).replace(":", " ").split()
    indices = np.array(words[::2], np.int64)
    try:
        values = np.array(words[1::2], np.float64)
    except ValueError:
        at = next(n for n, word in enumerate(words[1::2]) if not is_float(word))
        message = f'"{words[2 * at + 1][:60]}" at index {indices[at]} is not a number'
        raise table_error(file, message, "write numbers with a decimal point", lines[owners[at]]) from None
    keys = np.sort(owners.astype(np.int64) << 32 | indices)
    if len(twice := keys[1:][keys[1:] == keys[:-1]]):
        row, index = divmod(int(twice[0]), 1 << 32)
        raise table_error(file, f"this row has the index {index} twice", "keep one of the values", lines[row])
    return _Sparse([label for _, label, _ in rows], lines, owners, indices, values)
