"""Encoder-decoders. A prompt is encoded once, and its candidates form a tree in the decoder."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any

import numpy as np
import torch
from torch import Tensor

from pipeline.lm.backend import Vocabulary
from pipeline.lm.hf.common import attention_mask, plain_logits
from pipeline.lm.tree import DECODER, Nodes, Tokens, TokenTree


class Seq2SeqBackend:
    """See `pipeline.lm.backend.Backend`. The tree suits T5's family; other models run in plain batches."""

    switch: int | None = None

    def __init__(self, model: Any, vocabulary: Vocabulary) -> None:
        self.model, self._frame = model, vocabulary.frame()
        self.device = model.device.type
        modules = model.get_decoder().named_modules()
        self._biases = [
            module for name, module in modules if name.endswith("relative_attention_bias")
        ]
        self.takes_tree = bool(self._biases)
        self._lead = [token for token, _ in vocabulary.decoder_lead]
        self._encoded: dict[
            Tokens, Tensor
        ] = {}  # the last tree's prompts, which the next step of sampling has too

    def logits(self, tree: TokenTree, wanted: Nodes, pass_tokens: int) -> Iterator[Tensor]:
        sequences = [tree.sequence(node) for node in wanted]
        prompts = dict.fromkeys(sequence[: sequence.index(DECODER)] for sequence in sequences)
        self._encoded = {
            x: self._encoded[x] if x in self._encoded else self._encode(x) for x in prompts
        }
        for prompt, group in groupby(
            sequences, key=lambda sequence: sequence[: sequence.index(DECODER)]
        ):
            answers = TokenTree([(*self._lead, *sequence[len(prompt) + 1 :]) for sequence in group])
            yield from self._decode(
                self._encoded[prompt], answers, np.array(answers.tips), pass_tokens
            )

    def mean_states(self, sequences: Sequence[Tokens], pass_tokens: int) -> list[Tensor]:
        return [
            self._encode(sequence[: sequence.index(DECODER)])[0].float().mean(0)
            for sequence in sequences
        ]

    def _encode(self, prompt: Tokens) -> Tensor:
        ids = torch.tensor([[*self._frame[0], *prompt, *self._frame[1]]], device=self.model.device)
        return self.model.get_encoder()(input_ids=ids).last_hidden_state

    def _decode(
        self, encoded: Tensor, tree: TokenTree, wanted: Nodes, pass_tokens: int
    ) -> Iterator[Tensor]:
        def forward(ids: Tensor, mask: Tensor | None = None) -> Tensor:
            return self.model(
                encoder_outputs=(encoded.expand(len(ids), -1, -1),),
                decoder_input_ids=ids.to(self.model.device),
                decoder_attention_mask=mask,
                use_cache=False,
            ).logits

        if not self.takes_tree:
            yield from plain_logits(
                lambda ids, at: forward(ids)[:, at.tolist()], tree, wanted, pass_tokens
            )
            return
        for part, nodes in tree.split(wanted, max(1, len(tree.leaves) * pass_tokens // len(tree))):
            # T5 looks up a bias for each pair of slots. Indexed by depth, it is the bias of each pair of nodes.
            depths = part.depths.tolist()
            hooks = [
                bias.register_forward_hook(lambda _, __, b, at=depths: b[at][:, at])
                for bias in self._biases
            ]
            try:
                mask = attention_mask(
                    part, part.nodes, part.nodes, self.model.dtype, self.model.device
                )
                logits = forward(torch.from_numpy(part.tokens)[None], mask)
            finally:
                for hook in hooks:
                    hook.remove()
            yield logits[0, nodes.tolist()]
