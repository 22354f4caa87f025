"""A scene as the players and the later stages know it, and the table in which scenes are stored."""

from collections.abc import Iterable
from typing import Any, Literal

import numpy as np
import pandas as pd

from pipeline.io.files import digest
from pipeline.perspective.geometry import Point, Pose, relative_yaw
from pipeline.record import Record

Placement = Literal["random", "adversarial"]
# The left, top, right and bottom edges, in pixels from the top left of a picture
Box = tuple[int, int, int, int]


class Landmark(Record):
    """A named piece of the room, with the corners of the box around it, and who sees it."""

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
    # What each ball rests on: `floor`, a landmark's name, or "" for a piece without a name
    supports: tuple[str, ...]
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
    def distance(self) -> float:
        """How far apart the agents stand, in metres."""
        return float(np.linalg.norm((self.speaker_pose.eye - self.listener_pose.eye)[:2]))

    @property
    def speaker_image(self) -> str:
        return self.speaker_images[self.target]

    @property
    def key(self) -> str:
        """A name that changes with what the agents see, and does not give the target away."""
        positions = np.concatenate([self.speaker_pose.eye, self.listener_pose.eye, *self.balls])
        centimetres = (positions * 100).round().astype(int).tolist()
        # The letter keeps the key from ever looking like a number.
        return "k" + digest([self.pixels, centimetres])[:11]

    def rng(self, *purpose: object) -> np.random.Generator:
        """Random numbers that belong to this scene, whatever else is played."""
        return seeded(self.key, *purpose)


def seeded(*identity: object) -> np.random.Generator:
    """Random numbers that depend on these JSON values alone."""
    return np.random.default_rng(int(digest(identity), 16))


def to_table(scenes: Iterable[Scene]) -> pd.DataFrame:
    """A table with a row for each scene."""
    return pd.DataFrame(
        scene.model_dump(mode="json")
        | {"speaker_image": scene.speaker_image, "relative_yaw": scene.relative_yaw}
        for scene in scenes
    )


def from_table(table: pd.DataFrame) -> list[Scene]:
    """The scenes of a table that `to_table` made."""
    rows: list[dict[str, Any]] = table[list(Scene.model_fields)].to_dict("records")
    return [Scene.model_validate(row) for row in rows]
