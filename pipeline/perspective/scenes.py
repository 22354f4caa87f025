"""A scene, as players and later stages know it, and its row of the table."""

from collections.abc import Iterable
from typing import Any, Literal

import numpy as np
import pandas as pd

from pipeline.io.files import digest
from pipeline.perspective.geometry import Point, Pose, relative_yaw
from pipeline.record import Record

Placement = Literal["random", "adversarial"]
Box = tuple[
    int, int, int, int
]  # the left, top, right and bottom edges, in pixels from the top left


class Landmark(Record):
    """A named piece of the room: its box, and who sees it."""

    name: str
    low: Point
    high: Point
    speaker_sees: bool
    listener_sees: bool


class Scene(Record):
    """Two agents and three balls. A sketch has the geometry alone, without pictures."""

    scene: str
    layout: str  # the room and the agents, which a random scene and its adversarial twin share
    split: str = "train"
    placement: Placement = "random"
    room: str
    speaker_pose: Pose
    listener_pose: Pose
    speaker_visible: bool  # to the listener
    landmarks: tuple[Landmark, ...]
    balls: tuple[Point, ...]
    supports: tuple[
        str, ...
    ]  # what each ball rests on: `floor`, a landmark, or nothing with a name
    target: int
    overlap: float | None = None
    pixels: int = 0
    speaker_boxes: tuple[Box, ...] = ()
    listener_boxes: tuple[Box, ...] = ()
    speaker_images: tuple[str, ...] = ()  # with each ball in turn blue
    listener_image: str = ""

    @property
    def relative_yaw(self) -> float:
        return relative_yaw(self.speaker_pose, self.listener_pose)

    @property
    def speaker_image(self) -> str:
        return self.speaker_images[self.target]

    @property
    def key(self) -> str:
        """Changes with what the agents see, and does not give the target away."""
        seen = np.concatenate([self.speaker_pose.eye, self.listener_pose.eye, *self.balls])
        return (
            "k" + digest([self.pixels, (seen * 100).round().astype(int).tolist()])[:11]
        )  # never like a number

    def rng(self, *purpose: object) -> np.random.Generator:
        """Random numbers that belong to this scene, whatever else is played."""
        return seeded(self.key, *purpose)


def seeded(*identity: object) -> np.random.Generator:
    """Random numbers that depend on these JSON values alone."""
    return np.random.default_rng(int(digest(identity), 16))


def to_table(scenes: Iterable[Scene]) -> pd.DataFrame:
    derived = ("speaker_image", "relative_yaw")
    return pd.DataFrame(
        [x.model_dump(mode="json") | {name: getattr(x, name) for name in derived} for x in scenes]
    )


def from_table(table: pd.DataFrame) -> list[Scene]:
    rows: list[dict[str, Any]] = table[list(Scene.model_fields)].to_dict("records")
    return [Scene.model_validate(row) for row in rows]
