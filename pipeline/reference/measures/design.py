"""Results by a user's own design: conditions, and pairs of matched scenes."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd

from pipeline import stats
from pipeline.reference.domain import Domain
from pipeline.reference.measures import descriptions
from pipeline.reference.measures.choices import Choice
from pipeline.reference.measures.profile import OUTCOMES, expectations
from pipeline.reference.speakers import RsaSettings

SPEAKERS = ("model", "rsa")
GAME = ["scene", "target_id"]


@dataclass(frozen=True)
class Design:
    """Tables of estimates. A table is empty where the user's design does not allow it."""

    conditions: pd.DataFrame
    differences: pd.DataFrame
    sensitivity: pd.DataFrame


def analyse(
    trials: pd.DataFrame, choices: Sequence[Choice], domain: Domain, settings: RsaSettings
) -> Design | None:
    """The profile and the rates of mention by condition, and sensitivity on the user's own pairs.

    The result is None if no trial has a condition or a pair.

    Args:
        trials: The table trials.parquet.
        choices: The model's games.
        domain: The attributes of the objects.
        settings: The RSA speaker that is set beside the model.
    """
    if trials["condition"].isna().all() and trials["pair"].isna().all():
        return None
    games = pd.DataFrame([row for choice in choices for row in _measures(choice, domain, settings)])
    games = games.groupby(["speaker", "unit", *GAME, "target"], sort=False).mean().reset_index()
    # A game that several people saw counts once.
    table = trials[[*GAME, "pair", "condition"]].drop_duplicates().merge(games, on=GAME)
    measures = [*OUTCOMES, "overspecified", "underspecified", *descriptions.added_by_plugins()]
    measures += [f"mentions_{name}" for name in domain.varying]
    values = table.melt(["speaker", "condition", "unit"], measures, "measure")
    by_unit = values.pivot_table("value", ["measure", "speaker", "condition"], "unit", sort=False)
    return Design(_conditions(by_unit), _differences(by_unit), _sensitivity(table, domain))


def _measures(choice: Choice, domain: Domain, settings: RsaSettings) -> list[dict[str, object]]:
    """For each of `SPEAKERS`, a row with the profile and the rates of mention in one game."""
    scene = choice.scene
    target = scene.things[choice.target]
    game = {
        "unit": scene.unit,
        "scene": scene.id,
        "target_id": target.id,
        "target": target.description,
    }
    target_values = dict(target.features)
    named_attributes = [dict(meaning) for meaning in choice.true_meanings]
    log_weights = choice.speakers(settings)
    profiles = expectations(choice, domain, settings)
    rows = []
    for speaker in SPEAKERS:
        row: dict[str, object] = {"speaker": speaker, **game, **profiles[speaker]}
        probs = choice.among_true(log_weights[speaker])
        for name in domain.varying:
            rate = float(probs @ [name in named for named in named_attributes])
            row[f"mentions_{name}"] = rate if name in target_values else np.nan
            # An attribute is needed if the full description fits more objects without it.
            shortened = target.features - {(name, target_values.get(name, ""))}
            matches_with, matches_without = scene.truth([target.features, shortened]).sum(axis=1)
            row[f"needs_{name}"] = matches_without > matches_with
        rows.append(row)
    return rows


def _conditions(by_unit: pd.DataFrame) -> pd.DataFrame:
    """Each speaker's average of each measure in each condition."""
    rows: dict[tuple[str, str], dict[str, object]] = {}
    for (measure, speaker, condition), values in by_unit.iterrows():
        row = rows.setdefault((measure, condition), {"measure": measure, "condition": condition})
        row |= {"units": values.count(), speaker: descriptions.average(measure, values)}
    return pd.DataFrame(rows.values())


def _differences(by_unit: pd.DataFrame) -> pd.DataFrame:
    """The difference between each two conditions, within the units that have both."""
    rows = []
    for measure, values in by_unit.groupby("measure", sort=False):
        mean_of = stats.difference if descriptions.is_share(measure) else stats.mean
        grids = {speaker: values.xs((measure, speaker)) for speaker in SPEAKERS}
        for baseline, condition in combinations(sorted(grids["model"].index), 2):
            gaps = {
                speaker: mean_of(grid.loc[condition] - grid.loc[baseline])
                for speaker, grid in grids.items()
            }
            if gaps["model"].n:
                names = {"measure": measure, "condition": condition, "baseline": baseline}
                rows.append({**names, "units": gaps["model"].n, **gaps})
    if not rows:
        return pd.DataFrame()
    table = pd.DataFrame(rows)
    return table.assign(p_holm=stats.holm([gap.p for gap in table["model"]]))


def _sensitivity(table: pd.DataFrame, domain: Domain) -> pd.DataFrame:
    """How much more often an attribute is mentioned in those scenes of a pair that need it.

    A pair counts wherever its scenes share a target, and only some of them need the attribute.
    """
    rises = []
    groups = table.groupby(["speaker", "unit", "pair", "target"], sort=False)
    for (speaker, unit, _, _), games in groups:
        for name in domain.varying:
            needed = games[f"needs_{name}"] == 1
            rates = games[f"mentions_{name}"]
            if needed.any() and not needed.all():
                rises.append((speaker, unit, name, rates[needed].mean() - rates[~needed].mean()))
    if not rises:
        return pd.DataFrame()
    effects = pd.DataFrame(rises, columns=["speaker", "unit", "attribute", "effect"])
    rows = []
    for attribute, group in [("all", effects), *effects.groupby("attribute")]:
        grid = group.pivot_table("effect", "unit", "speaker")
        estimates = {speaker: stats.difference(grid[speaker]) for speaker in SPEAKERS}
        rows.append({"attribute": attribute, "units": len(grid), **estimates})
    return pd.DataFrame(rows)
