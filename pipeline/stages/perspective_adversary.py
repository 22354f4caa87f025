"""Train a policy to place the balls against a fixed pair, and give each held-out scene a twin that it has placed."""

import logging

from pipeline import stats
from pipeline.errors import UserError
from pipeline.io.files import write
from pipeline.perspective.scenes import to_table
from pipeline.stages import perspective_scenes
from pipeline.stages.catalog import SCENE_FILES
from pipeline.stages.perspective import check_eyes, players_of, read_scenes
from pipeline.stages.run import Run

log = logging.getLogger(__name__)


def check(run: Run) -> None:
    perspective_scenes.check(run)
    check_eyes(run, [run.settings.adversary.speaker], [run.settings.adversary.listener])


def main(run: Run) -> None:
    from safetensors import torch as safetensors

    from pipeline.perspective.generate import store
    from pipeline.perspective.placing import Opponents, train_adversary, twins

    if not (held_out := [scene for scene in read_scenes(run, ["random"]) if scene.split != "train"]):
        raise UserError("No scene is held out for the adversary.", "Raise perspective.scenes or perspective.test.")
    settings, studio = run.settings.adversary, perspective_scenes.studio_of(run)
    file, folder = SCENE_FILES["adversarial"]
    pair = Opponents(players_of(run, held_out, []), settings.speaker, settings.listener)
    policy, history = train_adversary(studio, pair, settings, run.job())
    placed = [store(made, run.out, folder) for made in twins(studio, policy, held_out)]
    if rejected := len(held_out) - len(placed):
        log.warning("Scenes without a twin, since every placement that the adversary drew was rejected: %d.", rejected)
    if not placed:
        raise UserError("The adversary placed no scene.", "Raise perspective.scenes, or change the seed.")

    originals = {scene.layout: scene for scene in held_out}
    before, after = pair.successes([originals[twin.layout] for twin in placed]), pair.successes(placed)
    weights = safetensors.save({name: x.cpu() for name, x in policy.state_dict().items()})
    write(run.out / "perspective_adversary.safetensors", weights)
    notes = {"pair": pair.name, "history": [round(x, 3) for x in history], "rejected": rejected}
    run.write(file, to_table(placed).assign(success=after, success_random=before), {"adversary": notes})
    change = stats.change(after.astype(int) - before)
    log.info(
        "On %d held-out scenes, the adversary changes the success of %s by %s.", len(placed), pair.name, format(change)
    )
