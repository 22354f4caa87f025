"""The one training loop. A step depends only on its number, so a resumed run matches an unbroken one."""

import logging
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

log = logging.getLogger(__name__)

SAVE_EVERY = 20.0  # seconds


def fit(
    parameters: Mapping[str, Tensor],
    optimisers: Sequence[Optimizer],
    backward: Callable[[int], float],
    steps: int,
    rate: Callable[[float], float],
    checkpoint: Path,
) -> list[float]:
    """Train, and return what `backward` reported at each step.

    `backward(step)` fills the gradients. `rate` scales the learning rates, given the share of steps done.
    The checkpoint's name must change with anything that changes the training. A finished run keeps its
    checkpoint, so that repeating it costs nothing.
    """
    history = _restore(checkpoint, parameters, optimisers)
    groups = [(group, group["lr"]) for optimiser in optimisers for group in optimiser.param_groups]
    if history:
        log.info("Resuming from a checkpoint, after step %d of %d.", len(history), steps)
    resumed_at, began, saved = len(history), time.time(), time.monotonic()
    with progress("train", steps, done=len(history)) as bar:
        for step in range(len(history), steps):
            for group, peak in groups:
                group["lr"] = peak * rate(step / steps)
            history.append(_checked(backward, step))
            for optimiser in optimisers:
                optimiser.step()
                optimiser.zero_grad()
            if step == steps - 1 or time.monotonic() - saved >= SAVE_EVERY:
                _save(checkpoint, parameters, optimisers, history)
                saved = time.monotonic()
            bar.set_postfix_str(f"{history[-1]:.3f}", refresh=False)
            bar.update()
    if resumed_at < steps:  # so no write that began before this training is still going on
        remove_partial_files(checkpoint.parent, before=began)
    return history


def _checked(backward: Callable[[int], float], step: int) -> float:
    try:
        value = backward(step)
    except (RuntimeError, MemoryError) as error:
        if not is_out_of_memory(error):
            raise
        raise UserError(
            f"Out of memory at training step {step + 1}: {first_line(error)}",
            "Use a smaller batch or model.",
        ) from error
    if not abs(value) < float("inf"):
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
    write(
        path,
        safetensors.save(
            {name: value.detach().cpu().contiguous() for name, value in tensors.items()}
        ),
    )


def _restore(
    path: Path, parameters: Mapping[str, Tensor], optimisers: Sequence[Optimizer]
) -> list[float]:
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
