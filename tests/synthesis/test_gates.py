import itertools
import re
import subprocess
import sys

import numpy as np
import pytest
from paths import SPECS

import netspec
from netspec.model.domain import Domain, Input
from netspec.model.readout import Output
from netspec.model.spec import Rows, Spec


def every(inputs):
    return np.array(list(itertools.product((0, 1), repeat=inputs)))


def compiled(text, **options):
    return netspec.compile(netspec.parse(text), **options)


def from_rows(x, y, **options):
    y = np.asarray(y, float).reshape(len(x), -1)
    inputs = tuple(Input(f"x{n}", "bit") for n in range(x.shape[1]))
    outputs = tuple(Output(f"y{n}", "bit") for n in range(y.shape[1]))
    return netspec.compile(
        Spec(Domain.of_inputs(inputs), outputs=outputs, rows=Rows(x * 1.0, y, np.arange(len(x)))), **options
    )


def by_hand(net, x):
    """The weight table, worked in integers."""
    signals = np.asarray(x, np.int64)
    for layer in net.layers:
        weights = layer.weights if layer.dense else layer.weights.toarray()
        assert (layer.kind, layer.activation) == ("gate", "step")
        assert not (weights % 1).any() and not (layer.bias % 1).any()
        sums = signals[:, -weights.shape[1] :] @ weights.T.astype(np.int64) + layer.bias.astype(np.int64)
        signals = np.hstack([signals, sums >= 0])
    return signals[:, net.taps]


def units(net):
    return sum(map(len, net.layers))


def only_gate(net):
    assert units(net) == 1 and net.report.facts["threshold"][0].endswith("(proved least)")
    return net.layers[0].weights[0].tolist(), -net.layers[0].bias[0]


def check_witness(text, x, y):
    values = {"".join(map(str, row)): value for row, value in zip(x.tolist(), y, strict=True)}
    sums = []
    for side, value in zip(text.split(": ")[1].split(" = "), (1, 0), strict=True):
        terms = re.findall(r"(?:(\d+) x )?([01]+)", side)
        assert terms and all(values[row] == value for _, row in terms)
        sums.append(sum(int(times or 1) * np.array([1, *map(int, row)]) for times, row in terms).tolist())
    assert sums[0] == sums[1]


def least_totals(inputs):
    """Every threshold function, by trying all small weights."""
    x, least = every(inputs), {}
    for weights in sorted(itertools.product(range(-4, 5), repeat=inputs), key=lambda w: sum(map(abs, w))):
        sums = x @ weights
        for threshold in range(sums.min(), sums.max() + 2):
            least.setdefault(tuple((sums >= threshold).tolist()), sum(map(abs, weights)))
    return least


@pytest.mark.parametrize(("inputs", "count", "largest"), [(1, 4, 1), (2, 14, 1), (3, 104, 2), (4, 1882, 3)])
def test_every_threshold_function_is_one_gate_of_least_weight(inputs, count, largest):
    least, x = least_totals(inputs), every(inputs)
    assert len(least) == count
    net = from_rows(x, np.array(list(least)).T, effort=0 if inputs < 4 else 1)
    assert units(net) == count and len(net.layers) == 1 and net.report.ok
    weights = np.abs(net.layers[0].weights[net.taps - inputs])
    assert weights.sum(axis=1).tolist() == list(least.values()) and weights.max() == largest


@pytest.mark.parametrize("inputs", [2, 3, 4])
def test_every_other_function_has_a_witness(inputs):
    x, least, functions = every(inputs), least_totals(inputs), every(2**inputs)
    for y in functions[np.random.default_rng(0).permutation(len(functions))[:256]]:
        if tuple(y) not in least:
            net = from_rows(x, y, effort=0)
            check_witness(net.report.facts["not_threshold"][0], x, y)
            assert units(net) > 1 and (by_hand(net, x)[:, 0] == y).all()


def test_a_witness_may_need_more_than_two_rows_a_side():
    on = [(1, 1, 1, 0, 0, 0, 0, 0, 0), (0, 0, 0, 1, 1, 1, 0, 0, 0), (0, 0, 0, 0, 0, 0, 1, 1, 1)]
    x, y = np.array([*on, *(np.roll((1, 0, 0) * 3, n) for n in range(3))]), [1, 1, 1, 0, 0, 0]
    witness = from_rows(x, y).report.facts["not_threshold"][0]
    check_witness(witness, x, y)
    assert witness.count("+") == 4


def test_textbook_gates():
    assert only_gate(compiled("inputs a, b, c: bit output y = a and b or a and c or b and c")) == ([1, 1, 1], 2)
    assert only_gate(compiled("inputs a, b, c: bit output y = a or (b and c)")) == ([2, 1, 1], 2)
    x = every(8)
    greater = x[:, :4] @ [8, 4, 2, 1] > x[:, 4:] @ [8, 4, 2, 1]
    assert only_gate(from_rows(x, greater)) == ([8, 4, 2, 1, -8, -4, -2, -1], 1)


def test_rows_left_out_are_dont_cares():
    assert only_gate(from_rows(every(4)[:10], np.arange(10) >= 5)) == ([3, 2, 1, 1], 3)
    assert units(from_rows(every(4), (np.arange(16) >= 5) & (np.arange(16) < 10))) > 1


def test_two_products_are_no_threshold_function():
    net, x = compiled("inputs a, b, c, d: bit output y = a and b or c and d"), every(4)
    witness = net.report.facts["not_threshold"][0]
    check_witness(witness, x, x[:, 0] & x[:, 1] | x[:, 2] & x[:, 3])
    assert "1100 + 0011 (on)" in witness and units(net) == 2


def test_the_examples():
    adder = netspec.compile(SPECS / "full_adder.ns")
    assert units(adder) == 2 and adder.report.rows == 8 and adder.report.facts["gate_count"] == "proved least"
    assert (by_hand(adder, every(3)) @ [2, 1] == every(3).sum(axis=1)).all()
    assert np.isnan(adder.predict([[2, 0, 0]])).all()
    assert units(netspec.compile(SPECS / "seven_segment.ns")) == 7


@pytest.mark.parametrize("inputs", [2, 3, 5, 8, 12])
def test_symmetric_functions_count(inputs):
    x = every(inputs)
    assert units(from_rows(x, x.sum(axis=1) % 2, effort=0)) <= inputs.bit_length() <= inputs // 2 + 1
    for seed in range(5):
        y = np.random.default_rng(seed).integers(2, size=inputs + 1)[x.sum(axis=1)]
        net = from_rows(x, y, effort=0)
        assert units(net) <= inputs // 2 + 1 and (by_hand(net, x)[:, 0] == y).all()


def test_arithmetic_reuses_its_outputs():
    x = every(8)
    a, b = x[:, :4] @ [8, 4, 2, 1], x[:, 4:] @ [8, 4, 2, 1]
    assert units(from_rows(x, every(5)[a + b])) == 5
    net = from_rows(x, every(8)[a * b], effort=0.3)
    assert units(net) <= 40 and (by_hand(net, x) == every(8)[a * b]).all()


def test_constants_and_copies_are_units():
    net = compiled("inputs a, b: bit output no = a and not a output yes = true output same = b output again = b")
    assert units(net) == 3 and by_hand(net, every(2)).tolist() == [[0, 1, b, b] for _, b in every(2)]


@pytest.mark.parametrize("seed", range(25))
def test_random_tables(seed):
    rng = np.random.default_rng(seed)
    x = every(rng.integers(1, 8)) if seed % 5 else np.unique(rng.integers(2, size=(90, 30 + seed)), axis=0)
    y = (rng.random((len(x), rng.integers(1, 6))) < rng.random()).astype(float)
    y[rng.random(y.shape) < rng.choice([0, 0.3, 0.8])] = np.nan
    net = from_rows(x, y, effort=0.05)
    assert net.report.ok and ((by_hand(net, x) == y) | np.isnan(y)).all()
    assert net == from_rows(x, y, effort=0.05)


def random_formula(rng, names, depth):
    """As netspec and as Python write it."""
    if not depth:
        if rng.random() < 0.7:
            return (str(rng.choice(names)),) * 2
        (p, q, r), (a, b), sign = rng.integers(1, 4, 3), rng.choice(names[:6], 2, False), rng.choice(["<", ">=", "=="])
        return f"(0.{p} * {a} + 0.{q} * {b} {sign} 0.{r})", f"({p} * {a} + {q} * {b} {sign} {r})"
    operator = rng.choice(["and", "or", "xor", "not"])
    ours, theirs = zip(*(random_formula(rng, names, depth - 1) for _ in range(rng.integers(2, 4))), strict=True)
    if operator == "not":
        return f"(not {ours[0]})", f"(not {theirs[0]})"
    return f"({f' {operator} '.join(ours)})", f"({f' {operator} '.join(theirs)})".replace("xor", "^")


@pytest.mark.parametrize("seed", range(30))
def test_random_formulas(seed):
    rng, names = np.random.default_rng(seed), list("abcdef")
    y, z = random_formula(rng, names, 3), random_formula(rng, [*names, "y"], 2)
    net = compiled(f"inputs a, b, c, d, e, f: bit output y = {y[0]} output z = {z[0]}", effort=0.02 * (seed % 2))
    wanted = eval(f"lambda a, b, c, d, e, f: [y := {y[1]}, {z[1]}]")
    assert net.report.rows == 64 and by_hand(net, every(6)).tolist() == [wanted(*row) for row in every(6).tolist()]


def test_a_long_chain_of_shared_nodes():
    links = "".join(f"region r{n + 1} = (r{n} xor {'abc'[n % 3]}) or (r{n} and b)\n" for n in range(1500))
    a, b, c = every(3).T
    wanted = a
    for n in range(1500):
        wanted = (wanted ^ (a, b, c)[n % 3]) | wanted & b
    assert (compiled(f"inputs a, b, c: bit region r0 = a {links} output y = r1500").predict(every(3)) == wanted).all()


def test_twenty_inputs_are_checked_on_every_row_and_more_are_proved():
    formula = " and ".join(f"(v_{n} or v_{n + 10})" for n in range(1, 11))
    net = compiled(f"inputs v: bit[20] output y = {formula}", effort=0)
    assert net.report.ok and net.report.rows == 2**20 and units(net) <= 10
    net = compiled(f"inputs v: bit[60] output y = {formula}", effort=0)
    assert net.report.ok and net.report.facts["equivalence"] == "proved equal to its source for all 2^60 inputs"


def test_trainers_take_formulas():
    for method in ("perceptron", "backprop"):
        net = compiled("inputs a, b: bit output y = a or b", method=method)
        assert net.report.rows == 4 and net.predict(every(2)).tolist() == [0, 1, 1, 1]


def test_inputs_that_are_not_bits_are_refused():
    with pytest.raises(netspec.NetspecError, match=r"(?s)u is 2\.5.*method perceptron"):
        compiled("inputs u outputs y: bit table {(0) -> 0 (2.5) -> 1}")


def test_rows_of_a_data_table_vote(tmp_path):
    (tmp_path / "d.csv").write_text("a,b,y\n0,0,0\n0,1,1\n1,0,1\n1,1,0\n1,1,1\n1,1,0\n")
    (tmp_path / "d.ns").write_text('data "d.csv" outputs y: bit')
    net = netspec.compile(tmp_path / "d.ns")
    assert net.report.ok and net.report.outvoted_rows == (6,) and net.predict(every(2)).tolist() == [0, 1, 1, 0]


def test_small_specs_load_no_heavy_library():
    code = "import sys, netspec; netspec.compile(sys.argv[1]); assert not {'numba', 'scipy'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code, SPECS / "seven_segment.ns"], check=True)
