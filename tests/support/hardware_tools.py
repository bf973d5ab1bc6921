"""ABC, Icarus Verilog and Yosys, and random networks of logic. A test that needs an absent tool is skipped."""

import shutil
import subprocess
from fractions import Fraction

import numpy as np
import pytest

from netspec.model.builder import Builder
from netspec.model.domain import Column, Domain
from netspec.model.readout import Output, Readout


def _run(names, *arguments, folder):
    tool = next(filter(None, map(shutil.which, names)), None) or pytest.skip(f"{names[0]} is not installed")
    return subprocess.run([tool, *map(str, arguments)], cwd=folder, capture_output=True, text=True, timeout=300)


def equal_by_abc(first, second):
    """Ports are matched by name. Both files are in one folder."""
    printed = _run(["berkeley-abc", "abc"], "-c", f"cec {first.name} {second.name}", folder=first.parent).stdout
    assert "Warning" not in printed and ("are equivalent" in printed or "NOT EQUIVALENT" in printed), printed
    return "are equivalent" in printed


def simulated(*files):
    """The finished process of Icarus, which must compile the files with no warning."""
    folder = files[0].parent
    built = _run(["iverilog"], "-g2001", "-Wall", "-o", "simulation", *files, folder=folder)
    assert (built.returncode, built.stdout + built.stderr) == (0, "")
    return _run(["vvp"], "simulation", folder=folder)


def synthesised(module):
    """Yosys's BLIF of a module, which must have no latch and cause no warning."""
    netlist = module.with_name("yosys.blif")
    script = (
        f"read_verilog {module.name}; synth -noabc; check -assert; splitnets; clean -purge; write_blif {netlist.name}"
    )
    done = _run(["yosys"], "-q", "-p", script, folder=module.parent)
    assert (done.returncode, done.stdout + done.stderr) == (0, "")
    assert ".latch" not in netlist.read_text() and ".subckt" not in netlist.read_text()
    return netlist


def bits(names):
    return Domain.of_columns(Column(name, "bit") for name in names)


def one_gate(weights, threshold):
    builder = Builder(bits(f"x[{n}]" for n in range(len(weights))))
    exact = list(map(Fraction, weights))
    builder.connect("gate", "step", [0] * len(weights), builder.inputs, exact, [Fraction(-threshold)])
    return builder.finish(Readout("values", targets=(Output("y", "bit"),)))


def random_logic(rng, inputs, rule, outputs=("p", "q", "r", "s")):
    """Units of sign, step and identity with skips, and tenths that tie often. `outputs` also names the classes."""
    builder = Builder(bits(inputs))
    activations = [rng.choice(["step", "sign", "identity"]) for _ in range(rng.randint(0, 3))]
    for activation in [*activations, "identity" if rule == "largest" else rng.choice(["step", "sign"])]:
        reads = [rng.sample(range(builder.signals), rng.randint(1, min(5, builder.signals))) for _ in range(5)]
        units = [unit for unit, own in enumerate(reads) for _ in own]
        weights = [rng.choice([-2, -1, -0.3, 0.1, 0.2, 1, 1, 3]) for _ in units]
        bias = [rng.choice([-1, -0.3, 0, 0, 0.2, 1]) for _ in reads]
        strict = np.array([activation != "identity" and rng.random() < 0.5 for _ in reads])
        sources = [n for own in reads for n in own]
        last = builder.connect("gate", activation, units, sources, weights, bias, strict=strict)
    if rule == "values":
        taps = np.array([rng.choice(last) for _ in outputs])
        return builder.finish(Readout(rule, targets=tuple(Output(name, "bit") for name in outputs), taps=taps))
    if rule == "binary":
        return builder.finish(Readout(rule, tuple(outputs[:2]), taps=last[:1]))
    votes = np.array([rng.randrange(-(rule == "largest"), len(outputs)) for _ in last])
    return builder.finish(Readout(rule, tuple(outputs), taps=last, votes=votes))
