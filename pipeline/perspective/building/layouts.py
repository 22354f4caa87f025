"""Placing two agents in a room, and then three balls that both can see (sections 2.2 and A.1)."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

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
LEAST_SPOTS = 48  # that both agents of a layout must see
BALL_SHOWN = 0.7  # the least share of each ball that each agent must see
NOTICED = 0.002  # the share of a view from which a piece or a figure counts as seen
_FLOOR = 0.12  # surfaces up to this height are the floor
_SIGHT = 8.0  # a ball farther away is too small to make out
_ELBOW_ROOM = 0.4  # the free space around an agent
_POINTS, _POSES = 2500, 300  # tried in a room
_SURFACE = sphere_points(500)  # the directions in which a ball's surface is sampled


@dataclass(frozen=True)
class Spots:
    """Places for a ball, with a row for each place."""

    starts: Array  # an empty point to drop a ball from
    landings: Array  # where the ball would land if it did not roll
    supports: NDArray[np.int64]  # the piece that the ball would land on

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
        support_names = [
            "floor" if z < _FLOOR + RADIUS else self.names[piece]
            for z, piece in zip(balls[:, 2], supports, strict=True)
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
            supports=tuple(support_names),
            target=target,
        )


def find_spots(world: World, rng: np.random.Generator) -> Spots:
    """Points from all over an empty room that have a horizontal surface below them."""
    low, high = world.room.bounds
    starts = rng.uniform([*low[:2], 2 * RADIUS], [*high[:2], EYE_HEIGHT[1]], (_POINTS, 3))
    things, points, normals = world.rays(starts, starts - (0, 0, 3))
    usable = (things != NOTHING) & (normals[:, 2] > LEVEL) & (points[:, 2] + RADIUS < starts[:, 2])
    return Spots(starts, points + np.array([0, 0, RADIUS]), things)[usable]


def find_poses(
    world: World, spots: Spots, yaw: float, rng: np.random.Generator
) -> tuple[Pose, Pose] | None:
    """Draw poses until the speaker has the listener in view, and many spots lie before them both.

    The listener is turned by `yaw` from the speaker. The result is None if no draw succeeds.
    """
    on_floor = spots.landings[:, 2] < _FLOOR + RADIUS
    places = spots.landings[on_floor, :2]
    if not len(places):
        return None
    for _ in range(_POSES):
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
            and _clear(world, speaker.eye, [listener.eye, listener.eye - (0, 0, 0.4)])
        ):
            return speaker, listener
    return None


def lay_out(
    world: World, spots: Spots, speaker: Pose, listener: Pose, name: str, room: str
) -> Layout | None:
    """Stand the agents in the room, and work out what each of them sees.

    Args:
        world: The room, with no agents in it yet.
        spots: The places for a ball all over the room.
        speaker: Where the speaker stands.
        listener: Where the listener stands.
        name: The layout's name.
        room: The room's name.

    Returns:
        The layout, or None if the speaker does not see the listener, or they share too few spots.
    """
    world.stand(speaker, listener)
    spots = spots[_framed(spots, speaker, listener)]
    for pose in (speaker, listener):
        spots = spots[_in_sight(world, pose, spots.landings)]
    if len(spots) < LEAST_SPOTS:
        return None
    speaker_frame = world.frame(speaker, SPEAKER, GLANCE)
    listener_frame = world.frame(listener, LISTENER, GLANCE)
    if not _shows(speaker_frame, LISTENER):
        return None
    return Layout(
        id=name,
        room=room,
        speaker=speaker,
        listener=listener,
        speaker_visible=_shows(listener_frame, SPEAKER),
        landmarks=tuple(_landmarks(world, speaker_frame, listener_frame)),
        names=tuple(piece.name for piece in world.room.pieces),
        spots=spots,
        view=develop(speaker_frame, speaker, world.room, balls=np.empty((0, 3))),
    )


def in_plain_view(world: World, pose: Pose, balls: Array) -> NDArray[np.bool_] | None:
    """The points of the balls that an agent sees, or None unless it sees enough of every ball."""
    if not pose.frames(balls, RADIUS).all():
        return None
    facing, seen = surface(world, pose, balls)
    return None if np.average(seen, axis=1, weights=facing).min() < BALL_SHOWN else seen


def realise(
    world: World, layout: Layout, chosen: Sequence[int], target: int, pixels: int
) -> tuple[Scene, list[bytes]] | None:
    """Drop balls from three spots, and draw what the agents see.

    Args:
        world: The layout's room, with the agents in it.
        layout: The agents, and the spots that both see.
        chosen: The indices of three of the layout's spots.
        target: Which of the three balls the speaker is to describe.
        pixels: The width and the height of a picture.

    Returns:
        The scene and its pictures, which are the speaker's with each ball in turn blue, and then
        the listener's. None unless the balls come to rest apart, and in plain view of both agents.
    """
    dropped = world.drop(layout.spots.starts[list(chosen)])
    if dropped is None:
        return None
    balls, supports = dropped
    if not well_apart(balls):
        return None

    # The balls are checked with rays first, which cost far less than a picture.
    surfaces = []
    for pose in (layout.speaker, layout.listener):
        if (seen := in_plain_view(world, pose, balls)) is None:
            return None
        surfaces.append(seen)
    speaker_frame = world.frame(layout.speaker, SPEAKER, pixels)
    listener_frame = world.frame(layout.listener, LISTENER, pixels)
    for frame, pose in [(speaker_frame, layout.speaker), (listener_frame, layout.listener)]:
        if min(shown(frame, pose, balls)) < BALL_SHOWN:
            return None

    all_red = develop(speaker_frame, layout.speaker, world.room, balls)
    pictures = [with_blue(all_red, speaker_frame, n) for n in range(len(balls))]
    pictures.append(develop(listener_frame, layout.listener, world.room, balls))
    measured = {
        "speaker_boxes": tuple(_box(speaker_frame, n) for n in range(len(balls))),
        "listener_boxes": tuple(_box(listener_frame, n) for n in range(len(balls))),
        "overlap": overlap(*surfaces),
        "pixels": pixels,
    }
    scene = layout.sketch(balls, supports, target).model_copy(update=measured)
    return scene, [as_png(picture) for picture in pictures]


def surface(world: World, pose: Pose, balls: Array) -> tuple[Array, NDArray[np.bool_]]:
    """How squarely each point on the balls faces an agent, and whether the agent sees the point.

    Both arrays are [ball, point]. A point that faces away from the agent has 0 in the first.
    """
    points = balls[:, None] + _SURFACE * RADIUS * 1.01
    facing = np.maximum(0, ((pose.eye - points) * _SURFACE).sum(-1))
    seen = facing > 0
    seen[seen] = _in_sight(world, pose, points[seen])
    return facing, seen


def overlap(first: NDArray[np.bool_], second: NDArray[np.bool_]) -> float:
    """Of a ball's surface that either agent sees, the share that both see (footnote 8).

    Each argument says which points one agent sees. The result is the mean over the balls.
    """
    return float(np.mean((first & second).sum(1) / (first | second).sum(1)))


def shown(frame: Frame, pose: Pose, balls: Array) -> list[float]:
    """The share of each ball's outline, an ellipse, that the ball's pixels fill."""
    ahead = pose.local(balls)[:, 1]
    distance = np.linalg.norm(balls - pose.eye, axis=1)
    # The ellipses are measured on a plane one metre ahead, where the whole view has an area of 4.
    areas = np.pi * RADIUS**2 * np.sqrt(distance**2 - RADIUS**2) / (ahead**2 - RADIUS**2) ** 1.5
    return [float((frame.thing == BALL - n).mean() * 4 / area) for n, area in enumerate(areas)]


def _landmarks(world: World, speaker_frame: Frame, listener_frame: Frame) -> Iterator[Landmark]:
    for n, piece in enumerate(world.room.pieces):
        if piece.name:
            low, high = piece.bounds.tolist()
            yield Landmark(
                name=piece.name,
                low=low,
                high=high,
                speaker_sees=_shows(speaker_frame, n),
                listener_sees=_shows(listener_frame, n),
            )


def _framed(spots: Spots, *poses: Pose) -> NDArray[np.bool_]:
    """Whether a ball on each spot would be near enough and in the field of view, for all poses."""
    near = [np.linalg.norm(spots.landings - pose.eye, axis=1) < _SIGHT for pose in poses]
    in_view = [pose.frames(spots.landings, 1.2 * RADIUS) for pose in poses]
    return np.all([*near, *in_view], axis=0)


def _in_sight(world: World, pose: Pose, points: Array) -> NDArray[np.bool_]:
    """Whether nothing is between each point and the agent."""
    # A ray ends short of the eyes, so that it does not meet the agent's own figure.
    towards = points - pose.eye
    ends = pose.eye + towards / np.linalg.norm(towards, axis=1, keepdims=True) * _ELBOW_ROOM
    things, _, _ = world.rays(points, ends)
    return things == NOTHING


def _clear(world: World, start: Array, ends: ArrayLike) -> bool:
    """Whether no piece of the room is between one point and any of the others."""
    things, _, _ = world.rays(start, ends)
    return bool(things.max() == NOTHING)


def _has_room(world: World, pose: Pose) -> bool:
    """Whether the agent stands on open floor, with nothing close to the eyes."""
    turns = np.linspace(0, 2 * np.pi, 12, endpoint=False)
    ring = pose.eye + _ELBOW_ROOM * np.stack([np.cos(turns), np.sin(turns), np.zeros(12)], axis=1)
    outline = np.vstack([ring, pose.eye])
    below, points, _ = world.rays(outline, outline - (0, 0, 3))
    on_floor = (below != NOTHING).all() and (points[:, 2] < _FLOOR).all()
    return bool(on_floor and _clear(world, pose.eye, ring))


def _shows(frame: Frame, thing: int) -> bool:
    return bool((frame.thing == thing).mean() >= NOTICED)


def _box(frame: Frame, ball: int) -> Box:
    rows, columns = np.nonzero(frame.thing == BALL - ball)
    return int(columns.min()), int(rows.min()), int(columns.max()) + 1, int(rows.max()) + 1
