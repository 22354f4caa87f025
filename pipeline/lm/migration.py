"""Which cached answers of the scorer's first version are still right.

An answer is kept only if the first version ran the model's true weights on the tokens that would
be chosen now. This module holds the first version's rules for that purpose alone. If there is any
doubt, the answer is computed again.
"""

import re
from collections.abc import Sequence
from functools import cached_property, lru_cache
from typing import Any

from pipeline.lm import adapter
from pipeline.lm.backend import Vocabulary
from pipeline.lm.source import Source
from pipeline.lm.text import Tokeniser
from pipeline.lm.tree import DECODER, Tokens

# The architectures that the first version ran rightly, by transformers' name and by llama.cpp's.
_TRUSTED = set(
    "bloom falcon gemma gemma2 gemma3 gemma3_text gpt2 gpt_neo gpt_neox gpt_oss gptj granite "
    "idefics3 llama llava mamba mistral mixtral mt5 olmo olmo2 opt phi phi3 qwen2 qwen3 smollm3 "
    "smolvlm t5".split()
)
_TRUSTED_GGUF = set("gemma gpt2 gptneox llama phi2 qwen2 qwen3".split())
_TRUSTED_WITH_IMAGES = {"idefics3", "smolvlm", "llava"}
_STOP_TOKEN = re.compile(r"\W*[.\n]")


class FirstVersion:
    """One model, as the scorer's first version ran it."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._prompt = lru_cache(256)(self._encode_prompt)
        self._continuation = lru_cache(8192)(self._encode_continuation)

    def still_right(self, kind: str, request: Any) -> bool:
        """Whether the cached answer to a request of this kind would be given again."""
        if not self._same_weights:
            return False
        match kind:
            case "score":
                return self._same_tokens(*request)
            case "score with stop":
                return self._same_utterance(*request)
            case "beam search":
                prompt, starts = request[:2]
                return all(self._same_utterance(prompt, start) for start, _ in starts)
            case "generate":
                return self._same_ends and self._same_tokens(request[0], "")
            case "embed" if not isinstance(request, str):  # a part of a text, which is newer
                return False
            case "embed":
                return self._is_text(request) and self._same_tokens(request, "")
        return self._same_ends and self._same_with_images(request)

    @cached_property
    def _vocabulary(self) -> Vocabulary:
        return self._source.vocabulary()

    @cached_property
    def _text(self) -> Tokeniser:
        return Tokeniser(self._vocabulary, self._source.spec.chat)

    @cached_property
    def _same_weights(self) -> bool:
        vocabulary = self._vocabulary
        adapter_folder = self._source.adapter
        if self._source.spec.backend == "llama.cpp":
            return vocabulary.family in _TRUSTED_GGUF and vocabulary.window is None
        config = vocabulary.config.get_text_config()  # type: ignore[attr-defined]
        rope = getattr(config, "rope_parameters", None) or {}
        return (
            vocabulary.family in _TRUSTED
            and not self._source.spec.remote_code
            and getattr(config, "is_causal", True)
            and not getattr(config, "use_bidirectional_attention", False)
            and "longrope" not in str(rope)
            and len(vocabulary.decoder_lead) <= 1
            and (adapter_folder is None or adapter.is_inner_lora(adapter_folder))
        )

    @cached_property
    def _ends(self) -> set[int]:
        """The end tokens of the first version, which did not read them from config.json."""
        named_ends = self._vocabulary.ends
        return {token for token, where in named_ends if not where.endswith(" in config.json")}

    @property
    def _same_ends(self) -> bool:
        return self._ends == set(self._text.boundaries.ends)

    @cached_property
    def _same_stops(self) -> bool:
        pieces = self._vocabulary.pieces()
        marks = {token for token, text in enumerate(pieces) if _STOP_TOKEN.match(text)}
        return marks | self._ends == set(self._text.stops)

    def _same_with_images(self, request: Sequence[Any]) -> bool:
        """A question about images is cached by its message, so its prompt must not have changed."""
        return (
            self._vocabulary.family in _TRUSTED_WITH_IMAGES
            and self._is_text(str(request))
            and self._same_image_prompt
        )

    @cached_property
    def _same_image_prompt(self) -> bool:
        from pipeline.lm.hf.chat import Chat

        chat = Chat(self._source)
        turns = [{"role": "user", "content": [{"type": "text", "text": "a"}]}]
        old = chat.render(turns, chat_template=chat.template.source, add_generation_prompt=True)
        new = chat.template.prompt(turns[0]["content"])
        old_up_to_answer = old if old[-1].isspace() else f"{old} "
        return new == old_up_to_answer and not old.endswith(" ")

    def _is_text(self, text: str) -> bool:
        return self._text.controls.literal(text) == text

    def _same_utterance(self, prompt: str, utterance: str) -> bool:
        same_endings = self._same_stops and not self._text.long_stops(prompt)
        return same_endings and self._is_text(utterance) and self._same_tokens(prompt, utterance)

    def _same_tokens(self, prompt: str, continuation: str) -> bool:
        head = prompt.rstrip(" ")
        tail = prompt[len(head) :] + continuation if continuation else ""
        old_tokens = self._prompt(head), self._continuation(tail)
        return old_tokens == self._text.split(prompt, continuation)

    def _encode_prompt(self, text: str) -> Tokens:
        vocabulary = self._vocabulary
        tokens = tuple(vocabulary.encode(text))
        if vocabulary.encoder_decoder:
            return (*tokens, DECODER)
        # The first version took its start token, if there was one, from the tokenizer alone.
        named = vocabulary.starts + vocabulary.ends
        start = [token for token, where in named if "json" not in where][:1]
        adds_start = bool(start) and vocabulary.frame()[0][:1] == start
        if not tokens or (adds_start and tokens[0] != start[0]):
            return (*start, *tokens)
        return tokens

    def _encode_continuation(self, text: str) -> Tokens:
        if self._vocabulary.encoder_decoder:
            return tuple(self._vocabulary.encode(text.lstrip(" ")))
        for anchor in ("\n", "0"):
            before = self._vocabulary.encode(anchor)
            both = self._vocabulary.encode(anchor + text)
            if before and both[: len(before)] == before:
                return tuple(both[len(before) :])
        return tuple(self._vocabulary.encode(text))
