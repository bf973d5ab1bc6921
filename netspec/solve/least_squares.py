"""Least squares with unknowns that may not be negative."""

from __future__ import annotations

import numpy as np

from netspec.base.lazy import has_library
from netspec.numeric.exact import Floats, Ints


def nonnegative_fit(a: Floats, b: Floats, most_steps: int) -> tuple[Floats, float]:
    """The x >= 0 for which a x is nearest to b, and that distance. Raises RuntimeError if the steps run out."""
    if not has_library("scipy"):
        return active_set_fit(a, b, most_steps)
    from scipy.optimize import nnls

    x, distance = nnls(a, b, maxiter=most_steps)
    return x, distance


def active_set_fit(a: Floats, b: Floats, most_steps: int) -> tuple[Floats, float]:
    """Lawson and Hanson's method, as in scipy, but slower: each step solves its equations anew."""
    x = np.zeros(a.shape[1])
    free = np.zeros(len(x), bool)  # the unknowns that are not held at 0
    useless = free.copy()  # those whose gain at this x turned out to be rounding
    noise = np.finfo(float).eps * np.abs(a).sum(axis=0) * np.linalg.norm(b)
    trial = x
    for _ in range(most_steps):
        if (blocking := np.flatnonzero(free & (trial <= 0))).size:
            # Go towards the trial until an unknown reaches 0, and hold that one there.
            shares = x[blocking] / (x[blocking] - trial[blocking])
            x = x + shares.min() * (trial - x)
            x[blocking[shares.argmin()]] = 0
            free &= x > 0
            trial = _fit(a, b, np.flatnonzero(free))
            continue
        x = trial
        residual = b - a @ x
        gains = np.where(free | useless, 0, residual @ a - noise)
        if gains[best := gains.argmax()] <= 0:
            return x, float(np.linalg.norm(residual))
        wider = _fit(a, b, np.append(np.flatnonzero(free), best))
        if wider[best] > 0:
            free[best] = True
            useless[:] = False
            trial = wider
        else:
            useless[best] = True
    raise RuntimeError("the steps ran out")


def _fit(a: Floats, b: Floats, columns: Ints) -> Floats:
    x = np.zeros(a.shape[1])
    x[columns] = np.linalg.lstsq(a[:, columns], b)[0]
    return x
