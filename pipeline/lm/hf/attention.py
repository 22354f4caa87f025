"""Attention that passes over what a token tree hides, on a CPU.

A node sees only its ancestors, yet a masked attention multiplies it with every slot of the tree. Neighbouring nodes
share most of their ancestors, so each small block of them is given just the slots that one of them sees.
"""

from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention
from transformers import AttentionInterface, AttentionMaskInterface

from pipeline.lm.tree import passes

_NAME = "in_blocks"
_FAMILIES = {
    "llama",
    "mistral",
    "qwen2",
}  # which hand their arguments on to an attention with no bias or cap
_BLOCK = 96  # nodes


class Block(NamedTuple):
    """Some rows of a pass, the slots that they see, and that part of the mask."""

    rows: slice
    slots: Tensor
    mask: Tensor


def attend_in_blocks(model: Any) -> None:
    """Let a model take `block_arguments`, where that is known to be safe and faster. Without them it runs as before."""
    config = model.config
    if (
        model.device.type == "cpu"
        and config.model_type in _FAMILIES
        and config._attn_implementation == "sdpa"
    ):
        AttentionInterface.register(_NAME, _attention)
        AttentionMaskInterface.register(_NAME, AttentionMaskInterface()["sdpa"])
        model.set_attn_implementation(_NAME)


def block_arguments(model: Any, mask: Tensor) -> dict[str, list[Block]]:
    """More arguments for a forward pass with an additive mask [1, 1, node, slot], if the model takes them."""
    if model.config._attn_implementation != _NAME:
        return {}
    rows = [slice(part[0], part[-1] + 1) for part in passes(np.arange(mask.shape[2]), _BLOCK)]
    seen = [(mask[0, 0, some] == 0).any(0).nonzero()[:, 0] for some in rows]
    return {
        "blocks": [
            Block(some, slots, mask[:, :, some, slots])
            for some, slots in zip(rows, seen, strict=True)
        ]
    }


def _attention(
    module: Any,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    mask: Any,
    blocks: list[Block] | None = None,
    **options: Any,
) -> Any:
    if blocks is None:
        return AttentionInterface()["sdpa"](module, query, key, value, mask, **options)
    parts = [
        scaled_dot_product_attention(
            query[:, :, block.rows],
            key.index_select(2, block.slots),
            value.index_select(2, block.slots),
            block.mask,
            scale=options["scaling"],
            enable_gqa=True,
        ).transpose(1, 2)
        for block in blocks
    ]
    return torch.cat(parts, 1), None
