"""Exact nearest-point networks: compiling, size, prediction and start-up."""

import subprocess
import sys
import tracemalloc
from functools import partial
from pathlib import Path

import faiss
import numpy as np
from common import CORES, ROOT, duration, geometric_mean, heading, race, row, table, timed, versus, versus_heading
from pykdtree.kdtree import KDTree
from scipy.spatial import Delaunay, cKDTree
from sklearn.neighbors import KNeighborsClassifier

import netspec


def smooth(count, inputs, seed=0):
    """Uniform points, labelled by the side of a wave that they are on."""
    x = np.random.default_rng(seed).random((count, inputs))
    return x, (x[:, -1] > 0.5 + 0.2 * np.sin(2 * np.pi * x[:, :-1]).mean(axis=1)).astype(int)


def voronoi(x, y, **options):
    return netspec.fit(x, y, method="voronoi", **options)


def compiling(jobs=((1_000_000, 2, 15), (100_000, 3, 4), (300, 7, 5))):
    """On one thread, which is all that Qhull can use."""
    for count, inputs, target in jobs:
        x, y = smooth(count, inputs)
        voronoi(*smooth(min(count, 5000), inputs, 1), form="layers")  # loads the compiled loops
        (ours, theirs), _ = race(partial(voronoi, x, y, form="layers"), partial(Delaunay, x), repeats=2, threads=1)
        versus(f"compile {count:,} points in {inputs}-D, on one thread", ours, "scipy Delaunay", theirs, target)


def few_inputs():
    for inputs in (2, 3):
        x, y = smooth(100_000, inputs)
        queries, net = smooth(2_000_000, inputs, 1)[0], netspec.from_graph(voronoi(x, y).graph)
        first = timed(partial(net.predict, queries), 1)[0]
        searches = {"pykdtree": KDTree(x).query, "cKDTree": partial(cKDTree(x).query, workers=CORES)}
        peers = [lambda search=search, y=y, queries=queries: y[search(queries)[1]] for search in searches.values()]
        (ours, *theirs), (answers, *their_answers) = race(partial(net.predict, queries), *peers)
        assert (answers == their_answers).all()
        job = f"predict 2,000,000 rows, {inputs} inputs (the index takes {duration(first - ours)}, once)"
        versus(job, ours, list(searches)[np.argmin(theirs)], min(theirs), 10)


def many_inputs():
    ratios = []
    for name in ("letter", "pendigits", "satimage", "digits"):
        x, y = table(name)
        rng = np.random.default_rng(0)
        queries = x[rng.integers(len(x), size=20_000)] + rng.integers(-1, 2, (20_000, x.shape[1]))
        net, knn, index = (
            voronoi(x, y),
            KNeighborsClassifier(1, n_jobs=CORES).fit(x, y),
            faiss.IndexFlatL2(x.shape[1]),
        )
        index.add(x.astype(np.float32))
        singles = queries.astype(np.float32)
        peers = {
            "faiss": lambda index=index, singles=singles, y=y: y[index.search(singles, 1)[1][:, 0]],
            "scikit-learn": partial(knn.predict, queries),
        }
        (ours, *theirs), _ = race(partial(net.predict, queries), *peers.values(), repeats=5)
        ratios.append(versus(f"predict 20,000 rows, {name}", ours, list(peers)[np.argmin(theirs)], min(theirs)))
    row("the four, geometric mean", "", "", "", f"{geometric_mean(ratios):.3g}", 2)


def one_row():
    jobs = {"the reference example": (np.array([[4.0, 0], [0, 4], [0, 0], [4, 4]]), np.array([0, 0, 1, 1]))}
    jobs |= {"100,000 points in 2-D": smooth(100_000, 2), "iris": table("iris"), "letter": table("letter")}
    for name, (x, y) in jobs.items():
        rows = (x[np.arange(300) % len(x)] + 0.01)[:, None]
        models = voronoi(x, y), KNeighborsClassifier(1).fit(x, y)
        (ours, theirs), _ = race(*(lambda m=m, rows=rows: [m.predict(r) for r in rows] for m in models))
        versus(f"predict one row, {name}", ours / len(rows), "scikit-learn", theirs / len(rows), 20)


def start_up():
    commands = (
        [Path(sys.executable).with_name("netspec"), "compile", ROOT / "specs/xor.ns"],
        [sys.executable, "-c", "import numpy, lark"],
    )
    (ours, theirs), _ = race(
        *(partial(subprocess.run, c, check=True, capture_output=True) for c in commands), repeats=20
    )
    versus("`netspec compile specs/xor.ns`", ours, "`import numpy, lark`", theirs, 0.5)


def size():
    x, y = smooth(100_000, 2)
    net = voronoi(x, y)
    units, full = sum(map(len, net.layers)), len(x) + len(Delaunay(x).vertex_neighbor_vertices[1]) // 2
    heading("100,000 points in 2-D", "netspec", "one for each point and Delaunay edge", "times fewer", "target")
    row("units", f"{units:,}", f"{full:,}", f"{full / units:.3g}", 40)
    queries = smooth(2_000_000, 2, 1)[0]
    tracemalloc.start()
    net.predict(queries)
    print(f"\nPredicting 2,000,000 rows with it peaks at {tracemalloc.get_traced_memory()[1] / 1e6:.0f} MB.")
    tracemalloc.stop()


def main():
    versus_heading()
    for part in (compiling, few_inputs, many_inputs, one_row, start_up, size):
        part()


if __name__ == "__main__":
    main()
