"""Backpropagation on raw inputs, beside scikit-learn's default MLPClassifier on standardised ones."""

import time
import warnings
from functools import partial

import numpy as np
from common import duration, geometric_mean, heading, row, split, table, timed

import netspec

TABLES = ("digits", "pendigits", "satimage", "letter")


def main():
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.neural_network import MLPClassifier
    from sklearn.preprocessing import StandardScaler

    warnings.simplefilter("ignore", ConvergenceWarning)
    heading("table", "netspec", "MLPClassifier", "times faster", "netspec's accuracy", "MLPClassifier's")
    results = []
    for name in TABLES:
        x, x_test, y, y_test = split(*table(name))
        scaled = StandardScaler().fit(x).transform
        time.sleep(0.2)  # for the peer's idle threads to stop spinning
        ours, net = timed(partial(netspec.fit, x, y, method="backprop", hidden=100))
        theirs, peer = timed(partial(MLPClassifier(random_state=0).fit, scaled(x), y), repeats=1)
        right = np.mean(net.predict(x_test) == y_test), peer.score(scaled(x_test), y_test)
        results.append((theirs / ours, *right))
        row(name, duration(ours), duration(theirs), f"{theirs / ours:.3g}", *(f"{r:.2%}" for r in right))
    ratios, *right = zip(*results, strict=True)
    row("mean (target: 2, no lower)", "", "", f"{geometric_mean(ratios):.3g}", *(f"{np.mean(r):.2%}" for r in right))


if __name__ == "__main__":
    main()
