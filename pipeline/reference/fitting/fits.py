"""Fitting every speaker to one experiment's people or model, and comparing the speakers."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd
import scipy
from tqdm import tqdm

from pipeline import registry
from pipeline.errors import UserError, suggest
from pipeline.io import notices
from pipeline.io.files import digest
from pipeline.reference.fitting import plugins, speakers
from pipeline.reference.fitting.games import Games, Indices, games_of
from pipeline.reference.fitting.likelihood import Choices, Likelihood
from pipeline.reference.fitting.norms import Norms
from pipeline.reference.production.design import Experiment
from pipeline.reference.production.model import Sayings
from pipeline.rsa import Array
from pipeline.stats import Crossing, Estimate

OURS = ("literal", "rsa", "continuous", "incremental_rsa", "incremental_algorithm", "typicality")
# The columns of fits.parquet that come before the parameters, and those of predictions.parquet
FIT = [
    *("experiment", "of", "speaker", "n", "parameters", "loglik", "loglik_held_out"),
    *("behind", "behind_low", "behind_high", "standing", "loglik_ceiling", "order", "trade_offs"),
]
PREDICTION = ["experiment", "of", "speaker", "scene", "target_id", "attribute", "prob"]
RARE = 0.05  # the least share of choices that makes saying nothing a candidate
_SAME = 0.01  # log-likelihoods that differ by less are equal


@dataclass(frozen=True)
class Fit:
    """One speaker, fitted."""

    likelihood: Likelihood  # of its best version
    point: Array
    loglik: float
    held_out: Array  # each choice's log-likelihood, under a fit without the choice's item


def of_people(experiment: Experiment, norms: Norms) -> tuple[Games, Choices]:
    """People's choices, one for each answer."""
    rows = experiment.rows
    said = [{mentions: 1.0} for mentions in rows["mentions"]]
    games, choices = _choices(experiment, rows, said, norms)
    if lost := len(rows) - len(choices.game):
        notices.warn(
            f"Answers that name none of {', '.join(experiment.compared)} are rare ({lost} of "
            f"{len(rows):,}), so the fits leave them out. They still count in the rates."
        )
    return games, choices


def of_model(experiment: Experiment, sayings: Sayings, norms: Norms) -> tuple[Games, Choices]:
    """The model's choices, one for each game in which it says something true."""
    rows = experiment.rows.drop_duplicates(["scene", "target_id"]).assign(participant="model")
    said = [sayings.get(game, {}) for game in zip(rows["scene"], rows["target_id"], strict=True)]
    played = [sum(probs.values()) > 0 for probs in said]
    return _choices(experiment, rows[played], list(compress(said, played)), norms)


def check_names(names: Iterable[str]) -> None:
    """Refuse a speaker that is neither ours nor registered."""
    known = [*OURS, *registry.values("speaker")]
    if unknown := [name for name in names if name not in known]:
        raise UserError(f"fit.speakers: there is no '{unknown[0]}'.", suggest(unknown[0], known))


def fit_speakers(
    games: Games, choices: Choices, names: Sequence[str] | None, folds: int, seed: int
) -> dict[str, Fit]:
    """Fit each speaker to all the choices, and to the choices outside each fold of the items.

    Args:
        games: The games, from `of_people` or `of_model`.
        choices: What was chosen in them.
        names: The speakers. By default, they are ours and those of plugins.
        folds: Into how many parts the items are cut.
        seed: Decides the cut.
    """
    theories = speakers.theories(games, choices.shares.sum(axis=0) @ games.says)
    plugin_names = [entry.name for entry in registry.entries("speaker") if entry.code]
    items = range(choices.crossing.items.max() + 1)
    ranks = np.argsort(np.argsort([digest([seed, item]) for item in items]))
    fold = (ranks % folds)[choices.crossing.items]
    fits = {}
    for name in names or dict.fromkeys([*theories, *plugin_names]):
        if name in plugin_names or name not in OURS:
            theories[name] = [plugins.theory_of(registry.get("speaker", name), games)]
        if name in theories:  # `typicality` is not, in an experiment with no norms
            fits[name] = _fit([Likelihood(x, games, choices) for x in theories[name]], fold)
    return fits


def standings(fits: Mapping[str, Fit], crossing: Crossing) -> dict[str, tuple[Estimate, str]]:
    """How far each speaker is behind on held-out items, and whether that is clear.

    The `best` has the highest held-out log-likelihood, or the fewest parameters among equals.
    Another speaker is `tied` if the interval of its distance reaches 0, and otherwise `behind`.
    """
    if not fits or np.isnan(next(iter(fits.values())).held_out).any():
        return dict.fromkeys(fits, (Estimate(), ""))
    top = max((fit.held_out for fit in fits.values()), key=np.sum)
    gaps = {
        name: crossing.estimate((top - fit.held_out).sum(), top - fit.held_out)
        for name, fit in fits.items()
    }
    close = [
        name for name, x in gaps.items() if ((x.value if x.low is None else x.low) or 0) < _SAME
    ]
    equals = [name for name, fit in fits.items() if (top - fit.held_out).sum() < _SAME]
    best = min(equals, key=lambda name: len(fits[name].point))
    return {
        name: (gap, "best" if name == best else "tied" if name in close else "behind")
        for name, gap in gaps.items()
    }


def tables(
    of: str, games: Games, choices: Choices, fits: Mapping[str, Fit]
) -> tuple[list[dict[str, Any]], list[pd.DataFrame]]:
    """The rows of fits.parquet, and each speaker's part of predictions.parquet."""
    rows, predictions = [], []
    experiment = games.experiment
    ranked, ceiling = standings(fits, choices.crossing), _ceiling(games, choices)
    progress = tqdm(fits.items(), desc=f"intervals for {of}", disable=None, leave=False)
    for name, fit in progress:
        estimates, trade_offs = fit.likelihood.intervals(fit.point)
        behind, standing = ranked[name]
        names = {"experiment": experiment.name, "of": of, "speaker": name}
        row = names | {
            "n": len(choices.game),
            "parameters": len(estimates),
            "loglik": fit.loglik,
            "loglik_held_out": fit.held_out.sum(),
            "standing": standing,
            "loglik_ceiling": ceiling,
            "order": ", ".join(fit.likelihood.theory.order),
            "trade_offs": "; ".join(" and ".join(pair) for pair in trade_offs),
        }
        for column, estimate in ({"behind": behind} | estimates).items():
            ends = {f"{column}_low": estimate.low, f"{column}_high": estimate.high}
            row |= {column: estimate.value} | ends
        rows.append(row)
        index = pd.MultiIndex.from_tuples(list(games.ids), names=["scene", "target_id"])
        rates = pd.DataFrame(fit.likelihood.probs(fit.point) @ games.says, index, games.attributes)
        long = rates.melt(var_name="attribute", value_name="prob", ignore_index=False)
        predictions.append(long.reset_index().assign(**names)[PREDICTION])
    return rows, predictions


def _choices(
    experiment: Experiment,
    rows: pd.DataFrame,
    said: Sequence[Mapping[frozenset[str], float]],
    norms: Norms,
) -> tuple[Games, Choices]:
    names = frozenset(experiment.compared)
    # One slip would otherwise add a candidate to every game, and could decide which speaker wins.
    naming = [{x: p for x, p in probs.items() if x & names and p > 0} for probs in said]
    kept = [sum(x.values()) / sum(probs.values()) for x, probs in zip(naming, said, strict=True)]
    if 1 - np.mean(kept) < RARE:
        rows, said = rows[np.array(kept) > 0], [probs for probs in naming if probs]
    distinct = {mentions & names for probs in said for mentions, p in probs.items() if p > 0}
    games = games_of(experiment, distinct, norms)
    columns = {utterance: index for index, utterance in enumerate(games.utterances)}
    shares = np.zeros((len(said), len(columns)))
    for choice, probs in enumerate(said):
        for mentions, prob in probs.items():
            if prob > 0:
                shares[choice, columns[mentions & names]] += prob
    places = {game: index for index, game in enumerate(games.ids)}
    game = np.array([places[x] for x in zip(rows["scene"], rows["target_id"], strict=True)])
    crossing = Crossing.of(rows["participant"], rows["item"])
    return games, Choices(game, shares / shares.sum(axis=1, keepdims=True), crossing)


def _fit(versions: Sequence[Likelihood], fold: Indices) -> Fit:
    """The best of a speaker's versions. Each fold chooses among the versions anew."""
    tops = [version.best() for version in versions]
    held_out = np.full(len(fold), np.nan)
    for number in range(fold.max() + 1 if fold.any() else 0):
        refits = [x.best(fold != number, top[0]) for x, top in zip(versions, tops, strict=True)]
        best = _first_best(refits)
        held_out[fold == number] = versions[best].of_each(refits[best][0])[fold == number]
    best = _first_best(tops)
    return Fit(versions[best], *tops[best], held_out)


def _first_best(tops: Sequence[tuple[Array, float]]) -> int:
    """The first version that fits as well as any, so that rounding does not choose."""
    logliks = np.array([loglik for _, loglik in tops])
    return int(np.argmax(logliks > logliks.max() - _SAME))


def _ceiling(games: Games, choices: Choices) -> float:
    """The log-likelihood of each structure's own frequencies, which no speaker of ours can pass
    without norms of typicality."""
    structure = games.distinct(with_typicality=False)[1]
    counts = pd.DataFrame(choices.shares).groupby(structure[choices.game]).sum().to_numpy()
    return float(scipy.special.xlogy(counts, counts / counts.sum(axis=1, keepdims=True)).sum())
