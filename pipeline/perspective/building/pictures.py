"""From a camera's flat colours to a picture: light, outlines, the balls' shadows, and the blue target."""

import io

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy.spatial import KDTree

from pipeline.perspective.building.rooms import Room
from pipeline.perspective.building.world import BALL, Frame
from pipeline.perspective.geometry import RADIUS, Array, Pose

Pixels = NDArray[np.uint8]

RED, BLUE = (0.95, 0.1, 0.1), (0.1, 0.3, 1.0)
_LIGHT = np.array([0.5, 0.28, 0.82])


def develop(frame: Frame, pose: Pose, room: Room, balls: Array) -> Pixels:
    """The picture, with every ball red."""
    size = len(frame.depth)
    across = (np.arange(size) + 0.5) / size * 2 - 1
    rays = np.stack(np.broadcast_arrays(across[None], 1.0, -across[:, None]), axis=-1) @ pose.axes
    points = (pose.eye + rays * frame.depth[..., None]).astype(np.float32)
    normals = np.cross(np.gradient(points, axis=0), np.gradient(points, axis=1))
    normals /= np.linalg.norm(normals, axis=-1, keepdims=True) + 1e-12
    normals[..., 2] = abs(normals[..., 2])  # so that the ceiling is as bright as the floor

    colour, light = (
        frame.colour.copy(),
        np.where(_outlines(frame), 0.62, 0.8 + 0.22 * normals @ _LIGHT),
    )
    for n, piece in enumerate(room.pieces):
        if piece.paint is not None and (its := frame.thing == n).any():
            tree = KDTree(piece.paint[:, :3], balanced_tree=False, compact_nodes=False)
            colour[its] *= piece.paint[tree.query(points[its], workers=-1)[1], 3:]
    for x, y, z in balls:  # without a shadow, a ball on the floor could be one in the air
        level = abs(points[..., 2] - (z - RADIUS)) < 0.03
        reach = np.hypot(points[level, 0] - x, points[level, 1] - y) / RADIUS
        light[level] *= np.interp(reach, [0.7, 1.4], [0.5, 1])
    for n, centre in enumerate(balls):
        its = frame.thing == BALL - n
        colour[its], light[its] = RED, 0.72 + 0.3 * (points[its] - centre) / RADIUS @ _LIGHT
    return (np.clip(colour * light[..., None], 0, 1) * 255).round().astype(np.uint8)


def with_blue(picture: Pixels, frame: Frame, ball: int) -> Pixels:
    """The same picture, but for one blue ball."""
    blue, its = picture.copy(), frame.thing == BALL - ball
    blue[its] = np.clip(picture[its, :1] / RED[0] * BLUE, 0, 255).round()
    return blue


def as_png(picture: Pixels) -> bytes:
    content = io.BytesIO()
    Image.fromarray(picture).save(content, "png")
    return content.getvalue()


def _outlines(frame: Frame) -> NDArray[np.bool_]:
    """Where the depth jumps. Its inverse changes evenly across any plane."""
    inverse = np.pad(1 / frame.depth, 1, "reflect", reflect_type="odd")
    middle = inverse[1:-1, 1:-1]
    bends = [inverse[2:, 1:-1] + inverse[:-2, 1:-1], inverse[1:-1, 2:] + inverse[1:-1, :-2]]
    return np.maximum(*(abs(bend - 2 * middle) for bend in bends)) > 0.02 * middle
