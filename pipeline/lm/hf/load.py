"""Loading a transformers model, and checking once that the token tree gives its true probabilities."""

import logging
import warnings
from pathlib import Path
from typing import Any, cast

import numpy as np
import torch
import transformers
from safetensors import safe_open
from transformers import AutoConfig, AutoModelForCausalLM, AutoModelForImageTextToText, AutoModelForSeq2SeqLM

from pipeline.errors import UserError, first_line
from pipeline.lm.device import torch_device
from pipeline.lm.hf.causal import CausalBackend
from pipeline.lm.hf.packing import pack_linear_layers
from pipeline.lm.hf.seq2seq import Seq2SeqBackend
from pipeline.lm.hf.vocabulary import HubVocabulary
from pipeline.lm.source import ADAPTER_FILES, Source
from pipeline.lm.spec import Compute
from pipeline.lm.tree import DECODER, TokenTree

log = logging.getLogger(__name__)

# Mean gap in log-probability, weighted by probability, that rounding alone can explain.
_TOLERANCE = {torch.float32: 1e-4, torch.float16: 0.05, torch.bfloat16: 0.25}


def load_backend(source: Source, compute: Compute) -> CausalBackend | Seq2SeqBackend:
    """The back end for a hub id or folder, with its adapter if it has one."""
    model = load_for_inference(source, compute)
    seq2seq = model.config.is_encoder_decoder
    backend = (
        Seq2SeqBackend(model, cast(HubVocabulary, source.vocabulary()).frame()) if seq2seq else CausalBackend(model)
    )
    backend.takes_tree = backend.takes_tree and _tree_is_exact(backend, (3, 4, DECODER) if seq2seq else (3, 4, 2))
    if not backend.takes_tree:
        log.warning(
            "A %s model cannot take a token tree, so it runs in slower, plain batches.", model.config.model_type
        )
    return backend


def load_for_inference(source: Source, compute: Compute, sees: bool = False) -> Any:
    """The transformers model in its fastest form, which cannot be trained."""
    model = load_weights(source, compute, sees)
    if source.adapter:
        # Merging into half-precision weights would round much of a small update away.
        model = model.merge_and_unload() if model.dtype == torch.float32 else model.get_base_model()
    pack_linear_layers(model)
    return model


def load_weights(source: Source, compute: Compute, sees: bool = False) -> Any:
    """The transformers model, without dropout. With an adapter, it is a peft model whose adapter can be trained."""
    location, dtype, device = source.location, source.spec.dtype, torch_device(compute)
    transformers.logging.disable_progress_bar()
    options: Any = {"revision": source.commit, "trust_remote_code": source.spec.remote_code}
    try:
        seq2seq = AutoConfig.from_pretrained(location, **options).is_encoder_decoder
        kind: Any = AutoModelForImageTextToText if sees else AutoModelForSeq2SeqLM if seq2seq else AutoModelForCausalLM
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
    return _with_adapter(model, source.adapter, location) if source.adapter else model


def _with_adapter(model: Any, folder: str, location: str) -> Any:
    from peft import PeftModel, get_peft_model_state_dict

    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "fan_in_fan_out|Found (missing|unexpected) adapter keys")
            adapted = PeftModel.from_pretrained(model, folder, is_trainable=True).eval()
        with safe_open(Path(folder, ADAPTER_FILES[1]), "pt") as file:
            held, wanted = file.keys(), get_peft_model_state_dict(adapted, save_embedding_layers=False)
        if unmatched := sorted(key for key in {*held} ^ {*wanted} if "lora_" in key):  # peft passes over these
            raise ValueError(f"only one of them has {unmatched[0]}")
    except Exception as error:  # peft raises many unrelated types
        raise UserError(
            f"The adapter {folder} does not fit {location}: {first_line(error)[:200]}",
            "Choose the model that it was trained on, which its adapter_config.json names.",
        ) from error
    trained_on = Path(adapted.peft_config["default"].base_model_name_or_path or location).name
    if trained_on != Path(location).name:
        log.warning("The adapter %s was trained on %s, and is used on %s.", folder, trained_on, location)
    return adapted


@torch.inference_mode()
def _tree_is_exact(backend: CausalBackend | Seq2SeqBackend, prompt: tuple[int, ...]) -> bool:
    """Compare a small tree with plain rows. It takes two passes, so that the cache is tried too."""
    tree = TokenTree([prompt + tail for tail in [(1, 2, 3, 4), (1, 3), (4, 2)]])  # even a toy vocabulary has these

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
