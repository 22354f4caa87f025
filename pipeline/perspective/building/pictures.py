"""Turning a camera's flat colours into a picture: light, outlines, shadows and the blue target."""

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
    """The picture of a frame that was taken from `pose`, with every ball red."""
    points = _points(frame, pose)
    colour = frame.colour.copy()
    light = np.where(_outlines(frame), 0.62, 0.8 + 0.22 * _normals(points) @ _LIGHT)
    for n, piece in enumerate(room.pieces):
        if piece.paint is not None and (on_piece := frame.thing == n).any():
            tree = KDTree(piece.paint[:, :3], balanced_tree=False, compact_nodes=False)
            _, nearest = tree.query(points[on_piece], workers=-1)
            colour[on_piece] *= piece.paint[nearest, 3:]
    for x, y, z in balls:  # without a shadow, a ball on the floor could be one in the air
        level = abs(points[..., 2] - (z - RADIUS)) < 0.03
        reach = np.hypot(points[level, 0] - x, points[level, 1] - y) / RADIUS
        light[level] *= np.interp(reach, [0.7, 1.4], [0.5, 1])
    for n, centre in enumerate(balls):
        on_ball = frame.thing == BALL - n
        colour[on_ball] = RED
        light[on_ball] = 0.72 + 0.3 * (points[on_ball] - centre) / RADIUS @ _LIGHT
    return (np.clip(colour * light[..., None], 0, 1) * 255).round().astype(np.uint8)


def with_blue(picture: Pixels, frame: Frame, ball: int) -> Pixels:
    """A copy of the picture in which one ball is blue."""
    on_ball = frame.thing == BALL - ball
    brightness = picture[on_ball, :1] / RED[0]
    blue = picture.copy()
    blue[on_ball] = np.clip(brightness * BLUE, 0, 255).round()
    return blue


def as_png(picture: Pixels) -> bytes:
    """The content of a PNG file with the picture."""
    content = io.BytesIO()
    Image.fromarray(picture).save(content, "png")
    return content.getvalue()


def _points(frame: Frame, pose: Pose) -> NDArray[np.float32]:
    """The point of the room that each pixel shows."""
    size = len(frame.depth)
    across = (np.arange(size) + 0.5) / size * 2 - 1
    right, ahead, up = np.broadcast_arrays(across[None], 1.0, -across[:, None])
    rays = np.stack([right, ahead, up], axis=-1) @ pose.axes
    return (pose.eye + rays * frame.depth[..., None]).astype(np.float32)


def _normals(points: NDArray[np.float32]) -> NDArray[np.floating]:
    """The direction in which the surface faces at each pixel."""
    normals = np.cross(np.gradient(points, axis=0), np.gradient(points, axis=1))
    normals /= np.linalg.norm(normals, axis=-1, keepdims=True) + 1e-12
    normals[..., 2] = abs(normals[..., 2])  # so that the ceiling is as bright as the floor
    return normals


def _outlines(frame: Frame) -> NDArray[np.bool_]:
    """The pixels at which the depth jumps. Across any plane, 1 / depth changes evenly."""
    inverse = np.pad(1 / frame.depth, 1, "reflect", reflect_type="odd")
    middle = inverse[1:-1, 1:-1]
    bend_down = abs(inverse[2:, 1:-1] + inverse[:-2, 1:-1] - 2 * middle)
    bend_across = abs(inverse[1:-1, 2:] + inverse[1:-1, :-2] - 2 * middle)
    return np.maximum(bend_down, bend_across) > 0.02 * middle
