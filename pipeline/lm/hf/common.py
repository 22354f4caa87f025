"""What the causal and encoder-decoder back ends share: tree masks, and plain batches."""

from collections.abc import Callable, Iterator

import numpy as np
import torch
from torch import Tensor

from pipeline.lm.tree import Nodes, TokenTree


def attention_mask(
    tree: TokenTree, nodes: Nodes, slots: Nodes, dtype: torch.dtype, device: torch.device
) -> Tensor:
    """An additive mask [1, 1, node, slot], under which a node sees itself and its ancestors.

    A slot is a place in the model's cache of keys and values. `slots` gives the node in each.
    """
    hidden = torch.from_numpy(~tree.sees(nodes, slots)).to(device)
    zeros = torch.zeros(hidden.shape, dtype=dtype, device=device)
    return zeros.masked_fill(hidden, torch.finfo(dtype).min)[None, None]


def plain_logits(
    forward: Callable[[Tensor, Tensor], Tensor], tree: TokenTree, wanted: Nodes, pass_tokens: int
) -> Iterator[Tensor]:
    """Run each leaf's sequence as a row of a batch, for a model that cannot take the tree.

    Rows are padded on the right, where a causal model cannot see the padding, so no mask is needed.

    Args:
        forward: Given token ids [row, position] and some positions, gives the logits there.
        tree: The sequences.
        wanted: The nodes whose logits are yielded.
        pass_tokens: About how many tokens a batch holds.
    """
    leaf_of = tree.first_leaf(wanted)
    leaves = np.unique(leaf_of)
    longest = int(tree.depths.max()) + 1
    batch_size = max(1, pass_tokens // longest)
    for first in range(0, len(leaves), batch_size):
        batch = leaves[first : first + batch_size]
        sequences = [torch.tensor(tree.sequence(leaf)) for leaf in tree.leaves[batch]]
        ids = torch.nn.utils.rnn.pad_sequence(sequences, batch_first=True)
        in_batch = np.isin(leaf_of, batch)
        rows = np.searchsorted(batch, leaf_of[in_batch])
        positions, columns = np.unique(tree.depths[wanted[in_batch]], return_inverse=True)
        logits = forward(ids, torch.from_numpy(positions))
        yield logits[rows.tolist(), columns.tolist()]
