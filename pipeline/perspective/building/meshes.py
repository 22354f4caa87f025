"""The user's own rooms: a folder with a table of pieces, and the mesh files that it names."""

import io
import re
import warnings
from collections.abc import Sequence
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np
import trimesh

from pipeline.errors import Problems, UserError, first_line
from pipeline.io import limits, notices
from pipeline.io.cells import as_meant, warn_of_lookalikes
from pipeline.io.files import read_bytes
from pipeline.io.notices import only_errors_from
from pipeline.io.rows import Row
from pipeline.io.tables import report_passed_over
from pipeline.io.text import decode
from pipeline.perspective.building.rooms import HEIGHT, Room, shell
from pipeline.perspective.building.shapes import Part, Piece
from pipeline.perspective.geometry import Array

COLUMNS = ("room", "name", "mesh", "x", "y", "z", "yaw", "scale", "up")
FORMATS = ("obj", "ply", "stl", "glb")
MARGIN = 1.5  # metres from the furniture to the walls that are added around it
LARGEST = 50.0  # metres across a room
_PAINT_POINTS = 200_000
_Y_UP = np.array([[1, 0, 0], [0, 0, 1], [0, -1, 0]])  # turns a mesh so that its y axis is up


def read_rooms(rows: Sequence[Row], folder: Path) -> dict[str, Room]:
    """The rooms by name, from the rows of their table."""
    pieces: dict[str, list[Piece]] = {}
    first_places: dict[tuple[str, ...], str] = {}  # by a row's cells
    report_passed_over(rows, COLUMNS)
    warn_of_lookalikes(rows, "room")
    with Problems() as problems:
        for row in as_meant(rows, ["name", "x", "y", "z", "yaw", "scale"]):
            with problems.noting():
                first = first_places.setdefault(tuple(map(row.get, COLUMNS)), row.place)
                if first != row.place:
                    notices.warn(f"{row.place} repeats {first}, so two pieces stand in one place.")
                piece = _piece(row, folder)
                others = pieces.setdefault(row["room"].casefold(), [])
                if piece.name and piece.name in ["floor", *(other.name for other in others)]:
                    raise UserError(
                        f"{row.place}: room '{row['room']}' already has a {piece.name}.",
                        "Give each piece its own name, such as `small table`, "
                        "and the floor and walls none.",
                    )
                others.append(piece)
    return {name: _room(name, room_pieces, folder) for name, room_pieces in pieces.items()}


def _room(name: str, pieces: list[Piece], folder: Path) -> Room:
    """Named furniture gets walls around it. A room with its own walls is stood on z = 0."""
    low, high = Room(tuple(pieces)).bounds
    if (across := (high - low).max()) > LARGEST:
        raise UserError(
            f"{folder}: room '{name}' is {across:.0f} metres across, "
            f"and the most is {LARGEST:.0f}.",
            "Lengths are read as metres. For centimetres, put 0.01 in the column `scale`.",
        )
    if all(piece.name for piece in pieces):
        walls = shell(low[:2] - MARGIN, high[:2] + MARGIN, max(HEIGHT, high[2]))
        return Room((walls, *pieces))
    return Room(tuple(piece.placed((0, 0, -low[2])) for piece in pieces))


def _piece(row: Row, folder: Path) -> Piece:
    """The mesh that a row names, scaled, turned and moved as the row says."""
    path = folder / PureWindowsPath(row["mesh"]).as_posix()
    kind = path.suffix.lower()[1:]
    if kind not in FORMATS:
        raise UserError(
            f"{row.place}: {path.name} is no mesh that is read.",
            f"Export it as {', '.join(FORMATS)}.",
        )
    if not path.is_file() or not path.resolve().is_relative_to(folder.resolve()):
        raise UserError(
            f"{row.place}: there is no {row['mesh']} in {folder}.", "Put the mesh in that folder."
        )
    usual_up = "y" if kind == "glb" else "z"
    up = row.get("up").lower() or usual_up
    if up not in {"y", "z"}:
        raise UserError(
            f"{row.place}: `up` is '{up}'.", "Write y or z, for the mesh's upward axis."
        )
    if (scale := row.number("scale", 1)) <= 0:
        raise UserError(f"{row.place}: `scale` is {scale:g}.", "Give a number above 0.")
    position = [row.number(axis, 0) for axis in "xyz"]
    yaw = row.number("yaw", 0)

    triangles, paint = _load(path, kind)
    into_room = scale * (_Y_UP if up == "y" else np.eye(3))
    paint[:, :3] = paint[:, :3] @ into_room
    # The renderer draws only the front of a triangle, so each is also given the other way round.
    both_sides = np.concatenate([triangles, triangles[:, ::-1]]) @ into_room
    name = " ".join(row.get("name").lower().split())
    colours = paint[:, 3:]
    if np.ptp(colours, axis=0).any():  # the mesh has several colours
        piece = Piece(name, (Part(both_sides, (1, 1, 1)),), paint)
    else:
        piece = Piece(name, (Part(both_sides, tuple(colours[0].tolist())),))
    return piece.placed(position, yaw)


def _load(path: Path, kind: str) -> tuple[Array, Array]:
    """A file's triangles, and points all over them with their colours."""
    content = read_bytes(path, limits.MESH)
    if kind == "obj":
        content = decode(content, path).encode()
    limits.TRIANGLES.check(_declared_faces(content, kind), path)
    try:
        with warnings.catch_warnings(action="ignore"), only_errors_from("trimesh"):
            resolver = trimesh.resolvers.FilePathResolver(str(path))
            scene: Any = trimesh.load_scene(io.BytesIO(content), kind, resolver, process=False)
            meshes = [x for x in scene.dump() if isinstance(x, trimesh.Trimesh) and len(x.faces)]
            limits.TRIANGLES.check(sum(len(mesh.faces) for mesh in meshes), path)
            area = sum(mesh.area for mesh in meshes)
            if not 0 < area < np.inf:
                raise ValueError("it has no triangles, or some are not finite")
            paint = [_paint(mesh, int(_PAINT_POINTS * mesh.area / area) + 1) for mesh in meshes]
    except UserError:
        raise
    except Exception as error:  # the loaders raise many unrelated types
        raise UserError(
            f"Cannot read {path} as a mesh: {first_line(error)}.", "Export it again."
        ) from error
    return np.concatenate([mesh.triangles for mesh in meshes]), np.concatenate(paint)


def _declared_faces(content: bytes, kind: str) -> int:
    """A count of faces that may be too low. It needs no parsing, so a huge mesh fails at once."""
    if kind == "ply":
        header = re.search(rb"element face (\d{1,15})", content[:10_000])
        return int(header[1]) if header else 0
    if kind == "stl":  # as text, or else binary, with 84 bytes of header and 50 for each face
        return content.count(b"endfacet") or (len(content) - 84) // 50
    return content.count(b"\nf ") if kind == "obj" else 0


def _paint(mesh: Any, count: int) -> Array:
    """Rows of x, y, z, red, green and blue, for `count` points on the mesh."""
    look = mesh.visual
    textured = look.kind == "texture" and look.uv is not None
    if textured and look.material.to_color(look.uv[:1]) is not None:
        points, _, colours = trimesh.sample.sample_surface(mesh, count, sample_color=True, seed=0)
    else:
        points, faces = trimesh.sample.sample_surface(mesh, count, seed=0)
        colours = look.material.main_color if look.kind == "texture" else look.face_colors[faces]
    return np.hstack([points, np.broadcast_to(np.asarray(colours)[..., :3] / 255, points.shape)])
