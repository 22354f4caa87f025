"""What machines read: metrics.json, DVC's plot data, and the values by unit that `compare` pairs."""

from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from pipeline.io.files import digest
from pipeline.reference.ladder import people, verdicts
from pipeline.reference.measures.descriptions import added_by_plugins
from pipeline.reference.measures.profile import OUTCOMES
from pipeline.reference.report.findings import Findings, Reference
from pipeline.reference.report.ladder_findings import Ladder
from pipeline.reference.report.ladder_summary import ADAPTERS
from pipeline.report.tables import as_csv

BINS = np.linspace(-1, 1, 21)
MOST_POINTS = 2000  # in the scatter plot's data, which lives in git


def headline(found: Findings) -> dict[str, Any]:
    """Few enough numbers to read in `dvc metrics diff`. The rest are in tables/."""
    metrics: dict[str, Any] = {}
    if found.ladder:
        metrics |= _ladder(found.ladder)
    profile = metrics["profile"] = {}
    if sensitivity := found.sensitivity:
        profile["context_sensitivity"] = sensitivity.headline
        profile["context_sensitivity_log_odds"] = sensitivity.model["log_odds"].to_dict()["all"]
        profile["context_sensitivity_of_rsa"] = (
            sensitivity.rsa["probability"].to_dict()["all"].value
        )
    if reference := found.reference:
        if its := reference.profile:
            model = its.summary["model"]
            profile["alpha"] = its.alpha
            profile |= {
                name: model[name]
                for name in ("coverage", *OUTCOMES, "overspecified", "underspecified")
            }
            profile |= {name: model[name] for name in added_by_plugins()}
            if its.people is not None:
                metrics["people"] = {
                    "dice": {name: x.value for name, x in its.people.T["dice"].items()}
                }
            if its.design and len(own := its.design.sensitivity):
                profile["context_sensitivity_own_pairs"] = own["model"][0]
            for row in its.design.conditions.to_dict("records") if its.design else ():
                conditions = metrics.setdefault("conditions", {})
                conditions.setdefault(row["condition"], {})[row["measure"]] = row["model"].value
        metrics["correlation"] = _correlations(reference)
    return metrics


def _ladder(found: Ladder) -> dict[str, Any]:
    def by_rung(cells: list[verdicts.Cell]) -> dict[str, Any]:
        return {
            _rung(x.rung, x.matched): {"sensitivity": x.sensitivity, "coverage": x.coverage}
            for x in cells
        }

    ladder: dict[str, Any] = {"people": people.OVERALL}
    for question, cells in found.questions.items():
        cell = verdicts.deciding(cells)
        highest = cell.rung if cell.verdict == "adapts" else None
        ladder[question] = {
            "verdict": cell.verdict,
            "reason": cell.reason,
            "highest_rung": highest,
            **by_rung(cells),
        }
    calibration = {name: by_rung(found.of(name)) for name in ADAPTERS if found.of(name)}
    return {"ladder": ladder} | ({"calibration": calibration} if calibration else {})


def _rung(rung: object, matched: object) -> str:
    return f"{rung}{'' if matched else '_unmatched'}"


def _correlations(reference: Reference) -> dict[str, Any]:
    result: dict[str, Any] = {}
    for (meaning, source), rows in reference.summary.groupby(["meaning", "source"], sort=False):
        model, *controls = rows.to_dict("records")
        result.setdefault(meaning, {})[source] = {
            **{kind: model[kind] for kind in ("pcc", "srcc")},
            **{kind: model[kind].value for kind in ("pooled_pcc", "pooled_srcc")},
            "undefined_games": model["undefined"],
            "control_pcc": {control["speaker"]: control["pcc"].value for control in controls},
        }
    return result


def plots(found: Findings) -> dict[str, str]:
    """CSV files for `dvc plots`, by path. The histograms count games, under the first meaning function."""
    tables = {}
    if reference := found.reference:
        games = reference.per_game.query("speaker == 'model'")
        games = games[games["meaning"] == games["meaning"].iloc[0]]
        tables["histograms"] = pd.DataFrame({"correlation": (BINS[1:] + BINS[:-1]) / 2})
        for kind, source in product(("pcc", "srcc"), ("logic", "topk", "all")):
            values = games.loc[games["source"] == source, kind].dropna()
            tables["histograms"][f"{kind}_{source}"] = np.histogram(values, BINS)[0]
        points = reference.scores.sample(
            min(MOST_POINTS, len(reference.scores)), random_state=0
        ).sort_index()
        tables["scatter"] = points[["meaning", "source", "prob"]].assign(
            logprob_open=points["model"].round(2)
        )
    if found.sensitivity:
        tables["sensitivity"] = found.sensitivity.model[["probability", "log_odds"]].reset_index()
    return {f"plots/{name}.csv": as_csv(table) for name, table in tables.items()}


def units(found: Findings) -> list[tuple[str, str, str, float]]:
    """Each measure's value for each unit, with a hash of the unit's content as its `item`."""
    rows: list[tuple[str, str, str, float]] = []
    if sensitivity := found.sensitivity:
        # Sampled and scored sensitivity are different quantities, so they must not be paired.
        measure = "context_sensitivity" + "_sampled" * ("answers" in found.counts["sensitivity"])
        for pair in sensitivity.per_pair.to_dict("records"):
            scene = sensitivity.scenes[f"{pair['pair']}-needed"]
            item = digest([pair["pair"], [sorted(thing.features) for thing in scene.things]])
            rows.append((measure, item, pair["wording"], pair["probability"]))
    if found.ladder:
        speaker = found.ladder.model
        for (question, rung, matched), cell in found.ladder.rows(speaker).groupby(
            verdicts.CELL[1:], sort=False
        ):
            measure = f"context_sensitivity_{question}_{_rung(rung, matched)}" + "_sampled" * (
                speaker == "sampled"
            )
            scenes = cell.groupby("pair")["objects"].agg(list)
            rows += [
                (measure, digest([pair, scenes[pair]]), "", x)
                for pair, x in verdicts.effects(cell).items()
            ]
    if reference := found.reference:
        items = reference.units
        if reference.profile:
            scenes = reference.profile.per_scene.query("speaker == 'model'").to_dict("records")
            rows += [
                (name, items[row["scene"]], "", row[name])
                for name in [*OUTCOMES, *added_by_plugins()]
                for row in scenes
            ]
        games = reference.per_game.query("speaker == 'model' and source == 'logic'")
        games = games.assign(
            item=games["scene"].map({name: items[s.unit] for name, s in reference.scenes.items()})
        )
        means = (
            games.groupby(["meaning", "item"])[["pcc", "srcc"]]
            .mean()
            .reset_index()
            .to_dict("records")
        )
        rows += [
            (f"{kind}_logic_{r['meaning']}", r["item"], "", r[kind])
            for kind in ("pcc", "srcc")
            for r in means
        ]
    return rows
