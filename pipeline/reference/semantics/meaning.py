"""Meaning functions: how true each utterance is of each object in its scene."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
import scipy
from numpy.typing import NDArray

from pipeline.lm import LanguageModel
from pipeline.reference.domain import Domain
from pipeline.reference.scenes import Scene, Thing, logic_utterances
from pipeline.reference.semantics.reading import Reader
from pipeline.reference.speaking.prompts import Prompts

NEAR_CHANCE = 0.7  # a judge whose balanced accuracy is below this gets a warning

Question = tuple[str, Thing]  # is this utterance true of this object?


def questions_of(
    utterances: pd.DataFrame, scenes: Mapping[str, Scene]
) -> tuple[pd.DataFrame, list[Question]]:
    """Pair each distinct utterance of a scene with each object, as a table and as questions."""
    distinct = utterances[["scene", "utterance"]].drop_duplicates().itertuples(index=False)
    asked = [(scene, text, thing) for scene, text in distinct for thing in scenes[scene].things]
    rows = [(scene, text, thing.id) for scene, text, thing in asked]
    questions = [(text, thing) for _, text, thing in asked]
    return pd.DataFrame(rows, columns=["scene", "utterance", "object_id"]), questions


def by_rule(reader: Reader, questions: list[Question]) -> NDArray[np.float64]:
    """Truth is 1 unless the utterance names a feature that the object lacks (Jian, Eq. 3.10)."""
    distinct_texts = {text for text, _ in questions}
    readings = {text: reader.read(text) for text in distinct_texts}
    truths = [readings[text].true_of(thing.features) for text, thing in questions]
    return np.array(truths, dtype=float)


def by_prompt(
    judge: LanguageModel, prompts: Prompts, shots: int, questions: list[Question]
) -> NDArray[np.float64]:
    """Truth is the judge's P(Yes) / (P(Yes) + P(No)) (Jian, Eq. 3.7).

    Args:
        judge: The model that is asked whether each utterance is true.
        prompts: The wording of the question, and the worked examples.
        shots: How many worked examples come before each question.
        questions: Each utterance, with the object that it is judged against.
    """
    asked = [judge.prompt(prompts.for_judge(shots, thing, text)) for text, thing in questions]
    scores = judge.score([(prompt, answer) for prompt in asked for answer in ("Yes", "No")])
    yes, no = np.reshape([score.logprob for score in scores], (-1, 2)).T
    return scipy.special.expit(yes - no)


def logic_truth(
    table: pd.DataFrame, scenes: Mapping[str, Scene], domain: Domain
) -> NDArray[np.float64]:
    """The known truth of each row of `questions_of`, or NaN if it is not of a logic utterance."""
    known = {
        (scene.id, text, thing.id): features <= thing.features
        for scene in scenes.values()
        for text, features in logic_utterances(scene.things, domain).items()
        for thing in scene.things
    }
    rows = table[["scene", "utterance", "object_id"]].itertuples(index=False, name=None)
    return np.array([known.get(row, np.nan) for row in rows], dtype=float)


def balanced_accuracy(predicted: NDArray[np.bool_], truth: NDArray[np.float64]) -> float | None:
    """The mean of the accuracies on true and on false cases. Any constant answer gets 0.5."""
    on_true, on_false = predicted[truth == 1], predicted[truth == 0]
    if len(on_true) == 0 or len(on_false) == 0:
        return None
    return float(on_true.mean() + 1 - on_false.mean()) / 2


def judge_warning(judge: str, accuracy: float | None) -> str | None:
    """What to tell the user, if a judge with this balanced accuracy cannot be trusted."""
    if accuracy is None or accuracy >= NEAR_CHANCE:
        return None
    return (
        f"The judge {judge} is near chance on the logic utterances "
        f"(balanced accuracy {accuracy:.2f}; chance is 0.5). "
        "Results under the prompt meaning function say little. Add +experiment=judge, or choose a "
        "stronger one with judge=."
    )
