"""The settings of the perspective study. docs/perspective.md explains each."""

from typing import Annotated, Any, Literal, Self

from pydantic import (
    BeforeValidator,
    Field,
    NonNegativeFloat,
    PositiveFloat,
    PositiveInt,
    model_validator,
)

from pipeline.perspective.scenes import Placement
from pipeline.record import ONE_OR_MORE, Record, template
from pipeline.train.plan import TrainingSettings

Split = Literal["train", "validation", "test"]
MachineSpeaker = Literal["model", "perspective", "egocentric", "rsa"]
MachineListener = Literal["model", "perspective", "egocentric", "random"]
Speaker = MachineSpeaker | Literal["people"]
Listener = MachineListener | Literal["people"]
Objective = Literal["contrastive", "successes", "positives", "preference", "imitation"]
Angle = Annotated[float, Field(ge=0, le=180)]


def _ranged(value: Any) -> Any:
    return [value, value] if isinstance(value, int | float) else value


class SceneSettings(Record):
    scenes: PositiveInt
    pixels: int = Field(ge=192, le=2048)
    yaw: Annotated[tuple[Angle, Angle], BeforeValidator(_ranged)]
    validation: NonNegativeFloat
    test: NonNegativeFloat

    @model_validator(mode="after")
    def _adds_up(self) -> Self:
        if self.yaw[0] > self.yaw[1]:
            raise ValueError("yaw must be one angle, or [LOWEST, HIGHEST].")
        if self.validation + self.test > 1:
            raise ValueError(
                "validation and test are shares of the scenes, and must add up to at most 1."
            )
        return self


class AdversarySettings(Record):
    speaker: MachineSpeaker
    listener: MachineListener
    layouts: PositiveInt
    steps: PositiveInt
    batch: PositiveInt
    samples: int = Field(ge=2)
    learning_rate: PositiveFloat


class PlaySettings(Record):
    speakers: Annotated[list[Speaker], ONE_OR_MORE] = Field(min_length=1)
    listeners: Annotated[list[Listener], ONE_OR_MORE] = Field(min_length=1)
    placements: Annotated[list[Placement], ONE_OR_MORE] = Field(min_length=1)
    split: Split
    model_scenes: PositiveInt | None
    max_tokens: PositiveInt
    answers: Literal["auto", "text"]
    labels: Literal["rules", "model"]


class LearningSettings(Record):
    objective: Objective
    listener: Listener
    teacher: Literal["people", "perspective", "egocentric", "rsa"]
    temperature: NonNegativeFloat
    clip: PositiveFloat
    rank: PositiveInt
    alpha: PositiveFloat
    learning_rate: PositiveFloat
    weight_decay: NonNegativeFloat
    epochs: PositiveInt
    batch: PositiveInt

    @property
    def speaker(self) -> str:
        """Whose descriptions are learned from."""
        return self.teacher if self.objective == "imitation" else "model"

    @property
    def training(self) -> TrainingSettings:
        return TrainingSettings(
            **self.model_dump(include=set(TrainingSettings.model_fields)), max_tokens=None
        )


class PerspectivePrompts(Record):
    speaker: str
    listener: Annotated[str, template("description", "pixels", "boxes")]
    strategy: Annotated[str, template("description")]
    error: Annotated[str, template("description", "facts")]
