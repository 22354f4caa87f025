"""Encoder-decoders. A prompt is encoded once, and its candidates form a tree in the decoder."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import groupby
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from pipeline.lm.backend import Vocabulary
from pipeline.lm.hf.common import attention_mask, plain_logits
from pipeline.lm.hf.placement import input_device
from pipeline.lm.tree import DECODER, Nodes, Tokens, TokenTree

_DECODED_PASSES = 4  # the decoder does far less with a prompt's token than the encoder does


class Seq2SeqBackend:
    """See `pipeline.lm.backend.Backend`. T5's family takes the tree; others run plain batches."""

    switch: int | None = None
    caution = ""

    def __init__(self, model: Any, vocabulary: Vocabulary) -> None:
        self.model = model
        self._frame = vocabulary.frame()
        self.device = input_device(model).type
        modules = model.get_decoder().named_modules()
        self._biases = [
            module for name, module in modules if name.endswith("relative_attention_bias")
        ]
        self.takes_tree = bool(self._biases)
        self._lead = [token for token, _ in vocabulary.decoder_lead]
        # The last tree's prompts are kept, since the next step of sampling has the same ones.
        self._encoded: dict[Tokens, Tensor] = {}

    def logits(self, tree: TokenTree, wanted: Nodes, pass_tokens: int) -> Iterator[Tensor]:
        sequences = [tree.sequence(node) for node in wanted]
        prompts = dict.fromkeys(map(_prompt_of, sequences))
        self._encoded = {x: self._encoded[x] for x in prompts if x in self._encoded}
        self._encoded |= self._encode([x for x in prompts if x not in self._encoded], pass_tokens)
        if len(prompts) > 1 and all(sequence[-1] == DECODER for sequence in sequences):
            yield from self._first_logits([self._encoded[x] for x in prompts], pass_tokens)
            return
        for prompt, group in groupby(sequences, key=_prompt_of):
            answers = TokenTree([(*self._lead, *sequence[len(prompt) + 1 :]) for sequence in group])
            tips = np.array(answers.tips)
            yield from self._decode(self._encoded[prompt], answers, tips, pass_tokens)

    def mean_states(
        self, sequences: Sequence[Tokens], starts: Sequence[int], pass_tokens: int
    ) -> list[Tensor]:
        prompts = [_prompt_of(sequence) for sequence in sequences]
        encoded = self._encode(prompts, pass_tokens)
        before = len(self._frame[0])
        # The tokens around a text count for the whole text, but not for a part of it.
        parts = [
            encoded[prompt][before + start : before + len(prompt)] if start else encoded[prompt]
            for prompt, start in zip(prompts, starts, strict=True)
        ]
        return [states.float().mean(0) for states in parts]

    def _encode(self, prompts: Sequence[Tokens], pass_tokens: int) -> dict[Tokens, Tensor]:
        """Each prompt's states, [token, feature]. Prompts of one length share a pass, unpadded."""
        before, after = self._frame
        encoded: dict[Tokens, Tensor] = {}
        for length, alike in groupby(sorted(prompts, key=len), key=len):
            for batch in _chunks(list(alike), pass_tokens // max(1, length)):
                rows = [[*before, *prompt, *after] for prompt in batch]
                ids = torch.tensor(rows, device=input_device(self.model))
                states = self.model.get_encoder()(input_ids=ids).last_hidden_state
                encoded.update(zip(batch, states, strict=True))
        return encoded

    def _first_logits(self, encoded: Sequence[Tensor], pass_tokens: int) -> Iterator[Tensor]:
        """The logits of the first token of the answer to each of many encoded prompts.

        For one token, reading the decoder's weights takes longer than using them, so prompts share
        a pass.
        """
        longest = max(map(len, encoded))
        for batch in _chunks(encoded, _DECODED_PASSES * pass_tokens // longest):
            is_token = [states.new_ones(len(states), dtype=torch.long) for states in batch]
            lead = torch.tensor([self._lead] * len(batch), device=input_device(self.model))
            yield self.model(
                encoder_outputs=(pad_sequence(list(batch), batch_first=True),),
                attention_mask=pad_sequence(is_token, batch_first=True),
                decoder_input_ids=lead,
                use_cache=False,
            ).logits[:, -1]

    def _decode(
        self, encoded: Tensor, tree: TokenTree, wanted: Nodes, pass_tokens: int
    ) -> Iterator[Tensor]:
        """The logits at the wanted nodes of a tree of answers to one encoded prompt."""

        def forward(ids: Tensor, mask: Tensor | None = None) -> Tensor:
            return self.model(
                encoder_outputs=(encoded.expand(len(ids), -1, -1),),
                decoder_input_ids=ids.to(input_device(self.model)),
                decoder_attention_mask=mask,
                use_cache=False,
            ).logits

        def logits_at(ids: Tensor, positions: Tensor) -> Tensor:
            return forward(ids)[:, positions.tolist()]

        if not self.takes_tree:
            yield from plain_logits(logits_at, tree, wanted, pass_tokens)
            return
        leaves_in_pass = max(1, len(tree.leaves) * pass_tokens // len(tree))
        for part, nodes in tree.split(wanted, leaves_in_pass):
            mask = attention_mask(
                part, part.nodes, part.nodes, self.model.dtype, input_device(self.model)
            )
            with self._biases_by_depth(part.depths.tolist()):
                logits = forward(torch.from_numpy(part.tokens)[None], mask)
            yield logits[0, nodes.tolist()]

    @contextmanager
    def _biases_by_depth(self, depths: list[int]) -> Iterator[None]:
        """Make the decoder take each node's depth as its position.

        T5 looks up a bias for each pair of slots. Indexed by depth, that table gives the bias of
        each pair of nodes.
        """

        def by_depth(_module: Any, _inputs: Any, table: Tensor) -> Tensor:
            return table[depths][:, depths]

        hooks = [bias.register_forward_hook(by_depth) for bias in self._biases]
        try:
            yield
        finally:
            for hook in hooks:
                hook.remove()


def _chunks(items: Sequence[Any], size: int) -> list[Sequence[Any]]:
    size = max(1, size)
    return [items[first : first + size] for first in range(0, len(items), size)]


def _prompt_of(sequence: Tokens) -> Tokens:
    return sequence[: sequence.index(DECODER)]
