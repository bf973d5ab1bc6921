import random

import numpy as np
import pytest

from netspec.synthesis.gates.annealing.improving import improved
from netspec.synthesis.gates.annealing.windows import Graph
from netspec.synthesis.gates.bounds import Bounds
from netspec.synthesis.gates.netlist import Gate, Netlist
from netspec.synthesis.gates.tables import Table


def outputs(net, x):
    """With plain sums, for a row of `x` for each input."""
    signals = list(x.astype(np.int32))
    for weights, threshold in net.gates:
        total = sum((weight * signals[source] for source, weight in weights.items()), np.zeros(x.shape[1], np.int32))
        signals.append((total >= threshold).astype(np.int32))
    return np.array([signals[net.taps[n]] for n in sorted(net.taps)], bool)


def every_row(inputs):
    return (np.arange(1 << inputs) >> np.arange(inputs)[:, None]) & 1


def random_netlist(chance, inputs, gates, fanin, weight):
    net = Netlist(inputs)
    for signal in range(inputs, inputs + gates):
        sources = chance.sample(range(max(0, signal - inputs - 6), signal), min(signal, chance.randint(1, fanin)))
        weights = {source: chance.choice([-1, 1]) * chance.randint(1, weight) for source in sources}
        low = sum(min(0, each) for each in weights.values())
        net.add(Gate(weights, low + chance.randint(1, sum(map(abs, weights.values())))))
    net.taps = dict(enumerate(chance.sample(range(inputs + gates // 2, inputs + gates), 6)))
    return net


@pytest.mark.parametrize("inputs", [1, 5, 9, 17])  # the last is too many for one window
def test_outputs_stay_and_bounds_hold(inputs):
    chance = random.Random(inputs)
    x = every_row(inputs)
    saved = 0
    for _ in range(8):
        fanin, weight = chance.choice([2, 3, 6, 11]), chance.choice([1, 2, 5])
        net = random_netlist(chance, inputs, 60, fanin, weight)
        bounds = Bounds(fanin, weight, chance.choice([None, net.depth]))
        found = improved(net, bounds, 0.02)
        assert np.array_equal(outputs(found, x), outputs(net, x))
        assert bounds.hold(found)
        saved += len(net.swept().gates) - len(found.gates)
    assert saved > 8


def test_a_tables_dont_cares_are_used_and_its_other_rows_kept():
    chance = random.Random(0)
    rng = np.random.default_rng(0)
    gained = 0
    for _ in range(5):
        net = random_netlist(chance, 10, 60, 3, 2)
        x = every_row(10)[:, rng.permutation(1024)[:70]].astype(bool)
        wanted = outputs(net, x)
        cared = rng.random(wanted.shape) < 0.6
        found = improved(net, Bounds(3), 0.03, Table(x, wanted & cared, ~wanted & cared))
        assert np.array_equal(outputs(found, x)[cared], wanted[cared])
        gained += len(improved(net, Bounds(3), 0.03).gates) - len(found.gates)
    assert gained > 0


def test_an_adder_of_ands_and_ors_becomes_two_gates_a_bit():
    net = Netlist(9)

    def xor(a, b):
        both = net.add(Gate({a: 1, b: 1}, 2))
        return net.add(Gate({net.add(Gate({a: 1, b: 1}, 1)): 1, both: -1}, 1)), both

    carry = 8
    for bit in range(4):
        half, first = xor(bit, 4 + bit)
        net.taps[bit], second = xor(half, carry)
        carry = net.add(Gate({first: 1, second: 1}, 1))
    net.taps[4] = carry
    found = improved(net, Bounds(4), 0.5)
    assert len(found.gates) == 8
    assert found == improved(net, Bounds(4), 0.5)


def test_no_gate_that_may_change_leads_to_a_leaf():
    chance = random.Random(1)
    fixed = 0
    for _ in range(20):
        graph = Graph(random_netlist(chance, 20, 120, 3, 1))
        window = graph.window(chance.choice(sorted(graph.gates)), 10, 40, chance)
        reached = set(window.gates)
        for signal in sorted(graph.gates):
            if reached & graph.gates[signal].weights.keys():
                reached.add(signal)
        assert not reached & {*window.leaves, *window.fixed}
        assert len(window.leaves) <= 10
        fixed += len(window.fixed)
    assert fixed
