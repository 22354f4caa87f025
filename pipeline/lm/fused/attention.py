"""Attention on a token tree, with little work on what the tree hides.

A node sees only its ancestors. Those that all nodes of a pass share are the trunk, such as the
instructions and examples, and the trunk takes one large product with no mask. For the other
ancestors, neighbouring nodes form blocks, and each block is given only what its nodes see.
"""

from collections.abc import Iterator
from itertools import product

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from pipeline.lm.fused.linear import unpacked
from pipeline.lm.tree import Nodes, TokenTree

SHORTEST_TRUNK = 48  # nodes; a shorter one is left to the blocks
_BLOCK_ROWS = (4, 8, 16, 32, 64, 128)
_BLOCK_WIDTHS = (1.25, 2, 4)  # in multiples of what one node sees
_ROWS_TO_GATHER = 6  # fetching a slot for a block costs about as much as this many rows' use of it


def trunk_of(tree: TokenTree, nodes: Nodes) -> Nodes:
    """The trunk of a pass. Nodes are in depth-first order, so its first and last decide that."""
    earlier = tree.nodes[: nodes[0]]
    trunk = earlier[tree.ends[earlier] > nodes[-1]]
    return trunk if len(trunk) >= SHORTEST_TRUNK else trunk[:0]


class Trunk:
    """A trunk's keys and values in one layer, as the weights of linear layers.

    Args:
        held: The keys and values, as [node, key or value, head, feature].
    """

    def __init__(self, held: Tensor) -> None:
        # A last node of zeros stands for all that a query sees beyond the trunk.
        keys, values = torch.cat([held, torch.zeros_like(held[:1])]).permute(1, 2, 0, 3)
        # Unpacked weights are read fastest when their columns lie together in memory.
        self._heads = list(zip(keys.mT.contiguous().mT, values.contiguous().mT, strict=True))

    def join(self, queries: Tensor, beyond: Tensor, log_weights: Tensor) -> None:
        """Turn attention to the nodes beyond the trunk, in place, into attention to all.

        Args:
            queries: As [head, query, feature].
            beyond: What each query reads beyond the trunk, in the same shape.
            log_weights: The log of each query's total weight there, before the softmax.
        """
        for head, (keys, values) in enumerate(self._heads):
            weights = unpacked(queries[head], keys)
            weights[:, -1] = log_weights[head]
            torch.softmax(weights, -1, out=weights)
            beyond[head].mul_(weights[:, -1:]).add_(unpacked(weights, values))


class Blocks:
    """How the nodes of one pass attend. Blocks are padded to one size, to run as one batch.

    Args:
        tree: The tree.
        nodes: The nodes that attend, in ascending order.
        trunk: Ancestors of all those nodes, which the blocks leave out.
        slots: The slot of each node of the tree.
        group: How many query heads share one head of keys.
    """

    def __init__(
        self, tree: TokenTree, nodes: Nodes, trunk: Nodes, slots: Nodes, group: int
    ) -> None:
        others = tree.nodes[trunk[-1] + 1 if len(trunk) else 0 : nodes[-1] + 1]
        others = others[nodes[np.searchsorted(nodes, others)] < tree.ends[others]]
        sees = tree.sees(nodes, others)
        starts = _starts_of_blocks(sees)
        sizes = np.diff(starts, append=len(nodes))
        # A short block repeats its last row, and a narrow one repeats its first slot, masked.
        rows = starts[:, None] + np.minimum(np.arange(sizes.max()), sizes[:, None] - 1)
        in_block = np.logical_or.reduceat(sees, starts)
        columns = np.argsort(~in_block, kind="stable")[:, : in_block.sum(1).max()]
        is_seen = sees[rows[:, :, None], columns[:, None, :]]
        columns = np.where(is_seen.any(1), columns, columns[:, :1])

        self._rows = torch.from_numpy(rows.ravel())
        self._unpadded = torch.from_numpy(np.searchsorted(rows.ravel(), np.arange(len(nodes))))
        self._slots = torch.from_numpy(slots[others[columns]])
        mask = np.where(is_seen, np.float32(0), np.float32(-np.inf))
        self._mask = torch.from_numpy(mask.repeat(group, axis=1))[:, None]

    def attend(self, queries: Tensor, held: Tensor, trunk: Trunk | None) -> Tensor:
        """What each node reads from its ancestors, as [node, feature].

        Args:
            queries: Scaled already, as [node, head of keys, head in its group, feature].
            held: The keys and values in each slot.
            trunk: The trunk, if there is one.
        """
        nodes, heads, group, width = queries.shape
        blocks = len(self._slots)
        queries = queries.transpose(0, 1).contiguous()
        in_blocks = queries.index_select(1, self._rows).view(heads, blocks, -1, width)
        seen = held.index_select(0, self._slots.ravel()).view(blocks, -1, 2, heads, width)
        keys, values = seen.permute(2, 0, 3, 1, 4)
        # Unlike the public function, this one also gives each query's total weight.
        read, log_weights = torch.ops.aten._scaled_dot_product_flash_attention_for_cpu(
            in_blocks.transpose(0, 1), keys, values, attn_mask=self._mask, scale=1.0
        )
        read = self._by_head(read, group)
        if trunk:
            trunk.join(queries.flatten(1, 2), read, self._by_head(log_weights, group))
        return read.view(heads, nodes, -1).transpose(0, 1).reshape(nodes, -1)

    def _by_head(self, padded: Tensor, group: int) -> Tensor:
        """From [block, head, padded query, ...] to [head, query, ...]."""
        by_node = padded.transpose(0, 1).flatten(1, 2).unflatten(1, (-1, group))
        return by_node.index_select(1, self._unpadded).flatten(1, 2)


def _starts_of_blocks(sees: NDArray[np.bool_]) -> Nodes:
    """The first row of each block, under whichever limits of height and width cost least."""
    alone = sees.sum(1)
    # Rows are in depth-first order, so what the last row did not see, no earlier row saw.
    added = np.cumsum(np.append(0, (sees[1:] & ~sees[:-1]).sum(1)))

    def cut(height: int, width: float) -> Iterator[int]:
        ends = np.searchsorted(added, width - alone + added, side="right").tolist()
        start = 0
        while start < len(sees):
            yield start
            start = min(ends[start], start + height)

    def cost(starts: Nodes) -> int:
        lasts = np.append(starts[1:], len(sees)) - 1
        width = (alone[starts] + added[lasts] - added[starts]).max()
        return len(starts) * width * ((lasts - starts).max() + _ROWS_TO_GATHER)

    limits = product(_BLOCK_ROWS, alone.max() * np.array(_BLOCK_WIDTHS))
    return min((np.fromiter(cut(rows, width + rows), int) for rows, width in limits), key=cost)
