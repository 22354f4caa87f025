"""All that a back end has to provide. Text, search, caching and recovery are written once, above it."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Protocol, runtime_checkable

from pipeline.lm.tree import Nodes, Tokens, TokenTree

if TYPE_CHECKING:
    from torch import Tensor

# For chat templates. A fixed date keeps scores from changing by the day, and no reasoning comes before the answer.
TEMPLATE_OPTIONS = {"add_generation_prompt": True, "date_string": "1 Jan 2025", "enable_thinking": False}


class Vocabulary(Protocol):
    """A model's tokenizer and limits, which are known without its weights."""

    start: int | None  # the token that can stand before an empty prompt
    adds_start: bool  # whether every prompt begins with it
    ends: frozenset[int]  # end of text, end of turn
    limit: int | None  # the context length
    encoder_decoder: bool

    def encode(self, text: str) -> list[int]:
        """Token ids, with no start or end token added."""

    def decode(self, ids: Sequence[int]) -> str:
        """The text of token ids, special ones included."""

    def pieces(self) -> list[str]:
        """The text of every token, by id."""

    def chat(self, message: str) -> str | None:
        """A user's message in the chat template, up to where the answer begins; None without a template."""


class Backend(Protocol):
    """A model's weights."""

    device: str

    def logits(self, tree: TokenTree, wanted: Nodes, pass_tokens: int) -> Iterator["Tensor"]:
        """Next-token logits after each wanted node, in ascending order of node, some rows at a time.

        A back end may keep keys and values for the next call, but no result may depend on that.
        """


@runtime_checkable
class Embedder(Protocol):
    """A back end that also shows its hidden states."""

    def mean_states(self, sequences: Sequence[Tokens], pass_tokens: int) -> list["Tensor"]:
        """The final layer's mean over each sequence's tokens. For an encoder-decoder, it is the encoder's."""
