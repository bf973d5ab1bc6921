"""Linear units with whole weights of few bits, which still give every row to its own class.

The weights are first rounded with error feedback, and then repaired by a local search. A table of units has a row
for each: its weights, and then its bias. `votes` has the class of each unit, and `y` the class of each row.
"""

from __future__ import annotations

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from netspec.numeric.exact import Bools, Floats, Ints

_MOST_SCORES = 1 << 23  # held at once; the rows with the thinnest leads are the ones worked on
_WORKING_ROWS = (2000, 16_000)  # the least and the most. Any other row joins them if it goes wrong
_SCORES_PER_BLOCK = 1 << 17
_STRETCHES = (1, 1.4, 2, 3, 4.5, 7)  # clipping the few largest weights leaves finer steps for the rest
_REPAIRS = 4
_SWEEPS = 60
_PATIENCE = 10  # sweeps without progress
_NEAR_ROWS = 150  # beyond those that a unit wins, that a move of the unit is judged on


def _best_scores(scores: Floats, y: Ints, votes: Ints) -> tuple[Floats, Floats]:
    """For each row, the best score of its own class and of any other, given a row of scores for each unit."""
    edges = [0, *(np.flatnonzero(votes[1:] != votes[:-1]) + 1).tolist(), len(votes)]  # of the runs of one class
    best = np.array([scores[first:last].max(axis=0) for first, last in pairwise(edges)])
    is_own = votes[edges[:-1], None] == y
    return np.where(is_own, best, -np.inf).max(axis=0), np.where(is_own, -np.inf, best).max(axis=0)


def _scores(x: Floats, units: Floats) -> Floats:
    """A row for each unit."""
    with_ones = np.ones((len(x), units.shape[1]))  # so that the product adds the bias too
    with_ones[:, :-1] = x
    return units @ with_ones.T


def _blocks(x: Floats, units: Floats) -> Iterator[slice]:
    size = 64 + _SCORES_PER_BLOCK // len(units)
    return (slice(start, start + size) for start in range(0, len(x), size))


def _winners(x: Floats, units: Floats) -> Ints:
    return np.concatenate([_scores(x[block], units).argmax(axis=0) for block in _blocks(x, units)])


def _all_leads(x: Floats, y: Ints, units: Floats, votes: Ints) -> Floats:
    """By how much each row's class beats all others."""
    blocks = (_best_scores(_scores(x[block], units), y[block], votes) for block in _blocks(x, units))
    return np.concatenate([own - rival for own, rival in blocks])


class Narrower:
    """The rows are whole numbers, and the given units get them all right. The `others` should keep their class too."""

    def __init__(self, x: Floats, y: Ints, weights: Floats, bias: Floats, votes: Ints, others: Floats) -> None:
        self.x = x
        self.y = y
        self.order = np.argsort(votes, kind="stable")  # a class's best score is found fastest among adjacent units
        self.votes = votes = votes[self.order]
        # Taking the same weights from every unit changes no winner.
        self.units = np.column_stack([weights - (weights.max(axis=0) + weights.min(axis=0)) / 2, bias])[self.order]
        self.others = others[: _MOST_SCORES // len(bias)]
        self.other_classes = votes[_winners(self.others, self.units)]
        leads = _all_leads(x, y, self.units, votes)
        self.closest_rows = np.sort(np.argsort(leads)[: np.clip(_MOST_SCORES // len(bias), *_WORKING_ROWS)])

        # The mean of the rows that each unit wins. The mean of all rows counts as one more, for a unit with none.
        winners = _winners(x, self.units)
        self.means = np.tile(x.mean(axis=0), (len(bias), 1))
        np.add.at(self.means, winners, x)
        self.means /= 1 + np.bincount(winners, minlength=len(bias))[:, None]

        # Row k of the Cholesky factor of the inverse covariance says how later weights best make up for an error
        # in weight k, in the least-squares sense. The ridge keeps the inverse stable.
        offsets = (x - self.means[winners])[self.closest_rows]
        covariance = offsets.T @ offsets / len(offsets)
        covariance += np.eye(len(covariance)) * (0.003 * np.trace(covariance) / len(covariance) + 1e-9)
        self.feedback = np.linalg.cholesky(np.linalg.inv(covariance)).T

    def in_bits(self, bits: int) -> Floats:
        """The best units found with weights of this width. They may still get some rows wrong."""
        largest = 2 ** (bits - 1) - 1
        rows = self.closest_rows
        roundings = (self._rounded(largest, stretch) for stretch in _STRETCHES)
        units: Floats = min(roundings, key=lambda found: len(self._wrong(found, rows)) + self._changed(found))
        for _ in range(_REPAIRS):
            mended = _Repair(self.x[rows], self.y[rows], units, self.votes, largest).run()
            if not mended or not len(still_wrong := self._wrong(units, slice(None))):
                break
            rows = np.union1d(rows, still_wrong)
        units[:, -1] -= (units[:, -1].max() + units[:, -1].min()) // 2
        return units[np.argsort(self.order)] + 0.0

    def _changed(self, units: Floats) -> int:
        return int(np.count_nonzero(_all_leads(self.others, self.other_classes, units, self.votes) <= 0))

    def _wrong(self, units: Floats, rows: Ints | slice) -> Ints:
        return np.flatnonzero(_all_leads(self.x[rows], self.y[rows], units, self.votes) <= 0)

    def _rounded(self, largest: int, stretch: float) -> Floats:
        """Each column's rounding error is fed into the later columns, as far as they are correlated with it."""
        scaled = self.units * (stretch * largest / (np.abs(self.units[:, :-1]).max() or 1))
        weights = scaled[:, :-1].copy()
        for k, feedback in enumerate(self.feedback):
            whole = np.rint(weights[:, k]).clip(-largest - 1, largest)
            weights[:, k + 1 :] -= np.outer((weights[:, k] - whole) / feedback[k], feedback[k + 1 :])
            weights[:, k] = whole
        bias = scaled[:, -1] + ((scaled[:, :-1] - weights) * self.means).sum(axis=1)
        return np.column_stack([weights, np.rint(bias)])


class _Repair:
    """Changes the units of wrong rows in place, by steps of 1. Rows that stay wrong weigh more, to break deadlocks."""

    def __init__(self, x: Floats, y: Ints, units: Floats, votes: Ints, largest: int) -> None:
        self.x = x
        self.y = y
        self.units = units
        self.votes = votes
        self.largest = largest
        self.columns = np.ascontiguousarray(x.T)
        self.best = np.concatenate([_scores(x[block], units).max(axis=0) for block in _blocks(x, units)])
        self.row_weights = np.ones(len(x))
        self.random = np.random.default_rng(0)

    def run(self) -> bool:
        """Whether every row ends up right."""
        fewest = len(self.x)
        stalls = 0
        for sweep in range(_SWEEPS):
            wrong = np.flatnonzero(_all_leads(self.x, self.y, self.units, self.votes) <= 0)
            if not len(wrong):
                return True
            stalls = 0 if len(wrong) < fewest else stalls + 1
            fewest = min(fewest, len(wrong))
            hopeless = fewest > (2 * len(self.units) + 50) / (1 + sweep / 3)
            if stalls > _PATIENCE or hopeless:
                return False
            self.row_weights[wrong] += 1
            for unit in self._contenders(wrong):
                self._improve(unit)
        return False

    def _contenders(self, rows: Ints) -> Ints:
        """For each of these rows, the best unit of its own class and the best of any other."""
        is_own = self.votes[:, None] == self.y[rows]
        scores = _scores(self.x[rows], self.units)
        own = np.where(is_own, scores, -np.inf).argmax(axis=0)
        rivals = np.where(is_own, -np.inf, scores).argmax(axis=0)
        return np.union1d(own, rivals)

    def _scores_of(self, unit: int) -> Floats:
        """Computing scores again is quicker than fetching them from a table of every unit and row."""
        return np.asarray(self.units[unit, :-1] @ self.columns + self.units[unit, -1])

    def _improve(self, unit: int) -> None:
        """Make the best of some random moves, judged on the rows that the unit wins or nearly wins."""
        scores = self._scores_of(unit)
        behind = self.best - scores
        wins = behind <= 0
        count = min(len(self.x), _NEAR_ROWS + int(np.count_nonzero(wins)))
        near = np.argpartition(behind, count - 1)[:count]
        others = _scores(self.x[near], self.units)
        others[unit] = -np.inf
        best_own, best_rival = _best_scores(others, self.y[near], self.votes)
        is_own = self.votes[unit] == self.y[near]

        # The unit must beat the rival on rows of its class that no other unit saves. On rows of other classes
        # that are otherwise right, it must stay below their own best unit.
        matters = np.flatnonzero(is_own == (best_own <= best_rival))
        rows = near[matters]
        must_rise = is_own[matters]
        targets = np.where(must_rise, best_rival[matters] + 1, best_own[matters]) - scores[rows]
        moves = self._moves(unit)
        if not len(rows) or not np.isfinite(targets).all():
            return
        drifts = moves @ self.x[near].mean(axis=0)
        move, shift = _best_shift(targets - moves @ self.x[rows].T, must_rise, self.row_weights[rows], drifts)
        self.units[unit] += np.append(moves[move], shift)
        self.best[near] = np.maximum(best_own, best_rival)  # these hold all the rows that the unit won
        np.maximum(self.best, self._scores_of(unit), out=self.best)

    def _moves(self, unit: int) -> Floats:
        """No move, and random changes of up to two weights that stay within the width."""
        inputs = self.x.shape[1]
        count = 3 * min(inputs, 48)
        moves = np.zeros((count + 1, inputs))
        for _ in range(2):
            chosen = self.random.integers(inputs, size=count)
            moves[np.arange(1, count + 1), chosen] += self.random.integers(-1, 2, count)
        moved = self.units[unit, :-1] + moves
        return np.asarray(moves[((moved <= self.largest) & (moved >= -self.largest - 1)).all(axis=1)])


def _best_shift(targets: Floats, must_rise: Bools, row_weights: Floats, drifts: Floats) -> tuple[int, float]:
    """The move and the change of bias that fail the fewest rows, with the widest room on either side.

    `targets` has a row for each move. A row that must rise needs a change of at least its target, and any other
    needs less. `drifts` is how far each move changes the average score.
    """
    order = np.argsort(targets, axis=1)
    ordered = np.take_along_axis(targets, order, axis=1)
    lowest = np.minimum(ordered[:, 0] - 1, -drifts // 1)
    highest = np.maximum(ordered[:, -1] + 1, 1 - drifts // 1)
    edges = np.column_stack([lowest, ordered, highest])
    # Between two neighbouring edges the same rows fail. Passing an edge mends its row, or breaks it.
    changes = np.where(must_rise, -row_weights, row_weights)[order]
    costs = np.column_stack([np.zeros(len(targets)), np.cumsum(changes, axis=1)])
    room = np.diff(edges, axis=1)
    ranks = np.where(room > 0, costs + 0.5 / (1 + room), np.inf)
    move, slot = np.unravel_index(ranks.argmin(), room.shape)
    return int(move), float((edges[move, slot] + edges[move, slot + 1] - 1) // 2)
