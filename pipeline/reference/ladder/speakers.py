"""How often each speaker mentions the attributes under test, among its true descriptions."""

from collections.abc import Callable, Iterator, Mapping, Sequence

import numpy as np
import pandas as pd

from pipeline.lm import LanguageModel, Model
from pipeline.lm.options import pick
from pipeline.reference.domain import Domain, Features
from pipeline.reference.ladder.rungs import shortest_descriptions
from pipeline.reference.ladder.settings import LadderSettings
from pipeline.reference.ladder.trials import Trial
from pipeline.reference.measures.sensitivity import ANSWER_TOKENS, read_answer
from pipeline.reference.scenes import logic_utterances
from pipeline.reference.semantics.reading import Reader
from pipeline.reference.speaking.games import Game
from pipeline.reference.speaking.prompts import Prompts
from pipeline.reference.speaking.sums import Summed, sum_over_forms

COLUMNS = [
    *("speaker", "question", "rung", "matched", "design", "pair", "wording"),
    *("scene", "objects", "target", "attribute", "needed"),
    *("mentioned", "coverage", "true", "left_out", "said"),
]

Weights = Mapping[Features, float]  # a weight for each description that is true of the target
Rows = Iterator[dict[str, object]]


def need_only(game: Game, domain: Domain) -> Weights:
    """The control that says the noun and the fewest attributes that find the target."""
    return dict.fromkeys(shortest_descriptions(game.scene, game.target, domain), 1.0)


def word_counting(game: Game, domain: Domain) -> Weights:
    """The control that says the target's rarest words, whichever objects have them."""
    modifiers = [(name, value) for name, value in game.target.features if name != domain.noun]
    counts = {
        feature: sum(feature in thing.features for thing in game.listing) for feature in modifiers
    }
    commoner = {feature for feature in modifiers if counts[feature] > min(counts.values())}
    return {game.target.features - commoner: 1.0}


def literal(game: Game, domain: Domain) -> Weights:
    """The control that is truthful and brief, and never looks at the distractors."""
    utterances = logic_utterances([game.target], domain)
    return {meaning: 1 / len(text) for text, meaning in utterances.items()}


CONTROLS: dict[str, Callable[[Game, Domain], Weights]] = {
    "need_only": need_only,
    "word_counting": word_counting,
    "literal": literal,
}


def measure(
    model: Model,
    trials: Sequence[Trial],
    domain: Domain,
    prompts: Prompts,
    settings: LadderSettings,
    seed: int,
) -> pd.DataFrame:
    """The table ladder.parquet, with the rows of the model and of the controls.

    Args:
        model: The model that speaks. If it gives no probabilities, only its samples measure it.
        trials: The games to play, from `trials_of`.
        domain: The attributes of the objects, and their words.
        prompts: The wordings of the questions.
        settings: The number of samples, and the listener that reranks the model's descriptions.
        seed: The run's seed, from which each sample's seed is made.
    """
    rows = list(controls([trial for trial in trials if trial.question == "default"], domain))
    if isinstance(model, LanguageModel):
        rows += scored(model, trials, domain, prompts, settings)
        # The samples then only check the scores, on the word-matched pairs that give the verdicts.
        trials = [trial for trial in trials if trial.contrast.matched] or trials
    if settings.samples:
        rows += sampled(model, trials, domain, prompts, settings.samples, seed)
    return pd.DataFrame(rows, columns=COLUMNS)


def of_model(
    model: Model, trials: Sequence[Trial], domain: Domain, prompts: Prompts, samples: int, seed: int
) -> Rows:
    """The rows of the model alone: from its probabilities if it gives any, and else sampled."""
    if not isinstance(model, LanguageModel):
        return sampled(model, trials, domain, prompts, samples, seed)
    games = [trial.game for trial in trials]
    return of_sums("model", trials, sum_over_forms(model, games, prompts, domain))


def controls(trials: Sequence[Trial], domain: Domain) -> Rows:
    """The rows of the control speakers, which need no model."""
    for name, speaker in CONTROLS.items():
        for trial in trials:
            yield from trial.rows(name, _mentions(speaker(trial.game, domain), trial))


def scored(
    lm: LanguageModel,
    trials: Sequence[Trial],
    domain: Domain,
    prompts: Prompts,
    settings: LadderSettings,
) -> Rows:
    """The rows of the `model`, and of the `reranked` speaker.

    The reranked speaker has P(u) ∝ model(u) · listener(target | u) ^ weight.
    """
    games = [trial.game for trial in trials]
    sums = sum_over_forms(lm, games, prompts, domain)
    yield from of_sums("model", trials, sums)
    candidates = [_true_weights(game, summed) for game, summed in zip(games, sums, strict=True)]
    if settings.listener == "model":
        successes = _success_of_model(lm, games, candidates, domain, prompts)
    else:
        successes = _success_of_literal_listener(games, candidates)
    for trial, weights, success in zip(trials, candidates, successes, strict=True):
        reranked = {
            meaning: weight * success[meaning] ** settings.listener_weight
            for meaning, weight in weights.items()
        }
        yield from trial.rows("reranked", _mentions(reranked, trial))


def of_sums(speaker: str, trials: Sequence[Trial], sums: Sequence[Summed]) -> Rows:
    """The rows of a model, from its probabilities in each trial."""
    for trial, summed in zip(trials, sums, strict=True):
        weights = _true_weights(trial.game, summed)
        yield from trial.rows(
            speaker,
            _mentions(weights, trial),
            coverage=summed.coverage,
            true=sum(weights.values()),
            left_out=summed.left_out,
            said=summed.likeliest,
        )


def sampled(
    model: Model, trials: Sequence[Trial], domain: Domain, prompts: Prompts, samples: int, seed: int
) -> Rows:
    """The rows of the model's free descriptions.

    Their coverage is the share of the answers in which the wide rule finds a claim.
    """
    reader = Reader(domain, "wide")
    questions = [
        trial.game.question(model, prompts, seed * samples + n)
        for trial in trials
        for n in range(samples)
    ]
    all_answers = model.answer(questions, ANSWER_TOKENS, 1.0)
    for index, trial in enumerate(trials):
        answers = all_answers[index * samples : (index + 1) * samples]
        readings = [read_answer(answer, reader) for answer in answers]
        readable = [reading for reading in readings if reading]
        true = [reading for reading in readable if reading.true_of(trial.game.target.features)]
        mentioned = {
            name: sum(reading.mentions(name) for reading in true) / len(true) if true else np.nan
            for name in trial.contrast.needed_in
        }
        yield from trial.rows(
            "sampled",
            mentioned,
            coverage=len(readable) / samples,
            true=len(true) / samples,
            said=" | ".join(answers),
        )


def _success_of_literal_listener(
    games: Sequence[Game], candidates: Sequence[Weights]
) -> list[dict[Features, float]]:
    """For each game and candidate, the probability that a literal listener picks the target."""
    return [
        {meaning: 1 / game.scene.truth([meaning]).sum() for meaning in meanings}
        for game, meanings in zip(games, candidates, strict=True)
    ]


def _success_of_model(
    lm: LanguageModel,
    games: Sequence[Game],
    candidates: Sequence[Weights],
    domain: Domain,
    prompts: Prompts,
) -> list[dict[Features, float]]:
    """For each game and candidate, the probability that the model, listening, picks the target."""
    questions = [
        (prompts.for_listener(game.listing, domain.describe(meaning)), len(game.listing))
        for game, meanings in zip(games, candidates, strict=True)
        for meaning in meanings
    ]
    answers = iter(pick(lm, questions))
    successes = []
    for game, meanings in zip(games, candidates, strict=True):
        target = game.listing.index(game.target)
        successes.append({meaning: float(next(answers).probs[target]) for meaning in meanings})
    return successes


def _true_weights(game: Game, summed: Summed) -> Weights:
    """The model's probability of each true description to which it gives any."""
    return {
        meaning: np.exp(logprob)
        for meaning, logprob in summed.logprobs.items()
        if meaning <= game.target.features and logprob > -np.inf
    }


def _mentions(weights: Weights, trial: Trial) -> dict[str, float]:
    """For each attribute under test, the share of the weight on descriptions that mention it."""
    total = sum(weights.values())
    if not total:
        return dict.fromkeys(trial.contrast.needed_in, np.nan)
    return {
        name: sum(weight for meaning, weight in weights.items() if name in dict(meaning)) / total
        for name in trial.contrast.needed_in
    }
