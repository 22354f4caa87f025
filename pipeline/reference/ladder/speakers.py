"""How often each speaker mentions the attributes under test, among the descriptions that are true of the target."""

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
from pipeline.reference.speaking.forms import Summed, sum_over_forms
from pipeline.reference.speaking.games import Game
from pipeline.reference.speaking.prompts import Prompts

COLUMNS = [
    *(
        "speaker",
        "question",
        "rung",
        "matched",
        "design",
        "pair",
        "wording",
        "scene",
        "objects",
        "target",
    ),
    *("attribute", "needed", "mentioned", "coverage", "true", "left_out", "said"),
]

Weights = Mapping[Features, float]  # of descriptions that are true of the target
Rows = Iterator[dict[str, object]]


def need_only(game: Game, domain: Domain) -> Weights:
    """The control that says the noun and the fewest attributes that find the target."""
    return dict.fromkeys(shortest_descriptions(game.scene, game.target, domain), 1.0)


def word_counting(game: Game, domain: Domain) -> Weights:
    """The control that says the target's rarest words, without looking at which objects have them."""
    modifiers = [feature for feature in game.target.features if feature[0] != domain.noun]
    counts = {
        feature: sum(feature in thing.features for thing in game.listing) for feature in modifiers
    }
    return {
        game.target.features
        - {feature for feature in modifiers if counts[feature] > min(counts.values())}: 1.0
    }


def literal(game: Game, domain: Domain) -> Weights:
    """The control that is truthful and brief, and never looks at the distractors."""
    return {said: 1 / len(text) for text, said in logic_utterances([game.target], domain).items()}


CONTROLS: dict[str, Callable[[Game, Domain], Weights]] = {
    x.__name__: x for x in (need_only, word_counting, literal)
}


def measure(
    model: Model,
    trials: Sequence[Trial],
    domain: Domain,
    prompts: Prompts,
    settings: LadderSettings,
    seed: int,
) -> pd.DataFrame:
    """The table ladder.parquet. A model that gives no probabilities is measured by its samples alone."""
    rows = list(controls([trial for trial in trials if trial.question == "default"], domain))
    if isinstance(model, LanguageModel):
        rows += scored(model, trials, domain, prompts, settings)
        trials = [
            trial for trial in trials if trial.contrast.matched
        ] or trials  # samples check what gives verdicts
    if settings.samples:
        rows += sampled(model, trials, domain, prompts, settings.samples, seed)
    return pd.DataFrame(rows, columns=COLUMNS)


def controls(trials: Sequence[Trial], domain: Domain) -> Rows:
    """The rows of the speakers that are no models."""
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
    """The rows of the `model`, and of the `reranked` speaker: P(u) ∝ model(u) · listener(target | u) ^ weight."""
    games = [trial.game for trial in trials]
    sums = sum_over_forms(lm, games, prompts, domain)
    yield from of_sums("model", trials, sums)
    true = [_true(game, summed) for game, summed in zip(games, sums, strict=True)]
    if settings.listener == "model":
        success = _by_the_model(lm, games, true, domain, prompts)
    else:
        success = [
            {u: 1 / x.scene.truth([u]).sum() for u in said}
            for x, said in zip(games, true, strict=True)
        ]
    for trial, weights, heard in zip(trials, true, success, strict=True):
        reranked = {
            said: weight * heard[said] ** settings.listener_weight
            for said, weight in weights.items()
        }
        yield from trial.rows("reranked", _mentions(reranked, trial))


def of_sums(speaker: str, trials: Sequence[Trial], sums: Sequence[Summed]) -> Rows:
    """The rows of a model, from its probabilities in each trial."""
    for trial, summed in zip(trials, sums, strict=True):
        true = _true(trial.game, summed)
        held = {
            "coverage": summed.coverage,
            "true": sum(true.values()),
            "left_out": summed.left_out,
        }
        yield from trial.rows(speaker, _mentions(true, trial), **held, said=summed.likeliest)


def sampled(
    model: Model, trials: Sequence[Trial], domain: Domain, prompts: Prompts, samples: int, seed: int
) -> Rows:
    """The rows of the model's free descriptions. Their coverage is the share in which the wide rule finds a claim."""
    reader = Reader(domain, "wide")
    questions = [
        trial.game.question(model, prompts, seed * samples + n)
        for trial in trials
        for n in range(samples)
    ]
    answers = model.generate(questions, ANSWER_TOKENS, 1.0)
    for at, trial in enumerate(trials):
        said = answers[at * samples : (at + 1) * samples]
        readings = [reading for answer in said if (reading := read_answer(answer, reader))]
        true = [reading for reading in readings if reading.true_of(trial.game.target.features)]
        mentioned = {
            name: sum(reading.mentions(name) for reading in true) / len(true) if true else np.nan
            for name in trial.contrast.needed_in
        }
        shares = {"coverage": len(readings) / samples, "true": len(true) / samples}
        yield from trial.rows("sampled", mentioned, **shares, said=" | ".join(said))


def _by_the_model(
    lm: LanguageModel,
    games: Sequence[Game],
    candidates: Sequence[Weights],
    domain: Domain,
    prompts: Prompts,
) -> list[dict[Features, float]]:
    """For each game and candidate, the probability that the model, as the listener, picks the target."""
    asked = [
        (prompts.for_listener(game.listing, domain.describe(said)), len(game.listing))
        for game, weights in zip(games, candidates, strict=True)
        for said in weights
    ]
    picks = iter(pick(lm, asked))
    return [
        {said: float(next(picks).probs[game.listing.index(game.target)]) for said in weights}
        for game, weights in zip(games, candidates, strict=True)
    ]


def _true(game: Game, summed: Summed) -> Weights:
    return {
        said: np.exp(x)
        for said, x in summed.logprobs.items()
        if said <= game.target.features and x > -np.inf
    }


def _mentions(weights: Weights, trial: Trial) -> dict[str, float]:
    total = sum(weights.values())
    return {
        name: sum(weight for said, weight in weights.items() if name in dict(said)) / total
        if total
        else np.nan
        for name in trial.contrast.needed_in
    }
