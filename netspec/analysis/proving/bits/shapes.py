"""A threshold gate's function, apart from what it reads: as a decision diagram, and as covers."""

from __future__ import annotations

import math
from bisect import bisect_right
from itertools import accumulate
from typing import NamedTuple

from netspec.base.lazy import cached_property

_MOST_STEPS = 12_000  # of a diagram. Majority of 101 has 2,601, and no gate of up to 16 terms has 1,000
_MOST_CUBES = 80  # in both covers, besides one for each term. Every gate of up to 7 terms is within it

Cubes = list[tuple[int, ...]]  # each holds positions of terms


class Step(NamedTuple):
    """`low or (term and high)`. Those two count from 0 for false and 1 for true, and then the earlier steps."""

    term: int
    low: int
    high: int


class Shape:
    """It holds where the weights of the true terms add up to `need`. Weights are positive, and the largest is first."""

    def __init__(self, weights: tuple[int, ...], need: int) -> None:
        self.weights = weights
        self.need = need
        self.is_and = need == sum(weights)

    @cached_property
    def steps(self) -> list[Step] | None:
        """The diagram, whose last step is the gate. None if it is too large.

        A step serves a whole range of needs, and keeping those ranges makes the work follow the diagram's size, however
        large the weights are.
        """
        if self.is_and:
            return [Step(term, 0, n + 1) for n, term in enumerate(reversed(range(len(self.weights))))]
        rests = [*accumulate(reversed(self.weights), initial=0)][::-1]
        far = 2 * rests[0]  # no need is further from 0
        # For each term, what is known of it and those after it: (lowest need, highest need, the step for them).
        ranges: list[list[tuple[int, int, int]]] = [[(-far, 0, 1), (rest + 1, far, 0)] for rest in rests]

        def known(term: int, need: int) -> tuple[int, int, int] | None:
            found = ranges[term][bisect_right(ranges[term], need, key=lambda item: item[0]) - 1]
            return found if need <= found[1] else None

        steps: list[Step] = []
        pending = [(0, self.need)]
        while pending and len(steps) <= _MOST_STEPS:
            term, need = pending[-1]
            weight = self.weights[term]
            if (low := known(term + 1, need)) is None:
                pending.append((term + 1, need))
            elif (high := known(term + 1, need - weight)) is None:
                pending.append((term + 1, need - weight))
            else:
                pending.pop()
                if low[2] != high[2]:
                    steps.append(Step(term, low[2], high[2]))
                lowest, highest = max(low[0], high[0] + weight), min(low[1], high[1] + weight)
                place = bisect_right(ranges[term], need, key=lambda item: item[0])
                ranges[term].insert(place, (lowest, highest, low[2] if low[2] == high[2] else len(steps) + 1))
        return None if pending else steps

    @cached_property
    def is_small(self) -> bool:
        """Whether its covers are."""
        most = _MOST_CUBES + len(self.weights)
        return self.is_and or sum(map(len, self._covers(most))) <= most

    @cached_property
    def covers(self) -> tuple[Cubes, Cubes]:
        """The least sets of true terms that make it hold, and of false terms that make it fail."""
        terms = range(len(self.weights))
        return ([tuple(terms)], [(term,) for term in terms]) if self.is_and else self._covers(math.inf)

    def _covers(self, most: float) -> tuple[Cubes, Cubes]:
        return self._least_sets(self.need, most), self._least_sets(sum(self.weights) - self.need + 1, most)

    def _least_sets(self, need: int, most: float) -> Cubes:
        """It stops when there are more than `most`."""
        rests = [*accumulate(reversed(self.weights), initial=0)][::-1]
        found: Cubes = []
        pending: list[tuple[int, int, tuple[int, ...]]] = [(0, need, ())]
        while pending and len(found) <= most:
            term, left, taken = pending.pop()
            if left <= 0:
                found.append(taken)
            elif left <= rests[term]:
                pending += [(term + 1, left, taken), (term + 1, left - self.weights[term], (*taken, term))]
        return found
