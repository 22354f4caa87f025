"""How two measures go together."""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
import scipy
from numpy.typing import ArrayLike

from pipeline.stats.estimate import LEAST_P, ROUNDING, Array, Estimate, with_interval


def logistic_slope(x: ArrayLike, y: ArrayLike) -> Estimate:
    """The rise in the log-odds of success for each unit of `x`, with Wald's interval and test.

    Where `x` parts the successes from the failures, no finite slope fits best. There is then only
    an exact p: twice the chance that shuffling `y` would part them as cleanly, in that direction.

    Args:
        x: Each unit's measure.
        y: Each unit's success, from 0 to 1.
    """
    from statsmodels.genmod.families import Binomial
    from statsmodels.genmod.generalized_linear_model import GLM

    measure, success = np.asarray(x, dtype=float), np.asarray(y, dtype=float)
    if len(measure) < 3 or _flat(measure) or _flat(success):
        return Estimate()
    won, lost = measure[success > 0], measure[success < 1]
    if won.min() >= lost.max() or lost.min() >= won.max():
        counts = scipy.stats.contingency.crosstab(measure, success).count
        chance = scipy.stats.random_table(counts.sum(axis=1), counts.sum(axis=0)).pmf(counts)
        return Estimate(n=len(measure), p=float(np.clip(2 * chance, LEAST_P, 1)))
    predictors = np.column_stack([np.ones(len(measure)), measure])  # an intercept, then the slope
    with warnings.catch_warnings(action="ignore"):  # a perfect fit to fractions gives a warning
        fit = GLM(success, predictors, family=Binomial()).fit()
    return with_interval(fit.params[1], fit.conf_int()[1], len(measure), fit.pvalues[1])


def pearson(x: ArrayLike, y: ArrayLike) -> float:
    """Pearson's r; NaN where it is undefined, because either side is constant.

    Args:
        x: One measure.
        y: Another, of the same things in the same order.
    """
    first, second = np.asarray(x, dtype=float), np.asarray(y, dtype=float)
    if len(first) < 2 or _flat(first) or _flat(second):
        return np.nan
    # Scaling leaves r as it is, and keeps the squares of tiny values from underflowing.
    return float(np.corrcoef(first / np.abs(first).max(), second / np.abs(second).max())[0, 1])


def spearman(x: ArrayLike, y: ArrayLike) -> float:
    """Spearman's rho. Values that differ only by rounding error are ties.

    Args:
        x: One measure.
        y: Another, of the same things in the same order.
    """
    return spearman_within(x, y)(slice(None))


def spearman_within(x: ArrayLike, y: ArrayLike) -> Callable[[Any], float]:
    """A function that gives `spearman` within any rows, without sorting the values again.

    Args:
        x: One measure.
        y: Another, of the same things in the same order.
    """
    first, second = _places(x), _places(y)
    return lambda rows: pearson(_ranks(first[rows]), _ranks(second[rows]))


def _places(values: ArrayLike) -> Array:
    """Each value's place among the distinct ones, once all are rounded to about ten digits."""
    mantissa, exponent = np.frexp(numbers := np.asarray(values, dtype=float))
    _, places = np.unique(np.ldexp(mantissa.round(10), exponent), return_inverse=True)
    return np.where(np.isnan(numbers), np.nan, places)


def _ranks(places: Array) -> Array:
    """Ranks, in which tied values share their mean. If any value is NaN, all ranks are."""
    if np.isnan(places).any():
        return places * np.nan
    counts = np.bincount(whole := places.astype(int))
    return (counts.cumsum() - (counts - 1) / 2)[whole]


def _flat(x: Array) -> bool:
    """Whether the values are equal for their size, so that tiny ones that differ are not flat."""
    return bool(np.ptp(x) <= ROUNDING * np.abs(x).max())
