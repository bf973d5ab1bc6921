"""Branch and bound: solve a linear program, look at what the nodes really do at its point, and split on the difference.

A case is closed only by bounds that allow for rounding, by a checked sum of a linear program's rows, or in exact
numbers. So if no case is left, that is a proof.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from netspec.analysis.proving.branching import (
    Split,
    Step,
    any_split,
    contradicted,
    gate_split,
    needed_planes,
    phase_split,
    whole_split,
)
from netspec.analysis.proving.budget import Budget, Undecided
from netspec.analysis.proving.exact import Exact, TooLarge
from netspec.analysis.proving.kernels import PLANE
from netspec.analysis.proving.program import HIGH, LOW, Case, Point, Program, State, Values
from netspec.analysis.proving.relaxation import Guess, Relaxation
from netspec.analysis.proving.rounding import in_decimals
from netspec.base.lazy import has_library
from netspec.numeric.exact import Floats

_ADDED_AT_ONCE = 40  # nodes, to a linear program
_SMALL = 150  # edges; up to this size, exact numbers are as quick as setting up a solver
_SMALL_TIE = 60  # nodes; a larger tie is first split further
_FEW_VARIABLES = 3
_MANY_NODES = 400  # undecided, on few variables: then it pays to put a box round each case


class _Branch(NamedTuple):
    state: State  # shared with the other side of the split, and so copied before it is changed
    steps: tuple[Step, ...]  # all that led here. The last is not yet in the state


Outcome = Split | list[float | Fraction] | None  # or a point where the goals hold; or None, for a closed case


class Search:
    def __init__(
        self,
        program: Program,
        goals: Sequence[int],
        first: Case,
        scales: Floats,
        budget: Budget,
        *,
        decimals: bool = True,
        boxed: bool = False,
        lowest: int | None = None,
        close_enough: Callable[[Point, Values], bool] = lambda point, values: False,
    ) -> None:
        """The first case has been narrowed by the goals. With `decimals`, only a point that floats can hold counts.

        If `boxed`, that case has bounds on real variables that the goals do not imply.
        With `lowest`, it prefers points where that variable is small. It also stops at a point that is `close_enough`.
        """
        self.program = program
        self.goals = goals
        self.pending = [_Branch(first.state, ())]
        self.doubt = ""  # why a case was left without being closed
        self._first = first
        self._state = first.state  # of the case in hand
        self._scales = scales
        self._budget = budget
        self._decimals = decimals
        self._boxed = boxed
        self._lowest = lowest
        self._close_enough = close_enough
        self._relaxation: Relaxation | None = None
        self._exact_rows: dict[int, None] = {}  # nodes that have mattered to exact programs
        self._enclosed: list[int] = []  # the planes round which a box was last put
        is_small = len(program.graph.source) <= _SMALL and not boxed
        self._uses_floats = program.floats_suffice and not is_small and has_library("highspy")

    def step(self) -> Point | None:
        """Work on one case. Returns a point if it finds one."""
        self._budget.spend()
        state, steps = self.pending[-1]
        if steps:
            state = state.copy()
            part, node, value = steps[-1]
            state[part, node] = value
        outcome = self._examine(state) if not steps or self.program.propagate(state, [steps[-1].node]) else None
        self.pending.pop()
        if isinstance(outcome, tuple):
            self.pending += [_Branch(self._state, (*steps, side)) for side in reversed(outcome)]
            return None
        return outcome

    def finish(self) -> Point | None:
        """Work until a point is found, or no case is left."""
        while self.pending:
            if (point := self.step()) is not None:
                return point
        if self.doubt:
            raise Undecided(self.doubt)
        return None

    def is_pending(self, values: Values) -> bool:
        """Whether a point is in a case that is still open."""
        return any(all(step.allows(values) for step in branch.steps) for branch in self.pending)

    def _examine(self, state: State) -> Outcome:
        if (case := self.program.case(state)) is None:
            return None
        self._state = state
        try:
            return self._in_floats(case) if self._uses_floats else self._exactly(case, self._exact_rows)
        except TooLarge:
            return any_split(self.program, case) or self._give_up("a tie is too large to settle exactly")

    def _give_up(self, doubt: str) -> Outcome:
        self.doubt = doubt
        return None

    def _in_floats(self, case: Case) -> Outcome:
        program = self.program
        if self._relaxation is None:
            self._relaxation = Relaxation(program, self._first, self._scales, self._lowest)
            self._relaxation.add(needed_planes(program, case, self.goals), 4 * _ADDED_AT_ONCE)
        relaxation = self._relaxation
        cramped = program.reads_largest & case.on  # the largest source equals the largest value
        tight: list[int] = []
        while True:
            self._budget.spend()
            if (guess := relaxation.solve(case, cramped)) is None:
                return None
            if len(guess.tight):
                tight += guess.tight.tolist()
                if len(guess.tight) <= _SMALL_TIE and self._tie_is_empty(case, tight):
                    return None
                planes = guess.tight[program.graph.kind[guess.tight] == PLANE]
                if guess.point is not None and not cramped[planes].all():
                    cramped[planes] = True
                    continue
            if guess.point is None:
                relaxed = [node for node in relaxation.outputs if case.undecided[node] and program.phased[node]]
                return phase_split(program, relaxed[0], True) if relaxed else self._exactly(case, tight)
            point = np.where(program.graph.whole[: program.variables], np.rint(guess.point), guess.point).tolist()
            values = program.values(point, self._scales[1])
            if all(map(values.holds, self.goals)) or self._close_enough(point, values):
                return list(point)
            if not relaxation.add(contradicted(program, case, values), _ADDED_AT_ONCE):
                return self._divide(case, guess, values, tight)

    def _divide(self, case: Case, guess: Guess, values: Values, tight: list[int]) -> Outcome:
        """The linear program has all that it can use, and its point is still no answer."""
        assert self._relaxation and guess.point is not None
        program = self.program
        is_map = program.variables <= _FEW_VARIABLES and int(case.undecided.sum()) > _MANY_NODES
        if is_map and (state := self._enclosed_state(case, guess.point)) is not None:
            return self._examine(state) if program.propagate(state, range(program.variables)) else None
        if split := gate_split(program, case, self.goals, values, commit=is_map):
            return split
        if (node := self._relaxation.worst(guess, values, case.undecided)) is not None:
            if node >= program.variables:
                return phase_split(program, node, bool(values.margin[node] > 0))
            if split := whole_split(case, node, guess.point[node]):
                return split
        # Floats cannot hit a tie for the largest. For a distance, a point within rounding of one will do.
        if self._lowest is not None and not tight and np.count_nonzero(program.reads_largest & case.on) > 1:
            return list(guess.point.tolist())
        return self._exactly(case, tight)

    def _enclosed_state(self, case: Case, point: Floats) -> State | None:
        """A state with the box of the variables shrunk to what the planes leave, if that is much smaller.

        On a map, that rules out nearly all the cells at once, where each would need a linear program.
        """
        program = self.program
        planes = np.flatnonzero(program.phased & (case.on | case.off)).tolist()
        if not len(point) < len(planes) <= _SMALL or self._enclosed == planes:
            return None
        self._enclosed = planes
        exact = Exact(program, case, self._budget, self._boxed)
        exact.add(planes)
        if len(exact.unknowns) > len(point):
            return None
        box = case.box.copy()
        for node, value in enumerate(point.tolist()):
            for part, sign in ((LOW, -1), (HIGH, 1)):
                end = sign * exact.farthest(node, sign, value, 1e-3 * self._scales[0, node])
                box[part, node] = sign * min(
                    np.floor(end) if program.graph.whole[node] else end, sign * box[part, node]
                )
        if not (box[HIGH] - box[LOW] < (case.box[HIGH] - case.box[LOW]) / 2).any():
            return None
        state = case.state.copy()
        state[:2, : len(point)] = box
        return state

    def _tie_is_empty(self, case: Case, nodes: list[int]) -> bool:
        exact = Exact(self.program, case, self._budget, boxed=False)
        exact.add(nodes)
        return len(exact.unknowns) <= _SMALL_TIE and exact.solve() is None

    def _exactly(self, case: Case, nodes: Iterable[int]) -> Outcome:
        """Start from the phases of these nodes, and add those that each exact point gets wrong."""
        program = self.program
        exact = Exact(program, case, self._budget, self._boxed)
        exact.add([node for node in nodes if not case.undecided[node] or program.reads_largest[node]])
        while (point := exact.solve()) is not None:
            for node in np.flatnonzero(program.graph.whole[: program.variables]).tolist():
                if point[node].denominator > 1:
                    return whole_split(case, node, point[node]) or self._give_up("a whole number is too large")
            values = program.values(point, self._scales[1])
            if all(map(values.holds, self.goals)):
                found = in_decimals(program, self.goals, exact, point, self._scales) if self._decimals else point
                return (
                    list(found)
                    if found is not None
                    else self._give_up("it fails only at points that floats cannot hold")
                )
            if not exact.add(contradicted(program, case, values), _ADDED_AT_ONCE):
                split = gate_split(program, case, self.goals, values) or any_split(program, case, exact.unknowns)
                return split or self._give_up("tanh can only be bounded")
            self._exact_rows.update(dict.fromkeys(exact.nodes))
        return None
