"""What can be said of a spec before any network is built: separability, gaps and overlaps, and hulls."""

from __future__ import annotations

from fractions import Fraction

import numpy as np

from netspec.analysis.proving.budget import Undecided
from netspec.analysis.proving.rules import Point, Rules
from netspec.analysis.separability import verdicts
from netspec.base.errors import counted, listing
from netspec.explain.step import MOST_TERMS, Block, Line, Step, first_lines
from netspec.geometry.hull import hull_vertices
from netspec.model.spec import Spec
from netspec.numeric.exact import point_text
from netspec.solve.inequalities import Allowance, OutOfTime

_SEPARABILITY_SECONDS = 20.0
# With more than 2 inputs, nearly every point of a class past these sizes is a vertex of its hull.
_HULL_POINTS = 60
_HULL_INPUTS = 8
_COVERAGE = (
    "Does every input get a class, and does any input meet the conditions of two classes? "
    "Where two conditions hold, the class that comes first in the spec wins."
)


def separability_step(spec: Spec) -> Step:
    try:
        found = verdicts(spec, Allowance(_SEPARABILITY_SECONDS))
    except OutOfTime:
        intro = "This was not decided in time. In Python, netspec.separability(X, y) has no time limit."
        return Step("Separability", intro, [])
    lines: list[Block] = []
    for name, result in found.items():
        lines.append(f"{name}: {result.headline}" if name else result.headline)
        lines += [Line(str(line), indent=1) for line in first_lines(result.witness, len(result.witness), "line")]
    return Step("Separability", "Can one layer tell the classes apart?", lines)


def _witness(spec: Spec, point: Point) -> str:
    """A coordinate that no decimal can hold is a fraction."""
    texts = (
        str(value) if isinstance(value, Fraction) and 10**40 % value.denominator else column.text(float(value))
        for column, value in zip(spec.domain.columns, point, strict=True)
    )
    return f"({listing(texts, 30)})"


def coverage_step(spec: Spec) -> Step:
    search = Rules(spec, 20_000)
    names = spec.classes
    lines: list[Block] = [f"{names[n]} can never win." for n in search.never_winning()]
    try:
        gap = search.gap()
    except Undecided:
        lines.append("Whether every input has a class is not decided.")
    else:
        covered = "Every input that the spec allows has a class."
        lines.append(covered if gap is None else f"There is no class at {_witness(spec, gap)}.")
    overlaps = []
    undecided: dict[str, None] = {}
    for first, second, point in search.overlaps():
        if point is None:
            undecided[f"{names[first]} with {names[second]}"] = None
        else:
            where = _witness(spec, point)
            overlaps.append(f"{names[first]} and {names[second]} overlap at {where}; {names[first]} comes first.")
    lines += first_lines(overlaps, len(overlaps), "overlap")
    if undecided:
        lines.append(f"Not decided: {listing(undecided)}.")
    elif not overlaps:
        lines.append("No two classes overlap.")
    return Step("Coverage", _COVERAGE, lines)


def hulls_step(spec: Spec) -> Step:
    assert spec.rows is not None
    rows = spec.rows

    def line(position: int) -> str:
        points = rows.x[rows.y == position]
        if points.shape[1] > 2 and (len(points) > _HULL_POINTS or points.shape[1] > _HULL_INPUTS):
            size = f"{counted(len(points), 'point')} in {points.shape[1]} dimensions"
            return f"{spec.classes[position]}: {size}, too large to list"
        corners = points[hull_vertices(points)]
        return f"{spec.classes[position]}: {listing(map(point_text, corners), MOST_TERMS)}"

    present = np.flatnonzero(np.bincount(rows.y)).tolist()
    lines = first_lines(map(line, present), len(present), "class")
    intro = "The convex hull of a class is the smallest convex shape that holds its points. These are its corners."
    return Step("Convex hulls", intro, lines)
