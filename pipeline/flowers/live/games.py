"""Reading the table of games that the server writes."""

from pathlib import Path

import pandas as pd

from pipeline import stats
from pipeline.errors import Problems, UserError, suggest
from pipeline.flowers.settings import CONDITIONS
from pipeline.io.answers import ANSWERED_BY, MODEL, PERSON, TEST, answered_by, read_as_typed
from pipeline.io.rows import Row

_NUMBERS = ("trial", "player", "flowers", "words", "earned")
_REQUIRED = ("participant", ANSWERED_BY, "game", "condition", *_NUMBERS)


def read_trials(path: Path) -> pd.DataFrame:
    """A row for each trial of each game, with its points and words summed over the players.

    `who` names the kinds of player in the game, so that no model's or test's points pass for
    people's. `points_of_a_person` and `points_of_a_model` are means over such seats.
    """
    rows = read_as_typed(path, _REQUIRED)
    if not rows:
        raise UserError(f"{path} has no game yet.", "Wait until a group has finished.")
    moves = []
    with Problems() as problems:
        for row in rows:
            with problems.noting():
                moves.append(_move(row))
    table = pd.DataFrame(moves)
    return pd.concat([_trials_of(game) for _, game in table.groupby("game", sort=False)])


def summarise(trials: pd.DataFrame) -> pd.DataFrame:
    """Means over games, for each kind of group and each condition."""
    rows = []
    for (who, condition), played in trials.groupby(["who", "condition"]):
        games = played.groupby("game").mean(numeric_only=True)
        row = {"who": who, "condition": condition, "games": len(games)}
        row |= {"points": stats.mean(games["points"])}
        row |= {"words_a_trial": stats.mean(games["words"], (0, float("inf")))}
        for seat in ("points_of_a_person", "points_of_a_model"):
            row[seat] = stats.mean(games[seat].dropna())
        rows.append(row | {"missed_picks": int(played["missed_picks"].sum())})
    return pd.DataFrame(rows)


def _move(row: Row) -> dict[str, object]:
    if (condition := row["condition"].lower()) not in CONDITIONS:
        problem = f"{row.place}: unknown condition '{condition}'."
        raise UserError(problem, suggest(condition, CONDITIONS))
    words = {"condition": condition, ANSWERED_BY: answered_by(row)}
    names = {"place": row.place, "game": row["game"], "participant": row["participant"]}
    numbers = {column: row.number(column) for column in _NUMBERS}
    return {
        **names,
        **words,
        **numbers,
        "is_missed": "flower" in row.cells and not row.get("flower"),
    }


def _trials_of(moves: pd.DataFrame) -> pd.DataFrame:
    players, first = moves["player"].nunique(), moves.iloc[0]
    is_whole = len(moves) == players * moves["trial"].nunique()
    if not is_whole or moves.duplicated(["trial", "player"]).any():
        raise UserError(
            f"{first['place']}: game {first['game']} does not have just one row for each player "
            "in each trial.",
            "Delete all the rows of that game, or restore them.",
        )
    is_model, kinds = moves[ANSWERED_BY] == MODEL, set(moves[ANSWERED_BY])
    who = ["test runs"] if TEST in kinds else ["your participants"] * (PERSON in kinds)
    seats = moves[is_model].drop_duplicates("player")["participant"].value_counts()
    who += [name if count == 1 else f"{count} seats of {name}" for name, count in seats.items()]
    by_trial = moves.assign(
        of_person=moves["earned"].where(moves[ANSWERED_BY] == PERSON),
        of_model=moves["earned"].where(is_model),
    ).groupby(moves["trial"].astype(int))
    trials = by_trial.agg(
        points=("earned", "sum"),
        words=("words", "sum"),
        points_of_a_person=("of_person", "mean"),
        points_of_a_model=("of_model", "mean"),
        missed_picks=("is_missed", "sum"),
    )
    about = {"game": first["game"], "condition": first["condition"], "who": " with ".join(who)}
    return trials.reset_index().assign(**about, players=players, flowers=int(first["flowers"]))
