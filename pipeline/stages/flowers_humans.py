"""Read the human games, and summarise them as the paper does."""

import logging

from pipeline.flowers import humans
from pipeline.io.files import write_json
from pipeline.report.values import as_json
from pipeline.stages.run import Run

log = logging.getLogger(__name__)


def main(run: Run) -> None:
    folder = run.data("flowers.path")
    (trials, left_out), agents = humans.read_trials(folder), humans.read_agents(folder)
    log.info(
        "Read %d complete games. Left out: %d incomplete games and %d duplicate rows.",
        *(trials["game"].nunique(), left_out["incomplete_games"], left_out["duplicate_rows"]),
    )
    run.write("flowers_humans.parquet", trials, {"left_out": left_out, "their_agents": agents})
    write_json(run.out / "flowers_humans.json", as_json(humans.summarise(trials) | {"left_out": left_out}))
