"""Each stated limit gives a quick refusal, in a process whose memory and time are capped."""

import io
import json
import os
import subprocess
import sys
import zipfile

import numpy as np
import pytest
from paths import SPECS

import netspec

resource = pytest.importorskip("resource")

BITS = [f"b{n}" for n in range(40)]
ALIASES = "".join(f"  c{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]\n" for n in range(1, 12))
CURVE = ", ".join(str(tuple(n**k for k in range(1, 9))) for n in range(60))
SPREAD = "\n".join(f"{3 * n},{n * n % 997},{n**3 % 991},{n % 89},{n % 2}" for n in range(6000))
CASES = {
    "nesting.ns": ("inputs x class a = " + "(" * 100_000 + "x > 0" + ")" * 100_000, "100"),
    "nesting.yaml": ("classes: {a: " + "[" * 100_000 + "]" * 100_000 + "}", "100"),
    "nesting.geojson": ("[" * 1_000_000, "nested"),
    "aliases.yaml": (f"classes:\n  c0: &a0 [1]\n{ALIASES}", "1,000,000"),
    "number.ns": ("a = {(1e999999999)} b = {(0)}", "number"),
    "coefficient.ns": ("inputs x class a = x > 1e-999999999", "number"),
    "number.csv": ("x,y\n1e300,a\n2,b\n", "1e"),
    "shape.ns": ("inputs p: bit[100000, 100000] a = {(0)} b = {(1)}", "100,000"),
    "formula.ns": (f"inputs {', '.join(BITS)}: bit output y = {' xor '.join(BITS)} method perceptron", "40"),
    "inputs.pla": (".i 1000000000\n.o 1\n", "input"),
    "facets.ns": (f"inputs a, b, c, d, e, f, g, h class k = hull(a, b, c, d, e, f, g, h) {{{CURVE}}}", "5,000"),
    "layers.csv": (SPREAD, "form = winner", "--method", "voronoi(form=layers)"),
    "units.ns": ("a = {(0)} b = {(1)} method backprop(hidden = (1000000, 1000000))", "limit"),
}


def refusal(*arguments):
    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (2 << 30, 2 << 30))
        resource.setrlimit(resource.RLIMIT_CPU, (20, 20))

    command, environment = [sys.executable, "-m", "netspec", *arguments], os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    done = subprocess.run(command, capture_output=True, text=True, preexec_fn=cap, env=environment)
    assert done.returncode == 2 and "Traceback" not in done.stderr, done.stderr[-500:]
    return done.stderr


@pytest.mark.parametrize("name", CASES)
def test_input_past_a_limit(name, tmp_path):
    text, said, *options = CASES[name]
    (tmp_path / name).write_text(text)
    assert said in refusal("compile", tmp_path / name, *options)


def test_a_saved_network_that_claims_to_be_huge(tmp_path):
    netspec.compile(SPECS / "xor.ns").save(tmp_path / "a.npz")
    with np.load(tmp_path / "a.npz") as saved, zipfile.ZipFile(tmp_path / "b.npz", "w") as changed:
        header = json.loads(saved["header"].tobytes())
        header["layers"][0]["shape"] = [10**9, 2]
        for name, array in (dict(saved) | {"header": np.frombuffer(json.dumps(header).encode(), np.uint8)}).items():
            np.save(content := io.BytesIO(), array)
            changed.writestr(f"{name}.npy", content.getvalue())
    assert "20,000,000" in refusal("run", tmp_path / "b.npz", "--point", "1,1")
