"""The quick check that a model passes at load, before any of its scores is trusted.

It compares the scorer with plain passes, on token ids alone. The long check, on real text, is in
`check.py`.
"""

import logging
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TypeVar, cast

import numpy as np
import torch
from torch import Tensor

from pipeline.errors import UserError, first_line
from pipeline.io.files import digest
from pipeline.lm.backend import Backend, PlainPass, Vocabulary
from pipeline.lm.cache import CallCache
from pipeline.lm.engine import is_out_of_memory, nan_logits
from pipeline.lm.tree import DECODER, Nodes, Tokens, TokenTree

log = logging.getLogger(__name__)

VERSION = 1  # raise it when the check becomes stricter
FLOAT32 = 1e-4  # the gap that rounding in float32 can explain
ROUNDED = 0.25  # the gap that rounding can explain in weights that can only run quantised
_REFUSED_PAST = 1e-3  # a refusal costs more than the loss of the tree, so it takes a clearer gap
_TRUNK, _BRANCHES = 14, (14, 3, 8)  # lengths in tokens
_LOW_IDS = 1000  # the ids of tokens for images and the like lie above this

Verdict = TypeVar("Verdict")  # any JSON value
_Logits = Callable[[TokenTree, Nodes, int], Iterator[Tensor]]

_verdicts: dict[str, object] = {}


@dataclass(frozen=True)
class Probe:
    """One model's check. `identity` is all that can change its outcome, as a JSON value."""

    label: str
    vocabulary: Vocabulary
    identity: object
    cache: CallCache

    def once(self, examine: Callable[[], Verdict], name: str = "probe") -> Verdict:
        """The outcome of one named check, which is kept in this process and in the cache."""
        key = digest([name, VERSION, self.identity])
        stored = self.cache.get([key])
        if key not in _verdicts:
            _verdicts[key] = stored[key] if stored else examine()
        if not stored:
            self.cache.put({key: _verdicts[key]})
        return cast(Verdict, _verdicts[key])

    @torch.no_grad()
    def examine(self, backend: Backend, plain: PlainPass, tolerance: float) -> bool:
        """Whether the model takes a tree. Raises if it cannot be scored even without one.

        Args:
            backend: The model as the scorer runs it. Its `takes_tree` is turned off if trees fail.
            plain: The model as its own library runs it.
            tolerance: The largest `gap` that counts as rounding error.
        """
        sequences, _ = self._sequences()
        expected = self.expected(plain, tolerance)
        if backend.takes_tree and self._gap_in_company(backend, sequences, expected) <= tolerance:
            return True
        backend.takes_tree = False
        if self._gap_in_company(backend, sequences, expected) <= max(tolerance, _REFUSED_PAST):
            return False
        raise UserError(
            f"{self.label} does not give the scores of a plain pass "
            "when several texts are scored together.",
            "Its scores cannot be trusted. Choose another model.",
        )

    @torch.no_grad()
    def expected(self, plain: PlainPass, tolerance: float = FLOAT32) -> list[Tensor]:
        """The logits that a back end must give. Raises if the model gives no probabilities of text.

        Args:
            plain: The model as its own library runs it.
            tolerance: The largest `gap` that counts as rounding error.
        """
        sequences, row_counts = self._sequences()
        try:
            expected = [
                plain(sequence, count).float()
                for sequence, count in zip(sequences, row_counts, strict=True)
            ]
            early_rows = self._early_rows(plain, sequences[0], row_counts[0])
        except Exception as error:  # a model that needs other inputs may fail in any way
            if isinstance(error, UserError) or is_out_of_memory(error):
                raise
            raise UserError(
                f"{self.label} cannot run on text alone: {first_line(error)}",
                "Choose a causal or encoder-decoder language model.",
            ) from error
        if not all(logits.logsumexp(-1).isfinite().all() for logits in expected):
            raise nan_logits()
        if gap(expected[0][:2], early_rows) > tolerance:
            raise sees_later_tokens(self.label)
        return expected

    def matches(self, load: Callable[[], Backend], expected: list[Tensor]) -> bool:
        """Whether a back end can be loaded, and gives the expected logits on a tree in float32.

        Args:
            load: Gives the back end.
            expected: What the method `expected` gave.
        """
        sequences, _ = self._sequences()

        def logits(tree: TokenTree, wanted: Nodes, pass_tokens: int) -> Iterator[Tensor]:
            return load().logits(tree, wanted, pass_tokens)

        return _gap_together(logits, sequences, expected, _TRUNK) <= FLOAT32

    @torch.no_grad()
    def resumes(self, logits: _Logits, plain: PlainPass, tolerance: float) -> bool:
        """Whether a model goes on rightly from saved states, by one token and by several.

        Args:
            logits: As `Backend.logits`. It is given sequences with two trunks, at each length.
            plain: The model as its own library runs it.
            tolerance: The largest `gap` that counts as rounding error.
        """
        sequences, _ = self._sequences()
        trunk = len(sequences[0]) // 2
        sequences = [x[: trunk + 2] for x in sequences] + [sequences[0][::-1][: trunk + 2]]
        for length, rows in [(trunk, 1), (trunk + 1, 1), (trunk + 2, 1), (trunk + 2, 3)]:
            cut = sorted({sequence[:length] for sequence in sequences})
            expected = [plain(sequence, rows).float() for sequence in cut]
            if not _gap_together(logits, cut, expected, 10 * length) <= tolerance:
                return False
        return True

    def _early_rows(self, plain: PlainPass, sequence: Tokens, row_count: int) -> Tensor:
        """The first two rows that are compared, once all the tokens after them are replaced.

        A sequence of the same length is rounded in the same way, so any change in these rows means
        that the model sees later tokens.
        """
        kept = len(sequence) - row_count + 2
        changed = sequence[:kept] + self._ids(len(sequence) - kept, seed=1)
        return plain(changed, row_count)[:2].float()

    def _gap_in_company(
        self, backend: Backend, sequences: list[Tokens], expected: list[Tensor]
    ) -> float:
        """The gap from the expected logits when all the sequences are scored together."""
        nodes = len(TokenTree(sequences))
        # A tree takes two passes here, so that the keys and values kept between them are tried too.
        pass_tokens = nodes // 2 + 1 if backend.takes_tree else nodes * len(sequences)
        return _gap_together(backend.logits, sequences, expected, pass_tokens)

    def _sequences(self) -> tuple[list[Tokens], list[int]]:
        """Sequences that branch from one trunk, and how many last rows of each are compared.

        They are short enough for the model to be run on their tree.
        """
        vocabulary = self.vocabulary
        longest = min(vocabulary.window or 10**9, vocabulary.limit or 10**9)
        trunk_length = max(2, min(_TRUNK, longest // 2))
        trunk = self._ids(trunk_length, seed=2)
        trunk_rows = trunk_length
        if vocabulary.encoder_decoder:  # only the decoder gives logits
            trunk += (DECODER,)
            trunk_rows = 1
        tails = [
            self._ids(min(trunk_length, length), seed)
            for seed, length in enumerate(_BRANCHES, start=3)
        ]
        return [trunk + tail for tail in tails], [trunk_rows + len(tail) for tail in tails]

    def _ids(self, count: int, seed: int) -> Tokens:
        """Ordinary tokens, drawn at random."""
        low_ids = set(range(min(self.vocabulary.size, _LOW_IDS)))
        ordinary = sorted(low_ids - set(self.vocabulary.special.values()))
        return tuple(int(token) for token in np.random.default_rng(seed).choice(ordinary, count))


def _gap_together(
    logits: _Logits, sequences: list[Tokens], expected: list[Tensor], pass_tokens: int
) -> float:
    """The gap from each sequence's expected last rows, when the sequences are in one tree."""
    tree = TokenTree(sequences)
    compared = [tree.path(tip)[-len(rows) :] for tip, rows in zip(tree.tips, expected, strict=True)]
    wanted, row_of = np.unique(np.concatenate(compared), return_inverse=True)
    try:
        scored = torch.cat([rows.float().clone() for rows in logits(tree, wanted, pass_tokens)])
    except Exception as error:
        # A model that cannot take a mask, a cache or a batch may fail in any way.
        if is_out_of_memory(error):
            raise
        log.debug("Scoring in company failed: %r", error)
        return np.inf
    return gap(torch.cat(expected), scored[row_of.tolist()])


def gap(expected: Tensor, scored: Tensor) -> float:
    """The largest, over rows of logits, of the mean error in a token's log-probability.

    Tokens count by their probability. Nearly flat rows, which would hide an error, are scaled up.
    """
    truth, other = expected.log_softmax(-1), scored.log_softmax(-1)
    # Testing for equality keeps a token that both rule out, at -inf, from giving NaN.
    weighted_errors = torch.where(truth == other, 0, truth.exp() * (other - truth).abs())
    error = weighted_errors.sum(-1).max()
    spread = expected[expected.isfinite()].std().clamp(0.05, 1)
    return float(error / spread)


def sees_later_tokens(label: str) -> UserError:
    """The refusal of a model such as BERT."""
    return UserError(
        f"{label} sees later tokens, as a masked language model does, "
        "so it gives no probability of what comes next.",
        "Choose a causal or encoder-decoder language model.",
    )
