"""Furnish rooms, place two agents and three balls in each, and draw what the agents see."""

import logging
from typing import TYPE_CHECKING

from pipeline.errors import UserError, require_extra
from pipeline.harness.declarations import stage
from pipeline.harness.paths import cache_folder
from pipeline.harness.run import Run
from pipeline.io.files import digest, digest_path
from pipeline.io.tables import read_table, tables_in
from pipeline.lm.cache import CallCache
from pipeline.perspective import PerspectiveStudy
from pipeline.perspective.scenes import to_table
from pipeline.perspective.stages.shared import SCENE_FILES, SCENES

if TYPE_CHECKING:
    from pipeline.perspective.building.generate import Studio
    from pipeline.perspective.building.rooms import Room

log = logging.getLogger(__name__)


def require_simulator(run: Run[PerspectiveStudy]) -> None:
    """Stop if the extra that builds and draws rooms is not installed."""
    for module in ("pybullet", "trimesh"):
        require_extra(module, "vision")


def own_rooms(run: Run[PerspectiveStudy]) -> dict[str, "Room"]:
    """The rooms of rooms.path. A table without rows gives none, and needs no extra."""
    folder = run.data("rooms.path")
    tables = [
        file for file in tables_in(folder) if file.parent == folder and file.stem.lower() == "rooms"
    ]
    if len(tables) != 1:
        raise UserError(
            "rooms.path must be a folder with one table named rooms, "
            f"and {folder} has {len(tables)}.",
            "Put rooms.csv beside the meshes, and give their folder. "
            "data/examples/rooms shows how.",
        )
    rows = read_table(tables[0], ["room", "mesh"], may_be_empty=True)
    if not rows:
        return {}
    require_simulator(run)
    from pipeline.perspective.building.meshes import read_rooms

    return read_rooms(rows, folder)


def studio_of(run: Run[PerspectiveStudy]) -> "Studio":
    """The studio that makes this run's scenes."""
    from pipeline.perspective.building.generate import Studio

    settings = run.settings
    rooms = own_rooms(run)
    rooms_hash = ""
    if rooms:  # the encoding counts too, since it decides the rooms' names
        rooms_hash = digest_path(run.data("rooms.path")) + (settings.encoding or "")
    cache = CallCache(cache_folder(settings.cache.dir))
    return Studio(
        settings.perspective, settings.seed, rooms, rooms_hash, cache, settings.compute.threads
    )


@stage(
    data="rooms.path",
    settings=SCENES,
    writes=SCENE_FILES["random"],
    check=require_simulator,
)
def perspective_scenes(run: Run[PerspectiveStudy]) -> None:
    """Make 3D scenes with two agents and three balls."""
    from pipeline.perspective.building.generate import store

    studio = studio_of(run)
    file, folder = SCENE_FILES["random"]
    table = to_table(store(made, run.out, folder) for made in studio.scenes())
    run.write(file, table, {"own_rooms": len(studio.rooms), "scenes": digest(studio.identity)[:8]})
    log.info(
        "%d scenes, in %d rooms. The listener sees the speaker in %d. The pictures are in %s.",
        len(table),
        table["room"].nunique(),
        table["speaker_visible"].sum(),
        run.folder / folder,
    )
