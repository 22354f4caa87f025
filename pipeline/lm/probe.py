"""The quick check that a model passes at load, before any of its scores is trusted.

It compares the scorer with plain passes, on token ids alone. `check.py` is the long one, on real text.
"""

import logging
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from pipeline.errors import UserError, first_line
from pipeline.io.files import digest
from pipeline.lm.backend import Backend, PlainPass, Vocabulary
from pipeline.lm.cache import CallCache
from pipeline.lm.engine import is_out_of_memory
from pipeline.lm.tree import DECODER, Tokens, TokenTree

log = logging.getLogger(__name__)

VERSION = 1  # raise it when the check becomes stricter
FLOAT32 = 1e-4  # the gap that rounding in float32 can explain
ROUNDED = 0.25  # the same for weights that can only run quantised
_REFUSED_PAST = 1e-3  # a refusal costs more than the loss of the tree, so it takes a clearer gap
_TRUNK, _BRANCHES = 14, (14, 3, 8)  # lengths in tokens
_LOW_IDS = 1000  # tokens for images and the like lie above

_verdicts: dict[str, bool] = {}


@dataclass(frozen=True)
class Probe:
    """One model's check. `identity` is all that can change its outcome, as a JSON value."""

    label: str
    vocabulary: Vocabulary
    identity: object
    cache: CallCache

    def once(self, examine: Callable[[], bool]) -> bool:
        """Whether the model takes a tree. The answer is kept in this process, and in the cache."""
        key = digest(["probe", VERSION, self.identity])
        stored = self.cache.get([key])
        if key not in _verdicts:
            _verdicts[key] = stored[key] if stored else examine()
        if not stored:
            self.cache.put({key: _verdicts[key]})
        return _verdicts[key]

    @torch.no_grad()
    def examine(self, backend: Backend, plain: PlainPass, tolerance: float) -> bool:
        """Whether the model takes a tree. Raises if it cannot be scored even without one."""
        sequences, rows = self._sequences()
        try:
            expected = [
                plain(sequence, count).float()
                for sequence, count in zip(sequences, rows, strict=True)
            ]
            # A sequence of the same length is rounded in the same way, so any change in its first rows is a leak.
            kept = len(sequences[0]) - rows[0] + 2
            changed = sequences[0][:kept] + tuple(self._ids(len(sequences[0]) - kept, seed=1))
            early = plain(changed, rows[0])[:2].float()
        except Exception as error:  # a model that needs other inputs may fail in any way
            if isinstance(error, UserError) or is_out_of_memory(error):
                raise
            raise UserError(
                f"{self.label} cannot run on text alone: {first_line(error)}",
                "Choose a causal or encoder-decoder language model.",
            ) from error
        if not all(x.logsumexp(-1).isfinite().all() for x in expected):
            raise UserError(
                "The model gave NaN logits.", "Try model.dtype=float32, or other weights."
            )
        if gap(expected[0][:2], early) > tolerance:
            raise sees_later_tokens(self.label)

        if backend.takes_tree and self._gap_in_company(backend, sequences, expected) <= tolerance:
            return True
        backend.takes_tree = False
        if not self._gap_in_company(backend, sequences, expected) <= max(tolerance, _REFUSED_PAST):
            raise UserError(
                f"{self.label} does not give the scores of a plain pass when several texts are scored together.",
                "Its scores cannot be trusted. Choose another model.",
            )
        return False

    def _gap_in_company(
        self, backend: Backend, sequences: list[Tokens], expected: list[Tensor]
    ) -> float:
        """A tree takes two passes here, so that its keys and values are tried too."""
        tree = TokenTree(sequences)
        nodes = np.concatenate(
            [tree.path(tip)[-len(x) :] for tip, x in zip(tree.tips, expected, strict=True)]
        )
        wanted, row_of = np.unique(nodes, return_inverse=True)
        pass_tokens = len(tree) // 2 + 1 if backend.takes_tree else len(tree) * len(sequences)
        try:
            scored = torch.cat(
                [rows.float().clone() for rows in backend.logits(tree, wanted, pass_tokens)]
            )
        except (
            Exception
        ) as error:  # a model that cannot take a mask, a cache or a batch may fail in any way
            if is_out_of_memory(error):
                raise
            log.debug("Scoring in company failed: %r", error)
            return np.inf
        return gap(torch.cat(expected), scored[row_of.tolist()])

    def _sequences(self) -> tuple[list[Tokens], list[int]]:
        """Branches of one trunk, short enough for the tree to be used, and how many of their rows are compared."""
        vocabulary = self.vocabulary
        half = max(2, min(_TRUNK, min(vocabulary.window or 10**9, vocabulary.limit or 10**9) // 2))
        trunk = tuple(self._ids(half, seed=2)) + (DECODER,) * vocabulary.encoder_decoder
        tails = [
            tuple(self._ids(min(half, length), seed=3 + n)) for n, length in enumerate(_BRANCHES)
        ]
        return [trunk + tail for tail in tails], [
            len(x) + (1 if vocabulary.encoder_decoder else half) for x in tails
        ]

    def _ids(self, count: int, seed: int) -> list[int]:
        ordinary = sorted(
            {*range(min(self.vocabulary.size, _LOW_IDS))} - {*self.vocabulary.special.values()}
        )
        return [int(token) for token in np.random.default_rng(seed).choice(ordinary, count)]


def gap(expected: Tensor, scored: Tensor) -> float:
    """The largest, over rows of logits, of the mean error in a token's log-probability.

    Tokens count by their probability. Nearly flat rows, which would hide an error, are scaled up.
    """
    truth, other = expected.log_softmax(-1), scored.log_softmax(-1)
    error = torch.where(truth == other, 0, truth.exp() * (other - truth).abs()).sum(-1).max()
    spread = expected[expected.isfinite()].std().clamp(0.05, 1)
    return float(error / spread)


def sees_later_tokens(label: str) -> UserError:
    """The refusal of a model such as BERT."""
    return UserError(
        f"{label} sees later tokens, as a masked language model does, so it gives no probability of what comes next.",
        "Choose a causal or encoder-decoder language model.",
    )
