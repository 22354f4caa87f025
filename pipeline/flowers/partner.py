"""A model beside scripted partners, so that its listening and its speaking are measured apart.

A script tells the truth, believes what it is told, and knows nothing but its own view and the chat.
Each trial stands alone, and is also played with no message, and with a script in the model's seat.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from pipeline import stats
from pipeline.flowers.players import moves_of, speak
from pipeline.flowers.settings import LOW, Game, GamePrompts, PlayerSettings
from pipeline.flowers.table import LOOKS, Table, Trial
from pipeline.lm import Model

SEAT = 0  # the model's
GUESS = float(np.mean(LOW))  # what a script takes an unknown value to be
_KIND_OF_LOOK = {word: kind for kind, words in enumerate(LOOKS) for word in words}


def play(
    model: Model, game: Game, settings: PlayerSettings, prompts: GamePrompts, seed: int
) -> pd.DataFrame:
    """A row for each trial of each skill, `listening` and `speaking`.

    Args:
        model: The model in the first seat.
        game: The rules.
        settings: How the model speaks and moves. Each skill gets `games` × `trials` trials.
        prompts: The wording of the game.
        seed: It fixes the deals and the sampling.
    """

    def dealt() -> list[Table]:
        numbers = range(1, settings.games * settings.trials + 1)
        tables = [Table(game, prompts, 0, seed, number) for number in numbers]
        for table in tables:
            table.begin_trial()
        return tables

    speaking = dealt()
    speak(model, speaking, SEAT, prompts.speak, settings, seed)
    rows = [*_listening(model, dealt(), prompts.move, settings, seed), *map(_spoken, speaking)]
    return pd.DataFrame(rows)


def summarise(trials: pd.DataFrame) -> pd.DataFrame:
    """What messages add to the points of each `model` in each skill, and what they could add."""
    return pd.DataFrame(
        {
            "model": model,
            "skill": skill,
            "trials": len(rows),
            "points": stats.mean(rows["points"]),
            "gain": stats.mean(rows["points"] - rows["points_silent"]),
            "gain_of_a_script": stats.mean(rows["script_points"] - rows["script_points_silent"]),
            "true_values_told": int(rows["true_values"].sum()),
            "false_values_told": int(rows["false_values"].sum()),
            "invalid_moves": int(rows["invalid"].sum()),
        }
        for (model, skill), rows in trials.groupby(["model", "skill"], sort=False)
    )


def values_in(message: str, flowers: Sequence[str]) -> dict[int, int]:
    """The value that a message gives each flower, by the flower's place in `flowers`.

    A value is a number that follows, in the same sentence, words that fit just one flower.
    """
    told: dict[int, int] = {}
    looks: dict[int, str] = {}
    text = re.sub(r"(player|trial) \d+", "", message.lower())
    for token in re.findall(r"[a-z]+|\d{1,3}|[.!?;]", text):
        if token in _KIND_OF_LOOK:
            kind = _KIND_OF_LOOK[token]
            looks = {kind: token} if kind in looks else looks | {kind: token}
        elif not token.isalpha():
            fitting = [n for n, name in enumerate(flowers) if {*looks.values()} <= {*name.split()}]
            if token.isdecimal() and len(fitting) == 1:
                told[fitting[0]] = int(token)
            looks = {}
    return told


def _listening(
    model: Model, tables: Sequence[Table], task: str, settings: PlayerSettings, seed: int
) -> Iterator[dict[str, Any]]:
    """The partners pick by their own views, and tell their picks and the values that seat 1 lacks.

    The points are those of the model's own pick.
    """
    seats = [(table, SEAT) for table in tables]
    unaided = moves_of(model, seats, task, settings, seed, 0)
    for table in tables:
        trial = table.trials[0]
        hidden = set(range(len(trial.flowers))) - set(_seen(trial, SEAT))
        for player, pick in enumerate(_partners_picks(trial, {}), start=1):
            told = {n: value for n, value in _seen(trial, player).items() if n in hidden}
            hidden -= set(told)
            message = [_telling(trial, told), f"I will pick the {trial.flowers[pick]}."]
            trial.chat.append((player, " ".join(message).strip()))
    aided = moves_of(model, seats, task, settings, seed, 0)

    for table, before, after in zip(tables, unaided, aided, strict=True):
        trial = table.trials[0]
        taken, said = _partners_picks(trial, {}), "\n".join(trial.said())
        told = values_in(said, trial.flowers)
        picks = {
            name: None if move.place is None else trial.orders[SEAT][move.place]
            for name, move in {"points": after, "points_silent": before}.items()
        }
        picks["script_points"] = _best(trial, SEAT, told, taken)
        picks["script_points_silent"] = _best(trial, SEAT, {}, [])
        points = {name: _earned(trial, [pick, *taken])[SEAT] for name, pick in picks.items()}
        yield _row("listening", table, said, told, after.place is None) | points


def _spoken(table: Table) -> dict[str, Any]:
    """The model has written, and picks nothing. The points are those of its partners' picks."""
    trial = table.trials[0]
    [(_, said)] = trial.chat
    messages = {
        "points": said,
        "points_silent": "",
        "script_points": _telling(trial, _seen(trial, SEAT)),
        "script_points_silent": "",
    }
    points = {
        name: sum(_earned(trial, [None, *_partners_picks(trial, values_in(text, trial.flowers))]))
        for name, text in messages.items()
    }
    return _row("speaking", table, said, values_in(said, trial.flowers), False) | points


def _row(
    skill: str, table: Table, said: str, told: Mapping[int, int], invalid: bool
) -> dict[str, Any]:
    values = table.trials[0].deals.values[0].tolist()
    true_values = sum(values[flower] == value for flower, value in told.items())
    return {
        "skill": skill,
        "trial": table.number,
        "said": said,
        "true_values": true_values,
        "false_values": len(told) - true_values,
        "invalid": invalid,
    }


def _seen(trial: Trial, player: int) -> dict[int, int]:
    return {n: value for n, value in enumerate(trial.deals.seen_by(player)[0].tolist()) if value}


def _telling(trial: Trial, values: Mapping[int, int]) -> str:
    return " ".join(f"The {trial.flowers[n]} is worth {value}." for n, value in values.items())


def _best(trial: Trial, player: int, told: Mapping[int, int], taken: Sequence[int]) -> int:
    """The free flower that a script thinks is worth most. It trusts its eyes above its ears."""
    known = {**told, **_seen(trial, player)}
    free = [flower for flower in trial.orders[player] if flower not in taken]
    return max(free, key=lambda flower: known.get(flower, GUESS))


def _partners_picks(trial: Trial, told: Mapping[int, int]) -> list[int]:
    """The scripts pick in turn, and each knows the picks before its own."""
    taken: list[int] = []
    for player in range(1, len(trial.orders)):
        taken.append(_best(trial, player, told, taken))
    return taken


def _earned(trial: Trial, picks: list[int | None]) -> list[float]:
    return replace(trial, picks=picks).earned()
