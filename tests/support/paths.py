"""Running a network by each of the runtime's paths, whatever the size of the job."""

from pathlib import Path

import numpy as np

from netspec.runtime.engine import Engine

ROOT = Path(__file__).parents[2]
SPECS = ROOT / "specs"


def by_reference(net, x):
    return Engine(getattr(net, "circuit", net), accelerate=False).classify(np.asarray(x, float))


def by_accelerator(net, x, rows_before=100_000):
    engine = Engine(getattr(net, "circuit", net))
    engine.accelerators._spent = engine.accelerators._long_ties = np.inf
    engine.accelerators._rows_seen = rows_before
    answers = engine.classify(np.asarray(x, float))
    assert engine.accelerators._accelerator is not None
    return answers
