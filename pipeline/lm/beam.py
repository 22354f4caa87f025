"""One step of beam search: extend every beam by a token, and keep the likeliest few."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from pipeline.lm.tree import Tokens

# What may follow a beam: the log-probability of a stop, the log-probabilities of the likeliest
# other tokens, and those tokens.
Choices = tuple[float, list[float], list[int]]


@dataclass(frozen=True)
class Beam:
    """An utterance so far. Its log-probability leaves out the tokens that the search began with."""

    logprob: float
    tokens: Tokens
    finished: bool = False


def advance(beams: list[Beam], choices: Mapping[Tokens, Choices], width: int) -> list[Beam]:
    """The likeliest beams after one more token. A finished beam competes as it stands.

    Args:
        beams: The beams so far.
        choices: What may follow each unfinished beam, by the beam's tokens.
        width: The most beams to keep.
    """
    options: list[tuple[float, Beam, int | None]] = []  # in place of a token, None is a stop
    for beam in beams:
        stop, logprobs, tokens = (0.0, [], []) if beam.finished else choices[beam.tokens]
        options.append((beam.logprob + stop, beam, None))
        options += [
            (beam.logprob + logprob, beam, token)
            for logprob, token in zip(logprobs, tokens, strict=True)
        ]
    options.sort(key=lambda option: -option[0])
    return [
        Beam(logprob, beam.tokens, True) if token is None else Beam(logprob, (*beam.tokens, token))
        for logprob, beam, token in options[:width]
        if logprob > -np.inf
    ]
