import itertools
import random

import numpy as np
import pytest
from command import netspec_command
from hardware_tools import synthesised
from netlists import blif_text, random_netlist, simulate

import netspec
from netspec.base import limits
from netspec.model.conditions import HalfSpace
from netspec.read.source import read_source
from netspec.synthesis.gates.building.formulas import truth

ADDER = """\
# A full adder
.model adder
.inputs a b \\
  cin
.outputs sum cout
.names t cin sum  # its off-set
00 0
11 0
.names a b t
10 1
01 1
.names a b cin cout
11- 1
1-1 1
-11 1
.end
"""
HALF = ".model half\n.inputs x y\n.outputs s c\n.names x y s\n10 1\n01 1\n.names x y c\n11 1\n.end\n"
NESTED = """\
.model top
.inputs a
.inputs b cin
.outputs sum cout
.subckt half x=t y=cin s=sum c=late
.subckt half y=b x=a s=t c=early
.names early late cout
00 0
.end
"""
ADDED = {"sum": "01101001", "cout": "00010111"}


@pytest.fixture
def read(tmp_path):
    def read(text, name="f.blif"):
        (tmp_path / name).write_text(text, encoding="utf-8", newline="")
        return read_source(tmp_path / name)

    return read


def columns(spec):
    rows = truth([condition for _, condition in spec.rules], len(spec.inputs))
    return {output.name: "".join("01"[int(v)] for v in row) for output, row in zip(spec.outputs, rows, strict=True)}


@pytest.mark.parametrize(
    "text",
    [
        ADDER,
        "\ufeff" + ADDER.replace("\n", " \r\n").replace(" ", "\t"),
        ADDER.replace(".model adder\n", "").replace(".end\n", ""),
        ADDER.replace("11- 1", "1\\\n1- 1"),
        ADDER.replace("01 1\n", '01 1\n.cname g\n.attr src "a.v:1"\n.param P 1\n.input_arrival a 0 0\n.area 4\n'),
        ADDER.replace("a b t", "a b u").replace(".end", ".conn u t\n.names nowhere unread\n1 1"),
        ADDER + ".model spare\n.inputs d\n.outputs q\n.latch d q\n.end\n",
        NESTED + HALF,
        HALF + NESTED,
    ],
)
def test_ways_to_write_a_full_adder(read, text):
    spec = read(text)
    assert list(spec.domain.positions) == ["a", "b", "cin"] and columns(spec) == ADDED
    assert columns(read(text, "netlist.txt")) == ADDED


def test_constants_wires_and_odd_names(read):
    spec = read(
        ".inputs a[0] $b:1<2>\n.outputs a[0] one zero none y y t é\n.names one\n 1\n.names zero\n 0\n.names none\n"
        ".names $b:1<2> y\n0 1\n.names $true t\n1 1\n.names y y a[0] é\n11- 1\n1-1 1\n-11 1\n"
    )
    wanted = {"a[0]": "0011", "one": "1111", "zero": "0000", "none": "0000", "y": "1010", "t": "1111", "é": "1010"}
    assert columns(spec) == wanted and "repeats y" in spec.notices[-1]
    net = netspec.compile(spec, effort=0)
    assert net.report.ok and net.diff(spec) and net.predict([[1, 1]]).tolist() == [[1, 1, 0, 0, 0, 1, 0]]


def test_ports_are_inferred_and_dont_cares_are_noted(read):
    assert columns(read(".names a b t\n11 1\n.names t y\n0 1\n")) == {"y": "1110"}
    spec = read(ADDER.replace(".end", ".exdc\n.inputs a b cin\n.outputs sum\n.names a sum\n1 1\n.end"))
    assert columns(spec) == ADDED and "f.blif:16:1: the don't-cares of .exdc are not used" in spec.notices[0]


def test_random_netlists_mean_what_their_covers_say(read):
    rng = random.Random(1)
    for _ in range(40):
        netlist = random_netlist(rng, 5, 12)
        rows = [simulate(netlist, row) for row in itertools.product((0, 1), repeat=5)]
        wanted = {name: "".join(str(row[n]) for row in rows) for n, name in enumerate(netlist.outputs)}
        assert columns(read(blif_text(netlist, rng))) == wanted


def test_a_threshold_cover_is_one_comparison(read):
    rng = random.Random(2)
    for size in [3, 4, 5, 6, 7, 8] * 5:
        weights = [rng.choice([-1, 1]) * rng.randint(1, 9) for _ in range(size)]
        rows = list(itertools.product((0, 1), repeat=size))
        fires = np.dot(rows, weights) > sum(weights) / 2
        value = rng.randint(0, 1)
        names = " ".join(f"x{n}" for n in range(size))
        cubes = "".join(f"{''.join(map(str, row))} {value}\n" for row in itertools.compress(rows, fires == value))
        spec = read(f".inputs {names}\n.outputs y\n.names {names} y\n{cubes}")
        assert columns(spec) == {"y": "".join("01"[int(bit)] for bit in fires)}
        root = spec.rules[0][1]
        if min(fires.sum(), (~fires).sum()) * 2 == len(rows) and max(map(abs, weights)) * 2 < sum(map(abs, weights)):
            assert isinstance(root if value else root.terms[0], HalfSpace)
    assert not isinstance(read(".names a b c d y\n11-- 1\n--11 1\n").rules[0][1], HalfSpace)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (".end", ".latch sum q re clk 0", r"16:1: error: .latch is a latch(?s:.*)comb"),
        (".end", ".subckt $_DFF_P_ C=a D=b Q=q", "16:9: error: .* is a flip-flop"),
        (".end", ".subckt $add A=a B=b Y=q", r"no model \$add(?s:.*)yosys"),
        (".end", ".subckt box x=a\n.model box\n.inputs x\n.blackbox", "black box"),
        (".end", ".gate nand2 a=a b=b O=q", "cell library(?s:.*)unmap"),
        (".end", ".start_kiss\n.i 1\n0 s0 s1 1\n.end_kiss", "state machine"),
        (".end", ".subckt adder a=a", "contains itself"),
        (".end", ".subckt half x=a z=q\n" + HALF, "no port z"),
        ("a b t\n10 1\n01 1", "v t\n1 1\n.subckt half x=a s=v\n.names cout\n" + HALF + ".model rest", "drives .* y of"),
        (".end", ".end\n.names q", "follows .end"),
        (".end", ".model adder", "two models"),
        (".names a b t", ".names a sum t", "6:14: error: .* loop.*: sum, t\n"),
        (".names a b t", ".names a e t", "9:10: error: nothing drives the signal e"),
        ("sum cout\n", "sum cout more\n", "5:19: error: nothing drives"),
        (".end", ".names t", "16:8: error: the signal t is driven twice(?s:.*)9:12: note"),
        (".end", ".names cin", "cin is driven twice"),
        ("10 1", "1 1", "10:1: error: this is not a cube of t"),
        ("10 1", "1x 1", "not a cube"),
        ("10 1", "10 0", "both 1 and 0"),
        (".outputs", ".outptus", "did you mean .outputs"),
        (".outputs sum cout\n", "", "no outputs"),
        ("a b \\", "a b", "neither a keyword nor a cube"),
    ],
)
def test_refusals(read, old, new, message):
    with pytest.raises(netspec.NetspecError, match=message):
        read(ADDER.replace(old, new))


def test_size_is_refused_before_flattening_and_depth_is_no_limit(read):
    model = ".model m{0}\n.inputs a\n.outputs y\n.subckt m{1} a=a y=t\n.subckt m{1} a=t y=y\n"
    text = "".join(model.format(n, n + 1) for n in range(60)) + ".model m60\n.names a y\n0 1\n"
    with pytest.raises(netspec.NetspecError, match=f"the limit is {limits.LOGIC_NODES:,}"):
        read(text)
    chain = "".join(f".names n{n} b n{n + 1}\n11 0\n" for n in range(3000))
    assert columns(read(f".inputs n0 b\n.outputs n3000\n{chain}")) == {"n3000": "1011"}


def test_a_spec_names_the_file(read, tmp_path):
    read(ADDER)
    (tmp_path / "a.ns").write_text('data "f.blif"\nassert a and b implies cout\nexpect (1, 1, 1) -> (1, 1)\n')
    assert "proved" in netspec_command("compile", tmp_path / "a.ns").stdout
    with pytest.raises(netspec.NetspecError, match="declared inputs are not"):
        read('inputs p, q, r: bit\ndata "f.blif"', "b.ns")
    assert "has no rows" in netspec_command("run", tmp_path / "a.ns", tmp_path / "f.blif", status=2).stderr


def test_what_yosys_writes(tmp_path):
    module = tmp_path / "m.v"
    module.write_text("module m(input [11:0] a, b, output [12:0] s); assign s = a + b; endmodule")
    spec = netspec.parse("inputs a, b: uint[12]\noutputs s: uint[13]\noutput s = a + b")
    assert netspec.compile(spec, effort=0).check(str(synthesised(module)))
