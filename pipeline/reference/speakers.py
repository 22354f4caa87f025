"""The speaker that a run sets beside the model, and its scores for each game's utterances."""

from collections.abc import Callable, Mapping, Sequence
from math import prod
from typing import Annotated, Literal

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from pydantic import AfterValidator, Field, NonNegativeFloat, PositiveFloat, PositiveInt

from pipeline import registry, rsa
from pipeline.errors import UserError, suggest
from pipeline.record import Record
from pipeline.reference.domain import Domain
from pipeline.reference.scenes import GAME, ROW, Scene, from_source
from pipeline.reference.theories import Situation

Cost = Literal["characters", "words", "none"]
Prior = Callable[[Scene], Sequence[float]]  # the weight of each object in a scene


class RsaSettings(Record):
    """The `rsa` section of params.yaml."""

    meanings: list[Literal["rule", "prompt"]] = Field(min_length=1)
    rule: Literal["wide", "thesis"]
    shots: Literal[0, 3, 6]
    threshold: Annotated[float, Field(gt=0, lt=1)] | None
    speaker: Annotated[str, AfterValidator(lambda name: registry.entry("speaker", name).name)]
    alpha: NonNegativeFloat
    depth: PositiveInt
    cost: Cost
    # The weights of attribute values. An object's weight is the product of its values' weights.
    prior: dict[str, PositiveFloat] | None

    def check_prior(self, domain: Domain) -> None:
        """Refuse a weight for a value that the domain lacks."""
        values = {value for attribute in domain.attributes.values() for value in attribute.wording}
        if unknown := [value for value in self.prior or () if value not in values]:
            raise UserError(
                f"rsa.prior: there is no value '{unknown[0]}'.", suggest(unknown[0], values)
            )

    def prior_of(self, scene: Scene) -> list[float]:
        """The weight of each object."""
        weights = self.prior or {}
        return [
            prod(weights.get(value, 1.0) for _, value in sorted(thing.features))
            for thing in scene.things
        ]

    def speak(self, truth: ArrayLike, utterances: Sequence[str], scene: Scene) -> rsa.Array:
        """This speaker's probability of each utterance given each object, P(u | o)."""
        game = situation(truth, utterances, scene, self.cost, self.prior_of)
        return registry.get("speaker", self.speaker).speak(game, alpha=self.alpha, depth=self.depth)


def situation(
    truth: ArrayLike, utterances: Sequence[str], scene: Scene, cost: Cost, prior_of: Prior
) -> Situation:
    """What a speaker is told of one scene."""
    return Situation(
        truth=np.array(truth, dtype=float),
        utterances=list(utterances),
        objects=[dict(thing.features) for thing in scene.things],
        cost=costs(utterances, cost),
        prior=np.array(prior_of(scene), dtype=float),
    )


def even_prior(scene: Scene) -> list[float]:
    """The same weight for every object, as without `rsa.prior`."""
    return [1.0] * len(scene.things)


def costs(utterances: Sequence[str], cost: Cost) -> rsa.Array:
    """The log of each utterance's length (Jian, Eq. 3.11)."""
    if cost == "none":
        return np.zeros(len(utterances))
    if cost == "characters":
        return np.log([len(text) for text in utterances])
    return np.log([len(text.split()) for text in utterances])


def length_speaker(utterances: Sequence[str]) -> rsa.Array:
    """The control that sees only length: P(u) ∝ 1 / characters."""
    return literal_speaker(np.ones((len(utterances), 1)), utterances)[:, 0]


def literal_speaker(truth: ArrayLike, utterances: Sequence[str]) -> rsa.Array:
    """The truthful, brief control, with no listener in mind: P(u | o) ∝ truth / characters."""
    return rsa.speaker(truth, costs(utterances, "characters"), depth=0)


def score_games(
    utterances: pd.DataFrame,
    meanings: pd.DataFrame,
    scenes: Mapping[str, Scene],
    settings: RsaSettings,
) -> pd.DataFrame:
    """The speaker's probability for each utterance of each game, under each meaning function.

    Above depth 1, the listener reasons about what would be said of the other objects. That needs
    one set of utterances for the whole scene, so only the logic set is scored.

    Args:
        utterances: The table utterances.parquet.
        meanings: The table meanings.parquet, with each utterance's truth of each object.
        scenes: The scenes, by id.
        settings: The speaker and its parameters.
    """
    if settings.depth > 1:
        # The few logic utterances that also have another source must not pass for that whole set.
        games = from_source(utterances, "logic")[ROW].assign(source="logic", own=False)
    else:
        games = from_source(utterances, "all")[ROW]
    tables = []
    for meaning, values in meanings.groupby("meaning", sort=False):
        truths = {
            scene: rows.pivot(index="utterance", columns="object_id", values="truth")
            for scene, rows in values.groupby("scene")
        }
        for (scene_id, target_id, _), game in games.groupby(GAME, sort=False):
            scene = scenes[str(scene_id)]
            target = scene.index(str(target_id))
            texts = list(game["utterance"])
            truth = truths[scene_id].loc[texts, [thing.id for thing in scene.things]].to_numpy()
            prob = settings.speak(truth, texts, scene)[:, target]
            prob_literal = literal_speaker(truth, texts)[:, target]
            tables.append(game.assign(meaning=str(meaning), prob=prob, prob_literal=prob_literal))
    return pd.concat(tables, ignore_index=True)
