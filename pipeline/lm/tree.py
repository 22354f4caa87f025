"""The token tree: many token sequences, with every shared prefix stored once."""

import math
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

Tokens = tuple[int, ...]
Nodes = NDArray[np.int64]

DECODER = -1  # in an encoder-decoder's sequence, parts the prompt from the answer


def shared_length(a: Tokens, b: Tokens) -> int:
    """The length of the longest common prefix.

    It is found by bisection, since prefixes are long and slices are fast to compare.
    """
    low, high = 0, min(len(a), len(b))
    while low < high:
        middle = (low + high + 1) // 2
        if a[low:middle] == b[low:middle]:
            low = middle
        else:
            high = middle - 1
    return low


class TokenTree:
    """A tree with one node for each distinct prefix of some sequences.

    Nodes are numbered depth first, so the subtree of node i is `range(i, ends[i])`.

    Attributes:
        tokens: Each node's token.
        parents: Each node's parent, or -1 for a root.
        depths: Each node's position in its sequences.
        ends: For each node, the number just past its last descendant.
        tips: The node at which each sequence ends.
        leaves: The nodes that have no child.
    """

    def __init__(self, sequences: Sequence[Tokens]) -> None:
        tokens: list[int] = []
        parents: list[int] = []
        depths: list[int] = []
        self.tips = [0] * len(sequences)
        trail: list[int] = []  # the nodes of the latest sequence, from the root down
        previous: Tokens = ()
        for index in sorted(range(len(sequences)), key=sequences.__getitem__):
            sequence = sequences[index]
            del trail[shared_length(previous, sequence) :]
            for token in sequence[len(trail) :]:
                parents.append(trail[-1] if trail else -1)
                depths.append(len(trail))
                trail.append(len(tokens))
                tokens.append(token)
            self.tips[index] = trail[-1]
            previous = sequence

        ends = list(range(1, len(tokens) + 1))
        for node in reversed(range(len(tokens))):
            if parents[node] >= 0:
                ends[parents[node]] = max(ends[parents[node]], ends[node])
        self.tokens = np.array(tokens)
        self.parents = np.array(parents)
        self.depths = np.array(depths)
        self.ends = np.array(ends)
        self.nodes = np.arange(len(tokens))
        self.leaves = self.nodes[self.ends == self.nodes + 1]

    def __len__(self) -> int:
        return len(self.tokens)

    def sees(self, nodes: Nodes, others: Nodes) -> NDArray[np.bool_]:
        """The attention mask: [i, j] is whether others[j] is nodes[i] or one of its ancestors."""
        return (others <= nodes[:, None]) & (nodes[:, None] < self.ends[others])

    def path(self, node: int) -> Nodes:
        """The nodes from the root down to `node`."""
        return self.nodes[self.sees(np.array([node]), self.nodes)[0]]

    def sequence(self, node: int) -> Tokens:
        """The tokens from the root down to `node`."""
        return tuple(self.tokens[self.path(node)].tolist())

    def first_leaf(self, nodes: Nodes) -> Nodes:
        """For each node, the index in `leaves` of the first leaf below it."""
        return np.searchsorted(self.leaves, nodes)

    def reusable(self, earlier: "TokenTree | None", wanted: Nodes) -> Nodes:
        """Each node's number in an `earlier` tree whose keys and values are still held, or -1.

        A wanted node must be computed again to get its logits, and so must all the nodes below it.
        """
        old_numbers = [-1] * len(self)
        if earlier is not None:
            old_nodes = {edge: node for node, edge in enumerate(earlier._edges())}
            recomputed = set(wanted.tolist())
            for node, (parent, token) in enumerate(self._edges()):
                if node not in recomputed and (parent < 0 or old_numbers[parent] >= 0):
                    old_parent = old_numbers[parent] if parent >= 0 else -1
                    old_numbers[node] = old_nodes.get((old_parent, token), -1)
        return np.array(old_numbers)

    def split(self, wanted: Nodes, leaves: int) -> Iterator[tuple["TokenTree", Nodes]]:
        """Trees with at most so many leaves, each with its share of the wanted nodes, in order."""
        if len(self.leaves) <= leaves:
            yield self, wanted
            return
        for part in passes(np.arange(len(self.leaves)), leaves):
            wanted_in_part = wanted[np.isin(self.first_leaf(wanted), part)]
            if len(wanted_in_part):
                tree = TokenTree([self.sequence(node) for node in wanted_in_part])
                yield tree, np.array(tree.tips)

    def _edges(self) -> Iterator[tuple[int, int]]:
        return zip(self.parents.tolist(), self.tokens.tolist(), strict=True)


def passes(nodes: Nodes, most: int) -> list[Nodes]:
    """Cut nodes into the fewest runs of about equal size that hold at most `most` nodes each."""
    return np.array_split(nodes, math.ceil(len(nodes) / most))
