"""From text to tokens, in the same way for every back end.

There is one rule at the join of a prompt and its continuation: spaces that end the prompt move to
the continuation, and then no token may span the join. So every character of the continuation is
scored, and a prompt has the same tokens whatever follows it. Within that rule, the continuation
has the tokens that the tokenizer gives it in the joined text.
"""

import re
from collections.abc import Sequence
from functools import cached_property, lru_cache
from itertools import pairwise
from typing import NamedTuple

from pipeline.errors import UserError
from pipeline.lm.backend import Vocabulary
from pipeline.lm.boundaries import Boundaries
from pipeline.lm.controls import MARK, REMEMBERED_TEXTS, Controls
from pipeline.lm.conversation import PLAIN_CUE
from pipeline.lm.template import ChatTemplate
from pipeline.lm.tree import DECODER, Tokens

_LAST_WORD = re.compile(r"\S*\s*\Z")
_LONGEST_WORD = 64  # characters; more than any control token has


class _Join(NamedTuple):
    """All of a prompt that decides the tokens of its continuation."""

    last_word: str
    spaces: str
    in_template: bool
    asks: bool  # whether the continuation is an answer


class Tokeniser:
    """Applies the rule above to a vocabulary. With `chat` off, a broken template is ignored."""

    def __init__(self, vocabulary: Vocabulary, chat: bool = True, thinks: bool = False) -> None:
        self.vocabulary = vocabulary
        self.controls = Controls(vocabulary)
        self.template = None
        if vocabulary.template:
            holds_answer = not vocabulary.encoder_decoder
            try:
                self.template = ChatTemplate(
                    vocabulary.template, vocabulary.render, holds_answer, thinks=thinks
                )
            except UserError:
                if chat:
                    raise
        self._word = lru_cache(256)(self._encode)
        self.boundaries = Boundaries(vocabulary, self.controls, self.template, self.after_word)
        self._prompt = lru_cache(256)(self._encode_prompt)
        self._continuation = lru_cache(REMEMBERED_TEXTS)(self._encode_continuation)
        self.pieces = lru_cache(8192)(self._pieces)

    def split(self, prompt: str, continuation: str) -> tuple[Tokens, Tokens]:
        """The tokens to condition on and the tokens to score."""
        tokens, join = self._before_join(prompt)
        return tokens, self._continuation(join, continuation)

    def split_utterances(self, prompt: str, texts: Sequence[str]) -> tuple[Tokens, list[Tokens]]:
        """As `split`, for many continuations that are all text."""
        tokens, join = self._before_join(prompt)
        return tokens, [self._continuation(join, text, True) for text in texts]

    def literal(self, text: str) -> str:
        """See `Prompter.literal`."""
        marked = self.controls.literal(text)
        return MARK + marked if self.in_template(marked) else marked

    def long_stops(self, prompt: str) -> list[Tokens]:
        """As `Boundaries.long_stops`, for an utterance after this prompt."""
        return self.boundaries.long_stops(prompt, self.in_template(prompt))

    def in_template(self, prompt: str) -> bool:
        """Whether the model's chat template wrote this prompt."""
        return self.template is not None and self.template.wrote(prompt)

    def after_word(self, text: str, word: str = "a", in_template: bool = False) -> Tokens:
        """The tokens of a text that follows a word.

        The text is encoded behind an anchor, since SentencePiece puts a space before a text that
        stands alone. If a token spans the join, the next anchor is tried.
        """
        for anchor in (word, "\n", "0"):
            before = self._word(anchor, in_template)
            both = tuple(self.controls.encode(anchor + text))
            if (before or not anchor) and both[: len(before)] == before:
                return both[len(before) :]
        return tuple(self.controls.encode(text))

    def length(self, prompt: Tokens, more: int) -> int:
        """How much of the context a prompt and `more` tokens take."""
        return max(len(prompt) - 1, more) if self.vocabulary.encoder_decoder else len(prompt) + more

    def decode(self, tokens: Sequence[int]) -> str:
        """The text of tokens that follow other text, with their leading space."""
        anchored = self.vocabulary.decode([*self._anchor, *tokens])
        return anchored[len(self.vocabulary.decode(self._anchor)) :]

    @property
    def stops(self) -> Tokens:
        """The tokens that end an utterance."""
        return self.boundaries.stops

    @cached_property
    def _anchor(self) -> list[int]:
        return [] if self.vocabulary.encoder_decoder else self.vocabulary.encode("0")

    def _pieces(self, tokens: Tokens) -> tuple[str, ...]:
        """Each token's text. A character made of several tokens goes with the last of them."""
        whole = self.decode(tokens)
        # An unfinished character decodes as the replacement character, U+FFFD.
        cuts = [len(self.decode(tokens[:n]).rstrip("\ufffd")) for n in range(len(tokens))]
        cuts.append(len(whole))
        return tuple(whole[start:end] for start, end in pairwise(cuts))

    def _encode(self, text: str, in_template: bool) -> Tokens:
        """The tokens of a text that more text will follow.

        Some tokenizers cut a template's last line breaks differently once an answer follows them.
        """
        tokens = tuple(self.controls.encode(text))
        if in_template and text[-1:].isspace() and not self.vocabulary.encoder_decoder:
            followed = tuple(self.controls.encode(text + "a"))
            if followed[: len(tokens)] != tokens and self.decode(followed[-1:]).lstrip(" ") == "a":
                return followed[:-1]
        return tokens

    def _encode_prompt(self, text: str) -> tuple[Tokens, str, bool]:
        """A prompt's tokens, its last word, and whether the template wrote it."""
        in_template = self.in_template(text)
        tokens = self._encode(text, in_template)
        lead = self.boundaries.lead
        has_lead = tokens[: len(lead)] == lead
        if self.vocabulary.encoder_decoder:
            if has_lead:  # the back end adds the lead itself
                tokens = tokens[len(lead) :]
            return (*self._known(tokens), DECODER), "", in_template

        if not has_lead and (self.vocabulary.frames_chats or not in_template):
            tokens = lead + tokens
        if not tokens:
            if self.boundaries.start is None:
                raise UserError(
                    "The prompt is empty, and this model has no start token.", "Give it some text."
                )
            start_token, _ = self.boundaries.start
            tokens = (start_token,)
        last_word = _LAST_WORD.search(self.controls.from_last(text[-_LONGEST_WORD:]))
        assert last_word
        return self._known(tokens), last_word[0], in_template

    def _before_join(self, prompt: str) -> tuple[Tokens, _Join]:
        head = prompt.rstrip(" ")
        tokens, last_word, in_template = self._prompt(head)
        asks = in_template or head.endswith(PLAIN_CUE)
        return tokens, _Join(last_word, prompt[len(head) :], in_template, asks)

    def _encode_continuation(self, join: _Join, text: str, is_literal: bool = False) -> Tokens:
        text = self.literal(text) if is_literal else text
        text = join.spaces + text if text else ""
        text = self._as_answer(text) if join.asks else text
        if self.vocabulary.encoder_decoder:
            return self._known(tuple(self.controls.encode(text.lstrip(" "), label=True)))
        return self._known(self.after_word(text, join.last_word, join.in_template))

    def _as_answer(self, text: str) -> str:
        """Mark an answer as text, except for an end token that closes it."""
        marked = self.controls.literal(text)
        if marked == text:
            return marked
        for spelling, token in self.controls.tokens.items():
            if token in self.boundaries.ends and text.rstrip().endswith(spelling):
                end_at = text.rindex(spelling)
                return self.controls.literal(text[:end_at]) + text[end_at:]
        return marked

    def _known(self, tokens: Tokens) -> Tokens:
        """The same tokens, once it is certain that the model has weights for all of them."""
        if tokens and max(tokens) >= self.vocabulary.size:
            raise UserError(
                f"The token {self.vocabulary.decode([max(tokens)])!r} has id {max(tokens)}, "
                f"and the model has weights for only {self.vocabulary.size} tokens.",
                "Save the model, or its adapter, "
                "with the embeddings of the tokens that were added.",
            )
        return tokens
