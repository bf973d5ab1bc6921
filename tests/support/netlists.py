"""Netlists of covers in plain Python, as an oracle for BLIF files and for proofs about bits."""

from typing import NamedTuple


class Netlist(NamedTuple):
    inputs: list
    outputs: list
    covers: list  # (signals read, signal driven, cubes, value on the cubes), each after those that it reads


def random_netlist(rng, inputs, size):
    """Every cover depends on the one before, so none is idle."""
    signals = [f"i{n}" for n in range(inputs)]
    covers = []
    for n in range(size):
        reads = [signals[-1], *rng.sample(signals[:-1], rng.randint(1, 3))]
        cubes = [rng.choice("01") + "".join(rng.choices("01-", k=len(reads) - 1)) for _ in range(rng.randint(1, 4))]
        covers.append((reads, f"n{n}", cubes, rng.randint(0, 1)))
        signals.append(f"n{n}")
    return Netlist(signals[:inputs], signals[: inputs - 1 : -3], covers)


def flipped_at(netlist, row):
    """The same netlist, but for its first output on this one row."""
    first = netlist.outputs[0]
    covers = []
    for reads, drives, cubes, value in netlist.covers:
        *reads, drives = ["old" if signal == first else signal for signal in (*reads, drives)]
        covers.append((reads, drives, cubes, value))
    covers.append((netlist.inputs, "rare", ["".join(map(str, row))], 1))
    covers.append((["old", "rare"], first, ["01", "10"], 1))
    return netlist._replace(covers=covers)


def simulate(netlist, row):
    values = dict(zip(netlist.inputs, row, strict=True))
    for reads, drives, cubes, value in netlist.covers:
        holds = any(all(c in ("-", str(values[s])) for c, s in zip(cube, reads, strict=True)) for cube in cubes)
        values[drives] = value if holds else 1 - value
    return [values[name] for name in netlist.outputs]


def blif_text(netlist, rng):
    lines = [".model random", f".inputs {' '.join(netlist.inputs)}", f".outputs {' '.join(netlist.outputs)}"]
    for reads, drives, cubes, value in rng.sample(netlist.covers, len(netlist.covers)):
        lines += [f".names {' '.join(reads)} {drives}", *(f"{cube} {value}" for cube in cubes)]
    return "\n".join([*lines, ".end", ""])
