"""What the model says of an experiment's targets, as a probability for each set of attributes."""

import json
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

import numpy as np
import pandas as pd

from pipeline.io.files import digest
from pipeline.lm import LanguageModel, Model
from pipeline.reference.domain import Domain, Features
from pipeline.reference.measures.choices import choices_of
from pipeline.reference.measures.sensitivity import ANSWER_TOKENS, read_answer
from pipeline.reference.production.coding import USABLE, as_cell, from_reading
from pipeline.reference.production.design import Experiment, GameId
from pipeline.reference.scenes import GAME, Scene
from pipeline.reference.semantics.reading import Reader
from pipeline.reference.speaking.games import Game
from pipeline.reference.speaking.prompts import Prompts
from pipeline.reference.speaking.sums import sum_over_forms

COLUMNS = [*GAME, "mentions", "prob"]

# For each game, the probability of a true description that mentions just these attributes.
Sayings = dict[GameId, dict[frozenset[str], float]]


def chosen_games(experiments: Iterable[Experiment], most: int | None, seed: int) -> set[GameId]:
    """At most so many games of each condition, drawn so that a larger number keeps the same."""
    chosen = set()
    for experiment in experiments:
        for _, rows in experiment.rows.groupby("condition", observed=True):
            games = set(zip(rows["scene"], rows["target_id"], strict=True))
            chosen.update(sorted(games, key=lambda game: digest([seed, game]))[:most])
    return chosen


def score(
    lm: LanguageModel, games: Sequence[Game], prompts: Prompts, domain: Domain
) -> pd.DataFrame:
    """A row for each true logic utterance of each game, with its probability in all its forms."""
    bare: dict[Features, float] = {frozenset(): -np.inf}  # so that every game has a row
    rows = [
        (*game.key, _mentions(features), float(np.exp(logprob)))
        for game, summed in zip(games, sum_over_forms(lm, games, prompts, domain), strict=True)
        for features, logprob in (bare | summed.logprobs).items()
        if features <= game.target.features
    ]
    return pd.DataFrame(rows, columns=COLUMNS)


def sample(
    model: Model, games: Sequence[Game], prompts: Prompts, domain: Domain, samples: int, seed: int
) -> pd.DataFrame:
    """The table of `score`, from the shares of a model's written answers.

    Args:
        model: The model that speaks.
        games: The games to play.
        prompts: The wording of the question.
        domain: The words with which the wide rule reads the answers.
        samples: How many answers to draw in each game.
        seed: The run's seed, from which each answer's seed is made.
    """
    draws = [(game, seed * samples + n) for game in games for n in range(samples)]
    questions = [game.question(model, prompts, draw_seed) for game, draw_seed in draws]
    reader = Reader(domain, "wide")
    counts = Counter({(*game.key, as_cell([])): 0 for game in games})
    for (game, _), text in zip(draws, model.answer(questions, ANSWER_TOKENS, 1.0), strict=True):
        if reading := read_answer(text, reader):
            coding = from_reading(reading, game.target, game.scene)
            if coding.status in USABLE:
                counts[*game.key, as_cell(domain.at_one_level(coding.mentions))] += 1
    return pd.DataFrame([(*key, count / samples) for key, count in counts.items()], columns=COLUMNS)


def from_scores(
    llm_scores: pd.DataFrame, scenes: Mapping[str, Scene], domain: Domain
) -> pd.DataFrame:
    """The table of `score`, from the logic utterances in the table of the stage `score_llm`."""
    rows = [
        (choice.scene.id, choice.scene.things[choice.target].id, str(number), _mentions(x), prob)
        for number, choice in enumerate(choices_of(llm_scores, scenes, domain))
        for x, prob in zip(choice.true_meanings, np.exp(choice.logprob[choice.true]), strict=True)
    ]
    return pd.DataFrame(rows, columns=COLUMNS)


def sayings_of(table: pd.DataFrame) -> Sayings:
    """A table of `score`, averaged over each game's wordings and orders."""
    variants = table.groupby(["scene", "target_id"])["variant"].transform("nunique")
    sayings: Sayings = {}
    for row in table.assign(prob=table["prob"] / variants).to_dict("records"):
        said = sayings.setdefault((row["scene"], row["target_id"]), {})
        mentions = frozenset(json.loads(row["mentions"]))
        said[mentions] = said.get(mentions, 0.0) + row["prob"]
    return sayings


def mention_rates(sayings: Sayings, experiment: Experiment) -> pd.DataFrame:
    """[game, attribute]: how often the model's true descriptions mention the attribute.

    A game is left out if the model did not play it, or said nothing true in it.
    """
    rates = {}
    for game in experiment.games:
        said = sayings.get(game, {})
        if total := sum(said.values()):
            rates[game] = [
                sum(prob for mentions, prob in said.items() if name in mentions) / total
                for name in experiment.attributes
            ]
    index = pd.MultiIndex.from_tuples(list(rates), names=["scene", "target_id"])
    return pd.DataFrame(list(rates.values()), index, experiment.attributes, dtype=float)


def _mentions(features: Features) -> str:
    return as_cell(name for name, _ in features)
