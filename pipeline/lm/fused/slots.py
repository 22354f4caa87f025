"""The nodes that earlier trees have computed, which are kept until their room is needed."""

import numpy as np
import torch

from pipeline.lm.tree import Nodes, TokenTree

_Edge = tuple[int, int]  # the serial number of a node's parent, and the node's token
_ROOT = 0
_PROMPTS_LAST = 3  # fillings of the store, by which a prompt outlasts an utterance


class Slots:
    """Each slot holds one node's keys and values, and its final state if that was ever wanted.

    A node is found by its parent's serial number. No number is given twice, so a node is never
    taken for the child of whichever node has its parent's old slot.

    Args:
        layers: The number of layers.
        key_width: How many numbers a node's keys and values take in one layer.
        state_width: How many numbers a final state takes.
        room: The bytes to use. A larger tree gets what it needs.

    Attributes:
        keys_and_values: For each layer, a row for each slot.
        states: A row for each slot.
        serials: The serial number of the node in each slot.
    """

    def __init__(self, layers: int, key_width: int, state_width: int, room: int) -> None:
        self.keys_and_values = [torch.empty(0, key_width) for _ in range(layers)]
        self.states = torch.empty(0, state_width)
        self.serials = np.zeros(0, dtype=int)
        self._has_state = np.zeros(0, dtype=bool)
        self._last_used = np.zeros(0, dtype=int)  # as the latest serial number at that time
        self._edges: list[_Edge | None] = []
        self._slot_of: dict[_Edge | None, int] = {}
        self._serial = _ROOT
        self._fewest = room // (4 * (layers * key_width + state_width))

    def place(self, tree: TokenTree, wanted: Nodes) -> tuple[Nodes, Nodes]:
        """The slot of each node of a tree, and the nodes that must still be computed."""
        if len(tree) > len(self._edges):
            self._grow(max(self._fewest, len(tree) * 5 // 4))
        slots = self._find(tree)
        is_new = slots < 0
        held = slots[~is_new]
        # A node with no state is part of a prompt, which is likelier to be asked about again.
        worth = self._last_used + np.where(self._has_state, 0, _PROMPTS_LAST * len(self._edges))
        worth[self._last_used == 0], worth[held] = -1, np.iinfo(int).max
        freed = np.argsort(worth, kind="stable")[: is_new.sum()]
        for slot in freed.tolist():
            self._slot_of.pop(self._edges[slot], None)
            self._edges[slot] = None
        self.serials[freed] = self._serial + 1 + np.arange(len(freed))
        self._serial += len(freed)
        slots[is_new] = freed
        self._last_used[slots], self._has_state[freed] = self._serial, False
        return slots, np.union1d(tree.nodes[is_new], wanted[~self._has_state[slots[wanted]]])

    def keep(self, tree: TokenTree, slots: Nodes, nodes: Nodes, with_state: Nodes) -> None:
        """Note that some nodes have been computed. Until then no later tree can find them."""
        parents = tree.parents[nodes]
        serials = np.where(parents < 0, _ROOT, self.serials[slots[parents]])
        edges = zip(serials.tolist(), tree.tokens[nodes].tolist(), strict=True)
        for slot, edge in zip(slots[nodes].tolist(), edges, strict=True):
            self._edges[slot], self._slot_of[edge] = edge, slot
        self._has_state[slots[with_state]] = True

    def forget(self) -> None:
        """Let no later tree find any node that is held."""
        self._slot_of.clear()
        self._last_used[:] = 0

    def _find(self, tree: TokenTree) -> Nodes:
        """Each node's slot, or -1."""
        serials, slots = self.serials.tolist(), []
        for parent, token in zip(tree.parents.tolist(), tree.tokens.tolist(), strict=True):
            if parent < 0:
                slots.append(self._slot_of.get((_ROOT, token), -1))
            elif slots[parent] < 0:
                slots.append(-1)
            else:
                slots.append(self._slot_of.get((serials[slots[parent]], token), -1))
        return np.array(slots)

    def _grow(self, size: int) -> None:
        """Layers are copied one at a time, so that memory never holds the whole store twice."""

        def grown(rows: torch.Tensor) -> torch.Tensor:
            larger = rows.new_empty(size, rows.shape[1])
            larger[:before] = rows[:before]
            return larger

        before = len(self._edges)
        for layer, rows in enumerate(self.keys_and_values):
            self.keys_and_values[layer] = grown(rows)
        self.states = grown(self.states)
        self.serials, self._has_state, self._last_used = (
            np.pad(values, (0, size - before))
            for values in (self.serials, self._has_state, self._last_used)
        )
        self._edges += [None] * (size - before)
