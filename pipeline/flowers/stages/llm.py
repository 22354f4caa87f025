"""Have the language model play every seat of the flowers game, in one condition."""

import logging

from pipeline.flowers import FlowersStudy
from pipeline.flowers.stages.shared import CONDITION
from pipeline.harness.declarations import stage
from pipeline.harness.run import Run
from pipeline.io.files import write

log = logging.getLogger(__name__)


@stage(
    settings=[*CONDITION, "prompt", "model", "players"],
    writes=["flowers_llm.parquet", "flowers_transcript.txt"],
    needs="text",
)
def flowers_llm(run: Run[FlowersStudy]) -> None:
    """Have the model play the flowers game."""
    from pipeline.flowers.players import by_trial, play

    settings = run.settings
    moves, transcript = play(
        run.model(), settings.flowers, settings.players, settings.prompt.flowers, settings.seed
    )
    write(run.out / "flowers_transcript.txt", transcript)
    run.write("flowers_llm.parquet", moves)
    log.info(
        "%s: %.2f points a trial. %d of %d moves were invalid, and earned nothing.",
        settings.flowers.condition,
        by_trial(moves)["points"].mean(),
        (~moves["valid"]).sum(),
        len(moves),
    )
