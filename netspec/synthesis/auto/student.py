"""One small network that learns to answer as the teacher does (distillation).

The teacher labels many made-up rows, so the student needs no rows held aside, and its own luck matters little.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from netspec.numeric.exact import Floats, Ints
from netspec.synthesis.auto import families
from netspec.synthesis.auto.families import FAMILIES, STUDENTS, STUDENTS_FOR_VALUES
from netspec.synthesis.auto.sparse import Lesson, SparseNet
from netspec.synthesis.auto.sparse_kernels import VALUE
from netspec.synthesis.auto.table import SHARES, VALUES, Singles, Table, log_softmax, with_first_class, wrapped
from netspec.synthesis.auto.teacher import KRIGING, RULES, Search, Teacher

_ROWS_FOR_EACH = 10  # made-up rows, for each real one
_LEAST_ROWS, _MOST_ROWS = 6_000, 50_000
_EXAM_ROWS = 3_000
_MIXING = 0.3
_EXAM_MIXING = 0.15  # less, so that the exam is nearly like real rows
_NEAR_MIXING = 0.5  # in place of both, where the other row is a neighbour
_REAL = 0.45  # the share of the lesson that is real rows
_TRUTH, _TRUTH_FOR_VALUES = 0.35, 0.65  # how far their targets are moved from the teacher's answer to the true one
_MINOR_RULES = 0.4  # of the teacher
_JITTER = 0.15  # deviations

# The price of a network, in points of accuracy:
_SIZE_PRICE = 0.22  # for being e times as large
_LOG_LOSS_PRICE = 4.0  # for twice the teacher's log loss
_SQUARED_ERROR_PRICE = 9.0  # for twice the teacher's squared error
_PAST_BEST = 0.4  # a path stops once its price is this far above its least


class Candidate(NamedTuple):
    net: SparseNet
    error: float  # the share of rows that it is expected to get wrong; 0 for real outputs
    loss: float  # log loss, or squared error


def price(error: float, loss: float, size: int, search: Search, teacher: Teacher) -> float:
    """What decides between networks: lower is better."""
    if search.table.targets == VALUES:
        for_loss = _SQUARED_ERROR_PRICE * loss / (teacher.loss + 1e-5)
    else:
        for_loss = _LOG_LOSS_PRICE * loss / (teacher.loss + 0.05)
    return 100 * error + for_loss + search.shrink * _SIZE_PRICE * math.log(size)


def from_teacher(search: Search, teacher: Teacher, random: np.random.Generator) -> Candidate:
    """The best student of rows that the teacher has labelled.

    What to expect of it on new rows is what the teacher did on rows held aside, plus what it lost in the exam.
    """
    rows = len(search.table)
    count = int(max(np.clip(rows * _ROWS_FOR_EACH, _LEAST_ROWS, _MOST_ROWS), 2 * rows))
    lesson = Lesson(_made_up(search, teacher, count, _MIXING, _REAL, random), range(0), search.stop)
    exam = _made_up(search, teacher, _EXAM_ROWS, _EXAM_MIXING, 0, random)
    best = _best_student(search, teacher, lesson, exam, rows)
    if exam.targets == VALUES:
        return best._replace(loss=teacher.loss + best.loss)
    shares = exam.wanted()
    surest = np.maximum(shares.max(axis=0), 1 - shares.sum(axis=0))
    return best._replace(error=teacher.error + best.error - float(1 - surest.mean()))


def from_real_rows(search: Search, teacher: Teacher, table: Table, aside: range) -> Candidate:
    """With so many rows, the teacher only tells what kinds of unit to use. The exam is rows held aside."""
    exam = table.part(slice(aside.start, aside.stop))
    return _best_student(search, teacher, Lesson(table, aside, search.stop), exam, len(table))


def examined(net: SparseNet, exam: Table) -> Candidate:
    scores = net.answer(exam)
    wanted = exam.wanted()
    if exam.targets == VALUES:
        return Candidate(net, 0.0, float(np.average(np.square(scores - wanted).mean(axis=0), weights=exam.weights)))
    shares = np.vstack([1 - wanted, wanted]) if exam.scores == 1 else wanted
    right = shares[with_first_class(scores).argmax(axis=0), np.arange(len(exam))]
    losses = -(shares * log_softmax(scores)).sum(axis=0)
    error, loss = (float(np.average(values, weights=exam.weights)) for values in (1 - right, losses))
    return Candidate(net, error, loss)


def _made_up(
    search: Search, teacher: Teacher, count: int, mixing: float, real: float, random: np.random.Generator
) -> Table:
    """Rows that the teacher has labelled. Each is a real row, with about the share `mixing` of another row's cells.

    Kriging answers only near real rows, so with it the other row is a neighbour.
    The share `real` of them are left as they are, and their targets are partly the true ones.
    """
    table = search.table
    kriging = teacher.kriging
    mixing = _NEAR_MIXING if kriging else mixing
    rows = drawn(table.weights, count, random)
    unchanged = random.random(count) < real
    order = wrapped(np.arange(count))
    chances = np.where(unchanged, 0, 2 * mixing * random.random(count)).astype(np.float32)[order]
    own = rows[order]
    other = (kriging.neighbours(rows, random) if kriging else random.permutation(rows))[order]
    # Numbers are also moved a little, as far as the family that trains with noise has proved useful.
    jitter = 0 if kriging else _JITTER * teacher.shares.get("smooth", 0) / sum(teacher.shares.values(), 1e-9)
    noise = random.standard_normal(2 * len(order), np.float32) * np.float32(jitter / mixing)
    x = np.empty((len(table.x), len(order)), np.float32)
    sources = np.empty((len(x), count if kriging else 0), np.int64)
    columns = len(x) - len(search.flagged)
    for variable in range(columns):
        source = np.where(random.random(len(order), np.float32) < chances, other, own)
        x[variable] = table.x[variable, source]
        sources[variable] = source[: sources.shape[1]]
        if jitter and not search.coded[variable]:
            x[variable] += noise[random.integers(len(order)) :][: len(order)] * chances
        if variable in search.flagged:  # a gap's flag goes with its number
            flag = columns + search.flagged.index(variable)
            x[flag] = table.x[flag, source]
            sources[flag] = sources[variable]
            x[variable] *= 1 - x[flag]
    scores = teacher.answer(x, count)
    if kriging:
        scores += np.float32(teacher.shares[KRIGING]) * kriging.answer(rows, sources)
    y = scores if table.targets == VALUES else np.exp(log_softmax(scores))[-table.scores :]
    truth = _TRUTH_FOR_VALUES if table.targets == VALUES else _TRUTH
    y[:, unchanged] += np.float32(truth) * (table.wanted()[:, rows[unchanged]] - y[:, unchanged])
    targets = VALUES if table.targets == VALUES else SHARES
    return Table(x, y.take(order, axis=1), np.ones(count, np.float32), targets, table.scores)


def drawn(weights: Singles | Floats, count: int, random: np.random.Generator) -> Ints:
    """Rows in proportion to their weights, as evenly as can be, in a random order."""
    ends = np.cumsum(weights, dtype=np.float64)
    return random.permutation(ends.searchsorted((np.arange(count) + 0.5) * (ends[-1] / count)))


def _best_student(search: Search, teacher: Teacher, lesson: Lesson, exam: Table, evidence: int) -> Candidate:
    """Of every stage of a few students. They have only the kinds of unit that the teacher found useful."""
    used = [family for family in FAMILIES if family.name in teacher.shares]
    ramps = KRIGING in teacher.shares or any(family.ramps for family in used)
    deep = KRIGING in teacher.shares or any(family.hidden for family in used)
    features = search.features if used or teacher.kriging else search.features[:0]
    grown = teacher.rules
    if grown:
        state = grown.state.copy()
        state[VALUE, np.append(grown.units, np.arange(grown.hidden + grown.scores)) >= grown.rules] *= teacher.shares[
            RULES
        ]
        grown = replace(grown, state=state)
    real = exam.targets == VALUES
    noise_level = math.sqrt(teacher.loss) if real else None
    cost = partial(_cost, search, teacher)
    jobs = []
    for number, family in enumerate(STUDENTS_FOR_VALUES if real else STUDENTS):
        family = replace(family, ramps=ramps, hidden=family.hidden if deep else ())
        random = np.random.default_rng([search.seed, number])
        # Many rules can imitate a smooth teacher before hidden units have learned to, so one student goes without.
        plain = number == 0 and deep and teacher.shares.get(RULES, 0) < _MINOR_RULES * sum(teacher.shares.values())
        start = families.first_network(family, search.table, features, random, None if plain else grown)
        path = partial(families.path, family, start, lesson, evidence, search.effort, noise_level)
        jobs.append(partial(_best_stage, path, exam, cost))
    return min(search.on_workers("Shrinking the network", jobs), key=cost)


def _cost(search: Search, teacher: Teacher, candidate: Candidate) -> float:
    return price(candidate.error, candidate.loss, candidate.net.size, search, teacher)


def _best_stage(path: Callable[[], Iterator[SparseNet]], exam: Table, cost: Callable[[Candidate], float]) -> Candidate:
    """Train one student, until a stage is clearly past its best."""
    found: list[Candidate] = []
    least = math.inf
    for net in path():
        found.append(examined(net, exam))
        least = min(least, cost(found[-1]))
        if cost(found[-1]) > least + _PAST_BEST:
            break
    return min(found, key=cost)
