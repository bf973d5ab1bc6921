"""The network that gives the class of the nearest site, in either of its two forms.

The winner form has a linear unit for each site, and the largest wins. The layered form has a plane for each pair of
sites whose Voronoi cells touch, an AND unit for each cell, and an OR unit for each class.
"""

from __future__ import annotations

from dataclasses import dataclass
from math import ceil

import numpy as np

from netspec.base import limits
from netspec.base.errors import NetspecError, Place
from netspec.base.progress import stage
from netspec.geometry import delaunay, facets
from netspec.model.circuit import Circuit
from netspec.model.layer import Digits, Layer, check_size
from netspec.model.spec import Spec
from netspec.numeric.exact import SHORT, Floats, Ints, Wholes, rounded, short_wholes, wholes
from netspec.numeric.scaling import max_abs_scaling, standard_scaling
from netspec.synthesis.built import circuit_for
from netspec.synthesis.cells import Cells, distinct_planes, merge_slabs, tiling_circuit
from netspec.synthesis.magnitudes import narrow_column_notices, rescaling_advice
from netspec.synthesis.options import FLAG, option, word

READABLE_SITES = 24  # with more than 3 inputs, planes grow as the square of the sites
_READABLE_PLANES = 1000
_SAMPLED_SITES = 64
_SAMPLED_RIVALS = 20_000
_LEAST_SPAN = 1e-100  # that `scale` standardises: the square of 1 / deviation must fit in a float
_MOST_AXIS_WEIGHT = 10**300  # the search for neighbours holds the weights as floats
_USE_WINNER = "use form = winner, which gives the same answers"


@dataclass(frozen=True)
class Options:
    form: str = option("auto", word("auto", "layers", "winner"))
    scale: bool = option(False, FLAG)


class _NoLayeredForm(NetspecError):
    """The layered form is past a limit that does not hold for the winner form."""


def axis_weights(spec: Spec, scale: bool) -> tuple[Wholes, tuple[str, ...]]:
    """Whole numbers in proportion to the weight of each input's squared difference; and notices."""
    assert spec.rows is not None
    if not scale:
        return np.ones(len(spec.inputs), object), ()
    scaling = standard_scaling(spec.rows.x, least_span=_LEAST_SPAN)
    weights = wholes(rounded(1 / scaling.scale, 4))[0] ** 2
    return weights // np.gcd.reduce(weights), narrow_column_notices(spec, scaling, "it is not standardised")


def nearest_site(spec: Spec, sites: Floats, classes: Ints, weights: Wholes, form: str) -> tuple[Circuit, str]:
    """The circuit for distinct sites, and the form that it took."""
    varying = _varying_axes(sites)
    readable = len(varying) <= delaunay.MOST_AXES or len(sites) <= READABLE_SITES
    one_class = (classes == classes[0]).all()  # as a vote may leave: then there are no planes
    if (form == "layers" or (form == "auto" and readable)) and not one_class:
        try:
            return _layers(spec, sites, classes, weights, varying), "layers"
        except _NoLayeredForm:
            if form == "layers":
                raise
    return _winner(spec, sites, classes, weights), "winner"


def _varying_axes(sites: Floats) -> Ints:
    varying = (sites[:: 1 + len(sites) // _SAMPLED_SITES] != sites[0]).any(axis=0)  # a sample settles most axes
    varying[~varying] = (sites[:, ~varying] != sites[0, ~varying]).any(axis=0)
    return np.flatnonzero(varying)


def _layers(spec: Spec, sites: Floats, classes: Ints, weights: Wholes, varying: Ints) -> Circuit:
    _check_weights(spec, sites, weights, varying)
    few_axes = len(varying) <= delaunay.MOST_AXES
    points = sites if len(varying) == sites.shape[1] else sites[:, varying]
    if not few_axes:
        _check_sites(spec, points)
    geometry = delaunay if few_axes else facets
    # Sites that touch no other class change no answer, and their neighbours' cells take their place.
    relevant = geometry.on_boundary(points, weights[varying], classes)
    relevant = relevant[descending(sites[relevant])]
    sites = sites[relevant]
    pairs = geometry.neighbours(sites[:, varying], weights[varying])
    check_planes(spec, len(pairs))
    return layered(spec, site_units(sites, weights)[0], classes[relevant], pairs)


def _place(spec: Spec) -> Place | None:
    return spec.method.place if spec.method else None


def _check_weights(spec: Spec, sites: Floats, weights: Wholes, varying: Ints) -> None:
    heaviest = max(varying.tolist(), key=weights.__getitem__)
    if weights[heaviest] > _MOST_AXIS_WEIGHT:
        span = float(np.ptp(sites[:, heaviest]))
        name = spec.inputs[heaviest].name
        message = f"form = layers cannot standardise {name}, whose numbers are so much smaller than another column's"
        raise _NoLayeredForm(message, _place(spec), f"{rescaling_advice(name, span)}, or {_USE_WINNER}")


def _check_sites(spec: Spec, sites: Floats) -> None:
    """Refuse sites in many dimensions before the linear programs that find their neighbours, which take long."""
    count, axes = sites.shape
    if count > limits.LAYERED_SITES:
        message = f"form = layers takes up to {limits.LAYERED_SITES:,} points with more than 3 inputs, not {count:,}"
        raise _NoLayeredForm(message, _place(spec), f"{_USE_WINNER}, or method hulls")
    # A cell has at least as many facets as the sites span dimensions, and each facet belongs to two cells.
    if not _planes_fit(spec, count * min(count - 1, axes) // 2):
        dimensions = int(np.linalg.matrix_rank(max_abs_scaling(sites, centred=True).apply(sites)))
        check_planes(spec, count * min(count - 1, dimensions) // 2)


def _planes_fit(spec: Spec, planes: int) -> bool:
    inputs = len(spec.inputs)
    return inputs <= delaunay.MOST_AXES or planes * inputs <= limits.LAYERED_WEIGHTS


def check_planes(spec: Spec, planes: int) -> None:
    """Refuse a layered form of so many planes, before any of them is worked out."""
    if not _planes_fit(spec, planes):
        inputs = len(spec.inputs)
        message = (
            f"form = layers needs at least {planes:,} planes of {inputs:,} inputs, which is {planes * inputs:,} "
            f"weights, and the limit is {limits.LAYERED_WEIGHTS:,}"
        )
        raise _NoLayeredForm(message, _place(spec), _USE_WINNER)


def layered(spec: Spec, units: Wholes, classes: Ints, pairs: Ints) -> Circuit:
    """The layered form of linear units in descending order of weights, given the pairs whose regions touch."""
    with stage("Writing the planes"):
        pairs = np.sort(pairs, axis=1)
        first, second = pairs[np.lexsort(pairs.T[::-1])].T
        planes, plane_of_pair, sides = distinct_planes(units[first] - units[second])
        if len(planes) < _READABLE_PLANES:  # for a reader, the planes of the first input come first
            order = np.array(sorted(range(len(planes)), key=lambda n: (-abs(planes[n, :-1])).tolist()))
            planes = planes[order]
            plane_of_pair = np.argsort(order)[plane_of_pair]
        tiling = Cells(np.append(first, second), np.tile(plane_of_pair, 2), np.append(sides, -sides), classes)
        if len(planes) < len(pairs) or len(pairs) < len(units):  # planes coincide, or the sites are on a line
            tiling = merge_slabs(planes, tiling)
        return tiling_circuit(spec, planes, tiling)


def descending(sites: Floats) -> Ints:
    """The order of the rows, from the lexicographically greatest down."""
    return np.lexsort(sites.T[::-1])[::-1]


def site_units(sites: Floats, weights: Wholes, origin: Floats | None = None) -> tuple[Wholes, int]:
    """p·x - |p|²/2 for each site p, less the same for the origin, as whole numbers and their decimal places.

    The nearer a site is to x, the larger its unit.
    """
    exact, places = wholes(sites if origin is None else np.vstack([sites, origin]))
    weighted = exact * weights
    units = np.column_stack([weighted * 10 ** (places + 1), (weighted * exact).sum(axis=1) * -5])
    if origin is not None:
        units = units[:-1] - units[-1]
    return units, 2 * places + 1


def _winner(spec: Spec, sites: Floats, classes: Ints, weights: Wholes) -> Circuit:
    check_size(len(sites), sites.size, "try method compact")
    # In this order, the first of equal units is the lexicographically greatest site, as in the layered form.
    order = descending(sites)
    sites = sites[order]
    classes = classes[order]
    layer = _winner_layer(sites, weights)
    return circuit_for(spec, (layer,), "largest", votes=classes, temperature=_temperature(layer, sites, classes))


def _winner_layer(sites: Floats, weights: Wholes) -> Layer:
    # Far from zero, squared lengths would swamp the differences between them.
    distant = np.abs(sites[0]) > 1000 * np.ptp(sites, axis=0)
    origin = np.where(distant, sites[0], 0.0) if distant.any() else None
    if origin is None and (weights == 1).all() and (short := short_wholes(sites)):
        digits, places = short
        squares = (digits**2).sum(axis=1)
        if 5 * squares.max() < SHORT and places <= 10:  # floats hold every bias exactly, which is far quicker
            return Layer("linear", "identity", sites + 0.0, squares / (-2 * 100.0**places) + 0.0)
    units, places = site_units(sites, weights, origin)
    shift = len(str(weights.max())) - 1  # brings the largest axis weight to between 1 and 10
    return Layer.exactly("linear", "identity", Digits(units, np.full(len(sites), places + shift)))


def _temperature(layer: Layer, sites: Floats, classes: Ints) -> float:
    """Scores are squared distances, in the columns' units. Dividing by this makes probabilities free of those units.

    It is a quarter of the median margin of a site over its best rival, which gives that site odds of 55 to 1.
    """
    sample = np.arange(0, len(sites), ceil(len(sites) / _SAMPLED_SITES))
    rivals = slice(None, None, ceil(len(sites) / _SAMPLED_RIVALS))
    with np.errstate(all="ignore"):
        own = np.vecdot(sites[sample], layer.weights[sample]) + layer.bias[sample]
        scores = sites[sample] @ layer.weights[rivals].T + layer.bias[rivals]
        margins = own - np.where(classes[sample, None] == classes[rivals], -np.inf, scores).max(axis=1)
    margins = margins[(margins > 1e-300) & np.isfinite(margins)]
    return float(np.median(margins)) / 4 if len(margins) else 1.0
