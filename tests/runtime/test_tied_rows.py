from fractions import Fraction

import numpy as np
import pytest
from oracles import by_hand
from paths import by_accelerator, by_reference

import netspec
from netspec.model.layer import Layer
from netspec.runtime.engine import Engine
from netspec.runtime.long_sums import UNDECIDED, LongSums


@pytest.mark.parametrize("form", ["layers", "winner"])
@pytest.mark.parametrize("divisor, offset", [(1, 0), (10, -0.5), (7, -0.5), (1, 3e7), (1e9, 0)])
def test_rows_between_the_points_of_a_lattice(form, divisor, offset):
    rng = np.random.default_rng(0)
    points = np.indices((5, 5)).reshape(2, -1).T / divisor + offset
    net = netspec.fit(points, rng.integers(3, size=25), "voronoi", form=form)
    x = rng.integers(9, size=(600, 2)) / (2 * divisor) + offset
    x[::7] = np.nextafter(x[::7], np.inf)
    answers = by_accelerator(net, x)
    assert (answers == by_reference(net, x)).all()
    assert answers[:15].tolist() == [by_hand(net.circuit, row) for row in x[:15]]


@pytest.mark.parametrize("form", ["layers", "winner"])
def test_ties_in_tenths_need_no_long_integers(form, monkeypatch):
    rng = np.random.default_rng(0)
    net = netspec.fit(np.indices((5, 5)).reshape(2, -1).T / 10, rng.integers(3, size=25), "voronoi", form=form)
    x = rng.integers(9, size=(600, 2)) / 20
    expected = by_reference(net, x)
    monkeypatch.delattr("netspec.runtime.rounding.ExactSums.settle")
    monkeypatch.delattr(LongSums, "signs")
    engine = Engine(net.circuit)
    engine.accelerators._spent = np.inf
    assert (engine.classify(x) == expected).all()


def test_long_sums_have_the_sign_that_fractions_give():
    rng = np.random.default_rng(0)
    count = 1500
    x = rng.normal(size=(count, 2)) * 10.0 ** rng.integers(-6, 16, (count, 1))
    x[:100] = rng.integers(-50, 50, (100, 2)) / 7
    x[100:150] = 2.0 ** rng.integers(-25, 50, (50, 2))
    x[150:200] = np.nextafter(10.0 ** rng.integers(-5, 15, (50, 2)), 0)
    weights = rng.normal(size=(count, 2))
    weights[::2] = 1, 0  # an exact tie, which a wrong last digit would break
    weights[1::100] *= 1e-40
    bias = -(weights * x).sum(axis=1)
    signs = LongSums(Layer("planes", "step", weights, bias)).signs(x, np.arange(count))
    decimals = np.vectorize(lambda value: Fraction(repr(float(value))), [object])
    expected = np.sign((decimals(weights) * decimals(x)).sum(axis=1) + decimals(bias))
    decided = signs != UNDECIDED
    assert (signs[decided] == expected[decided]).all()
    assert decided.mean() > 0.7 and set(signs) == {-1, 0, 1, UNDECIDED}
