"""How well a meaning function judges truth (Jian, Table 3.2)."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from pipeline.reference.domain import Domain
from pipeline.reference.measures.people import Description
from pipeline.reference.scenes import Scene, logic_utterances
from pipeline.reference.semantics.meaning import Question, balanced_accuracy
from pipeline.rsa import Array


def labelled_questions(
    scenes: Mapping[str, Scene], descriptions: Sequence[Description], domain: Domain
) -> tuple[pd.DataFrame, list[Question]]:
    """Pair each logic utterance and each person's description with every object of its scene.

    The table has a row for each question, with the right answer under `label`.
    """
    logic = [
        ("logic", None, scene, text, features)
        for scene in scenes.values()
        for text, features in logic_utterances(scene.things, domain).items()
    ]
    people = [("people", d.trial, scenes[d.scene], d.text, d.features) for d in descriptions]
    rows, questions = [], []
    for kind, trial, scene, text, features in [*logic, *people]:
        for thing in scene.things:
            rows.append((kind, trial, scene.id, text, thing.id, features <= thing.features))
            questions.append((text, thing))
    columns = ["set", "trial", "scene", "utterance", "object_id", "label"]
    return pd.DataFrame(rows, columns=columns), questions


def evaluate(truth: Array, label: np.ndarray, threshold: float) -> dict[str, object]:
    """Accuracy, precision, recall, F1 and balanced accuracy.

    A truth of at least `threshold` counts as true. If truth is graded, the result also has
    these scores at the threshold with the best F1.
    """
    result: dict[str, object] = {**_scores(truth >= threshold, label), "pairs": len(label)}
    is_graded = not np.isin(truth, (0, 1)).all()
    if is_graded:
        best = _best_threshold(truth, label)
        result |= {
            "threshold": threshold,
            "best": {"threshold": best, **_scores(truth >= best, label)},
        }
    return result


def _best_threshold(truth: Array, label: np.ndarray) -> float:
    """The value of `truth` that gives the best F1 as a threshold."""
    candidates = np.unique(truth)
    # For each candidate, count the true cases that reach it, and all the cases that reach it.
    hits = label.sum() - np.searchsorted(np.sort(truth[label]), candidates)
    accepted = len(truth) - np.searchsorted(np.sort(truth), candidates)
    half_f1 = hits / (accepted + label.sum())
    return float(candidates[np.argmax(half_f1)])


def _scores(predicted: np.ndarray, label: np.ndarray) -> dict[str, float | None]:
    def ratio(part: float, whole: float) -> float | None:
        return float(part / whole) if whole else None

    hits = (predicted & label).sum()
    return {
        "accuracy": ratio((predicted == label).sum(), len(label)),
        "precision": ratio(hits, predicted.sum()),
        "recall": ratio(hits, label.sum()),
        "f1": ratio(2 * hits, predicted.sum() + label.sum()),
        "balanced_accuracy": balanced_accuracy(predicted, label),
    }
