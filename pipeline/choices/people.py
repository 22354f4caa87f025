"""A model's choices beside people's. Each function takes rows of `measures.with_picks`."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import scipy
from numpy.typing import NDArray

from pipeline import stats
from pipeline.choices.items import ITEM
from pipeline.lm.options import TIE
from pipeline.stats import Estimate
from pipeline.stats.estimate import Array

SPLITS = 200  # random halves of people's answers
FOLDS = 5
TEMPERATURES = (0.01, 100.0)  # the range in which one is looked for
LEAST_ITEMS = 3  # for a correlation

Mask = NDArray[np.bool_]  # says which items to use


@dataclass(frozen=True)
class Grid:
    """The items that have counts and a readable answer, as arrays by [item, option].

    An item with fewer options than another is padded, and `present` says where it is not.
    """

    probs: Array
    counts: Array
    correct: Array
    present: Array
    units: Array
    groups: NDArray[
        np.intp
    ]  # the same number for the items of one set that have equally many options

    @classmethod
    def of(cls, options: pd.DataFrame) -> "Grid":
        """The grid of one method's rows."""
        rows = options.dropna(subset=["prob", "people"])
        items = rows.groupby(ITEM, sort=False)
        cells = items.ngroup().to_numpy(), items.cumcount().to_numpy()

        def padded(values: object) -> Array:
            grid = np.zeros((items.ngroups, cells[1].max(initial=0) + 1))
            grid[cells] = values
            return grid

        correct = rows["correct"].fillna(False).astype(float)
        firsts = items.agg(unit=("unit", "first"), options=("option", "size"))
        groups = firsts.groupby(["set", "options"]).ngroup().to_numpy()
        probs, counts, is_right, present = map(padded, (rows["prob"], rows["people"], correct, 1))
        return cls(probs, counts, is_right, present, firsts["unit"].to_numpy(), groups)

    def correlation(self, probs: Array, counts: Array, among: Mask) -> float:
        """Pearson's r over items, between the shares that the right answer gets.

        If no item has a right answer, r is over all options. Each share is taken from its group's
        mean, or else even a guesser would correlate with people, by the number of options.
        """
        shares = probs, _shares(counts)
        if self.correct.any():
            among = np.logical_and(among, self.correct.any(axis=1))
            groups = self.groups[among]
            values = [(x * self.correct).sum(axis=1)[among] for x in shares]
        else:
            items, options = np.nonzero(self.present * among[:, None])
            groups, values = self.groups[items], [x[items, options] for x in shares]
        if among.sum() < LEAST_ITEMS:
            return np.nan
        sizes = np.bincount(groups)[groups]
        centred = [x - np.bincount(groups, x)[groups] / sizes for x in values]
        return np.nan if any(np.ptp(x) <= TIE for x in centred) else stats.pearson(*centred)

    def mean(self, values: Array) -> pd.Series:
        """The mean in each unit of a value for each item."""
        return pd.Series(values).groupby(self.units).mean()


def accuracy(items: pd.DataFrame) -> Estimate:
    """The share of all people's answers that are right, from one method's rows of `by_item`."""
    return stats.pooled_share(items["people_correct"], items["unit"], items["answers"])


def agreement(grid: Grid) -> dict[str, Estimate]:
    """The model's correlation with people, and its mean total variation distance from them."""
    correlation = stats.jackknife(
        lambda among: grid.correlation(grid.probs, grid.counts, among),
        grid.units,
        stats.CORRELATION,
    )
    distances = _distances(grid.probs, _shares(grid.counts))
    return {"correlation": correlation, "distance": stats.share(grid.mean(distances))}


def ceiling(grid: Grid, seed: int) -> dict[str, float]:
    """What `agreement` would give for a model with people's true probabilities.

    Each item's answers are split at random. If the halves correlate at r, the whole sample's
    reliability is 2r / (1 + r), and the root of that is its correlation with the truth. Its
    distance from the truth is half of that between the halves. An item needs two answers.
    """
    rng, counts = np.random.default_rng(seed), grid.counts.astype(int)
    splittable = counts.sum(axis=1) > 1
    correlations, distances = [], []
    for _ in range(SPLITS if splittable.any() else 0):
        half = _random_half(counts, rng)
        distances.append(_distances(_shares(half), _shares(counts - half)))
        correlations.append(grid.correlation(_shares(half), counts - half, splittable))
    between_halves = np.where(splittable, np.mean(distances, axis=0) if distances else 0, np.nan)
    r = np.maximum(pd.Series(correlations, dtype=float).mean(), 0)
    return {
        "correlation_ceiling": float(np.sqrt(2 * r / (1 + r))),
        "distance_ceiling": grid.mean(between_halves).mean() / 2,
        "distance_of_guessing": grid.mean(
            _distances(_shares(grid.present), _shares(counts))
        ).mean(),
    }


def temperature(grid: Grid, seed: int) -> dict[str, object]:
    """The one temperature that makes people's answers likeliest, and what it gains on other items.

    Each item is predicted with the temperature that was fitted without its fold of the units.
    """
    names, unit_of_item = np.unique(grid.units, return_inverse=True)
    folds = np.random.default_rng(seed).permutation(len(names))[unit_of_item] % FOLDS
    logprobs = np.where(grid.present > 0, np.log(grid.probs.clip(min=1e-300)), -np.inf)

    def tempered(heat: float, among: Mask) -> Array:
        return scipy.special.log_softmax(logprobs[among] / heat, axis=1)

    def loglik(predicted: Array, among: Mask) -> float:
        counts = grid.counts[among]
        return float(np.sum(counts * np.where(counts > 0, predicted, 0)) / counts.sum())

    def fitted(among: Mask) -> float:
        best = scipy.optimize.minimize_scalar(
            lambda log_heat: -loglik(tempered(np.exp(log_heat), among), among),
            bounds=np.log(TEMPERATURES),
        )
        return float(np.exp(best.x))

    held_out, everything = np.empty_like(logprobs), np.ones(len(folds), dtype=bool)
    for fold in np.unique(folds):
        held_out[folds == fold] = tempered(fitted(folds != fold), folds == fold)
    distances = _distances(np.exp(held_out), _shares(grid.counts))
    return {
        "temperature": fitted(everything),
        "distance_held_out": stats.share(grid.mean(distances)),
        "loglik": loglik(logprobs, everything),
        "loglik_held_out": loglik(held_out, everything),
        "loglik_of_guessing": loglik(np.log(_shares(grid.present).clip(min=1e-300)), everything),
    }


def same_wrong_option(grid: Grid) -> dict[str, object]:
    """How often the model's likeliest wrong option is the one that people choose most.

    An item counts if it has several wrong options, and both people and the model give them weight.
    """
    wrong = (grid.present > grid.correct) & grid.correct.any(axis=1, keepdims=True)
    probs, counts = grid.probs * wrong, grid.counts * wrong
    counted = (wrong.sum(axis=1) > 1) & probs.any(axis=1) & counts.any(axis=1)
    model, people = (
        wrong & np.isclose(x, x.max(axis=1, keepdims=True), atol=0) for x in (probs, counts)
    )
    same, chance = (
        grid.mean(np.where(counted, (_shares(x) * people).sum(axis=1), np.nan))
        for x in (model, wrong)
    )
    return {"same_wrong_option": stats.share(same), "by_chance": chance.mean()}


def kinds(options: pd.DataFrame) -> pd.DataFrame:
    """For each set and kind of option, its share of all answers, and of the wrong ones.

    In a set with counts, the model's shares are taken over the items that have counts.
    """
    rows = options[
        options["people"].notna() | ~options["people"].groupby(options["set"]).transform("any")
    ]
    is_right, is_wrong = (rows["correct"].eq(x).fillna(False).astype(bool) for x in (True, False))
    kind = rows["kind"].where(rows["kind"] != "", np.where(is_right, "correct", "other"))
    weights = pd.DataFrame({"people": rows["people"], "model": rows["prob"]})
    weights = weights.join(weights[is_wrong].add_suffix("_when_wrong"))
    totals = weights.groupby([rows["set"], kind], sort=False).sum(min_count=1)
    shares = totals / totals.groupby("set").transform("sum")
    counts = [np.nan if pd.isna(count) else int(count) for count in totals["people"]]
    shares.insert(0, "answers", pd.Series(counts, totals.index, dtype=object))
    return shares.dropna(axis="columns", how="all").reset_index()


def _random_half(counts: Array, rng: np.random.Generator) -> Array:
    """Half of each item's answers, drawn without replacement, one option after another."""
    half, rest = np.zeros_like(counts), counts.sum(axis=1)
    wanted = rest // 2
    for option, chosen in enumerate(counts.T):
        rest = rest - chosen
        half[:, option] = rng.hypergeometric(chosen, rest, wanted)
        wanted = wanted - half[:, option]
    return half


def _shares(weights: Array | Mask) -> Array:
    totals = weights.sum(axis=1, keepdims=True)
    return weights / np.where(totals > 0, totals, 1)


def _distances(first: Array, second: Array) -> Array:
    """The total variation distance between each item's two distributions."""
    return np.abs(first - second).sum(axis=1) / 2
