"""The search for deep networks with few inputs: halve the box of the variables until each part is ruled out."""

from __future__ import annotations

import heapq
import itertools
from collections.abc import Sequence

import numpy as np

from netspec.analysis.proving import box_kernels, line_kernels
from netspec.analysis.proving.kernels import LARGEST, RELU, TANH
from netspec.analysis.proving.program import HIGH, LOW, Case, Point, Program, State
from netspec.numeric import jit
from netspec.numeric.exact import Floats

_MOST_VARIABLES = 12
_FEW_VARIABLES = 6  # up to so many, halving boxes usually beats linear programs
_LEAST_RAMPS = 24  # of unknown phase; with fewer, linear programs are quicker
_DEEPEST = 200  # halvings in one go
_BOXES_AT_ONCE = 256
_TURNS = 4  # for each thread, in a round


def magnitudes(program: Program, state: State) -> Floats:
    size = np.zeros(program.size)
    program.run(line_kernels.sizes, 0.3, *state[:2], size)
    return size


def tighten(program: Program, state: State) -> bool:
    """Narrow the state by linear bounds, where sums read other sums. Returns False if it holds no point."""
    graph = program.graph
    inner = (graph.kind <= LARGEST) & (program.owner < 0) & (np.diff(graph.start) > 0)
    if not inner.any() or not program.floats_suffice:
        return True
    passes = np.count_nonzero(inner) / 2
    work = magnitudes(program, state), np.zeros(program.size)
    return program.run(line_kernels.tighten, passes, program.variables, *state, *work) and program.propagate(
        state, np.arange(program.size)
    )


def suits(program: Program, case: Case) -> bool:
    kind = program.graph.kind
    bent = (program.owner < 0) & (((kind == RELU) & case.undecided) | (kind == TANH))
    few = np.count_nonzero(case.box[0] < case.box[1]) <= _MOST_VARIABLES
    worthwhile = np.count_nonzero(bent) >= _LEAST_RAMPS or (kind == TANH).any()
    return bool(few and worthwhile and program.floats_suffice and np.isfinite(case.box).all() and LARGEST not in kind)


class Boxes:
    """They take turns: the box whose last point came nearest to an answer, and the largest box."""

    def __init__(self, program: Program, goals: Sequence[int], first: Case, scales: Floats) -> None:
        self._program = program
        self._goals = np.array(goals, np.int64)
        self._first = first.state
        self._scale = scales[1].copy()
        self._scale[: program.variables] = scales[0, : program.variables]
        self._sizes = magnitudes(program, first.state)
        self._numbers = itertools.count()
        self._pending: dict[int, Floats] = {}
        self._queues: tuple[list[tuple[float, int]], ...] = [], []  # each has every pending box, and some old ones
        self._push(0.0, first.box)
        # The seconds that linear programs get first, and their time after that as a share of this search's.
        is_few = np.count_nonzero(first.box[LOW] < first.box[HIGH]) <= _FEW_VARIABLES
        self.head_start, self.share = (-0.2, 0.1) if is_few else (2.0, 1.0)
        self.stuck = False  # on a box that cannot be halved again

    @property
    def finished(self) -> bool:
        return not self._pending and not self.stuck

    def _push(self, miss: float, box: Floats) -> None:
        number = next(self._numbers)
        self._pending[number] = box
        heapq.heappush(self._queues[0], (miss, number))
        heapq.heappush(self._queues[1], (-np.log(box[HIGH] - box[LOW] + 1e-300).sum(), number))

    def _pop(self, queue: int) -> Floats:
        while (box := self._pending.pop(heapq.heappop(self._queues[queue])[1], None)) is None:
            pass
        return box

    def step(self) -> Point | None:
        """Work on the next few boxes, on all cores. Returns a point if it finds one."""
        count = min(len(self._pending), jit.CORES * _TURNS)
        most = _BOXES_AT_ONCE if count > jit.CORES else 16
        if not jit.enabled():  # plain Python would be long past the time limit before it looked at the clock
            count, most = min(count, 2), 4
        boxes = [self._pop(turn % 2) for turn in range(count)]
        results: list[tuple[Floats | None, list[tuple[float, Floats]]]] = [(None, [])] * count

        def work(part: slice) -> None:
            results[part] = [self._explore(box, most) for box in boxes[part]]

        jit.spread(work, count, 1, "Proving")
        for point, left in results:
            for miss, box in left:
                self._push(miss, box)
            if point is not None and all(map(self._program.values(point.tolist(), self._scale).holds, self._goals)):
                return point.tolist()  # type: ignore[no-any-return]
        return None

    def _explore(self, box: Floats, most: int) -> tuple[Floats | None, list[tuple[float, Floats]]]:
        program = self._program
        variables = program.variables
        stack = np.empty((_DEEPEST, 4, program.size))
        stack[0] = self._first
        stack[0, :2, :variables] = box
        misses = np.zeros(_DEEPEST)
        nodes = np.zeros((4, program.size))
        work = box_kernels.Work(
            size=self._sizes,
            scale=self._scale,
            value=nodes[0],
            error=nodes[1],
            margin=nodes[2],
            slopes=nodes[3],
            leaning=np.zeros((variables, program.size)),
            blame=np.zeros(variables),
            pull=np.zeros(variables),
            queue=np.zeros(program.size + 2, np.int64),
            waiting=np.ones(program.size, bool),
        )
        ending, left = box_kernels.explore(program.graph, variables, self._goals, stack, misses, most, work)
        self.stuck |= ending == box_kernels.STUCK
        point = None if ending == box_kernels.OPEN else work.value[:variables]
        return point, [(misses[n], stack[n, :2, :variables].copy()) for n in range(left)]

    def is_pending(self, point: Floats) -> bool:
        boxes = np.array(list(self._pending.values()))
        return bool(((boxes[:, LOW] <= point) & (point <= boxes[:, HIGH])).all(axis=1).any())
