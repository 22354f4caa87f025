"""How well a meaning function judges truth (Jian, Table 3.2)."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from pipeline.reference.domain import Domain
from pipeline.reference.measures.people import Description
from pipeline.reference.scenes import Scene, logic_utterances
from pipeline.reference.semantics.meaning import Question
from pipeline.rsa import Array


def labelled_questions(
    scenes: Mapping[str, Scene], descriptions: Sequence[Description], domain: Domain
) -> tuple[pd.DataFrame, list[Question]]:
    """Logic utterances and people's descriptions, each against every object of its scene, with the `label`."""
    said = [
        ("logic", None, s, *item)
        for s in scenes.values()
        for item in logic_utterances(s.things, domain).items()
    ]
    said_by_people = [
        ("people", d.trial, scenes[d.scene], d.text, d.features) for d in descriptions
    ]
    rows, questions = [], []
    for kind, trial, scene, text, features in [*said, *said_by_people]:
        for thing in scene.things:
            rows.append((kind, trial, scene.id, text, thing.id, features <= thing.features))
            questions.append((text, thing))
    return pd.DataFrame(
        rows, columns=["set", "trial", "scene", "utterance", "object_id", "label"]
    ), questions


def evaluate(truth: Array, label: np.ndarray, threshold: float) -> dict[str, object]:
    """Accuracy, precision, recall and F1 at `threshold` and, for graded truth, at the threshold with the best F1."""
    result: dict[str, object] = {**_scores(truth >= threshold, label), "pairs": len(label)}
    if not np.isin(truth, (0, 1)).all():
        candidates = np.unique(truth)
        hits = label.sum() - np.searchsorted(np.sort(truth[label]), candidates)
        accepted = len(truth) - np.searchsorted(np.sort(truth), candidates)
        best = float(candidates[np.argmax(hits / (accepted + label.sum()))])
        result |= {
            "threshold": threshold,
            "best": {"threshold": best, **_scores(truth >= best, label)},
        }
    return result


def _scores(predicted: np.ndarray, label: np.ndarray) -> dict[str, float | None]:
    def ratio(part: float, whole: float) -> float | None:
        return float(part / whole) if whole else None

    hits = (predicted & label).sum()
    return {
        "accuracy": ratio((predicted == label).sum(), len(label)),
        "precision": ratio(hits, predicted.sum()),
        "recall": ratio(hits, label.sum()),
        "f1": ratio(2 * hits, predicted.sum() + label.sum()),
    }
