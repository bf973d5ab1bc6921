import io
import json
import random
import time
import tracemalloc
import zipfile
from dataclasses import replace

import circuits
import numpy as np
import pytest
from scipy.sparse import csr_array

from netspec.base.errors import NetspecError
from netspec.convert.storage import load, save
from netspec.model.report import Report

REPORT = Report(
    ok=False,
    method="voronoi",
    rows=9,
    wrong=2,
    wrong_rows=(3, 4),
    outvoted_rows=(4,),
    expects=1,
    failures=("why",),
    notices=("a notice",),
    history=(2.0, 0.0),
    facts={"form": "layers", "n": [1]},
)


def parts(circuit, path):
    """The header and arrays, as numpy alone reads them."""
    save(circuit, REPORT, path)
    with np.load(path, allow_pickle=False) as file:
        arrays = dict(file)
    return json.loads(arrays.pop("header").tobytes()), arrays


def repack(path, header, arrays):
    np.savez(path, header=np.frombuffer(json.dumps(header).encode(), np.uint8), **arrays)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "net.npz"


@pytest.mark.parametrize("make", circuits.EVERY)
def test_round_trip(make, path):
    save(make(), REPORT, path)
    circuit, report = load(path)
    circuits.assert_same(circuit, make())
    assert report == REPORT
    assert [layer.dense for layer in circuit.layers] == [layer.dense for layer in make().layers]


@pytest.mark.parametrize(
    ("classes", "dtype"),
    [(("a", "bc"), "str"), (("a", "bc"), "bytes"), ((0.5, 2.0), "float32"), ((0, 255), "uint8")],
)
def test_label_types(classes, dtype, path):
    circuit = circuits.reading(circuits.xor(), classes=classes, label_dtype=dtype)
    save(circuit, REPORT, path)
    circuits.assert_same(load(path)[0], circuit)


def test_the_same_bytes_at_any_time_under_exactly_the_name_given(tmp_path, monkeypatch):
    save(circuits.long_digits(), REPORT, tmp_path / "a")
    monkeypatch.setattr(time, "time", lambda: 2e9)
    save(*load(tmp_path / "a"), tmp_path / "b")
    assert sorted(file.name for file in tmp_path.iterdir()) == ["a", "b"]
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()


def test_a_file_written_from_the_documentation_loads(path):
    header = {
        "format": "netspec",
        "version": 1,
        "inputs": [{"name": "x1"}, {"name": "x2", "type": "real", "range": None, "category": None}],
        "rule": "binary",
        "classes": [False, True],
        "outputs": [],
        "picture": [1, 2],
        "label_dtype": "bool",
        "covered": None,
        "layers": [{"kind": "perceptron", "activation": "sign", "shape": [1, 2], "storage": "digits"}],
        "report": {"rows": 4},
    }
    arrays = {"taps": [2], "votes": [0], "weights1": [[0.1, 0.2]], "bias1": [-0.3], "places1": [1]}
    repack(
        path,
        header,
        arrays | {"strict1": np.zeros(1, np.uint8), "digits1": np.frombuffer(b"1 2 -3", np.uint8)},
    )
    assert load(path) == (circuits.binary(), Report(ok=True, rows=4))


def test_sparse_rows_and_numpy_facts_are_saved(path):
    weights = csr_array(([2.0, 1.0], [0, 1], [0, 2]), (1, 2))
    circuit = replace(circuits.binary(), layers=(replace(circuits.binary().layers[0], weights=weights),))
    save(circuit, Report(facts={"sites": np.int64(3)}), path)
    assert load(path) == (circuit, Report(facts={"sites": 3}))


def test_a_large_sparse_network_stays_sparse(path):
    circuit = circuits.wide(100_000)
    save(circuit, REPORT, path)
    assert path.stat().st_size < 3_000_000
    assert (load(path)[0].layers[1].weights != circuit.layers[1].weights).nnz == 0


def test_foreign_files(path):
    pickled = np.array([{"a": 1}], object)
    for write in (
        lambda: path.write_bytes(b""),
        lambda: path.write_text("class A = {(0)}"),
        lambda: np.savez(path, x=np.arange(3)),
        lambda: np.savez(path, header=pickled),
        lambda: repack(path, {"format": "other"}, {}),
    ):
        write()
        with pytest.raises(NetspecError, match=r"net\.npz: error: this is not a saved network"):
            load(path)


@pytest.mark.parametrize(
    ("make", "change", "message"),
    [
        (circuits.xor, {"version": 4}, "format 4.*\nhelp: upgrade"),
        (circuits.xor, {"rule": "best"}, "no readout best"),
        (circuits.xor, {"rule": "binary"}, "needs 1 output unit"),
        (circuits.xor, {"classes": ["A", "A"]}, "twice"),
        (circuits.xor, {"label_dtype": "int64"}, "not of type"),
        (circuits.xor, {"label_dtype": "U1"}, "not of type"),
        (circuits.xor, {"label_dtype": "(9999,9999)f8"}, "not of type"),
        (circuits.xor, {"picture": [3, 3]}, "picture"),
        (circuits.xor, {"inputs": [{"name": "x"}]}, "number of columns"),
        (circuits.xor, {"report": {"rows": "many"}}, "report's rows"),
        (circuits.xor, {"taps": [8, 10]}, "not in the network"),
        (circuits.xor, {"taps": [-1, 9]}, "not in the network"),
        (circuits.xor, {"votes": [0, 2]}, "for no class"),
        (circuits.xor, {"bias1": [0, np.nan]}, "NaN"),
        (circuits.xor, {"bias1": [0.0]}, "wrong shape"),
        (circuits.xor, {"bias1": np.array([0, 0], object)}, "wrong shape or type"),
        (circuits.adder, {"votes": [0, 1, 1]}, "3 outputs"),
        (circuits.regression, {"outputs": [{"name": "y", "type": "bit"}]}, "threshold"),
        (circuits.long_digits, {"rule": "first"}, "threshold"),
        (circuits.long_digits, {"places1": [30, 30, 400, 3]}, "do not round"),
        (circuits.long_digits, {"places1": [30, 30, 10**12, 2]}, "too many places"),
        (circuits.wide, {"indices3": np.arange(300) + 1}, "not there"),
        (circuits.wide, {"indices3": np.zeros(300, int)}, "columns of layer 3 are out of order"),
        (circuits.wide, {"indptr3": [0, 400, 300]}, "rows of layer 3 are out of order"),
    ],
)
def test_each_fault_is_named(make, change, message, path):
    header, arrays = parts(make(), path)
    for key, value in change.items():
        (arrays if key in arrays else header)[key] = value
    repack(path, header, arrays)
    with pytest.raises(NetspecError, match=message):
        load(path)


@pytest.mark.parametrize("shape", [[10**9, 2], [10**5, 10**5], [10**7, 2]])
def test_a_declared_size_is_not_allocated(shape, path):
    header, arrays = parts(circuits.binary(), path)
    header["layers"][0]["shape"] = shape
    del arrays["weights1"]
    repack(path, header, arrays)
    with zipfile.ZipFile(path, "a") as archive:
        claim = io.BytesIO()
        np.lib.format.write_array_header_1_0(claim, {"descr": "<f8", "fortran_order": False, "shape": tuple(shape)})
        archive.writestr("weights1.npy", claim.getvalue())
    tracemalloc.start()
    try:
        with pytest.raises(NetspecError, match=r"limit|length"):
            load(path)
        assert tracemalloc.get_traced_memory()[1] < 2_000_000
    finally:
        tracemalloc.stop()


def test_damaged_bytes_never_give_another_network(path):
    save(circuits.long_digits(), REPORT, path)
    whole, chance = path.read_bytes(), random.Random(0)
    for _ in range(600):
        at = chance.randrange(len(whole))
        rest = chance.choice([b"", whole[at:], whole[at + 1 :], whole[at + 1 :], whole[at + 1 :]])
        path.write_bytes(whole[:at] + chance.randbytes(1) + rest)
        try:
            assert load(path) == (circuits.long_digits(), REPORT)
        except NetspecError as error:
            assert "net.npz" in str(error)


def mutate(value, chance):
    if isinstance(value, dict | list) and value and chance.random() < 0.9:
        key = chance.choice(list(value) if isinstance(value, dict) else range(len(value)))
        value = value.copy()
        value[key] = mutate(value[key], chance)
        return value
    return chance.choice([None, -1, 0, 1, 3, 10**30, 1.5, True, "", "sparse", "step", "values", [], [1, 2], {}])


@pytest.mark.parametrize("make", [circuits.rules, circuits.adder, circuits.long_digits, lambda: circuits.wide(6)])
def test_whatever_loads_from_a_mutated_file_runs(make, path):
    header, arrays = parts(make(), path)
    chance, loaded = random.Random(1), 0
    for _ in range(150):
        name = chance.choice(list(arrays))
        array = arrays[name].copy()
        array.flat[chance.randrange(array.size)] = np.array(chance.choice([-1, 0, 1, 2, 5, 49, 2**40])).astype(
            array.dtype
        )
        repack(path, *chance.choice([(mutate(header, chance), arrays), (header, arrays | {name: array})]))
        try:
            circuit, _ = load(path)
        except NetspecError:
            continue
        loaded += 1
        circuits.answer(circuit, [1] * len(circuit.inputs))
        assert circuit.meanings
    assert 0 < loaded < 150
