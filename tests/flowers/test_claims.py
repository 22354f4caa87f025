"""The paper's claims about language, against statsmodels and scipy."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import scipy
from statsmodels.formula.api import ols

from pipeline.flowers import humans
from pipeline.flowers.report.claims import gains_from_language
from pipeline.flowers.settings import CONDITIONS
from tests.helpers import close, real


def made_up_games():
    """People gain 6 points from language and agents 2. The model has played one condition."""
    rng = np.random.default_rng(0)
    rows = [
        (who, name, 16 + gain * name.endswith("language") + rng.normal(0, spread))
        for who, gain, spread, games in [("people", 6, 3, 20), ("agents", 2, 0.5, 5)]
        for name in CONDITIONS
        for _ in range(games)
    ]
    return pd.DataFrame(
        [*rows, ("model", CONDITIONS[0], 9)], columns=["who", "condition", "points"]
    )


def test_the_gains_are_a_regressions_with_robust_errors():
    games = made_up_games()
    gains = gains_from_language(games, compare_with_people=True).set_index("who")
    assert list(gains.index) == ["people", "agents"]

    coded = games[games["who"] != "model"].assign(
        person=games["who"].eq("people") * 1,
        talks=games["condition"].str.endswith("language") - 0.5,
        shares=games["condition"].str.startswith("shared") - 0.5,
    )
    fit = ols("points ~ person * talks * shares", coded).fit(cov_type="HC2")
    for estimate, term in [
        (gains["gain"]["agents"], "talks"),
        (gains["people_gain_more"]["agents"], "person:talks"),
    ]:
        assert estimate.value == close(fit.params[term], 1e-9)
        # Satterthwaite's degrees of freedom lie between the smallest group's and the sum of all.
        assert 1.96 < (estimate.high - estimate.value) / fit.bse[term] < scipy.stats.t.isf(0.025, 4)
    assert gains["people_gain_more"]["people"].value is None


def test_people_are_not_compared_with_players_of_another_game():
    gains = gains_from_language(made_up_games(), compare_with_people=False)
    assert [lead.value for lead in gains["people_gain_more"]] == [None, None]


def test_the_released_games_give_the_claims(pragmeter):
    pragmeter("stages=[flowers_humans,flowers_report]", f"flowers.path={real('flowers')}")
    gains = json.loads(Path("outputs/flowers_metrics.json").read_text())["gain_from_language"]
    people = (22.595 + 22.429 - 16.431 - 16.794) / 2
    agents = (24.45 + 24.95 - 23.15 - 22.50) / 2
    assert gains["people"]["gain"]["value"] == close(people, 0.002)
    assert gains["the paper's agents"]["people_gain_more"]["value"] == close(people - agents, 0.01)

    summary = json.loads(Path("outputs/flowers_humans.json").read_text())
    games = humans.by_game(pd.read_parquet("outputs/flowers_humans.parquet"))
    words = [games["words"][games["condition"] == name] for name in CONDITIONS[:2]]
    welch = scipy.stats.ttest_ind(*words, equal_var=False).confidence_interval()
    more_words = summary["more_words_if_individual"]
    assert (more_words["low"], more_words["high"]) == close(tuple(welch), 0.001)
    r = summary["trends_in_all_games"]["r_points_and_minutes"]["value"]
    assert r == close(np.corrcoef(games["points"], games["minutes"])[0, 1], 0.001)
