"""Training one layer pass by pass: the choice of arithmetic, when to stop, and which weights to keep."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from decimal import Context, Decimal, localcontext
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from netspec.base import limits
from netspec.base.errors import NetspecError
from netspec.base.progress import stage
from netspec.numeric import jit
from netspec.numeric.exact import SHORT, Bools, Floats, Ints, decimal_wholes, fraction, short_wholes, wholes
from netspec.synthesis.one_layer.rules import DELTA, UNITS, WINNER, Numbers, learn

DELTA_DIGITS = 30  # the delta rule's exact numbers grow with every step, so they are rounded to these
_EXACT_ROWS = 200  # a training up to this size is exact
_EXACT_TERMS = 30_000  # and up to so many rows times weights
_FLOAT_PLACES = 22  # the last power of ten that a float holds exactly
_DIVERGED = 1e250  # a squared error at which the delta rule has run away

# (the rows to present, the weights to change) -> the number of updates, and of rows that were wrong before them
_CountingPass = Callable[[Ints, Floats], tuple[int, int]]


@dataclass(frozen=True)
class Settings:
    rule: int
    rate: float | None  # None: the smallest whole rate that puts the row right
    epochs: int
    margin: float | None = None
    strict: bool = False  # a unit does not fire at a net input of 0
    learn_bias: bool = True
    shuffle: int | None = None  # the seed
    stop_on_repeat: bool = False
    trace: bool = False


class Step(NamedTuple):
    epoch: int
    row: int
    nets: list[Fraction]
    weights: Numbers | None  # the new ones, as fractions, if there was an update


@dataclass
class Outcome:
    weights: Numbers  # fractions: a row for each unit, ending with its bias
    exact: bool
    converged: bool = False
    repeats: bool = False  # a pass began as an earlier one did, so the rest would go round for ever
    updates: int = 0
    history: list[float] = field(default_factory=list)
    steps: list[Step] = field(default_factory=list)


def _decimal(value: Fraction) -> Decimal:
    return Decimal(value.numerator) / value.denominator


def _each(convert: Callable[[Any], Any], values: Numbers) -> Numbers:
    return np.asarray(np.vectorize(convert, [object])(values))


def _whole_inputs(x: Floats, exact: bool) -> tuple[Numbers, int]:
    """The inputs times a power of ten that makes them whole, and that power. Long floats stay as they are."""
    if exact:
        return wholes(x)
    sample = short_wholes(x[:64])
    if sample and sample[1] and (short := short_wholes(x)):
        return short
    return x, 0


class _Problem:
    """The rows, weights and settings in the numbers that the learning loop works on.

    Decimals times powers of ten are whole: as Python integers, they are exact at any size, and as floats
    while they stay short. Only the delta rule, which multiplies errors by inputs, cannot be scaled so.
    `weights` holds the true weights times `scale`, and `nets` the true net inputs times `net_scale`.
    """

    def __init__(self, x: Floats, targets: Floats, start: Numbers, settings: Settings, exact: bool) -> None:
        self.settings = settings
        self.x: Numbers = x
        self.targets: Numbers = targets
        rate = fraction(settings.rate or 1)
        margin = fraction(settings.margin or 0)
        number: Callable[[Fraction], Any] = float
        x_places = weight_places = 0
        if settings.rule != DELTA:
            self.x, x_places = _whole_inputs(x, exact)
            weight_places = decimal_wholes([*start.ravel(), rate, margin])[1] + x_places
            if exact:
                number = int
                self.targets = targets.astype(int).astype(object)
            elif weight_places > _FLOAT_PLACES:
                self.x = x
                x_places = weight_places = 0
        elif exact:
            number = _decimal
            self.x = _each(lambda value: _decimal(fraction(value)), x)
            self.targets = _each(lambda value: _decimal(fraction(value)), targets)

        self.scale: int = 10**weight_places
        self.net_scale: int = 10 ** (weight_places + x_places)
        dtype = object if exact else np.float64
        self.weights = np.array([number(value * self.scale) for value in start.ravel()], dtype).reshape(start.shape)
        self.nets = np.zeros(len(start), dtype)
        self.one = number(Fraction(10**x_places))
        self._rate = number(rate * 10 ** (weight_places - x_places))
        self._margin = number(Fraction(-1) if settings.margin is None else margin * self.net_scale)
        self._learn = learn.plain if exact else learn
        if not exact:
            self.x = np.ascontiguousarray(self.x).view()
            self.x.flags.writeable = False  # or numba compiles once more, for read-only arrays

    def present(self, order: Ints) -> tuple[int, float]:
        """Learn from these rows. Returns the number of updates, and the delta rule's squared error."""
        settings = self.settings
        arrays = self.x, self.one, self.targets, order, self.weights, self.nets
        steps = self._rate, settings.rate is None, self._margin
        updates, loss = self._learn(*arrays, settings.rule, *steps, settings.strict, settings.learn_bias)
        return updates, float(loss)

    def counting_pass(self) -> _CountingPass | None:
        """A quicker form of `present`, if there is one for these settings."""
        settings = self.settings
        suitable = settings.rule == WINNER or (settings.rule == UNITS and len(self.weights) == 1)
        if self.x.dtype == object or settings.rate is None or not suitable:
            return None
        with jit.loading:
            if not jit.enabled():
                return None
            from netspec.synthesis.one_layer.float_passes import unit_pass, winner_pass
        present = winner_pass if settings.rule == WINNER else unit_pass
        numbers = self.one, self.one * settings.learn_bias, self._rate, self._margin, settings.strict
        return lambda order, weights: present(self.x, self.targets, order, weights, *numbers)


def _fractions(values: Numbers, scale: int) -> Numbers:
    if values.dtype != object:
        return _each(fraction, values / float(scale))
    return _each(lambda value: Fraction(value) / scale, values)


class _Pocket:
    """Gallant's pocket: the weights with the fewest wrong rows so far; of equals, the latest.

    Independent units each keep their own. Offers wait, so that one matrix product can score many of them.
    """

    def __init__(self, problem: _Problem, x: Floats, targets: Floats) -> None:
        self.settings = problem.settings
        self.targets = targets
        self.waiting = [problem.weights.copy()]
        self.kept = problem.weights.copy()
        self.wrong = np.full(len(problem.weights), np.inf)
        fits_floats = problem.x.dtype != object or max(np.abs(problem.x).max(), problem.scale) < SHORT
        self.x = np.asarray(problem.x, np.float64) if fits_floats else x
        self.one = float(problem.one) if fits_floats else 1.0
        self.scale: int = 1 if fits_floats else problem.scale

    def offer(self, weights: Numbers) -> None:
        self.waiting.append(weights.copy())
        if len(self.waiting) * len(weights) >= 1024:
            self.best()

    def best(self) -> Numbers:
        if self.waiting:
            offers = np.array(self.waiting[::-1])
            self.waiting = []
            wrong = self._wrong_rows(offers)
            for unit, offer in enumerate(wrong.argmin(axis=1)):
                if wrong[unit, offer] <= self.wrong[unit]:
                    self.kept[unit] = offers[offer, unit]
                    self.wrong[unit] = wrong[unit, offer]
        return self.kept

    def _wrong_rows(self, offers: Numbers) -> Floats:
        """Their number, by unit and offer."""
        count, units, width = offers.shape
        weights = (offers / self.scale).astype(np.float64).transpose(1, 0, 2).reshape(-1, width)
        biases = weights[:, -1].reshape(units, count, 1) * self.one
        wrong = np.zeros((units, count))
        step = max(64, (1 << 16) // len(weights))
        for start in range(0, len(self.x), step):
            targets = self.targets[start : start + step].T
            sums = (weights[:, :-1] @ self.x[start : start + step].T).reshape(units, count, -1)
            if self.settings.rule == WINNER:
                sums += biases
                wrong += np.count_nonzero(~_wins(sums, targets[0].astype(int)), axis=1)
            else:
                fires = sums > -biases if self.settings.strict else sums >= -biases
                fires ^= (targets > 0)[:, None]
                fires &= (targets != 0)[:, None]
                wrong += np.bitwise_count(np.packbits(fires, axis=2)).sum(axis=2)  # quicker than adding up Booleans
        return wrong


def _wins(nets: Floats, classes: Ints) -> Bools:
    """By offer and row, whether the unit of the row's class wins. `nets`, by unit, offer and row, is overwritten."""
    own = classes, slice(None), np.arange(len(classes))
    own_nets = nets[own].T
    nets[own] = -np.inf
    rival_nets = nets.max(axis=0)
    wins: Bools = own_nets > rival_nets
    offers, rows = np.nonzero(own_nets == rival_nets)
    wins[offers, rows] = nets[:, offers, rows].argmax(axis=0) > classes[rows]  # of equals, the first wins
    return wins


class _CountingPocket:
    """The same, for passes that count the wrong rows of the weights that they begin with."""

    def __init__(self, problem: _Problem, counting_pass: _CountingPass) -> None:
        self.problem = problem
        self.counting_pass = counting_pass
        self.kept = problem.weights
        self.wrong = np.inf

    def present(self, order: Ints, weights: Floats) -> int:
        before = weights.copy()
        updates, wrong = self.counting_pass(order, weights)
        if wrong <= self.wrong:
            self.kept = before
            self.wrong = wrong
        return updates

    def best(self) -> Numbers:
        self.present(np.arange(len(self.problem.x)), self.problem.weights.copy())  # to count for the last weights
        return self.kept


def _orders(rows: int, settings: Settings) -> Iterator[Ints]:
    order = np.arange(rows)
    random = None if settings.shuffle is None else np.random.default_rng(settings.shuffle)
    for _ in range(settings.epochs):
        yield random.permutation(rows) if random else order


def train(x: Floats, targets: Floats, start: Numbers, settings: Settings) -> Outcome:
    """From the fractions in `start`, until a whole pass changes nothing or the passes run out."""
    exact = settings.trace or (len(x) <= _EXACT_ROWS and len(x) * start.size <= _EXACT_TERMS)
    with localcontext(Context(DELTA_DIGITS, traps=[])), np.errstate(all="ignore"):
        problem = _Problem(x, targets, start, settings, exact)
        outcome = Outcome(start, exact)
        pocket: _Pocket | _CountingPocket | None = None
        if counting_pass := problem.counting_pass():
            pocket = _CountingPocket(problem, counting_pass)
        elif settings.rule != DELTA:
            pocket = _Pocket(problem, x, targets)
        finds_repeats = exact and settings.stop_on_repeat and settings.shuffle is None
        seen = set()
        with stage("Training", settings.epochs) as progress:
            for epoch, order in enumerate(_orders(len(x), settings), 1):
                before = problem.weights.copy()
                updates, loss = _pass(problem, order, epoch, pocket, outcome)
                outcome.updates += updates
                outcome.history.append(loss / targets.size if settings.rule == DELTA else updates)
                progress.done = epoch
                if not (loss < _DIVERGED and (exact or np.isfinite(problem.weights).all())):
                    raise NetspecError(f"the weights ran away in pass {epoch}", help="use a smaller rate")
                outcome.converged = not updates or (settings.rule == DELTA and _settled(before, problem.weights))
                if finds_repeats and not outcome.converged:
                    seen.add(tuple(before.ravel()))
                    outcome.repeats = tuple(problem.weights.ravel()) in seen
                if outcome.converged or outcome.repeats:
                    break
        kept = pocket.best() if pocket and not outcome.converged else problem.weights
        outcome.weights = _fractions(kept, problem.scale)
    return outcome


def _settled(before: Numbers, after: Numbers) -> bool:
    """Whether a pass left the first 12 digits of the weights as they were."""
    return bool(np.abs(after - before).max() * 10**12 <= np.abs(before).max())


def _pass(
    problem: _Problem, order: Ints, epoch: int, pocket: _Pocket | _CountingPocket | None, outcome: Outcome
) -> tuple[int, float]:
    """An exact pass goes a row at a time, so that the pocket and the trace see every update."""
    if isinstance(pocket, _CountingPocket):
        return pocket.present(order, problem.weights), 0.0
    updates = 0
    loss = 0.0
    for rows in order[:, None] if outcome.exact else [order]:
        changed, error = problem.present(rows)
        updates += changed
        loss += error
        if changed and pocket:
            pocket.offer(problem.weights)
        if problem.settings.trace and error < _DIVERGED:
            if len(outcome.steps) >= limits.TRACE_STEPS:
                raise NetspecError(f"a trace holds up to {limits.TRACE_STEPS:,} steps", help="set fewer epochs")
            nets = list(_fractions(problem.nets, problem.net_scale))
            weights = _fractions(problem.weights, problem.scale) if changed else None
            outcome.steps.append(Step(epoch, int(rows[0]), nets, weights))
    return updates, loss
