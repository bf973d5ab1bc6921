"""Movable sites, each with a class, and the linear map under which a point goes to its nearest one.

This is learning vector quantisation with a learned metric, and the sites are its prototypes. An example's *margin*
is the score of the best site of its own class, less that of the best site of any other. It is right if that is above 0.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from math import ceil
from typing import NamedTuple

import numpy as np

from netspec.numeric.exact import Bools, Ints
from netspec.synthesis.compact.first_map import CLASS_RADIUS, class_scale, whitening_map
from netspec.synthesis.compact.matches import Matches, Scorer, scorer_for, search
from netspec.synthesis.compact.points import Examples, Singles
from netspec.synthesis.compact.small_products import product

_GAP_POWER = 0.67  # the loss divides a margin by this power of the gap between its two sites; 1 gives a distance
_IGNORED_MARGIN = 7.0  # an example with a larger scaled margin adds next to nothing to the gradient
_LONGEST_MOVE = 0.15  # in one step, a site moves at most this share of the way to its nearest rival
_MAP_DECAY = 0.07  # weight decay of the map, towards its first value
_LOOK_AHEAD_FROM = 1000  # sites
_STEPS_AHEAD = 8
_MANY_COORDINATES = 20_000  # of all the sites. With fewer, picking out those that move costs more than it saves


class Schedule(NamedTuple):
    """How one round of training goes. The loss is logistic in sharpness * margin - offset."""

    steps: int
    noise: float  # the deviation of the noise that is added to the standardised inputs
    sharpness: float
    offset: float
    site_rate: float
    map_rate: float

    def slowed(self, factor: float) -> Schedule:
        return self._replace(site_rate=self.site_rate * factor, map_rate=self.map_rate * factor)


@dataclass
class Sites:
    """Site j scores -|z @ map - positions[j]|² / 2 for a standardised point z. Sites are sorted by class."""

    examples: Examples
    map: Singles
    first_map: Singles
    positions: Singles
    classes: Ints
    mean_squares: Singles  # a running mean of each site's squared gradient, as in RMSProp
    random: np.random.Generator
    scorer: Scorer
    input_deviation: float  # of all the standardised inputs together
    map_mean_square: float = 0.0

    @classmethod
    def at_means(cls, examples: Examples, seed: int) -> Sites:
        """One site for each class."""
        random = np.random.default_rng(seed)
        classes = np.flatnonzero(np.bincount(examples.y))
        means = np.array([examples.z[examples.y == label].mean(axis=0) for label in classes])
        stride = 1 + len(examples) // 4000
        sample = examples.z[::stride]
        residuals = sample - means[np.searchsorted(classes, examples.y[::stride])]
        first_map = whitening_map(sample, residuals, means, random)
        return cls(
            examples,
            map=first_map,
            first_map=first_map,
            positions=means @ first_map,
            classes=classes,
            mean_squares=np.zeros(len(classes), np.float32),
            random=random,
            scorer=scorer_for(len(examples)),
            input_deviation=float(sample.std()),
        )

    def __len__(self) -> int:
        return len(self.classes)

    @property
    def batch(self) -> int:
        return min(256, max(64, len(self.examples) // 16))

    @property
    def worth_pruning(self) -> bool:
        """With up to two sites for each class, dropping some costs more accuracy than it is worth."""
        return len(self) > 2 * len(set(self.classes.tolist()))

    @property
    def may_look_ahead(self) -> bool:
        return self.examples.sparse is not None and len(self) >= _LOOK_AHEAD_FROM

    def copy(self) -> Sites:
        """Copies can share their arrays, since each array is replaced before it is changed."""
        return replace(self)

    def on(self, examples: Examples) -> Sites:
        """The same sites, over other examples."""
        return replace(self, examples=examples)

    def under(self, new_map: Singles) -> Sites:
        """No sites yet, and this map, scaled to give the classes their usual radius."""
        z, y = self.examples.z, self.examples.y
        residuals = z - (_sums_by_group(y, z, y.max() + 1) / np.maximum(1, np.bincount(y))[:, None])[y]
        scaled = np.asarray(new_map * class_scale(z @ new_map, residuals @ new_map), np.float32)
        empty = replace(self, map=scaled, first_map=scaled)
        empty.keep(np.zeros(len(self), bool))
        return empty

    def units(self) -> Singles:
        """Each site p as the linear unit p·v - |p|²/2 on a mapped point v. These rank the sites as their scores do."""
        units = np.empty((len(self), self.positions.shape[1] + 1), np.float32)
        units[:, :-1] = self.positions
        units[:, -1] = np.vecdot(self.positions, self.positions) / -2
        return units

    def matches(self) -> Matches:
        return search(self.examples, self.map, self.units(), self.classes, self.scorer)

    def _matches_among(self, which: Ints) -> Matches:
        """As if there were only these sites."""
        return search(self.examples, self.map, self.units()[which], self.classes[which], self.scorer).renumbered(which)

    def train(self, chosen: Ints, schedule: Schedule) -> None:
        """Minibatch steps on the chosen examples. The rates fall to 0 over the second half of the steps."""
        z, y = self.examples.z, self.examples.y
        batch = min(self.batch, 4 * len(chosen))
        order = self._draw(chosen, schedule.steps * batch)
        # Windows on one block of noise cost far less than fresh noise for each step.
        noise = self.random.standard_normal((2 * batch, z.shape[1]), np.float32) * schedule.noise
        self.positions = self.positions.copy()  # the steps change them in place
        looks_ahead = self.may_look_ahead and not schedule.noise
        ahead = self._pairs_ahead(order, batch)
        for step, window in enumerate(self.random.integers(batch, size=schedule.steps).tolist()):
            picked = order[step * batch : (step + 1) * batch]
            noisy = z.take(picked, 0) + noise[window : window + batch]
            pairs = next(ahead) if looks_ahead else None
            self._step(noisy, y[picked], pairs, schedule, min(1, 2 - 2 * step / schedule.steps))

    def _pairs_ahead(self, order: Ints, batch: int) -> Iterator[tuple[Ints, Ints]]:
        """The own and rival sites of each batch, found for several batches at once.

        A search of sparse rows is quick, but first puts every site through the map. Among many sites, few of them
        move in the steps between two searches.
        """
        for start in range(0, len(order), _STEPS_AHEAD * batch):
            found = self.on(self.examples[order[start : start + _STEPS_AHEAD * batch]]).matches()
            for first in range(0, len(found.own), batch):
                yield found.own[first : first + batch], found.rival[first : first + batch]

    def _draw(self, chosen: Ints, count: int) -> Ints:
        """At least so many of the chosen examples in random order, each in proportion to its copies."""
        copies = self.examples.copies[chosen]
        if (copies == copies[0]).all():
            return np.concatenate([self.random.permutation(chosen) for _ in range(ceil(count / len(chosen)))])
        # Systematic sampling: evenly spaced marks along the running total, from a random start.
        totals = np.cumsum(copies)
        marks = (np.arange(count) + self.random.random()) * (totals[-1] / count)
        return self.random.permutation(chosen[np.searchsorted(totals[:-1], marks, "right")])

    def _step(self, z: Singles, y: Ints, pairs: tuple[Ints, Ints] | None, schedule: Schedule, speed: float) -> None:
        mapped = product(z, self.map)
        if pairs:
            own, rival = pairs
            apart = self.positions.take(own, 0) - self.positions.take(rival, 0)
            margin = np.vecdot(apart, mapped - self.positions.take(rival, 0) - apart / 2)
        else:
            own, rival, own_score, rival_score = self.scorer(mapped, y, self.units(), self.classes)
            apart = self.positions.take(own, 0) - self.positions.take(rival, 0)
            margin = own_score - rival_score
        gaps = np.sqrt(np.vecdot(apart, apart)) + 1e-6
        margin *= gaps**-_GAP_POWER * (schedule.sharpness * CLASS_RADIUS**_GAP_POWER)
        active = (margin < _IGNORED_MARGIN).nonzero()[0]
        if not len(active):
            return
        slopes = 1 / (1 + np.exp(np.maximum(margin[active], -30) - schedule.offset))[:, None]

        # Each example draws its own site towards it, and pushes its rival away.
        moved = np.concatenate([own[active], rival[active]])
        movers = np.concatenate([active, active])
        pulls = (mapped.take(movers, 0) - self.positions.take(moved, 0)) * np.concatenate([slopes, -slopes])
        self._move_sites(moved, pulls, gaps[movers] * _LONGEST_MOVE, schedule.site_rate, speed)
        self._move_map(product(z.take(active, 0).T, slopes * apart.take(active, 0)), speed * schedule.map_rate)

    def _move_sites(self, moved: Ints, pulls: Singles, longest: Singles, rate: float, speed: float) -> None:
        """Each pull comes with the site that it moves, and with the longest move that it allows that site."""
        touched: Ints | slice = slice(None)
        if len(self) > 2 * self.batch and self.positions.size >= _MANY_COORDINATES:  # most sites stay where they are
            touched, moved = np.unique(moved, return_inverse=True)
        self.mean_squares = 0.9 * self.mean_squares
        earlier = self.mean_squares[touched]
        descent = _sums_by_group(moved, pulls, len(earlier))
        squares = np.vecdot(descent, descent)
        mean_squares = self.mean_squares[touched] = np.maximum(earlier + 0.1 * squares, 0.3 * squares)
        rates = np.full(len(earlier), rate, np.float32)
        np.minimum.at(rates, moved, longest)
        self.positions[touched] += descent * (speed * rates / (np.sqrt(mean_squares) + rates))[:, None]

    def _move_map(self, descent: Singles, rate: float) -> None:
        """A step whose length is in proportion to the map's own size."""
        square = float(np.vdot(descent, descent))
        self.map_mean_square = max(0.9 * self.map_mean_square + 0.1 * square, 0.3 * square)
        size = float(np.vdot(self.map, self.map)) ** 0.5
        length = rate * size / (self.map_mean_square**0.5 + 1)
        self.map = self.map + descent * length + (self.first_map - self.map) * (rate * _MAP_DECAY)

    def keep(self, which: Bools | Ints) -> None:
        self.positions = self.positions[which]
        self.classes = self.classes[which]
        self.mean_squares = self.mean_squares[which]

    def mapped(self, chosen: Ints) -> Singles:
        """The positions of these examples under the map."""
        return product(self.examples.z[chosen], self.map)

    def add(self, positions: Singles, classes: Ints) -> Ints:
        """New sites. Returns the number that each site now has: the old ones, and then the new."""
        self.positions = np.vstack([self.positions, positions])
        self.classes = np.append(self.classes, classes)
        self.mean_squares = np.append(self.mean_squares, np.zeros(len(classes), np.float32))
        order = np.argsort(self.classes, kind="stable")
        self.keep(order)
        return np.argsort(order)

    def extend(self, matches: Matches, positions: Singles, classes: Ints) -> Matches:
        """Add sites, and bring the matches up to date by scoring only the new ones."""
        old = len(self)
        numbers = self.add(positions, classes)
        return matches.renumbered(numbers).merged(self._matches_among(np.sort(numbers[old:])))

    def medoids(self, matches: Matches, wrong: Ints) -> Ints:
        """The middle example of each group of mistakes with one class and one rival. Groups of more rows come first."""
        examples = self.examples
        keys = matches.rival[wrong] * (examples.y.max() + 1) + examples.y[wrong]
        _, groups, sizes = np.unique(keys, return_inverse=True, return_counts=True)
        mapped = self.mapped(wrong)
        means = np.divide(_sums_by_group(groups, mapped, len(sizes)), sizes[:, None], dtype=np.float32)
        mapped -= means[groups]
        by_distance = np.lexsort((np.vecdot(mapped, mapped), groups))
        middles: Ints = wrong[by_distance[np.cumsum(sizes) - sizes]]
        rows = np.bincount(groups, examples.copies[wrong])
        return middles.take(np.lexsort((matches.margin[middles], -rows)))

    def drop_idle(self, matches: Matches) -> None:
        """Drop the sites that win no example of their class, unless that would leave the class with none."""
        busy = np.bincount(matches.own[matches.margin > 0], minlength=len(self)) > 0
        class_is_idle = np.bincount(self.classes, busy)[self.classes] == 0
        self.keep(busy | class_is_idle)

    def prune(self, matches: Matches, least_margin: Singles | float, count: int | None = None) -> Matches:
        """Drop sites whose examples all keep this margin with the next site of their class; return the new matches.

        With a count, drop up to that many, starting with those that cost the fewest rows.
        """
        right = matches.margin > 0
        runners_up, margins = self._runners_up(matches, right)
        winners = matches.own[right]
        lost_rows = np.bincount(winners, (self.examples.copies * (margins <= least_margin))[right], len(self))
        wins = np.bincount(winners, minlength=len(self))
        ends = np.cumsum(wins)
        runners_up = runners_up[right][np.argsort(winners, kind="stable")]
        class_sizes = np.bincount(self.classes)
        kept = np.ones(len(self), bool)
        needed = np.zeros(len(self), bool)  # to take over from a site that was dropped
        dropped = 0
        for site in np.lexsort((wins, lost_rows)).tolist():
            if dropped == count or (count is None and lost_rows[site]):
                break
            replacements = runners_up[ends[site] - wins[site] : ends[site]]
            # A class loses its last site only to meet a count, and only when no class has one to spare.
            last_of_class = class_sizes[self.classes[site]] == 1 and not (count and class_sizes.max() == 1)
            if not (needed[site] or last_of_class) and kept[replacements].all():
                kept[site] = False
                needed[replacements] = True
                class_sizes[self.classes[site]] -= 1
                dropped += 1
        self.keep(kept)
        stale = np.flatnonzero(~(kept[matches.own] & kept[matches.rival]))
        return matches.renumbered(np.cumsum(kept) - 1).replaced(stale, self.on(self.examples[stale]).matches())

    def _runners_up(self, matches: Matches, right: Bools) -> tuple[Ints, Singles]:
        """For each example that is right: the second best site of its class, and its margin with that one."""
        runners_up = matches.own.copy()
        margins = np.full(len(right), -np.inf, np.float32)
        units = self.units()
        for label in np.flatnonzero(np.bincount(self.classes) > 1):
            rows = np.flatnonzero(right & (self.examples.y == label))
            sites = np.flatnonzero(self.classes == label)
            # With each site as a class of its own, an example's rival is the second best.
            relabelled = replace(self.examples[rows], y=matches.own[rows] - sites[0])
            found = search(relabelled, self.map, units[sites], sites - sites[0], self.scorer)
            runners_up[rows] = found.rival + sites[0]
            margins[rows] = found.rival_score - matches.rival_score[rows]
        return runners_up, margins


def _sums_by_group(groups: Ints, values: Singles, count: int) -> Singles:
    width = values.shape[1]
    if count * width <= 1024:  # a small matrix product is quicker than scattering
        return np.asarray((groups == np.arange(count)[:, None]).astype(np.float32) @ values)
    sums = np.zeros(count * width, np.float32)
    np.add.at(sums, (groups[:, None] * width + np.arange(width)).ravel(), values.ravel())
    return sums.reshape(count, width)
