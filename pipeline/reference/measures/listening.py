"""The model as a listener, on the utterances where the literal and the pragmatic listener disagree."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from pipeline import rsa, stats
from pipeline.lm import Model
from pipeline.lm.options import pick
from pipeline.reference.domain import Domain
from pipeline.reference.scenes import Scene, logic_utterances
from pipeline.reference.speakers import RsaSettings, costs
from pipeline.reference.speaking.prompts import Prompts

DIFFERENT = 0.01  # total variation distance between L0 and L1
COLUMNS = ["scene", "unit", "utterance", "rotation", "object_id", "l0", "l1"]


def listen(
    model: Model,
    scenes: Iterable[Scene],
    domain: Domain,
    prompts: Prompts,
    settings: RsaSettings,
    seed: int,
) -> pd.DataFrame:
    """The model's `prob` of picking each object; NaN for an unreadable answer.

    Each utterance is asked once for every rotation of the list, so that a liking for a place cancels.
    """
    rows, asked = [], []
    for scene in scenes:
        logic = logic_utterances(scene.things, domain)
        game = (
            scene.truth(logic.values()),
            costs(list(logic), settings.cost),
            settings.prior_of(scene),
            settings.alpha,
        )
        listing = scene.listing(seed, 0)
        for text, l0, l1 in zip(
            logic, rsa.listener(*game, depth=0), rsa.listener(*game, depth=1), strict=True
        ):
            for turn in range(len(listing) if np.abs(l0 - l1).sum() / 2 > DIFFERENT else 0):
                things = listing[turn:] + listing[:turn]
                asked.append((prompts.for_listener(things, text), len(things)))
                columns = [scene.index(thing.id) for thing in things]
                rows += [
                    (scene.id, scene.unit, text, turn, scene.things[at].id, l0[at], l1[at])
                    for at in columns
                ]
    picks = [x.probs for x in pick(model, asked)]
    return pd.DataFrame(rows, columns=COLUMNS).assign(prob=np.concatenate([[], *picks]))


def summarise(table: pd.DataFrame) -> dict[str, object]:
    """Estimates over scenes. All but `true` are taken among the objects that the utterance is true of."""
    rows = []
    for (unit, _, _), answers in table.dropna(subset="prob").groupby(
        ["unit", "scene", "utterance"]
    ):
        l0, l1, prob = answers.groupby("object_id")[["l0", "l1", "prob"]].mean().to_numpy().T
        row = {"scene": unit, "true": prob[l0 > 0].sum()}
        if prob[l0 > 0].any():
            prob = prob * (l0 > 0) / prob[l0 > 0].sum()
            row["distance_to_l0"], row["distance_to_l1"] = (
                np.abs(prob - l0).sum() / 2,
                np.abs(prob - l1).sum() / 2,
            )
            favoured = l1 > l0 + 1e-9
            row["shift"], row["shift_of_l1"] = (
                (prob - l0)[favoured].sum(),
                (l1 - l0)[favoured].sum(),
            )
        rows.append(row)
    measures = ["true", "distance_to_l0", "distance_to_l1", "shift", "shift_of_l1"]
    scenes = pd.DataFrame(rows, columns=["scene", *measures]).groupby("scene").mean()
    questions = table.drop_duplicates(["scene", "utterance", "rotation"])
    counts = {"questions": len(questions), "unreadable": int(questions["prob"].isna().sum())}
    counted = table["prob"].dropna().isin((0, 1)).all()  # a chat server's answers
    of_shift = stats.change if counted else stats.difference
    estimates = {
        name: (of_shift if name == "shift" else stats.share)(scenes[name]) for name in measures
    }
    return {**estimates, **counts}
