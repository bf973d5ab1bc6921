"""Linear algebra on Python integers, with no rounding at all."""

from __future__ import annotations

from collections.abc import Callable
from fractions import Fraction
from math import gcd
from operator import mul

import numpy as np

from netspec.numeric.exact import Wholes


def determinant(rows: list[list[int]]) -> int:
    """Of the first 2, 3 or 4 columns of as many rows."""
    if len(rows) == 2:
        return rows[0][0] * rows[1][1] - rows[0][1] * rows[1][0]
    if len(rows) == 3:
        a, b, c = rows
        return (
            a[0] * (b[1] * c[2] - b[2] * c[1]) - a[1] * (b[0] * c[2] - b[2] * c[0]) + a[2] * (b[0] * c[1] - b[1] * c[0])
        )
    return sum((-1) ** (3 - n) * row[3] * determinant(rows[:n] + rows[n + 1 :]) for n, row in enumerate(rows))


class Span:
    """The space spanned by the vectors added so far. On `axes`, its vectors keep their independence."""

    def __init__(self) -> None:
        self.axes: list[int] = []
        self._basis: list[list[int]] = []

    def add(self, vector: list[int]) -> bool:
        """Whether the vector was outside the span."""
        for axis, known in zip(self.axes, self._basis, strict=True):
            vector = [v * known[axis] - k * vector[axis] for v, k in zip(vector, known, strict=True)]
        if not (common := gcd(*vector)):
            return False
        self.axes.append(next(axis for axis, v in enumerate(vector) if v))
        self._basis.append([v // common for v in vector])
        return True


def spanning_axes(points: Wholes) -> list[int]:
    """As many axes as the points have dimensions, on which they keep them all."""
    span = Span()
    for offset in points[1:] - points[0]:
        if span.add(offset.tolist()) and len(span.axes) == points.shape[1]:
            break
    return sorted(span.axes)


def only_solution(a: Wholes, b: Wholes) -> list[Fraction] | None:
    """The x with a x = b, if there is exactly one. This is Bareiss's elimination, in which every division is exact."""
    rest = np.column_stack([a, b])
    pivot_rows = []
    divisor = 1
    for _ in range(a.shape[1]):
        if not len(usable := np.flatnonzero(rest[:, 0])):
            return None
        pivot_row = rest[usable[0]]
        rest = np.delete(rest, usable[0], axis=0)
        rest = (rest[:, 1:] * pivot_row[0] - rest[:, :1] * pivot_row[1:]) // divisor
        divisor = pivot_row[0]
        pivot_rows.append(pivot_row)
    if np.count_nonzero(rest):
        return None
    # The last pivot is a determinant, so by Cramer's rule it makes each unknown whole.
    scaled: list[int] = []
    for pivot, *later, constant in reversed(pivot_rows):
        scaled.insert(0, (constant * divisor - sum(map(mul, later, scaled))) // pivot)
    return [Fraction(value, divisor) for value in scaled]


def nonnegative_solution(
    a: Wholes, b: Wholes, each_pivot: Callable[[], None] = lambda: None
) -> tuple[list[Fraction] | None, Wholes]:
    """An x >= 0 with a x = b; or else None, and the proof: a y with y a >= 0 and y b < 0.

    This is the first phase of the simplex method, on a tableau of integers with a common divisor.
    Every division is exact, as in `only_solution`. The proof is that of Farkas's lemma.
    """
    height, width = a.shape
    signs = np.where(b < 0, -1, 1).astype(object)
    table = np.column_stack([a * signs[:, None], np.eye(height, dtype=int).astype(object), b * signs])
    costs = -table.sum(axis=0)
    costs[width:-1] = 0
    table = np.vstack([table, costs])
    basis = list(range(width, width + height))
    divisor = 1
    while table[-1, -1] and len(improving := np.flatnonzero(table[-1, :width] < 0)):
        column = int(improving[table[-1, improving].argmin()])
        row = _leaving_row(table[:-1, column], table[:-1, -1], table[:-1, width:-1])
        each_pivot()
        pivot_row = table[row]
        table = (table * pivot_row[column] - table[:, column, None] * pivot_row) // divisor
        table[row] = pivot_row
        divisor = pivot_row[column]
        basis[row] = column
    proof = (table[-1, width:-1] - divisor) * signs
    if table[-1, -1]:
        return None, proof
    solution = [Fraction(0)] * width
    for row, column in enumerate(basis):
        if column < width:
            solution[column] = Fraction(table[row, -1], divisor)
    return solution, proof


def _leaving_row(entering: Wholes, values: Wholes, inverse: Wholes) -> int:
    """The row with the least ratio. The basis's inverse settles ties: this lexicographic rule cannot cycle."""
    rows = np.flatnonzero(entering > 0).tolist()
    for numbers in (values, *inverse.T):
        if len(rows) == 1:
            break
        ratios = [Fraction(numbers[row], entering[row]) if numbers[row] else 0 for row in rows]
        least = min(ratios)
        rows = [row for row, ratio in zip(rows, ratios, strict=True) if ratio == least]
    return int(rows[0])


def point_inside(rows: Wholes, strict: list[bool], each_pivot: Callable[[], None]) -> list[Fraction] | None:
    """A point where each row's sum is at least 0, or above 0 if strict: above 0 for all, if there is room.

    A row has the coefficients and then the constant. By Motzkin's transposition theorem, either some weighted sum of
    the rows is a contradiction, or the proof that none is gives such a point.
    """
    # The table has a row for each unknown, one for the constants, and one that marks the strict inequalities.
    # It has a column for each inequality, and a last one which says that the constants' multiplier is positive.
    table = np.zeros((rows.shape[1] + 1, len(rows) + 1), object)
    table[:-1, :-1] = rows.T
    table[-2:, -1] = 1
    goal = np.zeros(len(table), object)
    goal[-1] = 1
    for strictness in ([True] * len(rows), strict):
        table[-1, :-1] = list(map(int, strictness))
        contradiction, proof = nonnegative_solution(table, goal, each_pivot)
        if contradiction is None:
            return [Fraction(value, proof[-2]) for value in proof[:-2]]
    return None
