"""The quick pass of an export's check settles most rows, and never one that the plan gets wrong."""

from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest

import netspec
from netspec.export.code import checking
from netspec.export.code.interpreter import Interpreter, sum_by_library, sum_in_order, sum_widely
from netspec.export.code.screening import unsettled
from netspec.export.code.screening_kernels import settled_by_lead, settled_by_walking
from netspec.export.writing import Options
from netspec.numeric import jit
from netspec.runtime.engine import Engine

FLOATS = pytest.mark.parametrize("precision", ["float32", "float64"])
EXACTLY = np.zeros(1)
RULES = """inputs a, b
class fence = polygon(a, b) {(101, 1), (106, 2), (104, 4), (107, 7), (102, 6)}
class far = 0.1*a + 0.2*b > 11.7 or b < 0.5"""
METHODS = {
    "winner": "voronoi(form=winner)",
    "layers": "voronoi(form=layers)",
    "hulls": "hulls",
    "relu": "backprop(hidden=8, epochs=20)",
    "tanh": "backprop(hidden=8, epochs=20, activation=tanh)",
}
KINDS = [*METHODS, "rules"]
WALKED = ["layers", "hulls", "rules"]


@cache
def network(kind):
    if kind == "rules":
        return netspec.Network(netspec.compile(netspec.parse(RULES)).circuit)
    points = np.unique(np.random.default_rng(0).integers(0, 9, (30, 2)), axis=0)
    labels = (points[:, 0] > 3) * 1 + (points.sum(axis=1) > 9)
    return netspec.Network(netspec.fit(points + np.array([100, 0]), labels, METHODS[kind]).circuit)


def some_rows(count=1200):
    """Half are on a lattice, where many lie on ties. A few are far away, or have no answer."""
    rows = np.random.default_rng(1).uniform([99, -1], [109, 9], (count, 2))
    rows[::2] = np.round(rows[::2] * 2) / 2
    rows[:3] = [[np.nan, 1], [np.inf, 1], [300, 500]]
    return rows


def plan_for(kind, precision, walks):
    jit.enabled()  # a small check does not load numba for itself
    return checking.checked_plan(network(kind).circuit, Options(precision, some_rows(20)), walks).plan


def settled_rows(plan, rows, expected):
    with np.errstate(all="ignore"):
        return np.setdiff1d(np.arange(len(rows)), unsettled(plan, rows, expected, EXACTLY))


def beside_changes(net, rows):
    """Rows from a thousandth down to one float64 step away from where the answer changes."""
    starts, ends = rows[3:103].copy(), rows[103:203].copy()
    own = net.predict_index(starts)
    found = []
    for _ in range(54):
        found.append(middles := (starts + ends) / 2)
        alike = net.predict_index(middles) == own
        starts[alike], ends[~alike] = middles[alike], middles[~alike]
    return np.vstack(found[10::4] + found[-2:])


@FLOATS
@pytest.mark.parametrize(("kind", "walks"), [(kind, False) for kind in KINDS] + [(kind, True) for kind in WALKED])
def test_a_settled_row_has_its_answer_in_every_order_of_summation(kind, walks, precision):
    plan = plan_for(kind, precision, walks)
    rows = np.vstack([some_rows(), beside_changes(network(kind), some_rows())])
    expected = Engine(network(kind).circuit).answers(rows)
    expected[5::50] = (expected[5::50] + 1) % 2  # these are wrong
    settled = settled_rows(plan, rows, expected)
    assert np.isin(np.arange(1, 1200, 2), settled).mean() > 0.9
    for chosen in (settled, settled_rows(plan, rows[-900:], expected[-900:]) + len(rows) - 900):  # too few to walk
        for summation in (sum_by_library, sum_in_order, sum_widely):
            with np.errstate(all="ignore"):
                assert (Interpreter(plan).run(rows[chosen], summation).answers == expected[chosen]).all()


@pytest.mark.parametrize("walks", [False, True])
def test_a_row_on_a_plane_that_does_not_matter_is_settled(walks):
    rows = np.round(some_rows()[3:])
    plan = plan_for("layers", "float64", walks)
    first = network("layers").layers[0]
    assert (np.abs(rows @ first.weights.T + first.bias) < 1e-9).any(axis=1).mean() > 0.7
    assert settled_by_walking(plan, rows, network("layers").predict_index(rows)).mean() > 0.7


@FLOATS
def test_a_row_is_settled_by_its_lead_only_if_the_export_cannot_lose_it(precision):
    plan = plan_for("winner", precision, False)
    rows = some_rows()[3:]
    expected = network("winner").predict_index(rows)
    assert settled_by_lead(plan, rows, expected).mean() > 0.8
    # With so wide an allowance for ties, the export gives many rows to an earlier unit.
    step = plan.score_ties
    loose = replace(plan, score_ties=replace(step, allowance=replace(step.allowance, rate=1e-4)))
    lost = Interpreter(loose).answers(rows) != expected
    settled = settled_by_lead(loose, rows, expected)
    assert lost.any() and settled.any() and not (lost & settled).any()


@FLOATS
@pytest.mark.parametrize("walks", [False, True])
@pytest.mark.parametrize("size", [10, 300, 30_000])
def test_whole_rows_on_boundaries_are_settled_where_the_sums_are_exact(size, walks, precision):
    rng = np.random.default_rng(0)
    points = 2 * np.unique(rng.integers(-size, size, (30, 2)), axis=0)
    net = netspec.fit(points, rng.integers(3, size=len(points)), "voronoi", form="layers")
    rows = points[rng.integers(len(points), size=(1200, 2))].mean(axis=1)
    jit.enabled()
    plan = checking.checked_plan(net.circuit, Options(precision, points.astype(float)), walks).plan
    expected = net.predict_index(rows)
    expected[::20] = (expected[::20] + 1) % 3
    settled = settled_by_walking(plan, rows, expected)
    for summation in (sum_by_library, sum_in_order, sum_widely):
        assert (Interpreter(plan).run(rows[settled], summation).answers == expected[settled]).all()
    assert size > 10 or settled.sum() == len(rows) - len(rows[::20])


def with_a_wrong_step(plan, position):
    """Half of the first step's units are moved a little. A later step has its signs turned."""
    steps = list(plan.steps)
    step = steps[position]
    if position:
        steps[position] = replace(step, weights=-step.weights, bias=-step.bias)
    else:
        moves = 0.3 * np.abs(step.weights).max() * (np.arange(len(step)) % 2 == 0)
        steps[position] = replace(step, bias=step.bias + moves)
    return replace(plan, steps=tuple(steps))


@FLOATS
@pytest.mark.parametrize("extension", ["h", "onnx"])
@pytest.mark.parametrize("kind", KINDS)
def test_the_given_rows_alone_catch_a_plan_that_is_lowered_wrongly(kind, extension, precision, monkeypatch, tmp_path):
    jit.enabled()
    lower = checking.float_plan
    monkeypatch.setattr(checking, "_probed", lambda *_: pytest.fail("the given rows passed"))
    for position in {0, len(network(kind).layers) - 1} if extension == "onnx" else {0}:  # C may walk a tree instead
        monkeypatch.setattr(checking, "float_plan", lambda *given, at=position: with_a_wrong_step(lower(*given), at))
        with pytest.raises(netspec.NetspecError, match="would get another answer"):
            network(kind).export(tmp_path / f"net.{extension}", precision, check=some_rows(2100)[3::2])


def test_the_given_rows_alone_catch_a_wrong_tree(monkeypatch, tmp_path):
    jit.enabled()
    tree = checking.class_tree(network("layers").circuit)
    nodes = tree.nodes.copy()
    nodes[tree.roots[0], 1:] = nodes[tree.roots[0], :0:-1]
    monkeypatch.setattr(checking, "class_tree", lambda _: replace(tree, nodes=nodes))
    monkeypatch.setattr(checking, "_probed", lambda *_: pytest.fail("the given rows passed"))
    with pytest.raises(netspec.NetspecError, match="would get another answer"):
        network("layers").export(tmp_path / "net.h", check=some_rows()[3:])


@FLOATS
@pytest.mark.parametrize("regression", [False, True])
def test_categories_gaps_and_real_outputs_are_screened(regression, precision):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"x": rng.uniform(0, 9, 300).round(2), "m": rng.choice(["p", "q", "r"], 300)})
    y = np.where(frame.m == "p", frame.x, 9 - frame.x)
    frame.loc[::9, "x"] = np.nan
    net = netspec.fit(frame, y if regression else y > 4, "auto", regression=regression, effort=0.02)
    rows = net.check_points(None)
    plan = checking.checked_plan(net.circuit, Options(precision, rows)).plan
    expected = Interpreter(plan).answers(rows)
    expected[::7] = expected[::7] + 0.1 if regression else 1 - expected[::7]
    left = unsettled(plan, rows, expected, np.full(1, 0.01))
    assert set(range(0, len(rows), 7)) <= set(left.tolist()) and len(left) < len(rows) / 5
