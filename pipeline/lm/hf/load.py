"""Loading a transformers model, and checking once that the token tree gives its true probabilities."""

import logging
from typing import Any

import numpy as np
import torch
import transformers
from transformers import AutoConfig, AutoModelForCausalLM, AutoModelForSeq2SeqLM

from pipeline.errors import UserError, first_line
from pipeline.lm.hf.causal import CausalBackend
from pipeline.lm.hf.packing import pack_linear_layers
from pipeline.lm.hf.seq2seq import Seq2SeqBackend
from pipeline.lm.hf.vocabulary import HubVocabulary
from pipeline.lm.spec import Compute
from pipeline.lm.tree import DECODER, TokenTree

log = logging.getLogger(__name__)

# Mean gap in log-probability, weighted by probability, that rounding alone can explain.
_TOLERANCE = {torch.float32: 1e-4, torch.float16: 0.05, torch.bfloat16: 0.25}


def load_backend(location: str, commit: str | None, dtype: str, compute: Compute) -> CausalBackend | Seq2SeqBackend:
    """The back end for a hub id or folder."""
    device = _device(compute.device)
    if compute.threads:
        torch.set_num_threads(compute.threads)
    transformers.logging.disable_progress_bar()
    options: Any = {"revision": commit, "trust_remote_code": False}
    try:
        seq2seq = AutoConfig.from_pretrained(location, **options).is_encoder_decoder
        kind: Any = AutoModelForSeq2SeqLM if seq2seq else AutoModelForCausalLM
        model, found = kind.from_pretrained(location, dtype=getattr(torch, dtype), output_loading_info=True, **options)
        model.to(device).eval()
    except Exception as error:  # the loaders raise many unrelated types
        raise UserError(
            f"Cannot load the weights of {location} on {device}: {first_line(error)}",
            "It must be a causal or encoder-decoder language model that fits in memory; see model.dtype.",
        ) from error
    if missing := sorted(found["missing_keys"]):
        raise UserError(
            f"{location} lacks {len(missing)} of a language model's weights, such as {missing[0]}.",
            "They would be random. Choose a causal or encoder-decoder language model with its output layer.",
        )
    pack_linear_layers(model)
    backend = Seq2SeqBackend(model, HubVocabulary(location, commit).frame()) if seq2seq else CausalBackend(model)
    backend.takes_tree = backend.takes_tree and _tree_is_exact(backend, (7, 8, DECODER) if seq2seq else (7, 8, 9))
    if not backend.takes_tree:
        log.warning(
            "A %s model cannot take a token tree, so it runs in slower, plain batches.", model.config.model_type
        )
    return backend


def _device(name: str) -> torch.device:
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else "cpu"
    try:
        return torch.zeros(1, device=name).device
    except (RuntimeError, AssertionError, ImportError) as error:
        raise UserError(
            f"The device '{name}' is not available: {first_line(error)}",
            "Set compute.device to auto, cpu, cuda or mps.",
        ) from error


@torch.inference_mode()
def _tree_is_exact(backend: CausalBackend | Seq2SeqBackend, prompt: tuple[int, ...]) -> bool:
    """Compare a small tree with plain rows. It takes two passes, so that the cache is tried too."""
    tree = TokenTree([prompt + tail for tail in [(10, 11, 12, 13), (10, 14), (15, 16)]])

    def logprobs(as_tree: bool) -> torch.Tensor:
        backend.takes_tree = as_tree
        rows = backend.logits(tree, np.array(tree.tips), 6 if as_tree else 64)
        return torch.cat(list(rows)).float().log_softmax(-1)

    plain = logprobs(as_tree=False)
    try:
        gap = (plain.exp() * (logprobs(as_tree=True) - plain).abs()).nansum(-1).max()
    except Exception as error:  # a model that cannot take the mask or the cache may fail in any way
        log.debug("The token tree failed: %r", error)
        return False
    return bool(gap <= _TOLERANCE[backend.model.dtype])
