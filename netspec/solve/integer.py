"""The whole weights of least total size that separate two sets of whole points: an integer program."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from netspec.numeric.exact import Floats
from netspec.solve.inequalities import Allowance

_MOST_NODES = 300  # of branch and bound
_INFEASIBLE = 2  # a status of `milp`
TOLERANCE = 1e-4  # on the solver's floats, well above its own tolerance of 1e-6


class Lightest(NamedTuple):
    weights: Floats | None  # whole, and ending with the bias; None where the solution has fractions
    total: float  # of the weights' magnitudes, without the bias
    optimal: bool  # false where the search was cut short


def lightest_weights(signed: Floats, most: int, whole: bool, allowance: Allowance) -> Lightest | None:
    """Weights up to `most` in size whose sum is at least 0 on the positive points, and at most -1 on the negative.

    Each row of `signed` is a point and a 1, negated for a negative point. Unless `whole`, this solves the linear
    relaxation. None if no solution was found. The solver works in floats, so the caller must check its answer.
    """
    from scipy.optimize import Bounds, LinearConstraint, milp

    points, signs = signed[:, :-1], signed[:, -1:]
    inputs = points.shape[1]
    allowance.spend(3e-3 + signed.size * (2e-5 * max(1, inputs / 16) ** 3 if whole else 2e-6))
    # The unknowns are each weight's positive part, its negative part, and the bias.
    costs = np.append(np.ones(2 * inputs), 0)
    result = milp(
        costs,
        constraints=LinearConstraint(np.hstack([points, -points, signs]), signs[:, 0] < 0),
        integrality=int(whole),
        bounds=Bounds(np.where(costs, 0, -most), most),
        options={"node_limit": _MOST_NODES, "mip_rel_gap": 0},
    )
    if result.x is None:
        return None
    allowance.charge(1e-3 * (result.mip_node_count or 0))
    rounded = np.rint(result.x)
    weights = np.append(rounded[:inputs] - rounded[inputs:-1], rounded[-1])
    is_whole = np.abs(result.x - rounded).max() <= TOLERANCE
    return Lightest(weights if is_whole else None, result.fun, result.status == 0)


def bounded_weights(signed: Floats, most: int, nonzero: int, allowance: Allowance) -> Floats | bool:
    """As `lightest_weights`, with at most `nonzero` weights that are not 0, and any bias.

    Without an answer, it returns whether there may still be one.
    """
    from scipy.optimize import Bounds, LinearConstraint, milp

    points, signs = signed[:, :-1], signed[:, -1:]
    inputs = points.shape[1]
    allowance.spend(1e-2 + 2e-5 * signed.size * max(1, inputs / 16) ** 2)
    # The unknowns are each weight's positive part, its negative part, whether it is used, and the bias.
    each = np.eye(inputs)
    used = np.repeat([0, 0, 1, 0], [inputs, inputs, inputs, 1])
    highest = np.repeat([most, most, 1, most * inputs + 1], [inputs, inputs, inputs, 1])
    result = milp(
        np.repeat([1, 0], [2 * inputs, inputs + 1]),
        constraints=[
            LinearConstraint(np.hstack([points, -points, 0 * points, signs]), signs[:, 0] < 0),
            LinearConstraint(np.hstack([each, each, -most * each, np.zeros((inputs, 1))]), ub=0),
            LinearConstraint(used[None], ub=nonzero),
        ],
        integrality=1,
        bounds=Bounds(np.append(np.zeros(3 * inputs), -highest[-1]), highest),
        options={"node_limit": _MOST_NODES},
    )
    allowance.charge(3e-3 * (result.mip_node_count or 0))
    if result.x is None:
        return bool(result.status != _INFEASIBLE)
    rounded = np.rint(result.x)
    return np.append(rounded[:inputs] - rounded[inputs : 2 * inputs], rounded[-1])
