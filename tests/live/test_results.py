import os
import pickle
import threading
import time

import pytest

import netspec
from netspec.live.results import results
from netspec.live.worker import Cancelled, Crashed, Worker

POINTS = "class A = {(0, 0)}\nclass B = {(4, 4)}\n"


def test_an_error_comes_back_with_its_place_and_advice():
    found = results(POINTS + "method voronoy")
    (problem,) = found.problems
    assert (problem.severity, problem.place.line, problem.place.column) == ("error", 3, 8)
    assert "voronoi" in problem.help
    assert found.network is None


def test_failed_checks_leave_the_network_and_have_their_lines():
    found = results(POINTS + "  expect (1, 1) -> B\nassert x1 > 0 implies answer == B", file="a:1: (b).ns")
    assert [(each.severity, each.place.line, each.place.column) for each in found.problems] == [
        ("failure", 3, 3),
        ("failure", 4, 1),
    ]
    assert found.problems[0].message.startswith("expected (1, 1)")
    assert list(found.network.predict([[3, 3]])) == ["B"]


def test_advice_that_needs_an_option_is_left_to_the_commands(tmp_path):
    (tmp_path / "rows.csv").write_bytes("x,kind\n1,é\n2,b\n".encode("cp1252"))
    (problem,) = results('data "rows.csv"', file=str(tmp_path / "a.ns")).problems
    assert "UTF-8" in problem.help and "--encoding" not in problem.help
    with pytest.raises(netspec.NetspecError, match="--encoding cp1252"):
        netspec.compile(tmp_path / "rows.csv")


def test_a_rule_on_a_column_that_was_left_out_is_told_why(tmp_path):
    lines = [f"{n % 7},id{n}z,{'pq'[n % 2]}" for n in range(60)]
    (tmp_path / "rows.csv").write_text("\n".join(["x,a: b,kind", *lines]))
    text = 'data "rows.csv"\nclass p = "a: b" > 1'
    (problem,) = results(text, file=str(tmp_path / "a.ns"), build=False).problems
    assert problem.message == "the column a: b is not an input" and "left out" in problem.help


def test_a_failure_keeps_its_text_when_pickled_or_saved(tmp_path):
    network = results(POINTS + "expect (1, 1) -> B", file="a.ns").network
    network.save(tmp_path / "net.npz")
    (failure,) = network.report.failures
    assert failure.startswith("a.ns:3: expected")
    assert pickle.loads(pickle.dumps(network)).report.failures == (failure,)
    assert netspec.load(tmp_path / "net.npz").report.failures == (failure,)


def test_reading_alone_builds_nothing():
    found = results(POINTS + "expect (1, 1) -> B", build=False)
    assert (found.problems, found.network, found.spec.classes) == ((), None, ("A", "B"))


def test_a_worker_outlives_a_fault_a_crash_and_a_cancel(tmp_path):
    worker = Worker()
    try:
        with pytest.raises(Crashed, match="ZeroDivisionError"):
            worker.call(divmod, 1, 0)
        with pytest.raises(Crashed, match="has ended"):
            worker.call(os._exit, 1)
        worker.cancel()  # with nothing running, this does nothing
        assert worker.call(divmod, 7, 2) == (3, 1)

        flag = tmp_path / "started"

        def cancel_once_started():
            while not flag.exists():
                time.sleep(0.01)
            worker.cancel()

        threading.Thread(target=cancel_once_started, daemon=True).start()
        with pytest.raises(Cancelled):
            worker.call(exec, f"import time; open({str(flag)!r}, 'w'); time.sleep(600)")
        assert worker.call(divmod, 9, 2) == (4, 1)
    finally:
        worker.close()
    with pytest.raises(Cancelled):
        worker.call(divmod, 9, 2)
