"""Training on pairs of responses: positive and negative reward (Mohapatra et al., Eq. 3), and DPO.

Every tensor here is indexed [pair, response], with the correct response first.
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
    """W1 × the correct response's cross-entropy − W2 × the wrong one's, each a mean over its own tokens."""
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
    """Train an adapter on pairs that `lm` has scored, and save it. Returns the counts and the losses."""
    examples = [
        [lm.text.split(row["context"], row[name]) for name in RESPONSES]
        for row in pairs.to_dict("records")
    ]
    steps = plan([sum(len(a) + len(b) for a, b in both) for both in examples], settings, job.seed)
    learner = Learner(lm, settings, job)
    device = learner.model.device
    reference = torch.tensor(
        pairs[[f"logprob_{name}" for name in RESPONSES]].to_numpy("float32"), device=device
    )
    tokens = torch.tensor(
        [[len(response) for _, response in both] for both in examples], device=device
    )

    def loss(batch: list[int]) -> Tensor:
        logprobs = learner.logprobs([example for i in batch for example in examples[i]]).view(-1, 2)
        if reward.objective == "dpo":
            return dpo_loss(logprobs, reference[batch], reward)
        rise = ((reference[batch] - logprobs.detach()) / tokens[batch]).mean(0)
        if rise.max() > DIVERGED:
            raise UserError(
                f"Reward training diverged: the loss of the {RESPONSES[int(rise.argmax())]} responses has risen by "
                f"{rise.max():.0f} nats a token. The objective has no lower bound, and no adapter was saved.",
                "Lower training.learning_rate, training.epochs or reward.wrong_weight, or set reward.objective=dpo.",
            )
        return reward_loss(logprobs, tokens[batch], reward)

    losses = learner.train(loss, steps, [examples, reward.model_dump()])
    learner.save(to)
    return steps.counts | {"losses": losses}
