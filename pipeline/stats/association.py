"""How two measures go together."""

import warnings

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
    return pearson(_ranks(x), _ranks(y))


def _ranks(values: ArrayLike) -> Array:
    """The ranks of the values, after each is rounded to about ten significant digits."""
    mantissa, exponent = np.frexp(np.asarray(values, dtype=float))
    return scipy.stats.rankdata(np.ldexp(mantissa.round(10), exponent))


def _flat(x: Array) -> bool:
    """Whether the values are equal for their size, so that tiny ones that differ are not flat."""
    return bool(np.ptp(x) <= ROUNDING * np.abs(x).max())
