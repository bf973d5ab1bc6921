"""The compiled loops of the oblique tree, against the definitions and against their numpy forms."""

import numpy as np
import pytest
from scipy.optimize import linprog
from scipy.stats import entropy

from netspec.geometry import cuts
from netspec.solve.margin import float_normal


@pytest.mark.parametrize("compiled", [False, True])
def test_a_sweep_finds_the_threshold_of_least_entropy(compiled):
    rng = np.random.default_rng(0)
    values, y, weights = rng.integers(12, size=(8, 40)).astype(float), rng.integers(3, size=40), rng.random(3) + 1

    def left_by(line, threshold):
        sides = [np.bincount(y[side], minlength=3) * weights for side in (line < threshold, line > threshold)]
        return sum(side.sum() * entropy(side) for side in sides)

    _, ends = cuts.sweep(values, y, weights, False, compiled)
    for line, (low, high) in zip(values, ends, strict=True):
        assert high == line[line > low].min()
        least = min(left_by(line, value + 0.5) for value in np.unique(line)[:-1])
        assert left_by(line, (low + high) / 2) == pytest.approx(least)


def test_a_compiled_even_cut_leaves_a_quarter_on_each_side():
    values, y = np.arange(40.0)[None], (np.arange(40) < 2).astype(np.int64)
    assert cuts.sweep(values, y, np.ones(2), False, True)[1].tolist() == [[1, 2]]
    assert cuts.sweep(values, y, np.ones(2), True, True)[1].tolist() == [[9, 10]]


@pytest.mark.parametrize("gains", [None, np.array([[-1.0, 1.0]])])
def test_the_compiled_descent_follows_numpy(gains):
    rng = np.random.default_rng(0)
    z, start = rng.normal(size=(300, 4)), rng.normal(size=(3, 5)) * [1, 1, 1, 1, 0.1]
    y = (z[:, 0] + z[:, 1] + rng.normal(size=300) > 0.5).astype(np.int64)
    plain, compiled = (cuts._Sample(z, y, rng, compiled).refine(start, gains) for compiled in (False, True))
    assert compiled == pytest.approx(plain, abs=0.01)


def test_the_compiled_normal_exists_just_where_a_plane_does_and_is_the_shortest():
    rng = np.random.default_rng(0)
    outcomes = set()
    for _ in range(40):
        a, b = rng.normal(size=(2, rng.integers(1, 15), rng.integers(1, 7)))
        differences = (a[:, None] - b).reshape(-1, a.shape[1])
        program = linprog(np.zeros(a.shape[1]), -differences, -np.ones(len(differences)), bounds=(None, None))
        normal = float_normal(a, b, compiled=True)
        assert (normal is not None) == program.success
        if program.success:
            assert (differences @ normal).min() == pytest.approx(1)
            assert normal == pytest.approx(float_normal(a, b))
        outcomes.add(program.success)
    assert outcomes == {False, True}
