"""Train a policy to place the balls against a fixed pair.

Each held-out scene then gets a twin, in which the policy has placed the balls.
"""

import logging
from collections.abc import Iterator

from pipeline import stats
from pipeline.errors import UserError
from pipeline.harness.declarations import stage
from pipeline.harness.run import Run
from pipeline.io.files import write
from pipeline.perspective import PerspectiveStudy
from pipeline.perspective.scenes import to_table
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

log = logging.getLogger(__name__)


def _check(run: Run[PerspectiveStudy]) -> None:
    require_simulator(run)
    check_eyes(run, [run.settings.adversary.speaker], [run.settings.adversary.listener])


def _unused(settings: PerspectiveStudy) -> Iterator[str]:
    return unused_models(settings, [settings.adversary.speaker], [settings.adversary.listener])


@stage(
    data="rooms.path",
    settings=[*SCENES, *PLAYERS, "adversary"],
    reads=SCENE_FILES["random"],
    writes=[*SCENE_FILES["adversarial"], "perspective_adversary.safetensors"],
    needs="text",
    outlives=PLAYERS,
    unused=_unused,
    check=_check,
)
def perspective_adversary(run: Run[PerspectiveStudy]) -> None:
    """Train a policy that places the balls against a pair."""
    from safetensors import torch as safetensors

    from pipeline.perspective.building.generate import store
    from pipeline.perspective.training.placing import Opponents, train_adversary, twins

    held_out = [scene for scene in read_scenes(run, ["random"]) if scene.split != "train"]
    if not held_out:
        raise UserError(
            "No scene is held out for the adversary.",
            "Raise perspective.scenes or perspective.test.",
        )
    settings = run.settings.adversary
    studio = studio_of(run)
    file, folder = SCENE_FILES["adversarial"]
    pair = Opponents(players_of(run, held_out, []), settings.speaker, settings.listener)
    policy, history = train_adversary(studio, pair, settings, run.job())
    placed = [store(made, run.out, folder) for made in twins(studio, policy, held_out)]
    if rejected := len(held_out) - len(placed):
        log.warning(
            "Scenes without a twin, since every placement that the adversary drew "
            "was rejected: %d.",
            rejected,
        )
    if not placed:
        raise UserError(
            "The adversary placed no scene.", "Raise perspective.scenes, or change the seed."
        )

    originals = {scene.layout: scene for scene in held_out}
    before = pair.successes([originals[twin.layout] for twin in placed])
    after = pair.successes(placed)
    weights = {name: tensor.cpu() for name, tensor in policy.state_dict().items()}
    write(run.out / "perspective_adversary.safetensors", safetensors.save(weights))
    table = to_table(placed).assign(success=after, success_random=before)
    notes = {"pair": pair.name, "history": [round(x, 3) for x in history], "rejected": rejected}
    run.write(file, table, {"adversary": notes})
    change = stats.change(after.astype(int) - before)
    log.info(
        "On %d held-out scenes, the adversary changes the success of %s by %s.",
        len(placed),
        pair.name,
        format(change),
    )
