"""Where torch computes."""

import torch

from pipeline.errors import UserError, first_line
from pipeline.lm.spec import Compute


def torch_device(compute: Compute) -> torch.device:
    """The device that the settings choose. This also sets the number of threads."""
    if compute.threads:
        torch.set_num_threads(compute.threads)
    name = _best_available() if compute.device == "auto" else compute.device
    try:
        return torch.zeros(1, device=name).device
    except (RuntimeError, AssertionError, ImportError) as error:
        raise UserError(
            f"The device '{name}' is not available: {first_line(error)}",
            "Set compute.device to auto, cpu, cuda or mps.",
        ) from error


def _best_available() -> str:
    if torch.cuda.is_available():
        return "cuda"
    if torch.backends.mps.is_available():
        return "mps"
    return "cpu"
