"""The `serve` section of params.yaml."""

from typing import Annotated

from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt, StrictBool, StrictStr

from pipeline.record import ONE_OR_MORE, Record

Names = Annotated[list[str], ONE_OR_MORE]


class ServeSettings(Record):
    """How `pragmeter serve` runs any task. docs/settings.md explains each key."""

    host: str = Field(min_length=1)
    port: int = Field(ge=0, le=65535)
    dir: str = Field(min_length=1)
    consent: str | None
    instructions: str | None
    debrief: str | None
    question: str | None
    trials: PositiveInt | None
    practice: StrictBool | Names
    checks: NonNegativeInt | Names
    may_fail: NonNegativeInt
    id_parameter: str = Field(min_length=1)
    anonymous: bool
    code: StrictStr | None  # YAML would change a code that it took for a number, such as 0123
    return_url: Annotated[str, Field(pattern=r"^https?://")] | None
    abandon_minutes: PositiveFloat
    wait_minutes: PositiveFloat
    absent_seconds: float = Field(ge=6)
