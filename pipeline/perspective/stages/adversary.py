"""Train a policy to place the balls against a fixed pair.

Each held-out scene then gets a twin, in which the policy has placed the balls. A second stage
loads the saved policy, and does the same on fresh layouts.
"""

import logging
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import pandas as pd

from pipeline import stats
from pipeline.errors import UserError
from pipeline.harness.declarations import stage
from pipeline.harness.run import Run
from pipeline.io.files import write
from pipeline.perspective import PerspectiveStudy
from pipeline.perspective.scenes import Scene, to_table
from pipeline.perspective.stages.scenes import require_simulator, studio_of
from pipeline.perspective.stages.shared import (
    PLAYERS,
    SCENE_FILES,
    SCENES,
    check_eyes,
    players_of,
    read_scenes,
    unused_models,
)

if TYPE_CHECKING:
    from pipeline.perspective.training.adversary import Policy
    from pipeline.perspective.training.placing import Opponents

log = logging.getLogger(__name__)

WEIGHTS = "perspective_adversary.safetensors"
FRESH_IMAGES = "perspective_fresh_images"


def _check(run: Run[PerspectiveStudy]) -> None:
    require_simulator(run)
    check_eyes(run, [run.settings.adversary.speaker], [run.settings.adversary.listener])


def _unused(settings: PerspectiveStudy) -> Iterator[str]:
    return unused_models(settings, [settings.adversary.speaker], [settings.adversary.listener])


@stage(
    data="rooms.path",
    settings=[*SCENES, *PLAYERS, "adversary"],
    reads=SCENE_FILES["random"],
    writes=[*SCENE_FILES["adversarial"], WEIGHTS],
    needs="text",
    outlives=PLAYERS,
    unused=_unused,
    check=_check,
)
def perspective_adversary(run: Run[PerspectiveStudy]) -> None:
    """Train a policy that places the balls against a pair."""
    from safetensors import torch as safetensors

    from pipeline.perspective.training.placing import train_adversary

    held_out = [scene for scene in read_scenes(run, ["random"]) if scene.split != "train"]
    if not held_out:
        raise UserError(
            "No scene is held out for the adversary.",
            "Raise perspective.scenes or perspective.test.",
        )
    file, folder = SCENE_FILES["adversarial"]
    pair = _pair(run, held_out)
    policy, history = train_adversary(studio_of(run), pair, run.settings.adversary, run.job())
    weights = {name: tensor.cpu() for name, tensor in policy.state_dict().items()}
    write(run.out / WEIGHTS, safetensors.save(weights))
    table, notes = _tested(run, policy, held_out, folder)
    run.write(file, table, {"adversary": notes | {"history": [round(x, 3) for x in history]}})


@stage(
    data="rooms.path",
    settings=[*SCENES, *PLAYERS, "adversary", "fresh"],
    reads=[SCENE_FILES["adversarial"][0], WEIGHTS],
    writes=["perspective_fresh.parquet", FRESH_IMAGES],
    needs="text",
    unused=_unused,
    check=_check,
)
def perspective_fresh(run: Run[PerspectiveStudy]) -> None:
    """Test the saved adversary on layouts that nothing was chosen on."""
    from pipeline.perspective.building.generate import store
    from pipeline.perspective.training.adversary import load_policy

    run.read(SCENE_FILES["adversarial"][0])  # which refuses an adversary of other settings
    policy = load_policy(run.folder / WEIGHTS)
    made = studio_of(run).fresh_scenes(run.settings.fresh.layouts)
    scenes = [store(scene, run.out, FRESH_IMAGES) for scene in made]
    table, notes = _tested(run, policy, scenes, FRESH_IMAGES)
    run.write("perspective_fresh.parquet", table, {"adversary": notes})


def _pair(run: Run[PerspectiveStudy], scenes: Sequence[Scene]) -> "Opponents":
    from pipeline.perspective.training.placing import Opponents

    settings = run.settings.adversary
    return Opponents(players_of(run, scenes, []), settings.speaker, settings.listener)


def _tested(
    run: Run[PerspectiveStudy], policy: "Policy", scenes: Sequence[Scene], folder: str
) -> tuple[pd.DataFrame, dict[str, Any]]:
    """The scenes' twins, with the pair's success on each and on its original, and some notes."""
    from pipeline.perspective.building.generate import store
    from pipeline.perspective.training.placing import twins

    placed = [store(made, run.out, folder) for made in twins(studio_of(run), policy, scenes)]
    if rejected := len(scenes) - len(placed):
        log.warning(
            "Scenes without a twin, since every placement that the adversary drew "
            "was rejected: %d.",
            rejected,
        )
    if not placed:
        raise UserError(
            "The adversary placed no scene.",
            "Raise perspective.scenes or fresh.layouts, or change the seed.",
        )
    pair, originals = _pair(run, scenes), {scene.layout: scene for scene in scenes}
    before = pair.successes([originals[twin.layout] for twin in placed])
    after = pair.successes(placed)
    log.info(
        "On %d held-out scenes, the adversary changes the success of %s by %s.",
        len(placed),
        pair.name,
        format(stats.change(after.astype(int) - before)),
    )
    table = to_table(placed).assign(success=after, success_random=before)
    return table, {"pair": pair.name, "rejected": rejected}
