"""A GGUF file's tokenizer and chat template, read without its weights."""

import ctypes
import logging
import weakref
from collections.abc import Sequence
from typing import Any

import llama_cpp as llama

from pipeline.errors import UserError
from pipeline.lm.backend import TEMPLATE_OPTIONS


def open_gguf(owner: object, path: str, *, weights: bool, gpu_layers: int = 0) -> Any:
    """A llama.cpp model, freed along with `owner`."""
    logging.getLogger("llama-cpp-python").setLevel(logging.ERROR)
    llama.llama_backend_init()
    params = llama.llama_model_default_params()
    params.vocab_only, params.n_gpu_layers = not weights, gpu_layers
    model = llama.llama_model_load_from_file(path.encode(), params)
    if not model:
        raise UserError(f"llama.cpp cannot load {path}.", "Check that it is a whole GGUF file of a language model.")
    weakref.finalize(owner, llama.llama_model_free, model)
    return model


class LlamaVocabulary:
    """See `pipeline.lm.backend.Vocabulary`."""

    encoder_decoder = False

    def __init__(self, path: str) -> None:
        model = open_gguf(self, path, weights=False)
        if llama.llama_model_has_encoder(model):
            raise UserError(f"{path} is an encoder-decoder.", "Run it through transformers: model=hf model.name=...")
        self._vocab: Any = llama.llama_model_get_vocab(model)
        self._bytes = [self._piece(token) for token in range(llama.llama_vocab_n_tokens(self._vocab))]
        bos, eos = llama.llama_vocab_bos(self._vocab), llama.llama_vocab_eos(self._vocab)
        self.start = next((token for token in (bos, eos) if token >= 0), None)
        self.adds_start = bos >= 0 and llama.llama_vocab_get_add_bos(self._vocab)
        self.ends = frozenset(t for t in range(len(self._bytes)) if llama.llama_vocab_is_eog(self._vocab, t))
        limit = _metadata(model, f"{_metadata(model, 'general.architecture')}.context_length")
        self.limit = int(limit) if limit else None
        self._template = llama.llama_model_chat_template(model, None)
        self._special = {name: self.decode([t]) for name, t in [("bos_token", bos), ("eos_token", eos)] if t >= 0}

    def encode(self, text: str) -> list[int]:
        data = text.encode()
        tokens = (llama.llama_token * (len(data) + 2))()
        count = llama.llama_tokenize(self._vocab, data, len(data), tokens, len(tokens), False, True)
        return list(tokens[:count])

    def decode(self, ids: Sequence[int]) -> str:
        return b"".join(self._bytes[token] for token in ids).decode(errors="replace")

    def pieces(self) -> list[str]:
        return [piece.decode(errors="replace") for piece in self._bytes]

    def chat(self, message: str) -> str | None:
        if not self._template:
            return None
        from transformers.utils.chat_template_utils import render_jinja_template

        turns = [{"role": "user", "content": message}]
        options: Any = TEMPLATE_OPTIONS | self._special
        return str(render_jinja_template([turns], chat_template=self._template.decode(), **options)[0][0])

    def _piece(self, token: int, size: int = 64) -> bytes:
        buffer = ctypes.create_string_buffer(size)
        length = llama.llama_token_to_piece(self._vocab, llama.llama_token(token), buffer, size, 0, True)
        return buffer.raw[:length] if length >= 0 else self._piece(token, -length)


def _metadata(model: Any, key: str) -> str:
    buffer = ctypes.create_string_buffer(256)
    llama.llama_model_meta_val_str(model, key.encode(), buffer, len(buffer))
    return buffer.value.decode()
