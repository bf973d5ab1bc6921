"""Small networks for real tables, beside 1-NN and an MLP on the same splits."""

import warnings
from functools import partial

import faiss
import numpy as np
import onnx
import onnxruntime
from common import (
    CONFIRMED_ON,
    CORES,
    GROUPS,
    TUNED_ON,
    duration,
    geometric_mean,
    heading,
    pooled,
    race,
    row,
    splits,
    timed,
)
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.preprocessing import StandardScaler

import netspec


def one_split(x, unseen, y, truth):
    scaler = StandardScaler().fit(x)
    z, unseen_z = scaler.transform(x), scaler.transform(unseen)
    tolerances = {"exact": 0, "auto": "auto"}
    fits = [partial(netspec.fit, x, y, "compact", tolerance=tolerance) for tolerance in tolerances.values()]
    (mlp_time, *times), (mlp, *nets) = race(partial(MLPClassifier(random_state=0).fit, z, y), *fits, repeats=2)
    found = {"1-NN": KNeighborsClassifier(1).fit(z, y).score(unseen_z, truth), "MLP": mlp.score(unseen_z, truth)}
    found |= {"MLP time": mlp_time, "MLP weights": sum(w.size for w in mlp.coefs_), "rows": len(x)}
    for (name, tolerance), seconds, net in zip(tolerances.items(), times, nets, strict=True):
        layer = net.layers[0]
        found |= {name: (net.predict(unseen) == truth).mean(), f"{name} time": seconds}
        found |= {f"{name} sites": len(layer), f"{name} weights": layer.weights.size}
        assert tolerance or (net.predict(x) != y).sum() == len(net.report.outvoted_rows)
    return found


def fitting():
    heading(
        "table",
        "1-NN",
        "MLP",
        "compact",
        "sites",
        "rows a site",
        "time",
        "times faster than MLP",
        "auto",
        "times fewer weights",
        "times faster",
    )
    results = {}

    def show(name, accuracies, ratios, sites="", time=""):
        a, r = [f"{value:.2%}" for value in accuracies], [f"{value:,.1f}" for value in ratios]
        row(name, *a[:3], sites, r[0], time, r[1], a[3], *r[2:])

    for name in TUNED_ON + CONFIRMED_ON:
        runs = [one_split(*parts) for parts in splits(name)]
        m = {key: np.mean([run[key] for run in runs]) for key in runs[0]}
        ratios = m["rows"] / m["exact sites"], m["MLP time"] / m["exact time"]
        ratios += m["MLP weights"] / m["auto weights"], m["MLP time"] / m["auto time"]
        results[name] = [m[key] for key in ("1-NN", "MLP", "exact", "auto")], ratios
        show(name, *results[name], f"{m['exact sites']:,.0f}", duration(m["exact time"]))
    for title, names in GROUPS.items():
        accuracies, ratios = zip(*(results[name] for name in names), strict=True)
        show(f"**{title}**", np.mean(accuracies, axis=0), map(geometric_mean, np.transpose(ratios)))
    row("target", "", "", "1-NN + 0.5", "", 40, "", "10; 2 on each", "MLP + 0.5", 5, 5)


def peers(net, x):
    """Each peer gets float32 rows and the same weights, though only netspec's answers are exact."""
    weights, bias, votes = net.layers[0].weights.astype(np.float32), net.layers[0].bias.astype(np.float32), net.votes
    singles, make = x.astype(np.float32), onnx.helper
    nodes = [
        make.make_node("Gemm", ["x", "w", "b"], ["s"], transB=1),
        make.make_node("ArgMax", ["s"], ["j"], axis=1, keepdims=0),
    ]
    ends = [make.make_tensor_value_info("x", 1, [None, x.shape[1]])], [make.make_tensor_value_info("j", 7, [None])]
    graph = make.make_graph(
        nodes, "g", *ends, [onnx.numpy_helper.from_array(a, n) for a, n in ((weights, "w"), (bias, "b"))]
    )
    model = make.make_model(graph, ir_version=8, opset_imports=[make.make_opsetid("", 17)]).SerializeToString()

    def with_onnxruntime(threads):
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        session = onnxruntime.InferenceSession(model, options)
        return partial(in_blocks, lambda block: session.run(None, {"x": block})[0])

    def in_blocks(winners, rows):
        blocks = np.array_split(rows, 1 + len(rows) * len(bias) // 500_000)  # in blocks, the scores stay in cache
        return votes[np.concatenate([winners(block) for block in blocks])]

    index, padded = faiss.IndexFlatIP(x.shape[1] + 1), np.column_stack([singles, np.ones(len(x), np.float32)])
    index.add(np.column_stack([weights, bias]))
    return {
        "onnxruntime": partial(with_onnxruntime(CORES), singles),
        "onnxruntime, in a pool": pooled(with_onnxruntime(1), singles),
        "faiss": lambda: votes[index.search(padded, 1)[1][:, 0]],
        "numpy": partial(in_blocks, lambda block: (block @ weights.T + bias).argmax(axis=1), singles),
    }


def predicting(count=200_000):
    """The peers' rows are already float32. netspec reads the same rows, and also float64 ones, of twice the size."""
    columns = "fastest peer", "its time", "netspec on float64", "times faster", "on float32", "times faster"
    heading(f"predict {count:,} rows", *columns)
    ratios = {}
    for name in TUNED_ON + CONFIRMED_ON:
        x, unseen, y, _ = splits(name)[0]
        net = netspec.fit(x, y, "compact")
        queries = unseen[np.random.default_rng(0).integers(len(unseen), size=count)]
        jobs = peers(net, queries)
        own = (partial(net.predict, rows) for rows in (queries, queries.astype(np.float32)))
        (doubles, singles, *theirs), _ = race(*own, *jobs.values(), repeats=10)
        best = min(theirs)
        ratios[name] = best / doubles, best / singles
        cells = duration(doubles), f"{best / doubles:.2f}", duration(singles), f"{best / singles:.2f}"
        row(name, list(jobs)[np.argmin(theirs)], duration(best), *cells)
    for title, names in GROUPS.items():
        doubles, singles = map(geometric_mean, zip(*(ratios[name] for name in names), strict=True))
        row(f"**{title}**", "", "", "", f"{doubles:.2f}", "", f"{singles:.2f}")
    row("target", "", "", "", "3; 1 on each", "", "")


def scaling():
    import tracemalloc

    heading("generated rows x 16", "sites", "time", "nanoseconds for each row and site", "peak memory")
    rng = np.random.default_rng(0)
    centres = rng.normal(size=(60, 16))
    for rows in (10_000, 100_000, 1_000_000):
        blobs = rng.integers(60, size=rows)
        x = centres[blobs] + 0.45 * rng.normal(size=(rows, 16))
        seconds, net = timed(lambda x=x, blobs=blobs: netspec.fit(x, blobs % 6, "compact"), 1)
        tracemalloc.start()
        netspec.fit(x, blobs % 6, "compact")
        peak, sites = tracemalloc.get_traced_memory()[1], len(net.layers[0])
        tracemalloc.stop()
        row(f"{rows:,}", f"{sites:,}", duration(seconds), f"{1e9 * seconds / rows / sites:.1f}", f"{peak / 1e6:.0f} MB")


def main():
    warnings.simplefilter("ignore")  # the default MLP seldom converges in its 200 passes
    for part in (fitting, predicting, scaling):
        part()


if __name__ == "__main__":
    main()
