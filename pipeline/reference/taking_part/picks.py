"""The objects that people picked for a description, beside the model's picks for the same."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from pipeline import stats
from pipeline.errors import Problems, UserError
from pipeline.io import notices
from pipeline.io.answers import same_text
from pipeline.io.cells import as_meant
from pipeline.io.rows import Row
from pipeline.lm import Model
from pipeline.lm.options import pick
from pipeline.reference.production.answers import TrialFinder, participant_of
from pipeline.reference.scenes import Corpus
from pipeline.reference.speaking.prompts import Prompts

COLUMNS = ("participant", "scene", "speaker", "description", "picked")
_QUESTION = ["scene", "target_id", "description"]


def picks_of(rows: Sequence[Row], corpus: Corpus) -> pd.DataFrame:
    """A row for each answer, with whether it is `right`. A copy of the target counts as right."""
    finder, answers = TrialFinder(corpus), []
    first_rows: dict[tuple[str, ...], Row] = {}
    with Problems() as problems:
        for row in as_meant(rows, ["participant", "scene", "target"]):
            with problems.noting():
                trial, target = finder.find(row)
                key = (participant_of(row), trial["trial"], row["speaker"], row["description"])
                if (first := first_rows.setdefault(key, row)) is not row:
                    problem = f"{row.place}: this participant had the same trial in {first.place}."
                    raise UserError(problem, "Delete one of the two rows.")
                scene = finder.scenes[trial["scene"]]
                names = [thing.description for thing in scene.things]
                if not any(same_text(name, row["picked"]) for name in names):
                    raise UserError(
                        f"{row.place}: scene '{row['scene']}' has no object '{row['picked']:.60}'.",
                        f"Its objects are {notices.listed(names)}.",
                    )
                answers.append(
                    {
                        "participant": participant_of(row),
                        "scene": scene.id,
                        "unit": scene.unit,
                        "target_id": target.id,
                        "condition": trial["condition"],
                        "describer": row.get("describer"),
                        "speaker": row["speaker"],
                        "description": row["description"],
                        "picked": row["picked"],
                        "right": same_text(target.description, row["picked"]),
                        "chance": names.count(target.description) / len(names),
                    }
                )
    return pd.DataFrame(answers).astype({"condition": "str"})


def with_model(
    picks: pd.DataFrame, model: Model, corpus: Corpus, prompts: Prompts, seed: int
) -> pd.DataFrame:
    """Add `model`, its probability of picking the target, over all rotations of the list.

    It is NaN if none of the model's answers can be read.
    """
    scenes = {scene.id: scene for scene in corpus.scenes}
    asked, questions, targets = [], [], []
    for scene_id, target_id, text in picks[_QUESTION].drop_duplicates().itertuples(index=False):
        scene = scenes[scene_id]
        target = scene.things[scene.index(target_id)]
        for things in scene.rotations(seed):
            asked.append((scene_id, target_id, text))
            questions.append((prompts.for_listener(things, text), len(things)))
            targets.append([thing.features == target.features for thing in things])
    answers = zip(pick(model, questions), targets, strict=True)
    probs = [np.sum(answer.probs[is_target]) for answer, is_target in answers]
    by_question = pd.DataFrame(asked, columns=_QUESTION).assign(model=probs).groupby(_QUESTION)
    return picks.join(by_question.mean(), on=_QUESTION)


def summarise(picks: pd.DataFrame, by: list[str]) -> pd.DataFrame:
    """How often people and the model find the target, for each value of some columns.

    For both listeners, a description weighs as much as it has answers.
    """
    rows = []
    for values, heard in picks.groupby(by):
        crossing = stats.Crossing.of(heard["participant"], heard["unit"])
        rows.append(
            {
                **dict(zip(by, values, strict=True)),
                "answers": len(heard),
                "people_listening": crossing.share(heard["right"].to_numpy(float)),
                "model_listening": stats.pooled_share(heard["model"], heard["unit"]),
                "chance": heard["chance"].mean(),
            }
        )
    return pd.DataFrame(rows)
