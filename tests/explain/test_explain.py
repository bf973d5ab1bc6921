"""The steps of a design, as text and as a page."""

import sys
from html.parser import HTMLParser

import pytest
from command import netspec_command
from paths import SPECS


def explained(name, *options, status=0):
    return netspec_command("explain", SPECS / name, *options, status=status).stdout


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.links, self.text = set(), [], ""
        self.feed(path.read_text("utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data + "\n"


def test_the_reference_example_in_order():
    text = explained("xor.ns", "--point", "3,1")
    parts = ["Separability", "(2, 2)", "Step 1. Convex hulls", "S1: (0, 4), (4, 0)", "H1: x1 - 2 = 0", "H2: x2 - 2 = 0"]
    parts += ["H1 and not H2", "Step 4. The layers", "H1: (1)(3) + (-2) = 1 -> 1", "H2: (1)(1) + (-2) = -1 -> -1"]
    places = [text.index(part) for part in parts]
    assert places == sorted(places) and text.endswith("answer: S1\n")


@pytest.mark.parametrize(
    ("name", "method", "point", "step", "answer"),
    [
        ("xor.ns", "hulls", "4,4", "Half-spaces", "S2"),
        ("iris.ns", None, "5,3.5,1.4,0.2", "Net inputs", "setosa"),
        ("iris.ns", "prototypes", "5,3.5,1.4,0.2", "Separability", "setosa"),
        ("letters.ns", None, "##### ..#.. ..#.. ..#.. ..#..", "Planes", "T"),
        ("three_bands.ns", None, "2,1", "Net inputs", "middle"),
        ("and_perceptron.ns", None, "1,1", "P1 = 0.1 a + 0.1 b - 0.2", "y = 1"),
        ("xor_backprop.ns", None, "1,1", "The layers", "y = 0"),
        ("line.ns", None, "0", "1.94 hours + 1.09", "cost = 1.09"),
        ("geofence.ns", None, "40,25", "Every input that the spec allows has a class", "forbidden"),
        ("envelope.ns", None, "60,11,40", "Coverage", "run"),
    ],
)
def test_each_kind_of_network(name, method, point, step, answer):
    text = explained(name, "--point", point, *["--method", method] * bool(method))
    assert step in text and text.endswith(f"answer: {answer}\n")


def test_gates(tmp_path):
    (tmp_path / "a.ns").write_text("inputs a, b, c: bit output carry = a + b + c >= 2 output sum = a xor b xor c")
    text = explained(tmp_path / "a.ns", "--point", "1,0,1")
    assert "a + b + c - 2" in text and text.endswith("answer: carry = 1, sum = 0\n")


def test_points_with_no_answer(tmp_path):
    assert "outside a declared type or range" in explained("envelope.ns", "--point", "50,17,40")
    (tmp_path / "a.ns").write_text("inputs x class low = x < 0 class high = x > 1")
    text = explained(tmp_path / "a.ns", "--point", "0.5")
    assert "There is no class at" in text and text.endswith("answer: no class\n")


@pytest.mark.parametrize(("name", "point", "images"), [("xor.ns", "3,1", 2), ("and_perceptron.ns", "1,1", 3)])
def test_the_page_holds_every_line_and_needs_nothing_else(tmp_path, name, point, images):
    pytest.importorskip("matplotlib")
    assert explained(name, "--point", point, "-o", tmp_path / "a.html") == ""
    page = Page(tmp_path / "a.html")
    assert all(line.strip() in page.text for line in explained(name, "--point", point).splitlines())
    assert [link[:11] for link in page.links] == ["data:image/"] * images and "script" not in page.tags


def test_awkward_names_stay_text_on_a_page_without_matplotlib(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    (tmp_path / "a&b.ns").write_text('inputs "<i>", "$x$" class "<b>" = {(0, 0)} class "&amp;" = {(1, 1)}')
    result = netspec_command("explain", tmp_path / "a&b.ns", "-o", tmp_path / "a.html")
    page = Page(tmp_path / "a.html")
    assert "no pictures" in result.stderr and "no pictures" in page.text and not page.tags & {"b", "i", "img"}
    assert all(name in page.text for name in ("<i>", "$x$", "<b>", "&amp;", "a&b.ns"))


def test_the_page_needs_a_pages_name(tmp_path):
    assert ".html" in netspec_command("explain", SPECS / "xor.ns", "-o", tmp_path / "a.txt", status=2).stderr


def test_a_condition_that_always_holds_overlaps_but_otherwise_does_not(tmp_path):
    for condition, verdict in [("true", "A and B overlap"), ("otherwise", "No two classes overlap")]:
        (tmp_path / "a.ns").write_text(f"inputs x class A = x > 0 class B = {condition}")
        assert verdict in explained(tmp_path / "a.ns")


def test_net_inputs_are_exact(tmp_path):
    (tmp_path / "a.ns").write_text("inputs x, y class A = x + y > 0.3 class B = otherwise")
    text = explained(tmp_path / "a.ns", "--point", "0.1,0.2")  # in floats, the sum is above 0.3
    assert "H1: (10)(0.1) + (10)(0.2) + (-3) = 0 -> -1" in text and text.endswith("answer: B\n")


def test_a_table_with_a_text_column(tmp_path):
    rows = [f"{size},{colour},{'yes' if colour == 'red' else 'no'}" for size in (1, 2, 4) for colour in ("red", "blue")]
    (tmp_path / "a.csv").write_text("\n".join(["size,colour,ripe", *rows]))
    text = explained(tmp_path / "a.csv", "--point", "2,red")
    assert "colour=red" in text and "The input (2, red)" in text and text.endswith("answer: yes\n")


def test_the_page_of_a_regression_gives_its_error(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    (tmp_path / "a.csv").write_text("x,y\n0,0\n0,2\n1,3\n1,5\n")  # the best line misses each row by 1
    explained(tmp_path / "a.csv", "--outputs", "y", "-o", tmp_path / "a.html")
    assert "error on 4 rows is 1." in Page(tmp_path / "a.html").text
