import itertools
import random
import re
import subprocess
import sys

import numpy as np
import pytest

import netspec
from netspec.base.progress import under_way
from netspec.model.domain import Domain, Input
from netspec.model.readout import Output
from netspec.model.spec import Rows, Spec
from netspec.solve.inequalities import Allowance
from netspec.synthesis.gates import method
from netspec.synthesis.gates.bounds import Bounds
from netspec.synthesis.gates.building.splitting import fitted
from netspec.synthesis.gates.mapping.merging import merged
from netspec.synthesis.gates.mapping.restructuring import mapped, shallower
from netspec.synthesis.gates.netlist import Gate, Netlist


def every(inputs):
    return np.array(list(itertools.product((0, 1), repeat=inputs)))


def names(count, stem="x"):
    return [f"{stem}{n}" for n in range(count)]


def compiled(inputs, formulas, **options):
    lines = [f"inputs {', '.join(inputs)}: bit", *(f"output y{n} = {text}" for n, text in enumerate(formulas))]
    return netspec.compile(netspec.parse("\n".join(lines)), **{"effort": 0, **options})


def from_rows(x, y, **options):
    y = np.asarray(y, float).reshape(len(x), -1)
    inputs = tuple(Input(name, "bit") for name in names(x.shape[1]))
    outputs = tuple(Output(name, "bit") for name in names(y.shape[1], "y"))
    spec = Spec(Domain.of_inputs(inputs), outputs=outputs, rows=Rows(x * 1.0, y, np.arange(len(x))))
    return netspec.compile(spec, **{"effort": 0, **options})


def checked(net, x, max_fanin=None, max_weight=None, max_depth=None):
    """The outputs, worked in integers from the weight table, whose size must be as the summary and the limits say."""
    signals = np.asarray(x, np.int64)
    depths = [0] * signals.shape[1]
    fanin = weight = 0
    for layer in net.layers:
        weights = (layer.weights if layer.dense else layer.weights.toarray()).astype(np.int64)
        read = np.array(depths[-weights.shape[1] :])
        depths += [1 + read[row != 0].max(initial=0) for row in weights]
        fanin = max(fanin, np.count_nonzero(weights, axis=1).max())
        weight = max(weight, np.abs(weights).max())
        signals = np.hstack([signals, signals[:, -weights.shape[1] :] @ weights.T + layer.bias >= 0])
    facts = net.report.facts
    assert (facts["largest_fanin"], facts["largest_weight"], facts["depth"]) == (fanin, weight, max(depths))
    assert fanin <= (max_fanin or fanin) and weight <= (max_weight or weight) and max(depths) <= (max_depth or 10**9)
    assert net.report.ok
    return signals[:, net.taps]


def outputs_of(net, x):
    signals = [column.astype(object) for column in x.T]
    for gate in net.gates:
        total = sum((signals[signal] * weight for signal, weight in gate.weights.items()), np.zeros(len(x), object))
        signals.append((total >= gate.threshold).astype(int).astype(object))
    return [signals[net.taps[n]].tolist() for n in sorted(net.taps)]


def random_netlist(rng, inputs, gates, most_read, heaviest):
    net = Netlist(inputs)
    for _ in range(gates):
        recent = range(inputs + len(net.gates))[-inputs - 2 :]
        read = {recent[-1], *rng.sample(recent, rng.randint(1, min(most_read, len(recent))))}
        weights = {signal: rng.choice([-1, 1]) * rng.randint(1, heaviest) for signal in read}
        threshold = sum(weight for weight in weights.values() if rng.random() < 0.5) + rng.randint(0, 1)
        net.taps[rng.randrange(3)] = net.add(Gate(weights, threshold))
    return net


def within(net, bounds):
    return all(
        len(gate.weights) <= (bounds.fanin or 10**9) and abs(weight) <= (bounds.weight or 10**12)
        for gate in net.gates
        for weight in gate.weights.values()
    )


@pytest.mark.parametrize("fanin", [2, 3, 4, 6, 9, None])
def test_any_gate_is_split_exactly(fanin):
    rng = random.Random(fanin or 0)
    for weight, heaviest in itertools.product([1, 3, None], [1, 2, 9, 40]):
        net = random_netlist(rng, rng.randint(6, 11), 1, 11, heaviest)
        bounds = Bounds(fanin, weight)
        found = merged(fitted(net, bounds, fast=rng.random() < 0.3), bounds)
        x = every(net.inputs)
        assert within(found, bounds) and outputs_of(found, x) == outputs_of(net, x)


def test_merging_mapping_and_speeding_keep_the_function():
    rng = random.Random(1)
    gains = np.zeros(3, int)
    for _ in range(25):
        bounds = Bounds(rng.choice([2, 3, 4, 6, None]), rng.choice([1, 2, None]), 1)
        net = fitted(random_netlist(rng, 7, 12, 2, rng.choice([1, 2])), bounds)
        found = merged(net, bounds), mapped(net, bounds), shallower(net, bounds, Allowance(0.05))
        for each in found:
            assert within(each, bounds) and outputs_of(each, every(7)) == outputs_of(net, every(7))
        assert found[0].depth <= net.depth
        gains += [
            len(found[0].gates) < len(net.gates),
            len(found[1].gates) < len(net.gates),
            found[2].depth < net.depth,
        ]
    assert gains.min() >= 5


def random_formula(rng, x, depth):
    """Its text, and its value on these rows."""
    if depth == 0:
        n = rng.randrange(x.shape[1])
        return (f"x{n}", x[:, n]) if rng.random() < 0.6 else (f"(not x{n})", 1 - x[:, n])
    if rng.random() < 0.2:
        weights = {n: rng.randint(-5, 5) or 1 for n in rng.sample(range(x.shape[1]), 4)}
        text = " + ".join(f"({weight}) * x{n}" for n, weight in weights.items())
        return f"({text} > 1)", (x[:, list(weights)] @ list(weights.values()) > 1) * 1
    operator, ufunc = rng.choice([("and", np.bitwise_and), ("or", np.bitwise_or), ("xor", np.bitwise_xor)])
    texts, values = zip(*(random_formula(rng, x, rng.randrange(depth)) for _ in range(rng.randint(2, 4))), strict=True)
    return f"({f' {operator} '.join(texts)})", ufunc.reduce(values)


def random_limits(rng):
    fanin, weight, depth = rng.choice([2, 3, 4, 6, None]), rng.choice([1, 2, 5, None]), rng.choice([2, 3, 5, None])
    return {"max_fanin": fanin, "max_weight": weight, "max_depth": depth}


def met(build, limits):
    """A refusal must give a proof, or else a depth that can then be had."""
    try:
        return build(**limits), limits
    except netspec.NetspecError as error:
        if "impossible" in str(error):
            return None, limits
        reached = int(re.search(r"the least that it reached is (\d+)", str(error))[1])
        assert reached > limits["max_depth"]
        return build(**limits | {"max_depth": reached}), limits | {"max_depth": reached}


@pytest.mark.parametrize("inputs", [5, 22])
def test_random_formulas_within_random_limits(inputs):
    rng = random.Random(inputs)
    x = every(inputs) if inputs < 10 else np.random.default_rng(0).integers(0, 2, (400, inputs))
    accepted = 0
    for _ in range(10):
        texts, values = zip(*(random_formula(rng, x, 2) for _ in range(2)), strict=True)
        net, limits = met(lambda texts=texts, **limits: compiled(names(inputs), texts, **limits), random_limits(rng))
        if net:
            assert checked(net, x, **limits).T.tolist() == np.array(values).tolist()
            accepted += 1
    assert accepted >= 5


def test_random_tables_with_dont_cares_within_random_limits():
    rng = random.Random(3)
    numbers = np.random.default_rng(3)
    accepted = 0
    for _ in range(12):
        x = every(5)[numbers.random(32) < 0.7]
        y = numbers.choice([0, 1, np.nan], (len(x), 2), p=[0.4, 0.4, 0.2])
        net, limits = met(lambda x=x, y=y, **limits: from_rows(x, y, **limits), random_limits(rng))
        if net:
            assert not (checked(net, x, **limits) == 1 - y).any()
            accepted += 1
    assert accepted >= 6


def reachable(x, fanin, weight, depth):
    """Every function on these rows that some network within the limits gives."""
    found = {tuple(column) for column in x.T.tolist()}
    for _ in range(depth):
        vectors = np.array(list(itertools.product(range(-weight, weight + 1), repeat=fanin)))
        for read in itertools.combinations(sorted(found), fanin):
            sums = vectors @ np.array(read)
            for threshold in range(-fanin * weight, fanin * weight + 2):
                found.update(map(tuple, (sums >= threshold).astype(int).tolist()))
    return found


@pytest.mark.parametrize("limits", [(1, 1, 2), (2, 1, 1), (3, 1, 1), (4, 1, 1), (3, 2, 1)])
def test_what_is_called_impossible_is_so_and_one_level_is_decided(limits):
    rng = np.random.default_rng(sum(limits))
    options = dict(zip(["max_fanin", "max_weight", "max_depth"], limits, strict=True))
    outcomes = set()
    for case in range(16):
        x = every(4)[rng.random(16) < (0.3, 0.6, 1)[case % 3]]
        y = (x @ rng.integers(-3, 4, 4) > 0) ^ (rng.random(len(x)) < 0.03)
        possible = tuple(y.astype(int).tolist()) in reachable(x, min(limits[0], len({*map(tuple, x.T)})), *limits[1:])
        outcomes.add(possible)
        if possible:
            assert checked(from_rows(x, y, **options), x, **options).ravel().tolist() == y.tolist()
        else:
            with pytest.raises(netspec.NetspecError, match="impossible"):
                from_rows(x, y, **options)
    assert outcomes == {True, False}


@pytest.mark.parametrize(
    ("inputs", "formula", "limits", "reason"),
    [
        (5, " and ", {"max_fanin": 2, "max_depth": 2}, "y0 depends on 5 inputs, and at most 4 can reach it"),
        (30, " and not ", {"max_fanin": 5, "max_depth": 2}, "y0 depends on 30 inputs, and at most 25 can reach it"),
        (2, " xor ", {"max_depth": 1}, r"max_depth = 1 is impossible: y0 is not a threshold .* \(on\) = "),
        (30, " xor ", {"max_depth": 1}, "max_depth = 1 is impossible: y0 is not a threshold function"),
        (30, " or ", {"max_fanin": 1}, "max_fanin = 1 is impossible: y0 depends on 30 inputs"),
        (4, " xor ", {"max_fanin": 2, "max_depth": 3}, "found no network with max_depth = 3.* reached is 4"),
    ],
)
def test_refusals_give_their_reason(inputs, formula, limits, reason):
    with pytest.raises(netspec.NetspecError, match=reason):
        compiled(names(inputs), [formula.join(names(inputs))], **limits)


def test_more_effort_is_not_advised_where_it_cannot_help():
    with pytest.raises(netspec.NetspecError, match=r"use max_depth = 2$"):
        netspec.compile(netspec.parse("inputs a, b: uint[64] output y = a > b method gates(max_depth = 1)"))
    with pytest.raises(netspec.NetspecError, match="or try a larger max_fanin or effort"):
        compiled(names(4), [" xor ".join(names(4))], max_fanin=2, max_depth=3)


def test_an_input_that_does_not_matter_is_no_proof():
    formula = " and ".join([*names(4), *(f"({name} or x0)" for name in names(24)[4:])])
    net, _ = met(lambda **limits: compiled(names(24), [formula], **limits), {"max_fanin": 2, "max_depth": 2})
    assert net is not None


def test_a_network_that_breaks_a_limit_is_never_returned(monkeypatch):
    design = method.design
    monkeypatch.setattr(method, "design", lambda task, _, effort: design(task, Bounds(), effort))
    for limit in ("max_fanin", "max_weight", "max_depth"):
        with pytest.raises(netspec.NetspecError, match=f"breaks {limit} = 1"):
            compiled(names(3), ["x0 xor x1 xor x2"], **{limit: 1})


def test_counts_that_are_known_to_be_least():
    majority = compiled(names(101), [" + ".join(names(101)) + " >= 51"], effort=1).report.facts
    assert (majority["gates"], majority["gate_count"]) == (1, "proved least")
    assert majority["threshold"] == ["y0: total weight 101 (proved least)"]
    tree = compiled(names(10), [" or ".join(names(10))], max_fanin=4).report.facts
    assert (tree["gates"], tree["gate_count"], tree["depth"]) == (3, "proved least", 2)
    assert tree["threshold"] == ["y0: total weight 10 (proved least) as one gate, but built from several"]


def bits_of(numbers, width):
    return np.array([[number >> place & 1 for place in range(width)] for number in numbers])


@pytest.mark.parametrize(("width", "limits", "gates"), [(16, {"max_fanin": 5}, 8), (64, {}, 2)])
def test_a_comparison_is_a_chain(width, limits, gates):
    sums = (" + ".join(f"{1 << n} * {name}" for n, name in enumerate(names(width, stem))) for stem in "ab")
    net = compiled(names(width, "a") + names(width, "b"), [" > ".join(sums)], **limits)
    rng = random.Random(0)
    a = [rng.getrandbits(width) for _ in range(200)]
    b = [number ^ rng.getrandbits(rng.randint(0, width)) for number in a]
    found = checked(net, np.hstack([bits_of(a, width), bits_of(b, width)]), **limits)
    assert found.ravel().tolist() == [p > q for p, q in zip(a, b, strict=True)] and net.report.facts["gates"] == gates


@pytest.mark.parametrize(
    ("limits", "most"), [({"max_fanin": 4}, 64), ({"max_fanin": 4, "max_depth": 7}, 170), ({"max_depth": 2}, 64)]
)
def test_an_adder_looks_ahead_to_meet_a_depth(limits, most):
    net = netspec.compile(netspec.parse("inputs a, b: uint[32]\noutput s: uint[33] = a + b"), effort=0, **limits)
    rng = random.Random(0)
    a = [rng.getrandbits(32) for _ in range(200)]
    b = [(2**32 - 1 - number) ^ 1 << rng.randrange(32) for number in a]
    found = checked(net, np.hstack([bits_of(a, 32), bits_of(b, 32)]), **limits)
    assert found.tolist() == bits_of(map(sum, zip(a, b, strict=True)), 33).tolist()
    assert net.report.facts["gates"] <= most


def test_many_absolute_values_need_no_table():
    x = np.random.default_rng(0).integers(0, 2, (500, 22))
    formula = " + ".join(f"abs(x{n} - 0.5 * x{n + 1} - x{n + 2})" for n in range(0, 21, 3)) + " > 4 + x21"
    expected = np.abs(x[:, :21].reshape(-1, 7, 3) @ [1, -0.5, -1]).sum(axis=1) > 4 + x[:, 21]
    net = compiled(names(22), [formula], max_fanin=6)
    assert checked(net, x, max_fanin=6).ravel().tolist() == expected.tolist()


def test_the_window_search_keeps_the_limits_and_one_spec_gives_one_network():
    x = every(5)
    y = np.random.default_rng(0).integers(0, 2, (32, 2))
    limits = {"max_fanin": 4, "max_weight": 2, "max_depth": 4}
    first, second = (from_rows(x, y, effort=0.1, **limits) for _ in range(2))
    assert checked(first, x, **limits).tolist() == y.tolist()
    assert [layer.weights.tolist() for layer in first.layers] == [layer.weights.tolist() for layer in second.layers]
    assert first.report.facts["gates"] < from_rows(x, y, **limits).report.facts["gates"]


def test_small_specs_without_limits_do_not_load_numba():
    spec = "inputs a, b: uint[3]\noutput s: uint[4] = a + b"
    script = f"import sys, netspec; netspec.compile(netspec.parse({spec!r})); sys.exit('numba' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0


def test_the_first_network_for_a_table_shows_its_progress(tmp_path):
    class Display(list):
        def remove(self, stage):  # so that it keeps the stages that have ended
            pass

    chance = random.Random(0)
    rows = "".join(f"{row:06b} {chance.getrandbits(1)}\n" for row in range(64))
    (tmp_path / "a.pla").write_text(f".i 6\n.o 1\n{rows}")
    stages = Display()
    token = under_way.set(stages)
    try:
        netspec.compile(tmp_path / "a.pla", max_fanin=3, effort=0)
    finally:
        under_way.reset(token)
    assert {"Covering the table", "Factoring the cover", "Fitting gates to the limits"} <= {s.title for s in stages}
    assert all(0 < stage.done <= stage.total for stage in stages if stage.title == "Covering the table")
