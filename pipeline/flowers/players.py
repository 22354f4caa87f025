"""Language models as players.

All games go in step, so that each call to the model holds a question from every game.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from tqdm import trange

from pipeline.errors import UserError
from pipeline.flowers.settings import Game, GamePrompts, PlayerSettings
from pipeline.flowers.table import Table
from pipeline.lm import LanguageModel, Model, Question, options


@dataclass(frozen=True)
class _Move:
    prompt: str
    answer: str | None  # None unless the model wrote its answer out
    place: int | None  # in the player's own list; None if the move is invalid


def play(
    model: Model, game: Game, settings: PlayerSettings, prompts: GamePrompts, seed: int
) -> tuple[pd.DataFrame, str]:
    """Have a model play every seat of some games. No seat sees another's prompt.

    Args:
        model: The model that plays.
        game: The rules and the condition.
        settings: How many games and trials to play, and how the model speaks and moves.
        prompts: The wording of the game.
        seed: It fixes the deals and the sampling.

    Returns:
        A table with a row for each move of each player, and the transcript.
    """
    tables = [
        Table(game, prompts, settings.window, seed, number + 1) for number in range(settings.games)
    ]
    seats = [(table, player) for table in tables for player in range(game.players)]
    turns = game.rounds * game.players if game.language else 0
    rows: list[dict[str, Any]] = []
    for trial_index in trange(settings.trials, desc="trial", delay=1, mininterval=5):
        for table in tables:
            table.begin_trial()
        for turn in range(turns):
            speaker = (trial_index + turn) % game.players  # each trial has the next player open
            speak(model, tables, speaker, prompts.speak, settings, seed)

        moves = moves_of(model, seats, prompts.move, settings, seed, trial_index)
        for n, table in enumerate(tables):
            rows += _finish_trial(table, moves[n * game.players : (n + 1) * game.players])
    transcript = [
        f"Game {table.number}, {trial.record()}\n" for table in tables for trial in table.trials
    ]
    return pd.DataFrame(rows).astype({"answer": "str", "flower": "str"}), "\n".join(transcript)


def by_trial(moves: pd.DataFrame) -> pd.DataFrame:
    """Each trial's points and words, summed over players, and its number of invalid moves."""
    columns = {
        "points": ("earned", "sum"),
        "words": ("words", "sum"),
        "invalid": ("valid", lambda valid: (~valid).sum()),
    }
    return moves.groupby(["condition", "game", "trial"]).agg(**columns).reset_index()


def _prompt(model: Model, table: Table, player: int, task: str, answer_tokens: int) -> str:
    text = table.prompt(player, task)
    if isinstance(model, LanguageModel) and not model.fits(model.prompt(text), "", answer_tokens):
        raise UserError(
            f"In trial {len(table.trials)}, the prompt of player {player + 1} is too long for "
            f"{model.spec.label}.",
            "Lower players.window or players.max_tokens, or use a model with a longer context.",
        )
    return text


def speak(
    model: Model,
    tables: Sequence[Table],
    speaker: int,
    task: str,
    settings: PlayerSettings,
    seed: int,
) -> None:
    """Add one player's message to the chat of every game."""
    questions = [
        Question(_prompt(model, table, speaker, task, settings.max_tokens), seed)
        for table in tables
    ]
    messages = model.generate(questions, settings.max_tokens, settings.temperature)
    for table, message in zip(tables, messages, strict=True):
        table.trials[-1].chat.append((speaker, " ".join(message.split())))


def moves_of(
    model: Model,
    seats: Sequence[tuple[Table, int]],
    task: str,
    settings: PlayerSettings,
    seed: int,
    trial_index: int,
) -> list[_Move]:
    """Each seat's move, sampled from the model's probabilities or read from what it writes."""
    game = seats[0][0].game
    prompts = [_prompt(model, *seat, task, options.ANSWER_TOKENS) for seat in seats]
    if isinstance(model, LanguageModel) and settings.moves == "auto":
        picks = options.pick(model, [(prompt, game.flowers) for prompt in prompts])
    else:
        questions = [Question(prompt, seed) for prompt in prompts]
        answers = model.answer(questions, options.ANSWER_TOKENS, settings.temperature)
        picks = [options.read_number(answer, game.flowers) for answer in answers]
    moves = []
    for seat, (prompt, pick) in enumerate(zip(prompts, picks, strict=True)):
        # Adding Gumbel noise to log-probabilities and taking the largest draws a sample.
        rng = np.random.default_rng([seed, trial_index, seat])
        noise = settings.temperature * rng.gumbel(size=game.flowers)
        with np.errstate(divide="ignore"):
            place = int(np.argmax(np.log(pick.probs) + noise))
        is_invalid = np.isnan(pick.probs).any()
        moves.append(_Move(prompt, pick.answer, None if is_invalid else place))
    return moves


def _finish_trial(table: Table, moves: Sequence[_Move]) -> Iterator[dict[str, Any]]:
    """Record the picks of a game's current trial, and yield a row for each player."""
    trial = table.trials[-1]
    trial.picks = [
        None if move.place is None else trial.orders[player][move.place]
        for player, move in enumerate(moves)
    ]
    for player, (move, pick) in enumerate(zip(moves, trial.picks, strict=True)):
        messages = "\n".join(text for speaker, text in trial.chat if speaker == player)
        yield {
            "condition": table.game.condition,
            "game": table.number,
            "trial": trial.number,
            "player": player + 1,
            "said": messages,
            "words": len(messages.split()),
            "prompt": move.prompt,
            "answer": move.answer,
            "valid": pick is not None,
            "flower": None if pick is None else trial.flowers[pick],
            "earned": trial.earned()[player],
            "paid": trial.paid(table.game)[player],
        }
