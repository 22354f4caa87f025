"""Ask the model which of a case's two responses fits, in both orders, and for a turn of its own."""

import logging

from pipeline.grounding.cases import Case, count
from pipeline.grounding.choice import ask_cases
from pipeline.grounding.meetup import cases_at
from pipeline.stages.run import Run

log = logging.getLogger(__name__)


def check(run: Run) -> list[Case]:
    return cases_at(run.data("cases.path"), run.settings.prompt.dialogue)


def main(run: Run) -> None:
    cases = check(run)
    table = ask_cases(run.model(), cases, run.settings.prompt, run.settings.grounding.truncate)
    if unreadable := table.filter(like="prob_").isna().sum().sum():
        log.warning("%d of %d answers are unreadable.", unreadable, 2 * len(table))
    run.write("grounding_prompt.parquet", table, {"cases": count(table, all(case.generated for case in cases))})
