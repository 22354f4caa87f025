"""Have the language model play every seat of the flowers game, in one condition."""

import logging

from pipeline.io.files import write
from pipeline.stages.run import Run

log = logging.getLogger(__name__)


def main(run: Run) -> None:
    from pipeline.flowers.players import by_trial, play

    settings = run.settings
    moves, transcript = play(run.model(), settings.flowers, settings.players, settings.prompt.flowers, settings.seed)
    write(run.out / "flowers_transcript.txt", transcript)
    run.write("flowers_llm.parquet", moves)
    log.info(
        "%s: %.2f points a trial. %d of %d moves were invalid, and earned nothing.",
        *(settings.flowers.condition, by_trial(moves)["points"].mean(), (~moves["valid"]).sum(), len(moves)),
    )
