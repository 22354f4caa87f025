"""Train one group of agents in one condition, and test them on fresh deals."""

import logging

from pipeline import stats
from pipeline.flowers import FlowersStudy
from pipeline.flowers.stages.shared import CONDITION
from pipeline.harness.declarations import stage
from pipeline.harness.run import Run
from pipeline.io.files import write, write_json
from pipeline.report.values import as_json

log = logging.getLogger(__name__)


@stage(
    settings=[*CONDITION, "agents"],
    writes=["flowers_train.parquet", "flowers_train.json", "flowers_agents.safetensors"],
)
def flowers_train(run: Run[FlowersStudy]) -> None:
    """Train agents to play the flowers game."""
    from safetensors import torch as safetensors

    from pipeline.flowers.training import evaluate, train

    settings = run.settings
    game = settings.flowers
    team, history = train(game, settings.agents, run.job())
    deals = evaluate(team, game, settings.agents.test_deals, settings.seed)
    means = {
        "points": stats.mean(deals["points"]),
        "points_shuffled": stats.mean(deals["points_shuffled"]),
        "clash": stats.share(deals["clash"]),
        "best": stats.mean(deals["best"]),
    }
    weights = {name: tensor.cpu() for name, tensor in team.state_dict().items()}
    write(run.out / "flowers_agents.safetensors", safetensors.save(weights))
    run.write("flowers_train.parquet", deals, {"history": [round(points, 3) for points in history]})
    write_json(run.out / "flowers_train.json", as_json(means))
    log.info(
        "%s, seed %d: %s points a trial on fresh deals.",
        game.condition,
        settings.seed,
        f"{means['points']:.2f}",
    )
