"""Verilog of integer networks, held to netspec's own answers and to the C."""

import random
import re

import chips
import numpy as np
import pytest
from hardware_tools import simulated, synthesised
from integer_networks import layered, rows_for, sensors, tree
from random_networks import random_columns, random_network

import netspec
from netspec.export.formats import export
from netspec.model.builder import Builder
from netspec.model.domain import Column, Domain
from netspec.model.readout import Readout

MIXED = sensors(2, mixed=True)
FINE = sensors(2, levels=4000)
SHAPES = {
    "ramps": lambda r: layered(MIXED, [5], 5, r, skip=True, reject=True),
    "ties": lambda r: layered(sensors(3, levels=6), [], 7, r, largest=2),
    "thresholds": lambda r: layered(MIXED, [6], 3, r, activation="sign", terms=3),
    "outputs": lambda r: layered(MIXED, [4], 2, r, classes=0),
    "32 bits": lambda r: layered(FINE, [4], 3, r, activation="relu", largest=3000),
    "tree": lambda r: tree(MIXED, 12, r, terms=2),
    "regression tree": lambda r: tree(FINE, 8, r, classes=0),
    "sum of trees": lambda r: tree(MIXED, 3, r, classes=2, trees=4),
}


def passes(net, folder, precision="float64", check=None):
    """The notes of an export whose test bench passes."""
    notes = export(net.circuit, folder / "net.v", precision=precision, check=check, testbench=folder / "bench.v")
    done = simulated(folder / "net.v", folder / "bench.v")
    assert done.returncode == 0 and done.stdout.startswith("PASS"), done.stdout
    return " ".join(notes)


@pytest.mark.parametrize("name", SHAPES)
def test_an_integer_network_needs_no_precision_and_keeps_its_answers(name, tmp_path):
    net = netspec.Network(SHAPES[name](np.random.default_rng(0)))
    rows = rows_for(net.circuit.domain, 100, np.random.default_rng(1))
    assert "expects netspec's answers" in passes(net, tmp_path, check=rows)
    assert len(set(re.findall(r"check\(.*, (.*)\);", (tmp_path / "bench.v").read_text()))) > 2


def test_it_takes_the_q_of_the_c_and_gives_its_position(tmp_path):
    if not chips.available("host"):
        pytest.skip("gcc is not installed")
    net = netspec.Network(SHAPES["ramps"](np.random.default_rng(0)))
    net.export(tmp_path / "net.h", "int8")
    net.export(tmp_path / "net.v", "int8")
    driver = f"""#include "{tmp_path / "net.h"}"
net_input_t q[NET_COLUMNS];
int32_t results[NET_COLUMNS + 1];
{chips.DECLARATIONS}
void prepare(const void *row) {{ net_quantize((const float *)row, q); }}
void measured(void) {{ results[NET_COLUMNS] = net_predict(q); }}
void finish(void) {{ int k; for (k = 0; k < NET_COLUMNS; k++) results[k] = q[k]; }}
"""
    rows = rows_for(MIXED, 300, np.random.default_rng(1)).astype(np.float32)
    results = chips.run_driver(driver, rows, 6, "host").results
    lines = ["module own; reg signed [7:0] a, b, c, d, e; wire signed [2:0] y; net it(a, b, c, d, e, y); initial begin"]
    lines += ['a = {}; b = {}; c = {}; d = {}; e = {}; #1 $display("%0d", y);'.format(*row) for row in results]
    (tmp_path / "own.v").write_text("\n".join([*lines, "end endmodule\n"]))
    assert simulated(tmp_path / "net.v", tmp_path / "own.v").stdout.split() == list(map(str, results[:, -1]))
    assert {-1, 0, 1} <= set(results[:, -1]) and -128 in results[:, 0] and -127 in results[:, 2]


@pytest.mark.parametrize("precision", ["int", "int8"])
def test_random_networks_with_many_ties(precision, tmp_path):
    exact = 0
    for seed in range(12):
        rng = random.Random(seed)
        net = random_network(rng, random_columns(rng, "ibcg"))
        rows = rows_for(net.circuit.domain, 30, np.random.default_rng(0), extremes=False)
        try:
            notes = passes(net, tmp_path, precision, check=rows)
        except netspec.NetspecError as error:
            assert precision == "int" and "no int form" in str(error)
            continue
        if "gets netspec's answer" in notes:
            assert "expects netspec's answers on all" in notes
            exact += 1
    assert exact >= 4


def test_many_categories_are_looked_up(tmp_path):
    column = Column("kind", "category", categories=tuple(f"k{n}" for n in range(70)), others=True)
    builder = Builder(Domain.of_columns([column, Column("n", "int", (3, 9))]))
    weights = np.random.default_rng(0).integers(-9, 10, 142) * 1.0
    builder.connect("linear", "identity", np.repeat([0, 1], 71), np.tile(builder.inputs, 2), weights, [0.0, 0.0])
    net = netspec.Network(builder.finish(Readout("largest", ("A", "B"))))
    assert "netspec's answers on all 497 rows" in passes(net, tmp_path, "int", check=np.array([[1.0, 4]]))
    assert "kind_weight" in (tmp_path / "net.v").read_text()


def test_a_rounded_network_says_that_it_is(tmp_path):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(300, 2))
    net = netspec.fit(x, x @ [1, 0.7] > 0.2, "linear")
    with pytest.raises(netspec.NetspecError, match="--precision int8"):
        net.export(tmp_path / "net.v")
    assert "expects the rounded network's answers" in passes(net, tmp_path, "int8", x)


def test_yosys_synthesises_it(tmp_path):
    net = netspec.Network(layered(sensors(1, mixed=True), [2], 3, np.random.default_rng(0), largest=3, terms=2))
    net.export(tmp_path / "net.v")
    assert ".outputs position[0] position[1] position[2]" in synthesised(tmp_path / "net.v").read_text()
