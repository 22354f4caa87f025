"""The grounding study's own report, and its chapter of the main report."""

from pathlib import Path
from typing import TYPE_CHECKING

from pipeline.errors import UserError
from pipeline.grounding import GroundingStudy
from pipeline.grounding.report.findings import FILES, Study
from pipeline.harness.declarations import chapter, stage
from pipeline.harness.publishing import publish
from pipeline.harness.run import Run

if TYPE_CHECKING:
    from pipeline.report.chapters import Chapter


@stage(
    data="cases.path",
    settings="encoding",
    gathers=FILES.values(),
    writes=["grounding_metrics.json", "grounding_report"],
)
def grounding_report(run: Run[GroundingStudy]) -> None:
    """Write the grounding study's metrics and report.

    Each folder in `out` that holds results is a row of the report's tables.
    """
    from pipeline.grounding.report import page

    same = ["cases.path", "encoding"]
    results = {part: run.gather(file, same) for part, file in FILES.items()}
    if not any(results.values()):
        fix = "Run the study's stages first, or set out."
        raise UserError(f"{run.folder} holds no grounding results.", fix)
    publish(run, "grounding", page, Study(results))


@chapter(reads="grounding.parquet", shows="cases.path")
def grounding_chapter(run: Run[GroundingStudy]) -> "Chapter":
    """The perplexity test."""
    from pipeline.grounding.report.chapter import chapter_of, of_grounding

    results = of_grounding(run.read("grounding.parquet"))
    source = Path(run.settings.cases.path).absolute().name
    return chapter_of(results, run.notes_read["cases"], source)
