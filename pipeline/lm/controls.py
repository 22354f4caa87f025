"""Keeping a user's text from becoming a control token, such as `<|im_end|>`.

`literal` puts a mark inside each spelling of a control token, and `encode` reads a marked spelling as
ordinary text. The mark is part of the string, so it survives joining and is part of a cache key. Text
that spells no control token is left just as it is.
"""

import re
from functools import lru_cache
from itertools import pairwise

from pipeline.lm.backend import Vocabulary

MARK = "\ufdd0"  # a noncharacter, which Unicode keeps for programs' own use
REMEMBERED_TEXTS = (
    2**17
)  # the same tens of thousands of continuations may follow one prompt after another
_AS_ASCII = {
    code + 0xFEE0: code for code in range(0x21, 0x7F)
}  # some tokenizers read full-width letters so


def unmarked(text: str) -> str:
    """The text as the user wrote it."""
    return text.replace(MARK, "")


class Controls:
    """A vocabulary's special tokens, and its added ones that are markup, such as `<|user|>` or `<think>`."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        self._vocabulary = vocabulary
        markup = {
            spelling: token
            for spelling, token in vocabulary.added.items()
            if spelling.startswith("<|")
            or (spelling[:1] in "<[" and spelling in (vocabulary.template or ""))
        }
        self.tokens = {
            x: token for x, token in (vocabulary.special | markup).items() if len(x.strip()) > 1
        }
        longest_first = sorted(self.tokens, key=len, reverse=True)
        self._spelling = re.compile("|".join(map(re.escape, longest_first)) or "(?!)")
        self._never_text = {
            token for spelling, token in self.tokens.items() if "unk" not in spelling.lower()
        }
        self.literal = lru_cache(REMEMBERED_TEXTS)(self._literal)

    def encode(self, text: str, label: bool = False) -> list[int]:
        """Token ids, with unmarked spellings as control tokens and marked ones as text."""
        if MARK not in text:
            return self._vocabulary.encode(text, label=label)
        controls, tokens = ["", *self._spelling.findall(text)], []
        for control, stretch in zip(controls, self._spelling.split(text), strict=True):
            if MARK in stretch:
                tokens += self._after_control(control, stretch)
            else:
                tokens += self._vocabulary.encode(control + stretch)
        return tokens

    def from_last(self, text: str) -> str:
        """The text from its last control token on, or all of it. Nothing earlier bears on the tokens that follow.

        Args:
            text: The end of a prompt.
        """
        return text[max((match.start() for match in self._spelling.finditer(text)), default=0) :]

    def _literal(self, text: str) -> str:
        # This goes round again where two spellings overlap.
        while cuts := [
            match.start() + 1 for match in self._spelling.finditer(text.translate(_AS_ASCII))
        ]:
            text = MARK.join(text[start:end] for start, end in pairwise([0, *cuts, len(text)]))
        return text

    def _after_control(self, control: str, stretch: str) -> list[int]:
        """Some tokenizers drop the spaces after a control token, and some begin a new text there."""
        encode = self._vocabulary.encode
        if control and encode(f"{control} \n a") == encode(f"{control}a"):
            stretch = stretch.lstrip()
        begins_text = encode(f"{control}a") == encode(control) + encode("a")
        tokens = self._as_text(unmarked(stretch), begins_text)
        if self._never_text.intersection(tokens):
            # The token is also a piece of the ordinary vocabulary, so its spelling has to be cut in two.
            parts = stretch.split(MARK)
            tokens = [
                x
                for n, part in enumerate(parts)
                for x in self._as_text(part, begins_text and not n)
            ]
        return encode(control) + tokens

    def _as_text(self, text: str, begins_text: bool) -> list[int]:
        for anchor in () if begins_text else ("\n", "0"):
            before, both = (
                self._vocabulary.encode(x, controls=False) for x in (anchor, anchor + text)
            )
            if before and both[: len(before)] == before:
                return both[len(before) :]
        return self._vocabulary.encode(text, controls=False)
