"""Values as JSON."""

import math
from typing import Any

import numpy as np

from pipeline.stats import Estimate

DIGITS = 4  # beyond these, scores vary with the hardware, and a diff would show noise


def as_json(value: Any) -> Any:
    """Rounded numbers, null for what is undefined, and `value`, `low` and `high` for an estimate."""
    if isinstance(value, Estimate):
        value = {"value": value.value, "low": value.low, "high": value.high}
    if isinstance(value, dict):
        return {key: as_json(item) for key, item in value.items()}
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float):
        return round(value, DIGITS) + 0.0 if math.isfinite(value) else None
    return value
