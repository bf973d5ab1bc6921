"""From a circuit to a plan that has been run against netspec's own answers."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from netspec.base.errors import NetspecError, counted
from netspec.base.progress import stage
from netspec.export.code.around import differing_note, points_around
from netspec.export.code.band import band_notes
from netspec.export.code.firmware.choosing import checked_int8, rescaled_int
from netspec.export.code.floats import float_plan, with_allowances
from netspec.export.code.integers import Candidate, integer_limits, integer_plans, weight_bits
from netspec.export.code.interpreter import (
    SIGNALS_AT_ONCE,
    Interpreter,
    agree,
    features_of,
    sum_by_library,
    sum_in_order,
    sum_widely,
)
from netspec.export.code.lost_regions import refuse_lost_regions
from netspec.export.code.plan import Checked, Limits, Numbers, Plan, Tree
from netspec.export.code.probes import Probes, beside_boundaries
from netspec.export.code.screening import unsettled
from netspec.export.code.trees import class_tree
from netspec.export.writing import Options
from netspec.model.circuit import Circuit
from netspec.model.reasons import Reasons
from netspec.numeric.exact import Floats, written
from netspec.runtime.engine import Engine

_CLOSE_AROUND = 0.005  # the share of the points around the rows on which rounded weights may change the answer
_OUTPUT_TOLERANCE = 1e-4  # of a real output's largest value on the given rows

# An allowance is the worst error that a sum could have, and the usual error is far less. So if a given row lies
# within the allowance but not on the boundary, a smaller share of it may still serve.
_ALLOWANCE_SHARES = (1, 1 / 8, 0)


def checked_plan(circuit: Circuit, options: Options, walks: bool = False) -> Checked:
    """The plan at the precision asked for, or an error that names a point that it would get wrong.

    `walks` is for a language that can branch, in which planes with logic become a tree.
    """
    assert not circuit.has_words, "a plan is made for the bits"
    rows = np.zeros((0, len(circuit.domain.columns))) if options.check is None else options.check
    if options.precision == "int8":
        with np.errstate(all="ignore"), stage("Lowering to integers"):
            return checked_int8(circuit, rows[circuit.domain.allows(rows)], options.reasons)
    tree = class_tree(circuit) if walks else None
    if not len(rows) and options.precision != "float64":
        advice = "add `expect` lines to the spec and export from that, or give --check DATA; or use float64"
        raise NetspecError(f"there are no points to check this {options.precision} export against", help=advice)
    with np.errstate(all="ignore"):
        if options.precision == "int":
            return _checked_integers(circuit, rows[circuit.domain.allows(rows)], tree, options.reasons)
        return _checked_floats(circuit, options.precision, rows, tree)


def _checked_floats(circuit: Circuit, precision: str, rows: Floats, tree: Tree | None) -> Checked:
    engine = Engine(circuit)
    expected = engine.answers(rows)
    rows = np.asfortranarray(rows)  # what follows works column by column
    allowed = circuit.domain.allows(rows)
    given = rows if allowed.all() else rows[allowed]
    tolerance = np.zeros(1)
    if circuit.targets:
        largest = np.abs(expected[allowed]).max(axis=0, initial=0)
        tolerance = np.where(circuit.readout.bits, 0, _OUTPUT_TOLERANCE * largest)

    without_ties = replace(float_plan(circuit, precision, given), tree=tree)
    for share in _ALLOWANCE_SHARES:
        plan = with_allowances(without_ties, circuit.lone_winner_layer, share) if share else without_ties
        interpreter = Interpreter(plan)
        lost = _lost_given_row(interpreter, rows, expected, tolerance)
        if lost is None and circuit.domain.quantisers:
            return Checked(plan, _quantised_notes(plan, len(rows)), given)
        if lost is None:
            probes, lost = _probed(circuit, engine, interpreter, given)
            if lost is None:
                notes = _checked_notes(plan, len(rows), probes) + band_notes(circuit, plan, given, probes.rows)
                return Checked(plan, notes, given if len(given) else probes.rows)
    assert lost is not None
    if precision == "float32":
        advice = "use float64"
    elif circuit.domain.allows(lost[None])[0] and not features_of(plan, lost[None])[1][0]:
        advice = "its values could overflow a sum: rescale the columns"
    else:
        advice = "it is within rounding of a boundary, where only netspec is exact"
    point = circuit.domain.point_text(lost)
    raise NetspecError(f"in {precision}, the point {point} would get another answer", help=advice)


def _checked_integers(circuit: Circuit, rows: Floats, tree: Tree | None, reasons: Reasons) -> Checked:
    if any(layer.activation == "tanh" for layer in circuit.layers):
        raise NetspecError("tanh units have no integer form", help="use float32, or activation = relu")
    if circuit.domain.quantisers or any(layer.activation == "qrelu" for layer in circuit.layers):
        raise NetspecError("this network rounds its own signals, which the precision int cannot", help="use int8")
    limits = integer_limits(circuit, rows)
    engine = Engine(circuit)
    expected = engine.answers(rows)
    refuse_lost_regions(circuit, limits, rows, expected)
    reason = "its weights are too long for 64-bit sums over the inputs' ranges"
    around = points_around(circuit.domain, rows)
    widest = None
    with stage("Narrowing the weights"):
        for candidate in _integer_candidates(circuit, limits, rows, expected, reasons):
            plan = replace(candidate.plan, tree=tree)
            interpreter = Interpreter(plan)
            probes = Probes(rows[:0], 0)
            lost = _lost_given_row(interpreter, rows, expected, np.zeros(1))
            if lost is None and candidate.exact:  # rounded weights move the boundaries, and the notes say so
                probes, lost = _probed(circuit, engine, interpreter, rows)
            if lost is not None:
                reason = f"the point {circuit.domain.point_text(lost)} would get another answer"
                continue
            notes = _checked_notes(plan, len(rows), probes) + _integer_notes(candidate)
            if candidate.exact:
                return Checked(plan, notes, rows)
            differing = (interpreter.answers(around) != engine.answers(around)).reshape(len(around), -1).any(axis=1)
            notes.append(differing_note(differing, "points around the rows"))
            widest = Checked(plan, notes, rows)
            if differing.mean() <= _CLOSE_AROUND:
                break
    if widest:
        return widest
    if circuit.targets and not circuit.readout.bits.all():
        reason = "its real outputs are not whole numbers of 32 bits"
    advice = "use float32 or float64, or declare narrower ranges"
    raise NetspecError(f"this network has no int form: {reason}", help=advice)


def _integer_candidates(
    circuit: Circuit, limits: Limits, rows: Floats, expected: Numbers, reasons: Reasons
) -> Iterator[Candidate]:
    """Rules are never rounded, so a network with them is not rescaled either."""
    yield from integer_plans(circuit, limits, rows, expected)
    may_round = circuit.rule == "largest" and not (reasons.rules or reasons.guarded)
    if may_round and (plan := rescaled_int(circuit, limits, rows)):
        yield Candidate(plan, weight_bits(step.weights for step in plan.steps), exact=False)


def _probed(circuit: Circuit, engine: Engine, interpreter: Interpreter, given: Floats) -> tuple[Probes, Floats | None]:
    """Points beside the boundaries, and one that gets another answer than netspec's, if any does."""
    probes = beside_boundaries(circuit, interpreter, given)
    tolerance = np.zeros(1)
    if circuit.targets:  # twice the error bound, as in the band's notes
        tolerance = 2 * interpreter.margins(interpreter.run(probes.rows)).outputs.max(axis=0, initial=0)
    return probes, _lost_row(interpreter, probes.rows, engine.answers(probes.rows), tolerance)


def _lost_given_row(interpreter: Interpreter, rows: Floats, expected: Numbers, tolerance: Floats) -> Floats | None:
    """As `_lost_row`, for any number of rows, of which most are far from every boundary."""
    left = unsettled(interpreter.plan, rows, expected, tolerance)
    return _lost_row(interpreter, rows[left], expected[left], tolerance)


def _lost_row(interpreter: Interpreter, rows: Floats, expected: Numbers, tolerance: Floats) -> Floats | None:
    """A row that gets another answer than expected. Close calls are tried in three orders of summation."""
    batch = 1 + SIGNALS_AT_ONCE // interpreter.plan.starts[-1]
    with stage("Checking the export", len(rows)) as progress:
        for start in range(0, len(rows), batch):
            progress.done = start
            chosen = np.arange(start, min(len(rows), start + batch))
            for summation in (sum_by_library, sum_in_order, sum_widely):
                run = interpreter.run(rows[chosen], summation)
                wrong = chosen[~agree(run.answers, expected[chosen], tolerance)]
                if len(wrong):
                    return np.asarray(rows[wrong[0]])
                if summation is sum_by_library:
                    chosen = chosen[~interpreter.certain(run)]
                if not len(chosen):
                    break
    return None


def _checked_notes(plan: Plan, given: int, probes: Probes) -> list[str]:
    notes = [f"Checked in {plan.precision} on {counted(given, 'point')}."] if given else []
    if len(probes.rows):
        opening = "Also checked" if given else f"Checked in {plan.precision}"
        planes = len(plan.steps[0])
        if not probes.planes:
            where = "the boundaries between its answers"
        elif probes.planes == planes:
            where = "every plane of its first layer"
        else:
            where = f"{probes.planes:,} of the {planes:,} planes of its first layer"
        notes.append(f"{opening} on {counted(len(probes.rows), 'generated point')} beside {where}.")
    return notes or ["There were no points to check."]


def _quantised_notes(plan: Plan, given: int) -> list[str]:
    """Its boundaries are the edges of levels, which floats find exactly, so there is no band to state."""
    if all(step.always_exact for step in plan.steps):
        scope = "Its levels and its sums are exact, so every row gets netspec's answer."
    else:
        scope = "Its levels are exact, but some sums round. The precision int8 rounds none."
    return [*_checked_notes(plan, given, Probes(np.zeros((0, 0)), 0)), scope]


def _integer_notes(candidate: Candidate) -> list[str]:
    plan = candidate.plan
    limits = plan.limits
    if candidate.exact:
        kind = "the network's own, scaled, so every row that it takes gets netspec's answer"
    else:
        kind = "rounded, so other inputs may get other answers than netspec's"
    notes = [f"The weights take {candidate.weight_bits} bits, and are {kind}."]
    columns = plan.domain.columns
    if any(column.type == "real" for column in columns):
        notes.append("It takes only whole numbers, where netspec takes fractions too.")
    unranged = [k for k, column in enumerate(columns) if column.type in ("real", "int") and not column.range]
    if unranged:
        ends = f"{written(limits.low[unranged[0]])}..{written(limits.high[unranged[0]])}"
        notes.append(f"A column with no declared range must be in {ends}, or the row gets no answer.")
    return notes
