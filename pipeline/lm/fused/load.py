"""Loading the fused model straight from a checkpoint's files, once it has matched transformers."""

import json
import logging
from functools import cache
from pathlib import Path
from typing import Any, cast

import torch
from safetensors import safe_open
from transformers.utils import cached_file

from pipeline.errors import UserError
from pipeline.lm.fused.backend import FusedBackend
from pipeline.lm.fused.layers import FAMILIES, ROTATIONS, Weights
from pipeline.lm.fused.linear import LINEARS
from pipeline.lm.hf.packing import keep_few_kernels, machine_can_pack
from pipeline.lm.hf.placement import loading_options
from pipeline.lm.hf.plain import HubPlainPass
from pipeline.lm.hf.precision import gaps_in_words, scores_of_sample
from pipeline.lm.hf.vocabulary import HubVocabulary
from pipeline.lm.probe import Probe
from pipeline.lm.source import Source
from pipeline.lm.spec import Compute

log = logging.getLogger(__name__)

_FILE = "model.safetensors"


def load_fused(source: Source, compute: Compute, probe: Probe) -> FusedBackend | None:
    """The fused back end, or None if this model or machine needs transformers' own pass."""
    spec, config = source.spec, cast(HubVocabulary, probe.vocabulary).config
    linear = LINEARS[spec.matmul]
    if linear.needs and not any(map(torch.cpu.get_capabilities().get, linear.needs)):
        raise UserError(
            f"This processor has no instructions for {spec.matmul}, which would only be slower.",
            "Set model.matmul=float32.",
        )
    weights = _weights_of(source) if _suits(source, compute, probe) else None
    in_float32 = cache(lambda: FusedBackend(cast(Weights, weights), config))

    def matches() -> bool:
        from pipeline.lm.hf.load import load_weights

        # transformers' copy of the weights is freed before ours is loaded.
        expected = probe.expected(HubPlainPass(load_weights(source, compute), probe.vocabulary))
        return probe.matches(in_float32, expected)

    if weights is None or not probe.once(matches, "fused"):
        if spec.matmul != "float32":
            raise UserError(
                f"{spec.label} cannot run with model.matmul={spec.matmul}.",
                "That takes a Llama, Mistral or Qwen in safetensors, in float32 on an x86 "
                "processor, with no adapter or sliding window. Try model.dtype=bfloat16 instead.",
            )
        return None
    if spec.matmul == "float32":
        return in_float32()
    # The float32 model is freed before the other is loaded.
    exact = probe.once(lambda: scores_of_sample(in_float32(), probe.vocabulary), "sample")
    in_float32.cache_clear()
    keep_few_kernels()
    backend = FusedBackend(weights, config, linear)
    gaps = torch.tensor(scores_of_sample(backend, probe.vocabulary)) - torch.tensor(exact)
    backend.caution = f"{spec.label} multiplies in {spec.matmul}. {gaps_in_words(gaps)}"
    return backend


def _suits(source: Source, compute: Compute, probe: Probe) -> bool:
    """Whether nothing rules the fused pass out that the short check could miss."""
    spec, config = source.spec, cast(HubVocabulary, probe.vocabulary).config
    rope = getattr(config, "rope_parameters", None) or {}
    return (
        config.model_type in FAMILIES
        and config.hidden_act == "silu"
        and rope.get("rope_type") in ROTATIONS
        and "llama_4_scaling_beta" not in rope
        and probe.vocabulary.window is None
        and not (spec.adapter or spec.remote_code or getattr(config, "quantization_config", None))
        and machine_can_pack()
        and loading_options(source, compute) == {"dtype": torch.float32}
    )


def _weights_of(source: Source) -> Weights | None:
    """The checkpoint's tensors by name, if it is in safetensors. Its files are downloaded now."""

    def local(name: str) -> Any:
        return cached_file(source.location, name, revision=source.commit)

    try:
        try:
            files = [local(_FILE)]
        except OSError:
            index = json.loads(Path(local(f"{_FILE}.index.json")).read_bytes())
            files = [local(name) for name in set(index["weight_map"].values())]
        file_of = {name: file for file in files for name in safe_open(file, "pt").offset_keys()}
    except Exception as error:  # of many unrelated types; transformers' loader will word it
        log.debug("No safetensors to fuse: %r", error)
        return None

    def weights(name: str) -> Any:
        if name not in file_of:
            return None
        # An open file keeps all that has been read of it in memory, so it is opened each time.
        with safe_open(file_of[name], "pt") as file:
            return file.get_tensor(name).to(torch.float32, copy=True)

    return weights
