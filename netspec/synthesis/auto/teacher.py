"""Every family is trained on several folds and judged on the rows held aside. The teacher is their best blend."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, TypeVar

import numpy as np

from netspec.base import workers
from netspec.numeric import jit
from netspec.numeric.exact import Bools
from netspec.synthesis.auto import families, rules
from netspec.synthesis.auto.blending import Blend, blend
from netspec.synthesis.auto.families import FAMILIES, Family
from netspec.synthesis.auto.kriging import Kriging, kriged
from netspec.synthesis.auto.sparse import Lesson, SparseNet, Stopped
from netspec.synthesis.auto.table import VALUES, Singles, Table, log_softmax, with_first_class

T = TypeVar("T")
Stage = tuple[SparseNet | rules.Rules, Singles]  # a model, and its scores on the rows held aside from it

RULES = "rules"
KRIGING = "kriging"
_PAST_BEST = 1.15  # a path stops once its loss is this many times its least
_PATIENCE, _PROGRESS = 2, 0.99  # rules stop growing after so many stages that leave more than this of the loss
_OWN_RULES = 0.3  # of the rules' share, what goes to those grown on all the rows
_LEAST_SHARE = 0.04  # of the blend; a family with less is left out
_LEAST_KRIGING = 0.15  # it needs more, since it confines the made-up rows to the neighbourhood of real ones
_LEAST_RULES = 30  # for each score; with no room for more, rules are not tried


@dataclass(frozen=True)
class Search:
    """What all the steps of one fit share."""

    table: Table
    coded: Bools
    flagged: list[int]  # the variable that each gap flag belongs to
    features: Singles
    effort: float
    shrink: float  # how much size counts against accuracy
    seed: int
    stop: threading.Event

    def lesson(self, aside: range = range(0)) -> Lesson:
        return Lesson(self.table, aside, self.stop)

    def in_parallel(self, title: str, jobs: Sequence[Callable[[], T]]) -> list[T]:
        return in_parallel(title, jobs, self.stop)

    def on_workers(self, title: str, jobs: Sequence[Callable[[], T]]) -> list[T]:
        """As `in_parallel`, but on the user's joblib backend if there is one. So the jobs must pickle."""
        if not workers.wanted():
            return self.in_parallel(title, jobs)
        try:
            return workers.results(title, jobs)
        except BaseException:  # joblib cannot stop workers that are threads
            self.stop.set()
            raise


def in_parallel(title: str, jobs: Sequence[Callable[[], T]], stop: threading.Event) -> list[T]:
    """The result of each job. If one is interrupted or fails, the others stop too."""
    if workers.in_worker.get():
        return [job() for job in jobs]
    results: list[Any] = [None] * len(jobs)

    def work(part: slice) -> None:
        try:
            results[part] = [job() for job in jobs[part]]
        except Stopped:
            pass  # the thread that asked for it raises the reason
        except BaseException:
            stop.set()
            raise

    try:
        jit.spread(work, len(jobs), 1, title)
    except BaseException:  # Ctrl-C, while waiting for the others
        stop.set()
        raise
    return results


class Member(NamedTuple):
    """A family at its best stage."""

    stage: int
    models: list[SparseNet | rules.Rules]  # one for each fold
    held: Singles  # the scores of the rows held aside, each from the model that did not see it
    loss: float


@dataclass(frozen=True)
class Teacher:
    shares: dict[str, float]  # by family
    networks: list[tuple[float, SparseNet]]
    held: Singles  # as in Member
    loss: float
    error: float  # the share of those rows that it gets wrong
    linear_error: float  # the same for the linear family alone
    rules: SparseNet | None  # grown on all rows, if that family has a share
    kriging: Kriging | None  # if it has a share
    blind: list[tuple[float, SparseNet]]  # in place of `networks`: those that never saw the first fold

    def answer(self, x: Singles, rows: int) -> Singles:
        """The part of its scores that comes from networks: all but kriging's."""
        out = np.zeros((len(self.held), rows), np.float32)
        for share, net in self.networks:
            net.add_scores(x, 0, out, share)
        return out


def folds_for(rows: int) -> list[range]:
    """Fifths of the rows. A small table needs all five to judge by, and a large one fewer."""
    count = 5 if rows < 3_000 else 3 if rows < 8_000 else 2
    return [range(rows * n // 5, rows * (n + 1) // 5) for n in range(count)]


def teach(search: Search, anywhere: bool = False) -> Teacher:
    """One that must answer `anywhere`, and not only on mixtures of nearby rows, does without kriging."""
    table = search.table
    folds = folds_for(len(table))
    binned = rules.Binned(table, search.coded) if rules.most_rules(table) >= _LEAST_RULES else None
    tried = [*([RULES] if binned else []), *(family.name for family in FAMILIES)]
    trials: list[Callable[[], Any]] = [] if anywhere else [partial(kriged, table, search.coded, search.stop)]
    if binned:
        trials += [partial(_try_rules, search, binned, fold) for fold in folds]
    trials += [partial(_try_family, search, family, fold) for family in FAMILIES for fold in folds]
    paths = search.on_workers("Trying each family", trials)
    kriging = None if anywhere else paths.pop(0)
    judgings = [partial(_best_stage, paths[n : n + len(folds)], table) for n in range(0, len(paths), len(folds))]
    members = dict(zip(tried, search.in_parallel("Judging each family", judgings), strict=True))
    if kriging:
        held = kriging.held[:, : folds[-1].stop]
        members[KRIGING] = Member(0, [], held, blend([held], table).loss)
    names, found = _simplest_blend(members, table)
    shares = dict(zip(names, found.shares.tolist(), strict=True))
    networks = [
        (share / len(folds), model.network() if isinstance(model, rules.Rules) else model)
        for name, share in shares.items()
        for model in members[name].models
    ]
    blind = [(share * len(folds), net) for share, net in networks[:: len(folds)]]
    grown = None
    if binned and RULES in shares:
        stages = rules.path(binned, search.lesson())
        grown = next(found for stage, found in enumerate(stages) if stage == members[RULES].stage).network()
        networks = [(share * (1 - _OWN_RULES) if net.rules else share, net) for share, net in networks]
        networks.append((shares[RULES] * _OWN_RULES, grown))
    held = np.tensordot(found.shares.astype(np.float32), [members[name].held for name in names], 1)
    errors = _error(held, table), _error(members["linear"].held, table)
    return Teacher(shares, networks, held, found.loss, *errors, grown, kriging if KRIGING in shares else None, blind)


def _try_rules(search: Search, binned: rules.Binned, fold: range) -> list[Stage]:
    return _while_hopeful(rules.path(binned, search.lesson(fold)), search.table, fold, _PATIENCE)


def _try_family(search: Search, family: Family, fold: range) -> list[Stage]:
    table = search.table
    random = np.random.default_rng([search.seed, fold.start, family.stages])
    start = families.first_network(family, table, search.features, random)
    return _while_hopeful(families.path(family, start, search.lesson(fold), len(table), search.effort), table, fold)


def _error(held: Singles, table: Table) -> float:
    if table.targets == VALUES:
        return 0.0
    count = held.shape[1]
    wrong = with_first_class(held).argmax(axis=0) != table.labels[:count]
    return float(np.average(wrong, weights=table.weights[:count] + 1e-30))


def _while_hopeful(
    stages: Iterator[SparseNet] | Iterator[rules.Rules], table: Table, fold: range, patience: float = np.inf
) -> list[Stage]:
    """Each stage's model with its scores on the fold, until a stage is clearly past the best."""
    found: list[Stage] = []
    least = np.inf
    idle = 0
    y = table.y[:, fold.start : fold.stop]
    own = None if table.targets == VALUES else (y[0].astype(np.int64), np.arange(len(fold)))
    for model in stages:
        scores = model.answer(table, fold)
        found.append((model, scores))
        losses = np.square(scores - y).mean(axis=0) if own is None else np.minimum(-log_softmax(scores)[own], 5)
        loss = float(losses @ table.weights[fold.start : fold.stop]) / len(fold)
        idle = 0 if loss < least * _PROGRESS else idle + 1
        least = min(least, loss)
        if idle >= patience or loss > least * _PAST_BEST + (0 if own is None else 4 / len(fold)):
            break
    return found


def _best_stage(paths: list[list[Stage]], table: Table) -> Member:
    """A path that stopped early stands at its last stage from then on."""
    members = []
    for stage in range(sorted(map(len, paths))[len(paths) // 2]):
        models, scores = zip(*(path[min(stage, len(path) - 1)] for path in paths), strict=True)
        held = np.hstack(scores)
        members.append(Member(stage, list(models), held, blend([held], table).loss))
    return min(members, key=lambda member: member.loss)


def _simplest_blend(members: dict[str, Member], table: Table) -> tuple[list[str], Blend]:
    """All the families that help; or just a linear network, or just rules, if that does nearly as well."""

    def blended(names: list[str]) -> tuple[list[str], Blend]:
        return names, blend([members[name].held for name in names], table)

    names, every = blended(list(members))
    # Each further share is fitted to the very rows that judge it, which flatters the blend by about one row's loss.
    rows = members[names[0]].held.shape[1]
    allowance = 0.005 * every.loss + (2 * every.loss if table.targets == VALUES else 1) / rows
    for name in ("linear", RULES):
        if name in members and members[name].loss <= every.loss + allowance:
            return blended([name])
    least = np.array([_LEAST_KRIGING if name == KRIGING else _LEAST_SHARE for name in names]) * every.shares.sum()
    return blended([name for name, enough in zip(names, every.shares >= least, strict=True) if enough])
