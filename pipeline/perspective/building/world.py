"""A room in PyBullet: rays, falling balls, and pictures from the software renderer. It needs no display."""

from dataclasses import dataclass
from typing import Any, Self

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

_NEAR, _FAR = 0.05, 100.0
_AWAY = (0, 0, -1000)
_UPRIGHT = (0, 0, 0, 1)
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
        self.room, self._client = room, pybullet.connect(pybullet.DIRECT)
        self._things: dict[int, int] = {-1: NOTHING}  # by body
        self._call("setGravity", 0, 0, -9.81)
        for n, piece in enumerate(room.pieces):
            self._add(piece, n)
        shape = self._call("createCollisionShape", pybullet.GEOM_SPHERE, radius=RADIUS)
        look = self._shape("createVisualShape", blob((0, 0, 0), RADIUS, WHITE, detail=2).triangles)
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
        """Put the two figures in the room. It is done once."""
        for thing, pose, shirt in [(SPEAKER, speaker, WHITE), (LISTENER, listener, YELLOW)]:
            self._add(person(pose.z, shirt).placed((pose.x, pose.y, 0), pose.yaw), thing)

    def rays(self, starts: ArrayLike, ends: ArrayLike) -> tuple[NDArray[np.int64], Array, Array]:
        """What each ray meets first, where, and the surface's normal there."""
        a, b = (x.reshape(-1, 3).tolist() for x in np.broadcast_arrays(starts, ends))
        hits = [
            hit
            for at in range(0, len(a), _RAYS_AT_ONCE)
            for hit in self._call(
                "rayTestBatch", a[at : at + _RAYS_AT_ONCE], b[at : at + _RAYS_AT_ONCE]
            )
        ]
        points, normals = (
            np.array([hit[column] for hit in hits]).reshape(-1, 3) for column in (3, 4)
        )
        return np.array([self._things[hit[0]] for hit in hits], dtype=int), points, normals

    def put(self, balls: ArrayLike | None) -> None:
        """Hold the balls still at these points, or take them out."""
        for ball, at in zip(
            self._balls, [_AWAY] * BALLS if balls is None else np.asarray(balls), strict=True
        ):
            self._call("resetBasePositionAndOrientation", ball, list(at), _UPRIGHT)

    def drop(self, starts: ArrayLike) -> tuple[Array, list[int]] | None:
        """Where the balls come to rest, and on which pieces. None unless each rests on a horizontal surface."""
        self.put(starts)
        for _ in range(_STEPS):
            self._call("stepSimulation")
        supports = []
        for ball in self._balls:
            contacts = self._call("getContactPoints", ball)
            under = [self._things[contact[2]] for contact in contacts if contact[7][2] > LEVEL]
            if (
                not under
                or under[0] < 0
                or np.linalg.norm(self._call("getBaseVelocity", ball)[0]) > 0.02
            ):
                return None
            supports.append(under[0])
        return np.array(
            [self._call("getBasePositionAndOrientation", ball)[0] for ball in self._balls]
        ), supports

    def frame(self, pose: Pose, own: int, pixels: int) -> Frame:
        """The square view from an agent's eyes. Its `own` figure is left out."""
        bodies = [body for body, thing in self._things.items() if thing == own]
        for body in bodies:
            self._call("resetBasePositionAndOrientation", body, _AWAY, _UPRIGHT)
        *_, colour, depth, mask = self._call(
            "getCameraImage",
            *(pixels, pixels),
            pybullet.computeViewMatrix(pose.eye, pose.eye + pose.axes[1], (0, 0, 1)),
            pybullet.computeProjectionMatrixFOV(90, 1, _NEAR, _FAR),
            renderer=pybullet.ER_TINY_RENDERER,
            **{"lightAmbientCoeff": 1, "lightDiffuseCoeff": 0, "lightSpecularCoeff": 0},
        )
        for body in bodies:
            self._call("resetBasePositionAndOrientation", body, (0, 0, 0), _UPRIGHT)
        things = np.array([self._things[body] for body in range(-1, len(self._things) - 1)])
        return Frame(
            np.reshape(colour, (pixels, pixels, 4))[..., :3] / 255,
            _FAR
            * _NEAR
            / (_FAR - (_FAR - _NEAR) * np.reshape(depth, (pixels, pixels)).astype(float)),
            things[np.reshape(mask, (pixels, pixels)) + 1],
        )

    def _add(self, piece: Piece, thing: int) -> None:
        for part in piece.parts:
            for at in range(0, len(part.triangles), _TRIANGLES_AT_ONCE):
                some = part.triangles[at : at + _TRIANGLES_AT_ONCE]
                shape = self._shape("createCollisionShape", some)
                look = self._shape("createVisualShape", some, rgbaColor=(*part.colour, 1))
                self._things[self._call("createMultiBody", 0, shape, look)] = thing

    def _shape(self, function: str, triangles: Array, **options: Any) -> int:
        vertices: list[Any] = triangles.reshape(-1, 3).tolist()
        indices: list[Any] = list(range(len(vertices)))
        shape = self._call(
            function, pybullet.GEOM_MESH, vertices=vertices, indices=indices, **options
        )
        for given in [*vertices, vertices, indices]:  # PyBullet never lets go of them
            given.clear()
        return int(shape)

    def _call(self, function: str, *arguments: Any, **options: Any) -> Any:
        return getattr(pybullet, function)(*arguments, **options, physicsClientId=self._client)
