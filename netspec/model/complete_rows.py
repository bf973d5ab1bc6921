"""A table's spec for the methods that need a value in every cell, and few categories in each column."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from netspec.base.errors import NetspecError, Place, counted, listing
from netspec.model.domain import UNKNOWN, Column, Domain
from netspec.model.readout import NO_CLASS
from netspec.model.spec import Rows, Spec
from netspec.numeric.exact import Floats, Ints


def complete(spec: Spec) -> Spec:
    """The spec without its `many_valued` columns and its rows with gaps, and with a notice of each.

    A class or a category that only those rows had goes too. A spec that lacks nothing is returned as it is.
    """
    refuse_weights(spec)
    if spec.rows is None or not (spec.many_valued or spec.domain.gaps.any()):
        return spec
    place = Place(spec.rows.file) if spec.rows.file else None
    notices = [too_many_texts(each.name, len(each.categories)) for each in _columns(spec, many_valued=True)]
    columns = _columns(spec, many_valued=False)
    if not columns:
        raise NetspecError("no column is left to be an input", place, "; ".join(notices))

    missing = np.isnan(_values(spec, columns))
    lacking = np.asarray(missing.any(axis=1))
    where = [column.name for column, gaps in zip(columns, missing.T, strict=True) if gaps.any()]
    if lacking.all():
        advice = "fill in the cells, or leave out such a column with ignore"
        raise NetspecError(f"every row has a missing or unknown value, in {listing(where, 6)}", place, advice)
    if lacking.any():
        notices.append(rows_left_out(spec.rows.lines[lacking], where, spec.rows.file))

    domain = complete_domain(spec)
    rows = _in_domain(spec.rows[~lacking], spec.domain, domain)
    expects = spec.expects and _in_domain(spec.expects, spec.domain, domain)
    spec = replace(spec, domain=domain, rows=rows, expects=expects, many_valued=(), notices=(*spec.notices, *notices))
    return _without_unused_classes(spec) if spec.classes else spec


def refuse_weights(spec: Spec) -> None:
    if spec.rows is not None and spec.rows.weights is not None:
        advice = "use method auto; or leave the weights out, and every row counts the same"
        place = spec.method.place if spec.method else None
        raise NetspecError("this method cannot take a weight for each row", place, advice)


def complete_domain(spec: Spec) -> Domain:
    """The domain that `complete` gives. An `expect` has a number for each of its inputs, whatever the method."""
    if not (spec.many_valued or spec.domain.gaps.any()):
        return spec.domain
    columns = [replace(column, gaps=False, fill=0.0) for column in _columns(spec, many_valued=False)]
    x = _values(spec, columns)
    x = x[~np.isnan(x).any(axis=1)]
    for n, column in enumerate(columns):
        if column.categories and len(x):
            used = np.unique(x[:, n]).astype(np.int64)
            columns[n] = replace(column, categories=tuple(column.categories[code] for code in used))
    return Domain.of_columns(columns)


def recoded(x: Floats, old: Domain, new: Domain) -> Floats:
    """Rows of one domain as rows of another, by the names of columns and categories. What `old` lacks is UNKNOWN."""
    result = np.full((len(x), len(new.columns)), float(UNKNOWN))
    for n, column in enumerate(new.columns):
        if column.name not in old.positions:
            continue
        position = old.positions[column.name]
        result[:, n] = x[:, position]
        before = old.columns[position].categories
        if before != column.categories:
            codes = {value: code for code, value in enumerate(column.categories)}
            new_codes = np.array([codes.get(value, UNKNOWN) for value in before])
            known = result[:, n] >= 0
            result[known, n] = new_codes[result[known, n].astype(np.int64)]
    return result


class ColumnLeftOut(str):
    """The notice for a column that is no input. It keeps its parts, for the error of a rule that reads the column."""

    column: str
    reason: str

    @classmethod
    def of(cls, column: object, reason: str) -> ColumnLeftOut:
        notice = cls(f"left out column {column}: {reason}")
        notice.column = str(column)
        notice.reason = reason
        return notice


def too_many_texts(column: object, count: int) -> str:
    return ColumnLeftOut.of(column, f"it has {count:,} different texts, too many for categories")


def rows_left_out(lines: Ints, columns: Sequence[str], file: str) -> str:
    noun = "line" if file else "row"
    if len(lines) > 1:
        noun += "s"
    return (
        f"left out {counted(len(lines), 'row')} with a missing or unknown value in {listing(columns, 6)}: "
        f"{noun} {listing(lines.tolist(), 20)}"
    )


def _columns(spec: Spec, many_valued: bool) -> list[Column]:
    return [column for column in spec.domain.columns if (column.name in spec.many_valued) == many_valued]


def _values(spec: Spec, columns: Sequence[Column]) -> Floats:
    assert spec.rows is not None
    return spec.rows.x[:, [spec.domain.positions[column.name] for column in columns]]


def _in_domain(rows: Rows, old: Domain, new: Domain) -> Rows:
    return replace(rows, x=recoded(rows.x, old, new))


def _without_unused_classes(spec: Spec) -> Spec:
    rows, expects = spec.rows, spec.expects
    assert rows is not None
    used = np.bincount(rows.y, minlength=len(spec.classes)) > 0
    classes = tuple(label for label, has_rows in zip(spec.classes, used, strict=True) if has_rows)
    advice = "fill in the cells, or use ignore to leave out a column that has missing values"
    if len(classes) == 1:
        message = f"the rows without a missing value have only one class, {classes[0]}, and it takes two or more"
        raise NetspecError(message, Place(rows.file) if rows.file else None, advice)
    positions = np.append(np.cumsum(used) - 1, NO_CLASS)  # NO_CLASS, which is -1, reads the last
    if expects is not None:
        for line, expected in zip(expects.lines.tolist(), expects.y.tolist(), strict=True):
            if expected != NO_CLASS and not used[expected]:
                message = f"there is no class {spec.classes[expected]}, since each of its rows has a missing value"
                raise NetspecError(message, Place(expects.file, line), advice)
        expects = replace(expects, y=positions[expects.y])
    return replace(spec, classes=classes, rows=replace(rows, y=positions[rows.y]), expects=expects)
