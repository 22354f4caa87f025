"""What people do on the second rung: Experiment 1 of Degen, Hawkins, Graf, Kreiss and Goodman (2020)."""

import pandas as pd

from pipeline.reference.ladder.rungs import DEGEN

# Redundant mentions and trials in each condition of `DEGEN`, as the authors coded 64 pairs of players. Every trial
# that they kept mentions the needed attribute.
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
    name: 1 - sum(said for said, _ in x) / sum(n for _, n in x) for name, x in _REDUNDANT.items()
}
OVERALL = sum(SENSITIVITY.values()) / len(SENSITIVITY)


def redundant_mentions() -> pd.DataFrame:
    """The share of `people`'s descriptions that mention a redundant `attribute`, in each `design`."""
    rows = [
        (name, "{}, {}".format(*design), said / trials)
        for name, counts in _REDUNDANT.items()
        for design, (said, trials) in zip(DEGEN, counts, strict=True)
    ]
    return pd.DataFrame(rows, columns=["attribute", "design", "people"])
