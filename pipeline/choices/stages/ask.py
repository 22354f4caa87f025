"""Ask the items of a forced-choice experiment, and report on the answers."""

import logging
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import pandas as pd

from pipeline.choices import ChoicesStudy
from pipeline.choices.asking import by_option
from pipeline.choices.counts import read_answers
from pipeline.choices.sets import source_at
from pipeline.choices.stages.shared import ASKING, questionnaire_of
from pipeline.harness.declarations import chapter, stage
from pipeline.harness.run import Run
from pipeline.io.answers import answered_by, note_of_tests
from pipeline.io.files import write, write_json
from pipeline.report.values import as_metrics

if TYPE_CHECKING:
    from pipeline.report.chapters import Chapter

log = logging.getLogger(__name__)

TABLES = ("choices.parquet", "choices_asked.parquet")


@stage(
    data=["choices.path", "choices.answers"],
    settings=ASKING,
    writes=[*TABLES, "choices_metrics.json", "choices_report"],
    needs="text",
    check=questionnaire_of,
)
def choices(run: Run[ChoicesStudy]) -> None:
    """Have the model choose among each item's options, and write a report."""
    from pipeline.report import chapters

    questionnaire, model = questionnaire_of(run), run.settings.model.label
    log.info("Asking %d items takes %d calls.", len(questionnaire.items), questionnaire.calls)
    asked = questionnaire.ask()
    options, source = by_option(asked, questionnaire.items), source_at(run.data("choices.path"))
    notes = {"choices": {"source": source, "items": len(questionnaire.items)}}
    if rows := read_answers(run.data("choices.answers")):
        notes["choices"]["participants"] = len({row["participant"] for row in rows})
        notes |= note_of_tests(map(answered_by, rows))
    for name, table in zip(TABLES, (options, asked), strict=True):
        run.write(name, table, notes)

    report = _chapter(run, options, asked, notes)
    report = replace(report, cautions=[*report.cautions, *run.model_cautions])
    report = replace(report, verdicts={**run.not_by_people, **report.verdicts})
    for name, content in chapters.render(report, model).items():
        write(run.out / "choices_report" / name, content)
    write_json(run.out / "choices_metrics.json", as_metrics({"model": model, **report.metrics}))
    run.show(chapters.for_terminal(report, model, run.folder / "choices_report/report.html"))


@chapter(reads=[], may_read=TABLES, shows=["choices.path", "seed"], validates="choices.path")
def choices_chapter(run: Run[ChoicesStudy]) -> "Chapter":
    """The same report, if the stage `choices` has run in this folder."""
    from pipeline.report.chapters import Chapter

    options = run.read_if_fresh(TABLES[0])
    if options is None:
        return Chapter()
    return _chapter(run, options, run.read(TABLES[1]), run.notes_read)


def _chapter(
    run: Run[ChoicesStudy], options: pd.DataFrame, asked: pd.DataFrame, notes: dict[str, Any]
) -> "Chapter":
    from pipeline.choices.report.chapter import chapter_of
    from pipeline.choices.report.findings import Findings

    path = run.data("choices.path")
    findings = Findings(options, asked, source_at(path), run.settings.seed)
    return chapter_of(findings, path.name, notes["choices"].get("participants"))
