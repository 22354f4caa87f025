"""Grounding acts: the degree of grounding that they imply, contexts that show both, and a tagger's F1."""

from collections.abc import Collection, Mapping
from functools import partial

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pipeline import stats

# How well grounded the matter at hand is after a turn. The first degree with one of the turn's acts applies.
DEGREES = {
    "withdrawn": {"cancel"},
    "misunderstood": {"req-repair"},
    "corrected": {"repair"},
    "understood": {"use", "repeat-back"},
    "acknowledged": {"explicit-ack", "ack-req-ack", "move"},
    "unacknowledged": {"initiate", "continue", "repeat", "req-ack"},
}
GUESSERS = ("tagger", "frequency", "majority")


def degree(acts: Collection[str]) -> str:
    """The degree of grounding after a turn with these acts."""
    return next((name for name, its in DEGREES.items() if its.intersection(acts)), "unknown")


def annotated(context: str, acts: Mapping[int, Collection[str]]) -> str:
    """A context with the acts and the degree of grounding after each turn. `acts` is by line, from 0."""
    lines = context.split("\n")
    for n, its in acts.items():
        lines[n] += f" ({', '.join(sorted(its))}; {degree(its)})"
    return "\n".join(lines)


def f1_by_act(table: pd.DataFrame) -> pd.DataFrame:
    """Each guesser's F1 for each act that occurs, and their mean, with intervals over dialogues.

    `table` has a row for each turn and act, with its `label`, the tagger's guess, and the act's `frequency`
    in training. One baseline guesses each act at that frequency, and its counts are expected values. The
    other always gives the acts that most turns have.
    """
    table = table.assign(majority=table["frequency"] > 0.5)
    grids = table.pivot(
        index=["dialogue", "row"], columns="act", values=["label", *GUESSERS]
    ).astype(float)
    acts = [act for act in grids["label"] if grids["label"][act].any()]
    dialogues = grids.index.get_level_values("dialogue")
    rows = []
    for name, averaged in {**{act: [act] for act in acts}, "macro": acts}.items():
        labels = grids["label"][averaged].to_numpy()
        estimates = {
            x: _estimate_f1(labels, grids[x][averaged].to_numpy(), dialogues) for x in GUESSERS
        }
        rows.append({"act": name, "labels": int(labels.sum()), **estimates})
    return pd.DataFrame(rows).set_index("act")


def _estimate_f1(
    labels: NDArray[np.float64], guesses: NDArray[np.float64], dialogues: pd.Index
) -> stats.Estimate:
    # A dialogue in which an act neither occurs nor is guessed says nothing of that act's F1.
    telling = (labels + guesses).any(axis=1)
    return stats.jackknife(
        partial(_macro_f1, labels[telling], guesses[telling]), dialogues[telling], stats.SHARE
    )


def _macro_f1(
    labels: NDArray[np.float64], guesses: NDArray[np.float64], rows: NDArray[np.bool_]
) -> float:
    labels, guesses = labels[rows], guesses[rows]
    return float(
        np.mean(2 * (labels * guesses).sum(0) / np.maximum((labels + guesses).sum(0), 1e-12))
    )
