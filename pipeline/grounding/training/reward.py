"""Training on pairs of responses, by reward or by DPO.

The reward is the positive and negative reward of Mohapatra et al. (Eq. 3). Every tensor here is
indexed [pair, response], with the correct response first.
"""

from pathlib import Path
from typing import Any

import pandas as pd
import torch
from torch import Tensor
from torch.nn.functional import logsigmoid

from pipeline.errors import UserError
from pipeline.grounding.perplexity import RESPONSES
from pipeline.grounding.settings import RewardSettings
from pipeline.lm import LanguageModel
from pipeline.train.lora import Learner
from pipeline.train.plan import Job, TrainingSettings, plan

DIVERGED = 20.0  # nats a token above the untrained loss; a uniform guess costs about 11 in all


def reward_loss(logprobs: Tensor, tokens: Tensor, settings: RewardSettings) -> Tensor:
    """W1 × the correct response's cross-entropy − W2 × the wrong response's.

    Each cross-entropy is a mean over the response's own tokens.
    """
    correct, wrong = (-logprobs / tokens).mean(0)
    return settings.correct_weight * correct - settings.wrong_weight * wrong


def dpo_loss(logprobs: Tensor, reference: Tensor, settings: RewardSettings) -> Tensor:
    """−ln σ(β × how much more the correct response has gained than the wrong one)."""
    correct, wrong = (logprobs - reference).T
    return -logsigmoid(settings.beta * (correct - wrong)).mean()


def train_on_pairs(
    lm: LanguageModel,
    pairs: pd.DataFrame,
    reward: RewardSettings,
    settings: TrainingSettings,
    job: Job,
    to: Path,
) -> dict[str, Any]:
    """Train an adapter to prefer the correct responses, and return the counts and the losses.

    Args:
        lm: The model to adapt.
        pairs: The training pairs, as `score_responses` scored them with `lm`.
        reward: The objective and its weights.
        settings: The adapter's size, and how long and how fast to train.
        job: The seed, the device, and where checkpoints are kept.
        to: The folder in which to save the adapter.
    """
    examples = [
        [lm.text.split(row["context"], row[name]) for name in RESPONSES]
        for row in pairs.to_dict("records")
    ]
    lengths = [sum(len(prompt) + len(response) for prompt, response in pair) for pair in examples]
    steps = plan(lengths, settings, job.seed)
    learner = Learner(lm, settings, job)
    device = learner.model.device
    untrained_logprobs = pairs[[f"logprob_{name}" for name in RESPONSES]].to_numpy("float32")
    reference = torch.tensor(untrained_logprobs, device=device)
    response_lengths = [[len(response) for _, response in pair] for pair in examples]
    tokens = torch.tensor(response_lengths, device=device)

    def loss(batch: list[int]) -> Tensor:
        logprobs = learner.logprobs([example for i in batch for example in examples[i]]).view(-1, 2)
        if reward.objective == "dpo":
            return dpo_loss(logprobs, reference[batch], reward)
        _refuse_if_diverged(logprobs.detach(), reference[batch], tokens[batch])
        return reward_loss(logprobs, tokens[batch], reward)

    losses = learner.train(loss, steps, [examples, reward.model_dump()])
    learner.save(to)
    return steps.counts | {"losses": losses}


def _refuse_if_diverged(logprobs: Tensor, reference: Tensor, tokens: Tensor) -> None:
    rise = ((reference - logprobs) / tokens).mean(0)
    if rise.max() > DIVERGED:
        kind = RESPONSES[int(rise.argmax())]
        raise UserError(
            f"Reward training diverged: the loss of the {kind} responses has risen by "
            f"{rise.max():.0f} nats a token. "
            "The objective has no lower bound, and no adapter was saved.",
            "Lower training.learning_rate, training.epochs or reward.wrong_weight, "
            "or set reward.objective=dpo.",
        )
