"""The token tree: many token sequences, with every shared prefix stored once."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

Tokens = tuple[int, ...]
Nodes = NDArray[np.int64]

DECODER = -1  # in an encoder-decoder's sequence, parts the prompt from the answer


def shared_length(a: Tokens, b: Tokens) -> int:
    """The length of the longest common prefix, by bisection, since prefixes are long and slices are fast."""
    low, high = 0, min(len(a), len(b))
    while low < high:
        middle = (low + high + 1) // 2
        low, high = (middle, high) if a[low:middle] == b[low:middle] else (low, middle - 1)
    return low


class TokenTree:
    """Nodes are numbered depth first, so the subtree of node i is the range i to ends[i]."""

    def __init__(self, sequences: Sequence[Tokens]) -> None:
        tokens: list[int] = []
        parents: list[int] = []
        depths: list[int] = []
        self.tips = [0] * len(sequences)  # the node at which each sequence ends
        trail: list[int] = []
        previous: Tokens = ()
        for index in sorted(range(len(sequences)), key=sequences.__getitem__):
            sequence = sequences[index]
            del trail[shared_length(previous, sequence) :]
            for token in sequence[len(trail) :]:
                parents.append(trail[-1] if trail else -1)
                depths.append(len(trail))
                trail.append(len(tokens))
                tokens.append(token)
            self.tips[index], previous = trail[-1], sequence

        ends = list(range(1, len(tokens) + 1))
        for node in reversed(range(len(tokens))):
            if parents[node] >= 0:
                ends[parents[node]] = max(ends[parents[node]], ends[node])
        self.tokens, self.parents, self.depths, self.ends = (
            np.array(x) for x in (tokens, parents, depths, ends)
        )
        self.nodes = np.arange(len(tokens))
        self.leaves = self.nodes[self.ends == self.nodes + 1]

    def __len__(self) -> int:
        return len(self.tokens)

    def sees(self, nodes: Nodes, others: Nodes) -> NDArray[np.bool_]:
        """[i, j]: whether others[j] is nodes[i] or an ancestor of it. This is the attention mask."""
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
        """For each node, its number in an `earlier` tree whose keys and values are still held, or -1.

        A wanted node must be computed again to get its logits, and so must all below it.
        """
        found = [-1] * len(self)
        if earlier is not None:
            known = {edge: node for node, edge in enumerate(earlier._edges())}
            again = set(wanted.tolist())
            for node, (parent, token) in enumerate(self._edges()):
                if node not in again and (parent < 0 or found[parent] >= 0):
                    found[node] = known.get((found[parent] if parent >= 0 else -1, token), -1)
        return np.array(found)

    def split(self, wanted: Nodes, leaves: int) -> Iterator[tuple["TokenTree", Nodes]]:
        """Trees with at most so many leaves, each with its share of the wanted nodes, in order."""
        if len(self.leaves) <= leaves:
            yield self, wanted
            return
        for part in passes(np.arange(len(self.leaves)), leaves):
            mine = wanted[np.isin(self.first_leaf(wanted), part)]
            if len(mine):
                tree = TokenTree([self.sequence(node) for node in mine])
                yield tree, np.array(tree.tips)

    def _edges(self) -> Iterator[tuple[int, int]]:
        return zip(self.parents.tolist(), self.tokens.tolist(), strict=True)


def passes(nodes: Nodes, most: int) -> list[Nodes]:
    """Cut nodes into as few runs of even size as hold at most `most` each."""
    return np.array_split(nodes, -(-len(nodes) // most))
