"""The settings of the grounding tests and their training."""

from typing import Literal

from pydantic import NonNegativeFloat, PositiveFloat

from pipeline.record import Record


class GroundingSettings(Record):
    """How a case's context is shown to the model."""

    truncate: bool
    chat: bool
    acts: bool


class EmbeddingSettings(Record):
    """What the embedding test embeds, and how it measures distance."""

    context: Literal["excerpt", "full"]
    distance: Literal["euclidean", "cosine"]


class RewardSettings(Record):
    """The loss of training on pairs of responses."""

    objective: Literal["reward", "dpo"]
    correct_weight: PositiveFloat  # W1 in the paper's Eq. 3
    wrong_weight: NonNegativeFloat  # W2 in the paper's Eq. 3
    beta: PositiveFloat  # used only by DPO
