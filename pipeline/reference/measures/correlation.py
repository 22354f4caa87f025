"""The thesis's measure: how the model's probabilities, and the controls', correlate with RSA's."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pipeline import stats
from pipeline.reference.scenes import GAME, SOURCES, from_source

SPEAKERS = ("model", "length", "literal", "other_target")


def join_scores(llm_scores: pd.DataFrame, rsa_scores: pd.DataFrame) -> pd.DataFrame:
    """The RSA speaker's `prob`, beside a column of log-probabilities for each of `SPEAKERS`."""
    key = [*GAME, "utterance"]
    table = rsa_scores.merge(
        llm_scores[[*key, "logprob_open", "logprob_open_other"]], on=key, validate="m:1"
    )
    brevity = 1 / table["utterance"].str.len()
    total = brevity.groupby([table[column] for column in ["meaning", *GAME]]).transform("sum")
    with np.errstate(divide="ignore"):
        table = table.assign(length=np.log(brevity / total), literal=np.log(table["prob_literal"]))
    return table.rename(columns={"logprob_open": "model", "logprob_open_other": "other_target"})


def per_game(scores: pd.DataFrame) -> pd.DataFrame:
    """Pearson's (PCC) and Spearman's (SRCC) correlation with RSA in each game.

    There is a row for each meaning function, source, speaker and game. A correlation that is
    undefined is NaN.
    """
    rows = []
    for meaning, source, table in _analyses(scores):
        prob = table["prob"].to_numpy()
        logprobs = table[list(SPEAKERS)].to_numpy().T
        for game, positions in table.groupby(GAME, sort=False).indices.items():
            game_rows = np.asarray(positions)
            for speaker, logprob in zip(SPEAKERS, logprobs, strict=True):
                kinds = _correlations(logprob[game_rows], prob[game_rows]).values()
                pcc, srcc = (correlate(slice(None)) for correlate in kinds)
                rows.append((meaning, source, speaker, *game, pcc, srcc))
    return pd.DataFrame(rows, columns=["meaning", "source", "speaker", *GAME, "pcc", "srcc"])


def summarise(scores: pd.DataFrame, games: pd.DataFrame, units: Mapping[str, str]) -> pd.DataFrame:
    """The thesis's Tables 4.2 (means over games) and 4.3 (pooled), with intervals over units.

    Args:
        scores: The table from `join_scores`.
        games: The table from `per_game`.
        units: The unit of each scene, by the scene's id. Matched scenes share a unit.
    """
    rows = []
    for meaning, source, table in _analyses(scores):
        prob = table["prob"].to_numpy()
        unit_of_row = table["scene"].map(units).factorize()[0]
        in_analysis = (games["meaning"] == meaning) & (games["source"] == source)
        for speaker in SPEAKERS:
            correlations = games[in_analysis & (games["speaker"] == speaker)]
            by_unit = correlations.groupby(correlations["scene"].map(units))
            row: dict[str, object] = {"meaning": meaning, "source": source, "speaker": speaker}
            for kind, pooled in _correlations(table[speaker].to_numpy(), prob).items():
                row[kind] = stats.mean(by_unit[kind].mean(), stats.CORRELATION)
                row[f"{kind}_sd"] = correlations[kind].std()
                row[f"pooled_{kind}"] = stats.jackknife(pooled, unit_of_row, stats.CORRELATION)
            row["games"] = len(correlations)
            row["undefined"] = int(correlations["pcc"].isna().sum())
            rows.append(row)
    return pd.DataFrame(rows)


def _analyses(scores: pd.DataFrame) -> list[tuple[str, str, pd.DataFrame]]:
    """Each meaning function and source that has any rows, with those rows."""
    analyses = [
        (str(meaning), source, from_source(table, source))
        for meaning, table in scores.groupby("meaning", sort=False)
        for source in (*SOURCES, "all")
    ]
    return [(meaning, source, rows) for meaning, source, rows in analyses if len(rows)]


def _correlations(
    logprob: NDArray[np.float64], prob: NDArray[np.float64]
) -> dict[str, Callable[[Any], float]]:
    """For each kind of correlation, a function that gives it within some rows."""

    def pcc(rows: Any) -> float:
        within = logprob[rows]
        if not np.isfinite(within).any():
            return np.nan
        # Scaling leaves the correlation as it is, and keeps the probabilities from underflowing.
        return stats.pearson(np.exp(within - within.max()), prob[rows])

    return {"pcc": pcc, "srcc": stats.spearman_within(logprob, prob)}
