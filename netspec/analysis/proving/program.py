"""The part of a graph of formulas that a question reads, numbered afresh: bounds on its nodes, and their values."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from fractions import Fraction
from math import tanh
from typing import Any, NamedTuple

import numpy as np

from netspec.analysis.proving import kernels
from netspec.analysis.proving.kernels import LARGEST, LINEAR, PLANE, RELU, TANH, VARIABLE, Graph
from netspec.analysis.proving.lowering import exact_row, float_graph
from netspec.analysis.proving.pieces import Curve, Row, to_float
from netspec.model.domain import Column, Input
from netspec.model.formulas import Formulas, Variable
from netspec.numeric import jit
from netspec.numeric.exact import Bools, Floats, Ints, fraction

# The lowest and the highest value of each node, and then of each node's sum, over some points that may be answers.
State = Floats
LOW, HIGH, SUM_LOW, SUM_HIGH = range(4)

Point = Sequence[float | Fraction]  # a value for each variable

_NUDGE = 1e-7  # of a width, away from an end that may be open
_LONGEST_CHAIN = 8  # of nodes on a curve, each reading the one before
_EDGE_SECONDS = 2e-6  # about what a loop takes for one edge, uncompiled


class Values(NamedTuple):
    """Of each node at one point. Those of the tests are exact."""

    value: Floats
    margin: Floats  # above 0 where a test holds, or a ramp rises; and larger, the further from the boundary

    def holds(self, literal: int) -> bool:
        return bool(self.value[literal] if literal >= 0 else not self.value[~literal])


class Case(NamedTuple):
    """A state, and what follows from it."""

    state: State
    on: Bools  # tests that hold, and ramps whose sums are at least 0
    off: Bools  # tests that do not, and ramps whose sums are at most 0
    undecided: Bools  # the other tests and ramps, and whole variables that have several values
    spans: Ints  # the first and the last corner that is left of each variable's curve
    box: Floats  # round the variables


def outwards(low: Any, high: Any) -> tuple[Any, Any]:
    """Bounds for the exact numbers that these floats stand for."""
    with np.errstate(over="ignore", under="ignore"):
        return np.where(low == 0, 0, np.nextafter(low, -np.inf)), np.where(high == 0, 0, np.nextafter(high, np.inf))


class Program:
    plain_seconds = 0.0  # about how long all programs have spent in uncompiled loops

    def __init__(self, formulas: Formulas, inputs: Sequence[Input], literals: Iterable[int]) -> None:
        order = sorted(formulas.under(literals), key=lambda n: not isinstance(formulas.nodes[n], Variable))
        nodes = [formulas.nodes[number] for number in order]
        self._numbers = {number: n for n, number in enumerate(order)}
        self.positions = [node.position for node in nodes if isinstance(node, Variable)]  # among the inputs
        self.variables = len(self.positions)
        self.size = len(nodes)
        columns = [Column(inputs[n].name, inputs[n].type, inputs[n].range) for n in self.positions]
        self.ends = [_ends(column) for column in columns]
        self._whole = [column.type != "real" for column in columns]
        self.rows = [Row(VARIABLE, (), (0,))] * self.variables
        for node in nodes[self.variables :]:
            assert not isinstance(node, Variable)
            self.rows.append(exact_row(node, self._numbers, self._whole))
            self._whole.append(self.rows[-1].kind >= PLANE)
        self.graph = float_graph(self.rows, self._whole)
        # Uncompiled loops read these much faster than arrays.
        self._views = Graph(*(array.data for array in self.graph))
        self.floats_suffice = bool(np.isfinite(self.graph.rate).all())
        self.owner, self.curves = self._curves()
        self._spans: dict[tuple[int, bool], tuple[int, int]] = {}
        self.phased: Bools = (self.graph.kind == RELU) | (self.graph.kind == PLANE)
        self.reads_largest = np.zeros(self.size, bool)
        from_largest = (self.graph.kind == LARGEST).repeat(np.diff(self.graph.reader_start))
        self.reads_largest[self.graph.reader[from_largest]] = True
        self._on_curves = np.flatnonzero(self.phased & (self.owner >= 0))
        # The corners of all curves, one after another. A bit has the corners 0 and 1.
        places = [self.curves[n].places if n in self.curves else np.array([0.0, 1.0]) for n in range(self.variables)]
        self._places = np.clip(np.concatenate([np.zeros(0), *places]), -1e300, 1e300)
        counts = np.array(list(map(len, places)), np.int64)
        self._first_corners = counts.cumsum() - counts
        self._all_corners = np.column_stack([0 * counts, counts - 1])
        is_open = [self.curves[n].open if n in self.curves else [False, False] for n in range(self.variables)]
        self._open = np.array(is_open, bool).reshape(-1, 2)

    def literal(self, literal: int) -> int:
        """The same literal, as this program numbers it."""
        return self._numbers[literal] if literal >= 0 else ~self._numbers[~literal]

    def _curves(self) -> tuple[Ints, dict[int, Curve]]:
        """For each node, the variable on whose curve it is, or -1; and the curves. A bit needs none."""
        owner = np.full(self.size, -1)
        depth = {n: 0 for n, (low, high) in enumerate(self.ends) if not (self._whole[n] and low == 0 and high == 1)}
        members: dict[int, list[int]] = {n: [] for n in depth}
        owner[list(members)] = list(members)
        for node in np.flatnonzero(np.diff(self.graph.start) == 1).tolist():
            kind, (source,) = self.rows[node][:2]
            if kind in (LINEAR, RELU, PLANE) and depth.get(source, _LONGEST_CHAIN) < _LONGEST_CHAIN:
                depth[node] = _LONGEST_CHAIN if kind == PLANE else depth[source] + 1
                owner[node] = owner[source]
                members[int(owner[node])].append(node)
        curves = {n: Curve(self.rows, nodes, self.ends[n], self._whole[n]) for n, nodes in members.items()}
        # Beyond an end where nothing changes any more, every point is as good as the last corner.
        read = self._read_by_sums(owner)
        for n, curve in curves.items():
            for end in (0, 1):
                curve.open[end] &= any(read[node] and curve.slope(node, end) for node in (n, *curve.nodes))
        self.bent = {n for n, curve in curves.items() if read[curve.nodes].any()}  # curves that are not just bounds
        return owner, curves

    def _read_by_sums(self, owner: Ints) -> Bools:
        """The nodes that something off the curves uses as numbers, directly or through gates."""
        graph = self.graph
        counts = np.diff(graph.start)
        read = np.zeros(self.size, bool)
        readers = (owner < 0) & (graph.kind <= PLANE)
        while readers.any():
            new = np.zeros(self.size, bool)
            new[graph.source[readers.repeat(counts)]] = True
            readers = new & ~read & (graph.kind > PLANE)
            read |= new
        return read

    def start(self, goals: Sequence[int], bounds: Mapping[int, tuple[float, float]] = {}) -> State | None:
        """The state of all points where the goals hold and variables are within these bounds; None if it is empty."""
        state = np.empty((4, self.size))
        state[[LOW, SUM_LOW]] = -np.inf
        state[[HIGH, SUM_HIGH]] = np.inf
        state[:2, self.graph.whole] = [[0], [1]]
        state[:2, : self.variables] = self._outer(self._all_corners)
        for node, ends in bounds.items():
            state[:2, node] = ends if self.graph.whole[node] else outwards(*np.array(ends))
        return self.assuming(state, goals, np.arange(self.size))

    def assuming(self, state: State, literals: Sequence[int], changed: Ints | None = None) -> State | None:
        """A narrower copy of the state, in which these literals hold."""
        state = state.copy()
        for literal in literals:
            state[(LOW, literal) if literal >= 0 else (HIGH, ~literal)] = literal >= 0
        nodes = [max(literal, ~literal) for literal in literals] if changed is None else changed
        return state if (state[LOW] <= state[HIGH]).all() and self.propagate(state, nodes) else None

    def _outer(self, spans: Ints) -> Floats:
        """A box round these corners."""
        places = self._places[spans + self._first_corners[:, None]].T
        ends = np.array(outwards(*places))
        ends = np.where(self.graph.whole[: self.variables], [np.ceil(ends[0]), np.floor(ends[1])], ends)
        is_open = (self._open & (spans == self._all_corners)).T | (places * [[-1], [1]] == 1e300)
        return np.where(is_open, [[-np.inf], [np.inf]], ends)

    def case(self, state: State) -> Case | None:
        """What a state says of the phases and the variables. None if they contradict each other."""
        ramp = self.graph.kind == RELU
        test = self.graph.kind >= PLANE
        on = (test & (state[LOW] == 1)) | (ramp & (state[SUM_LOW] >= 0))
        off = (test & (state[HIGH] == 0)) | (ramp & (state[SUM_HIGH] <= 0))
        spans = self._spans_left(on, off)
        if (spans[:, 0] > spans[:, 1]).any():
            return None
        low, high = self._outer(spans)
        box = np.array([np.maximum(low, state[LOW, : self.variables]), np.minimum(high, state[HIGH, : self.variables])])
        if (box[0] > box[1]).any():
            return None
        undecided = (self.graph.whole & (state[LOW] < state[HIGH])) | (ramp & ~on & ~off)
        return Case(state, on, off, undecided, spans, box)

    def beyond(self, case: Case) -> Floats:
        """Two rows: at most how far each variable is below its first corner, and above its last."""
        ends = self._places[self._all_corners + self._first_corners[:, None]].T
        return np.asarray(np.maximum((case.box - ends) * [[-1], [1]], 0) * (1 + 1e-9) + 1e-9 * np.abs(ends))

    def usual(self, case: Case) -> Floats:
        """A finite box of the variables where things happen, just inside that of the case."""
        low, high = self._places[case.spans + self._first_corners[:, None]].T
        width = np.maximum(high - low, 1e-3 * np.maximum(np.abs(low), np.abs(high)))
        box = case.box
        low = np.where(np.isfinite(box[0]), box[0], np.minimum(low, box[1] - width))
        high = np.where(np.isfinite(box[1]), box[1], np.maximum(high, box[0] + width))
        first, last = self._places[case.spans + self._first_corners[:, None]].T
        is_point = (first == last) & np.isfinite(box).all(axis=0)
        nudge = np.minimum(_NUDGE * (high - low) + 4 * np.spacing(np.maximum(-low, high)), (high - low) / 2)
        whole = self.graph.whole[: self.variables]
        return np.where(is_point, first, np.where(whole, np.rint([low, high]), [low + nudge, high - nudge]))

    def scales(self, case: Case) -> Floats:
        """Two rows: about how much each node varies, and how much its sum does."""
        low, high = self.usual(case)
        scales = np.zeros((2, self.size))
        scales[0, : self.variables] = np.where(high - low > 1e-12 * np.abs(high), high - low, 0)
        self.run(kernels.spreads, 0.3, *case.state[:2], *scales)
        # A scale far below the values themselves would ask more of a solver than floats can give.
        sizes = np.nan_to_num(np.abs(case.state), posinf=0).reshape(2, 2, -1).min(axis=1)
        varying = scales[0, : self.variables][scales[0, : self.variables] > 0]
        scales = np.maximum(np.where(scales > 0, scales, varying.min(initial=1)), 1e-5 * sizes)
        return np.where((scales > 1e-100) & (scales < 1e100), scales, 1.0)

    def run(self, kernel: jit.Kernel, passes: float, *arguments: Any) -> Any:
        """Run a loop uncompiled, until the time lost that way would have repaid loading the compiler."""
        seconds = _EDGE_SECONDS * passes * len(self.graph.source)
        if kernel.sized(2 * Program.plain_seconds + seconds) is kernel:
            return kernel(self.graph, *arguments)
        Program.plain_seconds += seconds
        with np.errstate(all="ignore"):
            return kernel.plain(self._views, *(a.data if isinstance(a, np.ndarray) else a for a in arguments))

    def propagate(self, state: State, changed: Sequence[int] | Ints) -> bool:
        """Narrow the state. Returns False if it holds no point."""
        work = np.zeros(self.size + 2, np.int64), np.zeros(self.size, bool)
        passes = 1 + 3 * len(changed) / self.size
        return bool(self.run(kernels.propagate, passes, *state, np.asarray(changed, np.int64), *work))

    def _spans_left(self, on: Bools, off: Bools) -> Ints:
        """The first and the last corner of each variable that these phases allow."""
        first, last = self._all_corners.T.tolist()
        for phase, known in ((True, on), (False, off)):
            nodes = self._on_curves[known[self._on_curves]]
            for node, owner in zip(nodes.tolist(), self.owner[nodes].tolist(), strict=True):
                if (span := self._spans.get((node, phase))) is None:
                    span = self._spans[node, phase] = self.curves[owner].span(node, phase)
                first[owner] = max(first[owner], span[0])
                last[owner] = min(last[owner], span[1])
        return np.array([first, last], np.int64).T

    def values(self, point: Point, scale: Floats) -> Values:
        """A float in the point means its shortest decimal. `scale` is that of each node's margin."""
        value, error, margin = np.zeros((3, self.size))
        value[: self.variables] = [to_float(x) if isinstance(x, Fraction) else x for x in point]
        error[: self.variables] = np.abs(value[: self.variables]) * np.finfo(float).eps + kernels.TINY
        known = {n: x for n, x in enumerate(point) if isinstance(x, Fraction)}
        node = self.variables
        while (
            node := self.run(kernels.evaluate, 0.3 if node == self.variables else 0, node, scale, value, error, margin)
        ) < self.size:
            total = self._exact_sum(node, value, error, known)
            value[node] = total > 0 or (total == 0 and not self.rows[node].strict)
            margin[node] = kernels.TINY if value[node] else -kernels.TINY
            node += 1
        return Values(value, margin)

    def _exact_sum(self, plane: int, value: Floats, error: Floats, known: dict[int, Fraction]) -> Fraction:
        pending = [plane]
        while True:
            node = pending[-1]
            row = self.rows[node]
            sources = row.sources
            if row.kind == LARGEST:
                sources = [n for n in sources if not value[n] + error[n] + error[node] < value[node]]
            if node != plane and (row.kind == VARIABLE or not error[node]):
                total = fraction(value[node])
            elif unknown := [n for n in sources if n not in known]:
                pending += unknown
                continue
            elif row.kind == LARGEST:
                total = max(known[n] for n in sources)
            else:
                total = sum(
                    (k * known[n] for k, n in zip(row.numbers, sources, strict=False)), Fraction(row.numbers[-1])
                )
                total /= row.divisor
            if node == plane:
                return total
            if row.kind == TANH:
                total = fraction(tanh(to_float(total)))
            known[pending.pop()] = max(total, Fraction(0)) if row.kind == RELU else total


def _ends(column: Column) -> tuple[Fraction | None, Fraction | None]:
    if not column.range and column.type != "bit":
        return None, None
    low, high = column.bounds
    return fraction(low), fraction(high)
