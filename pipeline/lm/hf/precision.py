"""Running a model of reduced precision in float32 for a moment, to see what rounding does."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import torch
from torch import nn

from pipeline.lm.backend import Backend, PlainPass, Vocabulary
from pipeline.lm.hf.plain import HubPlainPass
from pipeline.lm.tree import DECODER, Tokens, TokenTree

UNMEASURED = (
    "{model} runs in reduced precision, and cannot be widened to float32 to see how far that moves "
    "its scores."
)
_SAMPLE = (
    "Two friends stand in a room with a large blue chair and a small red fan. One of them points, "
    "and says: give me the small one, please. No, sorry, I meant the chair by the window."
)


def drift_in_words(plain: HubPlainPass, label: str, stored: str) -> str:
    """How far half precision moves this model's scores from those in float32, on a short text.

    Args:
        plain: The model, in half precision.
        label: The model's name.
        stored: The type of the checkpoint's weights.
    """
    dtype = str(plain.model.dtype).removeprefix("torch.")
    in_half = _plain_scores(plain, plain.vocabulary)
    with in_float32(plain.model):
        gaps = in_half - _plain_scores(plain, plain.vocabulary)
    besides = "" if stored == dtype else f" Rounding its weights from {stored} adds to that."
    return f"{label} runs in {dtype}. {gaps_in_words(gaps)}{besides}"


def scores_of_sample(backend: Backend, vocabulary: Vocabulary) -> list[float]:
    """A back end's score for each token of the short text on which drift is measured."""

    def rows(sequence: Tokens, last: int) -> torch.Tensor:
        chain = TokenTree([sequence])
        return torch.cat(list(backend.logits(chain, chain.nodes[-last:], len(chain))))

    return _plain_scores(rows, vocabulary).tolist()


def _plain_scores(plain: PlainPass, vocabulary: Vocabulary) -> torch.Tensor:
    tokens = vocabulary.encode(_SAMPLE)[: vocabulary.limit]
    tokens = [token for token in tokens if token < vocabulary.size]
    scored = tokens[len(tokens) // 4 :]
    divide = [DECODER] if vocabulary.encoder_decoder else []
    sequence = (*tokens[: len(tokens) // 4], *divide, *scored)
    rows = plain(sequence, len(scored) + 1)[:-1].float().log_softmax(-1)
    return rows[range(len(scored)), scored]


def gaps_in_words(gaps: torch.Tensor) -> str:
    """A sentence on the gaps between two ways of scoring the short text."""
    return (
        f"On {len(gaps)} tokens of English, that moves a token's log-probability by "
        f"{gaps.abs().mean():.2g} nats on average, and by up to {gaps.abs().max():.2g}."
    )


@contextmanager
def in_float32(model: nn.Module) -> Iterator[None]:
    """Compute in float32. A block is widened only while it runs, so a large model still fits."""
    blocks = list(_blocks(model))
    in_blocks = {id(parameter) for block in blocks for parameter in block.parameters()}
    outside_blocks = [x for x in model.parameters() if id(x) not in in_blocks]
    with ExitStack() as undo:
        undo.enter_context(_widened(outside_blocks))
        for block in blocks:
            running = undo.enter_context(ExitStack())

            def widen(module: nn.Module, _: Any, running: ExitStack = running) -> None:
                running.enter_context(_widened(module.parameters()))

            def restore(*_: Any, running: ExitStack = running) -> None:
                running.close()

            undo.enter_context(block.register_forward_pre_hook(widen))
            undo.enter_context(block.register_forward_hook(restore, always_call=True))
        yield


def _blocks(module: nn.Module) -> Iterator[nn.Module]:
    """The model's repeated layers, which are the members of its outermost module lists."""
    for child in module.children():
        if isinstance(child, nn.ModuleList):
            yield from child
        else:
            yield from _blocks(child)


@contextmanager
def _widened(parameters: Iterable[nn.Parameter]) -> Iterator[None]:
    halves = [(x, x.data) for x in parameters if x.dtype in {torch.float16, torch.bfloat16}]
    try:
        for parameter, half in halves:
            parameter.data = half.float()
        yield
    finally:
        for parameter, half in halves:
            parameter.data = half
