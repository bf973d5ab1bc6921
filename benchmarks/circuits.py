"""Threshold gates within limits: the EPFL circuits against threABC, and circuits that are written with words."""

import shutil
import subprocess
import tempfile
from pathlib import Path

from common import data_folder, duration, geometric_mean, heading, row, timed

import netspec

# Gates of fan-in up to 6, the best of nine scripts. These counts are recorded: threABC does not run here.
THRE_ABC = {"ctrl": 44, "int2float": 75, "cavlc": 238, "adder": 514, "i2c": 435}

ADDER = "inputs a, b: uint[32]\noutput sum: uint[33] = a + b"
MULTIPLIER = "inputs a, b: uint[8]\noutput product: uint[16] = a * b"
MAJORITY = "inputs votes: bit[101]\noutput most = popcount(votes) > 50"
WRITTEN = [
    ("32-bit adder", ADDER, "max_fanin = 4"),
    ("32-bit adder", ADDER, "max_fanin = 4, max_depth = 8"),
    ("32-bit adder", ADDER, "max_fanin = 3, max_weight = 1"),
    ("majority of 101", MAJORITY, ""),
    ("majority of 101", MAJORITY, "max_fanin = 6"),
    ("8-bit multiplier", MULTIPLIER, ""),
    ("8-bit multiplier", MULTIPLIER, "max_fanin = 6, effort = 2"),
]


def measured(build):
    seconds, net = timed(build, 1)
    assert net.report.ok, net.report.failures
    facts = net.report.facts
    return net, [facts["gates"], facts["largest_fanin"], facts["largest_weight"], facts["depth"], duration(seconds)]


def check_with_abc(net, source):
    abc = shutil.which("berkeley-abc") or shutil.which("abc")
    assert abc, "this needs ABC"
    with tempfile.TemporaryDirectory() as folder:
        net.export(Path(folder, "net.blif"))
        shutil.copy(source, Path(folder, "source.blif"))
        verdict = subprocess.check_output([abc, "-c", "cec source.blif net.blif"], cwd=folder, text=True)
    assert "Networks are equivalent" in verdict, verdict


def main():
    netspec.compile(netspec.parse(ADDER), max_fanin=3, effort=0.01)  # which compiles the kernel
    columns = "gates", "fan-in", "largest weight", "depth", "time"
    heading("file", "inputs x outputs", *columns, "threABC (recorded)", "ratio")
    ratios = []
    for name, peer in THRE_ABC.items():
        source = data_folder() / "logic" / f"{name}.blif"
        net, cells = measured(lambda source=source: netspec.compile(source, max_fanin=6))
        check_with_abc(net, source)
        ratios.append(peer / cells[0])
        row(name, f"{len(net.inputs)} x {len(net.targets)}", *cells, peer, f"{ratios[-1]:.2f}")
    row("geometric mean (target 1.5)", *[""] * 7, f"{geometric_mean(ratios):.2f}")

    heading("spec", "options", *columns)
    for name, text, options in WRITTEN:
        spec = f"{text}\nmethod gates({options})"
        row(name, options and f"`{options}`", *measured(lambda spec=spec: netspec.compile(netspec.parse(spec)))[1])


if __name__ == "__main__":
    main()
