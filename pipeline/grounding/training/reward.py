"""Training on pairs of responses, by reward or by DPO.

The reward is the positive and negative reward of Mohapatra et al. (Eq. 3). Every tensor here is
indexed [pair, response], with the correct response first.
"""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor
from torch.nn.functional import logsigmoid

from pipeline.errors import UserError
from pipeline.grounding.cases import units
from pipeline.grounding.perplexity import RESPONSES
from pipeline.grounding.settings import RewardSettings
from pipeline.lm import LanguageModel
from pipeline.train.lora import Learner
from pipeline.train.plan import Job, Plan, TrainingSettings, plan

DIVERGED = 20.0  # nats a token above the untrained loss; a uniform guess costs about 11 in all
ENOUGH = 1.0  # nats a token: `bounded` pushes a wrong response no further behind than this
MOST_RISE = 1.25  # a check does not count if it multiplies correct responses' perplexity by more
VALIDATED_AT_ONCE = 8


def reward_loss(logprobs: Tensor, tokens: Tensor, settings: RewardSettings) -> Tensor:
    """W1 × the correct response's cross-entropy − W2 × the wrong response's.

    Each cross-entropy is a mean over the response's own tokens. Under the objective `bounded`, a
    wrong response that is far enough behind earns nothing more, and one that is not adds its
    shortfall to the loss.
    """
    correct, wrong = (-logprobs / tokens).T
    shortfall = torch.zeros(())
    if settings.objective == "bounded":
        shortfall = (ENOUGH - (wrong - correct)).relu().mean()
        wrong = torch.minimum(wrong, correct.detach() + ENOUGH)
    loss = settings.correct_weight * correct.mean() - settings.wrong_weight * wrong.mean()
    return loss + settings.margin_weight * shortfall


def validation_loss(logprobs: Tensor, reference: Tensor, tokens: Tensor) -> float:
    """The wrong response's mean share of the two responses' probability.

    It is infinite if training has made the median correct response much less likely.
    """
    correct, wrong = logprobs.T
    rise = ((reference - logprobs) / tokens)[:, 0].quantile(0.5).exp()
    return torch.inf if rise > MOST_RISE else (wrong - correct).sigmoid().mean().item()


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
        pairs: The training pairs, as `score_responses` scored them with `lm`. Those with a true
            `validation` are not trained on, and decide when training stops.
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
    held_out = np.flatnonzero(pairs["validation"]).tolist()
    steps = _plan(pairs, lengths, settings, job.seed)
    learner = Learner(lm, settings, job)
    device = learner.model.device
    untrained_logprobs = pairs[[f"logprob_{name}" for name in RESPONSES]].to_numpy("float32")
    reference = torch.tensor(untrained_logprobs, device=device)
    response_lengths = [[len(response) for _, response in pair] for pair in examples]
    tokens = torch.tensor(response_lengths, device=device)

    def logprobs_of(batch: list[int]) -> Tensor:
        return learner.logprobs([example for i in batch for example in examples[i]]).view(-1, 2)

    def validate() -> float:
        starts = range(0, len(held_out), VALIDATED_AT_ONCE)
        logprobs = [logprobs_of(held_out[start : start + VALIDATED_AT_ONCE]) for start in starts]
        return validation_loss(torch.cat(logprobs), reference[held_out], tokens[held_out])

    def loss(batch: list[int]) -> Tensor:
        logprobs = logprobs_of(batch)
        if reward.objective == "dpo":
            return dpo_loss(logprobs, reference[batch], reward)
        _refuse_if_diverged(logprobs.detach(), reference[batch], tokens[batch])
        return reward_loss(logprobs, tokens[batch], reward)

    task = [examples, reward.model_dump(exclude_defaults=True), *held_out]
    losses = learner.train(loss, steps, task, validation=validate if held_out else None)
    learner.save(to)
    return steps.counts | learner.stop | {"losses": losses}


def _plan(pairs: pd.DataFrame, lengths: list[int], settings: TrainingSettings, seed: int) -> Plan:
    """The batches of rows. Where validation is used, twins share a batch.

    What the wording of their responses adds to the gradient then cancels, and the context is left.
    """
    if not settings.stops_early:
        return plan(lengths, settings, seed)
    trained_on = pairs[~pairs["validation"]]
    twins = [rows.index.tolist() for _, rows in trained_on.groupby(units(trained_on), sort=False)]
    batch = max(1, round(settings.batch * len(twins) / len(trained_on)))
    together = [sum(lengths[row] for row in rows) for rows in twins]
    steps = plan(together, settings.model_copy(update={"batch": batch}), seed)
    batches = [[row for n in batch for row in twins[n]] for batch in steps.batches]
    return Plan(batches, steps.counts)


def _refuse_if_diverged(logprobs: Tensor, reference: Tensor, tokens: Tensor) -> None:
    rise = ((reference - logprobs) / tokens).mean(0)
    if rise.max() > DIVERGED:
        kind = RESPONSES[int(rise.argmax())]
        raise UserError(
            f"Reward training diverged: the loss of the {kind} responses has risen by "
            f"{rise.max():.0f} nats a token. No adapter was saved.",
            "Lower training.learning_rate, training.epochs or reward.wrong_weight. "
            "The objective `reward` has no lower bound, and reward.objective=bounded has one.",
        )
