"""Twenty passes of the perceptron rule, through `netspec.fit` with all its checks."""

import numpy as np
from common import best_time, duration, geometric_mean, heading, row, table
from sklearn.linear_model import Perceptron

import netspec


def noisy(rows, inputs):
    """One label in twenty is flipped, so that neither side stops early."""
    rng = np.random.default_rng(0)
    x = rng.normal(size=(rows, inputs))
    return x, ((x @ rng.normal(size=inputs) > 0) ^ (rng.random(rows) < 0.05)).astype(int)


def compare(name, x, y):
    assert netspec.fit(x, y, method="perceptron", epochs=20).report.facts["epochs"] == 20
    ours = best_time(lambda: netspec.fit(x, y, method="perceptron", epochs=20))
    peers = [Perceptron(max_iter=20, tol=None, shuffle=shuffle) for shuffle in (True, False)]
    theirs = np.array([best_time(lambda peer=peer: peer.fit(x, y)) for peer in peers])
    row(name, duration(ours), *(f"{duration(time)} ({time / ours:.3g})" for time in theirs), 2)
    return theirs / ours


def main():
    heading("20 passes over", "netspec", "scikit-learn (times faster)", "with shuffle=False", "target")
    ratios = [compare(f"{n:,} x {d}", *noisy(n, d)) for n, d in [(200_000, 16), (20_000, 64), (20_000, 784)]]
    ratios.append(compare("letter", *table("letter")))
    row("geometric mean", "", *(f"({geometric_mean(column):.3g})" for column in np.transpose(ratios)), 4)


if __name__ == "__main__":
    main()
