"""Scenes, their tables, and their logic utterances.

A logic utterance names some of the features of one object, in the domain's own wording.
"""

import random
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pipeline.errors import UserError
from pipeline.io import limits
from pipeline.io.files import digest
from pipeline.reference.domain import Domain, Feature, Features

# The columns that name a game, the columns of an utterance in a game, and the columns of a trial.
GAME = ["scene", "target_id", "variant"]
ROW = ["scene", "target_id", "target", "variant", "utterance", "source", "own"]
TRIAL = ["trial", "item", "scene", "target_id", "pair", "condition", "description", "annotation"]
FACTOR = "factor_"  # stands before the name of a user's own column, among trials and answers
SOURCES = ("logic", "topk", "own")


@dataclass(frozen=True)
class Thing:
    """An object in a scene."""

    id: str
    description: str
    features: Features
    is_target: bool = True  # whether some game asks for this object


@dataclass(frozen=True)
class Scene:
    """Objects that are seen together."""

    id: str
    things: tuple[Thing, ...]
    matched: str | None = None  # a name shared by all the scenes that are matched with each other

    @property
    def unit(self) -> str:
        """The name of the scene's matched group, which an interval counts as one observation."""
        return self.matched or self.id

    @property
    def content(self) -> str:
        """A hash of the scene's objects and targets."""
        return digest(sorted((sorted(thing.features), thing.is_target) for thing in self.things))

    def index(self, object_id: str) -> int:
        """An object's column in a truth matrix."""
        return [thing.id for thing in self.things].index(object_id)

    def truth(self, meanings: Iterable[Features]) -> NDArray[np.bool_]:
        """[utterance, object]: whether the object has all of the utterance's features."""
        listed = list(meanings)
        columns = [list(map(thing.features.issuperset, listed)) for thing in self.things]
        return np.array(columns, dtype=bool).T.copy()

    def listing(self, seed: int, order: int) -> list[Thing]:
        """The objects in a seeded order, which depends on nothing but the objects themselves."""
        things = sorted(self.things, key=lambda thing: thing.description)
        descriptions = [thing.description for thing in things]
        random.Random(f"{seed}/{order}/{descriptions}").shuffle(things)
        return things

    def rotations(self, seed: int) -> list[list[Thing]]:
        """The first listing, begun at each of its objects, so that a liking for a place cancels."""
        things = self.listing(seed, 0)
        return [things[first:] + things[:first] for first in range(len(things))]


@dataclass(frozen=True)
class Corpus:
    """Distinct scenes, the trials that showed them, and counts of what was read."""

    scenes: list[Scene]
    trials: pd.DataFrame
    domain: Domain
    in_use: Domain  # the domain, with just the values that new scenes may draw on
    counts: dict[str, Any]
    # For a table, the role in words of each column that is not spoken.
    roles: dict[str, str] = field(default_factory=dict)
    answers: pd.DataFrame | None = None  # people's, if they come with the scenes
    # For each item of a table with pictures: each object's row, and its cell under `image`
    images: dict[str, list[tuple[str, str]]] = field(default_factory=dict)

    @property
    def summary(self) -> str:
        """The counts, in words."""
        left_out = ", ".join(
            f"{count} {reason.replace('_', ' ')}"
            for reason, count in self.counts["left_out"].items()
            if count
        )
        return (
            f"{len(self.trials)} trials of {len(self.scenes)} distinct scenes. "
            f"Left out: {left_out or 'none'}"
        )


def thing_of(
    number: int, values: Mapping[str, str], domain: Domain, is_target: bool = True
) -> Thing:
    """A generated object with these values of its attributes."""
    return Thing(str(number), domain.describe(values.items()), frozenset(values.items()), is_target)


def logic_utterances(things: Sequence[Thing], domain: Domain) -> dict[str, Features]:
    """Every set of features that some object has, by its wording (Jian, Eq. 3.2 and 3.3)."""
    subsets = _subsets(things, domain)
    return dict(zip(domain.describe_all(subsets), subsets, strict=True))


def is_logic(features: Features, things: Sequence[Thing], domain: Domain) -> bool:
    """Whether some features are what one of the objects' logic utterances means."""
    return (
        len(features) in domain.utterance_sizes(len(features))
        and sum(name in domain.levels for name, _ in features) < 2
        and any(features <= thing.features for thing in things)
    )


def check_logic(scene: Scene, domain: Domain, place: str) -> None:
    """Refuse a scene with too many logic utterances, or with two that read the same."""
    # One object's utterances are counted first, since they may be too many to list.
    most_features = max(len(thing.features) for thing in scene.things)
    limits.UTTERANCES.check(domain.count_utterances(most_features), place)
    subsets = _subsets(scene.things, domain)
    limits.UTTERANCES.check(len(subsets), place)
    meanings: dict[str, Features] = {}
    for text, subset in zip(domain.describe_all(subsets), subsets, strict=True):
        earlier = meanings.setdefault(text, subset)
        if earlier != subset:
            raise UserError(
                f"{place}: '{text}' says both {dict(sorted(earlier))} and {dict(sorted(subset))}.",
                "Reword a value, or give the domain file another wording or default_noun.",
            )


def _subsets(things: Sequence[Thing], domain: Domain) -> list[Features]:
    """The meanings of the objects' logic utterances, from the shortest to the longest."""
    subsets: set[tuple[Feature, ...]] = set()
    for thing in things:
        for size in domain.utterance_sizes(len(thing.features)):
            subsets.update(combinations(sorted(thing.features), size))
    if domain.levels:
        subsets = {x for x in subsets if sum(name in domain.levels for name, _ in x) < 2}
    return list(map(frozenset, sorted(sorted(subsets), key=len)))


def to_table(scenes: Iterable[Scene], domain: Domain) -> pd.DataFrame:
    """The scenes as a table, with a row for each object."""
    rows = [
        {
            "scene": scene.id,
            "object_id": thing.id,
            "object": thing.description,
            **dict(thing.features),
            "unit": scene.unit,
            "is_target": thing.is_target,
        }
        for scene in scenes
        for thing in scene.things
    ]
    text_columns = ["scene", "object_id", "object", *domain.attributes, "unit"]
    table = pd.DataFrame(rows, columns=[*text_columns, "is_target"])
    return table.astype(dict.fromkeys(text_columns, "str"))


def from_table(objects: pd.DataFrame, domain: Domain) -> dict[str, Scene]:
    """The scenes that `to_table` wrote, by id."""
    by_scene: dict[tuple[str, str], list[Thing]] = {}
    for row in objects.to_dict("records"):
        features = frozenset((name, row[name]) for name in domain.attributes if pd.notna(row[name]))
        thing = Thing(row["object_id"], row["object"], features, row["is_target"])
        by_scene.setdefault((row["scene"], row["unit"]), []).append(thing)
    return {name: Scene(name, tuple(things), unit) for (name, unit), things in by_scene.items()}


def from_source(table: pd.DataFrame, source: str) -> pd.DataFrame:
    """The rows of one source, or of `all`. An utterance found in several ways counts in each."""
    if source == "own":
        return table[table["own"]]
    if source == "all":
        return table
    return table[table["source"].isin([source, "both"])]
