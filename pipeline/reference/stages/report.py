"""The reference study's chapter of the main report, from whichever of its tables are there."""

import logging
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from pipeline.errors import UserError
from pipeline.harness.declarations import chapter
from pipeline.harness.run import Run
from pipeline.reference import ReferenceStudy
from pipeline.reference.measures import descriptions  # noqa: F401  (which registers our measures)
from pipeline.reference.stages.shared import SPEAKER, read_scenes

if TYPE_CHECKING:
    from pipeline.report.chapters import Chapter

log = logging.getLogger(__name__)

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
    ladder_tables = list(_fresh_ladder_tables(run))
    if ladder_tables or sensitivity:
        six_objects = sensitivity.cell if sensitivity else None
        ladder = ladder_findings.of_ladder(ladder_tables, six_objects, run.settings.ladder.margin)
    corpus = Path(run.settings.corpus.path).absolute().name
    results = findings.Findings(
        run.models_read, run.notes_read, corpus, rsa, reference, sensitivity, ladder
    )
    return page.chapter(results)


def _fresh_ladder_tables(run: Run[ReferenceStudy]) -> Iterator[pd.DataFrame]:
    """The ladder's tables that are not stale.

    A stale table is no error, since a command with the stages of version 0.1.0 does not remake it.
    """
    for file in filter(run.has_rows, _LADDER):
        try:
            yield run.read(file)
        except UserError as error:
            log.warning("The report leaves a table out. %s", error)
