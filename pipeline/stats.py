"""Estimates with 95% intervals. Callers pass one value per independent unit, such as a scene."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import scipy  # its modules load on first use, which keeps refusals fast
from numpy.typing import ArrayLike, NDArray

ANY = (-np.inf, np.inf)
SHARE = (0.0, 1.0)
CORRELATION = (-1.0, 1.0)
JACKKNIFE_GROUPS = 20


@dataclass(frozen=True)
class Estimate:
    """A value and its interval, from `n` units. What is undefined is None, never NaN."""

    value: float | None = None
    low: float | None = None
    high: float | None = None
    n: int = 0
    p: float | None = None  # two-sided, against 0, from the test that matches the interval

    def __format__(self, spec: str) -> str:
        spec = (spec or ".3f").replace(".", "z.")  # no negative zero
        if self.value is None:
            return "undefined"
        if self.low is None:
            return f"{self.value:{spec}}"
        return f"{self.value:{spec}} [{self.low:{spec}}, {self.high:{spec}}]"


def mean(values: ArrayLike, bounds: tuple[float, float] = ANY) -> Estimate:
    """The mean and its t-interval. Undefined values are left out, so `n` may be below their number."""
    x = np.asarray(values, dtype=float)
    x = x[~np.isnan(x)]
    if len(x) < 2:
        return Estimate(float(x[0]), n=1) if len(x) else Estimate()
    return _t_interval(x.mean(), x.var(ddof=1) / len(x), len(x) - 1, len(x), bounds)


def share(values: ArrayLike) -> Estimate:
    """The mean of values in [0, 1]. All-or-nothing values get Wilson's interval, which has width at 0 of n."""
    x = np.asarray(values, dtype=float)
    if len(x) < 2 or not np.isin(x, (0, 1)).all():
        return mean(x, SHARE)
    low, high = scipy.stats.binomtest(int(x.sum()), len(x)).proportion_ci(method="wilson")
    return Estimate(float(x.mean()), float(low), float(high), len(x))


def change(differences: ArrayLike) -> Estimate:
    """The mean of paired differences between two shares. Undefined ones are left out.

    The interval is taken with one more difference of 1 and one of −1 (Bonett and Price), so that it has width where no
    unit changes. If all are whole, the test is McNemar's exact one, and otherwise the paired t-test.
    """
    x = np.asarray(differences, dtype=float)
    if len(x := x[~np.isnan(x)]) < 2:
        return mean(x)
    plain, padded, changed = mean(x), mean([*x, 1, -1], (-1, 1)), np.count_nonzero(x)
    exact = changed and np.isin(x, (-1, 0, 1)).all()
    p = float(scipy.stats.binomtest(int((x > 0).sum()), changed).pvalue) if exact else plain.p
    return replace(padded, value=plain.value, n=len(x), p=p)


def median(values: ArrayLike) -> Estimate:
    """The median, with an interval from order statistics, which needs six values. Undefined ones are left out."""
    x = np.asarray(values, dtype=float)
    x = x[~np.isnan(x)]
    if len(x) < 6:
        return Estimate(float(np.median(x)), n=len(x)) if len(x) else Estimate()
    low, high = scipy.stats.quantile_test(x).confidence_interval()
    return Estimate(float(np.median(x)), float(low), float(high), len(x))


def crossed_mean(table: ArrayLike, bounds: tuple[float, float] = ANY) -> Estimate:
    """The mean of table[item, condition], where items and conditions are both samples.

    The margin is the root sum of squares of the t-margin over items and that over conditions. Pooling the
    two variances instead, with Satterthwaite's degrees of freedom, covers too rarely with few conditions.
    """
    x = np.asarray(table, dtype=float)
    if min(x.shape) < 2 or not np.ptp(x.mean(axis=0)):
        return mean(x.mean(axis=1), bounds)
    value, errors = float(x.mean()), np.array([scipy.stats.sem(x.mean(axis=1)), scipy.stats.sem(x.mean(axis=0))])

    def margin(level: float) -> float:
        return float(np.hypot(*(scipy.stats.t.isf(level / 2, np.subtract(x.shape, 1)) * errors)))

    least = 1e-12
    p = (
        least
        if margin(least) <= abs(value)
        else scipy.optimize.brentq(lambda level: margin(level) - abs(value), least, 1)
    )
    low, high = np.clip([value - margin(0.05), value + margin(0.05)], *bounds)
    return Estimate(value, float(low), float(high), len(x), float(p))


def jackknife(
    statistic: Callable[[NDArray[np.bool_]], float], units: ArrayLike, bounds: tuple[float, float] = ANY
) -> Estimate:
    """A statistic of all rows, with a t-interval from leaving out one unit's rows at a time.

    `statistic` gets a mask of the rows to use. Many units are left out in groups, to keep the cost linear.
    """
    names, index = np.unique(np.asarray(units), return_inverse=True)
    value = statistic(np.ones(len(index), dtype=bool))
    if np.isnan(value):
        return Estimate()
    groups = min(len(names), JACKKNIFE_GROUPS)
    partial = [statistic(index % groups != group) for group in range(groups)] if groups > 1 else [np.nan]
    if np.isnan(partial).any():
        return Estimate(float(value), n=len(names))
    return _t_interval(value, (groups - 1) * np.var(partial), groups - 1, len(names), bounds)


def logistic_slope(x: ArrayLike, y: ArrayLike) -> Estimate:
    """The log-odds of `y`, from 0 to 1, for each unit of `x`: Wald's interval, and the likelihood-ratio test's p.

    Where `x` parts the successes from the failures, no finite slope fits best, and there is only the p.
    """
    from statsmodels.genmod.families import Binomial
    from statsmodels.genmod.generalized_linear_model import GLM

    a, b = np.asarray(x, dtype=float), np.asarray(y, dtype=float)
    if len(a) < 3 or _constant(a) or _constant(b):
        return Estimate()
    with warnings.catch_warnings(action="ignore"):  # of a perfect fit
        fit = GLM(b, np.column_stack([np.ones(len(a)), a]), family=Binomial()).fit()
        p = float(scipy.stats.chi2.sf(fit.null_deviance - fit.deviance, 1))
    won, lost = a[b > 0], a[b < 1]
    if won.min() >= lost.max() or lost.min() >= won.max():
        return Estimate(n=len(a), p=p)
    low, high = fit.conf_int()[1]
    return Estimate(float(fit.params[1]), float(low), float(high), len(a), p)


def holm(p: Sequence[float | None]) -> NDArray[np.float64]:
    """Holm's correction over the values that are defined."""
    from statsmodels.stats.multitest import multipletests

    corrected = np.array(p, dtype=float)
    if (defined := ~np.isnan(corrected)).any():
        corrected[defined] = multipletests(corrected[defined], method="holm")[1]
    return corrected


def pearson(x: ArrayLike, y: ArrayLike) -> float:
    """Pearson's r; NaN where it is undefined, because either side is constant."""
    a, b = np.asarray(x, dtype=float), np.asarray(y, dtype=float)
    if len(a) < 2 or _constant(a) or _constant(b):
        return np.nan
    return float(np.corrcoef(a / np.abs(a).max(), b / np.abs(b).max())[0, 1])


def spearman(x: ArrayLike, y: ArrayLike) -> float:
    """Spearman's rho. Values that differ only by rounding error are ties."""
    return pearson(_ranks(x), _ranks(y))


def _ranks(values: ArrayLike) -> NDArray[np.float64]:
    mantissa, exponent = np.frexp(np.asarray(values, dtype=float))
    return scipy.stats.rankdata(np.ldexp(mantissa.round(10), exponent))


def _constant(x: NDArray[np.float64]) -> bool:
    return bool(np.ptp(x) <= 1e-12 * np.abs(x).max())


def _t_interval(value: float, variance: float, df: float, n: int, bounds: tuple[float, float]) -> Estimate:
    margin = scipy.stats.t.ppf(0.975, df) * np.sqrt(variance)
    low, high = np.clip([value - margin, value + margin], *bounds)
    p = 2 * scipy.stats.t.sf(abs(value) / np.sqrt(variance), df) if variance else value == 0
    return Estimate(float(value), float(low), float(high), n, float(p))
