"""Threshold gates for PLA files, against Espresso's AND-OR networks, and for generated functions."""

import tempfile
from pathlib import Path

import numpy as np
from common import data_folder, duration, heading, row, timed

import netspec

# A gate for each cube and each output. These counts are recorded: Espresso does not run here.
ESPRESSO = {"5xp1": 75, "9sym": 87, "inc": 39, "misex1": 19, "rd53": 34, "xor5": 17}


def arithmetic(bits, outputs, function):
    pairs = ((a, b) for a in range(1 << bits) for b in range(1 << bits))
    return [(f"{a:0{bits}b}{b:0{bits}b}", f"{function(a, b):0{outputs}b}") for a, b in pairs]


def random_cubes(count, inputs, outputs):
    rng = np.random.default_rng(0)
    sides = rng.choice(list("01-"), (count, inputs), p=[0.3, 0.3, 0.4]), rng.choice(list("00001"), (count, outputs))
    return [("".join(left), "".join(right)) for left, right in zip(*sides, strict=True)]


def measure(name, path, peer):
    seconds, net = timed(lambda: netspec.compile(path), 1)
    assert net.report.ok
    facts, shape = net.report.facts, f"{len(net.inputs)} x {len(net.targets)}"
    row(name, shape, facts["gates"], peer, len(net.layers), facts["largest_weight"], duration(seconds))
    return facts["gates"]


def main():
    columns = "layers", "largest weight", "time"
    heading("file", "inputs x outputs", "gates", "Espresso (recorded)", *columns)
    total = sum(measure(name, data_folder() / "logic" / f"{name}.pla", peer) for name, peer in ESPRESSO.items())
    row("all (target 100)", "", total, sum(ESPRESSO.values()), "", "", "")
    heading("generated file", "inputs x outputs", "gates", "cubes in the file", *columns)
    generated = {
        "8-bit adder": arithmetic(8, 9, lambda a, b: a + b),
        "8-bit comparator": arithmetic(8, 3, lambda a, b: 4 * (a > b) + 2 * (a == b) + (a < b)),
        "parity": arithmetic(8, 1, lambda a, b: (a ^ b).bit_count() % 2),
        "6-bit multiplier": arithmetic(6, 12, lambda a, b: a * b),
        "random cubes": random_cubes(300, 16, 40),
    }
    with tempfile.TemporaryDirectory() as folder:
        for name, cubes in generated.items():
            path = Path(folder) / "generated.pla"
            path.write_text("\n".join([f".i {len(cubes[0][0])}", f".o {len(cubes[0][1])}", *map(" ".join, cubes)]))
            measure(name, path, f"{len(cubes):,}")


if __name__ == "__main__":
    main()
