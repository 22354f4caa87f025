"""The token tree in llama.cpp.

Each leaf is one of llama.cpp's sequences, and a node belongs to the sequences of all the leaves
below it. A context keeps each node's keys and values in one cell.
"""

import logging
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
from pipeline.lm.spec import Compute, cores
from pipeline.lm.tree import Nodes, Tokens, TokenTree, passes

log = logging.getLogger(__name__)

# llama.cpp has 256 sequence ids. Trees take turns with the two halves of them, so that each tree
# can inherit cells from the last.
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

    caution = ""

    def __init__(self, path: str, compute: Compute, vocabulary: LlamaVocabulary) -> None:
        self._model = open_gguf(self, path, weights=True, gpu_layers=compute.gpu_layers)
        if not vocabulary.is_causal or llama.llama_model_is_diffusion(self._model):
            raise sees_later_tokens(path)
        self.device = "gpu" if compute.gpu_layers and llama.llama_supports_gpu_offload() else "cpu"
        if compute.gpu_layers and self.device == "cpu":
            log.warning(
                "compute.gpu_layers is set, but this build of llama-cpp-python has no GPU. "
                "Using the CPU."
            )
        self.takes_tree = not (
            llama.llama_model_is_recurrent(self._model) or llama.llama_model_is_hybrid(self._model)
        )
        self.switch = vocabulary.switch
        self._window = llama.llama_model_n_swa(self._model)
        self._chosen_threads = compute.threads
        self._context: _Context | None = None
        self._held: TokenTree | None = None  # the tree whose cells the context holds
        self._first_id = 0  # the sequence id of that tree's first leaf

    def logits(self, tree: TokenTree, wanted: Nodes, pass_tokens: int) -> Iterator[Tensor]:
        longest = int(tree.depths.max()) + 1
        # llama.cpp chooses a side of the switch by the size of its context, so the context must
        # stay on the same side as the tree's sequences.
        too_wide = self.switch is not None and longest <= self.switch < len(tree)
        most_leaves = LEAVES if self.takes_tree and not too_wide else 1
        for part, nodes in tree.split(wanted, most_leaves):
            context = self._context_for(len(part), longest, pass_tokens)
            context.use_threads(self._threads)
            held, self._held = self._held, None  # so that a failed pass leaves nothing behind
            for run in passes(self._inherit(context, held, part, nodes), pass_tokens):
                is_wanted = np.isin(run, nodes)
                logits = context.decode(part, run, is_wanted, self._first_id)
                if is_wanted.any():
                    yield logits
            self._held = part if self.takes_tree else None
            del context  # so that it is freed at once if the next part needs a new one

    def plain(self, sequence: Tokens, last: int) -> Tensor:
        """See `pipeline.lm.backend.PlainPass`. Each sequence gets a fresh context."""
        chain = TokenTree([sequence])
        _, cells = self._cells(len(chain), len(chain))
        context = _Context(self._model, cells, _PLAIN_PASS, 1, self._threads)
        first_wanted = len(chain) - last
        runs = passes(chain.nodes, _PLAIN_PASS)
        rows = [context.decode(chain, run, run >= first_wanted, 0).clone() for run in runs]
        return torch.cat(rows)

    def forget(self) -> None:
        """Free the context, with its keys and values."""
        self._context = self._held = None

    @property
    def _threads(self) -> int:
        return self._chosen_threads or min(torch.get_num_threads(), cores())

    def _context_for(self, nodes: int, length: int, pass_tokens: int) -> "_Context":
        """The present context if it suits a tree of this size and depth, or else a new one."""
        least, cells = self._cells(nodes, length)
        most = cells if cells == self.switch else np.inf
        if (
            self._context is None
            or not least <= self._context.cells <= most
            or self._context.pass_tokens != pass_tokens
        ):
            self.forget()  # first, so that two contexts are never in memory at once
            sequences = 2 * LEAVES if self.takes_tree else 1
            self._context = _Context(self._model, cells, pass_tokens, sequences, self._threads)
        return self._context

    def _cells(self, nodes: int, length: int) -> tuple[int, int]:
        """The fewest cells that some nodes need, and how many cells a new context gets.

        The size of the work decides these, and not the context length of the model.
        """
        if self.switch is not None and length <= self.switch:
            return self.switch, self.switch
        least = max(nodes, (self.switch or 0) + 1)
        return least, max(2 * least, 1024)

    def _inherit(
        self, context: "_Context", held: TokenTree | None, tree: TokenTree, wanted: Nodes
    ) -> Nodes:
        """Give each leaf the cells that the last tree has for it. Return the nodes to compute."""
        if held is None:
            return self._start_afresh(context, tree)
        old_numbers = tree.reusable(held, wanted)
        kept = tree.nodes[old_numbers >= 0]
        old_first_id, new_first_id = self._first_id, LEAVES - self._first_id

        copies = []  # a donor sequence, its heir, and the length of the prefix that they share
        for leaf, is_ancestor in enumerate(tree.sees(tree.leaves, kept)):
            if is_ancestor.any():
                old_leaf = int(held.first_leaf(old_numbers[kept[is_ancestor]])[-1])
                copies.append(
                    (old_first_id + old_leaf, new_first_id + leaf, int(is_ancestor.sum()))
                )
        if not all(self._still_holds(context, donor, length) for donor, _, length in copies):
            return self._start_afresh(context, tree)

        for donor, heir, length in copies:
            llama.llama_memory_seq_cp(context.memory, donor, heir, 0, length)
        for leaf in range(len(held.leaves)):
            llama.llama_memory_seq_rm(context.memory, old_first_id + leaf, -1, -1)
        self._first_id = new_first_id
        return tree.nodes[old_numbers < 0]

    def _start_afresh(self, context: "_Context", tree: TokenTree) -> Nodes:
        """Empty the context. Return the nodes to compute, which are all of them."""
        llama.llama_memory_clear(context.memory, False)
        self._first_id = 0
        return tree.nodes

    def _still_holds(self, context: "_Context", sequence: int, length: int) -> bool:
        """Whether a sequence can go on from its first `length` tokens.

        It may not be able to, since a sliding window lets early cells go.
        """
        first_needed = max(0, length - self._window) if self._window else 0
        return bool(0 <= llama.llama_memory_seq_pos_min(context.memory, sequence) <= first_needed)


class _Context:
    """A llama.cpp context with one pool of cells for all sequences, and a batch to fill."""

    def __init__(
        self, model: Any, cells: int, pass_tokens: int, sequences: int, threads: int
    ) -> None:
        self.cells, self.pass_tokens = cells, pass_tokens
        params = llama.llama_context_default_params()
        params.n_ctx, params.n_seq_max, params.kv_unified = self.cells, sequences, True
        params.n_batch = params.n_ubatch = max(pass_tokens, sequences)
        params.n_threads = params.n_threads_batch = threads
        # Half-precision keys and values, which flash attention also uses, move a token's score by
        # up to 0.1 nats.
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

    def use_threads(self, threads: int) -> None:
        """Run later passes on so many threads."""
        llama.llama_set_n_threads(self._handle, threads, threads)

    def decode(self, tree: TokenTree, nodes: Nodes, read: np.ndarray, first_id: int) -> Tensor:
        """Run one pass, and return logits where `read` is true. The next pass overwrites them."""
        batch = self._batch
        batch.n_tokens = len(nodes)
        # The leaves below a node are numbered from `first` up to, but not including, `end`.
        firsts = tree.first_leaf(nodes).tolist()
        ends = tree.first_leaf(tree.ends[nodes]).tolist()
        for i, (node, first, end) in enumerate(zip(nodes, firsts, ends, strict=True)):
            batch.token[i] = tree.tokens[node]
            batch.pos[i] = tree.depths[node]
            batch.logits[i] = int(read[i])
            batch.n_seq_id[i] = end - first
            sequence_ids = batch.seq_id[i]
            for leaf in range(first, end):
                sequence_ids[leaf - first] = first_id + leaf
        status = llama.llama_decode(self._handle, batch)
        if status in {1, -2}:  # no free cells, or no buffer
            raise MemoryError("llama.cpp has no room for the batch")
        if status:
            raise UserError(
                f"llama.cpp failed with status {status}.", "Finished work is cached; run again."
            )
        if not read.any():
            return torch.empty(0)
        logits = llama.llama_get_logits(self._handle)
        return torch.from_numpy(np.ctypeslib.as_array(logits, (read.sum(), self._width)))
