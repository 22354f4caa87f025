"""The settings of LoRA training, and the batches that they allow."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt

from pipeline.errors import UserError, require_extra
from pipeline.io import versions
from pipeline.io.files import digest, user_path
from pipeline.lm import Compute, ModelSpec
from pipeline.record import Record

log = logging.getLogger(__name__)


class TrainingSettings(Record):
    rank: PositiveInt
    alpha: PositiveFloat
    learning_rate: PositiveFloat
    weight_decay: NonNegativeFloat
    epochs: PositiveInt
    batch: PositiveInt
    max_tokens: PositiveInt | Literal["auto"] | None

    @property
    def stops_early(self) -> bool:
        """Whether validation data, and not a cap on tokens, decides when training ends."""
        return self.max_tokens == "auto"


@dataclass(frozen=True)
class Job:
    """How and where one training runs."""

    seed: int
    compute: Compute
    checkpoints: Path

    def checkpoint_of(self, *identity: object) -> Path:
        """The checkpoint file of one training, which is version 0.1.0's if that began the training.

        Args:
            identity: All that determines the training but the seed and the code, as JSON values.
        """
        released = versions.RELEASED_TRAININGS if versions.TRAINING == 1 else []
        names = [
            digest([code, self.seed, identity])[:32] for code in (versions.TRAINING, *released)
        ]
        files = [self.checkpoints / f"{name}.safetensors" for name in names]
        return next((file for file in files if file.exists()), files[0])


@dataclass(frozen=True)
class Plan:
    """The examples of every step, by index."""

    batches: list[list[int]]
    counts: dict[str, int]


def check_target(spec: ModelSpec, folder: Path) -> None:
    """Stop if an adapter cannot be trained into this folder."""
    require_extra("peft", "train")
    if spec.adapter and user_path(spec.adapter).resolve() == folder.resolve():
        raise UserError(
            f"Training would overwrite {folder}, the adapter that it starts from.",
            "Set another out.",
        )


def plan(lengths: Sequence[int], settings: TrainingSettings, seed: int) -> Plan:
    """The batches of shuffled epochs, up to the last batch that the budget of tokens holds.

    Args:
        lengths: Each example's length in tokens.
        settings: The epochs, the size of a batch and the budget.
        seed: The seed of the shuffles.
    """
    rng = np.random.default_rng(seed)
    orders = [rng.permutation(len(lengths)).tolist() for _ in range(settings.epochs)]
    batches = [
        order[at : at + settings.batch]
        for order in orders
        for at in range(0, len(order), settings.batch)
    ]
    tokens_so_far = np.cumsum([sum(lengths[i] for i in batch) for batch in batches])
    cap = settings.max_tokens if isinstance(settings.max_tokens, int) else np.inf
    steps = int((tokens_so_far <= cap).sum())
    if not steps:
        raise UserError(
            f"A budget of {settings.max_tokens} tokens holds no batch.",
            "Raise training.max_tokens, or for the tagger tagger_training.max_tokens.",
        )
    counts = {
        "steps": steps,
        "examples": len(lengths),
        "examples_seen": len({i for batch in batches[:steps] for i in batch}),
        "tokens": int(tokens_so_far[steps - 1]),
        "tokens_in_all_epochs": int(tokens_so_far[-1]),
    }
    message = (
        "Training for {steps} steps, on {tokens} of the {tokens_in_all_epochs} tokens "
        "in all epochs: {examples_seen} of {examples} examples."
    )
    if settings.stops_early:
        message = "Training on {examples} examples while that helps, for at most {steps} steps."
    log.info(message.format(**counts))
    return Plan(batches[:steps], counts)
