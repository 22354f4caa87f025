"""The human games that Mankewitz et al. (2021) released."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from pipeline import stats
from pipeline.errors import UserError, suggest
from pipeline.flowers.settings import CONDITIONS, Game, condition
from pipeline.io.rows import Row
from pipeline.io.tables import read_table

TABLES = "data/processed_data/joined_data"
AGENTS = "data/processed_data/RL_experiment_results.csv"
FILES = (*(f"{TABLES}/{name}.csv" for name in ("games", "rounds", "raw_chat")), AGENTS)
THEIR_GAME = Game(payoff="shared", language=True, players=3, flowers=6, rounds=1)
TRIALS = 24

_PAYOFFS = {"competCartel": "individual", "coopMulti": "shared"}
_IS_SPEECH = {"message": True, "selectionAlert": False}
_TRUTH = {"TRUE": True, "FALSE": False}


def read_trials(folder: Path) -> tuple[pd.DataFrame, dict[str, int]]:
    """A row for each trial of each complete game, and counts of what was left out."""
    if missing := [name for name in FILES if not (folder / name).is_file()]:
        raise UserError(
            f"{folder} is not the flowers release: it has no {missing[0]}.",
            "Set flowers.path to the release's top folder. `pragmeter stages=download` fetches it.",
        )
    counts = {"duplicate_rows": 0}

    def distinct(name: str, columns: Sequence[str]) -> list[Row]:
        rows = read_table(folder / TABLES / name, columns)
        kept = {tuple(row.cells.values()): row for row in rows}
        counts["duplicate_rows"] += len(rows) - len(kept)
        return list(kept.values())

    games: dict[str, Row] = {}
    for row in distinct("games.csv", ["gameid", "condition", "chatenabled", "gamelength"]):
        if games.setdefault(row["gameid"], row) is not row:
            raise UserError(
                f"{row.place}: an earlier row also describes this game.", "Delete one of them."
            )
    picks = distinct("rounds.csv", ["gameid", "trialnum", "playerutility"])
    chat = distinct("raw_chat.csv", ["gameid", "trialnum", "type", "text"])
    chat = [row for row in chat if _known(row, "type", _IS_SPEECH)]
    if stray := next((row for row in picks + chat if row["gameid"] not in games), None):
        raise UserError(
            f"{stray.place}: games.csv has no game {stray['gameid']}.",
            "Add it there, or delete the row.",
        )

    points = _by_trial(picks, [_number(row, "playerutility") for row in picks])
    words = (
        _by_trial(chat, [len(row.get("text").split()) for row in chat])
        .groupby(["game", "trial"])
        .sum()
    )
    complete = points[
        points.groupby("game")["value"].transform("size") == THEIR_GAME.players * TRIALS
    ]
    if complete.empty:
        raise UserError(
            f"{folder} holds no complete game.", "Such a game has 72 rows in rounds.csv."
        )
    table = complete.groupby(["game", "trial"]).sum().rename(columns={"value": "points"})
    table = table.assign(
        words=words["value"].reindex(table.index, fill_value=0).astype(int)
    ).reset_index()
    about = {name: _about(games[name]) for name in table["game"].unique()}
    table = table.join(pd.DataFrame.from_dict(about, orient="index"), on="game")
    return table, counts | {"incomplete_games": len(games) - len(about)}


def read_agents(folder: Path) -> dict[str, list[float]]:
    """The points of each run of the paper's own agents, by condition."""
    payoffs, languages = (
        {"ind": "individual", "joint": "shared"},
        {"contcomm": True, "nocomm": False},
    )
    runs: dict[str, dict[str, float]] = {}
    for row in read_table(
        folder / AGENTS, ["condition_raw", "languageconditionraw", "trial", "reward"]
    ):
        name = condition(
            _known(row, "condition_raw", payoffs), _known(row, "languageconditionraw", languages)
        )
        its = runs.setdefault(name, {})
        its[row["trial"]] = its.get(row["trial"], 0) + _number(row, "reward")
    return {name: list(its.values()) for name, its in runs.items()}


def by_game(trials: pd.DataFrame) -> pd.DataFrame:
    """Each game's points a trial, its words and its minutes."""
    how = {"condition": "first", "minutes": "first", "points": "mean", "words": "sum"}
    return trials.groupby("game").agg(how)


def summarise(trials: pd.DataFrame) -> dict[str, Any]:
    """The counts, Figure 3's means, and the trends of Figure 2 in the games with language."""
    games = by_game(trials)
    summary: dict[str, Any] = {"words": int(games["words"].sum())}
    for name in CONDITIONS:
        its = games[games["condition"] == name]
        points = stats.mean(its["points"])
        summary[name] = {
            "games": len(its),
            "points": points.value,
            "low": points.low,
            "high": points.high,
        }
        summary[name]["words"] = int(its["words"].sum())
    talk, talkers = (
        table[table["condition"].str.endswith("language")]
        for table in (trials, games.reset_index())
    )
    slopes = [np.polyfit(its["trial"], its["words"], 1)[0] for _, its in talk.groupby("game")]
    summary["groups_that_said_nothing"] = int((talkers["words"] == 0).sum())
    summary["trends"] = {
        "r_points_and_words": _correlation(talkers, "points", "words"),
        "r_points_and_minutes": _correlation(talkers, "points", "minutes"),
        "r_words_and_minutes": _correlation(talkers, "words", "minutes"),
        "r_points_and_trial": _correlation(talk, "points", "trial"),
        "change_in_words_a_trial": stats.mean(slopes),
    }
    return summary


def _correlation(table: pd.DataFrame, x: str, y: str) -> stats.Estimate:
    return stats.jackknife(
        lambda rows: stats.pearson(table[x][rows], table[y][rows]), table["game"], stats.CORRELATION
    )


def _by_trial(rows: Sequence[Row], values: Sequence[float]) -> pd.DataFrame:
    places = [(row["gameid"], int(_number(row, "trialnum")) + 1) for row in rows]
    return pd.DataFrame(places, columns=["game", "trial"]).assign(value=values)


def _about(game: Row) -> dict[str, Any]:
    name = condition(_known(game, "condition", _PAYOFFS), _known(game, "chatenabled", _TRUTH))
    return {"condition": name, "minutes": _number(game, "gamelength") / 60}


def _known(row: Row, column: str, meanings: dict[str, Any]) -> Any:
    for word, meaning in meanings.items():
        if word.lower() == row[column].lower():
            return meaning
    raise UserError(
        f"{row.place}: unknown {column} '{row[column]}'.", suggest(row[column], meanings)
    )


def _number(row: Row, column: str) -> float:
    text = row[column]
    try:
        value = float(text)
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        raise UserError(
            f"{row.place}: '{text}' under '{column}' is not a number.",
            "Write it with a decimal point.",
        )
    return value
