"""Timing, data and tables for the benchmarks."""

import os
import time
from pathlib import Path

import numpy as np

ROOT = Path(__file__).parent.parent


def timed(job, repeats=3):
    """The least time of several runs, and the last result."""
    best = np.inf
    for _ in range(repeats):
        start = time.perf_counter()
        result = job()
        best = min(best, time.perf_counter() - start)
    return best, result


def best_time(job, repeats=3):
    # Idle BLAS and OpenMP threads of the previous job spin for a while, and would slow this one.
    time.sleep(0.2)
    return timed(job, repeats)[0]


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


def splits(name):
    """Five splits of a small table, or one of a large one."""
    x, y = table(name)
    return [split(x, y, seed) for seed in range(5 if len(x) < 3000 else 1)]
