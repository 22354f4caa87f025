"""What an adapter's folder holds, read without loading the model."""

import json
import re
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open

from pipeline.errors import UserError, first_line

ADAPTER_FILES = ("adapter_config.json", "adapter_model.safetensors")
_VOCABULARY_FILES = ("tokenizer.json", "tokenizer.model", "spiece.model", "vocab.json", "vocab.txt")
_TEXT_FILES = (
    *_VOCABULARY_FILES,
    "tokenizer_config.json",
    "special_tokens_map.json",
    "added_tokens.json",
    "merges.txt",
    "chat_template.jinja",
    "generation_config.json",
    "processor_config.json",
    "preprocessor_config.json",
)
_EMBEDDING = re.compile(
    r"(embed_tokens|embed_in|embed_out|wte|embeddings|shared|lm_head)\.([\w.]+\.)?weight$"
)
_INNER_LORA_WEIGHT = re.compile(r".*\.\d+\..*\.lora_(A|B|magnitude_vector)\b.*")


def text_files(folder: str | Path) -> list[Path]:
    """The adapter's own tokenizer, template and generation config, as far as it has them."""
    return [Path(folder, name) for name in _TEXT_FILES if Path(folder, name).is_file()]


def has_tokenizer(folder: str) -> bool:
    """Whether a whole tokenizer was saved with the adapter."""
    return any(Path(folder, name).is_file() for name in _VOCABULARY_FILES)


def own_template(folder: str) -> str | None:
    """The chat template that was saved with the adapter, with or without a tokenizer."""
    template_file = Path(folder, "chat_template.jinja")
    if template_file.is_file():
        return template_file.read_text(encoding="utf-8")
    config_file = Path(folder, "tokenizer_config.json")
    template = _read_json(config_file).get("chat_template") if config_file.is_file() else None
    return template if isinstance(template, str) else None


def settings_of(folder: str) -> dict[str, Any]:
    """The content of adapter_config.json."""
    return _read_json(Path(folder, ADAPTER_FILES[0]))


def shapes_of(folder: str) -> dict[str, list[int]]:
    """The shape of each saved tensor, by name."""
    path = Path(folder, ADAPTER_FILES[1])
    try:
        with safe_open(path, "numpy") as file:
            return {name: file.get_slice(name).get_shape() for name in file.keys()}  # noqa: SIM118
    except SafetensorError as error:
        raise _unreadable(path, error) from error


def embedding_rows(folder: str) -> int | None:
    """The size of the embedding table that was saved with the adapter, if one was."""
    tables = [
        shape
        for name, shape in shapes_of(folder).items()
        if "lora_" not in name and _EMBEDDING.search(name)
    ]
    return max((shape[0] for shape in tables), default=None)


def is_inner_lora(folder: str) -> bool:
    """Whether the adapter is plain LoRA in the numbered layers, not on embeddings or the output."""
    repeats_layers = settings_of(folder).get("layer_replication")
    return not repeats_layers and all(map(_INNER_LORA_WEIGHT.fullmatch, shapes_of(folder)))


def _read_json(path: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(path.read_bytes()))
    except (ValueError, TypeError) as error:
        raise _unreadable(path, error) from error


def _unreadable(path: Path, error: Exception) -> UserError:
    return UserError(f"Cannot read {path}: {first_line(error)}", "Save or copy the adapter again.")
