import itertools

import numpy as np
import pytest
from oracles import exact

import netspec


def checked(x, y):
    """The verdict, once its witness has been checked in fractions."""
    found = netspec.separability(x, y)
    rows = [(tuple(map(exact, point)), label) for point, label in zip(x, np.asarray(y).tolist(), strict=True)]
    if found.verdict == "none":
        balance = {label: 0 for _, label in rows}
        for share, point, label, rival in found.terms:
            point = tuple(map(exact, point))
            assert share > 0 and label != rival and (point, label) in rows
            balance[label] += share * np.array([*point, 1])
            balance[rival] -= share * np.array([*point, 1])
        assert found.terms and not any(np.any(total) for total in balance.values())
        if found.point is not None:
            own = [term for term in found.terms if term.label == found.terms[-1].label]
            assert tuple(sum(term.share * np.array(list(map(exact, term.point))) for term in own)) == found.point
            assert sum(term.share for term in own) == 1
    else:
        for point, label in rows:
            values = {name: np.dot(plane, [*point, 1]) for name, plane in found.planes.items()}
            own = values.pop(label)
            assert max(values.values()) < (0 if found.verdict == "strong" else own)
            assert own > 0 or found.verdict == "linear"
    assert str(found).startswith(found.verdict)
    return found.verdict


def labellings(x):
    return [checked(x, y) for y in itertools.product((0, 1), repeat=len(x)) if 0 < sum(y) < len(x)]


def test_152_functions_of_3_bits_are_refuted():
    assert labellings(list(itertools.product((0, 1), repeat=3))).count("none") == 152


@pytest.mark.parametrize(("points", "count"), [(4, 14), (5, 22), (6, 32)])
def test_covers_count(points, count):
    assert labellings(np.random.default_rng(points).normal(size=(points, 2))).count("strong") + 2 == count


def test_the_reference_hulls_cross_at_their_centre():
    assert netspec.separability([[4, 0], [0, 4], [0, 0], [4, 4]], list("aabb")).point == (2, 2)


def test_three_bands_are_linear_and_not_strong():
    x, y = [[0, 0], [0, 1], [2, 0], [2, 1], [4, 0], [4, 1]], list("aabbcc")
    assert checked(x, y) == "linear" and netspec.separability(x, y).enclosed == ("b",)


def test_disjoint_hulls_may_still_defeat_a_multiple_perceptron():
    pinwheel = [[0, 1], [9, 1], [10, 0], [10, 9], [9, 10], [0, 10], [-1, 9], [-1, 0]]
    pinwheel = np.array(pinwheel) + np.array([[0, 0], [0, 0], [0, -5], [0, 0], [5, 0], [0, 0], [0, 5], [0, 0]])
    pinwheel[0] = [-5, -1]
    pinwheel[1] = [9, -1]
    assert checked(pinwheel, list("aabbccdd")) == "none"
    assert netspec.separability(pinwheel, list("aabbccdd")).point is None


@pytest.mark.parametrize(("classes", "verdict"), [(2, "strong"), (4, "linear")])
@pytest.mark.parametrize("change", [lambda x: x, lambda x: x + 1e7, lambda x: x * [1e-9, 1e9, 1, 0]])
def test_larger_problems(classes, verdict, change):
    rng = np.random.default_rng(classes)
    x = rng.normal(size=(900, 4))
    y = (x[:, :3] @ rng.normal(size=(3, classes))).argmax(axis=1)
    assert checked(change(x), y) == verdict
    assert checked(change(x), rng.permutation(y)) == "none"


@pytest.mark.parametrize(("columns", "classes"), [(20, 2), (30, 2), (30, 3)])
def test_few_rows_of_many_long_numbers_are_refuted_exactly(columns, classes):
    rng = np.random.default_rng(0)
    assert checked(rng.normal(size=(120, columns)), rng.integers(classes, size=120)) == "none"


def test_a_gap_too_thin_for_floats():
    x = np.array([[n, n] for n in range(2000)] + [[1000.5, np.nextafter(1000.5, 2000)]])
    assert checked(x, [0] * 2000 + [1]) == "strong"
