"""The losses of section 5.

`logprobs[example, view]` is a description's log-probability with first the listener's choice blue, and then the
target. `before` is the same for the untrained speaker. Each is divided by the description's `tokens`: whole
probabilities of sentences are so small that their difference would vanish beside a reward of 1.
"""

import torch
from torch import Tensor
from torch.nn.functional import logsigmoid

CHOSEN, TARGET = 0, 1
THROUGH_PPO = ("successes", "positives", "preference")


def teaches(objective: str, success: bool) -> bool:
    """Whether an example adds anything to the loss."""
    return {"contrastive": not success, "successes": success}.get(objective, True)


def needs_target(objective: str, success: bool) -> bool:
    """Whether the loss reads the target's view, where that is not the chosen ball's."""
    return objective in {"contrastive", "preference"} and not success


def loss(
    objective: str, logprobs: Tensor, before: Tensor, tokens: Tensor, success: Tensor, clip: float
) -> Tensor:
    """The mean over the examples."""
    now, then = logprobs / tokens[:, None], before / tokens[:, None]
    if objective == "imitation":
        return -now[:, CHOSEN].mean()
    if objective == "contrastive":
        return (-logsigmoid(now[:, CHOSEN] - now[:, TARGET]) * ~success).mean()
    ratio, reward = (now - then).exp(), rewards(objective, then, success)
    return -torch.minimum(ratio * reward, ratio.clamp(1 - clip, 1 + clip) * reward).sum(1).mean()


def rewards(objective: str, then: Tensor, success: Tensor) -> Tensor:
    """[example, view]. Times their ratios, a failure's preference rewards add up to p(x|choice) − p(x|target)."""
    plus_one = then.new_tensor([1, 0]).expand_as(then)
    if objective == "positives":
        return plus_one
    failure = (
        then.exp() * then.new_tensor([1, -1])
        if objective == "preference"
        else torch.zeros_like(then)
    )
    return torch.where(success[:, None], plus_one, failure)
