"""One plane through labelled points, chosen to leave the least entropy on its two sides.

A plane is its normal and then its constant. A point is above it where w·z + b > 0.
With `compiled`, a function runs its inner loops as kernels, whose results differ only by rounding.
"""

from __future__ import annotations

from functools import cache

import numpy as np

from netspec.geometry import cut_kernels
from netspec.numeric.exact import Bools, Floats, Ints
from netspec.solve.margin import float_normal

_SAMPLE = 3000  # rows that a search looks at
_MOST_TRIED = 32  # directions of each kind that it starts from
_STARTS = 6  # of those, how many it refines by gradient descent
_STEPS = 24
_MOMENTUM = 0.7
_SHRINKAGE = 0.5  # of the variances towards their mean, so that whitening does not trust directions with little
_STEEPNESS = 3, 12  # the first and last, of the smooth step that stands in for a plane's two sides
_STEP_SIZE = 0.09, 0.009  # the first and last
_UNEVENNESS_COST = 100.0  # in entropy, for each point that the smaller side of an even cut lacks
_MOST_COMPILED = 60_000  # numbers in a sample. Beyond this, matrix products descend faster than the kernel


def above(z: Floats, plane: Floats) -> Bools:
    return np.asarray(z @ plane[:-1] + plane[-1] > 0)


def widest(z: Floats, upper: Bools, compiled: bool) -> Floats | None:
    """The widest-margin plane that has just these points above it, if there is one."""
    uppers = z[upper]
    lowers = z[~upper]
    if (normal := float_normal(uppers, lowers, compiled)) is None:
        return None
    plane = np.append(normal, -((uppers @ normal).min() + (lowers @ normal).max()) / 2)
    return plane if (above(z, plane) == upper).all() else None


def _x_log_x(values: Floats) -> Floats:
    return values * np.log(np.maximum(values, 1e-300))


def sweep(values: Floats, y: Ints, weights: Floats, even: bool, compiled: bool = False) -> tuple[Floats, Floats]:
    """For each row of values, the least entropy that a threshold leaves, and the two values around it.

    `weights` is by class. An `even` cut leaves a quarter of the points on each side, if ties allow it.
    """
    order = values.argsort(axis=1)
    if compiled:
        least = np.empty(len(values))
        ends = np.empty((len(values), 2))
        totals = np.bincount(y, minlength=len(weights)) * weights
        room = np.empty((len(weights), 2))
        cut_kernels.sweep(values, order, y, weights, totals, _UNEVENNESS_COST * even, room, least, ends)
        return least, ends
    lines = np.arange(len(values))[:, None]
    values = values[lines, order]
    labels = y.astype(np.min_scalar_type(len(weights)))[order]
    # Passing a point changes only its class's term, by an amount that depends on its rank within the class.
    counts = np.bincount(y)
    grouped = np.sort(y)
    rank = np.arange(len(y)) - (counts.cumsum() - counts)[grouped]
    weight = weights[grouped]
    passed = rank * weight
    ahead = (counts[grouped] - rank) * weight
    changes = np.empty(values.shape)
    changes[lines, labels.argsort(axis=1, kind="stable")] = (
        _x_log_x(passed + weight) - _x_log_x(passed) + _x_log_x(ahead - weight) - _x_log_x(ahead)
    )
    below = weights[labels[:, :-1]].cumsum(axis=1)
    total = weight.sum()
    entropy = _x_log_x(below) + _x_log_x(total - below) - changes[:, :-1].cumsum(axis=1)
    if even:
        entropy += _UNEVENNESS_COST * np.maximum(np.abs(below - total / 2) - total / 4, 0)
    entropy[values[:, 1:] == values[:, :-1]] = np.inf
    best = entropy.argmin(axis=1)[:, None]
    return entropy[lines, best][:, 0], values[lines, best + np.arange(2)]


class _Sample:
    """A sample of the points in which rare classes keep all of theirs, centred and nearly whitened."""

    def __init__(self, z: Floats, y: Ints, rng: np.random.Generator, compiled: bool) -> None:
        self.compiled = compiled
        counts = np.bincount(y)
        if len(y) > _SAMPLE:
            chance = np.maximum(_SAMPLE / len(y), _SAMPLE / 4 / len(counts) / counts)
            picked = rng.random(len(y)) < chance[y]
            picked[np.unique(y, return_index=True)[1]] = True
            z = z[picked]
            y = y[picked]
        self.y = y
        self.weights = counts / np.bincount(y)  # how many points each one of a class stands for
        self.members = (y[:, None] == np.arange(len(counts))) * self.weights
        self.centre = z.mean(axis=0)
        self.z = z = z - self.centre
        size = np.abs(z).max() + 1e-100
        unit = z / size
        if len(z) > z.shape[1]:
            variances, axes = np.linalg.eigh(unit.T @ unit)
        else:
            _, roots, rows = np.linalg.svd(unit, full_matrices=False)
            variances = roots**2
            axes = rows.T
        # A column for each whitened axis.
        self.whitening = axes / (size * np.sqrt((np.abs(variances) + _SHRINKAGE * variances.mean()) / len(z) + 1e-30))
        self.white = np.column_stack([z @ self.whitening, np.ones(len(z))])

    def planes(self, normals: Floats, even: bool = False) -> tuple[Floats, Floats]:
        """The best plane with each normal, about the centre, and its entropy."""
        entropy, ends = sweep(normals @ self.z.T, self.y, self.weights, even, self.compiled)
        return np.column_stack([normals, -ends.mean(axis=1)]), entropy

    def refine(self, planes: Floats, gains: Floats | None = None, start: float = 0) -> Floats:
        """Normals after gradient descent on a smoothed entropy, or on `gains` for each class that is above.

        The smoothing lessens on the way, so that the broad shape settles first and single points last.
        """
        unwhitening = self.whitening / (self.whitening**2).sum(axis=0)
        w = np.column_stack([planes[:, :-1] @ unwhitening, planes[:, -1]])
        if self.compiled and self.white.size <= _MOST_COMPILED:
            self._descend_compiled(w, gains, _schedule(start))
        else:
            self._descend(w, gains, _schedule(start))
        return np.asarray(w[:, :-1] @ self.whitening.T)

    def _descend_compiled(self, w: Floats, gains: Floats | None, schedule: Floats) -> None:
        columns = np.ascontiguousarray(self.white[self.y.argsort(kind="stable")].T)
        class_ends = np.bincount(self.y).cumsum()
        class_gains = np.empty(0) if gains is None else gains[0]
        room = np.empty(len(self.y)), np.empty(len(class_ends)), np.empty(len(columns)), np.zeros(w.shape)
        cut_kernels.descend(w, columns, class_ends, self.weights, class_gains, schedule, _MOMENTUM, *room)

    def _descend(self, w: Floats, gains: Floats | None, schedule: Floats) -> None:
        totals = self.members.sum(axis=0)
        velocity = np.zeros_like(w)
        for steepness, step_size in schedule.tolist():
            w /= _lengths(w[:, :-1])
            sides = np.tanh((w * (steepness / 2)) @ self.white.T)
            pull = gains  # how much each class wants to be above
            if pull is None:
                excess = sides @ self.members
                upper = totals + excess + 0.02
                lower = totals - excess + 0.02
                pull = np.log(upper / lower * (lower.sum(axis=1) / upper.sum(axis=1))[:, None])
            slope = ((pull @ self.members.T) * (1 - sides * sides)) @ self.white
            slope[:, :-1] -= w[:, :-1] * (slope * w).sum(axis=1, keepdims=True)
            velocity = _MOMENTUM * velocity + slope / _lengths(slope)
            w += velocity * step_size


def _lengths(rows: Floats) -> Floats:
    """A column of lengths, safe to divide by."""
    return np.asarray(np.sqrt(np.square(rows).sum(axis=1, keepdims=True)) + 1e-100)


@cache
def _schedule(start: float) -> Floats:
    """Each step's steepness and size. They move geometrically to their last values, from this share of the way."""
    shares = np.linspace(start, 1, _STEPS).tolist()
    return np.array([[first * (last / first) ** share for first, last in (_STEEPNESS, _STEP_SIZE)] for share in shares])


def best_cut(z: Floats, y: Ints, rng: np.random.Generator, even: bool, compiled: bool) -> Floats | None:
    """A plane with points on both sides, or None where floats cannot tell the points apart."""
    y = (np.cumsum(np.bincount(y) > 0) - 1)[y]  # number the classes that are present from 0
    if y.max() == 1 and (plane := widest(z, y == 1, compiled)) is not None:
        return plane
    sample = _Sample(z, y, rng, compiled)
    white = sample.white[:, :-1]
    inputs = z.shape[1]
    means = sample.members.T @ white / sample.members.sum(axis=0)[:, None]
    # Start from the axes, the class means, and single points: these find a class that lies on several sides of another.
    singles = white[np.argsort(np.bincount(y)[sample.y] * rng.random(len(white)))[:8]]
    axes = np.zeros((min(inputs, _MOST_TRIED), inputs))
    axes[np.arange(len(axes)), np.argsort(-sample.z.var(axis=0), kind="stable")[: len(axes)]] = 1
    directions = np.vstack([means[rng.permutation(len(means))[:_MOST_TRIED]], singles])
    planes, entropy = sample.planes(np.vstack([axes, directions @ sample.whitening.T]), even)
    planes = planes[np.argsort(entropy, kind="stable")[:_STARTS]]
    planes, entropy = sample.planes(np.vstack([planes[:1, :-1], sample.refine(planes)]), even)
    w = planes[entropy.argmin(), :-1]
    _, ends = sweep((z @ w)[None], y, np.ones(len(means)), even, compiled)
    plane = np.append(w, -ends.mean())
    return plane if 0 < above(z, plane).sum() < len(z) else None


def better_cut(z: Floats, upper: Bools, plane: Floats, rng: np.random.Generator, compiled: bool) -> Floats:
    """A plane that puts no more of these points on the wrong side than this one does."""
    if (clean := widest(z, upper, compiled)) is not None:
        return clean
    sample = _Sample(z, upper.astype(np.int64), rng, compiled)
    centred = np.append(plane[:-1], plane[-1] + sample.centre @ plane[:-1])
    for w in (*sample.refine(centred[None], np.array([[-1.0, 1.0]]), 0.5), plane[:-1]):
        values = z @ w
        order = values.argsort()
        values = values[order]
        wrong = np.where(upper[order], 1, -1).cumsum()[:-1] + np.count_nonzero(~upper)
        best = np.where(values[1:] > values[:-1], wrong, len(z)).argmin()
        moved = np.append(w, -values[best : best + 2].mean())
        if np.count_nonzero(above(z, moved) != upper) < np.count_nonzero(above(z, plane) != upper):
            plane = moved
    return plane
