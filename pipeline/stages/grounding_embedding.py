"""Embed the four versions of each dialogue, and measure the distances between them."""

from pipeline.grounding import meetup, quadruples
from pipeline.grounding.cases import count
from pipeline.grounding.embedding import embed_quadruples
from pipeline.stages.run import Run


def check(run: Run) -> None:
    if not (path := run.data("cases.path")).is_dir():
        quadruples.of_table(path)


def main(run: Run) -> None:
    settings, path = run.settings, run.data("cases.path")
    if path.is_dir():
        items = quadruples.of_release(meetup.Release(path, settings.prompt.dialogue))
    else:
        items = quadruples.or_generated(path, settings.seed)
    table = embed_quadruples(run.lm(), items, settings.embedding, settings.grounding.truncate)
    run.write("grounding_embedding.parquet", table, {"cases": count(table, all(item.generated for item in items))})
