"""The thesis's measure: how the model's probabilities correlate with the RSA speaker's, with controls."""

from collections.abc import Mapping
from functools import partial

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
    """PCC and SRCC for each meaning function, source, speaker and game; NaN where undefined."""
    rows = []
    for meaning, source, table in _analyses(scores):
        prob, logprobs = table["prob"].to_numpy(), table[list(SPEAKERS)].to_numpy().T
        for game, at in table.groupby(GAME, sort=False).indices.items():
            for speaker, logprob in zip(SPEAKERS, logprobs, strict=True):
                both = [_correlate(kind, logprob, prob, np.asarray(at)) for kind in ("pcc", "srcc")]
                rows.append((meaning, source, speaker, *game, *both))
    return pd.DataFrame(rows, columns=["meaning", "source", "speaker", *GAME, "pcc", "srcc"])


def summarise(scores: pd.DataFrame, games: pd.DataFrame, units: Mapping[str, str]) -> pd.DataFrame:
    """The thesis's Tables 4.2 (means over games) and 4.3 (pooled), with intervals over the scenes' `units`."""
    rows = []
    for meaning, source, table in _analyses(scores):
        unit_of_row = table["scene"].map(units).factorize()[0]
        for speaker in SPEAKERS:
            its = games[
                (games["meaning"] == meaning)
                & (games["source"] == source)
                & (games["speaker"] == speaker)
            ]
            row: dict[str, object] = {"meaning": meaning, "source": source, "speaker": speaker}
            for kind in ("pcc", "srcc"):
                pooled = partial(
                    _correlate, kind, table[speaker].to_numpy(), table["prob"].to_numpy()
                )
                row[kind] = stats.mean(
                    its.groupby(its["scene"].map(units))[kind].mean(), stats.CORRELATION
                )
                row[f"{kind}_sd"] = its[kind].std()
                row[f"pooled_{kind}"] = stats.jackknife(pooled, unit_of_row, stats.CORRELATION)
            rows.append(row | {"games": len(its), "undefined": int(its["pcc"].isna().sum())})
    return pd.DataFrame(rows)


def _analyses(scores: pd.DataFrame) -> list[tuple[str, str, pd.DataFrame]]:
    """The rows of each meaning function and source."""
    found = [
        (str(meaning), source, from_source(table, source))
        for meaning, table in scores.groupby("meaning", sort=False)
        for source in (*SOURCES, "all")
    ]
    return [analysis for analysis in found if len(analysis[2])]


def _correlate(
    kind: str, logprob: NDArray[np.float64], prob: NDArray[np.float64], rows: np.ndarray
) -> float:
    logprob, prob = logprob[rows], prob[rows]
    if not np.isfinite(logprob).any():
        return np.nan
    if kind == "srcc":
        return stats.spearman(logprob, prob)
    return stats.pearson(
        np.exp(logprob - logprob.max()), prob
    )  # scaled, so that it cannot underflow
