"""The settings of the ladder and of its calibration."""

from typing import Annotated, Literal

from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt

from pipeline.record import ONE_OR_MORE, Record
from pipeline.reference.ladder.rungs import Rung
from pipeline.train.plan import TrainingSettings


class LadderSettings(Record):
    """The `ladder` section of params.yaml."""

    rungs: Annotated[list[Rung], ONE_OR_MORE]
    pairs: Annotated[int, Field(ge=2)]
    examples: PositiveInt
    samples: NonNegativeInt
    listener: Literal["literal", "model"]
    listener_weight: PositiveFloat
    margin: Annotated[float, Field(gt=0, lt=1)]


class CalibrationSettings(TrainingSettings):
    """The `calibration` section of params.yaml."""

    pairs: PositiveInt  # how many pairs to train on; a batch is counted in pairs too
