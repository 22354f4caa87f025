"""Means and medians of continuous measures."""

from collections.abc import Callable, Sequence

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
    side, and the interval reaches further there. Equal values get no interval without two bounds.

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


def contrast(groups: Sequence[ArrayLike], weights: Sequence[float]) -> Estimate:
    """A weighted sum of the means of independent groups, with Welch's t-interval.

    The groups may differ in size and in spread. The interval needs two units in every group.

    Args:
        groups: For each group, a value for each of its units. NaN is left out.
        weights: Each group's weight. With (1, −1), the result is the difference of two means.
    """
    samples = [defined(group) for group in groups]
    sizes = np.array([len(x) for x in samples])
    if not sizes.all():
        return Estimate()
    value, units = float(np.dot(weights, [x.mean() for x in samples])), int(sizes.sum())
    if sizes.min() < 2 or all(constant(x) for x in samples):
        return Estimate(value, n=units)
    variances = np.square(weights) * [x.var(ddof=1) for x in samples] / sizes
    error = np.sqrt(variances.sum())
    freedom = variances.sum() ** 2 / (variances**2 / (sizes - 1)).sum()  # Satterthwaite's
    margin = t_margin(error, freedom + 1)
    ends = [value - margin, value + margin]
    return with_interval(value, ends, units, t_test(value, error, freedom + 1))


def median(values: ArrayLike) -> Estimate:
    """The median, with an interval from order statistics.

    The interval needs at least six values, which must not all be equal.

    Args:
        values: A value for each unit. NaN is left out.
    """
    x = defined(values)
    if len(x) < 6:
        return Estimate(float(np.median(x)), n=len(x)) if len(x) else Estimate()
    low, high = scipy.stats.quantile_test(x).confidence_interval()
    if low == high:  # a run of ties: reach to the next value on each side
        low = max(x[x < low], default=low)
        high = min(x[x > high], default=high)
    return with_interval(float(np.median(x)), (low, high), len(x))


def crossed_mean(
    table: ArrayLike,
    bounds: Bounds = ANY,
    *,
    over_items: Callable[[Array, Bounds], Estimate] = mean,
) -> Estimate:
    """The mean of a table whose items and conditions are both samples.

    The margin is the root sum of squares of the margin over items and the t-margin over
    conditions. Pooling the two variances, with Satterthwaite's degrees of freedom, covers too
    rarely with few conditions.

    Args:
        table: Values by [item, condition].
        bounds: The lowest and highest possible value.
        over_items: What estimates the mean of the items' means: `mean`, `difference` or `change`.
    """
    x = np.asarray(table, dtype=float)
    item_means = x.mean(axis=1) if x.size else np.empty(0)
    by_item = over_items(item_means, bounds)
    if min(x.shape) < 2 or constant(x.mean(axis=0)):
        return by_item
    items, conditions = x.shape
    value = float(x.mean())
    if by_item.low is not None and by_item.high is not None:
        below, above = value - by_item.low, by_item.high - value
        p_by_item = by_item.p or 0
    elif constant(item_means):  # the conditions alone vary
        below = above = 0.0
        p_by_item = 0
    else:
        return by_item

    condition_error = scipy.stats.sem(x.mean(axis=0))
    down, up = np.hypot([below, above], t_margin(condition_error, conditions))
    # This standard error would give the items' margin on the side that faces 0.
    item_error = (below if value > 0 else above) / t_margin(1, items)

    def margin_toward_zero(level: float) -> float:
        margins = t_margin(np.array([item_error, condition_error]), (items, conditions), level)
        return float(np.hypot(*margins))

    p = max(_level_reaching_zero(margin_toward_zero, value), p_by_item)
    return with_interval(value, np.clip([value - down, value + up], *bounds), items, p)


def _counted(x: Array) -> bool:
    """Whether the values are all equal, or all multiples of a quarter, as twins' mean wins are."""
    return constant(x) or bool(np.abs(4 * x - np.round(4 * x)).max() <= ROUNDING)


def _t_mean(x: Array, bounds: Bounds) -> Estimate:
    n = len(x)
    value = x.mean()
    error = x.std(ddof=1) / np.sqrt(n)
    margin = t_margin(error, n)
    ends = np.clip([value - margin, value + margin], *bounds)
    return with_interval(value, ends, n, t_test(value, error, n))


def _skewed_mean(x: Array, bounds: Bounds, near: float) -> Estimate:
    """A t-interval with a longer tail on the side away from the `near` bound.

    That end is a log-normal mean's, if that reaches further. A log-normal mean is exp(μ + σ² / 2),
    and its margin joins the t-margin of μ and the χ² margin of σ².
    """
    n = len(x)
    value = x.mean()
    error = scipy.stats.sem(x)
    away = np.sign(value - near)  # the direction of the long tail
    if near > 0 and away > 0 and x.min() > 0:  # a perplexity, whose logarithm is the plain measure
        scale = value
        variance = np.log(x).var(ddof=1)
    else:  # a value may lie on the bound, so the variance of the logarithm comes from the moments
        scale = abs(value - near)
        variance = np.log1p(x.var(ddof=1) / scale**2)

    def long_margin(level: float) -> float:
        mu_margin = t_margin(np.sqrt(variance / n), n, level)
        variance_margin = variance / 2 * ((n - 1) / scipy.stats.chi2.ppf(level / 2, n - 1) - 1)
        log_margin = min(np.hypot(mu_margin, variance_margin), 2 * np.log(WIDEST))
        return float(max(scale * np.expm1(log_margin), t_margin(error, n, level)))

    near_end = value - away * t_margin(error, n)
    far_end = value + away * long_margin(LEVEL)
    ends = np.clip(sorted([near_end, far_end]), *bounds)
    if np.ptp(ends) > WIDEST * max(scale, 1):
        return without_interval(x)
    tail_faces_zero = away * value < 0
    p = _level_reaching_zero(long_margin, value) if tail_faces_zero else t_test(value, error, n)
    return with_interval(value, ends, n, p)


def _level_reaching_zero(margin: Callable[[float], float], value: float) -> float:
    """The p that matches an interval: the level at which the interval's margin just reaches 0."""
    if margin(ROUNDING) <= abs(value):
        return ROUNDING
    if margin(1) >= abs(value):
        return 1.0
    return scipy.optimize.brentq(lambda level: margin(level) - abs(value), ROUNDING, 1)
