"""Method auto beside the defaults of LightGBM and CatBoost, on the same rows and the same cores.

All three get the same DataFrame, with its text as categories; CatBoost needs a gap in one as a category of its own.
"""

import sys
import time
import warnings

import lightgbm
import numpy as np
import pandas as pd
from catboost import CatBoostClassifier, CatBoostRegressor
from common import data_folder, duration, geometric_mean, heading, row, timed
from sklearn.metrics import log_loss
from sklearn.model_selection import train_test_split

import netspec
from netspec.numeric.jit import CORES

# These played no part in choosing auto's design or its settings.
NOT_TUNED_ON = {
    "car",
    "grid_stability",
    "splice",
    "iris",
    "banknote",
    "phoneme",
    "pendigits",
    "concrete",
    "power_plant",
}
SPLITS = 3
SLOW_SECONDS = 15  # CatBoost gets only the first split of a table on which it takes longer
LONGEST_SECONDS = 200  # and it is left out of a table on which it is heading for longer than this
PREDICTED_ROWS = 50_000

warnings.filterwarnings("ignore", "column .* has a new category")


def read(path):
    frame = pd.read_csv(path).dropna(axis=1, how="all")
    x, y = frame.iloc[:, :-1], frame.iloc[:, -1].to_numpy()
    x.columns = [f"c{n}" for n in range(x.shape[1])]  # LightGBM refuses some characters
    return x.astype({name: "category" for name in x if x[name].dtype.kind not in "fi"}), y


def for_catboost(x):
    return x.assign(**{name: x[name].cat.codes for name in x.select_dtypes("category")})


def fit_netspec(x, y, real):
    # A test row may have a gap in a column whose training rows had none. The peers answer it, so netspec must too.
    net = netspec.fit(x, y, regression=real, gaps=True)
    size = sum(layer.connections + np.count_nonzero(layer.bias) for layer in net.layers)
    return net, lambda: size


def fit_lightgbm(x, y, real):
    model = (lightgbm.LGBMRegressor if real else lightgbm.LGBMClassifier)(n_jobs=CORES, verbose=-1).fit(x, y)
    return model, lambda: sum(2 * tree["num_leaves"] - 1 for tree in model.booster_.dump_model()["tree_info"])


class Deadline:
    def __init__(self):
        self.start = time.perf_counter()
        self.missed = False

    def after_iteration(self, info):
        self.missed = info.iteration == 30 and (time.perf_counter() - self.start) * 1000 / 30 > LONGEST_SECONDS
        return not self.missed


def fit_catboost(x, y, real):
    kind = CatBoostRegressor if real else CatBoostClassifier
    model = kind(
        thread_count=CORES, verbose=0, allow_writing_files=False, cat_features=list(x.select_dtypes("category"))
    )
    deadline = Deadline()
    # A callback costs time at every step, so it is given only where many categories meet many classes.
    risky = not real and len(x.select_dtypes("category").columns) * (len(np.unique(y)) - 2) > 50
    model.fit(for_catboost(x), y, callbacks=[deadline] if risky else None)
    return None if deadline.missed else model, lambda: np.nan


def measure(fit, x, x_test, y, y_test, real):
    time.sleep(0.1)  # the idle threads of the job before spin for a while
    seconds, (model, size) = timed(lambda: fit(x, y, real), 1)
    if model is None:
        return {"fit": np.nan, "score": np.nan}
    found = {"fit": seconds, "size": size()}
    if fit is fit_catboost:
        x_test = for_catboost(x_test)
    else:
        many = x_test.iloc[np.arange(PREDICTED_ROWS) % len(x_test)]
        for name, rows in (("predict", many), ("predict_test", x_test)):
            time.sleep(0.05)
            found[name] = timed(lambda rows=rows: model.predict(rows), 2 if rows is many else 5)[0]
    answers = np.ravel(model.predict(x_test))
    if real:
        return found | {"score": np.sqrt(np.mean((answers - y_test) ** 2))}
    loss = log_loss(y_test, model.predict_proba(x_test), labels=np.unique(y))
    return found | {"score": 100 * np.mean(answers == y_test), "loss": loss}


def compare(path, real, peers):
    """A row for each split, with a column for each (tool, measure)."""
    x, y = read(path)
    y = y if real else np.unique(y, return_inverse=True)[1]
    results = []
    for seed in range(SPLITS):
        parts = train_test_split(x, y, test_size=0.25, stratify=None if real else y, random_state=100 + seed)
        found = {}
        for name, fit in peers.items():
            if name != "catboost" or not results or results[0]["catboost", "fit"] < SLOW_SECONDS:
                found |= {(name, key): value for key, value in measure(fit, *parts, real).items()}
        results.append(found)
    return pd.DataFrame(results)


def summary(splits, real):
    """Each comparison is over the splits that both tools ran."""
    ours, found = lambda key: splits["netspec", key], {}
    for peer in {name for name, _ in splits} - {"netspec"}:
        ran = splits[peer, "score"].notna()
        mine, theirs = ours("score")[ran].mean(), splits[peer, "score"].mean()
        found[peer] = mine / theirs if real else mine - theirs
        found[f"{peer} fit"] = ours("fit")[ran].mean() / splits[peer, "fit"].mean()
    for key in ("size", "predict", "predict_test"):
        found[key] = splits["lightgbm", key].mean() / ours(key).mean()
    found |= {"score": ours("score").mean(), "weights": ours("size").mean(), "seconds": ours("fit").mean()}
    if not real:
        found |= {"loss": ours("loss").mean(), "their loss": splits["lightgbm", "loss"].mean()}
    return {"catboost": np.nan, "catboost fit": np.nan} | found


def folder(name, peers):
    real = name == "regression"
    relative = "{:.3f}" if real else "{:+.2f}"

    def show(title, found, score="", weights="", seconds=""):
        row(
            title,
            score,
            *(relative.format(found[peer]).replace("+nan", "") for peer in ("lightgbm", "catboost")),
            *([] if real else [f"{found['loss']:.3f} / {found['their loss']:.3f}"]),
            weights,
            f"{found['size']:.0f}",
            seconds,
            f"{found['lightgbm fit']:.1f}",
            f"{found['catboost fit']:.3f}".replace("nan", ""),
            f"{found['predict']:.0f} / {found['predict_test']:.0f}",
        )

    quality = ["RMS error", "÷ LightGBM's", "÷ CatBoost's"] if real else ["accuracy", "− LightGBM's", "− CatBoost's"]
    heading(
        name,
        *quality,
        *([] if real else ["log loss / LightGBM's"]),
        *("weights", "times fewer", "fit", "÷ LightGBM's", "÷ CatBoost's", "predict: times faster"),
    )
    tables = {}
    for path in sorted((data_folder() / name).glob("*.csv*")):
        table = path.name.split(".")[0]
        found = tables[table] = summary(compare(path, real, peers), real)
        title = f"{table} *" if table in NOT_TUNED_ON else table
        show(title, found, f"{found['score']:.4g}", f"{found['weights']:,.0f}", duration(found["seconds"]))
    every = pd.DataFrame(tables).T
    differences = [] if real else ["lightgbm", "catboost", "loss", "their loss"]
    untuned = every.index.isin(NOT_TUNED_ON)
    for title, part in (("**tuned on**", every[~untuned]), ("**not tuned on** (*)", every[untuned])):
        show(
            title, {key: part[key].mean() if key in differences else geometric_mean(part[key].dropna()) for key in part}
        )


def million_rows():
    import tracemalloc

    rng = np.random.default_rng(0)
    x = rng.normal(size=(1_100_000, 30))
    odds = (
        x[:, :5] @ rng.normal(size=5)
        + 2 * x[:, 5] * x[:, 6]
        + 2 * np.sin(2 * x[:, 7])
        + 3 * (x[:, 8] > 1) * (x[:, 9] < 0)
    )
    y = (odds + rng.logistic(size=len(x)) > 0).astype(np.int64)
    frame = pd.DataFrame(x[:1_000_000]).add_prefix("c")
    test = pd.DataFrame(x[1_000_000:]).add_prefix("c")
    heading("1,000,000 generated rows of 30 columns", "accuracy", "fit", "memory ÷ the table's")
    for name, fit in (("netspec", fit_netspec), ("LightGBM", fit_lightgbm)):
        seconds, (model, _) = timed(lambda fit=fit: fit(frame, y[: len(frame)], False), 1)
        memory = ""
        if name == "netspec":
            tracemalloc.start()
            fit(frame, y[: len(frame)], False)
            memory = f"{tracemalloc.get_traced_memory()[1] / frame.to_numpy().nbytes:.2f}"
            tracemalloc.stop()
        row(name, f"{100 * np.mean(model.predict(test) == y[len(frame) :]):.2f}", duration(seconds), memory)


if __name__ == "__main__":
    tools = {"netspec": fit_netspec, "lightgbm": fit_lightgbm, "catboost": fit_catboost}
    if "--no-catboost" in sys.argv:  # it takes nine tenths of the time
        del tools["catboost"]
    # Neither the loading of libraries nor that of netspec's kernels belongs in the first table's time.
    warm = np.random.default_rng(0).normal(size=(2000, 3))
    for tool in tools.values():
        tool(pd.DataFrame(warm).add_prefix("c"), warm[:, 0] * warm[:, 1] > 0, False)
        tool(pd.DataFrame(warm).add_prefix("c"), warm[:, 0] * warm[:, 1], True)
    for each in ("everyday", "tables", "regression"):
        folder(each, tools)
    million_rows()
