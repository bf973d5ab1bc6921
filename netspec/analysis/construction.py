"""How a network was constructed from points: whose cell each unit is, and which points each plane bisects.

A circuit does not record this. It is found again from the weights and the points, in exact integers, and is left
out wherever it does not hold. The one thing taken on trust is that a method's AND units do not overlap.
"""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field, replace
from math import gcd
from typing import Any

import numpy as np
from numpy.typing import NDArray

from netspec.model.circuit import Circuit
from netspec.model.layer import Layer
from netspec.model.spec import Spec
from netspec.numeric.exact import Bools, Floats, Ints, Wholes, wholes
from netspec.synthesis.nearest import axis_weights, descending, site_units
from netspec.synthesis.prototypes import class_means

MOST_POINTS = 1000
_MOST_PRODUCTS = 10_000_000  # of weights and coordinates


@dataclass(frozen=True, eq=False)
class Construction:
    """Units are given by their signals, and points by their positions in `points`.

    A site is a point that has a Voronoi cell. A unit with several sites is the union of their cells. The cells are
    those of the diagram of the sites alone, since a point that changes no answer may have been left out.
    """

    points: Floats = field(default_factory=lambda: np.zeros((0, 0)))  # the spec's rows as inputs, in their order
    labels: Ints = field(default_factory=lambda: np.zeros(0, np.int64))  # the class of each
    means: bool = False  # the points are the means of the classes instead
    members: dict[int, tuple[int, ...]] = field(default_factory=dict)  # the points in each AND or winner unit
    classes: dict[int, int] = field(default_factory=dict)  # the class of each of those units
    sites: dict[int, tuple[int, ...]] = field(default_factory=dict)  # for all those units, or for none
    # For each plane, the pairs of sites that it lies midway between. The first of a pair is on the side that fires.
    bisects: dict[int, tuple[tuple[int, int], ...]] = field(default_factory=dict)
    clusters: tuple[tuple[int, ...], ...] = ()  # AND units of one class, linked by the bisectors between them
    metric: tuple[int, ...] = ()  # the weight of each input's squared difference, unless all are equal


def construction(circuit: Circuit, spec: Spec | None) -> Construction:
    """It is empty unless the circuit is planes, ANDs and ORs, or one winner layer, built from the spec's points."""
    if spec is None or not spec.rows or not spec.classes or spec.rules or spec.network or circuit.domain.quantisers:
        return Construction()
    if not (circuit.lone_winner_layer or _is_tiling(circuit)) or len(spec.domain.columns) != len(
        circuit.domain.columns
    ):
        return Construction()
    spec = spec.encoded(circuit.domain)
    assert spec.rows is not None
    found = Construction(spec.rows.x, spec.rows.y)
    if spec.method and spec.method.name == "prototypes":
        labels = np.unique(found.labels)
        found = Construction(class_means(found.points, found.labels, labels), labels, means=True)
    if len(found.points) > MOST_POINTS or found.points.size * len(circuit.layers[0]) > _MOST_PRODUCTS:
        return Construction()
    scale = bool(spec.method and spec.method.options.get("scale"))
    metric = axis_weights(spec, scale)[0]
    found = replace(found, metric=tuple(metric.tolist()) if (metric != 1).any() else ())
    return _winners(circuit, found, metric) if circuit.lone_winner_layer else _cells(circuit, found, metric)


def logic_of(layer: Layer, unit: int) -> str | None:
    """The unit's kind, if it is AND or OR and has the usual weights and bias for signals of +1 and -1."""
    weights = layer.row(unit)[1]
    bias = {"and": 0.5 - len(weights), "or": len(weights) - 1.5}.get(layer.kind)
    usual = layer.activation == "sign" and not layer.digits and (np.abs(weights) == 1).all()
    return layer.kind if usual and layer.bias[unit] == bias else None


def _is_tiling(circuit: Circuit) -> bool:
    """Whether it is planes, an AND unit for each cell, and for each class an OR unit over its own cells."""
    if [layer.kind for layer in circuit.layers] != ["hyperplane", "and", "or"] or not circuit.taps_last_layer:
        return False
    planes, ands, ors = circuit.layers
    if planes.activation != "sign" or [circuit.first_source(n) for n in (1, 2)] != list(circuit.starts[:2]):
        return False
    if circuit.rule != "first" or len(ands) > MOST_POINTS:
        return False
    _, cells, sides = ors.entries()
    if not np.array_equal(np.sort(cells), np.arange(len(ands))) or (sides != 1).any():
        return False
    return all(logic_of(layer, unit) for layer in (ands, ors) for unit in range(len(layer)))


def _net_inputs(table: Wholes, exact: Wholes, places: int) -> NDArray[Any]:
    """Each unit's net input at each point, all times one power of ten."""
    points = np.column_stack([exact, np.full(len(exact), 10**places, object)])
    # Half of int64's range, since two net inputs are added.
    if np.abs(table).max() * np.abs(points).max() * table.shape[1] < 2**62 and table.any():
        return np.asarray(table.astype(np.int64) @ points.astype(np.int64).T)
    return np.asarray(table @ points.T)


def _by_unit(first: int, count: int, units: Ints, points: Ints) -> dict[int, tuple[int, ...]]:
    groups: list[list[int]] = [[] for _ in range(count)]
    for unit, point in zip(units.tolist(), points.tolist(), strict=True):
        groups[unit].append(point)
    return dict(enumerate(map(tuple, groups), first))


def _distinct(found: Construction, answers: Ints) -> Ints:
    """One of each point that is given twice: the first that has the class of the answer, if any has."""
    chosen: dict[tuple[float, ...], int] = {}
    for position in np.argsort(found.labels != answers, kind="stable").tolist():
        chosen.setdefault(tuple(found.points[position].tolist()), position)
    return np.array(sorted(chosen.values()))


def _winners(circuit: Circuit, found: Construction, metric: Wholes) -> Construction:
    first = circuit.starts[0]
    count = len(circuit.layers[0])
    table = circuit.layers[0].whole_table()[0]
    owners = _net_inputs(table, *wholes(found.points)).argmax(axis=0)
    members = _by_unit(first, count, owners, np.arange(len(owners)))
    found = replace(found, members=members, classes=dict(enumerate(circuit.votes.tolist(), first)))
    sites = _distinct(found, circuit.votes[owners])
    if len(sites) != count:
        return found
    sites = sites[descending(found.points[sites])]
    wanted = site_units(found.points[sites], metric)[0]
    # The winner stays the same if one sum is added to all units, or all are multiplied by a positive number.
    if _lowest_terms(table - table[0]) != _lowest_terms(wanted - wanted[0]):
        return found
    return replace(found, sites=_by_unit(first, count, np.arange(count), sites))


def _lowest_terms(table: Wholes) -> list[int]:
    numbers = table.ravel().tolist()
    divisor = gcd(*numbers) or 1
    return [number // divisor for number in numbers]


def _cells(circuit: Circuit, found: Construction, metric: Wholes) -> Construction:
    """A cell's faces are the connections of its AND unit.

    A point is a site if, for each face of its unit, another site lies straight across that face, and their bisector
    is the face or is nearer. Its Voronoi cell then lies within the unit. The Voronoi cells cover all inputs and the
    units do not overlap, so each unit is just the cells of its sites.
    """
    planes, ands, ors = circuit.layers
    first = circuit.starts[1]
    table = planes.whole_table()[0]
    exact, places = wholes(found.points)
    nets = _net_inputs(table, exact, places)
    fires = np.where(planes.strict[:, None], nets > 0, nets >= 0)
    face_units, face_planes, face_sides = ands.entries()
    outside = np.zeros((len(ands), len(exact)), bool)
    faces, points = np.nonzero(fires[face_planes] != (face_sides > 0)[:, None])
    outside[face_units[faces], points] = True
    if ((~outside).sum(axis=0) != 1).any():
        return Construction()
    owners = outside.argmin(axis=0)
    or_units, cells, _ = ors.entries()
    classes = circuit.votes[or_units[np.argsort(cells)]]
    members = _by_unit(first, len(ands), owners, np.arange(len(owners)))
    found = replace(found, members=members, classes=dict(enumerate(classes.tolist(), first)))

    is_site = np.zeros(len(exact), bool)
    is_site[_distinct(found, classes[owners])] = True
    faces, points = np.nonzero(~outside[face_units] & is_site)  # a need for each point and each face round it
    weighted = exact * metric
    need, across = _straight_across(table[:, :-1], weighted, face_planes[faces], points, is_site)
    plane, own = face_planes[faces[need]], points[need]
    side = face_sides[faces[need]].astype(np.int64)
    own_depth, other_depth = side * nets[plane, own], side * nets[plane, across]
    meets = (other_depth < own_depth) & (own_depth + other_depth >= 0)
    while True:  # a point that is no site cannot meet the needs of another
        met = np.zeros(len(points), bool)
        met[need[meets & is_site[across]]] = True
        if not is_site[points[~met]].any():
            break
        is_site[points[~met]] = False
    sites = _by_unit(first, len(ands), owners[is_site], np.flatnonzero(is_site))
    if not all(sites.values()):
        return found

    midway = meets & (own_depth + other_depth == 0) & is_site[own] & is_site[across]
    pairs = np.where(side > 0, [own, across], [across, own])[:, midway]
    bisects: dict[int, tuple[tuple[int, int], ...]] = {}
    links = []
    triples = list(zip((plane[midway] + circuit.starts[0]).tolist(), *pairs.tolist(), strict=True))
    # A pair counts if it is found from both sides: the plane is then a face of both their units.
    for (signal, firing, resting), count in sorted(Counter(triples).items()):
        if count == 2:
            bisects[signal] = (*bisects.get(signal, ()), (firing, resting))
            if classes[owners[firing]] == classes[owners[resting]]:
                links.append((first + int(owners[firing]), first + int(owners[resting])))
    return replace(found, sites=sites, bisects=bisects, clusters=_linked(list(sites), links))


def _straight_across(normals: Wholes, weighted: Wholes, planes: Ints, points: Ints, among: Bools) -> tuple[Ints, Ints]:
    """For each n, the other points on the line through points[n] that is at right angles to planes[n].

    The result is pairs of n and such a point. Points on one such line have the same product with any vector that
    lies in the plane. One vector, and products that wrap round at 64 bits, rule out nearly all the others.
    """
    pivots = (normals != 0).argmax(axis=1)
    units = np.arange(len(normals))
    arbitrary = np.array([pow(1_000_003, n + 2, 2**61 - 1) for n in range(normals.shape[1])], object)
    in_plane = normals[units, pivots][:, None] * arbitrary
    in_plane[units, pivots] -= normals @ arbitrary
    products = (in_plane % 2**64).astype(np.uint64) @ (weighted % 2**64).astype(np.uint64).T
    alike = (products[planes] == products[planes, points][:, None]) & among
    alike[np.arange(len(points)), points] = False
    which, others = np.nonzero(alike)
    steps = weighted[others] - weighted[points[which]]
    normal = normals[planes[which]]
    at_pivot = np.arange(len(which)), pivots[planes[which]]
    parallel = (steps * normal[at_pivot][:, None] == normal * steps[at_pivot][:, None]).all(axis=1)
    return which[parallel], others[parallel]


def _linked(units: list[int], links: list[tuple[int, int]]) -> tuple[tuple[int, ...], ...]:
    groups = {unit: {unit} for unit in units}
    for one, other in links:
        if groups[one] is not groups[other]:
            groups[one] |= groups[other]
            groups.update(dict.fromkeys(groups[other], groups[one]))
    return tuple(tuple(sorted(group)) for unit, group in groups.items() if unit == min(group))
