"""What the answers on unseen rows add up to. Each share and each mean counts a row by its weight."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from netspec.analysis.evaluation import Run
from netspec.model.readout import NO_CLASS, Label, Output
from netspec.model.report import root_mean_square, wrong_rows
from netspec.numeric.exact import Bools, Floats, Ints

_LEAST_PROBABILITY = float(np.finfo(np.float64).eps)  # as in scikit-learn; one row then adds at most 36 to the loss


def scores(runs: Sequence[Run], labels: Sequence[Label], outputs: Sequence[Output]) -> dict[str, Any]:
    """Plain values, over all the runs' rows. Sizes and the compile time are means; None is "does not apply"."""
    wanted = np.concatenate([run.wanted for run in runs])
    given = np.concatenate([run.given for run in runs])
    weights = np.concatenate([_row_weights(run) for run in runs])
    unanswered = np.isnan(given).any(axis=1) if outputs else given == NO_CLASS
    found: dict[str, Any] = {"rows": len(wanted), "unanswered": int(unanswered.sum())}

    bits = np.array([output.type != "real" for output in outputs], bool)
    if not outputs or bits.any():
        wrong = wrong_rows(given, wanted, outputs)
        found["wrong"] = int(wrong.sum())
        found["accuracy"] = _share(~wrong, weights)
        found["accuracies"] = [_share(~wrong_rows(run.given, run.wanted, outputs), _row_weights(run)) for run in runs]
    if not outputs:
        totals = np.bincount(wanted, weights)
        commonest = int(totals.argmax())
        found["baseline_class"] = labels[commonest]
        found["baseline_accuracy"] = _share(wanted == commonest, weights)
        found["log_loss"] = _log_loss(runs, ~unanswered, weights)
        found["per_class"] = _per_class(wanted, given, weights, labels)
    if not bits.all():
        reals = np.flatnonzero(~bits).tolist()
        found["outputs"] = {outputs[n].name: _fit(wanted[:, n], given[:, n], weights) for n in reals}

    times = [run.compile_seconds for run in runs if run.compile_seconds is not None]
    return found | {
        "refused_gaps": dict(sum((run.refused_gaps for run in runs), Counter[str]())),
        "new_categories": dict(sum((run.new_categories for run in runs), Counter[str]())),
        "units": float(np.mean([run.units for run in runs])),
        "weights": float(np.mean([run.weights for run in runs])),
        "compile_seconds": float(np.mean(times)) if times else None,
        "predict_seconds": sum(run.predict_seconds for run in runs),
        "ok": all(run.report.ok for run in runs),
        "failures": [failure for run in runs for failure in run.report.failures],
    }


def confusion(runs: Sequence[Run]) -> Counter[tuple[int, int]]:
    """The number of rows for each (true class, answer)."""
    return Counter(pair for run in runs for pair in zip(run.wanted.tolist(), run.given.tolist(), strict=True))


def _row_weights(run: Run) -> Floats:
    return np.ones(len(run.wanted)) if run.row_weights is None else run.row_weights


def _ratio(part: float, whole: float) -> float | None:
    return float(part / whole) if whole else None


def _share(which: Bools, weights: Floats) -> float | None:
    return _ratio((weights * which).sum(), weights.sum())


def _log_loss(runs: Sequence[Run], answered: Bools, weights: Floats) -> float | None:
    parts = [run.likelihoods for run in runs if run.likelihoods is not None]
    if len(parts) < len(runs):
        return None
    losses = np.log(1 / np.concatenate(parts)[answered].clip(_LEAST_PROBABILITY, 1))
    return _ratio((losses * weights[answered]).sum(), weights[answered].sum())


def _per_class(wanted: Ints, given: Ints, weights: Floats, labels: Sequence[Label]) -> list[dict[str, Any]]:
    answered = given != NO_CLASS
    rows = np.bincount(wanted, minlength=len(labels))
    true = np.bincount(wanted, weights, len(labels))
    right = np.bincount(wanted, weights * (wanted == given), len(labels))
    claimed = np.bincount(given[answered], weights[answered], len(labels))
    return [
        {
            "class": label,
            "rows": int(rows[n]),
            "recall": _ratio(right[n], true[n]),
            "precision": _ratio(right[n], claimed[n]),
        }
        for n, label in enumerate(labels)
    ]


def _fit(wanted: Floats, given: Floats, weights: Floats) -> dict[str, float | None]:
    known = np.isfinite(wanted) & np.isfinite(given) & (weights > 0)
    if not known.any():
        return {"rms_error": None, "r_squared": None}
    wanted = wanted[known]
    weights = weights[known] / weights[known].mean()
    error = root_mean_square((wanted - given[known]) * np.sqrt(weights))
    deviation = root_mean_square((wanted - np.average(wanted, weights=weights)) * np.sqrt(weights))
    r_squared = 1 - (error / deviation) * (error / deviation) if np.ptp(wanted) and deviation else np.nan
    return {"rms_error": error, "r_squared": r_squared if np.isfinite(r_squared) else None}
