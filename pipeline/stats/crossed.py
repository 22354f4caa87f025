"""Intervals for answers that share participants and items, so that both are samples.

The variance is the two-way cluster-robust one of Cameron, Gelbach and Miller (2011). A caller
gives each answer's influence: how much that answer adds to the error of the estimate.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import scipy
from numpy.typing import ArrayLike, NDArray

from pipeline.stats.estimate import (
    ANY,
    LEVEL,
    ROUNDING,
    Array,
    Bounds,
    Estimate,
    t_margin,
    with_interval,
)

Codes = NDArray[np.intp]


@dataclass(frozen=True)
class Crossing:
    """Each answer's participant and item. One with a single value is not taken as a sample."""

    participants: Codes
    items: Codes

    @classmethod
    def of(cls, participants: ArrayLike, items: ArrayLike) -> "Crossing":
        """The crossing of two columns of names."""
        people, things = (pd.factorize(np.asarray(x))[0] for x in (participants, items))
        return cls(people.clip(min=0), things)

    def among(self, chosen: NDArray[np.bool_]) -> "Crossing":
        """The crossing of some of the answers."""
        return Crossing.of(self.participants[chosen], self.items[chosen])

    @property
    def units(self) -> int:
        """The number of participants or of items, whichever is the smaller sample."""
        return min((int(codes.max()) + 1 for codes in self._samples), default=1)

    def variance(self, influence: Array) -> float:
        """The estimate's variance, which is at least that by participants or by items alone."""
        variances = [_clustered(influence, codes) for codes in self._samples]
        if len(variances) == 2:
            pairs = pd.factorize(self.participants * len(self.items) + self.items)[0]
            variances.append(sum(variances) - _clustered(influence, pairs))
        return max(variances, default=np.nan)

    def estimate(self, value: float, influence: Array, bounds: Bounds = ANY) -> Estimate:
        """A value with its t-interval."""
        error = np.sqrt(self.variance(influence))
        if not error > ROUNDING:
            return Estimate(float(value), n=self.units)
        margin = t_margin(error, self.units)
        return with_interval(value, np.clip([value - margin, value + margin], *bounds), self.units)

    def share(self, hits: Array) -> Estimate:
        """The share of ones among answers of 0 and 1.

        This is an exact binomial interval for as many independent answers as would give the same
        variance (Korn and Graubard, 1998), so it has a width even at 0 and 1.
        """
        value, answers = float(hits.mean()), len(hits)
        if self.units < 2:
            return Estimate(value, n=self.units)
        variance = self.variance((hits - value) / answers)
        worth = min(answers, value * (1 - value) / variance) if variance > ROUNDING else answers
        worth *= float(t_margin(1, answers) / t_margin(1, self.units)) ** 2
        ones, zeros = worth * value, worth * (1 - value)
        low = scipy.stats.beta.ppf(LEVEL / 2, ones, zeros + 1) if ones else 0
        high = scipy.stats.beta.isf(LEVEL / 2, ones + 1, zeros) if zeros else 1
        return with_interval(value, (low, high), self.units)

    @property
    def _samples(self) -> list[Codes]:
        return [codes for codes in (self.participants, self.items) if codes.max(initial=0) > 0]


def _clustered(influence: Array, codes: Codes) -> float:
    sums = np.bincount(codes, influence - influence.mean())
    return float(sums @ sums) * len(sums) / (len(sums) - 1)
