"""From trained sites to linear units on the raw inputs, in few digits, with the wrong rows counted exactly."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from netspec.model.circuit import Circuit
from netspec.model.domain import Domain
from netspec.model.layer import Digits, Layer
from netspec.model.readout import Readout
from netspec.numeric.exact import Floats, Ints, Wholes, rounded, wholes
from netspec.numeric.products import whole_product
from netspec.runtime.engine import Engine
from netspec.synthesis.compact.points import LEAST_SPAN, Points
from netspec.synthesis.compact.sites import Sites
from netspec.synthesis.nearest import descending

_COSTLY_PASS = 1_000_000_000  # products, in running all the points. From here on it pays to try a few points first
_SCORE_PLACES = (3, 5, 7, 10)  # the decimal places of a score that rounding may keep
_FLOAT_TRIES = 12
_LEADING_COLUMNS = 8
_SUSPECT_EVERY = 100  # one point in so many, those with the thinnest margins


class Units(NamedTuple):
    """Linear units in descending order of their weights, of which the largest gives its class."""

    layer: Layer
    classes: Ints

    def classify(self, x: Floats) -> Ints:
        readout = Readout("largest", tuple(range(int(self.classes.max()) + 1)), votes=self.classes)
        return Engine(Circuit(Domain.numbered(x.shape[1]), (self.layer,), readout)).classify(x)

    def winners(self, x: Floats) -> Ints:
        """The largest unit at each point."""
        return Units(self.layer, np.arange(len(self.layer))).classify(x)

    def used(self, x: Floats, likely: Ints) -> tuple[Ints, Ints]:
        """The units that win a point, and such a point for each. The `likely` points may show that all units do."""
        won = np.full(len(self.layer), -1)
        if len(likely):
            won[self.winners(x[likely])] = likely
        if len(unseen := np.flatnonzero(won < 0)):
            # The units that are known to win share the class 0, which is quicker than telling them apart.
            classes = np.zeros(len(won), np.int64)
            classes[unseen] = 1 + np.arange(len(unseen))
            found, firsts = np.unique(Units(self.layer, classes).classify(x), return_index=True)
            won[unseen[found[found > 0] - 1]] = firsts[found > 0]
        return np.flatnonzero(won >= 0), won[won >= 0]


class _Judge:
    """Finds wrong points in exact arithmetic. A few suspects often rule units out, at far less cost than all."""

    def __init__(self, points: Points, allowed: int, suspects: Ints) -> None:
        self.points = points
        self.allowed = allowed
        self.suspects = suspects
        self.latest = suspects[:0]  # the last answer of `too_many_wrong`

    def too_many_wrong(self, units: Units) -> Ints:
        """Nothing if the units keep the promise. Else wrong points, no more of them than the rows that are too many."""
        points = self.points
        wrong = self.suspects
        if len(wrong):
            wrong = wrong[units.classify(points.x[wrong]) != points.y[wrong]]
        if points.copies[wrong].sum() <= self.allowed:
            wrong = np.flatnonzero(units.classify(points.x) != points.y)
            self.suspects = np.union1d(self.suspects, wrong)
        self.latest = wrong[: max(0, points.copies[wrong].sum() - self.allowed)]
        return self.latest


def linear_units(points: Points, sites: Sites, allowed: int | None) -> tuple[Units, Ints]:
    """Units that leave at most `allowed` rows wrong, outvoted ones aside; None allows any number.

    Each unit wins one of the points at least, and those points come second.
    """
    suspects = likely = np.zeros(0, np.int64)
    if len(points.y) * sites.positions.size >= _COSTLY_PASS:
        matches = sites.matches()
        by_margin = np.argsort(matches.margin)
        suspects = np.sort(by_margin[: np.count_nonzero(matches.margin <= 0) + len(by_margin) // _SUSPECT_EVERY])
        winners = np.where(matches.margin > 0, matches.own, matches.rival)
        clearest = by_margin[::-1][np.unique(winners[by_margin[::-1]], return_index=True)[1]]
        likely = np.union1d(suspects, clearest)
    units = _keeping_promise(points, sites, None if allowed is None else _Judge(points, allowed, suspects))
    used, won = units.used(points.x, likely)
    return Units(units.layer.take(used), units.classes[used]), won


def _keeping_promise(points: Points, sites: Sites, judge: _Judge | None) -> Units:
    positions = sites.positions.astype(np.float64)
    classes = sites.classes

    def shortest(tried: tuple[int, ...]) -> Units | None:
        weights = np.zeros((len(classes), points.x.shape[1]))
        weights[:, points.varying] = positions @ sites.map.T / points.scale
        return _shortest(points, weights, -np.square(positions).sum(axis=1) / 2, classes, judge, tried)

    if short := shortest(_SCORE_PLACES):
        return short
    assert judge is not None

    # Points that were too close for training in float32 can often be told apart in float64, by sites on them.
    # Such a site may take another point, which then needs one too. If one fails its own point, float64 will not do.
    have_sites = np.zeros(len(points.y), bool)
    for _ in range(_FLOAT_TRIES):
        wrong = judge.latest
        if have_sites[wrong].any():
            break
        have_sites[wrong] = True
        standardised = (points.x[wrong][:, points.varying] - points.centre) / points.scale
        positions = np.vstack([positions, standardised @ sites.map])
        classes = np.append(classes, points.y[wrong])
        if finest := shortest(_SCORE_PLACES[-1:]):
            return shortest(_SCORE_PLACES[:-1]) or finest

    exact = _exact(points, sites, judge)
    weights = exact.layer.weights
    at_centre = exact.layer.bias + weights[:, points.varying] @ points.centre
    return _shortest(points, weights, at_centre, exact.classes, judge, _SCORE_PLACES) or exact


def _shortest(
    points: Points, weights: Floats, at_centre: Floats, classes: Ints, judge: _Judge | None, tried: tuple[int, ...]
) -> Units | None:
    """The units rounded to few digits, if they then keep the promise. `at_centre` is each one's score there."""
    magnitudes = np.zeros(weights.shape[1])  # a column of larger numbers needs more decimal places in its weights
    magnitudes[points.varying] = np.round(np.log10(points.scale))
    for score_places in tried:
        places = magnitudes + score_places
        power = 10.0 ** np.abs(places)
        short = np.where(places > 0, np.rint(weights * power) / power, np.rint(weights / power) * power)
        # The bias follows from the rounded weights, or a large offset would magnify their rounding.
        bias = np.round(at_centre - short[:, points.varying] @ points.centre, score_places)
        order = _in_order(np.column_stack([short, bias]))
        layer = Layer("linear", "identity", short[order] + 0.0, bias[order] + 0.0)  # adding 0 turns -0 into 0
        units = Units(layer, classes[order])
        if judge is None or not len(judge.too_many_wrong(units)):
            return units
    return None


def _in_order(table: Floats) -> Ints:
    """As `descending`. The first few columns nearly always settle the order, and sorting by all is slow."""
    order = descending(table[:, :_LEADING_COLUMNS])
    return order if np.diff(table[order, :_LEADING_COLUMNS], axis=0).any(axis=1).all() else descending(table)


class _ExactMetric:
    """The squared distance |d @ map|² + |d * faint|² for a difference d of raw points, in whole numbers.

    The faint share of plain distance keeps distinct points apart, whatever the learned map has merged.
    """

    def __init__(self, points: Points, sites: Sites) -> None:
        inputs = points.x.shape[1]
        raw_map = np.zeros((inputs, sites.map.shape[1]))
        raw_map[points.varying] = sites.map / points.scale[:, None]
        span = points.scaling.span
        faint = np.where(span > 0, 1e-4 / np.maximum(span, LEAST_SPAN), 0.0)
        digits, self.places = wholes(rounded(np.column_stack([raw_map, faint]), 7))
        self.map = digits[:, :-1]
        self.faint_squares = digits[:, -1] ** 2
        self.centre = points.x[0].copy()
        self.centre[points.varying] = points.centre

    def units_at_positions(self, positions: Floats) -> Digits:
        """For sites that are given under the map."""
        digits, position_places = wholes(np.round(positions, 8))  # a class has a radius of about 3 under the map
        centre, centre_places = wholes(self.centre)
        places = max(position_places, centre_places)
        factor = 10 ** (places - position_places + self.places)
        weights = whole_product(digits, self.map.T) * factor
        squared_lengths = (digits * digits).sum(axis=1) * factor**2
        return self._units(weights, squared_lengths, centre * 10 ** (places - centre_places), places)

    def units_at_points(self, x: Floats) -> Digits:
        digits, places = wholes(np.vstack([x, self.centre]))
        offsets = digits[:-1] - digits[-1]
        mapped = whole_product(offsets, self.map)
        weights = whole_product(mapped, self.map.T) + offsets * self.faint_squares
        squared_lengths = (mapped**2).sum(axis=1) + offsets**2 @ self.faint_squares
        return self._units(weights, squared_lengths, digits[-1], places)

    def _units(self, weights: Wholes, squared_lengths: Wholes, centre: Wholes, places: int) -> Digits:
        """w·(x - centre) - |site|² / 2, with one more decimal place for the half."""
        bias = -10 * (weights @ centre) - 5 * squared_lengths
        table = np.column_stack([weights * 10 ** (places + 1), bias])
        return Digits(table, np.full(len(bias), 2 * (self.places + places) + 1))


def _exact(points: Points, sites: Sites, judge: _Judge) -> Units:
    """Add wrong points as sites in exact arithmetic, where each is sure to win its own point."""
    metric = _ExactMetric(points, sites)
    learned = metric.units_at_positions(sites.positions.astype(np.float64))
    # A bias that is lower by one in its last place lets a point beat a learned site that coincides with it.
    table = Digits(np.column_stack([learned.wholes[:, :-1], learned.wholes[:, -1] - 1]), learned.places)
    classes = sites.classes
    while True:
        comparable = table.levelled().tolist()
        order = np.array(sorted(range(len(classes)), key=comparable.__getitem__, reverse=True))
        table = Digits(table.wholes[order], table.places[order])
        units = Units(Layer.exactly("linear", "identity", table), classes[order])
        wrong = judge.too_many_wrong(units)
        if not len(wrong):
            return units
        new = metric.units_at_points(points.x[wrong])
        table = Digits(np.vstack([table.wholes, new.wholes]), np.append(table.places, new.places))
        classes = np.append(units.classes, points.y[wrong])
