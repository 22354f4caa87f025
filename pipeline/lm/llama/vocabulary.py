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
    # llama.cpp adds the start token, so makers of GGUF files often take it out of the template.
    frames_chats = True

    def __init__(self, path: str) -> None:
        model = open_gguf(self, path, weights=False)
        if llama.llama_model_has_encoder(model):
            raise UserError(
                f"{path} is an encoder-decoder.",
                "Run it through transformers: model=hf model.name=...",
            )
        self.family = _metadata(model, "general.architecture")
        self._vocab: Any = llama.llama_model_get_vocab(model)
        self.size: int = llama.llama_vocab_n_tokens(self._vocab)
        tokens = range(self.size)
        self._bytes = [self._piece(token) for token in tokens]
        self.is_causal = _metadata(model, f"{self.family}.attention.causal") != "false"
        self.limit = _number(model, f"{self.family}.context_length")
        self.switch = _switch(model, self.family)
        windows = [self.switch, _number(model, f"{self.family}.attention.sliding_window")]
        self.window = min(filter(None, windows), default=None)
        template = llama.llama_model_chat_template(model, None)
        self.template = template.decode() if template else None

        kinds = [llama.llama_vocab_get_attr(self._vocab, llama.llama_token(x)) for x in tokens]
        self.special = {self.decode([token]): token for token in tokens if kinds[token] & _SPECIAL}
        self.added = {self.decode([token]): token for token in tokens if kinds[token] & _ADDED}

        # llama.cpp gives a negative id for a token that the file does not have.
        self._bos = llama.llama_vocab_bos(self._vocab)
        self._eos = llama.llama_vocab_eos(self._vocab)
        self.adds_start = self._bos >= 0 and llama.llama_vocab_get_add_bos(self._vocab)
        self.starts: Named = [(self._bos, "the GGUF file's start token")] if self._bos >= 0 else []
        self.ends: Named = [(self._eos, "the GGUF file's end token")] if self._eos >= 0 else []
        generation_ends = [x for x in tokens if llama.llama_vocab_is_eog(self._vocab, x)]
        self.ends += [(token, "ends generation in llama.cpp") for token in generation_ends]
        self.decoder_lead: Named = []

    def frame(self) -> tuple[list[int], list[int]]:
        before = [self._bos] if self.adds_start else []
        return before, []

    def encode(self, text: str, *, controls: bool = True, label: bool = False) -> list[int]:
        data = text.encode()
        # Given no room for the tokens, llama.cpp returns their number as a negative.
        no_room = (llama.llama_token * 0)()
        count = -llama.llama_tokenize(self._vocab, data, len(data), no_room, 0, False, controls)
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
        texts = render_jinja_template([turns], chat_template=chat_template, **options)[0]
        return str(texts[0])

    def _piece(self, token: int, size: int = 64) -> bytes:
        """A token's bytes. If they do not fit in `size`, llama.cpp returns minus their number."""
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
    """A whole number in the file's metadata, or None if it is missing or 0."""
    value = _metadata(model, key)
    if not value.isdecimal():
        return None
    return int(value) or None


def _switch(model: Any, family: str) -> int | None:
    """See `pipeline.lm.backend.Backend.switch`. Phi-3's files name no kind of scaling for it."""
    original = _number(model, f"{family}.rope.scaling.original_context_length")
    is_longrope = _metadata(model, f"{family}.rope.scaling.type") in {"", "longrope"}
    is_extended = original != _number(model, f"{family}.context_length")
    return original if is_longrope and is_extended else None
