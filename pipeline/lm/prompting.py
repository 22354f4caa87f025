"""Writing prompts for a model, in its own chat template and with users' text kept as text."""

from collections.abc import Sequence

from pipeline.errors import UserError
from pipeline.lm.controls import MARK
from pipeline.lm.conversation import PLAIN_CUE, Message, checked_turns, transcript
from pipeline.lm.spec import ModelSpec
from pipeline.lm.text import Tokeniser


class Prompter:
    """The methods of `LanguageModel` that need no weights."""

    spec: ModelSpec

    @property
    def text(self) -> Tokeniser:
        """The model's way from text to tokens."""
        raise NotImplementedError

    def prompt(
        self, message: str | Sequence[Message], system: str | None = None, prefill: str = ""
    ) -> str:
        """The text after which this model answers: its chat template, or a transcript and a cue.

        Everything that is given stays text, even where it spells a control token.

        Args:
            message: What the user says, or a list of {"role", "content"} messages that ends with a
                user's. The roles are user, assistant and, for the first message only, system.
            system: A system message.
            prefill: How the answer begins. A continuation follows the prefill directly.
        """
        turns = checked_turns(message, system)
        as_text = self.text.controls.literal
        if not isinstance(prefill, str):
            raise UserError(f"The prefill is {prefill!r:.80}.", "Give a string.")
        if prefill and not self.takes_prefill:
            raise UserError(
                f"{self.spec.label} is an encoder-decoder, whose prompt cannot hold a prefill.",
                "Leave the prefill out, or put it at the start of each continuation.",
            )
        if self.spec.chat and self.text.template:
            text_turns = [(role, as_text(content)) for role, content in turns]
            return self.text.template.conversation(text_turns, as_text(prefill))
        return f"{self.literal(transcript(turns))}{PLAIN_CUE} {as_text(prefill)}"

    def literal(self, text: str) -> str:
        """Text for a prompt or a continuation, marked so that none of it becomes a control token.

        Args:
            text: Anything that a person wrote. It is returned unchanged, unless it spells a control
                token or could be taken for the chat template.
        """
        return self.text.literal(text)

    def keeping_spaces(self, prompt: str) -> str:
        """A prompt whose last spaces stay its own tokens, and do not move to the continuation.

        Models seldom meet text that is cut so. Use it only to repeat another scorer's figures.

        Args:
            prompt: Any prompt. An encoder-decoder's has no join, and is returned unchanged.
        """
        return prompt + MARK if prompt.endswith(" ") and self.takes_prefill else prompt

    def fits(self, prompt: str, continuation: str, more: int = 0) -> bool:
        """Whether the pair, and `more` tokens after it, are within the model's context."""
        head, tail = self.text.split(prompt, continuation)
        limit = self.text.vocabulary.limit
        return limit is None or self.text.length(head, len(tail) + more) <= limit

    @property
    def takes_prefill(self) -> bool:
        """Whether a prompt can begin the answer. An encoder-decoder's cannot."""
        return not self.text.vocabulary.encoder_decoder
