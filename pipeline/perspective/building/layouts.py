"""Placing the two agents in a room, and then three balls that both can see (sections 2.2 and A.1)."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pipeline.perspective.building.pictures import as_png, develop, with_blue
from pipeline.perspective.building.world import (
    BALL,
    LEVEL,
    LISTENER,
    NOTHING,
    SPEAKER,
    Frame,
    World,
)
from pipeline.perspective.geometry import (
    AGENTS_APART,
    EYE_HEIGHT,
    RADIUS,
    Array,
    Pose,
    sphere_points,
    well_apart,
)
from pipeline.perspective.scenes import Box, Landmark, Scene

GLANCE = 96  # pixels across the small views that show what each agent sees of the empty room
LEAST_SPOTS = 48
BALL_SHOWN = 0.7  # the least share of each ball that each agent must see
NOTICED = 0.002  # the share of a view from which a piece or a figure counts as seen
_FLOOR = 0.12  # surfaces up to this height are the floor
_SIGHT = 8.0  # a ball farther away is too small to make out
_ELBOW_ROOM = 0.4
_POINTS, _POSES = 2500, 300  # tried in a room
_SURFACE = sphere_points(500)


@dataclass(frozen=True)
class Spots:
    """Empty points to drop a ball from, where it would land if it did not roll, and on which piece."""

    starts: Array
    landings: Array
    supports: NDArray[np.int64]

    def __len__(self) -> int:
        return len(self.starts)

    def __getitem__(self, which: Any) -> "Spots":
        return Spots(self.starts[which], self.landings[which], self.supports[which])


@dataclass(frozen=True)
class Layout:
    """Two agents in a room without balls, and the spots that both see."""

    id: str
    room: str
    speaker: Pose
    listener: Pose
    speaker_visible: bool
    landmarks: tuple[Landmark, ...]
    names: tuple[str, ...]  # of the room's pieces
    spots: Spots
    view: NDArray[np.uint8]  # the speaker's, GLANCE pixels across

    def sketch(self, balls: Array, supports: Sequence[int], target: int) -> Scene:
        """The geometry of a scene with balls at these points."""
        on = [
            "floor" if z < _FLOOR + RADIUS else self.names[n]
            for z, n in zip(balls[:, 2], supports, strict=True)
        ]
        return Scene(
            scene=self.id,
            layout=self.id,
            room=self.room,
            speaker_pose=self.speaker,
            listener_pose=self.listener,
            speaker_visible=self.speaker_visible,
            landmarks=self.landmarks,
            balls=balls.tolist(),
            supports=tuple(on),
            target=target,
        )


def find_spots(world: World, rng: np.random.Generator) -> Spots:
    """Points from all over an empty room that have a horizontal surface below them."""
    low, high = world.room.bounds
    starts = rng.uniform([*low[:2], 2 * RADIUS], [*high[:2], EYE_HEIGHT[1]], (_POINTS, 3))
    things, points, normals = world.rays(starts, starts - (0, 0, 3))
    found = (things != NOTHING) & (normals[:, 2] > LEVEL) & (points[:, 2] + RADIUS < starts[:, 2])
    return Spots(starts, points + np.array([0, 0, RADIUS]), things)[found]


def find_poses(
    world: World, spots: Spots, yaw: float, rng: np.random.Generator
) -> tuple[Pose, Pose] | None:
    """A speaker who has the listener in view, and a listener turned by `yaw`, with many spots before them both."""
    places = spots.landings[spots.landings[:, 2] < _FLOOR + RADIUS, :2]
    for _ in range(_POSES if len(places) else 0):
        facing = rng.uniform(0, 360) + np.array([0, rng.choice([-yaw, yaw])])
        speaker, listener = (
            Pose(x=x, y=y, z=rng.uniform(*EYE_HEIGHT), yaw=turn % 360)
            for (x, y), turn in zip(rng.choice(places, 2), facing, strict=True)
        )
        if (
            1.5 < np.linalg.norm(speaker.eye - listener.eye) <= AGENTS_APART
            and speaker.frames(listener.eye, margin=0.3)
            and _framed(spots, speaker, listener).sum() >= 2 * LEAST_SPOTS
            and _has_room(world, speaker)
            and _has_room(world, listener)
            and world.rays(speaker.eye, [listener.eye, listener.eye - (0, 0, 0.4)])[0].max()
            == NOTHING
        ):
            return speaker, listener
    return None


def lay_out(
    world: World, spots: Spots, speaker: Pose, listener: Pose, name: str, room: str
) -> Layout | None:
    """Stand the agents in the room. None if the speaker does not see the listener, or they share too few spots."""
    world.stand(speaker, listener)
    spots = spots[_framed(spots, speaker, listener)]
    for pose in (speaker, listener):
        spots = spots[_in_sight(world, pose, spots.landings)]
    if len(spots) < LEAST_SPOTS:
        return None
    speakers, listeners = (
        world.frame(speaker, SPEAKER, GLANCE),
        world.frame(listener, LISTENER, GLANCE),
    )
    if not _shows(speakers, LISTENER):
        return None
    landmarks = tuple(
        Landmark(
            name=x.name,
            low=low,
            high=high,
            speaker_sees=_shows(speakers, n),
            listener_sees=_shows(listeners, n),
        )
        for n, x in enumerate(world.room.pieces)
        if x.name
        for low, high in [x.bounds.tolist()]
    )
    names, view = (
        tuple(x.name for x in world.room.pieces),
        develop(speakers, speaker, world.room, np.empty((0, 3))),
    )
    return Layout(
        name, room, speaker, listener, _shows(listeners, SPEAKER), landmarks, names, spots, view
    )


def realise(
    world: World, layout: Layout, chosen: Sequence[int], target: int, pixels: int
) -> tuple[Scene, list[bytes]] | None:
    """Drop balls from three spots. None unless they come to rest apart, and in plain view of both agents.

    The pictures are the speaker's with each ball in turn blue, and then the listener's.
    """
    rest = world.drop(layout.spots.starts[list(chosen)])
    if rest is None or not well_apart(balls := rest[0]):
        return None
    agents, surfaces = {SPEAKER: layout.speaker, LISTENER: layout.listener}, []
    for pose in agents.values():  # by rays first, which cost far less than a picture
        facing, seen = surface(world, pose, balls)
        if not pose.frames(balls, RADIUS).all() or np.average(seen, 1, facing).min() < BALL_SHOWN:
            return None
        surfaces.append(seen)
    frames = [world.frame(pose, own, pixels) for own, pose in agents.items()]
    if any(
        min(shown(frame, pose, balls)) < BALL_SHOWN
        for frame, pose in zip(frames, agents.values(), strict=True)
    ):
        return None
    speakers = develop(frames[0], layout.speaker, world.room, balls)
    pictures = [with_blue(speakers, frames[0], n) for n in range(len(balls))]
    pictures.append(develop(frames[1], layout.listener, world.room, balls))
    speaker_boxes, listener_boxes = (
        tuple(_box(frame, n) for n in range(len(balls))) for frame in frames
    )
    more = {
        "speaker_boxes": speaker_boxes,
        "listener_boxes": listener_boxes,
        "overlap": overlap(*surfaces),
    }
    scene = layout.sketch(balls, rest[1], target).model_copy(update=more | {"pixels": pixels})
    return scene, [as_png(picture) for picture in pictures]


def surface(world: World, pose: Pose, balls: Array) -> tuple[Array, NDArray[np.bool_]]:
    """[ball, point on it]: how squarely the point faces an agent, from 0 up, and whether the agent sees it."""
    points = balls[:, None] + _SURFACE * RADIUS * 1.01
    facing = np.maximum(0, ((pose.eye - points) * _SURFACE).sum(-1))
    seen = facing > 0
    seen[seen] = _in_sight(world, pose, points[seen])
    return facing, seen


def overlap(first: NDArray[np.bool_], second: NDArray[np.bool_]) -> float:
    """Footnote 8: of a ball's surface that either agent sees, the share that both see, as a mean over the balls."""
    return float(np.mean((first & second).sum(1) / (first | second).sum(1)))


def shown(frame: Frame, pose: Pose, balls: Array) -> list[float]:
    """The share of each ball's outline, an ellipse, that its pixels fill."""
    ahead, distance = pose.local(balls)[:, 1], np.linalg.norm(balls - pose.eye, axis=1)
    areas = np.pi * RADIUS**2 * np.sqrt(distance**2 - RADIUS**2) / (ahead**2 - RADIUS**2) ** 1.5
    return [float((frame.thing == BALL - n).mean() * 4 / area) for n, area in enumerate(areas)]


def _framed(spots: Spots, *poses: Pose) -> NDArray[np.bool_]:
    near = [np.linalg.norm(spots.landings - pose.eye, axis=1) < _SIGHT for pose in poses]
    return np.all([*near, *(pose.frames(spots.landings, 1.2 * RADIUS) for pose in poses)], axis=0)


def _in_sight(world: World, pose: Pose, points: Array) -> NDArray[np.bool_]:
    """Whether nothing is between the points and the agent. A ray ends short of the eyes, clear of its own figure."""
    towards = points - pose.eye
    ends = pose.eye + towards / np.linalg.norm(towards, axis=1, keepdims=True) * _ELBOW_ROOM
    return world.rays(points, ends)[0] == NOTHING


def _has_room(world: World, pose: Pose) -> bool:
    turns = np.linspace(0, 2 * np.pi, 12, endpoint=False)
    ring = pose.eye + _ELBOW_ROOM * np.stack([np.cos(turns), np.sin(turns), 0 * turns], axis=1)
    outline = np.vstack([ring, pose.eye])
    below, points, _ = world.rays(outline, outline - (0, 0, 3))
    on_floor = (below != NOTHING).all() and (points[:, 2] < _FLOOR).all()
    return bool(on_floor and world.rays(pose.eye, ring)[0].max() == NOTHING)


def _shows(frame: Frame, thing: int) -> bool:
    return bool((frame.thing == thing).mean() >= NOTICED)


def _box(frame: Frame, ball: int) -> Box:
    rows, columns = np.nonzero(frame.thing == BALL - ball)
    return int(columns.min()), int(rows.min()), int(columns.max()) + 1, int(rows.max()) + 1
