"""Ask the model which of a case's two responses fits, in both orders, and for a free turn."""

import logging

from pipeline.grounding import GroundingStudy
from pipeline.grounding.cases import count
from pipeline.grounding.choice import ask_cases
from pipeline.grounding.stages.shared import CASES, read_test_cases, unused_in_tables
from pipeline.harness.declarations import stage
from pipeline.harness.run import Run

log = logging.getLogger(__name__)


@stage(
    data="cases.path",
    settings=[*CASES, "model", "grounding.truncate"],
    writes="grounding_prompt.parquet",
    needs="text",
    unused=unused_in_tables,
    check=read_test_cases,
)
def grounding_prompt(run: Run[GroundingStudy]) -> None:
    """Ask the model which dialogue turn fits."""
    cases = read_test_cases(run)
    table = ask_cases(run.model(), cases, run.settings.prompt, run.settings.grounding.truncate)
    if unreadable := table.filter(like="prob_").isna().sum().sum():
        log.warning("%d of %d answers are unreadable.", unreadable, 2 * len(table))
    counts = count(table, generated=all(case.generated for case in cases))
    run.write("grounding_prompt.parquet", table, {"cases": counts})
