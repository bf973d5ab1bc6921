"""Each example's best site of its own class and of any other: finding them, and keeping them up to date."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from netspec.numeric import jit
from netspec.numeric.exact import Ints
from netspec.synthesis.compact.points import COMPILED_FROM, Examples, Singles

Scorer = Callable[[Singles, Ints, Singles, Ints], tuple[Ints, Ints, Singles, Singles]]


@dataclass(frozen=True)
class Matches:
    """For each example: the best site of its own class, the best of any other class, and their scores.

    Where there is no such site, the score is minus infinity.
    """

    own: Ints
    rival: Ints
    own_score: Singles
    rival_score: Singles

    @cached_property
    def margin(self) -> Singles:
        return self.own_score - self.rival_score

    def of(self, which: Ints) -> Matches:
        return Matches(self.own[which], self.rival[which], self.own_score[which], self.rival_score[which])

    def renumbered(self, numbers: Ints) -> Matches:
        """Given the new number of each site."""
        return Matches(numbers[self.own], numbers[self.rival], self.own_score, self.rival_score)

    def merged(self, other: Matches) -> Matches:
        """The better of two matches for each example, which were found among different sites."""
        return Matches(
            np.where(other.own_score > self.own_score, other.own, self.own),
            np.where(other.rival_score > self.rival_score, other.rival, self.rival),
            np.maximum(other.own_score, self.own_score),
            np.maximum(other.rival_score, self.rival_score),
        )

    def replaced(self, which: Ints, other: Matches) -> Matches:
        """With other matches for some of the examples."""
        result = self.of(np.arange(len(self.own)))
        result.own[which] = other.own
        result.rival[which] = other.rival
        result.own_score[which] = other.own_score
        result.rival_score[which] = other.rival_score
        return result


def best_sites(
    rows: NDArray[Any], labels: Ints, units: NDArray[Any], classes: Ints
) -> tuple[Ints, Ints, Singles, Singles]:
    """The arrays of `Matches`, given linear units that end with their bias, and the class of each unit."""
    scores = rows @ units[:, :-1].T + units[:, -1]
    same_class = labels[:, None] == classes
    own_scores = np.where(same_class, scores, -np.inf)
    rival_scores = np.where(same_class, -np.inf, scores)
    own = own_scores.argmax(axis=1)
    rival = rival_scores.argmax(axis=1)
    each = np.arange(len(rows))
    return own, rival, own_scores[each, own], rival_scores[each, rival]


def search(examples: Examples, linear_map: Singles, units: Singles, classes: Ints, scorer: Scorer) -> Matches:
    """Among units that read the examples after the map."""
    if examples.sparse is None or not jit.enabled():
        return Matches(*scorer(examples.z @ linear_map, examples.y, units, classes))
    with jit.loading:
        from netspec.synthesis.compact import sparse_kernel

    return Matches(*sparse_kernel.best_sites(examples.sparse, examples.y, linear_map, units, classes))


def scorer_for(examples: int) -> Scorer:
    if examples < COMPILED_FROM or not jit.enabled():
        return best_sites
    with jit.loading:
        from netspec.synthesis.compact import scoring_kernel

    return scoring_kernel.best_sites
