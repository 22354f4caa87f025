"""The settings of the grounding tests and their training."""

from typing import Literal

from pydantic import NonNegativeFloat, PositiveFloat

from pipeline.record import Record


class GroundingSettings(Record):
    truncate: bool
    chat: bool
    acts: bool


class EmbeddingSettings(Record):
    context: Literal["excerpt", "full"]
    distance: Literal["euclidean", "cosine"]


class RewardSettings(Record):
    objective: Literal["reward", "dpo"]
    correct_weight: PositiveFloat  # W1
    wrong_weight: NonNegativeFloat  # W2
    beta: PositiveFloat  # DPO
