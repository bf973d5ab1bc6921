"""Verdicts and radii against brute force and against z3, on networks that are full of ties."""

import math
import random
from dataclasses import replace

import numpy as np
import pytest
from random_networks import (
    Exactly,
    InZ3,
    lattice,
    meaning,
    of_point,
    random_claim,
    random_columns,
    random_network,
)

import netspec
from netspec.analysis.proving import boxes, lowering, prover, search
from netspec.analysis.proving import lattice as lattices
from netspec.analysis.proving.radius import radii
from netspec.solve.linear import LinearProgram


@pytest.fixture(params=["exact", "floats", "boxes", "lattice"])
def way(request, monkeypatch):
    """Small networks would otherwise all take the first way."""
    if request.param != "exact":
        monkeypatch.setattr(search, "_SMALL", 0)
    if request.param == "boxes":
        monkeypatch.setattr(boxes, "_LEAST_RAMPS", 0)
    if request.param == "lattice":
        monkeypatch.setattr(prover, "_STEPS_BEFORE_SAMPLING", 0)
        monkeypatch.setattr(prover.Question, "_sample", lambda *arguments: None)
    else:
        monkeypatch.setattr(lattices, "_MOST_WORK", 0)


def agrees_on_a_lattice(seed):
    rng = random.Random(seed)
    net = random_network(rng, random_columns(rng, "iiibcg"))
    text, premise, conclusion = random_claim(rng, net)
    covered = [row for row in lattice(net.columns) if premise(*row, Exactly)]
    bad = [row for row in covered if not conclusion(*row, Exactly)]
    result = net.check(text)
    assert (result.verdict, result.empty) == ("violated" if bad else "holds", not covered), (seed, text)
    assert not bad or of_point(net.columns, result.point) in bad
    return "empty" if result.empty else result.verdict


def test_verdicts_agree_with_brute_force(way):
    verdicts = [agrees_on_a_lattice(seed) for seed in range(60)]
    assert min(map(verdicts.count, ("holds", "violated", "empty"))) >= 3


def z3_row(z3, columns):
    row = {c.name: z3.Real(c.name) if c.type == "real" else z3.ToReal(z3.Int(c.name)) for c in columns}
    gaps = {c.name: z3.Bool(f"{c.name} gap") if c.gaps else z3.BoolVal(False) for c in columns}
    how = InZ3(z3)
    bounded = [c for c in columns if c.range or c.type in ("bit", "category")]
    return (
        row,
        gaps,
        [z3.And(row[c.name] >= how.number(c.bounds[0]), row[c.name] <= how.number(c.bounds[1])) for c in bounded],
    )


def agrees_with_z3(z3, seed, width=4):
    rng = random.Random(seed)
    net = random_network(rng, random_columns(rng, "rrrruumic"), width)
    text, premise, conclusion = random_claim(rng, net)
    row, gaps, domain = z3_row(z3, net.columns)
    solver = z3.Solver()
    solver.add(*domain, premise(row, gaps, InZ3(z3)), z3.Not(conclusion(row, gaps, InZ3(z3))))
    result = net.check(text)
    if result.verdict == "unknown":
        assert "floats cannot hold" in result.detail and solver.check() == z3.sat, (seed, text)
    else:
        assert result.verdict == {"sat": "violated", "unsat": "holds"}[str(solver.check())], (seed, text)
    if result.point:
        point = of_point(net.columns, result.point)
        assert premise(*point, Exactly) and not conclusion(*point, Exactly)
    return result.verdict


@pytest.mark.parametrize("way", ["exact", "floats", "boxes"], indirect=True)
def test_verdicts_agree_with_z3(way):
    z3 = pytest.importorskip("z3")
    verdicts = [agrees_with_z3(z3, seed) for seed in range(60)]
    assert min(verdicts.count("holds"), verdicts.count("violated")) >= 15 and verdicts.count("unknown") <= 1


def test_a_bound_that_forgets_rounding_is_caught(monkeypatch):
    monkeypatch.setattr(lowering, "error_rate", lambda terms: -1e-12)
    with pytest.raises(AssertionError):
        for seed in range(60):
            agrees_on_a_lattice(seed)


def test_a_ramp_that_is_bounded_too_tightly_is_caught(monkeypatch):
    z3 = pytest.importorskip("z3")
    monkeypatch.setattr(search, "_SMALL", 0)
    row = LinearProgram.row
    monkeypatch.setattr(
        LinearProgram, "row", lambda self, c, w, low, high, s: row(self, c, w, low, high - (low < high), s)
    )
    with pytest.raises(AssertionError):
        for seed in range(60):
            agrees_with_z3(z3, seed)


def test_the_solver_is_not_trusted(monkeypatch):
    """One that calls every program infeasible, with a made-up proof, changes no verdict."""
    monkeypatch.setattr(search, "_SMALL", 0)
    noise = np.random.default_rng(0)
    monkeypatch.setattr(LinearProgram, "solve", lambda self, columns, rows: (None, noise.normal(size=rows.shape[1])))
    assert "violated" in [agrees_on_a_lattice(seed) for seed in range(30)]


def answer_at(net, row):
    inside = all(
        (row[1][c.name] and c.gaps) or (not row[1][c.name] and c.bounds[0] <= row[0][c.name] <= c.bounds[1])
        for c in net.columns
    )
    return next(name for name, holds in meaning(net, *row).items() if holds) if inside else None


def diff_agrees(seed):
    rng = random.Random(seed)
    columns = random_columns(rng, "iiibcg")
    rule = rng.choice(["largest", "first", "only", "many"])
    old = random_network(random.Random(seed), columns, rule=rule)
    narrower = [replace(c, range=(-1, 1), gaps=False) if c.type == "int" and rng.random() < 0.2 else c for c in columns]
    new = random_network(random.Random(seed + rng.randrange(2)), narrower, rule=rule)
    wide = [replace(c, range=(-3, 3)) if c.type == "int" else c for c in columns]
    pairs = {(answer_at(old, row), answer_at(new, row)) for row in lattice(wide)}
    result = old.diff(new)
    changes = [change for change in result if change.verdict != "holds"]
    assert sorted(map(str, ((c.expected, c.answer) for c in changes))) == sorted(
        str(p) for p in pairs if p[0] != p[1]
    ), seed
    for change in changes:
        row = of_point(columns, change.point)
        assert (answer_at(old, row), answer_at(new, row)) == (change.expected, change.answer)
    return result.verdict


def test_diff_finds_each_change_of_class():
    assert {diff_agrees(seed) for seed in range(30)} == {"holds", "violated"}


def radius_agrees(seed, norm):
    rng = random.Random(seed)
    net = random_network(rng, random_columns(rng, "iiibcg"), rule=rng.choice(["largest", "first", "only", "many"]))
    rows = [(row, answer_at(net, row)) for row in lattice(net.columns)]
    (values, gaps), own = rng.choice(rows)
    fixed = [c.name for c in net.columns if c.type == "category"]
    others = [
        v for (v, g), answer in rows if answer != own and g == gaps and all(v[name] == values[name] for name in fixed)
    ]
    steps = [[float(other[name] - value) for name, value in values.items()] for other in others]
    true = min((np.linalg.norm(step, 2 if norm == "l2" else math.inf) for step in steps), default=math.inf)
    found = radii(
        net.engine, np.array([[np.nan if gaps[name] else float(v) for name, v in values.items()]]), norm, 600
    )[0]
    assert 0.99 * true <= found <= true and (found < true or true == math.inf), (seed, found, true)
    return true


@pytest.mark.parametrize("norm", ["linf", "l2"])
def test_radii_agree_with_brute_force(norm):
    assert sum(1 < radius_agrees(seed, norm) < math.inf for seed in range(30)) >= 3


def real_radius_agrees(z3, seed):
    rng = random.Random(seed)
    net = random_network(rng, random_columns(rng, "rru"), rule=rng.choice(["largest", "first", "only"]))
    centre = [rng.randint(int(10 * c.range[0]), int(10 * c.range[1])) / 10 if c.range else 0.7 for c in net.columns]
    radius = net.radius([centre], seconds=600)[0]
    row, gaps, domain = z3_row(z3, net.columns)
    how = InZ3(z3)

    def changes_within(reach):
        solver = z3.Solver()
        solver.add(*domain, z3.Not(meaning(net, row, gaps, how)[net.predict([centre])[0]]))
        if reach < math.inf:
            solver.add(
                [z3.Abs(v - how.number(c)) <= how.number(reach) for v, c in zip(row.values(), centre, strict=True)]
            )
        return solver.check() == z3.sat

    assert not changes_within(radius), (seed, radius)
    assert radius == math.inf or changes_within(1.01 * radius + 1e-9), (seed, radius)
    return radius


def test_radii_agree_with_z3():
    z3 = pytest.importorskip("z3")
    assert sum(0 < real_radius_agrees(z3, seed) < math.inf for seed in range(25)) >= 10


def test_a_radius_on_a_map_is_the_distance_to_the_outline():
    import shapely

    rng = np.random.default_rng(1)
    angles = np.sort(rng.uniform(0, 2 * np.pi, 14))
    corners = (rng.uniform(3, 10, (14, 1)) * np.column_stack([np.cos(angles), np.sin(angles)])).round(2)
    outline = ", ".join(f"({x}, {y})" for x, y in corners)
    net = netspec.compile(
        netspec.parse(f"inputs x, y class inside = polygon(x, y) {{{outline}}} class outside = otherwise")
    )
    points = rng.uniform(-12, 12, (20, 2))
    true = shapely.distance(shapely.LinearRing(corners), shapely.points(points))
    found = net.radius(points, norm="l2", seconds=600)
    assert (found <= true).all() and (found >= 0.99 * true).all()
