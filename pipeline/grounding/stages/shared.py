"""What the stages of the grounding study share."""

from pipeline.grounding import GroundingStudy
from pipeline.grounding.cases import Case
from pipeline.grounding.meetup import cases_at
from pipeline.harness.run import Run

CASES = ("encoding", "prompt")  # how the cases are read
SCORING = ("model", "grounding.truncate", "grounding.chat")  # how their responses are scored


def read_test_cases(run: Run[GroundingStudy]) -> list[Case]:
    """The cases at cases.path. As a stage's check, this keeps a bad file from costing any time."""
    return cases_at(run.data("cases.path"), run.settings.prompt.dialogue)
