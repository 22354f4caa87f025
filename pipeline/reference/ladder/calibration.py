"""Two real speakers whose nature is known: adapters that learn to follow the listener's need, and to ignore it.

Both train on the same word-matched scenes, and say the noun and one attribute. The second chooses that attribute by
a coin, so its descriptions are as long, as true and as varied as the first's.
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
from pipeline.reference.speaking.forms import sum_over_forms
from pipeline.reference.speaking.games import Game
from pipeline.reference.speaking.prompts import Prompts
from pipeline.train.plan import Job, TrainingSettings, plan

FOLLOWS_NEED = {"need_only_adapter": True, "need_blind_adapter": False}

Lesson = list[tuple[Game, str]]  # the two games of a pair, each with what is said in it


def lessons(
    vocabulary: Domain, wording: Wording, pairs: int, follows_need: bool, seed: int
) -> list[Lesson]:
    """Word-matched pairs of three objects, with a description for each scene."""
    rng = random.Random(f"{seed}/calibration")

    def description(contrast: Contrast, scene: int, game: Game) -> str:
        needed = [name for name, needing in contrast.needed_in.items() if needing == scene]
        said = {vocabulary.noun, rng.choice(needed if follows_need else list(contrast.needed_in))}
        return vocabulary.describe(
            feature for feature in game.target.features if feature[0] in said
        )

    return [
        [
            (game, description(contrast, scene, game))
            for scene, game in enumerate(_games(contrast, wording))
        ]
        for contrast in contrasts("three", True, vocabulary, pairs, seed)
    ]


def train(
    lm: LanguageModel,
    taught: Sequence[Lesson],
    prompts: Prompts,
    settings: TrainingSettings,
    job: Job,
    to: Path,
) -> dict[str, int]:
    """Train an adapter to give each description and then stop, and save it. Returns the counts of the training."""
    from pipeline.train.lora import Learner

    def example(game: Game, description: str) -> Any:
        prompt, answer = lm.text.split(game.prompt(lm, prompts), lm.literal(description))
        return prompt, answer + (lm.text.boundaries.closing or lm.text.stops[:1])

    examples = [[example(*part) for part in lesson] for lesson in taught]
    steps = plan([sum(len(x) + len(y) for x, y in pair) for pair in examples], settings, job.seed)
    learner = Learner(lm, settings, job)
    learner.train(
        lambda batch: -learner.logprobs([x for i in batch for x in examples[i]]).mean(),
        steps,
        examples,
    )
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
