"""Context sensitivity: how much more a speaker mentions an attribute when the scene needs it."""

from collections.abc import Mapping, Sequence
from functools import lru_cache, partial
from itertools import compress
from typing import Literal

import numpy as np
import pandas as pd
from pydantic import PositiveFloat, PositiveInt

from pipeline import stats
from pipeline.lm import LanguageModel, Model
from pipeline.record import Record
from pipeline.reference.domain import Domain, Features
from pipeline.reference.scenes import Scene, logic_utterances
from pipeline.reference.semantics.reading import Reader, Reading
from pipeline.reference.speakers import RsaSettings
from pipeline.reference.speaking.conversations import Conversations
from pipeline.reference.speaking.games import Game
from pipeline.reference.speaking.pairs import CONDITIONS, Pair
from pipeline.reference.speaking.prompts import Prompts, Wordings
from pipeline.reference.speaking.sums import Summed, has_few_utterances, sum_over_forms

ANSWER_TOKENS = 32
COLUMNS = [
    *("pair", "attribute", "condition", "scene", "target_id", "target", "variant", "wording"),
    *("utterance", "status", "mentions", "logprob"),
]


class SensitivitySettings(Record):
    """The `sensitivity` section of params.yaml."""

    repeats: PositiveInt
    wordings: Wordings
    orders: PositiveInt
    mode: Literal["auto", "score", "sample"]
    samples: PositiveInt
    temperature: PositiveFloat


Trial = tuple[Pair, str, Game]  # a pair, one of its conditions, and a game in that condition


def trials_of(pairs: Sequence[Pair], settings: SensitivitySettings, seed: int) -> list[Trial]:
    """Every game of every pair."""
    wordings = list(dict.fromkeys(settings.wordings))
    return [
        (pair, condition, game)
        for pair in pairs
        for condition in CONDITIONS
        for game in pair.games(condition, wordings, settings.orders, seed)
    ]


def with_conversations(
    trials: Sequence[Trial], conversations: Conversations, domain: Domain, seed: int
) -> list[Trial]:
    """The trials, each with its conversation if its wording is one."""
    games = conversations.attach([game for _, _, game in trials], domain, seed)
    return [
        (pair, condition, game) for (pair, condition, _), game in zip(trials, games, strict=True)
    ]


def score(
    lm: LanguageModel, trials: Sequence[Trial], domain: Domain, prompts: Prompts
) -> pd.DataFrame:
    """A row for each logic utterance that is true of the target, with its `logprob`.

    In a conversation, `logprob` is summed over the utterance's forms, `coverage` is the probability
    that all the scene's utterances hold together, and `left_out` is the most that they may hold
    besides. If the utterances are too many to list, only those with some probability have a row.

    Args:
        lm: The model that speaks.
        trials: The games to play, from `with_conversations`.
        domain: The attributes of the objects, and their words.
        prompts: The wordings of the question.
    """
    in_conversation = [game for _, _, game in trials if game.conversation]
    sums = iter(sum_over_forms(lm, in_conversation, prompts, domain) if in_conversation else [])
    rows: list[dict[str, object]] = []
    requests = {}  # the prompts and utterances to score in full, by the number of their row
    for pair, condition, game in trials:
        summed = next(sums) if game.conversation else Summed({}, "", np.nan)
        logprobs = _true_of_target(summed, game, pair.attribute, domain)
        mentions = {meaning: pair.attribute in dict(meaning) for meaning in logprobs}
        # Log-odds need a score both with the attribute and without it. Where the sums lack one of
        # the two, the domain's own forms are scored in full.
        scored_sides = {mentions[meaning] for meaning in mentions if logprobs[meaning] > -np.inf}
        prompt = game.prompt(lm, prompts)
        held = {"coverage": summed.coverage if game.conversation else np.nan}
        for meaning, logprob in logprobs.items():
            text = domain.describe(meaning)
            if scored_sides != {True, False}:
                requests[len(rows)] = prompt, text
            row = _row(pair, condition, game, text, "true", mentions[meaning])
            rows.append(row | held | {"logprob": logprob, "left_out": summed.left_out})
    numbers = ["logprob", "coverage", "left_out"]
    table = pd.DataFrame(rows, columns=[*COLUMNS, *numbers[1:]])
    table = table.astype(dict.fromkeys(numbers, float))
    exact = [scored.logprob_ended for scored in lm.score(list(requests.values()), stop=True)]
    table.loc[list(requests), "logprob"] = np.maximum(table.loc[list(requests), "logprob"], exact)
    return table


def _true_of_target(
    summed: Summed, game: Game, attribute: str, domain: Domain
) -> dict[Features, float]:
    """The utterances that get a row, each with its sum so far."""
    target = game.target
    if has_few_utterances(game.scene, domain) or not game.conversation:
        meanings = list(logic_utterances([target], domain).values())
    else:
        meanings = [meaning for meaning in summed.logprobs if meaning <= target.features]
        # The likeliest is joined by its twin, which differs in the attribute alone.
        tested = {(attribute, dict(target.features)[attribute])}
        best = max(meanings, key=summed.logprobs.__getitem__, default=target.features) - tested
        shortened = frozenset(sorted(best)[: (domain.max_attributes or len(target.features)) - 1])
        meanings += [shortened, shortened | tested]
    return {meaning: summed.logprobs.get(meaning, -np.inf) for meaning in meanings}


def sample(
    model: Model,
    trials: Sequence[Trial],
    domain: Domain,
    prompts: Prompts,
    settings: SensitivitySettings,
    seed: int,
) -> pd.DataFrame:
    """A row for each sampled description, read by the wide rule as true, false or unreadable.

    Args:
        model: The model that speaks.
        trials: The games to play, from `with_conversations`.
        domain: The attributes of the objects, and their words.
        prompts: The wordings of the question.
        settings: How many answers to draw in each game, and at what temperature.
        seed: The run's seed, from which each answer's seed is made.
    """
    reader = Reader(domain, "wide")
    samples = settings.samples
    draws = [(trial, seed * samples + n) for trial in trials for n in range(samples)]
    questions = [game.question(model, prompts, draw_seed) for (_, _, game), draw_seed in draws]
    answers = model.answer(questions, ANSWER_TOKENS, settings.temperature)
    rows = []
    for ((pair, condition, game), _), answer in zip(draws, answers, strict=True):
        reading = read_answer(answer, reader)
        if reading is None:
            status, mentions = "unreadable", False
        else:
            status = "true" if reading.true_of(game.target.features) else "false"
            mentions = reading.mentions(pair.attribute)
        rows.append(_row(pair, condition, game, answer, status, mentions))
    return pd.DataFrame(rows, columns=COLUMNS).assign(logprob=np.nan)


def read_answer(answer: str, reader: Reader) -> Reading | None:
    """The first sentence of an answer that claims anything."""
    sentences = (sentence for line in answer.splitlines() for sentence in line.split("."))
    return next((reading for reading in map(reader.read, sentences) if reading.claims), None)


def held(table: pd.DataFrame) -> tuple[float, float]:
    """The share of the model's probability on descriptions that count, and on true ones.

    For a table from `sample`, they are shares of the answers. Where only true descriptions were
    scored, the two shares are equal.
    """
    if samples_in(table):
        return (table["status"] != "unreadable").mean(), (table["status"] == "true").mean()
    games = table.assign(true=np.exp(table["logprob"]), coverage=table.get("coverage", np.nan))
    games = games.groupby(["scene", "variant"]).agg({"true": "sum", "coverage": "first"})
    return games["coverage"].fillna(games["true"]).mean(), games["true"].mean()


def as_rsa(
    table: pd.DataFrame, scenes: Mapping[str, Scene], domain: Domain, settings: RsaSettings
) -> pd.DataFrame:
    """The table that `score` would give for the RSA speaker, who has no wordings or orders."""
    games = table.drop_duplicates("scene")
    # Up to depth 1, what RSA says of a target does not depend on utterances that are false of it.
    needs_only_true = settings.speaker == "rsa" and settings.depth == 1
    logic_of = lru_cache(2)(partial(logic_utterances, domain=domain))  # a pair has one target
    texts: list[str] = []
    counts, mentions, probs = [], [], []
    for name, target_id, attribute in games[["scene", "target_id", "attribute"]].to_numpy():
        scene = scenes[name]
        target = scene.index(target_id)
        logic = logic_of((scene.things[target],) if needs_only_true else scene.things)
        prob = settings.speak(scene.truth(logic.values()), list(logic), scene)[:, target]
        possible = prob > 0
        values = {(attribute, value) for value in domain.attributes[attribute].wording}
        texts += compress(logic, possible)
        mentions += [not values.isdisjoint(x) for x in compress(logic.values(), possible)]
        probs.append(prob[possible])
        counts.append(possible.sum())
    rows = games.iloc[np.repeat(np.arange(len(games)), counts)].reset_index(drop=True)
    logprobs = np.log(np.concatenate(probs))
    return rows.assign(utterance=texts, mentions=mentions, status="true", logprob=logprobs)


def effects(table: pd.DataFrame) -> pd.DataFrame:
    """The two rates of mention and their difference, for each pair and wording.

    They are averaged over the orders of the objects. A value is NaN where a scene has no true
    answer, or where log-odds are infinite.
    """
    keys = ["pair", "attribute", "wording", "variant", "condition"]
    rates = pd.DataFrame(
        [(*key, *_mention_rate(rows)) for key, rows in table.groupby(keys)],
        columns=[*keys, "rate", "log_odds"],
    ).pivot(index=keys[:-1], columns="condition")
    rate, log_odds = rates["rate"], rates["log_odds"]
    games = pd.DataFrame({condition: rate[condition] for condition in CONDITIONS})
    games["probability"] = rate["needed"] - rate["redundant"]
    games["log_odds"] = log_odds["needed"] - log_odds["redundant"]
    return games.groupby(keys[:3]).mean().reset_index()


def samples_in(table: pd.DataFrame) -> int | None:
    """How many answers `sample` drew in each game of its table; None for a table from `score`."""
    if table["logprob"].notna().any():
        return None
    return int(table.groupby(["pair", "variant", "condition"]).size().max())


def summarise(pairs: pd.DataFrame, samples: int | None = None) -> pd.DataFrame:
    """Estimates over all pairs and by attribute. Intervals cover pairs and wordings.

    Args:
        pairs: The table from `effects`.
        samples: The answers drawn in each game, if the rates are counts of sampled answers.
    """
    estimators = {
        "probability": partial(
            stats.crossed_mean, bounds=stats.DIFFERENCE, over_items=stats.difference
        ),
        "log_odds": partial(stats.crossed_mean, bounds=stats.ANY),
        **dict.fromkeys(CONDITIONS, partial(stats.crossed_mean, bounds=stats.SHARE)),
    }
    if samples:
        # An effect is largest when all the answers mention the attribute in one scene, and none
        # does in the other.
        largest_effects = {"probability": 1, "log_odds": 2 * np.log(2 * samples + 1)}
        for measure, largest in largest_effects.items():
            estimators[measure] = partial(
                stats.crossed_mean, bounds=(-largest, largest), over_items=stats.change
            )
    rows = []
    for attribute, group in [("all", pairs), *pairs.groupby("attribute")]:
        grids = {
            name: group.pivot(index="pair", columns="wording", values=name).dropna()
            for name in estimators
        }
        estimates = {name: estimators[name](grid) for name, grid in grids.items()}
        used = len(grids["probability"])
        left_out = group["pair"].nunique() - used
        rows.append({"attribute": attribute, **estimates, "pairs": used, "left_out": left_out})
    return pd.DataFrame(rows)


def _mention_rate(rows: pd.DataFrame) -> tuple[float, float]:
    """The probability and the log-odds of a mention, among one game's true descriptions."""
    true = (rows["status"] == "true").to_numpy()
    mentions = rows["mentions"].to_numpy(bool)[true]
    logprob = rows["logprob"].to_numpy()[true]
    if np.isneginf(logprob).all():  # which also holds if no description is true
        return np.nan, np.nan
    if np.isnan(logprob).all():
        # These are samples. Half a count on each side keeps the log-odds finite.
        return mentions.mean(), np.log((mentions.sum() + 0.5) / ((~mentions).sum() + 0.5))
    log_with = np.logaddexp.reduce(logprob[mentions])
    log_without = np.logaddexp.reduce(logprob[~mentions])
    rate = np.exp(log_with - np.logaddexp(log_with, log_without))
    log_odds = log_with - log_without
    return rate, (log_odds if np.isfinite(log_odds) else np.nan)


def _row(
    pair: Pair, condition: str, game: Game, utterance: str, status: str, mentions: bool
) -> dict[str, object]:
    return {
        "pair": pair.id,
        "attribute": pair.attribute,
        "condition": condition,
        "wording": game.wording,
        **game.columns,
        "utterance": utterance,
        "status": status,
        "mentions": mentions,
    }
