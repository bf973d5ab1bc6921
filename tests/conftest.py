"""Settings that only make the tests quicker."""

import gc
import os

# Tests start hundreds of processes, and each would otherwise translate netspec's source anew.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
# The workers of `pytest -n auto` fill the cores already, and idle BLAS threads would keep spinning.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
# With numba, pandas and matplotlib loaded, each full collection is slow.
gc.set_threshold(50_000, 20, 20)
