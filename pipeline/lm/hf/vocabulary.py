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

_Files = list[tuple[Any, str]]  # loaded configs or tokenizers, each with a name to show the user


class HubVocabulary:
    """See `pipeline.lm.backend.Vocabulary`. An adapter's own files win over the model's."""

    frames_chats = False

    def __init__(
        self, location: str, commit: str | None, remote_code: bool, adapter: str | None = None
    ) -> None:
        self._load(location, adapter, revision=commit, trust_remote_code=remote_code)
        config, tokenizer = self.config, self._tokenizer
        self.family = str(config.model_type)
        self.encoder_decoder = bool(config.is_encoder_decoder)
        describes_text = self.encoder_decoder and hasattr(config, "vocab_size")
        text_config = config if describes_text else config.get_text_config()
        adapter_size = embedding_rows(adapter) if adapter else None
        self.size: int = adapter_size or getattr(text_config, "vocab_size", len(tokenizer))
        self.limit = self._limit(text_config)
        self.window = window_of(text_config)

        added = tokenizer.added_tokens_decoder
        self.special = _special_tokens(tokenizer)
        self.added = {
            x.content: token for token, x in added.items() if x.content not in self.special
        }

        in_tokenizer = [(tokenizer, "the tokenizer")]
        in_generation = [(_generation_config(location, commit, adapter), "generation_config.json")]
        in_config = [(config, "config.json"), (text_config, "config.json")]
        files = in_generation + in_config
        # Where no ids were given, a config holds its class's defaults, which may be ordinary words.
        # So a config's id counts only if it is an added token, or if nothing else names an end.
        self.starts = _named(in_tokenizer, "bos_token_id")
        self.starts += [(x, where) for x, where in _named(files, "bos_token_id") if x in added]
        self.ends = _named(in_tokenizer + in_generation, "eos_token_id")
        config_ends = _named(in_config, "eos_token_id")
        self.ends += [(x, where) for x, where in config_ends if x in added or not self.ends]
        self.decoder_lead = self._decoder_lead(files, location) if self.encoder_decoder else []

    def _load(self, location: str, adapter: str | None, **options: Any) -> None:
        """Read the config, the tokenizer and the chat template."""
        tokenizer_location = adapter if adapter and has_tokenizer(adapter) else location
        try:
            self.config = AutoConfig.from_pretrained(location, **options)
            options["config"] = self.config
            self._tokenizer: Any = AutoTokenizer.from_pretrained(tokenizer_location, **options)
            adapter_template = own_template(adapter) if adapter else None
            self.template: str | None = adapter_template or _template_of(self._tokenizer)
            if self.template is None and tokenizer_location != location:
                self.template = _template_of(AutoTokenizer.from_pretrained(location, **options))
        except Exception as error:  # the loaders raise many unrelated types
            raise UserError(
                f"Cannot load the config and tokenizer of {tokenizer_location}: "
                f"{first_line(error)}",
                "It must be a transformers model. "
                "If it brings code that you trust, set model.remote_code=true.",
            ) from error
        if not self.encode("a"):
            raise UserError(
                f"{tokenizer_location} has no tokenizer files.",
                "Save the tokenizer into the model's folder too.",
            )

    @property
    def adds_start(self) -> bool:
        """Whether the tokenizer puts a start token before every text."""
        return bool(self.frame()[0])

    def frame(self, label: bool = False) -> tuple[list[int], list[int]]:
        bare = self.encode("a", label=label)
        framed = self._ids("a", label)
        start = framed.index(bare[0])
        return framed[:start], framed[start + len(bare) :]

    def encode(self, text: str, *, controls: bool = True, label: bool = False) -> list[int]:
        return self._ids(
            text, label, add_special_tokens=False, verbose=False, split_special_tokens=not controls
        )

    def decode(self, ids: Sequence[int]) -> str:
        return str(self._tokenizer.decode(list(ids), clean_up_tokenization_spaces=False))

    def pieces(self) -> list[str]:
        return self._pieces

    def render(self, turns: list[dict[str, Any]], *, chat_template: str, **options: Any) -> str:
        text = self._tokenizer.apply_chat_template(
            turns, chat_template=chat_template, tokenize=False, **options
        )
        return str(text)

    def _ids(self, text: str, label: bool, **options: Any) -> list[int]:
        options["text_target" if label else "text"] = text
        return list(self._tokenizer(**options)["input_ids"])

    @cached_property
    def _pieces(self) -> list[str]:
        each_alone = [[token] for token in range(len(self._tokenizer))]
        return list(self._tokenizer.batch_decode(each_alone, clean_up_tokenization_spaces=False))

    def _limit(self, config: Any) -> int | None:
        limits = [getattr(config, name, None) for name in _LIMITS]
        if self.encoder_decoder and self._tokenizer.model_max_length < 10**6:
            limits.append(self._tokenizer.model_max_length)
        limit = next((limit for limit in limits if limit and limit > 0), None)
        if limit and self.encoder_decoder:  # leave room for the tokens that frame the prompt
            return limit - self._tokenizer.num_special_tokens_to_add()
        return limit

    def _decoder_lead(self, files: _Files, location: str) -> Named:
        """The decoder's start token, and then what generation forces or the labels begin with."""
        try:
            before, after = self.frame(label=True)
        except Exception as error:  # a translation model's tokenizer may lack its target language
            raise UserError(
                f"The tokenizer of {location} cannot encode an answer: {first_line(error)}",
                "For a translation model, save its tokenizer with tgt_lang set.",
            ) from error
        # mBART's labels end with their language's token, which the model moves to the front.
        moved = [(after[-1], "ends the tokenizer's labels")] if len(after) > 1 else []
        starts = _named(files, "decoder_start_token_id") + moved + _named(files, "bos_token_id")
        if not starts:
            raise UserError(
                f"{location} names no token that starts its decoder.", "Set decoder_start_token_id."
            )
        forced = _named(files, "forced_bos_token_id")[:1]
        label_lead = [(token, "begins the tokenizer's labels") for token in before]
        return starts[:1] + (forced or label_lead)


def window_of(config: Any) -> int | None:
    """The length up to which the model attends to every token, and always in the same way.

    It is read from the config, since no short input can show it.
    """
    settings = config.to_dict()
    if set(settings.get("layer_types") or ()) == {"full_attention"}:
        settings.pop("sliding_window", None)
    windows = [value for key, value in settings.items() if _WINDOW_KEY.fullmatch(key)]
    windows.append(switch_of(config))
    return min((window for window in windows if type(window) is int and window > 0), default=None)


def switch_of(config: Any) -> int | None:
    """See `pipeline.lm.backend.Backend.switch`."""
    rope = getattr(config, "rope_parameters", None) or {}
    # The settings are given either for the whole model or for each type of layer.
    by_layer_type = [settings for settings in rope.values() if isinstance(settings, dict)]
    switches = [
        settings.get("original_max_position_embeddings")
        for settings in [rope, *by_layer_type]
        if settings.get("rope_type") == "longrope"
    ]
    return min(filter(None, switches), default=None)


def _special_tokens(tokenizer: Any) -> dict[str, int]:
    """The ids of the tokens that are not text, by spelling."""
    special = {x.content: token for token, x in tokenizer.added_tokens_decoder.items() if x.special}
    special.update(zip(tokenizer.all_special_tokens, tokenizer.all_special_ids, strict=True))
    # Code Llama's fill token makes the tokenizer rewrite the whole text.
    if fill_token := getattr(tokenizer, "fill_token", None):
        special[fill_token] = tokenizer.prefix_id
    return special


def _template_of(tokenizer: Any) -> str | None:
    return str(tokenizer.get_chat_template()) if tokenizer.chat_template else None


def _generation_config(location: str, commit: str | None, adapter: str | None) -> Any:
    if adapter and Path(adapter, "generation_config.json").is_file():
        return GenerationConfig.from_pretrained(adapter)
    with suppress(OSError):  # many models have none
        return GenerationConfig.from_pretrained(location, revision=commit or "main")
    return None


def _named(files: _Files, key: str) -> Named:
    """The tokens that some files give under a key, which may hold one id, several or none."""
    named: Named = []
    for content, name in files:
        value = getattr(content, key, None)
        tokens = value if isinstance(value, list) else [value]
        named += [(token, f"{key} in {name}") for token in tokens if token is not None]
    return named
