"""Intervals and tests claim no more than the data show.

The cases and populations are model-written.
"""

import math
from itertools import product

import numpy as np
import pytest
import scipy.stats
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.coverage import POPULATIONS, SIZES
from pipeline import stats
from pipeline.report.values import as_json, as_metrics

shares = st.one_of(st.sampled_from([0, 0.5, 1]), st.floats(0, 1))
worse_and_better = st.lists(st.tuples(shares, shares).map(sorted), min_size=2, max_size=30).map(
    np.transpose
)


def exactly(expected):
    return pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize(
    "method", [stats.change, stats.difference, lambda x: stats.mean(x, (-1, 1))]
)
@pytest.mark.parametrize("size", [1, -1, 0.5])
@pytest.mark.parametrize(
    ("flips", "units", "p"), [(4, 20, 0.125), (3, 3, 0.25), (0, 8, 1), (7, 40, 1 / 64)]
)
def test_flips_one_way_have_the_exact_p_and_an_interval_that_agrees(method, size, flips, units, p):
    estimate = method([size] * flips + [0] * (units - flips))
    assert (estimate.value, estimate.p) == exactly((size * flips / units, p))
    assert estimate.low < estimate.high
    assert (estimate.low < 0 < estimate.high) == (p > 0.05)


@given(st.lists(st.sampled_from([-1, -0.5, 0, 0.5, 1]), min_size=2, max_size=9))
def test_the_p_of_halves_counts_the_ways_of_flipping_their_signs(differences):
    sums = np.array(list(product((1, -1), repeat=len(differences)))) @ differences
    assert stats.change(differences).p == exactly(np.mean(np.abs(sums) >= abs(sum(differences))))


def test_ten_wins_then_a_tie_then_all_ties():
    ten, nine_and_a_half, halves = map(stats.share, ([1] * 10, [1] * 9 + [0.5], [0.5] * 20))
    assert ten.low > nine_and_a_half.low > stats.share([1] * 9 + [0]).low > halves.low
    # Twenty ties could hide a share q of other results, where (1 − q) ** 20 is 0.025.
    seen = 0.025 ** (1 / 20)
    assert (halves.low, halves.high) == exactly((seen / 2, 1 - seen / 2))
    assert nine_and_a_half.high == exactly(1 - (1 - 0.975**0.1) / 2)


@pytest.mark.parametrize(("wins", "units"), [(0, 5), (1, 5), (7, 20), (49, 50), (50, 50)])
def test_wins_and_losses_have_clopper_and_pearsons_interval(wins, units):
    estimate = stats.share([1] * wins + [0] * (units - wins))
    assert (estimate.low, estimate.high) == exactly(
        tuple(scipy.stats.binomtest(wins, units).proportion_ci())
    )


def test_the_interval_of_fractions_is_the_sampled_percentile():
    values, rng = [0.1, 0.5, 0.5, 0.93, 1, 0.72], np.random.default_rng(0)
    weights = rng.dirichlet(np.ones(7), 400_000)
    expected = (
        np.quantile(weights @ [*values, 0], 0.025),
        np.quantile(weights @ [*values, 1], 0.975),
    )
    estimate = stats.share(values)
    assert (estimate.low, estimate.high) == pytest.approx(expected, abs=2e-3)


@pytest.mark.parametrize(
    "method", [stats.share, lambda x: stats.mean(x, stats.SHARE), lambda x: stats.change(2 * x - 1)]
)
@given(worse_and_better)
def test_worse_data_never_raises_a_bound(method, both):
    worse, better = map(method, both)
    assert worse.low <= better.low + 1e-9 and worse.high <= better.high + 1e-9
    assert worse.low - 1e-9 <= worse.value <= worse.high + 1e-9 and worse.high - worse.low > 0.01


def jackknifed_mean(values, bounds):
    return stats.jackknife(lambda kept: values[kept].mean(), range(len(values)), bounds)


def in_two_wordings(values, bounds):
    return stats.crossed_mean(np.column_stack([values, np.clip(values / 2 + 0.1, *bounds)]), bounds)


@pytest.mark.parametrize("method", [stats.mean, jackknifed_mean, in_two_wordings])
@pytest.mark.parametrize("bounds", [stats.ANY, stats.SHARE, (-1, 1), (0, np.inf)])
@settings(max_examples=25)
@given(
    st.one_of(
        st.lists(shares, min_size=2, max_size=12), st.builds(np.full, st.integers(2, 12), shares)
    )
)
def test_an_interval_has_width_and_agrees_with_a_p_above_0(method, bounds, values):
    estimate = method(np.array(values, dtype=float), bounds)
    assert estimate.p is None or 0 < estimate.p <= 1
    if estimate.low is not None:
        assert bounds[0] <= estimate.low < estimate.high <= bounds[1]
        if bounds[0] < 0:
            assert (estimate.p < 0.05) == (not estimate.low <= 0 <= estimate.high)


def test_equal_values_without_bounds_get_no_interval():
    assert stats.mean([3, 3, 3]) == stats.Estimate(3, n=3, p=0.25)
    assert stats.mean([0.1 + 0.2 - 0.3, 0, 1e-17]) == stats.Estimate(exactly(0), n=3, p=1)
    assert stats.crossed_mean(np.full((4, 2), 2.0)) == stats.Estimate(2, n=4, p=0.125)
    assert stats.median([2] * 9) == stats.Estimate(2, n=9)
    assert jackknifed_mean(np.ones(5), stats.ANY) == stats.Estimate(1, n=5)


def test_a_median_in_a_run_of_ties_reaches_to_the_next_values():
    assert stats.median([0, 1, *[2] * 20, 5, 9]) == stats.Estimate(2, 1, 5, 24)


def test_overwhelming_evidence_has_a_p_above_0():
    assert 0 < stats.change([1] * 2000).p < 1e-200
    assert 0 < stats.mean(1 + np.arange(400) * 1e-9).p < 1e-200


def test_small_continuous_differences_keep_the_power_of_the_t_test():
    differences = np.random.default_rng(0).normal(0.001, 0.02, 48)
    test = scipy.stats.ttest_1samp(differences, 0)
    for estimate in (stats.difference(differences), stats.mean(differences, (-1, 1))):
        assert (estimate.low, estimate.high, estimate.p) == exactly(
            (*test.confidence_interval(), test.pvalue)
        )


def test_probabilities_that_all_but_flip_are_tested_as_flips():
    assert stats.difference([0.9999] * 4 + [1e-5, -1e-5] * 8).p == pytest.approx(0.125, abs=1e-3)


def test_a_mean_perplexity_reaches_up_as_a_log_normal_mean_does():
    perplexities = np.exp([1, 2, 3, 4, 5.0] * 4)
    estimate, variance = stats.mean(perplexities, (1, np.inf)), 40 / 19
    # The quantiles are those of t and χ² with 19 degrees of freedom.
    margin = math.hypot(2.093024 * math.sqrt(variance / 20), variance / 2 * (19 / 8.906516 - 1))
    assert estimate.high == pytest.approx(perplexities.mean() * math.exp(margin), rel=1e-5)
    assert estimate.low == exactly(
        scipy.stats.ttest_1samp(perplexities, 0).confidence_interval().low
    )


def test_rounding_leaves_an_interval_its_width_and_a_p_above_0():
    narrow = stats.Estimate(0.50002, 0.50001, 0.50003)
    assert f"{narrow:+.2f}" == "+0.500020 [+0.500010, +0.500030]"
    assert as_json({"x": narrow, "p": 3.14e-9}) == {
        "x": {"value": 0.5, "low": 0.5, "high": 0.5001},
        "p": 3.1e-9,
    }


HARD_POPULATIONS = {  # with their sizes, and the draws of those that are not enumerated
    ("share", "wins and losses"): (SIZES, 0),
    ("share", "wins, ties and losses"): ((5, 20), 0),
    ("share", "beta(0.1, 2)"): (SIZES, 200),
    ("change", "whole flips"): ((5, 20), 0),
    ("change", "half rises, whole falls"): ((5, 20), 0),
    ("change", "twins, no effect"): ((50,), 200),
    ("difference", "beta(0.1, 0.1), no effect"): ((5,), 200),
    ("mean", "heavy tails, t(3)"): (SIZES, 1000),
    ("mean", "perplexity, log-normal 1.5"): ((20,), 300),
    ("median", "log-normal"): ((20,), 300),
    ("crossed_mean", "shares near 1"): ((5,), 100),
    ("jackknife", "F1 at recall 0.98"): ((5, 20), 100),
    ("logistic_slope", "two groups, from 0.5, slope 0"): ((5,), 200),
}


@pytest.mark.parametrize(("kind", "name"), HARD_POPULATIONS)
def test_intervals_cover_and_tests_keep_their_level(kind, name):
    """`python -m benchmarks.coverage` has every population at every size, with more draws."""
    [population] = [x for x in POPULATIONS if (x.kind, x.name) == (kind, name)]
    sizes, draws = HARD_POPULATIONS[kind, name]
    for rates in (population.rates(units, draws) for units in sizes):
        assert rates.coverage >= 0.92 and (rates.rejections or 0) <= 0.06


def test_metrics_have_only_the_digits_that_mean_something():
    values = {"share": 0.71049, "small": -0.00384, "large": 65.1234, "huge": 123456.7, "n": 49}
    others = {"p": 0.04963, "none": float("nan"), "name": "a", "near": 0.0099999}
    narrow = stats.Estimate(0.50012, 0.50001, 0.50023)
    wide = stats.Estimate(0.4167, 0.3467, 0.4867)
    assert as_metrics({"of": values, **others, "narrow": narrow, "wide": wide}) == {
        "of": {"share": 0.71, "small": -0.0038, "large": 65.12, "huge": 123457, "n": 49},
        **{"p": 0.0496, "none": None, "name": "a", "near": 0.01},
        "narrow": {"value": 0.5001, "low": 0.5, "high": 0.5002},
        "wide": {"value": 0.417, "low": 0.347, "high": 0.487},
    }
