"""Faster linear layers on x86 processors.

The default matrix multiply rearranges the weights on every call. That is much of its cost when a
pass has few tokens, as in beam search. oneDNN can rearrange the weights once, in advance. The
arithmetic stays float32.

Many processors have no instructions for half precision, and imitate them several times more slowly
than they multiply in float32. There, half-precision weights are widened as they are used.
"""

import os
import platform
from typing import Any

import torch
from torch import Tensor, nn

# These types of model only ever call their linear layers, and never read the layers' weights.
_READ_NO_WEIGHTS = {"idefics3", "llama", "mistral", "qwen2"}
_TYPICAL_ROWS = 256
_WIDENED_ROWS = 512
_KEPT_KERNELS = 32


class _PackedLinear(nn.Module):
    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        self.packed = torch.ops.mkldnn._reorder_linear_weight(linear.weight.detach(), _TYPICAL_ROWS)
        self.bias, self.width = linear.bias, linear.out_features

    def forward(self, x: Tensor) -> Tensor:
        if not x.numel():
            return x.new_empty(*x.shape[:-1], self.width)
        return torch.ops.mkldnn._linear_pointwise(x, self.packed, self.bias, "none", [], "")


class _WideningLinear(nn.Linear):
    """Keeps its weights in half precision, and multiplies in float32, some rows at a time."""

    def forward(self, x: Tensor) -> Tensor:
        wide = x.float()
        parts = [wide @ rows.float().T for rows in self.weight.split(_WIDENED_ROWS)]
        product = torch.cat(parts, dim=-1)
        return (product if self.bias is None else product + self.bias).to(x.dtype)


def keep_few_kernels() -> None:
    """Bound oneDNN's and torch's stores of kernels, which read these variables at their first use.

    Each number of rows gets a half-precision kernel of its own, and the default 1,024 kernels take
    hundreds of megabytes. Making a kernel again takes little time beside running it.
    """
    for variable in ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"):
        os.environ.setdefault(variable, str(_KEPT_KERNELS))


def pack_linear_layers(model: Any) -> None:
    """Replace the model's linear layers for inference, if that is known to be safe and faster."""
    if _lacks_half_arithmetic(model):
        for module in model.modules():
            if type(module) is nn.Linear:
                module.__class__ = _WideningLinear
    elif _suits_packing(model) and machine_can_pack():
        names = [name for name, module in model.named_modules() if type(module) is nn.Linear]
        for name in names:
            model.set_submodule(name, _PackedLinear(model.get_submodule(name)))


def _lacks_half_arithmetic(model: Any) -> bool:
    if model.device.type != "cpu" or model.dtype == torch.float32 or not machine_can_pack():
        return False
    kind = "bf16" if model.dtype == torch.bfloat16 else "fp16"
    return not getattr(torch.ops.mkldnn, f"_is_mkldnn_{kind}_supported")()


def _suits_packing(model: Any) -> bool:
    return (
        model.device.type == "cpu"
        and model.dtype == torch.float32
        and model.config.model_type in _READ_NO_WEIGHTS
        # A peft layer reads the weights of its base layer.
        and not any(hasattr(module, "base_layer") for module in model.modules())
    )


def machine_can_pack() -> bool:
    """Whether this is an x86 processor, and torch has oneDNN's linear layers for it."""
    return (
        platform.machine().lower() in {"x86_64", "amd64"}
        and torch.backends.mkldnn.is_available()
        and hasattr(torch.ops.mkldnn, "_linear_pointwise")
    )
