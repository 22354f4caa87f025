"""Means and medians of continuous measures."""

from collections.abc import Callable

import numpy as np
import scipy
from numpy.typing import ArrayLike

from pipeline.stats.bounded import bounded_mean, change
from pipeline.stats.estimate import (
    ANY,
    DIFFERENCE,
    LEVEL,
    ROUNDING,
    SHARE,
    Array,
    Bounds,
    Estimate,
    constant,
    defined,
    t_margin,
    t_test,
    with_interval,
    without_interval,
)

LARGE_STEP = 0.5  # a probability that moves this far has in effect flipped
WIDEST = 1e6  # an interval that reaches this many times its value says nothing, and is not given


def mean(values: ArrayLike, bounds: Bounds = ANY) -> Estimate:
    """The mean, with a t-interval unless the bounds show that one would claim too much.

    Shares get `share`'s interval. So do values between two other bounds that are all equal, or that
    are counts of wins and ties. Values that pile up against a bound have a long tail on the other
    side, and the interval reaches further there. Equal values with no two bounds get no interval.

    Args:
        values: A value for each unit. NaN is left out, so `n` may be below their number.
        bounds: The lowest and highest possible value.
    """
    x = defined(values)
    lowest, highest = bounds
    if len(x) < 2 or not np.isfinite(x).all():
        return without_interval(x)
    if np.isfinite(bounds).all() and ((lowest, highest) == SHARE or _counted(x)):
        return bounded_mean(x, bounds)
    if constant(x):  # only the signs are evidence
        return Estimate(float(x.mean()), n=len(x), p=change(np.sign(x.round(12))).p)
    to_lowest, to_highest = x.mean() - lowest, highest - x.mean()
    if 0 < to_lowest < to_highest / 3:
        return _skewed_mean(x, bounds, lowest)
    if 0 < to_highest < to_lowest / 3:
        return _skewed_mean(x, bounds, highest)
    return _t_mean(x, bounds)


def difference(differences: ArrayLike, bounds: Bounds = DIFFERENCE) -> Estimate:
    """The mean of paired differences between probabilities.

    Small differences get the paired t-test. If any probability moves by a half or more, or all move
    alike, the units behave as wins and losses, and get `change`.

    Args:
        differences: Each unit's second value minus its first. NaN is left out.
        bounds: The lowest and highest possible difference, which are equal but for their sign.
    """
    x = defined(differences)
    if len(x) < 2 or np.abs(x).max() >= LARGE_STEP or _counted(x):
        return change(x, bounds)
    return _t_mean(x, bounds)


def median(values: ArrayLike) -> Estimate:
    """The median, with an interval from order statistics, which needs six values that are not all equal.

    Args:
        values: A value for each unit. NaN is left out.
    """
    x = defined(values)
    if len(x) < 6:
        return Estimate(float(np.median(x)), n=len(x)) if len(x) else Estimate()
    low, high = scipy.stats.quantile_test(x).confidence_interval()
    if low == high:  # a run of ties: reach to the next value on each side
        low, high = max(x[x < low], default=low), min(x[x > high], default=high)
    return with_interval(float(np.median(x)), (low, high), len(x))


def crossed_mean(
    table: ArrayLike,
    bounds: Bounds = ANY,
    *,
    over_items: Callable[[Array, Bounds], Estimate] = mean,
) -> Estimate:
    """The mean of a table whose items and conditions are both samples.

    The margin is the root sum of squares of the margin over items and the t-margin over conditions.
    Pooling the two variances, with Satterthwaite's degrees of freedom, covers too rarely with few
    conditions.

    Args:
        table: Values by [item, condition].
        bounds: The lowest and highest possible value.
        over_items: What estimates the mean of the items' means: `mean`, `difference` or `change`.
    """
    x = np.asarray(table, dtype=float)
    items = over_items(x.mean(axis=1) if x.size else np.empty(0), bounds)
    if min(x.shape) < 2 or constant(x.mean(axis=0)):
        return items
    value, error = float(x.mean()), scipy.stats.sem(x.mean(axis=0))
    if items.low is None or items.high is None:
        below = above = 0.0
        if not constant(x.mean(axis=1)):
            return items
    else:
        below, above = value - items.low, items.high - value
    down, up = np.hypot([below, above], t_margin(error, x.shape[1]))
    item_error = (below if value > 0 else above) / t_margin(1, len(x))

    def margin_toward_zero(level: float) -> float:
        return float(np.hypot(*t_margin(np.array([item_error, error]), x.shape, level)))

    p = max(
        _level_reaching_zero(margin_toward_zero, value), 0 if items.low is None else items.p or 0
    )
    return with_interval(value, np.clip([value - down, value + up], *bounds), len(x), p)


def _counted(x: Array) -> bool:
    """Whether the values are all equal, or all multiples of a quarter, as twins' mean wins are."""
    return constant(x) or bool(np.abs(4 * x - np.round(4 * x)).max() <= ROUNDING)


def _t_mean(x: Array, bounds: Bounds) -> Estimate:
    value, error = x.mean(), x.std(ddof=1) / np.sqrt(len(x))
    margin = t_margin(error, len(x))
    return with_interval(
        value,
        np.clip([value - margin, value + margin], *bounds),
        len(x),
        t_test(value, error, len(x)),
    )


def _skewed_mean(x: Array, bounds: Bounds, near: float) -> Estimate:
    """A t-interval whose end away from the `near` bound is that of a log-normal mean, if that is further.

    A log-normal mean is exp(μ + σ² / 2). Its margin joins the t-margin of μ and the χ² margin of σ².
    """
    n, value, error = len(x), x.mean(), scipy.stats.sem(x)
    away = np.sign(value - near)
    if near > 0 and away > 0 and x.min() > 0:  # a perplexity, whose logarithm is the plain measure
        scale, variance = value, np.log(x).var(ddof=1)
    else:  # a value may lie on the bound, so the variance of the logarithm comes from the moments
        scale = abs(value - near)
        variance = np.log1p(x.var(ddof=1) / scale**2)

    def long_margin(level: float) -> float:
        of_variance = variance / 2 * ((n - 1) / scipy.stats.chi2.ppf(level / 2, n - 1) - 1)
        log_margin = np.hypot(t_margin(np.sqrt(variance / n), n, level), of_variance)
        return float(
            max(scale * np.expm1(min(log_margin, 2 * np.log(WIDEST))), t_margin(error, n, level))
        )

    ends = np.clip(
        sorted([value - away * t_margin(error, n), value + away * long_margin(LEVEL)]), *bounds
    )
    if np.ptp(ends) > WIDEST * max(scale, 1):
        return without_interval(x)
    p = _level_reaching_zero(long_margin, value) if away * value < 0 else t_test(value, error, n)
    return with_interval(value, ends, n, p)


def _level_reaching_zero(margin: Callable[[float], float], value: float) -> float:
    """The p that matches an interval: the level at which its margin just reaches from the value to 0."""
    if margin(ROUNDING) <= abs(value):
        return ROUNDING
    if margin(1) >= abs(value):
        return 1.0
    return scipy.optimize.brentq(lambda level: margin(level) - abs(value), ROUNDING, 1)
