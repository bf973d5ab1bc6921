"""Every feature through every interface, at three sizes, and on inputs that nothing was tuned to.

The floor beside each time is the cost of just reading the input, or of a plain peer where there is one.
Name parts to run only those: methods, untuned, interfaces, files, ties, mixed_table, few_rows, export_check.
"""

import itertools
import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas
import yaml
from common import GROUPS, ROOT, data_folder, duration, heading, race, row, table, timed
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import netspec
from netspec.estimators import NetspecClassifier
from netspec.export.formats import FORMATS
from netspec.numeric import jit

SIZES = (100, 5_000, 50_000)
METHODS = ("voronoi", "prototypes", "compact", "compact(tolerance=auto)", "hulls", "perceptron(epochs=20)", "backprop")


def blobs(rows, inputs=8, classes=4, spread=0.4):
    rng = np.random.default_rng(0)
    centres, which = rng.normal(size=(3 * classes, inputs)), rng.integers(3 * classes, size=rows)
    return np.rint(100 * (centres[which] + spread * rng.normal(size=(rows, inputs)))), which % classes


def quick(job):
    """The time of a job once its libraries are loaded and its loops compiled; a slow one is run only once."""
    first = timed(job, 1)[0]
    return duration(first if first > 2 else timed(job, 2)[0])


def command(*arguments, **environment):
    """Run netspec, and stop the sweep if it fails. Only a perceptron may miss its promise, as it must on these rows."""
    words = list(map(str, arguments))
    line = [sys.executable, "-m", "netspec", *words]
    done = subprocess.run(line, capture_output=True, text=True, env=os.environ | environment)
    is_perceptron = words[0] == "train" or any(word.startswith("perceptron") for word in words)
    # A crash exits with 1 too, so the status is not enough.
    unconverged = done.returncode == 1 and is_perceptron and "failed: " in done.stderr
    if "Traceback" in done.stderr or (done.returncode and not unconverged):
        raise SystemExit(f"`netspec {' '.join(words)}` exited with {done.returncode}:\n{done.stderr}")


def as_csv(folder, rows):
    x, y = blobs(rows)
    path = folder / f"{rows}.csv"
    pandas.DataFrame(x.astype(int), columns=list("abcdefgh")).assign(label=y).to_csv(path, index=False)
    return path


def methods(folder):
    heading("8 inputs, 4 classes", *(f"{rows:,} rows" for rows in SIZES))
    tables = [blobs(rows) for rows in SIZES]
    for method in METHODS:
        row(f"`fit`, {method}", *(quick(lambda t=t, m=method: netspec.fit(*t, m)) for t in tables))
    row("`fit`, linear", *(quick(lambda t=t: netspec.fit(*t, "linear")) for t in tables))
    row("estimator's `fit`", *(quick(lambda t=t: NetspecClassifier("compact").fit(*t)) for t in tables))
    row("`separability`", *(quick(lambda t=t: netspec.separability(*t)) for t in tables))
    files = [as_csv(folder, rows) for rows in SIZES]
    reading = "import pandas, sys; pandas.read_csv(sys.argv[1])"
    row(
        "floor: a process that reads the file",
        *(
            duration(timed(lambda f=f: subprocess.run([sys.executable, "-c", reading, f], check=True), 1)[0])
            for f in files
        ),
    )
    for line in (
        "compile {0} --method compact -o {0}.npz",
        "run {0}.npz {0}",
        "train {0}.npz {0}",
        "eval {0}",
        "explain {0}",
        "plot {0} -o {0}.png",
    ):
        row(
            f"`netspec {line.split()[0]}`",
            *(duration(timed(lambda f=f, c=line: command(*c.format(f).split()), 2)[0]) for f in files),
        )
    nets = [netspec.fit(x, y, "compact") for x, y in tables]
    any_network = [extension for extension in FORMATS if extension not in (".blif", ".v")]
    for extension, precision in [*((extension, "float64") for extension in any_network), (".h", "int")]:
        row(
            f"`export`, {extension} {precision}",
            *(quick(lambda n=n, e=extension, p=precision: n.export(folder / f"n{e}", p)) for n in nets),
        )


def untuned(folder):
    rng = np.random.default_rng(0)
    lattice = np.indices((300, 300)).reshape(2, -1).T
    jobs = {
        "200 classes, 10,000 x 16": blobs(10_000, 16, 200),
        "500 inputs, 3,000 rows": blobs(3_000, 500, 4, 3),
        "random labels, 5,000 x 8": (rng.random((5_000, 8)), rng.integers(2, size=5_000)),
        "random labels, 20,000 x 2": (rng.random((20_000, 2)), rng.integers(2, size=20_000)),
        "a 300 x 300 grid, in tenths": (lattice / 10, np.hypot(*lattice.T) < 200),
        "the same, in sevenths": (lattice / 7, np.hypot(*lattice.T) < 200),
    }
    heading("`fit` / `predict` on the rows' midpoints", "voronoi", "compact", "hulls", "backprop")
    for name, (x, y) in jobs.items():
        cells, between = [], (x + np.roll(x, 1, axis=0)) / 2
        for method in ("voronoi", "compact", "hulls", "backprop"):
            seconds, net = timed(lambda x=x, y=y, method=method: netspec.fit(x, y, method), 1)
            cells.append(f"{duration(seconds)} / {quick(lambda net=net, between=between: net.predict(between))}")
        row(name, *cells)


def interfaces(folder):
    (x, y), unseen = blobs(5_000), blobs(1_000_000)[0]
    frame = pandas.DataFrame(unseen, columns=[f"x{n}" for n in range(1, 9)])
    forms = {
        "float64": unseen,
        "float32": unseen.astype(np.float32),
        "Fortran order": np.asfortranarray(unseen),
        "DataFrame": frame,
    }
    columns = [*forms, "loaded", "estimator", "`predict_proba`"]
    heading("`predict`, 1,000,000 x 8 (times float64's)", *columns)
    for method in ("compact", "hulls", "perceptron(epochs=5)", "backprop", "auto"):
        model = NetspecClassifier(method).fit(x, y)
        (net := model.network_).save(folder / "n.npz")
        others = netspec.load(folder / "n.npz").predict, model.predict, net.predict_proba
        jobs = [partial(net.predict, rows) for rows in forms.values()] + [partial(call, unseen) for call in others]
        (usual, *times), _ = race(*jobs, repeats=5)
        row(method, duration(usual), *(f"{duration(time)} ({time / usual:.2g})" for time in times))
    row("target", "", "", "", "(1.5)", "", "", "(3)")


def files(folder, points=100_000):
    rows = as_csv(folder, SIZES[-1])
    x = np.random.default_rng(0).random((points, 2))
    classes = {name: x[(x[:, 0] > x[:, 1] ** 2) == side].tolist() for name, side in (("a", True), ("b", False))}
    (folder / "p.ns").write_text(
        "\n".join(f"{name} = {{{', '.join(str(tuple(p)) for p in own)}}}" for name, own in classes.items())
    )
    (folder / "p.yaml").write_text(yaml.dump({"classes": classes}, Dumper=yaml.CSafeDumper, default_flow_style=None))
    heading("whole process", "time", "with a cold numba cache")
    for name, arguments in {
        f"`compile`, {points:,} points in a .ns file": [folder / "p.ns"],
        "the same in YAML": [folder / "p.yaml"],
        f"`compile`, {SIZES[-1]:,} rows, compact": [rows, "--method", "compact"],
        "the same, perceptron": [rows, "--method", "perceptron(epochs=20)"],
        "`compile specs/iris.ns`, form = layers": [ROOT / "specs/iris.ns", "--method", "voronoi(form=layers)"],
    }.items():
        cache = tempfile.mkdtemp(dir=folder)
        cold, warm = (timed(lambda a=arguments, c=cache: command("compile", *a, NUMBA_CACHE_DIR=c), 1)[0] for _ in "12")
        row(name, duration(warm), duration(cold))


def ties(folder, count=200_000):
    """Rows halfway between the points of a lattice are equally near to several, and need exact arithmetic."""
    rng = np.random.default_rng(0)
    heading(f"`predict`, {count:,} rows, voronoi on a lattice", "on ties", "elsewhere", "times slower (target: 3)")
    shapes = (2, 30, "layers"), (2, 30, "winner"), (3, 10, "layers"), (6, 3, "winner")
    for (step, divisor), (inputs, side, form) in itertools.product((("0.1", 10), ("1/7", 7)), shapes):
        lattice = np.indices((side,) * inputs).reshape(inputs, -1).T / divisor
        net = netspec.fit(lattice, rng.integers(3, size=len(lattice)), "voronoi", form=form)
        on_ties = rng.integers(2 * side - 1, size=(count, inputs)) / (2 * divisor)
        elsewhere = rng.uniform(0, (side - 1) / divisor, (count, inputs))
        (slow, usual), _ = race(partial(net.predict, on_ties), partial(net.predict, elsewhere))
        row(f"steps of {step}, {inputs} inputs, form = {form}", duration(slow), duration(usual), f"{slow / usual:.3g}")


def mixed_table(folder, rows=None):
    frame = pandas.read_csv(data_folder() / "everyday/adult.csv.gz", nrows=rows).dropna()
    x, y = frame.iloc[:, :-1], frame.iloc[:, -1]
    netspec.fit(*blobs(5_000), "compact")  # loads the compiled loops
    seconds, net = timed(partial(netspec.fit, x, y, "compact"), 1)
    heading("`fit`, compact", "complete rows", "sites", "time")
    row("adult (tuned on)", f"{len(frame):,}", f"{len(net.layers[0]):,}", duration(seconds))


def few_rows(folder, draws=10):
    """Tables of at least 9 columns, and with rows to spare for the test."""
    heading("accuracy from 200 rows", "compact", "1-NN", "lead in points (target: 0.5)")
    for title, names in GROUPS.items():
        means = []
        for name in names:
            x, y = table(name)
            if x.shape[1] >= 9 and len(x) >= 500:
                means.append(np.mean([_accuracies(x, y, seed) for seed in range(draws)], axis=0))
                _accuracy_row(name, *means[-1])
        _accuracy_row(f"**{title}**", *np.mean(means, axis=0))


def _accuracies(x, y, seed):
    train, test = np.split(np.random.default_rng(seed).permutation(len(x))[:5_200], [200])
    peer = make_pipeline(StandardScaler(), KNeighborsClassifier(1)).fit(x[train], y[train])
    return [np.mean(model.predict(x[test]) == y[test]) for model in (netspec.fit(x[train], y[train], "compact"), peer)]


def _accuracy_row(name, ours, theirs):
    row(name, f"{ours:.2%}", f"{theirs:.2%}", f"{100 * (ours - theirs):+.2f}")


def export_check(folder, sites=(100, 1_000), count=1_000_000):
    """A loaded network holds no rows, so its export is checked on just those that it is given."""
    jit.enabled()  # a process that has not loaded numba predicts slowly, which would flatter the ratios
    times = "`export`", "`export`, on 100 rows", "`predict`"
    heading(f"checking an export on {count:,} rows", *times, "`export` ÷ `predict`", "the same for the added rows")
    for (form, inputs), size in itertools.product((("winner", 8), ("layers", 2)), sites):
        rows = blobs(count, inputs)[0]
        netspec.fit(*blobs(size, inputs), "voronoi", form=form).save(folder / "n.npz")
        net = netspec.load(folder / "n.npz")
        for precision in ("float32", "float64"):
            exports = (partial(net.export, folder / "n.h", precision, check=own) for own in (rows, rows[:100]))
            (checked, bare, predicted), _ = race(*exports, partial(net.predict, rows))
            ratios = f"{checked / predicted:.3g}", f"{(checked - bare) / predicted:.3g}"
            row(f"{size:,} points, {form}, {precision}", *map(duration, (checked, bare, predicted)), *ratios)


def main():
    every = methods, untuned, interfaces, files, ties, mixed_table, few_rows, export_check
    parts = {part.__name__: part for part in every}
    if unknown := set(sys.argv[1:]) - set(parts):
        raise SystemExit(f"there is no part {min(unknown)}: choose from {', '.join(parts)}")
    with tempfile.TemporaryDirectory() as folder:
        for name in sys.argv[1:] or parts:
            parts[name](Path(folder))


if __name__ == "__main__":
    main()
