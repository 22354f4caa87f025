"""Context sensitivity: how much more a speaker mentions an attribute when the scene needs it."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Literal

import numpy as np
import pandas as pd
from pydantic import PositiveFloat, PositiveInt

from pipeline import stats
from pipeline.lm import LanguageModel, Model
from pipeline.record import Record
from pipeline.reference.domain import Domain
from pipeline.reference.scenes import Scene, logic_utterances
from pipeline.reference.semantics.reading import Reader, Reading
from pipeline.reference.speakers import RsaSettings
from pipeline.reference.speaking.conversations import Conversations
from pipeline.reference.speaking.forms import sum_over_forms
from pipeline.reference.speaking.games import Game
from pipeline.reference.speaking.pairs import CONDITIONS, Pair
from pipeline.reference.speaking.prompts import Prompts, Wordings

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


Trial = tuple[Pair, str, Game]  # with its condition


def trials_of(pairs: Sequence[Pair], settings: SensitivitySettings, seed: int) -> list[Trial]:
    """Every game of every pair."""
    return [
        (pair, condition, game)
        for pair in pairs
        for condition in CONDITIONS
        for game in pair.games(
            condition, list(dict.fromkeys(settings.wordings)), settings.orders, seed
        )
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

    In a conversation, that is summed over the utterance's forms, and `coverage` is that of the scene's utterances.
    """
    conversed = [game for _, _, game in trials if game.conversation]
    sums = iter(sum_over_forms(lm, conversed, prompts, domain) if conversed else [])
    rows, requests = [], {}
    for pair, condition, game in trials:
        true, prompt = logic_utterances([game.target], domain), game.prompt(lm, prompts)
        summed = next(sums) if game.conversation else None
        logprobs = {said: summed.logprobs[said] if summed else -np.inf for said in true.values()}
        # Log-odds need a score on each side, so where the sums lack one, the domain's own forms are scored in full.
        has_both_sides = (
            len({pair.attribute in dict(said) for said, x in logprobs.items() if x > -np.inf}) == 2
        )
        for text, said in true.items():
            row = _row(pair, condition, game, text, "true", pair.attribute in dict(said))
            rows.append(
                row | {"logprob": logprobs[said], "coverage": summed.coverage if summed else np.nan}
            )
            if not has_both_sides:
                requests[len(rows) - 1] = prompt, text
    table = pd.DataFrame(rows, columns=[*COLUMNS, "coverage"]).astype(
        {"logprob": float, "coverage": float}
    )
    exact = [scored.logprob_ended for scored in lm.score(list(requests.values()), stop=True)]
    table.loc[list(requests), "logprob"] = np.maximum(table.loc[list(requests), "logprob"], exact)
    return table


def sample(
    model: Model,
    trials: Sequence[Trial],
    domain: Domain,
    prompts: Prompts,
    settings: SensitivitySettings,
    seed: int,
) -> pd.DataFrame:
    """A row for each sampled description, read by the wide rule as true, false or unreadable."""
    reader, samples = Reader(domain, "wide"), settings.samples
    drawn = [(trial, seed * samples + n) for trial in trials for n in range(samples)]
    questions = [game.question(model, prompts, n) for (_, _, game), n in drawn]
    answers = model.generate(questions, ANSWER_TOKENS, settings.temperature)
    rows = []
    for ((pair, condition, game), _), answer in zip(drawn, answers, strict=True):
        reading = read_answer(answer, reader)
        status = (
            "unreadable"
            if reading is None
            else "true"
            if reading.true_of(game.target.features)
            else "false"
        )
        rows.append(
            _row(
                pair,
                condition,
                game,
                answer,
                status,
                bool(reading and reading.mentions(pair.attribute)),
            )
        )
    return pd.DataFrame(rows, columns=COLUMNS).assign(logprob=np.nan)


def read_answer(answer: str, reader: Reader) -> Reading | None:
    """The first sentence of an answer that claims anything."""
    sentences = (sentence for line in answer.splitlines() for sentence in line.split("."))
    return next((reading for reading in map(reader.read, sentences) if reading.claims), None)


def held(table: pd.DataFrame) -> tuple[float, float]:
    """The share of the model's probability, or of its answers, on descriptions that count, and on true ones.

    Where only true descriptions were scored, the two are the same.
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
    tables = []
    for game in table.drop_duplicates("scene").to_dict("records"):
        scene = scenes[game["scene"]]
        logic = logic_utterances(scene.things, domain)
        prob = settings.speak(scene.truth(logic.values()), list(logic), scene)[
            :, scene.index(game["target_id"])
        ]
        mentions = np.array([game["attribute"] in dict(said) for said in logic.values()])
        said = {"utterance": np.array(list(logic))[prob > 0], "mentions": mentions[prob > 0]}
        tables.append(
            pd.DataFrame(game | said | {"status": "true", "logprob": np.log(prob[prob > 0])})
        )
    return pd.concat(tables, ignore_index=True)


def effects(table: pd.DataFrame) -> pd.DataFrame:
    """For each pair and wording: the mention rates and their difference, averaged over object orders.

    A value is NaN where a scene has no true answer, or where log-odds are infinite.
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
    methods = {
        "probability": partial(
            stats.crossed_mean, bounds=stats.DIFFERENCE, over_items=stats.difference
        ),
        "log_odds": partial(stats.crossed_mean, bounds=stats.ANY),
        **dict.fromkeys(CONDITIONS, partial(stats.crossed_mean, bounds=stats.SHARE)),
    }
    if samples:
        for measure, most in {"probability": 1, "log_odds": 2 * np.log(2 * samples + 1)}.items():
            methods[measure] = partial(
                stats.crossed_mean, bounds=(-most, most), over_items=stats.change
            )
    rows = []
    for attribute, group in [("all", pairs), *pairs.groupby("attribute")]:
        grids = {
            name: group.pivot(index="pair", columns="wording", values=name).dropna()
            for name in methods
        }
        estimates = {name: methods[name](grid) for name, grid in grids.items()}
        used = len(grids["probability"])
        rows.append(
            {
                "attribute": attribute,
                **estimates,
                "pairs": used,
                "left_out": group["pair"].nunique() - used,
            }
        )
    return pd.DataFrame(rows)


def _mention_rate(rows: pd.DataFrame) -> tuple[float, float]:
    """Among one game's true descriptions, the probability and log-odds of mentioning the attribute."""
    true = (rows["status"] == "true").to_numpy()
    mentions, logprob = rows["mentions"].to_numpy(bool)[true], rows["logprob"].to_numpy()[true]
    if np.isneginf(logprob).all():  # or there is none
        return np.nan, np.nan
    if np.isnan(logprob).all():  # samples; half a count on each side keeps the log-odds finite
        return mentions.mean(), np.log((mentions.sum() + 0.5) / ((~mentions).sum() + 0.5))
    said, unsaid = np.logaddexp.reduce(logprob[mentions]), np.logaddexp.reduce(logprob[~mentions])
    return np.exp(said - np.logaddexp(said, unsaid)), said - unsaid if np.isfinite(
        said - unsaid
    ) else np.nan


def _row(
    pair: Pair, condition: str, game: Game, utterance: str, status: str, mentions: bool
) -> dict[str, object]:
    design = {
        "pair": pair.id,
        "attribute": pair.attribute,
        "condition": condition,
        "wording": game.wording,
    }
    return {
        **design,
        **game.columns,
        "utterance": utterance,
        "status": status,
        "mentions": mentions,
    }
