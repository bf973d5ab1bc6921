"""Sites, bisectors and clusters, against distances in fractions."""

import itertools
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest
from paths import SPECS

import netspec
from netspec.analysis.construction import construction


def exact(point):
    return [Fraction(repr(float(value))) for value in point]


def distance(found, x, point):
    metric = found.metric or [1] * len(x)
    return sum(m * (a - b) ** 2 for m, a, b in zip(metric, x, exact(found.points[point]), strict=True))


def net_inputs(layer, signals):
    units = map(layer.exact, range(len(layer)))
    return [bias + sum(weight * signals[column] for column, weight in weights.items()) for weights, bias in units]


def unit_at(circuit, x):
    """The AND unit that fires, or the largest linear unit."""
    nets = net_inputs(circuit.layers[0], x)
    if len(circuit.layers) > 1:
        nets = net_inputs(circuit.layers[1], [1 if net >= 0 else -1 for net in nets])
    return circuit.starts[min(1, len(circuit.layers) - 1)] + nets.index(max(nets))


def random_network(seed, method):
    """Small grids give repeated points, planes that coincide and cells that merge."""
    rng = np.random.default_rng(seed)
    x = rng.integers(0, [3, 5, 1000][seed % 3], (int(rng.integers(4, 16)), 1 + seed // 3 % 4))
    x = x / 10 * [1, 3, 0.5, 7][: x.shape[1]] + [0, 1e6][seed % 5 == 0]
    y = (x[:, 0] > np.median(x[:, 0])) if seed % 2 else rng.integers(3, size=len(x))
    y[:2] = [0, 1]
    return netspec.fit(x.round(2), y, method), rng


@pytest.mark.parametrize(
    "method", ["voronoi", "voronoi(scale = true)", "voronoi(form = winner)", "prototypes", "hulls", "compact"]
)
def test_what_is_found_holds_at_every_input_tried(method):
    named = merged = 0
    for seed in range(18 if method.startswith("voronoi") else 6):
        net, rng = random_network(seed, method)
        found = construction(net.circuit, net.spec)
        assert sorted(itertools.chain(*found.members.values())) == list(range(len(found.points)))
        assert all(
            unit_at(net.circuit, exact(found.points[n])) == unit for unit in found.members for n in found.members[unit]
        )
        if not found.sites:
            assert method in ("hulls", "compact"), seed
            continue
        named += 1
        merged += any(len(own) > 1 for own in found.sites.values())
        sites = list(itertools.chain(*found.sites.values()))
        low, high = found.points.min(axis=0) - 0.3, found.points.max(axis=0) + 0.3
        for x in map(exact, rng.uniform(low, high, (6, len(low)))):
            far = {n: distance(found, x, n) for n in sites}
            assert min(sites, key=far.get) in found.sites[unit_at(net.circuit, x)], seed
            nets = net_inputs(net.layers[0], x)
            for plane, pairs in found.bisects.items():
                for firing, resting in pairs:
                    assert (nets[plane - len(x)] > 0) == (far[firing] < far[resting])
        if len(net.layers) > 1 and method != "hulls":
            assert len(found.bisects) == len(net.layers[0]), seed
    assert named or method in ("hulls", "compact")
    assert merged or method != "voronoi"


def test_clusters_are_the_cells_of_a_class_that_touch():
    net = netspec.compile(netspec.parse("class A = {(0, 0), (1, 3), (9, 1)} class B = {(5, 0), (4, 4)}"))
    found = construction(net.circuit, net.spec)
    groups = {frozenset(site for unit in cluster for site in found.sites[unit]) for cluster in found.clusters}
    assert groups == {frozenset([0, 1]), frozenset([2]), frozenset([3, 4])}


@pytest.mark.parametrize("form", ["layers", "winner"])
def test_other_points_are_not_taken_for_the_sites(form):
    net = netspec.compile(SPECS / "xor.ns", f"voronoi(form = {form})")
    x = net.spec.rows.x.copy()
    x[0, 0] += 1e-12
    found = construction(net.circuit, replace(net.spec, rows=replace(net.spec.rows, x=x)))
    assert construction(net.circuit, net.spec).sites and found.members and not found.sites and not found.bisects


def test_nothing_is_found_without_points_or_for_a_given_network():
    net = netspec.compile(SPECS / "xor.ns")
    rules = netspec.compile(SPECS / "geofence.ns")
    for circuit, spec in [
        (net.circuit, None),
        (net.circuit, replace(net.spec, network=net.circuit)),
        (rules.circuit, rules.spec),
    ]:
        assert not construction(circuit, spec).members
