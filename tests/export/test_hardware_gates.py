"""BLIF and Verilog of gates, held to ABC, Icarus Verilog and Yosys."""

import itertools
import random
import re
from dataclasses import replace

import circuits
import numpy as np
import pytest
from command import netspec_command
from hardware_tools import bits, equal_by_abc, one_gate, random_logic, simulated, synthesised
from paths import SPECS

import netspec
from netspec.export.formats import export
from netspec.export.hardware.covers import by_adders, constant, cover_of
from netspec.model.readout import Output
from netspec.model.report import Report

RULES = ("values", "binary", "first", "only", "largest")
INPUTS = ("a[1]", "a[0]", "en", "b[4]", "b[5]", "c[2]")


def truth_table(circuit, path):
    """As BLIF, by the slow evaluator in fractions."""
    inputs = [column.name for column in circuit.domain.columns]
    outputs = [target.name for target in circuit.targets] or circuit.classes
    rows = list(itertools.product((0, 1), repeat=len(inputs)))
    answers = [circuits.answer(replace(circuit, readout=_no_class_named(circuit.readout)), row) for row in rows]
    lines = [".model source", f".inputs {' '.join(inputs)}", f".outputs {' '.join(outputs)}"]
    for k, name in enumerate(outputs):
        ones = [row for row, y in zip(rows, answers, strict=True) if (y[k] == 1 if circuit.targets else y == name)]
        lines += [f".names {' '.join(inputs if ones else [])} {name}", *(f"{''.join(map(str, r))} 1" for r in ones)]
    path.write_text("\n".join([*lines, ".end\n"]))
    return path


def _no_class_named(readout):
    return replace(readout, classes=(*readout.classes, "none")) if readout.rule == "largest" else readout


def value_of(cover, row):
    hit = any(all(cell in ("-", str(bit)) for cell, bit in zip(line[:-2], row, strict=True)) for line in cover)
    return int(hit == cover[0].endswith("1"))


def test_covers_and_adders_are_their_gates():
    rng = random.Random(0)
    tried = 0
    for _ in range(120):
        largest = rng.choice([1, 3, 20, 2**60])
        weights = tuple(rng.choice([-1, 1]) * rng.randint(1, largest) for _ in range(rng.randint(1, 6)))
        threshold = sum(weight for weight in weights if rng.random() < 0.5) + rng.randint(-1, 1)
        rows = list(itertools.product((0, 1), repeat=len(weights)))
        wanted = [int(sum(w * x for w, x in zip(weights, row, strict=True)) >= threshold) for row in rows]
        assert constant(weights, threshold) == (None if len(set(wanted)) == 2 else wanted[0])
        if len(set(wanted)) == 1:
            continue
        tried += 1
        assert [value_of(cover_of(weights, threshold), row) for row in rows] == wanted
        nodes = by_adders(range(len(weights)), weights, threshold, itertools.count(len(weights)).__next__)
        for row, answer in zip(rows, wanted, strict=True):
            values = list(row)
            for node in nodes:
                values.append(value_of(node.cover, [values[source] for source in node.sources]))
            assert values[-1] == answer
    assert tried > 70


@pytest.mark.parametrize("rule", RULES)
def test_random_networks_of_logic(rule, tmp_path):
    for seed in range(2):
        circuit = random_logic(random.Random(f"{rule}{seed}"), INPUTS, rule, ("y[0]", "y[1]", "z", "w"))
        source = truth_table(circuit, tmp_path / "source.blif")
        export(circuit, tmp_path / "net.blif")
        assert equal_by_abc(source, tmp_path / "net.blif")
        export(circuit, tmp_path / "net.v", testbench=tmp_path / "bench.v")
        assert simulated(tmp_path / "net.v", tmp_path / "bench.v").stdout == "PASS: 64 rows\n"
    assert equal_by_abc(source, synthesised(tmp_path / "net.v"))
    assert re.search(r"\[1:0\] a,\s+input  wire en,\s+input  wire \[5:4\] b,", (tmp_path / "net.v").read_text())


def test_a_source_comes_back_with_its_ports_and_a_node_for_each_gate(tmp_path):
    source = tmp_path / "source.blif"
    source.write_text(
        ".model s\n.inputs x[0] x[1] 1GAT(0) unread\n.outputs zero x[1] odd one same\n.names zero\n.names one\n1\n"
        ".names x[0] x[1] 1GAT(0) odd\n100 1\n010 1\n001 1\n111 1\n.names odd same\n1 1\n.end\n"
    )
    netspec_command("compile", source, "-o", net := tmp_path / "net.blif")
    text = net.read_text()
    assert ".inputs x[0] x[1] 1GAT(0) unread\n.outputs zero x[1] odd one same\n" in text
    assert text.count(".names") == netspec.compile(source).circuit.units + 1  # which copies odd to same
    assert equal_by_abc(source, net)
    net.write_text(text.replace("111- 1", "110- 1").replace("\n1--0 1", "\n1--1 1").replace("\n1 1", "\n0 1"))
    assert not equal_by_abc(source, net)
    printed = netspec_command("export", source, "-o", tmp_path / "net.v", "--testbench", tmp_path / "bench.v").stdout
    assert '"x[1]" is x[1]_2' in printed
    assert simulated(tmp_path / "net.v", tmp_path / "bench.v").stdout == "PASS: 16 rows\n"


def counter(count, least):
    """BLIF in which s{n}_{k} says that at least k of the first n inputs are 1."""
    lines = [f".model s\n.inputs {' '.join(f'x[{n}]' for n in range(count))}\n.outputs y"]
    lines += [f".names s0_{k}" for k in range(1, least + 1)] + [f".names s{n}_0\n1" for n in range(count)]
    for n, k in itertools.product(range(count), range(1, least + 1)):
        lines.append(f".names s{n}_{k} s{n}_{k - 1} x[{n}] s{n + 1}_{k}\n1-- 1\n-11 1")
    return "\n".join([*lines, f".names s{count}_{least} y\n1 1\n.end\n"])


def comparator(width):
    """BLIF for: the first half of the inputs, as a number, is at least the second."""
    lines = [f".model s\n.inputs {' '.join(f'x[{n}]' for n in range(2 * width))}\n.outputs y\n.names c0\n1"]
    lines += [f".names x[{n}] x[{n + width}] c{n} c{n + 1}\n10- 1\n1-1 1\n-01 1" for n in range(width)]
    return "\n".join([*lines, f".names c{width} y\n1 1\n.end\n"])


WIDE = {
    "majority": ([1] * 15, 8, counter(15, 8), 30),
    "or": ([1] * 1100, 1, counter(1100, 1), 1),
    "long weights": ([sign * 2**n for sign in (1, -1) for n in range(70)], 0, comparator(70), 220),
}


@pytest.mark.parametrize("name", WIDE)
def test_wide_gates(name, tmp_path):
    weights, threshold, text, most_nodes = WIDE[name]
    (source := tmp_path / "source.blif").write_text(text)
    export(one_gate(weights, threshold), net := tmp_path / "net.blif")
    assert net.read_text().count(".names") <= most_nodes
    assert equal_by_abc(source, net)


def test_the_test_bench_finds_a_threshold_that_is_off_by_one(tmp_path):
    module, bench = tmp_path / "net.v", tmp_path / "bench.v"
    notes = export(one_gate([1] * 101, 80), module, testbench=bench, check=np.ones((3, 101)))
    assert "on 3 given rows and" in notes[-1]
    text = module.read_text()
    assert text.count(" >= ") == 1
    done = simulated(module, bench)
    assert done.returncode == 0 and done.stdout.startswith("PASS")
    module.write_text(text.replace("7'd80", "7'd81"))
    done = simulated(module, bench)
    assert done.returncode == 1 and "y is 0, and should be 1" in done.stdout
    assert int(re.search(r"^FAIL: (\d+) of", done.stdout, re.MULTILINE)[1]) > 50


def test_awkward_names_and_claims_stay_text(tmp_path):
    inputs = ("a b", "a_b", "wire", "#x\\", "`define", '"%d\n*/ //', "猫", "G1", "v", "v[0]", "v[1]")
    outputs = ("a\tb", "logic", "a_b_2", "(*")
    circuit = random_logic(random.Random(1), inputs, "values", outputs)
    report = Report(spec_hash="ab" * 32, proved=("x\n.end\nendmodule `error */ \\",))
    told = export(circuit, tmp_path / "net.blif", report=report)[-1]
    assert '"a b" is a_b_3' in told and '"a_b"' not in told
    names = re.search(r"\.inputs (.*)\n\.outputs (.*)", (tmp_path / "net.blif").read_text("utf-8"))
    targets = tuple(Output(name, "bit") for name in names[2].split())
    renamed = replace(circuits.reading(circuit, targets=targets), domain=bits(names[1].split()))
    export(renamed, tmp_path / "again.blif")
    assert equal_by_abc(tmp_path / "again.blif", tmp_path / "net.blif")

    module = tmp_path / "xor.v"
    assert "the module is \\xor" in " ".join(export(circuit, module, report=report, testbench=tmp_path / "bench.v"))
    assert simulated(module, tmp_path / "bench.v").stdout == "PASS: 2048 rows\n"
    synthesised(module)
    for path in (module, tmp_path / "net.blif"):
        assert "ab" * 32 in path.read_text("utf-8") and "x\\012.end" in path.read_text("utf-8")


def test_words_are_buses(tmp_path):
    (spec := tmp_path / "add.ns").write_text(
        "inputs a, b: uint[12]\ninputs c: uint[1]\noutput sum: uint[13] = a + b + c\nexpect (4095, 1, 1) -> 4097\n"
    )
    printed = netspec_command("export", spec, "-o", tmp_path / "add.v", "--testbench", tmp_path / "bench.v").stdout
    assert "1 given row" in printed
    assert simulated(tmp_path / "add.v", tmp_path / "bench.v").stdout.startswith("PASS")
    (own := tmp_path / "own.v").write_text(
        "module own; wire [12:0] y; add it(.a(12'd4000), .b(12'd123), .c(1'b1), .sum(y));\n"
        "initial #1 $display(y); endmodule\n"
    )
    assert simulated(tmp_path / "add.v", own).stdout.strip() == "4124"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("xor.ns -o n.blif", "the column x1 is real, and not a bit"),
        ("xor.ns -o n.v --testbench b.v", "--precision int8"),
        ("adder.ns -o n.v --precision float32", "computes in integers"),
        ("adder.ns -o n.v --max-bytes 9", "no size limit"),
        ("adder.ns -o n.blif --precision int", "takes no precision"),
        ("adder.ns -o n.blif --testbench b.v", "has no test bench"),
        ("adder.ns -o n.v --testbench ./n.v", "the same name"),
        ("adder.ns -o n.v --testbench adder.ns", "an input of the command"),
        ("adder.ns -o n.v --testbench missing/b.v", "no folder"),
    ],
)
def test_a_refusal_writes_neither_file(arguments, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "xor.ns").write_text((SPECS / "xor.ns").read_text())
    (tmp_path / "adder.ns").write_text((SPECS / "full_adder.ns").read_text())
    assert message in netspec_command("export", *arguments.split(), status=2).stderr
    assert sorted(path.name for path in tmp_path.iterdir()) == ["adder.ns", "xor.ns"]


def test_the_module_stays_as_it_was_if_the_test_bench_cannot_be_written(tmp_path):
    (module := tmp_path / "net.v").write_text("old")
    with pytest.raises(netspec.NetspecError, match="cannot write"):
        netspec.Network(circuits.adder()).export(module, testbench=tmp_path / "missing" / "bench.v")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]
