"""From inputs' values and targets to complete, checked Rows, and from those to a Spec."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from shlex import quote
from typing import Any

import numpy as np
from numpy.typing import NDArray

from netspec.base import limits
from netspec.base.errors import listing
from netspec.model.complete_rows import recoded, rows_left_out
from netspec.model.domain import UNKNOWN, Domain
from netspec.model.readout import NO_CLASS, Label, Output
from netspec.model.spec import Rows, Spec
from netspec.numeric.exact import Bools, Floats, Ints, written
from netspec.read.tables.cells import MISSING, Words, is_number, number_and_unit
from netspec.read.tables.inputs import lookalikes, positions_among
from netspec.read.tables.table import Block, Table

_TOTAL = re.compile(r"(?i)(grand |overall )?(totals?|totale|totaal|sum|summe|suma|gesamt\w*|all)\b.{0,20}")


@dataclass(frozen=True)
class Targets:
    """`y` has positions in `classes`, NO_CLASS if missing; or a column for each output, NaN if missing."""

    y: NDArray[Any]
    classes: tuple[Label, ...] = ()
    outputs: tuple[Output, ...] = ()
    label: str | None = None
    weights: Floats | None = None
    groups: Ints | None = None


def without_total(table: Table, block: Block) -> Block:
    """The rows without a last one that adds up the others, as spreadsheets often have."""
    if len(block.lines) < 3:
        return block
    named = False
    sums = 0
    for n, cells in block.columns.items():
        if isinstance(cells, Words):
            last = cells.values[cells.codes[-1]]
            named |= bool(_TOTAL.fullmatch(last)) and cells.counts()[last] == 1
            if not is_number(number_and_unit(last)[0]):
                continue
            cells = Words(cells.codes, [number_and_unit(value)[0] for value in cells.values])
        values = cells.numbers(table.notation(n)) if isinstance(cells, Words) else cells
        if not isinstance(values, int) and (np.abs(values[:-1]) >= abs(values[-1])).sum() == 0:
            with np.errstate(all="ignore"):
                sums += bool(np.isclose(np.nansum(values[:-1]), values[-1], rtol=1e-3, atol=0))  # cells may be rounded
    if not ((named and sums) or (sums > 1 and len(block.lines) > 4)):
        return block
    table.notices.append(f"left out line {block.lines[-1]}: it is a Total row, which adds up the rows above it")
    return block.rows(slice(-1))


def complete_rows(
    table: Table, domain: Domain, x: Floats, targets: Targets, lines: Ints
) -> tuple[Rows, tuple[Label, ...]]:
    """The rows that have a target and that the domain can take, and the classes that those have."""
    y, classes = targets.y, targets.classes
    gaps = _gaps(table, x, list(domain.positions), lines)
    gaps = [(name, rows) for name, rows in gaps if not domain.columns[domain.positions[name]].gaps]
    for column, values in zip(domain.columns, x.T, strict=True):
        if column.categories and not column.others and (unknown := values == UNKNOWN).any():
            gaps.append((column.name, unknown))
    if targets.outputs:
        gaps += _gaps(table, y, [output.name for output in targets.outputs], lines)
        check_declared(table, y, Domain.of_columns(output.column for output in targets.outputs), lines)
    elif y.min() == NO_CLASS:
        gaps.append((targets.label or "the label", y == NO_CLASS))
    rows = Rows(x, y, lines, table.file, targets.weights, targets.groups)
    if not gaps:
        return rows, classes
    lacking = np.logical_or.reduce([mask for _, mask in gaps])
    where = list(dict.fromkeys(name for name, _ in gaps))
    if lacking.all():
        advice = "fill in the cells, or leave out such a column with ignore"
        raise table.error(f"every row has a missing or unknown value, in {listing(where, 6)}", advice)
    table.notices.append(rows_left_out(lines[lacking], where, table.file))
    rows = rows[~lacking]
    if targets.outputs:
        return rows, classes
    used = np.bincount(rows.y, minlength=len(classes)) > 0
    kept = tuple(label for label, has in zip(classes, used, strict=True) if has)
    return replace(rows, y=(np.cumsum(used) - 1)[rows.y]), kept


def _gaps(table: Table, values: Floats, names: Sequence[str], lines: Ints) -> list[tuple[str, Bools]]:
    """For each column with missing values, its name and those rows. Refuses numbers past the limit."""
    if values.min() >= -limits.MAGNITUDE and values.max() <= limits.MAGNITUDE:  # false with any NaN
        return []
    if len(large := np.argwhere(np.abs(values) > limits.MAGNITUDE)):
        row, n = large[0]
        fault = "infinite" if np.isinf(values[row, n]) else written(values[row, n])
        message = f"{names[n]} is {fault}, and the limit is {limits.MAGNITUDE:g} in size"
        raise table.error(message, "rescale the column, or remove the row", lines[row])
    missing = np.isnan(values)
    return [(names[n], missing[:, n]) for n in np.flatnonzero(missing.any(axis=0)).tolist()]


def check_declared(table: Table, values: Floats, domain: Domain, lines: Ints) -> None:
    """Hold each column to its type and range. Gaps and infinities have messages of their own."""
    if domain.restricted and len(faults := np.argwhere(domain.faults(values) & np.isfinite(values))):
        row, position = faults[0]
        column = domain.columns[position]
        if column.categories:
            message = f"the value of {column.name} is not among its declared categories"
            advice = f"correct it, or add it to {column.declaration}; for any category, end that with: or another"
            raise table.error(message, advice, lines[row])
        part, wanted = column.broken_part(values[row, position])
        promise = wanted if part == "range" else "as a bit" if column.type == "bit" else "as an int"
        message = f"{column.name} is {written(values[row, position])}, but is declared {promise}"
        raise table.error(message, "correct the value or the declaration", lines[row])


def _allowing_gaps(domain: Domain, x: Floats) -> Domain:
    """The domain, with gaps allowed in each column that has one in these rows."""
    if not np.isnan(x.min()):
        return domain
    gaps = np.isnan(x).any(axis=0) & (np.array(domain.widths) == 0)  # a word can have none
    if len(domain.inputs) + np.count_nonzero(gaps) > limits.INPUTS:  # each would add an input
        return domain
    columns = list(domain.columns)
    for n in np.flatnonzero(gaps & ~domain.gaps):
        columns[n] = replace(columns[n], gaps=True, fill=float(np.clip(0, *columns[n].bounds)))
    return Domain.of_columns(columns)


def _without_unused_categories(domain: Domain, rows: Rows) -> tuple[Domain, Rows]:
    columns = list(domain.columns)
    for n, column in enumerate(columns):
        if column.categories and len(used := np.unique(rows.x[rows.x[:, n] >= 0, n])):
            columns[n] = replace(column, categories=tuple(column.categories[int(code)] for code in used))
    narrower = Domain.of_columns(columns)
    return narrower, replace(rows, x=recoded(rows.x, domain, narrower))


def _check_weights(table: Table, rows: Rows) -> None:
    if rows.weights is None:
        return
    if (faulty := ~((rows.weights >= 0) & (rows.weights <= limits.MAGNITUDE))).any():
        value = rows.weights[faulty.argmax()]
        fault = "missing" if np.isnan(value) else "infinite" if np.isinf(value) else written(value)
        advice = f"give each row a weight from 0 to {limits.MAGNITUDE:g}"
        raise table.error(f"the weight of this row is {fault}", advice, rows.lines[faulty.argmax()])
    if not rows.weights.any():
        raise table.error("every row has a weight of zero", "give some rows a larger weight")


def table_spec(table: Table, domain: Domain, x: Floats, targets: Targets, lines: Ints, declared: bool = False) -> Spec:
    """Rows with no target are left out. Rows with a gap in an input stay, for the methods that can use them."""
    rows, classes = complete_rows(table, _allowing_gaps(domain, x), x, targets, lines)
    _check_weights(table, rows)
    if len(rows) < len(x) and not (domain.plain or declared):  # a category may have gone with the rows
        domain, rows = _without_unused_categories(domain, rows)
    domain = _allowing_gaps(domain, rows.x)
    if not targets.outputs:
        _review_classes(table, classes, len(rows), targets.label)
    return Spec(
        domain,
        classes,
        targets.outputs,
        rows,
        from_data=True,
        label=targets.label,
        many_valued=tuple(table.many_valued),
        notices=tuple(table.notices),
        files=(table.file,) if table.file else (),
    )


def _review_classes(table: Table, classes: tuple[Label, ...], rows: int, label: str | None) -> None:
    where = f"column {label}" if table.file else "y"
    advice = "if the classes are in another column, name it with --label" if table.file else ""
    if len(classes) == 1:
        raise table.error(f"{where} has only one class, {classes[0]}, and it takes two or more", advice)
    texts = [label for label in classes if isinstance(label, str)]
    if signed := [text for text in texts if text.startswith("+") and is_number(text) and text[1:] in texts]:
        raise table.error(f"{signed[0]} and {signed[0][1:]} in {where} would be two classes", "write them alike")
    table.notices += lookalikes(texts, "the labels")
    if odd := [text for text in texts if text in MISSING]:
        table.notices.append(f"the label {listing(odd)} is a class; only an empty label counts as missing")
    measured = len(classes) > 10 and all(map(is_number, map(str, classes[:100])))
    if len(classes) > max(10, rows // (5 if measured else 2)) or (
        measured and not all(str(c).isdecimal() for c in classes[:100])
    ):
        if measured:
            option = f"--outputs {quote(str(label))}" if table.file else "regression=True"
            advice = f"to predict it as a number (regression), use {option}"
        found = f"{where} makes {len(classes):,} classes of {rows:,} rows"
        table.notices.append(f"{found}; {advice}" if advice else found)


def known_rows(
    table: Table, domain: Domain, x: Floats, targets: Targets, lines: Ints, classes: Sequence[Label]
) -> tuple[Rows, tuple[Label, ...], tuple[str, ...]]:
    """Rows for a network that exists. Its classes keep their positions, and new labels follow."""
    rows, found = complete_rows(table, domain, x, targets, lines)
    _check_weights(table, rows)
    every = list(classes)
    if not targets.outputs:
        positions = positions_among(found, classes)
        for n, label in enumerate(found):
            if positions[n] < 0:
                positions[n] = len(every)
                every.append(label)
        rows = replace(rows, y=np.array(positions, dtype=np.int64)[rows.y])
        table.notices += lookalikes([label for label in every if isinstance(label, str)], "the labels")
    return rows, tuple(every), tuple(table.notices)
