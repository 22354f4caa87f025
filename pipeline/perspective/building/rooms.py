"""Rooms, furnished at random. The floor is at z = 0."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from pipeline.perspective.building.furniture import AGAINST_A_WALL, FREE_STANDING
from pipeline.perspective.building.shapes import Piece, box, piece
from pipeline.perspective.geometry import Array

SIDE = (5.5, 7.5)  # the shortest and the longest wall
HEIGHT = 2.8
ALONG_THE_WALLS = 9  # pieces, where they fit
_WALLS = [(0.93, 0.9, 0.82), (0.85, 0.89, 0.83), (0.9, 0.9, 0.9), (0.95, 0.9, 0.74)]
_FLOORS = [(0.66, 0.6, 0.5), (0.6, 0.6, 0.58), (0.74, 0.69, 0.6)]
_TRIES = 20  # spots that are tried for each piece


@dataclass(frozen=True)
class Room:
    """A room without agents or balls: a base environment. No two pieces have the same name."""

    pieces: tuple[Piece, ...]

    @property
    def bounds(self) -> Array:
        """The lowest and the highest corner."""
        corners = np.concatenate([piece.bounds for piece in self.pieces])
        return np.array([corners.min(0), corners.max(0)])


def furnish(rng: np.random.Generator) -> Room:
    """A room with a table and a chair in the open, and other furniture along its walls."""
    size = rng.uniform(*SIDE, 2)
    pieces: list[Piece] = []
    for n in rng.permutation(len(AGAINST_A_WALL))[:ALONG_THE_WALLS]:
        walls = rng.integers(4, size=_TRIES)
        shares = rng.random(_TRIES)  # how far along the wall
        spots = [
            [(0, share), (share, 0), (1, share), (share, 1)][wall] * size
            for wall, share in zip(walls, shares, strict=True)
        ]
        pieces += _first_that_fits(AGAINST_A_WALL[n], spots, 90.0 * walls, pieces, size, gap=0.15)
    for thing in FREE_STANDING:
        spots = list(rng.uniform(1.2, size - 1.2, (_TRIES, 2)))
        yaws = 90.0 * rng.integers(4, size=_TRIES)
        pieces += _first_that_fits(thing, spots, yaws, pieces, size, gap=0.5)
    style = int(rng.integers(len(_WALLS) * len(_FLOORS)))
    return Room((shell(np.zeros(2), size, HEIGHT, style), *pieces))


def shell(low: Array, high: Array, height: float, style: int = 0) -> Piece:
    """Walls, a ceiling, and a floor with a grid that shows depth. `style` picks the colours."""
    (x0, y0), (x1, y1) = low, high
    wall, floor = _WALLS[style % len(_WALLS)], _FLOORS[style % len(_FLOORS)]
    seam = (floor[0] * 0.85, floor[1] * 0.85, floor[2] * 0.85)
    parts = [
        box((x0, x1), (y0, y1), (-0.1, 0), floor),
        box((x0, x1), (y0, y1), (height, height + 0.1), (1, 1, 1)),
    ]
    parts += [box(x, (y0, y1), (0, height), wall) for x in [(x0 - 0.1, x0), (x1, x1 + 0.1)]]
    parts += [box((x0, x1), y, (0, height), wall) for y in [(y0 - 0.1, y0), (y1, y1 + 0.1)]]
    parts += [box((x, x + 0.025), (y0, y1), (0, 0.0005), seam) for x in np.arange(x0 + 1, x1)]
    parts += [box((x0, x1), (y, y + 0.025), (0, 0.0005), seam) for y in np.arange(y0 + 1, y1)]
    return piece("", parts)


def _first_that_fits(
    thing: Piece,
    spots: Sequence[Array],
    yaws: Iterable[float],
    others: Sequence[Piece],
    size: Array,
    gap: float,
) -> list[Piece]:
    """A list with `thing` at the first spot that is `gap` clear of the others, or an empty list."""
    taken = [other.bounds[:, :2] for other in others]
    for spot, yaw in zip(spots, yaws, strict=True):
        placed = thing.placed([*spot, 0], yaw)
        low, high = placed.bounds[:, :2]
        inside = (low > -1e-6).all() and (high < size + 1e-6).all()
        if inside and all(
            (low - gap > other_high).any() or (high + gap < other_low).any()
            for other_low, other_high in taken
        ):
            return [placed]
    return []
