"""Scoring, beam search and sampling over token ids.

Each call is one batch, and returns plain lists. A continuation's tokens are called its tail.
"""

import logging
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import numpy as np
import torch
from torch import Tensor

from pipeline.errors import UserError, first_line
from pipeline.lm import beam
from pipeline.lm.backend import Backend, Embedder
from pipeline.lm.beam import Beam, Choices
from pipeline.lm.pruning import OpenTree, PrunedTree
from pipeline.lm.reductions import Reduce, best_choices, picker, whole_rows
from pipeline.lm.tree import Tokens, TokenTree

log = logging.getLogger(__name__)


class Engine:
    """Runs token trees through a back end.

    Args:
        backend: The weights.
        pass_tokens: The most tokens in one forward pass.
        threads: Is entered around all work, to choose the number of threads.
    """

    def __init__(
        self,
        backend: Backend,
        pass_tokens: int,
        threads: Callable[[], AbstractContextManager[None]] = nullcontext,
    ) -> None:
        self.backend, self.pass_tokens, self._threads = backend, pass_tokens, threads

    def score(
        self, requests: Sequence[tuple[Tokens, Tokens]], stops: Tokens = ()
    ) -> list[list[float]]:
        """The log-probability of each token of each continuation.

        Args:
            requests: The tokens of each prompt and its continuation.
            stops: If given, each list ends with the log-probability that one of these comes next.
        """
        lengths = [len(prompt) + len(tail) for prompt, tail in requests]
        return self._on_each_side(requests, lengths, lambda side: self._score(side, stops))

    def _score(self, requests: Sequence[tuple[Tokens, Tokens]], stops: Tokens) -> list[list[float]]:
        # The last token is only predicted, so it needs no node, unless a stop follows it or the
        # model treats sequences differently by their length.
        needs_last = stops or self.backend.switch
        tree = TokenTree(
            [prompt + (tail if needs_last else tail[:-1]) for prompt, tail in requests]
        )
        # A path begins at the prompt's last node, so its nth node predicts the tail's nth token.
        paths = [
            tree.path(tip)[len(prompt) - 1 :].tolist()
            for tip, (prompt, _) in zip(tree.tips, requests, strict=True)
        ]
        tokens_at: dict[int, set[int]] = defaultdict(set)
        for path, (_, tail) in zip(paths, requests, strict=True):
            for node, token in zip(path, tail, strict=False):
                tokens_at[node].add(token)
        nodes = [node for path in paths for node in path]
        logprobs = self._read(tree, nodes, picker(stops), tokens_at)

        scores = []
        for path, (_, tail) in zip(paths, requests, strict=True):
            tokens = (*tail, None) if stops else tail  # None stands for any stop
            scores.append([logprobs[node][x] for node, x in zip(path, tokens, strict=False)])
        return scores

    def score_likely(
        self,
        requests: Sequence[tuple[Tokens, Sequence[Tokens], Sequence[Tokens]]],
        stops: Tokens,
        floor: float,
    ) -> list[tuple[dict[int, float], float]]:
        """For each request, the scores that stay above a floor, and the probability left out.

        Args:
            requests: Each is a prompt, its continuations, and the stops that take several tokens.
            stops: The tokens that end an utterance.
            floor: The least probability of a node that is computed.
        """
        trees = [self._pruned_tree(*request, stops, floor) for request in requests]
        return self._grow(trees, stops)

    def explore(
        self, requests: Sequence[tuple[Tokens, Tokens, int]], stops: Tokens, floor: float
    ) -> list[tuple[dict[Tokens, float], float]]:
        """As `score_likely`, for every sequence of some tokens.

        Args:
            requests: Each is a prompt, the tokens that may follow it, and how many of them may.
            stops: The tokens that end an utterance.
            floor: The least probability of a node that is computed.
        """
        return self._grow([OpenTree(*request, floor) for request in requests], stops)

    def _grow(self, trees: Sequence[PrunedTree | OpenTree], stops: Tokens) -> list[Any]:
        """Grow pruned trees together, a level at a time, until no branch is left to compute."""
        last_prompt = max(tree.prompt for tree in trees)
        while branches := [branch for tree in trees for branch in tree.frontier]:
            sequences = [tree.prompt + branch.tokens for tree in trees for branch in tree.frontier]
            onward = [branch.onward for branch in branches]
            rows = iter(self._read_after(sequences, picker(stops), onward, last_prompt))
            for tree in trees:
                tree.grow([next(rows) for _ in tree.frontier])
        return [(tree.logprobs, tree.left_out) for tree in trees]

    def _pruned_tree(
        self,
        prompt: Tokens,
        tails: Sequence[Tokens],
        endings: Sequence[Tokens],
        stops: Tokens,
        floor: float,
    ) -> PrunedTree:
        """The tree of a prompt's continuations, ready to grow.

        A continuation that crosses the back end's `switch` shares no node with its prompt, so it
        is scored whole, here.
        """
        switch = self.backend.switch
        room = np.inf
        if switch and len(prompt) <= switch:
            room = switch - len(prompt) - max(map(len, endings), default=0)
        fitting = {number: tail for number, tail in enumerate(tails) if len(tail) <= room}
        crossing = {number: tail for number, tail in enumerate(tails) if len(tail) > room}
        tree = PrunedTree(prompt, fitting, endings, floor)

        requests = [
            (prompt, tail + ending) for tail in crossing.values() for ending in [(), *endings]
        ]
        rows = iter(self.score(requests, stops))
        for number, tail in crossing.items():
            *logprobs, stop = next(rows)
            long_stops = [sum(next(rows)[len(tail) : -1]) for _ in endings]
            tree.add_scored(number, logprobs, float(np.logaddexp.reduce([stop, *long_stops])))
        return tree

    def search(
        self, prompt: Tokens, starts: beam.Starts, stops: Tokens, steps: int
    ) -> list[tuple[Tokens, bool]]:
        """As `search_all`, for one prompt. Each beam is its tokens, and whether it finished."""
        [beams] = self.search_all([(prompt, starts)], stops, steps)
        return [(found.tokens, found.finished) for found in beams]

    def search_all(
        self, requests: Sequence[tuple[Tokens, beam.Starts]], stops: Tokens, steps: int
    ) -> list[list[Beam]]:
        """Run the beam searches of several prompts in one tree, and return their final beams.

        A finished beam keeps its place only while it stays among the best. All stop tokens count
        as one choice, so a beam is ranked by its words and not by its punctuation.

        Args:
            requests: Each prompt, with the first tokens and the width of each of its searches.
            stops: The tokens that end an utterance.
            steps: The most tokens to add.
        """
        if len(requests) > 1 and getattr(self.backend, "brancher", None):
            # A back end that branches from saved states holds a whole state for each beam.
            return [self.search_all([request], stops, steps)[0] for request in requests]
        widest = max(width for _, starts in requests for _, width in starts)
        last_prompt = max(prompt for prompt, _ in requests)
        openings = [(prompt, start) for prompt, starts in requests for start, _ in starts]
        # Across a `switch`, a token's score depends on how long its utterance will be.
        scores = (
            {} if self.backend.switch else dict(zip(openings, self.score(openings), strict=True))
        )

        def first_beam(prompt: Tokens, start: Tokens) -> Beam:
            return Beam(0.0, start, scores=tuple(scores[prompt, start]) if scores else None)

        def after(live: list[tuple[int, Tokens]]) -> list[Choices]:
            sequences = [requests[number][0] + tokens for number, tokens in live]
            return self._read_after(sequences, best_choices(stops, widest), keep=last_prompt)

        first = [
            [(first_beam(prompt, start), width) for start, width in starts]
            for prompt, starts in requests
        ]
        return beam.search(first, steps, after)

    def sample(
        self, requests: Sequence[tuple[Tokens, int]], ends: Tokens, steps: int, temperature: float
    ) -> list[Tokens]:
        """Draw an answer to each prompt, a token at a time.

        Args:
            requests: Each prompt with a seed. Each answer has its own stream of random numbers,
                so the other requests do not change it.
            ends: The tokens that end an answer.
            steps: The most tokens to write.
            temperature: 0 takes the likeliest token each time.
        """
        draws = [np.random.default_rng(seed).random(steps) for _, seed in requests]
        answers: list[Tokens] = [() for _ in requests]
        live = list(range(len(requests)))
        last_prompt = max(prompt for prompt, _ in requests)
        for step in range(steps):
            sequences = [requests[i][0] + answers[i] for i in live]
            rows = self._read_after(sequences, whole_rows, keep=last_prompt)
            chosen = {
                i: draw(row, temperature, draws[i][step]) for i, row in zip(live, rows, strict=True)
            }
            live = [i for i in live if chosen[i] not in ends]
            for i in live:
                answers[i] += (chosen[i],)
            if not live:
                break
        return answers

    @torch.inference_mode()
    def embed(self, sequences: Sequence[Tokens], starts: Sequence[int]) -> list[list[float]]:
        """Each sequence's mean final-layer state, from the token with the given number on."""
        backend = self.backend
        assert isinstance(backend, Embedder)

        def means(side: Sequence[int]) -> list[Any]:
            asked = [sequences[n] for n in side], [starts[n] for n in side]
            return self._within_memory(
                lambda: [state.tolist() for state in backend.mean_states(*asked, self.pass_tokens)]
            )

        return self._on_each_side(range(len(sequences)), list(map(len, sequences)), means)

    def device(self) -> str:
        """Where the weights are."""
        return self.backend.device

    def caution(self) -> str:
        """What a report should say of how the model ran, if anything."""
        return self.backend.caution

    def takes_tree(self) -> bool:
        """Whether the model can be run on a token tree, as the check at load decided."""
        return self.backend.takes_tree

    def _on_each_side(
        self, items: Sequence[Any], lengths: Sequence[int], work: Callable[..., list[Any]]
    ) -> list[Any]:
        """Run `work` separately on the items up to the back end's `switch` and on longer ones."""
        sides: dict[bool, list[int]] = defaultdict(list)
        for index, length in enumerate(lengths):
            sides[length > (self.backend.switch or np.inf)].append(index)
        results: dict[int, Any] = {}
        for side in sides.values():
            results.update(zip(side, work([items[index] for index in side]), strict=True))
        return [results[index] for index in range(len(items))]

    def _read_after(
        self,
        sequences: Sequence[Tokens],
        reduce: Reduce,
        asked: Sequence[Collection[int]] = (),
        keep: Tokens = (),
    ) -> list[Any]:
        """As `_read`, at the end of each sequence. `keep` is explained in `_tree_keeping`."""

        def read(side: Sequence[int]) -> list[Any]:
            tree = self._tree_keeping([sequences[n] for n in side], keep)
            tips = tree.tips[: len(side)]
            tokens_at: dict[int, set[int]] = defaultdict(set)
            for tip, n in zip(tips, side, strict=True):
                tokens_at[tip].update(asked[n] if asked else ())
            rows = self._read(tree, tips, reduce, tokens_at)
            return [rows[tip] for tip in tips]

        return self._on_each_side(range(len(sequences)), list(map(len, sequences)), read)

    def _tree_keeping(self, sequences: Sequence[Tokens], keep: Tokens) -> TokenTree:
        """The tree of some sequences, with `keep` added if the back end can hold it at no cost.

        A back end holds only its last tree. The next batch shares most with this batch's last
        prompt, which would be gone from the tree if its answers were the first to finish.
        """
        switch = self.backend.switch or np.inf
        if keep and self.backend.takes_tree and max(len(keep), len(sequences[0])) <= switch:
            return TokenTree([*sequences, keep])
        return TokenTree(sequences)

    @torch.inference_mode()
    def _read(
        self,
        tree: TokenTree,
        nodes: Sequence[int],
        reduce: Reduce,
        tokens_at: Mapping[int, Collection[int]],
    ) -> dict[int, Any]:
        """What `reduce` keeps of the next-token distribution at each node."""
        wanted = np.unique(nodes)
        asked = [tokens_at[node] for node in wanted.tolist()]

        def read() -> list[Any]:
            rows: list[Any] = []
            for logits in self.backend.logits(tree, wanted, self.pass_tokens):
                logprobs = logits.float().contiguous()
                torch.log_softmax(logprobs, -1, out=logprobs)
                if logprobs[:, 0].isnan().any():
                    raise nan_logits()
                rows += reduce(logprobs, asked[len(rows) : len(rows) + len(logits)])
            return rows

        return dict(zip(wanted.tolist(), self._within_memory(read), strict=True))

    def _within_memory(self, work: Callable[[], list[Any]]) -> list[Any]:
        """Run `work`. Each time that memory runs out, halve the pass and begin again."""
        while True:
            try:
                with self._threads():
                    return work()
            except (RuntimeError, MemoryError) as error:
                if not is_out_of_memory(error):
                    raise
                if self.pass_tokens == 1:
                    raise UserError(
                        f"Out of memory, even one token at a time: {first_line(error)}",
                        "Use a smaller model, or model.dtype=bfloat16. Finished work is cached.",
                    ) from error
                self.pass_tokens //= 2
                log.warning("Out of memory. Trying again with %d tokens a pass.", self.pass_tokens)


def is_out_of_memory(error: Exception) -> bool:
    """Whether memory ran out. CUDA has an error type for that, but CPU and MPS only say so."""
    text = str(error).lower()
    return (
        isinstance(error, MemoryError | torch.OutOfMemoryError)
        or "out of memory" in text
        or "allocate" in text
    )


def nan_logits() -> UserError:
    """The error for a model whose output is not a number."""
    return UserError("The model gave NaN logits.", "Try model.dtype=float32, or other weights.")


def draw(logprobs: Tensor, temperature: float, uniform: float) -> int:
    """The token at which the cumulative probability passes `uniform`, a number from 0 to 1."""
    if temperature == 0:
        return int(logprobs.argmax())
    cumulative = (logprobs.double() / temperature).softmax(-1).cumsum(-1)
    return int(torch.searchsorted(cumulative, uniform * cumulative[-1]))
