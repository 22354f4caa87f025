"""The human games that Mankewitz et al. (2021) released."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from pipeline import stats
from pipeline.errors import UserError, suggest
from pipeline.flowers.settings import CONDITIONS, PAYOFFS, Game, condition
from pipeline.io.rows import Row
from pipeline.io.tables import read_table

TABLES = "data/processed_data/joined_data"
AGENTS = "data/processed_data/RL_experiment_results.csv"
FILES = (*(f"{TABLES}/{name}.csv" for name in ("games", "rounds", "raw_chat")), AGENTS)
THEIR_GAME = Game(payoff="shared", language=True, players=3, flowers=6, rounds=1)
TRIALS = 24

_PAYOFFS = {"competCartel": "individual", "coopMulti": "shared"}
_AGENT_PAYOFFS = {"ind": "individual", "joint": "shared"}
_AGENT_LANGUAGE = {"contcomm": True, "nocomm": False}
_IS_SPEECH = {"message": True, "selectionAlert": False}
_TRUTH = {"TRUE": True, "FALSE": False}


def read_trials(folder: Path) -> tuple[pd.DataFrame, dict[str, int]]:
    """A row for each trial of each complete game, and counts of what was left out."""
    if missing := [name for name in FILES if not (folder / name).is_file()]:
        raise UserError(
            f"{folder} is not the flowers release: it has no {missing[0]}.",
            "Set flowers.path to the release's top folder. `pragmeter stages=download` fetches it.",
        )
    left_out = {"duplicate_rows": 0}

    def distinct_rows(name: str, columns: Sequence[str]) -> list[Row]:
        rows = read_table(folder / TABLES / name, columns)
        kept = {tuple(row.cells.values()): row for row in rows}
        left_out["duplicate_rows"] += len(rows) - len(kept)
        return list(kept.values())

    games = _by_id(distinct_rows("games.csv", ["gameid", "condition", "chatenabled", "gamelength"]))
    picks = distinct_rows("rounds.csv", ["gameid", "trialnum", "playerutility"])
    chat = distinct_rows("raw_chat.csv", ["gameid", "trialnum", "type", "text"])
    messages = [row for row in chat if _meaning(row, "type", _IS_SPEECH)]
    for row in picks + messages:
        if row["gameid"] not in games:
            raise UserError(
                f"{row.place}: games.csv has no game {row['gameid']}.",
                "Add it there, or delete the row.",
            )

    trials = _complete_trials(picks, messages)
    if trials.empty:
        raise UserError(
            f"{folder} holds no complete game.", "Such a game has 72 rows in rounds.csv."
        )
    details = {name: _details(games[name]) for name in trials["game"].unique()}
    trials = trials.join(pd.DataFrame.from_dict(details, orient="index"), on="game")
    return trials, left_out | {"incomplete_games": len(games) - len(details)}


def _by_id(rows: Sequence[Row]) -> dict[str, Row]:
    """The rows of games.csv, by the game that each describes."""
    games: dict[str, Row] = {}
    for row in rows:
        if row["gameid"] in games:
            raise UserError(
                f"{row.place}: an earlier row also describes this game.", "Delete one of them."
            )
        games[row["gameid"]] = row
    return games


def _complete_trials(picks: Sequence[Row], messages: Sequence[Row]) -> pd.DataFrame:
    """Each trial's points and words, summed over players, in the games that lack no pick."""
    points = _by_trial(picks, [_number(row, "playerutility") for row in picks])
    lengths = _by_trial(messages, [len(row.get("text").split()) for row in messages])
    picks_in_game = points.groupby("game")["value"].transform("size")
    complete = points[picks_in_game == THEIR_GAME.players * TRIALS]

    trials = complete.groupby(["game", "trial"]).sum().rename(columns={"value": "points"})
    words = lengths.groupby(["game", "trial"]).sum()["value"]
    trials["words"] = words.reindex(trials.index, fill_value=0).astype(int)
    return trials.reset_index()


def read_agents(folder: Path) -> dict[str, list[float]]:
    """The points of each run of the paper's own agents, by condition."""
    columns = ["condition_raw", "languageconditionraw", "trial", "reward"]
    by_condition: dict[str, dict[str, float]] = {}
    for row in read_table(folder / AGENTS, columns):
        payoff = _meaning(row, "condition_raw", _AGENT_PAYOFFS)
        language = _meaning(row, "languageconditionraw", _AGENT_LANGUAGE)
        points = by_condition.setdefault(condition(payoff, language), {})
        run = row["trial"]
        points[run] = points.get(run, 0) + _number(row, "reward")
    return {name: list(points.values()) for name, points in by_condition.items()}


def by_game(trials: pd.DataFrame) -> pd.DataFrame:
    """Each game's points a trial, its words and its minutes."""
    how = {"condition": "first", "minutes": "first", "points": "mean", "words": "sum"}
    return trials.groupby("game").agg(how)


def summarise(trials: pd.DataFrame) -> dict[str, Any]:
    """The counts, Figure 3's means, Figure 2's trends, and the effect of the payoff on words.

    `trends` is over the games with language, and `trends_in_all_games` takes in the silent ones.
    """
    games = by_game(trials)
    summary: dict[str, Any] = {"words": int(games["words"].sum())}
    for name in CONDITIONS:
        in_condition = games[games["condition"] == name]
        points = stats.mean(in_condition["points"])
        summary[name] = {
            "games": len(in_condition),
            "points": points.value,
            "low": points.low,
            "high": points.high,
            "words": int(in_condition["words"].sum()),
        }

    chat_trials = _with_language(trials)
    chat_games = _with_language(games.reset_index())
    slopes = [
        np.polyfit(game["trial"], game["words"], 1)[0] for _, game in chat_trials.groupby("game")
    ]
    summary["groups_that_said_nothing"] = int((chat_games["words"] == 0).sum())
    summary["trends"] = _correlations(chat_games, chat_trials)
    summary["trends"]["change_in_words_a_trial"] = stats.mean(slopes)
    summary["trends_in_all_games"] = _correlations(games.reset_index(), trials)
    words = [games["words"][games["condition"] == f"{payoff}_language"] for payoff in PAYOFFS]
    summary["more_words_if_individual"] = stats.contrast(words, [1, -1])
    return summary


def _correlations(games: pd.DataFrame, trials: pd.DataFrame) -> dict[str, stats.Estimate]:
    return {
        "r_points_and_words": _correlation(games, "points", "words"),
        "r_points_and_minutes": _correlation(games, "points", "minutes"),
        "r_words_and_minutes": _correlation(games, "words", "minutes"),
        "r_points_and_trial": _correlation(trials, "points", "trial"),
    }


def _with_language(table: pd.DataFrame) -> pd.DataFrame:
    return table[table["condition"].str.endswith("language")]


def _correlation(table: pd.DataFrame, x: str, y: str) -> stats.Estimate:
    """Pearson's r between two columns, with an interval over games."""
    return stats.jackknife(
        lambda rows: stats.pearson(table[x][rows], table[y][rows]), table["game"], stats.CORRELATION
    )


def _by_trial(rows: Sequence[Row], values: Sequence[float]) -> pd.DataFrame:
    """A table of each row's game, trial and value. The release counts trials from 0, not 1."""
    places = [(row["gameid"], int(_number(row, "trialnum")) + 1) for row in rows]
    return pd.DataFrame(places, columns=["game", "trial"]).assign(value=values)


def _details(game: Row) -> dict[str, Any]:
    payoff = _meaning(game, "condition", _PAYOFFS)
    language = _meaning(game, "chatenabled", _TRUTH)
    return {"condition": condition(payoff, language), "minutes": _number(game, "gamelength") / 60}


def _meaning(row: Row, column: str, meanings: dict[str, Any]) -> Any:
    """What the word in a cell stands for, ignoring case."""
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
