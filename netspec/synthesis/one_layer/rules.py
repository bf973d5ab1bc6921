"""The learning rules for a single layer, in one loop. It runs on exact numbers as Python, and on floats compiled."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from netspec.numeric.exact import Ints
from netspec.numeric.jit import helper, reordering_helper, reordering_kernel

Numbers = NDArray[Any]

# What `targets` holds for each rule:
UNITS = 0  # -1 or +1 for each unit, or 0 for "don't care"
WINNER = 1  # the unit that should win
DELTA = 2  # the value for each unit


@reordering_helper
def _product(weights: Numbers, unit: int, x: Numbers, row: np.uint64) -> Any:
    total = 0
    for k in range(x.shape[1]):
        total += weights[unit, k] * x[row, k]
    return total


@reordering_helper
def _four_products(weights: Numbers, i: np.uint64, x: Numbers, row: np.uint64, nets: Numbers) -> None:
    """One loop for four units, since for short rows the loop costs as much as its sums."""
    a = b = c = d = 0
    j = i + np.uint64(1)
    m = i + np.uint64(2)
    n = i + np.uint64(3)
    for k in range(x.shape[1]):
        value = x[row, k]
        a += weights[i, k] * value
        b += weights[j, k] * value
        c += weights[m, k] * value
        d += weights[n, k] * value
    nets[i], nets[j], nets[m], nets[n] = a, b, c, d


@reordering_helper
def _add(weights: Numbers, unit: int, step: Any, x: Numbers, row: np.uint64, bias_input: Any) -> None:
    for k in range(x.shape[1]):
        weights[unit, k] += step * x[row, k]
    weights[unit, x.shape[1]] += step * bias_input


@helper
def unit_errs(net: Any, target: Any, margin: Any, strict: bool) -> Any:
    """Whether a unit must learn from a row. It has no branches, which would often be mispredicted."""
    shortfall = max(margin, 0) - target * net
    return (target != 0) & ((shortfall > 0) | ((shortfall == 0) & _tie_is_wrong(target, margin, strict)))


@helper
def _tie_is_wrong(target: Any, margin: Any, strict: bool) -> Any:
    return (margin >= 0) | ((target > 0) == strict)


@helper
def winner_errs(lead: Any, own: int, rival: int, margin: Any) -> Any:
    """The same, where the unit of the row's class leads its best rival by so much. Of equals, the first wins."""
    return lead <= margin if margin >= 0 else (lead < 0) | ((lead == 0) & (rival < own))


@reordering_helper
def _steps_needed(shortfall: Any, gain: Any, must_exceed: bool) -> Any:
    """The fewest steps, each of this gain, that make up a shortfall."""
    if gain == 0 or shortfall < 0:
        return 1
    steps = shortfall // gain
    return steps + 1 if must_exceed or steps * gain < shortfall else steps


@reordering_kernel
def learn(
    x: Numbers, one: Any, targets: Numbers, order: Ints, weights: Numbers, nets: Numbers, rule: int, rate: Any,
    exact_rate: bool, margin: Any, strict: bool, learn_bias: bool,
) -> tuple[int, Any]:  # fmt: skip
    """Present rows in order. Return the rows that caused an update, and the delta rule's squared error.

    A row of `weights` ends with the bias, whose input is `one`. A negative margin is none. `nets` is left
    with the last row's net inputs. With `exact_rate`, a step is the least multiple of the rate that puts its row
    right. A `strict` unit does not fire at a net input of 0.
    """
    units = weights.shape[0]
    inputs = x.shape[1]
    zero = one - one  # of the same type as the other numbers
    bias_input = one if learn_bias else zero
    bias = np.uint64(inputs)
    updates = 0
    loss = zero
    for at in range(len(order)):
        row = np.uint64(order[at])  # unsigned, which spares the check for a negative position
        for unit in range(0, units - 3, 4):
            _four_products(weights, np.uint64(unit), x, row, nets)
        for unit in range(units - units % 4, units):
            nets[unit] = _product(weights, unit, x, row)
        for unit in range(units):
            nets[unit] += weights[unit, bias] * one
        gain = bias_input * bias_input * rate  # what one step adds to this row's net input
        if exact_rate:
            for k in range(inputs):
                gain += x[row, k] * x[row, k] * rate
        changed = False
        if rule == WINNER:
            own = int(targets[row, 0])
            rival = 1 if own == 0 else 0
            best = nets[rival]
            for unit in range(units):
                better = (nets[unit] > best) & (unit != own)
                rival = unit if better else rival  # selections, since a branch here is often mispredicted
                best = nets[unit] if better else best
            changed = winner_errs(nets[own] - best, own, rival, margin)
            if changed:
                step = rate
                for unit in range(units if exact_rate else 0):
                    if unit != own:
                        shortfall = max(margin, 0) + nets[unit] - nets[own]
                        closing = 2 * gain if unit == rival else gain  # the rival moves too
                        times = _steps_needed(shortfall, closing, margin >= 0 or unit < own)
                        step = max(step, rate * times)
                _add(weights, own, step, x, row, bias_input)
                _add(weights, rival, -step, x, row, bias_input)
        else:
            for unit in range(units):
                target = targets[row, unit]
                if rule == DELTA:
                    error = target - nets[unit]
                    changed = changed or error != 0
                    loss += error * error
                    _add(weights, unit, rate * error, x, row, bias_input)
                elif unit_errs(nets[unit], target, margin, strict):
                    step = rate
                    if exact_rate:
                        shortfall = max(margin, 0) - target * nets[unit]
                        step = rate * _steps_needed(shortfall, gain, _tie_is_wrong(target, margin, strict))
                    _add(weights, unit, step * target, x, row, bias_input)
                    changed = True
        updates += 1 if changed else 0
    return updates, loss
