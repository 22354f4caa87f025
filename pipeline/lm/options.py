"""Multiple choice on any back end: by the options' probabilities where there are any, and else by the answer."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import scipy
from numpy.typing import NDArray

from pipeline.lm.model import LanguageModel
from pipeline.lm.spec import Question
from pipeline.lm.text_model import TextModel

ANSWER_TOKENS = 16


@dataclass(frozen=True)
class Pick:
    """How a model answered one question."""

    probs: NDArray[
        np.float64
    ]  # of each option; from an answer, 0 or 1, or all NaN if it is unreadable
    answer: str | None = None


def pick(
    model: LanguageModel | TextModel,
    asked: Sequence[tuple[str, int]],
    names: Sequence[str] | None = None,
) -> list[Pick]:
    """Have a model choose among numbered options. No answer depends on what else is asked.

    Args:
        model: A local model, which is scored, or a chat server, whose answer is read.
        asked: Each message, with the count of its options, which are numbered from 1.
        names: What errors call the messages.
    """
    if not isinstance(model, LanguageModel):
        answers = model.generate([Question(message) for message, _ in asked], ANSWER_TOKENS)
        return [
            read_number(answer, count) for answer, (_, count) in zip(answers, asked, strict=True)
        ]
    prompts = [model.prompt(message) for message, _ in asked]
    options = [
        (n, str(number + 1)) for n, (_, count) in enumerate(asked) for number in range(count)
    ]
    # Among ten or more options, a number must be followed by a stop, or 1 would count 10 as well.
    needs_stop = [count > 9 for _, count in asked]
    logprobs: list[list[float]] = [[] for _ in asked]
    for stop in set(needs_stop):
        alike = [(n, option) for n, option in options if needs_stop[n] == stop]
        requests = [(prompts[n], option) for n, option in alike]
        scores = model.score(
            requests, stop=stop, names=[names[n] for n, _ in alike] if names else None
        )
        for (n, _), score in zip(alike, scores, strict=True):
            logprobs[n].append(score.logprob_ended if stop else score.logprob)
    return [Pick(scipy.special.softmax(of_options)) for of_options in logprobs]


def read_number(answer: str, count: int) -> Pick:
    """An answer is readable if it names exactly one number, and that is an option's."""
    named = {int(number) for number in re.findall(r"\d+", answer)}
    readable = len(named) == 1 and 1 <= min(named) <= count
    return Pick(np.eye(count)[min(named) - 1] if readable else np.full(count, np.nan), answer)
