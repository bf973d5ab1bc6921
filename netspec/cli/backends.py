"""The joblib backend that `--jobs` or `--scheduler` asks for."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from netspec.base.errors import NetspecError, Place, optional


@contextmanager
def chosen_backend(jobs: int | None, scheduler: str | None) -> Iterator[None]:
    if scheduler is not None:
        with _dask(scheduler):
            yield
    elif jobs is not None and jobs != 1:
        with optional("joblib", "parallel").parallel_config(backend="loky", n_jobs=jobs):
            yield
    else:
        yield


@contextmanager
def _dask(address: str) -> Iterator[None]:
    joblib = optional("joblib", "dask")
    distributed = optional("distributed", "dask")
    place = Place("--scheduler")
    advice = "give the address that `dask scheduler` prints, such as tcp://127.0.0.1:8786"
    if not address.strip():  # Dask would start a cluster of its own
        raise NetspecError("the address is empty", place, advice)
    try:
        client = distributed.Client(address)
    except (OSError, ValueError) as error:
        raise NetspecError(f"cannot connect to {address}: {error}", place, advice) from error
    with client, joblib.parallel_config(backend="dask", client=client):
        try:
            joblib.effective_n_jobs(None)  # this waits a while for the first worker
        except TimeoutError as error:
            advice = f"start one with: dask worker {address}"
            raise NetspecError(f"the cluster at {address} has no workers", place, advice) from error
        yield
