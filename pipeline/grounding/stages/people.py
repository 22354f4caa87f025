"""People choose a dialogue's next turn: the task, reading their answers, and the chapter."""

from typing import TYPE_CHECKING

from pipeline.collect.tasks import Option, Task, Trial
from pipeline.errors import UserError
from pipeline.grounding import GroundingStudy, people, perplexity
from pipeline.grounding.cases import Case
from pipeline.grounding.stages.shared import CASES, read_test_cases, unused_in_tables
from pipeline.harness.declarations import chapter, stage, task
from pipeline.harness.run import Run
from pipeline.io.answers import answered_by, note_of_tests, read_peoples
from pipeline.io.rows import Row

if TYPE_CHECKING:
    from pipeline.report.chapters import Chapter

TABLE = "grounding_people.parquet"
# The instructions and the practice are model-written.
_INSTRUCTIONS = """\
# What to do

You will read parts of conversations. After each one, two messages are shown.
Choose the one that makes more sense as the next message.
"""
_PRACTICE = Case(
    "practice", "", "A: Good morning! How are you?\nB:", "Fine, thanks.", "Good night."
)


@task(data="cases.path", settings=CASES)
def grounding(run: Run[GroundingStudy]) -> Task:
    """Pick the next turn of a dialogue."""
    cases = read_test_cases(run)
    # What opens every case of a corpus is read once, with the instructions.
    opening = run.settings.prompt.dialogue
    opening = opening if all(case.context.startswith(opening) for case in cases) else ""
    return Task(
        folder="grounding",
        instructions=f"{_INSTRUCTIONS}\n{opening}",
        question="Which of these comes next?",
        trials=[_trial(case, opening) for case in cases],
        practice=[_trial(_PRACTICE)],
        columns=["case", "key", "phenomenon", "option"],
        read_as="cases.answers",
        report={"stages": "[grounding,grounding_people,correlate]", "out": "runs/grounding"},
        summary=f"People choose the next turn in {len(cases):,} cases from "
        f"{run.data('cases.path')}.",
    )


def _trial(case: Case, opening: str = "") -> Trial:
    responses = {case.correct.strip(): True, case.wrong.strip(): False}
    return Trial(
        "choose",
        name=case.id,
        group=case.unit,
        factors={"phenomenon": case.phenomenon, "condition": case.condition or ""},
        passage=case.context.removeprefix(opening).rstrip().removesuffix(case.tag).strip(),
        options=[
            Option(f"{case.tag} {text}".strip(), is_right=is_right, cells={"option": text})
            for text, is_right in responses.items()
        ],
        cells={"case": case.id, "key": people.key_of(case), "phenomenon": case.phenomenon},
    )


def _answers(run: Run[GroundingStudy]) -> list[Row]:
    path = run.data("cases.answers")
    if not (rows := read_peoples(path, people.COLUMNS)):
        raise UserError(
            f"{path} has no answers.",
            "Set cases.answers to the table that `pragmeter serve grounding` writes.",
        )
    return rows


@stage(
    data=["cases.path", "cases.answers"],
    settings=CASES,
    writes=TABLE,
    unused=unused_in_tables,
    check=_answers,
)
def grounding_people(run: Run[GroundingStudy]) -> None:
    """Read the next turns that people chose."""
    rows = _answers(run)
    answers = people.choices_of(rows, read_test_cases(run))
    run.write(TABLE, answers, note_of_tests(map(answered_by, rows)))


@chapter(reads=[], may_read=[TABLE, "grounding.parquet"])
def grounding_people_chapter(run: Run[GroundingStudy]) -> "Chapter":
    """People beside the model, if the stage `grounding_people` has run in this folder."""
    from pipeline.grounding.report.people import chapter_of
    from pipeline.report.chapters import Chapter

    if (answers := run.read_if_fresh(TABLE)) is None:
        return Chapter()
    scored = run.read_if_fresh("grounding.parquet")
    return chapter_of(answers, None if scored is None else perplexity.outcomes(scored))
