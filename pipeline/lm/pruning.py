"""A prompt's tree of continuations, grown a level at a time and only where it is likely."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pipeline.lm.tree import Tokens

# The log-probabilities of some next tokens and, under None, of any stop token.
Next = dict[int | None, float]


class _Route(NamedTuple):
    """The tokens of a continuation, perhaps with an ending: a stop that takes several tokens.

    A route with an ending is never pruned.
    """

    tokens: Tokens
    continuation: int
    has_ending: bool = False


@dataclass(frozen=True)
class Branch:
    """A node that is still to be computed."""

    tokens: Tokens  # those that follow the prompt
    logprob: float
    ended: list[int]  # the numbers of the continuations that end here
    onward: dict[int, list[_Route]]  # the routes that go on, by their next token


class PrunedTree:
    """The continuations of one prompt.

    To score them, tell `grow` what follows each branch of `frontier`, until the frontier is empty.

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
        self._log_floor = math.log(floor) if floor else -math.inf
        # For each continuation that was reached, the log-probability of saying it and ending there.
        self.logprobs: dict[int, float] = {}
        self.left_out = 0.0  # the probability of the pruned branches
        routes = [_Route(tail, number) for number, tail in tails.items()]
        self.frontier = [self._branch((), 0.0, routes)] if routes else []

    def grow(self, after: Sequence[Next]) -> None:
        """Move the frontier down by one token.

        Args:
            after: For each branch of the frontier, the log-probabilities of its onward tokens and
                of a stop.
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
            number: The continuation's number.
            logprobs: The log-probabilities of its tokens.
            stop: The log-probability that a stop follows them.
        """
        logprob = sum(logprobs)
        if logprob >= self._log_floor:
            self.logprobs[number] = logprob + stop
        else:
            self.left_out += math.exp(logprob)

    def _follow(self, tokens: Tokens, logprob: float, routes: list[_Route]) -> None:
        """Move routes on to a node. Prune them, finish them, or put the node on the frontier."""
        if logprob < self._log_floor and not all(route.has_ending for route in routes):
            self.left_out += math.exp(logprob)
            routes = [route for route in routes if route.has_ending]
        unfinished = []
        for route in routes:
            if route.has_ending and len(route.tokens) == len(tokens):
                # The ending is one more way for its continuation to stop.
                number = route.continuation
                self.logprobs[number] = float(np.logaddexp(self.logprobs[number], logprob))
            else:
                unfinished.append(route)
        if unfinished:
            self.frontier.append(self._branch(tokens, logprob, unfinished))

    def _branch(self, tokens: Tokens, logprob: float, routes: list[_Route]) -> Branch:
        ended = [route.continuation for route in routes if len(route.tokens) == len(tokens)]
        with_endings = [
            _Route(tokens + ending, number, True) for number in ended for ending in self._endings
        ]
        onward = defaultdict(list)
        for route in routes + with_endings:
            if len(route.tokens) > len(tokens):
                onward[route.tokens[len(tokens)]].append(route)
        return Branch(tokens, logprob, ended, onward)


class OpenTree:
    """All that may follow a prompt in some tokens, in any order. It grows as a `PrunedTree` does.

    The nodes of one level share a probability of 1, so a level has at most 1 / `floor` nodes.

    Args:
        prompt: The tokens to condition on.
        tokens: The tokens that may be used.
        longest: The most tokens after the prompt.
        floor: The least probability of a node that is computed.
    """

    def __init__(self, prompt: Tokens, tokens: Tokens, longest: int, floor: float) -> None:
        self.prompt, self._longest, self._log_floor = prompt, longest, math.log(floor)
        self._onward: dict[int, list[_Route]] = {token: [] for token in tokens}
        self.logprobs: dict[Tokens, float] = {}  # of saying each sequence and ending there
        self.left_out = 0.0
        self.frontier = [Branch((), 0.0, [], self._onward)]

    def grow(self, after: Sequence[Next]) -> None:
        """See `PrunedTree.grow`."""
        branches, self.frontier = self.frontier, []
        for branch, following in zip(branches, after, strict=True):
            if branch.ended and following[None] > -math.inf:
                self.logprobs[branch.tokens] = branch.logprob + following[None]
            for token in branch.onward:
                logprob = branch.logprob + following[token]
                if logprob < self._log_floor:
                    self.left_out += math.exp(logprob)
                    continue
                onward = self._onward if len(branch.tokens) + 1 < self._longest else {}
                self.frontier.append(Branch((*branch.tokens, token), logprob, [0], onward))
