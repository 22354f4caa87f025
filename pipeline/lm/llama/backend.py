"""The token tree in llama.cpp: each leaf is a sequence, and a node belongs to all the leaves below it."""

import logging
import os
import weakref
from collections.abc import Iterator
from typing import Any, cast

import llama_cpp as llama
import numpy as np
import torch
from torch import Tensor

from pipeline.errors import UserError
from pipeline.lm.llama.vocabulary import LlamaVocabulary, open_gguf
from pipeline.lm.probe import ROUNDED, Probe, sees_later_tokens
from pipeline.lm.spec import Compute
from pipeline.lm.tree import Nodes, Tokens, TokenTree, passes

log = logging.getLogger(__name__)

# llama.cpp has 256 sequence ids. Trees take turns with the two halves, so that one can inherit from the last.
LEAVES = 128
_PLAIN_PASS = 512  # tokens


def load_gguf(path: str, compute: Compute, probe: Probe) -> "LlamaBackend":
    """The back end for a GGUF file, once it has passed its check."""
    backend = LlamaBackend(path, compute, cast(LlamaVocabulary, probe.vocabulary))
    backend.takes_tree = probe.once(lambda: probe.examine(backend, backend.plain, ROUNDED))
    backend.forget()
    if not backend.takes_tree:
        family = probe.vocabulary.family
        log.warning(
            "A %s model cannot take a token tree, so it runs one sequence at a time.", family
        )
    return backend


class LlamaBackend:
    """See `pipeline.lm.backend.Backend`."""

    def __init__(self, path: str, compute: Compute, vocabulary: LlamaVocabulary) -> None:
        self._model = open_gguf(self, path, weights=True, gpu_layers=compute.gpu_layers)
        if not vocabulary.is_causal or llama.llama_model_is_diffusion(self._model):
            raise sees_later_tokens(path)
        self.device = "gpu" if compute.gpu_layers and llama.llama_supports_gpu_offload() else "cpu"
        if compute.gpu_layers and self.device == "cpu":
            log.warning(
                "compute.gpu_layers is set, but this build of llama-cpp-python has no GPU. Using the CPU."
            )
        self.takes_tree = not (
            llama.llama_model_is_recurrent(self._model) or llama.llama_model_is_hybrid(self._model)
        )
        self.switch = vocabulary.switch
        self._window = llama.llama_model_n_swa(self._model)
        self._threads = compute.threads or min(torch.get_num_threads(), os.cpu_count() or 1)
        self._context: _Context | None = None
        self._held: TokenTree | None = None
        self._first_id = 0

    def logits(self, tree: TokenTree, wanted: Nodes, pass_tokens: int) -> Iterator[Tensor]:
        # llama.cpp goes by the size of its context, which must stay on the tree's side of the switch.
        too_wide = self.switch is not None and tree.depths.max() < self.switch < len(tree)
        for part, nodes in tree.split(wanted, LEAVES if self.takes_tree and not too_wide else 1):
            context, (least, cells) = (
                self._context,
                self._cells(len(part), int(tree.depths.max()) + 1),
            )
            stays = (
                context
                and context.cells >= least
                and (context.cells == cells or cells != self.switch)
            )
            if context is None or not stays or context.pass_tokens != pass_tokens:
                context = None
                self.forget()
                sequences = 2 * LEAVES if self.takes_tree else 1
                context = self._context = _Context(
                    self._model, cells, pass_tokens, sequences, self._threads
                )
            held, self._held = self._held, None  # so that a failed pass leaves nothing behind
            for run in passes(self._inherit(context, held, part, nodes), pass_tokens):
                read = np.isin(run, nodes)
                logits = context.decode(part, run, read, self._first_id)
                if read.any():
                    yield logits
            self._held = part if self.takes_tree else None

    def plain(self, sequence: Tokens, last: int) -> Tensor:
        """See `pipeline.lm.backend.PlainPass`. Each sequence gets a fresh context."""
        chain = TokenTree([sequence])
        context = _Context(
            self._model, self._cells(len(chain), len(chain))[1], _PLAIN_PASS, 1, self._threads
        )
        runs = passes(chain.nodes, _PLAIN_PASS)
        return torch.cat(
            [context.decode(chain, run, run >= len(chain) - last, 0).clone() for run in runs]
        )

    def forget(self) -> None:
        """Free the context, with its keys and values."""
        self._context = self._held = None

    def _cells(self, nodes: int, length: int) -> tuple[int, int]:
        """The fewest cells that some nodes need, and how many a new context gets. The work decides, not the model."""
        if self.switch is not None and length <= self.switch:
            return self.switch, self.switch
        least = max(nodes, (self.switch or 0) + 1)
        return least, max(2 * least, 1024)

    def _inherit(
        self, context: "_Context", held: TokenTree | None, tree: TokenTree, wanted: Nodes
    ) -> Nodes:
        """Give each leaf's sequence the cells that the last tree has for it. Return the nodes still to compute."""
        earlier = tree.reusable(held, wanted)
        old, new = self._first_id, LEAVES - self._first_id
        kept = tree.nodes[earlier >= 0]
        gifts = [
            (
                old + int(held.first_leaf(earlier[kept[ancestors]])[-1]),
                new + leaf,
                int(ancestors.sum()),
            )
            for leaf, ancestors in enumerate(tree.sees(tree.leaves, kept))
            if held is not None and ancestors.any()
        ]
        if held is None or not all(
            self._still_holds(context, donor, length) for donor, _, length in gifts
        ):
            llama.llama_memory_clear(context.memory, False)
            self._first_id = 0
            return tree.nodes
        for donor, heir, length in gifts:
            llama.llama_memory_seq_cp(context.memory, donor, heir, 0, length)
        for leaf in range(len(held.leaves)):
            llama.llama_memory_seq_rm(context.memory, old + leaf, -1, -1)
        self._first_id = new
        return tree.nodes[earlier < 0]

    def _still_holds(self, context: "_Context", sequence: int, length: int) -> bool:
        """Whether a sequence can go on from its first `length` tokens. A sliding window lets early cells go."""
        first_needed = max(0, length - self._window) if self._window else 0
        return bool(0 <= llama.llama_memory_seq_pos_min(context.memory, sequence) <= first_needed)


class _Context:
    """A llama.cpp context with one pool of key-value cells for all sequences, and a batch to fill."""

    def __init__(
        self, model: Any, cells: int, pass_tokens: int, sequences: int, threads: int
    ) -> None:
        self.cells, self.pass_tokens = cells, pass_tokens
        params = llama.llama_context_default_params()
        params.n_ctx, params.n_seq_max, params.kv_unified = self.cells, sequences, True
        params.n_batch = params.n_ubatch = max(pass_tokens, sequences)
        params.n_threads = params.n_threads_batch = threads
        # Half-precision keys and values, which flash attention also uses, move a token's score by up to 0.1 nats.
        params.type_k = params.type_v = llama.GGML_TYPE_F32
        params.flash_attn_type = llama.LLAMA_FLASH_ATTN_TYPE_DISABLED
        self._handle: Any = llama.llama_init_from_model(model, params)
        if not self._handle:
            raise MemoryError(f"llama.cpp cannot make a context of {self.cells} tokens")
        self._batch = llama.llama_batch_init(pass_tokens, 0, LEAVES)
        weakref.finalize(self, llama.llama_free, self._handle)
        weakref.finalize(self, llama.llama_batch_free, self._batch)
        self.memory: Any = llama.llama_get_memory(self._handle)
        self._width = llama.llama_vocab_n_tokens(llama.llama_model_get_vocab(model))

    def decode(self, tree: TokenTree, nodes: Nodes, read: np.ndarray, first_id: int) -> Tensor:
        """Run one pass. The logits of the nodes to read are valid until the next."""
        batch = self._batch
        batch.n_tokens = len(nodes)
        below = zip(
            tree.first_leaf(nodes).tolist(), tree.first_leaf(tree.ends[nodes]).tolist(), strict=True
        )
        for i, (node, (first, last)) in enumerate(zip(nodes, below, strict=True)):
            batch.token[i], batch.pos[i], batch.logits[i] = (
                tree.tokens[node],
                tree.depths[node],
                int(read[i]),
            )
            batch.n_seq_id[i], ids = last - first, batch.seq_id[i]
            for leaf in range(first, last):
                ids[leaf - first] = first_id + leaf
        status = llama.llama_decode(self._handle, batch)
        if status in {1, -2}:  # no free cells, or no buffer
            raise MemoryError("llama.cpp has no room for the batch")
        if status:
            raise UserError(
                f"llama.cpp failed with status {status}.", "Finished work is cached; run again."
            )
        if not read.any():
            return torch.empty(0)
        return torch.from_numpy(
            np.ctypeslib.as_array(llama.llama_get_logits(self._handle), (read.sum(), self._width))
        )
