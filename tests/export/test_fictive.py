"""Thresholds, as the weights of a fictive input of -1."""

import csv
import json
from fractions import Fraction

import circuits
import numpy as np
import pytest
from command import netspec_command
from paths import SPECS

import netspec

TABLES = [".csv", ".json", ".md", ".tex", ".dot"]


@pytest.mark.parametrize("extension", TABLES)
def test_a_table_loads_back_as_the_same_network(tmp_path, extension):
    rng = np.random.default_rng(1)
    named = circuits.renamed(circuits.xor(), "fictive", "threshold")
    for circuit in [named, *(make() for make in circuits.EVERY), *(circuits.random_circuit(rng) for _ in range(10))]:
        path = tmp_path / f"a{extension}"
        netspec.Network(circuit).export(path, fictive=True)
        assert "fictive input" in path.read_text("utf-8")
        circuits.assert_same(netspec.load(path).circuit, circuit)


def test_a_threshold_is_the_negative_of_the_bias(tmp_path):
    wanted = ["2", "2", "1.5", "1.5", "1.5", "1.5", "-0.5", "-0.5"]
    lines = netspec_command("compile", SPECS / "xor.ns", "--fictive", "-o", tmp_path / "a.csv").stdout.splitlines()
    assert [
        line.split(")")[1].split()[0] for line in lines if line.startswith(("hyperplane ", "and ", "or "))
    ] == wanted
    rows = csv.DictReader((tmp_path / "a.csv").read_text().splitlines())
    assert [row["value"] for row in rows if row["entry"] in ("threshold", "bias")] == wanted
    netspec_command("export", SPECS / "xor.ns", "--fictive", "-o", tmp_path / "a.json")
    layers = json.loads((tmp_path / "a.json").read_text())["layers"]
    assert [str(unit["threshold"]) for layer in layers for unit in layer["units"]] == wanted


@pytest.mark.parametrize(
    ("extension", "old", "new", "complaint"),
    [
        (".json", '"threshold": 2,', '"threshold": 2, "bias": -2,', "two biases or thresholds"),
        (".csv", "rule,", "bias,1,hyperplane,sign,false,H1,,-2\nrule,", "two biases or thresholds"),
        (".dot", 'style=dotted, label="-1"', 'label="1"', "must be -1"),
        (".dot", 'fictive -> n2 [label="2", w="2"]', "", "no bias or threshold"),
    ],
)
def test_an_edit_that_leaves_a_doubt_is_refused(tmp_path, extension, old, new, complaint):
    path = tmp_path / f"a{extension}"
    netspec.compile(SPECS / "xor.ns").export(path, fictive=True)
    path.write_text(path.read_text().replace(old, new, 1))
    with pytest.raises(netspec.NetspecError, match=complaint):
        netspec.load(path)


def test_formats_that_cannot_show_it_say_so(tmp_path):
    for name in ("a.h", "a.ns", "a.graphml"):
        assert (
            ".dot" in netspec_command("export", SPECS / "xor.ns", "--fictive", "-o", tmp_path / name, status=2).stderr
        )
    assert not list(tmp_path.iterdir())


def tuples(cell):
    return np.array([list(map(Fraction, part.split(", "))) for part in cell.strip("()").split(") (")])


@pytest.mark.parametrize(
    ("name", "method"), [("three_bands.ns", None), ("and_perceptron.ns", None), ("and_perceptron.ns", "perceptron")]
)
def test_a_trace_can_be_worked_by_hand(name, method):
    options = ["--method", method] if method else []
    lines = netspec_command("train", SPECS / name, "--format", "csv", "--fictive", *options).stdout.splitlines()
    weights = tuples(next(line for line in lines if "At first" in line).split("= ")[1].replace(";", ",").rstrip("."))
    rows = list(csv.DictReader(line for line in lines if not line.startswith("#")))
    for row in rows:
        x = tuples(row["input"])[0]
        assert x[-1] == -1 and "new bias" not in row and (weights @ x).tolist() == tuples(row["net input"])[0].tolist()
        weights = tuples(row["new weights"])
    net = netspec.compile(SPECS / name, method, trace=True)
    assert weights[:, -1].astype(float).tolist() == (-net.layers[0].bias).tolist()
    shown = net.trace.shown(fictive=True)
    assert shown.shown(fictive=True).rows == shown.rows == tuple(tuple(row.values()) for row in rows)
