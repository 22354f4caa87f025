"""The paper's claims about language (section 4), as estimates with intervals."""

from collections.abc import Mapping

import pandas as pd

from pipeline import stats
from pipeline.flowers.settings import CONDITIONS

# The gain from language is a mean over the two payoffs.
_WEIGHTS = {name: 0.5 if name.endswith("language") else -0.5 for name in CONDITIONS}


def gains_from_language(games: pd.DataFrame, compare_with_people: bool) -> pd.DataFrame:
    """A row for each kind of player that has played all four conditions.

    `gain` is how many more points a trial they earn with language, and `people_gain_more` is
    people's gain minus theirs.

    Args:
        games: A row for each game or run, with `who`, `condition` and `points`.
        compare_with_people: Whether all played the same game, so that their points are comparable.
    """
    rows = []
    for who in games["who"].unique():
        gain = _gain(games, {who: 1})
        if gain.value is not None:
            is_compared = compare_with_people and who != "people"
            lead = _gain(games, {"people": 1, who: -1}) if is_compared else stats.Estimate()
            rows.append((who, gain, lead))
    return pd.DataFrame(rows, columns=["who", "gain", "people_gain_more"])


def _gain(games: pd.DataFrame, signs: Mapping[str, int]) -> stats.Estimate:
    """The sum of some players' gains, each taken with its sign."""
    cells = [(who, condition) for who in signs for condition in CONDITIONS]
    groups = [
        games["points"][(games["who"] == who) & (games["condition"] == condition)]
        for who, condition in cells
    ]
    return stats.contrast(groups, [signs[who] * _WEIGHTS[condition] for who, condition in cells])
