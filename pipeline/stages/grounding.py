"""Score the correct and the wrong response of every dialogue case."""

from dataclasses import replace

from pipeline.grounding.acts import annotated
from pipeline.grounding.cases import Case, count
from pipeline.grounding.meetup import cases_at
from pipeline.grounding.perplexity import score_cases
from pipeline.stages.run import Run


def check(run: Run) -> list[Case]:
    """Read the cases. This is also done before any stage runs, so that a bad file costs no time or results."""
    return cases_at(run.data("cases.path"), run.settings.prompt.dialogue)


def main(run: Run) -> None:
    settings, cases = run.settings.grounding, check(run)
    shown = _with_acts(run, cases) if settings.acts else cases
    table = score_cases(run.lm(), shown, chat=settings.chat, truncate=settings.truncate)
    table["item"] = [case.item for case in cases]  # so that runs with and without acts can be paired
    run.write("grounding.parquet", table, {"cases": count(table, all(case.generated for case in cases))})


def _with_acts(run: Run, cases: list[Case]) -> list[Case]:
    acts: dict[str, dict[int, list[str]]] = {case.id: {} for case in cases}
    for turn in run.read("case_acts.parquet").to_dict("records"):
        acts[turn["case"]][turn["line"]] = turn["acts"].split()
    return [replace(case, context=annotated(case.context, acts[case.id])) for case in cases]
