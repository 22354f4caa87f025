"""Telling, without a picture, whether the rules for a scene would reject three spots."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from pipeline.perspective.building.layouts import LEAST_SPOTS, Layout, in_plain_view
from pipeline.perspective.building.world import World
from pipeline.perspective.geometry import BALLS, RADIUS, Array, Pose, well_apart

# Two discs of one size hide 30% of each other if their centres are this share of a diameter apart.
_TOO_CLOSE = 0.59
_OUT_OF_SIGHT = [(x, 0.0, -50.0) for x in range(1, BALLS)]  # where the other balls fall


@dataclass(frozen=True)
class Rests:
    """What becomes of a single ball that is dropped on each of a layout's first spots."""

    centres: Array
    is_sound: NDArray[np.bool_]  # whether it comes to rest, in plain view of both agents

    def accepts(self, layout: Layout, chosen: Sequence[int]) -> bool:
        """Whether balls on these spots are each sound, apart, and do not hide each other."""
        balls = self.centres[list(chosen)]
        return (
            bool(self.is_sound[list(chosen)].all())
            and well_apart(balls)
            and not any(_hide_each_other(balls, pose) for pose in (layout.speaker, layout.listener))
        )


def try_spots(world: World, layout: Layout) -> Rests:
    """Drop a ball on each spot that the adversary can choose."""
    centres, is_sound = [], []
    for start in layout.spots.starts[:LEAST_SPOTS]:
        balls, supports = world.fall([start, *_OUT_OF_SIGHT])
        poses = layout.speaker, layout.listener
        centres.append(balls[0])
        is_seen = (in_plain_view(world, pose, balls[:1]) is not None for pose in poses)
        is_sound.append(supports[0] is not None and all(is_seen))
    return Rests(np.array(centres), np.array(is_sound))


def _hide_each_other(balls: Array, pose: Pose) -> bool:
    rays = balls - pose.eye
    lengths = np.linalg.norm(rays, axis=1)
    directions, radii = rays / lengths[:, None], RADIUS / lengths
    return any(
        np.linalg.norm(directions[a] - directions[b]) < _TOO_CLOSE * (radii[a] + radii[b])
        for a, b in combinations(range(len(balls)), 2)
    )
