"""What stands in for a library in the browser agrees with that library."""

import random

import numpy as np
import pytest
import shapely
from scipy.optimize import nnls

import netspec
from netspec import NetspecError
from netspec.geometry import polygons
from netspec.geometry.rings import is_plain_polygon
from netspec.read.tables import splitting
from netspec.solve.least_squares import active_set_fit


def test_nonnegative_least_squares_agrees_with_scipy():
    generator = np.random.default_rng(0)
    reached = 0
    for case in range(200):
        shape = generator.integers(1, 12), generator.integers(1, 40)
        a = generator.normal(size=shape) if case % 2 else generator.integers(-1, 2, shape).astype(float)
        b = generator.normal(size=len(a))
        x, distance = active_set_fit(a, b, 2000)
        assert x.min() >= 0
        assert distance == pytest.approx(np.linalg.norm(a @ x - b))
        assert distance == pytest.approx(nnls(a, b, maxiter=2000)[1], abs=1e-10)
        reached += distance < 1e-10
    assert 20 < reached < 180


def test_a_fit_that_runs_out_of_steps_says_so():
    with pytest.raises(RuntimeError):
        active_set_fit(np.eye(5), np.ones(5), 2)


def random_polygons(count):
    generator = np.random.default_rng(1)
    for _ in range(count):
        if generator.random() < 0.4:
            yield [generator.integers(0, 5, (generator.integers(3, 7), 2)) * 1.0]
        else:
            frame = np.array([[0.0, 0], [12, 0], [12, 12], [6, 9], [0, 12]])[:: generator.choice([1, -1])]
            holes = [generator.integers(0, 9, 2) + generator.integers(0, 5, (3, 2)) for _ in range(2)]
            yield [frame, *(hole * 1.0 for hole in holes[: generator.integers(1, 3)])]


def test_a_plain_polygon_is_a_valid_one_whose_rings_do_not_touch():
    square = np.array([[-1.0, -1], [1, -1], [1, 1], [-1, 1]])
    odd = [[9 * square, 5 * square, square], [square, 5 * square], [square, square + 5]]
    verdicts = []
    for rings in [*random_polygons(500), *odd]:
        shape = shapely.Polygon(rings[0], rings[1:])
        verdicts.append(is_plain_polygon(rings))
        assert verdicts[-1] == (shape.is_valid and shape.boundary.is_simple), rings
    assert 100 < sum(verdicts) < 400


def test_a_polygon_holds_the_same_points_without_shapely(monkeypatch):
    monkeypatch.setattr(polygons, "has_library", lambda name: False)
    points = np.mgrid[-1:13:0.5, -1:13:0.5].reshape(2, -1).T
    plain = list(filter(is_plain_polygon, random_polygons(60)))
    assert len(plain) > 10
    for rings in plain:
        written = " ".join("{" + ", ".join(f"({x}, {y})" for x, y in ring) + "}" for ring in rings)
        net = netspec.compile(netspec.parse(f"inputs x, y\nclass A = polygon(x, y) {written}\nclass B = otherwise"))
        inside = shapely.covers(shapely.Polygon(rings[0], rings[1:]), shapely.points(points))
        assert np.array_equal(net.predict(points) == "A", inside), rings


def test_text_is_split_alike_without_pyarrow(monkeypatch):
    def split(text, delimiter, has_pyarrow):
        monkeypatch.setattr(splitting, "has_library", lambda name: has_pyarrow)
        try:
            return list(splitting.split_rows("t.csv", text.encode(), delimiter))
        except NetspecError as error:
            return str(error)

    generator = random.Random(2)
    refused = 0
    for _ in range(1500):
        delimiter = generator.choice(",; \t")
        parts = ["a", "1.5", "é", '"', '""', '"b"', " ", "\n", "\n", delimiter, delimiter, "# ", "\0", "\\", "\x0c"]
        text = "".join(generator.choices(parts, k=generator.randrange(14))) + "\n"
        expected = split(text, delimiter, True)
        assert split(text, delimiter, False) == expected, text
        refused += isinstance(expected, str)
    assert 50 < refused < 750
    assert "cannot read" in split('"' + "a" * 200_000 + '"\n', ",", False)
