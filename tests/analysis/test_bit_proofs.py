"""The prover for bits, against brute force, z3 and ABC."""

import itertools
import json
import random
from dataclasses import replace

import numpy as np
import pytest
import z3
from command import netspec_command
from hardware_tools import equal_by_abc, one_gate
from netlists import blif_text, flipped_at, random_netlist, simulate

import netspec
from netspec.analysis.proving import inquiry
from netspec.analysis.proving.bits import adders, search, shapes, sweeping
from netspec.analysis.proving.bits.graph import Graph
from netspec.analysis.proving.bits.simulation import Block
from netspec.analysis.proving.budget import Budget
from netspec.base import limits
from netspec.model.conditions import Bit, Logic
from netspec.network import Network
from netspec.read.source import read_source
from netspec.synthesis.gates import method

PROVERS = ("_every_row", "_by_solver", "_by_diagrams")


def only(monkeypatch, prover):
    """Random rows are cut down to one, so that the prover has to find what there is."""
    for name in {*PROVERS, "_at_random"} - {prover}:
        monkeypatch.setattr(search.Search, name, lambda *_: iter(()))
    monkeypatch.setattr(search, "random_rows", lambda _, inputs, rows: Block([0] * inputs, 1))
    monkeypatch.setattr(sweeping, "_BATCH", 3)


def random_gates(rng, inputs, count, graph, largest=9):
    """Literals of the graph, and the truth table of each, which is worked out without it."""
    tables = list(np.array(list(itertools.product((0, 1), repeat=inputs))).T.astype(object))
    literals = [graph.input(n) for n in range(inputs)]
    for _ in range(count):
        picks = [(rng.randrange(len(literals)), rng.randint(0, 1)) for _ in range(rng.choice([2, 2, 3, 5, 12]))]
        weights = [rng.choice([-1, 1]) * rng.randint(1, rng.choice([1, largest])) for _ in picks]
        total = sum(weight * (tables[n] ^ flip) for (n, flip), weight in zip(picks, weights, strict=True))
        need = rng.choice(total) + rng.randint(0, 1)
        literals.append(graph.at_least(need, zip([literals[n] ^ flip for n, flip in picks], weights, strict=True)))
        tables.append((total >= need).astype(int).astype(object))
    return literals, tables


@pytest.mark.parametrize("prover", PROVERS)
def test_each_prover_alone_agrees_with_brute_force(monkeypatch, prover):
    only(monkeypatch, prover)
    monkeypatch.setattr(adders, "_LONG", 4)
    rng = random.Random(prover)
    outcomes = set()
    for trial in range(30):
        monkeypatch.setattr(shapes, "_MOST_CUBES", rng.choice([4, 80]))
        monkeypatch.setattr(shapes, "_MOST_STEPS", rng.choice([12, 12_000]))
        graph = Graph(7)
        literals, tables = random_gates(rng, 7, 20, graph, 2**50 if trial % 2 else 9)
        goals = [[(rng.randrange(len(literals)), rng.randint(0, 1)) for _ in range(4)] for _ in range(12)]
        roots = [graph.all_of([literals[n] ^ flip for n, flip in goal]) for goal in goals]
        found = dict(search.Search(graph, roots, Budget(steps=10_000)).findings())
        for position, goal in enumerate(goals):
            holds = np.all([tables[n] ^ flip for n, flip in goal], axis=0)
            assert (position in found) == holds.any()
            assert position not in found or holds[sum(64 >> n for n in found[position])]
            outcomes.add(position in found)
    assert outcomes == {True, False}


def test_gates_with_long_weights_agree_with_z3():
    rng = random.Random(3)
    verdicts = set()
    for shift in (0, 1, -1, 2**20):
        weights = [rng.choice([-1, 1]) * (2 ** (n + 10) + rng.randint(0, 1)) for n in range(40)]
        need = sum(weight for weight in weights if rng.random() < 0.5)
        bits = [z3.Bool(f"x{n}") for n in range(40)]
        total = z3.Sum(
            [z3.If(bit, z3.BitVecVal(w, 56), z3.BitVecVal(0, 56)) for bit, w in zip(bits, weights, strict=True)]
        )
        solver = z3.SolverFor("QF_BV")
        solver.add((total >= need) != (total >= need + shift))
        result = Network(one_gate(weights, need)).diff(Network(one_gate(weights, need + shift)))
        assert result.verdict == ("violated" if solver.check() == z3.sat else "holds")
        verdicts.add(result.verdict)
    assert verdicts == {"holds", "violated"}


def test_one_wrong_row_in_2_to_the_40_is_found(tmp_path):
    rng = random.Random(4)
    for _ in range(2):
        netlist = random_netlist(rng, 40, 80)
        row = [rng.randint(0, 1) for _ in netlist.inputs]
        (tmp_path / "a.blif").write_text(blif_text(netlist, rng))
        (tmp_path / "b.blif").write_text(blif_text(flipped_at(netlist, row), rng))
        net = netspec.compile(tmp_path / "a.blif", effort=0, max_fanin=3)
        assert net.report.ok and net.predict([row]).tolist() == [simulate(netlist, row)]
        for result in (net.diff(tmp_path / "b.blif"), net.check(tmp_path / "b.blif")):
            (change,) = result
            assert change.verdict == "violated" and list(change.point.values()) == row


def test_mutants_are_judged_as_abc_judges_them(tmp_path):
    rng = random.Random(5)
    netlist = random_netlist(rng, 40, 60)
    first, second = tmp_path / "a.blif", tmp_path / "b.blif"
    first.write_text(blif_text(netlist, rng))
    net = netspec.compile(first, effort=0)
    verdicts = []
    for n in range(3, 60, 8):
        reads, drives, cubes, value = netlist.covers[n]
        covers = [*netlist.covers]
        covers[n] = reads, drives, [*cubes, "".join(rng.choices("01", k=len(reads)))], value
        second.write_text(blif_text(netlist._replace(covers=covers), rng))
        verdicts.append(equal_by_abc(first, second))
        assert net.diff(second).verdict == ("holds" if verdicts[-1] else "violated")
    assert set(verdicts) == {True, False}


def weighted(weights, need):
    total = " + ".join(f"{weight} * v_{n + 1}" for n, weight in enumerate(weights))
    return netspec.parse(f"inputs v: bit[{len(weights)}]\noutput y = {total} >= {need}")


@pytest.mark.parametrize("weights", [[1] * 221, random.Random(6).sample(range(1, 100), 40)])
def test_a_long_sum_is_proved_equal_to_its_adders(weights):
    need = sum(weights) // 2
    net = netspec.compile(weighted(weights, need), effort=0, max_fanin=6)
    assert net.report.facts["equivalence"] == f"proved equal to its source for all 2^{len(weights)} inputs"
    assert np.dot(list(net.diff(weighted(weights, need + 1)).point.values()), weights) == need


def test_claims_about_many_bits():
    net = netspec.compile(netspec.parse("inputs a, b: uint[32]\noutputs s: uint[33]\noutput s = a + b"), effort=0)
    assert net.check("s == a + b") and net.check("s - b == a") and net.check("a > s implies b == 7").empty
    assert net.check("a == 123456789 implies s != 4000000000").point == {"a": 123456789, "b": 3876543211}
    spec = netspec.parse("inputs v: bit[30]\ninputs k: bit in 1..1\noutput y = max(v_1 + v_2, 2 * v_3) + k > 2")
    net = netspec.compile(spec, effort=0)
    assert "2^30 inputs" in net.report.facts["equivalence"] and net.check("v_3 implies y")
    assert net.check("y implies abs(v_1 - v_2) < 1").point["v_3"] == 1


@pytest.fixture
def source(tmp_path):
    rng = random.Random(7)
    (tmp_path / "a.blif").write_text(blif_text(random_netlist(rng, 40, 150), rng))
    return tmp_path / "a.blif"


def test_a_wrong_network_fails_its_compile_with_the_row(monkeypatch, source):
    def faulty(spec, options, build=method.build):
        rare = Logic("and", tuple(map(Bit, range(40))))
        return build(replace(spec, rules=((0, Logic("xor", (spec.rules[0][1], rare))), *spec.rules[1:])), options)

    monkeypatch.setattr(method, "build", faulty)
    result = netspec_command("compile", source, "--method", "gates(effort = 0)", status=1)
    assert "it differs from its source: FAILED" in result.stdout
    assert "i38 = 1, i39 = 1) the source gives n149 = " in result.stderr


def test_a_proof_that_does_not_finish_is_not_called_one(monkeypatch, source, tmp_path):
    arguments = "compile", source, "--method", "gates(effort = 0, max_fanin = 3)", "-o", tmp_path / "a.npz"
    assert "proved equal to its source for all 2^40 inputs: ok" in netspec_command(*arguments).stdout
    (tmp_path / "a.npz").unlink()
    monkeypatch.setattr(limits, "EQUIVALENCE_STEPS", 5)
    printed = netspec_command(*arguments, status=1).output
    assert "did not finish" in printed and "4,096 random rows" in printed
    assert "proved" not in printed and ": ok" not in printed
    assert netspec.load(tmp_path / "a.npz").report.ok is False

    monkeypatch.setattr(method, "build", None)  # a comparison builds no gates
    assert json.loads(netspec_command("diff", tmp_path / "a.npz", source, "--json").stdout)["ok"]
    netspec_command("check", tmp_path / "a.npz", "--against", source)


@pytest.mark.parametrize(
    "claim", ["s == a + b", "s != 9", "more implies s > 0", "more == (a >= b)", "a > s implies more", "s[0] or k"]
)
def test_an_assertion_on_formulas_builds_no_gates_and_has_the_networks_result(monkeypatch, tmp_path, claim):
    path = tmp_path / "a.ns"
    path.write_text("inputs a, b: uint[3]\ninputs k: bit in 1..1\noutput s: uint[4] = a + b\noutput more = a > b")
    expected = netspec.compile(path, effort=0).check(claim)
    monkeypatch.setattr(method, "build", None)
    printed = netspec_command("check", path, "--assert", claim, "--json", status=0 if expected else 1)
    (result,) = json.loads(printed.stdout)["results"]
    assert result == {"network": str(path), **expected.as_json()}


def test_an_assertion_that_formulas_cannot_settle_gets_the_network(tmp_path):
    (tmp_path / "a.ns").write_text("inputs a, b: bit\noutput y = a and b")
    netspec_command("check", tmp_path / "a.ns", "--assert", "G1 == y")
    (tmp_path / "a.ns").write_text("inputs a: bit\ninputs b: bit in 0.2..0.8\noutput y = a and b")
    assert "neither 0 nor 1" in netspec_command("check", tmp_path / "a.ns", "--assert", "y", status=2).stderr


def test_without_the_solver(monkeypatch, source):
    for module in (search, inquiry):
        monkeypatch.setattr(module, "has_solver", lambda: False)
    monkeypatch.setattr(sweeping, "Solver", None)
    net = netspec.compile(netspec.parse("inputs a, b: uint[16]\noutputs s: uint[17]\noutput s = a + b"), effort=0)
    assert net.report.ok and net.check("s >= b") and net.check("s != 131070").point == {"a": 65535, "b": 65535}
    monkeypatch.setattr(search, "_FIRST_TURN", 1)
    report = netspec.compile(read_source(source), effort=0, max_fanin=3).report
    assert not report.ok and "needs the SAT solver" in report.facts["equivalence"]


def test_trainers_still_need_every_row(source):
    with pytest.raises(netspec.NetspecError, match=r"limit for training method perceptron on every row is 20"):
        netspec.compile(source, "perceptron")
