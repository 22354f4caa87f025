"""What people do on the second rung.

The data are from Experiment 1 of Degen, Hawkins, Graf, Kreiss and Goodman (2020).
"""

import pandas as pd

from pipeline.reference.ladder.rungs import DEGEN

# The numbers of redundant mentions and of trials in each condition of `DEGEN`, as the authors
# coded 64 pairs of players. Every trial that they kept mentions the needed attribute.
_REDUNDANT = {
    "colour": [
        (65, 113),
        (9, 117),
        (77, 117),
        (53, 112),
        (12, 115),
        (84, 115),
        (73, 119),
        (59, 114),
        (13, 117),
    ],
    "size": [
        (13, 116),
        (2, 118),
        (9, 114),
        (7, 120),
        (1, 113),
        (15, 114),
        (8, 116),
        (5, 114),
        (1, 112),
    ],
}
SENSITIVITY = {
    attribute: 1 - sum(mentions for mentions, _ in counts) / sum(trials for _, trials in counts)
    for attribute, counts in _REDUNDANT.items()
}
OVERALL = sum(SENSITIVITY.values()) / len(SENSITIVITY)


def redundant_mentions() -> pd.DataFrame:
    """How often `people` mention a redundant `attribute` in each `design`, as a table."""
    rows = [
        (attribute, f"{distractors}, {sharing}", mentions / trials)
        for attribute, counts in _REDUNDANT.items()
        for (distractors, sharing), (mentions, trials) in zip(DEGEN, counts, strict=True)
    ]
    return pd.DataFrame(rows, columns=["attribute", "design", "people"])
