import numpy as np
import pytest
import scipy.stats
from hypothesis import given
from hypothesis import strategies as st

from pipeline import stats
from tests.helpers import close

samples = st.lists(st.integers(-50, 50), min_size=3, max_size=20).filter(lambda x: len(set(x)) > 1)


@given(samples)
def test_mean_is_the_t_test(values):
    ours, theirs = stats.mean([*values, np.nan]), scipy.stats.ttest_1samp(values, 0)
    assert (ours.low, ours.high, ours.p, ours.n) == pytest.approx(
        (*theirs.confidence_interval(), theirs.pvalue, len(values))
    )


@given(samples, samples)
def test_a_contrast_of_two_groups_is_welchs_test(first, second):
    ours = stats.contrast([[*first, np.nan], second], [1, -1])
    theirs = scipy.stats.ttest_ind(first, second, equal_var=False)
    assert (ours.low, ours.high, ours.p, ours.n) == pytest.approx(
        (*theirs.confidence_interval(), theirs.pvalue, len(first) + len(second))
    )


def test_a_contrast_claims_no_more_than_its_groups_support():
    assert stats.contrast([[1, 2], []], [1, -1]) == stats.Estimate()
    assert stats.contrast([[1, 2], [4]], [1, -1]) == stats.Estimate(-2.5, n=3)
    assert stats.contrast([[1, 1], [4, 4]], [1, -1]) == stats.Estimate(-3, n=4)


@given(samples)
def test_the_jackknife_of_a_mean_is_its_t_interval_however_often_units_repeat(values):
    rows, units = np.repeat(values, 3), np.repeat(range(len(values)), 3)
    ours, expected = stats.jackknife(lambda keep: rows[keep].mean(), units), stats.mean(values)
    assert (ours.low, ours.high) == pytest.approx((expected.low, expected.high), abs=1e-9)


@given(samples, st.randoms(use_true_random=False))
def test_correlations_match_scipy(x, rng):
    y = rng.sample(x, len(x))
    assert stats.pearson(x, y) == pytest.approx(scipy.stats.pearsonr(x, y)[0], abs=1e-9)
    assert stats.spearman(x, y) == pytest.approx(scipy.stats.spearmanr(x, y)[0], abs=1e-9)


def test_too_few_units_give_no_interval():
    assert stats.mean([]) == stats.Estimate()
    assert stats.mean([3]) == stats.Estimate(3.0, n=1)


def test_a_share_of_none_has_wilsons_interval():
    assert stats.share([0] * 20).high == pytest.approx(1.96**2 / (20 + 1.96**2), abs=1e-4)


@pytest.mark.parametrize("conditions", [2, 3])
def test_crossed_intervals_cover_where_intervals_over_items_do_not(conditions):
    normal = np.random.default_rng(0).normal
    tables = [
        normal(size=(48, 1)) + normal(size=conditions) * 0.5 + normal(size=(48, conditions))
        for _ in range(300)
    ]
    crossed = [stats.crossed_mean(t) for t in tables]
    naive = [stats.mean(t.mean(1)) for t in tables]
    assert np.mean([e.low < 0 < e.high for e in crossed]) >= 0.93
    assert np.mean([e.low < 0 < e.high for e in naive]) < 0.75
    assert all((e.p > 0.05) == (e.low < 0 < e.high) for e in crossed)


def test_a_paired_change_has_mcnemars_p_and_covers_the_truth():
    found = stats.change([1] * 7 + [-1] + [0] * 22 + [np.nan])
    assert (found.value, found.n, found.p) == (close(0.2), 30, close(2 * (1 + 8) / 2**8))
    assert stats.change([0] * 30).low < 0 < stats.change([0] * 30).high
    rng = np.random.default_rng(0)
    for up, down in [(0.05, 0), (0.3, 0.1)]:
        found = [
            stats.change(rng.choice([1, -1, 0], 30, p=[up, down, 1 - up - down]))
            for _ in range(300)
        ]
        assert np.mean([x.low <= up - down <= x.high for x in found]) > 0.93


def test_a_logistic_slope_on_two_groups_is_their_log_odds_ratio_with_walds_test():
    found = stats.logistic_slope([0] * 20 + [1] * 20, [1] * 5 + [0] * 15 + [1] * 12 + [0] * 8)
    assert found.value == close(np.log(12 / 8 * 15 / 5))
    assert found.high - found.value == close(1.96 * np.sqrt(1 / 5 + 1 / 15 + 1 / 12 + 1 / 8))
    assert found.p == close(
        2 * scipy.stats.norm.sf(np.log(4.5) / np.sqrt(1 / 5 + 1 / 15 + 1 / 12 + 1 / 8))
    )
    parted = stats.logistic_slope([0] * 6 + [1] * 6, [0, 0, 0] + [1] * 9)
    assert parted.value is None
    assert parted.p == close(scipy.stats.fisher_exact([[3, 3], [0, 6]]).pvalue)
    # Two failures can stand in 10 ways, of which 2 are as extreme.
    assert stats.logistic_slope(range(5), [0, 0, 1, 1, 1]).p == close(2 / 10)
    assert stats.logistic_slope([1, 2, 3], [1, 1, 1]) == stats.Estimate()
