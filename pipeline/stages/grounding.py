"""Score the correct and the wrong response of every dialogue case."""

import logging

from pipeline.grounding.cases import Case, read_cases
from pipeline.grounding.meetup import read_meetup
from pipeline.grounding.perplexity import score_cases
from pipeline.stages.run import Run

log = logging.getLogger(__name__)


def check(run: Run) -> list[Case]:
    """Read the cases. This is also done before any stage runs, so that a bad file costs no time or results."""
    path = run.data("cases.path")
    return read_meetup(path, run.settings.prompt.dialogue) if path.is_dir() else read_cases(path)


def main(run: Run) -> None:
    settings, cases = run.settings, check(run)
    table = score_cases(run.lm(), cases, chat=settings.grounding.chat, truncate=settings.grounding.truncate)
    truncated = int(table["truncated"].sum())
    if truncated:
        log.warning("%d of %d contexts lost their first words, to fit the model.", truncated, len(cases))
    counts = {"generated": all(case.generated for case in cases), "cases": len(cases), "truncated": truncated}
    run.write("grounding.parquet", table, {"cases": counts})
