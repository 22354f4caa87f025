import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from numpy.testing import assert_allclose

from pipeline import rsa
from pipeline.errors import UserError

# Utterances blue, green, square, circle; objects blue square, blue circle, green square.
GAME = np.array([[1, 1, 0], [0, 0, 1], [1, 0, 1], [0, 1, 0]])
truths = arrays(
    float, array_shapes(min_dims=2, max_dims=2, max_side=5), elements=st.sampled_from([0, 0.3, 1])
)


def test_closed_forms():
    assert_allclose(rsa.listener(GAME, depth=0)[0], [1 / 2, 1 / 2, 0])
    assert_allclose(rsa.speaker(GAME)[:, 1], [1 / 3, 0, 0, 2 / 3])
    assert_allclose(rsa.speaker(GAME, alpha=2)[:, 1], [1 / 5, 0, 0, 4 / 5])
    assert_allclose(rsa.listener(GAME)[0], [3 / 5, 2 / 5, 0])
    assert_allclose(rsa.speaker(GAME, depth=2)[:, 1], [2 / 7, 0, 0, 5 / 7])
    assert_allclose(rsa.speaker(GAME, cost=np.log([4, 5, 6, 6]))[:, 1], [3 / 7, 0, 0, 4 / 7])
    assert_allclose(rsa.listener(GAME, prior=[3, 1, 1], depth=0)[0], [3 / 4, 1 / 4, 0])
    assert_allclose(rsa.speaker(GAME, alpha=0)[:, 1], [1 / 2, 0, 0, 1 / 2])
    assert_allclose(
        rsa.speaker(GAME, cost=np.log([4, 5, 6, 6]), depth=0)[:, 1], [3 / 5, 0, 0, 2 / 5]
    )


@given(truths, st.floats(0.1, 5), st.integers(1, 3), st.integers(0, 99))
def test_matches_the_equations_written_plainly(truth, alpha, depth, seed):
    rng = np.random.default_rng(seed)
    cost, prior = rng.random(len(truth)), rng.random(truth.shape[1]) + 0.1

    def normalised(x, axis):
        total = x.sum(axis, keepdims=True)
        return x / np.where(total > 0, total, 1)

    listener = normalised(truth * prior, 1)
    for _ in range(depth):
        speaker = normalised((listener / np.exp(cost)[:, None]) ** alpha, 0)
        listener = normalised(speaker * prior, 1)
    assert_allclose(rsa.speaker(truth, cost, prior, alpha, depth), speaker, atol=1e-9)
    assert_allclose(rsa.listener(truth, cost, prior, alpha, depth), listener, atol=1e-9)


def test_extreme_values_do_not_underflow():
    assert_allclose(rsa.speaker(GAME, cost=[800] * 4), rsa.speaker(GAME))
    assert_allclose(rsa.speaker(GAME, alpha=5000)[:, 0], [1 / 2, 0, 1 / 2, 0])


def test_ibr_splits_ties():
    assert_allclose(rsa.ibr_speaker(GAME).T, [[1 / 2, 0, 1 / 2, 0], [0, 0, 0, 1], [0, 1, 0, 0]])
    nested = [[1, 1, 1], [0, 1, 1], [0, 0, 1]]
    assert_allclose(rsa.ibr_speaker(nested, depth=2), np.eye(3))


@given(truths, st.integers(1, 3))
def test_ibr_says_only_true_things(truth, depth):
    speaker = rsa.ibr_speaker(truth, depth=depth)
    assert not speaker[truth == 0].any()
    assert_allclose(speaker.sum(0), truth.any(0))


@pytest.mark.parametrize(
    "bad",
    [
        {"truth": [1, 0]},
        {"truth": [[2]]},
        {"cost": [1]},
        {"prior": [0, 0, 0]},
        {"alpha": -1},
        {"depth": 1.5},
    ],
)
def test_bad_arguments_are_named(bad):
    with pytest.raises(UserError, match=next(iter(bad))):
        rsa.speaker(**{"truth": GAME} | bad)
