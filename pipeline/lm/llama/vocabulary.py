"""A GGUF file's tokenizer and chat template, read without its weights."""

import ctypes
import logging
import weakref
from collections.abc import Sequence
from typing import Any

import llama_cpp as llama

from pipeline.errors import UserError
from pipeline.lm.backend import Named

_SPECIAL = llama.LLAMA_TOKEN_ATTR_CONTROL | llama.LLAMA_TOKEN_ATTR_UNKNOWN
_ADDED = llama.LLAMA_TOKEN_ATTR_USER_DEFINED


def open_gguf(owner: object, path: str, *, weights: bool, gpu_layers: int = 0) -> Any:
    """A llama.cpp model, freed along with `owner`."""
    logging.getLogger("llama-cpp-python").setLevel(logging.ERROR)
    llama.llama_backend_init()
    params = llama.llama_model_default_params()
    params.vocab_only, params.n_gpu_layers = not weights, gpu_layers
    model = llama.llama_model_load_from_file(path.encode(), params)
    if not model:
        raise UserError(
            f"llama.cpp cannot load {path}.",
            "Check that it is a whole GGUF file of a language model.",
        )
    weakref.finalize(owner, llama.llama_model_free, model)
    return model


class LlamaVocabulary:
    """See `pipeline.lm.backend.Vocabulary`."""

    encoder_decoder = False
    frames_chats = True  # so makers of GGUF files often take the start token out of the template

    def __init__(self, path: str) -> None:
        model = open_gguf(self, path, weights=False)
        if llama.llama_model_has_encoder(model):
            raise UserError(
                f"{path} is an encoder-decoder.",
                "Run it through transformers: model=hf model.name=...",
            )
        self.family = _metadata(model, "general.architecture")
        self._vocab: Any = llama.llama_model_get_vocab(model)
        self._bytes = [
            self._piece(token) for token in range(llama.llama_vocab_n_tokens(self._vocab))
        ]
        self.size = len(self._bytes)
        self.is_causal = _metadata(model, f"{self.family}.attention.causal") != "false"
        self.limit, self.switch = (
            _number(model, f"{self.family}.context_length"),
            _switch(model, self.family),
        )
        windows = [self.switch, _number(model, f"{self.family}.attention.sliding_window")]
        self.window = min(filter(None, windows), default=None)
        template = llama.llama_model_chat_template(model, None)
        self.template = template.decode() if template else None

        kinds = [
            llama.llama_vocab_get_attr(self._vocab, llama.llama_token(token))
            for token in range(self.size)
        ]
        self.special = {
            self.decode([token]): token for token, kind in enumerate(kinds) if kind & _SPECIAL
        }
        self.added = {
            self.decode([token]): token for token, kind in enumerate(kinds) if kind & _ADDED
        }
        self._bos, self._eos = (
            llama.llama_vocab_bos(self._vocab),
            llama.llama_vocab_eos(self._vocab),
        )
        self.adds_start = self._bos >= 0 and llama.llama_vocab_get_add_bos(self._vocab)
        self.starts: Named = [(self._bos, "the GGUF file's start token")] * (self._bos >= 0)
        self.ends: Named = [(self._eos, "the GGUF file's end token")] * (self._eos >= 0)
        ending = [
            token for token in range(self.size) if llama.llama_vocab_is_eog(self._vocab, token)
        ]
        self.ends += [(token, "ends generation in llama.cpp") for token in ending]
        self.decoder_lead: Named = []

    def frame(self) -> tuple[list[int], list[int]]:
        return [self._bos] * self.adds_start, []

    def encode(self, text: str, *, controls: bool = True, label: bool = False) -> list[int]:
        data = text.encode()
        count = -llama.llama_tokenize(
            self._vocab, data, len(data), (llama.llama_token * 0)(), 0, False, controls
        )
        tokens = (llama.llama_token * count)()
        llama.llama_tokenize(self._vocab, data, len(data), tokens, count, False, controls)
        return list(tokens)

    def decode(self, ids: Sequence[int]) -> str:
        return b"".join(self._bytes[token] for token in ids).decode(errors="replace")

    def pieces(self) -> list[str]:
        return [piece.decode(errors="replace") for piece in self._bytes]

    def render(self, turns: list[dict[str, Any]], *, chat_template: str, **options: Any) -> str:
        from transformers.utils.chat_template_utils import render_jinja_template

        named = {"bos_token": self._bos, "eos_token": self._eos}
        options |= {name: self.decode([token]) for name, token in named.items() if token >= 0}
        return str(render_jinja_template([turns], chat_template=chat_template, **options)[0][0])

    def _piece(self, token: int, size: int = 64) -> bytes:
        buffer = ctypes.create_string_buffer(size)
        length = llama.llama_token_to_piece(
            self._vocab, llama.llama_token(token), buffer, size, 0, True
        )
        return buffer.raw[:length] if length >= 0 else self._piece(token, -length)


def _metadata(model: Any, key: str) -> str:
    buffer = ctypes.create_string_buffer(256)
    llama.llama_model_meta_val_str(model, key.encode(), buffer, len(buffer))
    return buffer.value.decode()


def _number(model: Any, key: str) -> int | None:
    value = _metadata(model, key)
    return int(value) or None if value.isdecimal() else None


def _switch(model: Any, family: str) -> int | None:
    """See `pipeline.lm.backend.Backend.switch`. Phi-3's files name no kind of scaling for it."""
    original = _number(model, f"{family}.rope.scaling.original_context_length")
    longrope = _metadata(model, f"{family}.rope.scaling.type") in {"", "longrope"}
    return original if longrope and original != _number(model, f"{family}.context_length") else None
