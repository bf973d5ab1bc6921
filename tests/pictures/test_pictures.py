"""What the pictures show, read back from the figures."""

import subprocess
import sys
from itertools import combinations
from xml.etree import ElementTree

import numpy as np
import pytest
import shapely
from command import netspec_command
from paths import SPECS

import netspec
from netspec import pictures

pytest.importorskip("matplotlib")
from matplotlib.text import Text

from netspec.pictures import style

AWKWARD = ["$x$", "<b>", "_lead", "x_1 & 50%", "$\\oops{$", "Größe", "a--b"]


def made(text):
    return netspec.compile(netspec.parse(text))


def texts(figure):
    return [text.get_text() for text in figure.findobj(Text) if text.get_text()]


def painted(ax, points):
    """The class whose colour lies under each point, or -1 for hatching."""
    found = np.full(len(points), -2)
    for patch in ax.patches:
        rings = map(shapely.Polygon, patch.get_path().to_polygons())
        inside = sum(shapely.contains_xy(ring, *points.T).astype(int) for ring in rings) % 2 == 1
        tints = [np.allclose(patch.get_facecolor()[:3], style.tint(n)) for n in range(style.COLOURS)]
        found[inside] = -1 if patch.get_hatch() else tints.index(True)
    return found


def scattered(ax):
    return np.random.default_rng(0).uniform(*np.transpose([ax.get_xlim(), ax.get_ylim()]), (3000, 2))


@pytest.mark.parametrize(
    ("name", "method"),
    [("xor", None), ("spirals", None), ("geofence", None), ("three_bands", "perceptron(independent = true)")],
)
def test_the_colours_are_the_networks_answers(name, method):
    net = netspec.compile(SPECS / f"{name}.ns", method)
    figure = net.plot()
    points = scattered(figure.axes[0])
    answers = net.predict_index(points)
    assert (painted(figure.axes[0], points) == answers).mean() > 0.98
    assert ("no class" in texts(figure)) == (-1 in answers) == (name == "three_bands")


def test_a_speck_of_a_region_is_found():
    net = made(
        "inputs x in 0..1000, y in 0..1000 region r = hull(x, y) {(333, 333), (335, 333), (335, 335), (333, 335)}"
        "class speck = r class rest = otherwise"
    )
    assert painted(net.plot().axes[0], np.array([[334, 334], [340, 334]])).tolist() == [0, 1]


def test_a_slice_says_where_it_lies_and_lies_there():
    net = netspec.compile(SPECS / "iris.ns")
    ax = net.plot().axes[0]
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("petal_length", "petal_width")
    figure = net.plot(axes=["petal_width", "sepal_length"], at={"petal_length": 5})
    said = " ".join(figure.get_supxlabel().split())
    assert "sepal_width = 3, petal_length = 5" in said and "projected" in said
    points = scattered(figure.axes[0])
    x = np.column_stack([points[:, 1], np.full((len(points), 2), [3, 5]), points[:, 0]])
    assert (painted(figure.axes[0], points) == net.predict_index(x)).mean() > 0.99


def test_one_input_is_a_line_with_numbered_planes():
    figure = made("A = {(0), (9)} B = {(4)}").plot()
    assert painted(figure.axes[0], np.array([[1.9, 0], [2.1, 0], [6.6, 0]])).tolist() == [0, 1, 0]
    assert {"H1", "H2"} <= set(texts(figure))


def test_many_classes_get_names_in_place_and_no_legend():
    rules = (f"class c{n} = {n % 7} <= x <= {n % 7 + 1} and {n // 7} <= y <= {n // 7 + 1}" for n in range(35))
    figure = made("inputs x in 0..7, y in 0..5 " + " ".join(rules)).plot()
    assert figure.axes[0].get_legend() is None and {f"c{n}" for n in range(35)} <= set(texts(figure))


def test_bitmap_weights_keep_the_pictures_shape():
    net = netspec.compile(SPECS / "letters.ns", "perceptron")
    shown = {ax.get_title(): ax.collections[0].get_array() for ax in net.plot().axes}
    assert np.array_equal(shown["L2: C"], net.layers[0].weights[1].reshape(5, 5))


def test_bits_make_a_karnaugh_map():
    ax = made("inputs a, b, c: bit output y = b and not c or a and b").plot().axes[0]
    assert [label.get_text() for label in ax.get_xticklabels()] == ["00", "01", "11", "10"]
    assert ax.collections[0].get_array().tolist() == [[0, 0, 0, 1], [0, 0, 1, 1]]


@pytest.mark.parametrize("inputs", [1, 2, 3])
def test_regression(inputs):
    x = np.random.default_rng(0).integers(0, 9, (20, inputs))
    ax = netspec.fit(x, 2.0 * x.sum(axis=1), "linear").plot().axes[0]
    if inputs == 1:
        assert np.allclose(ax.lines[0].get_ydata(), 2 * np.ravel(ax.lines[0].get_xdata()))
    expected = x if inputs == 2 else np.column_stack([x.sum(axis=1) * (1 + (inputs > 1)), 2 * x.sum(axis=1)])
    assert np.allclose(ax.collections[-1].get_offsets(), expected)


@pytest.mark.parametrize(("name", "inside"), [("xor", [[0, 0], [4, 4]]), ("geofence", [[0, 0], [120, 100]])])
def test_a_saved_network_finds_its_own_window(tmp_path, name, inside):
    netspec.compile(SPECS / f"{name}.ns").save(tmp_path / "net.npz")
    ax = netspec.load(tmp_path / "net.npz").plot().axes[0]
    low, high = np.transpose([ax.get_xlim(), ax.get_ylim()])
    assert (low <= inside[0]).all() and (high >= inside[1]).all() and (high - low < 3 * np.array(inside[1])).all()


def test_data_gives_a_saved_network_points(tmp_path):
    netspec.compile(SPECS / "xor.ns").save(tmp_path / "net.npz")
    (tmp_path / "rows.csv").write_text("x2,x1,kind\n0,800,S1\n0,0,S2\n1,1,other\n")
    result = netspec_command("plot", tmp_path / "net.npz", "--data", tmp_path / "rows.csv", "-o", tmp_path / "a.svg")
    assert "<!-- 800 -->" in (tmp_path / "a.svg").read_text() and "not drawn" in result.stderr


@pytest.mark.parametrize("name", ["xor", "envelope"])
def test_the_diagram_writes_every_number_clear_of_the_others(name):
    net = netspec.compile(SPECS / f"{name}.ns")
    figure = net.plot(network=True)
    written = [text for text in figure.axes[0].texts if text.get_color() in (style.POSITIVE, style.NEGATIVE)]
    weights = [w for layer in net.layers for w in layer.weights.ravel() if w]
    assert sorted(float(text.get_text().replace("−", "-")) for text in written) == sorted(weights)
    assert sum(text.startswith("b = ") for text in texts(figure)) == sum(map(len, net.layers))
    boxes = [text.get_window_extent() for text in figure.axes[0].texts]
    assert not any(a.overlaps(b) for a, b in combinations(boxes, 2))


def test_each_plane_is_named_on_its_edge_and_each_cell_beside_its_point():
    net = netspec.compile(SPECS / "cells.ns")
    figure = net.plot()
    figure.draw_without_rendering()
    ax = figure.axes[0]
    named = {text.get_text(): text for text in ax.texts if text.get_text()}
    names = net.circuit.signal_names[2 : net.circuit.starts[2]]
    assert set(named) == set(names)
    assert not any(a.get_window_extent().overlaps(b.get_window_extent()) for a, b in combinations(named.values(), 2))
    points = np.array([(ax.transAxes - ax.transData).transform(named[name].get_position()) for name in names])
    planes, cells = net.layers[:2]
    count = len(planes)
    sums = points @ planes.weights.T + planes.bias
    off_plane = np.abs(np.diag(sums[:count])) / np.linalg.norm(planes.weights, axis=1)
    assert np.median(off_plane) < 1e-9 and off_plane.max() < 1.3  # the name of a short edge stands off
    assert np.array_equal(np.sign(sums[count:]) @ cells.weights.T + cells.bias > 0, np.eye(len(cells)))


@pytest.mark.parametrize(
    ("name", "titles"),
    [
        ("cells", ["Points", "Hulls", "Cells", "Clusters", "Network"]),
        ("envelope", ["Planes", "Cells", "Regions", "Network"]),
        ("and_perceptron", ["Points", "Planes", "Regions", "Network"]),
    ],
)
def test_the_steps_that_a_design_has(name, titles):
    net = netspec.compile(SPECS / f"{name}.ns")
    figure = net.plot(steps=True, fictive=True)
    assert [text.get_text() for text in figure.texts if text.get_weight() == "bold"] == [
        f"{n}. {title}" for n, title in enumerate(titles, 1)
    ]
    assert {"−1", *net.circuit.signal_names} <= set(texts(figure.axes[-1]))
    assert not any(text.startswith("b =") for text in texts(figure))


@pytest.mark.parametrize(("name", "said"), [("line", "real outputs"), ("full_adder", "axes of a slice")])
def test_what_has_no_steps_says_why(name, said):
    with pytest.raises(netspec.NetspecError, match=said):
        netspec.compile(SPECS / f"{name}.ns").plot(steps=True)


def test_a_training_rings_the_row_that_caused_each_update():
    net = netspec.compile(SPECS / "and_perceptron.ns", trace=True)
    figure = pictures.training(net.circuit, net.spec, net.report, net.trace, fictive=True)
    rings = [[line.get_xydata()[0].tolist() for line in ax.lines if line.get_mfc() == "none"] for ax in figure.axes[1:]]
    # By hand, from w = (0.3, -0.1): (1, 0) fires too soon, or (1, 1) fails to.
    assert rings == [[], [[1, 0]], [[1, 1]], [[1, 0]], [[1, 0]], [[1, 1]], [[1, 0]]]
    assert figure.axes[-1].get_title() == "after update 6: pass 4, row 3\nw = (0.1, 0.1), θ = 0.2"


def test_a_large_layer_is_summed_up():
    net = netspec.compile(SPECS / "spirals.ns")
    assert f"{len(net.layers[1])} units\n{net.layers[1].connections:,} weights" in texts(net.plot(network=True))


def test_a_training_shows_its_mistakes_and_its_line(tmp_path):
    net = netspec.compile(SPECS / "and_perceptron.ns", trace=True)
    assert list(pictures.training(net.circuit, net.spec, net.report, net.trace).axes[0].lines[0].get_ydata()) == [
        2,
        1,
        2,
        1,
        0,
    ]
    result = netspec_command("train", SPECS / "and_perceptron.ns", "--plot", tmp_path / "a.svg")
    assert result.stdout == netspec_command("train", SPECS / "and_perceptron.ns").stdout
    drawn = (tmp_path / "a.svg").read_text("utf-8")
    assert "after update 6" in drawn and "w = (0.1, 0.1), b = −0.2" in drawn
    netspec_command("train", SPECS / "xor_backprop.ns", "--plot", tmp_path / "b.svg")
    assert "<!-- loss -->" in (tmp_path / "b.svg").read_text("utf-8")


@pytest.mark.parametrize("network", [False, True])
def test_awkward_names_stay_text(tmp_path, network):
    x = np.column_stack([np.arange(len(AWKWARD) + 1), np.zeros(len(AWKWARD) + 1)])
    figure = netspec.fit(x, [*AWKWARD, "猫"], "voronoi").plot(tmp_path / "a.svg", network)
    ElementTree.parse(tmp_path / "a.svg")
    for name in [*AWKWARD, "[U+732B]"]:
        found = [text for text in figure.findobj(Text) if text.get_text().endswith(name)]
        assert found and not any(text.get_parse_math() for text in found)


@pytest.mark.parametrize("kind", ["svg", "png", "pdf"])
@pytest.mark.parametrize("name", ["envelope", "line"])
def test_the_bytes_repeat(tmp_path, name, kind):
    for stem in "ab":
        netspec_command("plot", SPECS / f"{name}.ns", "-o", tmp_path / f"{stem}.{kind}")
    assert (tmp_path / f"a.{kind}").read_bytes() == (tmp_path / f"b.{kind}").read_bytes()


@pytest.mark.parametrize(
    ("options", "said"),
    [
        (["--axes", "x1,x22"], "did you mean x2?"),
        (["--axes", "x1,x1"], "different axes"),
        (["--at", "x1"], "as in speed=3"),
        (["--at", "x1=nan"], "finite"),
        (["--at", "x1=0", "--at", "x2=0"], "axes"),
        (["--network", "--axes", "x1"], "--network draws no inputs"),
        (["--network", "--steps"], "not both"),
        (["--fictive"], "no thresholds"),
        (["-o", "a.jpg"], ".svg, .png or .pdf"),
    ],
)
def test_bad_requests(tmp_path, options, said):
    assert said in netspec_command("plot", SPECS / "xor.ns", "-o", tmp_path / "a.svg", *options, status=2).stderr
    assert not list(tmp_path.iterdir())


def test_a_notebook_gets_a_picture_or_else_the_table(monkeypatch):
    net = netspec.compile(SPECS / "xor.ns")
    assert "<img" in net._repr_html_()
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    assert "<img" not in net._repr_html_() and "hyperplane" in net._repr_html_()
    with pytest.raises(netspec.NetspecError, match=r"\[plot\]"):
        net.plot()


def test_only_what_is_needed_loads():
    script = f"""
import sys, netspec, netspec.cli.main
net = netspec.compile({str(SPECS / "spirals.ns")!r})
assert not {{"matplotlib", "netspec.pictures"}} & set(sys.modules)
import matplotlib
before = dict(dict.items(matplotlib.rcParams))
net.plot()
assert not {{"numba", "matplotlib.pyplot"}} & set(sys.modules)
assert before == dict(dict.items(matplotlib.rcParams))
"""
    subprocess.run([sys.executable, "-c", script], check=True)
