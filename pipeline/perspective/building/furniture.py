"""Furniture and people, built from simple solids.

Nothing is red or blue, which are the colours of the balls. Each thing faces along x. Furniture has
its back at x = 0, and a person stands on the origin.
"""

from collections.abc import Callable, Iterator
from itertools import cycle, product

import numpy as np

from pipeline.perspective.building.shapes import Colour, Part, Piece, Span, blob, box, drum, piece

OAK = (0.72, 0.55, 0.34)
WALNUT = (0.42, 0.3, 0.2)
PINE = (0.86, 0.74, 0.52)
WHITE = (0.97, 0.97, 0.95)
STEEL = (0.72, 0.73, 0.73)
SLATE = (0.33, 0.34, 0.35)
BLACK = (0.07, 0.07, 0.08)
GREEN = (0.25, 0.47, 0.36)
SAGE = (0.42, 0.62, 0.5)
LEAF = (0.22, 0.55, 0.2)
YELLOW = (0.95, 0.78, 0.25)
CREAM = (1.0, 0.94, 0.72)
DAYLIGHT = (0.88, 0.96, 0.96)
SKIN = (0.93, 0.75, 0.6)
HAIR = (0.2, 0.13, 0.08)

SIDES = (-1, 1)

Parts = Iterator[Part]


def person(eye_height: float, shirt: Colour) -> Piece:
    """A figure whose face, hair and shoes show which way it looks."""
    parts = [
        drum(0, 0, (0.85, 1.42), (0.15, 0.18), shirt),  # trunk
        drum(0, 0, (1.42, 1.52), (0.05, 0.05), SKIN),  # neck
        blob((0, 0, 1.62), (0.125, 0.115, 0.145), SKIN, 2),  # head
        blob((-0.04, 0, 1.655), (0.125, 0.128, 0.14), HAIR, 2),
        blob((0.125, 0, 1.6), (0.04, 0.022, 0.028), SKIN),  # nose
        box((0.09, 0.113), (-0.035, 0.035), (1.543, 1.557), WALNUT),  # mouth
    ]
    for side in SIDES:
        parts += [
            blob((0.108, 0.046 * side, 1.65), 0.021, BLACK),  # eye
            drum(0, 0.085 * side, (0.06, 0.86), (0.06, 0.08), SLATE),  # leg
            box((-0.08, 0.2), (0.03 * side, 0.14 * side), (0, 0.08), BLACK),  # shoe
            drum(0, 0.225 * side, (0.88, 1.4), (0.04, 0.055), shirt),  # arm
            blob((0, 0.225 * side, 0.83), 0.052, SKIN),  # hand
        ]
    # The parts above are those of a figure whose eyes are 1.65 metres high.
    return piece("", (Part(part.triangles * eye_height / 1.65, part.colour) for part in parts))


def _legs(x: Span, y: float, height: float, colour: Colour) -> Parts:
    for at, side in product(x, SIDES):
        yield box((at - 0.03, at + 0.03), (y * side - 0.03, y * side + 0.03), (0, height), colour)


def _table() -> Parts:
    yield box((0, 0.9), (-0.75, 0.75), (0.7, 0.75), OAK)
    yield from _legs((0.07, 0.83), 0.68, 0.7, OAK)


def _chair() -> Parts:
    yield box((0, 0.5), (-0.25, 0.25), (0.42, 0.47), PINE)
    yield from _legs((0.03, 0.47), 0.22, 0.42, PINE)
    yield from _legs((0.03, 0.03), 0.22, 0.95, PINE)
    yield from (box((0, 0.04), (-0.25, 0.25), (z, z + 0.12), PINE) for z in (0.62, 0.84))


def _sofa() -> Parts:
    yield box((0, 0.9), (-1, 1), (0.08, 0.3), GREEN)
    yield box((0, 0.2), (-1, 1), (0.3, 0.85), GREEN)
    yield from _legs((0.08, 0.82), 0.92, 0.08, WALNUT)
    for side in SIDES:
        yield box((0, 0.9), (0.82 * side, side), (0.3, 0.63), GREEN)
        yield box((0.2, 0.93), (0.015 * side, 0.81 * side), (0.3, 0.45), SAGE)
        yield box((0.2, 0.32), (0.03 * side, 0.79 * side), (0.45, 0.9), SAGE)


def _bed() -> Parts:
    yield box((0, 0.07), (-0.72, 0.72), (0, 1.05), WALNUT)
    yield box((0.07, 2.05), (-0.72, 0.72), (0.12, 0.3), WALNUT)
    yield from _legs((0.1, 2), 0.68, 0.12, WALNUT)
    yield box((0.07, 2), (-0.68, 0.68), (0.3, 0.5), WHITE)
    yield box((0.7, 2.02), (-0.7, 0.7), (0.32, 0.53), YELLOW)
    yield from (blob((0.34, 0.34 * side, 0.56), (0.21, 0.3, 0.09), WHITE) for side in SIDES)


def _bookshelf() -> Parts:
    yield box((0, 0.02), (-0.5, 0.5), (0, 1.83), WALNUT)
    yield from (box((0, 0.34), (0.47 * side, 0.5 * side), (0, 1.83), OAK) for side in SIDES)
    yield from (box((0, 0.34), (-0.5, 0.5), (z, z + 0.03), OAK) for z in np.linspace(0, 1.8, 5))
    books = cycle([(GREEN, 0.3), (CREAM, 0.25), (SLATE, 0.33), (YELLOW, 0.28), (WHITE, 0.22)])
    places = product((0.03, 0.48, 0.93, 1.38), range(-5, 3))
    for (z, y), (colour, height) in zip(places, books, strict=False):
        yield box((0.05, 0.28), (y * 0.09, y * 0.09 + 0.08), (z, z + height), colour)


def _wardrobe() -> Parts:
    yield box((0, 0.55), (-0.6, 0.6), (0, 2), WALNUT)
    for side in SIDES:
        yield box((0.55, 0.58), (0.012 * side, 0.57 * side), (0.1, 1.95), OAK)
        yield box((0.58, 0.62), (0.06 * side, 0.09 * side), (0.9, 1.2), BLACK)


def _fridge() -> Parts:
    yield box((0, 0.6), (-0.35, 0.35), (0, 1.8), STEEL)
    for bottom, top, handle in [(0.06, 1.2, 0.75), (1.24, 1.8, 1.3)]:
        yield box((0.6, 0.66), (-0.35, 0.35), (bottom, top), WHITE)
        yield box((0.66, 0.7), (-0.29, -0.25), (handle, handle + 0.35), SLATE)


def _television() -> Parts:
    yield box((0, 0.5), (-0.7, 0.7), (0.15, 0.45), WHITE)
    yield from _legs((0.05, 0.45), 0.64, 0.15, SLATE)
    yield box((0.04, 0.1), (-0.08, 0.08), (0.45, 0.6), SLATE)
    yield box((0.05, 0.1), (-0.58, 0.58), (0.56, 1.24), SLATE)
    yield box((0.1, 0.11), (-0.55, 0.55), (0.59, 1.21), BLACK)


def _lamp() -> Parts:
    yield drum(0.28, 0, (0, 0.04), (0.18, 0.18), BLACK)
    yield drum(0.28, 0, (0, 1.4), (0.02, 0.02), BLACK)
    yield drum(0.28, 0, (1.35, 1.72), (0.28, 0.14), YELLOW)


def _plant() -> Parts:
    yield drum(0.4, 0, (0, 0.38), (0.15, 0.22), WHITE)
    yield drum(0.4, 0, (0.38, 1), (0.03, 0.02), WALNUT)
    for n in range(7):
        reach = 0.22 - 0.025 * n
        centre = (0.4 + reach * np.cos(2.4 * n), reach * np.sin(2.4 * n), 0.82 + 0.09 * n)
        yield blob(centre, (0.2, 0.2, 0.14), LEAF)


def _door() -> Parts:
    yield box((0, 0.03), (-0.53, 0.53), (0, 2.12), WHITE)
    yield box((0, 0.05), (-0.44, 0.44), (0, 2.03), WALNUT)
    yield from (box((0, 0.06), (-0.28, 0.28), z, OAK) for z in [(0.2, 0.85), (1.15, 1.85)])
    yield blob((0.1, 0.35, 1), 0.045, YELLOW)


def _window() -> Parts:
    yield box((0, 0.04), (-0.7, 0.7), (1, 2.25), SLATE)
    for side, z in product(SIDES, [(1.06, 1.6), (1.65, 2.19)]):
        yield box((0, 0.05), (0.025 * side, 0.64 * side), z, DAYLIGHT)
    yield from (box((0, 0.08), (0.7 * side, 0.95 * side), (0.85, 2.35), SAGE) for side in SIDES)


def _picture() -> Parts:
    yield box((0, 0.03), (-0.5, 0.5), (1.35, 2.1), WALNUT)
    yield box((0, 0.035), (-0.44, 0.44), (1.41, 2.04), CREAM)
    yield blob((0.035, 0.25, 1.88), (0.006, 0.09, 0.09), YELLOW)
    for y, height, colour in [(-0.14, 0.48, GREEN), (0.15, 0.28, LEAF)]:
        peak = drum(0, y, (1.41, 1.41 + height), (0.29, 0.001), colour)
        yield Part(peak.triangles * (0.03, 1, 1) + (0.04, 0, 0), colour)


def _named(*builders: Callable[[], Parts]) -> tuple[Piece, ...]:
    """A piece from each function. Players know the piece by the name of that function."""
    return tuple(piece(build.__name__.lstrip("_"), build()) for build in builders)


FREE_STANDING = _named(_table, _chair)
AGAINST_A_WALL = _named(
    _door,
    _window,
    _picture,
    _sofa,
    _bed,
    _bookshelf,
    _wardrobe,
    _fridge,
    _television,
    _lamp,
    _plant,
)
