"""Train the small speaker with each objective, and have it play on held-out scenes."""

import logging

import pandas as pd

from pipeline.harness.declarations import stage
from pipeline.harness.run import Run
from pipeline.perspective import PerspectiveStudy
from pipeline.perspective.geometry import BALLS
from pipeline.perspective.playing import geometric, labels
from pipeline.perspective.playing.players import game_row
from pipeline.perspective.stages.scenes import require_simulator, studio_of
from pipeline.perspective.stages.shared import SCENE_FILES, SCENES, in_split, read_scenes

log = logging.getLogger(__name__)


@stage(
    data="rooms.path",
    settings=[*SCENES, "small_speaker", "learning.clip", "play.split"],
    reads=SCENE_FILES["random"],
    writes="perspective_small.parquet",
    check=require_simulator,
)
def perspective_small(run: Run[PerspectiveStudy]) -> None:
    """Train a small speaker on a listener's choices, with each objective."""
    from pipeline.perspective.training.small_learning import describe, speakers

    settings, small = run.settings, run.settings.small_speaker
    tested = [
        scene.model_copy(update={"scene": f"{scene.scene}-{ball}", "target": ball})
        for scene in in_split(run, read_scenes(run, ["random"]), settings.play.split)
        for ball in range(BALLS)
    ]
    layouts = studio_of(run).new_layouts([f"small-{n + 1}" for n in range(small.layouts)])
    tables = []
    for objective, shuffled, speaker in speakers(
        layouts, small, settings.learning.clip, settings.seed
    ):
        games = pd.DataFrame(
            game_row(
                scene,
                "small",
                small.listener,
                text,
                (geometric.listen(small.listener, scene, text), ""),
            )
            for scene, text in describe(speaker, tested)
        )
        tables.append(labels.label(games, tested).assign(objective=objective, shuffled=shuffled))
        feedback = ", with shuffled choices" if shuffled else ""
        log.info("Success is %.2f: %s%s.", games["success"].mean(), objective, feedback)
    notes = {"small": {"games": small.games * small.rounds, "layouts": small.layouts}}
    run.write("perspective_small.parquet", pd.concat(tables, ignore_index=True), notes)
