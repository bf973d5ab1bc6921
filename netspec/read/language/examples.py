"""Points, bitmaps and their targets, checked against the inputs and gathered into Rows."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from netspec.base import limits
from netspec.base.errors import counted, listing, nearest
from netspec.model.complete_rows import complete_domain, recoded
from netspec.model.domain import Domain
from netspec.model.readout import NO_CLASS, Output
from netspec.model.spec import Rows, Spec
from netspec.numeric.exact import Floats, Ints, written
from netspec.read.language.document import Document
from netspec.read.language.points import gathered, number, span_of, words_in_order
from netspec.read.language.spelling import position_among
from netspec.read.language.syntax import Point, Row, Word

_UNKNOWN = -2  # the class of a target that has been reported


def example_rows(document: Document, rows: list[Row], spec: Spec, *, expected: bool = False) -> Rows:
    """The rows that a spec states or, if `expected`, checks."""
    targets = [row.target for row in rows]
    y = _values(document, targets, spec.outputs) if spec.outputs else _classes(document, targets, spec)
    x = np.zeros((len(rows), len(spec.domain.columns)))
    sound = np.zeros(len(rows), bool)

    def read(which: Ints, domain: Domain) -> tuple[Ints, Floats]:
        kept, values = gathered(document, [rows[n].point for n in which.tolist()], domain, spec.picture)
        which = which[kept]
        sound[which] = True
        # An expect may leave the ranges. It may leave the types too, if it says that there is then no class.
        held = y[which] != NO_CLASS if expected and spec.classes else np.ones(len(which), bool)
        _check_fit(document, rows, which[held], values[held], _types(domain) if expected else domain)
        return which, values

    in_bits = np.zeros(len(rows), bool)
    if spec.from_data and not spec.domain.plain:  # a point may have a bit for each category of a data file
        narrow = complete_domain(spec)
        in_bits[:] = [isinstance(point, Word) or len(point.values) == len(narrow.inputs) for point, _ in rows]
        which, values = read(np.flatnonzero(in_bits), narrow.flat)
        x[which] = recoded(narrow.decode(values), narrow, spec.domain)
    which, values = read(np.flatnonzero(~in_bits), spec.domain)
    x[which] = values

    rows = [rows[n] for n in np.flatnonzero(sound).tolist()]
    x, y = x[sound], y[sound]
    if not expected and all(output.type != "real" for output in spec.outputs):
        _check_agreement(document, rows, x, y, spec)
    return Rows(x, y, document.lines([row.point.span[0] for row in rows]), document.file)


def _types(domain: Domain) -> Domain:
    """Without ranges, and open to any category, as a learned network is."""
    return Domain(tuple(c if c.width else replace(c, range=None, others=bool(c.categories)) for c in domain.columns))


def _check_fit(document: Document, rows: list[Row], which: Ints, x: Floats, domain: Domain) -> None:
    """Report each coordinate that its input does not allow. `x` has the values of the rows at `which`."""
    for row, position in np.argwhere(domain.faults(x)):
        column = domain.columns[position]
        value = x[row, position]
        if np.isnan(value) or column.categories:
            word = column.text(value)
            message = f"{column.name} cannot be {'missing' if np.isnan(value) else 'another category'}"
            advice = f"give it a value, or allow this by ending the declaration of {column.name} with: or {word}"
        else:
            part, wanted = column.broken_part(value)
            message = f"{column.name} must be {wanted}, but here it is {written(value)}"
            part = "width" if column.width and part == "range" else part
            advice = f"correct the value, or change the {part} of {column.name}"
        document.report(message, span_of(document, rows[which[row]].point, position, column.name), advice)


def _classes(document: Document, targets: list[Point | Word], spec: Spec) -> NDArray[Any]:
    """The position of each target among the classes."""
    positions = {"none": NO_CLASS} | {str(label): n for n, label in enumerate(spec.classes)}

    def position(target: Point | Word) -> int:
        if isinstance(target, Point):
            advice = "name one class, or declare what the values are: outputs y, z: bit"
            document.report("this target is a list of values, but there are no outputs", target.span, advice)
        elif target.text in positions:
            return positions[target.text]
        elif spec.network and (same := position_among(target.text, spec.classes)) is not None:
            return same
        else:
            document.report(f"there is no class {target.text}", target.span, nearest(target.text, positions))
        return _UNKNOWN

    return np.array(list(map(position, targets)), dtype=np.int64)


def _values(document: Document, targets: list[Point | Word], outputs: Sequence[Output]) -> Floats:
    """A row of output values for each target, with NaN where one has been reported."""
    names = listing(output.name for output in outputs)
    y = np.full((len(targets), len(outputs)), np.nan)
    for row, target in enumerate(targets):
        if isinstance(target, Word) and target.kind != "number":
            advice = f"give a number for {names}; a class name is a target only where there are no outputs"
            document.report(f"expected a number, but found {target.text}", target.span, advice)
            continue
        if isinstance(target, Word):
            values: Sequence[float] = [document.number(target) or 0.0]
        elif target.entries:
            words = words_in_order(document, target, [output.name for output in outputs], "output")
            values = [number(document, word) or 0.0 for word in words] or [0.0] * len(outputs)
        else:
            values = target.values
        if len(values) != len(outputs):
            message = f"this target has {counted(len(values), 'value')}, but the outputs are {names}"
            document.report(message, target.span, "give one value for each output")
            continue
        for column, (value, output) in enumerate(zip(values, outputs, strict=True)):
            if not abs(value) <= limits.MAGNITUDE:
                document.report_size(document.coordinate(target.span, column))
            elif output.type == "bit" and value not in (0, 1):
                message = f"{output.name} must be 0 or 1, but here it is {written(value)}"
                advice = f"correct the value, or make {output.name} real"
                document.report(message, span_of(document, target, column, output.name), advice)
            elif output.width and not (0 <= value < 2**output.width and value % 1 == 0):
                wanted = f"a whole number in 0..{2**output.width - 1}"
                message = f"{output.name} must be {wanted}, but here it is {written(value)}"
                advice = f"give its low {counted(output.width, 'bit')}, or change the width of {output.name}"
                document.report(message, span_of(document, target, column, output.name), advice)
            else:
                y[row, column] = value + 0.0
    return y


def _check_agreement(document: Document, rows: list[Row], x: Floats, y: NDArray[Any], spec: Spec) -> None:
    """Report each row that gives an earlier row's point another target."""
    if not len(rows):
        return
    points_as_bytes = x.view(f"V{x[0].nbytes}").ravel()
    _, firsts, groups = np.unique(points_as_bytes, return_index=True, return_inverse=True)
    first = firsts[groups]  # for each row, the first row that has the same point
    targets = y.reshape(len(y), -1)
    valid = targets >= 0  # the others have been reported
    differs = (targets != targets[first]) & valid & valid[first]
    for row in np.flatnonzero(differs.any(axis=1)):
        if spec.outputs:
            message = "this point is listed twice, with different targets"
        else:
            message = f"this point is in two classes, {spec.classes[y[first[row]]]} and {spec.classes[y[row]]}"
        advice = "remove or correct one of the two"
        document.report(message, rows[row].point.span, advice, rows[first[row]].point.span)
