"""Fits that are sent to a joblib backend give what they give without one."""

import json
import pickle
import subprocess
import sys
import threading
from functools import partial

import joblib
import numpy as np
import pandas as pd
import pytest
from command import netspec_command
from joblib.parallel import ThreadingBackend
from paths import SPECS

import netspec
from netspec.base import workers
from netspec.base.errors import NetspecError, Place
from netspec.cli.backends import chosen_backend
from netspec.synthesis.auto.teacher import in_parallel


class Copying(ThreadingBackend):
    """Threads that get a pickled copy of each job and send back a pickled result, as processes do."""

    jobs = 0

    def submit(self, batch, callback=None):
        self.jobs += len(batch.items)
        copied = pickle.loads(pickle.dumps(batch.items))
        return super().submit(lambda: pickle.loads(pickle.dumps([f(*a, **k) for f, a, k in copied])), callback)


def mixed_rows(count=120):
    rng = np.random.default_rng(0)
    x = pd.DataFrame({"size": rng.normal(size=count).round(3), "colour": rng.choice(["red", "green", "blue"], count)})
    y = np.sin(3 * x["size"]) + (x["colour"] == "red") + 0.1 * rng.normal(size=count)
    x.loc[::10, "size"] = np.nan
    return x, y


def figures(*arguments):
    printed = netspec_command("eval", *arguments, "--json")
    results = json.loads(printed.stdout)["results"]
    return [{key: value for key, value in each.items() if "seconds" not in key} for each in results], printed.stderr


@pytest.mark.parametrize("regression", [False, True])
def test_auto_builds_the_same_network(regression):
    x, y = mixed_rows()
    fit = partial(netspec.fit, x, y if regression else y > 0.3, regression=regression, effort=0.05)
    alone = fit()
    with joblib.parallel_config(backend=(backend := Copying()), n_jobs=3):
        spread = fit()
    assert backend.jobs > 25
    assert str(spread.table()) == str(alone.table()) and spread.report.facts == alone.report.facts
    assert (spread.outputs(x) == alone.outputs(x)).all()


@pytest.mark.parametrize("options", [[], ["--ordered"], ["--precision", "float32"]])
def test_eval_sends_each_fold_once_and_gives_the_same_figures(options, tmp_path):
    x, y = mixed_rows(200)
    x.assign(kind=y > 0.3).to_csv(path := tmp_path / "rows.csv", index=False)
    arguments = path, "--folds", 2, "--method", "prototypes" if options else "auto(effort=0.01)", *options
    alone = figures(*arguments)
    with joblib.parallel_config(backend=(backend := Copying()), n_jobs=2):
        assert figures(*arguments) == alone
    assert backend.jobs == 2


def test_a_job_shares_out_nothing_more():
    def job():
        threads = in_parallel("Working", [threading.get_ident] * 50, threading.Event())
        with joblib.parallel_config(backend="threading", n_jobs=2):  # as Dask's backend does in its workers
            return workers.wanted(), set(threads) == {threading.get_ident()}

    with joblib.parallel_config(backend="threading", n_jobs=2):
        assert workers.wanted()
        assert workers.results("Working", [job] * 3) == [(False, True)] * 3
    assert not workers.wanted()


def test_the_refusal_of_the_first_job_is_raised_even_if_it_comes_last():
    third_has_begun = threading.Event()

    def first():
        assert third_has_begun.wait(30)
        raise NetspecError("first", Place("rows.csv", 3), "advice")

    def second():
        raise NetspecError("second")

    with joblib.parallel_config(backend="threading", n_jobs=2), pytest.raises(NetspecError) as caught:
        workers.results("Working", [first, second, third_has_begun.set])
    assert str(pickle.loads(pickle.dumps(caught.value))) == "rows.csv:3: error: first\nhelp: advice"


def test_a_dask_cluster_runs_the_folds():
    from distributed import LocalCluster

    alone = figures(SPECS / "iris.ns")
    settings = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": None, "worker_dashboard_address": None}
    with LocalCluster(n_workers=1, threads_per_worker=2, processes=False, **settings) as cluster:
        with chosen_backend(None, cluster.scheduler_address):
            assert figures(SPECS / "iris.ns") == alone
        assert cluster.workers[0].state.executed_count == 5


def test_the_number_of_jobs_chooses_the_backend():
    for jobs, count in ((None, 1), (1, 1), (3, 3)):
        with chosen_backend(jobs, None):
            assert joblib.effective_n_jobs(None) == count
    with pytest.raises(NetspecError, match="empty"), chosen_backend(None, " "):
        pass


def test_joblib_is_not_imported_unless_it_is_asked_for():
    script = (
        "import sys; from netspec.cli.main import main; main(standalone_mode=False); print('joblib' in sys.modules)"
    )
    printed = subprocess.check_output([sys.executable, "-c", script, "eval", SPECS / "iris.ns"], text=True)
    assert printed.endswith("\nFalse\n")
