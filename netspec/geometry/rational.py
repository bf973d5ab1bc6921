"""Linear algebra on Python integers, with no rounding at all."""

from __future__ import annotations

from fractions import Fraction
from math import gcd

import numpy as np

from netspec.exact import Wholes


def determinant(rows: list[list[int]]) -> int:
    """For small matrices."""
    if len(rows) == 2:
        return rows[0][0] * rows[1][1] - rows[0][1] * rows[1][0]
    minors = (determinant([row[1:] for row in rows[:i] + rows[i + 1 :]]) if r[0] else 0 for i, r in enumerate(rows))
    return sum((-1) ** i * rows[i][0] * minor for i, minor in enumerate(minors))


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


def nonnegative_solution(a: Wholes, b: Wholes) -> tuple[list[Fraction] | None, Wholes]:
    """An x >= 0 with a x = b; or else None, and the proof: a y with y a >= 0 and y b < 0.

    This is the first phase of the simplex method, on a tableau of integers with a common divisor.
    """
    height, width = a.shape
    flips = np.where(b < 0, -1, 1).astype(object)
    table = np.column_stack([a * flips[:, None], np.eye(height, dtype=int).astype(object), b * flips])
    costs = -table.sum(axis=0)
    costs[width:-1] = 0
    table = np.vstack([table, costs])
    basis, divisor, stalls = list(range(width, width + height)), 1, 0
    while table[-1, -1] and len(helpful := np.flatnonzero(table[-1, :width] < 0)):
        # The steepest column is quick, and the first one cannot cycle (Bland's rule).
        column = int(helpful[0] if stalls > height else helpful[table[-1, helpful].argmin()])
        able = np.flatnonzero(table[:-1, column] > 0)
        row = min(able.tolist(), key=lambda r: (Fraction(table[r, -1], table[r, column]), basis[r]))
        stalls = 0 if table[row, -1] else stalls + 1
        pivot_row = table[row]
        table = (table * pivot_row[column] - table[:, column, None] * pivot_row) // divisor
        table[row], divisor, basis[row] = pivot_row, pivot_row[column], column
    proof = (table[-1, width:-1] - divisor) * flips
    if table[-1, -1]:
        return None, proof
    solution = [Fraction(0)] * width
    for row, column in enumerate(basis):
        if column < width:
            solution[column] = Fraction(table[row, -1], divisor)
    return solution, proof
