"""The likelihood of some choices under a theory: its maximum, and its parameters' intervals.

The search works in the unit cube, which stands for the parameters' ranges.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from itertools import combinations

import numpy as np
import scipy

from pipeline.reference.fitting.games import Games, Indices, Mask
from pipeline.reference.fitting.speakers import Theory
from pipeline.rsa import Array
from pipeline.stats import Crossing, Estimate
from pipeline.stats.estimate import t_margin, with_interval

STEP = 1e-6  # of the finite differences
MOST_STEPS = 200
FINE, ROUGH = 1e-5, 2e-3  # a search ends when it expects to gain less log-likelihood than this
TRADE_OFF = 0.95  # two estimates that correlate more than this cannot be told apart
_EVEN_SPREAD = 12  # the precision of a value that is spread evenly over its range


@dataclass(frozen=True)
class Choices:
    """What a speaker chose.

    Attributes:
        game: Each choice's game.
        shares: [choice, utterance]: a person's 1 among zeros, or a model's probabilities.
        crossing: Each choice's participant and item.
    """

    game: Indices
    shares: Array
    crossing: Crossing


class Likelihood:
    """A theory, held against some choices."""

    def __init__(self, theory: Theory, games: Games, choices: Choices) -> None:
        self.theory, self.choices = theory, choices
        self._structure = np.arange(len(games.ids))
        self._games = games
        if theory.reads != "all":
            self._games, self._structure = games.distinct(theory.reads == "typicality")
        self._rows = self._structure[choices.game]
        self._low, self._high = np.reshape(
            [(x.low, x.high) for x in theory.ranges.values()], (-1, 2)
        ).T

    def values(self, point: Array) -> dict[str, float]:
        """The parameters at a point of the unit cube."""
        values = self._low + point * (self._high - self._low)
        return dict(zip(self.theory.ranges, values.tolist(), strict=True))

    def probs(self, point: Array) -> Array:
        """[game, utterance], for all the games."""
        return (np.exp(self._log_probs(point)) * self._games.offered)[self._structure]

    def of_each(self, point: Array) -> Array:
        """The log-likelihood of each choice."""
        return (self._log_probs(point)[self._rows] * self.choices.shares).sum(axis=1)

    def best(self, chosen: Mask | None = None, start: Array | None = None) -> tuple[Array, float]:
        """The likeliest point, and its log-likelihood.

        Args:
            chosen: The choices to fit. By default, all are.
            start: Where to start. By default, the search is made from each of the theory's starts.
        """
        ranges = self.theory.ranges.values()
        tries = range(max((len(x.starts) for x in ranges), default=1))
        values = np.array([[x.starts[n % len(x.starts)] for x in ranges] for n in tries])
        starts = (values - self._low) / (self._high - self._low) if start is None else [start]
        free, counts = np.ones(len(ranges), dtype=bool), self._counts(chosen)
        return max((self._climb(counts, x, free, FINE) for x in starts), key=lambda top: top[1])

    def intervals(self, point: Array) -> tuple[dict[str, Estimate], list[tuple[str, str]]]:
        """Each parameter with its interval, and the pairs that the data cannot separate.

        An interval holds the values at which the other parameters can keep the likelihood near
        its maximum, so it follows a ridge. It is widened by as much as shared participants and
        items add to the estimate's variance.
        """
        names, counts, crossing = list(self.theory.ranges), self._counts(), self.choices.crossing
        log_probs = self._log_probs(point)
        slopes = self._slopes(point, log_probs, np.ones(len(names), dtype=bool))
        precision = self._information(counts, log_probs, slopes) + _EVEN_SPREAD * np.eye(len(names))
        covariance = np.linalg.inv(precision)
        errors = np.sqrt(np.diag(covariance))
        influence = np.einsum("cu,cuk->ck", self.choices.shares, slopes[self._rows]) @ covariance

        estimates = {}
        for index, (name, value) in enumerate(self.values(point).items()):
            if crossing.units < 2:
                estimates[name] = Estimate(value, n=crossing.units)
                continue
            widening = max(1.0, np.sqrt(crossing.variance(influence[:, index])) / errors[index])
            reach = float(t_margin(widening, crossing.units))
            ends = [
                _end(self._profile(counts, point, index), point[index], side * errors[index], reach)
                for side in (-1, 1)
            ]
            scaled = self._low[index] + np.array(ends) * (self._high - self._low)[index]
            estimates[name] = with_interval(value, scaled, crossing.units)
        return estimates, _trade_offs(names, precision, point)

    def _profile(self, counts: Array, best: Array, index: int) -> Callable[[float], float]:
        """How many standard errors worse the fit is, if one parameter is held at some value."""
        top = float((counts * self._log_probs(best)).sum())
        free = np.arange(len(best)) != index
        solved = [best]

        @cache
        def loss(value: float) -> float:
            # Start from the nearest solution on the way out, since one beyond may be far off.
            inner = [x for x in solved if abs(x[index] - best[index]) <= abs(value - best[index])]
            nearest = min(inner, key=lambda x: abs(x[index] - value))
            point, loglik = self._climb(counts, np.where(free, nearest, value), free, ROUGH)
            solved.append(point)
            return float(np.sqrt(2 * max(top - loglik, 0)))

        return loss

    def _climb(self, counts: Array, point: Array, free: Mask, enough: float) -> tuple[Array, float]:
        """Fisher scoring within the cube, damped as Levenberg and Marquardt do.

        It needs a tenth of the evaluations that a general optimiser does on these long ridges.
        """
        log_probs, damping = self._log_probs(point), 0.1
        loglik = float((counts * log_probs).sum())
        for _ in range(MOST_STEPS if free.any() else 0):
            slopes = self._slopes(point, log_probs, free)
            gradient = np.tensordot(counts, slopes, 2)
            information = self._information(counts, log_probs, slopes)
            gain = 0.0
            while not gain > 0:  # each failure shortens the step
                step = _step(gradient, information + damping * np.eye(free.sum()), point[free])
                if not gradient @ step > enough:
                    return point, loglik
                trial = point.copy()
                trial[free] = (point[free] + step).clip(0, 1)
                log_probs = self._log_probs(trial)
                gain = float((counts * log_probs).sum()) - loglik
                damping *= 10
            point, loglik, damping = trial, loglik + gain, max(damping / 100, 1e-3)
        return point, loglik

    def _counts(self, chosen: Mask | None = None) -> Array:
        counts = np.zeros(self._games.offered.shape)
        kept = slice(None) if chosen is None else chosen
        np.add.at(counts, self._rows[kept], self.choices.shares[kept])
        return counts

    def _log_probs(self, point: Array) -> Array:
        """[structure, utterance], with 0 for what is no candidate."""
        offered = self._games.offered
        scores = np.where(offered, self.theory.score(self._games, self.values(point)), -np.inf)
        scores -= scores.max(axis=1, keepdims=True)
        return np.where(offered, scores - np.log(np.exp(scores).sum(axis=1, keepdims=True)), 0)

    def _slopes(self, point: Array, log_probs: Array, free: Mask) -> Array:
        """[structure, utterance, free parameter]: how each log probability changes."""
        slopes = np.empty((*log_probs.shape, free.sum()))
        for column, index in enumerate(np.flatnonzero(free)):
            moved, step = point.copy(), STEP if point[index] < 0.5 else -STEP
            moved[index] += step
            slopes[:, :, column] = (self._log_probs(moved) - log_probs) / step
        return slopes

    @staticmethod
    def _information(counts: Array, log_probs: Array, slopes: Array) -> Array:
        expected = counts.sum(axis=1, keepdims=True) * np.exp(log_probs)
        return np.tensordot(slopes * expected[:, :, None], slopes, ((0, 1), (0, 1)))


def _trade_offs(names: list[str], precision: Array, point: Array) -> list[tuple[str, str]]:
    """The pairs of estimates that correlate strongly.

    They are sought among all the parameters, and again among those that are not held by an end of
    their range, whose uncertainty would hide a ridge among the others.
    """
    pairs = set()
    for among in (np.arange(len(names)), np.flatnonzero((point > STEP) & (point < 1 - STEP))):
        covariance = np.linalg.inv(precision[np.ix_(among, among)])
        for i, j in combinations(range(len(among)), 2):
            if covariance[i, j] ** 2 > TRADE_OFF**2 * covariance[i, i] * covariance[j, j]:
                pairs.add((among[i], among[j]))
    return [(names[i], names[j]) for i, j in sorted(pairs)]


def _step(gradient: Array, curvature: Array, point: Array) -> Array:
    """The step to the top of a quadratic, without leaving the cube."""
    step = np.linalg.solve(curvature, gradient).astype(float)
    if ((point + step >= 0) & (point + step <= 1)).all():
        return step
    root = np.linalg.cholesky(curvature).T
    return scipy.optimize.lsq_linear(root, root @ step, (-point, 1 - point), method="bvls").x


def _end(loss: Callable[[float], float], best: float, error: float, reach: float) -> float:
    """Where the loss grows to `reach`, on the side of `error`, or else the end of the range."""
    inner, distance = best, error * reach
    while loss(outer := float(np.clip(best + distance, 0, 1))) < reach:
        if outer in (0, 1):
            return outer
        inner, distance = outer, 2 * distance
    precision = abs(outer - best) / 100
    return scipy.optimize.brentq(lambda x: loss(x) - reach, inner, outer, xtol=precision)
