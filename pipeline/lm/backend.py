"""All that a back end has to provide.

The handling of text, search, caching and recovery are written once, on top of these protocols.
"""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, Protocol, runtime_checkable

from pipeline.lm.tree import Nodes, Tokens, TokenTree

if TYPE_CHECKING:
    from torch import Tensor

Named = list[tuple[int, str]]  # tokens, each with the place where the model's files name it


class Vocabulary(Protocol):
    """What a model's files say without its weights. `boundaries.py` draws the conclusions."""

    family: str  # the architecture's name
    encoder_decoder: bool
    size: int  # of the embedding table, which may differ from the tokenizer's
    limit: int | None  # the context length
    window: int | None  # the length past which attention works in another way
    template: str | None  # the chat template's source
    frames_chats: bool  # whether the library adds the start token to a template that lacks one
    special: dict[str, int]  # the tokens that the tokenizer marks as no text, by spelling
    added: dict[str, int]  # the tokenizer's other tokens that are always matched whole
    starts: Named  # start tokens, the most trusted first
    ends: Named
    decoder_lead: Named  # what an encoder-decoder's answer follows

    def frame(self) -> tuple[list[int], list[int]]:
        """The tokens that the tokenizer itself puts before and after a text."""

    def encode(self, text: str, *, controls: bool = True, label: bool = False) -> list[int]:
        """Token ids, with no start or end token added.

        Args:
            text: What to encode.
            controls: Whether the spelling of a special token becomes that token.
            label: Whether the text is an encoder-decoder's answer, whose tokenizer may differ.
        """

    def decode(self, ids: Sequence[int]) -> str:
        """The text of token ids, special ones included."""

    def pieces(self) -> list[str]:
        """The text of every token, by id."""

    def render(self, turns: list[dict[str, Any]], *, chat_template: str, **options: Any) -> str:
        """A conversation in a chat template, which is given this tokenizer's special tokens."""


class Backend(Protocol):
    """A model's weights."""

    device: str
    takes_tree: bool
    caution: str  # what a report should say of how the model ran, if anything
    # Some models (LongRoPE) encode every position in another way once a sequence is longer than
    # this. Shorter and longer sequences then share no token, so they must come in separate trees.
    switch: int | None

    def logits(self, tree: TokenTree, wanted: Nodes, pass_tokens: int) -> Iterator["Tensor"]:
        """Next-token logits after each wanted node, in ascending order, some rows at a time.

        The caller may overwrite the rows. A back end may keep keys and values for the next call,
        but no result may depend on that.
        """


class PlainPass(Protocol):
    """A model as its own library runs it, one sequence at a time, to check the scorer against."""

    def __call__(self, sequence: Tokens, last: int) -> "Tensor":
        """Next-token logits after each of the `last` tokens of a sequence."""


@runtime_checkable
class Embedder(Protocol):
    """A back end that also shows its hidden states."""

    def mean_states(
        self, sequences: Sequence[Tokens], starts: Sequence[int], pass_tokens: int
    ) -> list["Tensor"]:
        """The mean final-layer state of each sequence, from the token at its start on.

        An encoder-decoder gives its encoder's states.
        """
