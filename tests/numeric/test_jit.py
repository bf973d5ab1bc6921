"""Each case runs in a new process, because numba's state and the thread limit belong to the process."""

import os
import shutil
import subprocess
import sys

import pytest
from paths import ROOT

import netspec


def run(script, *arguments, folder=None, **environment):
    """What a script prints. It must succeed with no traceback."""
    inherited = {name: value for name, value in os.environ.items() if name != "NETSPEC_THREADS"}
    done = subprocess.run(
        [sys.executable, "-W", "error::RuntimeWarning", "-c", script, *arguments],
        cwd=folder,
        env=inherited | environment,
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert done.returncode == 0 and "Traceback" not in done.stderr, done.stderr[-2000:]
    return done.stdout.split()


KERNEL = """
from netspec.bound import BOUND
from netspec.numeric.jit import Kernel
from netspec.numeric.lanes import if_above, load, splat, store

@Kernel
def raise_to_bound(x):
    values = load(x, 0, 2)
    store(x, 0, if_above(values, splat(BOUND, 2), values, splat(BOUND, 2)))
"""

CALL = """
import numpy
from netspec.kernel import raise_to_bound
x = numpy.array([0.0, 9.0])
raise_to_bound(x)
print(*x, "compiled" if raise_to_bound._compiled.stats.cache_misses else "cached")
"""


@pytest.fixture
def package(tmp_path):
    """A copy of the kernels' machinery that can be edited, with one small kernel."""
    package = tmp_path / "netspec"
    for part in ("base", "numeric"):
        shutil.copytree(ROOT / "netspec" / part, package / part, ignore=shutil.ignore_patterns("__pycache__"))
    (package / "__init__.py").touch()
    (package / "bound.py").write_text("BOUND = 1.0")
    (package / "kernel.py").write_text(KERNEL)
    return package


def call(package):
    return run(CALL, folder=package.parent, NUMBA_CACHE_DIR=str(package.parent / "cache"), PYTHONDONTWRITEBYTECODE="1")


def test_a_kernel_is_rebuilt_when_what_it_imports_changes(package):
    assert call(package) == ["1.0", "9.0", "compiled"]
    assert call(package) == ["1.0", "9.0", "cached"]
    (package / "bound.py").write_text("BOUND = 2.0")
    assert call(package) == ["2.0", "9.0", "compiled"]
    lanes = package / "numeric/lanes.py"
    lanes.write_text(lanes.read_text().replace('">"', '"<"'))
    assert call(package) == ["0.0", "2.0", "compiled"]


def test_a_cache_file_that_is_damaged_or_cannot_be_written_only_costs_time(package):
    call(package)
    files = list((package.parent / "cache").rglob("*.nb?"))
    assert files
    for damage in (lambda data: data[:-300] + bytes(100) + data[-200:], lambda data: b""):
        for file in files:
            file.write_bytes(damage(file.read_bytes()))
        assert call(package) == ["1.0", "9.0", "compiled"]
    assert call(package) == ["1.0", "9.0", "cached"]
    for file in files:  # a folder in a file's place stops even the superuser
        file.unlink()
        file.mkdir()
    assert call(package) == ["1.0", "9.0", "compiled"]
    assert not list((package.parent / "cache").rglob("*.tmp*"))


FORK = """
import os, signal, sys, threading, warnings
import numpy, netspec

warnings.simplefilter("ignore", DeprecationWarning)  # of forking with threads
net = netspec.load(sys.argv[1])
x = numpy.random.default_rng(0).uniform(0, 2, (60_000, 2))
paused, forked = threading.Event(), threading.Event()

def predict():
    return all((net.predict(x) == (x[:, 0] > 1)).all() for _ in range(2))  # the second batch is accelerated

def pause(event, arguments):
    '''Hold the thread, once, inside an import of the given module or while numba reads its cache.'''
    if event in ("exec", "open") and threading.current_thread() is thread and not paused.is_set():
        name = str(getattr(arguments[0], "co_filename", arguments[0]))
        if name.endswith(sys.argv[2]):
            paused.set()
            forked.wait(0.3)

thread = threading.Thread(target=lambda: print("parent", predict(), flush=True))
sys.addaudithook(pause)
thread.start()
while not paused.wait(0.01):
    assert thread.is_alive()
if not (child := os.fork()):
    signal.alarm(60)
    os._exit(0 if predict() else 1)
forked.set()
thread.join()
print("child", os.waitpid(child, 0)[1] == 0)
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.parametrize(
    ("form", "moment"),
    [
        ("layers", "numba/core/types/__init__.py"),
        ("layers", "runtime/grid.py"),
        ("winner", "numpy/ma/core.py"),
        ("winner", ".nbc"),
    ],
)
def test_a_child_forked_during_the_first_large_predict_works(form, moment, tmp_path):
    netspec.fit([[0, 0], [2, 0]], [0, 1], "voronoi", form=form).save(tmp_path / "n.npz")
    assert run(FORK, tmp_path / "n.npz", moment) == ["parent", "True", "child", "True"]


def test_an_untested_numba_compiles_kernels_by_its_public_interface():
    script = """
import sys, numba, numpy
from netspec.numeric import jit
numba.__version__ = "9.0.0"

@jit.helper
def square(numbers, at):
    return jit.signed(numbers[jit.unsigned(at)]) ** 2

kernel = jit.Kernel(lambda numbers: square(numbers, 1) + min(numbers[0], 5))
print(kernel(numpy.array([3, 2**20], numpy.int32)), len(kernel._compiled.signatures))
print("netspec.numeric.kernel_compiler" in sys.modules)
"""
    assert run(script) == [str(2**40 + 3), "1", "False"]


def test_everything_runs_with_the_compiler_switched_off():
    script = """
import numpy, netspec
from scipy.spatial import cKDTree
rng = numpy.random.default_rng(0)
x, queries = rng.random((1300, 2)), rng.random((50_000, 2))
x[:, 0] += x[:, 0] > 0.5
y = (x[:, 0] > 1).astype(int)
for form, count in (("layers", 1300), ("winner", 30)):
    net = netspec.fit(x[:count], y[:count], "voronoi", form=form)
    nearest = y[cKDTree(x[:count]).query(queries * [2, 1])[1]]
    print(all((net.predict(queries * [2, 1]) == nearest).all() for _ in range(2)))
for method in ("compact", "perceptron"):
    print((netspec.fit(x, y, method).predict(x) == y).all())
"""
    assert run(script, NUMBA_DISABLE_JIT="1") == ["True"] * 4


@pytest.mark.parametrize("variable", ["NETSPEC_THREADS", "OMP_NUM_THREADS"])
def test_a_limit_of_one_thread_keeps_all_work_on_the_callers(variable):
    script = """
import threading, time
from netspec.numeric import jit
threads, slices = set(), []

def work(part):
    time.sleep(0.01)  # lets any other thread take a slice
    threads.add(threading.get_ident())
    slices.append(f"{part.start}:{part.stop}")

jit.spread(work, 10, 4)
print(threads == {threading.get_ident()}, *slices, jit.Kernel(lambda: 7).calling_back())
"""
    assert run(script, **{variable: "1"}) == ["True", "0:4", "4:8", "8:10", "7"]
