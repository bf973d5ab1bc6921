"""A network's cells on a slice, and convex pieces with one answer each. All is in the unit square."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from netspec.geometry import convex
from netspec.geometry.convex import FRAME, Polygons
from netspec.geometry.seams import Seams, seams
from netspec.model.circuit import Circuit
from netspec.model.layer import RESTING
from netspec.numeric.exact import Bools, Floats, Ints
from netspec.pictures.scenes.splitting import NO_UNIT, split
from netspec.pictures.scenes.view import View

_MOST_LATER_UNITS = 64  # whose regions are found
_FEW_POINTS = 16
# As shares of the window: how far outside it a corner may lie, and how much is shown beyond one.
_NEAR = 0.22
_BEYOND = 0.1


class Effort(NamedTuple):
    """How large a network gets polygons."""

    winners: int
    cells: int
    splitting: float  # values of a signal at a corner


QUICK = Effort(500, 1000, 1e6)
FINE = Effort(1500, 6000, 2e7)


class Tiling(NamedTuple):
    cells: Polygons | None  # numbered by their units' signals. An AND's edges are tagged with their planes' signals
    pieces: Polygons | None  # None if the network is too large, or is not piecewise linear
    seams: Seams | None  # between the pieces
    planes: Ints  # for each seam, the signal of the unit whose threshold it is, or NO_UNIT
    later: Ints  # the signals of other threshold units, past the first layer, that are constant on each piece


def tiling(view: View, effort: Effort) -> Tiling:
    with np.errstate(all="ignore"):  # what overflows gets no pieces
        return _tiling(view, effort)


def _tiling(view: View, effort: Effort) -> Tiling:
    circuit = view.circuit
    nothing = np.zeros(0, np.int64)
    if (view.allowed[0] >= view.allowed[1]).any() or not np.isfinite(view.first_lines).all():
        return Tiling(None, None, None, nothing, nothing)
    if _winner_form(circuit):
        if len(circuit.layers[0]) <= effort.winners:
            cells = _renumbered(convex.largest_cells(view.allowed, view.first_lines), circuit.starts[0])
            if joints := _seams_of_cover(view, cells):
                return Tiling(cells, cells, joints, np.full(len(joints.tags), NO_UNIT), nothing)
        return Tiling(None, None, None, nothing, nothing)

    ands = _and_units(circuit)
    if ands.sum() > effort.cells:
        return Tiling(None, None, None, nothing, nothing)
    and_cells = _and_cells(view, ands) if ands.any() else None
    later = _later_units(circuit, ands)
    if and_cells and ands.all() and _reads_only_cells(circuit) and (joints := _seams_of_cover(view, and_cells)):
        return Tiling(and_cells, and_cells, joints, joints.tags, later)
    if len(later) > _MOST_LATER_UNITS:
        later = nothing
    found = split(view, later, effort.splitting)
    if found is None:
        return Tiling(and_cells, None, None, nothing, nothing)
    joints = seams(found.pieces)
    return Tiling(and_cells, found.pieces, joints, found.units[joints.tags], later)


def widened(view: View) -> View:
    """A few points make a small window. This takes in the corners of their cells that lie just outside it."""
    few = view.spec and view.spec.task == "points" and view.rows and len(view.rows) <= _FEW_POINTS
    if not few or view.sliced or len(view.axes) == 1 or any(view.frame.whole):
        return view
    wide = replace(view, box=view.placed(np.array([[-_NEAR], [1 + _NEAR]])))
    found = tiling(wide, QUICK._replace(splitting=0))
    if found.cells is None:
        return view
    inner = found.cells.tags != FRAME
    corners = wide.placed(found.cells.corners[found.cells.following[inner & inner[found.cells.following]]])
    reach = _BEYOND * (view.box[1] - view.box[0])
    every = np.vstack([view.box, corners - reach, corners + reach])
    return replace(view, box=np.array([every.min(axis=0), every.max(axis=0)]))


def _renumbered(polygons: Polygons, first: int) -> Polygons:
    return Polygons(polygons.corners, polygons.owners + first, polygons.tags)


def _winner_form(circuit: Circuit) -> bool:
    lone = len(circuit.layers) == 1 and circuit.layers[0].activation == "identity"
    return lone and circuit.rule == "largest" and circuit.taps_last_layer


def _seams_of_cover(view: View, cells: Polygons) -> Seams | None:
    """None unless the cells cover each point once. Watertight cells cover all points equally often."""
    joints = seams(cells)
    once = abs(cells.area / np.prod(view.allowed[1] - view.allowed[0]) - 1) < 1e-6
    return joints if joints.watertight and once else None


def _and_units(circuit: Circuit) -> Bools:
    """Which units of the second layer fire just when each plane that they read is on the side that they favour."""
    if len(circuit.layers) < 2:
        return np.zeros(0, bool)
    planes, layer = circuit.layers[:2]
    if not (planes.threshold and layer.threshold) or layer.kind == "or":
        return np.zeros(len(layer), bool)
    units, columns, weights = layer.entries()
    resting = RESTING[planes.activation]
    best = layer.bias + np.bincount(units, np.maximum(weights, resting * weights), len(layer))
    least_loss = np.full(len(layer), np.inf)
    np.minimum.at(least_loss, units, np.abs(weights) * (1 - resting))
    next_best = best - least_loss
    ands = np.where(layer.strict, (best > 0) & (next_best <= 0), (best >= 0) & (next_best < 0))
    ands[units[columns + circuit.first_source(1) < circuit.starts[0]]] = False
    return np.asarray(ands & np.isfinite(least_loss))


def _and_cells(view: View, ands: Bools) -> Polygons:
    circuit = view.circuit
    units, columns, weights = circuit.layers[1].entries()
    units, columns, weights = units[ands[units]], columns[ands[units]], weights[ands[units]]
    signals = columns + circuit.first_source(1)
    lines: Floats = view.first_lines[signals - circuit.starts[0]] * np.sign(weights)[:, None]
    cells = convex.intersections(view.allowed, len(ands), units, lines, signals)
    return _renumbered(cells.only(ands[cells.numbers]), circuit.starts[1])


def _reads_only_cells(circuit: Circuit) -> bool:
    """Whether all that follows the second layer depends on that layer alone."""
    sources = (circuit.first_source(position) for position in range(2, len(circuit.layers)))
    return min([int(circuit.taps.min()), *sources]) >= circuit.starts[1]


def _later_units(circuit: Circuit, ands: Bools) -> Ints:
    wanted = np.repeat([layer.threshold for layer in circuit.layers], [len(layer) for layer in circuit.layers])
    first = len(circuit.layers[0])
    wanted[:first] = False
    wanted[first : first + len(ands)] &= ~ands
    return np.flatnonzero(wanted) + circuit.starts[0]


def cell_edges(view: View, found: Tiling) -> tuple[Floats, Ints]:
    """The edges of the AND units' cells, and the signal of the plane that forms each."""
    if found.cells is None or _winner_form(view.circuit):
        return np.zeros((0, 2, 2)), np.zeros(0, np.int64)
    inner = found.cells.tags != FRAME
    return found.cells.edges[inner], found.cells.tags[inner]
