"""An estimate with its interval and p-value, and what the ways of making one have in common."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import scipy  # its modules load on first use, which keeps refusals fast
from numpy.typing import ArrayLike, NDArray

Array = NDArray[np.float64]
Bounds = tuple[float, float]

ANY = (-np.inf, np.inf)
SHARE = (0.0, 1.0)
CORRELATION = (-1.0, 1.0)
DIFFERENCE = (-1.0, 1.0)  # between two shares
LEVEL = 0.05  # how often an interval may miss, half on each side
ROUNDING = 1e-12  # values closer than this differ only by rounding error
LEAST_P = 1e-300  # a smaller p is given as this, where it would underflow to 0


@dataclass(frozen=True)
class Estimate:
    """A value and its 95% interval. What is undefined is None, never NaN.

    Attributes:
        value: The estimate itself.
        low: The interval's lower end.
        high: The interval's upper end.
        n: The number of independent units behind the value.
        p: The two-sided p-value against 0, from the test that matches the interval.
    """

    value: float | None = None
    low: float | None = None
    high: float | None = None
    n: int = 0
    p: float | None = None

    def __format__(self, spec: str) -> str:
        """The value and its interval, with extra digits if the two ends would look equal."""
        if self.value is None:
            return "undefined"
        spec = (spec or ".3f").replace(".", "z.")  # no negative zero
        if self.low is None or self.high is None:
            return f"{self.value:{spec}}"
        ends_look_equal = f"{self.low:{spec}}" == f"{self.high:{spec}}"
        if self.low < self.high and ends_look_equal and "." in spec:
            digits = max(0, 1 - math.floor(math.log10(self.high - self.low)))
            spec = re.sub(r"\.\d+", f".{digits}", spec)
        return f"{self.value:{spec}} [{self.low:{spec}}, {self.high:{spec}}]"


def holm(p: Sequence[float | None]) -> Array:
    """Holm's correction for making several tests.

    Args:
        p: The tests' p-values. One that is None or NaN does not count as a test, and stays NaN.
    """
    corrected = np.array(p, dtype=float)
    tests = np.count_nonzero(~np.isnan(corrected))
    order = np.argsort(corrected)[:tests]  # NaN sorts last
    # The smallest p is multiplied by the number of tests, the next by one less, and so on.
    multiplied = corrected[order] * np.arange(tests, 0, -1)
    corrected[order] = np.maximum.accumulate(multiplied).clip(max=1)
    return corrected


def defined(values: ArrayLike) -> Array:
    """The values that are not NaN."""
    x = np.asarray(values, dtype=float)
    return x[~np.isnan(x)]


def constant(x: Array) -> bool:
    """Whether the values differ by no more than rounding error."""
    return bool(np.ptp(x) <= ROUNDING * max(1.0, np.abs(x).max()))


def without_interval(x: Array) -> Estimate:
    """The mean alone, of values that support no interval."""
    return Estimate(float(x.mean()), n=len(x)) if len(x) else Estimate()


def with_interval(value: float, ends: ArrayLike, n: int, p: float | None = None) -> Estimate:
    """An estimate between two ends. If they are equal or infinite, the estimate has no interval."""
    low, high = np.asarray(ends, dtype=float).tolist()
    p = None if p is None else float(np.clip(p, LEAST_P, 1))
    if not -np.inf < low < high < np.inf:
        return Estimate(float(value), n=n, p=p)
    return Estimate(float(value), low, high, n, p)


def t_margin(error: ArrayLike, units: ArrayLike, level: float = LEVEL) -> Array:
    """Half the width of a t-interval, from a standard error over some number of units."""
    return scipy.stats.t.isf(level / 2, np.subtract(units, 1)) * error


def t_test(value: float, error: float, units: int) -> float:
    """The two-sided p of a value against 0, from its standard error over some number of units."""
    return float(2 * scipy.stats.t.sf(abs(value) / error, units - 1))
