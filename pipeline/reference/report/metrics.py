"""What machines read: metrics.json, DVC's plot data, and the values that `compare` pairs."""

from collections.abc import Iterator
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from pipeline.io.files import digest
from pipeline.reference.ladder import people, verdicts
from pipeline.reference.measures.descriptions import added_by_plugins
from pipeline.reference.measures.profile import OUTCOMES
from pipeline.reference.report.findings import Findings, Profile, Reference, Sensitivity
from pipeline.reference.report.ladder_findings import Ladder
from pipeline.reference.report.ladder_summary import ADAPTERS
from pipeline.report.tables import as_csv
from pipeline.report.values import as_metrics

BINS = np.linspace(-1, 1, 21)
MOST_POINTS = 2000  # in the scatter plot's data, which lives in git

_UnitRow = tuple[str, str, str, float]  # a measure, an item, a wording or "", and the value


def headline(found: Findings) -> dict[str, Any]:
    """Few enough numbers to read in `dvc metrics diff`. The rest are in tables/."""
    metrics: dict[str, Any] = {}
    if found.ladder:
        metrics |= _ladder(found.ladder)
    metrics["profile"] = _sensitivity(found.sensitivity) if found.sensitivity else {}
    if not found.reference:
        return metrics
    if profile := found.reference.profile:
        metrics["profile"] |= _profile(profile)
        if profile.people is not None:
            dice = profile.people.T["dice"]
            metrics["people"] = {"dice": {speaker: mean.value for speaker, mean in dice.items()}}
        if profile.design and len(profile.design.conditions):
            metrics["conditions"] = _conditions(profile.design.conditions)
    metrics["correlation"] = _correlations(found.reference)
    return metrics


def _sensitivity(sensitivity: Sensitivity) -> dict[str, Any]:
    return {
        "context_sensitivity": sensitivity.headline,
        "context_sensitivity_log_odds": sensitivity.model["log_odds"].to_dict()["all"],
        "context_sensitivity_of_rsa": sensitivity.rsa["probability"].to_dict()["all"].value,
    }


def _profile(profile: Profile) -> dict[str, Any]:
    model = profile.summary["model"]
    names = ["coverage", *OUTCOMES, "overspecified", "underspecified", *added_by_plugins()]
    metrics = {"alpha": profile.alpha} | {name: model[name] for name in names}
    if profile.design and len(profile.design.sensitivity):
        metrics["context_sensitivity_own_pairs"] = profile.design.sensitivity["model"][0]
    return metrics


def _conditions(conditions: pd.DataFrame) -> dict[str, Any]:
    """The model's value of each measure, by condition."""
    metrics: dict[str, Any] = {}
    for row in conditions.to_dict("records"):
        metrics.setdefault(row["condition"], {})[row["measure"]] = row["model"].value
    return metrics


def _ladder(ladder: Ladder) -> dict[str, Any]:
    metrics: dict[str, Any] = {"ladder": {"people": people.OVERALL}}
    for question, cells in ladder.questions.items():
        cell = verdicts.deciding(cells)
        metrics["ladder"][question] = {
            "verdict": cell.verdict,
            "reason": cell.reason,
            "highest_rung": cell.rung if cell.verdict == "adapts" else None,
            **_by_rung(cells),
        }
    if calibration := {name: _by_rung(ladder.of(name)) for name in ADAPTERS if ladder.of(name)}:
        metrics["calibration"] = calibration
    return metrics


def _by_rung(cells: list[verdicts.Cell]) -> dict[str, Any]:
    return {
        _rung(cell.rung, cell.matched): {"sensitivity": cell.sensitivity, "coverage": cell.coverage}
        for cell in cells
    }


def _rung(rung: object, matched: object) -> str:
    return str(rung) if matched else f"{rung}_unmatched"


def _correlations(reference: Reference) -> dict[str, Any]:
    metrics: dict[str, Any] = {}
    for (meaning, source), rows in reference.summary.groupby(["meaning", "source"], sort=False):
        model, *controls = rows.to_dict("records")
        metrics.setdefault(meaning, {})[source] = {
            "pcc": model["pcc"],
            "srcc": model["srcc"],
            "pooled_pcc": model["pooled_pcc"].value,
            "pooled_srcc": model["pooled_srcc"].value,
            "undefined_games": model["undefined"],
            "control_pcc": {control["speaker"]: control["pcc"].value for control in controls},
        }
    return metrics


def plots(found: Findings) -> dict[str, str]:
    """CSV files for `dvc plots`, by path."""
    tables = {}
    if found.reference:
        tables["histograms"] = _histograms(found.reference.per_game)
        tables["scatter"] = _scatter(found.reference.scores)
    if found.sensitivity:
        tables["sensitivity"] = found.sensitivity.model[["probability", "log_odds"]].reset_index()
    return {f"plots/{name}.csv": as_csv(table, as_metrics) for name, table in tables.items()}


def _histograms(per_game: pd.DataFrame) -> pd.DataFrame:
    """The number of games in each bin of correlation, under the first meaning function."""
    games = per_game.query("speaker == 'model'")
    games = games[games["meaning"] == games["meaning"].iloc[0]]
    table = pd.DataFrame({"correlation": (BINS[1:] + BINS[:-1]) / 2})
    for kind, source in product(("pcc", "srcc"), ("logic", "topk", "all")):
        values = games.loc[games["source"] == source, kind].dropna()
        table[f"{kind}_{source}"] = np.histogram(values, BINS)[0]
    return table


def _scatter(scores: pd.DataFrame) -> pd.DataFrame:
    points = scores.sample(min(MOST_POINTS, len(scores)), random_state=0).sort_index()
    return points[["meaning", "source", "prob"]].assign(logprob_open=points["model"].round(1))


def units(found: Findings) -> list[_UnitRow]:
    """Each measure's value for each unit, with a hash of the unit's content as its `item`."""
    rows: list[_UnitRow] = []
    if found.sensitivity:
        is_sampled = "answers" in found.counts["sensitivity"]
        rows += _units_of_sensitivity(found.sensitivity, is_sampled)
    if found.ladder:
        rows += _units_of_ladder(found.ladder)
    if found.reference:
        rows += _units_of_reference(found.reference)
    return rows


def _units_of_sensitivity(sensitivity: Sensitivity, is_sampled: bool) -> Iterator[_UnitRow]:
    # Sampled and scored sensitivity are different quantities, so they must not be paired.
    measure = "context_sensitivity_sampled" if is_sampled else "context_sensitivity"
    for pair in sensitivity.per_pair.to_dict("records"):
        scene = sensitivity.scenes[f"{pair['pair']}-needed"]
        item = digest([pair["pair"], [sorted(thing.features) for thing in scene.things]])
        yield measure, item, pair["wording"], pair["probability"]


def _units_of_ladder(ladder: Ladder) -> Iterator[_UnitRow]:
    suffix = "_sampled" if ladder.model == "sampled" else ""
    cells = ladder.rows(ladder.model).groupby(["question", "rung", "matched"], sort=False)
    for (question, rung, matched), rows in cells:
        measure = f"context_sensitivity_{question}_{_rung(rung, matched)}{suffix}"
        objects = rows.groupby("pair")["objects"].agg(list)
        for pair, effect in verdicts.effects(rows).items():
            yield measure, digest([pair, objects[pair]]), "", effect


def _units_of_reference(reference: Reference) -> Iterator[_UnitRow]:
    item_of_unit = reference.units
    if reference.profile:
        scenes = reference.profile.per_scene.query("speaker == 'model'").to_dict("records")
        for measure, row in product([*OUTCOMES, *added_by_plugins()], scenes):
            yield measure, item_of_unit[row["scene"]], "", row[measure]
    item_of_scene = {name: item_of_unit[scene.unit] for name, scene in reference.scenes.items()}
    games = reference.per_game.query("speaker == 'model' and source == 'logic'")
    games = games.assign(item=games["scene"].map(item_of_scene))
    means = games.groupby(["meaning", "item"])[["pcc", "srcc"]].mean().reset_index()
    for kind, row in product(("pcc", "srcc"), means.to_dict("records")):
        yield f"{kind}_logic_{row['meaning']}", row["item"], "", row[kind]
