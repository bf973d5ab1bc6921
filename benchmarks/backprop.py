"""Backpropagation on raw inputs, beside scikit-learn's default MLPClassifier on standardised ones."""

import warnings
from functools import partial

import numpy as np
from common import duration, geometric_mean, heading, race, row, split, table
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier
from sklearn.preprocessing import StandardScaler

import netspec

GROUPS = {
    "tuned on": ("digits", "pendigits", "satimage", "letter"),
    "not tuned on": ("banknote", "phoneme", "shuttle", "magic"),
}


def compare(name):
    """How many times faster netspec is, and the accuracy of each side."""
    x, x_test, y, y_test = split(*table(name))
    scaled = StandardScaler().fit(x).transform
    (ours, theirs), (net, peer) = race(
        partial(netspec.fit, x, y, method="backprop", hidden=100),
        partial(MLPClassifier(random_state=0).fit, scaled(x), y),
        repeats=2,
    )
    right = np.mean(net.predict(x_test) == y_test), peer.score(scaled(x_test), y_test)
    row(name, duration(ours), duration(theirs), f"{theirs / ours:.3g}", *(f"{r:.2%}" for r in right))
    return theirs / ours, *right


def main():
    warnings.simplefilter("ignore", ConvergenceWarning)
    heading("table", "netspec", "MLPClassifier", "times faster", "netspec's accuracy", "MLPClassifier's")
    for title, names in GROUPS.items():
        ratios, *right = zip(*map(compare, names), strict=True)
        row(f"**{title}**", "", "", f"{geometric_mean(ratios):.3g}", *(f"{np.mean(r):.2%}" for r in right))
    row("target", "", "", 2, "no lower", "")


if __name__ == "__main__":
    main()
