"""Results by a user's own design: conditions, and pairs of matched scenes."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations, product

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
    """Tables of estimates, each empty where the design does not allow it."""

    conditions: pd.DataFrame
    differences: pd.DataFrame
    sensitivity: pd.DataFrame


def analyse(
    trials: pd.DataFrame, choices: Sequence[Choice], domain: Domain, settings: RsaSettings
) -> Design | None:
    """The profile and the rates of mention by condition, and context sensitivity on the user's own pairs."""
    if trials["condition"].isna().all() and trials["pair"].isna().all():
        return None
    games = pd.DataFrame([row for choice in choices for row in _measures(choice, domain, settings)])
    games = games.groupby(["speaker", "unit", *GAME, "target"], sort=False).mean().reset_index()
    # A game that several people saw counts once.
    table = trials[[*GAME, "pair", "condition"]].drop_duplicates().merge(games, on=GAME)
    measures = [*OUTCOMES, "overspecified", "underspecified", *descriptions.added_by_plugins()]
    measures += [f"mentions_{name}" for name in domain.varying]
    units = table.melt(["speaker", "condition", "unit"], measures, "measure").pivot_table(
        "value", ["measure", "speaker", "condition"], "unit", sort=False
    )
    return Design(_conditions(units), _differences(units), _sensitivity(table, domain))


def _measures(choice: Choice, domain: Domain, settings: RsaSettings) -> list[dict[str, object]]:
    scene, target = choice.scene, choice.scene.things[choice.target]
    names = {
        "unit": scene.unit,
        "scene": scene.id,
        "target_id": target.id,
        "target": target.description,
    }
    own, weights = dict(target.features), choice.speakers(settings)
    said = [
        dict(meaning) for meaning, true in zip(choice.meanings, choice.true, strict=True) if true
    ]
    rows = []
    for speaker, row in expectations(choice, domain, settings).items():
        for name in domain.varying if speaker in SPEAKERS else ():
            rate = float(
                choice.among_true(weights[speaker]) @ [name in meaning for meaning in said]
            )
            whole, without = scene.truth(
                [target.features, target.features - {(name, own.get(name, ""))}]
            ).sum(axis=1)
            row |= {
                f"mentions_{name}": rate if name in own else np.nan,
                f"needs_{name}": without > whole,
            }
        if speaker in SPEAKERS:
            rows.append({"speaker": speaker, **names, **row})
    return rows


def _conditions(units: pd.DataFrame) -> pd.DataFrame:
    rows: dict[tuple[str, str], dict[str, object]] = {}
    for (measure, speaker, condition), values in units.iterrows():
        row = rows.setdefault((measure, condition), {"measure": measure, "condition": condition})
        row |= {"units": values.count(), speaker: descriptions.average(measure, values)}
    return pd.DataFrame(rows.values())


def _differences(units: pd.DataFrame) -> pd.DataFrame:
    """Between each two conditions, within the units that have both."""
    rows = []
    for measure, its in units.groupby("measure", sort=False):
        mean_of = stats.difference if descriptions.is_share(measure) else stats.mean
        grids = {speaker: its.xs((measure, speaker)) for speaker in SPEAKERS}
        for baseline, condition in combinations(sorted(grids["model"].index), 2):
            gaps = {
                name: mean_of(grid.loc[condition] - grid.loc[baseline])
                for name, grid in grids.items()
            }
            if gaps["model"].n:
                names = {"measure": measure, "condition": condition, "baseline": baseline}
                rows.append({**names, "units": gaps["model"].n, **gaps})
    table = pd.DataFrame(rows)
    return table.assign(p_holm=stats.holm([x.p for x in table["model"]])) if rows else table


def _sensitivity(table: pd.DataFrame, domain: Domain) -> pd.DataFrame:
    """Wherever a pair's scenes share a target, and only some of them need an attribute: the rise in its mention."""
    rows = []
    groups = table.groupby(["speaker", "unit", "pair", "target"], sort=False)
    for ((speaker, unit, _, _), games), name in product(groups, domain.varying):
        needed, rates = games[f"needs_{name}"] == 1, games[f"mentions_{name}"]
        if needed.any() and not needed.all():
            rows.append((speaker, unit, name, rates[needed].mean() - rates[~needed].mean()))
    effects = pd.DataFrame(rows, columns=["speaker", "unit", "attribute", "effect"])
    found = []
    for attribute, its in [("all", effects), *effects.groupby("attribute")] if rows else []:
        grid = its.pivot_table("effect", "unit", "speaker")
        estimates = {speaker: stats.difference(grid[speaker]) for speaker in SPEAKERS}
        found.append({"attribute": attribute, "units": len(grid), **estimates})
    return pd.DataFrame(found)
