"""What the stages of the grounding study share."""

from collections.abc import Iterator

from pipeline.grounding import GroundingStudy
from pipeline.grounding.cases import Case
from pipeline.grounding.meetup import cases_at
from pipeline.harness.paths import data_path
from pipeline.harness.run import Run

DIALOGUES = ("encoding", "prompt")  # how the dialogues are read
CASES = (*DIALOGUES, "grounding.rooms")  # how the cases are read
SCORING = ("model", "grounding.truncate", "grounding.chat")  # how their responses are scored


def read_test_cases(run: Run[GroundingStudy]) -> list[Case]:
    """The cases at cases.path. As a stage's check, this keeps a bad file from costing any time."""
    settings = run.settings
    return cases_at(run.data("cases.path"), settings.prompt.dialogue, settings.grounding.rooms)


def unused_in_tables(settings: GroundingStudy) -> Iterator[str]:
    """The keys that matter only for the Meetup release."""
    if not data_path(settings.cases.path).is_dir():
        yield from ("grounding.rooms", "grounding.rare_acts")
