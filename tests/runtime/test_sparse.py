from dataclasses import replace

import circuits
import numpy as np
import pytest
from circuits import random_circuit, tenths
from oracles import by_hand

from netspec.model.readout import Output, Readout
from netspec.runtime.engine import Engine
from netspec.runtime.sparse import Sparse


def accelerated(circuit):
    engine = Engine(circuit)
    engine.accelerators._spent = np.inf
    engine.accelerators._tuner = engine.accelerators._sparse_tuner
    return engine


def awkward_rows(rng, width):
    """Round numbers, which often tie; others; and the extremes."""
    return np.vstack([rng.normal(size=(40, width)), *(tenths(rng, 20, width) * scale for scale in (1, 1e-310, 1e308))])


def test_any_network_gives_what_its_table_gives_by_hand():
    rng = np.random.default_rng(0)
    settled = 0
    for _ in range(150):
        circuit = random_circuit(rng)
        x = awkward_rows(rng, len(circuit.inputs))
        engine = accelerated(circuit)
        engine.classify(x[:40])
        assert isinstance(engine.accelerators._accelerator, Sparse)
        assert engine.classify(x).tolist() == [by_hand(circuit, row) for row in x]
        unsure = engine.accelerators._accelerator.classify(x[:40], np.empty(40, np.int64))
        settled += 40 - (0 if unsure is None else len(unsure))
    assert settled > 150 * 40 * 0.7


def test_outputs_and_probabilities_agree_with_the_table():
    rng = np.random.default_rng(1)
    for _ in range(60):
        circuit = random_circuit(rng)
        targets = tuple(Output(f"y{n}") for n in range(len(circuit.taps)))
        values = replace(circuit, readout=Readout("values", targets=targets))
        x = awkward_rows(rng, len(circuit.inputs))[:80]
        expected = np.array([by_hand(values, row) for row in x], float)
        engine = accelerated(values)
        np.testing.assert_allclose(engine.values(x), expected, atol=1e-14)
        assert engine.accelerators._runner is not None
        shares = accelerated(circuits.reading(circuit, rule="largest")).probabilities(x)
        np.testing.assert_allclose(shares, np.exp(expected) / np.exp(expected).sum(axis=1, keepdims=True))


@pytest.mark.parametrize(
    "arrange", [np.asfortranarray, lambda x: x[::-1][::-1], lambda x: np.tile(x, 2)[:, :2], np.float32, np.int16]
)
def test_rows_may_lie_in_memory_in_any_way(arrange):
    circuit = circuits.xor()
    x = np.random.default_rng(0).integers(-3, 7, (77, 2)).astype(float)
    assert accelerated(circuit).classify(arrange(x)).tolist() == [by_hand(circuit, row) for row in x]


def test_a_threshold_on_one_number_needs_no_second_look():
    circuit = circuits.xor()
    x = np.array([[2, 2], [2, np.nextafter(2, 0)], [np.nan, 0], [0, np.inf]])
    answers = np.empty(4, np.int64)
    assert not len(Sparse(circuit, x[:2]).classify(x, answers)) and answers.tolist() == [1, 0, -1, -1]
