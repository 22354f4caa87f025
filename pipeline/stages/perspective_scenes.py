"""Furnish rooms, place two agents and three balls in each, and draw what the agents see."""

import logging
from typing import TYPE_CHECKING

from pipeline.errors import require_extra
from pipeline.io.files import digest_path
from pipeline.lm.cache import CallCache
from pipeline.perspective.scenes import to_table
from pipeline.stages.catalog import SCENE_FILES
from pipeline.stages.paths import cache_folder
from pipeline.stages.run import Run

if TYPE_CHECKING:
    from pipeline.perspective.generate import Studio

log = logging.getLogger(__name__)


def check(run: Run) -> None:
    for module in ("pybullet", "trimesh"):
        require_extra(module, "vision")


def studio_of(run: Run) -> "Studio":
    """What makes this run's scenes."""
    from pipeline.perspective.generate import Studio
    from pipeline.perspective.meshes import read_rooms

    settings, folder = run.settings, run.data("rooms.path")
    rooms, cache = read_rooms(folder), CallCache(cache_folder(settings.cache.dir))
    identity = digest_path(folder) if rooms else ""
    return Studio(settings.perspective, settings.seed, rooms, identity, cache, settings.compute.threads)


def main(run: Run) -> None:
    from pipeline.perspective.generate import store

    studio, (file, folder) = studio_of(run), SCENE_FILES["random"]
    table = to_table(store(made, run.out, folder) for made in studio.scenes())
    run.write(file, table, {"own_rooms": len(studio.rooms)})
    log.info(
        "%d scenes, in %d rooms. The listener sees the speaker in %d. The pictures are in %s.",
        *(len(table), table["room"].nunique(), table["speaker_visible"].sum(), run.out / folder),
    )
