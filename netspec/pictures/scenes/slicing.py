"""Where a slice lies: which inputs vary, and at what values the others are held."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from itertools import combinations

import numpy as np

from netspec.analysis.effects import read_columns, thresholds
from netspec.base.errors import NetspecError, nearest
from netspec.model.circuit import Circuit
from netspec.model.domain import Domain
from netspec.model.spec import Spec
from netspec.numeric.exact import Floats, Ints, rounded
from netspec.numeric.scaling import standard_scaling
from netspec.pictures.window import first_rows, on_single_columns, outlines


def held_inputs(domain: Domain, at: Mapping[str, float | str]) -> dict[str, float]:
    """A number for each input that is held. A category, as in {"region": "east"}, sets all the bits of its column."""
    numbers: dict[str, float] = {}
    for given, value in at.items():
        column = domain.columns[domain.positions[given]] if given in domain.positions else None
        if column and column.categories:
            if value not in column.categories:
                raise NetspecError(f"{given} has no category {value}", help=nearest(str(value), column.categories))
            numbers |= {
                item.name: float(item.category == (given, value)) for item in domain.inputs if item.column == given
            }
        elif isinstance(value, str):
            raise NetspecError(f"{given} is not a column of categories, so it must be held at a number")
        else:
            numbers[given] = value
    return numbers


def typical_point(circuit: Circuit, spec: Spec | None, box: Floats) -> Floats:
    """The median of the points, or else the middle of the window, in short numbers of each input's type."""
    rows = (spec.rows or spec.expects) if spec else None
    held = np.quantile(rows.x, 0.5, axis=0, method="lower") if rows else box.mean(axis=0)
    digits = 3 + int(np.log10(1 + (np.abs(held) / (box[1] - box[0])).max()))
    held = np.where([item.type == "real" for item in circuit.inputs], rounded(held, digits), np.floor(held))
    columns: dict[str, list[int]] = {}
    for position, item in enumerate(circuit.inputs):
        if item.category:
            columns.setdefault(item.category[0], []).append(position)
    for bits in columns.values():  # one bit of a text column is set, or none if most rows have a category without one
        counts = rows.x[:, bits].sum(axis=0) if rows else np.ones(1)
        commonest = np.append(counts, len(rows) - counts.sum() if rows else 0).argmax()
        held[bits] = np.arange(len(bits)) == commonest
    return held


def best_axes(circuit: Circuit, spec: Spec | None, free: list[int]) -> list[int]:
    """The two inputs that show most: a polygon's, or those that best part the classes, or those most used."""
    if len(free) <= 2:
        return free
    drawn = outlines(spec, circuit.domain)
    shapes = Counter(inputs[:2] for inputs, _ in drawn if len(inputs) > 1 and set(inputs[:2]) <= set(free))
    if shapes:
        return list(shapes.most_common(1)[0][0])
    read = set(read_columns(circuit))
    used = [n for n in free if circuit.domain.sources[n] in read]
    free = used if len(used) > 1 else free
    measured = [n for n in free if circuit.inputs[n].type != "bit"]
    free = measured if len(measured) > 1 else free
    if not (spec and spec.rows):
        uses = np.count_nonzero(first_rows(circuit, slice(1000)), axis=0)
        if on_single_columns(circuit):
            uses = np.array([len(thresholds(circuit, position)) for position in circuit.domain.sources])
        return _highest(free, uses, 2)
    rows = spec.rows[:: 1 + len(spec.rows) // 3000]
    z = standard_scaling(rows.x, least_span=0).apply(rows.x)
    if circuit.classes:
        return _most_separating(z, rows.y, free)
    y = np.nan_to_num(rows.y[:, 0])
    return _highest(free, np.abs((y - y.mean()) @ z), 2)


def _highest(inputs: list[int], scores: Floats | Ints, count: int) -> list[int]:
    """So many of the inputs with the highest scores, in their own order."""
    return sorted(sorted(inputs, key=lambda n: -scores[n])[:count])


def _most_separating(z: Floats, y: Ints, inputs: list[int]) -> list[int]:
    """The pair of these standardised inputs on which the most rows are nearest to their own class's mean."""
    classes = np.unique(y, return_inverse=True)[1]
    means = np.array([z[classes == n].mean(axis=0) for n in range(classes.max() + 1)])
    between_class_variance = (means[classes] ** 2).mean(axis=0)

    def right(pair: tuple[int, int]) -> int:
        distances = ((z[:, None, pair] - means[:, pair]) ** 2).sum(axis=2)
        return int((distances.argmin(axis=1) == classes).sum())

    return list(max(combinations(_highest(inputs, between_class_variance, 8), 2), key=right))
