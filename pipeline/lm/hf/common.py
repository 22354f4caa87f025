"""What the causal and encoder-decoder back ends share: tree masks, and plain batches as the fallback."""

from collections.abc import Callable, Iterator

import numpy as np
import torch
from torch import Tensor

from pipeline.lm.tree import Nodes, TokenTree


def attention_mask(
    tree: TokenTree, nodes: Nodes, slots: Nodes, dtype: torch.dtype, device: torch.device
) -> Tensor:
    """An additive mask [1, 1, node, slot], under which a node sees itself and its ancestors."""
    hidden = torch.from_numpy(~tree.sees(nodes, slots)).to(device)
    return torch.zeros(hidden.shape, dtype=dtype, device=device).masked_fill(
        hidden, torch.finfo(dtype).min
    )[None, None]


def plain_logits(
    forward: Callable[[Tensor, Tensor], Tensor], tree: TokenTree, wanted: Nodes, pass_tokens: int
) -> Iterator[Tensor]:
    """Run each leaf's sequence as a row of a batch. `forward(ids, positions)` gives logits at those positions.

    Rows are padded on the right, where a causal model cannot see the padding, so no mask is needed.
    """
    leaf_of = tree.first_leaf(wanted)
    leaves = np.unique(leaf_of)
    rows = max(1, pass_tokens // (int(tree.depths.max()) + 1))
    for first in range(0, len(leaves), rows):
        batch = leaves[first : first + rows]
        sequences = [torch.tensor(tree.sequence(leaf)) for leaf in tree.leaves[batch]]
        mine = np.isin(leaf_of, batch)
        positions, column = np.unique(tree.depths[wanted[mine]], return_inverse=True)
        logits = forward(
            torch.nn.utils.rnn.pad_sequence(sequences, batch_first=True),
            torch.from_numpy(positions),
        )
        yield logits[np.searchsorted(batch, leaf_of[mine]).tolist(), column.tolist()]
