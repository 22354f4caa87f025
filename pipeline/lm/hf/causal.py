"""Decoder-only models on the token tree.

A node's depth is its position, and the attention mask lets a node see only itself and its
ancestors. A slot is a node's place in the model's cache of keys and values.
"""

import logging
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from inspect import signature
from typing import Any

import numpy as np
import torch
from torch import Tensor
from transformers import DynamicCache

from pipeline.lm.hf.attention import block_arguments
from pipeline.lm.hf.common import attention_mask, plain_logits
from pipeline.lm.hf.placement import input_device
from pipeline.lm.hf.states import Brancher
from pipeline.lm.hf.vocabulary import switch_of, window_of
from pipeline.lm.tree import Nodes, Tokens, TokenTree, passes

log = logging.getLogger(__name__)

_ATTENTION_LAYERS = {"full_attention", "sliding_attention", "chunked_attention"}
_Read = Callable[..., Tensor]  # one forward pass, and what it gives at some positions


@dataclass(frozen=True)
class _Held:
    """The keys and values of the last tree."""

    tree: TokenTree
    slot_of: Nodes
    cache: Any


class CausalBackend:
    """See `pipeline.lm.backend.Backend`."""

    caution = ""

    def __init__(self, model: Any) -> None:
        self.model = model
        self._place = input_device(model)
        self.device = self._place.type
        self._arguments = signature(model.forward).parameters
        config = model.config.get_text_config()
        self.takes_tree = "position_ids" in self._arguments and _may_take_tree(config)
        self.switch = switch_of(config)
        self._window = window_of(config) or np.inf
        self._most_slots = _most_slots(config)
        self._warned = False
        self._held: _Held | None = None
        # What serves where the tree cannot, once the check at load has allowed it
        self.brancher: Brancher | None = None

    @property
    def may_need_states(self) -> bool:
        """Whether some input cannot take the tree, and could go on from a saved state."""
        is_limited = not self.takes_tree or min(self._window, self._most_slots) < np.inf
        return is_limited and self.switch is None

    def logits(self, tree: TokenTree, wanted: Nodes, pass_tokens: int) -> Iterator[Tensor]:
        if self.brancher and not self._suits_tree(tree):
            return self.brancher.logits(self.resume, tree, wanted, pass_tokens)
        return self._rows(self._logits_at, tree, wanted, pass_tokens)

    def mean_states(
        self, sequences: Sequence[Tokens], starts: Sequence[int], pass_tokens: int
    ) -> list[Tensor]:
        tree = TokenTree(sequences)
        states = torch.cat(list(self._rows(self._states_at, tree, tree.nodes, pass_tokens))).float()
        paths = [tree.path(tip)[start:] for tip, start in zip(tree.tips, starts, strict=True)]
        return [states[self._tensor(path)].mean(0) for path in paths]

    def resume(self, ids: Tensor, positions: Tensor, cache: Any) -> tuple[Tensor, Any]:
        """See `pipeline.lm.hf.states.Forward`."""
        ids, positions = ids.to(self._place), positions.to(self._place)
        cache = DynamicCache(config=self.model.config) if cache is None else cache
        return self._logits_at(positions, input_ids=ids, cache=cache, use_cache=True), cache

    def _suits_tree(self, tree: TokenTree) -> bool:
        return self.takes_tree and tree.depths.max() < self._window and len(tree) < self._most_slots

    def _rows(
        self, read: _Read, tree: TokenTree, wanted: Nodes, pass_tokens: int
    ) -> Iterator[Tensor]:
        """What `read` gives at the wanted nodes: on the tree if possible, else in plain batches."""
        if self._suits_tree(tree):
            return self._tree_rows(read, tree, wanted, pass_tokens)
        if self.takes_tree and not self._warned:
            self._warned = True
            window = min(self._window, self._most_slots)
            log.warning(
                "Input longer than the model's window of %d tokens runs in slower, plain batches.",
                window,
            )

        def forward(ids: Tensor, positions: Tensor) -> Tensor:
            ids, positions = ids.to(self._place), positions.to(self._place)
            return read(
                positions, input_ids=ids, attention_mask=torch.ones_like(ids), use_cache=False
            )

        return plain_logits(forward, tree, wanted, pass_tokens)

    def _tree_rows(
        self, read: _Read, tree: TokenTree, wanted: Nodes, pass_tokens: int
    ) -> Iterator[Tensor]:
        held, self._held = self._held, None  # so that a failed pass leaves nothing behind
        old_numbers = tree.reusable(held.tree if held else None, wanted)
        slots = tree.nodes[old_numbers >= 0]  # the node in each slot of the cache
        new_nodes = tree.nodes[old_numbers < 0]
        cache = DynamicCache()
        if held and len(slots):
            cache = held.cache
            kept_slots = self._tensor(held.slot_of[old_numbers[slots]])
            for layer in held.cache.layers:
                kept_slots = kept_slots.to(layer.keys.device)  # layers may be on several cards
                layer.keys = layer.keys.index_select(2, kept_slots)
                layer.values = layer.values.index_select(2, kept_slots)
        del held

        for nodes in passes(new_nodes, pass_tokens):
            slots = np.concatenate([slots, nodes])
            mask = attention_mask(tree, nodes, slots, self.model.dtype, self._place)
            wanted_positions = np.flatnonzero(np.isin(nodes, wanted))
            rows = read(
                self._tensor(wanted_positions),
                input_ids=self._tensor(tree.tokens[nodes])[None],
                position_ids=self._tensor(tree.depths[nodes])[None],
                attention_mask=mask,
                cache=cache,
                use_cache=True,
                **block_arguments(self.model, mask),
            )[0]
            if len(rows):
                yield rows
        self._held = _Held(tree, np.argsort(slots), cache)

    def _states_at(self, positions: Tensor, **inputs: Any) -> Tensor:
        return self.model.base_model(**inputs).last_hidden_state[:, positions]

    def _logits_at(self, positions: Tensor, **inputs: Any) -> Tensor:
        if "logits_to_keep" in self._arguments:
            return self.model(**inputs, logits_to_keep=positions).logits
        return self.model(**inputs).logits[:, positions]

    def _tensor(self, values: Nodes) -> Tensor:
        return torch.from_numpy(values).to(self._place)


def _may_take_tree(config: Any) -> bool:
    """Whether nothing in a model's config rules the tree out. The check at load has the last word.

    Two kinds of model are ruled out here, since the check could miss a weak effect. ALiBi and
    GPT-Neo's local attention count slots, not positions. Layers other than attention read tokens
    that the mask hides.
    """
    if getattr(config, "alibi", False) or "local" in getattr(config, "attention_layers", ()):
        return False
    return _ATTENTION_LAYERS.issuperset(getattr(config, "layer_types", None) or ())


def _most_slots(config: Any) -> float:
    """The number of slots that a tree must stay below.

    Past that many, Llama 4 and its kin scale attention by a token's slot, which in a tree is not
    the token's position.
    """
    rope = getattr(config, "rope_parameters", None) or {}
    scaled_past = None
    if "llama_4_scaling_beta" in rope:
        scaled_past = rope.get("original_max_position_embeddings")
    return getattr(config, "floor_scale", None) or scaled_past or np.inf
