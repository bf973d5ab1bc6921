"""`netspec run` on a large CSV file, beside a pandas script with a scikit-learn tree. Both are whole processes.

The script reads, predicts and writes on one thread, so both are held to one core. That needs Linux.
"""

import pickle
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas
from common import duration, heading, row, table, timed
from sklearn.tree import DecisionTreeClassifier

import netspec

SCRIPT = """import pickle, sys, pandas
tree = pickle.load(open(sys.argv[1], "rb"))
pandas.DataFrame({"class": tree.predict(pandas.read_csv(sys.argv[2]))}).to_csv(sys.argv[3], index=False)"""
PEAK = """import os, resource, subprocess, sys
os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
subprocess.run(sys.argv[1:], check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"""


def main(count=10_000_000):
    x, y = table("iris")
    frame, labels = pandas.DataFrame(x, columns=list("abcd")), np.array(["setosa", "versicolor", "virginica"])[y]
    with tempfile.TemporaryDirectory() as name:
        net, tree, data, out = (Path(name, file) for file in ("net.npz", "tree", "data.csv", "out.csv"))
        netspec.fit(frame, labels, "compact").save(net)
        tree.write_bytes(pickle.dumps(DecisionTreeClassifier().fit(frame, labels)))
        rows = np.random.default_rng(0).uniform(x.min(axis=0), x.max(axis=0), (count // 20, 4)).round(3)
        data.write_text("a,b,c,d\n" + pandas.DataFrame(rows).to_csv(index=False, header=False) * 20)
        commands = {
            "netspec": ["-m", "netspec", "run", net, data, "-o", out],
            "pandas": ["-c", SCRIPT, tree, data, out],
        }
        python, found = sys.executable, {}
        heading(f"{count:,} rows of 4 columns, on one core", "time", "peak memory")
        for who, command in commands.items():
            found[who], peak = timed(
                lambda command=command: subprocess.check_output([python, "-c", PEAK, python, *command]), 2
            )
            row(who, duration(found[who]), f"{int(peak) / 1024:.0f} MB")
    row("share (targets: 0.6, and 400 MB)", f"{found['netspec'] / found['pandas']:.2f}", "")


if __name__ == "__main__":
    main()
