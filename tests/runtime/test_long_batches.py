import numpy as np
import pytest

import netspec
from netspec.model.circuit import Circuit
from netspec.model.columns import Column
from netspec.model.domain import Domain
from netspec.model.layer import Layer
from netspec.model.readout import Readout


def network(activation, units, readout, column_range=None):
    rng = np.random.default_rng(0)
    layer = Layer("linear", activation, rng.normal(size=(units, 5)), rng.normal(size=units))
    domain = Domain.of_columns(Column(f"x{n}", range=column_range) for n in range(1, 6))
    net = netspec.Network(Circuit(domain, (layer,), readout))
    for engine in (net.engine, net.engine._of_scores or net.engine):
        engine.accelerators._spent = np.inf
    return net, layer


@pytest.mark.parametrize("column_range", [None, (-1.7e308, 1.7e308)])
@pytest.mark.parametrize("rule", ["largest", "binary"])
def test_probabilities_are_the_softmax_of_each_class_s_best_score(rule, column_range):
    special = pytest.importorskip("scipy.special")
    x = np.random.default_rng(1).normal(size=(1001, 5)) * np.geomspace(0.01, 300, 1001)[:, None]
    if rule == "largest":
        readout = Readout(rule, tuple("abcd"), taps=np.arange(5, 10), votes=np.array([2, 0, 2, 3, 0]), temperature=0.7)
        net, layer = network("identity", 5, readout, column_range)
        s = (x @ layer.weights.T + layer.bias).T
        scores = [np.maximum(s[1], s[4]), np.full(len(x), -np.inf), np.maximum(s[0], s[2]), s[3]]
    else:
        net, layer = network("sign", 1, Readout(rule, tuple("ab"), temperature=0.7), column_range)
        scores = [np.zeros(len(x)), x @ layer.weights[0] + layer.bias[0]]
    expected = special.softmax(np.transpose(scores) / 0.7, axis=1)
    assert np.allclose(net.predict_proba(x), expected, rtol=1e-11, atol=1e-320)
    engine = net.engine._of_scores or net.engine
    assert engine.accelerators._runner if column_range else engine.accelerators._scores
    assert np.allclose(net.predict_proba(np.asfortranarray(x)[::-1]), expected[::-1], rtol=1e-11, atol=1e-320)
    x[5] = 1e308
    assert net.predict_proba(x)[5].sum() == 1
    x[7, 1] = np.nan
    with pytest.raises(netspec.NetspecError, match="row 7"):
        net.predict_proba(x)


@pytest.mark.parametrize("types", [float, int, {"x2": int, "x4": np.float32}])
def test_a_long_frame_gets_the_answers_of_its_array(types):
    pandas = pytest.importorskip("pandas")
    net, layer = network("identity", 3, Readout("largest", (0, 1, 2)))
    x = np.random.default_rng(1).integers(-99, 99, (50_003, 5)).astype(float)
    frame = pandas.DataFrame(x, columns=[f"x{n}" for n in range(1, 6)]).astype(types)
    for given in (frame, frame.iloc[:, ::-1]):
        assert (net.predict(given) == (x @ layer.weights.T + layer.bias).argmax(axis=1)).all()
        assert np.allclose(net.predict_proba(given), net.predict_proba(x))
    with pytest.raises(netspec.NetspecError, match=r"row 9 .* x3"):
        net.predict(frame.assign(x3=frame.x3.where(frame.index != 9)))


@pytest.mark.parametrize("units", [2, 3, 7, 12])
def test_the_winner_is_found_however_units_pair_up_across_classes(units):
    rng = np.random.default_rng(units)
    x = rng.normal(size=(3000, 5)).astype(np.float32)
    for _ in range(5):
        votes = rng.integers(4, size=units)
        net, layer = network(
            "identity", units, Readout("largest", (0, 1, 2, 3), taps=5 + np.arange(units), votes=votes)
        )
        expected = votes[(x.astype(float) @ layer.weights.T + layer.bias).argmax(axis=1)]
        for given in (x, x.astype(float), np.asfortranarray(x)):
            assert (net.predict(given) == expected).all()
        assert len(net.engine._accelerated(net.engine.accelerators._accelerator, x, np.zeros(len(x), int))) < 10
