"""Intervals for a statistic that is no mean of the units' values, such as a pooled correlation."""

from collections.abc import Callable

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

    Many units are left out in groups, to keep the cost linear. If leaving out units changes nothing,
    only a share has an interval.

    Args:
        statistic: Gives the value from a mask of the rows to use, or NaN where it is undefined.
        units: The unit of each row.
        bounds: The lowest and highest possible value. With `CORRELATION`, the interval is taken on
            Fisher's z. With `SHARE`, it also allows for a kind of unit that the sample has missed.
    """
    names, index = np.unique(np.asarray(units), return_inverse=True)
    value, n = statistic(np.ones(len(index), dtype=bool)), len(names)
    if np.isnan(value):
        return Estimate()
    groups = min(n, JACKKNIFE_GROUPS)
    partial = np.array(
        [statistic(index % groups != group) for group in range(groups)] if groups > 1 else [np.nan]
    )
    is_share, is_correlation = (np.array_equal(bounds, known) for known in (SHARE, CORRELATION))
    if not np.isfinite(partial).all() or (constant(partial) and not is_share):
        return Estimate(float(value), n=n)

    centre = value
    if is_correlation:
        centre, partial = (
            np.arctanh(np.clip(r, ROUNDING - 1, 1 - ROUNDING)) for r in (value, partial)
        )
    error = np.sqrt((groups - 1) * partial.var())
    margins = np.full(2, t_margin(error, groups))
    if is_share:
        unseen = 1 - (LEVEL / 2) ** (
            1 / n
        )  # the largest share of all units that n draws could plausibly miss
        margins = np.hypot(margins, unseen * np.array([value, 1 - value]))
    ends = centre + margins * [-1, 1]
    p = t_test(centre, error, groups) if error and not is_share else None
    return with_interval(value, np.tanh(ends) if is_correlation else np.clip(ends, *bounds), n, p)
