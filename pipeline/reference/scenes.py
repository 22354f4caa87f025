"""Scenes, their tables, and their logic utterances."""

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
from pipeline.reference.domain import Domain, Features

GAME = ["scene", "target_id", "variant"]  # the columns that name a game
ROW = [
    "scene",
    "target_id",
    "target",
    "variant",
    "utterance",
    "source",
    "own",
]  # those of an utterance in one
TRIAL = ["trial", "item", "scene", "target_id", "pair", "condition", "description", "annotation"]
SOURCES = ("logic", "topk", "own")


@dataclass(frozen=True)
class Thing:
    """An object in a scene."""

    id: str
    description: str
    features: Features
    is_target: bool = True  # of a game


@dataclass(frozen=True)
class Scene:
    """Objects that are seen together."""

    id: str
    things: tuple[Thing, ...]
    matched: str | None = None  # a name that it shares with the scenes that it is matched with

    @property
    def unit(self) -> str:
        """What an interval counts as one."""
        return self.matched or self.id

    @property
    def content(self) -> str:
        """A hash of its objects and targets."""
        return digest(sorted((sorted(thing.features), thing.is_target) for thing in self.things))

    def index(self, object_id: str) -> int:
        """An object's column in a truth matrix."""
        return [thing.id for thing in self.things].index(object_id)

    def truth(self, meanings: Iterable[Features]) -> NDArray[np.bool_]:
        """[utterance, object]: whether the object has all of the utterance's features."""
        return np.array(
            [[features <= thing.features for thing in self.things] for features in meanings]
        )

    def listing(self, seed: int, order: int) -> list[Thing]:
        """The objects in a seeded order, which depends on nothing but the objects themselves."""
        things = sorted(self.things, key=lambda thing: thing.description)
        random.Random(f"{seed}/{order}/{[thing.description for thing in things]}").shuffle(things)
        return things


@dataclass(frozen=True)
class Corpus:
    """Distinct scenes, the trials that showed them, and counts of what was read."""

    scenes: list[Scene]
    trials: pd.DataFrame
    domain: Domain
    in_use: Domain  # with just the values that new scenes may draw on
    counts: dict[str, Any]
    roles: dict[str, str] = field(
        default_factory=dict
    )  # of a table's columns that are not spoken, in words

    @property
    def summary(self) -> str:
        """The counts, in words."""
        left_out = ", ".join(
            f"{n} {reason.replace('_', ' ')}" for reason, n in self.counts["left_out"].items() if n
        )
        return f"{len(self.trials)} trials of {len(self.scenes)} distinct scenes. Left out: {left_out or 'none'}"


def thing_of(
    number: int, values: Mapping[str, str], domain: Domain, is_target: bool = True
) -> Thing:
    """A generated object with these values of its attributes."""
    return Thing(str(number), domain.describe(values.items()), frozenset(values.items()), is_target)


def logic_utterances(things: Sequence[Thing], domain: Domain) -> dict[str, Features]:
    """Every combination of features that some object has, by its wording (Jian, Eq. 3.2 and 3.3)."""
    return {domain.describe(subset): subset for subset in _subsets(things, domain)}


def check_logic(scene: Scene, domain: Domain, place: str) -> None:
    """Refuse a scene with too many logic utterances, or with two that read the same."""
    limits.UTTERANCES.check(
        domain.count_utterances(max(len(thing.features) for thing in scene.things)), place
    )
    subsets = _subsets(scene.things, domain)
    seen: dict[str, Features] = {}
    limits.UTTERANCES.check(len(subsets), place)
    for subset in subsets:
        if (other := seen.setdefault(domain.describe(subset), subset)) != subset:
            raise UserError(
                f"{place}: '{domain.describe(subset)}' says both {dict(sorted(other))} and {dict(sorted(subset))}.",
                "Reword a value, or give the domain file another wording or default_noun.",
            )


def _subsets(things: Sequence[Thing], domain: Domain) -> list[Features]:
    subsets = {
        frozenset(subset)
        for thing in things
        for size in range(
            min(len(thing.features), domain.max_attributes or len(thing.features)) + 1
        )
        for subset in combinations(thing.features, size)
    }
    return sorted(subsets, key=lambda subset: (len(subset), sorted(subset)))


def to_table(scenes: Iterable[Scene], domain: Domain) -> pd.DataFrame:
    """A row for each object."""
    rows = [
        {
            "scene": scene.id,
            "object_id": thing.id,
            "object": thing.description,
            **dict(thing.features),
        }
        | {"unit": scene.unit, "is_target": thing.is_target}
        for scene in scenes
        for thing in scene.things
    ]
    text = ["scene", "object_id", "object", *domain.attributes, "unit"]
    return pd.DataFrame(rows, columns=[*text, "is_target"]).astype(dict.fromkeys(text, "str"))


def from_table(objects: pd.DataFrame, domain: Domain) -> dict[str, Scene]:
    """The scenes that `to_table` wrote, by id."""
    things: dict[tuple[str, str], list[Thing]] = {}
    for row in objects.to_dict("records"):
        features = frozenset((name, row[name]) for name in domain.attributes if pd.notna(row[name]))
        thing = Thing(row["object_id"], row["object"], features, row["is_target"])
        things.setdefault((row["scene"], row["unit"]), []).append(thing)
    return {scene: Scene(scene, tuple(its), unit) for (scene, unit), its in things.items()}


def from_source(table: pd.DataFrame, source: str) -> pd.DataFrame:
    """The rows of one source, or of `all`. An utterance found in several ways counts in each."""
    if source == "own":
        return table[table["own"]]
    return table if source == "all" else table[table["source"].isin([source, "both"])]
