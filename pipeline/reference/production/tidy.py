"""The long table for R: a row for each speaker, scene, target and attribute."""

from collections.abc import Iterator, Sequence

import pandas as pd

from pipeline.io.cells import is_number
from pipeline.reference.production.comparison import Comparison
from pipeline.reference.production.design import Experiment
from pipeline.reference.scenes import FACTOR

FIRST = ["speaker", "participant", "scene", "item", "target_id", "target"]
LAST = ["attribute", "needed", "mentioned"]
_GAME = ["scene", "target_id"]


def tidy_table(comparisons: Sequence[Comparison]) -> pd.DataFrame:
    """A person has a row for each answer and attribute. A factor of numbers becomes numeric.

    A factor that has the name of one of our columns gets `your_` before that name.
    """
    parts = [part for comparison in comparisons for part in _parts(comparison)]
    if not parts:
        return pd.DataFrame(columns=[*FIRST, *LAST])
    table = pd.concat(parts, ignore_index=True)
    table["scene"] = table["name"]
    factors = {}
    for column in table.filter(regex=f"^{FACTOR}").columns.drop(FACTOR + "item", errors="ignore"):
        name, cells = column.removeprefix(FACTOR), table[column]
        # 007 and 1,5 stay text, since they may be codes.
        if all(is_number(x) and "," not in x and not _is_code(x) for x in cells.dropna().unique()):
            cells = pd.to_numeric(cells)
        factors[f"your_{name}" if name in FIRST + LAST else name] = cells
    names = table[FIRST].astype("str")
    return pd.concat([names, pd.DataFrame(factors, table.index), table[LAST]], axis=1)


def _is_code(number: str) -> bool:
    return (number[0] == "0" and number[1:2].isdecimal()) or len(number.partition(".")[0]) > 15


def _parts(comparison: Comparison) -> Iterator[pd.DataFrame]:
    experiment = comparison.experiment
    features = _features(experiment)
    if experiment.has_people:
        people = experiment.rows.merge(features, on=_GAME)
        pairs = zip(people["attribute"], people["mentions"], strict=True)
        yield people.assign(speaker="people", mentioned=[float(x in said) for x, said in pairs])

    # The other speakers have one row for each trial, with the factors that belong to the trial.
    by_trial = experiment.rows.drop(columns=["mentions", "condition"]).groupby("trial")
    of_trials = by_trial.nunique().max() <= 1
    kept = of_trials.index[of_trials].union(["item"]).drop("participant", errors="ignore")
    trials = by_trial[list(kept)].first().merge(features, on=_GAME).assign(participant=None)
    for speaker, rates in comparison.predicted.items():
        long = rates.melt(var_name="attribute", value_name="mentioned", ignore_index=False)
        yield trials.merge(long.reset_index(), on=[*_GAME, "attribute"]).assign(speaker=speaker)


def _features(experiment: Experiment) -> pd.DataFrame:
    """A row for each attribute of each game's target."""
    rows = []
    for game in experiment.games:
        target = experiment.objects(game)[0]
        rows += [
            (*game, target.description, name, name in experiment.needed[game])
            for name in experiment.attributes
            if name in dict(target.features)
        ]
    return pd.DataFrame(rows, columns=[*_GAME, "target", "attribute", "needed"])
