"""Cut a slice into convex pieces on each of which a piecewise linear network gives one answer.

This is a binary space partition. On a piece, each signal is known as a linear function, by its values at the corners,
give or take a *slack*. A unit whose threshold crosses the piece gains slack. A piece is finished when the answer is
certain, and is else cut along the threshold of a unit on which the answer still depends.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from netspec.geometry.convex import ON_LINE, Polygons
from netspec.model.layer import RESTING, Layer
from netspec.numeric.exact import Bools, Floats, Ints
from netspec.pictures.scenes.view import View

_MOST_WEIGHTS = 1_000_000  # as dense tables
_MOST_ROUNDS = 200
_ROUND_WORK = 2000  # what a layer costs in a round however few the pieces are, in values of a signal at a corner
NO_UNIT = -1


class Split(NamedTuple):
    pieces: Polygons  # each cut has a tag of its own
    units: Ints  # for each tag, the signal whose threshold made that cut; NO_UNIT where two scores are equal


class _Stage(NamedTuple):
    """A layer as the slice sees it. Units are numbered from 0, without the inputs."""

    layer: Layer
    own: slice
    sources: slice
    weights: Floats  # by source and unit
    lines: Floats  # what the inputs and the bias add, as a function on the unit square


class _Bounds(NamedTuple):
    """A column for each unit."""

    nets: Floats  # by corner; 0 where it is within rounding of that
    values: Floats  # by corner
    slack: Floats  # by piece
    balance: Floats  # by piece: how evenly the unit's threshold cuts it, up to 0.5; 0 if it is no straight cut


def _stages(view: View) -> list[_Stage]:
    circuit = view.circuit
    inputs = len(circuit.inputs)
    stages = []
    for position, layer in enumerate(circuit.layers):
        table = layer.table()
        first = circuit.first_source(position)
        read = max(0, inputs - first)
        on_inputs = np.zeros((len(layer), inputs + 1))
        on_inputs[:, inputs - read :] = np.column_stack([table[:, :read], table[:, -1]])
        start = circuit.starts[position] - inputs
        own, sources = slice(start, start + len(layer)), slice(max(0, first - inputs), start)
        stages.append(_Stage(layer, own, sources, table[:, read:-1].T, view.lines(on_inputs)))
    return stages


def _bounds(stages: list[_Stage], pieces: Polygons) -> _Bounds:
    units = stages[-1].own.stop
    nets, values = np.zeros((2, len(pieces.corners), units))
    slack, balance = np.zeros((2, len(pieces), units))
    for layer, own, sources, weights, lines in stages:
        net = values[:, sources] @ weights + pieces.corners @ lines[:, :2].T + lines[:, 2]
        spread = slack[:, sources] @ np.abs(weights)
        if layer.activation == "identity":
            values[:, own], slack[:, own] = net, spread
            continue
        sizes = np.abs(values[:, sources]).max(axis=0, initial=0) @ np.abs(weights) + np.abs(lines).sum(axis=1)
        rounding = ON_LINE * sizes
        net[np.abs(net) <= rounding] = 0
        low = np.minimum.reduceat(net, pieces.starts) - spread
        high = np.maximum.reduceat(net, pieces.starts) + spread
        linear = spread == 0
        # A net input that only touches 0 does so along an edge if it is linear, but else perhaps over an area.
        on = (low > rounding) | ((low >= -rounding) & (~layer.strict | (linear & (high > 0))))
        off = ~on & ((high < -rounding) | ((high <= rounding) & (layer.strict | linear)))
        unsure = ~(on | off)
        if layer.threshold:
            resting = RESTING[layer.activation]
            values[:, own] = np.where(on, 1, np.where(off, resting, (1 + resting) / 2))[pieces.places]
            slack[:, own] = unsure * (1 - resting) / 2
        else:
            half = unsure * np.maximum(high, 0) / 2
            values[:, own] = np.where(on[pieces.places], net, half[pieces.places])
            slack[:, own] = np.where(on, spread, half)
        nets[:, own] = net
        np.divide(np.minimum(high, -low), high - low, out=balance[:, own], where=unsure & linear)
    return _Bounds(nets, values, slack, balance)


def _contests(pieces: Polygons, scores: Floats, slack: Floats, votes: Ints) -> tuple[Bools, Floats]:
    """Under the rule "largest": by piece, the scores that may decide; by corner, the leader's lead over a rival.

    The lead is 0 all over a piece where no rival is known to overtake the leader.
    """
    each = np.arange(len(pieces))
    corners = np.arange(len(scores))
    leaders = pieces.means(scores).argmax(axis=1)
    leads = scores[corners, leaders[pieces.places], None] - scores
    rounding = ON_LINE * np.abs(scores).max()
    leads[np.abs(leads) <= rounding] = 0
    doubt = slack + slack[each, leaders, None]
    least = np.minimum.reduceat(leads, pieces.starts) - doubt
    rivals = np.where(doubt > 0, least <= rounding, least < 0) & (votes != votes[leaders, None])
    overtaking = np.where(rivals & (doubt == 0), least, 0)
    lead = leads[corners, overtaking.argmin(axis=1)[pieces.places]] * (overtaking.min(axis=1) < 0)[pieces.places]
    rivals[each, leaders] = rivals.any(axis=1)
    return rivals, lead


def split(view: View, also: Ints, work: float) -> Split | None:
    """The threshold units `also` are constant on each piece as well. None if that takes more than so much work."""
    circuit = view.circuit
    if any(layer.activation in ("tanh", "qrelu") for layer in circuit.layers):
        return None
    if sum(len(layer) * layer.weights.shape[1] for layer in circuit.layers) > _MOST_WEIGHTS:
        return None
    stages = _stages(view)
    inputs = len(circuit.inputs)
    taps = circuit.taps - inputs
    pieces = Polygons.rectangles(view.allowed, 1)
    finished = []
    units: list[int] = []
    for _ in range(_MOST_ROUNDS):
        work -= len(pieces.corners) * circuit.units + _ROUND_WORK * len(stages)
        if work < 0:
            break
        bounds = _bounds(stages, pieces)
        if not np.isfinite(bounds.values).all():
            break
        needed = np.zeros(bounds.slack.shape, bool)
        lead = np.zeros(len(pieces.corners))
        if circuit.rule == "largest":
            needed[:, taps], lead = _contests(pieces, bounds.values[:, taps], bounds.slack[:, taps], circuit.votes)
        else:
            needed[:, taps] = True
        needed[:, also - inputs] = True
        for stage in reversed(stages):
            needed[:, stage.own] &= bounds.slack[:, stage.own] > 0
            needed[:, stage.sources] |= needed[:, stage.own] @ np.abs(stage.weights.T) > 0
        choices = bounds.balance * needed
        chosen = choices.argmax(axis=1)
        by_unit = choices.max(axis=1) > 0
        heights = np.where(by_unit[pieces.places], bounds.nets[np.arange(len(lead)), chosen[pieces.places]], lead)
        unsettled = np.logical_or.reduceat(heights != 0, pieces.starts)

        finished.append(pieces.only(~unsettled))
        if not unsettled.any():
            return Split(Polygons.joined(finished), np.array(units, np.int64))
        heights = heights[unsettled[pieces.places]]
        pieces = pieces.only(unsettled)
        tags = len(units) + np.arange(len(pieces))
        units += np.where(by_unit, chosen + inputs, NO_UNIT)[unsettled].tolist()
        halves = [
            Polygons(pieces.corners, 2 * tags[pieces.places] + number, pieces.tags).cut(sign * heights, tags)
            for number, sign in ((1, 1), (2, -1))
        ]
        pieces = Polygons.joined(halves)
    return None
