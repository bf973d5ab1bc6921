"""Timing, data and tables for the benchmarks."""

import os
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest import mock

import numpy as np
from threadpoolctl import threadpool_limits

from netspec.numeric import jit
from netspec.numeric.jit import CORES

ROOT = Path(__file__).parent.parent


def timed(job, repeats=3):
    """The least time of several runs, and the last result."""
    best = np.inf
    for _ in range(repeats):
        start = time.perf_counter()
        result = job()
        best = min(best, time.perf_counter() - start)
    return best, result


def race(*jobs, repeats=3, threads=CORES):
    """The least time of each job, and then the last result of each. All get the same repeats and the same threads.

    A job that cannot use several threads must be `pooled`, or else the race must have `threads=1`.
    """
    found = []
    with mock.patch.object(jit, "CORES", threads), threadpool_limits(threads):
        for job in jobs:
            time.sleep(0.2)  # idle BLAS and OpenMP threads of the previous job spin for a while
            start = time.perf_counter()
            start_cpu = time.process_time()
            found.append(timed(job, repeats))
            allowed = 1.25 * threads * (time.perf_counter() - start) + 0.05
            if time.process_time() - start_cpu > allowed:
                raise SystemExit(f"{job} kept more than {threads} of the cores busy, so the comparison is unfair")
    times, results = zip(*found, strict=True)
    return times, results


def pooled(predict, rows):
    """A job that gives each core a share of the rows, for a peer that releases the GIL but starts no threads."""
    shares = np.array_split(rows, CORES)
    pool = ThreadPoolExecutor(CORES)
    return lambda: np.concatenate(list(pool.map(predict, shares)))


def data_folder():
    if "NETSPEC_DATA" not in os.environ:
        raise SystemExit("set NETSPEC_DATA to the folder of benchmark data: see docs/benchmarks.md")
    return Path(os.environ["NETSPEC_DATA"]).resolve()


def table(name):
    """A benchmark table, as (features, class positions)."""
    import pandas

    frame = pandas.read_csv(next((data_folder() / "tables").glob(f"{name}.csv*")))
    x = np.ascontiguousarray(frame.iloc[:, :-1].to_numpy(float))
    return x, np.unique(frame.iloc[:, -1].to_numpy(), return_inverse=True)[1]


def split(x, y, seed=0):
    """A stratified 75/25 split: x_train, x_test, y_train, y_test."""
    from sklearn.model_selection import train_test_split

    return train_test_split(x, y, test_size=0.25, stratify=y, random_state=seed)


def geometric_mean(values):
    return float(np.exp(np.mean(np.log(list(values)))))


def duration(seconds):
    unit, scale = ("s", 1) if seconds >= 1 else ("ms", 1e3) if seconds >= 1e-3 else ("µs", 1e6)
    return f"{seconds * scale:.3g} {unit}"


def heading(*columns):
    print(f"\n| {' | '.join(columns)} |\n|{'---|' * len(columns)}", flush=True)


def row(*cells):
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def versus(job, ours, peer, theirs, target=""):
    """A row for two times. Returns how many times faster netspec is."""
    row(job, duration(ours), peer, duration(theirs), f"{theirs / ours:.3g}", target)
    return theirs / ours


def versus_heading():
    heading("job", "netspec", "peer", "peer's time", "times faster", "target")


# The defaults of `compact` and `hulls` were tuned on the first seven, and checked on the rest.
TUNED_ON = ("wine", "breast_cancer", "digits", "banana", "segment", "satimage", "letter")
CONFIRMED_ON = ("iris", "banknote", "phoneme", "pendigits", "shuttle", "magic")
GROUPS = {"tuned on": TUNED_ON, "not tuned on": CONFIRMED_ON}  # no mean mixes the two


def splits(name):
    """Five splits of a small table, or one of a large one."""
    x, y = table(name)
    return [split(x, y, seed) for seed in range(5 if len(x) < 3000 else 1)]
