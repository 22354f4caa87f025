"""Multiple choice on any back end: by the options' probabilities where there are any, and else by the answer."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import scipy
from numpy.typing import NDArray

from pipeline.lm.model import LanguageModel
from pipeline.lm.server import ChatServer
from pipeline.lm.spec import Question

ANSWER_TOKENS = 16


@dataclass(frozen=True)
class Pick:
    """How a model answered one question."""

    probs: NDArray[np.float64]  # of each option; from an answer, 0 or 1, or all NaN if it is unreadable
    answer: str | None = None


def pick(
    model: LanguageModel | ChatServer, asked: Sequence[tuple[str, int]], names: Sequence[str] | None = None
) -> list[Pick]:
    """Ask each message, whose options are numbered from 1 to its count. `names` are what errors call them."""
    if not isinstance(model, LanguageModel):
        answers = model.generate([Question(message) for message, _ in asked], ANSWER_TOKENS)
        return [read_number(answer, count) for answer, (_, count) in zip(answers, asked, strict=True)]
    stop = any(count > 9 for _, count in asked)  # or 1 would count 10 as well
    prompts = [model.prompt(message) for message, _ in asked]
    options = [(n, str(number + 1)) for n, (_, count) in enumerate(asked) for number in range(count)]
    requests = [(prompts[n], option) for n, option in options]
    scores = model.score(requests, stop=stop, names=[names[n] for n, _ in options] if names else None)
    logprobs = iter(score.logprob_ended if stop else score.logprob for score in scores)
    return [Pick(scipy.special.softmax([next(logprobs) for _ in range(count)])) for _, count in asked]


def read_number(answer: str, count: int) -> Pick:
    """An answer is readable if it names exactly one number, and that is an option's."""
    named = {int(number) for number in re.findall(r"\d+", answer)}
    readable = len(named) == 1 and 1 <= min(named) <= count
    return Pick(np.eye(count)[min(named) - 1] if readable else np.full(count, np.nan), answer)
