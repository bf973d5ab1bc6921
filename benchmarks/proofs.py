"""The prover: ACAS Xu beside Marabou, properties of learned networks, an edited map, and radii.

Name the parts to run: acas, learned, map, radius. The first part leaves Marabou out if it is not installed, or with
--no-marabou.
"""

import csv
import json
import subprocess
import sys
import tempfile
import time
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd
from common import ROOT, data_folder, duration, heading, row, timed

import netspec
from netspec.numeric.jit import CORES

LIMIT = 120  # seconds for each ACAS Xu case
PATIENCE = 12  # Marabou gets no further case once it has taken this many times as long as netspec took for all
MARABOU = "import sys; from maraboupy.MarabouCore import maraboupyMain; sys.exit(maraboupyMain(sys.argv))"


def process(command):
    """Its seconds and what it printed; or the limit and nothing."""
    start = time.perf_counter()
    try:
        done = subprocess.run([sys.executable, *map(str, command)], capture_output=True, text=True, timeout=LIMIT)
    except subprocess.TimeoutExpired:
        return LIMIT, ""
    if done.returncode not in (0, 1) or "Traceback" in done.stderr:  # a violation and a crash both exit with 1
        raise SystemExit(done.stderr or f"{command} failed")
    return time.perf_counter() - start, done.stdout


def acas():
    folder = data_folder() / "verification"
    cases = list(csv.DictReader((folder / "answers.csv").open()))

    def ours(case):
        options = "--property", folder / case["property"], "--seconds", LIMIT, "--json"
        seconds, text = process(["-m", "netspec", "check", folder / case["network"], *options])
        return seconds, json.loads(text)["results"][0]["verdict"] if text else "unknown"

    def theirs(case):
        files = folder / case["network"], folder / case["property"]
        seconds, text = process(["-c", MARABOU, *files, "--verbosity=0", "--snc", f"--num-workers={CORES}"])
        return seconds, "holds" if "unsat" in text.split() else "violated" if "sat" in text.split() else "unknown"

    heading("ACAS Xu", "cases run", "right", "wrong", "unknown", "total time", "median", "slowest")
    patience = np.inf
    verifiers = {"netspec": ours}
    if find_spec("maraboupy") and "--no-marabou" not in sys.argv:
        verifiers["Marabou"] = theirs
    for name, verify in verifiers.items():
        verify(cases[0])  # untimed: it reads the libraries from disk, and compiles netspec's loops after an install
        times, verdicts = [], []
        for case in cases:
            if sum(times) > patience:
                break
            seconds, verdict = verify(case)
            print(name, *case.values(), verdict, duration(seconds), file=sys.stderr, flush=True)
            times.append(seconds)
            verdicts.append("right" if verdict == case["verdict"] else verdict if verdict == "unknown" else "wrong")
        counts = map(verdicts.count, ("right", "wrong", "unknown"))
        row(name, len(times), *counts, *map(duration, (sum(times), np.median(times), max(times))))
        patience = PATIENCE * sum(times)


def near(net, frame, index, spread, free):
    """The claim that a row's class stays, within so many deviations of each number and with some categories free."""
    point = frame.iloc[index]
    categories = [column for column in net.columns if column.categories]
    terms = []
    for column in net.columns:
        name, value = json.dumps(column.name), point[column.name]
        if pd.isna(value):
            terms.append(f"{name} is missing")
        elif not column.categories:
            reach = spread * frame[column.name].std()
            terms.append(f"{value - reach:.6g} <= {name} <= {value + reach:.6g}")
        elif column not in categories[:free]:
            terms.append(f"{name} == {json.dumps(str(value))}")
    return f"{' and '.join(terms) or 'true'} implies answer == {json.dumps(str(net.predict(frame.iloc[[index]])[0]))}"


def claims(net, frame):
    """Near four rows, at four widths; and two on one column each, with all others free."""
    widths = (0.02, 0), (0.1, 1), (0.3, 2), (0.6, 4)
    found = [near(net, frame, index, *width) for index in range(0, 400, 100) for width in widths]
    for column in net.columns[:2]:
        test = f"== {json.dumps(column.categories[0])}" if column.categories else f"> {frame[column.name].max()}"
        found.append(f"{json.dumps(column.name)} {test} implies answer != {json.dumps(str(net.classes[-1]))}")
    return found


def learned():
    heading("`auto` on", "weights", "hold", "violated", "unknown", "median", "slowest")
    for path in sorted((data_folder() / "everyday").iterdir()):
        net = netspec.compile(path)
        frame = pd.read_csv(path, dtype={column.name: str for column in net.columns if column.categories})
        times, results = zip(*(timed(lambda c=c: net.check(c), 1) for c in claims(net, frame)), strict=True)  # noqa: B023
        counts = (sum(result.verdict == verdict for result in results) for verdict in ("holds", "violated", "unknown"))
        row(path.name.split(".")[0], net.circuit.connections, *counts, duration(np.median(times)), duration(max(times)))


def edited_map():
    path = data_folder() / "regions" / "countries.geojson"
    old = netspec.compile(path)
    heading("`diff` after moving one vertex of", "changes", "time")
    for number in (5, 18, 43, 121):
        countries = json.loads(path.read_text())
        shape = countries["features"][number]["geometry"]
        rings = (
            shape["coordinates"] if shape["type"] == "Polygon" else max(shape["coordinates"], key=lambda p: len(p[0]))
        )
        rings[0][len(rings[0]) // 2][0] += 0.05
        with tempfile.TemporaryDirectory() as folder:
            (edited := Path(folder) / "edited.geojson").write_text(json.dumps(countries))
            new = netspec.compile(edited)
        seconds, result = timed(lambda: old.diff(new), 1)  # noqa: B023
        row(old.classes[number], "; ".join(change.claim for change in result), duration(seconds))


def radius():
    rng = np.random.default_rng(0)
    segment = pd.read_csv(data_folder() / "tables" / "segment.csv")
    iris = pd.read_csv(data_folder() / "tables" / "iris.csv")
    jobs = {
        "specs/xor.ns": (netspec.compile(ROOT / "specs" / "xor.ns"), rng.uniform(0, 4, (30, 2))),
        "iris, `compact`": (netspec.fit(iris.iloc[:, :-1], iris.iloc[:, -1], "compact"), iris[::5]),
        "segment, `compact`": (netspec.fit(segment.iloc[:, :-1], segment.iloc[:, -1], "compact"), segment[:30]),
        "segment, `auto`": (netspec.fit(segment.iloc[:, :-1], segment.iloc[:, -1]), segment[:10]),
    }
    heading("radius, for each row", "linf", "l2")
    for name, (net, rows) in jobs.items():
        row(name, *(duration(timed(lambda n=n: net.radius(rows, n), 1)[0] / len(rows)) for n in ("linf", "l2")))  # noqa: B023


if __name__ == "__main__":
    parts = {"acas": acas, "learned": learned, "map": edited_map, "radius": radius}
    for name in [name for name in parts if name in sys.argv] or parts:
        parts[name]()
