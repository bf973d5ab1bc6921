"""The search for whole inputs with few values, such as the bits of a circuit: try every point."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from netspec.analysis.proving import kernels
from netspec.analysis.proving.program import HIGH, LOW, Case, Point, Program
from netspec.numeric import jit
from netspec.numeric.exact import Floats

_MOST_WORK = 1e11  # points times edges: a few minutes
_WORK_AT_ONCE = 3e7
_PLAIN_WORK_AT_ONCE = 1e6  # without numba, so that a search still stops near its time limit


def suits(program: Program, case: Case) -> bool:
    low, high = case.box
    is_finite = program.graph.whole[: program.variables].all() and (np.abs(case.box) < 2**52).all()
    return bool(is_finite and math.prod((high - low + 1).tolist()) * len(program.graph.source) <= _MOST_WORK)


class Lattice:
    stuck = False
    head_start = 0.0  # seconds that linear programs get first
    share = 0.5  # of its own time, that they get after that

    def __init__(self, program: Program, goals: Sequence[int], first: Case, scales: Floats) -> None:
        self._program = program
        self._goals = goals
        self._scale = scales[1]
        self._low = first.box[LOW]
        self._counts = (first.box[HIGH] - first.box[LOW] + 1).astype(np.int64)
        self._strides = np.cumprod(self._counts) // self._counts
        self._total = math.prod(self._counts.tolist())
        self._done = 0

    @property
    def finished(self) -> bool:
        return self._done == self._total

    def step(self) -> Point | None:
        """Try the next points. Returns one where the goals hold, if there is one."""
        program = self._program
        count = min(self._total - self._done, 1 + int(_WORK_AT_ONCE / (len(program.graph.source) + 100)))
        if count * len(program.graph.source) > _PLAIN_WORK_AT_ONCE and not jit.enabled():
            count = 1 + int(_PLAIN_WORK_AT_ONCE / len(program.graph.source))
        numbers = np.arange(self._done, self._done + count, dtype=np.int64)
        points = self._low + numbers[:, None] // self._strides % self._counts
        misses = np.empty(count)
        work = np.zeros((3, program.size))
        goals = np.array(self._goals)
        program.run(kernels.shortfalls, count / 3, goals, points.ravel(), True, self._scale, *work, misses)
        # A point that floats cannot decide has no shortfall either, and is looked at exactly.
        candidates = np.flatnonzero(misses == 0)
        self._done += count if len(candidates) <= 100 else int(candidates[100])
        for point in points[candidates[:100]].tolist():
            if all(map(program.values(point, self._scale).holds, self._goals)):
                return list(point)
        return None

    def is_pending(self, point: Floats) -> bool:
        return bool((point - self._low) @ self._strides >= self._done)
