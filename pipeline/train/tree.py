"""A training batch as one token tree, with no padding and each shared prefix computed once."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from pipeline.lm.hf.common import attention_mask
from pipeline.lm.tree import Tokens, TokenTree

FAMILIES = {"llama", "mistral", "qwen2"}  # types of model that are known to take a tree
MOST_NODES = 1024  # attention over a larger tree would cost more than the tree saves


def response_logits(model: Any, examples: Sequence[tuple[Tokens, Tokens]]) -> list[Tensor] | None:
    """The logits that predict each response's tokens, or None if plain rows must be used.

    Args:
        model: A model whose attention has no window.
        examples: The tokens of each prompt and its response.
    """
    tree = TokenTree([prompt + response[:-1] for prompt, response in examples])
    if model.config.model_type not in FAMILIES or len(tree) > MOST_NODES:
        return None
    paths = [
        tree.path(tip)[len(prompt) - 1 :]
        for tip, (prompt, _) in zip(tree.tips, examples, strict=True)
    ]
    wanted, device = np.unique(np.concatenate(paths)), model.device
    logits = model(
        input_ids=torch.tensor(tree.tokens, device=device)[None],
        position_ids=torch.tensor(tree.depths, device=device)[None],
        attention_mask=attention_mask(tree, tree.nodes, tree.nodes, model.dtype, device),
        use_cache=False,
        logits_to_keep=torch.tensor(wanted, device=device),
    ).logits[0]
    rows = logits[np.searchsorted(wanted, np.concatenate(paths)).tolist()]
    return list(rows.split([len(path) for path in paths]))
