"""Rational Speech Act and Iterated Best Response agents, as functions over arrays.

Every array is indexed [utterance, object]. With `truth` in [0, 1]:

    L0(o | u) ∝ truth(u, o) · prior(o)
    Sn(u | o) ∝ exp(α · (ln Ln-1(o | u) − cost(u)))
    Ln(o | u) ∝ Sn(u | o) · prior(o)

An utterance that is true of nothing, and an object of which nothing is true, get zeros.
"""

from dataclasses import dataclass
from numbers import Integral

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pipeline.errors import UserError

__all__ = ["listener", "speaker"]

Array = NDArray[np.float64]
UTTERANCES, OBJECTS = 0, 1


def speaker(
    truth: ArrayLike,
    cost: ArrayLike | None = None,
    prior: ArrayLike | None = None,
    alpha: float = 1.0,
    depth: int = 1,
) -> Array:
    """P(utterance | object), as [utterance, object]. Each column adds up to 1.

    Args:
        truth: How true each utterance is of each object, from 0 to 1, as [utterance, object].
        cost: The cost of each utterance. By default, none costs anything.
        prior: The weight of each object. By default, all weigh the same.
        alpha: How strongly the speaker prefers the more useful utterance, from 0 up.
        depth: The levels of reasoning. Depth 0 is the literal speaker, ∝ truth · exp(−α · cost),
            who has no listener in mind.

    Example:
        >>> truth = [[1, 1], [0, 1]]  # "glasses" fits both faces, and "hat" only the second
        >>> pragmeter.rsa.speaker(truth).round(2).tolist()
        [[1.0, 0.33], [0.0, 0.67]]
    """
    game = _Game.checked(truth, cost, prior, alpha, depth)
    if depth == 0:
        return np.exp(_normalise(game.log_truth - alpha * game.cost, UTTERANCES))
    return np.exp(game.speaker(game.listener(depth - 1)))


def listener(
    truth: ArrayLike,
    cost: ArrayLike | None = None,
    prior: ArrayLike | None = None,
    alpha: float = 1.0,
    depth: int = 1,
) -> Array:
    """P(object | utterance), as [utterance, object]. Each row adds up to 1.

    Args:
        truth: How true each utterance is of each object, from 0 to 1, as [utterance, object].
        cost: The cost of each utterance. By default, none costs anything.
        prior: The weight of each object. By default, all weigh the same.
        alpha: How strongly the speaker prefers the more useful utterance, from 0 up.
        depth: The levels of reasoning. Depth 0 is the literal listener.

    Example:
        >>> truth = [[1, 1], [0, 1]]  # "glasses" fits both faces, and "hat" only the second
        >>> pragmeter.rsa.listener(truth).round(2).tolist()
        [[0.75, 0.25], [0.0, 1.0]]
    """
    return np.exp(_Game.checked(truth, cost, prior, alpha, depth).listener(depth))


def ibr_speaker(truth: ArrayLike, prior: ArrayLike | None = None, depth: int = 1) -> Array:
    """P(u | o) for a speaker who gives a best response, at no cost, and splits ties evenly.

    A listener takes literally an utterance that the speaker would never say, and a speaker who
    cannot be understood at all says something true.

    Args:
        truth: How true each utterance is of each object, from 0 to 1, as [utterance, object].
        prior: The weight of each object. By default, all weigh the same.
        depth: The rounds of best responses. Depth 0 is the literal speaker.
    """
    game = _Game.checked(truth, None, prior, 1.0, depth)
    literal_listener = game.listener(0)
    literal_speaker = _normalise(game.log_truth, UTTERANCES)
    log_speaker, log_listener = literal_speaker, literal_listener
    for _ in range(depth):
        log_speaker = _best_response(log_listener, literal_speaker, UTTERANCES)
        log_listener = _best_response(log_speaker + game.log_prior, literal_listener, OBJECTS)
    return np.exp(log_speaker)


@dataclass(frozen=True)
class _Game:
    """A reference game in log space, where a large alpha or cost cannot underflow."""

    log_truth: Array
    cost: Array
    log_prior: Array
    alpha: float

    def speaker(self, log_listener: Array) -> Array:
        """ln Sn, from ln Ln-1."""
        possible = np.isfinite(log_listener)
        utility = self.alpha * (np.where(possible, log_listener, 0.0) - self.cost)
        return _normalise(np.where(possible, utility, -np.inf), UTTERANCES)

    def listener(self, depth: int) -> Array:
        """ln Ln, where n is `depth`."""
        log_listener = _normalise(self.log_truth + self.log_prior, OBJECTS)
        for _ in range(depth):
            log_listener = _normalise(self.speaker(log_listener) + self.log_prior, OBJECTS)
        return log_listener

    @classmethod
    def checked(
        cls,
        truth: ArrayLike,
        cost: ArrayLike | None,
        prior: ArrayLike | None,
        alpha: float,
        depth: int,
    ) -> "_Game":
        """The game that a caller's arguments describe, if they are valid."""
        truth = np.asarray(truth, dtype=float)
        if truth.ndim != 2 or truth.size == 0 or not ((truth >= 0) & (truth <= 1)).all():
            raise UserError("truth must be a matrix [utterance, object] of values from 0 to 1.")
        utterances, objects = truth.shape
        cost = np.zeros(utterances) if cost is None else np.asarray(cost, dtype=float)
        prior = np.ones(objects) if prior is None else np.asarray(prior, dtype=float)
        if cost.shape != (utterances,) or not np.isfinite(cost).all():
            raise UserError(f"cost must be {utterances} finite numbers, one for each row of truth.")
        if prior.shape != (objects,) or (prior < 0).any() or not 0 < prior.sum() < np.inf:
            raise UserError(
                f"prior must be {objects} weights, one for each column of truth, not all zero."
            )
        if not 0 <= alpha < np.inf:
            raise UserError(f"alpha must be finite and at least 0, not {alpha}.")
        if not isinstance(depth, Integral) or depth < 0:
            raise UserError(f"depth must be a whole number from 0 up, not {depth}.")
        with np.errstate(divide="ignore"):  # in Fortran's order, the long sums run fastest
            return cls(np.log(np.asfortranarray(truth)), cost[:, None], np.log(prior), alpha)


def _normalise(log_weights: Array, axis: int) -> Array:
    """Log-probabilities along an axis. Where all the weights are 0, they stay 0."""
    largest = log_weights.max(axis=axis, keepdims=True)
    scaled = log_weights - np.where(np.isfinite(largest), largest, 0.0)
    return scaled - np.log(np.maximum(np.exp(scaled).sum(axis=axis, keepdims=True), 1.0))


def _best_response(log_payoff: Array, otherwise: Array, axis: int) -> Array:
    """Equal log-probabilities for the best choices along an axis, or `otherwise` if none pays."""
    best = log_payoff.max(axis=axis, keepdims=True)
    winners = np.where(log_payoff >= best - 1e-9, 0.0, -np.inf)
    return np.where(np.isfinite(best), _normalise(winners, axis), otherwise)
