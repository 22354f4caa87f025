"""Scenes, their tables, and their logic utterances."""

import random
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pipeline.reference.domain import Domain, Features

GAME = ["scene", "target_id", "variant"]  # the columns that name a game
ROW = ["scene", "target_id", "target", "variant", "utterance", "source"]  # those of an utterance in one


@dataclass(frozen=True)
class Thing:
    """An object in a scene."""

    id: str
    description: str
    features: Features


@dataclass(frozen=True)
class Scene:
    """Objects that are seen together. Each is the target of one game."""

    id: str
    things: tuple[Thing, ...]

    def index(self, object_id: str) -> int:
        """An object's column in a truth matrix."""
        return [thing.id for thing in self.things].index(object_id)

    def truth(self, meanings: Iterable[Features]) -> NDArray[np.bool_]:
        """[utterance, object]: whether the object has all of the utterance's features."""
        return np.array([[features <= thing.features for thing in self.things] for features in meanings])

    def listing(self, seed: int, order: int) -> list[Thing]:
        """The objects in a seeded order, which depends on nothing but the objects themselves."""
        things = sorted(self.things, key=lambda thing: thing.description)
        random.Random(f"{seed}/{order}/{[thing.description for thing in things]}").shuffle(things)
        return things


def logic_utterances(things: Sequence[Thing], domain: Domain) -> dict[str, Features]:
    """Every combination of features that some object has, by its wording (Jian, Eq. 3.2 and 3.3)."""
    subsets = {
        frozenset(subset)
        for thing in things
        for size in range((domain.max_attributes or len(thing.features)) + 1)
        for subset in combinations(thing.features, size)
    }
    return {domain.describe(subset): subset for subset in sorted(subsets, key=lambda s: (len(s), sorted(s)))}


def to_table(scenes: Iterable[Scene], domain: Domain) -> pd.DataFrame:
    """A row for each object."""
    rows = [
        {"scene": scene.id, "object_id": thing.id, "object": thing.description, **dict(thing.features)}
        for scene in scenes
        for thing in scene.things
    ]
    return pd.DataFrame(rows, columns=["scene", "object_id", "object", *domain.attributes]).astype("str")


def from_table(objects: pd.DataFrame, domain: Domain) -> dict[str, Scene]:
    """The scenes that `to_table` wrote, by id."""
    things: dict[str, list[Thing]] = {}
    for row in objects.to_dict("records"):
        features = frozenset((name, row[name]) for name in domain.attributes if pd.notna(row[name]))
        things.setdefault(row["scene"], []).append(Thing(row["object_id"], row["object"], features))
    return {scene: Scene(scene, tuple(its)) for scene, its in things.items()}


def from_source(table: pd.DataFrame, source: str) -> pd.DataFrame:
    """The rows of `logic`, `topk` or `all`. An utterance found both ways counts in both."""
    return table if source == "all" else table[table["source"].isin([source, "both"])]
