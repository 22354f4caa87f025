"""Scoring, beam search and sampling over token ids. Each call is one batch, and returns plain lists."""

import logging
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from pipeline.errors import UserError, first_line
from pipeline.lm.backend import Backend, Embedder
from pipeline.lm.pruning import Next, PrunedTree
from pipeline.lm.tree import Nodes, Tokens, TokenTree

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Beam:
    logprob: float
    tokens: Tokens
    finished: bool = False


class Engine:
    """Runs token trees through a back end."""

    def __init__(self, backend: Backend, pass_tokens: int) -> None:
        self.backend = backend
        self.pass_tokens = pass_tokens

    def score(
        self, requests: Sequence[tuple[Tokens, Tokens]], stops: Tokens = ()
    ) -> list[list[float]]:
        """Log-probabilities of each continuation's tokens and then, given `stops`, of any one of those."""
        lengths = [len(prompt) + len(tail) for prompt, tail in requests]
        return self._on_each_side(requests, lengths, lambda some: self._score(some, stops))

    def _score(self, requests: Sequence[tuple[Tokens, Tokens]], stops: Tokens) -> list[list[float]]:
        # The last token is only predicted, so it needs no node unless a stop follows it or the length matters.
        whole = stops or self.backend.switch
        tree = TokenTree([prompt + (tail if whole else tail[:-1]) for prompt, tail in requests])
        paths = [
            tree.path(tip)[len(prompt) - 1 :].tolist()
            for tip, (prompt, _) in zip(tree.tips, requests, strict=True)
        ]
        asked: dict[int, set[int]] = defaultdict(set)
        for path, (_, tail) in zip(paths, requests, strict=True):
            for node, token in zip(path, tail, strict=False):
                asked[node].add(token)
        found = self._read(tree, [node for path in paths for node in path], _picker(asked, stops))
        return [
            [
                found[node][token]
                for node, token in zip(path, (*tail, None) if stops else tail, strict=False)
            ]
            for path, (_, tail) in zip(paths, requests, strict=True)
        ]

    def score_likely(
        self,
        requests: Sequence[tuple[Tokens, Sequence[Tokens], Sequence[Tokens]]],
        stops: Tokens,
        floor: float,
    ) -> list[tuple[dict[int, float], float]]:
        """For each request, the scores of the continuations that stay above a floor, and the probability pruned.

        Args:
            requests: Each is a prompt, its continuations, and the stops that take several tokens.
            stops: The tokens that end an utterance.
            floor: The least probability of a node that is computed.
        """

        def grow(trees: Sequence[PrunedTree]) -> list[Any]:
            last_prompt = max(tree.prompt for tree in trees)
            while live := [
                (tree.prompt + x.tokens, x.onward) for tree in trees for x in tree.frontier
            ]:
                level = self._tree_keeping([sequence for sequence, _ in live], last_prompt)
                tips = level.tips[: len(live)]
                asked: dict[int, set[int]] = defaultdict(set)
                for tip, (_, onward) in zip(tips, live, strict=True):
                    asked[tip].update(onward)
                found = self._read(level, tips, _picker(asked, stops))
                rows = (found[tip] for tip in tips)
                for tree in trees:
                    tree.grow([next(rows) for _ in tree.frontier])
            return [(tree.logprobs, tree.left_out) for tree in trees]

        trees = [self._pruned_tree(*request, stops, floor) for request in requests]
        return self._on_each_side(trees, [len(tree.prompt) for tree in trees], grow)

    def _pruned_tree(
        self,
        prompt: Tokens,
        tails: Sequence[Tokens],
        endings: Sequence[Tokens],
        stops: Tokens,
        floor: float,
    ) -> PrunedTree:
        """A continuation that crosses the back end's `switch` shares no node with its prompt, so it is scored whole."""
        switch, longest_ending = self.backend.switch, max(map(len, endings), default=0)
        room = switch - len(prompt) - longest_ending if switch and len(prompt) <= switch else np.inf
        tree = PrunedTree(
            prompt, {n: tail for n, tail in enumerate(tails) if len(tail) <= room}, endings, floor
        )
        crossing = {n: tail for n, tail in enumerate(tails) if len(tail) > room}
        rows = iter(
            self.score(
                [(prompt, tail + x) for tail in crossing.values() for x in [(), *endings]], stops
            )
        )
        for number, tail in crossing.items():
            *logprobs, stop = next(rows)
            long_stops = [sum(next(rows)[len(tail) : -1]) for _ in endings]
            tree.add_scored(number, logprobs, float(np.logaddexp.reduce([stop, *long_stops])))
        return tree

    def search(
        self, prompt: Tokens, starts: Sequence[tuple[Tokens, int]], stops: Tokens, steps: int
    ) -> list[tuple[Tokens, bool]]:
        """Beam search from each (start, width), all in one tree: every final beam, and whether it finished.

        Finished beams keep their place only while they stay among the best. All stop tokens count as
        one choice, so a beam's rank is that of its string and not of its punctuation.
        """
        widest = max(width for _, width in starts)

        def best(_: Nodes, logprobs: Tensor) -> list[tuple[float, list[float], list[int]]]:
            stop = _mass(logprobs, stops)
            logprobs[:, list(stops)] = -torch.inf
            values, tokens = logprobs.topk(min(widest, logprobs.shape[1]))
            return list(zip(stop, values.tolist(), tokens.tolist(), strict=True))

        searches = [[_Beam(0.0, start)] for start, _ in starts]
        for _ in range(steps):
            live = [beam.tokens for beams in searches for beam in beams if not beam.finished]
            if not live:
                break
            after = dict(
                zip(live, self._after([prompt + tokens for tokens in live], best), strict=True)
            )
            searches = [
                _advance(beams, after, width)
                for beams, (_, width) in zip(searches, starts, strict=True)
            ]
        return [(beam.tokens, beam.finished) for beams in searches for beam in beams]

    def sample(
        self, requests: Sequence[tuple[Tokens, int]], ends: Tokens, steps: int, temperature: float
    ) -> list[Tokens]:
        """An answer to each (prompt, seed). Each has its own random stream, so neighbours do not change it."""
        draws = [np.random.default_rng(seed).random(steps) for _, seed in requests]
        answers: list[Tokens] = [() for _ in requests]
        live = list(range(len(requests)))
        last_prompt = max(prompt for prompt, _ in requests)
        for step in range(steps):
            sequences = [requests[i][0] + answers[i] for i in live]
            rows = self._after(sequences, lambda _, logprobs: list(logprobs.cpu()), last_prompt)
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
    def embed(self, sequences: Sequence[Tokens]) -> list[list[float]]:
        """Each sequence's mean final-layer state."""
        backend = self.backend
        assert isinstance(backend, Embedder)

        def states(some: Sequence[Tokens]) -> list[Any]:
            return self._within_memory(
                lambda: [x.tolist() for x in backend.mean_states(some, self.pass_tokens)]
            )

        return self._on_each_side(sequences, list(map(len, sequences)), states)

    def device(self) -> str:
        """Where the weights are."""
        return self.backend.device

    def takes_tree(self) -> bool:
        """What the check at load decided."""
        return self.backend.takes_tree

    def _on_each_side(
        self, items: Sequence[Any], lengths: Sequence[int], work: Callable[..., list[Any]]
    ) -> list[Any]:
        """`work` on the items up to the back end's `switch` in length, and apart from them on the longer ones."""
        sides: dict[bool, list[int]] = defaultdict(list)
        for index, length in enumerate(lengths):
            sides[length > (self.backend.switch or np.inf)].append(index)
        results: dict[int, Any] = {}
        for side in sides.values():
            results.update(zip(side, work([items[index] for index in side]), strict=True))
        return [results[index] for index in range(len(items))]

    def _after(
        self,
        sequences: Sequence[Tokens],
        reduce: Callable[[Nodes, Tensor], list[Any]],
        keep: Tokens = (),
    ) -> list[Any]:
        """What `reduce` keeps of the distribution that follows each sequence. `keep` is as in `_tree_keeping`."""

        def read(some: Sequence[Tokens]) -> list[Any]:
            tree = self._tree_keeping(some, keep)
            tips = tree.tips[: len(some)]
            rows = self._read(tree, tips, reduce)
            return [rows[tip] for tip in tips]

        return self._on_each_side(sequences, list(map(len, sequences)), read)

    def _tree_keeping(self, sequences: Sequence[Tokens], keep: Tokens) -> TokenTree:
        """The tree of some sequences, and then of `keep` if the back end can hold on to that at no cost.

        A back end holds only its last tree. The next batch shares most with the last prompt of this one,
        which would be gone if its answers were the first to finish.
        """
        free = keep and self.backend.takes_tree and len(keep) <= (self.backend.switch or np.inf)
        free = free and len(sequences[0]) <= (self.backend.switch or np.inf)
        return TokenTree([*sequences, keep] if free else sequences)

    @torch.inference_mode()
    def _read(
        self, tree: TokenTree, nodes: Sequence[int], reduce: Callable[[Nodes, Tensor], list[Any]]
    ) -> dict[int, Any]:
        """What `reduce` keeps of the next-token distribution at each node."""
        wanted = np.unique(nodes)

        def read() -> list[Any]:
            rows: list[Any] = []
            for logits in self.backend.logits(tree, wanted, self.pass_tokens):
                logprobs = logits.float().log_softmax(-1)
                if logprobs[:, 0].isnan().any():
                    raise UserError(
                        "The model gave NaN logits.", "Try model.dtype=float32, or other weights."
                    )
                rows += reduce(wanted[len(rows) : len(rows) + len(logits)], logprobs)
            return rows

        return dict(zip(wanted.tolist(), self._within_memory(read), strict=True))

    def _within_memory(self, work: Callable[[], list[Any]]) -> list[Any]:
        """Out of memory halves the pass, and the work begins again."""
        while True:
            try:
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
    """CUDA has an error type for it; the CPU and MPS allocators only say so."""
    text = str(error).lower()
    return (
        isinstance(error, MemoryError | torch.OutOfMemoryError)
        or "out of memory" in text
        or "allocate" in text
    )


def _picker(
    asked: Mapping[int, Collection[int]], stops: Tokens
) -> Callable[[Nodes, Tensor], list[Any]]:
    """What keeps, at each node, the log-probabilities of the tokens asked for there and of a stop."""

    def pick(nodes: Nodes, logprobs: Tensor) -> list[Next]:
        cells = [(row, token) for row, node in enumerate(nodes.tolist()) for token in asked[node]]
        rows: list[Next] = [{None: x} for x in _mass(logprobs, stops)]
        values = logprobs[[row for row, _ in cells], [token for _, token in cells]].tolist()
        for (row, token), value in zip(cells, values, strict=True):
            rows[row][token] = value
        return rows

    return pick


def _mass(logprobs: Tensor, tokens: Tokens) -> list[float]:
    return logprobs[:, list(tokens)].logsumexp(-1).clamp(max=0).tolist()


def _advance(beams: list[_Beam], after: dict[Tokens, Any], width: int) -> list[_Beam]:
    options: list[tuple[float, _Beam, int | None]] = []
    for beam in beams:
        stop, logprobs, tokens = (0.0, [], []) if beam.finished else after[beam.tokens]
        options.append((beam.logprob + stop, beam, None))
        options += [
            (beam.logprob + logprob, beam, token)
            for logprob, token in zip(logprobs, tokens, strict=True)
        ]
    options.sort(key=lambda option: -option[0])
    return [
        _Beam(logprob, beam.tokens, True)
        if token is None
        else _Beam(logprob, (*beam.tokens, token))
        for logprob, beam, token in options[:width]
        if logprob > -np.inf
    ]


def draw(logprobs: Tensor, temperature: float, uniform: float) -> int:
    """The token at which the cumulative probability passes a number from 0 to 1."""
    if temperature == 0:
        return int(logprobs.argmax())
    cumulative = (logprobs.double() / temperature).softmax(-1).cumsum(-1)
    return int(torch.searchsorted(cumulative, uniform * cumulative[-1]))
