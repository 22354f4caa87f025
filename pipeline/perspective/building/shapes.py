"""Named things made of coloured triangles, and the simple solids that they are built from."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
import trimesh
from numpy.typing import ArrayLike

from pipeline.perspective.geometry import Array, Point

Colour = tuple[float, float, float]
Span = tuple[float, float]


@dataclass(frozen=True)
class Part:
    """Triangles [triangle, corner, xyz] of one colour."""

    triangles: Array
    colour: Colour


@dataclass(frozen=True)
class Piece:
    """A thing in a room. One with a name is a landmark, which players can mention."""

    name: str
    parts: tuple[Part, ...]
    # Rows of x, y, z, red, green and blue. A point of the surface is tinted by the nearest row.
    paint: Array | None = None

    @property
    def bounds(self) -> Array:
        """The lowest and the highest corner of the box around the piece."""
        corners = np.concatenate([part.triangles.reshape(-1, 3) for part in self.parts])
        return np.array([corners.min(0), corners.max(0)])

    def placed(self, at: ArrayLike, yaw: float = 0.0) -> "Piece":
        """A copy that is turned by `yaw` about the z axis, and then moved by `at`."""
        sin, cos = np.sin(np.radians(yaw)), np.cos(np.radians(yaw))
        turn = np.array([[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]])
        parts = tuple(replace(part, triangles=part.triangles @ turn + at) for part in self.parts)
        paint = self.paint
        if paint is not None:
            paint = np.hstack([paint[:, :3] @ turn + at, paint[:, 3:]])
        return Piece(self.name, parts, paint)


def piece(name: str, parts: Iterable[Part]) -> Piece:
    """A piece with one part for each colour, which loads and draws faster."""
    by_colour: dict[Colour, list[Array]] = {}
    for part in parts:
        by_colour.setdefault(part.colour, []).append(part.triangles)
    merged = [Part(np.concatenate(triangles), colour) for colour, triangles in by_colour.items()]
    return Piece(name, tuple(merged))


def box(x: Span, y: Span, z: Span, colour: Colour) -> Part:
    """A box that spans these ranges."""
    low, high = np.sort([x, y, z]).T
    return Part(_unit("box") * (high - low) + (low + high) / 2, colour)


def drum(x: float, y: float, z: Span, radii: Span, colour: Colour) -> Part:
    """An upright cylinder, with one radius at the bottom and another at the top."""
    unit = _unit("cylinder")
    up = unit[..., 2:] + 0.5  # 0 at the bottom, and 1 at the top
    radius = radii[0] + up * (radii[1] - radii[0])
    across = unit[..., :2] * radius + (x, y)
    height = z[0] + up * (z[1] - z[0])
    return Part(np.concatenate([across, height], axis=-1), colour)


def blob(centre: Point, radii: Point | float, colour: Colour, detail: int = 1) -> Part:
    """An ellipsoid."""
    return Part(_unit("sphere", detail) * radii + centre, colour)


@cache
def _unit(shape: str, detail: int = 0) -> Array:
    """The triangles of a sphere, a box or a cylinder of size 1 around the origin."""
    if shape == "sphere":
        return np.array(trimesh.creation.icosphere(detail).triangles)
    if shape == "box":
        return np.array(trimesh.creation.box().triangles)
    return np.array(trimesh.creation.cylinder(1, 1, sections=12).triangles)
