"""The reference study's chapter of the main report, from whichever of its tables are there."""

from pathlib import Path
from typing import TYPE_CHECKING

from pipeline.harness.declarations import chapter
from pipeline.harness.run import Run
from pipeline.reference import ReferenceStudy
from pipeline.reference.measures import descriptions  # noqa: F401  (which registers our measures)
from pipeline.reference.stages.shared import SPEAKER, fresh_tables, read_scenes

if TYPE_CHECKING:
    from pipeline.report.chapters import Chapter

_SCORES = ("trials.parquet", "llm_scores.parquet", "rsa_scores.parquet")
_PAIRS = ("sensitivity.parquet", "sensitivity_objects.parquet")
_LADDER = ("ladder.parquet", "calibration.parquet")


@chapter(
    reads=[],
    may_read=["objects.parquet", *_SCORES, *_PAIRS, *_LADDER],
    settings=["domain", *SPEAKER],
    shows=["corpus.path", "ladder.margin"],
    plugins=["speaker", "measure"],
)
def reference_chapter(run: Run[ReferenceStudy]) -> "Chapter":
    """The ladder, context sensitivity, the profile, and the correlation with RSA."""
    from pipeline.reference.report import findings, ladder_findings, page

    rsa = run.settings.rsa
    reference = sensitivity = ladder = None
    if run.has("llm_scores.parquet") or run.has("rsa_scores.parquet"):
        scenes, domain = read_scenes(run)
        trials, llm_scores, rsa_scores = map(run.read, _SCORES)
        reference = findings.of_reference(
            scenes, trials, llm_scores, rsa_scores, domain=domain, rsa=rsa
        )
    if run.has("sensitivity.parquet") and len(table := run.read("sensitivity.parquet")):
        scenes, domain = read_scenes(run, "sensitivity_objects.parquet")
        sensitivity = findings.of_sensitivity(scenes, table, domain, rsa)
    ladder_tables = list(fresh_tables(run, _LADDER))
    if ladder_tables or sensitivity:
        six_objects = sensitivity.cell if sensitivity else None
        ladder = ladder_findings.of_ladder(ladder_tables, six_objects, run.settings.ladder.margin)
    corpus = Path(run.settings.corpus.path).absolute().name
    results = findings.Findings(
        run.models_read, run.notes_read, corpus, rsa, reference, sensitivity, ladder
    )
    return page.chapter(results)
