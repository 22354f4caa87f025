"""A transformers tokenizer, with what the model's config and generation config say."""

import re
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

from transformers import AutoConfig, AutoTokenizer, GenerationConfig

from pipeline.errors import UserError, first_line
from pipeline.lm.adapter import embedding_rows, has_tokenizer, own_template
from pipeline.lm.backend import Named

_LIMITS = ("max_position_embeddings", "n_positions", "max_seq_len", "seq_length")
_WINDOW_KEY = re.compile(r".*window(_size|_len)?|attention_chunk_size|local_attention|index_topk")


class HubVocabulary:
    """See `pipeline.lm.backend.Vocabulary`. An adapter's own files win over the model's."""

    frames_chats = False

    def __init__(
        self, location: str, commit: str | None, remote_code: bool, adapter: str | None = None
    ) -> None:
        options: Any = {"revision": commit, "trust_remote_code": remote_code}
        holder = adapter if adapter and has_tokenizer(adapter) else location
        try:
            self.config = config = AutoConfig.from_pretrained(location, **options)
            self._tokenizer: Any = AutoTokenizer.from_pretrained(holder, config=config, **options)
            tokenizer = self._tokenizer
            self.template: str | None = (adapter and own_template(adapter)) or _template_of(
                tokenizer
            )
            if self.template is None and holder != location:
                self.template = _template_of(
                    AutoTokenizer.from_pretrained(location, config=config, **options)
                )
        except Exception as error:  # the loaders raise many unrelated types
            raise UserError(
                f"Cannot load the config and tokenizer of {holder}: {first_line(error)}",
                "It must be a transformers model. If it brings code that you trust, set model.remote_code=true.",
            ) from error
        if not self.encode("a"):
            raise UserError(
                f"{holder} has no tokenizer files.",
                "Save the tokenizer into the model's folder too.",
            )

        self.family, self.encoder_decoder = str(config.model_type), bool(config.is_encoder_decoder)
        text_config = (
            config
            if self.encoder_decoder and hasattr(config, "vocab_size")
            else config.get_text_config()
        )
        self.size: int = (adapter and embedding_rows(adapter)) or getattr(
            text_config, "vocab_size", len(tokenizer)
        )
        self.limit, self.window = self._limit(text_config), window_of(text_config)
        added = tokenizer.added_tokens_decoder
        self.special = {x.content: token for token, x in added.items() if x.special}
        self.special |= dict(
            zip(tokenizer.all_special_tokens, tokenizer.all_special_ids, strict=True)
        )
        if fill := getattr(
            tokenizer, "fill_token", None
        ):  # Code Llama's, which rewrites the whole text
            self.special[fill] = tokenizer.prefix_id
        self.added = {
            x.content: token for token, x in added.items() if x.content not in self.special
        }

        generation = _generation_config(location, commit, adapter)
        files = [
            (generation, "generation_config.json"),
            (config, "config.json"),
            (text_config, "config.json"),
        ]
        # A config holds its class's default ids where none were given, and those may be ordinary words.
        self.starts = _named([(tokenizer, "the tokenizer")], "bos_token_id")
        self.starts += [
            (token, where) for token, where in _named(files, "bos_token_id") if token in added
        ]
        generation_ends = _named(files[:1], "eos_token_id")
        self.ends = _named([(tokenizer, "the tokenizer")], "eos_token_id") + generation_ends
        self.ends += [
            x for x in _named(files[1:], "eos_token_id") if x[0] in added or not self.ends
        ]
        self.decoder_lead = self._decoder_lead(files, location) if self.encoder_decoder else []

    @property
    def adds_start(self) -> bool:
        """Whether the tokenizer puts a start token before every text."""
        return bool(self.frame()[0])

    def frame(self, label: bool = False) -> tuple[list[int], list[int]]:
        bare = self.encode("a", label=label)
        framed = list(self._tokenizer(**{"text_target" if label else "text": "a"})["input_ids"])
        at = framed.index(bare[0])
        return framed[:at], framed[at + len(bare) :]

    def encode(self, text: str, *, controls: bool = True, label: bool = False) -> list[int]:
        options = {
            "add_special_tokens": False,
            "verbose": False,
            "split_special_tokens": not controls,
        }
        return list(
            self._tokenizer(**{"text_target" if label else "text": text}, **options)["input_ids"]
        )

    def decode(self, ids: Sequence[int]) -> str:
        return str(self._tokenizer.decode(list(ids), clean_up_tokenization_spaces=False))

    def pieces(self) -> list[str]:
        return self._pieces

    def render(self, turns: list[dict[str, Any]], *, chat_template: str, **options: Any) -> str:
        return str(
            self._tokenizer.apply_chat_template(
                turns, chat_template=chat_template, tokenize=False, **options
            )
        )

    @cached_property
    def _pieces(self) -> list[str]:
        every = [[token] for token in range(len(self._tokenizer))]
        return list(self._tokenizer.batch_decode(every, clean_up_tokenization_spaces=False))

    def _limit(self, config: Any) -> int | None:
        limits = [getattr(config, name, None) for name in _LIMITS]
        if self.encoder_decoder and self._tokenizer.model_max_length < 10**6:
            limits.append(self._tokenizer.model_max_length)
        limit = next((limit for limit in limits if limit and limit > 0), None)
        return (
            limit - self._tokenizer.num_special_tokens_to_add()
            if limit and self.encoder_decoder
            else limit
        )

    def _decoder_lead(self, files: list[tuple[Any, str]], location: str) -> Named:
        """The decoder's start token, and then what generation forces or the labels begin with."""
        try:
            before, after = self.frame(label=True)
        except Exception as error:  # a translation model's tokenizer may lack its target language
            raise UserError(
                f"The tokenizer of {location} cannot encode an answer: {first_line(error)}",
                "For a translation model, save its tokenizer with tgt_lang set.",
            ) from error
        # mBART's labels end with their language's token, which it moves to the front.
        moved = [(token, "ends the tokenizer's labels") for token in after[1:][-1:]]
        start = _named(files, "decoder_start_token_id") + moved + _named(files, "bos_token_id")
        if not start:
            raise UserError(
                f"{location} names no token that starts its decoder.", "Set decoder_start_token_id."
            )
        forced = _named(files, "forced_bos_token_id")[:1]
        return start[:1] + (
            forced or [(token, "begins the tokenizer's labels") for token in before]
        )


def window_of(config: Any) -> int | None:
    """The length up to which the model attends to everything, in one way. No short input can show it."""
    settings = config.to_dict()
    if set(settings.get("layer_types") or ()) == {"full_attention"}:
        settings.pop("sliding_window", None)
    windows = [value for key, value in settings.items() if _WINDOW_KEY.fullmatch(key)] + [
        switch_of(config)
    ]
    return min((window for window in windows if type(window) is int and window > 0), default=None)


def switch_of(config: Any) -> int | None:
    """See `pipeline.lm.backend.Backend.switch`."""
    rope = getattr(config, "rope_parameters", None) or {}
    kinds = [rope, *(of_layers for of_layers in rope.values() if isinstance(of_layers, dict))]
    switches = [
        x.get("original_max_position_embeddings") for x in kinds if x.get("rope_type") == "longrope"
    ]
    return min(filter(None, switches), default=None)


def _template_of(tokenizer: Any) -> str | None:
    return str(tokenizer.get_chat_template()) if tokenizer.chat_template else None


def _generation_config(location: str, commit: str | None, adapter: str | None) -> Any:
    if adapter and Path(adapter, "generation_config.json").is_file():
        return GenerationConfig.from_pretrained(adapter)
    with suppress(OSError):  # many models have none
        return GenerationConfig.from_pretrained(location, revision=commit or "main")
    return None


def _named(files: Sequence[tuple[Any, str]], key: str) -> Named:
    """The tokens that some files give under a key, which may hold one id, several or none."""
    values = [(getattr(content, key, None), f"{key} in {name}") for content, name in files]
    lists = [(value if isinstance(value, list) else [value], where) for value, where in values]
    return [(token, where) for tokens, where in lists for token in tokens if token is not None]
