"""Classes or bits over one or two inputs: points, hulls, planes, cells and regions."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial

import numpy as np

from netspec.analysis.construction import Construction, construction
from netspec.geometry.convex import FRAME, ON_LINE, UNIT_SQUARE, Polygons
from netspec.geometry.hull import hull_vertices
from netspec.geometry.seams import merged
from netspec.model.circuit import Circuit
from netspec.model.readout import NO_CLASS
from netspec.model.spec import Spec
from netspec.numeric.exact import Floats, Ints
from netspec.pictures.scenes import raster
from netspec.pictures.scenes.parts import Cell, Hull, Mean, Panel, Plane, PlaneScene, Region
from netspec.pictures.scenes.tiling import FINE, QUICK, Tiling, cell_edges, tiling
from netspec.pictures.scenes.view import View
from netspec.pictures.scenes.words import MOST_PANELS
from netspec.pictures.window import outlines

_MOST_HULLS = 8  # those of more classes would mislead more than they show
_MOST_PLANES = 3000
_MOST_SIGNALS = 4_000_000  # of all the pieces together, for the regions of later units


def plane_scene(view: View, circuit: Circuit, spec: Spec | None, fine: bool) -> PlaneScene:
    """The view's own circuit may have more units than this one, which spell out its quantisers. They are not shown."""
    signals = {name: signal for signal, name in enumerate(circuit.signal_names)}
    found = tiling(view, FINE if fine else QUICK)
    titles = [target.name for target in circuit.targets[:MOST_PANELS]] or [""]
    answers = None
    if found.pieces is None:
        panels = [_raster_panel(view, output, title, fine) for output, title in enumerate(titles)]
    else:
        answers = view.answers(view.placed(found.pieces.means(found.pieces.corners)))
        panels = [_exact_panel(view, found, answers, output, title) for output, title in enumerate(titles)]
    design = construction(circuit, spec) if found.cells else Construction()
    sites = {signal: rows[0] for signal, rows in design.sites.items() if len(rows) == 1 and not design.means}
    planes = _planes(view, found, answers, signals)
    first = circuit.signal_names[circuit.starts[0] : circuit.starts[1]] if circuit.layers[0].threshold else ()
    seen = {plane.name for plane in planes}
    return PlaneScene(
        frame=view.frame,
        classes=tuple(map(str, circuit.classes or (0, 1))),
        points=view.points,
        rows=view.sample,
        hulls=_hulls(view),
        panels=tuple(panels),
        planes=planes,
        cells=_cells(view, found, answers, signals, sites),
        thresholds=len(first),
        unseen=tuple(name for name in first if name not in seen),
        voronoi=bool(design.sites),
        means=tuple(map(Mean, design.labels.tolist(), view.projected(design.points))) if design.means else (),
        notes=(*view.notes(), *view.output_notes()),
    )


def _labels(view: View, output: int) -> Ints:
    if view.rows is None:
        return np.zeros(0, np.int64)
    y = view.rows.y
    return np.nan_to_num(y[:, output], nan=NO_CLASS).astype(np.int64) if view.circuit.targets else y


def _hulls(view: View) -> tuple[Hull, ...]:
    """Only for points that are written in the spec."""
    spec = view.spec
    if not (spec and spec.task == "points" and spec.rows and len(view.circuit.classes) <= _MOST_HULLS):
        return ()
    points = view.projected(spec.rows.x)
    hulls = []
    for position in np.unique(spec.rows.y).tolist():
        own = points[spec.rows.y == position]
        hulls.append(Hull(position, own[hull_vertices(own)]))
    return tuple(hulls)


def _raster_panel(view: View, output: int, title: str, fine: bool) -> Panel:
    marks = [np.zeros((0, 2)) if view.sliced else view.points]
    for inputs, corners in outlines(view.spec, view.circuit.domain):
        if len(view.axes) == 2 and set(view.axes) <= set(inputs):
            flat = corners[:, [inputs.index(axis) for axis in view.axes]]
            marks += [flat, flat.mean(axis=0, keepdims=True)]
    coarse, cells = ((64, 1024) if view.slow else (128, 2048)) if fine else (32, 256)
    grid = raster.sampled(partial(_output_answers, view, output), view.box, np.vstack(marks), coarse, cells)
    present = np.flatnonzero(np.bincount(grid.ravel() - NO_CLASS)) + NO_CLASS
    return Panel(title, _labels(view, output), (), np.zeros((0, 2, 2)), grid, tuple(present.tolist()))


def _output_answers(view: View, output: int, points: Floats) -> Ints:
    return view.answers(points)[:, output]


def _exact_panel(view: View, found: Tiling, answers: Ints, output: int, title: str) -> Panel:
    pieces, joints = found.pieces, found.seams
    assert pieces is not None and joints is not None
    own = answers[:, output]
    polygons: dict[int, list[Floats]] = {}
    for answer, polygon in zip(own.tolist(), pieces.each(view.placed(pieces.corners)), strict=True):
        polygons.setdefault(answer, []).append(polygon)
    differ = own[joints.sides[:, 0]] != own[joints.sides[:, 1]]
    borders = joints.segments[differ]
    if outside := _outside(view.allowed):
        polygons.setdefault(NO_CLASS, []).extend(map(view.placed, outside))
        rim = pieces.edges[(pieces.tags == FRAME) & (own[pieces.places] != NO_CLASS)]
        borders = np.concatenate([borders, rim[(np.abs(rim.mean(axis=1) - 0.5) < 0.5 - ON_LINE).all(axis=1)]])
    present = tuple(sorted(polygons))
    regions = tuple(Region(answer, tuple(polygons[answer])) for answer in present)
    return Panel(title, _labels(view, output), regions, view.placed(borders), None, present)


def _outside(allowed: Floats) -> list[Floats]:
    """The rest of the unit square, in up to four rectangles."""
    (left, bottom), (right, top) = allowed
    boxes = np.array([[0, 0, left, 1], [right, 0, 1, 1], [left, 0, right, bottom], [left, top, right, 1]])
    return [Polygons.rectangles(box, 1).corners for box in boxes.reshape(4, 2, 2) if (box[0] < box[1]).all()]


def _planes(view: View, found: Tiling, answers: Ints | None, signals: Mapping[str, int]) -> tuple[Plane, ...]:
    circuit = view.circuit
    layer = circuit.layers[0]
    if layer.activation == "identity" or len(layer) > _MOST_PLANES or not np.isfinite(view.first_lines).all():
        return ()
    first = circuit.starts[0]
    segments, makers = cell_edges(view, found)
    if found.seams is not None and answers is not None:
        differ = (answers[found.seams.sides[:, 0]] != answers[found.seams.sides[:, 1]]).any(axis=1)
        segments = np.concatenate([segments, found.seams.segments[differ]])
        makers = np.concatenate([makers, found.planes[differ]])
    own = (makers >= first) & (makers < first + len(layer))
    segments, makers = merged(segments[own], makers[own] - first)
    segments = view.placed(segments)
    bounds = np.searchsorted(makers, np.arange(len(layer) + 1)).tolist()

    sides = Polygons.rectangles(UNIT_SQUARE, len(layer)).clipped(view.first_lines, np.arange(len(layer)))
    corners = view.placed(sides.corners)
    polygons = sides.each(corners)
    cuts = np.flatnonzero(sides.tags != FRAME)
    lines = np.stack([corners[cuts], corners[sides.following[cuts]]], axis=1)
    normals = view.first_lines[sides.owners[cuts], :2] / (view.box[1] - view.box[0])
    normals /= np.abs(normals).max(axis=1, keepdims=True)
    planes = []
    for n, (unit, place) in enumerate(zip(sides.owners[cuts].tolist(), sides.places[cuts].tolist(), strict=True)):
        name = circuit.signal_names[first + unit]
        if name in signals:
            edges = segments[bounds[unit] : bounds[unit + 1]]
            planes.append(Plane(signals[name], name, lines[n], normals[n], polygons[place], edges))
    return tuple(planes)


def _cells(
    view: View, found: Tiling, answers: Ints | None, signals: Mapping[str, int], sites: Mapping[int, int]
) -> tuple[Cell, ...]:
    names = view.circuit.signal_names
    cells = []

    def add(signal: int, polygons: list[Floats], convex: bool, given: set[int], site: int | None = None) -> None:
        if polygons and names[signal] in signals:
            answer = min(given) if len(given) == 1 else None
            cells.append(Cell(signals[names[signal]], names[signal], tuple(polygons), convex, answer, site))

    if found.cells is not None:
        polygons = found.cells.each(view.placed(found.cells.corners))
        for n, signal in enumerate(found.cells.numbers.tolist()):
            given = {int(answers[n, 0])} if found.cells is found.pieces and answers is not None else set()
            add(signal, [polygons[n]], True, given, sites.get(signal))
    pieces = found.pieces
    if pieces is not None and answers is not None and len(found.later) and len(pieces) * len(names) <= _MOST_SIGNALS:
        polygons = pieces.each(view.placed(pieces.corners))
        centres = view.full_inputs(view.placed(pieces.means(pieces.corners)))
        fires = np.hstack(view.engine.reference.signals(centres))[:, found.later] > 0
        for signal, where in zip(found.later.tolist(), fires.T, strict=True):
            add(signal, [polygons[n] for n in np.flatnonzero(where)], False, set(answers[where, 0].tolist()))
    return tuple(sorted(cells, key=lambda cell: cell.signal))
