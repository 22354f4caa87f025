"""The conditional logit that absorbs its intercepts, against one that has a column for each."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

from pipeline.stats import logit


def design(seed, choices, options):
    rng = np.random.default_rng(seed)
    offered = rng.random((choices, options)) < 0.8
    offered[:, :2] = True
    return rng, rng.normal(size=(choices, options, 2)), offered


@pytest.mark.parametrize(("choices", "options"), [(40, 5), (6, 1000)])
def test_the_slopes_of_exact_shares_are_recovered(choices, options):
    rng, x, offered = design(0, choices, options)
    utility = x @ [1.5, -0.7] + rng.normal(size=options) * 3
    shares = softmax(np.where(offered, utility, -np.inf), axis=1)
    assert logit.fit(x, offered, shares).slopes == pytest.approx([1.5, -0.7], abs=1e-3)


@settings(max_examples=20)
@given(st.integers(0, 999), st.integers(5, 9), st.integers(3, 12), st.sampled_from([1, 4]))
def test_the_slopes_are_those_of_a_column_for_each_intercept(seed, choices, options, spread):
    rng, x, offered = design(seed, choices, options)
    shares = softmax(np.where(offered, rng.normal(size=offered.shape) * spread, -np.inf), axis=1)
    dense = np.concatenate([x, np.tile(np.eye(options), (choices, 1, 1))], axis=2)

    def loss(weights):
        log_p = log_softmax(np.where(offered, dense @ weights, -np.inf), axis=1)
        gradient = np.tensordot(np.exp(log_p) - shares, dense) + 2 * logit.RIDGE * weights
        return logit.RIDGE * weights @ weights - shares[offered] @ log_p[offered], gradient

    expected = minimize(loss, np.zeros(options + 2), jac=True, tol=1e-10).x[:2]
    assert logit.fit(x, offered, shares).slopes == pytest.approx(expected, rel=1e-3, abs=1e-4)


@pytest.mark.parametrize(("choices", "options"), [(40, 5), (6, 1000)])
def test_a_slope_that_other_terms_explain_is_not_identified(choices, options):
    rng, x, offered = design(0, choices, options)
    assert logit.first_slope_is_identified(x, offered)
    x[..., 0] = 2 * x[..., 1] + rng.normal(size=options) + rng.normal(size=(choices, 1))
    assert not logit.first_slope_is_identified(x, offered)
    x[0, 0, 0] += 0.1
    assert logit.first_slope_is_identified(x, offered)
