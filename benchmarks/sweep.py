"""Every feature through every interface, at three sizes, and on inputs that nothing was tuned to.

The floor beside each time is the cost of just reading the input, or of a plain peer where there is one.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas
import yaml
from common import ROOT, duration, heading, row, timed

import netspec
from netspec.estimators import NetspecClassifier
from netspec.export.formats import FORMATS

SIZES = (100, 5_000, 50_000)
METHODS = ("voronoi", "prototypes", "compact", "compact(tolerance=auto)", "hulls", "perceptron(epochs=20)", "backprop")


def blobs(rows, inputs=8, classes=4, spread=0.4):
    rng = np.random.default_rng(0)
    centres, which = rng.normal(size=(3 * classes, inputs)), rng.integers(3 * classes, size=rows)
    return np.rint(100 * (centres[which] + spread * rng.normal(size=(rows, inputs)))), which % classes


def quick(job):
    """The time of a job once its libraries are loaded; a slow one is run only once."""
    first = timed(job, 1)[0]
    return duration(first if first > 2 else timed(job, 1)[0])


def command(*arguments, **environment):
    line = [sys.executable, "-m", "netspec", *arguments]
    assert subprocess.run(line, capture_output=True, env=os.environ | environment).returncode in (0, 1), line


def methods(folder):
    heading("8 inputs, 4 classes", *(f"{rows:,} rows" for rows in SIZES))
    tables = [blobs(rows) for rows in SIZES]
    for method in METHODS:
        row(f"`fit`, {method}", *(quick(lambda t=t, m=method: netspec.fit(*t, m)) for t in tables))
    row("`fit`, linear", *(quick(lambda t=t: netspec.fit(*t, "linear")) for t in tables))
    row("estimator's `fit`", *(quick(lambda t=t: NetspecClassifier("compact").fit(*t)) for t in tables))
    row("`separability`", *(quick(lambda t=t: netspec.separability(*t)) for t in tables))
    files = [folder / f"{rows}.csv" for rows in SIZES]
    for file, (x, y) in zip(files, tables, strict=True):
        pandas.DataFrame(x.astype(int), columns=list("abcdefgh")).assign(label=y).to_csv(file, index=False)
    reading = "import pandas, sys; pandas.read_csv(sys.argv[1])"
    row(
        "floor: a process that reads the file",
        *(quick(lambda f=f: subprocess.run([sys.executable, "-c", reading, f])) for f in files),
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
            *(duration(timed(lambda f=f, c=line: command(*c.format(f).split()), 1)[0]) for f in files),
        )
    nets = [netspec.fit(*table, "compact") for table in tables]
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
    heading("`predict`, 1,000,000 x 8", *forms, "loaded", "estimator", "`predict_proba`")
    for method in ("compact", "hulls", "perceptron(epochs=5)", "backprop"):
        model = NetspecClassifier(method).fit(x, y)
        (net := model.network_).save(folder / "n.npz")
        others = netspec.load(folder / "n.npz").predict, model.predict, net.predict_proba
        times = [quick(lambda net=net, rows=rows: net.predict(rows)) for rows in forms.values()]
        row(method, *times, *(quick(lambda call=call: call(unseen)) for call in others))


def files(folder):
    x = np.random.default_rng(0).random((100_000, 2))
    classes = {name: x[(x[:, 0] > x[:, 1] ** 2) == side].tolist() for name, side in (("a", True), ("b", False))}
    (folder / "p.ns").write_text(
        "\n".join(f"{name} = {{{', '.join(str(tuple(p)) for p in own)}}}" for name, own in classes.items())
    )
    (folder / "p.yaml").write_text(yaml.dump({"classes": classes}, Dumper=yaml.CSafeDumper, default_flow_style=None))
    heading("whole process", "time", "with a cold numba cache")
    for name, arguments in {
        "`compile`, 100,000 points in a .ns file": [folder / "p.ns"],
        "the same in YAML": [folder / "p.yaml"],
        "`compile`, 50,000 rows, compact": [folder / "50000.csv", "--method", "compact"],
        "the same, perceptron": [folder / "50000.csv", "--method", "perceptron(epochs=20)"],
        "`compile specs/iris.ns`, form = layers": [ROOT / "specs/iris.ns", "--method", "voronoi(form=layers)"],
    }.items():
        cache = tempfile.mkdtemp(dir=folder)
        cold, warm = (timed(lambda a=arguments, c=cache: command("compile", *a, NUMBA_CACHE_DIR=c), 1)[0] for _ in "12")
        row(name, duration(warm), duration(cold))


def main():
    with tempfile.TemporaryDirectory() as name:
        for part in (methods, untuned, interfaces, files):
            part(Path(name))


if __name__ == "__main__":
    main()
