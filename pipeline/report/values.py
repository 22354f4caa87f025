"""Values as JSON."""

import math
from typing import Any

import numpy as np

from pipeline.stats import Estimate

DIGITS = 4  # of the tables that people compute with; beyond these, scores vary with the hardware
P_VALUES = ("p", "p_holm")  # the keys and columns that hold one


def as_json(value: Any) -> Any:
    """A value as JSON holds it.

    Numbers are rounded, what is undefined is null, and an estimate has `value`, `low` and `high`.
    """
    if isinstance(value, Estimate):
        value = {"value": value.value, "low": value.low, "high": value.high}
    if isinstance(value, dict):
        rounded = {
            key: rounded_p(item) if key in P_VALUES else as_json(item)
            for key, item in value.items()
        }
        return _with_width(rounded, value)
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float):
        # Adding 0.0 turns a negative zero into a plain one.
        return round(value, DIGITS) + 0.0 if math.isfinite(value) else None
    return value


def as_metrics(value: Any) -> Any:
    """As `as_json`, for the files that git tracks and that people compare by eye.

    A number has three decimals, or four if it is below 0.01, and at most four significant digits
    among its decimals. An interval that is narrower than those keeps all the digits of `as_json`.
    """
    fine = as_json(value)
    if isinstance(fine, dict):
        exact = value if isinstance(value, dict) else vars(value)
        short = {key: x if key in P_VALUES else as_metrics(exact[key]) for key, x in fine.items()}
        has_no_width = isinstance(short.get("low"), float) and short["low"] == short.get("high")
        return fine if has_no_width else short
    if not isinstance(fine, float) or abs(fine) < 0.01:
        return fine
    return round(float(value), min(3, max(0, 3 - math.floor(math.log10(abs(fine))))))


def rounded_p(p: Any) -> Any:
    """A p-value for JSON or CSV. A small one keeps two digits, so that it is never 0."""
    return float(f"{p:.2g}") if isinstance(p, float) and 0 < p < 10**-DIGITS else as_json(p)


def shown_p(p: float) -> str:
    """A p-value for people to read."""
    if math.isnan(p):
        return "n/a"
    return "below 0.001" if p < 0.001 else f"{p:.3f}"


def _with_width(rounded: dict[Any, Any], exact: dict[Any, Any]) -> dict[Any, Any]:
    """Round an interval's ends outward, where rounding to the nearest has made them equal."""
    low, high = rounded.get("low"), rounded.get("high")
    if not isinstance(low, float) or low != high or exact["low"] == exact["high"]:
        return rounded
    scale = 10**DIGITS
    return rounded | {
        "low": math.floor(exact["low"] * scale) / scale,
        "high": math.ceil(exact["high"] * scale) / scale,
    }
