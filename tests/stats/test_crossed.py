"""Intervals for answers that share participants and items."""

import numpy as np
import pytest
import scipy
from statsmodels.api import OLS

from pipeline.stats import Crossing
from tests.helpers import close

PARTICIPANTS, ITEMS = np.divmod(np.arange(20 * 15), 15)
CROSSING = Crossing.of(PARTICIPANTS, ITEMS)


def test_the_variance_is_that_of_statsmodels():
    rng = np.random.default_rng(0)
    y = rng.normal(size=20)[PARTICIPANTS] + rng.normal(size=15)[ITEMS] + rng.normal(size=300)
    groups = {"groups": np.column_stack([PARTICIPANTS, ITEMS])}
    expected = OLS(y, np.ones(300)).fit(cov_type="cluster", cov_kwds=groups).cov_params().item()
    assert CROSSING.variance(y / 300) == close(expected, 1e-9)


@pytest.mark.parametrize(("mean", "spread"), [(0, 0), (0, 1), (-2, 1), (-4, 0.5)])
def test_a_share_covers_the_populations(mean, spread):
    rng = np.random.default_rng(1)
    true = scipy.special.expit(rng.normal(mean, spread * np.sqrt(2), 10**6)).mean()
    covered = []
    for _ in range(200):
        logits = mean + rng.normal(0, spread, 20)[PARTICIPANTS] + rng.normal(0, spread, 15)[ITEMS]
        share = CROSSING.share((rng.random(300) < scipy.special.expit(logits)).astype(float))
        covered.append(share.low <= true <= share.high)
    assert np.mean(covered) >= 0.92


def test_a_share_of_none_has_a_width_and_one_answer_has_no_interval():
    assert 0 < CROSSING.share(np.zeros(300)).high < 0.02
    assert Crossing.of(["a"], ["x"]).share(np.ones(1)).low is None
