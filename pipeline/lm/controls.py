"""Keeping a user's text from becoming a control token, such as `<|im_end|>`.

`literal` puts a mark inside each spelling of a control token, and `encode` reads a marked spelling
as ordinary text. The mark is part of the string, so it survives joining and is part of a cache key.
Text that spells no control token is left unchanged.
"""

import re
from functools import lru_cache
from itertools import pairwise

from pipeline.lm.backend import Vocabulary

MARK = "\ufdd0"  # a noncharacter, which Unicode keeps for programs' own use
# The same tens of thousands of continuations may follow one prompt after another.
REMEMBERED_TEXTS = 2**17
# Some tokenizers read full-width characters as their ASCII forms.
_AS_ASCII = {code + 0xFEE0: code for code in range(0x21, 0x7F)}


def unmarked(text: str) -> str:
    """The text as the user wrote it."""
    return text.replace(MARK, "")


class Controls:
    """A vocabulary's special tokens, and added ones that are markup, as `<think>` is."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        self._vocabulary = vocabulary
        markup = {
            spelling: token
            for spelling, token in vocabulary.added.items()
            if spelling.startswith("<|")
            or (spelling[:1] in "<[" and spelling in (vocabulary.template or ""))
        }
        self.tokens = {
            spelling: token
            for spelling, token in (vocabulary.special | markup).items()
            if len(spelling.strip()) > 1
        }
        longest_first = sorted(self.tokens, key=len, reverse=True)
        # With no control tokens, the pattern is "(?!)", which matches nothing.
        self._spelling = re.compile("|".join(map(re.escape, longest_first)) or "(?!)")
        self._never_text = {
            token for spelling, token in self.tokens.items() if "unk" not in spelling.lower()
        }
        self.literal = lru_cache(REMEMBERED_TEXTS)(self._literal)

    def encode(self, text: str, label: bool = False) -> list[int]:
        """Token ids, with unmarked spellings as control tokens and marked ones as text."""
        if MARK not in text:
            return self._vocabulary.encode(text, label=label)
        # Each stretch of text follows a control token, except for the first stretch.
        controls = ["", *self._spelling.findall(text)]
        tokens = []
        for control, stretch in zip(controls, self._spelling.split(text), strict=True):
            if MARK in stretch:
                tokens += self._after_control(control, stretch)
            else:
                tokens += self._vocabulary.encode(control + stretch)
        return tokens

    def from_last(self, text: str) -> str:
        """The text from its last control token on, or the whole text if it has none.

        Nothing before a control token changes how the text after it is cut into tokens.

        Args:
            text: The end of a prompt.
        """
        start = max((match.start() for match in self._spelling.finditer(text)), default=0)
        return text[start:]

    def _literal(self, text: str) -> str:
        """Put a mark after the first character of each control token's spelling."""
        # The loop goes round again where two spellings overlap.
        while matches := list(self._spelling.finditer(text.translate(_AS_ASCII))):
            cuts = [0, *(match.start() + 1 for match in matches), len(text)]
            text = MARK.join(text[start:end] for start, end in pairwise(cuts))
        return text

    def _after_control(self, control: str, stretch: str) -> list[int]:
        """The tokens of a control token and of the marked text that follows it."""
        encode = self._vocabulary.encode
        # Some tokenizers drop the spaces after a control token, and some begin a new text there.
        drops_spaces = control and encode(f"{control} \n a") == encode(f"{control}a")
        if drops_spaces:
            stretch = stretch.lstrip()
        begins_text = encode(f"{control}a") == encode(control) + encode("a")
        tokens = self._as_text(unmarked(stretch), begins_text)
        if self._never_text.intersection(tokens):
            # A control token is also a piece of the ordinary vocabulary, so its spelling has to be
            # cut in two at the mark.
            first, *rest = stretch.split(MARK)
            tokens = self._as_text(first, begins_text)
            for part in rest:
                tokens = tokens + self._as_text(part, begins_text=False)
        return encode(control) + tokens

    def _as_text(self, text: str, begins_text: bool) -> list[int]:
        """Encode with no control tokens. In mid-text, use an anchor as `after_word` does."""
        if not begins_text:
            for anchor in ("\n", "0"):
                before = self._vocabulary.encode(anchor, controls=False)
                both = self._vocabulary.encode(anchor + text, controls=False)
                if before and both[: len(before)] == before:
                    return both[len(before) :]
        return self._vocabulary.encode(text, controls=False)
