"""The settings of the grounding tests and their training."""

from typing import Literal

from pydantic import NonNegativeFloat, PositiveFloat

from pipeline.record import Record

# Which rooms a Meetup context describes: every one that was entered, or for each player the one
# before the excerpt, or the one at the excerpt's end
Rooms = Literal["paper", "authors", "last"]


class GroundingSettings(Record):
    """How a case is shown to the model and scored, and how its acts are found."""

    truncate: bool
    chat: bool
    acts: bool
    rooms: Rooms
    perplexity: Literal["response", "whole"]
    rare_acts: bool


class EmbeddingSettings(Record):
    """What the embedding test embeds, and how it measures distance."""

    context: Literal["excerpt", "full", "in_dialogue"]
    distance: Literal["euclidean", "cosine"]


class RewardSettings(Record):
    """The loss of training on pairs of responses."""

    objective: Literal["bounded", "reward", "dpo"]
    correct_weight: PositiveFloat  # W1 in the paper's Eq. 3
    wrong_weight: NonNegativeFloat  # W2 in the paper's Eq. 3
    beta: PositiveFloat  # used only by DPO
    margin_weight: NonNegativeFloat = 60  # used only by `bounded`
