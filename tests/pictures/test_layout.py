"""The diagram's layout, measured with shapely."""

from itertools import combinations

import numpy as np
import pytest
import shapely
from paths import SPECS

import netspec
from netspec.model.builder import Builder
from netspec.model.domain import Domain
from netspec.model.readout import Output, Readout
from netspec.pictures import scenes


def ripple_adder(bits):
    lines = [f"inputs {', '.join(f'{letter}{n}' for letter in 'ab' for n in range(bits))}: bit"]
    for n in range(bits):
        total = f"a{n} + b{n}" + (f" + c{n - 1}" if n else "")
        lines += [f"unit c{n} = step({total} - 2) unit u{n} = step({total} - 2 * c{n} - 1) output s{n} = u{n}"]
    return netspec.compile(netspec.parse("\n".join(lines))).circuit


def from_points(count):
    x = np.random.default_rng(0).uniform(0, 10, (count, 2)).round(1)
    return netspec.fit(x, np.arange(count) % 3, "voronoi").circuit


def tangle(seed, sizes):
    """Each unit reads two signals from anywhere before it."""
    random = np.random.default_rng(seed)
    builder = Builder(Domain.numbered(sizes[0]))
    for size in sizes[1:]:
        sources = random.integers(0, builder.signals, 2 * size)
        builder.connect(
            "gate", "step", np.arange(size).repeat(2), sources, random.choice([-3.0, 1, 2], 2 * size), np.ones(size)
        )
    return builder.finish(Readout("values", targets=tuple(Output(f"y{n}", "bit") for n in range(sizes[-1]))))


CIRCUITS = {
    "seven_segment": lambda: netspec.compile(SPECS / "seven_segment.ns").circuit,
    "geofence": lambda: netspec.compile(SPECS / "geofence.ns").circuit,
    "adder": lambda: ripple_adder(8),
    "points": lambda: from_points(18),
    "tangle": lambda: tangle(0, [6, *[6] * 10]),
}


def weights_of(circuit):
    return {
        (circuit.first_source(n) + column, circuit.starts[n] + unit): weight
        for n, layer in enumerate(circuit.layers)
        for (unit, column), weight in np.ndenumerate(layer.weights)
        if weight
    }


def crossings(layout):
    lines = [(edge, shapely.LineString(edge.route)) for edge in layout.edges]
    apart = (
        pair for pair in combinations(lines, 2) if len({e for edge, _ in pair for e in (edge.source, edge.target)}) == 4
    )
    return sum(one.intersects(other) for (_, one), (_, other) in apart)


@pytest.mark.parametrize("fictive", [False, True])
@pytest.mark.parametrize("name", CIRCUITS)
def test_every_unit_and_weight_is_there_and_no_wire_touches_another_unit(name, fictive):
    circuit = CIRCUITS[name]()
    layout = scenes.layout(circuit, fictive)
    nodes = {node.signal: node for node in layout.nodes}
    assert not layout.boxes and [node.name for node in layout.nodes if node.signal >= 0] == list(circuit.signal_names)
    assert {(e.source, e.target): e.weight for e in layout.edges if e.source >= 0} == weights_of(circuit)
    thresholds = {e.target: e.weight for e in layout.edges if e.source < 0}
    biases = np.concatenate([layer.bias for layer in circuit.layers])
    assert thresholds == (dict(enumerate(-biases, circuit.starts[0])) if fictive else {})

    centres = {signal: shapely.Point(node.x, node.y) for signal, node in nodes.items()}
    assert min(a.distance(b) for a, b in combinations(centres.values(), 2)) > 2 * layout.radius
    for edge in layout.edges:
        line = shapely.LineString(edge.route)
        assert np.allclose(edge.route[[0, -1]], [(nodes[n].x, nodes[n].y) for n in (edge.source, edge.target)])
        others = [centre for signal, centre in centres.items() if signal not in (edge.source, edge.target)]
        assert shapely.distance(line, others).min() > layout.radius
        assert ((edge.route >= layout.box[0]) & (edge.route <= layout.box[1])).all()
        if edge.label:
            assert line.distance(shapely.Point(edge.spot)) < 1e-9
            assert float(edge.label.replace("−", "-").lstrip("≈")) == pytest.approx(edge.weight, rel=0.01)
        elif edge.source < 0:
            assert nodes[edge.target].caption.startswith("θ")
        else:
            assert edge.strength is not None or abs(edge.weight) == 1


def test_an_adders_inputs_are_paired_so_that_few_wires_cross():
    layout = scenes.layout(ripple_adder(8))
    inputs = sorted((node for node in layout.nodes if node.bias is None), key=lambda node: node.y)
    assert [node.name[1] for node in inputs[::2]] == [node.name[1] for node in inputs[1::2]]
    assert crossings(layout) <= 4 * 8  # three wires into each of two gates must cross three times


def test_a_shuffled_tree_is_drawn_without_crossings():
    random = np.random.default_rng(0)
    builder = Builder(Domain.numbered(32))
    signals = builder.inputs
    while (size := len(signals) // 2) >= 1:
        units = np.arange(size).repeat(2)
        signals = builder.connect("gate", "step", units, random.permutation(signals), np.ones(2 * size), -np.ones(size))
    assert crossings(scenes.layout(builder.finish(Readout("binary", (0, 1))))) == 0


def test_a_small_network_keeps_the_order_of_its_table():
    layout = scenes.layout(netspec.compile(SPECS / "xor.ns").circuit)
    assert sorted(layout.nodes, key=lambda node: (node.x, -node.y)) == list(layout.nodes)


@pytest.mark.parametrize("sizes", [[3, 90, 4, 2], [60, 3, 2], [4, *[3] * 40], [2, 4, 100]])
def test_boxes_stand_for_all_the_rest_and_are_wired_as_their_units_are(sizes):
    circuit = tangle(1, sizes)
    layout = scenes.layout(circuit)
    drawn_as = {node.signal: node.signal for node in layout.nodes}
    drawn_as |= {signal: box.first for box in layout.boxes for signal in range(box.first, box.stop)}
    assert layout.boxes and sorted(drawn_as) == list(range(circuit.starts[-1]))
    wanted = {(drawn_as[source], drawn_as[target]) for source, target in weights_of(circuit)}
    assert {(edge.source, edge.target) for edge in layout.edges} == {(a, b) for a, b in wanted if a != b}
