"""Where agents stand, and what they can see from there.

Lengths are in metres, z is up, and yaw is in degrees anticlockwise from the x axis.
"""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pipeline.record import Record

Array = NDArray[np.float64]
Point = tuple[float, float, float]

BALLS = 3
RADIUS = 0.14  # of a ball
BALLS_APART = 0.3  # at least, between centres
AGENTS_APART = 10.0  # at most
EYE_HEIGHT = (1.5, 1.8)  # the lowest and the highest


class Pose(Record):
    """An agent's eyes. They look level, and see 90° both across and up."""

    x: float
    y: float
    z: float
    yaw: float

    @property
    def eye(self) -> Array:
        return np.array([self.x, self.y, self.z])

    @property
    def axes(self) -> Array:
        """The directions right, ahead and up, as rows."""
        sin, cos = np.sin(np.radians(self.yaw)), np.cos(np.radians(self.yaw))
        return np.array([[sin, -cos, 0], [cos, sin, 0], [0, 0, 1]])

    def local(self, points: ArrayLike) -> Array:
        """How far points are to the right, ahead and up."""
        return (np.asarray(points) - self.eye) @ self.axes.T

    def bearing(self, points: ArrayLike) -> Array:
        """The angle to the right of straight ahead, in radians."""
        right, ahead, _ = self.local(points).T
        return np.arctan2(right, ahead)

    def frames(self, points: ArrayLike, margin: float = 0.0) -> NDArray[np.bool_]:
        """Whether points are in the field of view, `margin` or more from its edges."""
        right, ahead, up = self.local(points).T
        return np.maximum(abs(right), abs(up)) + margin * np.sqrt(2) < ahead


def relative_yaw(a: Pose, b: Pose) -> float:
    """The angle between two gazes: 0 if the agents face the same way, and 180 if opposite ways."""
    turn = abs(a.yaw - b.yaw) % 360
    return min(turn, 360 - turn)


def distances(a: ArrayLike, b: ArrayLike) -> Array:
    """A matrix whose entry [i, j] is the distance from the point a[i] to the point b[j]."""
    return np.linalg.norm(np.asarray(a)[:, None] - np.asarray(b)[None], axis=-1)


def well_apart(balls: ArrayLike) -> bool:
    """Whether every two balls are at least BALLS_APART apart."""
    return bool(distances(balls, balls)[np.triu_indices(BALLS, 1)].min() >= BALLS_APART)


def sphere_points(count: int) -> Array:
    """Unit vectors that each stand for the same area: a Fibonacci lattice."""
    n = np.arange(count) + 0.5
    z = 1 - 2 * n / count
    turn = np.pi * (1 + np.sqrt(5)) * n
    radius = np.sqrt(1 - z**2)
    return np.stack([radius * np.cos(turn), radius * np.sin(turn), z], axis=1)
