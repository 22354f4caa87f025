"""A prompt's tree of continuations, grown a level at a time and only where it is likely."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pipeline.lm.tree import Tokens

Next = dict[
    int | None, float
]  # log-probabilities of some next tokens and, under None, of any stop token


class _Route(NamedTuple):
    """The tokens of a continuation, or of a continuation and a stop of several tokens. The latter is never pruned."""

    tokens: Tokens
    continuation: int
    has_ending: bool = False


@dataclass(frozen=True)
class Branch:
    """A node to compute: the tokens after the prompt, and the routes that end there or go on, by next token."""

    tokens: Tokens
    logprob: float
    ended: list[int]
    onward: dict[int, list[_Route]]


class PrunedTree:
    """The continuations of one prompt. Give `grow` what follows each branch of `frontier`, until that is empty.

    Args:
        prompt: The tokens to condition on.
        tails: The tokens of each continuation, by its number.
        endings: The stops that take several tokens.
        floor: The least probability of a node that is computed.
    """

    def __init__(
        self, prompt: Tokens, tails: Mapping[int, Tokens], endings: Sequence[Tokens], floor: float
    ) -> None:
        self.prompt, self._endings = prompt, endings
        self._least = math.log(floor) if floor else -math.inf
        self.logprobs: dict[
            int, float
        ] = {}  # of saying each continuation that was reached, and ending there
        self.left_out = 0.0
        routes = [_Route(tail, number) for number, tail in tails.items()]
        self.frontier = [self._branch((), 0.0, routes)] if routes else []

    def grow(self, after: Sequence[Next]) -> None:
        """Move the frontier down by one token.

        Args:
            after: For each branch of the frontier, the log-probabilities of its onward tokens and of a stop.
        """
        branches, self.frontier = self.frontier, []
        for branch, following in zip(branches, after, strict=True):
            for number in branch.ended:
                self.logprobs[number] = branch.logprob + following[None]
            for token, routes in branch.onward.items():
                self._follow((*branch.tokens, token), branch.logprob + following[token], routes)

    def add_scored(self, number: int, logprobs: Sequence[float], stop: float) -> None:
        """Apply the floor to a continuation that was scored outside the tree.

        Args:
            number: The continuation's.
            logprobs: Those of its tokens.
            stop: The log-probability that it ends there.
        """
        if sum(logprobs) >= self._least:
            self.logprobs[number] = sum(logprobs) + stop
        else:
            self.left_out += math.exp(sum(logprobs))

    def _follow(self, tokens: Tokens, logprob: float, routes: list[_Route]) -> None:
        if logprob < self._least and not all(route.has_ending for route in routes):
            self.left_out += math.exp(logprob)
            routes = [route for route in routes if route.has_ending]
        unfinished = []
        for route in routes:
            if route.has_ending and len(route.tokens) == len(tokens):
                self.logprobs[route.continuation] = float(
                    np.logaddexp(self.logprobs[route.continuation], logprob)
                )
            else:
                unfinished.append(route)
        if unfinished:
            self.frontier.append(self._branch(tokens, logprob, unfinished))

    def _branch(self, tokens: Tokens, logprob: float, routes: list[_Route]) -> Branch:
        ended = [route.continuation for route in routes if len(route.tokens) == len(tokens)]
        endings = [
            _Route(tokens + ending, number, True) for number in ended for ending in self._endings
        ]
        onward = defaultdict(list)
        for route in routes + endings:
            if len(route.tokens) > len(tokens):
                onward[route.tokens[len(tokens)]].append(route)
        return Branch(tokens, logprob, ended, onward)
