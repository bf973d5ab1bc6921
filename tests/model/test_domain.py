import itertools
import pickle

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from circuits import layer
from command import netspec_command
from paths import by_accelerator, by_reference

import netspec
from netspec.model.circuit import Circuit
from netspec.model.domain import Column, Domain, Input
from netspec.model.readout import Readout

NAN = float("nan")
COLUMNS = (
    Column("speed", "real", (0, 9), gaps=True, fill=4.5),
    Column("mode", "category", categories=("manual", "auto", "rtl"), others=True, gaps=True),
    Column("sats", "int", (-0.5, 2.5)),
    Column("side", "category", categories=("left", "right")),
    Column("armed", "bit"),
)
VALUES = (-2, -1, 0, 0.5, 1, 2, 3, 9.5, NAN, np.inf)


def allowed(speed, mode, sats, side, armed):
    return (
        (speed != speed or 0 <= speed <= 9)
        and (mode != mode or mode in (-1, 0, 1, 2))
        and sats in (0, 1, 2)
        and side in (0, 1)
        and armed in (0, 1)
    )


def encoded(speed, mode, sats, side, armed):
    speeds = [4.5 if speed != speed else speed, speed != speed]
    return [*speeds, mode == 0, mode == 1, mode == 2, mode != mode, sats, side == 0, side == 1, armed]


def every_row():
    return np.array(list(itertools.product(VALUES, repeat=5)))


def network():
    weights = [[1, 2, 3, 0, 0, -2, 0, 1, 0, 0], [0, 0, 0, 4, 0, 1, 2, 0, 1, 0], [-1, 5, 0, 0, 4, 3, 0, 0, 0, 3]]
    layers = (layer("linear", "identity", weights, [0, 0.25, 0.5]),)
    return netspec.Network(Circuit(Domain.of_columns(COLUMNS), layers, Readout("largest", ("a", "b", "c"))))


def test_exactly_the_rows_of_the_domain_get_an_answer():
    net, x = network(), every_row()
    inside = np.array([allowed(*row) for row in x.tolist()])
    inputs = np.array([encoded(*row) for row in x[inside].tolist()], float)
    expected = np.full(len(x), -1)
    expected[inside] = (inputs @ net.layers[0].weights.T + net.layers[0].bias).argmax(axis=1)
    assert set(expected) == {-1, 0, 1, 2}
    assert (by_reference(net, x) == expected).all() and (by_accelerator(net, x) == expected).all()


@pytest.mark.filterwarnings("ignore:column mode has a new category")
def test_gaps_and_other_categories_are_read_from_frames_files_and_points(tmp_path):
    net = network()
    frame = pd.DataFrame({"speed": [NAN, 1, 2], "mode": ["auto", None, "new"], "sats": 1, "side": "left", "armed": 0})
    expected = by_reference(net, [[NAN, 1, 1, 0, 0], [1, NAN, 1, 0, 0], [2, -1, 1, 0, 0]])
    assert net.predict_index(frame).tolist() == expected.tolist() and expected.min() >= 0
    net.save(tmp_path / "net.npz")
    frame.to_csv(tmp_path / "rows.csv", index=False)
    labels = [net.classes[n] for n in expected]
    assert netspec_command("run", tmp_path / "net.npz", tmp_path / "rows.csv").stdout.split()[1:] == labels
    assert netspec_command("run", tmp_path / "net.npz", "--point", "2,new,1,left,0").stdout.split()[1] == labels[2]
    with pytest.raises(netspec.NetspecError, match=r"row 0 .* unknown category"):
        net.predict(frame.assign(side="up"))


def test_a_domain_survives_every_file(tmp_path):
    whole = network().circuit
    inputs = [whole.inputs[n] for n in (3, 0)]  # of the categories and columns, most go unread
    layers = (layer("linear", "identity", np.eye(2), [0, 0]),)
    for circuit in (whole, Circuit(Domain(COLUMNS, tuple(inputs)), layers, Readout("largest", (0, 1), temperature=2))):
        net = netspec.Network(circuit)
        net.save(tmp_path / "net.npz")
        net.export(tmp_path / "net.graphml")
        from_file = netspec.from_graph(nx.read_graphml(tmp_path / "net.graphml"))
        for copy in (netspec.load(tmp_path / "net.npz"), from_file, pickle.loads(pickle.dumps(net))):
            assert copy == net and copy.columns == COLUMNS


def test_bits_that_name_no_category_or_two_get_no_answer():
    frame = pd.DataFrame({"isle": list("NSNS"), "mass": [1, 2, 3, 4]})
    net = netspec.fit(frame, list("abab"), "voronoi")
    assert net.predict([[1, 0, 1], [0, 1, 2]]).tolist() == ["a", "b"]
    for bits in ([0, 0], [1, 1], [0.5, 0.5], [2, 0]):
        with pytest.raises(netspec.NetspecError, match="unknown category"):
            net.predict([[*bits, 1]])


@pytest.mark.parametrize(
    ("columns", "inputs", "message"),
    [
        ([Column("a"), Column("a")], [], "twice"),
        ([Column("a")], [Input("b")], "reads no column"),
        ([Column("a")], [Input("a", "bit")], "does not fit"),
        ([Column("a")], [Input("g", "bit", gap="a")], "does not fit"),
        ([Column("a", "category", categories=("x",))], [Input("a=y", "bit", category=("a", "y"))], "does not fit"),
        ([Column("a", "category")], [], "needs categories"),
        ([Column("a", range=(2, 1))], [], "lower first"),
        ([Column("a", "int", gaps=True, fill=0.5)], [], "stands in for a missing value"),
    ],
)
def test_a_domain_that_contradicts_itself_is_refused(columns, inputs, message):
    with pytest.raises(netspec.NetspecError, match=message):
        Domain(tuple(columns), tuple(inputs))
