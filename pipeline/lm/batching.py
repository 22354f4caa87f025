"""Grouping requests into batches, so that those with a common prefix share a token tree."""

from collections.abc import Mapping

import numpy as np

from pipeline.lm.tree import Tokens, passes, shared_length


def request_batches(
    requests: Mapping[int, tuple[Tokens, Tokens]], stop: bool, size: int
) -> list[list[int]]:
    """Sort requests into the tree's order, and cut them into batches of request numbers.

    Args:
        requests: The tokens of each prompt and its continuation, by the request's number.
        stop: Whether a stop is scored too, so that a continuation's last token needs a node.
        size: About how many new nodes each batch adds to the tree.
    """
    batches: list[list[int]] = []
    previous: Tokens = ()
    new_nodes = 0
    for i in sorted(requests, key=requests.__getitem__):
        prompt, tail = requests[i]
        sequence = prompt + (tail if stop else tail[:-1])
        shared = shared_length(previous, sequence)
        new_nodes += len(sequence) - shared
        if not batches or (new_nodes > size and shared < len(sequence)):
            batches.append([])
            new_nodes = len(sequence) - min(shared, len(prompt) - 1)
        batches[-1].append(i)
        previous = sequence
    return batches


def prompt_batches(prompts: Mapping[int, Tokens], size: int, most: int | None) -> list[list[int]]:
    """As `request_batches`, for prompts alone, and with at most `most` prompts in a batch."""
    requests = {i: (prompt, ()) for i, prompt in prompts.items()}
    return [
        part.tolist()
        for batch in request_batches(requests, stop=True, size=size)
        for part in passes(np.array(batch), most or len(batch))
    ]
