"""A transformers tokenizer, with the limits that the model's config sets."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from transformers import AutoConfig, AutoTokenizer, GenerationConfig

from pipeline.errors import UserError, first_line
from pipeline.lm.backend import TEMPLATE_OPTIONS

_LIMITS = ("max_position_embeddings", "n_positions", "max_seq_len", "seq_length")


class HubVocabulary:
    """See `pipeline.lm.backend.Vocabulary`."""

    def __init__(self, location: str, commit: str | None, remote_code: bool) -> None:
        options: Any = {"revision": commit, "trust_remote_code": remote_code}
        try:
            config = AutoConfig.from_pretrained(location, **options)
            tokenizer: Any = AutoTokenizer.from_pretrained(location, **options)
        except Exception as error:  # the loaders raise many unrelated types
            raise UserError(
                f"Cannot load the config and tokenizer of {location}: {first_line(error)}",
                "It must be a transformers model. If it brings code that you trust, set model.remote_code=true.",
            ) from error
        self._tokenizer = tokenizer
        self.encoder_decoder = bool(config.is_encoder_decoder)
        if not tokenizer.encode("a", add_special_tokens=False):
            raise UserError(f"{location} has no tokenizer files.", "Save the tokenizer into the model's folder too.")

        bos, eos = tokenizer.bos_token_id, tokenizer.eos_token_id
        self.start: int | None = eos if bos is None else bos
        self.adds_start = bos is not None and tokenizer.encode("a")[0] == bos

        ends = [eos]
        with suppress(OSError):  # many models have no generation config
            more = GenerationConfig.from_pretrained(location, revision=commit or "main").eos_token_id
            ends += more if isinstance(more, list) else [more]
        self.ends = frozenset(end for end in ends if end is not None)

        text_config = config if self.encoder_decoder else config.get_text_config()
        limits = [getattr(text_config, name, None) for name in _LIMITS]
        if self.encoder_decoder and tokenizer.model_max_length < 10**6:
            limits.append(tokenizer.model_max_length)
        self.limit: int | None = next((limit for limit in limits if limit and limit > 0), None)
        if self.encoder_decoder and self.limit:
            self.limit -= tokenizer.num_special_tokens_to_add()

    def encode(self, text: str) -> list[int]:
        return list(self._tokenizer.encode(text, add_special_tokens=False, verbose=False))

    def decode(self, ids: Sequence[int]) -> str:
        return str(self._tokenizer.decode(list(ids), clean_up_tokenization_spaces=False))

    def pieces(self) -> list[str]:
        every = [[token] for token in range(len(self._tokenizer))]
        return list(self._tokenizer.batch_decode(every, clean_up_tokenization_spaces=False))

    def chat(self, message: str) -> str | None:
        if not self._tokenizer.chat_template:
            return None
        turns = [{"role": "user", "content": message}]
        return str(self._tokenizer.apply_chat_template(turns, tokenize=False, **TEMPLATE_OPTIONS))

    def frame(self) -> tuple[list[int], list[int]]:
        """The special tokens that go before and after an encoder's input."""
        bare, framed = self.encode("a"), self._tokenizer.encode("a")
        at = framed.index(bare[0])
        return framed[:at], framed[at + len(bare) :]
