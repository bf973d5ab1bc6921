from fractions import Fraction
from operator import mul

import numpy as np
import pytest
from oracles import by_hand
from paths import by_accelerator, by_reference

import netspec
from netspec.model.circuit import Circuit
from netspec.model.layer import Layer
from netspec.model.readout import Readout
from netspec.runtime.long_winner import LongWinner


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
@pytest.mark.parametrize("inputs, divisor", [(2, 10), (2, 7), (4, 7)])
def test_ties_need_none_of_pythons_integers(form, inputs, divisor, monkeypatch):
    rng = np.random.default_rng(0)
    points = np.indices((3,) * inputs).reshape(inputs, -1).T / divisor
    net = netspec.fit(points, rng.integers(3, size=len(points)), "voronoi", form=form)
    x = rng.integers(5, size=(600, inputs)) / (2 * divisor)
    expected = by_reference(net, x)
    monkeypatch.delattr("netspec.runtime.rounding.ExactSums.settle")
    assert (by_accelerator(net, x) == expected).all()


def awkward_rows(rng, count):
    x = rng.normal(size=(count, 2)) * 10.0 ** rng.integers(-6, 16, (count, 1))
    x[::10] = rng.integers(-50, 50, x[::10].shape) / 7
    x[1::20] = 2.0 ** rng.integers(-25, 50, x[1::20].shape)
    x[2::20] = np.nextafter(10.0 ** rng.integers(-5, 15, x[2::20].shape), 0)
    return x


def test_long_decimals_compare_as_fractions_do():
    rng = np.random.default_rng(0)
    domain = netspec.fit([[0, 0], [1, 1]], [0, 1], "voronoi").circuit.domain
    outcomes = []
    for number, row in enumerate(awkward_rows(rng, 600)):
        weights = rng.normal(size=2) * (1e-40 if number % 50 == 1 else 1)
        if number % 3 == 0:
            weights[:] = 1, 0  # an exact tie, which a wrong last digit would break
        sign = np.sign(decimal(-weights @ row) + sum(map(mul, map(decimal, weights), map(decimal, row))))
        # One unit is 0, and it wins a tie only if it comes first.
        for order in ([0, 1], [1, 0]):
            units = np.array([[0, 0, 0], [*weights, -weights @ row]])[order]
            layer = Layer("linear", "identity", units[:, :-1].copy(), units[:, -1].copy())
            answer = np.empty(1, np.int64)
            if not len(LongWinner(Circuit(domain, (layer,), Readout("largest", (0, 1)))).classify(row[None], answer)):
                assert answer[0] == (0 if sign == 0 else order.index(sign > 0))
                outcomes.append(sign)
    assert len(outcomes) > 700 and set(outcomes) == {-1, 0, 1}


def decimal(value):
    return Fraction(repr(float(value)))


@pytest.mark.parametrize("form", ["layers", "winner"])
@pytest.mark.parametrize("size", [1e-6, 1e-3, 1, 1e5, 1e13])
def test_midpoints_of_random_points_at_any_scale(form, size):
    rng = np.random.default_rng(0)
    points = rng.normal(size=(12, 2)) * size
    net = netspec.fit(points, np.arange(12), "voronoi", form=form)
    x = points[rng.integers(12, size=(600, 2))].mean(axis=1)
    x[::50, 0] = np.nan
    assert (by_accelerator(net, x) == by_reference(net, x)).all()
