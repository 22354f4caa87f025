"""Score the correct and the wrong response of every dialogue case."""

from dataclasses import replace

from pipeline.grounding import GroundingStudy
from pipeline.grounding.cases import Case, count
from pipeline.grounding.perplexity import score_cases
from pipeline.grounding.stages.shared import CASES, SCORING, read_test_cases, unused_in_tables
from pipeline.grounding.training.acts import annotated
from pipeline.harness.declarations import stage
from pipeline.harness.run import Run


@stage(
    data="cases.path",
    settings=[*CASES, *SCORING, "grounding.acts", "grounding.perplexity"],
    may_read="case_acts.parquet",
    writes="grounding.parquet",
    unused=unused_in_tables,
    check=read_test_cases,
)
def grounding(run: Run[GroundingStudy]) -> None:
    """Compare the perplexity of right and wrong dialogue turns."""
    settings = run.settings.grounding
    cases = read_test_cases(run)
    shown = _with_acts(run, cases) if settings.acts else cases
    whole = settings.perplexity == "whole"
    table = score_cases(
        run.lm(), shown, chat=settings.chat, truncate=settings.truncate, whole=whole
    )
    # Each item is the hash of the case without acts, so that runs with and without can be paired.
    table["item"] = [case.item for case in cases]
    counts = count(table, generated=all(case.generated for case in cases))
    if whole:
        counts["whole"] = True
    run.write("grounding.parquet", table, {"cases": counts})


def _with_acts(run: Run[GroundingStudy], cases: list[Case]) -> list[Case]:
    """The cases, with the tagger's grounding acts written after each turn."""
    acts: dict[str, dict[int, list[str]]] = {case.id: {} for case in cases}
    for turn in run.read("case_acts.parquet").to_dict("records"):
        acts[turn["case"]][turn["line"]] = turn["acts"].split()
    return [replace(case, context=annotated(case.context, acts[case.id])) for case in cases]
