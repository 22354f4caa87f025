"""Attention that passes over what a token tree hides, on a CPU.

A node sees only its ancestors, yet a masked attention multiplies the node with every slot of the
tree. Neighbouring nodes share most of their ancestors, so each small block of nodes is given just
the slots that at least one of them sees.
"""

from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention
from transformers import AttentionInterface, AttentionMaskInterface

from pipeline.lm.tree import passes

_NAME = "in_blocks"
# These types of model hand their arguments on to an attention that has no bias or cap.
_FAMILIES = {"llama", "mistral", "qwen2"}
_BLOCK = 96  # nodes


class Block(NamedTuple):
    """Some rows of a pass, the slots that they see, and that part of the mask."""

    rows: slice
    slots: Tensor
    mask: Tensor


def attend_in_blocks(model: Any) -> None:
    """Let a model take `block_arguments`, if that is known to be safe and faster.

    A pass that is not given those arguments runs with ordinary attention.
    """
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
    """Any more arguments that the model takes for a pass with this mask [1, 1, node, slot]."""
    if model.config._attn_implementation != _NAME:
        return {}
    blocks = []
    for run in passes(np.arange(mask.shape[2]), _BLOCK):
        rows = slice(run[0], run[-1] + 1)
        is_seen = (mask[0, 0, rows] == 0).any(0)  # the mask is additive, so 0 hides nothing
        slots = is_seen.nonzero()[:, 0]
        blocks.append(Block(rows, slots, mask[:, :, rows, slots]))
    return {"blocks": blocks}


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
