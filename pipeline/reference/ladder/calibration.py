"""Two real speakers of known nature: adapters trained to follow, and to ignore, a listener's need.

Both train on the same word-matched scenes, and say the noun and one attribute. The second chooses
that attribute by a coin, so its descriptions are as long, as true and as varied as the first's.
"""

import random
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from pipeline.lm import LanguageModel
from pipeline.reference.domain import Domain
from pipeline.reference.ladder import speakers
from pipeline.reference.ladder.rungs import Contrast, contrasts
from pipeline.reference.ladder.trials import Trial
from pipeline.reference.speaking.conversations import Wording
from pipeline.reference.speaking.games import Game
from pipeline.reference.speaking.prompts import Prompts
from pipeline.reference.speaking.sums import sum_over_forms
from pipeline.train.plan import Job, TrainingSettings, plan

FOLLOWS_NEED = {"need_only_adapter": True, "need_blind_adapter": False}

Lesson = list[tuple[Game, str]]  # the two games of a pair, each with what is said in it


def lessons(
    vocabulary: Domain, wording: Wording, pairs: int, follows_need: bool, seed: int
) -> list[Lesson]:
    """Word-matched pairs of three objects, with a description for each scene.

    Args:
        vocabulary: The attributes and words to train on.
        wording: How each game is put to the model.
        pairs: How many pairs to make.
        follows_need: Whether a description names the needed attribute, or one drawn at random.
        seed: Decides the scenes and the draws.
    """
    rng = random.Random(f"{seed}/calibration")

    def lesson(contrast: Contrast) -> Lesson:
        described = []
        for scene, game in enumerate(_games(contrast, wording)):
            needed = [name for name, needing in contrast.needed_in.items() if needing == scene]
            attribute = rng.choice(needed if follows_need else list(contrast.needed_in))
            named = (vocabulary.noun, attribute)
            features = [(name, value) for name, value in game.target.features if name in named]
            described.append((game, vocabulary.describe(features)))
        return described

    return [lesson(contrast) for contrast in contrasts("three", True, vocabulary, pairs, seed)]


def train(
    lm: LanguageModel,
    taught: Sequence[Lesson],
    prompts: Prompts,
    settings: TrainingSettings,
    job: Job,
    to: Path,
) -> dict[str, int]:
    """Train an adapter to give each description and then stop. Returns the counts of the training.

    Args:
        lm: The model to adapt.
        taught: The games and their descriptions, from `lessons`.
        prompts: The wordings of the question.
        settings: How to train.
        job: The seed, and where the training runs and keeps its checkpoints.
        to: The folder in which to save the adapter.
    """
    from pipeline.train.lora import Learner

    def example(game: Game, description: str) -> Any:
        prompt, answer = lm.text.split(game.prompt(lm, prompts), lm.literal(description))
        ending = lm.text.boundaries.closing or lm.text.stops[:1]
        return prompt, answer + ending

    pairs = [[example(game, description) for game, description in lesson] for lesson in taught]
    tokens = [sum(len(prompt) + len(answer) for prompt, answer in pair) for pair in pairs]
    steps = plan(tokens, settings, job.seed)
    learner = Learner(lm, settings, job)

    def loss(batch: Sequence[int]) -> Any:
        examples = [tokenised for index in batch for tokenised in pairs[index]]
        return -learner.logprobs(examples).mean()

    learner.train(loss, steps, pairs)
    learner.save(to)
    return steps.counts


def measure(
    name: str,
    lm: LanguageModel,
    tests: Sequence[Contrast],
    wording: Wording,
    domain: Domain,
    prompts: Prompts,
) -> pd.DataFrame:
    """An adapter's rows, as in ladder.parquet."""
    trials = [
        Trial("default", contrast, game) for contrast in tests for game in _games(contrast, wording)
    ]
    sums = sum_over_forms(lm, [trial.game for trial in trials], prompts, domain)
    return pd.DataFrame(speakers.of_sums(name, trials, sums), columns=speakers.COLUMNS)


def _games(contrast: Contrast, wording: Wording) -> list[Game]:
    return [replace(game, conversation=wording.after([])) for game in contrast.games("calibration")]
