"""From rates of mention to one of three verdicts: adapts, does not, or inconclusive."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import pandas as pd

from pipeline import stats
from pipeline.stats import Estimate
from pipeline.stats.estimate import LEVEL

LEAST_COVERAGE = 0.5
LEAST_TRUE = 0.1  # of the probability, since the rates are taken among true descriptions
CEILING = 0.9  # a redundant attribute that is mentioned more often than this has no room to rise
POWER = 2  # an interval that just settles a question does so half the time; twice the pairs make that four in five
CELL = ["speaker", "question", "rung", "matched"]
COUNTED = ("sampled", "need_only", "word_counting")  # speakers whose rates are counts

Verdict = Literal["adapts", "does_not", "inconclusive"]
Reason = Literal["coverage", "untrue", "ceiling", "word_counting", "few_pairs"]


@dataclass(frozen=True)
class Cell:
    """One speaker's result on one version of a rung, under one question."""

    speaker: str
    question: str
    rung: str
    matched: bool
    sensitivity: Estimate
    needed: float  # this and the next: the rates of mention
    redundant: float
    coverage: float = np.nan  # this and the next are NaN where they are unknown
    true: float = np.nan
    verdict: Verdict = "inconclusive"
    reason: Reason | None = None  # why it is inconclusive
    pairs_to_settle: int | None = None


def effects(rows: pd.DataFrame) -> pd.Series:
    """Each pair's rate of mention where an attribute is needed minus that where it is not, over its attributes."""
    rates = rows.pivot(index=["pair", "attribute"], columns="needed", values="mentioned")
    return (rates[True] - rates[False]).groupby("pair").mean()


def sensitivity(rows: pd.DataFrame) -> Estimate:
    """The mean of `effects`, in rows of one speaker and question."""
    return (stats.change if rows["speaker"].iloc[0] in COUNTED else stats.difference)(effects(rows))


def cells_of(table: pd.DataFrame) -> list[Cell]:
    """Every cell of ladder.parquet, with no verdict yet."""
    cells = []
    for (speaker, question, rung, matched), rows in table.groupby(CELL, sort=False):
        needed, redundant = (
            rows.loc[rows["needed"] == x, "mentioned"].mean() for x in (True, False)
        )
        coverage, true = rows[["coverage", "true"]].astype(float).mean()
        where = str(speaker), str(question), str(rung), bool(matched)
        cells.append(Cell(*where, sensitivity(rows), needed, redundant, coverage, true))
    return cells


def judge(cells: Sequence[Cell], margin: float) -> list[Cell]:
    """The cells with their verdicts. Only word-matched ones can say `adapts`, after Holm's correction by speaker."""
    judged = []
    for speaker in dict.fromkeys(cell.speaker for cell in cells):
        own = [cell for cell in cells if cell.speaker == speaker]
        corrected = stats.holm([cell.sensitivity.p if cell.matched else None for cell in own])
        judged += [_judged(cell, p, margin) for cell, p in zip(own, corrected, strict=True)]
    return judged


def deciding(cells: Sequence[Cell]) -> Cell:
    """Of one speaker's cells under one question, the highest that it clears, or else the easiest.

    The easiest is a word-matched one where there is one, since no other could have been cleared.
    """
    cleared = [cell for cell in cells if cell.verdict == "adapts"]
    return cleared[-1] if cleared else next((cell for cell in cells if cell.matched), cells[0])


def _judged(cell: Cell, corrected_p: float, margin: float) -> Cell:
    effect = cell.sensitivity
    if cell.coverage < LEAST_COVERAGE:
        return replace(cell, reason="coverage")
    if cell.true < LEAST_TRUE or effect.value is None:
        return replace(cell, reason="untrue")
    if cell.redundant > CEILING:
        return replace(cell, reason="ceiling")
    if effect.low is None or effect.high is None:
        return replace(cell, reason="few_pairs")
    if effect.high < margin:
        return replace(cell, verdict="does_not")
    if effect.low > 0 and not cell.matched:
        return replace(cell, reason="word_counting")
    if effect.value > 0 and corrected_p < LEVEL:
        return replace(cell, verdict="adapts")
    # An interval narrows with the root of the pairs, until it leaves out either 0 or the margin.
    shrink = min(
        (effect.value - effect.low) / effect.value if effect.value > 0 else np.inf,
        (effect.high - effect.value) / (margin - effect.value) if effect.value < margin else np.inf,
    )
    return replace(
        cell, reason="few_pairs", pairs_to_settle=math.ceil(POWER * effect.n * max(shrink, 1) ** 2)
    )
