"""Running a half-precision model in float32 for a moment, so that rounding hides no fault."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import torch
from torch import nn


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
