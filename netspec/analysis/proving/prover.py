"""The one question behind all others: is there a point where these formulas all hold?"""

from __future__ import annotations

import time
from collections.abc import Mapping, Sequence
from fractions import Fraction

import numpy as np

from netspec.analysis.proving import boxes, kernels, lattice
from netspec.analysis.proving.budget import Budget, Undecided
from netspec.analysis.proving.program import Case, Point, Program, State
from netspec.analysis.proving.scene import Scene
from netspec.analysis.proving.search import Search
from netspec.base.lazy import cached_property
from netspec.model.domain import UNKNOWN
from netspec.model.formulas import FALSE
from netspec.numeric import jit
from netspec.numeric.exact import Floats

_STEPS_BEFORE_SAMPLING = 12  # most questions are settled sooner
_SAMPLED_EDGES = 3e7  # the work for random points, in all
_ROUNDS = 12  # of random points, each round near the best of the last
_MOST_CHOICES = 16

Bounds = Mapping[int, tuple[float, float]]  # for some of the variables
Sweep = boxes.Boxes | lattice.Lattice


class Question:
    def __init__(self, scene: Scene, goals: Sequence[int]) -> None:
        self.scene = scene
        literals = scene.with_facts(goals)
        self._is_impossible = FALSE in literals
        self.program = Program(scene.formulas, scene.inputs, () if self._is_impossible else literals)
        self.goals = [] if self._is_impossible else list(map(self.program.literal, literals))

    @cached_property
    def _random(self) -> np.random.Generator:
        return np.random.default_rng(0)

    @property
    def columns(self) -> list[int]:
        """The positions of those that the goals read."""
        return sorted(set(self.scene.sources[self.program.positions].tolist()))

    def row(self, point: Point) -> list[float | Fraction]:
        return self.scene.row(dict(zip(self.program.positions, point, strict=True)))

    def holds_at(self, row: Floats) -> bool:
        """Exactly, for a row of the domain."""
        point = self.scene.points(row[None], self.program.positions)[0].tolist()
        with np.errstate(all="ignore"):
            return not self._is_impossible and all(
                map(self.program.values(point, np.ones(self.program.size)).holds, self.goals)
            )

    def find(self, budget: Budget, decimals: bool = True, bounds: Bounds | None = None) -> Point | None:
        """A point, or None if it is proved that there is none. Raises Undecided if neither is known in time."""
        if not self.goals:
            return None if self._is_impossible else []
        with np.errstate(all="ignore"):
            if (case := first_case(self.program, self.goals, bounds or {})) is None:
                return None
            scales = self.program.scales(case)
            search = Search(self.program, self.goals, case, scales, budget, decimals=decimals, boxed=bool(bounds))
            sweep: Sweep | None = None
            try:
                if not budget.is_timed:  # taking turns by the clock would make the outcome depend on it
                    return search.finish()
                if boxes.suits(self.program, case) and not lattice.suits(self.program, case):
                    sweep = boxes.Boxes(self.program, self.goals, case, scales)
                    return self._sample(case, scales, budget) or self._by_turns(search, sweep, budget)
                for _ in range(_STEPS_BEFORE_SAMPLING):
                    if search.pending and (point := search.step()) is not None:
                        return point
                if (search.pending or search.doubt) and lattice.suits(self.program, case):
                    sweep = lattice.Lattice(self.program, self.goals, case, scales)
                if (search.pending or search.doubt) and (point := self._sample(case, scales, budget)):
                    return point
                return self._by_turns(search, sweep, budget) if sweep else search.finish()
            except Undecided as stop:
                if not bounds:
                    stop.settled = self._settled(case, scales, search, sweep)
                raise

    def _by_turns(self, search: Search, sweep: Sweep, budget: Budget) -> Point | None:
        """Each search is far quicker than the other on some questions, so they take turns."""
        credit = sweep.head_start  # seconds that the linear programs may use
        while not sweep.stuck:
            while credit > 0 and search.pending and not search.doubt:
                start = jit.working_time()
                if (point := search.step()) is not None or not (search.pending or search.doubt):
                    return point
                credit -= jit.working_time() - start
            start = jit.working_time()
            if (point := sweep.step()) is not None or sweep.finished:
                return point
            budget.spend()
            credit += sweep.share * (jit.working_time() - start)
        return search.finish()

    def _random_points(self, case: Case, count: int) -> Floats:
        """Spread evenly over the case's box."""
        domain = self.scene.domain
        positions = self.program.positions
        low, high = self.program.usual(case)
        whole = self.program.graph.whole[: len(low)]
        # Where the box has no end, half of the points go further out, by up to a thousand widths.
        reach = (high - low) * np.maximum(10 ** self._random.uniform(-3, 3, (count, 1)) - 1, 0)
        reach = np.where(whole, np.rint(reach), reach)
        low = np.maximum(low - np.where(np.isfinite(case.box[0]), 0, reach), -1e300)
        high = np.minimum(high + np.where(np.isfinite(case.box[1]), 0, reach), 1e300)
        points = self._random.uniform(low, high + whole)
        points = np.where(whole, np.floor(points), points)
        if domain.plain and len(self.scene.inputs) == len(domain.inputs):
            return np.asarray(points)
        rows = np.zeros((count, len(domain.columns)))
        for n, position in enumerate(positions):
            if position < len(domain.inputs):
                rows[:, domain.sources[position]] = points[:, n]
        for n, column in enumerate(domain.columns):
            if column.type == "category":
                rows[:, n] = self._random.integers(UNKNOWN if column.others else 0, len(column.categories), count)
            if column.gaps:
                rows[self._random.random(count) < 0.1, n] = np.nan
        return np.clip(self.scene.points(rows, positions), low, high)

    def _sample(self, case: Case, scales: Floats, budget: Budget) -> Point | None:
        """Try random points, and climb from the best."""
        program = self.program
        if max(program.positions, default=0) >= len(self.scene.sources):  # the extra variables are in no row
            return None
        count = int(np.clip(_SAMPLED_EDGES / _ROUNDS / (len(program.graph.source) + 1), 8, 1000))
        points = self._random_points(case, count)
        if not points.size:
            return None
        columns = self.scene.sources[program.positions]
        movable = ~program.graph.whole[: program.variables]
        for turn in range(_ROUNDS):
            misses = np.empty(len(points))
            work = np.zeros((3, program.size))
            program.run(
                kernels.shortfalls, count / 3, np.array(self.goals), points.ravel(), False, scales[1], *work, misses
            )
            best = points[np.argsort(misses)[:4]]
            if misses.min() == 0 and all(map(program.values(best[0].tolist(), scales[1]).holds, self.goals)):
                return best[0].tolist()  # type: ignore[no-any-return]
            if budget.is_spent:
                break
            # Each new point is one of the best, with some columns moved towards a random point's.
            starts = best[np.arange(count) % len(best)]
            targets = self._random_points(case, count)
            moved = self._random.random((count, columns.max() + 1)) < self._random.random((count, 1)) ** 2
            way = np.where(movable, 0.6 ** (turn * self._random.random((count, 1))), 1)
            points = np.where(moved[:, columns], starts + way * (targets - starts), starts)
            points[: len(best)] = best
        return None

    def _settled(self, case: Case, scales: Floats, search: Search, sweep: Sweep | None) -> float:
        """About what share of the box has been ruled out, by random points."""
        if search.doubt and not search.pending and not sweep:
            return 1.0
        points = self._random_points(case, 200)
        if sweep:
            return 1 - float(np.mean([sweep.is_pending(point) for point in points]))
        deadline = time.monotonic() + 0.5
        timely = (point for n, point in enumerate(points) if n < 10 or time.monotonic() < deadline)
        return 1 - float(np.mean([search.is_pending(self.program.values(p.tolist(), scales[1])) for p in timely]))


def first_case(program: Program, goals: Sequence[int], bounds: Bounds) -> Case | None:
    """All points where the goals hold, with bounds as narrow as can be had without splitting."""
    state = program.start(goals, bounds)
    if state is None or not _enclose_choices(program, goals, state) or not boxes.tighten(program, state):
        return None
    return program.case(state)


def _enclose_choices(program: Program, goals: Sequence[int], state: State) -> bool:
    """Where a variable has no bounds yet, each of a few alternatives may give it some, as in "this box or that"."""
    gates = list(goals)
    for literal in gates:
        row = program.rows[max(literal, ~literal)]
        if np.isfinite(state[:2, : program.variables]).all() or len(gates) > _MOST_CHOICES**2:
            break
        if row.kind <= kernels.PLANE:
            continue
        terms = [n if (sign > 0) == (literal >= 0) else ~n for n, sign in zip(row.sources, row.numbers, strict=False)]
        if (row.kind == kernels.AND) == (literal >= 0):
            gates += terms
        elif len(terms) <= _MOST_CHOICES:
            cases = [case for term in terms if (case := program.assuming(state, [term])) is not None]
            if not cases:
                return False
            state[0::2] = np.min(cases, axis=0)[0::2]
            state[1::2] = np.max(cases, axis=0)[1::2]
    return True
