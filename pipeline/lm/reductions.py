"""What is kept of the next-token distributions, which are too large to keep whole."""

from collections.abc import Callable, Collection, Sequence
from typing import Any

import torch
from torch import Tensor

from pipeline.lm.beam import Choices
from pipeline.lm.pruning import Next
from pipeline.lm.tree import Tokens

_RUN = 64  # tokens

# Given the log-probabilities [node, token] after some nodes, and the tokens that are asked about
# after each of those nodes, what to keep for each node.
Reduce = Callable[[Tensor, Sequence[Collection[int]]], list[Any]]


def picker(stops: Tokens) -> Reduce:
    """A reduction that keeps the log-probabilities of a stop and of each token asked about."""

    def pick(logprobs: Tensor, asked: Sequence[Collection[int]]) -> list[Next]:
        cells = [(row, token) for row, tokens in enumerate(asked) for token in tokens]
        rows: list[Next] = [{None: stop} for stop in _mass(logprobs, stops)]
        values = logprobs[[row for row, _ in cells], [token for _, token in cells]].tolist()
        for (row, token), value in zip(cells, values, strict=True):
            rows[row][token] = value
        return rows

    return pick


def best_choices(stops: Tokens, count: int) -> Reduce:
    """A reduction that keeps the log-probabilities of a stop and of the likeliest other tokens."""

    def choose(logprobs: Tensor, _: object) -> list[Choices]:
        stop = _mass(logprobs, stops)
        logprobs[:, list(stops)] = -torch.inf
        values, tokens = _likeliest(logprobs, count)
        return list(zip(stop, values.tolist(), tokens.tolist(), strict=True))

    return choose


def whole_rows(logprobs: Tensor, _: object) -> list[Tensor]:
    """The reduction that keeps every token's log-probability."""
    return list(logprobs.to("cpu", copy=True))  # a back end may use its memory again


def _likeliest(logprobs: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """As `topk`, and several times faster: the best tokens lie in the runs with the best maxima."""
    rows, size = logprobs.shape
    if size < 4 * count * _RUN:
        return logprobs.topk(min(count, size))
    in_runs = size - size % _RUN
    best_runs = logprobs[:, :in_runs].unflatten(1, (-1, _RUN)).amax(-1).topk(count).indices
    every_token = torch.arange(size, device=logprobs.device)
    in_best_runs = (best_runs[..., None] * _RUN + every_token[:_RUN]).flatten(1)
    tokens = torch.cat([in_best_runs, every_token[in_runs:].expand(rows, -1)], dim=1)
    values, places = logprobs.gather(1, tokens).topk(count)
    return values, tokens.gather(1, places)


def _mass(logprobs: Tensor, tokens: Tokens) -> list[float]:
    """For each row, the log-probability that any one of the tokens comes next."""
    return logprobs[:, list(tokens)].logsumexp(-1).clamp(max=0).tolist()
