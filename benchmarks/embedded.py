"""C beside emlearn's: accuracy against flash and cycles on a simulated Arduino Uno, and sizes on this computer.

Name `uno` or `host` to run only that part. The first needs avr-gcc and simavr, and redraws docs/firmware.svg.
"""

import contextlib
import ctypes
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path

import emlearn
import numpy as np
import uno
from common import GROUPS, duration, geometric_mean, heading, row, splits, table, timed
from sklearn.neural_network import MLPClassifier
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

import netspec


def measured(folder, name, call, kind, train, test):
    """Bytes, wrong training rows, test accuracy and seconds for a row, of the header called `name`."""
    stem = folder / name
    flags = ["gcc", "-Os", "-w", f"-I{emlearn.includedir}"]
    code = f'#include "{name}.h"\n'
    if name != "net":  # whose function is the whole entry point already
        code += f"int net_predict(const {kind} *x) {{ return {call}; }}\n"
    stem.with_suffix(".c").write_text(code)
    subprocess.run([*flags, "-c", f"{stem}.c", "-o", f"{stem}.o", "-ffunction-sections"], check=True)
    # Only what the entry point needs is counted, on every side.
    subprocess.run(["ld", "-r", "--gc-sections", "-u", "net_predict", f"{stem}.o", "-o", f"{stem}.r"], check=True)
    text, data = subprocess.run(["size", f"{stem}.r"], capture_output=True, text=True, check=True).stdout.split()[6:8]
    loop = f"for (int i = 0; i < n; i++) y[i] = net_predict(x + i * {test[0].shape[1]});"
    stem.with_suffix(".c").write_text(f"{code}void run(const {kind} *x, int n, int *y) {{ {loop} }}\n")
    subprocess.run([*flags, "-shared", "-fPIC", f"{stem}.c", "-o", f"{stem}.so", "-lm"], check=True)
    library = ctypes.CDLL(f"{stem}.so")

    def run(x):
        x = np.ascontiguousarray(x, np.float32 if kind == "float" else kind[:-2])
        y = np.empty(len(x), np.int32)
        seconds, _ = timed(lambda: library.run(ctypes.c_void_p(x.ctypes.data), len(x), ctypes.c_void_p(y.ctypes.data)))
        return y, seconds / len(x)

    answers, seconds = run(test[0])
    return int(text) + int(data), (run(train[0])[0] != train[1]).sum(), (answers == test[1]).mean(), seconds


def trees(folder, train, test):
    """The smallest of emlearn's forms of a full tree that gets every row right."""
    tree = DecisionTreeClassifier(random_state=0).fit(*train)
    tree.tree_.threshold[:] = np.floor(tree.tree_.threshold) + 1  # emlearn truncates, and tests with <
    found = []
    for method in ("inline", "loadable"):
        emlearn.convert(tree, method=method, dtype="int16_t").save(
            file=str(folder / f"{method}.h"), name=method + "_tree"
        )
        found.append(measured(folder, method, f"{method}_tree_predict(x, {train[0].shape[1]})", "int16_t", train, test))
    return min(result for result in found if result[1] == 0)


def perceptrons(folder, train, test):
    scaler = StandardScaler().fit(train[0])
    train, test = ((scaler.transform(x), y) for x, y in (train, test))
    emlearn.convert(MLPClassifier(random_state=0).fit(*train)).save(file=str(folder / "mlp.h"), name="mlp")
    return measured(folder, "mlp", f"mlp_predict(x, {train[0].shape[1]})", "float", train, test)


def on_host():
    warnings.simplefilter("ignore")  # the default MLP seldom converges in its 200 passes
    heading("table", "model", "bytes", "training rows wrong", "test accuracy", "one row")
    shares = {"the training rows": {}, "all rows": {}}
    for name in ("digits", "pendigits", "satimage", "letter"):
        x, unseen, y, truth = splits(name)[0]
        for rows, train in zip(shares, ((x, y), table(name)), strict=True):
            with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):  # emlearn builds in ./tmp
                job = (Path(folder), train, (unseen, truth))
                whole = rows == "all rows"
                netspec.fit(*train, "compact").export(job[0] / "net.h", "int")
                results = {"netspec": measured(job[0], "net", "", "int32_t", *job[1:]), "emlearn tree": trees(*job)}
                results |= {} if whole else {"emlearn MLP": perceptrons(*job)}
            for model, (size, wrong, accuracy, seconds) in results.items():
                row(f"{name}, {rows}", model, f"{size:,}", wrong, "" if whole else f"{accuracy:.1%}", duration(seconds))
            shares[rows][name] = results["netspec"][0] / results["emlearn tree"][0]
    heading("netspec's share of the tree's bytes (target: 0.5)", *shares)
    for title, names in GROUPS.items():
        means = (geometric_mean(found[name] for name in names if name in found) for found in shares.values())
        row(title, *(f"{mean:.2f}" for mean in means))


if __name__ == "__main__":
    PARTS = {"uno": uno.main, "host": on_host}
    for part in sys.argv[1:] or PARTS:
        PARTS[part]()
