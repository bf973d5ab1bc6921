"""Sending jobs to the joblib backend that the user has chosen, with `joblib.parallel_config`."""

from __future__ import annotations

import sys
from collections.abc import Callable, Sequence
from contextvars import ContextVar
from typing import TypeVar

from netspec.base.errors import NetspecError
from netspec.base.progress import stage

T = TypeVar("T")

# True while a worker runs one of these jobs. The other workers have the other cores, so it shares out nothing more.
in_worker: ContextVar[bool] = ContextVar("in_worker", default=False)


def wanted() -> bool:
    """Whether a backend with several workers is in force. Whoever has chosen one has imported joblib."""
    # The attribute is missing, too, while another thread is still importing joblib.
    count_workers = getattr(sys.modules.get("joblib"), "effective_n_jobs", None)
    return count_workers is not None and not in_worker.get() and count_workers(None) > 1


def results(title: str, jobs: Sequence[Callable[[], T]]) -> list[T]:
    """The result of each job, in order. Jobs and results must pickle, and a job must change nothing that it shares."""
    import joblib

    backend, _ = joblib.parallel.get_active_backend()
    parallel = joblib.Parallel(
        batch_size=1,  # the jobs are few, and of very different lengths
        max_nbytes=None,  # memory-mapped arrays are read-only, so every kernel would be compiled again for them
        return_as="generator" if backend.supports_return_generator else "list",
    )
    outcomes = []
    with stage(title, len(jobs)) as progress:
        for outcome in parallel(joblib.delayed(_outcome)(job) for job in jobs):
            outcomes.append(outcome)
            progress.done += 1
    found = []
    for outcome in outcomes:
        if isinstance(outcome, NetspecError):
            raise outcome
        found.append(outcome)
    return found


def _outcome(job: Callable[[], T]) -> T | NetspecError:
    """A refusal is returned, so that the user sees that of the first job, and not that of the quickest worker."""
    token = in_worker.set(True)
    try:
        return job()
    except NetspecError as error:
        return error
    finally:
        in_worker.reset(token)
