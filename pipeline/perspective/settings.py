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
Speaker = MachineSpeaker | Literal["modular", "people"]
Listener = MachineListener | Literal["people"]
Objective = Literal["contrastive", "successes", "positives", "preference", "imitation"]
UNTRAINED = "untrained"  # stands for the objective of a speaker that has had no feedback
Angle = Annotated[float, Field(ge=0, le=180)]


def _as_range(value: Any) -> Any:
    """A single number stands for the range from that number to itself."""
    return [value, value] if isinstance(value, int | float) else value


class SceneSettings(Record):
    """How many scenes are made, what they look like, and the shares that are held out."""

    scenes: PositiveInt
    pixels: int = Field(ge=192, le=2048)
    yaw: Annotated[tuple[Angle, Angle], BeforeValidator(_as_range)]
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
    """The pair that the adversary plays against, and how the adversary is trained."""

    speaker: MachineSpeaker
    listener: MachineListener
    layouts: PositiveInt
    steps: PositiveInt
    batch: PositiveInt
    samples: int = Field(ge=2)
    learning_rate: PositiveFloat


class PlaySettings(Record):
    """Who plays, on which scenes, and how the games are labelled."""

    speakers: Annotated[list[Speaker], ONE_OR_MORE] = Field(min_length=1)
    listeners: Annotated[list[Listener], ONE_OR_MORE] = Field(min_length=1)
    placements: Annotated[list[Placement], ONE_OR_MORE] = Field(min_length=1)
    split: Split
    model_scenes: PositiveInt | None
    max_tokens: PositiveInt
    answers: Literal["auto", "text"]
    labels: Literal["rules", "model"]


class LearningSettings(Record):
    """How the speaker is trained on a listener's choices."""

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
        """The kind of speaker whose descriptions are learned from."""
        return self.teacher if self.objective == "imitation" else "model"

    @property
    def training(self) -> TrainingSettings:
        """The settings that the training loop reads."""
        shared = self.model_dump(include=set(TrainingSettings.model_fields))
        return TrainingSettings(**shared, max_tokens=None)


class SmallSpeakerSettings(Record):
    """How the small speaker is taught the language, and then learns from a listener."""

    listener: Literal["perspective", "egocentric"]
    objectives: Annotated[list[Objective], ONE_OR_MORE] = Field(min_length=1)
    layouts: PositiveInt
    games: PositiveInt  # of each round
    rounds: PositiveInt
    learning_rate: PositiveFloat


class FreshSettings(Record):
    """The layouts on which the saved adversary is tested."""

    layouts: PositiveInt


# Model-written. It stands here because a new key of conf/prompt/ would make stored tables stale.
_PROGRAM = """\
Write a program that tells a listener which of three balls is the target. It has one call on each \
line, and no other text. These are the calls:
stand(speaker), stand(listener): see the room from there
find(balls), find(objects), find(speaker), find(listener): list the ways to place a ball among the \
other balls, by the furniture in sight, or from that person
keep(true), keep(unique), keep(shared): keep the ways that fit the target, that fit it alone, or \
that fit the same ball for both people
say(first), say(shortest): say one of the ways that are left, and end

{facts}"""


class PerspectivePrompts(Record):
    """What a model is asked as the speaker, as the listener, and as the labeller of games."""

    speaker: str
    listener: Annotated[str, template("description", "pixels", "boxes")]
    strategy: Annotated[str, template("description")]
    error: Annotated[str, template("description", "facts")]
    program: Annotated[str, template("facts")] = _PROGRAM
