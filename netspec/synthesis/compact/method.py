"""Every row right with few weights: the Voronoi diagram of a few learned sites, under a learned linear map."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from netspec.base import limits
from netspec.base.errors import NetspecError, counted
from netspec.geometry import facets
from netspec.model.circuit import Circuit
from netspec.model.spec import Spec
from netspec.synthesis.built import Built, circuit_for
from netspec.synthesis.compact import few_rows, growth
from netspec.synthesis.compact.points import Examples, Points
from netspec.synthesis.compact.sites import Sites
from netspec.synthesis.compact.units import linear_units
from netspec.synthesis.magnitudes import narrow_column_notices
from netspec.synthesis.nearest import check_planes, layered
from netspec.synthesis.options import SEED, number, option, whole, word

_LEAST_POINTS_PER_SITE = 12  # with fewer points for each added site, an exact fit has mostly memorised them
_ROWS_AS_SITES = "most rows became sites, to do better on new rows: for fewer, set max_units, or tolerance = auto"


@dataclass(frozen=True)
class Options:
    tolerance: float | str = option(0.0, number("a share from 0 to under 1", lambda v: 0 <= v < 1) | word("auto"))
    max_units: int | None = option(None, whole(2))
    form: str = option("winner", word("winner", "layers"))
    seed: int = option(0, SEED)


def build(spec: Spec, options: Options) -> Built:
    assert spec.rows is not None
    points = Points(spec.rows)
    allowed: int | None = None  # wrong rows, besides the outvoted ones
    keeps_rows = False
    if isinstance(options.tolerance, str):
        sites = growth.fit_smoothly(points.examples(points.net_votes), options.seed)
    else:
        tolerated = int(options.tolerance * len(spec.rows) + 1e-9)
        allowed = max(0, tolerated - int(points.outvoted.sum()))
        # Where every point must be right, it does not matter how often each occurs.
        copies = points.copies if allowed else np.ones_like(points.copies)
        examples = points.examples(copies)
        sites, keeps_rows = _fit(spec, examples, allowed, options)
    circuit = _circuit(spec, points, sites, allowed, options.form)
    if keeps_rows and options.max_units and circuit.units > options.max_units:
        sites, keeps_rows = growth.fit(examples, 0, options.seed), False
        circuit = _circuit(spec, points, sites, allowed, options.form)

    advice = ""
    while options.max_units and circuit.units > options.max_units:
        most_sites = _site_count(circuit) * options.max_units // circuit.units
        sites = growth.shrink(sites.on(points.examples(points.net_votes)), max(1, most_sites), options.seed)
        circuit = _circuit(spec, points, sites, None, options.form)
        advice = f"With max_units = {options.max_units:,}, no better was found: raise it, or set a tolerance"

    facts = {"form": "winner" if len(circuit.layers) == 1 else "layers", "sites": _site_count(circuit)}
    if keeps_rows:
        facts["advice"] = _ROWS_AS_SITES
    if allowed == 0 and not advice and not keeps_rows and _memorises(spec, _site_count(circuit), len(points.y)):
        facts["advice"] = "so many sites suggest memorised noise: try compact(tolerance = auto)"
    notices = narrow_column_notices(spec, points.scaling, "training treats it as constant")
    return Built(circuit, allowed, points.outvoted, facts, notices, advice)


def _fit(spec: Spec, examples: Examples, allowed: int, options: Options) -> tuple[Sites, bool]:
    """The sites, and whether there is one for each example."""
    # Both forms give the same answers, so the layered one must have room for a plane between every two such sites.
    has_room = len(examples) ** 2 * len(spec.inputs) <= limits.LAYERED_WEIGHTS
    may_keep_rows = allowed == 0 and has_room and few_rows.is_small_and_wide(examples)
    if not (may_keep_rows and few_rows.neighbours_beat_planes(examples)):
        sites = growth.fit(examples, allowed, options.seed)
        if not (may_keep_rows and _memorises(spec, len(sites), len(examples))):
            return sites, False
    return few_rows.fit(examples, options.seed), True


def _memorises(spec: Spec, sites: int, points: int) -> bool:
    return 100 <= points < (sites - len(spec.classes)) * _LEAST_POINTS_PER_SITE


def _site_count(circuit: Circuit) -> int:
    """The units of the winner form, or the AND units of the layered one."""
    return len(circuit.layers[0 if len(circuit.layers) == 1 else 1])


def _circuit(spec: Spec, points: Points, sites: Sites, allowed: int | None, form: str) -> Circuit:
    # A unit that wins no point is dropped from both forms alike, so that they stay one function.
    (layer, classes), won = linear_units(points, sites, allowed)
    if form == "winner" or len(layer) == 1:
        return circuit_for(spec, (layer,), "largest", votes=classes)
    if len(layer) > limits.LAYERED_SITES:
        needed = counted(len(layer), "site")
        message = f"form = layers takes up to {limits.LAYERED_SITES:,} sites, and this needs {needed}"
        raise NetspecError(message, help="use form = winner, which gives the same answers, or set a tolerance")
    varying = np.flatnonzero(points.scaling.span)  # the other columns have no weights
    pairs = facets.rivals(layer.weights[:, varying], layer.bias, points.x[won][:, varying])
    check_planes(spec, len(pairs))
    return layered(spec, layer.whole_table()[0], classes, pairs)
