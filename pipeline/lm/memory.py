"""How much memory a transformers checkpoint needs, known before its weights are downloaded."""

import json
import os
import socket
import sys
from contextlib import suppress
from dataclasses import dataclass, replace
from importlib import metadata
from pathlib import Path
from typing import TYPE_CHECKING, cast

import psutil
from pydantic import ByteSize, TypeAdapter

from pipeline.io import notices
from pipeline.io.files import digest
from pipeline.lm.cache import CallCache
from pipeline.lm.source import Source, from_hub
from pipeline.lm.spec import Compute

if TYPE_CHECKING:
    from pipeline.lm.hf.vocabulary import HubVocabulary

HEADROOM = 1.2  # a run needs about this many times the weights' size
_FITS_ANYWHERE = 2 * 10**9  # bytes; for a smaller model, torch is not imported to look at the cards
_BYTES = {"float32": 4, "bfloat16": 2, "float16": 2}
# Bytes for each of `compute.pass_tokens`. With trees of 200 nodes, the default allows 300 MB.
_ROOM_FOR_A_NODE_OF_EACH_TREE = 4096
_FEWEST_TREES = 4  # with fewer, most passes would be too short to be fast
_WEIGHT_FILES = ("model.safetensors", "pytorch_model.bin")


@dataclass(frozen=True)
class Checkpoint:
    """The size of a model's weight files, or 0 if it is unknown, and their type."""

    size: int
    dtype: str
    is_quantised: bool

    def needs(self, dtype: str) -> int:
        """The bytes that the weights take once they are loaded in a type."""
        return self.size if self.is_quantised else self.size * _BYTES[dtype] // _BYTES[self.dtype]


def checkpoint_of(source: Source, cache: CallCache | None = None) -> Checkpoint:
    """What a model's config and the sizes of its files say. A hub model's is remembered."""
    key = digest(["checkpoint", source.location, source.commit])
    if source.commit and cache and (known := cache.get([key])):
        return Checkpoint(*known[key])
    config = _json_file(source, "config.json")
    text_config = config.get("text_config") or {}
    dtypes = [x.get(name) for x in (config, text_config) for name in ("dtype", "torch_dtype")]
    dtype = next((name for name in dtypes if name in _BYTES), "float32")
    size = next(filter(None, (_size(source, name) for name in _WEIGHT_FILES)), 0)
    facts = size, dtype, bool(config.get("quantization_config"))
    if source.commit and cache and size:
        cache.put({key: facts})
    return Checkpoint(*facts)


def in_a_type_that_fits(source: Source, compute: Compute, cache: CallCache) -> Source:
    """The source, in its checkpoint's own half precision if float32 would not fit.

    With a `device_map`, or on another machine, the user decides what fits. A quantised layer's
    kernels may work in only the type that its checkpoint names.
    """
    if source.spec.dtype != "float32":
        return source
    checkpoint = checkpoint_of(source, cache)
    as_stored = replace(source, spec=source.spec.model_copy(update={"dtype": checkpoint.dtype}))
    if checkpoint.is_quantised or checkpoint.dtype == "float32":
        return as_stored
    needed = checkpoint.needs("float32")
    is_small = needed < _FITS_ANYWHERE and not compute.max_memory
    if is_small or compute.device_map or compute.ray_address:
        return source
    places = capacities(compute, cache)
    # Each of Ray's workers has a copy, on one card or on a share of one.
    available = min(*places, sum(places) // compute.workers) if compute.workers else sum(places)
    if HEADROOM * needed <= available:
        return source
    notices.warn(
        f"{source.spec.label} would take {gigabytes(needed)} in float32, and there is room for "
        f"{gigabytes(available / HEADROOM)}. So it runs in {checkpoint.dtype}, as it is stored."
    )
    return as_stored


def trees_that_fit(source: Source, compute: Compute) -> int:
    """How many pruned trees may grow together, since all their keys and values are held at once."""
    config = cast("HubVocabulary", source.vocabulary()).config.get_text_config()
    try:
        layers, width, heads = (
            getattr(config, name, None) or 1
            for name in ("num_hidden_layers", "hidden_size", "num_attention_heads")
        )
        key_heads = getattr(config, "num_key_value_heads", None) or heads
        node = 2 * layers * width * key_heads / heads * _BYTES[source.spec.dtype]
    except (TypeError, RuntimeError):  # the sizes differ from layer to layer
        return _FEWEST_TREES
    return max(_FEWEST_TREES, int(compute.pass_tokens * _ROOM_FOR_A_NODE_OF_EACH_TREE / node))


def capacities(compute: Compute, cache: CallCache | None = None) -> list[int]:
    """The bytes of each card that the weights may use, or else of this machine's memory."""
    if compute.max_memory:
        return [TypeAdapter(ByteSize).validate_python(x) for x in compute.max_memory.values()]
    kind, _, number = compute.device.partition(":")
    cards = _cards(cache or CallCache(None)) if kind in ("auto", "cuda") else []
    if chosen := [size for card, size in enumerate(cards) if number in ("", str(card))]:
        return chosen
    memory = psutil.virtual_memory().total
    with suppress(OSError, ValueError):  # a container's limit, if it has one
        memory = min(memory, int(Path("/sys/fs/cgroup/memory.max").read_text()))
    if megabytes := int(os.environ.get("SLURM_MEM_PER_NODE") or 0):
        memory = min(memory, megabytes * 2**20)
    return [memory]


def gigabytes(size: float) -> str:
    """A number of bytes, in words."""
    return f"{size / 1e9:.3g} GB"


def _cards(cache: CallCache) -> list[int]:
    """The bytes of each CUDA card. So that a cached run need not import torch, they are remembered
    until the machine restarts, or the process is shown other cards.
    """
    devices = sorted(map(str, Path("/dev").glob("nvidia*")))
    shown = [os.environ.get("CUDA_VISIBLE_DEVICES"), devices, metadata.version("torch")]
    key = digest(["cards", socket.gethostname(), psutil.boot_time() // 60, shown])
    if "torch" not in sys.modules and (known := cache.get([key])):
        return known[key]
    import torch

    cards = map(torch.cuda.get_device_properties, range(torch.cuda.device_count()))
    sizes = [card.total_memory for card in cards]
    cache.put({key: sizes})
    return sizes


def _size(source: Source, name: str) -> int:
    """The bytes of one kind of weight file, which may be in several parts, or 0."""
    from huggingface_hub import get_hf_file_metadata, hf_hub_url, try_to_load_from_cache

    file = Path(source.location, name)
    if source.commit:
        file = Path(str(try_to_load_from_cache(source.location, name, revision=source.commit)))
    if file.is_file():
        return file.stat().st_size
    with suppress(Exception):  # no such index; the hub's client raises many unrelated types
        return int(_json_file(source, f"{name}.index.json")["metadata"]["total_size"])
    if source.commit:
        with suppress(Exception):
            url = hf_hub_url(source.location, name, revision=source.commit)
            return get_hf_file_metadata(url).size or 0
    return 0


def _json_file(source: Source, name: str) -> dict:
    """A small file of the model's. If it is damaged, the loader will say so."""
    file = Path(source.location, name)
    if source.commit:
        file, _ = from_hub(source.spec.model_copy(update={"revision": source.commit}), name)
    with suppress(ValueError):
        return dict(json.loads(file.read_bytes()))
    return {}
