"""Intervals for a statistic that is no mean of the units' values, such as a pooled correlation."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pipeline.stats.estimate import (
    ANY,
    CORRELATION,
    LEVEL,
    ROUNDING,
    SHARE,
    Bounds,
    Estimate,
    constant,
    t_margin,
    t_test,
    with_interval,
)

JACKKNIFE_GROUPS = 20


def jackknife(
    statistic: Callable[[NDArray[np.bool_]], float], units: ArrayLike, bounds: Bounds = ANY
) -> Estimate:
    """A statistic of all rows, with a t-interval from leaving out one unit's rows at a time.

    Many units are left out in groups, to keep the cost linear. If leaving out units changes
    nothing, only a share has an interval.

    Args:
        statistic: Gives the value from a mask of the rows to use, or NaN where it is undefined.
        units: The unit of each row.
        bounds: The lowest and highest possible value. With `CORRELATION`, the interval is taken on
            Fisher's z. With `SHARE`, it also allows for a kind of unit that the sample has missed.
    """
    names, unit_of_row = np.unique(np.asarray(units), return_inverse=True)
    n = len(names)
    value = statistic(np.ones(len(unit_of_row), dtype=bool))
    if np.isnan(value):
        return Estimate()
    groups = min(n, JACKKNIFE_GROUPS)
    if groups < 2:
        return Estimate(float(value), n=n)
    group_of_row = unit_of_row % groups
    replicates = np.array([statistic(group_of_row != group) for group in range(groups)])
    is_share = np.array_equal(bounds, SHARE)
    is_correlation = np.array_equal(bounds, CORRELATION)
    if not np.isfinite(replicates).all() or (constant(replicates) and not is_share):
        return Estimate(float(value), n=n)

    centre = value
    if is_correlation:
        centre, replicates = _fisher_z(value), _fisher_z(replicates)
    error = np.sqrt((groups - 1) * replicates.var())
    margins = np.full(2, t_margin(error, groups))
    if is_share:
        # This is the largest share of all units that n draws could plausibly miss.
        unseen = 1 - (LEVEL / 2) ** (1 / n)
        margins = np.hypot(margins, unseen * np.array([value, 1 - value]))
    ends = centre + margins * [-1, 1]
    ends = np.tanh(ends) if is_correlation else np.clip(ends, *bounds)
    p = t_test(centre, error, groups) if error and not is_share else None
    return with_interval(value, ends, n, p)


def _fisher_z(correlations: ArrayLike) -> Any:
    """Correlations on a scale with no bounds. Even −1 and 1 stay finite."""
    return np.arctanh(np.clip(correlations, ROUNDING - 1, 1 - ROUNDING))


def pooled_share(values: ArrayLike, units: ArrayLike, weights: ArrayLike = 1) -> Estimate:
    """The mean of rows from 0 to 1, with an interval over their units. NaN is left out.

    Args:
        values: Each row's share.
        units: The unit of each row.
        weights: How much each row counts, such as its number of answers.
    """
    shares = np.asarray(values, dtype=float)
    is_known = ~np.isnan(shares)
    if not is_known.any():
        return Estimate()
    shares, units = shares[is_known], np.asarray(units)[is_known]
    counts = np.broadcast_to(weights, is_known.shape)[is_known]
    return jackknife(
        lambda rows: float(np.average(shares[rows], weights=counts[rows])), units, SHARE
    )
