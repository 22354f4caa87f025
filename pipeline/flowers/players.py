"""Language models as players. All games go in step, so that each call holds a question from every game."""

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
    answer: str | None  # if it was written
    place: int | None  # in the player's own list; None if the move is invalid


def play(
    model: Model, game: Game, settings: PlayerSettings, prompts: GamePrompts, seed: int
) -> tuple[pd.DataFrame, str]:
    """A row for each move of each player, and the transcript. The model plays every seat, and no seat sees another."""
    tables = [
        Table(game, prompts, settings.window, seed, number + 1) for number in range(settings.games)
    ]
    rows: list[dict[str, Any]] = []
    for number in trange(settings.trials, desc="trial", delay=1, mininterval=5):
        for table in tables:
            table.begin_trial()
        for turn in range(game.rounds * game.players if game.language else 0):
            speaker = (number + turn) % game.players  # who opens goes round
            asked = [
                _prompt(model, table, speaker, prompts.speak, settings.max_tokens)
                for table in tables
            ]
            texts = model.generate(
                [Question(text, seed) for text in asked], settings.max_tokens, settings.temperature
            )
            for table, text in zip(tables, texts, strict=True):
                table.trials[-1].chat.append((speaker, " ".join(text.split())))

        seats = [(table, player) for table in tables for player in range(game.players)]
        asked = [_prompt(model, *seat, prompts.move, options.ANSWER_TOKENS) for seat in seats]
        moves = _moves(model, asked, game, settings, seed, number)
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
        "invalid": ("valid", lambda x: (~x).sum()),
    }
    return moves.groupby(["condition", "game", "trial"]).agg(**columns).reset_index()


def _prompt(model: Model, table: Table, player: int, task: str, answer_tokens: int) -> str:
    text = table.prompt(player, task)
    if isinstance(model, LanguageModel) and not model.fits(model.prompt(text), "", answer_tokens):
        raise UserError(
            f"In trial {len(table.trials)}, the prompt of player {player + 1} is too long for {model.spec.label}.",
            "Lower players.window or players.max_tokens, or use a model with a longer context.",
        )
    return text


def _moves(
    model: Model, asked: Sequence[str], game: Game, settings: PlayerSettings, seed: int, trial: int
) -> list[_Move]:
    if isinstance(model, LanguageModel) and settings.moves == "auto":
        picks = options.pick(model, [(prompt, game.flowers) for prompt in asked])
    else:
        answers = model.generate(
            [Question(text, seed) for text in asked], options.ANSWER_TOKENS, settings.temperature
        )
        picks = [options.read_number(answer, game.flowers) for answer in answers]
    moves = []
    for n, (prompt, pick) in enumerate(zip(asked, picks, strict=True)):
        noise = settings.temperature * np.random.default_rng([seed, trial, n]).gumbel(
            size=game.flowers
        )
        with np.errstate(
            divide="ignore"
        ):  # the largest log-probability plus Gumbel noise is a sample
            place = int(np.argmax(np.log(pick.probs) + noise))
        moves.append(_Move(prompt, pick.answer, None if np.isnan(pick.probs).any() else place))
    return moves


def _finish_trial(table: Table, moves: Sequence[_Move]) -> Iterator[dict[str, Any]]:
    trial = table.trials[-1]
    trial.picks = [
        None if move.place is None else trial.orders[n][move.place] for n, move in enumerate(moves)
    ]
    for n, (move, pick) in enumerate(zip(moves, trial.picks, strict=True)):
        said = "\n".join(text for speaker, text in trial.chat if speaker == n)
        yield {
            **{
                "condition": table.game.condition,
                "game": table.number,
                "trial": trial.number,
                "player": n + 1,
            },
            **{
                "said": said,
                "words": len(said.split()),
                "prompt": move.prompt,
                "answer": move.answer,
            },
            **{"valid": pick is not None, "flower": None if pick is None else trial.flowers[pick]},
            **{"earned": trial.earned()[n], "paid": trial.paid(table.game)[n]},
        }
