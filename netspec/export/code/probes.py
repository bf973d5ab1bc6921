"""Generated points beside a plan's boundaries: as near as its error bounds promise netspec's answer."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from netspec.export.code.centres import cell_centres
from netspec.export.code.interpreter import Interpreter, features_of
from netspec.export.code.plan import Entries, Limits, Plan
from netspec.model.circuit import Circuit
from netspec.numeric.exact import Bools, Floats, Ints

_WORK = 100_000_000  # in the units of Plan.row_cost: about a tenth of a second for each pass over the points
_MOST_CROSSINGS = 500
_CROSSINGS_PER_PLANE = 8
_MOST_SEGMENTS = 32
_MOST_HALVINGS = 60
_SEEDS = 64


class Probes(NamedTuple):
    rows: Floats
    planes: int  # how many of the first step's units have a point beside them; 0 if it has no thresholds


def quantities(plan: Plan) -> Bools:
    """The columns along which a point can move: numbers, but not bits."""
    return np.array([column.type in ("real", "int") for column in plan.domain.columns])


def snapped(rows: Floats, limits: Limits) -> Floats:
    """The nearest rows within the limits. Gaps stay."""
    return np.asarray(np.clip(np.where(limits.whole, np.rint(rows), rows), limits.low, limits.high))


def cell_rows(circuit: Circuit, start: Floats, depth: float = 0.0) -> tuple[Floats, Ints]:
    """`cell_centres` as rows of columns. `start` is a row without gaps."""
    domain = circuit.domain
    points, cell_of = cell_centres(circuit, domain.encode(start[None])[0], depth)
    rows = np.tile(start, (len(points), 1))
    for position, item in enumerate(domain.inputs if len(points) else ()):
        column = domain.sources[position]
        if item.is_number:
            rows[:, column] = points[:, position]
        elif item.category:
            rows[points[:, position] > 0.5, column] = domain.codes[position]
    return rows, cell_of


def seed_rows(circuit: Circuit, limits: Limits, given: Floats, random: np.random.Generator) -> Floats:
    """Rows without gaps to start from: some of the given ones, and random ones among and around them."""
    domain = circuit.domain
    fills = [0.0 if column.categories else column.fill for column in domain.columns]
    chosen = given[random.permutation(len(given))[:_SEEDS]] if len(given) else np.zeros((1, len(fills)))
    chosen = snapped(np.where(np.isnan(chosen), fills, chosen), limits)
    low = chosen.min(axis=0)
    high = chosen.max(axis=0)
    reach = np.where(high > low, high / 4 - low / 4, 1)
    discrete = np.array([column.type in ("bit", "category") for column in domain.columns])
    low = np.where(discrete, limits.low - 0.5, low - reach)
    high = np.where(discrete, limits.high + 0.5, high + reach)
    shares = random.random((_SEEDS, len(low)))
    return np.vstack([chosen, snapped(low * (1 - shares) + high * shares, limits)])


def beside_boundaries(circuit: Circuit, interpreter: Interpreter, given: Floats) -> Probes:
    """The number of points is bounded, so on a large network they are beside a random sample of its boundaries."""
    plan = interpreter.plan
    random = np.random.default_rng(0)
    seeds = seed_rows(circuit, plan.limits, given, random)
    affordable = max(8, _WORK // plan.row_cost)
    if plan.steps[0].threshold:
        rows, planes = _beside_planes(circuit, interpreter, seeds, min(_MOST_CROSSINGS, affordable // 2), random)
    elif plan.readout.targets and not plan.readout.bits.any():
        return Probes(seeds[:0], 0)
    else:
        rows = _by_bisection(interpreter, seeds, min(_MOST_SEGMENTS, affordable // 4), random)
        planes = np.full(len(rows), -1)
    _, distinct = np.unique(rows, axis=0, return_index=True)
    kept = features_of(plan, rows)[1] & interpreter.certain(interpreter.run(rows))
    return Probes(rows[distinct[kept[distinct]]], len(np.unique(planes[kept & (planes >= 0)])))


def _beside_planes(
    circuit: Circuit, interpreter: Interpreter, seeds: Floats, most: int, random: np.random.Generator
) -> tuple[Floats, Ints]:
    """Points on both sides of the first step's planes, and the plane that each is beside."""
    plan = interpreter.plan
    step = plan.steps[0]
    limits = plan.limits
    planes = np.tile(random.permutation(len(step))[:most], _CROSSINGS_PER_PLANE)[:most]

    # Each plane's weight on each column. One that reads only flags and categories cannot be approached.
    normals = np.zeros((len(planes), seeds.shape[1]))
    units, features, weights = Entries.of(step.weights[planes])
    is_number = features < len(plan.encoding.numbers)
    normals[units[is_number], plan.encoding.numbers[features[is_number]]] = weights[is_number]
    reads_numbers = normals.any(axis=1)
    planes = planes[reads_numbers]
    normals = normals[reads_numbers]
    each = np.arange(len(planes))

    # A plane is first approached from the middle of its cell, where crossing it is likeliest to change the answer.
    rows = seeds[random.integers(len(seeds), size=len(planes))]
    centres, cell_of = cell_rows(circuit, seeds[0])
    from_centre = (each < len(step)) & (cell_of[planes] >= 0)
    rows[from_centre] = snapped(centres[cell_of[planes[from_centre]]], limits)
    directions = normals / np.abs(normals).max(axis=1, keepdims=True, initial=0)
    distances = interpreter.run(rows).sums[0][each, planes] / (normals * directions).sum(axis=1)
    rows = snapped(rows - distances[:, None] * directions, limits)

    # The last move is along one column, a real one if possible, so that whole columns stay whole.
    pivots = (np.abs(directions) * np.where(limits.whole, 1e-6, 1)).argmax(axis=1)
    slopes = normals[each, pivots]
    run = interpreter.run(rows)
    crossings = rows[each, pivots] - run.sums[0][each, planes] / slopes
    margins = interpreter.margins(run).units[0][each, planes]
    offsets = np.maximum(2 * margins / np.abs(slopes), np.abs(np.spacing(crossings)))
    is_whole = limits.whole[pivots]
    below = rows.copy()
    below[each, pivots] = np.where(is_whole, np.floor(crossings - offsets), crossings - offsets)
    above = rows.copy()
    above[each, pivots] = np.where(is_whole, np.ceil(crossings + offsets), crossings + offsets)
    on = rows.copy()
    on[each, pivots] = np.where(is_whole, np.rint(crossings), crossings)
    return np.vstack([below, on, above]), np.tile(planes, 3)


def _by_bisection(interpreter: Interpreter, seeds: Floats, most: int, random: np.random.Generator) -> Floats:
    """Pairs of points with different answers, moved together until rounding could change one."""
    plan = interpreter.plan

    def decisions(answers: Floats) -> Floats:
        return answers[:, plan.readout.bits] if plan.readout.targets else answers[:, None]

    starts = seeds[random.integers(len(seeds), size=4 * most)]
    ends = np.where(quantities(plan), seeds[random.integers(len(seeds), size=4 * most)], starts)
    at_starts = decisions(interpreter.run(starts).answers)
    crossing = np.flatnonzero((at_starts != decisions(interpreter.run(ends).answers)).any(axis=1))[:most]
    starts = starts[crossing]
    ends = ends[crossing]
    at_starts = at_starts[crossing]
    for _ in range(_MOST_HALVINGS):
        middles = snapped(starts / 2 + ends / 2, plan.limits)
        run = interpreter.run(middles)
        moving = interpreter.certain(run) & (middles != starts).any(axis=1) & (middles != ends).any(axis=1)
        if not moving.any():
            break
        like_start = (decisions(run.answers) == at_starts).all(axis=1)
        starts[moving & like_start] = middles[moving & like_start]
        ends[moving & ~like_start] = middles[moving & ~like_start]
    return np.vstack([starts, ends])
