"""The base of every record that is read from configuration."""

from pydantic import BaseModel, ConfigDict


class Record(BaseModel):
    """Frozen, and intolerant of unknown keys."""

    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True, allow_inf_nan=False)
