"""The accelerator for the commonest trainings in floats: a fixed rate, and one unit or a unit for each class.

It takes the same steps as `rules.learn`. While a row is at hand, it also tests the weights that the pass began with,
so choosing the best weights needs no second reading of the rows. Importing this module imports numba.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from netspec.numeric.exact import Floats, Ints
from netspec.numeric.jit import Kernel, helper, reordering_kernel
from netspec.numeric.lanes import fma, if_above, load, maximum, splat, store, totals
from netspec.runtime.layout import scratch
from netspec.synthesis.one_layer.rules import unit_errs, winner_errs

_LANES = 4
_NO_MARGIN = -1.0


@reordering_kernel
def _unit_pass(
    x: Floats, targets: Floats, order: Ints, weights: Floats, earlier: Floats, one: float, bias_input: float,
    rate: float, margin: float, strict: bool,
) -> tuple[int, int]:  # fmt: skip
    """Returns the number of updates, and of rows that the earlier weights get wrong."""
    inputs = x.shape[1]
    bias = weights[inputs]
    earlier_bias = earlier[inputs] * one
    enough = max(margin, 0.0)
    updates = 0
    wrong = 0
    for at in range(len(order)):
        row = np.uint64(order[at])
        target = targets[row, 0]
        net: Any = 0.0
        earlier_net: Any = 0.0
        for k in range(inputs):
            net += weights[k] * x[row, k]
            earlier_net += earlier[k] * x[row, k]
        # Most rows are settled by a sign, and only ties need the whole rule.
        earlier_net += earlier_bias
        wrong += earlier_net * target < 0
        if earlier_net == 0:
            wrong += unit_errs(earlier_net, target, _NO_MARGIN, strict)
        net += bias * one
        if net * target <= enough and (net * target < 0 or unit_errs(net, target, margin, strict)):
            step = rate * target
            for k in range(inputs):
                weights[k] += step * x[row, k]
            bias += step * bias_input
            updates += 1
    weights[inputs] = bias
    return updates, wrong


@helper
def _all(value: Any) -> Any:
    return splat(np.float64(value), _LANES)


@helper
def _eight_nets(table: Floats, four: int, point: Floats) -> tuple[Any, Any]:
    """The net inputs of four units with their present weights, and with their earlier ones."""
    a = b = c = d = e = f = g = h = _all(0)
    for part in range(np.uint64(table.shape[1])):
        values = load(point, part * _LANES, _LANES)
        at = (four * table.shape[1] + np.int64(part)) * 8 * _LANES
        a = fma(load(table, at, _LANES), values, a)
        b = fma(load(table, at + _LANES, _LANES), values, b)
        c = fma(load(table, at + 2 * _LANES, _LANES), values, c)
        d = fma(load(table, at + 3 * _LANES, _LANES), values, d)
        e = fma(load(table, at + 4 * _LANES, _LANES), values, e)
        f = fma(load(table, at + 5 * _LANES, _LANES), values, f)
        g = fma(load(table, at + 6 * _LANES, _LANES), values, g)
        h = fma(load(table, at + 7 * _LANES, _LANES), values, h)
    return totals(a, b, c, d), totals(e, f, g, h)


@helper
def _add(table: Floats, unit: int, step: float, point: Floats) -> None:
    for part in range(table.shape[1]):
        at = ((unit // 4 * table.shape[1] + part) * 8 + unit % 4) * _LANES
        store(table, at, fma(_all(step), load(point, part * _LANES, _LANES), load(table, at, _LANES)))


@helper
def _first_best(best: Any, fours: Any, spare: Floats) -> tuple[float, int]:
    """The largest net input and the first unit that has it, given each lane's largest and the set that it is from."""
    store(spare, 0, best)
    store(spare, _LANES, fours)
    top = spare[0]
    for lane in range(1, _LANES):
        top = top if top > spare[lane] else spare[lane]
    first = np.inf
    for lane in range(_LANES):
        unit = np.inf if spare[lane] < top else 4 * spare[_LANES + lane] + lane
        first = first if first < unit else unit
    return top, int(first)


@Kernel
def _winner_pass(
    x: Floats, targets: Floats, order: Ints, table: Floats, biases: Floats, one: float, bias_input: float,
    rate: float, margin: float, point: Floats, hidden: Floats, nets: Floats, spare: Floats,
) -> tuple[int, int]:  # fmt: skip
    """As `_unit_pass`. `biases` and `nets` have a row for the present weights, and one for the earlier."""
    units = biases.shape[1]
    updates = 0
    wrong = 0
    for at in range(len(order)):
        row = np.uint64(order[at])
        own = int(targets[row, 0])
        for k in range(x.shape[1]):
            point[k] = x[row, k]
        best = earlier_best = _all(-np.inf)
        fours = earlier_fours = count = _all(0)
        for four in range(len(table)):
            now, earlier = _eight_nets(table, four, point)
            now = fma(load(biases, 4 * four, _LANES), _all(one), now)
            earlier = fma(load(biases, units + 4 * four, _LANES), _all(one), earlier)
            store(nets, 4 * four, now)
            store(nets, units + 4 * four, earlier)
            hide_own = load(hidden, units - own + 4 * four, _LANES)
            now = fma(hide_own, _all(1), now)
            earlier = fma(hide_own, _all(1), earlier)
            fours = if_above(now, best, count, fours)
            best = maximum(now, best)
            earlier_fours = if_above(earlier, earlier_best, count, earlier_fours)
            earlier_best = maximum(earlier, earlier_best)
            count = fma(_all(1), _all(1), count)
        top, rival = _first_best(earlier_best, earlier_fours, spare)
        wrong += winner_errs(nets[1, np.uint64(own)] - top, own, rival, _NO_MARGIN)
        top, rival = _first_best(best, fours, spare)
        if winner_errs(nets[0, np.uint64(own)] - top, own, rival, margin):
            _add(table, own, rate, point)
            _add(table, rival, -rate, point)
            biases[0, np.uint64(own)] += rate * bias_input
            biases[0, np.uint64(rival)] -= rate * bias_input
            updates += 1
    return updates, wrong


def unit_pass(
    x: Floats, targets: Floats, order: Ints, weights: Floats, one: float, bias_input: float, rate: float,
    margin: float, strict: bool,
) -> tuple[int, int]:  # fmt: skip
    """Present rows to one unit. Returns the number of updates, and of rows that were wrong before the pass."""
    own, earlier = scratch(weights.shape), scratch(weights.shape)
    own[:] = earlier[:] = weights
    counts: tuple[int, int] = _unit_pass(x, targets, order, own[0], earlier[0], one, bias_input, rate, margin, strict)
    weights[:] = own
    return counts


def winner_pass(
    x: Floats, targets: Floats, order: Ints, weights: Floats, one: float, bias_input: float, rate: float,
    margin: float, strict: bool,
) -> tuple[int, int]:  # fmt: skip
    """The same for a unit for each class, where `strict` has no meaning."""
    units = len(weights)
    inputs = x.shape[1]
    padded = np.zeros((units + -units % 4, inputs + -inputs % _LANES))
    padded[:units, :inputs] = weights[:, :-1]
    # By set of four units, by part of a row, present or earlier, by unit, and by input.
    in_parts = padded.reshape(len(padded) // 4, 4, -1, _LANES).swapaxes(1, 2)
    table = scratch((2, padded.size)).reshape(*in_parts.shape[:2], 2, 4, _LANES)
    table[:] = in_parts[:, :, None]
    biases = np.full((2, len(padded)), -np.inf)  # so that an added unit never wins
    biases[:, :units] = weights[:, -1]
    hidden = np.zeros(2 * len(padded))  # added with a shift, it hides a row's own unit
    hidden[len(padded)] = -np.inf
    room = scratch((1, padded.shape[1]))[0], hidden, np.zeros_like(biases), np.zeros(2 * _LANES)
    counts: tuple[int, int] = _winner_pass(x, targets, order, table, biases, one, bias_input, rate, margin, *room)
    weights[:, :-1] = table[:, :, 0].swapaxes(1, 2).reshape(padded.shape)[:units, :inputs]
    weights[:, -1] = biases[0, :units]
    return counts
