"""Stopping a training when its loss on validation data no longer falls."""

import logging
from collections.abc import Callable, Mapping

import torch
from torch import Tensor

log = logging.getLogger(__name__)

CHECKS_AN_EPOCH = 2
PATIENCE = 2  # checks in a row without a new best
LEAST_GAIN = 0.01  # a smaller fall in the loss is a new best, but no reason to go on


class Stopping:
    """Checks the loss now and then, and remembers the best parameters.

    Args:
        parameters: The tensors that are trained, by name.
        loss: Gives the present loss on the validation data.
        steps: The most steps that the training may take.
        epochs: The number of epochs in those steps.

    Attributes:
        state: All that a checkpoint must hold, to go on from there.
    """

    def __init__(
        self, parameters: Mapping[str, Tensor], loss: Callable[[], float], steps: int, epochs: int
    ) -> None:
        self._parameters, self._loss = parameters, loss
        every = max(1, steps // (epochs * CHECKS_AN_EPOCH))
        self._checked_after = [*range(0, steps, every), steps]
        self._best = {name: value.detach().clone() for name, value in parameters.items()}
        self._losses = torch.full([len(self._checked_after)], torch.nan, dtype=torch.float64)
        self.state = {f"best/{name}": value for name, value in self._best.items()}
        self.state["validation"] = self._losses

    @property
    def losses(self) -> dict[int, float]:
        """The loss at each check so far, by the number of steps before the check."""
        checks = zip(self._checked_after, self._losses.tolist(), self._losses.isnan(), strict=True)
        return {step: loss for step, loss, is_to_come in checks if not is_to_come}

    @property
    def best_step(self) -> int:
        """The number of steps that gave the lowest loss. It is 0 if training never helped."""
        return min(self.losses, key=self.losses.__getitem__)

    @property
    def is_due(self) -> bool:
        """Whether the last few checks have brought too little."""
        losses = list(self.losses.values())
        earlier, recent = losses[:-PATIENCE], losses[-PATIENCE:]
        return len(earlier) > 1 and min(recent) > min(earlier) - LEAST_GAIN

    @torch.no_grad()
    def check(self, steps_done: int) -> None:
        """Measure the loss, if it is time to and a checkpoint does not already have it."""
        if steps_done not in self._checked_after or steps_done in self.losses:
            return
        loss = torch.tensor(self._loss()).nan_to_num(torch.inf, torch.inf)
        self._losses[self._checked_after.index(steps_done)] = loss
        if self.best_step == steps_done:
            for name, value in self._parameters.items():
                self._best[name].copy_(value)

    @torch.no_grad()
    def go_back_to_best(self) -> None:
        """Give the parameters the values that had the lowest loss."""
        for name, value in self._parameters.items():
            value.copy_(self._best[name])

    def say_what_is_kept(self, steps: int) -> None:
        """Log the outcome of a training that took so many steps."""
        losses, best = self.losses, self.best_step
        if best:
            message = "Kept step %d of %d, where the validation loss had gone from %.3f to %.3f."
            log.info(message, best, steps, losses[0], losses[best])
        else:
            log.warning(
                "In %d steps, training never helped on the validation data, "
                "so nothing of it is kept. Try a lower learning rate, or more examples.",
                steps,
            )
