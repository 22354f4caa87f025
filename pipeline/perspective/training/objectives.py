"""The losses of section 5.

A view is the speaker's picture with one ball blue: first the listener's choice, and then the
target. `logprobs[example, view]` is a description's log-probability in each view, and `before`
holds these log-probabilities for the untrained speaker. Both are divided by the description's
number of `tokens`, because whole probabilities of sentences are so small that their difference
would vanish beside a reward of 1.
"""

import torch
from torch import Tensor
from torch.nn.functional import logsigmoid

CHOSEN, TARGET = 0, 1  # the two views
# The objectives whose rewards go through the clipped loss of proximal policy optimisation
THROUGH_PPO = ("successes", "positives", "preference")


def teaches(objective: str, success: bool) -> bool:
    """Whether an example adds anything to the loss."""
    if objective == "contrastive":
        return not success
    if objective == "successes":
        return success
    return True


def needs_target(objective: str, success: bool) -> bool:
    """Whether the loss reads the target's view, where that is not the chosen ball's."""
    return objective in {"contrastive", "preference"} and not success


def loss(
    objective: str, logprobs: Tensor, before: Tensor, tokens: Tensor, success: Tensor, clip: float
) -> Tensor:
    """The mean loss over the examples.

    Args:
        objective: The name of the loss, as in `learning.objective`.
        logprobs: [example, view], under the speaker that is being trained.
        before: [example, view], under the untrained speaker.
        tokens: The length of each description.
        success: Whether the listener chose the target, for each example.
        clip: How far from 1 a ratio of probabilities can move and still gain reward.
    """
    now, then = logprobs / tokens[:, None], before / tokens[:, None]
    if objective == "imitation":
        return -now[:, CHOSEN].mean()
    if objective == "contrastive":
        losses = -logsigmoid(now[:, CHOSEN] - now[:, TARGET])
        return (losses * ~success).mean()  # a success counts as 0
    ratio = (now - then).exp()
    reward = rewards(objective, then, success)
    return -torch.minimum(ratio * reward, ratio.clamp(1 - clip, 1 + clip) * reward).sum(1).mean()


def rewards(objective: str, then: Tensor, success: Tensor) -> Tensor:
    """The rewards, as [example, view]. `then` is the untrained speaker's mean log-probability.

    Under `preference`, a failure's two rewards, each times its ratio, add up to
    p(x|choice) − p(x|target), where x is the description.
    """
    plus_one = then.new_tensor([1, 0]).expand_as(then)
    if objective == "positives":
        return plus_one
    if objective == "preference":
        failure = then.exp() * then.new_tensor([1, -1])
    else:
        failure = torch.zeros_like(then)
    return torch.where(success[:, None], plus_one, failure)
