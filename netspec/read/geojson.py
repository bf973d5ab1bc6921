"""GeoJSON (RFC 7946) as rules: a class for each value of a property, over longitude and latitude as a plane."""

from __future__ import annotations

import json
import os
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from netspec.base import limits
from netspec.base.errors import NetspecError, Place, Problem, counted, listing, nearest
from netspec.base.lazy import has_library
from netspec.geometry.rings import is_plain_polygon
from netspec.model.conditions import Condition, Logic, Polygon
from netspec.model.domain import Column, Domain
from netspec.model.readout import Output
from netspec.model.spec import Spec
from netspec.numeric.exact import Floats, point_text, written
from netspec.read.kinds import refusal

_NO_AREA = ("Point", "MultiPoint", "LineString", "MultiLineString")
_KINDS = ("Polygon", "MultiPolygon", "GeometryCollection", *_NO_AREA)
_UNLABELLED = "inside"


class _Flaw(Exception):
    """What is wrong with a geometry. The caller adds which feature it is."""

    def __init__(self, message: str, advice: str = "") -> None:
        super().__init__(message)
        self.advice = advice


@dataclass(frozen=True)
class _Area:
    """A feature that has polygons."""

    title: str  # for messages
    feature: dict[str, Any]
    polygons: list[Polygon]


def read_geojson(
    file: str,
    text: str,
    *,
    label: str | None = None,
    ignore: Sequence[str] = (),
    columns: Sequence[Column] = (),
    outputs: Sequence[Output] = (),
) -> Spec:
    document = _document(text, file)
    features = _features(document, file)
    if outputs or len(columns) not in (0, 2):
        raise NetspecError("a GeoJSON file gives classes over two inputs, longitude and latitude", Place(file))
    skipped: Counter[str] = Counter()
    notices: list[str] = []
    areas = list(_areas(features, file, skipped, notices))
    label = _label(areas, label, ignore, file) if areas else None
    runs: list[tuple[str, list[Polygon]]] = []
    for area in areas:
        name = _UNLABELLED if label is None else _value(area.feature, label)
        if not name:
            skipped[f"with no {label}"] += 1
        elif runs and runs[-1][0] == name:
            runs[-1][1].extend(area.polygons)
        else:
            runs.append((name, list(area.polygons)))
    notices += [f"left out {counted(count, 'shape')} {why}" for why, count in skipped.items()]
    if not runs:
        raise NetspecError("this file has no polygon to make a class of", Place(file), "; ".join(notices))
    if document.get("crs"):
        notices.append("the crs member is ignored: coordinates are used as they stand")
    if doubt := _doubt_about_degrees(areas, file):
        if not columns:
            raise NetspecError([doubt])
        # A spec that names the inputs may well mean a plane, or latitude first.
        notices.append(f"{doubt.message}; the positions are used as they stand")
    # One rule for each run of features keeps their order, so that the first feature wins a shared border.
    classes = {name: n for n, name in enumerate(dict.fromkeys(name for name, _ in runs))}
    rules: list[tuple[int, Condition]] = [(classes[name], Logic("or", tuple(polygons))) for name, polygons in runs]
    domain = Domain.of_columns(columns or (Column("longitude"), Column("latitude")))
    return Spec(domain, tuple(classes), rules=tuple(rules), label=label, notices=tuple(notices), files=(file,))


def not_a_table(file: str, text: str) -> NetspecError:
    """The error for JSON where rows are needed. JSON that is not even a map has its own."""
    _document(text, file)
    advice = "give a table of points, with the columns longitude and latitude"
    return NetspecError("this file is a GeoJSON map, and rows are needed here", Place(file), advice)


def _document(text: str, file: str) -> dict[str, Any]:
    try:
        document = json.loads(text, strict=False)
    except json.JSONDecodeError as error:
        if error.msg == "Extra data" and text[error.pos] in "{[":
            raise refusal(file, "JSON Lines") from None
        line = text.split("\n", error.lineno)[error.lineno - 1]
        raise NetspecError(
            f"this is not JSON: {error.msg.lower()}", Place(file, error.lineno, error.colno, 1, line)
        ) from None
    except (RecursionError, ValueError):
        raise NetspecError("this file has brackets nested too deep, or a number too long", Place(file)) from None
    if isinstance(document, list) and any(map(_is_geojson, document)):
        return {"type": "FeatureCollection", "features": document}
    if isinstance(document, dict) and document.get("type") == "Topology":
        raise refusal(file, "TopoJSON")
    if not _is_geojson(document):
        raise refusal(file, "JSON")
    return dict(document)


def _is_geojson(item: object) -> bool:
    """A record of a table may have a column called type too, so that is not enough."""
    if not isinstance(item, dict):
        return False
    contents = {"features", "geometry", "geometries", "coordinates"}
    return "geometry" in item or ("type" in item and not contents.isdisjoint(item))


def _features(document: dict[str, Any], file: str) -> list[dict[str, Any]]:
    items = document.get("features") if document.get("type") == "FeatureCollection" else [document]
    if not isinstance(items, list) or not all(isinstance(item, dict) for item in items):
        raise NetspecError("the features must be a list of objects", Place(file))
    return [item if item.get("type") == "Feature" or "geometry" in item else {"geometry": item} for item in items]


def _properties(feature: dict[str, Any]) -> dict[str, Any]:
    properties = feature.get("properties")
    return properties if isinstance(properties, dict) else {}


def _text(value: object) -> str:
    return "" if value is None else value.strip() if isinstance(value, str) else json.dumps(value)


def _value(feature: dict[str, Any], name: str) -> str:
    """A property as text. The feature's `id` member stands in for a property of that name."""
    return _text(_properties(feature).get(name, feature.get("id") if name == "id" else None))


def _label(areas: list[_Area], given: str | None, ignore: Sequence[str], file: str) -> str | None:
    """The property that was named; else the only one, or the one called name; else the features' ids."""
    filled = (name for area in areas for name, value in _properties(area.feature).items() if _text(value))
    names = [name for name in dict.fromkeys(filled) if name not in ignore]
    has_ids = "id" not in ignore and all(_value(area.feature, "id") for area in areas)
    if given is None and len(names) == 1:
        return names[0]
    if has_ids and "id" not in names:
        names.append("id")
    if given in names or (given is None and len(names) < 2):
        return given or next(iter(names), None)
    if len(alike := [name for name in names if name.casefold() == (given or "name").casefold()]) == 1:
        return alike[0]
    if given is None:
        raise NetspecError(
            f"the features have several properties: {listing(names)}", Place(file), "name one as the label"
        )
    advice = nearest(given, names) or f"leave out the label, and the one class is {_UNLABELLED}"
    raise NetspecError(f"no feature with an area has a property {given}", Place(file), advice)


def _areas(features: list[dict[str, Any]], file: str, skipped: Counter[str], notices: list[str]) -> Iterator[_Area]:
    for number, feature in enumerate(features, 1):
        name = _value(feature, "name") or _value(feature, "NAME") or _value(feature, "id")
        title = f"feature {number} ({name})" if name else f"feature {number}"
        try:
            polygons = list(_polygons(feature.get("geometry"), skipped))
            # The rings of a shape that crosses longitude 180 seem misplaced, but that has a message of its own.
            ordered = [polygon if _crossing(polygon) else _outline_first(polygon) for polygon in polygons]
        except _Flaw as flaw:
            raise NetspecError(f"{title}: {flaw}", Place(file), flaw.advice) from None
        if any(new is not old for new, old in zip(ordered, polygons, strict=True)):
            notices.append(f"{title} lists a hole first, so the ring that encloses the others is taken as its outline")
        if ordered:
            yield _Area(title, feature, ordered)


def _outline_first(polygon: Polygon) -> Polygon:
    """The same object, unless its rings are in the wrong order."""
    if len(polygon.rings) == 1 or (not has_library("shapely") and is_plain_polygon(polygon.rings)):
        return polygon
    from netspec.geometry.polygons import misplaced_hole, outline_position

    rings = list(polygon.rings)
    outline = outline_position(rings)
    rings.insert(0, rings.pop(outline))
    if misplaced := misplaced_hole(rings):
        position, reason = misplaced
        raise _Flaw(
            f"the hole that starts at {point_text(rings[position][0])} {reason}",
            "each ring after a Polygon's first is a hole in it; make a MultiPolygon of separate areas",
        )
    return Polygon(polygon.inputs, tuple(rings)) if outline else polygon


def _doubt_about_degrees(areas: list[_Area], file: str) -> Problem | None:
    """A sign that positions in degrees do not mean what they say. Larger numbers are coordinates on a plane."""
    rings = [ring for area in areas for polygon in area.polygons for ring in polygon.rings]
    points = np.vstack(rings)
    width, height = np.abs(points).max(axis=0)
    spec = f'data "{os.path.basename(file)}"'
    if width <= 90 < height <= 180:
        latitude = written(points[np.abs(points[:, 1]).argmax(), 1])
        return Problem(
            f"a latitude of {latitude} is impossible, so longitude and latitude seem to be swapped",
            Place(file),
            f"put longitude first; or name the two numbers in a spec: inputs latitude, longitude {spec}",
        )
    if width > 180 or height > 90:
        return None
    for area in areas:
        if edge := next(filter(None, map(_crossing, area.polygons)), None):
            return Problem(
                f"{area.title} seems to cross the date line: its edge from longitude {written(edge[0])} "
                f"to {written(edge[1])} would run the long way round the world",
                Place(file),
                "cut the shape in two at longitude 180; or, if the long way is meant, add a corner halfway along",
            )
    return None


def _crossing(polygon: Polygon) -> tuple[float, float] | None:
    """The longitudes at the ends of an edge that would be shorter across longitude 180."""
    for ring in polygon.rings:
        if (np.abs(ring) > (180, 90)).any():
            return None
        following = np.roll(ring, -1, axis=0)
        spans = np.abs(following[:, 0] - ring[:, 0])
        along_a_pole = (np.abs(ring[:, 1]) == 90) & (following[:, 1] == ring[:, 1])
        long = (spans > 180) & ~along_a_pole
        # A cap such as Antarctica closes with one edge from side to side of the map, and a band has two.
        if np.count_nonzero(long) == 1 or (np.abs(ring[:, 0]) == 180).all():
            long &= spans < 360
        if long.any():
            return float(ring[long.argmax(), 0]), float(following[long.argmax(), 0])
    return None


def _polygons(geometry: Any, skipped: Counter[str]) -> Iterator[Polygon]:
    pending = [geometry]
    while pending:
        if (geometry := pending.pop()) is None:
            skipped["with no geometry"] += 1
            continue
        kind = geometry.get("type") if isinstance(geometry, dict) else None
        if kind not in _KINDS:
            raise _Flaw(f"{kind} is no type of geometry; {nearest(str(kind), _KINDS)}")
        content = _listed(geometry.get("geometries" if kind == "GeometryCollection" else "coordinates"))
        if kind == "GeometryCollection":
            pending += content[::-1]
        elif kind in _NO_AREA:
            skipped["with no area (points or lines)"] += 1
        else:
            for polygon in map(_listed, [content] if kind == "Polygon" else content):
                rings = [_ring(_listed(ring)) for ring in polygon]
                if rings and len(rings[0]) >= 3:
                    yield Polygon((0, 1), tuple(ring for ring in rings if len(ring) >= 3))
                else:
                    skipped["with under 3 corners"] += 1


def _listed(value: Any) -> list[Any]:
    if not isinstance(value, list):
        raise _Flaw("its coordinates are missing, or not nested as its type needs")
    return value


def _ring(positions: list[Any]) -> Floats:
    for position in positions:
        if len(_listed(position)) < 2 or not all(
            type(v) in (int, float) and abs(v) <= limits.MAGNITUDE for v in position[:2]
        ):
            raise _Flaw(f"the position {json.dumps(position)[:60]} must be two finite numbers")
    ring = np.array([position[:2] for position in positions], np.float64).reshape(-1, 2)
    return ring[:-1] if len(ring) > 1 and (ring[0] == ring[-1]).all() else ring
