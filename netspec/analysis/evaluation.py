"""Dividing rows into folds, and answering each fold with a network that was not built from it."""

from __future__ import annotations

import os
from collections import Counter, deque
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from time import perf_counter
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from netspec.base import workers
from netspec.base.errors import NetspecError, counted, listing
from netspec.base.progress import stage
from netspec.model.complete_rows import recoded
from netspec.model.domain import UNKNOWN, Domain
from netspec.model.readout import NO_CLASS
from netspec.model.report import Report
from netspec.model.spec import Rows, Spec
from netspec.numeric.exact import Bools, Floats, Ints
from netspec.runtime.engine import Engine

FOLDS = 5  # unless the user asks for another number
_WORTH_REPEATING = 3.0  # seconds; in a longer run, loading libraries and kernels is a small share
_warm: deque[bytes] = deque(maxlen=64)  # the latest cross-validations that this process has run a fold of


class Finished(Protocol):
    """A network, as far as evaluating it goes."""

    @property
    def engine(self) -> Engine: ...

    @property
    def report(self) -> Report: ...


Build = Callable[[Spec], Finished]


@dataclass(frozen=True)
class Run:
    """One network, on one set of unseen rows. Classes are positions in the whole spec's."""

    wanted: NDArray[Any]
    given: NDArray[Any]
    row_weights: Floats | None
    likelihoods: Floats | None  # the probability of each row's true class; None if the network gives only 0 and 1
    refused_gaps: Counter[str]  # for each column, the rows with a gap that the network does not allow
    new_categories: Counter[str]  # for each column, the rows with a category that the network does not know
    report: Report
    units: int
    weights: int
    compile_seconds: float | None  # None: the network was built earlier
    predict_seconds: float


def _rows_to_divide(spec: Spec) -> Rows:
    if spec.rows is None and spec.network is not None:
        raise NetspecError("this spec has a network, and no rows to test it on", help="give rows with --test FILE")
    if spec.rows is None:
        raise NetspecError("this spec has rules, not rows to divide into folds", help="give rows with --test FILE")
    if len(spec.rows) < 2:
        raise NetspecError("one row cannot be divided into folds", help="add rows, or give others with --test FILE")
    return spec.rows


def stratified_folds(spec: Spec, count: int, seed: int = 0) -> Ints:
    """The fold of each row. There are fewer folds than `count` only if there are fewer rows."""
    rows = _rows_to_divide(spec)
    order = np.random.default_rng(seed).permutation(len(rows))
    if spec.classes:
        order = order[np.argsort(rows.y[order], kind="stable")]
    # Dealing class after class, without starting over, evens out both the classes and the folds' sizes.
    folds = np.empty_like(order)
    folds[order] = np.arange(len(order)) % min(count, len(order))
    return folds


def grouped_folds(spec: Spec, count: int | None, seed: int = 0) -> Ints:
    """The fold of each row, with each group in one fold. With no `count`, a few groups each make a fold."""
    rows = _rows_to_divide(spec)
    assert rows.groups is not None
    _, groups, sizes = np.unique(rows.groups, return_inverse=True, return_counts=True)
    if len(sizes) < 2:
        raise NetspecError("all rows are in one group, and it takes two or more", help="group by another column")
    if count is not None and count > len(sizes):
        message = f"{counted(len(sizes), 'group')} are too few for {count:,} folds"
        raise NetspecError(message, help=f"use --folds {len(sizes)}")
    count = count or min(FOLDS, len(sizes))

    labels = rows.y if spec.classes else np.zeros(len(rows), np.int64)
    class_sizes = np.bincount(labels)
    group_labels = np.split(labels[np.argsort(groups, kind="stable")], np.cumsum(sizes)[:-1])
    shuffled = np.random.default_rng(seed).permutation(len(sizes))
    shares = np.zeros((count, len(class_sizes)))  # of each class, in each fold
    fold_sizes = np.zeros(count, np.int64)
    fold_of_group = np.empty(len(sizes), np.int64)
    # From the largest down, a group joins the fold that has least of its classes; of equals, the smallest fold.
    for group in shuffled[np.argsort(-sizes[shuffled], kind="stable")]:
        own = group_labels[group]
        crowding = shares[:, own].sum(axis=1)
        fold = np.lexsort((fold_sizes, crowding))[0]
        np.add.at(shares[fold], own, 1 / class_sizes[own])
        fold_sizes[fold] += len(own)
        fold_of_group[group] = fold
    return fold_of_group[groups]


def ordered_folds(spec: Spec, count: int) -> Ints:
    """The fold of each row, in equal blocks. The first block, -1, takes the remainder and is never tested."""
    rows = _rows_to_divide(spec)
    if len(rows) <= count:
        message = f"{counted(len(rows), 'row')} are too few for {count:,} folds in order"
        raise NetspecError(message, help=f"use fewer folds, or give at least {count + 1:,} rows")
    size = len(rows) // (count + 1)
    first = np.full(len(rows) - count * size, -1)
    return np.concatenate([first, np.repeat(np.arange(count), size)])


def cross_validate(build: Build, spec: Spec, folds: Ints, ordered: bool = False) -> list[Run]:
    """For each fold, build from the other rows, or in order from the earlier ones, and answer its own."""
    name = os.urandom(16)
    jobs = [partial(_run_fold, build, spec, folds, fold, ordered, name) for fold in range(int(folds.max()) + 1)]
    if workers.wanted():
        return workers.results("Evaluating", jobs)
    runs = []
    with stage("Evaluating", len(jobs)) as progress:
        for job in jobs:
            runs.append(job())
            progress.done += 1
    return runs


def _run_fold(build: Build, spec: Spec, folds: Ints, fold: int, ordered: bool, name: bytes) -> Run:
    """`name` tells cross-validations apart, so that each process warms up on its first fold of each."""
    assert spec.rows is not None
    training = folds < fold if ordered else folds != fold
    part, positions = _part(spec, spec.rows[training], ordered)
    test = spec.rows[folds == fold]
    if part.domain is not spec.domain:
        test = replace(test, x=recoded(test.x, spec.domain, part.domain))
    attempt = partial(_run, build, part, test, positions)
    if name in _warm:
        return attempt()
    run = _warmed(attempt)
    _warm.append(name)
    return run


def hold_out(build: Build, subject: Spec | Finished, test: Rows) -> list[Run]:
    """Answer the test rows with a network, or with one built from all of a spec."""
    classes = subject.classes if isinstance(subject, Spec) else subject.engine.circuit.classes
    return [_warmed(partial(_run, build, subject, test, np.arange(len(classes))))]


def _part(spec: Spec, rows: Rows, ordered: bool) -> tuple[Spec, Ints]:
    """The spec that just these rows would make, and the positions that its classes have in the whole."""
    if spec.guarded or spec.network is not None:  # these name classes and categories, whatever the rows have
        return replace(spec, rows=rows, expects=None), np.arange(len(spec.classes))
    domain = _with_seen_categories(spec.domain, rows.x, spec.declared)
    if domain is not spec.domain:
        rows = replace(rows, x=recoded(rows.x, spec.domain, domain))
    part = replace(spec, domain=domain, rows=rows, expects=None)
    if not spec.classes:
        return part, np.zeros(0, np.int64)
    kept, y = np.unique(rows.y, return_inverse=True)
    if len(kept) < 2:
        raise _one_class(spec.classes[kept[0]], rows, ordered)
    return replace(part, rows=replace(rows, y=y), classes=tuple(spec.classes[n] for n in kept)), kept


def _one_class(label: object, rows: Rows, ordered: bool) -> NetspecError:
    if ordered:
        message = f"the first block, of {counted(len(rows), 'row')}, has only class {label} to learn from"
        return NetspecError(message, help="fewer folds make it longer; rows sorted by class are not in time order")
    needed = "2 rows" if rows.groups is None else "2 groups"
    message = f"without one of the folds, only class {label} is left to learn from"
    return NetspecError(message, help=f"give two classes at least {needed} each, or use --test FILE")


def _with_seen_categories(domain: Domain, x: Floats, declared: tuple[str, ...]) -> Domain:
    """The domain without the categories that these rows lack; the same object if they lack none."""
    columns = list(domain.columns)
    for n, column in enumerate(columns):
        if column.categories and column.name not in declared:
            seen = np.unique(x[x[:, n] >= 0, n]).astype(np.int64)
            categories = tuple(column.categories[code] for code in seen)
            columns[n] = replace(column, categories=categories or column.categories)  # a column cannot have none
    return domain if tuple(columns) == domain.columns else Domain.of_columns(columns)


def _warmed(attempt: Callable[[], Run]) -> Run:
    first = attempt()
    return attempt() if (first.compile_seconds or 0) + first.predict_seconds < _WORTH_REPEATING else first


def _run(build: Build, subject: Spec | Finished, test: Rows, positions: Ints) -> Run:
    """`positions` has, for each class of the network, the number that the test rows know it by."""
    start = perf_counter()
    network = build(subject) if isinstance(subject, Spec) else subject
    built = perf_counter()
    given = network.engine.answers(test.x)
    answered = perf_counter()
    circuit = network.engine.circuit
    if circuit.classes:
        given = np.append(positions, NO_CLASS)[given]
    domain = circuit.domain
    has_categories = np.array([bool(column.categories) for column in domain.columns])
    return Run(
        wanted=test.y,
        given=given,
        row_weights=test.weights,
        likelihoods=_likelihoods(network.engine, test, positions),
        refused_gaps=_by_column(domain, np.isnan(test.x) & ~domain.gaps),
        new_categories=_by_column(domain, (test.x == UNKNOWN) & has_categories),
        report=network.report,
        units=circuit.units,
        weights=circuit.connections,
        compile_seconds=built - start if isinstance(subject, Spec) else None,
        predict_seconds=answered - built,
    )


def _likelihoods(engine: Engine, test: Rows, positions: Ints) -> Floats | None:
    if not engine.has_probabilities:
        return None
    is_true_class = test.y[:, None] == positions
    return np.asarray((engine.probabilities(test.x) * is_true_class).sum(axis=1))


def _by_column(domain: Domain, cells: Bools) -> Counter[str]:
    counts = zip(domain.columns, cells.sum(axis=0).tolist(), strict=True)
    return Counter({column.name: count for column, count in counts if count})


def fold_notices(spec: Spec, folds: Ints, asked: int, ordered: bool = False) -> list[str]:
    """What limits the meaning of these folds."""
    rows = spec.rows
    assert rows is not None
    notices = []
    count = int(folds.max()) + 1
    if count < asked:
        notices.append(f"there are only {counted(count, 'row' if rows.groups is None else 'group')}, so each is a fold")
    if not spec.classes:
        return notices

    first = np.full(len(spec.classes), count)  # the first and the last fold that has each class
    last = np.full(len(spec.classes), -1)
    np.minimum.at(first, rows.y, folds)
    np.maximum.at(last, rows.y, folds)
    if ordered:
        unknown = (first >= 0) & (first < count)
        reason = "a class is unknown in the block where it first appears, so its rows there are wrong"
    elif rows.groups is None:
        unknown = first == last
        reason = "a class with one row is unknown when that row is tested, so it is wrong"
    else:
        unknown = first == last
        reason = "a class that only one fold has is unknown when that fold is tested, so its rows are wrong"
    if unknown.any():
        notices.append(f"{reason}: {listing(spec.classes[n] for n in np.flatnonzero(unknown))}")
    return notices
