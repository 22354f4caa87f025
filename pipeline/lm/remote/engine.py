"""Scoring, beam search and sampling on a server, with one request for each node of the tree."""

import logging
import math
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, TypeVar

import numpy as np

from pipeline.errors import UserError
from pipeline.lm import beam
from pipeline.lm.backend import Vocabulary
from pipeline.lm.endpoint import Endpoint, Refusal, truncation_cautions
from pipeline.lm.pruning import Next, OpenTree, PrunedTree
from pipeline.lm.remote.completions import MOST_NAMED, SHORT_LIST, Completions, Listing, Unsendable
from pipeline.lm.replies import CLOSING, OPENING
from pipeline.lm.spec import Compute, ModelSpec
from pipeline.lm.text import Tokeniser
from pipeline.lm.tree import Tokens

log = logging.getLogger(__name__)
Result = TypeVar("Result")

_SLACK = 0.005  # of a stop's probability, that an end token's may be off by


@dataclass
class _Wanted:
    """What is wanted after one sequence. A token below `least` needs no exact log-probability."""

    tokens: set[int] = field(default_factory=set)
    stop: bool = False
    least: float = -math.inf


class ServerEngine:
    """Has the methods of `pipeline.lm.engine.Engine`, apart from `embed`."""

    def __init__(self, spec: ModelSpec, compute: Compute, vocabulary: Vocabulary) -> None:
        self._spec, self._text = spec, Tokeniser(vocabulary, spec.chat)
        self._endpoint = Endpoint(spec, compute)
        self._server = Completions(spec, self._endpoint, vocabulary)
        self._temperature = 0.0  # the highest that has been sampled at
        marks = [self._text.after_word(mark) for mark in ".\n"]
        self._main_stops = {*self._text.boundaries.ends, *(x[0] for x in marks if len(x) == 1)}
        self._garbled = False
        tags = {x: n for x, n in vocabulary.special.items() if _is_in_a_tag(x, vocabulary)}
        self._showing_tags = {"skip_special_tokens": False, "preserved_tokens": list(tags)}
        for tag, token in tags.items() if spec.thinking else ():
            if not self._server.shows(token, self._showing_tags):
                raise UserError(
                    f"The server leaves {tag} out of its text, so reasoning cannot be told apart.",
                    "Use model=api, which the server tells where reasoning ends, or model=gguf.",
                )
        log.info("%s", self.abilities())

    def score(
        self, requests: Sequence[tuple[Tokens, Tokens]], stops: Tokens = ()
    ) -> list[list[float]]:
        """See `Engine.score`."""
        wanted: dict[Tokens, _Wanted] = defaultdict(_Wanted)
        for prompt, tail in requests:
            for n, token in enumerate(tail):
                wanted[prompt + tail[:n]].tokens.add(token)
            if stops:
                wanted[prompt + tail].stop = True
        after = self._each(partial(self._next, wanted, stops), wanted)
        return [
            [after[prompt + tail[:n]][x] for n, x in enumerate((*tail, None) if stops else tail)]
            for prompt, tail in requests
        ]

    def score_likely(
        self,
        requests: Sequence[tuple[Tokens, Sequence[Tokens], Sequence[Tokens]]],
        stops: Tokens,
        floor: float,
    ) -> list[tuple[dict[int, float], float]]:
        """See `Engine.score_likely`. One tree at a time, so that its prompt stays in the cache."""
        return [
            self._grown(
                PrunedTree(prompt, dict(enumerate(tails)), endings, floor),
                stops,
                0 if endings else floor,
            )
            for prompt, tails, endings in requests
        ]

    def explore(
        self, requests: Sequence[tuple[Tokens, Tokens, int]], stops: Tokens, floor: float
    ) -> list[tuple[dict[Tokens, float], float]]:
        """See `Engine.explore`."""
        return [self._grown(OpenTree(*request, floor), stops, floor) for request in requests]

    def search_all(
        self, requests: Sequence[tuple[Tokens, beam.Starts]], stops: Tokens, steps: int
    ) -> list[list[beam.Beam]]:
        """See `Engine.search_all`. A beam that the server cannot be sent is dropped."""
        stop_set, widest = set(stops), max(width for _, starts in requests for _, width in starts)

        def choices(sequence: Tokens) -> beam.Choices:
            try:
                listing = self._server.listing(sequence, self._server.longest_list)
            except Unsendable:
                return -math.inf, [], []
            stop = _mass(listing, stops)
            if self._server.lists_all:  # the end tokens are most of what has no text
                stop += listing.left_over
            others = sorted(listing.logprobs.keys() - stop_set, key=lambda x: -listing.logprobs[x])
            tokens = others[:widest]
            return _log(stop), [listing.logprobs[token] for token in tokens], tokens

        def after(live: list[Tokens]) -> list[beam.Choices]:
            by_sequence = self._each(choices, dict.fromkeys(live))
            return [by_sequence[sequence] for sequence in live]

        return beam.search_in_turn(requests, steps, after)

    def sample(
        self, requests: Sequence[tuple[Tokens, int]], ends: Tokens, steps: int, temperature: float
    ) -> list[Tokens]:
        """See `Engine.sample`. The server draws the tokens, with its own random numbers."""
        self._temperature = max(self._temperature, temperature)

        def write(request: tuple[Tokens, int]) -> Tokens:
            prompt, seed = request
            optional = {"seed": seed % 2**31, "stop_token_ids": ends, **self._showing_tags}
            fields = {"max_tokens": steps, "temperature": temperature}
            try:
                return self._text.after_word(self._server.written(prompt, fields, optional))
            except Refusal as refusal:
                if not refusal.is_garbled:
                    raise
                self._garbled = True
                return ()

        answers = dict(self._endpoint.each(write, requests))
        return [answers[n] for n in range(len(requests))]

    def abilities(self) -> str:
        """What the probe shows that the server can do, in whole sentences."""
        takes = "token ids" if self._server.takes_ids else "text"
        lists = (
            "every next token"
            if self._server.lists_all
            else f"its {self._server.longest_list} likeliest next tokens"
        )
        return f"The server scores text. It takes {takes}, and lists {lists}."

    def caution(self) -> str:
        """What a report should say of how the model ran, if anything."""
        cautions = truncation_cautions(self._endpoint, self._spec, self._temperature)
        if self._garbled:
            cautions.append("Some samples were no text, and count as no answer.")
        if not self._server.lists_all:
            cautions.append(
                f"The server lists only {self._server.longest_list} tokens at a time. So a beam "
                "search sees no others, and the probability that an utterance stops counts only "
                f"those and the {len(self._asked_for(self._text.stops))} commonest stops."
            )
        return " ".join(cautions)

    def device(self) -> str:
        """Where the weights are."""
        return "server"

    def takes_tree(self) -> bool:
        """A shared prefix is asked about once."""
        return True

    def _grown(self, tree: PrunedTree | OpenTree, stops: Tokens, least: float) -> Any:
        """A tree's scores, and what it left out. A node below `least` needs no exact score."""
        while tree.frontier:
            wanted = {
                tree.prompt + branch.tokens: _Wanted(
                    set(branch.onward),
                    bool(branch.ended),
                    _log(least) - branch.logprob,
                )
                for branch in tree.frontier
            }
            after = self._each(partial(self._next, wanted, stops), wanted)
            tree.grow([after[sequence] for sequence in wanted])
        return tree.logprobs, tree.left_out

    def _next(self, wishes: Mapping[Tokens, _Wanted], stops: Tokens, sequence: Tokens) -> Next:
        server, wanted = self._server, wishes[sequence]
        length = server.longest_list if wanted.stop else min(SHORT_LIST, server.longest_list)
        listing = server.listing(sequence, length)

        def unlisted() -> set[int]:
            bound = min(listing.bound, _log(listing.left_over))
            return set() if bound < wanted.least else wanted.tokens - listing.logprobs.keys()

        if unlisted() and length < server.longest_list:
            listing = server.listing(sequence, server.longest_list)
        known = listing.logprobs | server.logprobs(sequence, unlisted(), 0)
        after: Next = {
            x: known.get(x, min(listing.bound, wanted.least - 1e-9)) for x in wanted.tokens
        }
        if wanted.stop:
            stop = _mass(listing, stops)
            if listing.left_over > _SLACK * stop:
                others = self._asked_for(stops) - listing.logprobs.keys()
                stop += sum(
                    map(math.exp, server.logprobs(sequence, others, _SLACK * stop).values())
                )
            after[None] = min(_log(stop), 0.0)
        return after

    def _asked_for(self, stops: Tokens) -> set[int]:
        """The stops that count even where they are not listed. Lower ids are commoner tokens."""
        if self._server.lists_all:
            return set(stops)
        room = MOST_NAMED - len(self._main_stops) if self._server.names_tokens else 0
        return self._main_stops | set(stops[:room])

    def _each(
        self, ask: Callable[[Tokens], Result], sequences: Mapping[Tokens, object]
    ) -> dict[Tokens, Result]:
        """Sequences are asked in the tree's order, for the sake of the server's cache."""
        ordered = sorted(sequences)
        return {ordered[n]: result for n, result in self._endpoint.each(ask, ordered)}


def _is_in_a_tag(spelling: str, vocabulary: Vocabulary) -> bool:
    """Whether a control token is part of what opens or closes reasoning in the model's template."""
    tags = [tag for marks in (OPENING, CLOSING) for tag in marks.findall(vocabulary.template or "")]
    return any(spelling in tag for tag in tags)


def _mass(listing: Listing, tokens: Tokens) -> float:
    return math.fsum(math.exp(listing.logprobs.get(token, -math.inf)) for token in tokens)


def _log(probability: float) -> float:
    return float(np.log(probability)) if probability > 0 else -math.inf
