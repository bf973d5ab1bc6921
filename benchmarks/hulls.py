"""`method hulls` beside a full CART tree: size, accuracy and speed, and growth with the rows."""

import tracemalloc
from functools import partial

import numba  # noqa: F401  (loaded, so that every table is timed on the accelerator)
import numpy as np
from common import CONFIRMED_ON, GROUPS, TUNED_ON, duration, geometric_mean, heading, pooled, race, row, splits, timed
from sklearn.tree import DecisionTreeClassifier

import netspec


def measure(name, count=200_000):
    """Means over the splits, and the times to predict so many test rows with the last split's models."""
    results = []
    for x, x_test, y, y_test in splits(name):
        seconds, net = timed(partial(netspec.fit, x, y, "hulls"), 1)
        tree = DecisionTreeClassifier(random_state=0).fit(x, y)
        wrong = net.report.wrong - len(net.report.outvoted_rows)
        accuracies = [100 * (model.predict(x_test) == y_test).mean() for model in (net, tree)]
        results.append((wrong, len(net.layers[1]), tree.get_n_leaves(), *accuracies, seconds))
    queries = x_test[np.random.default_rng(0).integers(len(x_test), size=count)]
    times, _ = race(partial(net.predict, queries), pooled(tree.predict, queries), repeats=7)
    return *np.mean(results, axis=0), *times


def tables():
    columns = "table, wrong, AND units, CART leaves, times fewer, accuracy, CART's, compile, predict, CART's"
    heading(*columns.split(", "), "times faster")
    found = {}
    for name in TUNED_ON + CONFIRMED_ON:
        wrong, units, leaves, accuracy, peer, seconds, ours, theirs = measure(name)
        found[name] = leaves / units, accuracy, peer, theirs / ours
        sizes = f"{wrong:g}", f"{units:.4g}", f"{leaves:.4g}", f"{leaves / units:.2f}"
        times = map(duration, (seconds, ours, theirs))
        row(name, *sizes, f"{accuracy:.1f}", f"{peer:.1f}", *times, f"{theirs / ours:.2f}")
    for title, names in GROUPS.items():
        fewer, accuracy, peer, faster = np.array([found[name] for name in names]).T
        means = f"{geometric_mean(fewer):.2f}", f"{accuracy.mean():.1f}", f"{peer.mean():.1f}"
        row(f"**{title}**", "", "", "", *means, "", "", "", f"{geometric_mean(faster):.2f}")
    row("target", 0, "", "", 3, "CART's + 1", "", "", "", "", 2)


def generated(rows):
    """Four classes in 16 inputs, by the nearest of 8 random sites."""
    rng = np.random.default_rng(0)
    sites, x = rng.normal(size=(8, 16)), rng.normal(size=(rows, 16))
    return x, (x @ sites.T - (sites**2).sum(axis=1) / 2).argmax(axis=1) % 4


def growth(sizes=(10_000, 100_000, 1_000_000)):
    heading("rows, 16 inputs", "AND units", "compile, with memory traced", "peak memory")
    for rows in sizes:
        x, y = generated(rows)
        tracemalloc.start()
        seconds, net = timed(partial(netspec.fit, x, y, "hulls"), 1)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert net.report.ok
        row(f"{rows:,}", len(net.layers[1]), duration(seconds), f"{peak / 1e6:.0f} MB")


def main():
    tables()
    growth()


if __name__ == "__main__":
    main()
