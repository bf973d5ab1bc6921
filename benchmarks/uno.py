"""Networks built to a budget, beside emlearn's trees and forests, on an ATmega328P in simavr. See embedded.py."""

import contextlib
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

import emlearn
import numpy as np
from common import ROOT, heading, row, split, table
from sklearn.ensemble import RandomForestClassifier
from sklearn.tree import DecisionTreeClassifier

import netspec

sys.path.insert(0, str(ROOT / "tests/support"))

import chips

TUNED_ON = ("letter", "satimage", "segment", "magic")
CONFIRMED_ON = ("pendigits", "phoneme")
TABLES = (*TUNED_ON, *CONFIRMED_ON)
BUDGETS = ((1024, None), (2048, None), (1024, 800), (4096, 5000))
CHIP_BYTES = 32 * 1024
TREE_LEAVES = (16, 32, 48, 64, 80, 96, 128, 192, 256, 512, 1024, None)
FORESTS = ((3, 32), (3, 256), (3, 768), (5, 128), (5, 448), (10, 64), (10, 224), (20, 112), (40, 56))  # trees, leaves


class Result(NamedTuple):
    accuracy: float
    flash: int
    cycles: int  # for the slowest test row
    trees: int = 0  # of one of emlearn's


def ours(data, max_bytes, max_cycles):
    """The result in the simulator, and the measured flash and cycles as shares of their estimates."""
    x, unseen, y, truth = data
    net = netspec.fit(x, y, method="auto", max_bytes=max_bytes, max_cycles=max_cycles, target="avr")
    net.export("net.h", "int8")
    found = chips.run_header(Path("net.h"), unseen, "avr")
    result = Result((found.answers == truth).mean(), found.flash, found.cycles.max())
    assert (found.answers == net.predict_index(unseen.astype(np.float32))).all(), "the chip and Python disagree"
    assert result.flash <= max_bytes and result.cycles <= (max_cycles or np.inf) and not found.static_ram
    return result, (result.flash / net.report.facts["flash"], result.cycles / net.report.facts["cycles"])


def theirs(data):
    """Each of emlearn's models that fits the chip, as inline code on inputs that are scaled to 8 bits beforehand."""
    x, unseen, y, truth = data
    lowest, span = x.min(axis=0), np.maximum(np.ptp(x, axis=0), 1e-9)
    x, unseen = (np.rint((part - lowest) / span * 254 - 127).clip(-127, 127).astype(np.int8) for part in (x, unseen))
    models = [DecisionTreeClassifier(max_leaf_nodes=leaves, random_state=0) for leaves in TREE_LEAVES]
    models += [RandomForestClassifier(trees, max_leaf_nodes=leaves, random_state=0) for trees, leaves in FORESTS]
    for model in models:
        trees = getattr(model.fit(x, y), "estimators_", [model])
        for tree in trees:
            tree.tree_.threshold[:] = np.floor(tree.tree_.threshold) + 1  # emlearn truncates, and tests with <
        code = emlearn.convert(model, method="inline", dtype="int8_t").save(name="model", include_proba=False)
        call = "model_predict" if len(trees) > 1 else "model_tree_0"  # one tree needs no code to count votes
        driver = f"""#include <stdint.h>
#include <string.h>
{code.replace("#include <eml_trees.h>", "")}
int8_t given[{x.shape[1]}];
int32_t results[1];
{chips.DECLARATIONS}
void prepare(const void *row) {{ memcpy(given, row, sizeof given); }}
void measured(void) {{ results[0] = {call}(given, sizeof given); }}
void finish(void) {{}}
"""
        try:
            found = chips.run_driver(driver, unseen, 1, "avr", ["-w"])
        except RuntimeError as error:
            if "overflowed" in str(error) or "will not fit" in str(error):
                continue
            raise
        yield Result((found.results[:, 0] == truth).mean(), found.flash, found.cycles.max(), len(trees))


def best(results, flash, trees=np.inf):
    return max(result for result in results if result.flash <= flash and result.trees <= trees)


def line(name, results):
    """`results` has one for each table. Returns the mean accuracy on those tuned on, and on the others."""
    accuracies = [result.accuracy for result in results]
    means = np.array([np.mean(accuracies[: len(TUNED_ON)]), np.mean(accuracies[len(TUNED_ON) :])])
    most = (max(result.flash for result in results), max(result.cycles for result in results))
    row(name, *(f"{100 * value:.1f}" for value in (*accuracies, *means)), *(f"{value:,}" for value in most))
    return 100 * means


def plot(networks, rivals):
    from matplotlib.figure import Figure

    figure = Figure(figsize=(12, 5), layout="constrained")
    panels = figure.subplots(2, len(TABLES), sharex="row", sharey="col")
    for column, name in enumerate(TABLES):
        groups = {
            "netspec, max_bytes": ([networks[each][name] for each in BUDGETS if not each[1]], "o", "#0072b2"),
            "netspec, max_bytes and max_cycles": (
                [networks[each][name] for each in BUDGETS if each[1]],
                "D",
                "#009e73",
            ),
            "emlearn trees": ([each for each in rivals[name] if each.trees == 1], "x", "#d55e00"),
            "emlearn forests": ([each for each in rivals[name] if each.trees > 1], "+", "#777777"),
        }
        for panel, cost, label in zip(panels[:, column], ("flash", "cycles"), ("flash, bytes", "cycles"), strict=True):
            for title, (results, marker, colour) in groups.items():
                points = [getattr(each, cost) for each in results], [100 * each.accuracy for each in results]
                panel.plot(*points, marker, color=colour, markersize=5, label=title)
            panel.set(xscale="log", xlabel=label)
            panel.grid(alpha=0.25)
        panels[0, column].set_title(name)
    figure.supylabel("test accuracy, %")
    figure.legend(*panels[0, 0].get_legend_handles_labels(), loc="outside lower center", ncols=4, frameon=False)
    figure.savefig(ROOT / "docs/firmware.svg", metadata={"Date": None})


def main():
    networks = {budget: {} for budget in BUDGETS}
    rivals = {}
    shares = []
    for name in TABLES:
        data = split(*table(name))
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):  # emlearn builds in ./tmp
            rivals[name] = list(theirs(data))
            for budget in BUDGETS:
                networks[budget][name], share = ours(data, *budget)
                shares.append(share)
    report(networks, rivals, shares)


def report(networks, rivals, shares):
    heading("model", *TABLES, "the four tuned on", "the other two", "most flash", "most cycles")
    means = {}
    for max_bytes, max_cycles in BUDGETS:
        name = f"netspec, {max_bytes:,} bytes" + (f" and {max_cycles:,} cycles" if max_cycles else "")
        means[max_bytes, max_cycles] = line(name, list(networks[max_bytes, max_cycles].values()))
    tree = line("emlearn's best tree in 1,024 bytes", [best(rivals[name], 1024, trees=1) for name in TABLES])
    line("emlearn's best in 2,048 bytes", [best(rivals[name], 2048) for name in TABLES])
    largest = line("emlearn's best in 32 kB", [best(rivals[name], CHIP_BYTES) for name in TABLES])

    heading("budget", "against emlearn's", "lead in points: tuned on", "not tuned on", "target")
    for budget, rival, leads, target in (
        ("2,048 bytes", "best in 32 kB", means[2048, None] - largest, "at least 1"),
        ("4,096 bytes and 5,000 cycles", "best in 32 kB", means[4096, 5000] - largest, "at least 0"),
        ("1,024 bytes and 800 cycles", "best tree in 1,024 bytes", means[1024, 800] - tree, "above 0"),
    ):
        row(budget, rival, *(f"{lead:+.1f}" for lead in leads), target)
    flash, cycles = (f"{min(part):.0%} to {max(part):.0%}" for part in zip(*shares, strict=True))
    print(f"\nMeasured flash is {flash} of netspec's estimate, and the slowest test row takes {cycles} of its cycles.")
    plot(networks, rivals)
