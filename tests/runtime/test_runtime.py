import multiprocessing
import pickle
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
from circuits import random_circuit, random_logic, tenths
from oracles import by_hand
from paths import SPECS, by_accelerator, by_reference
from scipy.sparse import csr_array

import netspec
from netspec.model.circuit import Circuit
from netspec.model.domain import Domain, Input
from netspec.model.layer import Layer
from netspec.model.readout import Readout


def test_the_reference_gives_what_the_table_gives_by_hand():
    rng = np.random.default_rng(0)
    for _ in range(200):
        circuit = random_circuit(rng)
        x = np.vstack([tenths(rng, 20, len(circuit.inputs)) * scale for scale in (1, 1e-310, 1e308)])
        assert by_reference(circuit, x).tolist() == [by_hand(circuit, row) for row in x]


@pytest.mark.parametrize("stored", [np.asarray, csr_array])
def test_the_reference_reads_only_the_columns_that_skipping_gates_use(stored):
    rng = np.random.default_rng(0)
    for _ in range(20):
        circuit = random_logic(rng, 3)
        circuit = replace(circuit, layers=tuple(replace(own, weights=stored(own.weights)) for own in circuit.layers))
        x = tenths(rng, 20, 3)
        assert by_reference(circuit, x).tolist() == [by_hand(circuit, row) for row in x]


@pytest.mark.parametrize("inputs", [1, 2, 3, 6])
def test_hand_built_logic_is_accelerated_exactly(inputs):
    rng, accelerated = np.random.default_rng(inputs), 0
    for _ in range(25):
        circuit = random_logic(rng, inputs)
        x = np.vstack([tenths(rng, 3000, inputs), tenths(rng, 5, inputs) * 1e308, rng.normal(size=(3000, inputs))])
        expected = by_reference(circuit, x)
        assert expected[:20].tolist() == [by_hand(circuit, row) for row in x[:20]]
        if len(set(expected)) > 1:
            assert (by_accelerator(circuit, x) == expected).all()
            accelerated += 1
    assert accelerated > 10


@pytest.mark.parametrize("scale", [1, 1e-160, 1e40, 1e300])
def test_the_winner_accelerator_survives_any_magnitude(scale):
    rng = np.random.default_rng(0)
    weights = tenths(rng, 9, 5)
    weights[0] *= 1e9
    circuit = Circuit(
        Domain.numbered(5), (Layer("linear", "identity", weights, tenths(rng, 9)),), Readout("largest", tuple(range(9)))
    )
    x = np.vstack([tenths(rng, 70, 5) * scale, tenths(rng, 60, 5)])
    assert by_accelerator(circuit, x).tolist() == [by_hand(circuit, row) for row in x]


@pytest.mark.parametrize("form", ["layers", "winner"])
@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf])
def test_nan_and_infinity_never_get_a_class(form, bad):
    net = netspec.compile(SPECS / "xor.ns", form=form)
    x = np.random.default_rng(0).random((100, 2))
    x[7, 1] = bad
    for run in (by_reference, by_accelerator):
        assert np.flatnonzero(run(net, x) == -1).tolist() == [7]
    for call in (net.predict, net.predict_index, net.outputs):
        with pytest.raises(netspec.NetspecError, match="row 7"):
            call(x)


def test_an_input_outside_its_range_has_no_class():
    net = netspec.compile(SPECS / "xor.ns")
    net = netspec.Network(replace(net.circuit, domain=Domain.of_inputs([Input("x1", range=(0, 4)), Input("x2")])))
    x = [[4, 9], [4.000000000000001, 9], [-1, 0]]
    assert net.predict(x).tolist() == ["S2", None, None]
    assert by_accelerator(net, x).tolist() == [1, -1, -1]


@pytest.mark.parametrize("labels", [[3, 7], [0.5, 1.5], [False, True], ["a", "bb"], np.array([1, 2], np.uint8)])
def test_labels_come_back_in_their_own_type(labels, tmp_path):
    netspec.fit([[0], [1]], np.array(labels), method="voronoi").save(tmp_path / "n.npz")
    answers = netspec.load(tmp_path / "n.npz").predict([[0], [1]])
    assert answers.dtype == np.array(labels).dtype and answers.tolist() == list(labels)


def test_any_layout_of_the_rows_gives_the_same_answers():
    net, x = (
        netspec.compile(SPECS / "spirals.ns"),
        np.random.default_rng(0).integers(-48, 48, (150_000, 2)) / 8,
    )
    expected = net.predict_index(x)
    for other in (x.astype(np.float32), np.asfortranarray(x), np.repeat(x, 2, axis=1)[:, ::2]):
        assert (net.predict_index(other) == expected).all()
    assert net.predict(np.empty((0, 2))).shape == (0,)


@pytest.mark.parametrize("call", ["predict_index", "outputs"])
def test_working_memory_is_not_rows_times_units(call):
    net, x = netspec.compile(SPECS / "spirals.ns"), np.random.default_rng(0).normal(size=(100_000, 2))
    net.predict(x)
    tracemalloc.start()
    getattr(net, call)(x)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < len(x) * len(net.layers[0]) * 8 / 10


def _answers(net, x):
    return net.predict_index(x)


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.parametrize("form", ["layers", "winner"])
def test_threads_forks_and_pickles(form):
    net, x = (
        netspec.compile(SPECS / "spirals.ns", form=form),
        np.random.default_rng(0).normal(size=(300_000, 2)) * 3,
    )
    with ThreadPoolExecutor(4) as threads:
        results = list(threads.map(net.predict_index, [x] * 8))
    with multiprocessing.get_context("fork").Pool(1) as child:
        results.append(child.apply_async(_answers, (net, x)).get(60))
    copy = pickle.loads(pickle.dumps(net))
    assert copy == net and copy.spec is None
    assert all((result == results[0]).all() for result in results)
    assert (results[0][:3000] == by_reference(net, x[:3000])).all()


def test_an_edited_graph_with_gaps_stays_right():
    graph = netspec.compile(SPECS / "spirals.ns").graph
    graph.remove_node("A3")
    graph.nodes["O1"]["bias"] -= 1
    net, x = netspec.from_graph(graph), np.random.default_rng(0).uniform(-7, 7, (20_000, 2))
    answers = by_accelerator(net, x)
    assert (answers == -1).any() and (answers == by_reference(net, x)).all()
