"""The model as a listener, where the literal listener (L0) and the pragmatic one (L1) disagree."""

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

DIFFERENT = 0.01  # L0 and L1 disagree if their total variation distance is above this
COLUMNS = ["scene", "unit", "utterance", "rotation", "object_id", "l0", "l1"]


def listen(
    model: Model,
    scenes: Iterable[Scene],
    domain: Domain,
    prompts: Prompts,
    settings: RsaSettings,
    seed: int,
) -> pd.DataFrame:
    """The model's `prob` of picking each object, which is NaN for an unreadable answer.

    Each utterance is asked once for every rotation of the list of objects, so that a liking for a
    place in the list cancels.

    Args:
        model: The model that listens.
        scenes: The scenes whose logic utterances it hears.
        domain: The attributes of the objects, and their words.
        prompts: The wording of the question.
        settings: The cost, prior and alpha of the two RSA listeners.
        seed: Decides the order of each list before it is rotated.
    """
    rows = []
    questions = []
    for scene in scenes:
        logic = logic_utterances(scene.things, domain)
        truth = scene.truth(logic.values())
        cost = costs(list(logic), settings.cost)
        prior = settings.prior_of(scene)
        literal = rsa.listener(truth, cost, prior, settings.alpha, depth=0)
        pragmatic = rsa.listener(truth, cost, prior, settings.alpha, depth=1)
        rotations = scene.rotations(seed)
        for text, l0, l1 in zip(logic, literal, pragmatic, strict=True):
            if _distance(l0, l1) > DIFFERENT:
                for rotation, things in enumerate(rotations):
                    questions.append((prompts.for_listener(things, text), len(things)))
                    for thing in things:
                        at = scene.index(thing.id)
                        rows.append(
                            (scene.id, scene.unit, text, rotation, thing.id, l0[at], l1[at])
                        )
    probs = [answer.probs for answer in pick(model, questions)]
    # The empty list lets this work when nothing was asked.
    return pd.DataFrame(rows, columns=COLUMNS).assign(prob=np.concatenate([[], *probs]))


def summarise(table: pd.DataFrame) -> dict[str, object]:
    """Estimates over scenes, from the table that `listen` gives.

    All but `true` are taken among the objects that the utterance is true of.
    """
    utterances = table.dropna(subset="prob").groupby(["unit", "scene", "utterance"])
    rows = [{"scene": unit, **_measures(answers)} for (unit, _, _), answers in utterances]
    measures = ["true", "distance_to_l0", "distance_to_l1", "shift", "shift_of_l1"]
    scenes = pd.DataFrame(rows, columns=["scene", *measures]).groupby("scene").mean()

    is_counted = table["prob"].dropna().isin((0, 1)).all()  # as a chat server's answers are
    mean_shift = stats.change if is_counted else stats.difference
    estimates = {
        name: mean_shift(scenes[name]) if name == "shift" else stats.share(scenes[name])
        for name in measures
    }
    questions = table.drop_duplicates(["scene", "utterance", "rotation"])
    counts = {"questions": len(questions), "unreadable": int(questions["prob"].isna().sum())}
    return {**estimates, **counts}


def _measures(answers: pd.DataFrame) -> dict[str, float]:
    """How the model's answers to one utterance, averaged over rotations, compare with L0 and L1."""
    l0, l1, prob = answers.groupby("object_id")[["l0", "l1", "prob"]].mean().to_numpy().T
    is_true = l0 > 0
    on_true = prob[is_true].sum()
    if not prob[is_true].any():
        return {"true": on_true}
    prob = prob * is_true / on_true
    favoured_by_l1 = l1 > l0 + 1e-9
    return {
        "true": on_true,
        "distance_to_l0": _distance(prob, l0),
        "distance_to_l1": _distance(prob, l1),
        "shift": (prob - l0)[favoured_by_l1].sum(),
        "shift_of_l1": (l1 - l0)[favoured_by_l1].sum(),
    }


def _distance(p: rsa.Array, q: rsa.Array) -> float:
    """The total variation distance between two distributions."""
    return np.abs(p - q).sum() / 2
