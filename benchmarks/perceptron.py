"""Twenty passes of the perceptron rule, through `netspec.fit` with all its checks.

Both sides get one thread, since scikit-learn cannot share the training of two classes among more.
"""

from functools import partial

import numpy as np
from common import duration, geometric_mean, heading, race, row, table
from sklearn.linear_model import Perceptron

import netspec


def noisy(rows, inputs):
    """One label in twenty is flipped, so that neither side stops early."""
    rng = np.random.default_rng(0)
    x = rng.normal(size=(rows, inputs))
    return x, ((x @ rng.normal(size=inputs) > 0) ^ (rng.random(rows) < 0.05)).astype(int)


def compare(name, x, y):
    assert netspec.fit(x, y, method="perceptron", epochs=20).report.facts["epochs"] == 20
    peers = [partial(Perceptron(max_iter=20, tol=None, shuffle=shuffle).fit, x, y) for shuffle in (True, False)]
    (ours, *theirs), _ = race(partial(netspec.fit, x, y, method="perceptron", epochs=20), *peers, threads=1)
    row(name, duration(ours), *(f"{duration(time)} ({time / ours:.3g})" for time in theirs), 2)
    return np.array(theirs) / ours


def main():
    heading("20 passes on one thread, over", "netspec", "scikit-learn (times faster)", "with shuffle=False", "target")
    ratios = [compare(f"{n:,} x {d}", *noisy(n, d)) for n, d in [(200_000, 16), (20_000, 64), (20_000, 784)]]
    ratios.append(compare("letter", *table("letter")))
    row("geometric mean", "", *(f"({geometric_mean(column):.3g})" for column in np.transpose(ratios)), 4)


if __name__ == "__main__":
    main()
