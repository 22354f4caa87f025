"""What precedes and what ends an answer, decided from the model's own files for every back end."""

import re
from collections.abc import Callable
from functools import cached_property

from pipeline.lm.backend import Named, Vocabulary
from pipeline.lm.controls import Controls
from pipeline.lm.template import ChatTemplate
from pipeline.lm.tree import Tokens

# With the end of a turn, these end an utterance.
STOP_MARKS = (
    ".\n\N{IDEOGRAPHIC FULL STOP}\N{FULLWIDTH FULL STOP}\N{HALFWIDTH IDEOGRAPHIC FULL STOP}"
    "\N{DEVANAGARI DANDA}\N{DEVANAGARI DOUBLE DANDA}\N{ARABIC FULL STOP}\N{ARMENIAN FULL STOP}"
    "\N{ETHIOPIC FULL STOP}\N{MYANMAR SIGN SECTION}\N{KHMER SIGN KHAN}\N{TIBETAN MARK SHAD}"
)
STOP_MARK = re.compile(f"[{STOP_MARKS}]")
_STOP_TOKEN = re.compile(rf"\W*[{STOP_MARKS}]")


class Boundaries:
    """A model's start, end and stop tokens. One that has no row in the embedding table is never chosen.

    Args:
        vocabulary: What the model's files say.
        controls: Its control tokens.
        template: Its chat template, if it has one that works.
        after_word: Encodes a text that follows a word.
    """

    def __init__(
        self,
        vocabulary: Vocabulary,
        controls: Controls,
        template: ChatTemplate | None,
        after_word: Callable[[str], Tokens],
    ) -> None:
        self._vocabulary, self._after_word = vocabulary, after_word
        self.lead = tuple(vocabulary.frame()[0])  # begins every prompt that no template wrote
        self.start = next(
            iter(self._that_exist(vocabulary.starts + vocabulary.ends)), None
        )  # an empty prompt

        closing = after_word(template.closing.rstrip()) if template else ()
        first_control = next(
            (n for n, token in enumerate(closing) if token in controls.tokens.values()), None
        )
        self.closing = closing if first_control is None else closing[: first_control + 1]
        of_turn = (
            []
            if first_control is None
            else [(closing[first_control], "ends a turn in the chat template")]
        )
        self.named_ends = self._that_exist(of_turn + vocabulary.ends)
        self.ends = tuple(sorted({token for token, _ in self.named_ends}))

    @cached_property
    def stops(self) -> Tokens:
        """Tokens that end an utterance: an end token, or a stop mark with no letter or digit before it."""
        pieces = self._vocabulary.pieces()[: self._vocabulary.size]
        return tuple(
            sorted(
                {token for token, text in enumerate(pieces) if _STOP_TOKEN.match(text)}
                | {*self.ends}
            )
        )

    def long_stops(self, prompt: str, in_template: bool) -> list[Tokens]:
        """The ways to end an utterance that take several tokens.

        They are a template's closing, such as Llama 2's space and end token, and any stop mark that the
        prompt uses and the vocabulary spells in bytes.
        """
        endings = [self.closing] * in_template + [
            x for mark, x in self._spelt_marks.items() if mark in prompt
        ]
        return [
            x
            for x in endings
            if len(x) > 1 and x[0] not in self._stop_set and max(x) < self._vocabulary.size
        ]

    @cached_property
    def _stop_set(self) -> frozenset[int]:
        return frozenset(self.stops)

    @cached_property
    def _spelt_marks(self) -> dict[str, Tokens]:
        return {
            mark: tokens
            for mark in STOP_MARKS
            if not self._stop_set & {*(tokens := self._after_word(mark))}
        }

    def _that_exist(self, named: Named) -> Named:
        return [(token, where) for token, where in named if 0 <= token < self._vocabulary.size]
