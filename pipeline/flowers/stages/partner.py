"""Measure the language model's listening and speaking apart, beside scripted partners."""

import logging

from pipeline.flowers import FlowersStudy
from pipeline.flowers.stages.shared import SHAPE
from pipeline.harness.declarations import stage
from pipeline.harness.run import Run

log = logging.getLogger(__name__)


@stage(
    settings=[*SHAPE, "flowers.payoff", "seed", "prompt", "model", "players"],
    writes="flowers_partner.parquet",
    needs="text",
)
def flowers_partner(run: Run[FlowersStudy]) -> None:
    """Have the model play beside scripts that tell the truth."""
    from pipeline.flowers.partner import play, summarise

    settings = run.settings
    game = settings.flowers.model_copy(update={"language": True})
    trials = play(run.model(), game, settings.players, settings.prompt.flowers, settings.seed)
    run.write("flowers_partner.parquet", trials)
    for row in summarise(trials.assign(model="")).to_dict("records"):
        log.info("In %s, messages add %s points a trial.", row["skill"], f"{row['gain']:+.2f}")
