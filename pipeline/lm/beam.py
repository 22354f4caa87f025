"""Beam search: extend every beam by a token, keep the likeliest few, and repeat."""

import heapq
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np

from pipeline.lm.tree import Tokens

# What may follow a beam: the log-probability of a stop, the log-probabilities of the likeliest
# other tokens from the likeliest down, and those tokens.
Choices = tuple[float, list[float], list[int]]
Starts = Sequence[tuple[Tokens, int]]  # the first tokens of each search, with its number of beams


@dataclass(frozen=True)
class Beam:
    """An utterance so far. Its log-probability leaves out the tokens that the search began with."""

    logprob: float
    tokens: Tokens
    finished: bool = False
    # The log-probability of each token and of any stop, if the search knows those of the first.
    scores: tuple[float, ...] | None = None

    def then(self, logprob: float, token: int | None) -> "Beam":
        """This beam with one more token. In place of a token, None is a stop."""
        tokens = self.tokens if token is None else (*self.tokens, token)
        scores = None if self.scores is None else (*self.scores, logprob)
        return Beam(self.logprob + logprob, tokens, token is None, scores)


def search(
    starts: Sequence[Sequence[tuple[Beam, int]]],
    steps: int,
    after: Callable[[list[tuple[int, Tokens]]], list[Choices]],
) -> list[list[Beam]]:
    """Run the searches of several prompts in step, and return each prompt's final beams.

    Args:
        starts: For each prompt, the first beam of each search, with the number of beams it keeps.
        steps: The most tokens to add.
        after: Gives what may follow each of some beams, which come with their prompts' numbers.
    """
    searches = [[([start], width) for start, width in own] for own in starts]

    def beams_of(prompt: int) -> list[Beam]:
        return [beam for beams, _ in searches[prompt] for beam in beams]

    prompts = range(len(starts))
    for _ in range(steps):
        live = [(n, beam.tokens) for n in prompts for beam in beams_of(n) if not beam.finished]
        if not live:
            break
        choices: list[dict[Tokens, Choices]] = [{} for _ in prompts]
        for (prompt, tokens), following in zip(live, after(live), strict=True):
            choices[prompt][tokens] = following
        searches = [
            [(advance(beams, choices[n], width), width) for beams, width in searches[n]]
            for n in prompts
        ]
    return [beams_of(prompt) for prompt in prompts]


def search_in_turn(
    requests: Sequence[tuple[Tokens, Starts]],
    steps: int,
    after: Callable[[list[Tokens]], list[Choices]],
) -> list[list[Beam]]:
    """As `search`, one prompt at a time and with no scores. `after` is given whole sequences."""

    def alone(prompt: Tokens, starts: Starts) -> list[Beam]:
        first = [(Beam(0.0, start), width) for start, width in starts]
        return search([first], steps, lambda live: after([prompt + x for _, x in live]))[0]

    return [alone(*request) for request in requests]


def advance(beams: list[Beam], choices: Mapping[Tokens, Choices], width: int) -> list[Beam]:
    """The likeliest beams after one more token. A finished beam competes as it stands.

    Args:
        beams: The beams so far.
        choices: What may follow each unfinished beam, by the beam's tokens.
        width: The most beams to keep.
    """

    def options(beam: Beam) -> list[Iterable[Beam]]:
        if beam.finished:
            return [[beam]]
        stop, logprobs, tokens = choices[beam.tokens]
        return [[beam.then(stop, None)], map(beam.then, logprobs, tokens)]

    runs = [run for beam in beams for run in options(beam)]
    best = islice(heapq.merge(*runs, key=lambda beam: -beam.logprob), width)
    return [beam for beam in best if beam.logprob > -np.inf]
