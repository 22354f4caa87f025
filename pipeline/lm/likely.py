"""The requests and answers of `LanguageModel.score_likely`, and the form that is cached."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

from pipeline.errors import UserError


@dataclass(frozen=True)
class Likely:
    """What `score_likely` found after one prompt."""

    # The log-probability of saying each continuation and ending there, in nats, or -inf if pruned.
    logprobs: list[float]
    # The probability of the pruned branches, and so the most that the pruned continuations hold.
    left_out: float


def checked_requests(requests: Iterable[Any], floor: float) -> list[tuple[str, list[str], float]]:
    """Each request as the JSON value that it is cached by.

    Args:
        requests: Prompts, each with its continuations.
        floor: A probability.
    """
    if not isinstance(floor, Real) or not 0 <= floor <= 1:
        raise UserError(
            f"The floor is {floor!r:.80}.", "Give a probability from 0 to 1, such as 1e-4."
        )
    checked = []
    for request in requests:
        match request:
            case (str() as prompt, Iterable() as given) if not isinstance(given, str):
                continuations = list(given)
                if all(isinstance(text, str) for text in continuations):
                    checked.append((prompt, continuations, float(floor)))
                    continue
        raise UserError(
            "score_likely takes a list of (prompt, list of continuations), "
            f"and got {request!r:.80}."
        )
    return checked


def packed(logprobs: dict[int, float], left_out: float) -> list[Any]:
    """An answer for the cache. It holds only the finite scores, since JSON has no infinity.

    Args:
        logprobs: The scores of the continuations that were reached, by their numbers.
        left_out: As in `Likely`.
    """
    finite = [[number, logprob] for number, logprob in logprobs.items() if logprob > -math.inf]
    return [sorted(finite), left_out]


def unpacked(answer: Sequence[Any], size: int) -> Likely:
    """The inverse of `packed`.

    Args:
        answer: What `packed` gave.
        size: How many continuations the request has.
    """
    reached, left_out = answer
    logprobs = [-math.inf] * size
    for number, logprob in reached:
        logprobs[number] = logprob
    return Likely(logprobs, left_out)
