"""Whether some multiple perceptron puts every row strictly right: a linear program with a proof either way.

There is one inequality for each row and each class but its own: own unit > rival unit. Few of them decide the
matter, so floats find those few, and exact arithmetic then confirms the result. By Gordan's theorem, either some
units satisfy them all, or a weighted sum of the inequalities gives 0 > 0.
"""

from __future__ import annotations

from dataclasses import dataclass
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from netspec.numeric.exact import Floats, Ints, Wholes, error_rate, fraction, rounded, wholes
from netspec.numeric.scaling import standard_scaling
from netspec.solve.least_squares import nonnegative_fit
from netspec.solve.rational import nonnegative_solution, only_solution

_SMALL = 4_000  # entries; such a program is solved exactly from the start, without loading scipy
_SCIPY_SECONDS = 0.1  # unless its numbers are so long that this would take longer than the loading
_MOST_EXACT_SECONDS = 5.0
_ELIMINATION_SHARE = 0.15  # of the simplex method's time
_UNDERFLOW = 1e-150  # added to both factors of a product in an error bound, it covers what underflow can lose


class OutOfTime(Exception):
    """An allowance is used up."""


@dataclass
class Allowance:
    """A budget for work, which is charged by estimates of its seconds, so that no outcome depends on the clock."""

    seconds: float = np.inf

    def spend(self, seconds: float) -> None:
        self.seconds -= seconds
        if self.seconds < 0:
            raise OutOfTime

    def charge(self, seconds: float) -> None:
        """As `spend`, for work that must not be interrupted."""
        self.seconds -= seconds


class Share(NamedTuple):
    """A row's inequality against a rival class, and its part in a contradiction."""

    row: int
    rival: int
    share: Fraction


class Solution(NamedTuple):
    units: Wholes | None  # fractions: for each class, weights and a bias; the first class's are 0
    shares: tuple[Share, ...] = ()  # or else inequalities that add up to 0 > 0
    exact: bool = True  # false where the shares are too many to confirm, and hold to rounding only


class Inequalities:
    """An inequality is numbered row * classes + rival. Its *margin* is the row's own unit less the rival unit."""

    def __init__(self, x: Floats, y: Ints, allowance: Allowance) -> None:
        self.x = x
        self.y = y
        self.allowance = allowance
        self.classes = int(y.max()) + 1
        self.unknowns = (self.classes - 1) * (x.shape[1] + 1)

    def solve(self) -> Solution:
        self.allowance.spend(5e-4)
        rivals = self.classes - 1
        total = len(self.x) * rivals
        small = total * self.unknowns <= _SMALL and self._exact_seconds(total) <= _SCIPY_SECONDS
        count = len(self.x) if small else min(len(self.x), 6 * self.unknowns // rivals + 150)
        rows = np.linspace(0, len(self.x) - 1, count).astype(np.int64)[:, None]
        classes = np.arange(self.classes)
        chosen = (rows * self.classes + classes)[classes != self.y[rows]]
        if not small:
            chosen, found = self._in_floats(chosen)
            if found:
                return found
        return self._exactly(chosen)

    def _in_floats(self, chosen: Ints) -> tuple[Ints, Solution | None]:
        """The inequalities that decide the matter and, if floats are enough to find it, the solution.

        The nearest point to 0 in the hull of the inequalities is 0, or else gives the widest-margin units.
        Each round finds it for the chosen inequalities, and then chooses those that it serves worst.
        """
        self.allowance.spend(2e-9 * self.unknowns**3)  # the least that a round costs, before any work is wasted
        scaling = standard_scaling(self.x[:: 1 + len(self.x) // 2000], least_span=1e-100)
        goal = np.append(np.zeros(self.unknowns), 1)
        for _ in range(200):
            self.allowance.spend(1e-3 + 2e-9 * len(chosen) * self.unknowns**2)
            ones = np.ones(len(chosen))
            table = self._matrix(chosen, np.column_stack([scaling.apply(self.x[chosen // self.classes]), ones]))
            try:
                shares, residual = nonnegative_fit(np.vstack([table.T, ones]), goal, 50 * len(chosen))
            except RuntimeError:
                break
            support = chosen[shares > 0]
            if residual < 1e-11:
                if self._exact_seconds(len(support)) < _MOST_EXACT_SECONDS:
                    return support, self._confirmed(support)
                return support, self._contradiction(support, list(map(fraction, shares[shares > 0])), exact=False)
            # Solving for equal margins is steadier than summing the shares, whose terms nearly cancel.
            units = self._all_units(np.linalg.lstsq(table[shares > 0], np.ones(len(support)))[0])
            units[:, :-1] /= scaling.scale
            units[:, -1] -= units[:, :-1] @ scaling.centre
            margins = self._margins(units)
            count = min(len(margins) - 1, self.unknowns + 30)
            worst = np.argpartition(margins, count)[:count]
            worst = np.setdiff1d(worst[margins[worst] < 0.5], chosen)
            if not len(worst):
                short = self._shortest(units)
                return support, None if short is None else Solution(short)
            chosen = np.concatenate([chosen[margins[chosen] < 2], worst])
        return chosen, None

    def _confirmed(self, support: Ints) -> Solution | None:
        """The contradiction that floats found among these inequalities, if it is exact. It seldom needs a search."""
        self.allowance.spend(_ELIMINATION_SHARE * self._exact_seconds(len(support)))
        shares = only_solution(*self._balance(support))
        return self._contradiction(support, shares) if shares and min(shares) >= 0 else None

    def _balance(self, chosen: Ints) -> tuple[Wholes, Wholes]:
        """The equations for shares of these inequalities which add up to 1, and in which all unknowns cancel."""
        table = np.vstack([self._exact_matrix(chosen).T, np.ones(len(chosen), object)])
        return table, np.append(np.zeros(self.unknowns, int), 1).astype(object)

    def _exactly(self, chosen: Ints) -> Solution:
        """Solve for the chosen inequalities, add those that the units break, and repeat."""
        while True:
            self.allowance.spend(self._exact_seconds(len(chosen)))
            shares, proof = nonnegative_solution(*self._balance(chosen))
            if shares is not None:
                return self._contradiction(chosen, shares)
            # The proof that no shares exist is a set of units that satisfy the chosen inequalities.
            whole_units = self._all_units(proof[:-1] * Fraction(1))
            units = whole_units / max(1, np.abs(proof[:-1]).max())
            broken = self._broken(units)
            if not len(broken):
                short = self._shortest(units.astype(np.float64))
                return Solution(whole_units if short is None else short)
            chosen = np.append(chosen, broken[: self.unknowns + 10])

    def _matrix(self, chosen: Ints, points: Wholes) -> Wholes:
        """The inequalities' coefficients, given their rows, each with the bias's input at its end."""
        rows, rivals = np.divmod(chosen, self.classes)
        table = np.zeros((len(chosen), self.classes, points.shape[1]), points.dtype)
        table[np.arange(len(chosen)), self.y[rows]] = points
        table[np.arange(len(chosen)), rivals] = -points
        return table[:, 1:].reshape(len(chosen), -1)

    def _exact_matrix(self, chosen: Ints) -> Wholes:
        points = np.column_stack([self.x[chosen // self.classes], np.ones(len(chosen))])
        return self._matrix(chosen, wholes(points)[0])

    def _margins(self, units: Floats) -> Floats:
        """Of every inequality, in floats. A row's margin against its own class is infinite."""
        self.allowance.spend(2e-9 * len(self.x) * (self.x.shape[1] + 20 * self.classes))
        scores = self.x @ units[:, :-1].T + units[:, -1]
        own = np.arange(len(scores)), self.y
        margins = scores[own][:, None] - scores
        margins[own] = np.inf
        return np.asarray(margins.ravel())

    def _broken(self, units: Wholes) -> Ints:
        """Some of the inequalities that fail exactly, worst first. It is empty only if none fails."""
        floats = units.astype(np.float64)
        margins = self._margins(floats)

        def failing(suspects: Ints) -> Ints:
            broken = suspects[self._exact_matrix(suspects) @ units[1:].ravel() <= 0]
            return np.asarray(broken[np.argsort(margins[broken])])

        if (margins < 0).sum() > 100 and len(broken := failing(np.argpartition(margins, 100)[:100])):
            return broken
        # `error_rate` bounds the error of a score by the magnitudes of its terms, and a margin has two scores.
        largest = np.abs(floats).max(axis=0) + _UNDERFLOW
        errors = 2 * error_rate(len(largest)) * ((np.abs(self.x) + _UNDERFLOW) @ largest[:-1] + largest[-1])
        suspects = np.flatnonzero(~(margins > errors.repeat(self.classes)))
        if not len(suspects):
            return suspects
        self.allowance.spend(3e-6 * len(suspects) * self.unknowns)
        return failing(suspects)

    def _shortest(self, units: Floats) -> Wholes | None:
        """The units with as few digits as keep every row right."""
        units = units / (np.abs(units[:, :-1]).max() or 1)
        for digits in range(1, 18):
            short = rounded(units, digits)
            if self._margins(short).min() > 0:
                exact = np.asarray(np.vectorize(fraction, [object])(short))
                if not len(self._broken(exact)):
                    return exact
        return None

    def _all_units(self, unknowns: Wholes) -> Wholes:
        """The unknowns as a row for each class, after the first class's zeros."""
        rest = unknowns.reshape(self.classes - 1, -1)
        return np.vstack([rest[0] * 0, rest])

    def _exact_seconds(self, count: int) -> float:
        """An estimate for the exact simplex method on so many inequalities. Its integers grow with each pivot."""
        pivots = min(self.unknowns, count)
        digits = len(str(np.abs(wholes(self.x[:8])[0]).max())) * pivots
        return float(5e-7 * pivots * self.unknowns * (self.unknowns + count) * (2 + (digits / 150) ** 2))

    def _contradiction(self, chosen: Ints, shares: list[Fraction], exact: bool = True) -> Solution:
        pairs = zip(chosen.tolist(), shares, strict=True)
        used = (Share(number // self.classes, number % self.classes, share) for number, share in pairs if share)
        return Solution(None, tuple(sorted(used)), exact)
