"""The tables that need no search: those too small to hold rows aside, and those that a plane fits exactly."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from netspec.model.domain import Domain
from netspec.model.spec import Rows, Spec
from netspec.numeric.duplicates import settle
from netspec.runtime.engine import Engine
from netspec.synthesis.auto.leaks import leak_notices
from netspec.synthesis.auto.table import Coding
from netspec.synthesis.built import Built
from netspec.synthesis.compact import method as compact
from netspec.synthesis.one_layer import linear

LEAST_ROWS = 50  # with fewer, the rows held aside would say more about luck than about a network
LEAST_ROWS_FOR_CLASS = 3  # in the mean
_MOST_TERMS = 200  # of a plane that is looked for
_TRIED_ROWS = 1_000


def too_few(spec: Spec, rows: Rows) -> bool:
    return len(rows) < max(LEAST_ROWS, LEAST_ROWS_FOR_CLASS * len(spec.classes))


def fit(spec: Spec, rows: Rows, coding: Coding, seed: int) -> Built | None:
    small = too_few(spec, rows)
    terms = sum(len(column.categories) or 1 for column in coding.domain.columns)
    if not small and (spec.classes or terms > min(_MOST_TERMS, len(rows) // 3)):
        return None
    domain = Domain.of_columns(coding.open_columns())
    built = _by_compact(spec, rows, domain, seed) if spec.classes else _by_plane(spec, rows, domain, small)
    if built is None:
        return None
    how = "exact on every row" if spec.classes else "least squares"
    if small:
        how += ", since there are too few rows to test on"
    return replace(built, facts={"fit": how})


def _flat(spec: Spec, rows: Rows, domain: Domain) -> Spec:
    return replace(spec, rows=rows, expects=None).encoded(domain)


def _by_compact(spec: Spec, rows: Rows, domain: Domain, seed: int) -> Built:
    """`rows` are those of the spec's rows whose weights are above 0."""
    assert spec.rows is not None
    points = np.where(np.isnan(rows.x), np.inf, rows.x)
    kept, outvoted = settle(points, rows.y, rows.weights)
    kept = kept[np.lexsort(points[kept].T[::-1])]  # so that the order of the rows does not matter
    built = compact.build(_flat(spec, replace(rows[kept], weights=None), domain), compact.Options(seed=seed))
    circuit = replace(built.circuit, domain=domain)
    # A wrong row is excused if it does not count, or if its point is given to another class.
    excused = np.ones(len(spec.rows), bool)
    excused[slice(None) if spec.rows.weights is None else spec.rows.weights > 0] = outvoted
    return Built(circuit, 0, excused & Engine(circuit).mark(spec.rows).wrong, notices=built.notices)


def _by_plane(spec: Spec, rows: Rows, domain: Domain, small: bool) -> Built | None:
    if small:
        built = linear.build(_flat(spec, rows, domain), linear.Options())
    else:
        sample = rows[:: 1 + len(rows) // _TRIED_ROWS]
        plane = _exact_plane(_flat(spec, sample, domain)) and _exact_plane(_flat(spec, rows, domain))
        if plane is None:
            return None
        built = plane
    circuit = replace(built.circuit, domain=domain)
    used = np.unique(domain.sources[np.asarray(abs(circuit.layers[0].weights).sum(axis=0)).ravel() > 0])
    telling = used.tolist() if len(used) == 1 and not small else []
    return Built(circuit, None, notices=(*built.notices, *leak_notices(domain, telling)))


def _exact_plane(spec: Spec) -> Built | None:
    assert spec.rows is not None
    built = linear.build(spec, linear.Options())
    error = np.abs(Engine(built.circuit, accelerate=False).values(spec.rows.x) - spec.rows.y).max(axis=0)
    return built if (error <= 1e-6 * np.ptp(spec.rows.y, axis=0)).all() else None
