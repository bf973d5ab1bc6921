"""The sentences that say where a float export can still differ from netspec. They state bounds, not samples."""

from __future__ import annotations

import math
from decimal import ROUND_CEILING, ROUND_FLOOR, Decimal

import numpy as np

from netspec.base.errors import printable
from netspec.export.code.interpreter import Margins, margins
from netspec.export.code.plan import Plan
from netspec.export.code.probes import quantities
from netspec.model.circuit import Circuit
from netspec.numeric.exact import Floats, Ints, written

_NAMED_COLUMNS = 4
_MOST_GROWTH = {"float32": 4, "float64": 10_000}  # of the bounds, that a wider and simpler box may cost
_MOST_PAIR_WORK = 100_000_000  # numbers compared, to find the two most similar scores


def band_notes(circuit: Circuit, plan: Plan, given: Floats, generated: Floats) -> list[str]:
    """Error bounds grow with the values, so they are stated for a box around the rows that were checked."""
    extremes = [end.reduce(given, axis=0, initial=np.nan) for end in (np.fmin, np.fmax)]
    low, high = _near_box(plan, np.vstack([*extremes, generated]))
    needed = _margins_within(plan, low, high)
    wide_box = _wide_box(plan, low, high)
    if _largest(wide_margins := _margins_within(plan, *wide_box)) <= _MOST_GROWTH[plan.precision] * _largest(needed):
        low, high = wide_box
        needed = wide_margins
    claims = _decision_claims(circuit, plan, needed, np.maximum(np.abs(low), np.abs(high)))
    claims += _output_claims(plan, needed, has_boundaries=bool(claims))
    exact = f"it gives netspec's answer for every row that {plan.precision} can hold"
    condition = _condition(plan, low, high)
    if not claims and (not condition or all(step.always_exact for step in plan.steps)):
        notes = [f"Its arithmetic is exact, so {exact}."]
    else:
        claim = ", and ".join(claims) or exact
        notes = [f"For {condition}, {claim}." if condition else f"{claim[0].upper()}{claim[1:]}."]
        if condition:
            notes.append("Further out, rounding errors grow with the values.")
    return notes + _limit_notes(plan)


def _near_box(plan: Plan, rows: Floats) -> tuple[Floats, Floats]:
    """Round ends for each column, beyond the rows. A declared range that is not much wider is taken whole."""
    low = plan.limits.low.copy()
    high = plan.limits.high.copy()
    for position in np.flatnonzero(quantities(plan)):
        column = plan.domain.columns[position]
        values = rows[:, position]
        values = np.append(values[~np.isnan(values)], [column.fill] if column.gaps else [])
        if not len(values):
            values = np.clip([-100.0, 100.0], low[position], high[position])
        padding = (values.max() / 2 - values.min() / 2) or max(abs(values[0]), 1)
        if high[position] / 2 - low[position] / 2 > 16 * padding:
            digit = Decimal(1).scaleb(max(math.floor(math.log10(padding)), 0 if column.type == "int" else -999))
            first = (Decimal(values.min()) - Decimal(padding)) / digit
            last = (Decimal(values.max()) + Decimal(padding)) / digit
            low[position] = max(low[position], float(first.to_integral_value(ROUND_FLOOR) * digit))
            high[position] = min(high[position], float(last.to_integral_value(ROUND_CEILING) * digit))
    return low, high


def _wide_box(plan: Plan, low: Floats, high: Floats) -> tuple[Floats, Floats]:
    """The declared ranges. The other columns share one range around 0, which holds the near box."""
    unranged = quantities(plan) & [column.range is None for column in plan.domain.columns]
    reach = Decimal(np.abs([low, high])[:, unranged].max(initial=1))
    end = float(reach.quantize(Decimal(1).scaleb(reach.adjusted()), ROUND_CEILING))
    ends = np.where(unranged, end, np.inf)
    return np.maximum(plan.limits.low, -ends), np.minimum(plan.limits.high, ends)


def _largest(needed: Margins) -> float:
    return float(max(needed.scores.max(), *(margin.max() for margin in needed.units)))


def _margins_within(plan: Plan, low: Floats, high: Floats) -> Margins:
    encoding = plan.encoding
    below = np.abs(low[encoding.numbers] - encoding.centres)
    above = np.abs(high[encoding.numbers] - encoding.centres)
    flags = np.ones(len(encoding.gaps) + len(encoding.matches))
    looked_up = np.maximum.reduceat(np.abs(encoding.table), encoding.offsets.astype(np.intp))
    return margins(plan, np.concatenate([np.maximum(below, above), flags, looked_up])[None])


def _condition(plan: Plan, low: Floats, high: Floats) -> str:
    """The box in words, or nothing if it is all that the plan takes."""
    cut = np.flatnonzero((low > plan.limits.low) | (high < plan.limits.high))
    names = [printable(plan.domain.columns[k].name) for k in cut]
    ranges = [f"{_end(plan, low[k])}..{_end(plan, high[k])}" for k in cut]
    if len(set(ranges)) == 1:
        return f"{_joined(names) if len(cut) <= _NAMED_COLUMNS else 'values'} in {ranges[0]}"
    if len(cut) <= _NAMED_COLUMNS:
        return _joined([f"{name} in {ends}" for name, ends in zip(names, ranges, strict=True)])
    return "values between the lowest and the highest that were checked in their column"


def _decision_claims(circuit: Circuit, plan: Plan, needed: Margins, magnitudes: Floats) -> list[str]:
    of_units = [
        (margin * step.scales).max() if step.threshold else 0
        for step, margin in zip(plan.steps, needed.units, strict=True)
    ]
    several_classes = len(np.unique(plan.readout.votes)) > 1
    of_scores = needed.scores[0] if plan.readout.rule == "largest" and several_classes else 0
    if not any(of_units) and not of_scores:
        return []
    opening = "answers can differ from netspec's only"
    widths = None
    if not any(of_units[1:]) and (not of_scores or circuit.lone_winner_layer):
        widths = _column_widths(plan, needed, magnitudes)
    if widths is not None:
        return [f"{opening} within {_width_text(plan, widths)}"]
    places = []
    if any(of_units):
        places.append(f"a threshold unit's sum is within {_rounded_up(max(of_units))} of 0")
    if of_scores:
        of_scores *= np.max(plan.steps[-1].scales) if plan.taps_last_step else 1
        places.append(f"the best scores of two classes are within {_rounded_up(of_scores)} of each other")
    return [f"{opening} where {', or where '.join(places)}"]


def _column_widths(plan: Plan, needed: Margins, magnitudes: Floats) -> Floats | None:
    """How far to move in each column to cross any boundary that is within its margin, if that is bounded.

    Moving each column by its magnitude changes a sum by the total of |weight| * magnitude. The widths are the share
    of those magnitudes that covers the margin of every plane. For scores, a plane is the difference of two units.
    """
    step = plan.steps[0]
    numbers = plan.encoding.numbers
    moves = np.where(quantities(plan), magnitudes, 0)
    if step.threshold:
        inexact = needed.units[0][0] > 0
        changes = step.magnitudes[:, : len(numbers)] @ moves[numbers]
        share = (needed.units[0][0][inexact] / changes[inexact]).max()
        read = step.magnitudes[np.flatnonzero(inexact)].sum(axis=0)[: len(numbers)] > 0
    elif len(step) ** 2 * len(numbers) <= _MOST_PAIR_WORK:
        weights = step.weights[:, : len(numbers)]
        scaled = (weights if step.dense else weights.toarray()) * moves[numbers]
        share = needed.scores[0] / _least_difference(scaled, plan.readout.votes)
        read = np.ones(len(numbers), bool)
    else:
        return None
    widths = np.zeros(len(moves))
    widths[numbers[read]] = share * moves[numbers[read]]
    return widths if share < 1 and widths.any() else None


def _least_difference(weights: Floats, votes: Ints) -> float:
    """The least total of |difference| between the weights of two units that vote for different classes."""
    least = [np.inf]
    for vote in np.unique(votes)[1:]:
        rivals = np.ascontiguousarray(weights[votes < vote].T)
        least += [np.abs(rivals - own[:, None]).sum(axis=0).min() for own in weights[votes == vote]]
    return float(np.min(least))


def _width_text(plan: Plan, widths: Floats) -> str:
    """`0.002 of a boundary in lon and 0.001 in lat`. Of many columns, those far above the rest are named."""
    named = np.flatnonzero(widths)
    if len(named) > _NAMED_COLUMNS:
        widest = np.argsort(-widths)[:_NAMED_COLUMNS]
        named = np.sort(widest[widths[widest] > 2 * widths[widest[-1]]])
    parts = [(widths[k], printable(plan.domain.columns[k].name)) for k in named]
    if rest := np.delete(widths, named).max(initial=0):
        parts.append((rest, "every other column" if parts else "each column"))
    (first_width, first_name), *others = parts
    first = f"{_rounded_up(first_width)} of a boundary in {first_name}"
    return _joined([first, *(f"{_rounded_up(width)} in {name}" for width, name in others)])


def _output_claims(plan: Plan, needed: Margins, has_boundaries: bool) -> list[str]:
    # netspec's own real outputs are rounded too, by no more than these are.
    errors = 2 * needed.outputs[0]
    if not plan.readout.targets or not errors.any():
        return []
    names = [printable(target.name) for target in plan.readout.targets]
    if len(names) <= _NAMED_COLUMNS:
        bounds = _joined([f"{_rounded_up(e)} in {name}" for e, name in zip(errors, names, strict=True) if e])
    else:
        bounds = _rounded_up(errors.max())
    if has_boundaries:
        return [f"elsewhere by rounding errors of at most {bounds}"]
    return [f"outputs differ from netspec's by at most {bounds}"]


def _limit_notes(plan: Plan) -> list[str]:
    """Where the plan's limits are not the domain's."""
    limits = np.array([plan.limits.low, plan.limits.high])
    bounds = plan.domain.bounds
    largest = np.abs(limits).max()
    clipped = (np.abs(limits) == largest) & (np.abs(bounds) > largest * (1 + 1e-6))
    notes = []
    if clipped.any() and largest < np.finfo(plan.dtype).max:
        notes.append(f"A value beyond +/-{largest:.0e} could overflow, so it gets no answer.")
    if ((limits != bounds) & ~clipped).any():
        notes.append(f"The ends of the declared ranges are rounded to {plan.precision}.")
    return notes


def _end(plan: Plan, value: float) -> str:
    """An end of the box. A limit is written as the shortest decimal that rounds to it."""
    shortest = float(str(plan.dtype(value)))
    return written(shortest if plan.dtype(value) == np.float64(value) else value)


def _rounded_up(bound: float) -> str:
    """To two digits, after 1% for the rounding of the bound itself."""
    exact = Decimal(1.01 * float(bound))
    if not exact.is_finite():
        return "any distance"
    rounded = exact.quantize(Decimal(1).scaleb(exact.adjusted() - 1), ROUND_CEILING).normalize()
    return f"{rounded:f}" if -7 <= rounded.adjusted() < 9 else f"{rounded:e}"


def _joined(parts: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(parts[:-1]), *parts[-1:]]))
