"""The flowers study's metrics and report, from `out` and every folder in it that holds results."""

from pipeline.errors import UserError
from pipeline.flowers import FlowersStudy
from pipeline.flowers.stages.shared import SHAPE
from pipeline.harness.declarations import stage
from pipeline.harness.publishing import publish
from pipeline.harness.run import Run


@stage(
    settings=[*SHAPE, "agents", "players"],
    gathers=[f"flowers_{part}.parquet" for part in ("humans", "train", "llm", "partner")],
    writes=["flowers_metrics.json", "flowers_report"],
)
def flowers_report(run: Run[FlowersStudy]) -> None:
    """Write the flowers study's metrics and report."""
    from pipeline.flowers.report import page
    from pipeline.flowers.report.findings import Study

    people = run.gather("flowers_humans.parquet", same=[])
    agents = run.gather("flowers_train.parquet", same=[*SHAPE, "agents"])
    models = run.gather("flowers_llm.parquet", same=[*SHAPE, "players"])
    partnered = run.gather("flowers_partner.parquet", same=[*SHAPE, "players"])
    if not (people or agents or models or partnered):
        raise UserError(
            f"{run.folder} holds no results of the flowers game.",
            "Run the study's stages first, or set out.",
        )
    settings = run.settings
    results = people, agents, models, partnered
    study = Study(settings.flowers, settings.agents, settings.players.max_tokens, *results)
    publish(run, "flowers", page, study)
