"""The pictures of a network that `auto` learned."""

import numpy as np
import pytest
from command import netspec_command

import netspec
from netspec.explain import steps
from netspec.model.builder import Builder
from netspec.model.domain import Domain
from netspec.model.readout import Readout
from netspec.model.report import Report
from netspec.model.spec import Rows, Spec

pytest.importorskip("matplotlib")
from matplotlib.text import Text

pd = pytest.importorskip("pandas")


def texts(figure):
    return " ".join(" ".join(text.get_text() for text in figure.findobj(Text)).split())


def panel(figure, title):
    return next(ax for ax in figure.axes if ax.get_title() == title)


def shops(count):
    random = np.random.default_rng(0)
    size = random.uniform(0, 10, count).round(2)
    size[::10] = np.nan
    town = random.choice(["$x$", "_a", "b", *(f"t{n}" for n in range(40))], count, p=[0.2] * 3 + [0.01] * 40)
    table = pd.DataFrame({"age": random.uniform(0, 10, count).round(2), "size": size, "town": town, "same": "one"})
    sales = table.age + 30 * (size > 5) + 50 * np.isnan(size) + 20 * (town == "$x$")
    return table, sales + random.normal(0, 0.3, count)


@pytest.fixture(scope="module")
def refusing():
    table, sales = shops(600)
    return netspec.fit(table, np.where(sales > 24, "good", "poor"), "auto", reject=0.05)


def test_bars_and_curves_show_the_known_effects():
    figure = netspec.fit(*shops(1000), "auto", regression=True).plot()
    assert [label.get_text() for label in figure.axes[0].get_yticklabels()] == ["size", "town", "age"]
    assert "Not used: same." in texts(figure) and not any(text.get_parse_math() for text in figure.findobj(Text))
    curve, _, gap = panel(figure, "size").lines
    x, y = curve.get_data()
    assert np.allclose((y - y[0])[abs(x - 5) > 0.2], 30 * (x > 5)[abs(x - 5) > 0.2], atol=1.5)
    assert gap.get_ydata()[0] - y[0] == pytest.approx(50, abs=1.5)
    towns = panel(figure, "town")
    heights = towns.lines[0].get_ydata()
    assert towns.get_xticklabels()[0].get_text() == "$x$" and towns.lines[0].get_xdata()[0] == 0
    assert np.allclose(heights[0] - heights[1:], 20, atol=1.5) and "any other" in texts(figure)


def test_a_slice_holds_a_category(refusing):
    figure = refusing.plot(axes=["age", "size"], at={"town": "$x$"})
    assert "town = $x$" in texts(figure) and "A missing value in size is drawn at" in texts(figure)
    with pytest.raises(netspec.NetspecError, match="cannot be an axis"):
        refusing.plot(axes=["town"])
    with pytest.raises(netspec.NetspecError, match="no category"):
        refusing.plot(at={"town": "nowhere"})


def test_a_saved_network_gets_a_slice_and_with_data_the_bars(refusing, tmp_path):
    refusing.save(tmp_path / "net.npz")
    saved = netspec.load(tmp_path / "net.npz")
    low, high = saved.plot(axes=["size"]).axes[0].get_xlim()
    assert -20 < low < 5 < high < 30 and "A slice at" in texts(saved.plot())
    assert "no class" in texts(saved.plot(network=True)) and "<img" in saved._repr_html_()
    table, sales = shops(200)
    table.assign(label=np.where(sales > 24, "good", "poor")).to_csv(tmp_path / "rows.csv", index=False)
    given = ["plot", tmp_path / "net.npz", "--data", tmp_path / "rows.csv", "-o", tmp_path / "a.svg"]
    netspec_command(*given)
    assert "Which columns matter" in (tmp_path / "a.svg").read_text("utf-8")
    netspec_command(*given, "--at", "town=b")
    assert "A slice at" in (tmp_path / "a.svg").read_text("utf-8")


def test_two_columns_keep_their_regions():
    x = np.random.default_rng(0).normal(size=(200, 2))
    ax = netspec.fit(x, x[:, 0] > x[:, 1], "auto").plot().axes[0]
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("x1", "x2")


def test_remembered_rows():
    """Scores with one rule, and then a site for each row, to which its class's score is added."""
    x = np.random.default_rng(0).normal(size=(30, 3)).round(2)
    y = np.arange(30) % 2
    builder = Builder(Domain.numbered(3), "")
    one = np.zeros(1, int)
    above = builder.connect("hyperplane", "step", one, one, np.ones(1), np.zeros(1), strict=np.ones(1, bool))
    scores = builder.connect("linear", "identity", one + 1, above, np.array([0.25]), np.zeros(2))
    sources = np.column_stack([np.tile(np.arange(3), (30, 1)), scores[y]]).ravel()
    weights = np.column_stack([200 * x, np.ones(30)]).ravel()
    sites = builder.connect("linear", "identity", np.arange(30).repeat(4), sources, weights, -100 * (x * x).sum(axis=1))
    circuit = builder.finish(Readout("largest", ("a", "b"), taps=sites, votes=y))
    spec = Spec(circuit.domain, circuit.classes, rows=Rows(x, y, np.arange(30)))
    net = netspec.Network(circuit, Report(method="auto"), spec)
    assert "Which columns matter" in texts(net.plot()) and "L32" in texts(net.plot(network=True))
    rules = steps.design(spec, circuit, net.report)[1]
    assert "30 remembered rows" in rules.intro and rules.lines[1].startswith("if x1 > 0: b +0.25")
    assert steps.one_point(circuit, x[1], net.report).lines[-1] == "answer: b"
