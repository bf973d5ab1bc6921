"""Every file that netspec writes takes and gives words."""

import json
import subprocess

import numpy as np
import pytest
from backends import STRICT, exported

import netspec
from netspec import NetspecError
from netspec.pictures import scenes
from netspec.runtime.engine import Engine

SPEC = """inputs a: uint[12], s: bit, b: uint[9]
output y: uint[13] = a + s * b
output lt = a < b
output z: uint[3] = 2 * s"""
RULES = "inputs x in 0..4, a: uint[5], m: {on, off}\nclass A = a[0] and x < 2 and m == on\nclass B = a > 20"


def compiled(text):
    return netspec.compile(netspec.parse(text), **({} if "class" in text else {"effort": 0}))


@pytest.fixture(scope="module")
def net():
    return compiled(SPEC)


@pytest.fixture(scope="module")
def table():
    a, s, b = np.random.default_rng(0).integers(0, [2**12, 2, 2**9], (200, 3)).T
    return np.column_stack([a, s, b]), np.column_stack([a + s * b, a < b, 2 * s])


@pytest.mark.parametrize("extension", ["csv", "json", "md", "tex", "dot", "graphml"])
def test_a_table_or_a_graph_loads_with_its_words(net, extension, tmp_path):
    net.export(tmp_path / f"n.{extension}")
    assert netspec.load(tmp_path / f"n.{extension}") == net


def test_only_a_network_with_words_is_saved_in_format_3(net, tmp_path):
    versions = []
    for own in (net, compiled("inputs a, b: bit\noutput y = a and b")):
        own.save(tmp_path / "n.npz")
        assert netspec.load(tmp_path / "n.npz") == own
        with np.load(tmp_path / "n.npz") as saved:
            header = json.loads(saved["header"].tobytes())
        versions.append((header["version"], "width" in header["columns"][0], "bit" in header["inputs"][0]))
    assert versions == [(3, True, True), (2, False, False)]


def test_a_spec_that_is_written_out_has_the_same_words_and_units(net, table, tmp_path):
    net.export(tmp_path / "n.ns")
    again = netspec.compile(tmp_path / "n.ns")
    assert (again.columns, again.targets, again.circuit.units) == (net.columns, net.targets, net.circuit.units)
    assert (again.predict(table[0]) == table[1]).all()
    net.save(tmp_path / "n.npz")
    (tmp_path / "uses.ns").write_text(
        'inputs a: uint[12]\nnetwork "n.npz"\nassert y >= a\nexpect (5, 1, 7) -> (12, 1, 2)'
    )
    assert netspec.compile(tmp_path / "uses.ns").report.ok


@pytest.mark.parametrize(
    ("extension", "precision"),
    [("h", "float64"), ("h", "float32"), ("h", "int"), ("onnx", "float32"), ("onnx", "float64")],
)
def test_code_takes_and_gives_words(net, table, extension, precision, tmp_path):
    x, y = table
    outside = [[4096, 0, 0], [0, 0, -1], [0, 2, 0], *[[0.5, 0, 0]] * (precision != "int")]
    found = exported(net, tmp_path, extension, np.vstack([x, outside]), precision)
    assert (found[: len(x)] == y).all() and np.isnan(found[len(x) :]).all()
    if extension == "onnx":
        again = netspec.load(tmp_path / "net.onnx")
        assert again.targets == net.targets and (again.predict(x) == y).all()


@pytest.mark.parametrize("extension", ["h", "onnx"])
def test_code_classifies_words_among_other_columns(extension, tmp_path):
    x, a, m = np.random.default_rng(0).integers(0, [5, 34, 2], (200, 3)).T
    wanted = np.select([a > 31, (a % 2 == 1) & (x < 2) & (m == 0), a > 20], [-1, 0, 1], -1)
    assert (exported(compiled(RULES), tmp_path, extension, np.column_stack([x, a, m])) == wanted).all()


@pytest.mark.parametrize(
    ("text", "body"),
    [
        (SPEC, "net_outputs(q, y) || y[0] != 4507 || y[1] || (net_dequantize(y, x), x[2] != 2)"),
        ("inputs a: uint[12], s: bit, b: uint[9]\nclass A = a < b\nclass B = s", "net_classify(q, y) != 1"),
        (
            "inputs a: uint[12], s, b\nclass A = s + b < 9 and a[5]\nclass B = a[5]\n"
            "expect (9, 0, 0) -> none, (32, 9, 600) -> B, (32, 0, 0) -> A",
            "net_predict(q) != 1 || net_classify(q, y) != 1",
        ),
    ],
)
def test_firmware_takes_and_gives_words(text, body, tmp_path):
    compiled(text).export(tmp_path / "net.h", "int8")
    lines = [
        "#define NET_TEST",
        '#include "net.h"',
        "int main(void) {",
        "float x[] = {4000, 1, 507}, bad[] = {4096, 0, 0};",
    ]
    lines += ["net_input_t q[NET_COLUMNS];", "int32_t y[3];"]
    lines += [f"return net_self_test() || !net_quantize(bad, q) || net_quantize(x, q) || q[0] != 4000 || {body};", "}"]
    (tmp_path / "main.c").write_text("\n".join([*lines, ""]))
    subprocess.run(["cc", "-std=c99", *STRICT, "main.c", "-o", "main"], cwd=tmp_path, check=True)
    assert subprocess.run([tmp_path / "main"]).returncode == 0


@pytest.mark.parametrize(("precision", "most"), [("float32", 24), ("int", 31)])
def test_a_word_is_refused_only_where_its_type_cannot_hold_it(precision, most, tmp_path):
    text = "inputs a, b: uint[{0}]\noutput d: uint[{0}] = a - b\noutput lt = a < b"
    top = 2**most - 1
    found = exported(compiled(text.format(most)), tmp_path, "h", np.array([[top - 1, top], [top, 2]]), precision)
    assert found.tolist() == [[top, 1], [top - 2, 0]]
    with pytest.raises(NetspecError, match=f"holds only {most} exactly"):
        compiled(text.format(most + 1)).export(tmp_path / "net.h", precision)


def test_torch_takes_and_gives_words(net, table):
    pytest.importorskip("torch")
    found = net.to_torch("float32")(np.vstack([table[0], [4096, 0, 0]])).detach().numpy()
    assert (found[:-1] == table[1]).all() and np.isnan(found[-1]).all()


def test_pictures_and_explanations_have_words(net, table):
    assert (Engine(scenes.as_numbers(net.circuit, net.spec)[0]).values(table[0]) == table[1]).all()
    text = str(net.explain([[4000, 1, 507]]))
    assert "a: a[0] to a[11]" in text and "answer: y = 4507, lt = 0, z = 2" in text
    assert net.why([[4000, 0, 507]])[0].startswith("a")
