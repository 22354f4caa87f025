"""The fused model on the token tree."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from pipeline.lm.fused.attention import Blocks, Trunk, trunk_of
from pipeline.lm.fused.layers import Layer, Norm, Rotary, Shape, Weights
from pipeline.lm.fused.linear import Linear
from pipeline.lm.fused.slots import Slots
from pipeline.lm.tree import Nodes, Tokens, TokenTree, passes

ROOM = 256 * 2**20  # bytes for the nodes of earlier trees
# The system hands out a larger tensor afresh each time, and clearing it takes long.
_LOGITS_AT_ONCE = 6 * 2**20


class FusedBackend:
    """See `pipeline.lm.backend.Backend`.

    Args:
        weights: The checkpoint's tensors.
        config: The model's config.
        linear: The type of the linear layers. The last one, which gives the logits, is float32.
    """

    device = "cpu"
    takes_tree = True
    caution = ""
    switch: int | None = None

    def __init__(self, weights: Weights, config: Any, linear: type[Linear] = Linear) -> None:
        def of_layer(number: int, name: str) -> Any:
            return weights(f"model.layers.{number}.{name}")

        numbers = range(config.num_hidden_layers)
        self._embeddings = weights("model.embed_tokens.weight")
        self._layers = [Layer(partial(of_layer, number), config, linear) for number in numbers]
        self._norm = Norm(weights("model.norm.weight"), config)
        self._head = Linear(
            self._embeddings if config.tie_word_embeddings else weights("lm_head.weight")
        )
        self._shape, self._rotary = Shape(config), Rotary(config)
        key_width = 2 * self._shape.heads * self._shape.width
        self._slots = Slots(len(numbers), key_width, config.hidden_size, ROOM)
        self._last_trunk: tuple[int, list[Trunk]] = (-1, [])

    def logits(self, tree: TokenTree, wanted: Nodes, pass_tokens: int) -> Iterator[Tensor]:
        slots = self._compute(tree, wanted, pass_tokens)
        most = max(1, min(pass_tokens, _LOGITS_AT_ONCE // len(self._embeddings)))
        for nodes in passes(wanted, most):
            yield self._head(self._slots.states[torch.from_numpy(slots[nodes])])

    def mean_states(
        self, sequences: Sequence[Tokens], starts: Sequence[int], pass_tokens: int
    ) -> list[Tensor]:
        tree = TokenTree(sequences)
        slots = self._compute(tree, tree.nodes, pass_tokens)
        paths = [tree.path(tip)[start:] for tip, start in zip(tree.tips, starts, strict=True)]
        return [self._slots.states[torch.from_numpy(slots[path])].mean(0) for path in paths]

    def forget(self) -> None:
        """Make the next tree start from nothing."""
        self._slots.forget()

    @torch.inference_mode()
    def _compute(self, tree: TokenTree, wanted: Nodes, pass_tokens: int) -> Nodes:
        """Compute what the slots lack of a tree, and return each node's slot."""
        slots, todo = self._slots.place(tree, wanted)
        for nodes in passes(todo, pass_tokens) if len(todo) else ():
            is_wanted = np.isin(nodes, wanted)
            self._pass(tree, slots, nodes, is_wanted)
            self._slots.keep(tree, slots, nodes, nodes[is_wanted])
        return slots

    def _pass(self, tree: TokenTree, slots: Nodes, nodes: Nodes, is_wanted: Any) -> None:
        trunk = trunk_of(tree, nodes)
        blocks = Blocks(tree, nodes, trunk, slots, self._shape.group)
        own_slots = torch.from_numpy(slots[nodes])
        rotation = self._rotary(torch.from_numpy(tree.depths[nodes]))
        x = self._embeddings[torch.from_numpy(tree.tokens[nodes])]
        trunks = self._trunks(slots[trunk])
        for layer, held, in_layer in zip(
            self._layers, self._slots.keys_and_values, trunks, strict=True
        ):
            queries, keys_and_values = layer.begin(x, rotation)
            held.index_copy_(0, own_slots, keys_and_values)
            if layer is self._layers[-1] and not is_wanted.all():
                # Of the other nodes, only the keys and values are ever read.
                if not is_wanted.any():
                    return
                x, queries, own_slots = x[is_wanted], queries[is_wanted], own_slots[is_wanted]
                blocks = Blocks(tree, nodes[is_wanted], trunk, slots, self._shape.group)
            x = layer.finish(x, blocks.attend(queries, held, in_layer))
        self._slots.states.index_copy_(0, own_slots, self._norm(x))

    def _trunks(self, slots: Nodes) -> Sequence[Trunk | None]:
        """A trunk in each layer. The last trunk is kept, since the next pass often has the same."""
        if not len(slots):
            return [None] * len(self._layers)
        serial = int(self._slots.serials[slots[-1]])
        if serial != self._last_trunk[0]:
            self._last_trunk = -1, []  # first, so that two are never in memory at once
            rows, shape = torch.from_numpy(slots), (-1, 2, self._shape.heads, self._shape.width)
            layers = self._slots.keys_and_values
            self._last_trunk = serial, [Trunk(x.index_select(0, rows).view(shape)) for x in layers]
        return self._last_trunk[1]
