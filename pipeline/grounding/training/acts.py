"""Grounding acts: the degree of grounding that they imply, annotated contexts, and F1 scores."""

from collections.abc import Collection, Mapping
from functools import partial

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pipeline import stats

# How well grounded the matter at hand is after a turn.
# The first degree with one of the turn's acts applies.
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
    for name, acts_of_degree in DEGREES.items():
        if acts_of_degree.intersection(acts):
            return name
    return "unknown"


def annotated(context: str, acts: Mapping[int, Collection[str]]) -> str:
    """A context with the acts and the degree of grounding written after each turn.

    `acts` holds each turn's acts by the number of its line, from 0.
    """
    lines = context.split("\n")
    for number, acts_of_turn in acts.items():
        lines[number] += f" ({', '.join(sorted(acts_of_turn))}; {degree(acts_of_turn)})"
    return "\n".join(lines)


def f1_by_act(table: pd.DataFrame) -> pd.DataFrame:
    """Each guesser's F1 for each act that occurs, and their mean, with intervals over dialogues.

    The guessers are the tagger and two baselines. `frequency` guesses each act as often as it
    occurred in training, so its counts are expected values. `majority` always gives the acts that
    most turns have.

    Args:
        table: A row for each turn and act, with the true `label`, the guess of the `tagger`, and
            the act's `frequency` in training.
    """
    table = table.assign(majority=table["frequency"] > 0.5)
    # The labels and each guesser get a grid, with a row for each turn and a column for each act.
    grids = table.pivot(index=["dialogue", "row"], columns="act", values=["label", *GUESSERS])
    grids = grids.astype(float)
    dialogues = grids.index.get_level_values("dialogue")
    occurring = [act for act in grids["label"] if grids["label"][act].any()]
    acts_of_row = {act: [act] for act in occurring} | {"macro": occurring}
    rows = []
    for name, acts in acts_of_row.items():
        labels = grids["label"][acts].to_numpy()
        row = {"act": name, "labels": int(labels.sum())}
        for guesser in GUESSERS:
            row[guesser] = _estimate_f1(labels, grids[guesser][acts].to_numpy(), dialogues)
        rows.append(row)
    return pd.DataFrame(rows).set_index("act")


def _estimate_f1(
    labels: NDArray[np.float64], guesses: NDArray[np.float64], dialogues: pd.Index
) -> stats.Estimate:
    # A dialogue in which an act neither occurs nor is guessed says nothing of that act's F1.
    informative = (labels + guesses).any(axis=1)
    f1_of_rows = partial(_macro_f1, labels[informative], guesses[informative])
    return stats.jackknife(f1_of_rows, dialogues[informative], stats.SHARE)


def _macro_f1(
    labels: NDArray[np.float64], guesses: NDArray[np.float64], rows: NDArray[np.bool_]
) -> float:
    labels, guesses = labels[rows], guesses[rows]
    hits = (labels * guesses).sum(0)
    labels_and_guesses = np.maximum((labels + guesses).sum(0), 1e-12)
    return float(np.mean(2 * hits / labels_and_guesses))
