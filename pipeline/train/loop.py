"""The one training loop.

A step depends only on its number, so a resumed run matches an unbroken one.
"""

import logging
import math
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import torch
from safetensors import SafetensorError
from safetensors import torch as safetensors
from torch import Tensor
from torch.optim import Optimizer

from pipeline.errors import UserError, first_line
from pipeline.io.files import write
from pipeline.io.outputs import remove_partial_files
from pipeline.lm.calls import progress
from pipeline.lm.engine import is_out_of_memory
from pipeline.train.stopping import Stopping

log = logging.getLogger(__name__)

SAVE_EVERY = 20.0  # seconds


def fit(
    parameters: Mapping[str, Tensor],
    optimisers: Sequence[Optimizer],
    backward: Callable[[int], float],
    steps: int,
    rate: Callable[[float], float],
    checkpoint: Path,
    stopping: Stopping | None = None,
) -> list[float]:
    """Train, and return what `backward` reported at each step.

    Args:
        parameters: The tensors that are trained, by name.
        optimisers: The optimisers of the parameters.
        backward: Fills the gradients for the step with this number, and returns a value to report.
        steps: The number of steps.
        rate: Gives the factor on the learning rates, from the share of steps done.
        checkpoint: The file to save to and resume from. Its name must change with anything that
            changes the training. A finished run keeps the file, so that a repeat costs nothing.
        stopping: Ends the training early, and leaves the parameters at their best.
    """
    if stopping:
        parameters = {**parameters, **stopping.state}
    history = _restore(checkpoint, parameters, optimisers)
    if stopping:
        stopping.check(0)
    groups = [(group, group["lr"]) for optimiser in optimisers for group in optimiser.param_groups]
    if history:
        log.info("Resuming from a checkpoint, after step %d of %d.", len(history), steps)
    resumed_at = len(history)
    began = time.time()
    last_saved = time.monotonic()

    def has_ended() -> bool:
        return len(history) == steps or bool(stopping and stopping.is_due)

    with progress("train", steps, done=len(history)) as bar:
        while not has_ended():
            step = len(history)
            for group, peak in groups:
                group["lr"] = peak * rate(step / steps)
            history.append(_checked(backward, step))
            for optimiser in optimisers:
                optimiser.step()
                optimiser.zero_grad()
            if stopping:
                stopping.check(len(history))
            if has_ended() or time.monotonic() - last_saved >= SAVE_EVERY:
                _save(checkpoint, parameters, optimisers, history)
                last_saved = time.monotonic()
            bar.set_postfix_str(f"{history[-1]:.3f}", refresh=False)
            bar.update()
    if resumed_at < len(history):  # so no write that began before this training is still going on
        remove_partial_files(checkpoint.parent, before=began)
    if stopping:
        stopping.go_back_to_best()
    return history


def _checked(backward: Callable[[int], float], step: int) -> float:
    """Run one backward pass. Lack of memory and divergence become errors for the user."""
    try:
        value = backward(step)
    except (RuntimeError, MemoryError) as error:
        if not is_out_of_memory(error):
            raise
        raise UserError(
            f"Out of memory at training step {step + 1}: {first_line(error)}",
            "Use a smaller batch or model.",
        ) from error
    if not math.isfinite(value):
        raise UserError(
            f"Training diverged: step {step + 1} gave {value}.", "Lower the learning rate."
        )
    return value


def _save(
    path: Path,
    parameters: Mapping[str, Tensor],
    optimisers: Sequence[Optimizer],
    history: list[float],
) -> None:
    tensors = {f"parameter/{name}": value for name, value in parameters.items()}
    tensors["history"] = torch.tensor(history, dtype=torch.float64)
    for n, optimiser in enumerate(optimisers):
        for index, state in optimiser.state_dict()["state"].items():
            tensors |= {f"optimiser {n}/{index}/{name}": value for name, value in state.items()}
    on_cpu = {name: value.detach().cpu().contiguous() for name, value in tensors.items()}
    write(path, safetensors.save(on_cpu))


def _restore(
    path: Path, parameters: Mapping[str, Tensor], optimisers: Sequence[Optimizer]
) -> list[float]:
    """Load what `_save` wrote, and return the history. With no sound file, the history is empty."""
    if not path.exists():
        return []
    try:
        tensors = safetensors.load(path.read_bytes())
        values = {name: tensors[f"parameter/{name}"] for name in parameters}
    except (SafetensorError, KeyError) as error:
        log.warning(
            "The checkpoint %s is damaged (%s), so training begins again.", path, first_line(error)
        )
        return []
    with torch.no_grad():
        for name, value in values.items():
            parameters[name].copy_(value)
    for n, optimiser in enumerate(optimisers):
        state: dict[int, dict[str, Tensor]] = {}
        for key in tensors:
            if key.startswith(f"optimiser {n}/"):
                _, index, name = key.split("/")
                state.setdefault(int(index), {})[name] = tensors[key].clone()
        optimiser.load_state_dict(optimiser.state_dict() | {"state": state})
    return tensors["history"].tolist()
