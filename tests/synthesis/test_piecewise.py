import itertools
import re

import numpy as np
import pytest
from chips import available, run_header
from command import netspec_command
from scipy.optimize import linprog

import netspec
from netspec.base.errors import NetspecError


def fit(x, y, max_error):
    return netspec.fit(np.reshape(x, (len(y), -1)), y, "piecewise", regression=True, max_error=max_error)


def worst(net, x, y):
    return np.abs(net.predict(np.reshape(x, (len(y), -1))).reshape(np.shape(y)) - y).max()


def pieces(net):
    return 1 + (len(net.layers[0]) if len(net.layers) > 1 else 0)


def suggested(error):
    return float(re.search(r"max_error = ([\d.e+-]+)", str(error.value))[1])


def thermistor(counts):
    """Degrees Celsius from the counts of a 10-bit converter."""
    return 1 / (1 / 298.15 + np.log(counts / (1023 - counts)) / 3950) - 273.15


@pytest.mark.parametrize("max_error", [0.3, 0.03, 0.01])
def test_a_parabola_takes_the_pieces_that_theory_says(max_error):
    x = np.linspace(-1, 1, 801)
    net = fit(x, x**2, max_error)
    # The best line over a width w misses x² by w² / 8.
    assert pieces(net) == np.ceil(2 / np.sqrt(8 * max_error))
    assert worst(net, x, x**2) == pytest.approx(net.report.facts["worst_error"])
    assert worst(net, x, x**2) <= max_error


def test_no_knots_at_the_rows_do_better():
    random = np.random.default_rng(0)
    x = np.arange(9.0)

    def possible(y, knots):
        terms = np.column_stack([np.ones(9), x, *(np.maximum(x - knot, 0) for knot in knots)])
        bounds = np.append(y, -y) + 0.3
        return linprog(0 * terms[0], np.vstack([terms, -terms]), bounds, bounds=(None, None)).success

    for y in random.normal(size=(6, 9)).cumsum(axis=1) / 2:
        net = fit(x, y, 0.3)
        assert worst(net, x, y) <= 0.3 + 1e-9
        assert pieces(net) > 1
        assert not any(possible(y, knots) for knots in itertools.combinations(x[1:-1], pieces(net) - 2))


def test_the_promise_holds_for_rough_rows_at_any_scale():
    random = np.random.default_rng(1)
    for count, scale, offset in itertools.product((1, 2, 3, 30), (1e-9, 1e12), (0, 1e3)):
        x = (random.integers(0, 10**6, count) / 1e6 + offset) * scale
        y = random.normal(size=(count, 2)).cumsum(axis=0) / scale
        assert worst(fit(x, y, 0.4 / scale), x, y) <= 0.4 / scale * (1 + 1e-9)


def test_an_impossible_error_is_refused_with_the_least_that_works():
    x, y = [0, 1, 1, 2, 3], np.array([0, 1, 1.5, 0, 4])
    with pytest.raises(NetspecError, match="same input") as error:
        fit(x, y, 0.2)
    assert suggested(error) == 0.25
    assert worst(fit(x, y, 0.25), x, y) <= 0.25 + 1e-12


def test_a_surface_keeps_the_promise_between_its_rows_too():
    random = np.random.default_rng(2)
    x, unseen = random.uniform([0, 900], [40, 1100], (2, 600, 2))

    def truth(x):
        return np.exp(x[:, 0] / 25) * 1000 / x[:, 1]

    net = fit(x, truth(x), 0.03)
    assert worst(net, x, truth(x)) <= 0.03 and worst(net, unseen, truth(unseen)) < 0.06
    assert len(net.layers[0]) < 15 and "fixed point" in net.report.facts["fit"]


def test_a_surface_that_is_out_of_reach_is_refused_with_one_that_is_not():
    x = np.array([[0, 0], [0, 1], [1, 0], [1, 1], [1, 1]])
    y = np.array([0, 1, 1, 0, 0.5])
    with pytest.raises(NetspecError, match="cannot be kept") as error:
        fit(x, y, 0.1)
    assert 0.25 <= suggested(error) < 0.26
    assert worst(fit(x, y, suggested(error)), x, y) <= suggested(error) + 1e-9


def test_an_error_too_fine_for_fixed_point_gets_real_weights(tmp_path):
    x = np.random.default_rng(3).uniform(-1, 1, 50)
    net = fit(x, np.abs(x - 0.3), 1e-9)
    assert pieces(net) <= 3 and worst(net, x, np.abs(x - 0.3)) <= 1.001e-9
    assert "needs floats" in net.report.notices[0]
    with pytest.raises(NetspecError, match="could break its max_error"):
        net.export(tmp_path / "curve.h", "int8")


@pytest.mark.parametrize("target", ["host", "avr"])
@pytest.mark.parametrize("inputs", [1, 2])
def test_fixed_point_c_keeps_the_promise(target, inputs, tmp_path):
    if not available(target):
        pytest.skip(f"no tools for {target}")
    x = np.column_stack([np.arange(60.0, 960, 3), np.random.default_rng(4).uniform(3, 3.6, 300)])[:, :inputs]
    y = thermistor(x[:, 0] * (3.3 / x[:, 1] if inputs == 2 else 1) * 0.9)
    max_error = 0.1 if inputs == 1 else 0.5
    fit(x, y, max_error).export(tmp_path / "curve.h", "int8")
    assert np.abs(run_header(tmp_path / "curve.h", x, target).answers[:, 0] - y).max() <= max_error + 1e-4


def test_from_a_spec(tmp_path):
    counts = np.arange(100, 900, 10)
    rows = "\n".join(f"{count},{thermistor(count):.3f}" for count in counts)
    (tmp_path / "table.csv").write_text(f"counts,celsius\n{rows}\n")
    text = 'inputs counts: int in 0..1023\noutputs celsius\ndata "table.csv"\nmethod piecewise(max_error = 0.1)\n'
    (tmp_path / "curve.ns").write_text(text)
    printed = netspec_command("compile", tmp_path / "curve.ns", "-o", tmp_path / "curve.npz").stdout
    assert "in fixed point" in printed and "worst error" in printed
    assert worst(netspec.load(tmp_path / "curve.npz"), counts, thermistor(counts).round(3)) <= 0.1


def test_three_inputs_are_refused():
    with pytest.raises(NetspecError, match="one or two columns of numbers, and this has 3 inputs"):
        fit(np.eye(3), np.arange(3.0), 0.1)
