"""From text to tokens, in the same way for every back end.

The rule at the join of a prompt and its continuation: spaces that end the prompt move to the
continuation, and then each side is tokenised apart. So no token spans the join, every character of
the continuation is scored, and a prompt has the same tokens whatever follows it.
"""

import re
from collections.abc import Sequence
from functools import cached_property, lru_cache

from pipeline.errors import UserError
from pipeline.lm.backend import Vocabulary
from pipeline.lm.tree import DECODER, Tokens

STOP_MARKS = ".\n"  # with the end of a turn, these end an utterance
_STOP_TOKEN = re.compile(rf"\W*[{STOP_MARKS}]")


class Tokeniser:
    """Applies the rule above to a vocabulary."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        self.vocabulary = vocabulary
        self._prompt = lru_cache(256)(self._encode_prompt)
        self._continuation = lru_cache(8192)(self._encode_continuation)
        self.pieces = lru_cache(8192)(self._pieces)

    def split(self, prompt: str, continuation: str) -> tuple[Tokens, Tokens]:
        """The tokens to condition on and the tokens to score."""
        head = prompt.rstrip(" ")
        tail = prompt[len(head) :] + continuation if continuation else ""
        return self._prompt(head), self._continuation(tail)

    def length(self, prompt: Tokens, more: int) -> int:
        """How much of the context a prompt and `more` tokens take."""
        return max(len(prompt) - 1, more) if self.vocabulary.encoder_decoder else len(prompt) + more

    def decode(self, tokens: Sequence[int]) -> str:
        """The text of tokens that follow other text, with their leading space."""
        return self.vocabulary.decode([*self._anchor, *tokens])[len(self.vocabulary.decode(self._anchor)) :]

    @cached_property
    def stops(self) -> Tokens:
        """Tokens that end an utterance: end of turn, or a stop mark with no letter or digit before it."""
        marks = {token for token, text in enumerate(self.vocabulary.pieces()) if _STOP_TOKEN.match(text)}
        return tuple(sorted(marks | self.vocabulary.ends))

    @cached_property
    def _anchor(self) -> list[int]:
        return [] if self.vocabulary.encoder_decoder else self.vocabulary.encode("0")

    def _pieces(self, tokens: Tokens) -> tuple[str, ...]:
        """Each token's text. A character made of several tokens goes with the last of them."""
        whole = self.decode(tokens)
        cuts = [len(self.decode(tokens[:n]).rstrip("\ufffd")) for n in range(len(tokens))] + [len(whole)]
        return tuple(whole[cuts[n] : cuts[n + 1]] for n in range(len(tokens)))

    def _encode_prompt(self, text: str) -> Tokens:
        vocabulary = self.vocabulary
        tokens = vocabulary.encode(text)
        if vocabulary.encoder_decoder:
            return (*tokens, DECODER)
        if tokens and not (vocabulary.adds_start and tokens[0] != vocabulary.start):
            return tuple(tokens)
        if vocabulary.start is None:
            raise UserError("The prompt is empty, and this model has no start token.", "Give it some text.")
        return (vocabulary.start, *tokens)

    def _encode_continuation(self, text: str) -> Tokens:
        if self.vocabulary.encoder_decoder:
            return tuple(self.vocabulary.encode(text.lstrip(" ")))
        # SentencePiece puts a space before the first word of a text, so encode it behind something else.
        for anchor in ("\n", "0"):
            before, both = self.vocabulary.encode(anchor), self.vocabulary.encode(anchor + text)
            if before and both[: len(before)] == before:
                return tuple(both[len(before) :])
        return tuple(self.vocabulary.encode(text))
