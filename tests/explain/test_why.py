"""`run --why`, and the other commands on specs with rules in front."""

import json
from dataclasses import replace

import circuits
import numpy as np
import pytest
from command import netspec_command

import netspec
from netspec.base.errors import NetspecError
from netspec.network import Network

SPEC = """inputs x in 0..30, y: int in 0..9
class STOP = x >= 19
data "log.csv" label label
require x < 1 implies answer != LOW
"""


@pytest.fixture
def spec(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = [f"{n / 4},{n * 7 % 10},{'LOW' if n < 40 else 'HIGH'}" for n in range(80)]
    (tmp_path / "log.csv").write_text("\n".join(["x,y,label", *rows]) + "\n")
    (tmp_path / "spec.ns").write_text(SPEC)
    return "spec.ns"


@pytest.mark.parametrize("method", ["auto", "compact(form = layers)"])
def test_a_saved_network_says_why(spec, tmp_path, method):
    netspec_command("compile", spec, "--method", method, "-o", "net.npz")
    points = [part for point in ("19,0", "0.5,0", "3,5", "31,0", "3,0.5") for part in ("--point", point)]
    result = netspec_command("run", "net.npz", "--why", *points)
    assert result.stdout.splitlines() == [
        "class,why",
        "STOP,rule STOP (line 2)",
        "HIGH,require x < 1 implies answer != LOW (line 4) overrules LOW",
        "LOW,x",
        ",x is not in 0..30",
        ",y is not a whole number",
    ]
    assert "no answer for 1 row where x is not in 0..30" in result.stderr
    assert "no answer for 1 row where y is not int in 0..9" in result.stderr
    assert str(tmp_path) not in json.dumps(netspec.load("net.npz").report.reasons)


def test_rules_alone_say_which_one_holds():
    text = "inputs x\nclass A = x > 2\nclass B = x > 0\nrequire x > 5 implies answer != A\n"
    net = netspec.compile(netspec.parse(text))
    x = [[-1], [1], [3], [6]]
    assert net.predict(x).tolist() == [None, "B", "A", "B"]
    overruled = "require x > 5 implies answer != A (line 4) overrules rule A (line 2)"
    assert net.why(x) == ["no rule holds", "rule B (line 3)", "rule A (line 2)", overruled]


def test_the_deciding_columns_differ_from_row_to_row():
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 1, (400, 3)).round(2)
    net = netspec.fit(x, (x[:, 0] > 0.8) | (x[:, 1] > 0.8))
    assert net.why([[0.95, 0.1, 0.5], [0.1, 0.95, 0.5]]) == ["x1", "x2"]


@pytest.mark.parametrize("make", circuits.EVERY)
def test_every_kind_of_network_has_a_reason_for_each_row(make):
    circuit = make()
    x = np.array([[*column.categories, 0][0] for column in circuit.domain.columns] * 2, object).reshape(2, -1)
    assert all(isinstance(text, str) and text for text in Network(circuit).why(x))
    assert Network(circuit).why(x[:0]) == []


@pytest.mark.parametrize(
    "reasons", [{"rules": [["a", 99, [0]]]}, {"bans": 3}, {"usual": [[1]]}, {"inner": ["first", [], [], []]}]
)
def test_a_damaged_record_is_refused(reasons):
    net = Network(circuits.xor())
    with pytest.raises(NetspecError, match="damaged"):
        replace(net, report=replace(net.report, reasons=reasons)).why([[0, 0]])


def test_the_other_commands_know_of_the_rules(spec):
    summary = netspec_command("compile", spec).stdout
    assert "STOP (line 2); rules come first, and decide 4 rows" in summary
    assert "a rule or a require contradicts the label of 8 rows, on lines 2, 3, 4, 5, 78, 79, 80, 81" in summary
    explained = netspec_command("explain", spec, "--point", "20,1").stdout
    assert "class STOP = x >= 19" in explained and "why: rule STOP (line 2)" in explained
    netspec_command("train", spec, "log.csv", "-o", "trained.npz")
    assert netspec.load("trained.npz").predict([[19, 0], [0, 0]]).tolist() == ["STOP", "HIGH"]
    assert "training needs its spec" in netspec_command("train", "trained.npz", "log.csv", status=2).stderr
    assert "STOP" in netspec_command("eval", spec, "--method", "compact").stdout
    assert "needs --radius" in netspec_command("run", spec, "log.csv", "--norm", "l2", status=2).stderr


def test_run_gives_a_radius_for_rows_with_categories(tmp_path):
    (tmp_path / "spec.ns").write_text(
        "inputs x in 0..9\ninputs m: {p, q}\nclass A = x > 2 and m == q\nclass B = otherwise\n"
    )
    result = netspec_command("run", tmp_path / "spec.ns", "--radius", "--point", "5,q", "--point", "10,q")
    header, inside, outside = result.stdout.splitlines()
    assert (header, outside) == ("class,radius", ",")
    assert float(inside.removeprefix("A,")) == pytest.approx(3, rel=0.01)
