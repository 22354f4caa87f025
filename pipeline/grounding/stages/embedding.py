"""Embed the four versions of each dialogue, and measure the distances between them."""

from pipeline.grounding import GroundingStudy, meetup, quadruples
from pipeline.grounding.cases import count
from pipeline.grounding.embedding import embed_quadruples
from pipeline.grounding.stages.shared import CASES, unused_in_tables
from pipeline.harness.declarations import stage
from pipeline.harness.run import Run


def _check(run: Run[GroundingStudy]) -> None:
    """Read a user's table, so that a fault in it is found before any model is loaded."""
    path = run.data("cases.path")
    if not path.is_dir():
        quadruples.of_table(path)


@stage(
    data="cases.path",
    settings=[*CASES, "model", "seed", "embedding", "grounding.truncate"],
    writes="grounding_embedding.parquet",
    needs="weights",
    unused=unused_in_tables,
    check=_check,
)
def grounding_embedding(run: Run[GroundingStudy]) -> None:
    """Measure distances between versions of a dialogue."""
    settings = run.settings
    path = run.data("cases.path")
    if path.is_dir():
        release = meetup.Release(path, settings.prompt.dialogue, settings.grounding.rooms)
        items = quadruples.of_release(release)
    else:
        items = quadruples.or_generated(path, settings.seed)
    table = embed_quadruples(run.lm(), items, settings.embedding, settings.grounding.truncate)
    counts = count(table, generated=all(item.generated for item in items))
    run.write("grounding_embedding.parquet", table, {"cases": counts})
