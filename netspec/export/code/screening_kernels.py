"""Screening a plan with the runtime's kernels, which leave the rows that the plan's rounding could change."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from netspec.export.code.interpreter import features_of, safe_margins
from netspec.export.code.plan import Entries, Numbers, Plan
from netspec.model.circuit import Circuit
from netspec.model.domain import Domain
from netspec.model.layer import Layer
from netspec.model.readout import NO_CLASS, Readout
from netspec.numeric import jit
from netspec.numeric.exact import SHORT, Bools, Floats, error_rate
from netspec.runtime.accelerators import Accelerator
from netspec.runtime.branching import NO, PLANE, YES, Program, leaf, translate
from netspec.runtime.rounding import ExactSums

_LEAST_ROWS = 1000  # fewer are interpreted sooner than a walk is set up
_SECONDS_PER_COST = 1e-9  # for each unit of Plan.row_cost
_MOST_WEIGHTS = 1 << 24  # of the planes, once dense
_MOST_VALUES = 1 << 26  # of all the rows, once encoded
_LARGEST_SUM = 1e100
_SAMPLE = 2048


def settled_by_lead(plan: Plan, rows: Floats, expected: Numbers) -> Bools | None:
    """Which rows surely get their expected class from one linear step. None for other plans, or if it saves no time."""
    step = plan.steps[0]
    is_winner = len(plan.steps) == 1 and plan.readout.rule == "largest" and plan.taps_last_step
    plain = step.activation == "identity" and step.dense and step.first == 0 and not plan.integer
    if not (is_winner and plain and len(rows) * plan.starts[0] <= _MOST_VALUES and _worthwhile(plan, len(rows))):
        return None
    with jit.loading:
        from netspec.runtime import winner

    weights, bias = (numbers.astype(plan.dtype).astype(np.float64) for numbers in (step.weights, step.bias))
    readout = Readout("largest", plan.readout.classes, votes=plan.readout.votes)
    tuner = winner.tuner(
        Circuit(Domain.numbered(plan.starts[0]), (Layer("linear", "identity", weights, bias),), readout)
    )
    if not tuner:
        return None
    values, allowed, sample, low, high = _values(plan, rows)
    lead = safe_margins(plan, np.maximum(np.abs(low), np.abs(high)))[1]
    return _settled(tuner(sample, len(rows), lead), values, allowed, low, high, expected)


def settled_by_walking(plan: Plan, rows: Floats, expected: Numbers) -> Bools | None:
    """The same for planes and logic, by a walk that tests few of the planes for each row.

    Each plane of the plan becomes two, one on either side of it, as far away as rounding could matter. Between the two,
    its test is in doubt. A row is settled if it ends in its expected class however the tests in doubt come out.
    """
    planes = plan.steps[0]
    if len(plan.steps) == 1 or not planes.threshold or plan.readout.targets or not _worthwhile(plan, len(rows)):
        return None
    uncentred = _uncentred(plan)
    width = len(uncentred.encoding)
    if len(planes) * width > _MOST_WEIGHTS or len(rows) * width > _MOST_VALUES or not (program := _program(plan)):
        return None
    values, allowed, sample, low, high = _values(uncentred, rows)
    if not (sides := _both_sides(plan, low, high, (values == np.rint(values)).all(axis=0))):
        return None
    with jit.loading:
        from netspec.runtime.walk import Walk

    circuit = Circuit(Domain.numbered(width), (sides,), Readout("binary", (0, 1), taps=np.array([width])))
    walk = Walk(circuit, _wary(program, len(planes), len(plan.readout.classes)), ExactSums(sides), sample, len(rows))
    return _settled(walk, values, allowed, low, high, expected)


def _values(plan: Plan, rows: Floats) -> tuple[Floats, Bools, Floats, Floats, Floats]:
    """The features, which rows are allowed, a sample of the features, and the corners of a box round most of them."""
    features, allowed = features_of(plan, np.asfortranarray(rows))
    values = np.asfortranarray(features, np.float64)
    sample = np.ascontiguousarray(values[:: 1 + len(values) // _SAMPLE])
    return values, allowed, sample, *_usual_box(values, sample)


def _settled(
    kernel: Accelerator, values: Floats, allowed: Bools, low: Floats, high: Floats, expected: Numbers
) -> Bools:
    answers = np.empty(len(values), np.int64)
    jit.spread(
        lambda part: kernel.classify(values[part], answers[part]), len(values), kernel.step, "Checking the export"
    )
    inside = ((values >= low) & (values <= high)).all(axis=1)
    return np.asarray(np.where(allowed, inside & (answers == expected), expected == NO_CLASS))


def _worthwhile(plan: Plan, rows: int) -> bool:
    repays_loading = jit.loaded() or rows * plan.row_cost * _SECONDS_PER_COST > jit.LOAD_SECONDS
    return rows >= _LEAST_ROWS and repays_loading and jit.enabled()


def _program(plan: Plan) -> Program | None:
    """The plan's tree, or else one that gives what its later steps give, whichever planes fire."""
    if plan.tree:
        program = Program(plan.tree.nodes, plan.tree.roots[0]) if plan.tree.constants is None else None
    elif all(step.threshold and step.always_exact and step.first >= plan.starts[0] for step in plan.steps[1:]):
        layers = tuple(Layer("linear", step.activation, step.weights, step.bias, step.strict) for step in plan.steps)
        program = translate(Circuit(Domain.numbered(plan.starts[0]), layers, plan.readout), by_logic_alone=True)
    else:
        program = None
    return program if program and program.root >= 0 else None


def _uncentred(plan: Plan) -> Plan:
    """For its features alone, of which there is one for each column of numbers. Centres can make thousands."""
    columns = np.unique(plan.encoding.numbers)
    return replace(plan, encoding=replace(plan.encoding, numbers=columns, centres=np.zeros(len(columns))))


def _usual_box(values: Floats, sample: Floats) -> tuple[Floats, Floats]:
    """It leaves out far outliers, which would widen the error bounds of all the rows."""
    low, high = np.quantile(sample, [0.002, 0.998], axis=0)
    reach = 4 * (high - low) + 1
    return np.maximum(values.min(axis=0), low - reach), np.minimum(values.max(axis=0), high + reach)


def _both_sides(plan: Plan, low: Floats, high: Floats, whole: Bools) -> Layer | None:
    """Units on the uncentred features. Within the box, the first half fire only if their plane's unit surely does,
    and the second half fire unless it surely does not. None if the sums are too large to bound.

    `whole` tells the features that are whole numbers in every row.
    """
    step = plan.steps[0]
    encoding = plan.encoding
    columns, of_numbers = np.unique(encoding.numbers, return_inverse=True)
    source = np.append(of_numbers, np.arange(len(columns), len(low)))  # the uncentred feature behind each feature
    centres = np.zeros(len(source))
    centres[: len(of_numbers)] = encoding.centres.astype(plan.dtype)
    margins = safe_margins(plan, np.maximum(np.abs(low[source] - centres), np.abs(high[source] - centres)))[0][0]

    units, features, weights = Entries.of(step.weights.astype(plan.dtype).astype(np.float64))
    features = features + step.first
    matrix = Entries(units, source[features], weights).matrix((len(step), len(low)), dense=True)
    own_bias = step.bias.astype(plan.dtype).astype(np.float64)
    shifts = np.bincount(units, weights * centres[features], len(step))
    reach = np.maximum(np.abs(low), np.abs(high))[source] + np.abs(centres)
    sizes = np.bincount(units, np.abs(weights) * reach[features], len(step)) + np.abs(own_bias)
    if not (sizes + margins < _LARGEST_SUM).all():
        return None

    # On whole rows, all of a sum's terms are multiples of its grain. If the grain is coarse, floats add them with no
    # error, and no sum but 0 is within the allowance for ties. The last condition keeps the new bias a short decimal.
    grains = np.minimum(_grain(own_bias), 1)
    np.minimum.at(grains, units, whole[source[features]] * _grain(weights) * np.minimum(_grain(centres), 1)[features])
    coarse = (margins < grains) & (sizes < grains / np.finfo(plan.dtype).eps) & (sizes + 1 < SHORT * grains**4)

    # The new biases are rounded to float64, and the walk takes each float for its shortest decimal: `error_rate`
    # covers both. A hundred times that keeps the walk from stopping for exact arithmetic on rows that lie on ties.
    exact = coarse | ((margins == 0) & (shifts == 0) & (sizes < SHORT))
    margins = np.where(exact, 0, margins + 100 * error_rate(step.fan_in) * sizes)
    bias = np.concatenate([own_bias - shifts - margins, own_bias - shifts + margins])
    return Layer("linear", "step", np.vstack([matrix, matrix]), bias, np.tile(step.strict, 2))


def _grain(numbers: Floats) -> Floats:
    """The largest power of two of which each number is a multiple; or 1, for 0."""
    mantissas, exponents = np.frexp(numbers)
    bits = np.ldexp(mantissas, 53).astype(np.int64)
    return np.where(bits == 0, 1.0, np.ldexp((bits & -bits).astype(np.float64), exponents - 53))


def _wary(program: Program, planes: int, unsettled: int) -> Program:
    """The program on `_both_sides`. It ends in the class `unsettled` if a test that is in doubt could matter.

    A test in doubt often does not: an AND fails anyway if a later test surely fails. So node n becomes three:

    - 3n is for a row that is at n, or else at n's NO. It goes on from there if the unit surely does not fire.
    - 3n + 1 is the same for YES, and a unit that surely fires.
    - 3n + 2 is for a row that is surely at n.
    """
    plane, yes, no = (program.nodes[:, column] for column in (PLANE, YES, NO))

    def surely_at(destinations: Numbers) -> Numbers:
        return np.where(destinations >= 0, 3 * destinations + 2, destinations)

    in_doubt = np.full(len(plane), leaf(unsettled))  # for a row that could go either way
    for one, other in ((yes, no), (no, yes)):
        for offset, onward in enumerate((no, yes)):
            rejoins = (one >= 0) & (onward[np.maximum(one, 0)] == other)
            in_doubt[rejoins] = 3 * one[rejoins] + offset
    nodes = np.empty((len(plane), 3, 3), np.int32)
    nodes[:, :, PLANE] = np.column_stack([plane + planes, plane, plane])
    nodes[:, :, YES] = np.column_stack([in_doubt, surely_at(yes), surely_at(yes)])
    nodes[:, :, NO] = np.column_stack([surely_at(no), in_doubt, 3 * np.arange(len(plane))])
    return Program(nodes.reshape(-1, 3), 3 * program.root + 2)
