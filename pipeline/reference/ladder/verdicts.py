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
# With just enough pairs to settle a question, a new run settles it half the time. Twice as many
# pairs make that four times in five.
POWER = 2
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
    needed: float  # the rate of mention where the attribute is needed
    redundant: float  # the rate of mention where it is redundant
    coverage: float = np.nan  # the share of the probability that was measured, or NaN if unknown
    true: float = np.nan  # the share on true descriptions, or NaN if unknown
    verdict: Verdict = "inconclusive"
    reason: Reason | None = None  # why the verdict is inconclusive
    pairs_to_settle: int | None = None


def effects(rows: pd.DataFrame) -> pd.Series:
    """Each pair's rate of mention where an attribute is needed, minus the rate where it is not.

    The difference is averaged over the attributes that the pair tests.
    """
    rates = rows.pivot(index=["pair", "attribute"], columns="needed", values="mentioned")
    return (rates[True] - rates[False]).groupby("pair").mean()


def sensitivity(rows: pd.DataFrame) -> Estimate:
    """The mean of `effects`, in rows of one speaker and question."""
    is_counted = rows["speaker"].iloc[0] in COUNTED
    mean_of = stats.change if is_counted else stats.difference
    return mean_of(effects(rows))


def cells_of(table: pd.DataFrame) -> list[Cell]:
    """Every cell of ladder.parquet, with no verdict yet."""
    cells = []
    for (speaker, question, rung, matched), rows in table.groupby(CELL, sort=False):
        is_needed = rows["needed"].astype(bool)
        needed = rows.loc[is_needed, "mentioned"].mean()
        redundant = rows.loc[~is_needed, "mentioned"].mean()
        coverage, true = rows[["coverage", "true"]].astype(float).mean()
        where = str(speaker), str(question), str(rung), bool(matched)
        cells.append(Cell(*where, sensitivity(rows), needed, redundant, coverage, true))
    return cells


def judge(cells: Sequence[Cell], margin: float) -> list[Cell]:
    """The cells with their verdicts.

    Only a word-matched cell can get `adapts`, after Holm's correction over its speaker's cells.

    Args:
        cells: The cells from `cells_of`.
        margin: The sensitivity that an interval must stay below for the verdict `does_not`.
    """
    judged = []
    for speaker in dict.fromkeys(cell.speaker for cell in cells):
        family = [cell for cell in cells if cell.speaker == speaker]
        corrected = stats.holm([cell.sensitivity.p if cell.matched else None for cell in family])
        judged += [_judged(cell, p, margin) for cell, p in zip(family, corrected, strict=True)]
    return judged


def deciding(cells: Sequence[Cell]) -> Cell:
    """Of one speaker's cells under one question, the hardest that is cleared, or else the easiest.

    The easiest is a word-matched one where there is one, since no other could have been cleared.
    """
    if cleared := [cell for cell in cells if cell.verdict == "adapts"]:
        return cleared[-1]
    return easiest_matched(cells)


def easiest_matched(cells: Sequence[Cell]) -> Cell:
    """The first word-matched cell, or the first cell if none is word-matched."""
    return next((cell for cell in cells if cell.matched), cells[0])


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
    # An interval narrows with the square root of the number of pairs. These are the factors by
    # which it must narrow to leave out 0, and to leave out the margin. Either would settle it.
    value = effect.value
    to_exclude_zero = (value - effect.low) / value if value > 0 else np.inf
    to_exclude_margin = (effect.high - value) / (margin - value) if value < margin else np.inf
    narrowing = max(min(to_exclude_zero, to_exclude_margin), 1)
    pairs = math.ceil(POWER * effect.n * narrowing**2)
    return replace(cell, reason="few_pairs", pairs_to_settle=pairs)
