"""Score the correct and the wrong response of every dialogue case."""

import logging

from pipeline.grounding.cases import read_cases
from pipeline.grounding.meetup import read_meetup
from pipeline.grounding.perplexity import score_cases
from pipeline.stages.run import Run

log = logging.getLogger(__name__)


def main(run: Run) -> None:
    settings, path = run.settings, run.data("cases.path")
    cases = read_meetup(path, settings.prompt.dialogue) if path.is_dir() else read_cases(path)
    table = score_cases(run.lm(), cases, chat=settings.grounding.chat, truncate=settings.grounding.truncate)
    truncated = int(table["truncated"].sum())
    if truncated:
        log.warning("%d of %d contexts lost their first words, to fit the model.", truncated, len(cases))
    counts = {"generated": all(case.generated for case in cases), "cases": len(cases), "truncated": truncated}
    run.write("grounding.parquet", table, {"cases": counts})
