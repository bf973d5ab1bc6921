import itertools
import json
import operator
import random
from fractions import Fraction

import numpy as np
import pytest
import shapely
from command import netspec_command
from oracles import by_hand, exact
from paths import SPECS, by_accelerator, by_reference
from scipy.spatial import ConvexHull

import netspec
from netspec.analysis.proving.rules import Rules

COMPARISONS = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
}


def compiled(text):
    return netspec.compile(netspec.parse(text))


def random_formula(rng, depth):
    """Its text, and a function that evaluates it in fractions."""
    if depth == 0 or rng.random() < 0.15:
        a, b, c = (Fraction(rng.choice([-3, -2, -1, 1, 2, 3]), 10) for _ in range(3))
        sign, over = rng.choice(list(COMPARISONS)), rng.choice([1, 1, 3])
        return f"{float(a)} * x + ({float(b)}) * y / {over} {sign} {float(c / 10)}", lambda p: COMPARISONS[sign](
            a * p[0] + b * p[1] / over, c / 10
        )
    word = rng.choice(["and", "or", "xor", "not"])
    texts, tests = zip(
        *(random_formula(rng, depth - 1) for _ in range(1 if word == "not" else rng.randint(2, 3))), strict=True
    )
    join = {"and": all, "or": any, "xor": lambda bits: sum(bits) % 2 == 1, "not": lambda bits: not any(bits)}[word]
    return f"not ({texts[0]})" if word == "not" else f" {word} ".join(f"({t})" for t in texts), lambda p: join(
        t(p) for t in tests
    )


def exactly(point):
    return tuple(exact(value) if isinstance(value, float) else value for value in point)


GRID = np.array(list(itertools.product(range(-6, 7), repeat=2))) / 10


@pytest.mark.parametrize("seed", range(30))
def test_random_formulas_agree_with_fractions_and_witnesses_hold(seed):
    rng = random.Random(seed)
    texts, tests = zip(*(random_formula(rng, rng.randint(0, 3)) for _ in range(3)), strict=True)
    spec = netspec.parse("inputs x, y " + " ".join(f"class c{n} = {text}" for n, text in enumerate(texts)))
    net, holds = netspec.compile(spec), np.array([[test(tuple(map(exact, p))) for test in tests] for p in GRID])
    expected = np.where(holds.any(axis=1), holds.argmax(axis=1), -1).tolist()
    assert by_reference(net, GRID).tolist() == expected == [by_hand(net, p) for p in GRID]
    assert (net.predict_index(np.tile(GRID, (300, 1))) == np.tile(expected, 300)).all()

    search = Rules(spec, 10_000)
    assert not set(search.never_winning()) & set(expected)
    overlaps = {(first, second): point for first, second, point in search.overlaps()}
    for first, second in itertools.combinations(range(3), 2):
        assert (first, second) in overlaps or not (holds[:, first] & holds[:, second]).any()
    assert all(
        point is None or (tests[a](exactly(point)) and tests[b](exactly(point))) for (a, b), point in overlaps.items()
    )
    gap = search.gap()
    assert -1 not in expected if gap is None else not any(test(exactly(gap)) for test in tests)


def test_a_decimal_boundary_holds_all_along():
    net = compiled("inputs a, b class within = 0.1*a + 0.2*b <= 30")
    x = np.array([[2 * i / 10, (1500 - i) / 10] for i in range(1501)])
    assert (by_reference(net, x) == 0).all() and (by_accelerator(net, x) == 0).all()
    assert (net.predict_index(np.nextafter(x, 999)) == -1).all()


def test_strict_and_loose_comparisons_differ():
    assert compiled("inputs x class below = x < 0.1 class upto = x <= 0.1").predict([[0.1]]).tolist() == ["upto"]


def test_a_negation_does_not_accept_nan():
    net = compiled("inputs x region forbidden = 0 <= x < 5 class ok = not forbidden")
    assert by_reference(net, [[np.nan], [5]]).tolist() == [-1, 0]


def gives_up(shape):
    raise shapely.errors.GEOSException("Unable to find a convex corner")


def polygon_text(shape, unit):
    rings = [shape.exterior, *shape.interiors]
    return "polygon(x, y) " + " ".join(
        "{" + ", ".join(f"({a / unit}, {b / unit})" for a, b in r.coords) + "}" for r in rings
    )


@pytest.mark.parametrize("seed", range(25))
@pytest.mark.parametrize("kind", ["squares", "slanted"])
def test_random_polygons_with_holes_agree_with_shapely(seed, kind, monkeypatch):
    if seed >= 15:  # where holes touch, shapely's triangulation can fail in either of these ways
        monkeypatch.setattr(
            shapely, "constrained_delaunay_triangles", shapely.delaunay_triangles if seed % 2 else gives_up
        )
    rng = np.random.default_rng(seed)
    if kind == "squares":  # collinear corners, and holes that touch
        shape = shapely.union_all(
            [shapely.box(4 * i, 4 * j, 4 * i + 4, 4 * j + 4) for i, j in rng.integers(0, 9, (110, 2))]
        )
    else:
        shape = shapely.box(0, 0, 36, 36)
        for corners in rng.integers(-2, 38, (14, 1, 2)) + rng.integers(-6, 7, (14, 3, 2)):
            shape = shape.difference(shapely.MultiPoint(corners).convex_hull, grid_size=1)
            shape = shapely.MultiPolygon([part for part in shapely.get_parts(shape) if part.area])
    parts = [part for part in shapely.get_parts(shape) if part.area]
    net = compiled("inputs x, y class inside = " + " or ".join(polygon_text(part, 10) for part in parts))
    points = np.array(list(itertools.product(range(-2, 75), repeat=2)))
    expected = shapely.intersects_xy(shapely.MultiPolygon(parts), *points.T / 2)
    assert not net.report.notices
    for run in (by_reference, by_accelerator):
        assert ((run(net, points / 20) == 0) == expected).all()


@pytest.mark.parametrize("seed", range(5))
def test_long_coordinates_agree_with_shapely_and_keep_their_corners(seed):
    rng = np.random.default_rng(seed)
    angles = np.sort(rng.random(60)) * 2 * np.pi
    outline = np.column_stack([np.cos(angles), np.sin(angles)]) * rng.uniform(0.5, 1, (60, 1))
    shape, x = shapely.Polygon(outline, [outline[::-1] / 3]), rng.uniform(-1, 1, (5000, 2))
    net = compiled(f"inputs x, y class inside = {polygon_text(shape, 1)}")
    assert ((net.predict_index(x) == 0) == shapely.intersects_xy(shape, *x.T)).all()
    assert (net.predict_index(shapely.get_coordinates(shape)) == 0).all() and len(net.layers[1]) < 80


@pytest.mark.parametrize("inputs", [2, 3, 4])
def test_hulls_agree_with_qhull(inputs):
    rng, names = np.random.default_rng(inputs), ", ".join("abcd"[:inputs])
    points, x = rng.integers(0, 5, (25, inputs)), rng.integers(-1, 10, (3000, inputs)) / 2
    net = compiled(
        f"inputs {names} class inside = hull({names}) {{{', '.join(str(tuple(p)) for p in points.tolist())}}}"
    )
    planes = ConvexHull(points).equations
    assert ((net.predict_index(x) == 0) == (x @ planes[:, :-1].T + planes[:, -1] < 1e-9).all(axis=1)).all()
    assert len(net.layers[0]) == len(np.unique(planes.round(8) + 0, axis=0))


def test_flat_hulls():
    net = compiled("inputs x, y, z class dot = hull(y) {(9)} class rod = hull(z, x, y) {(0, 0, 0), (0.3, 0.6, 0.9)}")
    x = [[0.2, 0.3, 0.1], [0.2, 0.3, 0.11], [0.8, 1.2, 0.4], [1, 9, 1]]
    assert net.predict(x).tolist() == ["rod", None, None, "dot"]


def test_thirty_disjunctions_stay_small():
    names = [f"a{n}, b{n}" for n in range(30)]
    net = compiled(
        f"inputs {', '.join(names)} class ok = " + " and ".join(f"(a{n} > 1 or b{n} < 0)" for n in range(30))
    )
    assert [len(layer) for layer in net.layers] == [60, 30, 1, 1]
    x = np.random.default_rng(0).normal(size=(3000, 60)) + np.tile([2, -1], 30)
    assert ((net.predict_index(x) == 0) == ((x[:, ::2] > 1) | (x[:, 1::2] < 0)).all(axis=1)).all()


@pytest.mark.parametrize(
    ("text", "idle"),
    [
        ("inputs x class a = x > 0 class b = x > 1 class c = otherwise", "b"),
        ("inputs x in 0..5 class a = x <= 5 class b = otherwise", "b"),
        ("inputs n: int class a = 0 < n < 1 class b = n == 1", "a"),
        ("inputs x class a = x > 0 class b = x >= 0", None),
        ("inputs x class a = false class b = true", "a"),
    ],
)
def test_the_summary_says_when_a_class_can_never_win(text, idle, tmp_path):
    net = compiled(text)
    net.save(tmp_path / "n.npz")
    assert net.report.facts.get("can_never_win") == idle and netspec.load(tmp_path / "n.npz") == net


def test_bit_outputs_over_real_inputs():
    net = compiled("inputs t, p outputs high, hot: bit output hot = t > 90 output high = hot or p >= 2.5")
    assert net.predict([[91, 0], [0, 2.5], [90, 2]]).tolist() == [[1, 1], [1, 0], [0, 0]]


def square(left, size=1):
    return [[left, 0], [left + size, 0], [left + size, size], [left, size], [left, 0]]


def feature(name, kind, coordinates):
    return {
        "type": "Feature",
        "properties": name and {"name": name, "zone": name[0]},
        "geometry": {"type": kind, "coordinates": coordinates},
    }


def from_geojson(tmp_path, document, **options):
    (tmp_path / "m.geojson").write_text(json.dumps(document))
    return netspec.compile(tmp_path / "m.geojson", **options)


def test_geojson_as_it_is_found(tmp_path):
    features = [
        feature("b1", "Polygon", [[[*p, 100] for p in square(0)]]),
        feature("a1", "MultiPolygon", [[square(1)[::-1]], [square(5, 4), [[6, 1], [7, 1], [7, 2], [6, 1]]]]),
        feature("b2", "Polygon", [square(2)]),
        feature("bow", "Polygon", [[[10, 0], [12, 2], [12, 0], [10, 2], [10, 0]]]),
        feature("pole", "Polygon", [[[-180, -90], [180, -90], [180, -80], [-180, -80]]]),
        feature("road", "LineString", [[0, 0], [1, 1]]),
        feature(None, "Polygon", [square(20)]),
        {"type": "Feature", "properties": None, "geometry": None},
    ]
    document = {"type": "FeatureCollection", "features": features, "crs": {"type": "name"}}
    net, x = from_geojson(tmp_path, document), [[1, 0.5], [2, 0.5], [6.9, 1.5], [8, 3], [10.2, 1], [11, 1.5], [0, -85]]
    assert [item.name for item in net.inputs] == ["longitude", "latitude"]
    assert net.predict(x).tolist() == ["b1", "a1", None, "a1", "bow", None, "pole"]
    assert from_geojson(tmp_path, document, label="zone").predict(x[:2]).tolist() == ["b", "a"]
    for said in (
        "points or lines",
        "no name",
        "no geometry",
        "crs",
        "bow is not valid (self-intersection near (11, 1))",
    ):
        assert said in " ".join(net.report.notices)
    with pytest.raises(netspec.NetspecError, match="did you mean zone"):
        from_geojson(tmp_path, document, label="zne")


def test_bare_geojson(tmp_path):
    shape = {"type": "Polygon", "coordinates": [square(0)]}
    for document in (
        shape,
        {"type": "Feature", "geometry": shape},
        {"type": "GeometryCollection", "geometries": [shape]},
    ):
        assert from_geojson(tmp_path, document).predict([[0.5, 0.5], [2, 2]]).tolist() == ["inside", None]


def test_mutated_geojson_gives_a_network_or_a_clear_error(tmp_path):
    text = json.dumps(
        {"type": "FeatureCollection", "features": [feature("a", "MultiPolygon", [[square(0, 9), square(1)]])]}
    )
    rng, outcomes = random.Random(0), set()
    for _ in range(400):
        at, junk = (
            rng.randrange(len(text)),
            rng.choice(["", "[", "]", "null", "NaN", "1e999", "7", "0.1", '"', "{}", "[]", "true"]),
        )
        (tmp_path / "m.geojson").write_text(text[:at] + junk + text[at + rng.choice([0, 1, 1, 6]) :])
        try:
            outcomes.add(netspec.compile(tmp_path / "m.geojson").report.ok)
        except netspec.NetspecError:
            outcomes.add("refused")
    assert outcomes == {True, "refused"}


def test_explain_gives_witnesses(tmp_path):
    (tmp_path / "r.ns").write_text("inputs x class low = x <= 1 class middle = 1 <= x < 2 class high = x > 2")
    out = netspec_command("explain", tmp_path / "r.ns").stdout
    assert "low and middle overlap at (1)" in out and "no class at (2)" in out
    assert "Every input that the spec allows has a class" in netspec_command("explain", SPECS / "geofence.ns").stdout


@pytest.mark.parametrize("rule", ["{0} <= x < {1}", "{0} <= 2 * x + y < {1}", "x < {1}", "{0} <= x < {1} and y > 0"])
def test_finding_idle_rules_takes_work_in_proportion_to_their_number(rule, monkeypatch):
    asked = []
    find = Rules._is_possible
    monkeypatch.setattr(Rules, "_is_possible", lambda search, goals: asked.append(len(goals)) or find(search, goals))
    rules = [f"class c{n} = {rule.format(n, n + 1)}" for n in range(300)]
    spec = netspec.parse("\n".join(["inputs x, y", *rules, f"class idle = {rule.format(7.5, 9.5)}"]))
    assert netspec.compile(spec).report.facts["can_never_win"] == "idle"
    assert 0 < sum(asked) < 3 * 300
