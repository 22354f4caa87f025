"""A room in PyBullet, with rays, falling balls and pictures.

The pictures come from the software renderer, so no display is needed.
"""

from dataclasses import dataclass
from typing import Any, Self, cast

import numpy as np
import pybullet
from numpy.typing import ArrayLike, NDArray

from pipeline.perspective.building.furniture import WHITE, YELLOW, person
from pipeline.perspective.building.rooms import Room
from pipeline.perspective.building.shapes import Piece, blob
from pipeline.perspective.geometry import BALLS, RADIUS, Array, Pose

# What a ray or a pixel meets: the index of a piece, or one of these. The n-th ball is BALL - n.
NOTHING, SPEAKER, LISTENER, BALL = -1, -2, -3, -4
LEVEL = 0.98  # the least upward part of a horizontal surface's normal

_NEAR, _FAR = 0.05, 100.0  # the camera draws what lies between these distances
_AWAY = (0, 0, -1000)  # where a body is kept while it is out of the room
_UPRIGHT = (0, 0, 0, 1)  # the quaternion that turns nothing
_AT_REST = 0.02  # the greatest speed of a resting ball, in metres a second
_RAYS_AT_ONCE, _TRIANGLES_AT_ONCE = 1000, 8000  # within PyBullet's limits on every system
_STEPS = 360  # of 1/240 s; a fall from the ceiling takes half of that


@dataclass(frozen=True)
class Frame:
    """What a camera records at each pixel."""

    colour: Array  # from 0 to 1, without light
    depth: Array  # metres ahead
    thing: NDArray[np.int64]


class World:
    """One room, in which the agents and the balls can be put. Use it in a `with` block."""

    def __init__(self, room: Room) -> None:
        self.room = room
        self._client = pybullet.connect(pybullet.DIRECT)
        self._things: dict[int, int] = {-1: NOTHING}  # by PyBullet's number for a body
        self._call("setGravity", 0, 0, -9.81)
        for n, piece in enumerate(room.pieces):
            self._add(piece, n)
        sphere = blob((0, 0, 0), RADIUS, WHITE, detail=2)
        shape = self._call("createCollisionShape", pybullet.GEOM_SPHERE, radius=RADIUS)
        look = self._shape("createVisualShape", sphere.triangles)
        self._balls = [self._call("createMultiBody", 1, shape, look, _AWAY) for _ in range(BALLS)]
        for n, ball in enumerate(self._balls):
            self._call("changeDynamics", ball, -1, rollingFriction=0.01, spinningFriction=0.01)
            self._things[ball] = BALL - n

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._call("resetSimulation")  # disconnecting alone keeps the meshes in memory
        self._call("disconnect")

    def stand(self, speaker: Pose, listener: Pose) -> None:
        """Put the two agents' figures in the room. Call this only once for a world."""
        for thing, pose, shirt in [(SPEAKER, speaker, WHITE), (LISTENER, listener, YELLOW)]:
            self._add(person(pose.z, shirt).placed((pose.x, pose.y, 0), pose.yaw), thing)

    def rays(self, starts: ArrayLike, ends: ArrayLike) -> tuple[NDArray[np.int64], Array, Array]:
        """What each ray meets first, where, and the surface's normal there."""
        starts, ends = np.broadcast_arrays(starts, ends)
        sources, targets = starts.reshape(-1, 3).tolist(), ends.reshape(-1, 3).tolist()
        hits = []  # each is (body, link, share of the ray's length, point, normal)
        for first in range(0, len(sources), _RAYS_AT_ONCE):
            batch = slice(first, first + _RAYS_AT_ONCE)
            hits += self._call("rayTestBatch", sources[batch], targets[batch])
        things = np.array([self._things[hit[0]] for hit in hits], dtype=int)
        points = np.array([hit[3] for hit in hits]).reshape(-1, 3)
        normals = np.array([hit[4] for hit in hits]).reshape(-1, 3)
        return things, points, normals

    def put(self, balls: ArrayLike | None) -> None:
        """Hold the balls still at these points. None takes the balls out of the room."""
        points = [_AWAY] * BALLS if balls is None else np.asarray(balls)
        for ball, point in zip(self._balls, points, strict=True):
            self._move(ball, list(point))

    def drop(self, starts: ArrayLike) -> tuple[Array, list[int]] | None:
        """Let the balls fall, and return where they come to rest and on which pieces.

        The result is None unless each ball rests on a horizontal surface.
        """
        centres, supports = self.fall(starts)
        return None if None in supports else (centres, cast(list[int], supports))

    def fall(self, starts: ArrayLike) -> tuple[Array, list[int | None]]:
        """As `drop`, with None for the piece of each ball that has not come to rest."""
        self.put(starts)
        for _ in range(_STEPS):
            self._call("stepSimulation")
        centres = [self._call("getBasePositionAndOrientation", ball)[0] for ball in self._balls]
        return np.array(centres), [self._support(ball) for ball in self._balls]

    def frame(self, pose: Pose, own: int, pixels: int) -> Frame:
        """The square view from an agent's eyes, without `own`, which is that agent's figure."""
        figure = [body for body, thing in self._things.items() if thing == own]
        for body in figure:
            self._move(body, _AWAY)
        *_, rgba, depth_buffer, bodies = self._call(
            "getCameraImage",
            pixels,
            pixels,
            pybullet.computeViewMatrix(pose.eye, pose.eye + pose.axes[1], (0, 0, 1)),
            pybullet.computeProjectionMatrixFOV(90, 1, _NEAR, _FAR),
            renderer=pybullet.ER_TINY_RENDERER,
            lightAmbientCoeff=1,
            lightDiffuseCoeff=0,
            lightSpecularCoeff=0,
        )
        for body in figure:
            self._move(body, (0, 0, 0))

        square = (pixels, pixels)
        colour = np.reshape(rgba, (*square, 4))[..., :3] / 255
        depth_buffer = np.reshape(depth_buffer, square).astype(float)
        metres = _FAR * _NEAR / (_FAR - (_FAR - _NEAR) * depth_buffer)
        # Bodies are numbered from -1, which stands for nothing.
        things = np.array([self._things[body] for body in range(-1, len(self._things) - 1)])
        return Frame(colour, metres, things[np.reshape(bodies, square) + 1])

    def _support(self, ball: int) -> int | None:
        """The piece on whose horizontal surface a ball lies still, if there is one."""
        # Item 2 of a contact is the other body, and item 7 is that body's normal.
        contacts = self._call("getContactPoints", ball)
        under = [self._things[contact[2]] for contact in contacts if contact[7][2] > LEVEL]
        if not under or under[0] < 0:  # a thing below 0 is a figure or another ball
            return None
        velocity, _ = self._call("getBaseVelocity", ball)
        return None if np.linalg.norm(velocity) > _AT_REST else under[0]

    def _move(self, body: int, point: ArrayLike) -> None:
        self._call("resetBasePositionAndOrientation", body, point, _UPRIGHT)

    def _add(self, piece: Piece, thing: int) -> None:
        """Add fixed bodies for a piece. Rays and pixels that meet the bodies report `thing`."""
        for part in piece.parts:
            for first in range(0, len(part.triangles), _TRIANGLES_AT_ONCE):
                triangles = part.triangles[first : first + _TRIANGLES_AT_ONCE]
                shape = self._shape("createCollisionShape", triangles)
                look = self._shape("createVisualShape", triangles, rgbaColor=(*part.colour, 1))
                body = self._call("createMultiBody", 0, shape, look)
                self._things[body] = thing

    def _shape(self, function: str, triangles: Array, **options: Any) -> int:
        vertices: list[Any] = triangles.reshape(-1, 3).tolist()
        indices: list[Any] = list(range(len(vertices)))
        shape = self._call(
            function, pybullet.GEOM_MESH, vertices=vertices, indices=indices, **options
        )
        # PyBullet never lets go of the lists that it was given, so they are emptied.
        for given in [*vertices, vertices, indices]:
            given.clear()
        return int(shape)

    def _call(self, function: str, *arguments: Any, **options: Any) -> Any:
        return getattr(pybullet, function)(*arguments, **options, physicsClientId=self._client)
