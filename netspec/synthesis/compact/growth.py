"""Growing a set of sites, round by round: train them, drop the idle, and add more where the mistakes are."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from netspec.base.progress import stage
from netspec.numeric.exact import Ints
from netspec.synthesis.compact.matches import Matches
from netspec.synthesis.compact.points import Examples
from netspec.synthesis.compact.sites import Schedule, Sites

# The least margin that float32 is trusted with: scores are about 100, and round at 1e-7 of that in each term.
# It only steers the search, since the finished weights are judged exactly.
_SURE_MARGIN = 1e-4
_SAFE_MARGIN = 12.0  # examples whose margin times the sharpness is larger sit out the next round
_BEHIND = 0.7  # how far behind a wrong example its site goes, as a share of the example's distance from its rival
_BEHIND_FROM_INPUTS = 8  # with fewer, the sites around a new one already keep its cell small
_TRIES_BEHIND = 3  # for each example, before it gets a site on itself
_MANY_EXAMPLES = 50_000  # from here on, sites are retrained before the last mistakes get their own
_PRUNED_SHARES = (0.18, 0.18, 0.18)  # of the sites, in each trial at making an exact fit smaller
_MANY_SITES = 4000  # with more, trials are slow, and one bold trial wins most of what three do
_BOLD_SHARE = 0.35
_HELD_OUT_EVERY = 6  # one point in so many of each class is held out for validation
_PATIENCE = 4  # rounds with no better validation loss, after which growth stops


@dataclass(frozen=True)
class Recipe:
    """The first round's settings, and how later rounds change them. The values are tuned, and not derived."""

    rounds: int
    least_steps: int
    passes: float  # over the examples, in each round
    noise: float
    noise_factor: float  # each round multiplies the noise by this
    sharpness_factor: float  # and the sharpness by this
    offset: float
    site_rate: float
    map_rate: float
    new_per_site: float  # sites to add in a round, for each present one
    new_per_mistake: float  # and for each mistake
    mistake_margin: float  # a margin times the sharpness up to this counts as a mistake, for growth

    def schedule(self, sites: Sites, chosen: int, round: float) -> Schedule:
        """For a round that trains on so many of the examples."""
        count, inputs = sites.examples.z.shape
        steps = max(self.passes * chosen / sites.batch, self.least_steps)
        sharpness = self.sharpness_factor**round
        return Schedule(
            steps=int(min(steps, max(200, count // 1000))),
            # Noise about as large as the gaps between points smooths the boundary, and loses no detail.
            noise=self.noise * sites.input_deviation * count ** (-0.9 / inputs) * self.noise_factor**round,
            sharpness=sharpness,
            offset=self.offset,
            site_rate=self.site_rate * sharpness**-0.35,
            map_rate=self.map_rate * 0.92**round,
        )


EXACT = Recipe(
    rounds=14,
    least_steps=8,
    passes=3.4,
    noise=0.32,
    noise_factor=0.86,
    sharpness_factor=1.16,
    offset=0.0,
    site_rate=0.35,
    map_rate=0.028,
    new_per_site=0.55,
    new_per_mistake=0.04,
    mistake_margin=0.2,
)
WIDE = replace(EXACT, offset=1.5)  # with few rows for each input, wider margins do better on new rows
SMOOTH = Recipe(
    rounds=16,
    least_steps=14,
    passes=3.8,
    noise=0.32,
    noise_factor=0.925,
    sharpness_factor=1.1,
    offset=0.85,
    site_rate=0.29,
    map_rate=0.021,
    new_per_site=0.32,
    new_per_mistake=0.006,
    mistake_margin=0.15,
)


def fit(examples: Examples, allowed: int, seed: int) -> Sites:
    """Sites that leave at most so many rows wrong, but for points too close together for float32 to tell apart."""
    sites = Sites.at_means(examples, seed)
    count, inputs = examples.z.shape
    wide = inputs >= 16 and count < 8 * inputs
    good_enough = None
    for rounds, matches in enumerate(_rounds(sites, WIDE if wide else EXACT), 1):
        if _wrong_rows(sites, matches) <= allowed:
            good_enough = sites.copy(), matches
        # The first fit has thin margins, so it gets two more rounds. Where repeats weigh on classes that overlap,
        # those can make it worse, and then the last fit that was good enough is kept.
        if rounds >= 3 and good_enough and (examples.uneven or good_enough[1] is matches):
            sites, matches = good_enough
            break
    with stage("Fitting the last rows, and pruning"):
        # Among so many examples a new site is sure to take some from others, so first try moving the present ones.
        if count >= _MANY_EXAMPLES and allowed < _wrong_rows(sites, matches) < allowed + len(sites):
            matches = _retrain(sites, matches, allowed, rounds)
        matches = _complete(sites, matches, allowed)
        if wide:  # fewer sites could fit so few rows, but would do worse on new ones
            return sites
        # Growth overshoots, and the rest can often take over from the least useful sites.
        for share in _PRUNED_SHARES if len(sites) <= _MANY_SITES else (_BOLD_SHARE,):
            if not sites.worth_pruning:
                break
            trial = sites.copy()
            matches = trial.prune(matches, 0.0, 1 + int(share * len(trial)))
            matches = _retrain(trial, matches, allowed, rounds)
            matches = _complete(trial, matches, allowed, hopeless=2 * len(sites) + 100)
            if len(trial) > 0.95 * len(sites):
                return min(sites, trial, key=len)
            sites = trial
    return sites


def shrink(sites: Sites, most: int, seed: int) -> Sites:
    """At most so many sites, with the fewest wrong rows found."""
    while len(sites) > most:
        matches = sites.prune(sites.matches(), 0.0, min(len(sites) - most, 1 + len(sites) // 5))
        _retrain(sites, matches, allowed=0, round=4)
    best = sites.copy()
    fewest = _wrong_rows(sites, sites.matches())
    searches = [(sites, replace(EXACT, rounds=20), 6)] if fewest else []
    # An exact fit gives light examples as many sites as heavy ones, so pruning it can end far from a good fit.
    if fewest and sites.examples.uneven and len(fresh := Sites.at_means(sites.examples, seed)) <= most:
        searches.append((fresh, SMOOTH, 0))
    for start, recipe, first in searches:
        for matches in _rounds(start, recipe, first, most_sites=most):
            if (wrong := _wrong_rows(start, matches)) < fewest:
                best = start.copy()
                fewest = wrong
    return best


def fit_smoothly(examples: Examples, seed: int) -> Sites:
    """The sites of the round that does best on held-out points, trained further on all the examples."""
    start = Sites.at_means(examples, seed)
    training, validation = _split(examples, start.random)
    sites, round = _best_round(start.on(training), validation)
    sites = sites.on(examples)
    schedule = SMOOTH.schedule(sites, len(examples), round)
    matches = sites.matches()
    for share in (0.0, 0.2, 0.1, 0.0):
        if sites.worth_pruning and (count := int(share * len(sites))):
            matches = sites.prune(matches, 0.0, count)
        chosen = _unsafe(sites, matches, schedule)
        steps = 2 * SMOOTH.schedule(sites, len(chosen), round).steps
        trained = sites.copy()
        trained.train(chosen, schedule.slowed(0.75)._replace(steps=steps))
        trained_matches = trained.matches()
        # Heavy examples among those of another class can drive sites apart. Such a training is undone.
        if not examples.uneven or _wrong_rows(trained, trained_matches) <= _wrong_rows(sites, matches):
            sites = trained
            matches = trained_matches
    for _ in range(2):
        matches = sites.prune(matches, np.minimum(matches.margin / 2, 0.8 / schedule.sharpness))
    return sites


def _split(examples: Examples, random: np.random.Generator) -> tuple[Examples, Examples]:
    """Examples for training, and for validation. An example holds all the rows at its point, so none leaks."""
    y = examples.y
    order = np.lexsort((random.random(len(y)), y))
    rank_in_class = np.arange(len(y)) - np.searchsorted(y[order], y[order])
    held_out = rank_in_class % _HELD_OUT_EVERY == _HELD_OUT_EVERY - 1
    training = examples[order[~held_out]]
    return training, examples[order[held_out]] if held_out.any() else training


def _best_round(sites: Sites, validation: Examples) -> tuple[Sites, int]:
    """Grow the sites until the validation loss stops falling. Returns those of the best round, and its number."""
    weights = (validation.copies / validation.copies.mean()).astype(np.float32)
    least_loss = np.inf
    least_round = 0
    for round, _ in enumerate(_rounds(sites, SMOOTH)):
        margins = sites.on(validation).matches().margin * SMOOTH.sharpness_factor**round
        # A soft count of mistakes is steadier than a hard one. The other terms are a penalty on more sites.
        mistakes = (weights * (1 - np.tanh(2 * margins))).sum() / 2
        loss = (mistakes + 0.5 + 0.014 * len(sites)) * len(sites) ** 0.003
        if loss < least_loss + 0.2 * least_loss**0.5:  # a later round has trained longer, so it wins a near tie
            best = sites.copy(), round
        if loss < least_loss:
            least_loss = loss
            least_round = round
        elif round >= least_round + _PATIENCE:
            break
    return best


def _rounds(sites: Sites, recipe: Recipe, first: int = 0, most_sites: float = np.inf) -> Iterator[Matches]:
    """Train and grow the sites in place. Yields after each round's training, before its growth."""
    chosen = np.arange(len(sites.examples))
    with stage("Placing sites", recipe.rounds) as progress:
        for round in range(first, recipe.rounds):
            schedule = recipe.schedule(sites, len(chosen), round)
            sites.train(chosen, schedule)
            matches = sites.matches()
            yield matches
            progress.done = round
            chosen = _unsafe(sites, matches, schedule)
            mistakes = np.flatnonzero(matches.margin * schedule.sharpness <= recipe.mistake_margin)
            if round + 1 < recipe.rounds and len(mistakes):
                wanted = recipe.new_per_site * len(sites) + recipe.new_per_mistake * len(mistakes)
                wanted = min(wanted, len(mistakes) / 2 + 1)
                new = sites.medoids(matches, mistakes)[: max(1, int(wanted))]
                sites.drop_idle(matches)
                room = max(0, min(len(new), most_sites - len(sites)))
                new = new[: int(room)]
                sites.add(sites.mapped(new), sites.examples.y[new])


def _complete(sites: Sites, matches: Matches, allowed: int, hopeless: float = np.inf) -> Matches:
    """`add_sites`, and then drop the sites that no example needs."""
    matches = add_sites(sites, matches, allowed, hopeless)
    if len(sites) >= hopeless and _wrong_rows(sites, matches) > allowed:
        return matches
    for _ in range(2):
        before = len(sites)
        matches = sites.prune(matches, _SURE_MARGIN)
        if len(sites) == before:
            break
    return matches


def add_sites(sites: Sites, matches: Matches, allowed: int, hopeless: float = np.inf) -> Matches:
    """Add sites for wrong examples until few enough rows are wrong. Give up at `hopeless` sites.

    It ends, since each example gets only a few sites: some behind it, and if it is still wrong, one on it.
    """
    examples = sites.examples
    tries_behind = _TRIES_BEHIND if examples.z.shape[1] >= _BEHIND_FROM_INPUTS else 0
    tries = np.zeros(len(examples), np.int8)
    while (excess := _wrong_rows(sites, matches) - allowed) > 0:
        if len(sites) >= hopeless:
            return matches
        wrong = np.flatnonzero((matches.margin <= _SURE_MARGIN) & (tries <= tries_behind))
        if not len(wrong):
            break
        new = sites.medoids(matches, wrong)
        enough = 1 + np.searchsorted(np.cumsum(examples.copies[new]), excess)
        new = new[:enough]
        positions = sites.mapped(new)
        # A site on the example takes all the space halfway to its rival, and each row there then needs a site too.
        # One near the rival's mirror image takes little more than what lies behind the example.
        behind = tries[new] < tries_behind
        positions[behind] += _BEHIND * (positions - sites.positions[matches.rival[new]])[behind]
        tries[new] += 1
        matches = sites.extend(matches, positions, examples.y[new])
    return matches


def _retrain(sites: Sites, matches: Matches, allowed: int, round: int) -> Matches:
    """Win back the rows that pruning lost, with an ever sharper loss, ever lower rates and no noise."""
    for attempt in range(5 if sites.may_look_ahead else 4):  # such steps are quicker, and gain a little less
        chosen = _hardest(sites, matches, 12 * int(np.count_nonzero(matches.margin <= 0)))
        schedule = EXACT.schedule(sites, len(chosen) * 6 // 5, round + 3 + 1.2 * attempt)
        sites.train(chosen, schedule.slowed(0.75**attempt)._replace(noise=0.0))
        matches = sites.matches()
        if _wrong_rows(sites, matches) <= allowed:
            break
    return matches


def _wrong_rows(sites: Sites, matches: Matches) -> int:
    return int(sites.examples.copies[matches.margin <= _SURE_MARGIN].sum())


def _hardest(sites: Sites, matches: Matches, count: int) -> Ints:
    """So many examples with the lowest margins, and at least four batches of them."""
    count = max(count, 4 * sites.batch)
    if count >= len(sites.examples):
        return np.arange(len(sites.examples))
    return np.argpartition(matches.margin, count)[:count]


def _unsafe(sites: Sites, matches: Matches, schedule: Schedule) -> Ints:
    """The examples that the next round trains on."""
    return _hardest(sites, matches, int(np.count_nonzero(matches.margin * schedule.sharpness < _SAFE_MARGIN)))
