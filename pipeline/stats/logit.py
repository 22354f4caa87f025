"""A conditional logit with an intercept for each option, where the options may be thousands.

Arrays are indexed [choice, option] or [choice, option, predictor]. The intercepts get no columns.
Each Newton step absorbs them, with a system only as large as the fewer of choices and options.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pipeline.stats.estimate import Array

RIDGE = 1e-9  # keeps the weights finite where an option has no probability
_MOST_STEPS = 200
_SETTLED = 1e-14  # nats that a further step could gain
_LONGEST_STEP = 8.0  # in an option's utility
_NO_VARIATION = 1e-6


class Logit(NamedTuple):
    """P(option) ∝ exp(predictors · slopes + intercept), among the options that a choice offers."""

    slopes: Array
    intercepts: Array


def first_slope_is_identified(x: Array, offered: NDArray[np.bool_]) -> bool:
    """Whether the first predictor varies in some way that the others and the intercepts do not."""
    shares = offered / offered.sum(axis=1, keepdims=True)
    centred = _centred(x, shares) * offered[..., None]
    absorbed = _solve_intercepts(offered.astype(float), centred.sum(axis=0))
    left = (centred - _centred(np.broadcast_to(absorbed, x.shape), shares))[offered]
    rank, without_first = (np.linalg.matrix_rank(y, _NO_VARIATION) for y in (left, left[:, 1:]))
    return bool(rank > without_first)


def fit(x: Array, offered: NDArray[np.bool_], shares: Array, start: Logit | None = None) -> Logit:
    """The logit that maximises Σ shares · ln P, less a slight ridge.

    Args:
        x: The predictors.
        offered: Which options each choice has.
        shares: How each choice's weight of 1 is spread over its options.
        start: A fit to much the same choices, from which fewer steps are needed.
    """

    def loss_and_probs(weights: Array) -> tuple[float, Array]:
        utility = np.where(offered, x @ weights[:count] + weights[count:], -np.inf)
        utility -= utility.max(axis=1, keepdims=True)
        odds = np.exp(utility)
        totals = odds.sum(axis=1, keepdims=True)
        gain = shares[offered] @ utility[offered] - np.log(totals).sum()
        return float(RIDGE * weights @ weights - gain), odds / totals

    count = x.shape[-1]
    usual = np.log(shares.sum(axis=0) + RIDGE)
    weights = np.concatenate(start or (np.zeros(count), usual - usual.mean()))
    loss, probs = loss_and_probs(weights)
    for _ in range(_MOST_STEPS):
        errors = probs - shares
        gradient = np.append(np.tensordot(errors, x), errors.sum(axis=0)) + 2 * RIDGE * weights
        step = _newton_step(x, probs, gradient)
        if gradient @ step < _SETTLED:
            break
        step *= min(1, _LONGEST_STEP / np.abs(step).max())
        for size in 0.5 ** np.arange(30):
            new_loss, new_probs = loss_and_probs(weights - size * step)
            if new_loss < loss:
                break
        else:
            break  # rounding hides any further gain
        weights, loss, probs = weights - size * step, new_loss, new_probs
    return Logit(weights[:count], weights[count:])


def _newton_step(x: Array, probs: Array, gradient: Array) -> Array:
    count = x.shape[-1]
    centred = _centred(x, probs)
    weighted = probs[..., None] * centred
    between = weighted.sum(axis=0)  # the Hessian's block of intercepts and slopes
    of_slopes = weighted.reshape(-1, count).T @ centred.reshape(-1, count)
    solved = _solve_intercepts(probs, np.column_stack([between, gradient[count:]]))
    absorbed = between.T @ solved
    hessian = of_slopes + 2 * RIDGE * np.eye(count) - absorbed[:, :-1]
    slopes = np.linalg.lstsq(hessian, gradient[:count] - absorbed[:, -1])[0]
    return np.append(slopes, solved[:, -1] - solved[:, :-1] @ slopes)


def _solve_intercepts(weights: Array, sides: Array) -> Array:
    """Solve (D − VᵀV) z = sides, where D − VᵀV is the intercepts' block of the Hessian."""
    diagonal = weights.sum(axis=0) + 2 * RIDGE
    v = weights / np.sqrt(weights.sum(axis=1, keepdims=True))
    choices, options = weights.shape
    if options <= choices:
        return np.linalg.solve(np.diag(diagonal) - v.T @ v, sides)
    scaled = v / diagonal  # Woodbury's identity
    inner = np.linalg.solve(np.eye(choices) - scaled @ v.T, scaled @ sides)
    return sides / diagonal[:, None] + scaled.T @ inner


def _centred(x: Array, shares: Array) -> Array:
    """Only differences within a choice affect it, so each predictor loses its mean there."""
    return x - shares[:, None, :] @ x
